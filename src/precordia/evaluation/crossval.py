"""Repeated, nested cross-validation by patient."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from precordia.core.arrays import Floats, Ints
from precordia.core.runner import Runner
from precordia.core.splits import TRAINING_ONLY, Plan, assign_folds
from precordia.core.target import Labels
from precordia.evaluation.chain import Candidate, FittedChain, InnerScores, fit_chain
from precordia.evaluation.heldout import HeldOut
from precordia.evaluation.task import task_of
from precordia.models.state import SavedEstimator

THREADED_VISITS, THREADED_CELLS = 2_500, 300_000


@dataclass(frozen=True, eq=False)
class Comparison:
    """`procedure` takes, in each fold, the candidate with the least inner loss; `inner` is that one's, by fold."""

    procedure: HeldOut
    candidates: dict[str, HeldOut]
    times_chosen: dict[str, int]
    inner: list[InnerScores]
    final: FittedChain | None


@dataclass(frozen=True, eq=False)
class Fold:
    repeat: int
    number: int
    train: Ints
    test: Ints


def deal_folds(all_labels: Sequence[Labels], plan: Plan, seed: int) -> Ints:
    """(repeat, visit) fold numbers, stratified on every target at once and shared by them all."""
    strata = np.column_stack([labels.strata for labels in all_labels])
    groups = all_labels[0].groups
    return np.array([assign_folds(groups, strata, plan.folds, (seed, repeat)) for repeat in range(plan.repeats)])


def folds_of(fold_numbers: Ints, labels: Labels) -> list[Fold]:
    """Training and test visits for each repeat and fold, among those with a label."""
    visits = labels.labelled
    return [
        Fold(repeat, int(number), visits[numbers != number], visits[numbers == number])
        for repeat, numbers in enumerate(fold_numbers[:, visits])
        for number in np.unique(numbers[numbers != TRAINING_ONLY])
    ]


def cross_validate(
    candidates: Sequence[Candidate],
    labels: Labels,
    folds: Sequence[Fold],
    plan: Plan,
    seed: int,
    runner: Runner,
    label: str = "Cross-validating",
    fit_final: bool = False,
) -> Comparison:
    """With `fit_final`, the procedure is also run on every patient, as one more task beside the folds.

    A lone fold is a fixed split: only its test visits are scored, and the final model is its own.
    """
    is_fixed, nobody = len(folds) == 1, np.empty(0, dtype=int)
    scored = labels.only(folds[0].test) if is_fixed else labels
    everyone = [replace(folds[0], test=nobody) if is_fixed else Fold(-1, -1, labels.labelled, nobody)] * fit_final
    # On many rows or columns, our own estimators spend their time in BLAS and LightGBM. Others may keep global state.
    is_ours = all(isinstance(candidate.estimator, SavedEstimator) for candidate in candidates)
    threads = is_ours and (
        len(labels.labelled) >= THREADED_VISITS or candidates[0].design.values.size >= THREADED_CELLS
    )
    answers = runner.map(partial(_answer, candidates, labels, plan, seed), [*folds, *everyone], label, threads)
    final = answers.pop().final if fit_final else None
    shape = (max(fold.repeat for fold in folds) + 1, len(labels.codes))
    fold_numbers = np.zeros(shape, dtype=int)
    for fold in folds:
        fold_numbers[fold.repeat, fold.test] = fold.number

    def gathered(name: str | None) -> HeldOut:
        predicted, decided = task_of(labels.target).undecided(shape)
        for fold, answer in zip(folds, answers, strict=True):
            predicted[fold.repeat, fold.test], decided[fold.repeat, fold.test] = answer.by_name[name or answer.chosen]
        return HeldOut(scored, predicted, decided, not is_fixed, seed, None if is_fixed else fold_numbers)

    procedure, names = gathered(None), [candidate.name for candidate in candidates]
    return Comparison(
        procedure,
        {name: gathered(name) if len(names) > 1 else procedure for name in names},
        {name: sum(answer.chosen == name for answer in answers) for name in names},
        [answer.inner for answer in answers],
        final,
    )


@dataclass(frozen=True, eq=False)
class _Answer:
    chosen: str
    inner: InnerScores
    by_name: dict[str, tuple[Floats, np.ndarray]]
    final: FittedChain | None


def _answer(candidates: Sequence[Candidate], labels: Labels, plan: Plan, seed: int, fold: Fold) -> _Answer:
    fold_seed = (seed, fold.repeat + 1, fold.number + 1)
    fits = [fit_chain(candidate, labels, fold.train, plan, fold_seed) for candidate in candidates]
    best = min(fits, key=lambda fit: fit.inner.loss)
    if not len(fold.test):
        return _Answer(best.chain.model, best.inner, {}, best)
    by_name = {}
    for candidate, fit in zip(candidates, fits, strict=True):
        predicted = fit.chain.predict(candidate.design, fold.test)
        by_name[candidate.name] = predicted, fit.chain.rule.decide(predicted, np.isin(fold.test, candidate.doubted))
    return _Answer(best.chain.model, best.inner, by_name, None)
