"""Visits that must share a fold: one person's, and copies of a recording or a row."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from precordia.clinical.cohort import Cohort
from precordia.clinical.names import DEMOGRAPHIC_ROLES, columns_with_role, role_of
from precordia.clinical.patients import id_key, numbered
from precordia.clinical.summaries import why_not_an_input
from precordia.core.arrays import Floats, Ints, count_distinct
from precordia.core.errors import Remedy
from precordia.core.finding import Finding
from precordia.core.records import Record
from precordia.core.target import Target
from precordia.core.wording import joined
from precordia.evaluation.audit.filtered import filtered_copies
from precordia.evaluation.audit.lookalikes import clumps, same_traits
from precordia.evaluation.audit.recordings import find_copies
from precordia.evaluation.audit.rows import repeated_rows
from precordia.evaluation.audit.runs import parts_like_neighbours, people_in_runs
from precordia.modalities.registry import modality_of
from precordia.modalities.visit_data import VisitData

# Past this many sets of patients, the rest of them go in one finding.
MOST_FINDINGS = 10
NOTABLY_FEWER = 0.9

Pair = tuple[int, int]


@dataclass(frozen=True)
class CopySets(Record):
    sets: Sequence[Sequence[str]]


def group_visits(
    data: VisitData, inputs: Sequence[str], target: Target, split: str = "", predicted: Floats | None = None
) -> tuple[Ints, list[Finding]]:
    """A number for each visit, shared by those that must share a fold, and the findings that say why.

    `split` names the user's own folds. `predicted` are the user's predictions, by which the rows may be sorted.
    """
    visits, findings = data.cohort.visits, []
    links: list[Pair] = []
    for numbers in (numbered(visits.patients.tolist()), visits.person, *visits.links):
        _, first, place = np.unique(numbers, return_index=True, return_inverse=True)
        links += [
            (int(first[place[visit]]), visit)
            for visit in np.flatnonzero(first[place] < np.arange(len(visits))).tolist()
        ]
    person = _groups(links, len(visits))
    for kind in dict.fromkeys(recording.kind for recording in data.recordings):
        pairs = list(_shared_recordings(data, kind, person))
        pairs += _filtered_recordings(data, kind, _groups(links + pairs, len(visits)))
        links += pairs
        what = f"share a {kind.upper()} recording, in whole, in part or filtered"
        findings += _copy_findings(data, pairs, "duplicate-recording", what, (kind,))
    # Beside recordings the inputs are a few demographics, which strangers do share.
    copied, doubtful = _shared_rows(data.cohort.visit_table, [] if data.recordings else inputs, person)
    # Where recordings are shared, it is no news that the rows are too.
    groups = _groups(links, data.n_visits)
    pairs = [pair for pair in copied if groups[pair[0]] != groups[pair[1]]]
    findings += _copy_findings(data, pairs, "duplicate-row", "have the same values in the table", ())
    # Keeping two strangers in one fold costs nothing, so rows that only may be copies share one too.
    links += pairs + doubtful
    groups = _groups(links, data.n_visits)
    links += _unnamed_people(data.cohort.visit_table, inputs, person, groups)
    distinct = np.unique(groups)
    runs, is_in_doubt = _runs(data.cohort, distinct, target, split, predicted)
    remedy = Remedy("Name the column that says whose each row is", "patient")
    if is_in_doubt:
        message = (
            "Neighbouring rows agree in the outcome, and in any age and sex, as one person's visits would. If they are "
            "visits, the scores are too good. If they are different people in a sorted table, shuffle the rows."
        )
        findings.append(Finding("duplicate-row", message, remedy=remedy))
    if runs is not None:
        links += zip(distinct[np.unique(runs, return_index=True)[1][runs]], distinct, strict=True)
    whole = _groups(links, data.n_visits)
    if (n_people := count_distinct(whole)) < NOTABLY_FEWER * count_distinct(groups):
        message = (
            f"Many rows are too much alike to be different patients: there seem to be about {n_people} people, "
            "so each one's rows were kept in one fold."
        )
        findings.append(Finding("duplicate-row", message, is_closed=True, remedy=remedy))
    return whole, findings


def _shared_recordings(data: VisitData, kind: str, person: Ints) -> Iterator[Pair]:
    first_holder: dict[str, int] = {}
    owners = np.array(data.visit_of_recording)
    distinct = []
    for place, (recording, result) in enumerate(zip(data.recordings, data.extracted, strict=True)):
        if recording.kind != kind:
            continue
        first = first_holder.setdefault(result.digest, place)
        if first == place:
            distinct.append(place)
        # Two flat lines are the same too, and are nobody's recording.
        elif person[owners[first]] != person[owners[place]] and (result.reason is None or len(result.fingerprint)):
            yield int(owners[first]), int(owners[place])

    @lru_cache(maxsize=2)
    def samples_of(index: int) -> Floats:
        modality = modality_of(kind)
        return modality.samples(modality.read(data.recordings[distinct[index]]))

    for copy in find_copies(
        [data.extracted[place].fingerprint for place in distinct], person[owners[distinct]], samples_of
    ):
        yield int(owners[distinct[copy.first]]), int(owners[distinct[copy.second]])


def _filtered_recordings(data: VisitData, kind: str, groups: Ints) -> list[Pair]:
    usable = data.usable(kind)
    visits = [visit for visit, _ in usable]
    copies = filtered_copies([result.opening for _, result in usable], groups[visits])
    return [(visits[first], visits[second]) for first, second in copies]


def _shared_rows(table: pd.DataFrame, inputs: Sequence[str], person: Ints) -> tuple[list[Pair], list[Pair]]:
    """Copies and possible copies: by the inputs, as a copy may carry another label, and by all that describes them."""
    # One person's visits are alike with good reason, so each is compared by their first row only.
    visits, wanted = np.flatnonzero(person == np.arange(len(person))), set(inputs)
    cells, described, pattern, last = {}, [], np.zeros(len(visits), dtype=int), len(visits) - 1
    for name, column in (table if len(visits) == len(table) else table.iloc[visits]).items():
        describes = role_of(str(name)) != "patient" and not why_not_an_input(column)
        # A serial number would hide every copy.
        if not (describes or name in wanted) or not 0 < (codes := pd.factorize(column, sort=True)[0]).max() < last:
            continue
        cells[name] = codes
        described += [name] * describes
        if describes and name in wanted:
            pattern = pd.factorize(pattern * (len(visits) + 1) + codes + 1)[0]
            if pattern.max() == last:
                return [], []  # In most tables a few columns already tell everyone apart.
    shared: tuple[list[Pair], list[Pair]] = [], []
    for names in {tuple(name for name in part if name in cells) for part in (inputs, described)} - {()}:
        for pairs, sets in zip(shared, repeated_rows(np.array([cells[name] for name in names]).T), strict=True):
            pairs += [(int(visits[rows[0]]), int(visits[row])) for rows in sets for row in rows[1:]]
    return shared


def _unnamed_people(table: pd.DataFrame, inputs: Sequence[str], person: Ints, groups: Ints) -> list[Pair]:
    """Clumps are sought among the `groups`, since known copies would make one of every row."""
    named, distinct = (np.flatnonzero(first == np.arange(len(first))) for first in (person, groups))
    numbers = table.select_dtypes("number")
    traits = {role_of(name): name for name in numbers if role_of(name) in DEMOGRAPHIC_ROLES}
    # A BMI follows from the weight, so the two would agree together in strangers too.
    lasting = [name for role, name in traits.items() if role != "bmi" or "weight" not in traits]
    measured = sorted(name for name in inputs if name in numbers)
    matched = named[same_traits(numbers[lasting].to_numpy(float)[named])]
    clumped = distinct[clumps(numbers[measured].to_numpy(float)[distinct])]
    return [(first, second) for first, second in np.vstack([matched, clumped]).tolist()]


def _runs(
    cohort: Cohort, visits: Ints, target: Target, split: str, predicted: Floats | None
) -> tuple[Ints | None, bool]:
    """Each visit's person, where ids or ages mark people off, and otherwise whether there may be such people."""
    table = cohort.visit_table.iloc[visits]
    ages, sexes = (columns_with_role(table, role)[:1] for role in ("age", "sex"))
    lasting = [
        name for name in dict.fromkeys([*cohort.columns_named(target.columns[:1]), *ages, *sexes]) if name in table
    ]
    keys = [table[name].to_numpy() for name in ages if table[name].dtype.kind == "f"]
    if cohort.layout.patient:
        keys.append(np.array([*map(id_key, cohort.visits.patients[visits])]))
    if predicted is not None:
        table = table.assign(**{"": predicted[visits]})
    split = split if split in cohort.visit_table else ""
    runs = people_in_runs(table, lasting, keys, split)
    return runs, runs is None and parts_like_neighbours(table, lasting, split)


def _groups(pairs: Sequence[Pair], n_visits: int) -> Ints:
    """For each visit, the first of those linked to it."""
    links = coo_array((np.ones(len(pairs)), np.array(pairs, dtype=int).reshape(-1, 2).T), (n_visits, n_visits))
    component = connected_components(links, directed=False)[1]
    return np.unique(component, return_index=True)[1][component]


def _copy_findings(
    data: VisitData, pairs: Sequence[Pair], code: str, what: str, columns: tuple[str, ...]
) -> list[Finding]:
    groups, members = _groups(pairs, data.n_visits), defaultdict(list)
    patients = np.unique(np.array(pairs, dtype=int))
    for group, patient in zip(groups[patients], data.cohort.visits.patients[patients], strict=True):
        members[group].append(str(patient))
    sets = [list(dict.fromkeys(ids)) for ids in members.values()]
    shown = sets if len(sets) <= MOST_FINDINGS else sets[: MOST_FINDINGS - 1]
    findings = [
        Finding(
            code,
            f"Patients {joined(ids)} {what}, so they were kept in one fold.",
            None,
            columns,
            tuple(ids),
            is_closed=True,
        )
        for ids in shown
    ]
    if rest := sets[len(shown) :]:
        message = f"Another {len(rest)} sets of patients {what}, and each set was kept in one fold."
        everyone = tuple(patient for ids in rest for patient in ids)
        findings.append(Finding(code, message, None, columns, everyone, CopySets(rest), is_closed=True))
    return findings
