"""What the clinical values are measured from, and where they are collected."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from precordia.core.arrays import Bools, Floats
from precordia.cpet.averaging import FINAL_S, Averager, Trends, trends_of
from precordia.cpet.cleaning import without_errant_rows
from precordia.cpet.data import ExerciseTest
from precordia.cpet.leaks import Leak, find_leak, working_averages
from precordia.cpet.phases import Phases, resting_rows
from precordia.cpet.protocols import INTERVALS, Protocol
from precordia.cpet.sensors import Fault

MIN_REST_S = 20.0
# A channel that holds under a third of this last stretch of the exercise has missed the peak.
ENDING_S = 45.0
NO_REST = "no rest was recorded"


@dataclass(frozen=True, eq=False)
class Exercise:
    """`test` is the whole recording without its `faults`. `averages` are of the exercise, without errant rows."""

    test: ExerciseTest
    faults: tuple[Fault, ...]
    phases: Phases
    protocol: Protocol
    averages: Averager

    @property
    def end_s(self) -> float:
        return float(self.averages.test.time_s[-1])

    @cached_property
    def trends(self) -> Trends:
        return trends_of(self.averages.test)

    @cached_property
    def working(self) -> Averager:
        return working_averages(self.test, self.phases)

    @cached_property
    def leak(self) -> Leak | None:
        start_s = float(self.averages.test.time_s[0])
        return None if self.protocol.name == INTERVALS else find_leak(self.working, self.phases, start_s, self.end_s)

    @cached_property
    def rest(self) -> Averager | None:
        at_rest = resting_rows(self.test, self.phases)
        return Averager(without_errant_rows(self.test.rows(at_rest))) if at_rest.any() else None

    def at_rest(self, column: str) -> float:
        """The mean of the last two minutes of rest."""
        if self.rest is None or self.rest.duration_s < MIN_REST_S:
            return np.nan
        return self.rest.last(column, min(FINAL_S, self.rest.duration_s))

    def lacks_power(self, times_s: Floats) -> Bools:
        covered = [fault.covers(times_s) for fault in self.faults if fault.column == "power_w"]
        return np.any([np.zeros(len(times_s), bool), *covered], axis=0)

    def why_not(self, column: str, otherwise: str) -> str:
        return otherwise if column in self.test.columns else "not recorded"


@dataclass(frozen=True)
class Values:
    """For each of `features` that is NaN, `unmeasured` gives the reason."""

    features: dict[str, float]
    unmeasured: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def __getitem__(self, name: str) -> float:
        return self.features[name]

    def put(self, reason: str, **values: float) -> None:
        for name, value in values.items():
            self.features[name] = float(value)
            if np.isnan(value):
                self.unmeasured[name] = reason

    def withhold(self, reason: str, *names: str) -> None:
        self.put(reason, **dict.fromkeys(names, np.nan))


def is_lost_at_end(averages: Averager, column: str) -> bool:
    return bool(np.isnan(averages.last(column, ENDING_S)))
