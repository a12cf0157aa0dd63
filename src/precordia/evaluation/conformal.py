"""Class-wise conformal sets: which classes a patient could still belong to (Vovk 2012)."""

from dataclasses import dataclass

import numpy as np
import scipy

from precordia.core.arrays import Bools, Floats, Ints
from precordia.core.privacy import MIN_PATIENTS

COVERAGE = 0.9
DECISIONS = ("negative", "uncertain", "positive", "refused")


@dataclass(frozen=True)
class DecisionRule:
    """A class stays in a patient's set while its probability reaches that class's floor."""

    floors: tuple[float, ...]
    prevalence: tuple[float, ...]

    @classmethod
    def fit(cls, probabilities: Floats, codes: Ints, weights: Floats | None = None) -> "DecisionRule":
        """Floors that keep each class's own patients with probability `COVERAGE`, from out-of-fold scores."""
        weights = np.ones(len(codes)) if weights is None else weights
        members = [codes == code for code in range(probabilities.shape[1])]
        # With too few patients for this coverage, no patient can be ruled out of the class.
        floors = [
            conformal_quantile(probabilities[rows, code], 1 - COVERAGE, weights[rows])
            if (rows.sum() + 1) * (1 - COVERAGE) > 1 - 1e-9
            else 0.0
            for code, rows in enumerate(members)
        ]
        return cls(tuple(floors), tuple(float(weights[rows].sum() / weights.sum()) for rows in members))

    def decide(self, probabilities: Floats, is_doubted: Bools | bool = False) -> Bools:
        """The class that the evidence most favours is always kept, so that no set is empty."""
        evidence = probabilities / np.maximum(self.prevalence, 1e-12)
        is_favoured = evidence == evidence.max(axis=-1, keepdims=True)
        return (probabilities >= self.floors) | is_favoured | np.asarray(is_doubted)[..., None]


def conformal_quantile(values: Floats, share: float, weights: Floats) -> float:
    """The value, 0 or more, below which a new one falls with probability `share`: Weibull's quantile, with weights.

    It is read off a line through the five patients nearest to it in a normal Q-Q plot, so that it is no one's own.
    """
    order = np.argsort(values, kind="stable")
    values, weights = values[order], weights[order]
    counts = weights / weights.mean()
    shares = (counts.cumsum() - (counts - 1) / 2) / (len(values) + 1)
    share = np.clip(share, shares[0], shares[-1])
    near = np.argsort(np.abs(shares - share), kind="stable")
    near = near[: 1 + np.searchsorted(weights[near].clip(max=1).cumsum(), MIN_PATIENTS - 1e-9)]
    # About the nearest value, so that tied values come back exactly.
    x, y = scipy.special.ndtri(shares[near]) - scipy.special.ndtri(share), values[near] - values[near[0]]
    mean_x, mean_y, mean_xx, mean_xy = np.array([x, y, x * x, x * y]) @ weights[near] / weights[near].sum()
    slope = (mean_xy - mean_x * mean_y) / max(mean_xx - mean_x**2, 1e-12)
    return max(float(values[near[0]] + mean_y - slope * mean_x), 0.0)


def decisions(sets: Bools) -> np.ndarray:
    """For each class: 'negative' if ruled out, 'positive' if it alone is left, else 'uncertain'.

    An empty set stands for a patient who was refused.
    """
    return np.array(DECISIONS)[decision_codes(sets)]


def decision_codes(sets: Bools) -> Ints:
    size = sets.sum(axis=-1, keepdims=True)
    return np.where(size == 0, 3, sets * (1 + (size == 1)))
