"""What fewer than five patients have leaves no trace in a default model file."""

import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import precordia as pc
from precordia.core.privacy import shareable
from precordia.evaluation.conformal import conformal_quantile
from precordia.study.saving import cohort_card
from tests.cohorts import table, visits


def stored(rows, folder, **settings):
    """The file's arrays and manifest, but for the card and the sketch, which hash the whole data."""
    path = pc.save(pc.run_study(rows, "ill", repeats=1, **settings), folder) / "model.precordia"
    with zipfile.ZipFile(path) as archive:
        manifest = json.loads(archive.read("manifest.json"))
    model = pc.load_model(path)
    scorer, (domain,) = model.targets[0].chains[0].scorer, model.intake.domains
    reference = domain.reference
    summaries = [scorer.fill, scorer.means, reference.centre, reference.spread, reference.components]
    return manifest["model"]["intake"]["schema"], [values.tolist() for values in summaries]


@pytest.mark.parametrize("model", [None, "logistic"])
@pytest.mark.parametrize(("rows", "settings"), [(table(60), {}), (visits(40, 6), {"all_visits": True})])
def test_a_value_that_only_a_few_patients_have_cannot_be_worked_out(tmp_path, model, rows, settings):
    def planted(value, first, folder):
        has_it = rows["patient"].isin(rows["patient"].unique()[first : first + 2])
        labs = rows.assign(bnp=has_it * value, dose=np.where(has_it, value, 2.5), rare_flag=has_it.astype(int))
        return stored(labs, tmp_path / folder, model=model, **settings)

    assert planted(8123.5, 0, "a") == planted(77.25, 5, "b")


def test_a_median_is_of_five_patients_however_many_visits_each_has(tmp_path):
    rows = visits(41, 6)
    rows["troponin"] = rows.groupby("patient")["m0"].transform("first") + 10
    path = pc.save(pc.run_study(rows, "ill", inputs=["troponin"], all_visits=True, repeats=1), tmp_path)
    (fill,) = pc.load_model(path / "model.precordia").targets[0].chains[0].scorer.fill
    assert fill == pytest.approx(np.sort(rows["troponin"].unique())[18:23].mean())


def test_five_patients_are_enough_to_be_summarised():
    rows = np.zeros((30, 3))
    rows[:10, 0], rows[:8, 1], rows[:, 2] = 7, 7, np.where(np.arange(30) < 8, 3, np.nan)
    expected = np.c_[rows[:, 0], np.where(rows[:, 1], np.nan, 0), np.full(30, np.nan)]
    np.testing.assert_array_equal(shareable(rows, np.arange(30) // 2), expected)


def test_one_patients_many_visits_weigh_as_one_patient():
    def with_a_frequent_patient(seed):
        rng, rows = np.random.default_rng(seed), table(100, seed=seed).drop(columns=["ill", "colour"]).assign(visit=0)
        rows["score"] = (50 + 5 * rows["marker"] + rng.normal(0, 5, 100)).round(1)
        frequent = rows.iloc[[0] * 400].assign(patient="frequent", visit=range(400), age=79.0, marker=4.2, noise=-2.6)
        return rows, pd.concat([rows, frequent.assign(score=120 + np.arange(400) % 2)], ignore_index=True)

    (others, trained), (strangers, batch) = with_a_frequent_patient(0), with_a_frequent_patient(1)
    model = pc.run_study(trained, "score", repeats=1).model
    (domain,) = model.intake.domains
    for name in ("age", "marker", "noise"):
        (column,) = (column for column in model.intake.schema.columns if column.name == name)
        centre = domain.reference.centre[domain.reference.names.index(name)]
        assert [column.usual[1], centre] == pytest.approx([others[name].median()] * 2, abs=0.3 * others[name].std())
    for rows in (strangers, batch):
        assert set(model.predict(rows)["decision"]) == {"estimated"}


@pytest.mark.parametrize(("n_patients", "n_visits"), [(9, 1), (19, 1), (99, 1), (20, 6)])
@pytest.mark.parametrize("share", [0.1, 0.9])
def test_a_threshold_or_a_width_rests_on_five_patients_and_covers(n_patients, n_visits, share):
    rng, weights = np.random.default_rng(0), np.full(n_patients * n_visits, 1 / n_visits)

    def quantile(values):
        return conformal_quantile(np.repeat(values, n_visits), share, weights)

    values = rng.normal(10, 1, n_patients)
    assert sum(quantile(values + 1e-6 * nudged) != quantile(values) for nudged in np.eye(n_patients)) >= 5
    assert quantile(np.full(n_patients, 0.3)) == 0.3
    covered = [norm.cdf(quantile(rng.normal(10, 1, n_patients)), 10) for _ in range(300)]
    assert np.mean(covered) == pytest.approx(share, abs=0.02 if n_visits == 1 else 0.04)


def test_the_card_names_the_cohort_without_its_folder_or_its_signature():
    origin = dict.fromkeys(("credit", "simulated", "data_digest", "versions"))
    targets = pc.run_study(table(40), "ill", model="logistic", repeats=1).targets
    for source in ("/home/someone/clinic.csv", "https://me:secret@host/ward/clinic.csv?sig=ab/cd#part"):
        assert cohort_card(targets, origin | {"cohort": source}, []).cohort == "clinic.csv"
