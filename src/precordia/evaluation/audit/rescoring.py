"""The model scored again under harder terms: without an input, on blocks, forward in time, with fewer patients."""

from collections.abc import Collection, Sequence
from dataclasses import astuple, dataclass, replace
from functools import partial
from math import ceil

import numpy as np

from precordia.core.arrays import Floats, Ints
from precordia.core.records import Record
from precordia.core.runner import Runner
from precordia.core.splits import Plan, block_folds, forward_splits, subsample
from precordia.core.target import UNLABELLED, Labels
from precordia.evaluation.chain import Candidate, held_out_scores
from precordia.evaluation.crossval import Fold, cross_validate, folds_of
from precordia.evaluation.heldout import HeldOut
from precordia.evaluation.intervals import Estimate
from precordia.evaluation.metrics import METRICS, weighted_metrics

BLOCKS = 5
PERIODS = 6
LEAST_TO_LEARN_FROM = 3
TRAINING_SHARES = (0.4, 0.6, 0.8, 1.0)
CURVE_FOLDS = 15


@dataclass(frozen=True)
class LearningPoint(Record):
    patients: int
    auroc: float
    spread: float


def auroc_on_blocks(
    candidates: Sequence[Candidate], labels: Labels, order: Ints, plan: Plan, seed: int, runner: Runner
) -> Estimate | None:
    """Each fifth of `order` scored by a model of the rest; a model that lacks a class answers with the prevalence."""
    visits, numbers = labels.labelled, np.zeros((1, len(labels.codes)), dtype=int)
    numbers[0, visits] = block_folds(labels.groups[visits], order[visits], BLOCKS)
    folds, shares = folds_of(numbers, labels), labels.class_shares
    training = {fold: labels.only(fold.train) for fold in folds}
    able = [fold for fold in folds if training[fold].patient_counts.min() >= LEAST_TO_LEARN_FROM]
    if not able:
        return None
    label = f"{labels.target.text}: scoring contiguous blocks"
    probabilities = cross_validate(candidates, labels, able, plan, seed, runner, label).procedure.predicted
    for fold in folds:
        # Leaving out a block of cases makes them rarer in training, which alone would rank that block last.
        corrected = probabilities[0, fold.test] * shares / training[fold].class_shares if fold in able else shares[None]
        probabilities[0, fold.test] = corrected / corrected.sum(axis=1, keepdims=True)
    return HeldOut(labels, probabilities, seed=seed).as_reported().headline


def without_inputs(
    candidates: Sequence[Candidate],
    sources: Collection[str],
    labels: Labels,
    folds: Sequence[Fold],
    plan: Plan,
    seed: int,
    runner: Runner,
) -> HeldOut:
    """The same procedure with these inputs the same for everyone, which any estimator can take."""
    blanked = []
    for candidate in candidates:
        is_blanked = np.array([feature.source in sources for feature in candidate.design.features])
        design = replace(candidate.design, values=np.where(is_blanked, 0.0, candidate.design.values))
        blanked.append(replace(candidate, design=design))
    label = f"{labels.target.text}: scoring without an input"
    return cross_validate(blanked, labels, folds, plan, seed, runner, label).procedure.as_reported()


def forward_in_time(
    candidates: Sequence[Candidate], labels: Labels, days: Floats, plan: Plan, seed: int, runner: Runner
) -> Estimate | None:
    """The mean score within later periods, each by a model of the patients before it.

    Pooled, the periods would still be ranked by their prevalence, which is the very thing to take out.
    """
    visits = labels.labelled
    folds = [
        Fold(0, number, visits[train], visits[test])
        for number, (train, test) in enumerate(forward_splits(labels.groups[visits], days[visits], PERIODS))
        if all(labels.only(visits[side]).patient_counts.min() >= LEAST_TO_LEARN_FROM for side in (train, test))
    ]
    if not folds:
        return None
    label = f"{labels.target.text}: scoring forward in time"
    held = cross_validate(candidates, labels, folds, plan, seed, runner, label).procedure
    periods = [replace(held, refitted=False).only(fold.test).as_reported() for fold in folds]
    weights = np.array([1 / (1 / period.labels.patient_counts).sum() for period in periods])
    weights /= weights.sum()
    value, low, high = np.array([astuple(period.headline) for period in periods]).T
    below, above = (float(np.linalg.norm(weights * (end - value))) for end in (low, high))
    # Averaging evens out the skew of each period's interval, so the longer arm serves for both.
    mean, reach = float(weights @ value), max(below, above)
    return Estimate(mean, max(mean - reach, float(low.min())), min(mean + reach, float(high.max())))


def learning_curve(
    candidate: Candidate, labels: Labels, folds: Sequence[Fold], seed: int, runner: Runner
) -> list[LearningPoint]:
    """The mean AUROC over the study's own test folds, and its standard deviation, by training size."""
    rankable = [fold for fold in folds if len({*labels.known_codes[fold.test]} - {UNLABELLED}) > 1][:CURVE_FOLDS]
    thinned = [_thinned(fold, labels, share, seed) for share in TRAINING_SHARES for fold in rankable]
    areas = runner.map(partial(_fold_auroc, candidate, labels), thinned, f"{labels.target.text}: learning curve")
    sizes: Floats = np.reshape([labels.only(fold.train).n_patients for fold in thinned], (len(TRAINING_SHARES), -1))
    return [
        LearningPoint(round(size.mean()), float(scores.mean()), float(scores.std()))
        for size, scores in zip(sizes, np.reshape(areas, sizes.shape), strict=True)
    ]


def patients_needed(estimate: Estimate, n_patients: int, width: float) -> int:
    """Patients, in the same mix of classes, for an interval of this width. Widths fall as the root of their number."""
    return 10 * ceil(n_patients * ((estimate.high - estimate.low) / width) ** 2 / 10)


def _thinned(fold: Fold, labels: Labels, share: float, seed: int) -> Fold:
    kept = subsample(labels.groups[fold.train], labels.codes[fold.train], share, (seed, fold.repeat, fold.number))
    return replace(fold, train=fold.train[kept])


def _fold_auroc(candidate: Candidate, labels: Labels, fold: Fold) -> float:
    scores = held_out_scores(candidate, labels, fold.train, fold.test)
    weights = labels.weights(fold.test) if labels.follow_up else np.ones(len(scores))
    return float(weighted_metrics(scores, labels.codes[fold.test], weights[None])[0, METRICS.index("auroc")])
