import json
import subprocess
import sys

import pandas as pd
import pytest

import precordia as pc
from precordia.report.terminal import bullets
from tests.cohorts import table

STUDY_FILES = {"model.precordia", "report.html", "results.json", "predictions.csv"}
QUICK = ("--model", "linear", "--repeats", 1)


@pytest.fixture(scope="module")
def ppg_model(ppg_cohort_file, tmp_path_factory):
    result = pc.run_study(ppg_cohort_file, "sbp>=132", inputs=["ppg", "age"], repeats=1, jobs=1)
    return pc.save(result, tmp_path_factory.mktemp("model")) / "model.precordia"


def test_help_imports_no_heavy_library():
    code = "import sys, precordia.cli as c\ntry: c.main(['--help'])\nfinally: print(*sys.modules, file=sys.stderr)"
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "study" in ran.stdout
    assert not {"numpy", "pandas", "scipy", "sklearn"} & set(ran.stderr.split())


def test_demo_makes_a_new_folder_and_says_that_it_is_simulated(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "precordia-demo").mkdir()
    ran = cli("demo")
    out = tmp_path / "precordia-demo-2"
    assert {path.name for path in out.iterdir()} == STUDY_FILES
    assert "Simulated data" in ran.out
    page = (out / "report.html").read_text(encoding="utf-8")
    assert "Simulated data" in page
    assert 'src="http' not in page
    results = json.loads((out / "results.json").read_text())
    found = results["targets"]["sbp>=140"]
    assert set(found["baselines"]) == {"prevalence", "demographics", "acquisition"}
    assert all(set(each) == {"value", "low", "high"} for each in found["model"].values())
    header = (out / "predictions.csv").read_text().partition("\n")[0]
    assert header == "patient,target,class,repeat,fold,truth,probability,decision,reason"


@pytest.mark.parametrize(
    ("change", "arguments", "cause"),
    [
        (lambda rows: rows, ["--target", "il"], "no column 'il'. Did you mean 'ill'?"),
        (lambda rows: rows, [], "--target"),
        (lambda rows: rows, ["--target", "ill", "--inputs", "age,pulse"], "no column 'pulse'"),
        (lambda rows: rows, ["--target", "ill", "--model", "forest"], "no model 'forest'"),
        (lambda rows: rows, ["--target", "ill", "--sensitivity", "90"], "between 0 and 1"),
        (lambda rows: rows, ["--target", "marker>=99"], "one class only"),
        (lambda rows: rows.assign(ill=0), ["--target", "ill"], "one class only"),
        (lambda rows: rows[:8], ["--target", "ill"], "too few patients"),
        (
            lambda rows: pd.concat([rows, rows[:1].assign(ill=1 - rows["ill"][0])]),
            ["--target", "ill"],
            "conflicting labels",
        ),
        (lambda rows: rows.assign(subject=1), ["--target", "ill"], "--patient"),
        (
            lambda rows: rows.assign(ppg="gone.csv"),
            ["--target", "ill"],
            "line 2: the recording 'gone.csv' does not exist",
        ),
    ],
)
def test_bad_input_exits_with_2_names_the_cause_and_writes_nothing(cli, tmp_path, change, arguments, cause):
    change(table(40)).to_csv(tmp_path / "cohort.csv", index=False)
    ran = cli("study", tmp_path / "cohort.csv", *arguments, "--out", tmp_path / "out")
    assert (ran.code, cause in ran.err) == (2, True), ran.err
    assert [path.name for path in tmp_path.iterdir()] == ["cohort.csv"]


def test_a_missing_table_or_rate_is_named(cli, tmp_path, ppg_cohort_file):
    assert "nowhere.csv: no such file" in cli("study", tmp_path / "nowhere.csv", "--out", tmp_path / "out").err
    rows = pd.read_csv(ppg_cohort_file).drop(columns="ppg_rate_hz")
    rows.assign(ppg=f"{ppg_cohort_file.parent}/" + rows["ppg"]).to_csv(tmp_path / "cohort.csv", index=False)
    ran = cli("features", tmp_path / "cohort.csv", "--out", tmp_path / "features.csv")
    assert (ran.code, "rate" in ran.err) == (2, True)


def test_earlier_results_need_overwrite_and_other_files_stay(cli, tmp_path):
    table(40).to_csv(tmp_path / "cohort.csv", index=False)
    study = ("study", tmp_path / "cohort.csv", "--target", "ill", *QUICK, "--out", tmp_path)
    assert cli(*study).code == 0
    earlier = (tmp_path / "results.json").read_text()
    assert "--overwrite" in cli(*study, "--seed", 1).err
    assert (tmp_path / "results.json").read_text() == earlier
    assert cli(*study, "--seed", 1, "--overwrite").code == 0
    assert (tmp_path / "results.json").read_text() != earlier
    assert {path.name for path in tmp_path.iterdir()} == STUDY_FILES | {"cohort.csv"}


def test_users_text_stays_text_in_pages_and_spreadsheets(cli, tmp_path):
    name = "<script>$a^{b$</script>"
    rows = table(40).rename(columns={"marker": name, "ill": f"{name} ill"})
    rows.assign(patient="=SUM(1)+" + rows["patient"]).to_csv(tmp_path / "cohort.csv", index=False)
    assert cli("study", tmp_path / "cohort.csv", "--target", f"{name} ill", *QUICK, "--out", tmp_path / "out").code == 0
    assert "<script>" not in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert pd.read_csv(tmp_path / "out" / "predictions.csv")["patient"].str.startswith("'=").all()


@pytest.mark.parametrize(("name", "read"), [("features.csv", pd.read_csv), ("features.parquet", pd.read_parquet)])
def test_features_has_a_row_a_patient(cli, ppg_cohort_file, tmp_path, name, read):
    assert cli("features", ppg_cohort_file, "--out", tmp_path / name).code == 0
    features = read(tmp_path / name)
    assert len(features) == 60
    assert features["ppg.heart_rate_bpm"].between(50, 95).all()


def test_one_recording_gets_the_answer_that_it_gets_in_a_cohort(cli, ppg_model, ppg_cohort_file, tmp_path):
    first = pd.read_csv(ppg_cohort_file).iloc[0]
    one = ("predict", ppg_model, ppg_cohort_file.parent / first["ppg"], "--rate", 125, "--out", tmp_path / "one.csv")
    assert "needs age" in cli(*one).err
    assert "no input 'agge'" in cli(*one, "--set", "agge=61").err
    assert cli(*one, "--set", f"age={first['age']}", "--explain", tmp_path / "why.csv").code == 0
    expected = pc.load_model(ppg_model).predict(ppg_cohort_file)["probability"][0]
    assert pd.read_csv(tmp_path / "one.csv")["probability"][0] == pytest.approx(expected)
    assert "age" in set(pd.read_csv(tmp_path / "why.csv")["input"])


def test_a_lone_patient_is_told_how_to_give_a_missing_value(cli, ppg_model, ppg_cohort_file, tmp_path):
    clip = ppg_cohort_file.parent / pd.read_csv(ppg_cohort_file)["ppg"][0]
    ran = cli("predict", ppg_model, clip, "--rate", 125, "--set", "sex=F", "--out", tmp_path / "one.csv")
    assert (ran.code, "--set age=VALUE" in ran.err) == (2, True)


def test_predict_never_writes_over_its_own_input(cli, ppg_model, tmp_path):
    (tmp_path / "new.csv").write_text("patient,age\n1,60\n")
    assert cli("predict", ppg_model, tmp_path / "new.csv", "--out", tmp_path / "new.csv", "--overwrite").code == 2
    assert "needs ppg" in cli("predict", ppg_model, tmp_path / "new.csv", "--out", tmp_path / "other.csv").err


def test_an_unusable_signal_is_a_result_and_no_error(cli, tmp_path):
    (tmp_path / "flat.txt").write_text("5\n" * 1000)
    ran = cli("inspect", tmp_path / "flat.txt", "--kind", "ppg", "--rate", 100, "--json", "--out", tmp_path / "page")
    found = json.loads(ran.out)
    assert (ran.code, found["usable"], found["features"]["heart_rate_bpm"]) == (0, False, None)
    assert found["reason"] in (tmp_path / "page" / "report.html").read_text(encoding="utf-8")


def test_a_wrapped_message_keeps_its_option_whole():
    assert "--accept-shift" in bullets(["word " * 17 + "--accept-shift"])
