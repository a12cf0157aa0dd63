"""Tells from a wave whether its uneven time stamps are when it was sampled, or only when the samples arrived."""

import math

import numpy as np

from precordia.core.arrays import Floats

LEAST_SAMPLES, MOST_SAMPLES = 100, 50_000
# Over this long a pulse is nearly straight, and moves further than its noise.
REACH_S = 0.025
STANDARD_ERRORS = 3
# A camera changes its frame rate with the light: its steps vary this much, though seldom by so much from the last.
VARYING_RATIO, SMOOTH_CHANGE = 1.4, 0.1


def follows_stamps(values: Floats, stamps_s: Floats) -> bool:
    """Whether a sample that is stamped late also lies further along the wave.

    Each sample's distance from the mean of two neighbours is regressed on what its stamp predicts. The coefficient
    is 1 where the stamps are true and 0 where the sensor's clock is even, and must be clearly over a half. Where the
    stamps show a rate that changes smoothly, which delays do not, it is enough that it is not under a half.
    """
    lag = max(1, round(REACH_S * len(stamps_s) / (stamps_s[-1] - stamps_s[0])))
    middle = np.arange(lag, len(values) - lag, lag * (1 + len(values) // (lag * MOST_SAMPLES)))
    (before, at, after), (before_s, at_s, after_s) = (
        series[middle + np.array([[-lag], [0], [lag]])].astype(float) for series in (values, stamps_s)
    )
    lateness = (2 * at_s - before_s - after_s) / (after_s - before_s)
    predicted, observed = lateness * (after - before), 2 * at - before - after

    known = np.isfinite(predicted + observed) & (predicted != 0)
    if np.count_nonzero(known) < LEAST_SAMPLES:
        return False
    excess = (np.sign(predicted) * (observed - predicted / 2))[known]
    # A few jolts or long gaps must not decide.
    excess = excess.clip(*np.array([-1, 1]) * np.percentile(np.abs(excess), 98))
    mean, error = excess.mean(), excess.std() / math.sqrt(len(excess))
    return bool(mean > STANDARD_ERRORS * error or (mean > -error and _changes_smoothly(stamps_s)))


def _changes_smoothly(stamps_s: Floats) -> bool:
    steps_s = np.diff(stamps_s)
    short_s, long_s = np.percentile(steps_s, (10, 90))
    return bool(
        long_s > VARYING_RATIO * short_s and np.percentile(np.abs(np.diff(steps_s)), 90) < SMOOTH_CHANGE * short_s
    )
