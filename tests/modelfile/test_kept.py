"""Files written by a release. They must go on opening and giving these probabilities: never make them again.

Those in `real/` were trained on the public data sets that they name, and hold weights and summaries but no row.
All other models, and all patients here, are simulated. `tables/v1-NAME-*` answers `tables/NAME-patients.csv`.
"""

import json
import re
import zipfile
from pathlib import Path

import pandas as pd
import pytest

import precordia as pc

KEPT = Path(__file__).parent / "kept"
KEYS = ["patient", "target", "class"]
TOLERANCE = 0.02
# The checks of a recording's quality may improve, and so refuse a few real patients whom the release answered.
NEWLY_REFUSED_SHARE = 0.02


def every_model_in(folder):
    return pytest.mark.parametrize("path", sorted(folder.glob("*.precordia")), ids=lambda path: path.stem)


def gaps_from_the_release(path, patients):
    """NaN where a patient whom the release answered now has no answer."""
    expected = pd.read_csv(path.with_suffix(".csv"), dtype=dict.fromkeys(KEYS, str))
    keys = [key for key in KEYS if key in expected]
    predicted = pc.load_model(path).predict(patients, jobs=1).astype(dict.fromkeys(keys, str))
    assert len(expected)
    if keys != KEYS:
        return (predicted["probability"] - expected["probability"]).abs()
    both = expected.merge(predicted, "left", KEYS, suffixes=("_released", ""), validate="one_to_one")
    return (both["probability"] - both["probability_released"]).abs()


@every_model_in(KEPT)
def test_a_kept_model_gives_its_probabilities(path):
    assert gaps_from_the_release(path, KEPT / "patients.csv").max(skipna=False) <= TOLERANCE


@every_model_in(KEPT / "tables")
def test_a_kept_table_model_gives_its_probabilities(path):
    patients = path.with_name(f"{path.stem.split('-')[1]}-patients.csv")
    assert gaps_from_the_release(path, patients).max(skipna=False) <= TOLERANCE


@every_model_in(KEPT / "real")
def test_a_model_of_real_patients_gives_its_probabilities(path, real_data):
    patients = re.sub(r"^v1-|-(staged|plain|portable)$", "", path.stem)
    if patients == "framingham":
        visits = pd.read_csv(real_data / "framingham" / "frmgham2.csv").rename(columns={"RANDID": "patient"})
        patients = visits.query("PERIOD == 1")[["patient", *visits.loc[:, "WOMEN":"PREVHYP"]]]
    elif patients == "ppg-rhythm":
        clips = pd.read_csv(real_data / patients / "cohort.csv")[::10]
        paths = [str(real_data / patients / path) for path in clips["ppg"]]
        patients = pd.DataFrame({"patient": clips.index, "ppg": paths, "ppg_rate_hz": 100})
    gaps = gaps_from_the_release(path, patients)
    assert gaps.max() <= TOLERANCE
    assert gaps.isna().mean() <= NEWLY_REFUSED_SHARE


def test_every_released_estimator_is_in_a_kept_file():
    manifests = (zipfile.Path(path, "manifest.json").read_text("utf-8") for path in KEPT.rglob("v1-*.precordia"))
    nodes = []
    for manifest in manifests:
        json.loads(manifest, object_hook=nodes.append)
    assert {node["name"] for node in nodes if node.get("$") == "estimator"} == {
        "balanced-ensemble",
        "block-ridge",
        "fusion",
        "genetic-selector",
        "multi-agent-adaboost",
        "one-against-one-svm",
        "portable-ridge",
        "tabular",
    }


def test_a_released_model_cautions_of_its_findings_and_its_device():
    model = pc.load_model(KEPT / "real" / "v1-ppg-bp.precordia")
    assert "duplicate-recording" in set(model.card["findings"]) - set(model.card["open_findings"])
    assert any("training device" in caution for caution in model.cautions)
