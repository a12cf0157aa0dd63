"""Inputs that break other tools."""

import json
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from precordia import bcg, ppg
from precordia.core.errors import InputError
from precordia.core.signal import Signal
from precordia.dsp.filters import band_limit
from precordia.ppg import block_beats, scan
from precordia.ppg.plausibility import Doubts
from precordia.ppg.shape import SHAPE_FEATURES
from precordia.report.recordings.ppg import CLOSE_UP_S, close_up_start_s
from tests.signals import ecg_of, notched_pulse, with_lost_packets

RATE_HZ = 100
CLEAN = ppg.simulate(60, RATE_HZ)
PULSE = ppg.analyze(CLEAN)
PEAKS_S = PULSE.beats["peak_s"].to_numpy()


def spoilt(start_s, end_s, values):
    changed = CLEAN.values.copy()
    changed[round(start_s * RATE_HZ) : round(end_s * RATE_HZ)] = values
    return ppg.analyze(Signal(changed, RATE_HZ))


def assert_only_lost(pulse, start_s, end_s, reason, slack_s=0.3):
    found_s = pulse.beats["peak_s"].to_numpy()
    distance_s = np.abs(found_s[:, None] - PEAKS_S)
    assert not ((found_s > start_s) & (found_s < end_s)).any()
    assert distance_s.min(axis=1).max() < 0.01
    assert distance_s.min(axis=0)[(start_s - slack_s > PEAKS_S) | (end_s + slack_s < PEAKS_S)].max() < 0.002
    middle_s = (start_s + end_s) / 2
    assert [span.reason for span in pulse.quality.spans if span.start_s <= middle_s <= span.end_s] == [reason]


def test_a_two_second_clip_gives_shape_and_says_what_needs_longer():
    pulse = ppg.analyze(Signal(CLEAN.values[:200], RATE_HZ))
    assert pulse.features["crest_time_ms"] == pytest.approx(PULSE.features["crest_time_ms"], rel=0.1)
    assert set(SHAPE_FEATURES) & set(pulse.unmeasured) == set(PULSE.unmeasured) & set(SHAPE_FEATURES)
    assert pulse.features["width_50_ms"] == pytest.approx(PULSE.features["width_50_ms"], rel=0.1)
    assert pulse.to_dict()["features"]["rmssd_ms"] is None
    assert "needs 8 s" in pulse.unmeasured["rmssd_ms"]


def test_one_missing_sample_is_bridged():
    pulse = spoilt(PEAKS_S[20], PEAKS_S[20] + 0.01, np.nan)
    assert pulse.beats["peak_s"].to_numpy() == pytest.approx(PEAKS_S, abs=0.002)
    assert pulse.quality.spans == ()
    assert pulse.quality.missing_share == 1 / 6000


@pytest.mark.parametrize(("start_s", "end_s"), [(20, 25), (0, 4), (55, 60)])
def test_no_beat_lies_in_a_hole(start_s, end_s):
    pulse = spoilt(start_s, end_s, np.nan)
    assert_only_lost(pulse, start_s, end_s, "missing samples")
    assert pulse.quality.missing_share == pytest.approx((end_s - start_s) / 60)


@pytest.mark.parametrize("filling", [np.nan, 0.0])
@pytest.mark.parametrize("gap_s", [0.3, 1.5, 5])
def test_only_true_neighbours_are_differenced(gap_s, filling):
    slow, fast = (ppg.simulate(30, 250, heart_rate_bpm=bpm, variability_ms=0, noise=0).values for bpm in (60, 100))
    signal = Signal(np.concatenate([slow, np.full(round(gap_s * 250), filling), fast]), 250)
    assert ppg.analyze(signal).features["rmssd_ms"] < (1 if np.isnan(filling) or gap_s > 1 else 15)


@pytest.mark.parametrize("phase", np.arange(8) / 8)
def test_a_beat_cut_by_an_edge_adds_no_variability(phase):
    values = np.sin(2 * np.pi * (1.2 * np.arange(4000) / RATE_HZ + phase))
    values[1500:2000] = np.nan
    assert ppg.analyze(Signal(values, RATE_HZ), polarity="upright").features["rmssd_ms"] < 2


NOISE = np.random.default_rng(0).normal(size=12_000)
TIME_S = np.arange(12_000) / RATE_HZ


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (np.full(3000, 512), "flat"),
        (np.full(3000, np.nan), "missing"),
        (np.empty(0), "too short"),
        (NOISE, "no pulse"),
        (NOISE[:210], "no pulse"),
        (np.cumsum(NOISE), "no pulse"),
        (TIME_S / 7, "no pulse"),
        (np.floor(TIME_S * 1.2) + 1000, "no pulse"),
        (np.sin(2 * np.pi * 0.25 * TIME_S), "no pulse"),
        (np.sin(2 * np.pi * 49 * TIME_S), "no pulse"),
        (np.sin(2 * np.pi * 10 * TIME_S), "no pulse"),
    ],
    ids=["flat", "absent", "empty", "hiss", "hiss clip", "drift", "ramp", "stairs", "breathing", "hum", "tremor"],
)
def test_what_is_no_pulse_gives_no_number(values, cause):
    pulse = ppg.analyze(Signal(values, RATE_HZ))
    assert not pulse.quality.usable
    assert cause in pulse.quality.reason
    assert set(pulse.to_dict()["features"].values()) == {None}
    assert pulse.beats.empty
    assert pulse.windows["heart_rate_bpm"].isna().all()
    assert ppg.find_beats(Signal(values, RATE_HZ)).empty


@pytest.mark.parametrize("level", [0, 5000])
def test_a_flat_lead_in_leaves_the_rest_alone(level):
    assert_only_lost(spoilt(0, 35, level), 0, 35, "flat line")


def test_a_stretch_of_noise_is_set_aside():
    pulse = spoilt(20, 40, 0.4 + 0.5 * NOISE[:2000])
    found_s = pulse.beats["peak_s"]
    assert not found_s.between(22, 38).any()
    assert [span.reason for span in pulse.quality.spans] == ["no clear pulse"]
    assert pulse.features["heart_rate_bpm"] == pytest.approx(70, abs=1)


@pytest.mark.parametrize("width_s", [0.01, 0.2])
@pytest.mark.parametrize("size", [1000, -1000])
def test_a_spike_is_flagged_and_changes_no_other_beat(size, width_s):
    pulse = spoilt(30, 30 + width_s, size)
    assert_only_lost(pulse, 30, 30 + width_s, "spike")
    assert not pulse.inverted
    assert pulse.features["rmssd_ms"] == pytest.approx(PULSE.features["rmssd_ms"], rel=0.1)


def test_upside_down_gives_the_same_and_can_be_overridden():
    flipped = Signal(3000 - CLEAN.values, RATE_HZ)
    pulse = ppg.analyze(flipped)
    assert pulse.features == pytest.approx(PULSE.features, nan_ok=True)
    assert pulse.beats["peak_s"].to_numpy() == pytest.approx(PEAKS_S)
    assert (pulse.to_dict()["polarity"], PULSE.to_dict()["polarity"]) == ("inverted", "upright")
    assert any("upside down" in note for note in pulse.quality.notes)
    forced = ppg.analyze(flipped, polarity="upright")
    assert not forced.inverted
    assert forced.features == pytest.approx(ppg.analyze(CLEAN, polarity="inverted").features, nan_ok=True)


@pytest.mark.parametrize("rate_hz", [10, 25, 29.97, 62.4725, 124.945, 199, 2000])
def test_a_rate_is_never_rounded(rate_hz):
    pulse = ppg.analyze(ppg.simulate(120, rate_hz, variability_ms=0, noise=0))
    assert pulse.features["heart_rate_bpm"] == pytest.approx(70, abs=0.02)
    assert pulse.to_dict()["rate_hz"] == rate_hz


@pytest.mark.parametrize(
    "values", [CLEAN.values + 1e9, CLEAN.values * 1e-12, CLEAN.values * 1e30, (CLEAN.values * 150).astype(np.int16)]
)
def test_offset_gain_and_integers_give_the_same_beats(values):
    assert ppg.analyze(Signal(values, RATE_HZ)).beats["peak_s"].to_numpy() == pytest.approx(PEAKS_S, abs=0.002)


READINGS = (75 + 0.3 * np.cumsum(NOISE[:600])).round()


@pytest.mark.parametrize(("values", "rate_hz"), [(READINGS, 1), (READINGS, 100), (np.repeat(READINGS, 125), 125)])
def test_heart_rate_readings_are_called_that(values, rate_hz):
    assert "heart-rate readings" in ppg.analyze(Signal(values, rate_hz)).quality.reason


@pytest.mark.parametrize("rate_hz", [100, 300])
def test_block_edges_neither_lose_nor_double_a_beat(monkeypatch, rate_hz):
    values = -ppg.simulate(400, rate_hz, heart_rate_bpm=140, variability_ms=10).values
    values[: 30 * rate_hz] *= -1  # So that the first block is read the wrong way up at first.
    values[95 * rate_hz : 170 * rate_hz] = np.nan
    # Frames lie differently in each block, and those that are upside down would be doubted.
    monkeypatch.setattr(block_beats, "doubts_of", lambda *_: Doubts())
    whole = ppg.analyze(Signal(values, rate_hz))
    monkeypatch.setattr(scan, "BLOCK_S", 7.0)
    parts = ppg.analyze(Signal(values, rate_hz))
    assert parts.inverted
    assert parts.beats["u_s"].to_numpy() == pytest.approx(whole.beats["u_s"].to_numpy(), abs=0.002)
    assert parts.features["rmssd_ms"] == pytest.approx(whole.features["rmssd_ms"], rel=0.02)
    assert [(span.start_s, span.end_s) for span in parts.quality.spans if "missing" in span.reason] == [(95, 170)]


def test_memory_grows_with_the_beats_and_not_the_samples():
    minute = ppg.simulate(60, 500, heart_rate_bpm=60, variability_ms=0).values.astype(np.float32)
    peaks = []
    for minutes in (60, 180):
        signal = Signal(np.tile(minute, minutes), 500)
        tracemalloc.start()
        pulse = ppg.analyze(signal)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert abs(len(pulse.beats) - 60 * minutes) <= 1
    assert peaks[1] - peaks[0] < 0.5 * 120 * minute.nbytes


@given(
    st.floats(0.5, 25),
    st.sampled_from([8, 12.5, 30, 100, 250]),
    st.floats(0, 0.6),
    st.lists(st.tuples(st.floats(0, 1), st.floats(0, 0.5), st.sampled_from([np.nan, 0, 1, 1e4])), max_size=4),
)
def test_any_damage_gives_a_result_that_accounts_for_itself(duration_s, rate_hz, noise, damage):
    values = ppg.simulate(duration_s, rate_hz, noise=noise).values.copy()
    for start, length, filling in damage:
        values[int(start * len(values)) : int((start + length) * len(values)) + 1] = filling
    pulse = ppg.analyze(Signal(values, rate_hz))
    result = json.loads(json.dumps(pulse.to_dict(), allow_nan=False))
    assert {name for name, value in result["features"].items() if value is None} == set(result["unmeasured"])
    has_rate = result["features"]["heart_rate_bpm"] is not None
    assert result["usable"] == (has_rate or "cannot be counted" in result["headline"])
    assert (np.diff([0, *result["beats_s"], duration_s]) > 0).all()
    assert len(pulse.windows) == 1


BEAT = np.arange(600)
SWINGING = 70 + 4 * np.sin(2 * np.pi * BEAT / 8) + 0.3 * NOISE[:600]
LEANING = 70 + 4 * np.sin(2 * np.pi * BEAT / 9) + 0.3 * np.sin(4 * np.pi * BEAT / 9)


@pytest.mark.parametrize(
    ("values", "rate_hz"),
    [(SWINGING, 10), (SWINGING, 25), (LEANING, 25), (np.interp(np.arange(6000) / 10, BEAT, SWINGING), 100)],
)
def test_readings_that_swing_with_the_breath_are_no_pulse_unless_the_polarity_is_set(values, rate_hz):
    signal = Signal(values, rate_hz)
    assert "heart-rate readings" in ppg.analyze(signal).quality.reason
    assert ppg.find_beats(signal).empty
    assert ppg.analyze(signal, polarity="upright").quality.usable


@pytest.mark.parametrize("gain", [3, -3])
def test_a_pulse_at_the_level_of_a_heart_rate_is_still_a_pulse(gain):
    assert len(ppg.find_beats(Signal(90 + gain * CLEAN.values, RATE_HZ))) == len(PEAKS_S)


@pytest.mark.parametrize("given", ["pulse.csv", CLEAN.values])
def test_anything_but_a_signal_is_refused(given):
    with pytest.raises(InputError, match=r"Pass Signal\(values"):
        ppg.analyze(given)


def test_the_close_up_avoids_a_gap_in_the_middle():
    start_s = close_up_start_s(spoilt(20, 40, np.nan))
    assert start_s + CLOSE_UP_S < 21 or start_s > 39


def ecg(rate_hz, heart_rate_bpm=70):
    return ecg_of(np.arange(0.2, 30, 60 / heart_rate_bpm), 30, rate_hz).values


@pytest.mark.parametrize(
    ("signal", "kind"),
    [
        (Signal(ecg(250), 250), "ECG"),
        (Signal(-ecg(125, 110), 125), "ECG"),
        (Signal(ecg(1000)[:3000], 1000), "ECG"),
        (Signal(band_limit(ecg(250, 95), 250, 1, 9), 250), "ECG"),
        (bcg.simulate(60, 50), "BCG"),
        (bcg.simulate(60, 250, heart_rate_bpm=85), "BCG"),
    ],
)
def test_another_kind_of_signal_is_named_unless_the_polarity_is_set(signal, kind):
    pulse = ppg.analyze(signal)
    assert kind in pulse.quality.reason
    assert pulse.beats.empty
    assert kind not in ppg.analyze(signal, polarity="upright").headline


@pytest.mark.parametrize("heart_rate_bpm", [125, 130, 135])
def test_the_narrow_trough_between_fast_pulses_is_no_qrs_complex(heart_rate_bpm):
    for first_s in (-2, -1.9, -1.8):
        pulse = ppg.analyze(notched_pulse(np.arange(first_s, 20, 60 / heart_rate_bpm), 20))
        assert pulse.features["heart_rate_bpm"] == pytest.approx(heart_rate_bpm, abs=1)


@pytest.mark.parametrize("packet_s", [0.08, 0.16])
def test_lost_packets_leave_the_rate_and_shape(packet_s):
    signal = ppg.simulate(120, 125)
    whole, lossy = ppg.analyze(signal), ppg.analyze(with_lost_packets(signal, packet_s, 0.02))
    for name, tolerance in {"heart_rate_bpm": 0.01, "rmssd_ms": 0.1, "crest_time_ms": 0.02}.items():
        assert lossy.features[name] == pytest.approx(whole.features[name], rel=tolerance)
    assert not lossy.assumes_rest


@pytest.mark.parametrize("heart_rate_bpm", [130, 170, 210])
def test_a_fast_pulse_is_neither_an_ecg_nor_steps(heart_rate_bpm):
    pulse = ppg.analyze(ppg.simulate(10, 125, heart_rate_bpm=heart_rate_bpm, variability_ms=5))
    assert pulse.features["heart_rate_bpm"] == pytest.approx(heart_rate_bpm, rel=0.02)


@pytest.mark.parametrize("duration_s", [10, 40])
def test_a_pulse_too_fast_to_find_every_beat_is_not_undercounted(duration_s):
    pulse = ppg.analyze(ppg.simulate(duration_s, 125, heart_rate_bpm=235, variability_ms=5, stiffness=1))
    assert not abs(pulse.features["heart_rate_bpm"] - 235) > 12


@pytest.mark.parametrize("rate_hz", [30, 125])
def test_two_seconds_of_drift_seldom_pass(rate_hz):
    walks = np.random.default_rng(1).normal(size=(400, 2 * rate_hz)).cumsum(axis=1)
    assert np.mean([ppg.analyze(Signal(walk, rate_hz)).quality.usable for walk in walks]) < 0.02


@pytest.mark.parametrize(("duration_s", "most_share"), [(2, 0.06), (3, 0.04), (10, 0.005), (60, 0)])
def test_noise_in_the_pulses_band_seldom_gets_a_rate(duration_s, most_share):
    noise = np.random.default_rng(2).normal(size=200 * RATE_HZ)
    bands = [band_limit(noise, RATE_HZ, *band) for band in ((0.5, 4), (0.6, 5, 4), (0.7, 3), (0.9, 2.5, 3))]
    clips = [clip for band in bands for clip in band[10 * RATE_HZ : 190 * RATE_HZ].reshape(-1, duration_s * RATE_HZ)]
    pulses = [ppg.analyze(Signal(clip, RATE_HZ)) for clip in clips]
    assert np.mean([pulse.features["heart_rate_bpm"] > 0 for pulse in pulses]) <= most_share
    assert np.mean([pulse.tone == "good" for pulse in pulses]) <= most_share / 3


@pytest.mark.parametrize("duration_s", [2.5, 10])
def test_a_pulse_in_that_band_keeps_its_rate(duration_s):
    pulse = ppg.analyze(Signal(band_limit(CLEAN.values, RATE_HZ, 0.5, 4), RATE_HZ).between(20, 20 + duration_s))
    assert pulse.tone == "good"
    assert pulse.features["heart_rate_bpm"] == pytest.approx(70, abs=3)


@pytest.mark.parametrize("heart_rate_bpm", [50, 72, 100])
def test_a_noisy_symmetric_pulse_keeps_its_rate_in_doubt(heart_rate_bpm):
    pulse = ppg.analyze(Signal(np.sin(2 * np.pi * heart_rate_bpm / 60 * TIME_S) + 0.2 * NOISE, RATE_HZ))
    assert pulse.features["heart_rate_bpm"] == pytest.approx(heart_rate_bpm, abs=0.5)
    assert pulse.assumes_rest
