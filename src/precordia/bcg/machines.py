"""Tells a pump or a motor from a heart. A heart's timing wanders from beat to beat, and its owner breathes."""

import math

import numpy as np
import pandas as pd
from scipy import fft

from precordia.bcg.conditioning import WORKING_RATE_HZ
from precordia.bcg.frames import Frames
from precordia.bcg.paths import LEAST_BEATS, nearby
from precordia.core.arrays import Bools, Floats
from precordia.dsp.gaps import mask_of, runs, touches
from precordia.dsp.windows import row_medians

# The signal is compared with itself 0.3 to 12.3 s later, in six spans that each hold a beat. Above 10 Hz, a lag
# of whole samples is too coarse.
SHORTEST_LAG, LAG_SPAN, LAG_SPANS, TOP_HZ = 30, 200, 6, 10
PADDED_LENGTH, LONGEST_LAG_SHARE, LEAST_SPANS = 5000, 0.6, 3
# A machine repeats in every span by this correlation, and by this share of its best span's.
LEAST_REPEAT, LEAST_KEPT_SHARE = 0.25, 0.8
# A fainter one, or one sampled too slowly for its knocks, is suspected. It can have made faint beats.
LEAST_FAINT_REPEAT, LEAST_FAINT_KEPT_SHARE = 0.15, 0.7
LEAST_LOCKING = 0.35
MACHINE_WINDOWS, MACHINE_DRIFT_S, SAME_PERIOD = 3, 0.0005, 0.003
# A heart strays from a metronome by the root of its number of beats. Knocks stray only by the error of their timing.
MACHINE_STRAY_S, MOST_MACHINE_STRAY_S = 0.001, 0.01
KNOCKS_PER_BEAT = (1, 2, 3)
WANDER_BEATS, LEAST_WANDER, MOST_TIMING_ERROR_S = 10, 1.5, 0.03


def machine_frames(frames: Frames, places: Floats, good: Bools, faint: Bools) -> tuple[Bools, Bools, Bools]:
    """The frames in which a machine runs, in which one may, and whose `good` beats are locked to the strongest tone."""
    # The cardiac band ends below a quarter of the working rate, so every second sample holds it.
    spectrum = fft.rfft(frames.scaled[:, ::2], PADDED_LENGTH // 2)
    power = np.abs(spectrum[:, : TOP_HZ * PADDED_LENGTH // WORKING_RATE_HZ]) ** 2
    lags = np.arange(SHORTEST_LAG, SHORTEST_LAG + LAG_SPANS * LAG_SPAN)
    live = frames.n_live[:, None]
    likeness = fft.irfft(power, PADDED_LENGTH)
    overlap = np.maximum(live.astype(np.float32) - lags.astype(np.float32), 1)
    unbiased = likeness[:, lags[0] : lags[-1] + 1] / overlap
    seen = lags[LAG_SPAN - 1 :: LAG_SPAN] < LONGEST_LAG_SHARE * live
    repeats = unbiased.reshape(len(live), LAG_SPANS, LAG_SPAN).max(axis=2) * live / (likeness[:, :1] + 1e-30)
    worst = np.where(seen.sum(axis=1) >= LEAST_SPANS, repeats.min(axis=1, where=seen, initial=1), np.nan)
    best = repeats.max(axis=1, where=seen, initial=1e-9)
    repeat, kept_share = nearby(worst), nearby(worst / best)
    suspected = (repeat > LEAST_FAINT_REPEAT) & (kept_share > LEAST_FAINT_KEPT_SHARE)
    running = suspected & (faint | ((repeat > LEAST_REPEAT) & (kept_share > LEAST_KEPT_SHARE)))
    if not suspected.any():
        return running, suspected, suspected
    turns = np.nan_to_num(places) * power.argmax(axis=1)[:, None] / PADDED_LENGTH
    locking = np.abs((np.exp(2j * np.pi * turns) * good).sum(axis=1)) / np.maximum(good.sum(axis=1), 1)
    return running, suspected, np.maximum(locking, nearby(locking)) > LEAST_LOCKING


def steady_for_minutes(peaks_s: Floats, breaths: Floats, is_clear: Bools, window_s: float) -> Bools:
    """The beats that keep exact time for minutes, mostly without breathing. They are a pump's, whatever their look.

    `breaths` has each window's breathing rate, and `is_clear` says whether that is beyond doubt.
    """
    window = (peaks_s[1:] // window_s).astype(int)
    intervals = pd.Series(np.diff(peaks_s))
    even = (intervals / intervals.groupby(window).transform("median")).between(0.9, 1.1)
    period_s = intervals[even].groupby(window[even]).mean().reindex(range(len(breaths))).to_numpy()
    steady = runs(np.abs(np.diff(period_s)) < MACHINE_DRIFT_S, MACHINE_WINDOWS - 1) + np.array([0, 1])
    breathing = np.diff(np.append(0, np.cumsum(~np.isnan(breaths)))[steady])[:, 0]
    machine = mask_of(steady[breathing < np.diff(steady)[:, 0] / 2], len(breaths))
    # Noise can break such a run, but the windows that are left have the same period.
    same = (np.abs(period_s[:, None] / np.unique(period_s[machine].round(3)) - 1) < SAME_PERIOD).any(axis=1)
    return touches(peaks_s, peaks_s, window_s * runs(machine | (same & ~is_clear)))


def keeps_exact_time(peaks_s: Floats) -> bool:
    """Whether most beats of a recording, however short, lie on one metronome's ticks. Some may be missing."""
    if len(peaks_s) < LEAST_BEATS:
        return False
    intervals_s, half = np.diff(peaks_s), len(peaks_s) // 2
    # The usual interval may span several knocks of a fast pump.
    ticks = (np.outer(KNOCKS_PER_BEAT, np.append(0, intervals_s)) / np.median(intervals_s)).round().cumsum(axis=1)
    period_s = row_medians((peaks_s[half:] - peaks_s[:-half]) / np.maximum(ticks[:, half:] - ticks[:, :-half], 1))
    late_s = peaks_s - period_s[:, None] * ticks
    stray_s = row_medians(np.abs(late_s - row_medians(late_s)[:, None])).min()
    return bool(stray_s < min(MACHINE_STRAY_S * math.sqrt(len(peaks_s)), MOST_MACHINE_STRAY_S))


def never_wanders(peaks_s: Floats) -> bool:
    """Whether spans of many beats differ little more than single intervals do.

    A heart's changes add up. A pump's are errors of timing, which do not, however noisy it is or slowly it drifts.
    """
    span = min(WANDER_BEATS, len(peaks_s) // 6)
    if span < WANDER_BEATS // 2:
        return False
    intervals_s = np.diff(peaks_s)
    ticks = np.append(0, (intervals_s / np.median(intervals_s)).round().clip(1).cumsum()).astype(int)
    on_ticks_s = np.full(ticks[-1] + 1, np.nan)
    on_ticks_s[ticks] = peaks_s
    single_s, spanned_s = (
        row_medians(np.abs(on_ticks_s[2 * n :] - 2 * on_ticks_s[n:-n] + on_ticks_s[: -2 * n])[None])[0]
        for n in (1, span)
    )
    return bool(spanned_s < min(LEAST_WANDER * single_s, MOST_TIMING_ERROR_S))
