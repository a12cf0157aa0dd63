"""Channels that stick or drop out, while the others show that the test went on."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from precordia.core.arrays import Bools, Floats, Ints
from precordia.cpet.averaging import TREND_STEP_S, WINDOW_S, Averager, highest, lowest
from precordia.cpet.data import GASES, ExerciseTest, clock
from precordia.cpet.load import RAMP, SETTLED_S, held, shape_of_load
from precordia.dsp.gaps import runs

TITLES = {
    "vo2_ml_min": "VO2",
    "vco2_ml_min": "VCO2",
    "ve_l_min": "VE",
    "petco2_mmhg": "End-tidal CO2",
    "spo2_pct": "SpO2",
    "hr_bpm": "The heart rate",
    "power_w": "The power",
    "speed": "The speed",
}
MIN_ROWS = 4
# A channel that scatters by this share, and by two steps of its last digit, never repeats one value for so long.
MIN_SCATTER, FROZEN_S, SCATTER_STEP_S = 0.005, 30.0, 10.0
# A heart rate does so for a minute. It does not for longer, while VO2 moves by this share of its range.
FLAT_S, MIN_VO2_MOVE = 90.0, 0.1
# A paced rate ends in a step this small. A stuck sensor ends in a jump, or never.
PACED_STEP_BPM = 2.0
# Once the load has stood still this long, VO2 gains under the first share of its range; after a step, the second.
CAUGHT_UP_S, RAMP_GAIN, STEP_GAIN = 60.0, 0.08, 0.25


@dataclass(frozen=True)
class Fault:
    """`column` stays at `value` from `start_s` to `end_s`, and cannot be believed there."""

    column: str
    value: float
    start_s: float
    end_s: float

    @property
    def note(self) -> str:
        cause = "a stuck sensor or a paced heart" if self.column == "hr_bpm" else "a failed channel"
        return (
            f"{TITLES[self.column]} stays at {self.value:.4g} from {clock(self.start_s)} to {clock(self.end_s)}, "
            f"as with {cause}, so it was not used there."
        )

    def covers(self, times_s: Floats) -> Bools:
        return (times_s >= self.start_s) & (times_s <= self.end_s)


def find_faults(test: ExerciseTest) -> tuple[Fault, ...]:
    averages = Averager(test)
    frozen = [fault for column in (*GASES, "petco2_mmhg", "spo2_pct") for fault in _frozen(averages, column)]
    return (*frozen, *_flat_heart_rate(averages), *_failed_load(averages))


def without_faults(test: ExerciseTest, faults: Iterable[Fault]) -> ExerciseTest:
    """The three gases go together, so that their ratios stay true."""
    for fault in faults:
        columns = GASES if fault.column in GASES else (fault.column,)
        test = test.with_columns(**{name: np.where(fault.covers(test.time_s), np.nan, test[name]) for name in columns})
    return test


def without_stuck_heart_rate(test: ExerciseTest) -> ExerciseTest:
    """Keeps a flat rate that the heart is seen to leave by a small step, at any of the times that it holds it."""
    faults = list(_flat_heart_rate(Averager(test)))
    steps = ((fault.value, test["hr_bpm"][test.time_s > fault.end_s][:1] - fault.value) for fault in faults)
    paced = {value for value, step in steps if (np.abs(step) <= PACED_STEP_BPM).any()}
    return without_faults(test, (fault for fault in faults if fault.value not in paced))


def _repeats(averages: Averager, values: Floats, least_s: float) -> Iterator[Ints]:
    """The rows of each long run of one value, without the first, which was a true reading."""
    present = np.flatnonzero(~np.isnan(values))
    for start, stop in runs(np.diff(values[present]) == 0, MIN_ROWS - 1):
        if averages.weight_s[rows := present[start + 1 : stop + 1]].sum() >= least_s:
            yield rows


def _fault(test: ExerciseTest, column: str, value: float, rows: Ints) -> Fault:
    return Fault(column, float(value), float(test.time_s[rows[0]]), float(test.time_s[rows[-1]]))


def _frozen(averages: Averager, column: str) -> list[Fault]:
    test, values = averages.test, averages.test[column]
    if not (repeats := list(_repeats(averages, values, FROZEN_S))):
        return []
    others = np.delete(values, np.concatenate(repeats))
    others = others[others > 0][:: 1 + int(SCATTER_STEP_S / max(test.interval_s, 0.1))]
    if len(levels := np.unique(others)) < MIN_ROWS:
        return []
    scatters = np.median(np.abs(np.diff(others, 2))) >= max(MIN_SCATTER * levels[-1], 2 * np.diff(levels).min())
    return [_fault(test, column, values[rows[0]], rows) for rows in repeats if scatters]


def _flat_heart_rate(averages: Averager) -> Iterator[Fault]:
    test = averages.test
    heart_rate = np.where(test["hr_bpm"] > 0, test["hr_bpm"], np.nan)
    for rows in _repeats(averages, heart_rate, FLAT_S):
        vo2 = _vo2_within(averages, *test.time_s[rows[[0, -1]]])
        if highest(vo2) - lowest(vo2) >= MIN_VO2_MOVE * _vo2_range(averages):
            yield _fault(test, "hr_bpm", heart_rate[rows[0]], rows)


def _failed_load(averages: Averager) -> Iterator[Fault]:
    """A load that stops rising, or falls to 0, while VO2 goes on climbing."""
    test = averages.test
    column = "power_w" if highest(test["power_w"]) > 0 else "speed"
    load = held(test[column])
    loaded = np.flatnonzero(load > 0)
    for rows in _repeats(averages, load, FLAT_S) if len(loaded) else ():
        before, value = slice(loaded[0], rows[0]), load[rows[0]]
        start_s, end_s = test.time_s[rows[[0, -1]]]
        # A treadmill's speed is often constant, and a warm-up may have no load.
        if start_s - test.time_s[loaded[0]] < SETTLED_S or (value and column == "speed"):
            continue
        most_gain = RAMP_GAIN if not value or shape_of_load(test.time_s[before], load[before]) == RAMP else STEP_GAIN
        since_s = start_s + (CAUGHT_UP_S if value else 0)
        vo2 = _vo2_within(averages, start_s + CAUGHT_UP_S, end_s)
        if highest(vo2) - averages.around("vo2_ml_min", since_s) > most_gain * _vo2_range(averages):
            yield _fault(test, column, value, rows if value else np.r_[rows[0] - 1, rows])


def _vo2_within(averages: Averager, start_s: float, end_s: float) -> Floats:
    return averages.mean("vo2_ml_min", np.arange(start_s + WINDOW_S, end_s + 1, TREND_STEP_S))


def _vo2_range(averages: Averager) -> float:
    vo2 = averages.mean("vo2_ml_min", averages.window_ends(TREND_STEP_S))
    return highest(vo2) - lowest(vo2)
