"""Judges from ten seconds of the PPG alone, or a shorter clip, whether its beats can be the heart's.

Noise in the pulse's band gives beats too, but it falls as fast as it rises and has no harmonics. Steps, an arm's swing,
and a tachycardia whose weak beats are missed all give a wrong rate, and look alike: dissimilar, symmetric beats in a
wave that swings at a runner's step rate. One logistic regression scores each fault, from the same signs.
`benchmarks.accuracy.ppg_plausibility` fits them.
"""

import math
from typing import NamedTuple

import numpy as np

from precordia.core.arrays import Bools, Floats
from precordia.dsp.gaps import covered, joined, total_length
from precordia.dsp.windows import row_medians
from precordia.ppg.quality import FEW_BEATS
from precordia.ppg.trace import NO_STRETCHES, Trace

FRAME_S, COARSE_HZ = 10.0, 25
PULSE_BAND_HZ, STEP_BAND_HZ, OVERTONE_BAND_HZ = (0.6, 10), (2.2, 3.2), (3.5, 10)
N_HARMONICS, LINE_HZ = 3, 0.22
# Under these, less unlikeness or fewer overtones mean nothing more.
UNLIKENESS_FLOOR, OVERTONE_FLOOR = 0.002, 0.01
# The log odds of noise and of a miscount, from a constant and each of `Frames.signs`.
WEIGHTS = np.array([[-2.8, 1.3, -6.9, 14.8, 1.8, -1.5, -8.1, -0.7], [-1.1, 2.0, -3.7, 10.9, 7.0, -0.5, -0.9, -0.6]])
# Either fault qualifies the rate from these log odds, and takes the beats at even odds.
DOUBTFUL_LOG_ODDS = -2.0
# Movement outlasts the frames that prove it. Where this share of a block has these log odds of a fault, all its
# doubtful frames lose their rate.
MOVING_SHARE, MOVING_LOG_ODDS = 0.3, -0.5
# A wave this lopsided is a pulse at any rate, and so are several beats this alike that are slower than steps.
LOPSIDED_VOTE, CLEAN_SLOW_QUALITY, SLOWEST_STEPS_HZ = 0.55, 0.98, 1.8
# Doubtful beats are still counted if they are this alike, if the wave rises for less than this share of the time, or if
# it has this share of overtones, from hiss or a sharp pulse, which steps lack.
CLEAN_QUALITY, BRIEF_RISE_SHARE, RICH_OVERTONE_SHARE = 0.99, 1 / 3, 0.375
# So are slow beats with this share of the power below the overtones at their own rate, which leaves no other to count.
PURE_SHARE = 0.9
LEAST_BEATS, MOST_FAULTY_SHARE = 2, 0.2


class Doubts(NamedTuple):
    """Rows of (start, stop) in samples: those with no pulse, those with no rate, and those with a `doubtful` one."""

    noise: Floats = NO_STRETCHES
    miscounted: Floats = NO_STRETCHES
    doubtful: Floats = NO_STRETCHES


class Frames(NamedTuple):
    """A row for each frame: its (start, stop) in samples, its signs, and what overrules a miscount.

    The signs are the logarithm of the beats' unlikeness, the vote for uprightness, the share of the time spent rising,
    the shares of the slope's power at the step rate, in overtones (as a logarithm) and at the beats' harmonics, and the
    logarithm of the frame's length.
    """

    bounds: Floats
    signs: Floats
    is_clean: Bools
    is_countable: Bools


def doubts_of(trace: Trace, u: Floats, quality: Floats) -> Doubts:
    """Where the beats at `u` may not be the heart's, one for one."""
    if (frames := unclear_frames(trace, u, quality)) is None:
        return Doubts()
    bounds, (noise, miscount) = frames.bounds, WEIGHTS[:, :1] + WEIGHTS[:, 1:] @ frames.signs.T
    miscount[frames.is_clean] = -np.inf
    # A few steps can pass for a pulse by chance, so the shorter the clip, the lower the odds that put it in doubt.
    doubtful = joined(bounds[np.maximum(noise, miscount) > DOUBTFUL_LOG_ODDS + frames.signs[:, -1]])
    fault = np.where(frames.is_countable, noise, np.maximum(noise, miscount))
    is_moving = total_length(joined(bounds[fault > MOVING_LOG_ODDS])) > MOVING_SHARE * len(trace.pulse)
    miscounted = bounds[fault > (DOUBTFUL_LOG_ODDS if is_moving else 0)]
    return Doubts(bounds[noise > 0], joined(miscounted), doubtful)


def unclear_frames(trace: Trace, u: Floats, quality: Floats) -> Frames | None:
    """The frames that are not plainly a pulse, half a frame apart."""
    if len(u) < LEAST_BEATS or trace.votes.min() >= LOPSIDED_VOTE:
        return None
    rate_hz, spare = trace.rate_hz, max(0, len(trace.pulse) - round(FRAME_S * trace.rate_hz))
    size, hops = len(trace.pulse) - spare, math.ceil(2 * spare / (FRAME_S * rate_hz))
    starts = np.arange(hops + 1) * spare // max(hops, 1)
    first, stop = u.searchsorted(starts), u.searchsorted(starts + size)
    vote = trace.vote_at(starts[:, None] + size * np.arange(0.1, 1, 0.2)).mean(axis=1)
    unclear = (stop - first >= LEAST_BEATS) & (vote < LOPSIDED_VOTE)
    unclear &= covered(trace.faults, starts, starts + size) < MOST_FAULTY_SHARE * size
    if not np.count_nonzero(unclear):
        return None
    starts, first, stop, step = starts[unclear], first[unclear], stop[unclear], round(rate_hz / COARSE_HZ)
    beats = first[:, None] + np.arange((stop - first).max())
    alike, times = (np.where(beats < stop[:, None], row.take(beats, mode="clip"), np.nan) for row in (quality, u))
    alike, beats_hz = row_medians(alike), rate_hz / row_medians(np.diff(times))[:, None]
    slopes = trace.slope[starts[:, None] + np.arange(0, size, step)]
    slopes -= slopes.mean(axis=1, keepdims=True)
    count = slopes.shape[1]
    hz = np.fft.rfftfreq(2 * count, step / rate_hz)
    pulse_band, step_band, overtone_band = (
        (hz >= low) & (hz < high) for low, high in (PULSE_BAND_HZ, STEP_BAND_HZ, OVERTONE_BAND_HZ)
    )
    power = np.abs(np.fft.rfft(slopes * np.hanning(count), 2 * count)) ** 2 * pulse_band
    power /= power.sum(axis=1, keepdims=True) + 1e-300
    at_harmonics = np.abs(hz - beats_hz * (hz / beats_hz).round().clip(1, N_HARMONICS)) < LINE_HZ
    rising_share, overtone_share = (slopes > 0).mean(axis=1), power @ overtone_band
    signs = [
        np.log(1 - alike + UNLIKENESS_FLOOR),
        vote[unclear],
        rising_share,
        power @ step_band,
        np.log(overtone_share + OVERTONE_FLOOR),
        np.vecdot(power, at_harmonics),
        np.full(len(starts), math.log(size / rate_hz / FRAME_S)),
    ]
    bounds = np.column_stack([starts, starts + size]).astype(float)
    is_clean = (alike >= CLEAN_SLOW_QUALITY) & (beats_hz[:, 0] < SLOWEST_STEPS_HZ) & (stop - first > FEW_BEATS)
    is_countable = (alike >= CLEAN_QUALITY) | (rising_share < BRIEF_RISE_SHARE) | (overtone_share > RICH_OVERTONE_SHARE)
    is_pure = np.vecdot(power, np.abs(hz - beats_hz) < LINE_HZ) > PURE_SHARE * (1 - overtone_share)
    is_countable |= is_pure & (beats_hz[:, 0] < STEP_BAND_HZ[0])
    return Frames(bounds, np.column_stack(signs), is_clean, is_countable)
