"""Censored visits followed on by imputation, so that any classifier can learn from them.

Dropping them and weighting the rest teaches a model whatever tells who was censored: among late entrants, the only
known outcomes are events. The imputation needs only that censoring is independent of risk given the inputs.
"""

import numpy as np
import scipy

from precordia.core.arrays import Bools, Floats, Ints, mean_of_present
from precordia.core.follow_up import CENSORED, COMPETING, EVENT, FollowUp

Z_LIMIT = 4.0
# Of the log hazard ratio, over all inputs together.
PRIOR_VARIANCE = 2.0
GOLDEN_RATIO = (5**0.5 - 1) / 2


def followed_to(end: float, follow_up: FollowUp, inputs: Floats, shares: Floats) -> FollowUp:
    """With an ending drawn for each visit censored before `end`, from a Cox model of each cause."""
    censored, z = np.flatnonzero(follow_up.is_censored_before(end)), _standardised(inputs)
    steps, place = np.unique(np.minimum(follow_up.time, end), return_inverse=True)
    # An event at time 0 was there already, and says nothing of the hazard that follows.
    is_seen = (follow_up.time > 0) & (follow_up.time <= end)
    fits = [_cox(z, place, is_seen & (follow_up.status == cause), shares) for cause in (EVENT, COMPETING)]
    to_come = np.array([ratio[censored] * (hazard[-1] - hazard[place[censored]]) for ratio, hazard in fits])
    total = to_come.sum(axis=0)
    chance, competing_chance = to_come * scipy.special.exprel(-total)
    # Evenly spread along the risks, which adds less noise than random draws do, and needs no seed.
    draw = (0.5 + GOLDEN_RATIO * np.argsort(np.argsort(chance, kind="stable"))) % 1
    has_event, hazard = draw < chance, fits[0][1]
    time, status = np.minimum(follow_up.time, end), np.where(follow_up.time > end, CENSORED, follow_up.status)
    status[censored] = np.select([has_event, 1 - draw < competing_chance], [EVENT, COMPETING], CENSORED)
    time[censored] = end
    # The same draw says how much of the hazard still to come had passed by the event.
    start = hazard[place[censored[has_event]]]
    share_passed = np.log1p(draw[has_event] / chance[has_event] * np.expm1(-total[has_event])) / -total[has_event]
    reached = np.searchsorted(hazard, start + share_passed * (hazard[-1] - start))
    time[censored[has_event]] = steps[reached.clip(max=len(steps) - 1)]
    return FollowUp(time, status)


def _standardised(inputs: Floats) -> Floats:
    z = inputs - mean_of_present(inputs)
    z /= np.sqrt(mean_of_present(z * z)) + 1e-12
    return np.nan_to_num(z, copy=False).clip(-Z_LIMIT, Z_LIMIT, out=z)


def _cox(z: Floats, place: Ints, has_event: Bools, shares: Floats) -> tuple[Floats, Floats]:
    """Each visit's hazard ratio under a normal prior, and Breslow's cumulative hazard at each place in time."""
    events, precision = shares * has_event, max(z.shape[1], 1) / PRIOR_VARIANCE
    ending, scale = np.bincount(place, events), (events.sum() + precision) ** -0.5

    def fitted(margins: Floats) -> tuple[Floats, Floats, Floats]:
        ratio = np.exp(margins - margins.max()) + 1e-100
        at_risk = np.bincount(place, shares * ratio)[::-1].cumsum()[::-1]
        return ratio, np.cumsum(ending / at_risk), at_risk

    def loss_and_gradient(scaled: Floats) -> tuple[float, Floats]:
        coefficients = scale * scaled
        ratio, hazard, at_risk = fitted(z @ coefficients)
        loss = ending @ np.log(at_risk) - events @ np.log(ratio) + precision * coefficients @ coefficients / 2
        return loss, scale * ((shares * ratio * hazard[place] - events) @ z + precision * coefficients)

    scaled = np.zeros(z.shape[1])
    if events.any() and len(scaled):
        scaled = scipy.optimize.minimize(loss_and_gradient, scaled, jac=True, method="L-BFGS-B", tol=1e-6).x
    return fitted(z @ (scale * scaled))[:2]
