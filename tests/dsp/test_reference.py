"""Beats against an ECG whose R peaks are known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import loadmat

from precordia import Recording, Signal, bcg, ppg
from precordia.dsp.ecg import find_r_peaks
from precordia.dsp.reference import compare_with_ecg
from tests.signals import ecg_of, notched_pulse

R_PEAKS_S = bcg.beat_times(300, 70, 40)
ECG = ecg_of(R_PEAKS_S, 300)


@pytest.mark.parametrize(("sign", "rate_hz"), [(1, 128), (-1, 250), (1e-4, 1000)])
def test_r_peaks_are_placed_between_samples_on_either_lead(sign, rate_hz):
    peaks = find_r_peaks(Signal(sign * ecg_of(R_PEAKS_S, 300, rate_hz).values + 7, rate_hz))
    assert peaks.times_s == pytest.approx(R_PEAKS_S[R_PEAKS_S < 299.9], abs=0.003)
    assert peaks.unbroken.all()


@pytest.mark.parametrize("delay_ms", [120, 300, 1100])
def test_the_figures_count_missed_false_and_mistimed_beats(delay_ms):
    beats_s = R_PEAKS_S + delay_ms / 1000 + np.resize([0.005, -0.005], len(R_PEAKS_S))
    kept_s, false_s = np.delete(beats_s, slice(50, 85)), beats_s[100:120] + 0.4
    agreement = compare_with_ecg(np.sort(np.r_[kept_s[kept_s < 300], false_s]), ECG)
    assert agreement.sensitivity == pytest.approx(1 - 35 / len(beats_s), abs=0.002)
    assert agreement.precision == pytest.approx(1 - 20 / (len(kept_s) + 20), abs=0.002)
    assert agreement.interval_error_ms == pytest.approx(10, abs=1)
    assert agreement.pulse_arrival_ms == pytest.approx(delay_ms, abs=6)


@pytest.mark.parametrize("fault", [np.nan, 0, np.random.default_rng(0).normal(0, 0.5, 15_000)])
def test_a_spoilt_stretch_of_ecg_is_not_held_against_the_beats(fault):
    values = ECG.values.copy()
    values[20_000:35_000] = fault
    agreement = compare_with_ecg(R_PEAKS_S + 0.2, Signal(values, 250))
    assert min(agreement.sensitivity, agreement.precision) > 0.99
    assert "unreadable for 2" in agreement.notes[0]


def test_an_arrival_time_from_a_downward_complex_is_qualified():
    upright, inverted = (compare_with_ecg(R_PEAKS_S + 0.2, Signal(sign * ECG.values, 250)) for sign in (1, -1))
    assert not upright.notes
    assert "S wave" in inverted.notes[0]


def test_another_persons_beats_and_no_beats_have_no_arrival_time():
    stranger, none = compare_with_ecg(bcg.beat_times(300, 77, seed=5), ECG), compare_with_ecg(np.empty(0), ECG)
    assert stranger.sensitivity < 0.6
    assert none.sensitivity == 0
    assert np.isnan([stranger.pulse_arrival_ms, none.pulse_arrival_ms, none.precision]).all()


@pytest.mark.parametrize(
    ("channel", "cause"),
    [
        (Signal(np.random.default_rng(0).normal(size=9000), 250), "QRS"),
        (Signal(np.zeros(9000), 250), "QRS"),
        (ecg_of(R_PEAKS_S, 300, 50), "too slow"),
        (ppg.simulate(60, 125), "looks like a PPG"),
    ],
)
def test_a_channel_that_is_no_ecg_gives_no_figure_and_says_why(channel, cause):
    agreement = compare_with_ecg(R_PEAKS_S, channel)
    assert np.isnan(list(agreement.figures.values())).all()
    assert cause in agreement.notes[0]


@given(length=st.integers(0, 3000), start=st.integers(0, 3000), lost=st.integers(0, 3000), flat=st.booleans())
def test_any_damage_gives_true_peaks_or_none(length, start, lost, flat):
    values = ECG.values[:length].copy()
    values[start : start + lost] = values[start : start + 1].sum() if flat else np.nan
    assert not compare_with_ecg(R_PEAKS_S + 0.2, Signal(values, 250)).sensitivity < 0.7


def test_finds_the_authors_r_peaks_in_a_capacitive_ecg(real_data):
    file = loadmat(real_data / "bcg-aachen/rec_proc_Aydin-Left-1.mat", squeeze_me=True)
    assert find_r_peaks(Signal(file["ecg"], 1000)).times_s == pytest.approx(file["peaks_r"] / 1000, abs=0.005)


@pytest.mark.parametrize("delay_ms", [200, 700, 1100])
def test_a_delay_longer_than_a_beat_is_found_in_a_steady_rhythm(delay_ms):
    rng = np.random.default_rng(delay_ms)
    r_peaks_s = np.cumsum(rng.normal(0.6, 0.007, 96))
    agreement = compare_with_ecg(r_peaks_s + delay_ms / 1000 + rng.normal(0, 0.002, 96), ecg_of(r_peaks_s, 58))
    assert agreement.pulse_arrival_ms == pytest.approx(delay_ms, abs=3)


@pytest.mark.parametrize("period_s", [0.8, 60 / 70, 60 / 73])
def test_a_paced_rhythm_gives_a_bodily_delay_and_says_what_that_assumes(period_s):
    r_peaks_s = np.arange(0.5, 30, period_s)
    agreement = compare_with_ecg(r_peaks_s + 0.25, ecg_of(r_peaks_s, 30))
    assert agreement.pulse_arrival_ms == pytest.approx(250, abs=3)
    assert "assumes that the device adds no beat" in agreement.notes[0]


@pytest.mark.parametrize("delay_s", [0.6, 1.4])
def test_a_paced_rhythm_cannot_show_a_longer_delay(delay_s):
    r_peaks_s = np.arange(0.5, 30, 0.8)
    agreement = compare_with_ecg(r_peaks_s + delay_s, ecg_of(r_peaks_s, 30))
    assert np.isnan(agreement.pulse_arrival_ms)
    assert f"It is {1000 * (delay_s % 0.8):.0f} ms, give or take whole beats" in agreement.notes[0]
    assert agreement.sensitivity > 0.95


@pytest.mark.parametrize("delay_s", [-0.5, 0.2, 0.95, 1.75])
def test_a_nearly_even_rhythm_gives_the_true_delay_or_none(delay_s):
    rng = np.random.default_rng(0)
    for spread_s in np.linspace(0.003, 0.02, 12):
        r_peaks_s = np.cumsum(rng.normal(0.75, spread_s, 26))
        agreement = compare_with_ecg(r_peaks_s + delay_s + rng.normal(0, 0.005, 26), ecg_of(r_peaks_s, 20))
        assert not abs(agreement.pulse_arrival_ms - 1000 * delay_s) > 10


@pytest.mark.parametrize("heart_rate_bpm", [130, 155, 160])
def test_a_fast_pulse_that_rises_out_of_the_last_is_never_a_beat_off(heart_rate_bpm):
    period_s = 60 / heart_rate_bpm
    r_peaks_s = np.cumsum(period_s + 0.008 * np.sin(np.pi / 2 * period_s * np.arange(115))) - 1.5
    delay_s = 0.22 + period_s
    pulse = ppg.analyze(Recording((notched_pulse(r_peaks_s + delay_s, 40),), reference=ecg_of(r_peaks_s, 40)))
    if heart_rate_bpm < 150:
        assert pulse.reference.pulse_arrival_ms == pytest.approx(1000 * delay_s, abs=20)
    else:
        assert np.isnan(pulse.reference.pulse_arrival_ms)
        assert "too fast" in pulse.reference.notes[0]


def test_a_paced_rhythm_gives_no_delay_if_one_a_beat_longer_could_be_a_bodys_too():
    r_peaks_s = np.arange(0.5, 30, 0.408)
    agreement = compare_with_ecg(r_peaks_s + 0.478, ecg_of(r_peaks_s, 30))
    assert np.isnan(agreement.pulse_arrival_ms)
    assert "It is 70 ms, give or take whole beats" in agreement.notes[0]
