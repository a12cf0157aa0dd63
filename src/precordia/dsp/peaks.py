"""Peaks and crossings between samples, for every beat at once. Positions are in samples, and NaN is none."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from precordia.core.arrays import Bools, Floats, Ints

TWO_NANS = np.full(2, np.nan)


@dataclass(eq=False, slots=True)
class Crossings:
    """A wave's crossings of zero in one direction: the `sample` before each, and its `position`. Both end in NaN."""

    sample: Floats
    position: Floats

    def first(self, start: Floats, stop: Floats) -> Floats:
        """The first from each `start` to its `stop`."""
        index = self.sample.searchsorted(np.floor(start))
        return np.where(self.sample[index] <= stop, self.position[index], np.nan)

    def last(self, start: Floats, stop: Floats) -> Floats:
        """The last from each `start` to its `stop`."""
        index = self.sample.searchsorted(np.fmax(stop, -1), "right") - 1
        return np.where(self.sample[index] >= np.floor(start), self.position[index], np.nan)


@dataclass(eq=False, slots=True)
class Extrema(Crossings):
    """A wave's maxima or its minima, with the `sample` at each. The `height` of a minimum counts downwards."""

    height: Floats

    def highest(self, start: Floats, stop: Floats) -> Floats:
        """The highest maximum, or lowest minimum, from each `start` to its `stop`."""
        best = self.sample.searchsorted(np.floor(start))
        rival = best + 1
        while np.count_nonzero(inside := self.sample.take(rival, mode="clip") <= stop):
            inside &= self.height.take(rival, mode="clip") > self.height.take(best, mode="clip")
            np.putmask(best, inside, rival)
            rival += 1
        return np.where(self.sample[best] <= stop, self.position[best], np.nan)


def extrema(wave: Floats) -> tuple[Extrema, Extrema]:
    """The maxima and the minima, each at the vertex of the parabola through its three samples."""
    rising = wave[1:] > wave[:-1]
    before = (rising[1:] != rising[:-1]).nonzero()[0]
    height = wave[1:][before]
    rise = height - wave[before]
    sample = np.concatenate([before + 1.0, TWO_NANS])
    position = sample - 0.5
    position[:-2] += rise / (rise + (height - wave[2:][before]))
    maxima, minima = _alternating(rising[0])
    return (
        Extrema(sample[maxima].copy(), position[maxima], height[maxima].copy()),
        Extrema(sample[minima].copy(), position[minima], -height[minima]),
    )


def zero_crossings(wave: Floats) -> tuple[Crossings, Crossings]:
    """Where the wave rises through zero, and where it falls through it."""
    positive = wave > 0
    before = (positive[1:] != positive[:-1]).nonzero()[0]
    sample, level = np.concatenate([before, TWO_NANS]), wave[before]
    position = sample.copy()
    position[:-2] += level / (level - wave[1:][before])
    falling, rising = _alternating(positive[0])
    return Crossings(sample[rising].copy(), position[rising]), Crossings(sample[falling].copy(), position[falling])


def rise_through(wave: Floats, start: Floats, stop: Floats, level: Floats, last: bool = False) -> Floats:
    """Where the wave first, or last, rises through each `level` from its `start` to its `stop`."""
    first = np.fmin(np.maximum(start, 1), len(wave)).astype(int)
    reach = stop - first
    steps = np.arange(int(np.fmax.reduce(reach, initial=0)) + 2)[:, None]
    above = wave.take(first + steps, mode="clip") > level
    through: Bools = (above[1:] > above[:-1]) & (steps[:-1] <= reach)
    sample = first + (len(through) - 1 - through[::-1].argmax(axis=0) if last else through.argmax(axis=0))
    before = wave.take(sample, mode="clip")
    rise = np.where(np.logical_or.reduce(through), wave[1:].take(sample, mode="clip") - before, np.nan)
    return sample + (level - before) / rise


def spaced_peaks(wave: Floats, distance: float) -> Ints:
    """Every local maximum above zero with no higher one nearer than `distance`."""
    rising = wave[1:] > wave[:-1]
    peaks = 1 + ((rising[:-1] > rising[1:]) & (wave[1:-1] > 0)).nonzero()[0]
    heights, beaten = wave[peaks], np.zeros(len(peaks), bool)
    for apart in range(1, len(peaks)):
        near = peaks[apart:] - peaks[:-apart] < distance
        if not np.count_nonzero(near):
            break
        later_wins = near & (heights[apart:] > heights[:-apart])
        beaten[:-apart] |= later_wins
        beaten[apart:] |= near ^ later_wins
    return peaks[~beaten]


def or_else(located: Floats, otherwise: Floats | float) -> Floats:
    return np.where(np.isnan(located), otherwise, located)


def vertex(before: Any, at: Any, after: Any) -> tuple[Any, Any]:
    """The top of the parabola through three successive values: its offset from the middle one, and its height."""
    bend = 2 * at - before - after
    offset = np.minimum(np.maximum((after - before) / np.where(bend > 0, 2 * bend, np.inf), -0.5), 0.5)
    return offset, at + offset * (after - before) / 4


def _alternating(starts_positive: bool) -> tuple[slice, slice]:
    """Among a series' changes of sign, those downwards and those upwards."""
    return slice(0 if starts_positive else 1, None, 2), slice(1 if starts_positive else 0, None, 2)
