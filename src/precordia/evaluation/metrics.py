"""Metrics under many weightings of the patients at once, which makes a bootstrap a few matrix products."""

from math import isqrt

import numpy as np
import scipy

from precordia.core.arrays import Bools, Floats, Ints

METRICS = (
    "auroc",
    "auprc",
    "brier",
    "accuracy",
    "balanced_accuracy",
    "sensitivity",
    "specificity",
    "precision",
    "f1",
)
MANY_WEIGHTINGS = 64


def weighted_metrics(probabilities: Floats, codes: Ints, weights: Floats) -> Floats:
    """(weighting, metric) for probabilities of (visit, class) and weights of (weighting, visit).

    Two classes are scored on the positive one; more, as the mean of each present class against the rest.
    """
    n_classes = probabilities.shape[1]
    truth = np.eye(n_classes)[codes]
    predicted = np.eye(n_classes)[probabilities.argmax(axis=1)]
    present = np.flatnonzero(truth.any(axis=0))
    scored = np.array([1]) if n_classes == 2 else present
    squared_error = ((probabilities - truth) ** 2).sum(axis=1) / (2 if n_classes == 2 else 1)
    sums = weights @ np.column_stack([truth, predicted, truth * predicted, (1 - truth) * predicted, squared_error])
    actual, n_predicted, hits, false_alarms = np.split(sums[:, :-1], 4, axis=1)
    total = actual.sum(axis=1)
    others = total[:, None] - actual
    with np.errstate(invalid="ignore", divide="ignore"):
        recall = hits / actual
        areas = np.mean([ranking_areas(probabilities[:, code], codes == code, weights) for code in scored], axis=0)
        by_class = (
            recall,
            1 - false_alarms / others,
            hits / np.maximum(n_predicted, 1e-12),
            2 * hits / (actual + n_predicted),
        )
    return np.column_stack(
        [
            *areas,
            sums[:, -1] / total,
            hits.sum(axis=1) / total,
            recall[:, present].mean(axis=1),
            *(values[:, scored].mean(axis=1) for values in by_class),
        ]
    )


def ranking_areas(scores: Floats, is_positive: Bools, weights: Floats) -> tuple[Floats, Floats]:
    """AUROC and average precision under each weighting. Tied scores count as one threshold."""
    # Both areas change only at the positives' scores, so the weights are first summed between those.
    thresholds = np.unique(-scores[is_positive])
    step, n_steps = np.searchsorted(thresholds, -scores), len(thresholds) + 1
    is_tied = ~is_positive & (np.append(thresholds, np.nan)[step] == -scores)
    row = step + n_steps * (~is_positive + is_tied.astype(int))
    summing = scipy.sparse.csc_array((np.ones(len(row)), row, np.arange(len(row) + 1)), (3 * n_steps, len(row)))
    gained, passed, tied = (summing @ weights.T).reshape(3, n_steps, -1)
    true, false = _running_sums(gained.copy()), _running_sums(passed + tied)
    with np.errstate(invalid="ignore", divide="ignore"):
        misordered = np.einsum("sw,sw->w", gained, false) - np.einsum("sw,sw->w", gained, tied) / 2
        precision = true / np.maximum(true + false, 1e-12)
        return 1 - misordered / (true[-1] * false[-1]), np.einsum("sw,sw->w", gained, precision) / true[-1]


def _running_sums(rows: Floats) -> Floats:
    """`cumsum(axis=0)` in place. NumPy's goes down one column at a time, which for many is three times as slow."""
    if rows.shape[1] < MANY_WEIGHTINGS:
        return rows.cumsum(axis=0, out=rows)
    block = isqrt(len(rows))
    for place in range(1, block):
        rows[place::block] += rows[place - 1 : -1 : block]
    for start in range(block, len(rows), block):
        rows[start : start + block] += rows[start - 1]
    return rows


def area_under_roc(scores: Floats, is_positive: Bools) -> float:
    return float(ranking_areas(scores, is_positive, np.ones((1, len(scores))))[0][0])


def point_metrics(probabilities: Floats, codes: Ints) -> dict[str, float]:
    return dict(zip(METRICS, weighted_metrics(probabilities, codes, np.ones((1, len(codes))))[0].tolist(), strict=True))


def auroc(probabilities: Floats, codes: Ints) -> float:
    return point_metrics(probabilities, codes)["auroc"]


def confusion_counts(probabilities: Floats, codes: Ints) -> Floats:
    """(true class, most probable class) counts for (repeat, visit, class), averaged over repeats."""
    classes = np.eye(probabilities.shape[-1])
    return classes[codes].T @ classes[probabilities.argmax(axis=-1)].mean(axis=0)
