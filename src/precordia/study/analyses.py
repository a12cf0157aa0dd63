"""Closer looks at held-out probabilities: calibration, subgroups, thresholds and paired comparisons."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd

from precordia.clinical.cells import text_of
from precordia.clinical.cohort import Cohort
from precordia.clinical.levels import FLAG_WORDS, SEX_LEVELS, level_key
from precordia.clinical.names import columns_with_role
from precordia.core.arrays import Floats, Ints
from precordia.core.privacy import MIN_PATIENTS
from precordia.core.records import Record
from precordia.core.target import Labels
from precordia.evaluation.answers import AnswerTable, answer_table
from precordia.evaluation.calibration import calibration_line, risk_groups
from precordia.evaluation.chain import InnerScores
from precordia.evaluation.crossval import Fold
from precordia.evaluation.decision_analysis import (
    Aim,
    OperatingPoint,
    decision_thresholds,
    mcnemar_p,
    net_benefit,
    threshold_for,
)
from precordia.evaluation.heldout import HeldOut
from precordia.evaluation.intervals import Estimate, Scores
from precordia.evaluation.prevalence import PrevalenceShift
from precordia.evaluation.rates import rate
from precordia.study.settings import Settings

AGE_BANDS = {"under 45": 45, "45 to 64": 65, "65 or over": np.inf}
MAX_SUBGROUPS = 12
MIN_SUBGROUP_CLASS = 3
RARE_GROUP = "rare values"
DEFAULT_AIM = 0.9
# Mean risk is off by this much, or for a rare outcome by this factor.
LARGE_GAP, LARGE_RATIO = 0.05, 1.5


@dataclass(frozen=True)
class ClassCalibration(Record):
    """A class's observed and predicted shares and its calibration line. It is `off` if the gap is sure and large.

    The `top_fifth` are the patients at the highest predicted risk.
    """

    observed: float
    predicted: float
    off: bool
    slope: Estimate
    intercept: Estimate
    top_fifth_observed: float
    top_fifth_predicted: float


@dataclass(frozen=True)
class Subgroup(Record):
    """A group with too few of a class has no `scores`."""

    by: str
    group: str
    patients: int
    scores: Scores | None
    answers: AnswerTable | None


@dataclass(frozen=True, eq=False)
class DecisionCurves(Record):
    """The net benefit of each model, and of referring `everyone`. Referring nobody gives 0."""

    thresholds: Floats
    net_benefit: Mapping[str, Floats]


@dataclass(frozen=True)
class PairedComparison(Record):
    """Differences on the same patients, and McNemar's test on each patient's first scored visit in the first repeat."""

    first: str
    second: str
    auroc: Estimate
    accuracy: Estimate
    mcnemar_p: float


def group_names(values: pd.Series, person: Ints) -> pd.Series:
    """A column by visit as the names of groups. Text that few patients share may be a note on one, and is not shown."""
    codes, levels = pd.factorize(values)
    names = np.array([*map(text_of, levels), "not stated"], dtype=object)
    if pd.api.types.is_string_dtype(levels.dtype):
        held = pd.unique((person * len(levels) + codes)[codes >= 0]) % len(levels)
        rare = np.flatnonzero(np.bincount(held) < MIN_PATIENTS)
        names[[code for code in rare if level_key(names[code]) not in (*FLAG_WORDS, *SEX_LEVELS)]] = RARE_GROUP
    return pd.Series(names[codes], values.index, dtype="str")


def calibration_by_class(held: HeldOut) -> dict[str, ClassCalibration]:
    labels, by_class = held.labels, {}
    visits, weights = labels.labelled, labels.weights(labels.labelled)
    for code in labels.target.shown_classes:
        scores, truth = held.predicted[:, visits, code].mean(axis=0), labels.codes[visits] == code
        line = calibration_line(scores, truth, weights)
        if held.refitted:
            # The saved model's slope is a draw of its own, of which the folds' say too little.
            line["slope"] = replace(line["slope"], low=np.nan, high=np.nan)
        observed, predicted, *in_top_fifth = (
            float(np.average(values[rows], weights=weights[rows]))
            for rows in (slice(None), risk_groups(scores, weights, 5)[-1])
            for values in (truth, scores)
        )
        if labels.follow_up and labels.class_weights is None:
            # The censored have a prediction too, though no outcome.
            predicted = float(np.average(scores, weights=labels.visit_shares(visits)))
        is_sure = line["intercept"].low > 0 or line["intercept"].high < 0 or observed in (0, 1)
        lesser, greater = sorted((observed, predicted))
        off = is_sure and (greater - lesser > LARGE_GAP or greater > LARGE_RATIO * lesser > 0)
        by_class[labels.target.classes[code]] = ClassCalibration(
            observed, predicted, off, line["slope"], line["intercept"], *in_top_fifth
        )
    return by_class


def subgroups(cohort: Cohort, held: HeldOut) -> list[Subgroup]:
    """Scores by sex, age band and site."""
    table, rows = cohort.visit_table, []
    for role in ("sex", "age", "site"):
        for column in columns_with_role(table, role)[:1]:
            values = table[column]
            if role == "age" and pd.api.types.is_numeric_dtype(values):
                values = pd.cut(values, [-np.inf, *AGE_BANDS.values()], right=False, labels=list(AGE_BANDS))
            names = group_names(values, cohort.visits.person)
            largest = names.iloc[held.labels.labelled].value_counts().index[:MAX_SUBGROUPS]
            for name in sorted(largest, key=lambda name: (AGE_BANDS.get(name, np.inf), name)):
                group = held if len(largest) == 1 else held.only(np.flatnonzero(names == name))
                is_enough = group.labels.has_enough(MIN_SUBGROUP_CLASS)
                scored = (group.scores, answer_table(group)) if is_enough else (None, None)
                rows.append(Subgroup(role, name, group.labels.n_patients, *scored))
    return rows


def decision_curves(model: HeldOut, rivals: Mapping[str, HeldOut]) -> DecisionCurves:
    """With each rival that answers the same visits."""
    labels, visits = model.labels, model.labels.labelled
    by_name = {
        name: held for name, held in {"model": model, **rivals}.items() if len(held.labels.labelled) == len(visits)
    }
    scores = {name: held.predicted[:, visits, 1] for name, held in by_name.items()} | {
        "everyone": np.ones((1, len(visits)))
    }
    truth, weights = labels.codes[visits] == 1, labels.weights(visits)
    thresholds = decision_thresholds(scores["model"], labels.class_shares[1])
    return DecisionCurves(
        thresholds, {name: net_benefit(risk, truth, weights, thresholds) for name, risk in scores.items()}
    )


def operating_points(
    held: HeldOut, learned: Sequence[tuple[Fold, InnerScores]], final: InnerScores, settings: Settings, trained: Labels
) -> list[OperatingPoint]:
    """Thresholds for a wanted sensitivity or specificity, each fold's learned on its training patients alone."""
    asked: dict[Aim, float | None] = {"sensitivity": settings.sensitivity, "specificity": settings.specificity}
    aims = {aim: wanted for aim, wanted in asked.items() if wanted} or dict.fromkeys(asked, DEFAULT_AIM)
    labels, shift = held.labels, PrevalenceShift.of(trained, settings.prevalence, held.labels)
    prevalence = settings.prevalence or float(labels.class_shares[1])
    shifted, is_case = shift.held_out(held), labels.codes[labels.labelled] == 1

    def threshold(aim: Aim, inner: InnerScores) -> float:
        truth = trained.codes[inner.visits] == 1
        return threshold_for(aim, aims[aim], inner.predicted[:, 1], truth, trained.weights(inner.visits))

    points = []
    for aim, wanted in aims.items():
        is_positive = np.zeros(held.predicted.shape[:2], dtype=bool)
        for fold, inner in learned:
            is_positive[fold.repeat, fold.test] = held.predicted[fold.repeat, fold.test, 1] >= threshold(aim, inner)
        called = is_positive[:, labels.labelled]
        rates = (
            rate(held, called, among=is_case),
            rate(held, ~called, among=~is_case),
            rate(shifted, is_case, given=called),
            rate(shifted, ~is_case, given=~called),
        )
        points.append(OperatingPoint(aim, wanted, shift.threshold(threshold(aim, final)), prevalence, *rates))
    return points


def paired_comparisons(by_name: Mapping[str, HeldOut]) -> list[PairedComparison]:
    labels = next(iter(by_name.values())).labels
    visits = labels.labelled[~labels.is_censored[labels.labelled]]
    visits = visits[np.unique(labels.groups[visits], return_index=True)[1]]
    right = {name: held.predicted[0, visits].argmax(axis=1) == labels.codes[visits] for name, held in by_name.items()}
    rows = []
    for first, second in combinations(by_name, 2):
        gain = by_name[first].gain_over(by_name[second])
        rows.append(
            PairedComparison(first, second, gain["auroc"], gain["accuracy"], mcnemar_p(right[first], right[second]))
        )
    return rows
