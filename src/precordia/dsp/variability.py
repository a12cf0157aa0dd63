"""Heart rate and its variability from beat times (Task Force of the ESC and NASPE, Circulation 93:1043, 1996)."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from precordia.core.arrays import Bools, Floats, Ints
from precordia.dsp.filters import mirrored_median
from precordia.dsp.smoothing import near_rate, sample_at
from precordia.dsp.windows import quantile

# Against the median of the intervals around it. Outside the first range a beat was missed or made up; outside
# the second it is ectopic, and counts for the rate but not for variability.
WHOLE_RANGE = (0.55, 1.7)
NORMAL_RANGE = (0.75, 1.3)
CONTEXT_BEATS = 11
# Seconds of usable intervals that each feature needs.
LEAST_S = {
    "heart_rate_bpm": 0,
    "rmssd_ms": 8,
    "sdnn_ms": 25,
    "pnn50": 25,
    "sd1_ms": 25,
    "sd2_ms": 25,
    "irregular_share": 25,
    "hf_power_ms2": 55,
    "lf_power_ms2": 110,
    "lf_hf_ratio": 110,
}
TIME_DOMAIN = ("heart_rate_bpm", "rmssd_ms", "sdnn_ms", "pnn50", "sd1_ms", "sd2_ms", "irregular_share")
# Enough for RMSSD in an irregular rhythm, whose pauses leave less of a ten-second clip between its beats.
LEAST_IRREGULAR_S = 5
BANDS_HZ = {"lf_power_ms2": (0.04, 0.15), "hf_power_ms2": (0.15, 0.4)}
SPECTRUM_RATE_HZ = 2.0
POINTS_PER_BEAT = 6
SPECTRUM_WINDOW_S = 120
LEAST_COVER = 0.7


@dataclass(frozen=True, eq=False)
class Intervals:
    """One entry for each pair of successive beats. `whole` ones are one true cycle; `normal` ones not ectopic.

    Where the rhythm is `irregular` throughout, no interval is the odd one out.
    """

    end_s: Floats
    length_ms: Floats
    whole: Bools
    normal: Bools
    irregular: Bools | bool = False

    @cached_property
    def counted(self) -> Bools:
        """Those that count for variability."""
        return self.normal | (self.whole & self.irregular)


def intervals_of(beats_s: Floats, neighbours: Bools) -> Intervals:
    """`neighbours[i]` says that nothing was lost or rejected between beats i and i + 1."""
    length_ms = (beats_s[1:] - beats_s[:-1]) * 1000
    ratio = np.zeros(len(length_ms))
    neighbour_ms = length_ms[neighbours]
    ratio[neighbours] = neighbour_ms / (
        mirrored_median(neighbour_ms, CONTEXT_BEATS) if len(neighbour_ms) > 5 else quantile(neighbour_ms, 0.5)
    )
    whole, normal = ((ratio > low) & (ratio < high) for low, high in (WHOLE_RANGE, NORMAL_RANGE))
    return Intervals(beats_s[1:], length_ms, whole, normal)


def rhythm_features(intervals: Intervals) -> tuple[dict[str, float], dict[str, str]]:
    """Every feature of `LEAST_S` for the whole recording, and the reason for each that is NaN."""
    usable_s = float(intervals.length_ms.dot(intervals.counted)) / 1000
    features = dict.fromkeys(LEAST_S, math.nan)
    if usable_s >= LEAST_IRREGULAR_S:
        index = np.arange(len(intervals.end_s))
        features |= {name: values.item() for name, values in rhythm_by_window(intervals, 0 * index, index, 1).items()}
        features |= _band_powers(intervals, usable_s)
    elif whole_ms := intervals.length_ms[intervals.whole].tolist():
        features["heart_rate_bpm"] = 60_000 * len(whole_ms) / sum(whole_ms)
    usable = f"of normal beats, and there are {usable_s:.1f} s"
    unmeasured = {
        name: f"needs {least_s} s {usable}" if usable_s < least_s else "too few beats follow each other without a break"
        for name, least_s in LEAST_S.items()
        if math.isnan(features[name])
    }
    return features, unmeasured


def rhythm_by_window(intervals: Intervals, window: Ints, index: Ints, n_windows: int) -> dict[str, Floats]:
    """The time-domain features of each window, where interval `index[i]` lies in `window[i]`."""
    counted = intervals.counted
    length_ms, whole, normal = intervals.length_ms[index], intervals.whole[index], counted[index]
    usable_s = np.bincount(window, normal * length_ms, n_windows) / 1000
    if np.count_nonzero(intervals.irregular):
        irregular_s = np.bincount(window, (counted & intervals.irregular)[index] * length_ms, n_windows) / 1000
        usable_s = np.maximum(usable_s, LEAST_S["rmssd_ms"] * (irregular_s >= LEAST_IRREGULAR_S))

    def mean(values: np.ndarray, among: Bools, lost: int = 0) -> Floats:
        members = window[among]
        count = np.bincount(members, minlength=n_windows) - lost
        return np.bincount(members, values[among], n_windows) / np.where(count > 0, count, np.nan)

    def variance(values: Floats, among: Bools) -> Floats:
        return mean((values - mean(values, among)[window]) ** 2, among, lost=1)

    features: dict[str, Floats] = dict.fromkeys(TIME_DOMAIN, usable_s * np.nan)
    features["heart_rate_bpm"], longest_s = 60_000 / mean(length_ms, whole), usable_s.max()
    if longest_s < LEAST_S["rmssd_ms"]:
        return features
    change_ms = length_ms - intervals.length_ms[index - 1]
    paired = normal & counted[index - 1] & (index > 0)
    variability = {"rmssd_ms": np.sqrt(mean(change_ms**2, paired))}
    if longest_s >= LEAST_S["sdnn_ms"]:
        variability |= {
            "sdnn_ms": np.sqrt(variance(length_ms, normal)),
            "pnn50": mean(np.abs(change_ms) > 50, paired),
            "sd1_ms": np.sqrt(variance(change_ms, paired) / 2),
            "sd2_ms": np.sqrt(variance(2 * length_ms - change_ms, paired) / 2),
            "irregular_share": mean(~intervals.normal[index], whole),
        }
    return features | {
        name: np.where(usable_s >= LEAST_S[name], values, np.nan) for name, values in variability.items()
    }


def _band_powers(intervals: Intervals, usable_s: float) -> dict[str, float]:
    """Welch's method, in which a break carries no weight, so that nothing made up to fill it reaches the spectrum."""
    powers = dict.fromkeys([*BANDS_HZ, "lf_hf_ratio"], np.nan)
    if usable_s < LEAST_S["hf_power_ms2"]:
        return powers
    end_s, length_ms = intervals.end_s[intervals.counted], intervals.length_ms[intervals.counted]
    time_s = np.arange(end_s[0], end_s[-1], 1 / SPECTRUM_RATE_HZ)
    following = np.searchsorted(end_s, time_s)
    covered = end_s[following] - time_s <= 1.001 * length_ms[following] / 1000
    size = min(len(time_s), round(SPECTRUM_WINDOW_S * SPECTRUM_RATE_HZ))
    starts = np.linspace(0, len(time_s) - size, 1 + round(2 * (len(time_s) - size) / size)).astype(int)
    cover = sliding_window_view(covered, size)[starts]
    enough = cover.mean(axis=1) >= LEAST_COVER
    if not enough.any():
        return powers
    # Straight lines between beats would weaken the high band, so the series is first filled in smoothly.
    finer_ms, per_beat = near_rate(length_ms, 1, POINTS_PER_BEAT)
    even_ms = sample_at(finer_ms, per_beat * np.interp(time_s, end_s, np.arange(len(end_s))))
    series = sliding_window_view(even_ms, size)[starts[enough]]
    weight = cover[enough] * np.hanning(size)
    series = series - (series * weight).sum(axis=1, keepdims=True) / weight.sum(axis=1, keepdims=True)
    power = 2 * (np.abs(np.fft.rfft(series * weight)) ** 2).sum(axis=0) / (size * (weight**2).sum())
    frequency_hz = np.fft.rfftfreq(size, 1 / SPECTRUM_RATE_HZ)
    for name, (low_hz, high_hz) in BANDS_HZ.items():
        if usable_s >= LEAST_S[name]:
            powers[name] = float(power[(frequency_hz >= low_hz) & (frequency_hz < high_hz)].sum())
    if powers["hf_power_ms2"] > 0:
        powers["lf_hf_ratio"] = powers["lf_power_ms2"] / powers["hf_power_ms2"]
    return powers
