"""Thresholds: found, not reached, and placed by the reader."""

import json

import numpy as np
import pytest

from benchmarks.threshold_training import examples_of, simulated_tests, train
from precordia import cpet
from precordia.core.errors import InputError

TEST = cpet.simulate()


@pytest.mark.parametrize("shares", [(0.45, 0.75), (0.7, 0.9)])
def test_clear_thresholds_are_followed_away_from_the_usual_shares(shares):
    analysis = cpet.analyze(cpet.simulate(3500, vt1_share=shares[0], vt2_share=shares[1]))
    for threshold, share in zip((analysis.vt1, analysis.vt2), shares, strict=True):
        low, high = threshold.interval_vo2_ml_min
        assert threshold.vo2_ml_min == pytest.approx(3500 * share, rel=0.08)
        assert low < 3500 * share < high


def test_the_interval_takes_in_a_low_and_gentle_first_threshold():
    test = cpet.simulate(1800, noise=0.02, recovery_s=0)
    vo2 = test["vo2_ml_min"]
    vco2 = 0.93 * vo2 - 40 + 0.3 * np.maximum(vo2 - 720, 0) + 0.4 * np.maximum(vo2 - 1260, 0)
    ve = 3 + 0.027 * vco2 * (1 + np.maximum(vo2 - 1260, 0) / 2000)
    analysis = cpet.analyze(test.with_columns(vco2_ml_min=vco2, ve_l_min=ve))
    low, high = analysis.vt1.interval_vo2_ml_min
    assert low < 720 < high
    assert f"VT1 may lie as low as {low:.0f}" in " ".join(analysis.quality.notes)


def test_a_threshold_at_the_very_end_may_not_have_been_reached():
    notes = [" ".join(cpet.analyze(TEST.rows(TEST.time_s < end_s)).quality.notes) for end_s in (490, 600)]
    assert ["VT1 may not have been reached" in text for text in notes] == [True, False]


def test_a_test_that_stops_early_has_only_what_it_reached():
    whole = cpet.analyze(TEST)
    between, before = (cpet.analyze(TEST.rows(TEST.time_s < end_s)) for end_s in (540, 370))
    assert between.vt1.vo2_ml_min == pytest.approx(whole.vt1.vo2_ml_min, rel=0.06)
    assert (between.vt2, before.vt1, before.vt2) == (None, None, None)


def test_no_second_threshold_lies_at_a_low_rer():
    assert cpet.analyze(TEST.with_columns(vco2_ml_min=0.8 * TEST["vco2_ml_min"])).vt2 is None


def test_each_threshold_has_intervals_of_its_heart_rate_and_power():
    first = cpet.analyze(TEST).to_dict()["thresholds"]["vt1"]
    truths = {"time_s": 425, "vo2_ml_min": 1392, "vo2_ml_kg_min": 17.8, "pct_peak_vo2": 58}
    truths |= {"hr_bpm": 121, "power_w": 108}
    for key, truth in truths.items():
        low, high = first["interval"][key]
        assert low < min(truth, first[key]) <= max(truth, first[key]) < high


def test_the_readers_threshold_is_marked_and_all_at_it_is_recomputed(cli, tmp_path):
    cpet.simulate(noise=0).to_frame().to_csv(tmp_path / "a.csv", index=False)
    ran = cli("inspect", tmp_path / "a.csv", "--kind", "cpet", "--set", "vt1=6:00", "--json", "--out", tmp_path / "out")
    result = json.loads(ran.out)
    expected = {"vt1_vo2_ml_min": 1172, "vt1_hr_bpm": 110.4, "vt1_power_w": 85.7, "vt1_pct_peak_vo2": 49}
    assert {name: result["features"][name] for name in expected} == pytest.approx(expected, rel=0.015)
    assert [threshold["placed_by"] for threshold in result["thresholds"].values()] == ["reader", "precordia"]
    assert "<strong>by the reader" in (tmp_path / "out" / "report.html").read_text("utf-8")


@pytest.mark.parametrize("typed", ["6:30", "00:06:30", 390, "390 s", "6,5 min"])
def test_a_time_can_be_typed_in_several_ways(typed):
    assert cpet.analyze(TEST, vt1=typed).vt1.time_s == 390


def test_the_reader_can_remove_a_threshold_or_overtake_the_other():
    assert cpet.analyze(TEST, vt2="none").unmeasured["vt2_hr_bpm"] == "the reader sees none"
    overtaken = cpet.analyze(TEST, vt1="11:00")
    assert "out of order" in overtaken.unmeasured["vt2_vo2_ml_min"]
    assert overtaken.quality.notes[-1].startswith("The automatic VT2 at ")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"vt1": "6.5"}, "not within the exercise"),
        ({"vt2": "13:00"}, "runs from 2:0"),
        ({"vt1": "6:75"}, "no time"),
        ({"vt1": "9:00", "vt2": "8:00"}, "must come before"),
        ({"fev1": 3400}, "Give it in L"),
    ],
)
def test_an_impossible_setting_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        cpet.analyze(TEST, **settings)


def test_the_training_script_gives_a_network_that_learned():
    *examples, (inputs, passed) = (examples_of(marked, 0) for marked in list(simulated_tests())[1:5])
    assert np.mean((train(examples).log_odds(inputs) > 0) == passed) > 0.8
