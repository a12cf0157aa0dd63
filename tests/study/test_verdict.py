"""What a verdict claims, what it is set against, and what an answer means."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import brier_score_loss, roc_auc_score

import precordia as pc
from precordia.core.finding import Finding
from precordia.report.fhir import risk_assessments
from precordia.study.baselines import demographics_design


def registry(n=500, seed=0, intercept=-0.6):
    rng = np.random.default_rng(seed)
    age, marker, idle = rng.normal(size=(3, n))
    risk = expit(intercept + 0.7 * age + 1.1 * marker)
    columns = {"age": 60 + 9 * age, "marker": marker, "idle": idle, "true_risk": risk, "points": (3 * age).round()}
    return pd.DataFrame({"patient": rng.permutation(n), **columns, "ill": (rng.random(n) < risk).astype(int)})


def study(rows, target="ill", **settings):
    settings = {"inputs": ["age", "marker", "idle"], "model": "logistic", "repeats": 1, "jobs": 1} | settings
    return pc.run_study(rows, target, **settings)


@pytest.fixture(scope="module")
def plain():
    return study(registry())


def test_a_real_marker_adds_and_is_green(plain):
    written = plain.to_dict()["targets"]["ill"]
    assert written["adds"] == {"prevalence": True, "demographics": True, "acquisition": True}
    assert written["verdict"]["tone"] == "good"
    assert written["verdict"]["sentences"][-1].startswith("Not checked: whether an input follows from the outcome")


@pytest.mark.parametrize(
    ("finding", "tone"),
    [
        (Finding("a-new-code", "Something is amiss.", "ill"), "mixed"),
        (Finding("patient-divided", "Something is amiss."), "mixed"),
        (Finding("training-overlap", "Something is amiss."), "poor"),
        (Finding("a-new-code", "Something is amiss.", "ill", is_closed=True), "good"),
        (Finding("cohort-shift", "Something is amiss."), "good"),
    ],
)
def test_any_open_finding_that_can_explain_a_score_is_not_green(plain, finding, tone):
    verdict = replace(plain, findings=[finding]).verdicts["ill"]
    assert verdict.tone == tone
    assert finding.message in verdict.sentences


def test_demographics_never_add_to_themselves():
    result = study(registry(), inputs=["age"])
    scored = result.targets["ill"]
    assert (scored.adds["demographics"], scored.gains["demographics"]["auroc"].value) == (False, 0)
    assert result.verdicts["ill"].tone == "mixed"


def test_the_baseline_has_the_age_at_the_visit_under_any_usual_name():
    ages = ["Age at enrolment", "AgeAtAdmission", "pt_age", "age0", "AGECAT", "bmi_calc"]
    others = ["Age at exit", "age_at_onset", "Heart age", "age10", "Weight loss"]
    rows = registry().assign(**dict.fromkeys(ages + others, lambda rows: rows.age)).drop(columns="age")
    scored = study(rows, inputs=["pt_age", "idle"]).targets["ill"]
    assert not scored.adds["demographics"]
    design = demographics_design(pc.read_cohort(rows), scored.labels, ())
    assert {feature.source for feature in design.features} == set(ages)


def test_the_baseline_has_the_studys_learner_and_so_sees_a_u_shape():
    rows = registry().assign(bmi=np.random.default_rng(1).normal(27, 4, 500))
    rows["ill"] = (np.random.default_rng(2).random(500) < expit((rows.bmi - 27) ** 2 / 16 - 1.5)).astype(int)
    scored = study(rows, inputs=["age", "bmi", "idle"], model=()).targets["ill"]
    assert scored.baselines["demographics"]["auroc"].value > 0.7
    assert not scored.adds["demographics"]


def test_an_existing_probability_is_no_input_and_is_taken_as_it_is():
    rows = registry()
    result = study(rows, inputs=(), ignore="points", baseline="true_risk")
    scores = result.targets["ill"].baselines["score"]
    assert "true_risk" not in result.inputs
    assert scores["auroc"].value == pytest.approx(roc_auc_score(rows.ill, rows.true_risk))
    assert scores["brier"].value == pytest.approx(brier_score_loss(rows.ill, rows.true_risk))
    assert not result.targets["ill"].adds["score"]
    assert "not clearly better than the existing score" in result.verdicts["ill"].headline


def test_a_model_that_knows_more_than_a_score_need_not_be_better(plain):
    rows = registry(seed=1)
    rows["rival"] = rows.true_risk.rank(pct=True) + np.random.default_rng(0).normal(0, 0.07, 500)
    result = pc.validate(plain.model, rows, baseline="rival", jobs=1)
    scored = result.targets["ill"]
    assert scored.adds["score"]
    assert scored.gains["score"]["auroc"].low < 0
    assert "not clearly better than the existing score" in result.verdicts["ill"].headline


@pytest.mark.parametrize("sign", [1, -1])
def test_points_keep_their_order_and_are_compared_where_they_are_known(plain, sign):
    rows = registry(seed=1)
    known = rows[100:]
    result = pc.validate(plain.model, rows.assign(points=sign * known.points), baseline="points", jobs=1)
    scored = result.targets["ill"]
    assert scored.baselines["score"]["auroc"].value == pytest.approx(roc_auc_score(known.ill, known.points))
    assert (scored.adds["score"], scored.details.added_value["score"].patients) == (True, 400)
    assert ("lower means likelier" in " ".join(result.verdicts["ill"].sentences)) == (sign < 0)


def test_a_rule_that_says_yes_or_no_is_a_baseline_too(plain):
    rows = registry(200, seed=1).assign(rule=lambda rows: np.where(rows.points > 0, "Y", "n"))
    scores = pc.validate(plain.model, rows, baseline="rule", jobs=1).targets["ill"].baselines["score"]
    assert scores["auroc"].value == pytest.approx(roc_auc_score(rows.ill, rows.rule == "Y"))


@pytest.mark.parametrize(("added", "others", "adds"), [("marker", "idle", True), ("idle", "marker", False)])
def test_added_inputs_are_set_against_the_same_study_without_them(added, others, adds):
    scored = study(registry(), inputs=["age", others], added=added).targets["ill"]
    assert scored.baselines["without_added"] == study(registry(), inputs=["age", others]).targets["ill"].model
    assert scored.adds["without_added"] == adds


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"baseline": "pionts"}, "points"),
        ({"baseline": "ill"}, "part of the target"),
        ({"baseline": "grade"}, "neither numbers nor"),
        ({"added": "marker", "ignore": "marker"}, "not among the inputs"),
        ({"baseline": "points", "target": "age:55,65", "inputs": "marker"}, "3 classes"),
    ],
)
def test_a_comparison_that_cannot_be_made_is_refused(settings, cause):
    with pytest.raises(pc.InputError, match=cause):
        study(registry(100).assign(grade=["low", "high"] * 50), **settings)


def test_the_table_of_decisions_counts_what_was_answered_and_reaches_every_answer(plain, tmp_path):
    held, table = plain.predictions, plain.targets["ill"].details.answers["1"]
    model = pc.load_model(pc.save(plain, tmp_path / "out") / "model.precordia")
    answers = model.predict(registry(60, seed=1))
    assert set(answers.decision) == set(table)
    for decision, truth in held.groupby("decision").truth:
        assert (table[decision].cases, table[decision].others) == (truth.sum(), (1 - truth).sum())
        assert answers.meaning[answers.decision == decision].str.startswith(f"{100 * truth.mean():.0f} in 100").all()
    resource = risk_assessments(answers, model)["entry"][0]["resource"]
    assert answers.meaning[0] in resource["prediction"][0]["rationale"]


def test_an_answer_that_few_patients_got_is_not_stored():
    rows = registry(60).assign(marker=lambda rows: rows.marker + 9 * rows.ill)
    result = study(rows, keep="marker")
    assert result.targets["ill"].details.answers["1"]["uncertain"].patients < 5
    assert set(result.model.targets[0].outcome_rates[0]["1"]) == {"positive", "negative"}


def test_a_stated_prevalence_moves_probabilities_and_meanings_but_no_decision(plain):
    pool = registry(6000, seed=2)
    rare = pd.concat([pool[pool.ill == 0][:1820], pool[pool.ill == 1][:180]])
    result = study(registry(), prevalence=0.09)
    before, after = (each.model.predict(rare, accept_shift=True) for each in (plain, result))
    assert before.probability.mean() > 0.28
    assert after.probability.mean() == pytest.approx(0.09, abs=0.02)
    assert after.decision.equals(before.decision)
    is_positive = (after.decision == "positive").to_numpy()
    low, high = map(int, re.search(r"(\d+) to (\d+)", after.meaning[is_positive].iloc[0]).groups())
    assert low < 100 * rare.ill[is_positive].mean() < high < 60
    scored = result.targets["ill"]
    assert scored.model["auroc"].value == pytest.approx(plain.targets["ill"].model["auroc"].value)
    curves = scored.details.decision_curves
    assert curves.net_benefit["everyone"] == pytest.approx((0.09 - curves.thresholds) / (1 - curves.thresholds))


def test_a_rare_outcome_leads_with_calibration_and_its_curve_spans_its_risks():
    result = study(registry(1000, intercept=-3.6))
    lead = result.verdicts["ill"].sentences[0]
    assert "predicted risk" in lead
    assert "accuracy" not in lead
    assert result.targets["ill"].details.decision_curves.thresholds[-1] < 0.5
