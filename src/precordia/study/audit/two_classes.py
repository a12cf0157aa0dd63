"""A study of any task seen as one of plain classes, which is how the audit looks for shortcuts."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy.special import ndtr
from sklearn.base import BaseEstimator, ClassifierMixin, clone

from precordia.core.arrays import Floats, Ints
from precordia.core.finding import Finding
from precordia.evaluation.chain import accepted_arguments
from precordia.evaluation.heldout import HeldOut
from precordia.study.evaluation import CrossValidation


class AboveCut(ClassifierMixin, BaseEstimator):
    """A regressor, fitted to the measurement as ever, that is asked only whether it reaches `cut`."""

    def __init__(self, regressor: Any, cut: float, error_sd: float) -> None:
        self.regressor, self.cut, self.error_sd = regressor, cut, error_sd

    def fit(self, X: Floats, y: Ints, measurement: Floats, groups: Ints, sample_weight: Floats | None = None) -> Self:
        offered: dict[str, Any] = {"groups": groups} | (
            {} if sample_weight is None else {"sample_weight": sample_weight}
        )
        self.regressor_ = clone(self.regressor).fit(X, measurement, **accepted_arguments(self.regressor, offered))
        return self

    def predict_proba(self, X: Floats) -> Floats:
        return _sides(np.reshape(self.regressor_.predict(X), (-1, 1)), self.cut, self.error_sd)


def in_two_classes(study: CrossValidation) -> CrossValidation:
    """The same models and predictions. For a number, each estimate becomes a probability of reaching the median."""
    if not study.labels.target.is_number:
        return study
    labels = study.model.task.two_classes(study.labels)
    scale = labels.target.cuts[0], float(study.labels.values[labels.labelled].std())
    candidates = [replace(one, estimator=AboveCut(one.estimator, *scale)) for one in study.candidates]

    def viewed(held: HeldOut) -> HeldOut:
        predicted = _sides(held.predicted, *scale)
        return replace(held, labels=labels.only(held.labels.labelled), predicted=predicted, decided=None)

    return replace(
        study,
        by_stage=[*map(viewed, study.by_stage)],
        baselines={name: viewed(held) for name, held in study.baselines.items()},
        candidates=candidates,
        fold_labels=labels,
    )


def with_cut(finding: Finding, study: CrossValidation) -> Finding:
    """A finding made `in_two_classes`, which for a number says what they were."""
    if study.labels.n_classes:
        return finding
    above = study.model.task.two_classes(study.labels).target.trait(1)
    return replace(finding, message=f"{finding.message} The label in this check is {above}, a cut at the median.")


def few_patients_finding(study: CrossValidation) -> Finding:
    message = f"There are only {study.labels.patient_counts[0]} patients, too few for a firm claim."
    return Finding("few-events", message, study.labels.target.text)


def _sides(estimates: Floats, cut: float, error_sd: float) -> Floats:
    above = ndtr((estimates - cut) / error_sd)
    return np.concatenate([1 - above, above], axis=-1)
