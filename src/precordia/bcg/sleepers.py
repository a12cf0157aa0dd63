"""Notices a second sleeper, whose heartbeat is still there once the first one's beats are taken out."""

import math
from dataclasses import replace

import numpy as np

from precordia.bcg.conditioning import TICK, Conditioned
from precordia.bcg.frames import LENGTH, Frames, tukey, whitened
from precordia.bcg.matching import REACH, Matcher, weighted_sum
from precordia.bcg.paths import LEAST_BEATS, Path, nearby
from precordia.bcg.search import LONGEST_DOUBTFUL_PERIOD, two_passes
from precordia.core.arrays import Bools, Floats, mean_of_present
from precordia.dsp.windows import evenly_spaced

# Another heart near their size spoils the match of this share of the beats, to under this.
SPOILT_SHARE, SPOILT_MATCH = 0.2, 0.81
MOST_FRAMES, LONGEST_HOUR_S, BEAT_REACH = 8, 3700, 55
# Each frame's evidence counts up to the first. A second heart is suspected from this sum, and certain from this mean.
MOST_EVIDENCE, SUSPECT_EVIDENCE, CERTAIN_EVIDENCE = 1.3, 1.2, 0.4
# A smaller heartbeat than this share of the first leaves the nearer sleeper's rate intact.
LEAST_SIZE = 0.7
# A second wave of the same heart is locked to its cycle, and a pump's knocks are more even than this.
MOST_LOCKING, LEAST_UNEVENNESS = 0.5, 0.005
BREATH_TICKS, BREATH_PACE = 120, 0.12


def second_heart(block: Conditioned, frames: Frames, path: Path) -> tuple[Bools, Bools]:
    """The frames whose hour shows a second heartbeat, and those in which that is about as large as the first.

    A few of an hour's frames whose beats match poorly decide for them all.
    """
    spoilt = np.where(path.weights > 0, path.weights < SPOILT_MATCH, np.nan)
    poor = ~(nearby(mean_of_present(spoilt, axis=1)) < SPOILT_SHARE)
    beating = np.flatnonzero(poor & (path.evidence > 0))
    if not len(beating):
        return np.zeros_like(poor), np.zeros_like(poor)
    n_hours = math.ceil(len(block.cardiac) / block.rate_hz / LONGEST_HOUR_S)
    hour = frames.cores[:, 0] * n_hours // len(block.cardiac)
    by_hour = (beating[hour[beating] == number] for number in np.unique(hour[beating]))
    chosen = np.concatenate([part[evenly_spaced(len(part), min(len(part), MOST_FRAMES))] for part in by_hour])
    sample, first = frames.take(chosen), path.take(chosen)
    # Whitened anew, since the first heartbeat's spectrum need not suit the second.
    second, _, evidence, _ = two_passes(Matcher(replace(sample, white=whitened(_without(sample, first), sample.live))))
    like_a_heart = (second.unevenness > LEAST_UNEVENNESS) & (second.period < LONGEST_DOUBTFUL_PERIOD)
    like_a_heart &= np.array(list(map(_locking, first.places, second.places))) < MOST_LOCKING
    evidence = np.where(like_a_heart & ~_at_breath_pace(block, second.period), evidence.clip(0, MOST_EVIDENCE), 0)
    first_size, second_size = (np.linalg.norm(_mean_beats(sample, beats, REACH), axis=1) for beats in (first, second))
    count, total, of_large = (
        np.bincount(hour[chosen], weights, n_hours)[hour]
        for weights in (None, evidence, evidence * (second_size > LEAST_SIZE * first_size))
    )
    suspected = total > SUSPECT_EVIDENCE
    return suspected, poor & suspected & (2 * of_large > total) & (total > CERTAIN_EVIDENCE * count)


def _without(frames: Frames, path: Path) -> Floats:
    """The frames less their mean beat at each beat, shifted by its fraction of a sample."""
    mean_beats = _mean_beats(frames, path, BEAT_REACH) * tukey(2 * BEAT_REACH + 1, 0.5)
    frame, beat = np.nonzero(path.weights)
    late = (path.places - path.samples)[frame, beat, None]
    around = (path.samples[frame, beat, None] + np.arange(-BEAT_REACH, BEAT_REACH + 1)).clip(0, LENGTH - 1)
    waves = mean_beats[frame] - late * np.gradient(mean_beats, axis=1)[frame]
    laid = np.bincount((around + LENGTH * frame[:, None]).ravel(), waves.ravel(), frames.scaled.size)
    return (frames.scaled - laid.reshape(-1, LENGTH).astype(np.float32)) * frames.live


def _at_breath_pace(block: Conditioned, period: Floats) -> Bools:
    """Breathing jolts a bed once or twice in each cycle of the strongest slow wave, however irregular that is."""
    size = min(len(block.slow), BREATH_TICKS)
    rows = block.slow[: len(block.slow) // size * size].reshape(-1, size)
    power = (np.abs(np.fft.rfft((rows - rows.mean(axis=1, keepdims=True)) * np.hanning(size))) ** 2).sum(axis=0)
    per_tick = np.fft.rfftfreq(size)
    jolts = TICK / period / per_tick[1 + power[1:].argmax()]
    return (np.abs(jolts[:, None] / (1, 2) - 1) < BREATH_PACE).any(axis=1)


def _mean_beats(frames: Frames, path: Path, reach: int) -> Floats:
    present = path.weights > 0
    return weighted_sum(frames.scaled, path.samples, present / present.sum(axis=1, keepdims=True).clip(1), reach)


def _locking(first: Floats, second: Floats) -> float:
    """From 0 to 1: how nearly the `second` beats fall at one phase of the `first` ones' cycle."""
    first, second = first[~np.isnan(first)], second[~np.isnan(second)]
    if len(second) < LEAST_BEATS:
        return 1.0
    return float(np.abs(np.exp(2j * np.pi * np.interp(second, first, np.arange(len(first)))).mean()))
