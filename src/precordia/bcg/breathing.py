"""Breathing rate by window, from the slow movement of the chest."""

import numpy as np
from scipy import fft

from precordia.bcg.conditioning import TICK, Conditioned
from precordia.core.arrays import Bools, Floats
from precordia.dsp.filters import band_by_fft, band_limit
from precordia.dsp.gaps import mask_of
from precordia.dsp.peaks import vertex
from precordia.dsp.windows import row_medians

BAND_HZ = (0.1, 0.65)
PERIOD_RANGE_S = (1.5, 10.0)
CONTEXT_S = 40
LEAST_STILL_SHARE = 0.6
LEAST_REGULARITY = 0.35
# Of the periods that fit about equally well, the shortest is the breath and the others its multiples. But a
# sensor can answer to breathing in and out alike, so a period too short for a sleeper must be the best outright.
NEARLY_AS_GOOD, SHORT_PERIOD_S = 0.8, 2.3
# Less than this share of the heartbeat's size is only what the heartbeat leaves in the band.
# A pump's high harmonics, folded down by slow sampling, can be larger, but are not a clear breath.
LEAST_SIZE, CLEAR_SIZE = 0.05, 0.25
# A faster "breath" may be a slow pump's own stroke.
SHORTEST_CLEAR_PERIOD_S = 1.7
# Drift seldom repeats this well, over so many breaths.
BREATHS, CLEAR_REGULARITY = (2, 8), (0.9, 0.65)


def breathing_around(block: Conditioned, middles_s: Floats) -> tuple[Floats, Bools]:
    """Around each of `middles_s`, counted from the block's start: breaths a minute, and whether they are clear.

    The rate is NaN where no breath repeats. Breathing can be clear in a clip too short to give the rate.
    """
    period_s, regularity, still_s, suspect = _repetition(block, middles_s)
    measured = (regularity > LEAST_REGULARITY) & (still_s > LEAST_STILL_SHARE * CONTEXT_S)
    # A perfect breath repeats only over the part of the stretch that has a breath before it.
    repeats = regularity * still_s > np.interp(still_s / period_s, BREATHS, CLEAR_REGULARITY) * (still_s - period_s)
    return np.where(measured, 60 / period_s, np.nan), repeats & (still_s > BREATHS[0] * period_s) & ~suspect


def is_breathing(block: Conditioned, middles_s: Floats) -> Bools:
    return breathing_around(block, middles_s)[1]


def _repetition(block: Conditioned, middles_s: Floats) -> tuple[Floats, Floats, Floats, Bools]:
    """The breath's period, the autocorrelation there (0 if it is too small to be one), and the still seconds.

    Last, whether it is small, or repeats faster than any breath, as does a heart or pump that leaks into the band.
    """
    rate_hz = block.rate_hz / TICK
    still = ~mask_of(block.breaks // TICK + np.array([-1, 2]), len(block.slow))
    # Movement leaves the sensor at another level, so the signal is rebuilt from its steps while still.
    rebuilt = (np.diff(block.slow, prepend=block.slow[0]) * still).cumsum()
    breath = (band_limit if block.as_released else band_by_fft)(rebuilt, rate_hz, *BAND_HZ)
    size = round(CONTEXT_S * rate_hz)
    index = (middles_s[:, None] * rate_hz).astype(int) + np.arange(size) - size // 2
    live = (index >= 0) & (index < len(still)) & still.take(index, mode="clip")
    rows = breath.take(index, mode="clip") * live
    # One deep sigh should count as one breath.
    spread = np.nan_to_num(row_medians(np.where(live, np.abs(rows), np.nan)))
    power = np.abs(fft.rfft(np.arctan2(rows, 2 * spread[:, None], dtype=rows.dtype), 2 * size)) ** 2
    shortest, longest = (round(period_s * rate_hz) for period_s in PERIOD_RANGE_S)
    likeness = fft.irfft(power)[:, : longest + 2]
    likeness /= likeness[:, :1] + 1e-12
    before, at, after = (likeness[:, shortest + step : longest + 1 + step] for step in (-1, 0, 1))
    shift, height = vertex(before, at, after)
    height = height * ((at > before) & (at >= after))
    needed = np.where(np.arange(shortest, longest + 1) < SHORT_PERIOD_S * rate_hz, 1, NEARLY_AS_GOOD)
    best = np.arange(len(rows)), (height >= needed * height.max(axis=1, keepdims=True)).argmax(axis=1)
    heartbeat = row_medians(block.loudness.take(index, mode="clip"))
    period_s = (shortest + best[1] + shift[best].clip(-1, 1)) / rate_hz
    early = likeness[:, : shortest + 1]
    is_leak = ((np.diff(early) > 0) & (early[:, 1:] > min(CLEAR_REGULARITY))).any(axis=1)
    suspect = is_leak | (period_s < SHORTEST_CLEAR_PERIOD_S) | (spread < CLEAR_SIZE * heartbeat)
    return period_s, height[best] * (spread > LEAST_SIZE * heartbeat), live.mean(axis=1) * CONTEXT_S, suspect
