"""A sensor's clock, recovered from its time stamps, and the samples put on it.

A sensor samples on an even clock, and its stamps are that clock seen through rounding, packets and delays. So the
stamps give the rate and show where samples were lost, but a sample is moved only if they drift away for good, or if
the wave itself shows that it was sampled unevenly.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from precordia.core.arrays import Floats, Ints
from precordia.core.errors import InputError
from precordia.dsp.gaps import mask_of, runs
from precordia.dsp.stamps import follows_stamps
from precordia.io.contents import BLOCK_SAMPLES, check_lost
from precordia.io.files import Source
from precordia.io.packets import WITNESSES, lost_packets, unplaced_losses
from precordia.io.times import clock_turns_s

MARGIN_ROWS = 8192
KNOT_SPACING_S = 0.5
MIN_KNOT_STAMPS = 8
RUSH_SHARE = 0.4
EVEN_STEPS = 0.01
MAX_STEP_BACK_S = 0.5
# So many long steps in a row are a lower rate, and not losses.
SLOWER_STEPS = 32
LEAST_PLACED_SHARE = 0.5
# With this much jitter, knots are averaged with so many to either side, or it would go into the beat intervals.
SMOOTHED_JITTER_S, SMOOTHED_KNOTS = 0.04, 20
# Uneven sampling is looked for in so many first rows, with this many samples of jitter. A longer step is a gap.
KEPT_STAMPS, LEAST_UNEVEN_JITTER, UNEVEN_GAP_S = 4_000_000, 0.15, 0.12


@dataclass(frozen=True, eq=False)
class Timeline:
    """Where samples belong. A slot is a tick of the sensor's clock, whether its sample came or was lost."""

    lost_before: Ints
    lost_count: Ints
    knot_slots: Floats
    knot_times_s: Floats
    jitter_s: float
    rate_hz: float
    start_s: float
    stamps_s: Floats
    is_uneven: bool = False
    doubted_rows: Ints = field(default_factory=lambda: np.empty((0, 2), int))

    @property
    def may_hide_losses(self) -> bool:
        """Whether the stamps jitter, and either slip at once or show losses that may be the jitter's."""
        jitter, drift = self.jitter_s * self.rate_hz, self.drift(self.rate_hz)
        if jitter < LEAST_UNEVEN_JITTER or not len(self.stamps_s):
            return False
        return bool((np.abs(drift[2:] - drift[:-2]) > 0.5).any() or (jitter > 0.5 and len(self.lost_before)))

    def with_lost_packets(self, values: Floats, path: Source) -> "Timeline":
        """With the losses that the jitter hid from the survey."""
        rows, times_s = _stamped_rows(self.stamps_s)
        if not (losses := lost_packets(rows, times_s, values, self.rate_hz, self.lost_before)):
            return self._without_unplaced(rows, times_s, values, path)
        slots, times_s = losses.slots[::MIN_KNOT_STAMPS], losses.clock_s[::MIN_KNOT_STAMPS]
        timeline = _fitted(losses.before, losses.count, slots, times_s, self.jitter_s, self.stamps_s)
        return replace(timeline, doubted_rows=losses.doubted)

    def _without_unplaced(self, rows: Ints, times_s: Floats, values: Floats, path: Source) -> "Timeline":
        """With gaps for the stretches that hide losses, and the rest on an even clock, each part at its own time."""
        slots = _slots(rows, self.lost_before, self.lost_count)
        doubted = unplaced_losses(rows, times_s - slots / self.rate_hz, values, self.rate_hz, self.lost_before)
        if not len(doubted):
            return self
        is_kept = ~mask_of(doubted, len(values))[rows]
        if is_kept.mean() < LEAST_PLACED_SHARE:
            raise InputError(
                "samples were lost throughout, and the time stamps are too uneven to show how many, so the beats "
                "cannot be timed. Log the sensor's own clock or sample counter with the samples.",
                place=path,
            )
        rows, slots, times_s = rows[is_kept], slots[is_kept], times_s[is_kept]
        _, first, part = np.unique(np.searchsorted(doubted[:, 0], rows), return_index=True, return_inverse=True)
        mean_slots, means_s = (np.bincount(part, series) / np.bincount(part) for series in (slots, times_s))
        centred = slots - mean_slots[part]
        rate_hz = _slots_a_second(centred, times_s - means_s[part])
        behind = np.maximum.accumulate(np.round((means_s - means_s[0]) * rate_hz - mean_slots + mean_slots[0]))
        before, place = np.unique(np.r_[self.lost_before, rows[first[1:]] - 1], return_inverse=True)
        count = np.bincount(place, np.r_[self.lost_count, np.diff(behind)])
        ends = np.array([0, len(values) + count.sum()])
        ends_s = means_s[0] + (ends - mean_slots[0]) / rate_hz
        timeline = _fitted(before[count > 0], count[count > 0], ends, ends_s, self.jitter_s, self.stamps_s)
        return replace(timeline, doubted_rows=doubted)

    def is_sampled_unevenly(self, channels: Sequence[Floats]) -> bool:
        """Whether a channel shows that the jitter is the sensor's, as far as the stamps were kept."""
        if self.jitter_s * self.rate_hz < LEAST_UNEVEN_JITTER or not len(stamps_s := self.stamps_s):
            return False
        rises = bool((stamps_s[1:] > stamps_s[:-1]).all())
        return rises and any(follows_stamps(values[: len(stamps_s)], stamps_s) for values in channels)

    def as_sampled(self) -> "Timeline":
        """With each sample at its own stamp."""
        steps_s = np.diff(self.stamps_s)
        lost = np.where(steps_s > max(UNEVEN_GAP_S, 2 / self.rate_hz), np.round(steps_s * self.rate_hz) - 1, 0).astype(
            int
        )
        slots, start_s = np.r_[0, np.cumsum(lost + 1.0)], float(self.stamps_s[0])
        losses, times_s = (lost.nonzero()[0] + 1, lost[lost > 0]), self.stamps_s - start_s
        return Timeline(*losses, slots, times_s, 0, self.rate_hz, start_s, self.stamps_s, is_uneven=True)

    def drift(self, rate_hz: float) -> Floats:
        """How many samples late each knot is, against a steady clock of this rate."""
        late = self.knot_times_s * rate_hz - self.knot_slots
        return late - late.mean()

    def is_steady_at(self, rate_hz: float) -> bool:
        return not self.is_uneven and bool(np.abs(self.drift(rate_hz)).max() <= 0.5 + 0.5 * self.jitter_s * rate_hz)


class Survey:
    """Takes stamps as they are read and keeps only what they show, as a day of them would outweigh the samples."""

    def __init__(self, path: Source, time_of_day: bool = False, keeps_all: bool = False) -> None:
        self._path, self._time_of_day, self._keeps_all = path, time_of_day, keeps_all
        self._stamps_s, self._first_row, self._surveyed, self._turns_s = np.empty(0), 0, 0, 0.0
        self._parts: list[tuple[np.ndarray, ...]] = []
        self._kept_s: list[Floats] | None = []
        self._waiting_s: list[Floats] = []
        self._rows, self._last_s = 0, np.empty(0)

    def add(self, stamps_s: Floats) -> None:
        if self._time_of_day:
            stamps_s = self._past_midnight(stamps_s)
        self._waiting_s.append(stamps_s)
        if self._kept_s is not None and (self._keeps_all or self._rows < KEPT_STAMPS):
            self._kept_s.append(stamps_s)
        self._rows += len(stamps_s)
        # Enough is held back that the last block is never a short one.
        while self._rows - self._surveyed > BLOCK_SAMPLES + 2 * MARGIN_ROWS:
            self._survey_until(self._surveyed + BLOCK_SAMPLES)

    def timeline(self) -> Timeline | None:
        """The sensor's clock, or None if too few of the stamps differ."""
        self._survey_until(self._rows)
        if not self._parts:
            return None
        lost_before, lost_count, rows, times_s, jitters_s = map(np.concatenate, zip(*self._parts, strict=True))
        slots = _slots(rows, lost_before, lost_count)
        stamps_s = np.concatenate(self._kept_s or [np.empty(0)])
        timeline = _fitted(lost_before, lost_count, slots, times_s, float(np.median(jitters_s)), stamps_s)
        check_lost(lost_count.sum(), timeline.rate_hz, self._path)
        return timeline

    def _survey_until(self, stop: int) -> None:
        if self._waiting_s:
            self._stamps_s, self._waiting_s = np.concatenate([self._stamps_s, *self._waiting_s]), []
        stamps_s = self._stamps_s[: stop + MARGIN_ROWS - self._first_row]
        if even := _even_survey(stamps_s, self._first_row, self._surveyed, stop):
            self._parts.append(even)
            self._kept_s = None
        elif len((stamped := _stamped_rows(stamps_s))[0]) > 1:
            self._parts.append(_survey(stamped[0] + self._first_row, stamped[1], self._surveyed, stop, self._path))
        kept_from = max(0, stop - MARGIN_ROWS)
        self._stamps_s, self._first_row, self._surveyed = self._stamps_s[kept_from - self._first_row :], kept_from, stop

    def _past_midnight(self, stamps_s: Floats) -> Floats:
        """Clock times that run on where the clock starts again from zero."""
        stamps_s = stamps_s + self._turns_s
        present = np.flatnonzero(np.isfinite(stamps_s))
        earlier_s = np.r_[stamps_s[present[:1]], self._last_s][-1:]
        turns_s = clock_turns_s(np.diff(stamps_s[present], prepend=earlier_s))
        stamps_s[present] += np.cumsum(turns_s)
        self._turns_s += turns_s.sum()
        self._last_s = np.r_[self._last_s, stamps_s[present[-1:]]][-1:]
        return stamps_s


def _slots(rows: np.ndarray, lost_before: Ints, lost_count: np.ndarray) -> Floats:
    return rows + np.r_[0.0, np.cumsum(lost_count)][np.searchsorted(lost_before, rows, "right")]


def _fitted(before: Ints, count: Ints, slots: Floats, times_s: Floats, jitter_s: float, stamps_s: Floats) -> Timeline:
    """With the rate and the start that fit these knots."""
    centred, since_s = slots - slots.mean(), times_s - times_s[0]
    # Nine digits drop the noise of the arithmetic and nothing that stamps can measure.
    rate_hz = float(f"{_slots_a_second(centred, since_s):.9g}")
    start_s = float(times_s[0] - slots[0] / rate_hz)
    return Timeline(before, count.astype(int), slots, since_s, jitter_s, rate_hz, start_s, stamps_s)


def _slots_a_second(centred_slots: Floats, times_s: Floats) -> float:
    """By least squares. A dot product would wake the BLAS threads, which then spin on the cores that parse."""
    return float(np.sum(centred_slots**2) / np.sum(centred_slots * times_s))


def _even_survey(stamps_s: Floats, first_row: int, start: int, stop: int) -> tuple[np.ndarray, ...] | None:
    """What `_survey` would find, at a tenth of the cost, in a long run of stamps whose steps are all alike."""
    if len(stamps_s) < MARGIN_ROWS:
        return None
    steps_s = np.diff(stamps_s)
    shortest_s, longest_s = steps_s.min(), steps_s.max()
    if not 0 < longest_s < (1 + EVEN_STEPS) * shortest_s:
        return None
    rows = np.arange(start, stop, min(MARGIN_ROWS // 8, max(MIN_KNOT_STAMPS, round(KNOT_SPACING_S / longest_s))))
    return np.empty(0, int), np.empty(0), rows, stamps_s[rows - first_row], np.array([(longest_s - shortest_s) / 2])


def _survey(rows: Ints, times_s: Floats, start: int, stop: int, path: Source) -> tuple[np.ndarray, ...]:
    """The losses (row, count), the knots (row, time) and the jitter of the rows from `start` to `stop`."""
    steps_s, counts = np.diff(times_s), np.diff(rows)
    period_s = _first_period(rows, times_s)
    if steps_s.min() < -MAX_STEP_BACK_S or period_s <= 0:
        back = steps_s.argmin()
        raise InputError(
            f"time goes back by {-steps_s[back]:.3g} s. Sort the rows by time, or save each recording as its own file.",
            place=f"{path}, sample {rows[back + 1] + 1:,}",
        )
    packet = float(np.median(_spaced(counts)))
    lost, stalls = np.zeros(len(steps_s)), np.empty((0, 2), int)
    for _ in range(3):
        # Losses only ever make a stamp late, so the early ones measure the jitter.
        excess_s = steps_s - counts * period_s
        jitter_s = max(0.0, -float(np.percentile(_spaced(excess_s), 0.5)))
        late = np.flatnonzero(excess_s > 0.5 * period_s + jitter_s)
        if not len(late):
            break
        lost_s, stalls = _losses(times_s - rows * period_s, late, excess_s[late], packet * period_s, jitter_s)
        lost[:] = 0
        lost[late] = lost_s / period_s
        period_s = max(float(steps_s[lost == 0].sum() / counts[lost == 0].sum()), 0.5 * period_s)
    packets = np.round(lost / packet) * packet
    lost = np.where(np.abs(lost - packets) * period_s <= jitter_s, packets, np.round(lost))
    slower = runs((lost > 0) & (counts == 1) & (steps_s < UNEVEN_GAP_S), SLOWER_STEPS)
    lost[mask_of(slower, len(lost))] = 0
    inside = (rows >= start) & (rows < stop)
    gaps = np.flatnonzero((lost > 0) & inside[1:])
    stalled = mask_of(stalls, len(rows))
    trusted = inside & ~stalled if stalled.mean() < 0.5 else inside
    turns = rows[slower.ravel()]  # Each is a knot of its own.
    size = min(max(MIN_KNOT_STAMPS, round(KNOT_SPACING_S / (packet * period_s))), max(1, len(rows) // 4))
    knots = _knots(rows[trusted], times_s[trusted], np.r_[rows[gaps + 1], turns, turns + 1], size)
    return rows[gaps + 1], lost[gaps], *knots, np.array([jitter_s + (packet > 1) * period_s])


def _periods_s(rows: Ints, times_s: Floats, lag: int) -> Floats:
    """The time that a sample takes, measured across `lag` stamps at many places."""
    lag = min(lag, max(1, len(rows) // 8))
    return (_spaced(times_s[lag:]) - _spaced(times_s[:-lag])) / (_spaced(rows[lag:]) - _spaced(rows[:-lag]))


def _first_period(rows: Ints, times_s: Floats) -> float:
    """Across many stamps, which evens out jitter; from one to the next if they are exact, as losses raise the mean."""
    near_s, far_s = _periods_s(rows, times_s, 1), _periods_s(rows, times_s, 64)
    usual_s, (low_s, mean_s, high_s) = np.median(near_s), np.percentile(far_s, (25, 50, 75))
    # Rounding also gives steps of double length, but it spreads them evenly, and losses do not.
    long_s = usual_s * (1.9 if 64 * (high_s - low_s) > 1.5 * usual_s else 2.5)
    is_exact = np.mean((np.abs(near_s - usual_s) < 0.05 * usual_s) | (near_s > long_s)) > 0.995
    return float(usual_s if is_exact else mean_s)


def _stamped_rows(stamps_s: Floats) -> tuple[Ints, Floats]:
    """The rows that bring a new stamp, which are the first of each packet, and those stamps."""
    rows = np.flatnonzero(np.isfinite(stamps_s))
    times_s = stamps_s if len(rows) == len(stamps_s) else stamps_s[rows]
    if len(rows) < 2:
        return rows, times_s
    # A receiver may stamp the samples of a packet one by one, in a rush. They count as sharing a stamp.
    rush_s = max(0.0, RUSH_SHARE * float(np.median(_periods_s(rows, times_s, 256))))
    is_rushed = np.median(np.abs(_periods_s(rows, times_s, 1))) < rush_s
    new = np.abs(np.diff(times_s, prepend=-np.inf)) > (rush_s if is_rushed else 0)
    if new.all():
        return rows, times_s
    rows, times_s = rows[new], times_s[new]
    sizes = np.diff(rows, append=len(stamps_s))
    if len(rows) < 3:
        return rows[:0], times_s[:0]
    if sizes[0] < sizes[1]:  # The recording began within a packet, or within a tick of a coarse clock.
        rows, times_s, sizes = rows[1:], times_s[1:], sizes[1:]
    # Packets of unequal size show whether a stamp belongs to the first sample or to the last.
    steps_s = np.diff(times_s)
    opening, closing = (np.subtract(*np.percentile(steps_s / n, (75, 25))) for n in (sizes[:-1], sizes[1:]))
    if closing < 0.5 * opening:
        times_s = times_s - (sizes - 1) * np.median(steps_s / sizes[1:])
    return rows, times_s


def _losses(delay_s: Floats, late: Ints, excess_s: Floats, step_s: float, jitter_s: float) -> tuple[Floats, Ints]:
    """The time lost at each late step, and as rows of (start, stop) the stalls, whose stamps catch up again."""
    padded = np.pad(delay_s, WITNESSES, "edge")
    # The promptest stamps are the truest.
    before, after = (padded[late[:, None] + 1 + side + np.arange(WITNESSES)].min(axis=1) for side in (0, WITNESSES))
    # The burst after a stall needs about as many stamps to catch up as were held back.
    bursts = np.column_stack([late + 1, np.minimum(late + 2 + 2 * excess_s / step_s, len(delay_s)).astype(int)])
    soonest = np.minimum.reduceat(np.append(delay_s, np.inf), bursts.ravel())[::2]
    is_loss = np.minimum(after, soonest) - before > np.maximum(2.5 * jitter_s, 0.5 * excess_s)
    return np.where(is_loss, np.minimum(after - before, excess_s + jitter_s), 0), bursts[~is_loss]


def _knots(rows: Ints, times_s: Floats, gap_rows: Ints, size: int) -> tuple[Floats, Floats]:
    """The mean row and time of every `size` stamps or so, never across a gap."""
    if not len(rows):
        return np.empty(0), np.empty(0)
    breaks = np.searchsorted(rows, gap_rows[gap_rows <= rows[-1]])
    starts = np.union1d(np.linspace(0, len(rows), max(1, len(rows) // size), endpoint=False).astype(int), breaks)
    counts = np.diff(starts, append=len(rows))
    return np.add.reduceat(rows, starts) / counts, times_s[0] + np.add.reduceat(times_s - times_s[0], starts) / counts


def _spaced(values: np.ndarray) -> np.ndarray:
    """Enough values for a quantile. The stride is prime, so that it keeps step with no packet."""
    return values[:: 31 if len(values) > 50_000 else 1]


def evenly_sampled(values: Floats, timeline: Timeline, rate_hz: float) -> tuple[Floats, list[str]]:
    """The samples at `rate_hz`, with NaN for lost ones, and what was done to get there."""
    notes = []
    if timeline.jitter_s * rate_hz > 0.5:
        notes.append("The time stamps are uneven or shared by several samples, so sample times were rebuilt.")
    if len(timeline.doubted_rows):
        is_doubted = mask_of(timeline.doubted_rows, len(values))
        values = np.where(is_doubted, np.nan, values)
        notes.append(f"{is_doubted.sum():,} samples near lost ones cannot be placed in time, and count as gaps too.")
    if len(timeline.lost_before):
        values = _with_gaps(values, timeline.lost_before, timeline.lost_count)
        notes.append(
            f"The time stamps show {timeline.lost_count.sum():,} lost samples in {len(timeline.lost_count):,} "
            f"place(s), {timeline.lost_count.max() / rate_hz:.3g} s at the longest. They are kept as gaps."
        )
    if not timeline.is_steady_at(rate_hz):
        drift = timeline.drift(rate_hz)
        if timeline.jitter_s > SMOOTHED_JITTER_S:
            leeway = timeline.jitter_s * rate_hz / 2
            padded = np.pad(drift, SMOOTHED_KNOTS, "reflect", reflect_type="odd")
            smooth = np.convolve(padded, np.full(2 * SMOOTHED_KNOTS + 1, 1 / (2 * SMOOTHED_KNOTS + 1)), "valid")
            drift = smooth.clip(drift - leeway, drift + leeway)
        values = _resampled(values, timeline.knot_slots, drift)
        notes.append(f"The sampling drifts by {np.ptp(drift) / rate_hz:.2g} s, so it was resampled to an even rate.")
    return values, notes


def _with_gaps(values: Floats, before: Ints, counts: Ints) -> Floats:
    spread = np.full(len(values) + counts.sum(), np.nan, values.dtype)
    runs = np.diff(before, prepend=0, append=len(values))
    lengths = np.insert(runs, np.arange(1, len(runs)), counts)
    spread[np.repeat(np.arange(len(lengths)) % 2 == 0, lengths)] = values
    return spread


def _resampled(values: Floats, slots: Floats, drift: Floats) -> Floats:
    """Cubic interpolation, since a straight line would blunt a pulse at camera rates."""
    first, last = (drift[[1, -1]] - drift[[0, -2]]) / (slots[[1, -1]] - slots[[0, -2]])
    drift = np.r_[drift[0] - first * slots[0], drift, drift[-1] + last * (len(values) - slots[-1])]
    slots, drift = np.r_[0, slots, len(values)], drift - drift[0]
    even = np.empty(max(1, round(len(values) + drift[-1])), values.dtype)
    due = np.maximum.accumulate(slots + drift)
    for start in range(0, len(even), BLOCK_SAMPLES):
        wanted = np.arange(start, min(start + BLOCK_SAMPLES, len(even)))
        position = wanted - np.interp(wanted, due, drift)
        left = np.floor(position).astype(int)
        x = position - left
        a, b, c, d = (values.take(left + offset, mode="clip").astype(float) for offset in (-1, 0, 1, 2))
        with np.errstate(invalid="ignore"):
            cubic = b + 0.5 * x * (c - a + x * (2 * a - 5 * b + 4 * c - d + x * (3 * (b - c) + d - a)))
            straight = b + x * (c - b)
        beside_gap = np.where(np.isnan(straight), np.where(x < 0.5, b, c), straight)
        even[wanted] = np.where(np.isnan(cubic), beside_gap, cubic)
    return even
