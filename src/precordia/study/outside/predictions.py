"""Predictions made elsewhere as `HeldOut`: the rows that were tested, merged into visits."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from precordia.clinical.cells import text_of
from precordia.clinical.levels import match_level
from precordia.clinical.names import words_of
from precordia.clinical.targets import label_visits, parse_target
from precordia.core.arrays import Floats, Ints, softmax
from precordia.core.errors import InputError, Remedy, listing
from precordia.core.splits import NO_SIDE, TEST
from precordia.core.target import UNLABELLED, Labels, Target
from precordia.datasets.prediction_tables import PredictionTable
from precordia.evaluation.calibration import Calibration
from precordia.evaluation.heldout import HeldOut
from precordia.evaluation.regression import HIGH, LOW
from precordia.study.user_split import UserSplit, read_split

SUM_TOLERANCE = 0.02
PROBABILITY_WORDS = (["p"], ["prob"], ["proba"], ["probability"])
CALIBRATED_ROWS = 50_000


@dataclass(frozen=True, eq=False)
class Outside:
    """`stated` labels the visits that were tested, and `held` those of them that have a prediction.

    `by_row` holds each row's outputs, which are NaN where it is not scored. Unless `are_probabilities`, they were made
    here from classes or scores.
    """

    table: PredictionTable
    split: UserSplit | None
    stated: Labels
    held: HeldOut
    by_row: Floats
    notes: Sequence[str]
    are_probabilities: bool

    @classmethod
    def of(cls, table: PredictionTable, positive: str | None, seed: int) -> "Outside":
        cohort, notes = table.cohort, list[str]()
        of_row, stated = cohort.visits.of_row, _labels(table, positive)
        split = read_split(cohort, table.split) if table.split and cohort.table[table.split].nunique() > 1 else None
        is_tested = np.ones(len(of_row), dtype=bool)
        if split:
            is_tested = split.side_of_row == TEST if split.is_fixed else split.side_of_row != NO_SIDE
        if split and not is_tested.all():
            notes.append(f"Only the {is_tested.sum():,} test rows of {len(of_row):,} were scored, by '{split.text}'.")
        stated = stated.only(of_row[is_tested])
        is_tested &= stated.codes[of_row] != UNLABELLED
        by_row, are_probabilities = _outputs(table, stated, is_tested, notes)
        if stated.target.is_number and table.bounds is not None:
            merged = _by_visit(np.column_stack([by_row, table.bounds.to_numpy(float)]), table, notes)
        else:
            merged = _by_visit(by_row, table, notes)
        predicted = merged[..., : by_row.shape[1]]
        labels = stated.only(np.flatnonzero(~np.isnan(predicted[0, :, 0])))
        held = HeldOut(labels, predicted, refitted=bool(split and not split.is_fixed), seed=seed)
        if merged.shape != predicted.shape and not np.isnan(merged[:, labels.labelled]).any():
            _, decided = held.task.undecided(predicted.shape[:2])
            decided[..., [LOW, HIGH]] = merged[..., 1:]
            held = replace(held, decided=decided)
        return cls(table, split, stated, held, by_row, notes, are_probabilities)

    def of_people(self, person: Ints, source: str) -> "Outside":
        """With the visits that share a number counted, weighted and resampled as one patient."""
        cohort = self.table.cohort
        table = replace(self.table, cohort=replace(cohort, visits=replace(cohort.visits, person=person)))
        stated, labels = (replace(part, person=person, groups=person) for part in (self.stated, self.held.labels))
        notes = [*self.notes, f"By {source}, the rows seem to be of {person.max() + 1:,} people. Each is one patient."]
        return replace(self, table=table, stated=stated, held=replace(self.held, labels=labels), notes=notes)


def _labels(table: PredictionTable, positive: str | None) -> Labels:
    cohort = table.cohort
    if table.classes:
        places = Target(table.name, str(cohort.column_named(table.truth)), tuple(map(str, range(len(table.classes)))))
        return replace(label_visits(cohort, places), target=replace(places, classes=table.classes))
    target = parse_target(cohort, table.truth, positive)
    if positive is not None and not (target.is_binary and match_level(positive, target.classes[1:]) == 0):
        remedy = Remedy("Name the positive one of two classes", "positive", choices=target.classes)
        raise InputError(f"'{positive}' is not a positive class of '{table.truth}'.", remedy, place=cohort.name)
    truth, (_, first) = cohort.clean.values[target.column], next(table.predicted.items())
    # Grades of few values are a number too, where what is predicted lies between them.
    is_graded = len(target.classes) > 2 and not target.cuts and table.predicted.shape[1] == 1
    is_graded = is_graded and truth.dtype.kind == first.dtype.kind == "f" and not first.dropna().isin(truth).all()
    # One class's probability is no estimate of a grade.
    if is_graded and not (first.dropna().between(0, 1).all() and np.nanmax(truth) > 1):
        read = cohort.clean.columns[target.column]
        target = Target(table.truth, target.column, unit=read.unit, quantity=read.quantity)
    labels = label_visits(cohort, target)
    return replace(labels, target=replace(target, text=table.name))


def _outputs(table: PredictionTable, labels: Labels, is_tested: np.ndarray, notes: list[str]) -> tuple[Floats, bool]:
    """(row, output), from probabilities, classes or any score that rises with the risk; and whether from the first."""
    target, predicted, place, are_probabilities = labels.target, table.predicted, table.cohort.name, True
    name, first = next(predicted.items())
    is_text = [column.dtype.kind != "f" for _, column in predicted.items()]
    if target.is_number or predicted.shape[1] > 1:
        if any(is_text) or (target.is_number and predicted.shape[1] > 1):
            needs = "one column of numbers" if target.is_number else "numbers"
            raise InputError(f"the predictions of '{target.text}' must be {needs}.", place=place)
        outputs = predicted.to_numpy(copy=True) if target.is_number else _class_columns(predicted, target, place, notes)
    elif is_text[0] or not target.is_binary or first.dropna().isin(_numbers(target.classes)).all():
        outputs, are_probabilities = _from_classes(first, target, place), False
        notes.append(f"'{name}' holds classes and no probabilities, so AUROC and calibration understate a model.")
    else:
        risk = first.to_numpy(copy=True)
        risk[~is_tested] = np.nan
        if table.is_percent and (risk > 1).any() and not ((risk < 0) | (risk > 100)).any():
            risk /= 100
        if (risk < 0).any() or (risk > 1).any():
            risk, are_probabilities = _as_probabilities(risk, labels.codes[table.cohort.visits.of_row]), False
            notes.append(
                f"'{name}' is no probability, so it was taken as a score that rises with the risk. That keeps its "
                "AUROC. Probabilities were fitted to it here, so their calibration says nothing."
            )
        elif _words(str(name))[0:1] in PROBABILITY_WORDS and _words(str(name))[1:] == _words(target.classes[0]):
            risk = 1 - risk
            notes.append(f"By its name, '{name}' was taken as the probability of {target.trait(0)}.")
        outputs = np.column_stack([1 - risk, risk])
    outputs[~is_tested | ~np.isfinite(outputs).all(axis=1)] = np.nan
    return outputs, are_probabilities


def _numbers(classes: Sequence[str]) -> Floats:
    return pd.to_numeric(pd.Series(classes), errors="coerce").to_numpy(float)


def _class_columns(predicted: pd.DataFrame, target: Target, place: str, notes: list[str]) -> Floats:
    """Each column is told by the class that its name ends in."""
    columns: list[str] = []
    for name in target.classes:
        words = _words(name)
        endings = [column for column in predicted if _words(str(column))[-len(words) :] == words]
        columns += [name] if name in predicted else endings[:1] * (len(endings) == 1)
    if not len(set(columns)) == len(target.classes) == predicted.shape[1]:
        cause = f"'{target.text}' has the classes {listing(target.classes)}, and each needs a column that ends in it."
        raise InputError(cause, Remedy("Name those", "prediction", "p_A,p_B,p_C"), place=place)
    outputs = predicted[columns].to_numpy(copy=True)
    if (outputs < 0).any() and all("logit" in column.casefold() for column in columns):
        notes.append(f"{listing(columns)} were turned into probabilities by the softmax.")
        return softmax(outputs)
    if not (np.abs(outputs.sum(axis=1) / 100 - 1) > SUM_TOLERANCE).any():
        outputs /= 100
    if (outputs < 0).any() or (np.abs(outputs.sum(axis=1) - 1) > SUM_TOLERANCE).any():
        raise InputError(f"{listing(columns)} must add up to 1 or 100 in each row, or be named as logits.", place=place)
    return outputs


def _words(name: str) -> list[str]:
    return [part for word in words_of(name) for part in re.findall(r"\d+|\D+", word)]


def _from_classes(predicted: pd.Series, target: Target, place: str) -> Floats:
    places, values = pd.factorize(predicted)
    codes = [match_level(text_of(value), target.classes) for value in values[: 10 * len(target.classes)]]
    if None in codes or len(codes) < len(values):
        cause = f"'{predicted.name}' holds {listing(values, 4)}, and the classes are {listing(target.classes)}."
        raise InputError(cause, Remedy("Name a column of probabilities for each class", "prediction"), place=place)
    return np.vstack([np.eye(len(target.classes))[np.array(codes, dtype=int)], np.full(len(target.classes), np.nan)])[
        places
    ]


def _as_probabilities(scores: Floats, codes: Ints) -> Floats:
    """In the same order, whatever their scale."""
    share = pd.Series(scores).rank().to_numpy() / (np.count_nonzero(~np.isnan(scores)) + 1)
    outputs, rows = np.column_stack([1 - share, share]), np.flatnonzero(~np.isnan(scores))
    rows = rows[:: 1 + len(rows) // CALIBRATED_ROWS]
    return Calibration.fit(outputs[rows], codes[rows]).apply(outputs)[:, 1]


def _by_visit(by_row: Floats, table: PredictionTable, notes: list[str]) -> Floats:
    """(repeat, visit, output) means of a visit's rows."""
    visits, rows = table.cohort.visits, np.flatnonzero(~np.isnan(by_row[:, 0]))
    repeat = pd.factorize(table.repeat[rows])[0]
    n_repeats = repeat.max(initial=0) + 1
    slot = repeat * len(visits) + visits.of_row[rows]
    counts = np.bincount(slot, minlength=n_repeats * len(visits)).reshape(n_repeats, -1, 1)
    sums = np.column_stack([np.bincount(slot, column, counts.size) for column in by_row[rows].T])
    sums = sums.reshape(n_repeats, len(visits), -1)
    if ((counts > 0) != (counts[0] > 0)).any():
        # Averaging them would score an ensemble, which does better than the model.
        first = (counts > 0).argmax(axis=0)[None]
        sums, counts = np.take_along_axis(sums, first, 0), np.take_along_axis(counts, first, 0)
        notes.append("The repeats test different patients, so each was scored in the first repeat that tests them.")
    return sums / np.where(counts > 0, counts, np.nan)
