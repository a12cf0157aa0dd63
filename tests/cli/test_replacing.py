"""A command replaces only what the same command wrote, and never an input."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import wfdb

import precordia as pc
from precordia.io.output import reserved_folder, writing_folder
from precordia.io.replacing import check_folder
from tests.cohorts import table

QUICK = ("--target", "ill", "--model", "linear", "--repeats", 1)
# What tells the commands' results.json apart in version 0.1.0.
RELEASED_RESULTS = {
    "study": {"findings": [], "targets": {}, "provenance": {"settings": {"seed": 0}}},
    "validate": {"findings": [], "targets": {}, "provenance": {"settings": {"trained_on": "a.csv"}}},
    "audit": {"findings": [], "provenance": {}},
    "reproduce": {"paper": {}, "findings": [], "provenance": {}},
    "inspect": {"kind": "ppg", "usable": True, "features": {}},
}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def saved_study(tmp_path_factory):
    return pc.save(pc.run_study(table(40), "ill", model="linear", repeats=1), tmp_path_factory.mktemp("study"))


@pytest.fixture
def here(saved_study, tmp_path, monkeypatch):
    shutil.copytree(saved_study, tmp_path / "study")
    table(40).to_csv(tmp_path / "cohort.csv", index=False)
    np.savetxt(tmp_path / "clip.csv", np.sin(np.arange(1000) / 13))
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    "command",
    [
        "inspect clip.csv --kind ppg --rate 100 --out study",
        "audit cohort.csv --target ill --out study",
        "validate study/model.precordia cohort.csv --out study",
        "demo --out study",
        "predict study/model.precordia cohort.csv --out study/predictions.csv",
        "features cohort.csv --out study/results.json",
    ],
)
def test_no_other_command_touches_a_study(cli, here, command):
    before = contents(here)
    ran = cli(*command.split(), "--overwrite")
    assert (ran.code, "precordia study" in ran.err) == (2, True)
    assert contents(here) == before


def test_a_users_file_with_a_results_name_stays(cli, here):
    (here / "own").mkdir()
    cohort = shutil.copy("cohort.csv", here / "own" / "predictions.csv")
    for _ in range(2):
        assert cli("audit", cohort, "--target", "ill", "--out", "own", "--overwrite").code == 0
    (here / "own" / "report.html").unlink()
    (here / "own" / "results.json").unlink()
    assert "did not write" in cli("study", "cohort.csv", *QUICK, "--out", "own", "--overwrite").err
    assert cohort.read_bytes() == (here / "cohort.csv").read_bytes()


def test_a_commands_own_result_stays_while_it_is_an_input(cli, here):
    assert "also uses" in cli("study", "study/predictions.csv", *QUICK, "--out", "study", "--overwrite").err


@pytest.mark.parametrize("out", ["clip.csv", "linked/clip.csv", "record.dat", "record.hea", "clips.csv"])
def test_features_replace_no_part_of_the_cohort(cli, here, out):
    wfdb.wrsamp("record", 100, ["mV"], ["PLETH"], np.loadtxt("clip.csv")[:, None], fmt=["16"])
    (here / "clips.csv").write_text("patient,ppg,ppg_rate_hz\n1,clip.csv,100\n2,record.hea,100\n")
    (here / "linked").symlink_to(here)
    before = (here / out).read_bytes()
    assert "also uses" in cli("features", "clips.csv", "--out", out, "--overwrite").err
    assert (here / out).read_bytes() == before


@pytest.mark.parametrize("writer", RELEASED_RESULTS)
def test_a_released_versions_folder_is_replaced_by_its_own_command_alone(tmp_path, writer):
    (tmp_path / "report.html").write_text("<html></html>")
    (tmp_path / "results.json").write_text(json.dumps(RELEASED_RESULTS[writer]))
    check_folder(tmp_path, writer, overwrite=True)
    for command in RELEASED_RESULTS.keys() - {writer}:
        with pytest.raises(pc.InputError, match=f"precordia {writer}` wrote"):
            check_folder(tmp_path, command, overwrite=True)


def test_runs_side_by_side_get_a_default_folder_each_and_a_failed_run_leaves_none(cli, here):
    with reserved_folder("precordia-study") as of_the_other_run:
        assert cli("study", "cohort.csv", *QUICK).code == 0
        assert not any(of_the_other_run.iterdir())
    assert cli("study", "cohort.csv", "--target", "absent").code == 2
    assert [path.name for path in here.glob("precordia-*")] == ["precordia-study-2"]


@pytest.mark.parametrize("name", ["all.csv", "all.xlsx", "all.parquet"])
def test_in_a_folder_of_recordings_features_replace_their_own_table_alone(cli, here, name):
    (here / "clips").mkdir()
    shutil.copy("clip.csv", "clips")
    features = ("features", "clips", "--kind", "ppg", "--rate", 100, "--overwrite", "--out")
    assert "only its own" in cli(*features, "clips/clip.csv").err
    assert [cli(*features, f"clips/{name}").code for _ in range(2)] == [0, 0]


PREDICT = "predict study/model.precordia cohort.csv"
LONE_FILES = [
    f"{PREDICT} --out",
    f"{PREDICT} --fhir --out",
    f"{PREDICT} --out p.csv --explain",
    "features cohort.csv --out",
]


@pytest.mark.parametrize("name", ["own.csv", "own.xlsx", "own.parquet"])
def test_a_lone_file_is_replaced_only_by_one_of_its_kind(cli, here, name):
    for command in (LONE_FILES[0], *LONE_FILES[2:]):
        (here / name).write_bytes(b"patient,note\n1,keep me\n")
        assert "only its own" in cli(*command.split(), name, "--overwrite").err
        assert (here / name).read_bytes() == b"patient,note\n1,keep me\n"
        (here / name).unlink()
        assert [cli(*command.split(), name, "--overwrite").code for _ in range(2)] == [0, 0]
    assert "only its own" in cli(*LONE_FILES[0].split(), name, "--overwrite").err


def test_a_bundle_replaces_a_bundle_of_ours_alone(cli, here):
    assert [cli(*LONE_FILES[1].split(), "risk.json", "--overwrite").code for _ in range(2)] == [0, 0]
    (here / "risk.json").write_text('{"resourceType": "Bundle", "entry": []}')
    assert "only its own" in cli(*LONE_FILES[1].split(), "risk.json", "--overwrite").err


def test_a_name_that_a_study_would_replace_is_not_given_to_another_file(cli, here):
    (here / "study" / "predictions.csv").unlink()
    assert "precordia study" in cli(*LONE_FILES[0].split(), "study/predictions.csv").err


def test_an_input_under_the_name_of_an_earlier_export_stays(tmp_path):
    with writing_folder(tmp_path, "study", overwrite=False) as scratch:
        for name in ("report.html", "table-1.csv", "table-2.csv"):
            (scratch / name).write_text("earlier")
    with writing_folder(tmp_path, "study", overwrite=True, inputs=[tmp_path / "table-1.csv"]) as scratch:
        (scratch / "report.html").write_text("later")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["report.html", "table-1.csv"]


@pytest.mark.parametrize("command", [LONE_FILES[0], LONE_FILES[2], "features clips --kind ppg --rate 100 --out"])
def test_a_result_to_which_the_user_added_a_column_stays(cli, here, command):
    (here / "clips").mkdir()
    shutil.copy("clip.csv", "clips")
    assert cli(*command.split(), "own.csv").code == 0
    pd.read_csv("own.csv").assign(diagnosis="typed in").to_csv("own.csv", index=False)
    before = contents(here)
    assert "only its own" in cli(*command.split(), "own.csv", "--overwrite").err
    assert contents(here) == before


@pytest.mark.parametrize("name", ["own.csv", "own.xlsx", "own.parquet"])
def test_features_of_a_plain_table_replace_no_other_cohort_with_its_columns(cli, here, monkeypatch, name):
    monkeypatch.setenv("PRECORDIA_CACHE", "off")
    table(40, seed=1).to_csv("theirs.csv", index=False)
    table(40).head(30).to_csv("earlier.csv", index=False)
    assert [
        cli("features", f"{cohort}.csv", "--out", name, "--overwrite").code for cohort in ("earlier", "cohort")
    ] == [0, 0]
    before = contents(here)
    for out in (name, "cohort.csv"):
        assert "another cohort" in cli("features", "theirs.csv", "--out", out, "--overwrite").err
    assert contents(here) == before


def test_features_replace_their_untouched_table_though_the_cohort_lost_a_column(cli, here):
    table(40).assign(note="x").to_csv("wider.csv", index=False)
    features = ("--out", "own.csv", "--overwrite")
    assert [cli("features", f"{cohort}.csv", *features).code for cohort in ("wider", "cohort")] == [0, 0]
    assert "note" not in pd.read_csv("own.csv")
    shutil.copy("own.csv", "copy.csv")
    table(30, seed=1).to_csv("theirs.csv", index=False)
    assert "another cohort" in cli("features", "theirs.csv", "--out", "copy.csv", "--overwrite").err


@pytest.mark.parametrize("name", ["report.html", "predictions.csv", "table-1.csv"])
def test_a_result_that_was_edited_is_neither_replaced_nor_removed(tmp_path, name):
    def run(*names):
        with writing_folder(tmp_path, "study", overwrite=True) as scratch:
            for written in names:
                (scratch / written).write_text("risk 0.1")

    for _ in range(2):
        run("report.html", "predictions.csv", "table-1.csv")
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes() + b"checked")
    before = contents(tmp_path)
    with pytest.raises(pc.InputError, match=f"{name}, which was changed"):
        run("report.html", "predictions.csv")
    assert contents(tmp_path) == before
    (tmp_path / name).rename(tmp_path / "mine")
    if name != "report.html":
        run("report.html", "predictions.csv")


def test_a_result_that_is_open_in_a_spreadsheet_stops_the_run_before_anything_is_replaced(cli, here, monkeypatch):
    before, opened = contents(here), Path.open

    def as_on_windows(path, mode="r", *given, **named):
        if path.name == "predictions.csv" and mode == "r+b":
            raise PermissionError(13, "Permission denied")
        return opened(path, mode, *given, **named)

    monkeypatch.setattr(Path, "open", as_on_windows)
    assert "open in another program" in cli("study", "cohort.csv", *QUICK, "--out", "study", "--overwrite").err
    assert contents(here) == before
