"""The beats of a PPG or BCG, scored against an ECG recorded beside it."""

import math

import numpy as np
import pandas as pd

from precordia.core.analysis import Agreement
from precordia.core.arrays import Floats, Ints
from precordia.core.signal import Signal
from precordia.dsp.ecg import LEAST_RATE_HZ, RPeaks, find_r_peaks
from precordia.dsp.gaps import joined, touches
from precordia.dsp.resemblance import resembled_kind

TOLERANCE_S = 0.15
# Monitors delay their pulse channel by up to a second, and a wave of the BCG can come just before the R peak.
DELAYS_S, DELAY_STEP_S, DELAY_SPREAD_S = (-0.05, 1.5), 0.005, 0.015
# In an even rhythm, a delay one beat longer fits nearly as well. So the shortest delay that a body can give
# is taken if it fits this well, less one standard error.
LEAST_BODILY_DELAY_S, NEARLY_AS_GOOD = 0.05, 0.8
# Beats keep closer step with their own R peaks than with those before or after. In standard errors of the arrival
# times' scatter: the gain that moves the delay by a beat, and the lead over both neighbours that settles it.
CLEARLY_STEADIER, STEADIER, LEAST_ERROR_S, MOST_MOVES = 2.0, 1.0, 0.0005, 6
# At shorter intervals each beat rises out of the last one's late wave, and can keep step with the wrong R peak.
LEAST_INTERVAL_MS = 400
# A paced rhythm can settle nothing. Its delay is taken if a body could cause it, and not one that is a beat longer.
PACED_CHANGE_MS, LONGEST_BODILY_DELAY_S = 1.0, 0.5
# Unrelated beats fall within the tolerance a third of the time or more, but their delays scatter over all of it.
LEAST_PAIRS, LEAST_PRECISION, MOST_SCATTER_S = 4, 0.5, 0.05
NOTED_UNREADABLE_SHARE = 0.05


def compare_with_ecg(beats_s: Floats, ecg: Signal | None) -> Agreement | None:
    """Score beats against an ECG's R peaks, and measure how long after them they arrive.

    As in Charlton and others (Physiol Meas 43:085007, 2022), the beats are moved by one delay, and a beat within
    150 ms of an R peak is correct. Here each R peak takes at most one beat, and the delay is that at which the beats
    gather most tightly. Only stretches with a readable ECG are scored; beats withheld there count as missed.

    Parameters
    ----------
    beats_s : array
        Sorted times of the point whose arrival is wanted, such as each pulse's foot or each J peak.
    ecg : Signal or None
        On the same clock. Without one the result is None.

    Examples
    --------
    >>> time_s = np.arange(2500) / 250
    >>> r_peaks_s = np.arange(10) + 0.5 + 0.05 * np.sin(np.arange(10))
    >>> ecg = Signal(np.exp(-(((time_s[:, None] - r_peaks_s) / 0.02) ** 2)).sum(axis=1), 250)
    >>> round(compare_with_ecg(r_peaks_s + 0.2, ecg).pulse_arrival_ms)
    200
    """
    if ecg is None:
        return None
    if resembled_kind(ecg) == "PPG":
        return Agreement(channel=ecg.channel, notes=("The ECG cannot be used: the channel looks like a PPG.",))
    peaks = find_r_peaks(ecg)
    if not peaks.unbroken.any():
        slow = f"at {ecg.rate_hz:g} Hz it is too slow for R peaks, which need {LEAST_RATE_HZ} Hz"
        cause = slow if ecg.rate_hz < LEAST_RATE_HZ else "it shows no run of like QRS complexes"
        return Agreement(channel=ecg.channel, notes=(f"The ECG cannot be used: {cause}.",))
    r_peaks_s, beats_s = peaks.times_s, np.asarray(beats_s, float)
    beats_s = beats_s[~np.isnan(beats_s)]
    delay_s, is_settled = _settled_delay_s(peaks, beats_s)
    beat = _paired_beats(r_peaks_s, beats_s - delay_s)
    paired, beat_s = beat >= 0, np.append(beats_s, np.nan)[beat]
    successive = peaks.unbroken & (np.diff(beat) == 1)
    pairs = pd.DataFrame(
        {
            "r_peak_s": r_peaks_s,
            "beat_s": beat_s,
            "arrival_ms": 1000 * (beat_s - r_peaks_s),
            "rr_ms": np.append(np.nan, np.where(peaks.unbroken, 1000 * np.diff(r_peaks_s), np.nan)),
            "interval_ms": np.append(np.nan, np.where(successive, 1000 * np.diff(beat_s), np.nan)),
        }
    )
    readable_s = joined(np.column_stack([r_peaks_s[:-1], r_peaks_s[1:]])[peaks.unbroken])
    scored = touches(beats_s - delay_s, beats_s - delay_s, readable_s)
    scored[beat[paired]] = True
    # The beat of the last R peak may come after the recording's end.
    expected = paired | (r_peaks_s + delay_s + TOLERANCE_S < ecg.duration_s)
    precision = paired.sum() / scored.sum() if scored.any() else math.nan
    arrival_ms, notes = pairs["arrival_ms"].median(), []
    scatter_s = pairs["arrival_ms"].dropna().diff().abs().median() / 1000
    steady = paired.sum() >= LEAST_PAIRS and precision >= LEAST_PRECISION and scatter_s <= MOST_SCATTER_S
    rr_ms, is_paced = pairs["rr_ms"].median(), pairs["rr_ms"].diff().abs().median() < PACED_CHANGE_MS
    is_fast = rr_ms < LEAST_INTERVAL_MS
    if not steady or arrival_ms < 1000 * LEAST_BODILY_DELAY_S:
        arrival_ms = math.nan
        notes.append(
            "Too few beats follow the R peaks at a steady, plausible delay to give an arrival time. "
            "Those that match may do so by chance."
        )
    elif is_paced and not is_settled and arrival_ms < 1000 * LONGEST_BODILY_DELAY_S < arrival_ms + rr_ms:
        notes.append(
            "The rhythm is as even as a pacemaker's, so the arrival time assumes that the device adds no beat."
        )
    elif is_fast or not is_settled:
        notes.append(
            f"The rhythm is too {'fast' if is_fast else 'even'} to show which R peak each beat follows, "
            f"so no arrival time is given. It is {arrival_ms:.0f} ms, give or take whole beats."
        )
        arrival_ms = math.nan
    elif peaks.inverted:
        notes.append("The QRS complex points down. If that is its S wave, the arrival time is some tens of ms short.")
    unreadable_s = ecg.duration_s - np.diff(readable_s).sum() - 2 * rr_ms / 1000
    if unreadable_s > NOTED_UNREADABLE_SHARE * ecg.duration_s:
        notes.append(f"The ECG is unreadable for {unreadable_s / ecg.duration_s:.0%} of the time, which is not scored.")
    return Agreement(
        sensitivity=float(paired.sum() / max(1, expected.sum())),
        precision=float(precision),
        interval_error_ms=float((pairs["interval_ms"] - pairs["rr_ms"]).abs().mean()),
        pulse_arrival_ms=float(arrival_ms),
        channel=ecg.channel,
        notes=tuple(notes),
        pairs=pairs,
    )


def _settled_delay_s(peaks: RPeaks, beats_s: Floats) -> tuple[float, bool]:
    """The beats' delay, and whether those that are a beat longer and a beat shorter are both ruled out."""
    r_peaks_s, delay_s = peaks.times_s, _delay_s(peaks.times_s, beats_s)
    for _ in range(MOST_MOVES):
        beat = _paired_beats(r_peaks_s, beats_s - delay_s)
        known = 1 + np.flatnonzero((beat[1:-1] >= 0) & peaks.unbroken[:-1] & peaks.unbroken[1:])
        if len(known) < LEAST_PAIRS:
            break
        # (its own R peak, the one before or the one after; beat)
        arrivals_s = beats_s[beat[known]] - r_peaks_s[known + np.array([[0], [-1], [1]])]
        usual_s = np.median(arrivals_s, axis=1)
        scatter_s = np.abs(arrivals_s - usual_s[:, None])
        gain_s = scatter_s[0] - scatter_s[1:]
        # One missed R peak must not outweigh the rest.
        most_s = 2 * np.median(np.abs(gain_s), axis=1, keepdims=True)
        gain_s = gain_s.clip(-most_s, most_s)
        steadier = gain_s.mean(axis=1) / (gain_s.std(axis=1, ddof=1) / math.sqrt(len(known)) + LEAST_ERROR_S)
        rival_s = float(usual_s[1 + steadier.argmax()])
        if steadier.max() < CLEARLY_STEADIER or not DELAYS_S[0] < rival_s < DELAYS_S[1]:
            return delay_s, bool(steadier.max() < -STEADIER)
        delay_s = rival_s
    return delay_s, False


def _delay_s(r_peaks_s: Floats, beats_s: Floats) -> float:
    """The delay at which most beats follow an R peak: a peak of the two series' cross-correlation."""
    first, stop = (np.searchsorted(beats_s, r_peaks_s + delay_s) for delay_s in DELAYS_S)
    edges_s = np.arange(DELAYS_S[0], DELAYS_S[1] + DELAY_STEP_S, DELAY_STEP_S)
    counts = np.zeros(len(edges_s) - 1)
    for later in range((stop - first).max()):
        within = first + later < stop
        counts += np.histogram(beats_s[first[within] + later] - r_peaks_s[within], edges_s)[0]
    delays_s = edges_s[:-1] + DELAY_STEP_S / 2
    apart_s = delays_s[:, None] - delays_s
    density = np.exp(-0.5 * (apart_s / DELAY_SPREAD_S) ** 2) @ counts
    fits = density > max(NEARLY_AS_GOOD * density.max() - math.sqrt(density.max()), density.max() / 2)
    bodily = fits & (delays_s >= LEAST_BODILY_DELAY_S)
    earliest = (bodily if bodily.any() else fits).argmax()
    return float(delays_s[(density * (np.abs(apart_s[earliest]) < TOLERANCE_S)).argmax()])


def _paired_beats(r_peaks_s: Floats, beats_s: Floats) -> Ints:
    """For each R peak the index of its beat, or -1. The two must be each other's nearest, and within tolerance."""
    if not len(beats_s):
        return np.full(len(r_peaks_s), -1)
    beat = _nearest(beats_s, r_peaks_s)
    mutual = _nearest(r_peaks_s, beats_s[beat]) == np.arange(len(r_peaks_s))
    return np.where(mutual & (np.abs(beats_s[beat] - r_peaks_s) <= TOLERANCE_S), beat, -1)


def _nearest(sorted_s: Floats, times_s: Floats) -> Ints:
    return np.searchsorted((sorted_s[1:] + sorted_s[:-1]) / 2, times_s)
