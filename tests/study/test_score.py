import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import precordia as pc
from precordia.core.runner import Runner
from precordia.papers.bench import Bench
from precordia.papers.protocols import RowFolds, RowHoldOut
from precordia.papers.request import Request
from precordia.papers.result import Paper
from precordia.study.outside import result as outside_result
from tests.cohorts import table


def windows(n=80, each=4, seed=0):
    rng = np.random.default_rng(seed)
    ill = np.repeat(np.arange(n) % 2, each)
    rows = {"subject": np.repeat([f"S{number}" for number in range(n)], each), "y": ill}
    rows |= {"p": 1 / (1 + np.exp(rng.normal(1 - 2 * ill))), "fold": np.repeat(np.arange(n) % 5, each)}
    return pd.DataFrame(rows)


def open_codes(result):
    return [finding.code for finding in result.findings if not finding.is_closed]


def auroc(result):
    return next(iter(result.targets.values())).model["auroc"].value


def test_a_studys_own_predictions_repeat_its_scores(tmp_path, cli):
    first = table(70).assign(visit=1)
    second = table(70, seed=1).assign(visit=2, **first[["patient", "age", "sex"]])
    rows = pd.concat([first, second[:40]], ignore_index=True)
    rows.loc[:2, ["age", "sex", "marker"]] = None
    targets = ["ill", "colour", "noise"]
    study = pc.run_study(rows, targets, model="logistic", repeats=2, jobs=1)
    assert (study.predictions["decision"] == "refused").any()
    for prediction, texts in {"probability": targets[:2], "estimate": targets[2:]}.items():
        study.predictions[study.predictions["target"].isin(texts)].to_csv(path := tmp_path / "p.csv", index=False)
        options = "--truth", "truth", "--prediction", prediction, "--out", tmp_path / prediction
        assert cli("score", path, *options).code == 0
        results = json.loads((tmp_path / prediction / "results.json").read_text())
        assert not results["findings"]
        for text, scored in zip(texts, results["targets"].values(), strict=True):
            expected = study.targets[text].held_out
            assert scored["model"][expected.task.headline] == pytest.approx(vars(expected.headline), abs=0.01)
            assert scored["model"][expected.task.headline]["value"] == pytest.approx(expected.headline.value)


def test_windows_are_merged_and_a_split_of_rows_is_found():
    rows = windows()
    by_patient, honest = rows.groupby("subject")[["y", "p"]].mean(), pc.score(rows, "y", "p")
    assert auroc(honest) == pytest.approx(roc_auc_score(by_patient["y"], by_patient["p"]))
    (finding,) = honest.findings
    assert finding.evidence["by_row"] == pytest.approx(roc_auc_score(rows["y"], rows["p"]))
    assert open_codes(pc.score(rows.assign(fold=rows.index % 3), "y", "p")) == ["patient-divided"]


def test_only_test_rows_are_scored_and_training_rows_are_searched():
    rows = windows(each=1).assign(part=["train"] * 30 + ["test"] * 50).drop(columns="fold")
    assert auroc(pc.score(rows, "y", "p", split="part")) == pytest.approx(roc_auc_score(rows["y"][30:], rows["p"][30:]))
    rows.loc[0, ["subject", "p"]] = ["s-040", None]
    assert pc.score(rows, "y", "p", split="part").findings[0].patients == ("S40",)
    each_fold = [
        windows(each=1).assign(fold=k, split=lambda rows, k=k: np.where(rows.index % 3 == k, "test", "train"))
        for k in range(3)
    ]
    assert not pc.score(pd.concat(each_fold), "y", "p").findings


def test_a_recording_under_two_ids_divides_a_patient(ppg_cohort_file):
    rows = windows(30, each=1).assign(clip=pd.read_csv(ppg_cohort_file)["patient"][[0, *range(29)]].to_numpy())
    result = pc.score(rows, "y", "p", ppg=f"{ppg_cohort_file.parent}/clips/{{clip}}.csv", rate_hz=125, jobs=1)
    assert (result.findings[0].code, result.findings[0].patients) == ("patient-divided", ("S0", "S1"))


def test_what_cannot_be_checked_is_said_and_is_never_good():
    rows = windows(600, each=1)
    rows["p"] = 1 / (1 + (1 / rows["p"] - 1) ** 2)
    assert pc.score(rows, "y", "p").verdicts["y"].tone == "good"
    assert open_codes(pc.score(rows.assign(p=rows["y"] / 2), "y", "p")) == ["possible-leak"]
    verdict = pc.score(rows[["y", "p"]], "y", "p").verdicts["y"]
    assert (verdict.tone, "no column names the patient" in verdict.sentences[-1]) == ("mixed", True)


def test_scores_classes_and_columns_by_class_are_read():
    rows = windows(each=1)
    words = rows.assign(y=rows["y"].map({0: "no", 1: "yes"}), logit=np.log(rows["p"]) * 40, p_yes=rows["p"])
    words = words.assign(p_no=1 - rows["p"], called=np.where(rows["p"] > 0.5, "Yes", "No"))
    for prediction in ("logit", ["p_yes", "p_no"]):
        assert auroc(pc.score(words, "y", prediction)) == pytest.approx(roc_auc_score(rows["y"], rows["p"]))
    assert auroc(pc.score(words, "y", "called")) == pytest.approx(roc_auc_score(rows["y"], rows["p"] > 0.5))


def test_a_papers_own_protocol_is_found_to_divide_patients(real_data, monkeypatch):
    monkeypatch.setenv("PRECORDIA_DATA", str(real_data))
    bench = Bench.open(Request(quick=True, runner=Runner(1)), "ppg-bp", ["sbp>=140"], ["ppg-stats-forest"])
    for protocol in (RowFolds(2), RowHoldOut()):
        bench.under(protocol, "ppg-stats-forest", bench.labels[0])
    result = pc.score(bench.result(Paper("", ""), [], []).predictions, "truth", "probability")
    assert open_codes(result).count("patient-divided") == 2


def test_a_long_file_is_scored_whole_with_the_interval_of_a_full_bootstrap(monkeypatch):
    rows = windows(3000, each=1)
    full = pc.score(rows, "y", "p").targets["y"].model["auroc"]
    for name, size in {"SEARCHED_ROWS": 100, "SAMPLED_PATIENTS": 800}.items():
        monkeypatch.setattr(outside_result, name, size)
    monkeypatch.setattr("precordia.datasets.prediction_tables.SEARCHED_ROWS", 100)
    sampled = pc.score(rows, "y", "p").targets["y"].model["auroc"]
    assert sampled.value == pytest.approx(full.value)
    assert sampled.high - sampled.low == pytest.approx(full.high - full.low, rel=0.2)


def tone(rows, prediction="p", **settings):
    return pc.score(rows, "y", prediction, **settings).verdicts["y"].tone


def calibrated(n=160):
    rows = windows(n, each=1)
    return rows.assign(p=1 / (1 + (1 / rows["p"] - 1) ** 2))


@pytest.mark.parametrize(
    ("name", "marks"), [("phase", ["Training", "Test"]), ("use", ["train", "unseen"]), ("is_train", [True, False])]
)
def test_training_rows_are_found_under_any_name_and_before_folds(name, marks):
    rows = windows(each=1).assign(**{name: np.repeat(marks, 40)})
    assert auroc(pc.score(rows, "y", "p")) == pytest.approx(roc_auc_score(rows["y"][40:], rows["p"][40:]))


def test_a_score_that_may_be_of_training_rows_or_easy_patients_is_not_good():
    rows = calibrated()
    assert tone(rows.assign(meta=[{"run": 1}] * len(rows))) == "good"
    assert tone(rows.assign(stress_test=rows.index % 3 == 0, arm=np.repeat(["training", "control"], 80))) == "good"
    assert tone(rows.drop(columns="fold").assign(split="train")) == "poor"
    assert tone(rows.drop(columns="fold").assign(split=rows.index // 80)) == "mixed"
    assert tone(rows.assign(p=rows["p"].where(rows.index > 50))) == "mixed"
    assert tone(rows.drop(columns="subject").assign(id=rows.index)) == "mixed"


@pytest.mark.parametrize("searched_rows", [100, 1000])
def test_windows_with_ids_of_their_own_are_found_to_be_people(monkeypatch, searched_rows):
    for module in ("study.outside.result", "datasets.prediction_tables"):
        monkeypatch.setattr(f"precordia.{module}.SEARCHED_ROWS", searched_rows)
    rows = windows(60, each=3)
    rows["subject"] = "sub_" + rows["subject"] + "_w" + (rows.index % 3).astype(str)
    assert open_codes(pc.score(rows.assign(fold=rows.index % 3), "y", "p")) == ["patient-divided"]
    assert not open_codes(pc.score(rows, "y", "p"))
    strangers = rows.assign(fold=rows.index % 3, y=rows.index % 2)
    assert not pc.score(strangers, "y", "p").findings


@pytest.mark.parametrize("shown_by", ["ids", "traits"])
def test_every_count_is_of_the_people_who_were_resampled(shown_by, tmp_path):
    rows, rng = windows(100, each=3)[:-2], np.random.default_rng(0)
    person = rows.index // 3
    named = pc.score(rows, "y", "p", visit="row").targets["y"].model["auroc"]
    if shown_by == "ids":
        rows["subject"] = "sub_" + rows["subject"] + "_w" + (rows.index % 3).astype(str)
    else:
        traits = {"age": (30, 80), "height": (150, 190), "weight": (50, 110)}
        rows = rows.assign(**{name: rng.uniform(*ends, 100).round(1)[person] for name, ends in traits.items()})
        rows["subject"] = rng.permutation(len(rows))
    result = pc.score(rows, "y", "p")
    written = result.to_dict()
    scored = written["targets"]["y"]
    counts = [written, *(scored[key] for key in ("flow", "participants")), *scored["added_value"].values()]
    assert {part["patients"] for part in counts} == {scored["table_one"]["patients"]["All"]} == {100}
    assert "with 100 patients at 298 visits," in scored["verdict"]["sentences"][0]
    assert scored["model"]["auroc"]["value"] == pytest.approx(named.value)
    assert scored["model"]["auroc"] == pytest.approx(vars(named), abs=0.01)
    assert "and 94 more)" in pc.score(rows.assign(fold=rows.index % 3), "y", "p").findings[0].message
    assert "298 patients" not in (pc.save(result, tmp_path) / "report.html").read_text(encoding="utf-8")


def test_models_and_seeds_are_not_averaged_into_an_ensemble():
    runs = [windows(each=1, seed=seed) for seed in range(2)]
    alone = [roc_auc_score(run["y"], run["p"]) for run in runs]
    stacked = pd.concat(runs, keys=["a", "b"], names=["model"]).reset_index(0)
    by_model = pc.score(stacked, "y", "p").targets
    assert [by_model[name].model["auroc"].value for name in ("y, a", "y, b")] == pytest.approx(alone)
    assert auroc(pc.score(stacked.rename(columns={"model": "seed"}), "y", "p")) == pytest.approx(np.mean(alone))


def test_percentages_logits_and_the_other_classs_probability_are_read():
    rows = windows(each=1)
    risk = rows["p"]
    rows = rows.assign(risk_pct=100 * risk, prob_0=1 - risk, logit_0=np.log(1 - risk), logit_1=np.log(risk))
    for prediction in ("risk_pct", "prob_0", ["logit_0", "logit_1"]):
        assert pc.score(rows, "y", prediction).predictions["probability"].to_numpy() == pytest.approx(risk)
    assert "the other class's" in pc.score(rows.assign(p=1 - risk), "y", "p").verdicts["y"].headline
    with pytest.raises(pc.InputError, match="for each class"):
        pc.score(rows.assign(y=rows.index % 3), "y", "p")


def test_perfect_numbers_and_classes_are_doubted():
    rows = windows(120, each=1)
    for truth in (rows["p"] * 100, rows.index % 3):
        assert open_codes(pc.score(rows.assign(y=truth, p=truth), "y", "p")) == ["possible-leak"]


def test_predictions_without_a_truth_are_said_to_differ_from_an_events_score():
    rows = windows(each=1)
    sentences = pc.score(rows.assign(y=rows["y"].where(rows.index > 9)), "y", "p").verdicts["y"].sentences
    assert any(sentence.startswith("10 patients") and "censoring" in sentence for sentence in sentences)


def test_a_repeat_that_counts_clips_hides_no_divided_patient():
    rng, n = np.random.default_rng(0), 160
    rows = pd.concat([calibrated(n).assign(repeat=number) for number in range(3)]).sort_values(["subject", "repeat"])
    for by_clip in (rng.permutation(3 * n) % 5, np.arange(3 * n) % 5):
        assert open_codes(pc.score(rows.assign(fold=by_clip), "y", "p")) == ["patient-divided"]
    assert tone(rows.drop(columns="fold")) == "mixed"
    assert tone(rows.assign(fold=by_clip).rename(columns={"repeat": "seed"})) == "good"
    by_run = np.column_stack([rng.permutation(n) % 5 for _ in range(3)]).ravel()
    assert tone(rows.assign(fold=by_run)) == "good"
