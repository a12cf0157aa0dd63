"""Pumps, empty beds, weak and inverted sensors, and signals of another kind."""

from itertools import cycle, repeat

import numpy as np
import pytest

from benchmarks.accuracy.bcg_hard import beside_drift, noise, pump
from precordia import Signal, bcg, ppg
from precordia.bcg.recipes import RECIPES
from precordia.bcg.shape import SHAPE_FEATURES
from precordia.bcg.simulation import BEAT_TIMES_S, _beat_shape
from precordia.core.errors import InputError
from precordia.dsp.filters import band_limit
from tests.signals import ecg_of, with_lost_packets

SLEEPER = bcg.simulate(120, 50, breaths_per_min=19).values


def test_a_pumps_harmonic_does_not_fold_down_into_a_breath():
    time_s, rng = np.arange(6000) / 50, np.random.default_rng(0)
    tones = sum(np.sin(2 * np.pi * 1.8 * number * time_s) / number for number in (1, 2, 3))
    night = bcg.analyze(Signal(tones + rng.normal(0, 0.05, 6000), 50))
    assert not night.quality.usable
    assert night.windows[["heart_rate_bpm", "breaths_per_min"]].isna().all(axis=None)


@pytest.mark.parametrize("empty_bed", [pump, noise])
def test_an_empty_bed_has_no_heart_rate(empty_bed):
    assert not [seed for seed in range(24) if bcg.analyze(empty_bed(seed)).quality.usable]


@pytest.mark.parametrize("seed", [278, 758, 5026, 5131, 5279, 5280, 5372, 7064, 7220, 9183])
def test_a_faint_drifting_or_aliased_pump_has_no_heart_rate(seed):
    assert not bcg.analyze(pump(seed)).quality.usable


def test_an_empty_bed_does_not_breathe_between_two_sleeps():
    rng = np.random.default_rng(0)
    drift = 3 * band_limit(rng.normal(size=60_000), 50, None, 0.3) + rng.normal(0, 0.3, 60_000)
    night = bcg.analyze(Signal(np.r_[SLEEPER, drift, SLEEPER], 50))
    assert night.windows["breaths_per_min"][5:-5].isna().all()
    assert night.features["breaths_per_min"] == pytest.approx(19, abs=0.2)
    assert night.features["in_bed_s"] == pytest.approx(240, abs=10)
    assert (night.tone, night.usable_share) == ("mixed", pytest.approx(240 / 1440, abs=0.01))


@pytest.mark.parametrize(("packet_s", "share"), [(0.08, 0.02), (0.08, 0.05), (0.4, 0.05)])
def test_lost_packets_leave_the_breathing_rate_and_raise_no_doubt(packet_s, share):
    signal = bcg.simulate(300, 125, heart_rate_bpm=87, variability_ms=20, breaths_per_min=18)
    night = bcg.analyze(with_lost_packets(signal, packet_s, share))
    assert night.windows["breaths_per_min"].to_numpy() == pytest.approx(18, abs=0.5)
    assert night.features["heart_rate_bpm"] == pytest.approx(87, abs=1)
    assert not night.doubts
    assert night.features["usable_share"] == night.usable_share < 1


def test_a_beat_buried_in_sensor_noise_gives_its_rate_but_no_variability():
    night = bcg.analyze(bcg.simulate(240, 50, heart_rate_bpm=70, noise=0.6))
    answered = night.windows["heart_rate_bpm"].dropna()
    assert len(answered) >= 6
    assert answered.to_numpy() == pytest.approx(70, abs=2)
    assert night.beats["faint"].mean() > 0.5
    assert night.windows["rmssd_ms"].count() < len(answered) / 2


def test_an_inverted_sensor_gives_the_same_beats_and_shape():
    signals = Signal(SLEEPER, 50), Signal(-SLEEPER, 50)
    upright, inverted = map(bcg.analyze, signals)
    assert (upright.polarity, inverted.polarity) == ("upright", "inverted")
    assert all("may be misnamed" in night.quality.notes[0] for night in (upright, inverted))
    assert inverted.features == pytest.approx(upright.features, rel=1e-3, nan_ok=True)
    rows = [
        RECIPES["default"](signal, night).values for signal, night in zip(signals, (upright, inverted), strict=True)
    ]
    assert rows[0] == pytest.approx(rows[1], abs=1e-3)


def test_a_symmetric_beat_has_no_shape_until_its_polarity_is_set():
    beats = bcg.simulate(60, 100, breathing=0, noise=0.01).values
    signal = Signal(beats - np.roll(beats, 9), 100)
    unclear, declared = bcg.analyze(signal), bcg.analyze(signal, polarity="upright")
    assert unclear.polarity == "unclear"
    assert all("which way up" in unclear.unmeasured[name] for name in SHAPE_FEATURES)
    assert declared.features["ij_ms"] > 0
    assert not declared.quality.notes
    rows = RECIPES["default"](signal, unclear)
    assert np.isnan(rows.values[0, [rows.names.index(f"waves.{name}") for name in SHAPE_FEATURES]]).all()
    with pytest.raises(InputError, match="Did you mean 'inverted'"):
        bcg.analyze(signal, polarity="invert")


@pytest.mark.parametrize(
    ("signal", "kind"), [(ppg.simulate(60, 125), "a PPG"), (ecg_of(bcg.beat_times(60), 60), "an ECG")]
)
@pytest.mark.parametrize("sign", [1, -1])
def test_another_kind_of_signal_is_named(signal, kind, sign):
    night = bcg.analyze(Signal(sign * signal.values, signal.rate_hz))
    assert not night.quality.usable
    assert f"looks like {kind}" in night.quality.reason


def test_windows_of_any_length_leave_the_night_and_its_recipes_alone():
    signal = Signal(np.r_[SLEEPER, bcg.simulate(120, 50, heart_rate_bpm=90, breaths_per_min=12).values], 50)
    plain, sliding = bcg.analyze(signal), bcg.analyze(signal, window_s=8, step_s=2)
    assert len(sliding.windows) == len(sliding.window_templates) == 117
    ends = sliding.windows.iloc[[10, -10]][["heart_rate_bpm", "breaths_per_min"]].to_numpy()
    assert ends == pytest.approx(np.array([[65, 19], [90, 12]]), rel=0.04)
    assert sliding.features == pytest.approx(plain.features, nan_ok=True)
    for recipe in RECIPES.values():
        np.testing.assert_array_equal(recipe(signal, sliding).values, recipe(signal, plain).values)


def laid_down(beats_s, heights):
    time_s, beat = np.arange(12_000) / 100, _beat_shape(0.5, None)
    waves = (
        height * np.interp(time_s - at_s, BEAT_TIMES_S, beat, 0, 0)
        for at_s, height in zip(beats_s, heights, strict=False)
    )
    return Signal(sum(waves) + 2 * np.sin(1.5 * time_s) + np.random.default_rng(0).normal(0, 0.05, 12_000), 100)


@pytest.mark.parametrize("delay", ["fixed", "half a cycle"])
def test_a_second_wave_as_large_as_the_first_does_not_double_the_rate(delay):
    beats_s = bcg.beat_times(120, 60)
    seconds_s = beats_s + 0.5 if delay == "fixed" else (beats_s[1:] + beats_s[:-1]) / 2
    night = bcg.analyze(laid_down(np.r_[beats_s, seconds_s], repeat(1)))
    assert night.features["heart_rate_bpm"] == pytest.approx(60, abs=1)


@pytest.mark.parametrize("weaker", [0.5, 0.8])
def test_beats_that_alternate_in_strength_do_not_halve_the_rate(weaker):
    night = bcg.analyze(laid_down(bcg.beat_times(120, 90), cycle([1, weaker])))
    assert night.windows["heart_rate_bpm"].to_numpy() == pytest.approx(90, abs=2)


def test_two_sleepers_are_refused_unless_one_is_much_nearer():
    other = bcg.simulate(120, 50, heart_rate_bpm=82, person=3, seed=1).values
    like, smaller, far = (bcg.analyze(Signal(SLEEPER + size * other, 50)) for size in (1, 0.67, 0.1))
    assert "two heartbeats" in like.quality.reason
    assert (smaller.doubts, far.doubts) == (("another sleeper's",), ())
    assert [night.features["heart_rate_bpm"] for night in (smaller, far)] == pytest.approx([65, 65], abs=1)


def test_a_second_sleeper_is_noticed_in_a_small_part_of_an_hour():
    values = bcg.simulate(1800, 50).values.copy()
    values[30_000:45_000] += bcg.simulate(300, 50, heart_rate_bpm=82, person=3, seed=1).values
    rates = bcg.analyze(Signal(values, 50)).windows["heart_rate_bpm"]
    assert rates[20:30].isna().all()
    assert rates.drop(range(19, 31)).to_numpy() == pytest.approx(65, abs=2)


@pytest.mark.parametrize(("cycle_s", "coupling_s"), [(1.7, 0.5), (1.3, 0.36), (1.3, 0.6)])
@pytest.mark.parametrize("premature_height", [0, 0.4, 1])
def test_bigeminy_gives_no_rate_or_one_with_its_other_reading(cycle_s, coupling_s, premature_height):
    beats_s = bcg.beat_times(120, 60 / cycle_s, 30)
    premature_s = beats_s + np.random.default_rng(1).normal(coupling_s, 0.015, len(beats_s))
    night = bcg.analyze(laid_down(np.column_stack([beats_s, premature_s]).ravel(), cycle([1, premature_height])))
    if night.quality.usable:
        (doubt,) = night.doubts
        counted = {"half the ECG's": 1, "twice the ECG's": 2}[doubt]
        assert night.features["heart_rate_bpm"] == pytest.approx(counted * 60 / cycle_s, abs=1.5)


@pytest.mark.parametrize(("delay_s", "variability_ms"), [(0.45, 25), (0.5, 0)])
def test_two_like_waves_a_cycle_raise_a_doubt_and_are_counted_one_way_throughout(delay_s, variability_ms):
    beats_s = bcg.beat_times(120, 60, variability_ms)
    night = bcg.analyze(laid_down(np.r_[beats_s, beats_s + delay_s], repeat(1)))
    assert night.doubts
    assert round(night.features["heart_rate_bpm"]) in (60, 120)


def test_a_pump_beside_something_like_breathing_is_never_plainly_a_heart():
    nights = [bcg.analyze(beside_drift(pump(seed), seed)) for seed in (*range(16), 12174, 12234)]
    since_s = np.arange(6000) / 50 % 0.75
    knocks = 30 * np.exp(-15 * since_s) * np.sin(2 * np.pi * 8 * since_s)
    answered = [night for night in (*nights, bcg.analyze(Signal(4 * SLEEPER + knocks, 50))) if night.quality.usable]
    assert answered
    assert all("a pump's" in night.doubts for night in answered)


def test_a_doubt_shows_in_the_headline_the_notes_and_its_own_windows():
    slow = bcg.simulate(120, 50, heart_rate_bpm=35).values
    plain, night = bcg.analyze(Signal(SLEEPER, 50)), bcg.analyze(Signal(np.r_[SLEEPER, slow], 50))
    assert (plain.tone, plain.doubts, night.tone) == ("good", (), "mixed")
    assert night.headline.endswith("but the heart rate may be half the ECG's")
    assert "in 50% of the windows" in night.quality.notes[0]
    assert [window["in_doubt"] for window in night.to_dict()["windows"]] == [False] * 4 + [True] * 4


def test_a_dip_under_50_in_sleep_raises_no_doubt():
    usual, dip = (bcg.simulate(length_s, 50, heart_rate_bpm=rate).values for length_s, rate in ((180, 55), (90, 47)))
    night = bcg.analyze(Signal(np.r_[usual, dip], 50))
    assert night.windows["heart_rate_bpm"].min() == pytest.approx(47, abs=1)
    assert not night.doubts


def test_a_breath_felt_twice_is_withheld_near_its_true_rate_and_noted_elsewhere():
    once, twice = (bcg.simulate(120, 50, breaths_per_min=rate).values for rate in (16, 32))
    breaths = bcg.analyze(Signal(np.r_[once, twice[:3000], once], 50)).windows["breaths_per_min"]
    assert breaths.dropna().to_numpy() == pytest.approx(16, abs=1)
    assert "may be twice" in bcg.analyze(Signal(twice, 50)).quality.notes[0]


@pytest.mark.parametrize(("heart_rate_bpm", "corner_hz"), [(100, 2), (140, 2.5)])
def test_a_beat_smoothed_to_a_swell_gives_its_rate_or_none(heart_rate_bpm, corner_hz):
    smooth = band_limit(
        bcg.simulate(120, 100, heart_rate_bpm=heart_rate_bpm, noise=0.1).values, 100, None, corner_hz, 4
    )
    rate = bcg.analyze(Signal(smooth, 100)).features["heart_rate_bpm"]
    assert np.isnan(rate) or rate == pytest.approx(heart_rate_bpm, rel=0.05)


def test_the_evenest_stretches_of_a_weak_irregular_rhythm_do_not_stand_for_it():
    clean, weak = (
        bcg.analyze(bcg.simulate(240, 50, heart_rate_bpm=80, variability_ms=130, noise=size)).features["rmssd_ms"]
        for size in (0.05, 0.3)
    )
    assert np.isnan(weak) or weak == pytest.approx(clean, rel=0.1)
