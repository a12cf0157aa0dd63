"""Other sites and other devices: validation, shift and portable models."""

import json

import numpy as np
import pytest

import precordia as pc
from precordia.datasets.simulated import simulated_table
from precordia.dsp.filters import band_limit
from tests.cohorts import table


@pytest.fixture(scope="module")
def model():
    return pc.run_study(table(300), "ill", model="logistic", repeats=1, jobs=1).model


def other_laboratory(seed, effect=1.5):
    return table(200, effect, seed).assign(marker=lambda rows: rows["marker"] + 5)


def test_data_like_the_training_data_is_hardly_ever_refused(model):
    batches = [model.predict(table(size, seed=seed)) for size in (1, 20, 200) for seed in range(1, 9)]
    assert np.mean(np.concatenate([batch["decision"] == "refused" for batch in batches])) <= 0.01


def test_a_batch_of_only_the_diseased_is_no_shift(model):
    assert "refused" not in set(model.predict(table(200, seed=1).query("ill == 1"))["decision"])


def test_a_shifted_batch_is_refused_until_that_is_accepted(model):
    refused = model.predict(other_laboratory(1))
    assert set(refused["decision"]) == {"refused"}
    assert "marker by +" in refused["reason"][0]
    assert model.predict(other_laboratory(1), accept_shift=True)["probability"].notna().all()


def test_a_lone_patient_is_refused_only_as_a_gross_outlier(model):
    decisions = [model.predict(table(1).assign(marker=value))["decision"][0] for value in (5, 50)]
    assert decisions == ["positive", "refused"]


def test_validation_reports_shift_and_recalibration_makes_the_new_site_familiar(model, tmp_path):
    result = pc.validate(model, other_laboratory(1), recalibrate=True, jobs=1)
    found = result.targets["ill"]
    assert [each.columns for each in result.findings if each.code == "cohort-shift"] == [("marker",)]
    assert set(result.predictions["fold"]) == set(result.predictions["repeat"]) == {0}
    assert found.model["auroc"].value > 0.78
    assert found.details["calibration"]["1"]["intercept"].high < -2
    assert found.details["recalibrated"]["brier"].value < 0.19 < 0.4 < found.model["brier"].value
    saved = pc.load_model(pc.save(result, tmp_path / "out") / "model.precordia")
    assert saved.card["validations"][0]["shown_to_work"]
    assert pc.validate(saved, other_laboratory(1), jobs=1).verdicts["ill"].tone == "poor"
    assert saved.predict(other_laboratory(2))["probability"].mean(skipna=False) == pytest.approx(0.4, abs=0.06)


def test_another_sites_headers_give_the_same_validation(model):
    rows = table(seed=1)
    renamed = rows.rename(columns={"age": "Age (years)", "sex": "Gender", "marker": "MARKER", "ill": "Ill"})
    same, other = (pc.validate(model, each, jobs=1).targets["ill"].model for each in (rows, renamed))
    assert same == other


def test_a_failed_validation_does_not_lift_the_refusal(model):
    result = pc.validate(model, other_laboratory(1, effect=0), recalibrate=True, jobs=1)
    assert set(result.model.predict(other_laboratory(2))["decision"]) == {"refused"}


def test_validating_on_the_training_cohort_is_called_out(model):
    assert "validate nothing" in " ".join(pc.validate(model, table(300), jobs=1).verdicts["ill"].sentences)


def test_validate_leaves_the_model_beside_it_alone(cli, tmp_path):
    table().to_csv(tmp_path / "home.csv", index=False)
    table(seed=1).to_csv(tmp_path / "away.csv", index=False)
    out = tmp_path / "out"
    cli("study", tmp_path / "home.csv", "--target", "ill", "--model", "linear", "--repeats", 1, "--out", out)
    before = (out / "model.precordia").read_bytes()
    validate = ("validate", out / "model.precordia", tmp_path / "away.csv", "--out", out, "--overwrite")
    assert cli(*validate).code == 2
    for name in ("report.html", "results.json", "predictions.csv"):
        (out / name).unlink()
    assert (cli(*validate).code, cli(*validate, "--recalibrate").code) == (0, 2)
    assert (out / "model.precordia").read_bytes() == before
    assert json.loads((out / "results.json").read_text())["targets"]["ill"]["model"]["auroc"]["value"] > 0.75


def test_each_site_is_left_out_and_a_failure_of_calibration_reaches_the_verdict():
    rows = table(360, sites=("north", "south", "west"))
    rows["marker"] += 2.0 * (rows["site"] == "west")
    result = pc.run_study(rows, "ill", model="linear", repeats=1, jobs=1)
    by_site = result.targets["ill"].details["by_site"]
    assert [row["site"] for row in by_site["sites"]] == ["north", "south", "west"]
    assert by_site["mean_auroc"] > 0.78
    assert any("Calibration fails" in each and "west" in each for each in result.verdicts["ill"].sentences)


def test_another_devices_pulses_are_refused():
    model = pc.run_study(simulated_table(80, duration_s=5), "sbp>=132", repeats=1, jobs=1).model
    rows = simulated_table(25, duration_s=5, seed=1)
    dull = rows.assign(ppg=[pc.Signal(band_limit(each.values, 125, 0.7, 4), 125) for each in rows["ppg"]])
    assert "refused" not in set(model.predict(rows)["decision"])
    assert set(model.predict(dull)["decision"]) == {"refused"}


def test_a_portable_model_keeps_most_of_its_score_and_moves_less(real_data):
    plain, portable = (
        pc.run_study("ppg-bp", "sbp>=120", inputs=["ppg", "age", "sex"], portable=flag, repeats=2, jobs=1).targets[
            "sbp>=120"
        ]
        for flag in (False, True)
    )
    moved = [max(each["mean"] for each in found.details["device_changes"].values()) for found in (plain, portable)]
    assert portable.model["auroc"].value >= 0.76
    assert moved[1] < 0.6 * moved[0]
