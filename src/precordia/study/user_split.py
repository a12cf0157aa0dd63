"""A split that the user made: read from the table, audited, and mended where it parts a patient."""

import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from precordia.clinical.cells import text_of
from precordia.clinical.cohort import Cohort
from precordia.clinical.dates import day_of, days_since_1970
from precordia.clinical.levels import match_level
from precordia.clinical.patients import id_key
from precordia.clinical.split_words import tested_values
from precordia.core.arrays import Bools, Floats, Ints, count_distinct
from precordia.core.errors import InputError, Problem, Remedy, listing, unknown_name
from precordia.core.finding import Finding
from precordia.core.records import Record
from precordia.core.splits import NO_SIDE, TEST, TRAINING, TRAINING_ONLY, rows_by_side, whole_folds, whole_sides
from precordia.core.target import COMPARISONS, Labels
from precordia.evaluation.crossval import folds_of
from precordia.modelfile.triage import Observations
from precordia.study.sample import MIN_PATIENTS_A_CLASS

MAX_FOLDS = 500
MAX_TEST_CHARS = 500
IDS_IN_A_MESSAGE = 5
CONDITION = re.compile(r"(.+?)\s*(>=|<=|==|!=|>|<|=)\s*(.+)")
OPERATORS = COMPARISONS | {"=": operator.eq, "==": operator.eq, "!=": operator.ne}
MIN_TESTED_A_CLASS = 2


@dataclass(frozen=True, eq=False)
class UserSplit:
    """`side_of_row` holds fold numbers or, in one that `is_fixed`, `TRAINING` and `TEST`. Blanks have `NO_SIDE`."""

    text: str
    columns: tuple[str, ...]
    side_of_row: Ints
    is_fixed: bool


@dataclass(frozen=True)
class DivisionEvidence(Record):
    """How many patients are on more than one side: as `people`, or only through `copies` under another id."""

    split: str
    people: int
    copies: int
    patients: int


def read_split(cohort: Cohort, split: str | None = None, test: str | None = None) -> UserSplit | None:
    """From a `split` column of folds or of words such as train and test, or from a `test` such as `year>=2020`."""
    if test is not None:
        return _by_condition(cohort, test)
    if split is None:
        return None
    column = _column(cohort, split)
    codes, values = pd.factorize(cohort.table[column], sort=True)
    if not 2 <= len(values) <= MAX_FOLDS:
        cause = f"a split needs from 2 to {MAX_FOLDS} folds, and '{column}' holds {len(values)}."
        raise InputError(cause, Remedy("Name the column of folds", "split"), place=cohort.name)
    tested = tested_values(column, [text_of(value) for value in values])
    is_numbered = values.dtype.kind == "f" and np.isin(values, np.arange(MAX_FOLDS + 1)).all()
    folds = values.to_numpy(int)[codes] if is_numbered else codes
    sides = folds if tested is None else np.where(tested[codes], TEST, TRAINING)
    return UserSplit(column, (column,), np.where(codes < 0, NO_SIDE, sides), tested is not None)


def audit_split(cohort: Cohort, groups: Ints, split: UserSplit, mended: str = "") -> list[Finding]:
    """`patient-divided`, if a person, a shared recording or a copied row is on more than one side.

    `groups` are by visit, from `group_visits`. `mended` says what was done about it, which closes the finding.
    """
    visits = cohort.visits
    is_person, is_group = (_is_divided(numbers, visits.of_row, split) for numbers in (visits.person, groups))
    if not is_group.any():
        return []
    n_people, n_copies = (count_distinct(visits.person[among]) for among in (is_person, is_group & ~is_person))
    ids = sorted(set(visits.patients[is_group].tolist()), key=id_key)
    one_each = visits.patients[is_group][np.unique(visits.person[is_group], return_index=True)[1]]
    where = "on both sides" if split.is_fixed else "in more than one fold"
    causes = [
        *([f"{n_people} {'has' if n_people == 1 else 'have'} rows {where}"] if n_people else []),
        *([f"{n_copies} share a person, a recording or a row with a patient across it"] if n_copies else []),
    ]
    n_patients = count_distinct(visits.person)
    message = (
        f"The split '{split.text}' divides patients: of {n_patients}, {' and '.join(causes)} "
        f"({listing(sorted(one_each.tolist(), key=id_key), IDS_IN_A_MESSAGE)}). "
    ) + (mended or "A model can recognise them, so the scores overstate how it does on new patients.")
    evidence = DivisionEvidence(split.text, n_people, n_copies, n_patients)
    return [Finding("patient-divided", message, None, split.columns, tuple(ids), evidence, is_closed=bool(mended))]


def _is_divided(numbers: Ints, visit_of_row: Ints, split: UserSplit) -> Bools:
    """By visit: whether the rows of all that share its number lie on more than one side."""
    counts = rows_by_side(numbers[visit_of_row], split.side_of_row)
    return np.count_nonzero(counts, axis=1)[numbers] > 1


def _by_condition(cohort: Cohort, text: str) -> UserSplit:
    """`and` binds before `or`. A row whose side turns on a blank has none."""
    if len(text) > MAX_TEST_CHARS:
        raise InputError(f"A test set may be described in {MAX_TEST_CHARS} characters, and this takes {len(text)}.")
    options = [re.split(r"(?i)\s+and\s+", part) for part in re.split(r"(?i)\s+or\s+", text.strip())]
    met = [[_condition(cohort, condition) for condition in option] for option in options]
    holds = np.max([np.min([truth for _, truth in option], axis=0) for option in met], axis=0)
    sides = np.select([holds == 1, holds == 0], [TEST, TRAINING], NO_SIDE)
    for side, amount in ((TEST, "no row"), (TRAINING, "every row")):
        if side not in sides:
            cause = f"'{text}' holds for {amount}, and a split needs rows on both sides."
            raise InputError(cause, Remedy("Describe another test set", "test"), place=cohort.name)
    return UserSplit(text, tuple(dict.fromkeys(column for option in met for column, _ in option)), sides, True)


def _condition(cohort: Cohort, text: str) -> tuple[str, Floats]:
    """The column, and by row 1 where the condition holds, 0 where it does not and a half where the cell is blank."""
    match = None if text in cohort.table else CONDITION.fullmatch(text.replace("≥", ">=").replace("≤", "<="))
    name, sign, wanted = match.groups() if match else (text, "=", "yes")
    column, wanted = _column(cohort, name), wanted.strip("'\" ")
    codes, values = pd.factorize(cohort.table[column])
    texts = [text_of(value) for value in values]
    numbers = pd.to_numeric(pd.Series([*texts, wanted]), errors="coerce").to_numpy(float)
    if day_of(wanted):
        numbers = days_since_1970([*texts, wanted], f"{cohort.name}, column '{column}'")
        numbers = np.floor(numbers) if day_of(wanted) == wanted else numbers
    if not np.isnan(numbers).any():
        holds = OPERATORS[sign](numbers[:-1], numbers[-1])
    elif sign not in COMPARISONS and (place := match_level(wanted, texts)) is not None:
        holds = OPERATORS[sign](np.arange(len(texts)), place)
    else:
        odd = [text for text, number in zip(texts, numbers, strict=False) if np.isnan(number)] or texts
        cause = f"'{text}' does not fit the column '{column}', which holds {listing(odd, 5)}."
        remedy = Remedy("Compare a column with a date, a number or one of its values", "test", '"date>=2020-01-01"')
        raise InputError(cause, remedy, place=cohort.name)
    return column, np.append(holds, 0.5)[codes]


def _column(cohort: Cohort, name: str) -> str:
    if (column := cohort.column_named(name)) is None:
        raise unknown_name("column", name, cohort.table, cohort.name)
    return column


@dataclass(frozen=True, eq=False)
class UserFolds:
    """`sides` are by visit. One with `NO_SIDE` is neither learned from nor scored."""

    split: UserSplit
    sides: Ints
    findings: Sequence[Finding]
    notes: Sequence[str]

    @classmethod
    def of(cls, split: UserSplit, table: Cohort, cohort: Cohort, groups: Ints, seed: int) -> "UserFolds":
        """`split` is of the whole `table`, and `cohort` holds the visits of it that a study uses."""
        used = replace(split, side_of_row=split.side_of_row[np.isin(table.lines, cohort.lines)])
        of_row = cohort.visits.of_row
        stated = rows_by_side(of_row, used.side_of_row)
        group = np.unique(groups, return_inverse=True)[1]
        counts = rows_by_side(group[of_row], used.side_of_row)
        sides = (whole_sides if split.is_fixed else whole_folds)(counts, seed)[group]
        # A fixed split says what each row is for, so a row on the wrong side is set aside and never moved.
        is_placed = stated[np.arange(len(sides)), sides] > 0 if split.is_fixed else stated.any(axis=1)
        n_blank, n_set_aside = (~stated.any(axis=1)).sum(), (stated.any(axis=1) & ~is_placed).sum()
        mended = f"Each was kept {'on one side' if split.is_fixed else 'in one fold'}" + (
            f", and {n_set_aside} of their visits on the other were left out." if n_set_aside else "."
        )
        findings = audit_split(cohort, groups, used, mended) or audit_split(
            table, table.visits.person, split, "Only their first visits were used, so each is on one side."
        )
        notes = [f"{n_blank} visits have no place in the split '{split.text}', and were left out."] if n_blank else []
        return cls(split, np.where(is_placed, sides, NO_SIDE), findings, notes)

    @property
    def placed(self) -> Ints:
        return np.flatnonzero(self.sides != NO_SIDE)

    @property
    def fold_numbers(self) -> Ints:
        """(repeat, visit), as `deal_folds` gives them."""
        return (np.where(self.sides == TEST, 0, TRAINING_ONLY) if self.split.is_fixed else self.sides)[None]

    def training_cohort(self, cohort: Cohort) -> Cohort:
        """The visits that settle how columns are read."""
        return cohort.take(np.flatnonzero(self.sides == TRAINING)) if self.split.is_fixed else cohort

    def training_view(self, observed: Observations) -> Observations:
        """With every other visit refused, so that what the model knows of its data comes from training alone."""
        if not self.split.is_fixed:
            return observed
        others = dict.fromkeys(np.flatnonzero(self.sides != TRAINING).tolist(), (Problem("it is not for training"),))
        return Observations(observed.data, replace(observed.encoded, problems={**observed.encoded.problems, **others}))

    def require_enough(self, labels: Labels, place: str) -> None:
        setting = "split" if self.split.text in self.split.columns else "test"
        sides = [("to learn from", fold.train, MIN_PATIENTS_A_CLASS) for fold in folds_of(self.fold_numbers, labels)]
        tested = np.flatnonzero(self.fold_numbers[0] >= 0)
        for purpose, visits, least in [("to score", tested, MIN_TESTED_A_CLASS), *sides]:
            if (counts := labels.only(visits).patient_counts).min() < least:
                held = listing(f"{n} of '{name}'" for name, n in zip(labels.target.outputs, counts, strict=True))
                raise InputError(
                    f"the split '{self.split.text}' leaves too few patients {purpose} for '{labels.target.text}': "
                    f"{held}, where each needs {least}. {' '.join(finding.message for finding in self.findings)}",
                    Remedy("Choose another split", setting),
                    place=place,
                )

    def summary(self, labels: Labels) -> str:
        if not self.split.is_fixed:
            n_folds = count_distinct(self.sides[labels.labelled])
            return f"The {n_folds} folds are those of '{self.split.text}'. The saved model learns from them all."
        trained, tested = (labels.only(np.flatnonzero(self.sides == side)).n_patients for side in (TRAINING, TEST))
        return (
            f"The model learns from {trained} patients and is scored once, on the {tested} of the test set "
            f"'{self.split.text}'. That very model is the one that a study saves."
        )
