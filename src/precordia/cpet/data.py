"""One exercise test as a cart recorded it."""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from precordia.core.arrays import Floats, mean_by_group, read_only
from precordia.core.errors import InputError, listing

PHASES = ("rest", "warmup", "exercise", "recovery")
REST, WARMUP, EXERCISE, RECOVERY = range(len(PHASES))
GASES = ("vo2_ml_min", "vco2_ml_min", "ve_l_min")
ERGOMETERS = ("cycle", "treadmill")
MAX_DURATION_S = 4 * 3600
SUBJECT_RANGES = {"age": (3, 115), "height": (80, 240), "weight": (12, 400)}
# Names, their units and what is possible in them.
LUNG_FUNCTION = {"fev1": ("L", 0.2, 9.0), "mvv": ("L/min", 8.0, 350.0)}


@dataclass(frozen=True, eq=False, repr=False)
class ExerciseTest:
    """A row for each breath, or for each interval that the cart averaged; a row ends at its time.

    `columns` holds `time_s`, the three `GASES` and whatever else was recorded, such as `hr_bpm`. Its `phase`
    indexes `PHASES`. `subject` may hold age (years), sex ('female' or 'male'), height (cm) and weight (kg).
    `dates` are the days that the file's test date can mean: 02/03/2024 has two. `lung_function` may hold
    the `fev1` (L) and `mvv` (L/min) that the file states.
    Rows are put in order of time, and those that share a stamp are averaged.
    """

    columns: Mapping[str, Floats]
    subject: Mapping[str, Any] = field(default_factory=dict)
    ergometer: str | None = None
    notes: tuple[str, ...] = ()
    dates: tuple[datetime.date, ...] = ()
    lung_function: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if lacking := [name for name in ("time_s", *GASES) if name not in self.columns]:
            raise InputError(f"An exercise test needs the columns {listing(lacking)}.")
        try:
            table = np.column_stack([np.asarray(values, dtype=float) for values in self.columns.values()])
        except (TypeError, ValueError) as error:
            raise InputError("The columns of an exercise test must be numbers, all of one length.") from error
        time_s = np.asarray(self.columns["time_s"], dtype=float)
        if not len(time_s) or not np.ptp(time_s) <= MAX_DURATION_S:
            raise InputError(f"An exercise test needs a time for every row, within {MAX_DURATION_S // 3600} hours.")
        if self.ergometer not in (None, *ERGOMETERS):
            raise InputError(f"The ergometer is '{self.ergometer}'. Choose from: {listing(ERGOMETERS)}.")
        _check_subject(self.subject)
        table[np.isinf(table)] = np.nan
        if (np.diff(time_s) <= 0).any():
            phase = np.nan_to_num(self.columns.get("phase", np.zeros(len(time_s))), nan=-1)
            moments, moment_of_row = np.unique(np.column_stack([time_s, phase]), axis=0, return_inverse=True)
            table = mean_by_group(table, moment_of_row, len(moments))
        columns = {name: read_only(values.copy()) for name, values in zip(self.columns, table.T, strict=True)}
        object.__setattr__(self, "columns", columns)

    __iter__ = None  # Columns go by name, so NumPy and pandas must not take a test for a sequence.

    def __getitem__(self, name: str) -> Floats:
        """A column; all NaN if the cart did not record it."""
        return self.columns[name] if name in self.columns else np.full(len(self.time_s), np.nan)

    def __repr__(self) -> str:
        return f"<Exercise test of {self.duration_s:g} s: {', '.join(self.columns)}>"

    @property
    def time_s(self) -> Floats:
        return self.columns["time_s"]

    @property
    def date(self) -> datetime.date | None:
        """The day of the test, if the file leaves no doubt of it."""
        return self.dates[0] if len(self.dates) == 1 else None

    @property
    def duration_s(self) -> float:
        return float(self.time_s[-1] - self.time_s[0])

    @cached_property
    def interval_s(self) -> float:
        """The usual time from one row to the next."""
        return float(np.median(np.diff(self.time_s))) if len(self.time_s) > 1 else 1.0

    def rows(self, which: Any) -> Self:
        return replace(self, columns={name: values[which] for name, values in self.columns.items()})

    def with_columns(self, **columns: Floats) -> Self:
        return replace(self, columns={**self.columns, **columns})

    def to_frame(self) -> pd.DataFrame:
        """A table that `read` takes back."""
        frame = pd.DataFrame(dict(self.columns))
        return frame.assign(phase=frame["phase"].map(dict(enumerate(PHASES)))) if "phase" in frame else frame


def clock(time_s: float) -> str:
    """Minutes and seconds."""
    minutes, seconds = divmod(round(abs(time_s)), 60)
    return f"{'-' if time_s <= -0.5 else ''}{minutes}:{seconds:02d}"


def _check_subject(subject: Mapping[str, Any]) -> None:
    for role, value in subject.items():
        if role == "sex":
            if value not in ("female", "male"):
                raise InputError(f"The sex is '{value}'. Give 'female' or 'male'.")
        elif role not in SUBJECT_RANGES:
            raise InputError(f"An exercise test has no use for '{role}'. Give age, sex, height or weight.")
        elif not is_possible(role, value):
            low, high = SUBJECT_RANGES[role]
            raise InputError(f"The {role} is {value}, not from {low} to {high}. Give years, cm and kg.")


def is_possible(role: str, value: Any) -> bool:
    low, high = SUBJECT_RANGES[role]
    return isinstance(value, int | float | np.number) and bool(low <= value <= high)
