"""Rhythm, shape and windows on pulses whose truth is known."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.signal import butter, sosfilt

from precordia import ppg
from precordia.core.errors import InputError, UnusableRecordingError
from precordia.core.signal import Signal
from precordia.dsp.filters import band_limit
from precordia.ppg.recipes import portable_features, template_features
from precordia.ppg.shape import OF_NOTCH, SHAPE_FEATURES
from precordia.report.inspection import inspection_page


def pulse_train(onsets_s, rate_hz=125, sizes=None):
    since_s = np.arange(round((onsets_s[-1] + 0.8) * rate_hz))[:, None] / rate_hz - onsets_s
    waves = np.exp(-0.5 * ((since_s - 0.15) / 0.05) ** 2) + 0.45 * np.exp(-0.5 * ((since_s - 0.38) / 0.08) ** 2)
    return Signal(waves @ (np.ones(len(onsets_s)) if sizes is None else sizes), rate_hz)


@pytest.mark.parametrize("heart_rate_bpm", [32, 45, 70, 110, 160, 210])
@pytest.mark.parametrize("stiffness", [0, 1])
def test_heart_rate_is_neither_doubled_nor_halved(heart_rate_bpm, stiffness):
    signal = ppg.simulate(60, 125, heart_rate_bpm=heart_rate_bpm, stiffness=stiffness, variability_ms=4)
    pulse = ppg.analyze(signal)
    assert pulse.features["heart_rate_bpm"] == pytest.approx(heart_rate_bpm, rel=0.005)
    assert abs(len(pulse.beats) - heart_rate_bpm) <= 2
    assert not pulse.inverted
    assert pulse.quality.spans == ()


def test_beats_and_variability_match_the_truth():
    lengths_s = np.random.default_rng(0).normal(0.85, 0.03, 80)
    onsets_s = np.cumsum(lengths_s)
    pulse = ppg.analyze(pulse_train(onsets_s))
    assert pulse.beats["peak_s"].to_numpy() == pytest.approx(onsets_s + 0.15, abs=0.005)
    assert pulse.features["rmssd_ms"] == pytest.approx(1000 * np.sqrt(np.mean(np.diff(lengths_s[1:]) ** 2)), abs=0.5)


def broad_pulse(lengths_s, noise, rate_hz=125):
    """A wrist's pulse, which rises almost evenly for a quarter of a second. The noise lies in its own band."""
    onsets_s = np.cumsum(lengths_s)
    corners_s, heights = np.add.outer(onsets_s, [0, 0.24, 0.4]).ravel(), np.tile([0, 1, 0.9], len(onsets_s))
    values = np.interp(np.arange(0.5, onsets_s[-1] + 0.4, 1 / rate_hz), corners_s, heights)
    hiss = band_limit(np.random.default_rng(0).normal(size=len(values)), rate_hz, 1, 8)
    return Signal(values + noise * hiss / hiss.std(), rate_hz)


def rmssd_ms(times_s):
    return 1000 * np.sqrt(np.mean(np.diff(times_s, 2) ** 2))


def test_a_broad_noisy_upstroke_does_not_inflate_variability():
    lengths_s = np.random.default_rng(0).normal(0.95, 0.012, 90)
    pulse, truth_ms = ppg.analyze(broad_pulse(lengths_s, 0.006)), rmssd_ms(np.cumsum(lengths_s))
    assert rmssd_ms(pulse.beats["u_s"]) > 2 * truth_ms + 15
    assert pulse.features["rmssd_ms"] == pytest.approx(truth_ms, rel=0.2)
    assert (pulse.beats["interval_ms"] - 1000 * lengths_s).abs().max() < 10


def test_variability_that_timing_error_could_explain_is_withheld():
    pulse = ppg.analyze(broad_pulse(np.full(150, 0.95), 0.02))
    assert pulse.features["heart_rate_bpm"] == pytest.approx(60 / 0.95, abs=0.1)
    for name in ("rmssd_ms", "sdnn_ms", "pnn50", "sd1_ms", "hf_power_ms2", "lf_hf_ratio"):
        assert "timed too roughly" in pulse.unmeasured[name]
    assert pulse.windows["rmssd_ms"].isna().all()


def test_variability_well_above_the_timing_error_is_kept():
    uneven_s, drifting_s = np.random.default_rng(0).normal(0.95, 0.05, 150), np.linspace(0.85, 1.05, 150)
    uneven, drifting = (ppg.analyze(broad_pulse(lengths_s, 0.02)) for lengths_s in (uneven_s, drifting_s))
    assert uneven.features["rmssd_ms"] == pytest.approx(rmssd_ms(np.cumsum(uneven_s)), rel=0.15)
    assert "timed too roughly" in drifting.unmeasured["rmssd_ms"]
    assert drifting.features["sdnn_ms"] == pytest.approx(1000 * drifting_s.std(), rel=0.1)


def test_an_irregular_rhythm_keeps_its_beats_and_its_rate():
    rng = np.random.default_rng(1)
    lengths_s = rng.uniform(0.55, 1.15, 150)
    pulse = ppg.analyze(pulse_train(np.cumsum(lengths_s), sizes=lengths_s**0.7))
    assert len(pulse.beats) >= 147
    assert pulse.features["heart_rate_bpm"] == pytest.approx(60 / lengths_s.mean(), abs=1.5)
    assert pulse.features["irregular_share"] > 0.15


def test_an_ectopic_beat_is_a_beat_but_not_variability():
    onsets_s, sizes = np.arange(1, 61) * 0.9, np.ones(60)
    onsets_s[30] -= 0.3
    sizes[30] = 0.6
    pulse = ppg.analyze(pulse_train(onsets_s, sizes=sizes))
    assert len(pulse.beats) == 60
    assert pulse.features["rmssd_ms"] < 2


def test_shape_indices_match_the_two_waves_that_made_the_pulse():
    features = ppg.analyze(pulse_train(np.arange(1, 20) * 1.0)).features
    # Smoothing lowers the narrow first wave by a twelfth, and widens it as much.
    assert features["peak_delay_ms"] == pytest.approx(230, abs=5)
    assert features["reflection_index"] == pytest.approx(0.47, abs=0.02)
    assert features["width_75_ms"] == pytest.approx(2 * 54 * np.sqrt(-2 * np.log(0.75)), abs=4)
    area_ms = np.sqrt(2 * np.pi) * (50 + 0.45 * 80) / 0.93
    assert features["systolic_area_ms"] + features["diastolic_area_ms"] == pytest.approx(area_ms, rel=0.03)
    assert features["systolic_time_ms"] + features["diastolic_time_ms"] == pytest.approx(1000, abs=1)


def test_fiducial_points_come_in_order():
    since_s = np.arange(2500) / 125 % 0.9
    waves = ((1, 0.2, 0.055), (0.6, 0.32, 0.06), (0.35, 0.53, 0.08))
    values = sum(size * np.exp(-0.5 * ((since_s - at_s) / width_s) ** 2) for size, at_s, width_s in waves)
    beats = ppg.analyze(Signal(values, 125)).beats.iloc[1:-1]
    assert len(beats) == 20
    for order in (["onset", "a", "u", "peak", "notch", "diastolic_peak", "end"], [*"abcdef"], [*"uvw"]):
        assert (np.diff(beats[[f"{point}_s" for point in order]], axis=1) >= 0).all(), order


def test_waves_that_a_pulse_lacks_are_not_made_up():
    pulse = ppg.analyze(ppg.simulate(60, 125, stiffness=0))
    assert "fiducial points" in pulse.unmeasured["d_a_ratio"]
    assert pulse.windows["d_a_ratio"].isna().all()


@pytest.mark.parametrize("noise", [0, 0.01])
def test_a_pulse_that_falls_without_easing_has_no_notch(noise):
    phase = np.arange(3750) / 125 / 0.85 % 1
    values = np.where(phase < 0.25, np.sin(2 * np.pi * phase) ** 2, np.cos(np.pi / 2 * (phase - 0.25) / 0.75))
    pulse = ppg.analyze(Signal(values + np.random.default_rng(0).normal(0, noise, len(phase)), 125))
    assert pulse.beats[list(OF_NOTCH)].isna().all(axis=None)
    assert "no dicrotic notch" in pulse.unmeasured["reflection_index"]
    assert pulse.features["width_50_ms"] == pytest.approx(850 * (0.125 + 0.5), rel=0.05)


def test_a_pulse_behind_a_strong_high_pass_gives_no_shape_but_still_serves_a_model():
    raw = ppg.simulate(40, 125, stiffness=1)
    strong, mild = (
        Signal(sosfilt(butter(2, corner_hz, "highpass", fs=125, output="sos"), raw.values), 125).between(10, 40)
        for corner_hz in (0.7, 0.1)
    )
    pulse = ppg.analyze(strong)
    assert pulse.features["heart_rate_bpm"] == pytest.approx(70, abs=1)
    assert all("high-pass" in pulse.unmeasured[name] for name in SHAPE_FEATURES)
    assert pulse.windows[list(SHAPE_FEATURES)].isna().all(axis=None)
    assert np.isfinite(portable_features(strong, pulse).values).all()
    assert "high-pass" in ppg.analyze(mild).quality.notes[0]
    assert not ppg.analyze(raw).quality.notes


def test_find_beats_gives_the_beats_of_analyze():
    signal = ppg.simulate(40, 100, noise=0.05)
    alone = ppg.find_beats(signal)
    assert len(alone) > 40
    pd.testing.assert_frame_equal(alone, ppg.analyze(signal).beats[alone.columns])


def test_windows_follow_a_change():
    slow, fast = (ppg.simulate(60, 100, heart_rate_bpm=bpm, stiffness=s).values for bpm, s in ((60, 0.1), (90, 0.9)))
    windows = ppg.analyze(Signal(np.concatenate([slow, np.full(6000, np.nan), fast]), 100)).windows
    assert windows["heart_rate_bpm"].tolist() == pytest.approx([60, np.nan, 90], abs=0.6, nan_ok=True)
    assert windows["usable_share"].tolist() == pytest.approx([1, 0, 1], abs=0.05)
    assert windows["crest_time_ms"].isna().tolist() == [False, True, False]


def test_a_faint_pulse_gives_its_rate_and_nothing_finer():
    signal = ppg.simulate(90, 30, heart_rate_bpm=58, noise=0.45)
    pulse = ppg.analyze(signal)
    assert pulse.features["heart_rate_bpm"] == pytest.approx(58, abs=1)
    assert "faint" in pulse.unmeasured["rmssd_ms"]
    with pytest.raises(UnusableRecordingError, match="faint"):
        template_features(signal, pulse)


def test_a_clipped_pulse_gives_its_rate_but_no_shape():
    pulse = ppg.analyze(Signal(pulse_train(np.arange(1, 30) * 0.8).values.clip(max=0.6), 125))
    assert pulse.features["heart_rate_bpm"] == pytest.approx(75, abs=0.1)
    assert "clipped" in pulse.unmeasured["crest_time_ms"]
    assert {span.reason for span in pulse.quality.spans} == {"clipping"}


@pytest.mark.parametrize(("duration_s", "rate_hz"), [(2.1, 1000), (120, 100), (20, 62.4725), (20, 256), (20, 30)])
@pytest.mark.parametrize("recipe", [template_features, portable_features])
def test_recipes_do_not_depend_on_rate_or_duration(recipe, duration_s, rate_hz):
    def features(duration_s, rate_hz, stiffness):
        signal = ppg.simulate(duration_s, rate_hz, stiffness=stiffness, variability_ms=0, noise=0)
        return np.nan_to_num(recipe(signal, ppg.analyze(signal)).values[0])

    usual, other_person = features(12, 125, 0.5), features(12, 125, 0.9)
    assert np.abs(features(duration_s, rate_hz, 0.5) - usual).mean() < 0.25 * np.abs(other_person - usual).mean()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda signal: ppg.analyze(signal.values), "sampling rate"),
        (lambda signal: ppg.analyze(signal, polarity="invert"), "Did you mean 'inverted'"),
        (lambda signal: ppg.analyze(signal, window_s=0), "window must be"),
    ],
)
def test_bad_arguments_are_named(call, cause):
    with pytest.raises(InputError, match=cause):
        call(ppg.simulate(5, 100))


def test_the_page_has_the_plots_that_the_recording_allows():
    values = ppg.simulate(60, 100).values.copy()
    values[1000:1500] = np.nan
    for signal, n_plots in ((Signal(values, 100), 5), (Signal(np.zeros(500), 100), 1), (Signal([], 100), 1)):
        assert inspection_page("pulse", signal, ppg.analyze(signal)).count('class="figure"') == n_plots


def test_analysis_does_not_import_the_slow_parts_of_scipy():
    script = "import sys; from precordia import ppg; ppg.analyze(ppg.simulate(70, 30)); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "precordia.ppg.scan" in loaded
    assert not {"scipy.signal", "scipy.stats", "scipy.interpolate"} & set(loaded)
