"""The mean of the typical beats, each levelled from onset to onset and scaled to a height of 1.

Levelling needs no high-pass filter, which would bend a clip of a few beats and not a long recording.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from precordia.core.arrays import Bools, Floats
from precordia.dsp.peaks import or_else
from precordia.dsp.smoothing import derivative, sample_at
from precordia.ppg.trace import Trace

TEMPLATE_TIMES_MS = np.arange(-150, 600, 10)
CYCLE_POINTS = 64
CYCLE_PHASES = np.arange(CYCLE_POINTS) / CYCLE_POINTS
# The mean of this many beats, evenly spread over a block, stands for them all.
MOST_BEATS = 200
MOST_UNDERSHOOT = 0.1


@dataclass(frozen=True, eq=False)
class MeanBeat:
    """`template` is the pulse and its two derivatives (per second) at `TEMPLATE_TIMES_MS` from the upstroke.

    `cycle` is the pulse at `CYCLE_PHASES` of a whole cycle from its onset, which lasts `cycle_s`. NaN is unseen.
    """

    template: Floats
    cycle: Floats
    cycle_s: float

    @property
    def undershoots(self) -> bool:
        """Whether it falls well below its own foot, as a pulse does only behind a strong high-pass filter."""
        return bool(self.cycle.min() < -MOST_UNDERSHOOT)


@dataclass(frozen=True, eq=False)
class BeatSums:
    """One block's totals of every number in a `MeanBeat`, and how many beats each stands for."""

    total: Floats
    count: Floats


def beat_sums(trace: Trace, points: dict[str, Floats], typical: Bools) -> BeatSums | None:
    chosen = (typical & trace.block.owns(trace.seconds(points["u"]))).nonzero()[0]
    if not len(chosen):
        return None
    stride = -(-len(chosen) // MOST_BEATS)
    u, onset, peak, end = (points[name][chosen[::stride], None] for name in ("u", "onset", "peak", "end"))
    rate_hz, pulse, length = trace.rate_hz, trace.detail, end - onset
    feet = points["onset"][~np.isnan(points["onset"])]
    feet.sort()
    grid = u + TEMPLATE_TIMES_MS * (rate_hz / 1000)
    grid[(grid < 0) | (grid > len(pulse) - 1)] = np.nan
    positions = np.concatenate([grid, onset + CYCLE_PHASES * length, end, peak], axis=1)
    heights, n_times = sample_at(pulse, positions), len(TEMPLATE_TIMES_MS)
    tilt = or_else((heights[:, -2, None] - heights[:, n_times, None]) / length * rate_hz, 0.0)
    heights -= np.interp(positions, feet, sample_at(pulse, feet))
    slope, height = derivative(pulse, rate_hz), heights[:, -1:]
    derivatives = sample_at(slope, grid) - tilt, sample_at(derivative(slope, rate_hz), grid)
    rows = np.concatenate([heights[:, :n_times], *derivatives, heights[:, n_times:-2], length / rate_hz], axis=1)
    rows[:, :-1] /= np.where(height > 0, height, np.nan)
    unseen = np.isnan(rows)
    rows[unseen] = 0
    return BeatSums(stride * rows.sum(axis=0), stride * (len(rows) - unseen.sum(axis=0)))


def mean_beat(blocks: Iterable[BeatSums | None]) -> MeanBeat:
    n_template = 3 * len(TEMPLATE_TIMES_MS)
    total = count = np.zeros(n_template + CYCLE_POINTS + 1)
    for sums in filter(None, blocks):
        total, count = total + sums.total, count + sums.count
    mean = total / np.where(count, count, np.nan)
    return MeanBeat(mean[:n_template].reshape(3, -1), mean[n_template:-1], float(mean[-1]))
