import numpy as np
import pandas as pd
import pytest

import precordia as pc
from precordia.clinical.patients import id_key
from precordia.evaluation.audit.runs import people_in_runs
from precordia.study.outside import audit

N_PEOPLE = 120
IDS = ["P{0:03}{2}", "P{0:03}v{1}", "v{1}_P{0:03}", "{0}.{1}", "{0}{1:02}", "week{1}-site4-{0}-left"]


def visits(rng, n_people=N_PEOPLE, most_visits=7):
    """Folds are dealt by row, and `risk` is worth an AUROC of 0.85."""
    person = np.repeat(np.arange(n_people), rng.integers(1, most_visits + 1, n_people))
    people = pd.DataFrame({"ill": rng.integers(2, size=n_people), "sex": rng.choice(["f", "m"], n_people)})
    rows = people.assign(age=rng.uniform(30, 80, n_people)).iloc[person].reset_index(names="person")
    evidence = 1.5 * (1.5 * (rows["ill"] - 0.5) + rng.normal(size=len(rows)))
    return rows.assign(risk=1 / (1 + np.exp(-evidence)), fold=rng.integers(5, size=len(rows)))


def ids(rows, form):
    turns = rows.groupby("person").cumcount() + 1
    return [form.format(who + 1, turn, chr(96 + turn)) for who, turn in zip(rows["person"], turns, strict=True)]


def scored(rows, *columns):
    result = pc.score(rows[["patient", "ill", "risk", "fold", *columns]], truth="ill", prediction="risk", jobs=1)
    return result, {finding.code for finding in result.findings}


@pytest.mark.parametrize("form", IDS)
def test_ids_of_visits_hide_no_divided_patient(form):
    rows = visits(np.random.default_rng(0))
    rows = rows.assign(patient=ids(rows, form)).sample(frac=1, random_state=0)
    result, codes = scored(rows)
    assert (result.patients, result.verdicts["ill"].tone) == (N_PEOPLE, "mixed")
    assert "patient-divided" in codes
    assert "patient-divided" not in scored(rows.assign(fold=rows["person"] % 5))[1]


def test_ids_of_visits_are_found_where_cases_were_numbered_first():
    rows = visits(np.random.default_rng(0))
    rows["ill"] = (rows["person"] < 50).astype(int)
    result, codes = scored(rows.assign(patient=ids(rows, IDS[0])))
    assert (result.patients, "patient-divided" in codes) == (N_PEOPLE, True)


def test_a_long_file_is_searched_by_its_ids(monkeypatch):
    rows = visits(np.random.default_rng(0), 14_000)
    monkeypatch.setattr(audit, "MOST_COMPARED", 2000)
    result, codes = scored(rows.assign(patient=ids(rows, IDS[2])))
    assert (result.patients, "patient-divided" in codes) == (14_000, True)


def test_an_exact_age_joins_rows_in_any_order():
    rows = visits(np.random.default_rng(0)).sample(frac=1, random_state=0)
    result, codes = scored(rows.assign(patient=range(len(rows))), "age")
    assert (result.patients, "patient-divided" in codes) == (N_PEOPLE, True)


def test_row_numbers_make_no_divided_patient_of_an_honest_split():
    rows = visits(np.random.default_rng(0), 300)
    rows = rows.assign(patient=range(len(rows)))
    fives = rows.groupby("person").head(1).pipe(lambda first: first.loc[first.index.repeat(5)])
    for honest in (rows, fives.assign(patient=range(1500))):
        fold = np.random.default_rng(0).integers(5, size=300)[honest["person"]]
        assert "patient-divided" not in scored(honest.assign(fold=fold))[1]


def test_visits_under_row_numbers_get_no_good_verdict_unless_the_split_keeps_them_together():
    rows = visits(np.random.default_rng(0), 300).round({"age": 0})
    rows = rows.assign(patient=range(1000, 1000 + 7 * len(rows), 7))
    result, codes = scored(rows, "age", "sex")
    assert (result.patients, codes, result.verdicts["ill"].tone) == (len(rows), {"duplicate-row"}, "mixed")
    assert "only if like neighbouring rows are different people" in result.verdicts["ill"].headline
    assert scored(rows.assign(fold=rows["person"] % 5), "age", "sex")[0].verdicts["ill"].tone == "good"


def test_strata_of_age_and_sex_are_no_people():
    rows = visits(np.random.default_rng(0), 900, 1).round({"age": 0})
    rows["cell"] = (rows["age"] // 5 * 5).astype(int).astype(str) + rows["sex"]
    cohort = pc.read_cohort(rows[["age", "sex", "cell", "risk", "ill"]])
    assert (cohort.visits.person.max() + 1, cohort.visits.links) == (900, ())


def test_a_matched_set_shares_a_fold_and_is_several_patients():
    rng = np.random.default_rng(0)
    sets = visits(rng, 80, 1).round({"age": 0}).assign(parity=rng.integers(6, size=80), stratum=range(80))
    rows = sets.iloc[np.arange(240) // 3].assign(ill=np.arange(240) % 3 == 0, risk=rng.random(240))
    study = pc.run_study(rows[["age", "sex", "parity", "stratum", "risk", "ill"]], "ill", repeats=1, jobs=1)
    labels = study.targets["ill"].labels
    assert (labels.n_patients, len(set(labels.groups))) == (240, 80)


@pytest.mark.parametrize("form", [IDS[0], IDS[2]])
def test_a_study_keeps_each_run_in_one_fold(form):
    rng = np.random.default_rng(0)
    rows = visits(rng)
    table = pd.DataFrame({"ill": rows["ill"], "marker": rng.normal(size=N_PEOPLE)[rows["person"]]})
    table["marker"] += rng.normal(0, 0.001, len(rows))
    table["patient"] = ids(rows, form)
    study = pc.run_study(table, "ill", model="linear", repeats=1, jobs=1)
    person = dict(zip(table["patient"].astype(str), rows["person"], strict=True))
    assert study.predictions.groupby(study.predictions["patient"].map(person))["fold"].nunique().max() == 1


@pytest.mark.parametrize("by", ["ill", "age", "risk", "risk ill", "fold ill", "age ill", "sex age ill", "ill age"])
def test_sorting_makes_no_people(by):
    rows = visits(np.random.default_rng(0), 1500, 1).round({"age": 0, "risk": 2})
    rows = rows.assign(fold=np.arange(1500) % 20).sort_values(by.split()).assign(patient=range(1500))
    result, codes = scored(rows, *{"age", "sex"} & set(by.split()))
    assert (codes, result.verdicts["ill"].tone) == (set(), "good")
    assert "one person is in the file under several ids" in result.verdicts["ill"].sentences[-1]


@pytest.mark.parametrize("shown", [[], ["band"]])
@pytest.mark.parametrize("by", ["band ill", "band sex ill", "age sex ill"])
def test_strangers_sorted_by_age_band_and_added_to_stay_strangers(by, shown):
    rows = visits(np.random.default_rng(0), 1000, 1).round({"age": 0})
    rows = pd.concat([rows[2:].assign(band=rows["age"] // 5).sort_values(by.split()), rows[:2]]).assign(
        patient=range(1000), band=lambda rows: rows["age"] // 5
    )
    study = pc.run_study(
        rows[["patient", "age", "sex", "risk", "ill", *shown]], "ill", model="linear", repeats=1, jobs=1
    )
    assert len(set(study.targets["ill"].labels.groups)) == 1000
    assert study.targets["ill"].model["auroc"].value > 0.8


@pytest.mark.parametrize(
    ("design", "least"), [("random", 60), ("batches", 60), ("matched", 60), ("one site sorted", 500)]
)
def test_strangers_make_no_runs(design, least):
    rng = np.random.default_rng(0)
    for n_rows in [least, 3 * least, 1000] * 10:
        rows = visits(rng, n_rows, 1).round({"age": 0})[["ill", "age", "sex"]]
        if design == "batches":
            rows["ill"] = np.arange(n_rows) // 10 % 2
        elif design == "matched":
            rows = rows.iloc[np.arange(n_rows) // 5].assign(ill=np.arange(n_rows) % 5 == 0)
        elif design == "one site sorted":
            rows = pd.concat([rows[: n_rows // 3], rows[n_rows // 3 :].sort_values(["ill", "age", "sex"])])
        keys = [rows["age"].to_numpy(), np.array([id_key(f"P{row}") for row in range(n_rows)])]
        assert people_in_runs(rows, list(rows), keys, "") is None
