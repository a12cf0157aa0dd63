"""Tells from a wave whether samples were cut out of it at given places."""

import numpy as np

from precordia.core.arrays import Floats, Ints

# Samples on either side of a place, and how many places show what the wave usually does.
SIDE, LEAST_WINDOWS, MOST_WINDOWS = 4, 50, 3000
# Student's t with so few degrees of freedom judges a window by its shape, so that a jolt is no jump.
FREEDOM, REWEIGHTINGS = 3, 6
MOST_PLACES = 200_000


def cut_log_odds(values: Floats, places: Ints, count: int) -> Floats:
    """For each place, the log likelihood ratio of `count` samples missing before it to none. 0 where it cannot tell.

    The steps around a place are held against two multivariate t distributions: one fitted to the wave as it is, and
    one to the wave with so many samples cut out. Both learn its noise and its rate, so nothing is assumed of either.
    """
    whole = np.arange(-SIDE, SIDE)
    log_odds = np.zeros(len(places))
    if len(places) > MOST_PLACES:
        return np.concatenate([cut_log_odds(values, half, count) for half in np.array_split(places, 2)])
    if not len(places):
        return log_odds
    usual = np.unique(np.linspace(SIDE, len(values) - SIDE - count, MOST_WINDOWS).astype(int))
    steps, is_known = _steps(values, places, whole)
    for sign, offsets in ((-1, whole), (1, whole + count * (whole >= 0))):
        examples = _steps(values, usual, offsets)[0]
        if len(examples) < LEAST_WINDOWS:
            return np.zeros(len(places))
        log_odds[is_known] += sign * _log_density(steps, examples)
    return log_odds


def _steps(values: Floats, places: Ints, offsets: Ints) -> tuple[Floats, np.ndarray]:
    """The steps in each window that is whole and not flat, and which those are."""
    steps = np.diff(values.take(places[:, None] + offsets, mode="clip").astype(float))
    is_inside = (places + offsets[0] >= 0) & (places + offsets[-1] < len(values))
    is_known = is_inside & np.isfinite(steps).all(axis=1) & steps.any(axis=1)
    return steps[is_known], is_known


def _log_density(steps: Floats, examples: Floats) -> Floats:
    size, weights = examples.shape[1], np.ones(len(examples))
    for _ in range(REWEIGHTINGS):
        scatter = (examples.T * weights) @ examples / weights.sum()
        precision = np.linalg.inv(scatter + 1e-7 * scatter.trace() * np.eye(size))
        weights = 1 / (FREEDOM + (examples @ precision * examples).sum(axis=1))
    distances = (steps @ precision * steps).sum(axis=1)
    return (np.linalg.slogdet(precision)[1] - (FREEDOM + size) * np.log1p(distances / FREEDOM)) / 2
