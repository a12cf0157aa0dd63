"""Predictions for visits that their model never saw, and the one scorer of them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from precordia.core.arrays import Floats, Ints, mean_of_present
from precordia.core.runner import unthreaded_libraries
from precordia.core.splits import bootstrap_weights
from precordia.core.target import Labels
from precordia.core.wording import has_interval
from precordia.evaluation.events import censoring_bands
from precordia.evaluation.intervals import REFIT_WIDENING, Estimate, Scores, with_variance
from precordia.evaluation.task import Task, task_of


@dataclass(frozen=True, eq=False, repr=False)
class HeldOut:
    """From folds, a saved model, a paper's protocol or a file: all are scored alike.

    Attributes
    ----------
    predicted, decided
        Arrays of (repeat, visit, output), as the task defines them. Only the labelled visits are scored.
    refitted
        Whether each visit also trained the models that scored the others, which widens the intervals.
    seed
        Of the bootstrap. Held-out predictions with the same labels and seed are resampled alike, and so are paired.
    folds
        (repeat, visit) numbers of the fits that made the decisions, where there were several.
    """

    labels: Labels
    predicted: Floats
    decided: np.ndarray | None = None
    refitted: bool = True
    seed: int = 0
    folds: Ints | None = None

    @classmethod
    def naive(cls, labels: Labels, repeats: int = 1, seed: int = 0) -> "HeldOut":
        """The same prediction for everyone."""
        constant = task_of(labels.target).constant(labels)
        return cls(labels, np.broadcast_to(constant, (repeats, len(labels.codes), len(constant))), None, False, seed)

    @property
    def task(self) -> Task:
        return task_of(self.labels.target)

    @cached_property
    def scores(self) -> Scores:
        """Each metric by repeat and then averaged, with a 95% interval over patients."""
        values, draws = self._resampled
        draws = with_variance(draws, self._straying)
        return self.task.intervals(values, draws, self.labels, self.refitted, self._is_constant)

    @property
    def headline(self) -> Estimate:
        return self.scores[self.task.headline]

    def gain_over(self, other: "HeldOut") -> Scores:
        """Paired differences, on the visits that `other` answers. A metric that has no interval gets none here."""
        if len(other.labels.labelled) < len(self.labels.labelled):
            return self.only(other.labels.labelled).gain_over(other)
        values, draws = (mine - theirs for mine, theirs in zip(self._resampled, other._resampled, strict=True))
        spread = with_variance(draws, self._straying + other._straying)
        return {
            name: gain
            if has_interval(self.scores[name]) and has_interval(other.scores[name])
            else replace(gain, low=-1.0, high=1.0)
            for name, gain in self.task.gains(values, spread, self.labels, self.refitted).items()
        }

    def censored_within(self, bands: Ints | None) -> Self:
        """To be scored with the chance of leaving follow-up learned within these bands of visits, if there are any."""
        return self if bands is None else replace(self, labels=replace(self.labels, censored_alike=bands))

    def as_reported(self) -> Self:
        """Under the censoring weights that a headline takes, so that a figure can be set beside one."""
        return self.censored_within(censoring_bands(self.labels, self.predicted))

    def only(self, visits: Ints) -> "HeldOut":
        return replace(self, labels=self.labels.only(visits))

    @cached_property
    def _is_constant(self) -> bool:
        scored = self.predicted[:, self.labels.labelled]
        return bool((scored == scored[0, 0]).all())

    @cached_property
    def _straying(self) -> Floats | float:
        """For each metric that turns on a cut, its variance between the folds' fits, beyond what sampling explains."""
        if self.folds is None or not self.task.cut_metrics:
            return 0.0
        visits, (values, draws) = self.labels.labelled, self._resampled
        by_fold = np.concatenate(
            [
                self.task.measure(
                    predicted, self.labels, visits, (folds == np.unique(folds)[:, None]) * self.labels.weights(visits)
                )
                for predicted, folds in zip(self.predicted[:, visits], self.folds[:, visits], strict=True)
            ]
        )
        if (n_folds := len(by_fold) / len(self.predicted)) < 2:
            return 0.0
        between = np.nan_to_num(mean_of_present((by_fold - values) ** 2)) * n_folds / (n_folds - 1)
        excess = (between - n_folds * draws.var(axis=0)).clip(0) * np.isin(self.task.metrics, self.task.cut_metrics)
        # It is already that of refitting, and so must not be widened for refitting again.
        return excess / REFIT_WIDENING ** (2 * self.refitted)

    @cached_property
    def _resampled(self) -> tuple[Floats, Floats]:
        visits, task = self.labels.labelled, self.task
        repeats = self.predicted[: 1 if self._is_constant else None, visits]

        def averaged(weights: Floats) -> Floats:
            return np.mean([task.measure(predicted, self.labels, visits, weights) for predicted in repeats], axis=0)

        return resampled(averaged, self.labels, self.seed)


def resampled(
    measure: Callable[[Floats], Floats], labels: Labels, seed: int, strata: Ints | None = None
) -> tuple[Floats, Floats]:
    """A `measure` of weights over the labelled visits: as they are, and in each draw of a bootstrap over patients."""
    visits = labels.labelled
    weights, n_draws = labels.weights(visits), 1000 if len(visits) <= 2000 else 200
    batches = bootstrap_weights(
        labels.groups[visits], (labels.strata if strata is None else strata)[visits], n_draws, seed
    )
    with unthreaded_libraries():
        return measure(weights[None])[0], np.concatenate([measure(counts * weights) for counts in batches])
