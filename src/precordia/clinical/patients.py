"""Who each row is about: the spellings of an id, and a column that holds the person under any name."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from precordia.clinical.cells import DATE, Cell, text_of
from precordia.clinical.likeness import Likeness, Pairs
from precordia.clinical.names import LESSER_PATIENT_NAMES, read_header, words_of
from precordia.clinical.units import name_key
from precordia.core.arrays import Ints

# These often hold the person, and sometimes an operator or a file. So the facts must not speak against them.
PERSON_LIKE_NAMES = frozenset(
    {"randid", "seqn", "eid", "record", "volunteer", "volunteerid", "user", "userid", "uid", "individual", "respondent"}
    | {"name", "fullname", "patientname", "nhsnumber", "sid", "ptid", "rid", *LESSER_PATIENT_NAMES}
)
# The members of a matched set are alike by design, and as alike as one person's rows.
MATCHED_SET_WORDS = frozenset({"stratum", "strata", "set", "pair", "match", "matched", "subclass"})
ID_PARTS = re.compile(r"^-|\d+|[^\W\d_]+")
FILE_PREFIX = re.compile(r"[^\W_]+(?=[-_ ])")
# Without age or sex, a category and its coarser twin look like a person and their facts, unless people are many.
MIN_PEOPLE, MIN_CLOSE_PEOPLE, MIN_BARE_PEOPLE = 6, 8, 20
LARGEST_PERSON_SHARE = 0.4
MAX_PAIRS = 2000


def id_key(cell: Cell) -> str:
    """`7`, `7.0` and `0007` are one id, and so are `P-07` and `p7`: parting a person is the worse mistake.

    Keys sort with their numbers in order.
    """
    text = text_of(cell).removesuffix(".0")
    if text.isdigit():
        return text.zfill(24)
    return " ".join(part.zfill(24) if part.isdigit() else part for part in ID_PARTS.findall(text.casefold())) or text


@dataclass(frozen=True, eq=False)
class Person:
    """A column that tells people apart, with a number for each row. Unless it `is_certain`, it only guides folds."""

    column: str
    of_row: Ints
    is_certain: bool


def numbered(keys: Sequence[object]) -> Ints:
    """Equal keys get equal numbers, from 0 in order of first appearance."""
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype=int)


def rows_by_number(numbers: Ints) -> list[list[int]]:
    rows = defaultdict(list)
    for row, number in enumerate(numbers.tolist()):
        rows[number].append(row)
    return list(rows.values())


def parts_of_names(columns: Mapping[str, Sequence[object]]) -> dict[str, Any]:
    """The parts of files' names that often name the person, as in `S03/a.csv` and `S03_clip7`, as columns."""
    parts = {}
    for name, cells in columns.items():
        paths = [re.split(r"[/\\]", cell) if isinstance(cell, str) else [""] for cell in cells]
        parts[f"the start of the names in '{name}'"] = [
            (start := FILE_PREFIX.match(path[-1])) and start[0] for path in paths
        ]
        parts[f"the folder in '{name}'"] = [path[-2] if len(path) > 1 else None for path in paths]
    return {name: pd.array(part, "str") for name, part in parts.items() if len(set(part)) >= MIN_CLOSE_PEOPLE}


def find_person(
    values: Mapping[str, Any], patient: Ints, named: str | None, parts: Mapping[str, Any], has_recordings: bool
) -> Person | None:
    """The column that joins rows of different `patient` numbers, and whose rows are as alike as one person's.

    `values` are the clean columns, `named` the column that gave `patient`, and `parts` the `parts_of_names` of
    its files.
    """
    values = {**values, **parts}
    likeness, ranked = Likeness.of(values), []
    trusts_patient = patient.max() + 1 < len(patient) and not (named and read_header(named).role == "visit")
    trusts_patient = trusts_patient and not likeness.contradict(_pairs(patient, np.arange(len(patient))))
    for name, person in _candidates(values):
        left, right = pairs = _pairs(person, patient)
        n_people, is_named, is_copy = person.max() + 1, read_header(name).role == "patient", likeness.are_copies(pairs)
        pairs = pairs if is_named else (left[~is_copy], right[~is_copy])
        if not len(pairs[0]) or likeness.contradict(pairs):
            continue
        is_crowd = n_people < MIN_PEOPLE or np.bincount(person).max() > LARGEST_PERSON_SHARE * len(person)
        divides_patient = len(np.unique(np.column_stack([patient, person]), axis=0)) > patient.max() + 1
        if not is_named and (is_crowd or (trusts_patient and divides_patient)):
            continue
        has_name, evidence = (
            name_key(name) in PERSON_LIKE_NAMES,
            likeness.evidence(name, person, pairs, list(parts)),
        )
        # Age and sex alone also fit a matched pair, so it takes two kinds of sign to call rows one person's.
        signs = (
            has_name,
            evidence.demographics or (has_name and likeness.age is not None),
            evidence.facts or evidence.close,
        )
        is_certain = is_named or (sum(map(bool, signs)) >= 2 and MATCHED_SET_WORDS.isdisjoint(words_of(name)))
        is_many = n_people >= (MIN_CLOSE_PEOPLE if has_recordings else MIN_BARE_PEOPLE)
        is_likely = (is_many and (has_name or evidence.facts)) or (n_people >= MIN_CLOSE_PEOPLE and evidence.close > 1)
        if is_certain or evidence.demographics or (is_likely and not trusts_patient):
            rank = (is_named, is_certain, has_name, name not in parts, n_people, name)
            ranked.append((rank, Person(name, person, is_certain)))
    return max(ranked, key=lambda entry: entry[0])[1] if ranked else None


def _candidates(values: Mapping[str, Any]) -> Iterator[tuple[str, Ints]]:
    """Whole numbers or text that repeat, and that are not known to be anything else."""
    for name, column in values.items():
        header = read_header(name)
        if header.quantity or header.unit or header.role not in (None, "patient"):
            continue
        if isinstance(column, np.ndarray) and (np.nan_to_num(column) % 1).any():
            continue
        codes, distinct = pd.factorize(column, sort=True)
        is_blank = codes < 0
        if 2 < len(distinct) < len(codes) - is_blank.sum() and is_blank.mean() <= 0.05:  # noqa: SIM102
            if not DATE.fullmatch(str(distinct[0])):
                yield name, np.where(is_blank, len(distinct) + is_blank.cumsum() - 1, codes)


def _pairs(person: Ints, patient: Ints) -> Pairs:
    """Rows of one person that so far count as different patients. By lot, as in a sorted table neighbours are alike."""
    order = np.lexsort((np.random.default_rng(0).permutation(patient.max() + 1)[patient], person))
    left, right = order[:-1], order[1:]
    joined = np.flatnonzero((person[left] == person[right]) & (patient[left] != patient[right]))
    joined = joined[:: 1 + len(joined) // MAX_PAIRS]
    return left[joined], right[joined]
