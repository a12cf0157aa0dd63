"""A task is the kind of question that a target asks. It owns its outputs, calibration, decisions and scores."""

from typing import Any, Protocol

import numpy as np

from precordia.core.arrays import Bools, Floats, Ints
from precordia.core.target import Labels, Target
from precordia.evaluation.classification import Classification
from precordia.evaluation.events import EventByHorizon
from precordia.evaluation.intervals import Scores
from precordia.evaluation.regression import Regression


class Calibrator(Protocol):
    def apply(self, outputs: Floats, /) -> Floats:
        """From an estimator's (visit, output) to what is predicted."""


class Rule(Protocol):
    def decide(self, predicted: Floats, is_doubted: Bools | bool = False, /) -> np.ndarray:
        """What can be said of each visit with 90% confidence. A prediction that `is_doubted` rules nothing out."""


class Task(Protocol):
    """`headline` is the metric that a verdict turns on, and `naive` names the baseline that ignores every input.

    `name` is that of the task's modules in `study.tasks` and `report.tasks`.
    """

    @property
    def name(self) -> str: ...
    @property
    def metrics(self) -> tuple[str, ...]: ...
    @property
    def cut_metrics(self) -> tuple[str, ...]:
        """Those that swing with where one fit happens to put its cut."""

    @property
    def headline(self) -> str: ...
    @property
    def naive(self) -> str: ...

    def response(self, labels: Labels) -> np.ndarray:
        """What an estimator is fitted to, by visit."""

    def truth(self, labels: Labels) -> np.ndarray:
        """What a predictions table shows beside the prediction, by visit. NaN where it is not known."""

    def measurement(self, labels: Labels, visits: Ints) -> Floats | None:
        """A number that rises with the class, for estimators that can learn from one. From these visits alone."""

    def two_classes(self, labels: Labels) -> Labels:
        """The labels as plain classes, for the checks that know only those. Classes stay as they are."""

    def outputs(self, estimator: Any, rows: Floats) -> Floats:
        """A fitted estimator's uncalibrated (row, output)."""

    def calibrate(
        self, outputs: Floats, labels: Labels, visits: Ints, prior_weight: float = 1.0
    ) -> tuple[Calibrator, Rule]:
        """Learn both from the out-of-fold `outputs` of these visits."""

    def loss(self, predicted: Floats, labels: Labels, visits: Ints) -> float:
        """What the choice among models minimises."""

    def margins(self, predicted: Floats) -> Floats:
        """Predictions on the scale on which effects add up."""

    def residuals(self, predicted: Floats, labels: Labels, visits: Ints) -> Floats:
        """(visit, output): how fast each visit's loss falls as that margin rises."""

    def beats_chance(self, scores: Scores) -> bool:
        """Whether these scores show that a model knows anything."""

    def constant(self, labels: Labels) -> Floats:
        """The naive baseline's one prediction."""

    def undecided(self, shape: tuple[int, ...]) -> tuple[Floats, np.ndarray]:
        """Predictions and decisions of this leading shape, as they stand for a refused visit."""

    def either(self, decided: np.ndarray, other: np.ndarray) -> np.ndarray:
        """Decisions that leave open whatever one of these two does."""

    def measure(self, predicted: Floats, labels: Labels, visits: Ints, weights: Floats) -> Floats:
        """(weighting, metric) for these visits' predictions, under weights of (weighting, visit)."""

    def intervals(self, values: Floats, draws: Floats, labels: Labels, refitted: bool, is_constant: bool) -> Scores:
        """Each metric with its 95% interval, from its bootstrap draws."""

    def gains(self, values: Floats, draws: Floats, labels: Labels, refitted: bool) -> Scores:
        """The same for paired differences of the metrics."""

    def table(
        self, target: Target, predicted: Floats, decided: np.ndarray, truth: np.ndarray | None
    ) -> tuple[Ints, dict[str, np.ndarray]]:
        """The visit of each row of a predictions table, and the columns that are this task's own."""

    def doubts(self, decided: np.ndarray) -> dict[int, str]:
        """What `reason` says of each visit whose decision is open."""


def task_of(target: Target) -> Task:
    if target.is_number:
        return Regression()
    return Classification(len(target.classes)) if target.horizon is None else EventByHorizon()
