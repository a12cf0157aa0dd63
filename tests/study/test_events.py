"""An event by a horizon, against Kaplan-Meier from statsmodels and the truth of a simulation."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from statsmodels.duration.survfunc import CumIncidenceRight, SurvfuncRight

import precordia as pc
from benchmarks.generated_follow_up import follow_up_table
from precordia.clinical.targets import event_target, label_visits, parse_target
from precordia.core.errors import InputError
from precordia.core.follow_up import FollowUp
from precordia.evaluation.imputed_events import followed_to

BY_FIVE_YEARS = {"time": "years", "horizon": 5, "repeats": 1, "jobs": 1}
TABLE, TRUE_RISK = follow_up_table(2000)


@pytest.fixture(scope="module")
def study():
    return pc.run_study(TABLE, "event", **BY_FIVE_YEARS)


def survival_before(times, ends, at):
    curve = SurvfuncRight(times, ends)
    return np.r_[1, curve.surv_prob][np.searchsorted(curve.surv_times, at)]


def test_weights_and_curves_give_the_cumulative_incidence_with_ties():
    rng = np.random.default_rng(0)
    follow_up, ones = FollowUp(rng.integers(0, 12, 300).astype(float), rng.integers(0, 3, 300)), np.ones(300)
    expected = CumIncidenceRight(follow_up.time, follow_up.status)
    assert follow_up.risk_by(expected.times, ones) == pytest.approx(expected.cinc[0])
    share = np.average(follow_up.has_event_by(7), weights=follow_up.censoring_weights(7, ones))
    assert share == pytest.approx(expected.cinc[0][7])


def test_risks_stay_calibrated_with_four_in_ten_censored(study):
    rows = study.predictions
    assert (rows["truth"].isna() == ((TABLE["years"] < 5) & (TABLE["event"] == 0))).all()
    assert rows["truth"].isna().mean() > 0.38
    for third in np.array_split(np.argsort(rows["probability"].to_numpy()), 3):
        kaplan_meier = 1 - survival_before(TABLE["years"][third], TABLE["event"][third], 5)
        assert rows["probability"][third].mean() == pytest.approx(kaplan_meier, abs=0.03)
    assert rows["probability"].mean() == pytest.approx(TRUE_RISK.mean(), abs=0.03)
    assert rows["truth"].mean() > TRUE_RISK.mean() + 0.06
    assert "years" not in study.inputs


def test_scores_are_weighted_for_censoring(study):
    result, rows = study.targets["event"], study.predictions.dropna(subset="truth")
    weights = 1 / survival_before(TABLE["years"], 1 - TABLE["event"], TABLE["years"].clip(upper=5))[rows.index]
    auroc = roc_auc_score(rows["truth"], rows["probability"], sample_weight=weights)
    brier = np.average((rows["truth"] - rows["probability"]) ** 2, weights=weights)
    assert [result.model[name].value for name in ("auroc", "brier")] == pytest.approx([auroc, brier], abs=1e-4)
    kaplan_meier = 1 - survival_before(TABLE["years"], TABLE["event"], 5.0001)
    assert result.details.events.overall.observed.value == pytest.approx(kaplan_meier)
    assert [line.observed for line in result.details.calibration.values()] == pytest.approx([kaplan_meier])


def test_the_saved_model_predicts_without_follow_up_and_is_validated(study, tmp_path):
    model, (table, true_risk) = pc.save(study, tmp_path / "out") / "model.precordia", follow_up_table(400, seed=1)
    rows = pc.load_model(model).predict(table.drop(columns=["years", "event"]))
    assert (rows["probability"] - true_risk).abs().mean() < 0.04
    assert pc.validate(model, table, jobs=1).targets["event"].details.events.censored > 100
    assert ",,0." in (tmp_path / "out" / "predictions.csv").read_text()


def test_competing_events_count_as_not_having_this_one():
    table = TABLE[:600].assign(event=np.where(TABLE["noise"][:600] > 0, 2, 1) * TABLE["event"][:600])
    summary = (
        pc.run_study(table, "event", positive="2", ignore="noise", **BY_FIVE_YEARS).targets["event"].details.events
    )
    expected = CumIncidenceRight(table["years"], table["event"])
    assert summary.overall.predicted == pytest.approx(expected.cinc[1][expected.times <= 5][-1], abs=0.015)


def events_named(*names):
    cohort = pc.read_cohort(TABLE[:90].assign(event=list(names) * 30))
    return event_target(cohort, parse_target(cohort, "event"), "years", 5, "CV death").parts[0].classes


@pytest.mark.parametrize("censored", ["Censored", "Alive", "No event", "Non-event", "Lost to follow-up"])
def test_a_death_of_another_kind_is_a_competing_event(censored):
    assert events_named("Non-CV death", "CV death", censored) == (censored, "CV death", "Non-CV death")


@pytest.mark.parametrize("others", [("Non-CV death", "Ongoing"), ("Alive", "Lost to follow-up"), ("0", "Withdrawn")])
def test_censoring_is_never_taken_for_a_competing_event(others):
    with pytest.raises(InputError, match="all who had no event one value"):
        events_named("CV death", *others)


@pytest.mark.parametrize(
    ("first_time", "options", "cause"),
    [
        ("-9", ["--horizon", 5], "negative"),
        ("lost", ["--horizon", 5], "'lost'"),
        ("1", ["--horizon", 9.9], "past nearly all follow-up"),
        ("1", [], "--horizon"),
    ],
)
def test_bad_follow_up_is_refused_with_its_cause(first_time, options, cause, cli, tmp_path):
    table = TABLE[:300].astype(str)
    table.loc[0, "years"] = first_time
    table.to_csv(tmp_path / "cohort.csv", index=False)
    ran = cli(
        "study", tmp_path / "cohort.csv", "--target", "event", "--time", "years", *options, "--out", tmp_path / "o"
    )
    assert ran.code == 2
    assert cause in " ".join(ran.err.split())


def test_a_score_that_rests_on_events_at_the_start_is_not_good():
    table = TABLE[:500].assign(had_it=(TABLE["noise"][:500] > 0.8).astype(int)).drop(columns="noise")
    table.loc[table["had_it"] == 1, ["years", "event"]] = 0, 1
    study = pc.run_study(table, "event", **BY_FIVE_YEARS)
    assert study.targets["event"].details.events.auroc_after_start.value < study.targets["event"].model["auroc"].value
    assert study.verdicts["event"].tone == "mixed"


def with_two_visits(**later):
    first = TABLE[:200].assign(visit=1)
    return pd.concat([first, first.assign(visit=2, **later)])


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (TABLE.assign(years=TABLE["years"].where(TABLE["event"] == 1)), "is empty or 0 for"),
        (TABLE.assign(years=TABLE["years"] * TABLE["event"]), "is empty or 0 for"),
        (TABLE.assign(years=2010 + TABLE["years"].round()), "as dates do"),
        (with_two_visits(years=TABLE["years"][:200] + 1), "rises from visit to visit"),
        (with_two_visits(event=1), "while the event changes"),
    ],
)
def test_a_time_that_does_not_count_from_each_patients_visit_is_refused(table, cause):
    with pytest.raises(InputError, match=cause):
        pc.run_study(table, "event", **BY_FIVE_YEARS)


@pytest.mark.parametrize(
    "table",
    [TABLE.assign(years=TABLE["years"].where(TABLE["noise"] < 0.5)), with_two_visits(years=TABLE["years"][:200] / 2)],
)
def test_times_missing_at_random_or_counted_from_each_visit_are_taken(table):
    cohort = pc.read_cohort(table)
    labels = label_visits(cohort, event_target(cohort, parse_target(cohort, "event"), "years", 5))
    assert len(labels.labelled) == table["years"].count()


def test_an_age_is_no_time():
    with pytest.raises(InputError, match="counts from birth"):
        pc.run_study(TABLE.assign(exit_age=TABLE["age"] + TABLE["years"]), "event", time="exit_age", horizon=70)


def test_a_censoring_flag_is_not_taken_for_the_event():
    cohort = pc.read_cohort(TABLE.assign(CNSR=1 - TABLE["event"]))
    with pytest.raises(InputError, match="may mark those who had no event"):
        event_target(cohort, parse_target(cohort, "CNSR"), "years", 5)
    labels = label_visits(cohort, event_target(cohort, parse_target(cohort, "CNSR", "0"), "years", 5, "0"))
    assert (labels.follow_up.status == TABLE["event"]).all()


def test_a_validation_in_another_unit_of_time_is_refused(study):
    table = TABLE[:300].assign(fu_months=12 * TABLE["years"]).drop(columns="years")
    with pytest.raises(InputError, match="in months, but the horizon is in years"):
        pc.validate(study.model, table, mapping={"years": "fu_months"}, jobs=1)


def test_leaving_that_depends_on_risk_is_allowed_for_and_never_green():
    rng = np.random.default_rng(0)
    marker = rng.normal(size=2000)
    event_time, leaving = (rng.exponential(mean * np.exp(-b * marker)) for mean, b in ((12, 1.3), (7, 0.7)))
    table = pd.DataFrame({"marker": marker, "years": np.minimum(event_time, leaving), "event": event_time <= leaving})
    study = pc.run_study(table, "event", **BY_FIVE_YEARS)
    summary, true_risk = study.targets["event"].details.events, (event_time <= 5).mean()
    assert summary.plain_risk < true_risk - 0.04
    assert summary.overall.observed.value == pytest.approx(true_risk, abs=0.025)
    assert "depends on their risk" in study.verdicts["event"].headline
    table["year"] = 2000 + np.argsort(np.argsort(marker + rng.normal(size=2000))) // 200
    study = pc.run_study(table, "event", ignore="year", **BY_FIVE_YEARS)
    (drift,) = (finding for finding in study.findings if finding.code == "time-drift")
    assert drift.evidence.score == study.targets["event"].model["auroc"]


def staggered_entry(n, seed=0):
    """A registry that closes on one date, so that nobody who had the `new_test` can reach five years."""
    rng = np.random.default_rng(seed)
    marker, entry = rng.normal(size=n), rng.uniform(0, 9, n)
    event_time, closing = rng.exponential(18 * np.exp(-0.9 * marker)), 10.5 - entry
    table = pd.DataFrame({"marker": marker, "new_test": 1 * (entry > 6), "entered": 2000 + entry // 1})
    table = table.assign(years=np.minimum(event_time, closing), event=1 * (event_time <= closing))
    return table.iloc[np.argsort(entry)], 1 - np.exp(-5 / 18 * np.exp(0.9 * marker))[np.argsort(entry)], event_time


def test_late_entry_is_not_learned_as_a_risk_nor_reported_as_a_shortcut():
    table, true_risk, event_time = staggered_entry(2000)
    study = pc.run_study(table, "event", **BY_FIVE_YEARS)
    risk, is_late = study.predictions["probability"].to_numpy(), table["new_test"].to_numpy() == 1
    assert study.inputs == ["marker", "new_test"]
    assert risk[is_late].mean() == pytest.approx(true_risk[is_late].mean(), abs=0.05)
    true_auroc = roc_auc_score(event_time[table.index] <= 5, risk)
    assert study.targets["event"].model["auroc"].value == pytest.approx(true_auroc, abs=0.025)
    (finding,) = study.findings
    assert finding.is_closed
    assert finding.message.startswith("'entered' tells when a patient entered")


def test_a_year_of_birth_stays_though_it_follows_the_entry():
    table = staggered_entry(600)[0]
    table["birth_year"] = table.pop("entered") - np.random.default_rng(0).integers(55, 65, len(table))
    assert "birth_year" in pc.run_study(table, "event", **BY_FIVE_YEARS).inputs


def test_a_year_of_birth_that_is_the_entry_is_left_out_of_model_and_baseline():
    table = staggered_entry(600)[0].rename(columns={"entered": "birth_year"})
    study = pc.run_study(table, "event", **BY_FIVE_YEARS)
    assert "birth_year" not in study.inputs
    assert all("demographics" not in result.baselines for result in study.targets.values())


def test_a_year_of_birth_counts_among_the_demographics():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"year_of_birth": rng.integers(1930, 1980, 600), "noise": rng.normal(size=600)})
    table = table.assign(sex=rng.choice(["f", "m"], 600), ill=table["year_of_birth"] < rng.normal(1955, 10, 600))
    result = pc.run_study(table, "ill", model="linear", repeats=1, jobs=1).targets["ill"]
    assert result.baselines["demographics"]["auroc"].value > 0.8
    assert not result.adds["demographics"]


def test_imputed_endings_keep_the_risk_of_each_cause():
    rng = np.random.default_rng(0)
    marker = rng.normal(size=4000)
    times = np.array([rng.exponential(mean * np.exp(-b * marker)) for mean, b in ((5, 1), (10, 1), (15, -0.5))])
    imputed = followed_to(5, FollowUp(times.min(axis=0), times.argmin(axis=0)), marker[:, None], np.ones(4000))
    truth = FollowUp(times[1:].min(axis=0), 1 + times[1:].argmin(axis=0))
    assert not imputed.is_censored_before(5).any()
    for time in (2, 5):
        assert imputed.has_event_by(time).mean() == pytest.approx(truth.has_event_by(time).mean(), abs=0.015)
    assert (imputed.status == 2).mean() == pytest.approx(((truth.status == 2) & (truth.time <= 5)).mean(), abs=0.02)


def test_a_validation_gives_one_mean_risk(study):
    table = follow_up_table(600, seed=2)[0]
    result = pc.validate(study.model, table, jobs=1)
    details = result.targets["event"].details
    (line,) = details.calibration.values()
    assert [line.predicted, details.events.overall.predicted] == pytest.approx(
        [result.predictions["probability"].mean()] * 2
    )


def test_the_arm_of_a_paired_trial_stays_an_input_and_is_named():
    table = TABLE[:400].assign(patient=np.arange(400) // 2, age=np.repeat(TABLE["age"][:200].to_numpy(), 2))
    table = table[["patient", "age", "years", "event"]].assign(treated=[0, 1] * 200)
    study = pc.run_study(table, "event", **BY_FIVE_YEARS)
    assert study.inputs == ["age", "treated"]
    assert any("'treated' tells a patient's rows apart" in note for note in study.notes)


def test_a_row_number_is_no_input_where_only_first_visits_are_used():
    table = pd.concat([TABLE[:150].assign(visit=visit) for visit in (1, 2, 3)]).sort_index(kind="stable")
    assert "X" not in pc.run_study(table.assign(X=np.arange(450)), "event", **BY_FIVE_YEARS).inputs
