"""What could explain a target's score other than disease."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from precordia.clinical.cohort import Cohort
from precordia.clinical.patients import id_key
from precordia.core.arrays import Ints
from precordia.core.errors import listing
from precordia.core.finding import Finding
from precordia.core.records import Record
from precordia.core.runner import Runner
from precordia.core.target import Labels
from precordia.evaluation.added_value import added_value
from precordia.evaluation.audit import rescoring
from precordia.evaluation.audit.sampling import tested_visits
from precordia.evaluation.audit.shortcuts import (
    MOST_PATIENTS,
    Fact,
    Shortcut,
    order_shortcut,
    predictive_facts,
    shares_along,
)
from precordia.evaluation.events import censoring_bands
from precordia.evaluation.intervals import Estimate
from precordia.evaluation.task import task_of
from precordia.study.audit.acquisition import acquisition_facts
from precordia.study.audit.dominance import DoubtedInputs, both_ways_finding, doubted_inputs
from precordia.study.audit.drift import Drift, drift_finding, find_drift, is_scored_after
from precordia.study.audit.two_classes import few_patients_finding, in_two_classes, with_cut
from precordia.study.evaluation import CrossValidation, cross_validated
from precordia.study.prepare import Prepared

# The chance of a false finding in a clean cohort, for each kind of shortcut, over all its targets.
FALSE_ALARM = 0.015
# An order that agrees with a date this well is that date again.
SAME_ORDER = 0.9
FEW_EVENTS = 20
WANTED_WIDTHS = (0.2, 0.1, 0.05, 0.02, 0.01)
FACTS_IN_A_MESSAGE = 5


@dataclass(frozen=True, eq=False)
class Ordering:
    """An order that the label follows. In one that `is_sorted`, each class is a single run."""

    name: str
    rank: Ints
    shortcut: Shortcut
    is_sorted: bool


@dataclass(frozen=True, eq=False)
class Suspicions:
    """What the cohort shows before any model is fitted."""

    facts: Sequence[tuple[Fact, Shortcut]]
    ordering: Ordering | None
    drift: Drift | None
    inputs: Sequence[DoubtedInputs]
    few_events: bool

    def __bool__(self) -> bool:
        return bool(self.facts or self.ordering or self.drift or self.inputs or self.few_events)


@dataclass(frozen=True)
class FactScore(Record):
    fact: str
    auroc: float
    p_value: float


@dataclass(frozen=True)
class AcquisitionEvidence(Record):
    facts: Sequence[FactScore]
    model_auroc: Estimate
    acquisition_auroc: Estimate
    gain: Estimate


@dataclass(frozen=True)
class OrderEvidence(Record):
    order: str
    only_sorted: bool
    order_auroc: float
    p_value: float
    model_auroc: Estimate
    block_auroc: Estimate | None
    class_shares_along_order: Mapping[str, Sequence[float]]


@dataclass(frozen=True)
class SampleSize(Record):
    width: float
    patients: int


@dataclass(frozen=True)
class FewEventsEvidence(Record):
    events: int
    model_auroc: Estimate
    patients_needed: Sequence[SampleSize]
    learning_curve: Sequence[rescoring.LearningPoint]


def audit_study(study: CrossValidation, runner: Runner) -> list[Finding]:
    return list(_findings(suspicions(study.prepared, study.labels), study, runner))


def audit_alone(prepared: Prepared, runner: Runner) -> list[Finding]:
    """The findings of a study. A model is fitted only where a finding needs its score."""
    findings = list(prepared.findings)
    for labels in prepared.labels:
        if suspected := suspicions(prepared, labels):
            findings += _findings(suspected, cross_validated(prepared, labels, runner), runner)
    return findings


def suspicions(prepared: Prepared, labels: Labels) -> Suspicions:
    sides = prepared.tested(labels), prepared.trained(labels)
    is_few = any(side.patient_counts.min() <= FEW_EVENTS or not side.has_enough(FEW_EVENTS) for side in sides)
    labels = task_of(labels.target).two_classes(labels)
    seed, false_alarm = prepared.seed, FALSE_ALARM / len(prepared.labels)
    visits = tested_visits(labels, MOST_PATIENTS, seed)
    # One visit a patient, since a patient's own visits are neighbours in any order.
    patients = visits[np.unique(labels.groups[visits], return_index=True)[1]]
    drift = find_drift(prepared.cohort, labels, patients, false_alarm, seed)
    ordering = _ordering(prepared.cohort, labels, patients, false_alarm, seed)
    if drift and ordering and abs(pd.Series(drift.days).rank().corr(pd.Series(ordering.rank))) > SAME_ORDER:
        ordering = None
    if drift and is_scored_after(drift, prepared, labels):
        # The score is forward in time already, so only a drift within the test set could still explain it.
        tested = np.intersect1d(patients, prepared.tested(labels).labelled)
        drift = find_drift(prepared.cohort, labels, tested[np.argsort(labels.groups[tested])], false_alarm, seed)
    return Suspicions(
        predictive_facts(acquisition_facts(prepared, labels), labels.codes, visits, false_alarm, seed),
        ordering,
        drift,
        doubted_inputs(prepared, labels, visits),
        is_few,
    )


def _findings(suspected: Suspicions, study: CrossValidation, runner: Runner) -> Iterator[Finding]:
    if (bands := censoring_bands(study.model.labels, study.model.predicted)) is not None:
        study = study.censored_within(bands)
    classes = in_two_classes(study)
    yield from (both_ways_finding(doubted, study, runner) for doubted in suspected.inputs)
    if suspected.facts:
        yield with_cut(_acquisition_finding(suspected.facts, classes), study)
    if suspected.drift:
        yield drift_finding(suspected.drift, study, runner)
    if suspected.ordering:
        yield with_cut(_order_finding(suspected.ordering, classes, runner), study)
    if suspected.few_events:
        yield _few_events_finding(classes, runner) if study.labels.n_classes else few_patients_finding(study)


def _ordering(cohort: Cohort, labels: Labels, visits: Ints, false_alarm: float, seed: int) -> Ordering | None:
    ranks = {"row": np.arange(len(labels.codes))}
    if cohort.layout.patient:
        by_id = np.argsort(np.argsort([*map(id_key, cohort.visits.patients)], kind="stable"))
        ranks = {"id": by_id} | ({} if (by_id == ranks["row"]).all() else ranks)
    for name, rank in ranks.items():
        codes = labels.codes[visits[np.argsort(rank[visits])]]
        if len(np.unique(codes)) > 1 and (shortcut := order_shortcut(codes, false_alarm / len(ranks), seed)):
            is_sorted = np.count_nonzero(np.diff(codes)) < len(np.unique(codes))
            return Ordering(name, rank, shortcut, bool(is_sorted))
    return None


def _acquisition_finding(facts: Sequence[tuple[Fact, Shortcut]], study: CrossValidation) -> Finding:
    baseline = study.baselines["acquisition"]
    gain = study.model.gain_over(baseline)["auroc"]
    meaning = (
        "The model adds to them, but part of its score may still come from them."
        if added_value(study.model, baseline).adds
        else "The model does not clearly beat them, so its score may owe nothing to disease."
    )
    message = (
        "How the data was acquired predicts the label: "
        f"{listing((fact.name for fact, _ in facts), FACTS_IN_A_MESSAGE)}. "
        f"Such facts were scored as a baseline. {meaning}"
    )
    scores = [FactScore(fact.name, shortcut.auroc, shortcut.p_value) for fact, shortcut in facts]
    evidence = AcquisitionEvidence(scores, study.model.headline, baseline.headline, gain)
    columns = tuple(dict.fromkeys(name for fact, _ in facts for name in fact.columns))
    return Finding("acquisition-shortcut", message, study.labels.target.text, columns, evidence=evidence)


def _order_finding(ordering: Ordering, study: CrossValidation, runner: Runner) -> Finding:
    prepared, model = study.prepared, study.model.headline
    blocks = rescoring.auroc_on_blocks(
        study.candidates, study.labels, ordering.rank, prepared.plan, prepared.seed, runner
    )
    only_sorted = ordering.is_sorted and ordering.name == "row"
    if only_sorted:
        message = (
            "The table is sorted by its label. That is harmless if it was sorted afterwards, and the model never "
            "sees the order. If the classes were collected one after the other, whatever changed in between could "
            "pass for disease."
        )
    else:
        what = "patients' ids" if ordering.name == "id" else "table's rows"
        message = (
            f"The label follows the order of the {what}, which alone gives an AUROC of {ordering.shortcut.auroc:.2f}. "
            "If the classes were collected in separate batches, a difference between batches could pass for disease."
        )
    if blocks:
        message += (
            f" With whole runs of neighbouring patients held out, the model's AUROC is {blocks.value:.2f}, "
            f"against {model.value:.2f} otherwise"
        )
        message += ", which cannot settle it, as each class is a single run." if ordering.is_sorted else "."
    shortcut = ordering.shortcut
    shares = shares_along(ordering.rank, study.model.task.two_classes(study.labels))
    evidence = OrderEvidence(ordering.name, only_sorted, shortcut.auroc, shortcut.p_value, model, blocks, shares)
    columns = (prepared.cohort.patient_column,) if ordering.name == "id" else ()
    return Finding(
        "order-shortcut", message, study.labels.target.text, columns, evidence=evidence, is_closed=only_sorted
    )


def _few_events_finding(study: CrossValidation, runner: Runner) -> Finding:
    prepared, labels, model = study.prepared, study.labels, study.model.headline
    sides = {" in the test set": prepared.tested(labels), " in training": prepared.trained(labels)}
    where, counts = min(((name, side.patient_counts) for name, side in sides.items()), key=lambda pair: pair[1].min())
    where, n_patients = where * prepared.has_test_set, study.model.labels.n_patients
    widths = [width for width in WANTED_WIDTHS if width < 0.8 * (model.high - model.low)][:2]
    needed = [SampleSize(width, rescoring.patients_needed(model, n_patients, width)) for width in widths]
    target, rarest = labels.target, np.flatnonzero(counts == counts.min())[-1]
    trait = target.trait(int(rarest))
    message = f"Only {counts.min()} patients{where} have {trait}, too few for a firm claim."
    if needed:
        message += (
            f" To know the AUROC within {widths[0] / 2:g} either way would take about {needed[0].patients} "
            f"patients like these, against {n_patients} now."
        )
    times_chosen = study.comparisons[-1].times_chosen
    chosen = max(study.candidates, key=lambda candidate: times_chosen[candidate.name])
    curve = rescoring.learning_curve(chosen, labels, study.prepared.folds(labels), study.prepared.seed, runner)
    evidence = FewEventsEvidence(int(counts.min()), model, needed, curve)
    return Finding("few-events", message, labels.target.text, evidence=evidence)
