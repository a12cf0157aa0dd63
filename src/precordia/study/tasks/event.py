"""The analyses and the verdict of an event by a horizon: those of two classes, and what follow-up adds."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from precordia.clinical.cohort import Cohort
from precordia.core.arrays import Floats, Ints
from precordia.core.finding import Finding
from precordia.core.follow_up import COMPETING, EVENT
from precordia.core.records import Record
from precordia.core.target import Labels
from precordia.core.wording import interval, percent
from precordia.evaluation.heldout import HeldOut
from precordia.evaluation.intervals import Z_95, Estimate, wilson
from precordia.evaluation.task import task_of
from precordia.study.evaluation import Evaluation
from precordia.study.sample import MIN_PATIENTS_A_CLASS, Sample
from precordia.study.tasks import classes
from precordia.study.tasks.classes import beats_chance, by_site, fold_analyses, further_baselines
from precordia.study.verdict import Verdict

if TYPE_CHECKING:
    from precordia.study.result import StudyResult

__all__ = ["analyses", "beats_chance", "by_site", "fold_analyses", "further_baselines", "leaks", "verdict"]

MAX_RISK_GROUPS, EVENTS_A_GROUP = 4, 15
CURVE_POINTS = 101
NOTABLE_FALL = 0.02


@dataclass(frozen=True, eq=False)
class RiskGroup(Record):
    """The mean `predicted` risk, the `observed` one at the horizon, and the `curve` of that up to the horizon."""

    patients: int
    predicted: float
    observed: Estimate
    curve: Floats


@dataclass(frozen=True, eq=False)
class EventSummary(Record):
    """Counts are of visits, up to the horizon. `risk_groups` are of equal size, from the lowest predicted risk up.

    `auroc_after_start` leaves out the events at time 0, where there are any. `plain_risk` is given where leaving
    depends on risk, and so is allowed for within bands of it: it is the overall estimate that ignores this.
    """

    time: str
    horizon: float
    events: int
    events_at_start: int
    auroc_after_start: Estimate | None
    censored: int
    plain_risk: float | None
    competing: int
    curve_times: Floats
    overall: RiskGroup
    risk_groups: Sequence[RiskGroup]


def leaks(cohort: Cohort, names: Sequence[str], labels: Labels, keep: Collection[str], seed: int) -> list[Finding]:
    """Those of the class at the horizon, and then those of the event at any time."""
    assert labels.follow_up is not None
    at_horizon = task_of(labels.target).two_classes(labels).only(np.flatnonzero(~labels.is_censored))
    findings = classes.leaks(cohort, names, at_horizon, keep, seed)
    ever = replace(at_horizon, codes=(labels.follow_up.status == EVENT).astype(int)).only(labels.labelled)
    unnamed = [name for name in names if not any(name in finding.columns for finding in findings)]
    return findings + classes.leaks(cohort, unnamed, ever, keep, seed)


def analyses(sample: Sample, evaluation: Evaluation) -> dict[str, Any]:
    return classes.analyses(sample, evaluation) | {"events": _summary(evaluation.model)}


def _summary(held: HeldOut) -> EventSummary:
    labels, horizon = held.labels, held.labels.target.horizon
    assert labels.follow_up is not None
    assert horizon is not None
    visits, times = labels.labelled, np.linspace(0, horizon, CURVE_POINTS)
    follow_up, risk = labels.follow_up[visits], held.predicted[:, visits, 1].mean(axis=0)
    n_groups = np.clip(labels.patient_counts[1] // EVENTS_A_GROUP, 2, MAX_RISK_GROUPS)
    group = np.digitize(risk, np.quantile(risk, np.arange(1, n_groups) / n_groups))
    at_start = follow_up.has_event_by(0)
    after_start = held.only(visits[~at_start])
    return EventSummary(
        labels.target.time_column,
        horizon,
        int(labels.class_counts[1]),
        int(at_start.sum()),
        after_start.headline if at_start.any() and after_start.labels.has_enough(MIN_PATIENTS_A_CLASS) else None,
        int(labels.is_censored.sum()),
        None if labels.censored_alike is None else float(replace(labels, censored_alike=None).class_shares[1]),
        int(((follow_up.status == COMPETING) & (follow_up.time <= horizon)).sum()),
        times,
        _risk_group(labels, visits, risk, times),
        [_risk_group(labels, visits[group == number], risk[group == number], times) for number in np.unique(group)],
    )


def verdict(study: "StudyResult", text: str) -> Verdict:
    result = study.targets[text]
    of_classes, summary = classes.verdict(study, text), result.details.events
    assert summary
    first, *others = of_classes.sentences
    sentences = [first, *_follow_up(summary, result.labels), *others]
    after_start = summary.auroc_after_start.value if summary.auroc_after_start else 0.0
    is_flattered = bool(summary.events_at_start) and result.model["auroc"].value > after_start + NOTABLE_FALL
    doubts = {
        "partly through events that had already come": is_flattered,
        "who left follow-up early depends on their risk": summary.plain_risk is not None,
    }
    return replace(of_classes, sentences=sentences).qualified(doubt for doubt, holds in doubts.items() if holds)


def _risk_group(labels: Labels, visits: Ints, risk: Floats, times: Floats) -> RiskGroup:
    assert labels.follow_up is not None
    shares = labels.visit_shares(visits)
    band = np.zeros(len(visits)) if labels.censored_alike is None else labels.censored_alike[visits]
    bands = [band == number for number in np.unique(band)]
    curves = [labels.follow_up[visits[rows]].risk_by(times, shares[rows]) for rows in bands]
    curve = np.average(curves, axis=0, weights=[shares[rows].sum() for rows in bands])
    # Wilson's interval, at the number of fully followed patients that this group is worth.
    n_effective = max(float(labels.weights(visits).sum()), 1.0)
    share = curve[-1].clip(max=1)
    observed = Estimate(float(share), *map(float, wilson(share, np.array(Z_95**2 / n_effective))))
    return RiskGroup(round(shares.sum()), float(np.average(risk, weights=shares)), observed, curve.round(5))


def _follow_up(summary: EventSummary, labels: Labels) -> Iterator[str]:
    overall, lowest, highest = summary.overall, summary.risk_groups[0], summary.risk_groups[-1]
    has_competing = len(labels.target.parts[0].classes) > 2
    method = "Aalen-Johansen" if has_competing else "Kaplan-Meier"
    method += "" if summary.plain_risk is None else " within bands of risk"
    yield (
        f"Its mean risk of {labels.target.classes[1]} is {percent(overall.predicted, 1)}, and "
        f"{method} gives {percent(overall.observed.value, 1)}: "
        f"{percent(lowest.observed.value, 1)} in the lowest of {len(summary.risk_groups)} groups by predicted risk, "
        f"and {percent(highest.observed.value, 1)} in the highest."
    )
    if summary.plain_risk is not None:
        yield (
            f"{summary.censored} of {len(labels.labelled)} left follow-up before the horizon, and those at "
            f"{'high' if summary.plain_risk < overall.observed.value else 'low'} risk left sooner. So the scores and "
            "observed risks allow for leaving within bands of predicted risk; without that, the observed risk would "
            f"be {percent(summary.plain_risk, 1)}. Whatever else made them leave may still bias every figure."
        )
    elif summary.censored:
        yield (
            f"{summary.censored} of {len(labels.labelled)} left follow-up before the horizon. Every score allows "
            "for that, on the assumption that leaving says nothing of a patient's risk."
        )
    yield (
        f"{summary.competing} had a competing event first, and count as not having this one."
        if has_competing
        else "A death from another cause counts as leaving follow-up, so the risk is that of a patient who does not "
        "die of something else first. Where such deaths are common, fewer patients than that will have the event."
    )
    if summary.events_at_start:
        without = f", and without them the AUROC is {interval(later)}" if (later := summary.auroc_after_start) else ""
        yield (
            f"{summary.events_at_start} of the {summary.events} events are at time 0{without}. If those patients "
            "already had the disease, leave them out of the table."
        )
