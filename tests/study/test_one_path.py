"""What was scored is what is shipped: the same reading, the same refusals, and no say for other rows."""

import io
import json
import zipfile

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy

import precordia as pc
from precordia.clinical.cohort import Layout
from precordia.core.runner import Runner
from precordia.datasets.simulated import simulated_table
from precordia.io.output import write_table
from precordia.report.fhir import risk_assessments, write_bundle
from tests.cohorts import messy_table, table

ANSWER = ["probability", "decision", "reason"]


def study(rows, target="ill", **settings):
    return pc.run_study(rows, target, **{"repeats": 1, "jobs": 1} | settings)


@pytest.mark.parametrize("seed", range(4))
def test_study_and_predict_refuse_the_same_rows_for_the_same_reasons(seed):
    rows = messy_table(150, seed)
    result = study(rows, model="linear")
    scored, answered = (
        part.query("decision == 'refused'") for part in (result.predictions, result.model.predict(rows))
    )
    assert 5 < len(scored) < 50
    assert scored[["patient", "reason"]].to_numpy().tolist() == answered[["patient", "reason"]].to_numpy().tolist()


@pytest.mark.parametrize(("model", "ids"), [("default", True), ("default", False), ("random-forest", False)])
def test_shuffling_the_training_rows_changes_nothing(model, ids):
    rows, new = messy_table(120, 0), messy_table(15, 1)
    rows = rows if ids else rows.drop(columns="patient")
    first, second = (study(part, model=model) for part in (rows, rows.sample(frac=1, random_state=1)))
    assert first.targets["ill"].model == second.targets["ill"].model
    pd.testing.assert_frame_equal(first.model.predict(new), second.model.predict(new))


def test_a_blank_that_moves_the_answer_is_not_called_typical():
    rows = table(400)
    rows["noise"] = rows["noise"].mask((rows["ill"] == 1) & (rows.index % 2 == 0))
    model, patient = study(rows).model, table(1).assign(marker=0.5, noise=np.nan)
    assert "typical" not in model.predict(patient)["reason"][0]
    assert model.explain(patient).set_index("input")["effect"]["noise"] > 0.3


def test_a_column_that_is_mapped_to_an_input_keeps_its_unit():
    rows = table(80)[["patient", "ill"]].assign(**{"Weight (lb)": 170 + 25 * table(80)["marker"]})
    theirs = rows.assign(**{"Wt (kg)": rows["Weight (lb)"] * 0.45359237}).drop(columns="Weight (lb)")
    model = study(rows, model="linear").model
    answers = model.predict(theirs, mapping={"Weight (lb)": "Wt (kg)"})
    assert answers["probability"].to_numpy() == pytest.approx(model.predict(rows)["probability"], abs=1e-3)


def test_batches_change_neither_the_effects_nor_the_bundle(tmp_path, monkeypatch):
    rows = table(90).assign(grade=lambda rows: pd.qcut(rows["marker"], 3, labels=["a", "b", "c"]).astype(str))
    model, new = study(rows.drop(columns=["ill", "marker"]), "grade", model="linear").model, rows[:7]
    whole, answers = model.explain(new), model.predict(new)
    monkeypatch.setattr("precordia.evaluation.explanation.BATCH_CELLS", 7)
    monkeypatch.setattr("precordia.report.fhir.BATCH_ROWS", 2)
    blocks = list(model.effect_blocks(model.observe(model.read(new, Layout()), Runner())))
    write_table(blocks, tmp_path / "effects.csv")
    write_bundle(answers, model, tmp_path / "bundle.json")
    assert len(blocks) > 1
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "effects.csv", dtype={"patient": str}), whole)
    bundle = json.loads((tmp_path / "bundle.json").read_text())
    assert [len(entry["resource"]["prediction"]) for entry in bundle["entry"]] == [3] * 7


def test_an_answer_says_what_it_left_out_and_whether_it_was_forced():
    rows = simulated_table(50, duration_s=5)
    model = study(rows, "sbp>=132").model
    two_clips = pd.concat([rows[:1], rows[:1].assign(ppg=[pc.Signal(np.ones(600), 125)])])
    forced = model.predict(rows[:1].assign(age=3), accept_shift=True)
    assert model.predict(rows[:1].assign(age=3))["decision"][0] == "refused"
    for answer, said in ((model.predict(two_clips), "1 of 2 ppg recordings left out"), (forced, "forced")):
        assert answer["probability"].notna().all()
        assert said in answer["reason"][0]
        assert said in risk_assessments(answer, model)["entry"][0]["resource"]["prediction"][0]["rationale"]


@pytest.mark.parametrize("n_with_value", [1, 4, 7])
def test_a_default_model_file_holds_nothing_of_one_patient(n_with_value):
    rows = table(150).assign(ward=["east", "west"] * 75, lab=np.nan)
    rows.loc[3, ["ward", "marker"]] = "Jo Example 1961-04-02", 7.654321
    values = 123.456 + 11.1 * np.arange(n_with_value) ** 2
    rows.loc[10 : 9 + n_with_value, "lab"] = values
    with zipfile.ZipFile(io.BytesIO(study(rows).model_file)) as archive:
        manifest = archive.read("manifest.json").decode()
        arrays = np.concatenate([*safetensors.numpy.load(archive.read("arrays.safetensors")).values()], axis=None)
    assert "Example" not in manifest
    for value in (*values, 7.654321):
        assert f"{value:.3f}" not in manifest
        assert not np.isclose(arrays, value, rtol=1e-6, atol=0).any()


def test_one_auroc_has_one_interval_wherever_it_is_printed():
    result = study(table().assign(tall=lambda rows: rows["noise"] > 0), ["ill", "tall"], model="linear")
    target, card = result.targets["ill"], result.model.model_card.targets["ill"]
    printed = [target.compared["linear"], result.multilabel.by_label["ill"], card.scores]
    assert all(scores["auroc"] == target.model["auroc"] for scores in printed)


@pytest.fixture(scope="module")
def angiography(real_data):
    rows = pc.read_cohort("z-alizadeh-sani").table
    return study("z-alizadeh-sani", "Cath"), rows


@pytest.mark.parametrize(
    ("name", "value"), [("TG", 3.5), ("PR", 0), ("CR", -1), ("Age", 5), ("Region RWMA", -1), ("Age", "63 bpm")]
)
def test_an_impossible_value_is_refused_with_its_name(angiography, name, value):
    result, rows = angiography
    answer = result.model.predict(rows[:1].assign(**{name: value})).iloc[0]
    assert (answer["decision"], answer["reason"].startswith(name)) == ("refused", True)


def test_real_extremes_of_disease_are_answered(angiography):
    result, rows = angiography
    assert "refused" not in set(result.predictions["decision"])
    extreme = rows[:1].assign(TG=1800, CR=9.5, FBS=650, PR=170, WBC=35_000, BP="230/120", **{"EF-TTE": 10})
    assert result.model.predict(extreme)["probability"].notna().all()


def test_one_result_of_a_later_stage_is_used(angiography):
    result, rows = angiography
    first = rows[list(result.model.stages[0].inputs)]
    healthy = first.iloc[[result.model.predict(first)["probability"].argmin()]]
    before, after = (
        result.model.predict(part).iloc[0] for part in (healthy, healthy.assign(**{"Q Wave": 1, "St Elevation": 1}))
    )
    assert (before["next_test"], after["next_test"]) == ("settled", "blood count and ECG")
    assert after["probability"] > before["probability"]


def test_no_decision_rests_on_a_waveform_whose_rate_is_in_doubt():
    time_s = np.arange(1250) / 125
    swing = np.sin(2 * np.pi * 1.2 * time_s) + np.random.default_rng(0).normal(0, 0.2, len(time_s))
    cases = (
        (pc.simulated_cohort(40), "sbp>=132", {"ppg": [pc.Signal(swing, 125)]}, "steps or noise"),
        (
            pc.simulated_bcg_cohort(14, duration_s=30),
            (),
            {"bcg": [pc.bcg.simulate(60, 100, heart_rate_bpm=40)]},
            "half",
        ),
    )
    for cohort, target, recording, cause in cases:
        model = pc.run_study(cohort, target, inputs=list(recording), repeats=1, jobs=1).model
        (answer,) = model.predict(pd.DataFrame(recording), accept_shift=True).itertuples()
        assert answer.decision == "uncertain"
        assert cause in answer.reason
        assert "rules nothing out" in answer.reason
