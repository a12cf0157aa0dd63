import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import precordia as pc
from benchmarks.accuracy.audit_findings import coarse_table, recordings, table
from benchmarks.accuracy.overlap import weak_table
from precordia.dsp.fingerprints import fingerprint, unpack
from precordia.modelfile.sketch import patient_keys
from precordia.study.audit.overlap import training_sketch
from tests.audit.test_leaks import prepared


def seen_in(sample, trained):
    observed = trained.intake.observe(sample.data)
    return training_sketch(trained).overlap(observed, sample.labels[0].labelled, sample.labels[0].groups)


def overlaps(result):
    return [finding for finding in result.findings if finding.code == "training-overlap"]


def test_training_patients_are_counted_under_other_ids_and_spellings(tmp_path):
    rng = np.random.default_rng(0)
    old, new = table(rng), table(rng)
    pc.save(pc.run_study(old, "ill", model="linear", repeats=1), tmp_path / "out")
    model = tmp_path / "out" / "model.precordia"
    assert not overlaps(pc.validate(model, new))

    both = pd.concat([old, new]).sample(frac=1, random_state=0).assign(patient=range(400)).iloc[:, ::-1]
    both = both.assign(sex=both["sex"].map({"F": "female", "M": "Male"}), pain=both["pain"].str.upper())
    result = pc.validate(model, both.assign(height=both["height"] / 100).rename(columns={"height": "Height (m)"}))
    (finding,) = overlaps(result)
    assert finding.evidence.share.low < 0.5 < finding.evidence.share.high
    assert 80 < finding.evidence.strangers < 120
    assert f"{finding.evidence.score_on_strangers.value:.2f}" in finding.message
    assert result.verdicts["ill"].tone == "poor"


def test_no_good_verdict_rests_on_an_overlap_too_small_to_find():
    rng = np.random.default_rng(0)
    old, new = weak_table(rng), weak_table(rng)
    model = pc.run_study(old, "ill", model="lightgbm", repeats=1, jobs=1).model
    clean, tenth, fifth = (
        pc.validate(model, pd.concat([old[:n], new[n:]]).assign(patient=range(200)), jobs=1) for n in (0, 20, 40)
    )
    inflation = tenth.targets["ill"].model["auroc"].value - clean.targets["ill"].model["auroc"].value
    verdict = tenth.verdicts["ill"]
    assert (overlaps(tenth), replace(tenth, unchecked={}).verdicts["ill"].tone, verdict.tone) == ([], "good", "mixed")
    assert 0.03 < inflation < float(re.search(r"would add up to ([\d.]+)", verdict.sentences[-1])[1])
    assert overlaps(fifth)
    old_file = pc.validate(replace(model, sketch=None), pd.concat([old[:100], new[100:]]).assign(patient=range(200)))
    assert "nothing here shows that the patients were new" in old_file.verdicts["ill"].headline


def test_weights_raise_no_false_alarms():
    rng = np.random.default_rng(0)
    trained, strangers = prepared(table(rng)), prepared(table(rng, 3000))
    sketch, everyone = training_sketch(trained), np.arange(3000)
    p_values = [
        sketch.overlap(strangers.observed, rng.choice(3000, 60, replace=False), everyone, 2 * rng.random(60)).p_value
        for _ in range(400)
    ]
    assert np.mean(np.array(p_values) < 0.05) < 0.07


def test_a_match_says_little_of_any_one_patient():
    rng = np.random.default_rng(0)
    trained, strangers = prepared(table(rng)), prepared(table(rng, 3000))
    assert len(training_sketch(trained).filters) == 2
    assert not len(seen_in(trained, trained).new_visits)
    passed = [
        part.matches(patient_keys(strangers.observed, *[np.arange(3000)] * 2, part.steps))
        for part in training_sketch(trained).filters
    ]
    assert np.all(passed, axis=0).mean() == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("digits", [0, {"bmi": 0}, {"age": -1}, {"weight": -1}, {"marker": 1}, {"lab0": 0}])
def test_rounding_hides_no_overlap(digits):
    rows = table(np.random.default_rng(0))
    assert seen_in(prepared(rows.round(digits)), prepared(rows)).share > 0.9


def test_strangers_who_share_a_coarse_row_are_no_overlap():
    rng = np.random.default_rng(0)
    overlap = seen_in(prepared(coarse_table(rng)), prepared(coarse_table(rng)))
    assert len(overlap.new_visits) < 0.35 * 400
    assert overlap.p_value > 0.05


def test_recordings_match_at_another_gain_and_beside_other_rows():
    rows = recordings(np.random.default_rng(0))
    trained = prepared(rows)
    rescaled = [pc.Signal((500 + 1000 * clip.values).round(3), clip.rate_hz) for clip in rows["ppg"]]
    assert seen_in(prepared(rows.assign(ppg=rescaled, age=rows["age"] + 1)), trained).share > 0.9
    others = recordings(np.random.default_rng(1))["ppg"]
    assert seen_in(prepared(rows.assign(ppg=others)), trained).p_value > 0.05


def test_keys_are_those_that_saved_sketches_hold():
    rows = pd.DataFrame({"patient": range(10), "age": np.arange(40, 50), "ill": [0, 1] * 5})
    assert int(patient_keys(prepared(rows).observed, *[np.arange(10)] * 2, {"age": 1.0})[0]) == 18326005833920850204
    assert unpack(fingerprint(np.sin(np.arange(600.0) ** 2)))[0].min() == -2140850254


def test_training_patients_are_found_at_another_visit():
    rng = np.random.default_rng(0)
    old, new = table(rng), table(rng)
    model = pc.run_study(old, "ill", model="linear", repeats=1, jobs=1).model
    for years in (0, 1, 6):
        result = pc.validate(model, new.assign(**old[["patient", "sex"]], age=old["age"] + years), jobs=1)
        (finding,) = overlaps(result)
        assert finding.evidence.share.low > 0.3
        assert (result.verdicts["ill"].tone, finding.evidence.score_on_strangers) == ("poor", None)
    unchecked = pc.validate(model, new, jobs=1).verdicts["ill"].sentences[-1]
    assert unchecked.index("or all if their ids changed") < unchecked.index("trained it with these very data")


@pytest.mark.parametrize("order", ["patient", "age", "sex age", "alternating", "blocks"])
def test_two_clinics_that_count_from_one_share_nobody(order):
    def clinic(seed):
        rows = table(np.random.default_rng(seed), 400)
        block = {"alternating": 1, "blocks": 4}.get(order)
        rows = (
            rows.assign(sex=np.resize(np.repeat(["F", "M"], block), 400)) if block else rows.sort_values(order.split())
        )
        return prepared(rows.assign(patient=range(1, 401)))

    sketch, everyone = training_sketch(clinic(0)), np.arange(400)
    assert sketch.lasting.chance > 0.7
    for seed in range(1, 4):
        overlap = sketch.returning(clinic(seed).cohort, everyone, everyone)
        assert not overlap or overlap.p_value > 0.005
