"""The detector on simulated nights, whose beats are known, and on the inputs that break other tools."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import butter, sosfilt

from precordia import Signal, bcg
from precordia.bcg import scan
from precordia.bcg.analysis import analyze_as_released
from precordia.bcg.recipes import RECIPES
from precordia.core.errors import InputError

RATE_HZ, DURATION_S = 100, 120
TIME_S = np.arange(DURATION_S * RATE_HZ) / RATE_HZ
TRUTH_S = bcg.beat_times(DURATION_S)
CLEAN = bcg.simulate(DURATION_S, RATE_HZ).values
NOISE = np.random.default_rng(0).normal(size=len(TIME_S))


def analyze(values):
    return bcg.analyze(Signal(values, RATE_HZ))


def assert_beats(night, truth_s, least_share=0.97, within_s=0.015):
    apart_s = np.abs(night.beats["peak_s"].to_numpy()[:, None] - truth_s)
    assert apart_s.min(axis=1).max() < within_s
    assert least_share * len(truth_s) <= len(night.beats) <= len(truth_s)


def seconds_of(night, reason):
    return sum(span.end_s - span.start_s for span in night.quality.spans if span.reason == reason)


@pytest.mark.parametrize(("heart_rate_bpm", "rate_hz"), [(38, 50), (65, 62.4725), (90, 1000), (120, 50), (120, 226)])
def test_finds_every_beat_at_any_heart_and_sampling_rate(heart_rate_bpm, rate_hz):
    night = bcg.analyze(bcg.simulate(90, rate_hz, heart_rate_bpm=heart_rate_bpm, breaths_per_min=17))
    truth_s = bcg.beat_times(90, heart_rate_bpm, breaths_per_min=17)
    assert_beats(night, truth_s)
    assert night.features["heart_rate_bpm"] == pytest.approx(60 / np.diff(truth_s).mean(), abs=0.2)
    assert night.features["rmssd_ms"] == pytest.approx(1000 * np.sqrt(np.mean(np.diff(truth_s, 2) ** 2)), rel=0.12)
    assert night.windows["breaths_per_min"].to_numpy() == pytest.approx(17, abs=0.3)


def test_follows_a_wholly_irregular_rhythm():
    night = bcg.analyze(bcg.simulate(120, RATE_HZ, heart_rate_bpm=80, variability_ms=130))
    assert_beats(night, bcg.beat_times(120, 80, 130))


def test_measures_the_waves_of_the_mean_beat():
    soft, stiff = (bcg.analyze(bcg.simulate(60, 250, stiffness=own)).features for own in (0, 1))
    assert soft["ij_ms"] == pytest.approx(80, abs=6)
    assert (soft["jk_ms"], stiff["jk_ms"]) == pytest.approx((110, 70), abs=8)
    assert stiff["k_depth"] > soft["k_depth"] + 0.2


def test_j_stays_one_wave_while_another_outgrows_it_and_shrinks_again():
    beats = bcg.simulate(300, RATE_HZ, breathing=0, noise=0).values
    rival = np.interp(np.arange(len(beats)), (0, 15_000, 30_000), (0, 0.85, 0)) * np.roll(beats, 19)
    night = analyze(beats + rival + np.random.default_rng(0).normal(0, 0.03, len(beats)))
    truth_s = bcg.beat_times(300)
    lags_s = night.beats["peak_s"] - truth_s[np.abs(night.beats["peak_s"].to_numpy()[:, None] - truth_s).argmin(axis=1)]
    assert len(lags_s) > 0.97 * len(truth_s)
    assert np.ptp(lags_s) < 0.04


def test_a_new_posture_gets_its_own_beat():
    turned = bcg.simulate(DURATION_S, RATE_HZ, breathing=0).values
    turned = 1.5 * sosfilt(butter(2, (7, 12), "bandpass", fs=RATE_HZ, output="sos"), turned)
    night = analyze(np.where(TIME_S < 50, CLEAN, np.where(TIME_S < 56, 8 * NOISE, turned + 0.03 * NOISE)))
    assert seconds_of(night, "movement") == pytest.approx(7, abs=1.5)
    assert night.windows["heart_rate_bpm"].to_numpy() == pytest.approx(65, abs=1.5)
    assert len(night.beats) > 0.9 * len(TRUTH_S)


def test_missing_samples_hold_no_beat_and_tiny_holes_are_bridged():
    values = CLEAN.copy()
    values[:100] = values[3000:3500] = values[8000] = values[-50:] = np.nan
    night = analyze(values)
    assert_beats(night, TRUTH_S[(TRUTH_S > 1) & ((TRUTH_S < 30) | (TRUTH_S > 35))])
    assert night.quality.missing_share == pytest.approx(651 / len(values))
    assert seconds_of(night, "missing samples") == pytest.approx(6.5)


def test_only_true_neighbours_are_differenced():
    slow, fast = (
        bcg.simulate(40, RATE_HZ, heart_rate_bpm=own, variability_ms=0, noise=0.01).values for own in (60, 90)
    )
    assert analyze(np.r_[slow, np.full(500, np.nan), fast]).features["rmssd_ms"] < 3


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (np.full(len(TIME_S), 512.0), "flat line"),
        (np.full(len(TIME_S), np.nan), "missing"),
        (NOISE, "no cardiac signal"),
        (NOISE.cumsum(), "no cardiac signal"),
        (sosfilt(butter(2, (4, 7), "bandpass", fs=RATE_HZ, output="sos"), NOISE), "no cardiac signal"),
        (np.sin(2 * np.pi * 1.2 * TIME_S) + 0.4 * np.sin(2 * np.pi * 2.4 * TIME_S) + 0.02 * NOISE, "no cardiac signal"),
        (np.sin(2 * np.pi * 7.3 * TIME_S), "no cardiac signal"),
        (np.sign(np.sin(2 * np.pi * 1.25 * TIME_S + 0.1)) + 0.02 * NOISE, "the bed seems empty"),
        (np.sin(2 * np.pi * 0.25 * TIME_S) + 0.01 * NOISE, "no cardiac signal"),
        (70 + 0.05 * NOISE.cumsum(), "heart-rate readings"),
        (CLEAN[:500], "it lasts 5 s"),
        (CLEAN[:0], "it lasts 0 s"),
    ],
)
def test_no_heart_gives_no_rate_and_a_reason(values, cause):
    answer = json.loads(json.dumps(analyze(values).to_dict(), allow_nan=False))
    assert cause in answer["reason"]
    assert (answer["usable"], answer["beats_s"], answer["features"]["heart_rate_bpm"]) == (False, [], None)
    assert set(answer["unmeasured"]) == set(answer["features"]) == set(analyze(CLEAN[:3000]).features)


def test_a_flat_lead_in_and_an_empty_bed_leave_the_rest_alone():
    values = np.r_[np.zeros(3000), CLEAN, 0.02 * NOISE[:6000] + 0.02 * np.sin(2 * np.pi * 9 * TIME_S[:6000])]
    night = analyze(values)
    assert_beats(night, 30 + TRUTH_S)
    assert seconds_of(night, "flat line") == pytest.approx(30, abs=0.1)
    assert seconds_of(night, "empty bed") == pytest.approx(60, abs=3)


def test_a_spike_and_clipping_are_set_aside():
    values = CLEAN.copy()
    values[5000] = 1000
    assert_beats(night := analyze(values), TRUTH_S)
    assert [span.reason for span in night.quality.spans if span.start_s < 50 < span.end_s] == ["spike"]
    values = (CLEAN + 20 * np.sin(2 * np.pi * TIME_S) * (np.abs(TIME_S - 80) < 3)).clip(-5, 5)
    assert_beats(night := analyze(values), TRUTH_S, least_share=0.9)
    assert seconds_of(night, "clipping") > 3


@pytest.mark.parametrize("values", [1e-9 * CLEAN + 1e-3, (200 * CLEAN).round().astype(np.int64) + 2**30])
def test_gain_and_offset_change_nothing(values):
    night, plain = analyze(values), analyze(CLEAN)
    assert night.beats["peak_s"].to_numpy() == pytest.approx(plain.beats["peak_s"].to_numpy(), abs=0.001)
    assert night.template == pytest.approx(plain.template, abs=0.01)


def test_block_edges_neither_lose_nor_double_a_beat(monkeypatch):
    monkeypatch.setattr(scan, "BLOCK_S", 37)
    night = bcg.analyze(bcg.simulate(399.5, RATE_HZ))
    assert_beats(night, bcg.beat_times(399.5), least_share=1)
    assert night.beats["interval_ms"].isna().sum() == 1
    assert night.windows["breaths_per_min"].notna().sum() >= 13


@pytest.mark.parametrize("heart_rate_bpm", [45, 60, 80])
@pytest.mark.parametrize("harmonic", ["sine", "second wave"])
def test_a_strong_second_harmonic_and_large_breathing_do_not_double_the_rate(heart_rate_bpm, harmonic):
    truth_s = bcg.beat_times(DURATION_S, heart_rate_bpm)
    beats = bcg.simulate(DURATION_S, RATE_HZ, heart_rate_bpm=heart_rate_bpm, breathing=0).values
    extra = {
        "sine": 2 * np.sin(4 * np.pi * np.interp(TIME_S, truth_s, np.arange(len(truth_s)))),
        "second wave": 0.65 * np.roll(beats, round(30 * RATE_HZ / heart_rate_bpm)),
    }[harmonic]
    night = analyze(beats + extra + 30 * np.sin(2 * np.pi * 0.25 * TIME_S))
    assert night.features["heart_rate_bpm"] == pytest.approx(heart_rate_bpm, abs=1)


def test_a_sleeper_is_found_beside_a_pump():
    assert_beats(analyze(CLEAN + 2 * np.sin(2 * np.pi * 1.7 * TIME_S)), TRUTH_S, within_s=0.03)


@given(
    duration_s=st.floats(9, 70),
    rate_hz=st.floats(24, 400),
    faults=st.lists(
        st.tuples(st.floats(0, 1), st.floats(0, 0.7), st.sampled_from([np.nan, 0.0, 1e6, -3.0])), max_size=3
    ),
)
def test_any_damage_gives_ordered_beats_outside_the_spans_or_a_reason(duration_s, rate_hz, faults):
    values = bcg.simulate(duration_s, rate_hz).values.copy()
    for start, length, value in faults:
        values[int(start * len(values)) : int((start + length) * len(values)) + 1] = value
    night = bcg.analyze(signal := Signal(values, rate_hz))
    peaks_s = night.beats["peak_s"]
    assert peaks_s.is_monotonic_increasing
    assert night.quality.usable == (night.quality.reason is None) == (len(peaks_s) > 0)
    assert not any(peaks_s.between(span.start_s, span.end_s).any() for span in night.quality.spans)
    if night.windows["heart_rate_bpm"].notna().any():
        assert night.features["heart_rate_bpm"] == pytest.approx(65, abs=3)
        assert all(np.isfinite(recipe(signal, night).values).any() for recipe in RECIPES.values())


def harmonics(duration_s, heart_hz, sizes, swing=0.0, breathing=10, noise=0.1):
    time_s = TIME_S[: duration_s * RATE_HZ]
    breath = np.sin(2 * np.pi * 0.25 * time_s)
    phase = 2 * np.pi * heart_hz * np.cumsum(1 + swing * breath) / RATE_HZ
    heart = sum(size * np.sin(number * phase + number**2) for number, size in enumerate(sizes, 1))
    return heart + breathing * breath + noise * NOISE[: len(time_s)]


@pytest.mark.parametrize(("duration_s", "heart_hz", "swing"), [(120, 1.1, 0), (60, 0.75, 0.04), (20, 2, 0.02)])
@pytest.mark.parametrize("sizes", [(1, 1.5), (1, 3, 0.5), (1, 1, 2)])
def test_a_few_harmonics_are_a_heart_with_breathing_and_a_pump_without(duration_s, heart_hz, swing, sizes):
    night = analyze(harmonics(duration_s, heart_hz, sizes, swing))
    assert night.features["heart_rate_bpm"] == pytest.approx(60 * heart_hz, rel=0.01)
    assert night.features["usable_share"] > 0.8
    assert not analyze(harmonics(duration_s, heart_hz, sizes, breathing=0)).quality.usable


def test_a_heartbeat_smoothed_to_harmonics_has_no_variability_or_waves():
    night = analyze(harmonics(60, 1.1, (1, 1.5), 0.04))
    assert night.quality.usable
    assert all("smooths the heartbeat" in night.unmeasured[name] for name in ("rmssd_ms", "ij_ms"))


def test_a_pumps_harmonics_do_not_replace_a_sleepers_beats():
    night = analyze(CLEAN + harmonics(DURATION_S, 1.7, (2, 1), breathing=0, noise=0))
    assert night.features["heart_rate_bpm"] == pytest.approx(65, abs=1)


@pytest.mark.parametrize("duration_s", [12, 30, 60, 120])
def test_a_knock_or_a_tone_is_no_heart_in_a_clip_of_any_length(duration_s):
    since_s, noise = TIME_S[: duration_s * RATE_HZ] % 1, NOISE[: duration_s * RATE_HZ]
    knock = np.exp(-15 * since_s) * np.sin(2 * np.pi * 8 * since_s) + 0.05 * noise
    for values in (knock, harmonics(duration_s, 1.2, (1,), breathing=0), harmonics(duration_s, 1.2, (1,))):
        assert "no cardiac signal" in analyze(values).quality.reason


@pytest.mark.parametrize("sign_of_life", [{"variability_ms": 0}, {"breathing": 0}])
@pytest.mark.parametrize("duration_s", [15, 60])
def test_either_breathing_or_an_uneven_rhythm_tells_a_heart_from_a_knock(duration_s, sign_of_life):
    night = bcg.analyze(bcg.simulate(duration_s, RATE_HZ, **sign_of_life))
    assert night.features["heart_rate_bpm"] == pytest.approx(65, abs=1.5)


def test_a_jolt_with_every_breath_is_no_heart():
    jolts = bcg.simulate(DURATION_S, RATE_HZ, heart_rate_bpm=35, breaths_per_min=35, breathing=5)
    assert "keep pace with the breathing" in bcg.analyze(jolts).quality.reason


@pytest.mark.parametrize("given", ["night.csv", CLEAN])
def test_anything_but_a_signal_is_refused(given):
    with pytest.raises(InputError, match=r"Pass Signal\(values"):
        bcg.analyze(given)


def test_faint_odd_harmonics_show_the_true_rate_and_an_overtone_of_the_breath_does_not_halve_it():
    assert analyze(harmonics(60, 0.9, (0.15, 1, 0.1, 0.4), noise=0.05)).features["heart_rate_bpm"] == pytest.approx(
        54, abs=1
    )
    overtone = np.sin(2 * np.pi * 0.75 * TIME_S[:6000])
    assert analyze(harmonics(60, 1.5, (2, 1)) + overtone).features["heart_rate_bpm"] == pytest.approx(90, abs=1)
    fading = harmonics(120, 0.9, (0, 1, 0, 0.4)) + (TIME_S < 60) * harmonics(
        120, 0.9, (0.2, 0, 0.2), breathing=0, noise=0
    )
    assert analyze(fading).windows["heart_rate_bpm"].to_numpy() == pytest.approx(54, abs=1)


def test_the_short_search_of_clear_frames_finds_the_beats_of_the_full_one():
    signal = Signal(CLEAN, RATE_HZ)
    short, full = bcg.analyze(signal).beats, analyze_as_released(signal).beats
    assert len(full) > 100
    np.testing.assert_allclose(short["peak_s"], full["peak_s"], rtol=0, atol=1e-3)
