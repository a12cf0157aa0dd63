"""Repeated, nested cross-validation by patient."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from precordia.core.arrays import Floats, Ints
from precordia.core.runner import Runner
from precordia.core.splits import TRAINING_ONLY, Plan, Split, assign_folds
from precordia.core.target import Labels
from precordia.evaluation.chain import Candidate, FittedChain, InnerScores, fit_chain, fit_scorer
from precordia.evaluation.heldout import HeldOut
from precordia.evaluation.task import task_of
from precordia.models.state import SavedEstimator

THREADED_VISITS, THREADED_CELLS = 2_500, 300_000
# The visits that inner folds score, and their (candidate, visit, output).
_Inner = tuple[Ints, Floats]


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
    """`dealt` tells apart the other folds that `train` consists of, where they are stratified at random."""

    repeat: int
    number: int
    train: Ints
    test: Ints
    dealt: Ints | None = None


def deal_folds(all_labels: Sequence[Labels], plan: Plan, seed: int) -> Ints:
    """(repeat, visit) fold numbers, stratified on every target at once and shared by them all."""
    strata = np.column_stack([labels.strata for labels in all_labels])
    groups = all_labels[0].groups
    return np.array([assign_folds(groups, strata, plan.folds, (seed, repeat)) for repeat in range(plan.repeats)])


def folds_of(fold_numbers: Ints, labels: Labels, stratified: bool = False) -> list[Fold]:
    """Training and test visits for each repeat and fold, among those with a label."""
    visits, folds = labels.labelled, []
    for repeat, numbers in enumerate(fold_numbers[:, visits]):
        for number in np.unique(numbers[numbers != TRAINING_ONLY]):
            trains = numbers != number
            # Numbered so that, where one inner fold stands for all, folds 0 and 1 hold out each other, as do 2 and 3.
            dealt = numbers[trains] ^ number if stratified else None
            folds.append(Fold(repeat, int(number), visits[trains], visits[~trains], dealt))
    return folds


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
    fitted = [*folds, *everyone]
    splits = [_inner_splits(fold, labels, plan, seed) for fold in fitted]
    inner = _inner_outputs(
        candidates, labels, splits, partial(runner.map, label=f"{label}, inner folds", threads=threads)
    )
    answers = runner.map(partial(_answer, candidates, labels), list(zip(fitted, inner, strict=True)), label, threads)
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


def _inner_splits(fold: Fold, labels: Labels, plan: Plan, seed: int) -> list[Split]:
    visits, fold_seed = fold.train, (seed, fold.repeat + 1, fold.number + 1)
    splits = plan.inner_splits(labels.groups[visits], labels.strata[visits], fold_seed, fold.dealt)
    return [(visits[train], visits[test]) for train, test in splits]


def _inner_outputs(
    candidates: Sequence[Candidate], labels: Labels, splits: Sequence[Sequence[Split]], run: Callable[..., list[Any]]
) -> list[_Inner]:
    """For each outer fold's inner `splits`, the visits that they score and every candidate's outputs for those.

    A fit that leaves out two outer folds serves both, as each is an inner fold of the other, and so is made once.
    """
    fits: dict[bytes, tuple[Ints, list[Ints]]] = {}
    for train, test in chain.from_iterable(splits):
        fits.setdefault(train.tobytes(), (train, []))[1].append(test)
    outputs = dict(zip(fits, map(iter, run(partial(_fit_outputs, candidates, labels), [*fits.values()])), strict=True))
    return [
        (np.concatenate([test for _, test in inner]), np.hstack([next(outputs[train.tobytes()]) for train, _ in inner]))
        for inner in splits
    ]


def _fit_outputs(candidates: Sequence[Candidate], labels: Labels, fit: tuple[Ints, list[Ints]]) -> list[Floats]:
    """(candidate, visit, output) for each set of test visits."""
    train, tests = fit
    scorers = [(fit_scorer(candidate, labels, train, summarise=False), candidate.design) for candidate in candidates]
    return [np.array([scorer.scores(design, test) for scorer, design in scorers]) for test in tests]


def _answer(candidates: Sequence[Candidate], labels: Labels, item: tuple[Fold, _Inner]) -> _Answer:
    fold, (scored, outputs) = item
    fits = [fit_chain(one, labels, fold.train, scored, inner) for one, inner in zip(candidates, outputs, strict=True)]
    best = min(fits, key=lambda fit: fit.inner.loss)
    if not len(fold.test):
        return _Answer(best.chain.model, best.inner, {}, best)
    by_name = {}
    for candidate, fit in zip(candidates, fits, strict=True):
        predicted = fit.chain.predict(candidate.design, fold.test)
        by_name[candidate.name] = predicted, fit.chain.rule.decide(predicted, np.isin(fold.test, candidate.doubted))
    return _Answer(best.chain.model, best.inner, by_name, None)
