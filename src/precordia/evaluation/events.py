"""The task of predicting an event by a horizon: two classes, under weights that allow for censoring."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pandas as pd

from precordia.core.arrays import Floats, Ints, mean_by_group
from precordia.core.features import Design
from precordia.core.follow_up import EVENT, FollowUp
from precordia.core.target import UNLABELLED, Labels, Target
from precordia.evaluation.calibration import Calibration
from precordia.evaluation.classification import Classification
from precordia.evaluation.conformal import DecisionRule
from precordia.evaluation.imputed_events import GOLDEN_RATIO, followed_to
from precordia.evaluation.metrics import ranking_areas

# Of the times. Beyond it, too few are followed to show the hazard.
IMPUTED_QUANTILE = 0.95
MAX_BANDS, FOLLOWED_A_BAND = 20, 25
# Leaving depends on risk if a test says so at 1%, and allowing for that moves the observed risk by this share of it,
# or the AUROC by this much.
DEPENDENCE_Z, NOTABLE_SHARE, NOTABLE_AUROC = 2.58, 0.05, 0.02


@dataclass(frozen=True)
class EventByHorizon(Classification):
    """`Labels.weights` allows for censoring in calibration and scores, and `uncensored` in fitting. See `Task`."""

    n_classes: int = 2
    name: ClassVar[str] = "event"

    def truth(self, labels: Labels) -> Floats:
        return np.where(labels.is_censored, np.nan, labels.codes)

    def measurement(self, labels: Labels, visits: Ints) -> Floats:
        """How early the event came, so that a model can also learn from events after the horizon.

        It is the share of these visits that stay free for longer, or its expectation where the event was not seen
        (Peto and Peto 1972).
        """
        assert labels.follow_up is not None
        follow_up = labels.follow_up[visits]
        free = 1 - follow_up.risk_by(follow_up.time, labels.visit_shares(visits))
        return np.where(follow_up.status == EVENT, free, np.where(follow_up.status, free.min(), free) / 2)

    def calibrate(
        self, outputs: Floats, labels: Labels, visits: Ints, prior_weight: float = 1.0
    ) -> tuple[Calibration, DecisionRule]:
        """With censoring learned for each band of risk, since those at high risk often leave sooner, by dying."""
        return super().calibrate(outputs, _in_risk_bands(labels, outputs[:, 1], visits), visits, prior_weight)

    def table(
        self, target: Target, predicted: Floats, decided: np.ndarray, truth: np.ndarray | None
    ) -> tuple[Ints, dict[str, np.ndarray]]:
        visit, columns = super().table(target, predicted, decided, truth)
        return visit, columns if truth is None else columns | {"truth": truth}

    def two_classes(self, labels: Labels) -> Labels:
        """Those whose class is known and, as controls, the censored in proportion to the odds that they outlasted.

        Cases and controls are then alike in length of follow-up. Without the censored, all late entrants are cases.
        """
        assert labels.follow_up is not None
        visits, codes = labels.labelled, labels.known_codes.copy()
        censored = visits[labels.is_censored[visits]]
        times = np.r_[labels.follow_up.time[censored], labels.target.horizon or 0]
        risk = labels.follow_up[visits].risk_by(times, labels.visit_shares(visits))
        draw = GOLDEN_RATIO * np.argsort(np.argsort(times[:-1], kind="stable")) % 1
        codes[censored] = np.where(draw * risk[-1] * (1 - risk[:-1]) < risk[:-1] * (1 - risk[-1]), 0, UNLABELLED)
        return replace(labels, target=replace(labels.target, horizon=None), codes=codes, follow_up=None)


def uncensored(labels: Labels, design: Design, visits: Ints) -> Labels:
    """The labels to fit on: those of `visits`, with the censored imputed from these visits alone."""
    if labels.follow_up is None or labels.target.horizon is None or not labels.is_censored[visits].any():
        return labels
    rows, owner = design.rows_of(visits)
    inputs = rows if design.visit_of_row is None else mean_by_group(rows, owner, len(visits))
    # Past the horizon too, or how early the event came would still tell how long a patient was followed.
    follow_up = labels.follow_up[visits]
    end = max(labels.target.horizon, float(np.quantile(follow_up.time, IMPUTED_QUANTILE)))
    imputed = followed_to(end, follow_up, inputs, labels.visit_shares(visits))
    codes, time, status = labels.codes.copy(), labels.follow_up.time.copy(), labels.follow_up.status.copy()
    codes[visits], time[visits], status[visits] = imputed.has_event_by(labels.target.horizon), *vars(imputed).values()
    return replace(labels, codes=codes, follow_up=FollowUp(time, status))


def censoring_bands(labels: Labels, predicted: Floats) -> Ints | None:
    """The `censored_alike` to score these (repeat, visit, class) risks under, if leaving plainly depends on them."""
    if not labels.is_censored.any():
        return None
    visits = labels.labelled
    risk = predicted[:, visits, 1].mean(axis=0)
    banded = _in_risk_bands(labels, risk, visits)
    matters = abs(banded.class_shares[1] - labels.class_shares[1]) > NOTABLE_SHARE * labels.class_shares.min()
    weights = np.array([labels.weights(visits), banded.weights(visits)])
    matters |= np.ptp(ranking_areas(risk, labels.codes[visits] == 1, weights)[0]) > NOTABLE_AUROC
    return banded.censored_alike if matters and abs(_leaving_trend(labels, risk)) > DEPENDENCE_Z else None


def _in_risk_bands(labels: Labels, risk: Floats, visits: Ints) -> Labels:
    assert labels.follow_up is not None
    followed = risk[labels.follow_up.time[visits] >= (labels.target.horizon or 0)]
    n_bands = np.clip(len(followed) // FOLLOWED_A_BAND, 1, MAX_BANDS)
    # Each edge is a followed patient's own score, so that every band keeps some patients to the horizon.
    edges = np.unique(np.sort(followed)[:: max(-(-len(followed) // n_bands), 1)])[1:]
    band = np.zeros(len(labels.codes), dtype=int)
    band[visits] = np.digitize(risk, edges)
    return replace(labels, censored_alike=band)


def _leaving_trend(labels: Labels, risk: Floats) -> float:
    """The z of a log-rank test for trend: whether those who leave early rank higher in risk than those still there."""
    assert labels.follow_up is not None
    visits = labels.labelled
    time, shares = labels.follow_up.time[visits], labels.visit_shares(visits)
    rank, place = pd.Series(risk).rank(pct=True).to_numpy(), np.unique(time, return_inverse=True)[1]
    at_risk, ranks = (np.bincount(place, values)[::-1].cumsum()[::-1][place] for values in (shares, shares * rank))
    excess = shares * (rank - ranks / at_risk) * labels.is_censored[visits]
    by_patient = np.bincount(labels.groups[visits], excess)
    return float(by_patient.sum() / max(float(np.linalg.norm(by_patient)), 1e-300))
