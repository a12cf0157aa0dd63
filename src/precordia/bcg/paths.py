"""The beats chosen in each frame, and what they say: is this a heart, and is every beat a whole heartbeat?"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from precordia.bcg.matching import REACH, snippets
from precordia.bcg.rhythm import LONGEST, Matches
from precordia.core.arrays import Bools, Floats, Ints, mean_of_present
from precordia.dsp.windows import row_medians

LEAST_BEATS = 6
DOUBTFUL_MATCH = (0.65, 0.85)
NEAR_FRAMES = 3
# Beats alternate when this share of them turn the trend of size, by this much (chance gives two in three), or when
# the next but one is this many times more alike than the next.
ALTERNATING_SHARE, ALTERNATING_STEP, ALTERNATING_SHAPE = 0.86, 0.1, 1.8
# One long frame decides for itself from this share.
ALTERNATING_ALONE = 0.92
# How many times more the odd intervals vary than the even ones, or the reverse, where beats are tied and where free.
TIED_CONTRAST, FREE_CONTRAST, LEAST_PAIRED_BEATS, EVEN_SPACING = 3.5, 1.8, 30, 0.15
# In samples: the error of timing a clean beat, and more than that of any clear one.
LEAST_SPREAD, FREE_SPREAD = 0.15, 1.2
# Intervals longer than this many samples are not halves of a heartbeat.
LONGEST_HALF = 85


@dataclass(frozen=True, eq=False)
class Path:
    """The chosen matches as (frame, beat), padded with NaN. `rivals` is the best other match before each."""

    places: Floats
    heights: Floats
    rivals: Floats

    @classmethod
    def through(cls, matches: Matches, chosen: Bools) -> "Path":
        order = chosen.cumsum(axis=1)
        width = max(LEAST_BEATS, order.max() + 1)
        places, heights = np.full((2, len(chosen), width), np.nan)
        filled = np.arange(width) < order[:, -1:]
        places[filled], heights[filled] = matches.places[chosen], matches.heights[chosen]
        rivals, before = np.zeros(places.size, matches.heights.dtype), order + width * np.arange(len(chosen))[:, None]
        np.maximum.at(rivals, before.ravel(), (matches.heights * ~chosen).ravel())
        return cls(places, heights, rivals.reshape(places.shape))

    def take(self, index: Bools | Ints | tuple[slice, slice]) -> "Path":
        return Path(self.places[index], self.heights[index], self.rivals[index])

    def with_frames(self, frames: Bools | Ints, other: "Path") -> "Path":
        """This path, with the rows of another in place of its `frames`."""
        if len(other.places) == len(self.places):
            return other
        width = other.places.shape[1]
        merged = np.full((3, len(self.places), max(self.places.shape[1], width)), np.nan)
        merged[..., : self.places.shape[1]] = self.places, self.heights, self.rivals
        merged[:, frames] = np.nan
        merged[:, frames, :width] = other.places, other.heights, other.rivals
        return Path(merged[0], merged[1], np.nan_to_num(merged[2]))

    @cached_property
    def samples(self) -> Ints:
        return np.nan_to_num(self.places).round().astype(int)

    @cached_property
    def weights(self) -> Floats:
        return np.nan_to_num(self.heights)

    @cached_property
    def intervals(self) -> Floats:
        intervals = np.diff(self.places)
        return np.where(intervals <= LONGEST, intervals, np.nan)

    @cached_property
    def period(self) -> Floats:
        """Each frame's median interval."""
        return row_medians(self.intervals)

    @property
    def held_out_heights(self) -> Floats:
        """Each beat's match with the mean of the others. With itself in the mean, even noise would match."""
        heights = self.heights
        total = (self.weights**2).sum(axis=1, keepdims=True)
        return heights * (total - 1) / np.sqrt(np.maximum(total**2 + heights**2 * (1 - 2 * total), 1e-6))

    @cached_property
    def unevenness(self) -> Floats:
        """The usual change from one interval to the next, as a share."""
        return row_medians(np.abs(np.diff(np.log(self.intervals))))

    @cached_property
    def evidence(self) -> Floats:
        """How far each frame's beats outmatch their rivals, times the root of their number.

        An uneven rhythm counts against weak matches, since noise is uneven, but not against strong ones, since
        atrial fibrillation is too.
        """
        heights, count = self.held_out_heights, np.count_nonzero(self.weights, axis=1)
        doubt = np.interp(row_medians(heights), DOUBTFUL_MATCH, (1.5, 0.3)) * self.unevenness
        return np.where(count >= LEAST_BEATS, (row_medians(heights - self.rivals) - doubt) * np.sqrt(count), -1)


def alternation(path: Path, white: Floats) -> tuple[Bools, Bools]:
    """The frames in which every other "beat" is a second wave of the same heartbeat, and the louder of each pair."""
    beats = snippets(white, path.samples, REACH // 2)
    present = np.where(path.weights > 0, 1, np.nan)
    steps = np.diff(np.log(np.abs(np.vecdot(beats, path.weights[:, None] @ beats)) + 1e-30) * present)
    turns = mean_of_present((1 - np.sign(steps[:, 1:] * steps[:, :-1])) / 2, axis=1)
    strict = (nearby(turns) > ALTERNATING_SHARE) | ((turns > ALTERNATING_ALONE) & (np.nansum(present, axis=1) > 40))
    in_size = strict & (row_medians(np.abs(steps)) > ALTERNATING_STEP)
    energy = np.vecdot(beats, beats)
    next_one, next_but_one = (
        row_medians((energy[:, n:] + energy[:, :-n] - 2 * np.vecdot(beats[:, n:], beats[:, :-n])) * present[:, n:])
        for n in (1, 2)
    )
    negligible = 0.02 * energy.max(axis=1) + 1e-20
    in_shape = nearby(next_one / np.maximum(next_but_one, negligible)) > ALTERNATING_SHAPE
    louder = np.pad((steps[:, :-1] > 0) & (steps[:, 1:] < 0), ((0, 0), (1, 1)))
    tied, free = _pairing(path)
    return (((in_size | in_shape) & ~free) | tied) & (
        path.period < np.minimum(LONGEST_HALF, 1.4 * nearby(path.period))
    ), louder


def _pairing(path: Path) -> tuple[Bools, Bools]:
    """The frames whose beats are tied in evenly spaced pairs, and those in which every interval clearly varies freely.

    A second wave follows its beat at a fixed delay, or halves its cycle. So every other interval is the same as the
    next but one, or as the next. Heartbeats that alternate in strength (pulsus alternans) have no such tie.
    """
    intervals = np.pad(path.intervals, ((0, 0), (0, 3)), constant_values=np.nan)
    pairs = (intervals.shape[1] - 2) // 2
    # (frame, the intervals and their changes to the next and the next but one, odd or even, pair)
    series = np.stack([intervals[:, step : step + 2 * pairs] for step in range(3)], axis=1)
    series[:, 1:] -= series[:, :1]
    rows = series.reshape(-1, pairs, 2).swapaxes(1, 2).reshape(-1, pairs)
    medians = row_medians(rows)
    spreads = np.sort(row_medians(np.abs(rows - medians[:, None])).reshape(-1, 3, 2)[:, 1:])
    least = spreads.min(axis=(1, 2))
    contrast = (spreads[..., 1] / np.maximum(spreads[..., 0], LEAST_SPREAD)).max(axis=1)
    odd, even = medians.reshape(-1, 3, 2)[:, 0].T
    # One frame's spreads are rough, so those around it decide, unless it contradicts them.
    tied = (nearby(contrast) > TIED_CONTRAST) & (contrast > FREE_CONTRAST) & (least < FREE_SPREAD)
    tied &= (np.abs(np.log(odd / even)) < EVEN_SPACING) & (np.count_nonzero(path.weights, axis=1) >= LEAST_PAIRED_BEATS)
    free = (nearby(contrast) < FREE_CONTRAST) & (nearby(least) > FREE_SPREAD) & (least > FREE_SPREAD / 2)
    return tied, free


def nearby(values: Floats) -> Floats:
    """The median over each frame and those around it."""
    around = np.arange(len(values))[:, None] + np.arange(-NEAR_FRAMES, NEAR_FRAMES + 1)
    return row_medians(np.append(values, [np.nan] * NEAR_FRAMES)[around])
