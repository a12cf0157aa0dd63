"""Notices a second sleeper, whose heartbeat is still there once the first one's beats are taken out."""

from dataclasses import replace

import numpy as np

from precordia.bcg.conditioning import TICK, Conditioned
from precordia.bcg.frames import LENGTH, Frames
from precordia.bcg.matching import REACH, TAPER, Matcher, weighted_sum
from precordia.bcg.paths import LEAST_BEATS, Path
from precordia.bcg.search import LEAST_EVIDENCE, LONGEST_DOUBTFUL_PERIOD, two_passes
from precordia.core.arrays import Bools, Floats
from precordia.dsp.windows import evenly_spaced, row_medians

# Beats that match their mean better than this leave no room for another heart of their size.
LONE_MATCH = 0.85
LEAST_FRAMES, MOST_FRAMES = 2, 8
# A smaller heartbeat than this share of the first leaves the nearer sleeper's rate intact.
LEAST_SIZE = 0.7
# A second wave of the same heart is locked to its cycle, and a pump's knocks are more even than this.
MOST_LOCKING, LEAST_UNEVENNESS = 0.35, 0.005
BREATH_TICKS, BREATH_PACE = 120, 0.12


def has_second_heart(block: Conditioned, frames: Frames, path: Path) -> bool:
    """Whether most of a few frames, spread over the block, hold a second rhythm of about the size of the first."""
    beating = np.flatnonzero(path.evidence > 0)
    if len(beating) < LEAST_FRAMES or np.median(row_medians(path.heights[beating])) > LONE_MATCH:
        return False
    chosen = beating[evenly_spaced(len(beating), min(len(beating), MOST_FRAMES))]
    sample, first = frames.take(chosen), path.take(chosen)
    first_beats = _mean_beats(sample, first)
    frame, beat = np.nonzero(first.weights)
    around = (first.samples[frame, beat, None] + np.arange(-REACH, REACH + 1)).clip(0, LENGTH - 1)
    residual = sample.white.copy()
    np.subtract.at(residual, (frame[:, None], around), (first_beats * TAPER)[frame])
    rest = replace(sample, white=residual * sample.live)
    second, _, evidence = two_passes(Matcher(rest))
    large = np.linalg.norm(_mean_beats(rest, second), axis=1) > LEAST_SIZE * np.linalg.norm(first_beats, axis=1)
    unlocked = np.array(list(map(_locking, first.places, second.places))) < MOST_LOCKING
    like_a_heart = (second.unevenness > LEAST_UNEVENNESS) & (second.period < LONGEST_DOUBTFUL_PERIOD)
    like_a_heart &= ~_at_breath_pace(block, second.period)
    return bool(np.mean((evidence > LEAST_EVIDENCE) & large & unlocked & like_a_heart) > 0.5)


def _at_breath_pace(block: Conditioned, period: Floats) -> Bools:
    """Breathing jolts a bed once or twice in each cycle of the strongest slow wave, however irregular that is."""
    size = min(len(block.slow), BREATH_TICKS)
    rows = block.slow[: len(block.slow) // size * size].reshape(-1, size)
    power = (np.abs(np.fft.rfft((rows - rows.mean(axis=1, keepdims=True)) * np.hanning(size))) ** 2).sum(axis=0)
    per_tick = np.fft.rfftfreq(size)
    jolts = TICK / period / per_tick[1 + power[1:].argmax()]
    return (np.abs(jolts[:, None] / (1, 2) - 1) < BREATH_PACE).any(axis=1)


def _mean_beats(frames: Frames, path: Path) -> Floats:
    present = path.weights > 0
    return weighted_sum(frames.white, path.samples, present / present.sum(axis=1, keepdims=True).clip(1), REACH)


def _locking(first: Floats, second: Floats) -> float:
    """From 0 to 1: how nearly the `second` beats fall at one phase of the `first` ones' cycle."""
    first, second = first[~np.isnan(first)], second[~np.isnan(second)]
    if len(second) < LEAST_BEATS:
        return 1.0
    return float(np.abs(np.exp(2j * np.pi * np.interp(second, first, np.arange(len(first)))).mean()))
