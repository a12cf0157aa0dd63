"""Who took part, as a journal asks for it: the counts by class, the flow of participants, Table 1, the sample size."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from precordia.clinical.names import DEMOGRAPHIC_ROLES, role_of
from precordia.core.arrays import Floats, Ints, count_distinct, mean_of_present
from precordia.core.errors import Problem
from precordia.core.features import Design
from precordia.core.records import Record
from precordia.core.target import UNLABELLED, Labels
from precordia.evaluation.calibration import log_loss
from precordia.evaluation.heldout import HeldOut
from precordia.evaluation.sample_size import ASSUMED_R2, SampleSize, largest_r2
from precordia.study.analyses import group_names
from precordia.study.sample import Sample

EVERYONE, CENSORED = "All", "left before the horizon"
QUARTILES = (0.25, 0.5, 0.75)
MAX_VARIABLES, MAX_LEVELS, MAX_GRADES = 60, 8, 4
# Outside these, the criteria give no sample that means anything.
LEAST_R2, MOST_R2 = 0.01, 0.89
TEMPLATE_BLOCK = ".template"


@dataclass(frozen=True)
class Flow(Record):
    """Patients. `not_scored` are those who only trained the model, or whom a user's split left out."""

    patients: int
    without_outcome: int
    refused: int
    not_scored: int
    scored: int


@dataclass(frozen=True)
class Characteristic(Record):
    """By group: a number's `quartiles`, or the `counts` of each of a category's levels; and how many are `missing`."""

    name: str
    unit: str
    missing: Mapping[str, int]
    quartiles: Mapping[str, Sequence[float]] | None = None
    counts: Mapping[str, Mapping[str, int]] | None = None


@dataclass(frozen=True)
class TableOne(Record):
    """Each patient at their first scored visit. `patients` counts everyone, then each class, then any censored."""

    patients: Mapping[str, int]
    rows: Sequence[Characteristic]


def flow(stated: Labels, refused: Collection[int], labels: Labels) -> Flow:
    person = np.arange(len(stated.codes)) if stated.person is None else stated.person
    answered = np.delete(stated.labelled, np.isin(stated.labelled, list(refused)))
    steps = slice(None), stated.labelled, answered, labels.labelled
    counts = [count_distinct(person[visits]) for visits in steps]
    without_outcome, n_refused, not_scored = (before - after for before, after in pairwise(counts))
    return Flow(counts[0], without_outcome, n_refused, not_scored, counts[-1])


def table_one(sample: Sample, labels: Labels) -> TableOne:
    cohort, visits, target = sample.cohort, labels.labelled, labels.target
    if labels.n_patients < len(visits):
        times = cohort.visits.times_if_known(cohort.name)
        visits = visits if times is None else visits[np.argsort(times[visits], kind="stable")]
        visits = visits[np.unique(cohort.visits.person[visits], return_index=True)[1]]
    groups = {EVERYONE: visits}
    groups |= {target.trait(code): visits[labels.known_codes[visits] == code] for code in range(labels.n_classes)}
    if labels.is_censored[visits].any():
        groups[CENSORED] = visits[labels.is_censored[visits]]
    table = cohort.visit_table
    names = [name for role in (*DEMOGRAPHIC_ROLES, "site") for name in table if role_of(name) == role]
    names += [target.column] * bool(target.is_number or target.cuts)
    names += [column.name for column in sample.intake.schema.columns if column.name not in cohort.added_inputs]
    names = [name for name in dict.fromkeys(names) if name in table][:MAX_VARIABLES]
    units = {name: column.unit for name, column in cohort.clean.columns.items()}
    rows = [_described(table[name], units.get(name, ""), groups, cohort.visits.person) for name in names]
    return TableOne({group: len(members) for group, members in groups.items()}, rows)


def _described(values: pd.Series, unit: str, groups: Mapping[str, Ints], person: Ints) -> Characteristic:
    name, is_known = str(values.name), values.notna().to_numpy()
    known = {group: members[is_known[members]] for group, members in groups.items()}
    missing = {group: len(groups[group]) - len(known[group]) for group in groups}
    is_number = values.dtype.kind == "f" and role_of(name) != "site"
    if is_number and count_distinct((numbers := values.to_numpy())[known[EVERYONE]]) > MAX_GRADES:
        quartiles = {
            group: np.quantile(numbers[members], QUARTILES).tolist() if len(members) else [np.nan] * len(QUARTILES)
            for group, members in known.items()
        }
        return Characteristic(name, unit, missing, quartiles)
    level, levels = pd.factorize(group_names(values, person), sort=True)
    tallies = np.array([np.bincount(level[members], minlength=len(levels)) for members in known.values()]).T
    commonest = np.argsort(-tallies[:, 0], kind="stable")[: np.count_nonzero(tallies[:, 0])]
    rows = {levels[place]: tallies[place] for place in np.sort(commonest[:MAX_LEVELS])}
    if len(commonest) > MAX_LEVELS:
        rows["all others"] = tallies[commonest[MAX_LEVELS:]].sum(axis=0)
    counts = {shown: dict(zip(groups, tally.tolist(), strict=True)) for shown, tally in rows.items()}
    return Characteristic(name, unit, missing, counts=counts)


def sample_sizes(held: HeldOut, parameters: int) -> dict[str, SampleSize]:
    """At the R² that is `assumed` before a study, and at the one `found` on held-out patients, if there is any."""
    shares = held.labels.class_shares.tolist() if held.labels.n_classes else []
    return {
        name: SampleSize.of(parameters, r2, [share for share in shares if share]) for name, r2 in _r2s(held, shares)
    }


def _r2s(held: HeldOut, shares: Sequence[float]) -> Iterator[tuple[str, float]]:
    yield "assumed", ASSUMED_R2
    labels, visits = held.labels, held.labels.labelled
    if shares:
        loss = np.mean(
            [log_loss(rows[visits], labels.codes[visits], labels.weights(visits)) for rows in held.predicted]
        )
        most = largest_r2([share for share in shares if share])
        r2 = float(1 - (1 - most) * np.exp(2 * loss)) / most
    else:
        r2 = held.scores["r2"].value
    if r2 >= LEAST_R2:
        yield "found", min(r2, MOST_R2)


@dataclass(frozen=True)
class ClassCount(Record):
    """Visits of one class, or all those of a number. `coverage` is the share whose true class remained possible."""

    included: int
    refused: int
    uncertain_share: float | None
    coverage: float | None


@dataclass(frozen=True)
class Participants(Record):
    """Counts by class, since refusing the hard cases of one class would flatter a score."""

    patients: int
    visits: int
    classes: Mapping[str, ClassCount]
    unlabelled: int
    censored: int
    refusal_reasons: Mapping[str, int]


@dataclass(frozen=True, eq=False)
class MeanBeats(Record):
    time_ms: Sequence[float]
    classes: Mapping[str, Floats]


def participants(stated: Labels, refusals: Mapping[int, Problem], held: HeldOut) -> Participants:
    labels, classes = held.labels, {}
    for code, name in enumerate(stated.target.outputs):
        included = labels.known_codes == code
        shares: tuple[float | None, float | None] = None, None
        if held.decided is not None and labels.n_classes and included.any():
            sets = held.decided[:, included]
            shares = float((sets.sum(axis=-1) > 1).mean()), float(sets[..., code].mean())
        classes[name] = ClassCount(
            int(included.sum()), int((stated.known_codes == code).sum() - included.sum()), *shares
        )
    reasons = Counter(sorted(why.cause for visit, why in refusals.items() if stated.codes[visit] != UNLABELLED))
    unlabelled = int((stated.codes == UNLABELLED).sum())
    return Participants(
        labels.n_patients,
        len(labels.labelled),
        classes,
        unlabelled,
        int(labels.is_censored.sum()),
        dict(reasons.most_common(10)),
    )


def mean_beats(design: Design, labels: Labels) -> dict[str, MeanBeats]:
    """Each class's mean beat, for every signal with features named like `template.120ms`."""
    beats = {}
    for block in dict.fromkeys(feature.block for feature in design.features if feature.block.endswith(TEMPLATE_BLOCK)):
        template = design.select([feature for feature in design.features if feature.block == block])
        beats[template.features[0].source] = MeanBeats(
            [float(name.removeprefix(f"{block}.").removesuffix("ms")) for name in template.names],
            {
                name: mean_of_present(template.values[labels.codes == code]).round(4)
                for code, name in enumerate(labels.target.classes)
            },
        )
    return beats
