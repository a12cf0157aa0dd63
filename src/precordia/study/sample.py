"""The visits that a study or a validation scores: their labels, their triage and their folds."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from precordia.clinical.cohort import Cohort
from precordia.clinical.patients import id_key
from precordia.clinical.targets import MAX_CLASSES, NUMBER, at_first_visit, changes_between_visits, label_visits
from precordia.clinical.units import name_key
from precordia.clinical.visits import earliest_visits
from precordia.core.arrays import Ints, count_distinct
from precordia.core.errors import InputError, Problem, Remedy, listing, nearest_hint
from precordia.core.features import Design, View
from precordia.core.finding import Finding
from precordia.core.splits import TRAINING_ONLY, Plan
from precordia.core.target import UNLABELLED, Labels, Target
from precordia.evaluation.crossval import Fold, folds_of
from precordia.modalities.visit_data import VisitData
from precordia.modelfile.triage import Intake, Observations, Triage

MIN_PATIENTS_A_CLASS = 5
# More numbered classes than this are a score, which is better cut than filled with patients.
MAX_GRADES = 6
# Below this, each patient who is still followed would stand for more than ten.
MIN_FOLLOWED_SHARE = 0.1


@dataclass(frozen=True, eq=False, kw_only=True)
class Sample:
    """`stated` holds every visit's labels; in `labels`, those that the triage refused have none.

    `score_column` holds an existing score to compare with.
    """

    intake: Intake
    observed: Observations
    triage: Triage
    stated: Sequence[Labels]
    labels: Sequence[Labels]
    plan: Plan
    fold_numbers: Ints
    seed: int
    findings: Sequence[Finding]
    notes: Sequence[str]
    score_column: str = ""

    @property
    def data(self) -> VisitData:
        return self.observed.data

    @property
    def cohort(self) -> Cohort:
        return self.data.cohort

    def stated_for(self, target: Target) -> Labels:
        return next(stated for stated in self.stated if stated.target == target)

    def design(self, view: View) -> Design:
        return self.observed.design(view)

    def folds(self, labels: Labels) -> list[Fold]:
        return folds_of(self.fold_numbers, labels, self.plan.stratified)

    @property
    def has_test_set(self) -> bool:
        return bool((self.fold_numbers == TRAINING_ONLY).any() and self.fold_numbers.max() == 0)

    def tested(self, labels: Labels) -> Labels:
        """Of the visits that are scored: a fixed test set's, or else all."""
        return labels.only(np.flatnonzero(self.fold_numbers[0] != TRAINING_ONLY)) if self.has_test_set else labels

    def trained(self, labels: Labels) -> Labels:
        """Of the visits that the saved model learns from."""
        return labels.only(np.flatnonzero(self.fold_numbers[0] == TRAINING_ONLY)) if self.has_test_set else labels


def visits_to_score(
    cohort: Cohort, targets: Sequence[Target], all_visits: bool
) -> tuple[Cohort, list[Labels], list[str]]:
    """The cohort cut down to the visits that are scored, their labels, and a note on any that were left out.

    Where a label does not change between visits, later visits may follow from the diagnosis, so only the first is used.
    """
    stated, visits = [label_visits(cohort, target) for target in targets], cohort.visits
    if visits.names is None or count_distinct(visits.person) == len(visits):
        return cohort, stated, []
    fixed = [labels for labels in stated if not changes_between_visits(labels, visits.person)]
    if all_visits and (events := [labels.target for labels in fixed if labels.follow_up]):
        raise InputError(
            f"'{events[0].time_column}' is the same at each of a patient's visits, so it does not count from the later "
            "ones. Give the time from each visit, or score first visits alone.",
            place=cohort.name,
        )
    if all_visits or not fixed:
        return cohort, stated, []
    times = visits.times(cohort.name)
    stated = [at_first_visit(labels, visits.person, times) if labels in fixed else labels for labels in stated]
    first = earliest_visits(visits.person, times)
    usual = pd.Series(visits.names[first]).value_counts().sort_index().sort_values(ascending=False, kind="stable")
    note = (
        f"{listing(labels.target.text for labels in fixed)} hardly changes between a patient's visits, and later "
        "visits may follow from it. So only each patient's first visit was used "
        f"({cohort.layout.visit} {listing(usual.index, 3)})."
    )
    kept = np.union1d(first, np.concatenate([labels.labelled for labels in stated]))
    cohort = cohort.take(kept)
    return cohort, [labels.taken(kept, cohort.visits.person) for labels in stated], [note]


def in_learning_order(stated: Sequence[Labels], cohort: Cohort, inputs: Design, groups: Ints) -> list[Labels]:
    """The labels with their groups numbered, and their visits ranked, without regard to the order of the rows.

    That is by id where the table has ids, and otherwise by the values themselves.
    """
    visits = cohort.visits
    if cohort.layout.patient:
        ids = [texts for texts in (visits.names, visits.patients) if texts is not None]
        order = np.lexsort([np.array([*map(id_key, texts)]) for texts in ids])
    else:
        by_name = sorted(range(len(inputs.features)), key=lambda place: name_key(inputs.features[place].name))
        values = pd.DataFrame(np.nan_to_num(inputs.values[:, by_name].astype(np.float32), nan=np.inf) + np.float32(0))
        hashes = pd.util.hash_pandas_object(values, index=False) if by_name else np.zeros(len(visits))
        answers = [labels.codes if labels.measurement is None else labels.measurement for labels in stated]
        answers += [values for labels in stated if labels.follow_up for values in vars(labels.follow_up).values()]
        order = np.lexsort([*answers, hashes])
    rank = np.argsort(order)
    earliest = np.full(groups.max() + 1, len(rank))
    np.minimum.at(earliest, groups, rank)
    return [replace(labels, groups=earliest[groups], rank=rank) for labels in stated]


def answered_labels(
    stated: Sequence[Labels], triage: Triage, cohort: Cohort, least: int = MIN_PATIENTS_A_CLASS
) -> list[Labels]:
    answered = [labels.only(triage.answered) for labels in stated]
    for before, after in zip(stated, answered, strict=True):
        refusals = {visit: why for visit, why in triage.refusals.items() if before.codes[visit] != UNLABELLED}
        require_enough(cohort, after, refusals, least)
    return answered


def require_enough(
    cohort: Cohort, labels: Labels, refusals: Mapping[int, Problem], least: int = MIN_PATIENTS_A_CLASS
) -> None:
    counts, classes = labels.patient_counts, labels.target.classes
    _require_follow_up(cohort, labels)
    # A number needs as many patients as two classes do.
    least = least if classes else 2 * least
    if counts.min() >= least:
        return
    first = next(iter(refusals.values()), Problem(""))
    if len(refusals) > len(labels.labelled):
        cause = f"{len(refusals)} patients were refused, leaving too few. The first: {first.cause}"
        raise InputError(cause, first.remedy, place=cohort.name)
    if not classes:
        cause = f"only {counts[0]} patients have a value for '{labels.target.text}', and this needs at least {least}."
        raise InputError(cause, place=cohort.name)
    if len(classes) > MAX_GRADES and not labels.target.cuts and all(re.fullmatch(NUMBER, name) for name in classes):
        middle = classes[np.searchsorted(counts.cumsum(), counts.sum() / 2)]
        raise InputError(
            f"'{labels.target.text}' has {len(classes)} different values, and a number needs over {MAX_CLASSES}. "
            f"As classes, {(counts < least).sum()} of them have too few patients (under {least}).",
            Remedy("Cut it into two classes, or into stages", "targets", f'"{labels.target.column}>={middle}"'),
            place=cohort.name,
        )
    cause = "one class only" if np.count_nonzero(counts) == 1 else "too few patients"
    held = listing(f"{count} of class '{name}'" for name, count in zip(classes, counts, strict=True))
    is_typed = not labels.target.cuts and labels.target.horizon is None
    common = [name for name, count in zip(classes, counts, strict=True) if count >= least and is_typed]
    lost = f" {len(refusals)} more were refused, the first for: {first.cause}" if refusals else ""
    shared = " Rows of one person, and copies, count once." if counts.sum() < labels.n_patients else ""
    raise InputError(
        f"{cause} for the target '{labels.target.text}': {held}.{nearest_hint(classes[counts.argmin()], common)} This "
        f"needs at least {least} patients in each class; add patients, or choose another target.{shared}{lost}",
        place=cohort.name,
    )


def _require_follow_up(cohort: Cohort, labels: Labels) -> None:
    target, visits = labels.target, labels.labelled
    if labels.follow_up is None or target.horizon is None or not len(visits):
        return
    follow_up = labels.follow_up[visits]
    weights = follow_up.censoring_weights(target.horizon, labels.visit_shares(visits))
    n_followed = int((follow_up.time >= target.horizon).sum())
    if not n_followed or weights.max() * MIN_FOLLOWED_SHARE > 1:
        raise InputError(
            f"the horizon {target.horizon:g} lies past nearly all follow-up: {n_followed} of {len(visits)} were "
            f"followed so long, and the longest '{target.time_column}' is {follow_up.time.max():g}.",
            Remedy(
                "Choose an earlier one, in that column's unit,", "horizon", f"{np.quantile(follow_up.time, 0.6):.3g}"
            ),
            place=cohort.name,
        )
