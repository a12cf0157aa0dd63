"""The beats of one block. They are marked at the same point of each frame's beat, which need not be J."""

from dataclasses import dataclass

import numpy as np

from precordia.bcg.breathing import is_breathing
from precordia.bcg.conditioning import Conditioned
from precordia.bcg.doubts import Doubt
from precordia.bcg.frames import cut_frames
from precordia.bcg.harmonics import harmonic_beats
from precordia.bcg.machines import machine_frames
from precordia.bcg.matching import REACH, Matcher, sharpened, snippets, weighted_sum
from precordia.bcg.paths import nearby
from precordia.bcg.search import SMOOTH_HZ, search_frames
from precordia.bcg.sleepers import second_heart
from precordia.core.arrays import Bools, Floats, Ints

MEAN_BEAT_REACH = 130
OVERLAP = 50
MOST_MATCHED_SHARE, DOUBTFUL_WEIGHT = 0.5, 0.5


@dataclass(frozen=True, eq=False)
class Detected:
    """For each beat its time, `match` (a correlation) and `frame`; for each frame its mean beats and `doubts`.

    A frame's beats may be `faint`, or too `smooth` to have waves. `shared_s` has a row of (start, end) for each frame
    that holds two heartbeats of like size.
    """

    times_s: Floats
    match: Floats
    frame: Ints
    plain_beats: Floats
    white_beats: Floats
    faint: Bools
    smooth: Bools
    doubts: Ints
    shared_s: Floats


def detect(block: Conditioned, start_s: float) -> Detected:
    """Beats by matching their waves or, where the sensor leaves none, by their harmonics."""
    frames, as_released = cut_frames(block), block.as_released
    matcher = Matcher(frames, as_released)
    search = search_frames(frames, matcher, as_released)
    marks, heights, good = search.path.samples, search.path.weights, search.good
    places = sharpened(frames, marks, heights)
    running, may_run, locked = machine_frames(frames, places, heights > 0, search.faint)
    distinct = search.clear & ~search.faint & ~locked
    mechanical = may_run & ~distinct
    if running.any():
        # Beside a machine, beats need a sleeper who is seen to breathe, or a clear rhythm of their own.
        running &= nearby(1.0 * is_breathing(block, frames.cores.mean(axis=1) / block.rate_hz)) <= 0.5
        good = good & (~running | (distinct & (nearby(1.0 * distinct) > 0.5)))[:, None]
    matched = good.any(axis=1) * np.where(search.clear, 1, DOUBTFUL_WEIGHT)
    cycles = harmonic_beats(block, frames) if matched.mean() <= MOST_MATCHED_SHARE else np.empty((len(good), 0))
    cycles[running] = np.nan
    # Only where few frames have a beat to match: otherwise the harmonics are those of a pump beside the sleeper.
    if is_harmonic := np.isfinite(cycles).any(axis=1).sum() > matched.sum():
        places, marks, good = cycles, np.nan_to_num(cycles).round().astype(int), np.isfinite(cycles)
        heights = _likeness(frames.plain, marks, good)
    samples = frames.first[:, None] + places
    weights = heights * good
    weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-9)
    plain_beats = weighted_sum(frames.plain, marks, weights, MEAN_BEAT_REACH)
    # Whitening cuts the harmonics down, and leaves nothing to align frames by.
    white_beats = plain_beats if is_harmonic else matcher.mean_beats(marks, weights, MEAN_BEAT_REACH)
    smooth = (is_harmonic | (frames.mean_frequency_hz <= SMOOTH_HZ)) & (not as_released)
    suspected, shared = (
        (np.zeros_like(smooth),) * 2 if as_released or is_harmonic else second_heart(block, frames, search.path)
    )
    in_core = good & (samples >= frames.cores[:, :1] - OVERLAP) & (samples < frames.cores[:, 1:] + OVERLAP)
    return Detected(
        start_s + samples[in_core] / block.rate_hz,
        heights[in_core],
        np.nonzero(in_core)[0],
        plain_beats,
        white_beats,
        smooth | (search.faint & (not is_harmonic)),
        smooth,
        Doubt.SECOND_SLEEPER * suspected
        | Doubt.MACHINE * mechanical
        | Doubt.UNCOUNTED_BEATS * (search.paired & ~smooth),
        start_s + frames.cores[shared] / block.rate_hz,
    )


def _likeness(rows: Floats, marks: Ints, good: Bools) -> Floats:
    """Each beat's correlation with its frame's mean beat."""
    beats = snippets(rows, marks, REACH).astype(float) * good[..., None]
    beats /= np.linalg.norm(beats, axis=2, keepdims=True) + 1e-300
    mean = beats.sum(axis=1, keepdims=True)
    return (np.vecdot(beats, mean) / (np.linalg.norm(mean, axis=2) + 1e-300)).clip(0)
