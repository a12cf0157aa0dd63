"""The task of estimating a number."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import scipy

from precordia.core.arrays import Bools, Floats, Ints
from precordia.core.privacy import MIN_PATIENTS
from precordia.core.target import Labels, Target
from precordia.evaluation.conformal import COVERAGE, conformal_quantile
from precordia.evaluation.intervals import Estimate, Scores

METRICS = ("mae", "mean_error", "sd_error", "rmse", "r2")
# The columns of a decision: the interval, and how that visit's model follows a patient from a first reading.
LOW, HIGH, CHANGE_SLOPE, CHANGE_MARGIN = range(4)
# Each patient also trains the models that score the others. benchmarks/accuracy/estimates.py checks the coverage.
REFIT_WIDENING = 1.25
# A prior of 1 ± 0.2 on the calibration slope, so that a few dozen patients cannot make a wild correction.
SLOPE_PRECISION = 25.0
MAX_BANDS, PATIENTS_A_BAND = 10, 12
# Where some errors are exactly 0, as a non-smoker's cigarettes are, their coverage may not pay for the others'.
LEAST_MARGIN = 0.9
FAR_SPANS = 10
# Nine in ten values lie within this many standard deviations of their mean, even of a rather skewed number.
USUAL_SDS = 1.8
MIN_FOLLOWED_PATIENTS = 5
TINY = 1e-300


@dataclass(frozen=True)
class Line:
    """Estimates, rescaled. They never go below `least`, which is 0 for what was never negative in training.

    `spread` is the standard deviation of the number itself.
    """

    slope: float
    intercept: float
    least: float
    spread: float

    def apply(self, outputs: Floats) -> Floats:
        return np.maximum(self.slope * outputs + self.intercept, self.least)

    @classmethod
    def fit(cls, outputs: Floats, truth: Floats, weights: Floats, prior_weight: float = 1.0) -> "Line":
        slope, variance = weighted_slope(outputs, truth, weights)
        # Estimates that point the wrong way out of fold are noise, and reversing them would learn the noise.
        slope = max(1 + (slope - 1) / (1 + prior_weight * SLOPE_PRECISION * variance), 0.0)
        intercept = float(np.average(truth - slope * outputs, weights=weights))
        return cls(slope, intercept, 0.0 if truth.min() >= 0 else -np.inf, float(truth.std()) or 1.0)


@dataclass(frozen=True)
class IntervalRule:
    """A conformal 90% interval on errors scaled by their size at that estimate (Papadopoulos et al. 2008).

    Its half width is interpolated between the `half_widths` at the `knots`, which are estimates. From a patient's
    first reading, the estimate moves by `change_slope` times the change in the model's own, within `change_margin`.
    Those two are NaN unless enough patients had several visits. The interval of a doubted estimate also takes in
    the `usual` range of the number itself.
    """

    knots: tuple[float, ...]
    half_widths: tuple[float, ...]
    least: float
    usual: tuple[float, float]
    change_slope: float = np.nan
    change_margin: float = np.nan

    def __post_init__(self) -> None:
        if not len(self.knots) == len(self.half_widths) > 0:
            raise ValueError("an interval needs a width at each knot")

    def decide(self, predicted: Floats, is_doubted: Bools | bool = False) -> Floats:
        estimate = predicted[..., 0]
        half = np.where(np.isnan(estimate), np.nan, np.interp(estimate, self.knots, self.half_widths))
        low = np.minimum(estimate - half, np.where(is_doubted, self.usual[0], np.inf)).clip(self.least)
        high = np.maximum(estimate + half, np.where(is_doubted, self.usual[1], -np.inf))
        change_margin = np.maximum(self.change_margin, np.where(is_doubted, (high - low) / 2, 0))
        columns = low, high, self.change_slope, change_margin
        return np.stack(np.broadcast_arrays(*columns), axis=-1)

    @classmethod
    def fit(cls, estimate: Floats, labels: Labels, visits: Ints, least: float) -> "IntervalRule":
        """From the out-of-fold `estimate` of these visits."""
        truth, weights = labels.values[visits], labels.weights(visits)
        size = np.abs(estimate - truth)
        knots, sizes = _sizes_along(estimate, size, weights)
        margin = max(_margin(size / np.interp(estimate, knots, sizes), labels, visits), LEAST_MARGIN)
        mean = float(np.average(truth, weights=weights))
        reach = USUAL_SDS * float(np.sqrt(np.average((truth - mean) ** 2, weights=weights)))
        rule = cls(tuple(knots.tolist()), tuple((margin * sizes).tolist()), least, (mean - reach, mean + reach))
        first, later = labels.first_and_later(visits)
        if len(np.unique(first)) < MIN_FOLLOWED_PATIENTS:
            return rule
        moved, change = estimate[later] - estimate[first], truth[later] - truth[first]
        # The slope is about each patient's own mean, so that the luck of a first reading cannot enter it.
        x, y = (about_patient_means(values, labels, visits) for values in (estimate, truth))
        slope = max(_shrunk(*weighted_slope(x, y, weights, len(later))), 0.0)
        margin = _margin(np.abs(slope * moved - change), labels, visits[later])
        return replace(rule, change_slope=slope, change_margin=margin)


@dataclass(frozen=True)
class Regression:
    """Predictions are (visit, 1) estimates, and decisions hold `LOW` and `HIGH`. An error is estimate less truth.

    See `Task`.
    """

    name: ClassVar[str] = "number"
    metrics: ClassVar[tuple[str, ...]] = METRICS
    cut_metrics: ClassVar[tuple[str, ...]] = ()
    headline: ClassVar[str] = "mae"
    naive: ClassVar[str] = "mean"

    def response(self, labels: Labels) -> Floats:
        return labels.values

    def truth(self, labels: Labels) -> Floats:
        return labels.values

    def measurement(self, labels: Labels, visits: Ints) -> None:
        return None

    def two_classes(self, labels: Labels) -> Labels:
        """Above and below the median."""
        known = labels.values[labels.labelled]
        above_least, column = known[known > known.min()].min(initial=known.max()), labels.target.column
        cut = max(np.sort(known)[len(known) // 2], above_least)
        target = Target(labels.target.text, column, (f"{column}<{cut:g}", f"{column}>={cut:g}"), (float(cut),))
        return replace(labels, target=target, codes=target.classify(labels.values)).only(labels.labelled)

    def outputs(self, estimator: Any, rows: Floats) -> Floats:
        return np.asarray(estimator.predict(rows), dtype=float).reshape(len(rows), 1)

    def calibrate(
        self, outputs: Floats, labels: Labels, visits: Ints, prior_weight: float = 1.0
    ) -> tuple[Line, IntervalRule]:
        line = Line.fit(outputs[:, 0], labels.values[visits], labels.weights(visits), prior_weight)
        return line, IntervalRule.fit(line.apply(outputs[:, 0]), labels, visits, line.least)

    def loss(self, predicted: Floats, labels: Labels, visits: Ints) -> float:
        return float(np.average((predicted[:, 0] - labels.values[visits]) ** 2, weights=labels.weights(visits)))

    def margins(self, predicted: Floats) -> Floats:
        return predicted

    def residuals(self, predicted: Floats, labels: Labels, visits: Ints) -> Floats:
        return labels.values[visits, None] - predicted

    def beats_chance(self, scores: Scores) -> bool:
        return scores["r2"].low > 0

    def constant(self, labels: Labels) -> Floats:
        return np.average(labels.values[labels.labelled], weights=labels.weights(labels.labelled), keepdims=True)

    def undecided(self, shape: tuple[int, ...]) -> tuple[Floats, Floats]:
        return np.full((*shape, 1), np.nan), np.full((*shape, CHANGE_MARGIN + 1), np.nan)

    def either(self, decided: Floats, other: Floats) -> Floats:
        widest = np.maximum(decided, other)
        widest[..., LOW] = np.minimum(decided, other)[..., LOW]
        return widest

    def measure(self, predicted: Floats, labels: Labels, visits: Ints, weights: Floats) -> Floats:
        truth = labels.values[visits]
        error, centred = predicted[:, 0] - truth, truth - truth.mean()
        moments = weights @ np.column_stack([np.abs(error), error, error**2, centred, centred**2])
        mae, mean, square, centre, spread = moments.T / weights.sum(axis=1)
        n_patients = max(labels.visit_shares(visits).sum(), 2)
        sd = np.sqrt(np.maximum(square - mean**2, 0) * n_patients / (n_patients - 1))
        variance = spread - centre**2
        unexplained = np.divide(square, variance, out=np.ones_like(square), where=variance > 1e-12 * spread)
        return np.column_stack([mae, mean, sd, np.sqrt(square), 1 - unexplained])

    def intervals(self, values: Floats, draws: Floats, labels: Labels, refitted: bool, is_constant: bool) -> Scores:
        """Student's intervals with the bootstrap's variance, on a log scale for sizes of error and for 1 - R²."""
        reach, scores = interval_reach(labels, refitted and not is_constant), self.gains(values, draws, labels, False)
        for name in ("mae", "sd_error", "rmse", "r2"):
            value, drawn = scores[name].value, draws[:, METRICS.index(name)]
            size, sizes = (1 - value, 1 - drawn) if name == "r2" else (value, drawn)
            factor = float(np.exp(reach * np.log(np.maximum(sizes, 1e-3 * size + TINY)).std()))
            ends = (1 - size * factor, 1 - size / factor) if name == "r2" else (size / factor, size * factor)
            scores[name] = Estimate(value, *ends)
        return scores

    def gains(self, values: Floats, draws: Floats, labels: Labels, refitted: bool) -> Scores:
        halves = (interval_reach(labels, refitted) * draws.std(axis=0)).tolist()
        return {
            name: Estimate(value, value - half, value + half)
            for name, value, half in zip(METRICS, values.tolist(), halves, strict=True)
        }

    def table(
        self, target: Target, predicted: Floats, decided: Floats, truth: Floats | None
    ) -> tuple[Ints, dict[str, np.ndarray]]:
        return np.arange(len(predicted)), {
            **({} if truth is None else {"truth": truth}),
            "estimate": predicted[:, 0],
            "low": decided[:, LOW],
            "high": decided[:, HIGH],
            "decision": np.where(np.isnan(predicted[:, 0]), "refused", "estimated"),
        }

    def doubts(self, decided: Floats) -> dict[int, str]:
        return {}


def from_first_reading(
    predicted: Floats, decided: Floats, reading: Floats, first: Ints, later: Ints
) -> tuple[Floats, Floats]:
    """The `later` visits' predictions and decisions, once calibrated on the `reading` at their `first`."""
    decided = decided[..., later, :]
    moved = predicted[..., later, 0] - predicted[..., first, 0]
    estimate = reading[first] + decided[..., CHANGE_SLOPE] * moved
    decided[..., LOW], decided[..., HIGH] = (estimate + side * decided[..., CHANGE_MARGIN] for side in (-1, 1))
    return estimate[..., None], decided


def about_patient_means(values: Floats, labels: Labels, visits: Ints) -> Floats:
    """The `values` of these visits, less their patient's mean."""
    person = visits if labels.person is None else labels.person[visits]
    return values - np.bincount(person, values)[person] / np.bincount(person)[person]


def weighted_slope(x: Floats, y: Floats, weights: Floats, n_independent: float | None = None) -> tuple[float, float]:
    """The least-squares slope and its variance. By default, the weights add up to the independent observations."""
    (xx, xy), (_, yy) = np.cov(x, y, aweights=weights, bias=True)
    if xx <= 1e-18 * yy + TINY:
        return 0.0, np.inf
    freedom = max((weights.sum() if n_independent is None else n_independent) - 2, 1)
    return float(xy / xx), float(max(yy - xy**2 / xx, 0) / xx / freedom)


def _shrunk(slope: float, variance: float) -> float:
    """Towards 0, and all the way there within one standard error."""
    return slope * max(1 - variance / max(slope**2, TINY), 0.0)


def _sizes_along(estimate: Floats, size: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Knots, and the 90th percentile of the errors' `size` at each: in bands of the estimate, as far as those differ.

    No straight line will do, since a model of a skewed number is often far off at both ends.
    """
    overall = max(conformal_quantile(size, COVERAGE, weights), 1e-12)
    place, rank = (pd.DataFrame({"estimate": estimate, "size": size}).rank().to_numpy().T - 0.5) / len(size)
    band = (place * np.clip(weights.sum() // PATIENTS_A_BAND, 1, MAX_BANDS)).astype(int)
    bands = [band == number for number in np.flatnonzero(np.bincount(band, weights) >= MIN_PATIENTS)]
    # Kruskal and Wallis's statistic, which is about its degrees of freedom where all bands are alike.
    spread = sum(rows.sum() * (rank[rows].mean() - 0.5) ** 2 for rows in bands) / max(rank.var(), 1e-12)
    if len(bands) < 2 or spread <= len(bands) - 1:
        return np.zeros(1), np.array([overall])
    knots = np.array([np.average(estimate[rows], weights=weights[rows]) for rows in bands])
    sizes = np.array([conformal_quantile(size[rows], COVERAGE, weights[rows]) for rows in bands])
    sizes += (overall - sizes) * ((len(bands) - 1) / spread) ** 2
    # Errors that grow towards an end go on growing past it.
    ends, inner = [0, -1], [len(bands) // 2, len(bands) // 2 - 1]
    far_knots = knots[ends] + FAR_SPANS * (knots[ends] - knots[inner])
    far_sizes = sizes[ends] + FAR_SPANS * (sizes[ends] - sizes[inner]).clip(0)
    return np.r_[far_knots[0], knots, far_knots[1]], np.r_[far_sizes[0], sizes, far_sizes[1]]


def _margin(sizes: Floats, labels: Labels, visits: Ints) -> float:
    """The conformal quantile. In its allowance for a small sample, a patient's visits count as far as they differ."""
    weights = labels.weights(visits)
    overall, between = (
        np.cov(values, aweights=weights, bias=True)
        for values in (sizes, sizes - about_patient_means(sizes, labels, visits))
    )
    n_independent = min(weights.sum() * (overall + TINY) / (between + TINY), len(visits))
    share = COVERAGE * (1 + 1 / n_independent) / (1 + 1 / len(visits))
    return conformal_quantile(sizes, share, weights)


def interval_reach(labels: Labels, refitted: bool) -> float:
    """How many of the bootstrap's standard deviations a 95% interval spans each way."""
    n_patients = max(int(labels.patient_counts[0]), 2)
    student = float(scipy.special.stdtrit(n_patients - 1, 0.975) * np.sqrt(n_patients / (n_patients - 1)))
    return student * (REFIT_WIDENING if refitted else 1.0)
