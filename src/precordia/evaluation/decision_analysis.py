"""What acting on a two-class model would bring: thresholds, predictive values and net benefit."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import scipy

from precordia.core.arrays import Bools, Floats
from precordia.core.records import Record
from precordia.evaluation.conformal import conformal_quantile
from precordia.evaluation.intervals import Estimate

Aim = Literal["sensitivity", "specificity"]
N_THRESHOLDS, HIGHEST_THRESHOLD = 40, 0.8


@dataclass(frozen=True)
class OperatingPoint(Record):
    """The `threshold` for a `wanted` sensitivity or specificity, with predictive values at `prevalence`."""

    aim: Aim
    wanted: float
    threshold: float
    prevalence: float
    sensitivity: Estimate
    specificity: Estimate
    ppv: Estimate
    npv: Estimate


def threshold_for(aim: Aim, wanted: float, scores: Floats, is_positive: Bools, weights: Floats) -> float:
    """The probability from which to call a patient positive, for the wanted rate on new patients."""
    if aim == "sensitivity":
        return conformal_quantile(scores[is_positive], 1 - wanted, weights[is_positive])
    return float(np.nextafter(min(conformal_quantile(scores[~is_positive], wanted, weights[~is_positive]), 1), 2))


def decision_thresholds(scores: Floats, prevalence: float) -> Floats:
    """Evenly up to where hardly anyone's risk reaches, and at least to twice the prevalence."""
    highest = min(max(float(np.quantile(scores, 0.99)), 2 * prevalence), HIGHEST_THRESHOLD)
    return np.linspace(highest / N_THRESHOLDS, highest, N_THRESHOLDS)


def net_benefit(scores: Floats, is_positive: Bools, weights: Floats, thresholds: Floats) -> Floats:
    """True less weighted false positives per patient at each threshold (Vickers and Elkin 2006).

    `scores` is (repeat, visit).
    """
    passed = np.searchsorted(thresholds, scores, "right").ravel()
    true, false = (
        np.bincount(passed, np.tile(weights * members, len(scores)), len(thresholds) + 1)[:0:-1].cumsum()[::-1]
        for members in (is_positive, ~is_positive)
    )
    return (true - false * thresholds / (1 - thresholds)) / (len(scores) * weights.sum())


def mcnemar_p(first_right: Bools, second_right: Bools) -> float:
    """The exact two-sided test that two models are right equally often on the same patients."""
    only_first, only_second = int((first_right & ~second_right).sum()), int((second_right & ~first_right).sum())
    return min(1.0, 2 * float(scipy.special.bdtr(min(only_first, only_second), only_first + only_second, 0.5)))
