"""A label that follows the calendar, and the model scored forward in time."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from precordia.clinical.cohort import Cohort
from precordia.clinical.dates import day_of, days_since_1970
from precordia.clinical.names import columns_with_role, words_of
from precordia.clinical.summaries import DATE_NAME
from precordia.core.arrays import Floats, Ints
from precordia.core.errors import InputError, Remedy
from precordia.core.finding import Finding
from precordia.core.records import Record
from precordia.core.runner import Runner
from precordia.core.target import Labels
from precordia.core.wording import interval, number
from precordia.evaluation.audit.rescoring import forward_in_time
from precordia.evaluation.audit.shortcuts import Shortcut, order_shortcut, shares_along
from precordia.evaluation.intervals import Estimate
from precordia.study.audit.follow_up import DEATH, EVENT, FOLLOWED
from precordia.study.evaluation import CrossValidation
from precordia.study.sample import Sample

MIN_DATED_SHARE = 0.7
MOST_DATE_COLUMNS = 6
YEAR = re.compile(r"(?<!\d)(?:19[4-9]|20\d)\d")
YEAR_AND_MONTH = re.compile(r"((?:19|20)\d\d)[-/.]?(?:[ -]?Q([1-4])|(\d\d?)(\d\d)?)")
CALENDAR_NAME = re.compile(r".*(year|yr|date|datum|jahr|month|quarter|period).*")
# Such a date follows from age or from the outcome, and says nothing of when the patient was seen.
OTHER_DATE_NAME = re.compile(rf".*(birth|\b(dob|yob|born|dod|last|end|{EVENT}|{DEATH}|{FOLLOWED})\b).*")


@dataclass(frozen=True, eq=False)
class Drift:
    """`days` are by visit, from any origin, and NaN where the `column` is blank."""

    column: str
    days: Floats
    shortcut: Shortcut


@dataclass(frozen=True)
class DriftEvidence(Record):
    """`score_forward` is the `metric` within later periods, each by a model of the patients before it."""

    order: str
    order_auroc: float
    p_value: float
    metric: str
    score: Estimate
    score_forward: Estimate | None
    class_shares_along_order: Mapping[str, Sequence[float]]


def find_drift(cohort: Cohort, labels: Labels, visits: Ints, false_alarm: float, seed: int) -> Drift | None:
    """The date that the label follows most, tested as ids are. `visits` hold one of each patient."""
    dates, drifts = _dates_seen(cohort, labels, visits), []
    for column, days in dates.items():
        # Shuffled first, or a table sorted by its label would show runs within each date.
        dated = np.random.default_rng(seed).permutation(visits[~np.isnan(days[visits])])
        codes = labels.codes[dated[np.argsort(days[dated], kind="stable")]]
        if len(np.unique(codes)) > 1 and (shortcut := order_shortcut(codes, false_alarm / len(dates), seed)):
            drifts.append(Drift(column, days, shortcut))
    return max(drifts, key=lambda drift: drift.shortcut.auroc, default=None)


def is_scored_after(drift: Drift, sample: Sample, labels: Labels) -> bool:
    """Whether a fixed test set begins no earlier than training ends."""
    trained, tested = (pd.Series(drift.days[side(labels).labelled]) for side in (sample.trained, sample.tested))
    return sample.has_test_set and bool(trained.max() <= tested.min())


def drift_finding(drift: Drift, study: CrossValidation, runner: Runner) -> Finding:
    prepared, model, metric = study.prepared, study.model.headline, study.model.task.headline
    is_dated = np.flatnonzero(~np.isnan(drift.days))
    labels = study.labels.only(is_dated)
    forward = forward_in_time(study.candidates, labels, drift.days, prepared.plan, prepared.seed, runner)
    message = (
        f"The label changes with '{drift.column}', which alone gives an AUROC of {number(drift.shortcut.auroc)}. "
        "Whatever else changed in that time, such as an assay or a device, could pass for disease. "
    ) + (
        f"Scored forward in time, within periods, the {metric.upper()} is {interval(forward)}, against "
        f"{number(model.value)} with all periods mixed."
        if forward
        else "No later period holds enough of each class to be scored by a model of the earlier ones."
    )
    shares = shares_along(drift.days, study.model.task.two_classes(study.labels).only(is_dated))
    evidence = DriftEvidence("date", drift.shortcut.auroc, drift.shortcut.p_value, metric, model, forward, shares)
    remedy = Remedy("To train on the earlier patients and score the later, name those", "test")
    return Finding("time-drift", message, labels.target.text, (drift.column,), evidence=evidence, remedy=remedy)


def _dates_seen(cohort: Cohort, labels: Labels, visits: Ints) -> dict[str, Floats]:
    """The columns that say when patients were seen, by visit."""
    table, dates = cohort.visit_table, {}
    ages = table[columns_with_role(table, "age")].select_dtypes("number").iloc[visits]
    for name in table:
        words = " ".join(words_of(name))
        if name in labels.target.columns or OTHER_DATE_NAME.fullmatch(words):
            continue
        if DATE_NAME.fullmatch(words) and _counts_time(table[name]):
            days: Floats | None = table[name].to_numpy(float)
        else:
            days = _days(table[name], bool(CALENDAR_NAME.fullmatch(words)), cohort.name)
        if days is None or np.mean(~np.isnan(days[visits])) < MIN_DATED_SHARE or np.nanstd(days[visits]) == 0:
            continue
        if not (ages.corrwith(pd.Series(days[visits], ages.index)) < -0.7).any():
            dates[name] = days
        if len(dates) == MOST_DATE_COLUMNS:
            break
    return dates


def _counts_time(column: pd.Series) -> bool:
    """Whether these can be days or seconds from some origin, as Excel, SAS and Stata count, and not a date's digits."""
    return column.dtype.kind == "f" and (1e4 <= column.median() < 1e5 or column.median() >= 1e8)


def _days(column: pd.Series, is_named: bool, place: str) -> Floats | None:
    """From dates, or from years, months and quarters such as 2019, 2019-03, 20190301 and 2019Q1."""
    if column.dtype.kind == "f" and not is_named:
        return None
    codes, values = pd.factorize(column)
    texts = [f"{value:.0f}" if isinstance(value, float) else value for value in values]
    if not texts or np.mean([YEAR.search(text) is not None or bool(day_of(text)) for text in texts[:50]]) < 0.9:
        return None
    days = [day_of(text) or "" for text in texts]
    if np.mean([*map(bool, days)]) >= 0.9:
        try:
            return np.append(days_since_1970(days, place), np.nan)[codes]
        except InputError:
            pass  # Day and month cannot be told apart, and the year still can.
    elif not (is_named or all(map(YEAR_AND_MONTH.fullmatch, texts))):
        return None
    return np.array([*map(_rough_day, texts), np.nan])[codes]


def _rough_day(text: str) -> float:
    if not (year := YEAR.search(text)):
        return np.nan
    parts = YEAR_AND_MONTH.fullmatch(text)
    month = (3 * int(parts[2]) - 2 if parts[2] else int(parts[3])) if parts else 1
    return 365.25 * (int(year[0]) - 1970 + (month - 1) / 12)
