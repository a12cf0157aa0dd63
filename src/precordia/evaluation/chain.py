"""Everything that is learned from one set of training visits: filling, model, calibration, decisions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from precordia.core.arrays import Floats, Ints, mean_by_group, mean_of_present, row_blocks
from precordia.core.features import Design, Feature, View
from precordia.core.privacy import MIN_PATIENTS, shareable
from precordia.core.target import Labels
from precordia.evaluation.events import uncensored
from precordia.evaluation.regression import Line
from precordia.evaluation.task import Calibrator, Rule, Task, task_of
from precordia.models.spec import ModelContext, ModelSpec
from precordia.models.state import parameter_names

MEDIAN_PATIENTS = 3_000


@dataclass(frozen=True, eq=False)
class Candidate:
    """A model made ready for one target: its unfitted estimator and the design that it sees.

    `devices` numbers each visit's device or site, for an estimator that learns across them. No decision is given for
    the `doubted` visits.
    """

    name: str
    estimator: Any
    design: Design
    view: View
    handles_missing: bool = False
    devices: Ints | None = None
    doubted: Sequence[int] = ()

    @classmethod
    def of(
        cls,
        spec: ModelSpec,
        design: Design,
        view: View,
        labels: Labels,
        seed: int,
        drift: tuple[float, ...] | None = None,
    ) -> "Candidate":
        cuts = tuple(labels.target.direction * cut for cut in labels.target.cuts)
        context = ModelContext(design.features, labels.n_classes, labels.n_patients, cuts, seed, drift)
        return cls(spec.name, spec.build(context), design, view, spec.handles_missing)


@dataclass(frozen=True, eq=False)
class Scorer:
    """A fitted estimator, the training medians that fill its missing values, and the means that explain it."""

    estimator: Any
    fill: Floats
    means: Floats
    task: Task
    handles_missing: bool = False

    def row_scores(self, rows: Floats) -> Floats:
        """Uncalibrated (row, output)."""
        return self.task.outputs(self.estimator, _filled(rows, None if self.handles_missing else self.fill))

    def scores(self, design: Design, visits: Ints) -> Floats:
        if len(blocks := row_blocks(len(visits), len(design.features))) > 1:
            return np.vstack([self.scores(design, visits[block]) for block in blocks])
        rows, owner = design.rows_of(visits)
        scores = self.row_scores(rows)
        return scores if design.visit_of_row is None else mean_by_group(scores, owner, len(visits))


@dataclass(frozen=True, eq=False)
class Chain:
    """From a design to calibrated predictions and decisions. Folds and model files use this same class."""

    model: str
    view: View
    features: tuple[Feature, ...]
    scorer: Scorer
    calibration: Calibrator
    rule: Rule

    def __post_init__(self) -> None:
        if not len({feature.name for feature in self.features}) == len(self.features) == len(self.scorer.fill):
            raise ValueError("a model's features do not match its weights")

    @property
    def scale(self) -> float:
        """What a difference between predictions is measured against: a number's spread, or 1 for probabilities."""
        return self.calibration.spread if isinstance(self.calibration, Line) else 1.0

    def predict(self, design: Design, visits: Ints) -> Floats:
        return self.calibration.apply(self.scorer.scores(design.select(self.features), visits))

    def with_typical_signals(self, design: Design) -> Design:
        design, is_signal = design.select(self.features), [feature.from_signal for feature in self.features]
        return replace(design, values=np.where(is_signal, self.scorer.means, design.values))


@dataclass(frozen=True, eq=False)
class InnerScores:
    """Training visits' calibrated inner out-of-fold answers, on which any further rule is learned."""

    visits: Ints
    predicted: Floats
    decided: np.ndarray
    loss: float

    @classmethod
    def of(cls, chain: Chain, outputs: Floats, labels: Labels, visits: Ints) -> "InnerScores":
        predicted = chain.calibration.apply(outputs)
        return cls(visits, predicted, chain.rule.decide(predicted), chain.scorer.task.loss(predicted, labels, visits))


@dataclass(frozen=True, eq=False)
class FittedChain:
    chain: Chain
    inner: InnerScores


def fit_scorer(candidate: Candidate, labels: Labels, visits: Ints, summarise: bool = True) -> Scorer:
    """Without `summarise`, its medians and means are 0 unless it needs them to score."""
    from sklearn.base import clone

    labels = uncensored(labels, candidate.design, visits)
    task, visit_weights = task_of(labels.target), labels.weights(visits)
    measurement, weighty = task.measurement(labels, visits), np.flatnonzero(visit_weights)
    rows, owner = candidate.design.rows_of(visits[weighty])
    owner = weighty[owner]
    visit_of_row = visits[owner]
    offered: dict[str, Any] = {"groups": labels.groups[visit_of_row]}
    if measurement is not None:
        offered["measurement"] = measurement[owner]
    if candidate.devices is not None:
        offered["devices"] = candidate.devices[visit_of_row]
    # Every patient weighs the same, however many visits and windows they have.
    weights = visit_weights[owner] / np.bincount(owner)[owner]
    if np.ptp(weights) or len(rows) > len(visits):
        offered["sample_weight"] = weights / weights.mean()
    fill: Floats = np.zeros(rows.shape[1])
    means = fill
    if summarise or not candidate.handles_missing:
        sample = _patient_sample(rows, offered["groups"])
        fill, means = _medians(sample), np.nan_to_num(mean_of_present(sample))
        del sample  # It is a view, and would keep the unfilled rows in memory during the fit.
    estimator, rows = clone(candidate.estimator), _filled(rows, None if candidate.handles_missing else fill)
    estimator.fit(rows, task.response(labels)[visit_of_row], **accepted_arguments(estimator, offered))
    return Scorer(estimator, fill, means, task, candidate.handles_missing)


def held_out_scores(candidate: Candidate, labels: Labels, train: Ints, test: Ints) -> Floats:
    """Uncalibrated (test visit, output), from a fit that is not kept."""
    return fit_scorer(candidate, labels, train, summarise=False).scores(candidate.design, test)


def fit_chain(candidate: Candidate, labels: Labels, visits: Ints, scored: Ints, outputs: Floats) -> FittedChain:
    """Fit on `visits` alone. Calibration and decisions are learned on the inner out-of-fold `outputs` of `scored`."""
    scorer = fit_scorer(candidate, labels, visits)
    learned = scorer.task.calibrate(outputs, labels, scored)
    chain = Chain(candidate.name, candidate.view, candidate.design.features, scorer, *learned)
    return FittedChain(chain, InnerScores.of(chain, outputs, labels, scored))


def _patient_sample(rows: Floats, groups: Ints) -> Floats:
    """A row for each of some thousand patients, with nothing that a summary would give away."""
    distinct, patient = np.unique(groups, return_inverse=True)
    step = 1 + len(distinct) // MEDIAN_PATIENTS
    if step > 1:
        rows, patient = rows[patient % step == 0], patient[patient % step == 0] // step
    n_patients = int(patient.max()) + 1
    if n_patients < len(rows):
        # Rounded, so that the means of equal values stay equal.
        rows = _filled(mean_by_group(rows, patient, n_patients), None)
    return shareable(rows, np.arange(n_patients))


def _medians(rows: Floats) -> Floats:
    """The mean of each column's middle five or six values, since the median itself is one patient's."""
    ordered, n_known = np.sort(rows, axis=0), (~np.isnan(rows)).sum(axis=0)
    from_middle = np.abs(np.arange(len(rows))[:, None] - (n_known - 1) / 2)
    return np.nan_to_num(mean_of_present(np.where(from_middle <= MIN_PATIENTS / 2, ordered, np.nan)))


def _filled(rows: Floats, fill: Floats | None) -> Floats:
    # Rounded to float32, as ONNX takes it, so that a saved tree sends every patient down the same branch.
    return (rows if fill is None else np.where(np.isnan(rows), fill, rows)).astype(np.float32).astype(float)


def accepted_arguments(estimator: Any, offered: dict[str, Any]) -> dict[str, Any]:
    from sklearn.pipeline import Pipeline

    if isinstance(estimator, Pipeline):
        steps = [(name, step) for name, step in estimator.steps if hasattr(step, "fit")]
        return {
            f"{name}__{key}": value for name, step in steps for key, value in accepted_arguments(step, offered).items()
        }
    return {key: value for key, value in offered.items() if key in parameter_names(type(estimator).fit)}
