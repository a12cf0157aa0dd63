"""Exercise tests through the command line, studies and model files."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import precordia as pc
from precordia import cpet
from precordia.core.runner import Runner
from precordia.cpet.wavelets import RECIPES
from precordia.datasets.named import cpet_malaga, cpet_three_class
from precordia.evaluation.chain import fit_scorer
from precordia.modelfile.codec import Codec
from precordia.models.cpet_svm import OneAgainstOneSvm
from precordia.models.registry import cpet as family
from precordia.study.prepare import prepare
from precordia.study.settings import Settings

GRADES = {"fit": 3200, "fair": 2200, "poor": 1300}


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    grades = list(GRADES) * 6
    tests = [
        cpet.simulate(GRADES[grade] * rng.normal(1, 0.05), exercise_s=300, seed=seed)
        for seed, grade in enumerate(grades)
    ]
    people = {"patient": range(len(grades)), "grade": grades, "age": rng.integers(40, 70, len(grades))}
    return pd.DataFrame(people).assign(cpet=pd.Series(tests, dtype=object))


def stopped_early(rows):
    """After two thirds of the exercise, at an RER of about 0.95."""
    return rows.assign(cpet=[test.rows(test.time_s < 320) for test in rows["cpet"]])


def test_an_early_stop_gets_no_class_in_the_folds_in_validation_or_in_use(table):
    rows = pd.concat([table, table.assign(patient=table["patient"] + 100)], ignore_index=True)
    rows["cpet"] = [cpet.simulate(GRADES[grade], exercise_s=300, seed=seed) for seed, grade in enumerate(rows["grade"])]
    rows["ill"] = rows.pop("grade") != "fit"
    stops_early = rows["ill"] & (rows.index < 6)
    rows = pd.concat([stopped_early(rows[stops_early]), rows[~stops_early]])
    result = pc.run_study(rows, "ill", inputs=["cpet"], repeats=1, jobs=1)
    for scored in (result.predictions, pc.validate(result.model, rows, jobs=1).predictions):
        doubted = scored[scored["reason"].str.contains("submaximal")]
        assert doubted["decision"].tolist() == ["uncertain"] * 4
        assert doubted["probability"].notna().all()
    fit = table[table["grade"] == "fit"]
    assert "positive" not in set(result.model.predict(fit)["decision"])
    stopped = result.model.predict(stopped_early(fit), accept_shift=True)
    assert stopped["probability"].mean() > 0.5
    assert set(stopped["decision"]) == {"uncertain"}
    assert set(stopped["meaning"]) == {""}


def test_after_an_early_stop_a_numbers_interval_still_holds_it(table):
    rows = table.assign(capacity=table["grade"].map(GRADES) + table.index)
    rows = pd.concat([rows, rows.assign(patient=rows["patient"] + 100, capacity=rows["capacity"] + 20)])
    rows["cpet"] = [cpet.simulate(peak, exercise_s=300, seed=peak) for peak in rows["capacity"]]
    model = pc.run_study(rows, "capacity", inputs=["cpet"], repeats=1, jobs=1).model
    answers = model.predict(stopped_early(table[table["grade"] == "fit"]), accept_shift=True)
    assert (answers["estimate"] < 2900).all()
    assert (answers["high"] > 3200).all()


def test_a_model_of_a_submaximal_protocol_decides_on_such_tests(table):
    rows = stopped_early(table).assign(ill=table["grade"] == "poor").drop(columns="grade")
    answers = pc.run_study(rows, "ill", inputs=["cpet"], repeats=1, jobs=1).model.predict(rows)
    assert {"negative", "positive"} & set(answers["decision"])
    assert not answers["reason"].str.contains("submaximal").any()


def test_inspect_gives_the_summary_and_panels_but_no_name_or_diagnosis(cli, tmp_path):
    preamble = "Name,Erika Mustermann\nD.O.B.,17.03.1974\nCondition,Cardiomyopathy\nWeight (kg),60\n"
    preamble += "Test date,02/03/2024\n"
    (tmp_path / "a.csv").write_text(preamble + cpet.simulate().to_frame().to_csv(index=False))
    ran = cli(
        "inspect", tmp_path / "a.csv", "--kind", "cpet", "--set", "weight=80", "--json", "--out", tmp_path / "out"
    )
    assert json.loads(ran.out)["features"]["peak_vo2_ml_kg_min"] == pytest.approx(30, rel=0.02)
    page = (tmp_path / "out" / "report.html").read_text("utf-8")
    assert all(words in page for words in ("Clinical summary", "Weber class A", "Nine panels", "Interpretation"))
    assert "2024-02-03 or 2024-03-02" in page
    assert not any(secret in page + ran.out + ran.err for secret in ("Mustermann", "17.03.1974", "Cardiomyopathy"))


def test_an_unusable_test_is_a_result_with_a_page(cli, tmp_path):
    cpet.simulate().to_frame().head(20).to_csv(tmp_path / "a.csv", index=False)
    ran = cli("inspect", tmp_path / "a.csv", "--kind", "cpet", "--json", "--out", tmp_path / "out")
    assert (ran.code, json.loads(ran.out)["usable"]) == (0, False)
    assert "Clinical summary" not in (tmp_path / "out" / "report.html").read_text("utf-8")


def test_the_tables_demographics_win_over_the_files(table):
    prepared = prepare(pc.read_cohort(table.assign(weight=100)), Settings(targets=("grade",)), Runner(1))
    found = prepared.data.extracted[0].measures
    measures = dict(zip(found.names, found.values[0], strict=True))
    assert measures["peak_vo2_ml_kg_min"] == pytest.approx(measures["peak_vo2_ml_min"] / 100)
    assert (prepared.cohort.visit_table["height"] == 176).all()


@pytest.mark.parametrize("model", ["default", "svm-lin-mw3"])
def test_a_saved_model_tells_three_classes_apart(table, model, tmp_path):
    result = pc.run_study(pc.read_cohort(table), target="grade", model=model, repeats=1, jobs=1)
    pc.save(result, tmp_path / "out")
    answers = pc.load_model(tmp_path / "out" / "model.precordia").predict(pc.read_cohort(table))
    best = answers.loc[answers.groupby("patient", sort=False)["probability"].idxmax(), "class"]
    assert best.tolist() == table["grade"].tolist()


@pytest.fixture(scope="module")
def prepared_for_all(table):
    # The features need no torch.
    specs = [replace(spec, needs_torch=False) for spec in family.MODELS]
    return prepare(pc.read_cohort(table), Settings(targets=("grade",), models=tuple(specs)), Runner(1))


@pytest.mark.parametrize("spec", family.MODELS, ids=lambda spec: spec.name)
def test_every_model_of_the_paper_answers_the_same_once_saved(prepared_for_all, spec):
    if spec.needs_torch:
        pytest.importorskip("torch")
    (labels,) = prepared_for_all.labels
    candidate = prepared_for_all.candidate(spec, labels)
    scorer, codec = fit_scorer(candidate, labels, np.arange(12)), Codec()
    saved = codec.decode(json.loads(json.dumps(codec.encode(scorer))))
    np.testing.assert_allclose(*(each.scores(candidate.design, np.arange(18)) for each in (saved, scorer)), atol=1e-4)


def test_feature_sets_have_the_papers_sizes():
    test = cpet.simulate()
    sizes = [len(RECIPES[name](test, cpet.analyze(test)).names) for name in ("x", "bw3", "bw5", "mw3", "mw5")]
    assert sizes == [16, 64, 96, 40, 60]


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
def test_the_svm_agrees_with_libsvm(kernel):
    rng = np.random.default_rng(0)
    codes = np.arange(300) % 3
    rows = rng.normal(size=(300, 2)) + 2.5 * np.eye(3)[codes, :2]
    ours = OneAgainstOneSvm(kernel).fit(rows, codes).predict(rows)
    theirs = make_pipeline(StandardScaler(), SVC(kernel=kernel, gamma=1, coef0=1)).fit(rows, codes).predict(rows)
    assert (ours == theirs).mean() > 0.97


def test_the_malaga_tables_give_a_test_a_row(malaga_folder):
    cohort = cpet_malaga.load(malaga_folder)
    assert (len(cohort.recordings), len(cohort.patients)) == (19, 18)
    assert cohort.table["sex"].tolist()[:2] == ["male", "female"]
    analyses = [cpet.analyze(recording.source) for recording in cohort.recordings]
    assert [each.quality.usable for each in analyses] == [True] * 17 + [False, True]
    assert analyses[0].phases.stop_from == "load"
    assert analyses[0].features["peak_vo2_ml_min"] == pytest.approx(3000, rel=0.03)


@pytest.fixture(scope="module")
def malaga_folder(tmp_path_factory):
    """Generated in PhysioNet's layout: person 17 has no gas values, and person 16 a second test."""
    folder = tmp_path_factory.mktemp("malaga")
    people = [*range(18), 16]
    tests = [f"{person}_{number}" for number, person in enumerate(people)]
    frames = []
    for seed, (person, name) in enumerate(zip(people, tests, strict=True)):
        test = cpet.simulate(3000, exercise_s=300, seed=seed)
        gases = {
            "VO2": test["vo2_ml_min"],
            "VCO2": test["vco2_ml_min"],
            "RR": test["rr_per_min"],
            "VE": test["ve_l_min"],
        }
        frame = pd.DataFrame(
            {"time": test.time_s.round(), "Speed": 5 + test["power_w"] / 25, "HR": test["hr_bpm"], **gases}
        )
        frames.append(frame.assign(ID_test=name, ID=person, **dict.fromkeys(gases if person == 17 else (), np.nan)))
    pd.concat(frames).to_csv(folder / "test_measure.csv", index=False)
    info = {"Age": 40 + np.array(people), "Weight": 70, "Height": 175, "Humidity": 40, "Temperature": 21}
    pd.DataFrame(info | {"Sex": np.array(people) % 2, "ID": people, "ID_test": tests}).to_csv(
        folder / "subject-info.csv", index=False
    )
    return folder


def test_three_classes_take_the_15_oldest_of_malaga_with_gases(real_data, malaga_folder):
    cohort = cpet_three_class.load(malaga_folder)
    healthy = cohort.table[cohort.table["diagnosis"] == "healthy"]
    assert sorted(healthy["age"]) == list(range(42, 57))
    assert len(cohort.recordings) == 45
    assert "cpet-malaga" in cohort.notes[0]
