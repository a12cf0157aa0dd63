"""The beats of one block. They are marked at the same point of each frame's beat, which need not be J."""

from dataclasses import dataclass

import numpy as np

from precordia.bcg.breathing import is_breathing
from precordia.bcg.conditioning import Conditioned
from precordia.bcg.frames import cut_frames
from precordia.bcg.harmonics import harmonic_beats
from precordia.bcg.machines import machine_frames
from precordia.bcg.matching import REACH, Matcher, sharpened, snippets, weighted_sum
from precordia.bcg.paths import nearby
from precordia.bcg.search import search_frames
from precordia.bcg.sleepers import has_second_heart
from precordia.core.arrays import Bools, Floats, Ints

MEAN_BEAT_REACH = 130
OVERLAP = 50
MOST_MATCHED_SHARE, DOUBTFUL_WEIGHT = 0.5, 0.5


@dataclass(frozen=True, eq=False)
class Detected:
    """For each beat its time, `match` (a correlation) and `frame`; for each frame its mean beats, and if `faint`.

    The block is `shared` if it holds two heartbeats of like size.
    """

    times_s: Floats
    match: Floats
    frame: Ints
    plain_beats: Floats
    white_beats: Floats
    faint: Bools
    shared: bool


def detect(block: Conditioned, start_s: float) -> Detected:
    """Beats by matching their waves or, where the sensor leaves none, by their harmonics."""
    frames, as_released = cut_frames(block), block.as_released
    matcher = Matcher(frames, as_released)
    search = search_frames(frames, matcher, as_released)
    marks, heights, good = search.path.samples, search.path.weights, search.good
    places = sharpened(frames, marks, heights)
    running, locked = machine_frames(frames, places, heights > 0, search.faint)
    if running.any():
        # Beside a machine, beats need a sleeper who is seen to breathe, or a clear rhythm of their own.
        running &= nearby(1.0 * is_breathing(block, frames.cores.mean(axis=1) / block.rate_hz)) <= 0.5
        distinct = search.clear & ~search.faint & ~locked
        good = good & (~running | (distinct & (nearby(1.0 * distinct) > 0.5)))[:, None]
    matched = good.any(axis=1) * np.where(search.clear, 1, DOUBTFUL_WEIGHT)
    cycles = harmonic_beats(block, frames) if matched.mean() <= MOST_MATCHED_SHARE else np.empty((len(good), 0))
    cycles[running] = np.nan
    # Only where few frames have a beat to match: otherwise the harmonics are those of a pump beside the sleeper.
    if is_harmonic := np.isfinite(cycles).any(axis=1).sum() > matched.sum():
        places, marks, good = cycles, np.nan_to_num(cycles).round().astype(int), np.isfinite(cycles)
        heights = _likeness(frames.plain, marks, good)
    samples = frames.first[:, None] + places
    in_core = good & (samples >= frames.cores[:, :1] - OVERLAP) & (samples < frames.cores[:, 1:] + OVERLAP)
    weights = heights * good
    weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-9)
    plain_beats = weighted_sum(frames.plain, marks, weights, MEAN_BEAT_REACH)
    return Detected(
        start_s + samples[in_core] / block.rate_hz,
        heights[in_core],
        np.nonzero(in_core)[0],
        plain_beats,
        # Whitening cuts the harmonics down, and leaves nothing to align frames by.
        plain_beats if is_harmonic else matcher.mean_beats(marks, weights, MEAN_BEAT_REACH),
        search.faint & (not is_harmonic),
        not as_released and not is_harmonic and has_second_heart(block, frames, search.path),
    )


def _likeness(rows: Floats, marks: Ints, good: Bools) -> Floats:
    """Each beat's correlation with its frame's mean beat."""
    beats = snippets(rows, marks, REACH).astype(float) * good[..., None]
    beats /= np.linalg.norm(beats, axis=2, keepdims=True) + 1e-300
    mean = beats.sum(axis=1, keepdims=True)
    return (np.vecdot(beats, mean) / (np.linalg.norm(mean, axis=2) + 1e-300)).clip(0)
