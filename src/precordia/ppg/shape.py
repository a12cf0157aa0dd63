"""Shape indices of each beat. Heights are shares of the beat's own, above a line from its onset to the next."""

import numpy as np

from precordia.core.arrays import Floats
from precordia.dsp.gaps import touches
from precordia.dsp.peaks import or_else
from precordia.dsp.smoothing import sample_at
from precordia.dsp.windows import ranked
from precordia.ppg.block_beats import BlockBeats
from precordia.ppg.fiducials import POINTS, find_fiducials, lacks_notch
from precordia.ppg.mean_beat import BeatSums, beat_sums
from precordia.ppg.timing import shows_variability, tangent_feet
from precordia.ppg.trace import Trace

WIDTH_LEVELS = (25, 50, 75)
WIDTH_HEIGHTS = np.reshape(WIDTH_LEVELS, (-1, 1, 1, 1)) / 100
SHAPE_FEATURES = (
    "crest_time_ms",
    "systolic_time_ms",
    "diastolic_time_ms",
    *(f"width_{level}_ms" for level in WIDTH_LEVELS),
    "systolic_area_ms",
    "diastolic_area_ms",
    "area_ratio",
    "max_slope_per_s",
    "notch_height",
    "peak_delay_ms",
    "stiffness_index_per_s",
    "reflection_index",
    "augmentation_index",
    *(f"{wave}_a_ratio" for wave in "bcde"),
    "ageing_index",
)
# The points and indices that a pulse with no notch does not have.
OF_NOTCH = (
    "notch_s",
    "diastolic_peak_s",
    *(name for name in SHAPE_FEATURES if "stolic" in name),
    "area_ratio",
    "notch_height",
    "peak_delay_ms",
    "stiffness_index_per_s",
    "reflection_index",
)
TIMED_POINTS = (*(point for points in POINTS for point in points if point not in ("peak", "u")), "end")
TIMES = tuple(f"{point}_s" for point in TIMED_POINTS)
# A beat is typical if it is this like its neighbours, or, in a poor block, in its better half.
TYPICAL_QUALITY = 0.8
# A cycle longer than this many usual ones hides a missed beat.
LONGEST_CYCLE = 1.7
# Systole and diastole are sampled apart, so that the notch lies on the grid.
WIDTH_GRID = np.linspace(0, 1, 24)[:, None]
TRAPEZOID = np.r_[0.5, np.ones(len(WIDTH_GRID) - 2), 0.5] / (len(WIDTH_GRID) - 1)
# An index that fewer than this share of the typical beats show comes from noise.
LEAST_SHOWING = 0.25


def blank_columns(n_beats: int) -> dict[str, np.ndarray]:
    times = {name: np.full(n_beats, np.nan) for name in (*TIMES, "foot_s", "amplitude")}
    indices = {name: np.full(n_beats, np.nan, np.float32) for name in SHAPE_FEATURES}
    return times | indices | {"typical": np.zeros(n_beats, bool)}


def describe(trace: Trace, beats: BlockBeats) -> tuple[dict[str, np.ndarray], BeatSums | None]:
    """Fiducial times and shape indices for every beat of a block, and the sums towards the mean beat."""
    if beats.faint or len(beats.u) < 2:
        return blank_columns(len(beats.u)), None
    to_next = np.concatenate([beats.u[1:] - beats.u[:-1], [np.inf]])
    points, waves = find_fiducials(trace, beats.u, beats.peak, np.minimum(to_next, beats.period))
    whole = beats.follows[1:] & (to_next < LONGEST_CYCLE * beats.period)[:-1]
    points["end"] = np.concatenate([np.where(whole, points["onset"][1:], np.nan), [np.nan]])
    positions = np.array([points[name] for name in TIMED_POINTS])
    if len(trace.faults):
        positions[touches(np.fmin(positions, beats.u), np.fmax(positions, beats.u), trace.faults)] = np.nan
        points |= zip(TIMED_POINTS, positions, strict=True)
    indices = _indices(trace, points, waves)
    typical = beats.quality >= min(TYPICAL_QUALITY, ranked(beats.quality, len(beats.u) // 2))
    typical &= indices["amplitude"] > 0
    if len(trace.spoilt):
        end = or_else(points["end"], beats.u + 0.75 * beats.period)
        typical &= ~touches(np.fmin(points["onset"], beats.u), end, trace.spoilt)
    times = dict(zip(TIMES, trace.seconds(positions), strict=True))
    foot = tangent_feet(trace, beats.u, points["onset"]) if shows_variability(trace, beats) else None
    times["foot_s"] = beats.u * np.nan if foot is None else trace.seconds(foot)
    columns = times | indices | {"typical": typical}
    if np.count_nonzero(notchless := lacks_notch(trace, points)):
        for name in OF_NOTCH:
            columns[name][notchless] = np.nan
    return columns, beat_sums(trace, points, typical)


@np.errstate(divide="ignore", invalid="ignore")
def _indices(trace: Trace, points: dict[str, Floats], waves: Floats) -> dict[str, Floats]:
    pulse, ms = trace.pulse, 1000 / trace.rate_hz
    marked = np.array([points[name] for name in ("onset", "notch", "end", "peak", "diastolic_peak", "p1", "p2")])
    onset, end, peak = points["onset"], points["end"], points["peak"]
    heights = sample_at(pulse, marked)
    foot = heights[0]
    tilt = or_else((heights[2] - foot) / (end - onset), 0.0)
    heights = heights - foot - tilt * (marked - onset)
    amplitude = heights[3]
    heights = heights / amplitude
    # (systole or diastole, point, beat)
    lengths = marked[1:3] - marked[:2]
    grid = marked[:2, None] + WIDTH_GRID * lengths[:, None]
    cycle = (sample_at(pulse, grid) - foot - tilt * (grid - onset)) / amplitude
    lengths_ms, delay_ms = lengths * ms, (points["diastolic_peak"] - peak) * ms
    areas_ms = lengths_ms * (TRAPEZOID @ cycle)
    widths_ms = lengths_ms * _shares_above(cycle)
    ratios = waves[1:] / waves[0]
    values = (
        [(peak - onset) * ms],
        lengths_ms,
        widths_ms[:, 0] + widths_ms[:, 1],
        areas_ms,
        [
            areas_ms[1] / areas_ms[0],
            (sample_at(trace.slope, points["u"]) - tilt * trace.rate_hz) / amplitude,
            heights[1],
            delay_ms,
            1000 / delay_ms,
            heights[4],
            heights[6] - heights[5],
        ],
        ratios,
        [np.subtract.reduce(ratios)],
    )
    # Single precision halves what a day of beats takes.
    return {"amplitude": amplitude} | dict(zip(SHAPE_FEATURES, np.concatenate(values, dtype=np.float32), strict=True))


def _shares_above(cycle: Floats) -> Floats:
    """(level, part, beat): the share of the time that straight lines between the points spend above each level."""
    before, after = cycle[:, :-1], cycle[:, 1:]
    above = np.maximum(before, after) - WIDTH_HEIGHTS
    above /= np.abs(after - before) + 1e-12
    return above.clip(0.0, 1.0, out=above).sum(axis=2) / above.shape[2]
