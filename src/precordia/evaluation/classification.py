"""The task of telling classes apart."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import scipy

from precordia.core.arrays import Bools, Floats, Ints, softmax
from precordia.core.target import Labels, Target
from precordia.evaluation.calibration import Calibration, log_loss, log_of
from precordia.evaluation.conformal import DecisionRule, decisions
from precordia.evaluation.intervals import Z_95, Scores, estimates, with_variance
from precordia.evaluation.metrics import METRICS, weighted_metrics

# The saved model learns from a quarter more patients than any fold's, so its AUROC lies more often above than below.
AUROC_LEAN = 0.22
CHANCE_AUROC = 0.5
# With fewer patients called positive, some resamples and fits call nobody, and no interval for precision covers.
FEW_PATIENTS = 15
MIN_CALLED_FOR_PRECISION = 10
UNCERTAIN_REASON = "more than one class remains possible"


@dataclass(frozen=True)
class Classification:
    """Predictions are (visit, class) probabilities, and decisions the classes that remain possible. See `Task`."""

    n_classes: int
    name: ClassVar[str] = "classes"
    metrics: ClassVar[tuple[str, ...]] = METRICS
    cut_metrics: ClassVar[tuple[str, ...]] = ("sensitivity", "specificity", "f1")
    headline: ClassVar[str] = "auroc"
    naive: ClassVar[str] = "prevalence"

    def response(self, labels: Labels) -> Ints:
        return labels.codes

    def truth(self, labels: Labels) -> np.ndarray:
        return labels.codes

    def measurement(self, labels: Labels, visits: Ints) -> Floats | None:
        return None if labels.measurement is None else labels.measurement[visits]

    def two_classes(self, labels: Labels) -> Labels:
        return labels

    def outputs(self, estimator: Any, rows: Floats) -> Floats:
        if hasattr(estimator, "predict_proba"):
            scores = np.asarray(estimator.predict_proba(rows), dtype=float)
        else:
            margins = np.asarray(estimator.decision_function(rows), dtype=float)
            scores = softmax(np.column_stack([np.zeros(len(rows)), margins]) if margins.ndim == 1 else margins)
        if scores.shape[1] == self.n_classes:
            return scores
        # The training patients lacked a class, as one site or one block of ids may.
        return scores[:, : len(estimator.classes_)] @ np.eye(self.n_classes)[estimator.classes_]

    def calibrate(
        self, outputs: Floats, labels: Labels, visits: Ints, prior_weight: float = 1.0
    ) -> tuple[Calibration, DecisionRule]:
        codes, weights = labels.codes[visits], labels.weights(visits)
        calibration = Calibration.fit(outputs, codes, prior_weight, weights)
        return calibration, DecisionRule.fit(calibration.apply(outputs), codes, weights)

    def loss(self, predicted: Floats, labels: Labels, visits: Ints) -> float:
        return log_loss(predicted, labels.codes[visits], labels.weights(visits))

    def margins(self, predicted: Floats) -> Floats:
        logs = log_of(predicted)
        return logs - logs.mean(axis=-1, keepdims=True)

    def residuals(self, predicted: Floats, labels: Labels, visits: Ints) -> Floats:
        return np.eye(self.n_classes)[labels.codes[visits]] - predicted

    def beats_chance(self, scores: Scores) -> bool:
        return scores["auroc"].low > CHANCE_AUROC

    def constant(self, labels: Labels) -> Floats:
        return labels.class_shares

    def undecided(self, shape: tuple[int, ...]) -> tuple[Floats, Bools]:
        return np.full((*shape, self.n_classes), np.nan), np.zeros((*shape, self.n_classes), dtype=bool)

    def either(self, decided: Bools, other: Bools) -> Bools:
        return decided | other

    def measure(self, predicted: Floats, labels: Labels, visits: Ints, weights: Floats) -> Floats:
        return weighted_metrics(predicted, labels.codes[visits], weights)

    def intervals(self, values: Floats, draws: Floats, labels: Labels, refitted: bool, is_constant: bool) -> Scores:
        # One answer for everyone has learned nothing, and its AUROC is exactly a half.
        if is_constant:
            return estimates(METRICS, values, draws, refitted=False)
        draws = _with_students_t(draws, labels, refitted)
        lean = AUROC_LEAN * (np.array(METRICS) == "auroc")
        scores = estimates(METRICS, values, draws, refitted, trials=_trials(labels.patient_counts), lean=lean)
        # With nothing to learn, cross-validation scores below chance, which the saved model will not.
        if refitted and scores["auroc"].high < CHANCE_AUROC:
            scores["auroc"] = replace(scores["auroc"], high=CHANCE_AUROC)
        if self.n_classes == 2:
            others, cases = labels.patient_counts
            n_called = cases * scores["sensitivity"].value + others * (1 - scores["specificity"].value)
            if min(n_called, cases) < MIN_CALLED_FOR_PRECISION:
                scores["precision"] = replace(scores["precision"], low=0.0, high=1.0)
        return scores

    def gains(self, values: Floats, draws: Floats, labels: Labels, refitted: bool) -> Scores:
        draws = _with_students_t(draws, labels, refitted)
        return estimates(METRICS, values, draws, refitted, least=-1.0, trials=_trials(labels.patient_counts))

    def table(
        self, target: Target, predicted: Floats, decided: Bools, truth: Ints | None
    ) -> tuple[Ints, dict[str, np.ndarray]]:
        shown = target.shown_classes
        visit, place = np.divmod(np.arange(len(predicted) * len(shown)), len(shown))
        code = shown[place]
        return visit, {
            "class": np.array(target.classes, dtype=object)[code],
            **({} if truth is None else {"truth": (truth[visit] == code).astype(int)}),
            "probability": predicted[visit, code],
            "decision": decisions(decided)[visit, code],
        }

    def doubts(self, decided: Bools) -> dict[int, str]:
        return dict.fromkeys(np.flatnonzero(decided.sum(axis=1) > 1).tolist(), UNCERTAIN_REASON)


def _with_students_t(draws: Floats, labels: Labels, refitted: bool) -> Floats:
    """The variance of a ranking is learned from the rarest class. A study's widening allows for all but the fewest."""
    n_rarest = max(labels.patient_counts[labels.patient_counts > 0].min(), 2)
    if refitted and n_rarest >= FEW_PATIENTS:
        return draws
    enlarged = n_rarest / (n_rarest - 1) * (scipy.special.stdtrit(n_rarest - 1, 0.975) / Z_95) ** 2
    return with_variance(draws, (enlarged - 1) * draws.var(axis=0) * np.isin(METRICS, ("auroc", "auprc")))


def _trials(class_counts: Ints) -> Floats:
    """For each metric, how many independent successes a perfect score amounts to."""
    counts = class_counts[class_counts > 0]
    everyone, balanced = counts.sum(), len(counts) ** 2 / (1 / counts).sum()
    negatives, positives = counts if len(class_counts) == len(counts) == 2 else (balanced, balanced)
    # Ranking every pair rightly is harder than calling every patient rightly, though pairs are far from independent.
    ranked = 12 + balanced * everyone / 16
    trials = {
        "auroc": ranked,
        "auprc": ranked * positives / max(everyone, positives),
        "brier": everyone,
        "accuracy": everyone,
        "balanced_accuracy": balanced,
        "specificity": negatives,
    }
    return np.array([trials.get(name, positives) for name in METRICS], dtype=float)
