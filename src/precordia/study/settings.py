"""What the user asked of a study."""

import math
from dataclasses import dataclass
from typing import Any

from precordia.core.errors import InputError, Remedy

MAX_REPEATS = 100


@dataclass(frozen=True)
class Settings:
    """`models` holds registry names and scikit-learn estimators; empty means the cohort's default."""

    targets: tuple[str, ...] = ()
    models: tuple[Any, ...] = ()
    positive: str | None = None
    time: str | None = None
    horizon: float | None = None
    inputs: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    baseline: str | None = None
    added: tuple[str, ...] = ()
    split: str | None = None
    test: str | None = None
    all_visits: bool = False
    portable: bool = False
    seed: int = 0
    repeats: int | None = None
    sensitivity: float | None = None
    specificity: float | None = None
    prevalence: float | None = None
    max_missed: float = 0.02

    def __post_init__(self) -> None:
        for name in ("sensitivity", "specificity", "prevalence", "max_missed"):
            share = getattr(self, name)
            if share is not None and not 0 < share < 1:
                raise InputError(f"{name} is {share:g}. Give a share between 0 and 1, such as 0.9 for 90%.")
        if self.repeats is not None and not 1 <= self.repeats <= MAX_REPEATS:
            raise InputError(f"repeats is {self.repeats}. Give a number from 1 to {MAX_REPEATS}.")
        if not 0 <= self.seed < 2**31:
            raise InputError(f"The seed is {self.seed}. Give a whole number from 0 to {2**31 - 1}.")
        if (self.time is None) != (self.horizon is None):
            lacking = "time" if self.time is None else "horizon"
            raise InputError(
                "The risk of an event needs both a time and a horizon.", Remedy(f"Give the {lacking}", lacking)
            )
        if self.horizon is not None and not 0 < self.horizon < math.inf:
            raise InputError(f"The horizon is {self.horizon:g}. Give a positive number, in the time column's unit.")
        if self.horizon is not None and self.prevalence is not None:
            remedy = Remedy("Recalibrate the model on a cohort from there, rather than move it", "prevalence")
            raise InputError("A prevalence cannot move the risk of an event to another population.", remedy)
        if self.split is not None and self.test is not None:
            raise InputError("A study takes one split.", Remedy("Name the folds alone, or the test set alone", "test"))
        if (self.split is not None or self.test is not None) and (self.repeats or 1) > 1:
            raise InputError("A split of your own is the same every time.", Remedy("Ask for just one", "repeats", "1"))
        if self.portable and self.models:
            raise InputError(
                "A portable study chooses its own model.", Remedy("Name no model, or do without it", "model")
            )


def several(value: Any) -> tuple[Any, ...]:
    """A setting that may be given as one value or as a list."""
    return tuple(value) if isinstance(value, list | tuple) else () if value is None else (value,)
