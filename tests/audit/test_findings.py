import json

import numpy as np
import pandas as pd
import pytest

import precordia as pc
from benchmarks.accuracy import audit_findings as generated
from precordia.api.audit import audit
from precordia.core.runner import Runner
from precordia.study.audit.suspicions import audit_study, suspicions
from precordia.study.evaluation import cross_validated
from precordia.study.prepare import prepare
from precordia.study.settings import Settings


def prepared(cohort, *targets):
    return prepare(pc.read_cohort(cohort), Settings(targets, models=("linear",), repeats=1), Runner(1))


def trial_of(cohort, *targets):
    ready = prepared(cohort, *targets)
    return cross_validated(ready, ready.labels[0], Runner(1))


def by_code(trial):
    return {finding.code: finding for finding in audit_study(trial, Runner(1))}


# A sketch that half of strangers match cannot show that a tenth of 200 patients are old ones.
FINDABLE = [kind for kind in generated.KINDS if kind.expected and kind.overlap != 0.1]


@pytest.mark.parametrize("kind", FINDABLE, ids=lambda kind: kind.name)
def test_a_planted_fault_is_found(kind):
    assert generated.measure(kind, range(1)).whole == 1


def test_clean_cohorts_seldom_get_a_finding():
    clean = [kind for kind in generated.KINDS if not kind.expected]
    assert generated.measure(clean[0], range(25)).false <= 0.08
    assert not any(generated.measure(kind, range(1)).false for kind in clean[1:])


def test_the_acquisition_baseline_is_the_prevalence_where_nothing_varies():
    trial = trial_of(generated.coarse_table(np.random.default_rng(0)), "ill")
    assert trial.baselines["acquisition"].scores == trial.baselines["prevalence"].scores


def test_a_site_shortcut_is_named_and_scored_as_a_baseline():
    trial = trial_of(generated.site_shortcut(np.random.default_rng(0)).rename(columns={"site": "Hospital"}), "ill")
    finding = by_code(trial)["acquisition-shortcut"]
    assert finding.columns == ("Hospital",)
    assert finding.evidence["acquisition_auroc"].value > 0.7


def test_the_height_that_a_pulses_shape_gives_it_is_not_a_gain():
    ill = np.random.default_rng(0).permutation(50) % 2
    clips = [pc.ppg.simulate(6, 100, stiffness=0.2 + 0.6 * own, seed=seed) for seed, own in enumerate(ill)]
    ready = prepared(pd.DataFrame({"patient": range(50), "ill": ill, "ppg": clips}), "ill")
    assert not suspicions(ready, ready.labels[0])


def test_a_drifting_instrument_loses_its_score_on_contiguous_blocks():
    rng = np.random.default_rng(0)
    batch = np.arange(200) // 40
    # Each batch has a signature of its own, and nothing measures the disease.
    table = pd.DataFrame(np.eye(5)[batch] + rng.normal(0, 0.1, (200, 5))).add_prefix("x")
    table = table.assign(patient=[f"p{i}" for i in range(200)], ill=rng.random(200) < 0.15 + 0.7 * (batch % 2))
    evidence = by_code(trial_of(table.sample(frac=1, random_state=0), "ill"))["order-shortcut"].evidence
    assert evidence["order"] == "id"
    assert evidence["model_auroc"].value > 0.75
    assert evidence["block_auroc"].low < 0.5


def test_a_table_sorted_by_its_label_is_called_that_and_keeps_its_score():
    finding = by_code(trial_of(generated.table(np.random.default_rng(0)).sort_values("ill"), "ill"))["order-shortcut"]
    assert finding.evidence["only_sorted"]
    assert "harmless" in finding.message
    assert finding.evidence["block_auroc"].value > finding.evidence["model_auroc"].value - 0.1


def test_few_events_come_with_a_learning_curve_and_the_patients_needed():
    evidence = by_code(trial_of(generated.table(np.random.default_rng(0), 30, 0.5), "ill"))["few-events"].evidence
    assert [point["patients"] for point in evidence["learning_curve"]] == [10, 14, 20, 24]
    wide, narrow = evidence["patients_needed"]
    assert wide["patients"] > 30
    assert narrow["patients"] == pytest.approx(4 * wide["patients"], rel=0.1)


def test_the_command_writes_the_findings_and_keeps_names_as_text(cli, tmp_path):
    table = generated.table(np.random.default_rng(0), 60, 0.5)
    table.assign(**{"<b>dx</b>": table["ill"]}).to_csv(tmp_path / "cohort.csv", index=False)
    arguments = ("audit", tmp_path / "cohort.csv", "--target", "ill", "--jobs", 1, "--out", tmp_path / "out")
    ran = cli(*arguments)
    results = json.loads((tmp_path / "out" / "results.json").read_text())
    assert (ran.code, results["patients"]) == (0, 60)
    assert [(each["code"], each["columns"]) for each in results["findings"]] == [("label-leak", ["<b>dx</b>"])]
    assert "<b>dx</b>" in ran.out
    assert "<b>dx</b>" not in [*results["inputs"]]
    assert "<b>dx" not in (tmp_path / "out" / "report.html").read_text()
    assert cli(*arguments).code == 2


def test_ppg_bp_has_a_shared_clip_and_diabetes_in_id_order(real_data):
    ready = prepared("ppg-bp", "diabetes", "sbp>=140")
    assert [(each.code, each.patients) for each in ready.findings] == [("duplicate-recording", ("23", "24"))]
    diabetes = by_code(cross_validated(ready, ready.labels[0], Runner(1)))
    assert diabetes["order-shortcut"].evidence["order_auroc"] > 0.95
    assert not suspicions(ready, ready.labels[1])


def test_recovery_length_gives_heart_failure_away(real_data, tmp_path):
    result = audit("cpet-hf-ms", jobs=1)
    found = {finding.code: finding for finding in result.findings}
    assert set(found) == {"acquisition-shortcut", "order-shortcut", "few-events"}
    assert "recovery length" in found["acquisition-shortcut"].message
    assert (result.save(tmp_path / "out") / "report.html").read_text().count("<img") == 2


@pytest.mark.parametrize(("cohort", "fact"), [("uci-heart", "site"), ("cpet-three-class", "CPET sampling interval")])
def test_the_strongest_acquisition_fact_is_the_known_one(real_data, cohort, fact):
    ready = prepared(cohort)
    assert suspicions(ready, ready.labels[0]).facts[0][0].name == fact


def test_uci_hearts_repeated_rows_share_a_fold(real_data):
    assert len(np.unique(prepared("uci-heart").labels[0].groups)) == 918
