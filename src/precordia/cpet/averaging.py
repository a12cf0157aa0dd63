"""Averages over time, which do not depend on how often the cart wrote a row."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from precordia.core.arrays import Bools, Floats
from precordia.cpet.data import GASES, ExerciseTest

WINDOW_S = 30.0
RESOLUTION_S = 15.0
LONGEST_BREATH_S = 20.0
TREND_STEP_S = 5.0
# Peak heart rate and RER are sought this near the end, away from early artefacts and nervous overbreathing.
FINAL_S = 120.0


class Averager:
    """Each row holds for the time since the row before it, so a long breath counts for more than a short one."""

    def __init__(self, test: ExerciseTest) -> None:
        self.test = test
        interval_s = test.interval_s
        self.edges_s = np.append(test.time_s[0] - interval_s, test.time_s)
        # A row after a gap does not speak for the whole gap.
        self.weight_s = np.minimum(np.diff(self.edges_s), max(LONGEST_BREATH_S, 2 * interval_s))
        self._running_sums: dict[str, Floats] = {}

    @property
    def duration_s(self) -> float:
        return float(self.edges_s[-1] - self.edges_s[0])

    def window_ends(self, step_s: float = 1.0, window_s: float = WINDOW_S) -> Floats:
        """Where whole windows end, counted back from the last row."""
        return self.edges_s[-1] - np.arange(0, max(self.duration_s - window_s, 0) + 1e-6, step_s)[::-1]

    def mean(self, column: str, ends_s: Floats, window_s: float = WINDOW_S) -> Floats:
        """The mean of each window; NaN where under a third of it was measured."""
        if (sums := self._running_sums.get(column)) is None:
            values = self.test[column]
            sums = self._running_sums[column] = np.zeros((2, len(self.edges_s)))
            sums[:, 1:] = np.where(np.isnan(values), 0, [values * self.weight_s, self.weight_s]).cumsum(axis=1)
        total, measured_s = (
            np.interp(ends_s, self.edges_s, running) - np.interp(ends_s - window_s, self.edges_s, running)
            for running in sums
        )
        return total / np.where(measured_s > window_s / 3, measured_s, np.nan)

    def around(self, column: str, time_s: float, window_s: float = WINDOW_S) -> float:
        return float(self.mean(column, np.array([time_s + window_s / 2]), window_s)[0])

    def peak(self, column: str) -> float:
        """The highest 30 s mean, as a cart that writes 15 s averages would see it wherever its bins fall.

        Fine rows offer more windows to choose the highest from, which alone is worth 1-5% in a noisy test.
        """
        means = self.mean(column, self.window_ends())
        blur_s = round(np.sqrt(max(RESOLUTION_S**2 - self.test.interval_s**2, 1)))
        blurred = np.convolve(
            np.pad(means, (blur_s // 2, (blur_s - 1) // 2), "edge"), np.ones(blur_s) / blur_s, "valid"
        )
        return highest(means if np.isnan(blurred).all() else blurred)

    def last(self, column: str, window_s: float) -> float:
        return float(self.mean(column, self.edges_s[-1:], window_s)[0])

    def missing_share(self, column: str) -> float:
        return max(0.0, round(1 - float(self.weight_s[~np.isnan(self.test[column])].sum()) / self.duration_s, 9))


def centred(test: ExerciseTest, column: str = "vo2_ml_min") -> Floats:
    """The mean of the 30 s around each row."""
    return Averager(test).mean(column, test.time_s + WINDOW_S / 2)


def timed(test: ExerciseTest, values: Floats) -> pd.Series:
    """For windows that roll over time."""
    return pd.Series(values, (1e6 * (test.time_s - test.time_s[0])).round().astype("timedelta64[us]"))


def running_median(test: ExerciseTest, column: str, window_s: float) -> Floats:
    """Of the rows around each row."""
    return timed(test, test[column]).rolling(pd.Timedelta(seconds=window_s), center=True).median().to_numpy()


class Trends(NamedTuple):
    """30 s means of the gases, every 5 s, at their middle times."""

    time_s: Floats
    vo2: Floats
    vco2: Floats
    ve: Floats

    def where(self, kept: Bools) -> "Trends":
        return Trends(*(series[kept] for series in self))


def trends_of(test: ExerciseTest) -> Trends:
    averages = Averager(test)
    ends_s = averages.window_ends(TREND_STEP_S)
    trends = Trends(ends_s - WINDOW_S / 2, *(averages.mean(gas, ends_s) for gas in GASES))
    return trends.where(np.isfinite(np.sum(trends, axis=0)))


def smoothed(values: Floats, sd_points: float) -> Floats:
    """A Gaussian average that holds each end's value beyond it."""
    reach = round(3 * sd_points)
    kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sd_points) ** 2)
    return np.convolve(np.pad(values, reach, "edge"), kernel / kernel.sum(), "valid")


def highest(values: Floats) -> float:
    return float(np.fmax.reduce(values, initial=np.nan))


def lowest(values: Floats) -> float:
    return float(np.fmin.reduce(values, initial=np.nan))


def binned(test: ExerciseTest, bin_s: float) -> ExerciseTest:
    """The test as a cart that averages over `bin_s` would have written it, starting afresh at each marker.

    Parameters
    ----------
    test
        Given back as it is if its rows are already that long.
    bin_s
        The length of a row.

    Examples
    --------
    >>> from precordia import cpet
    >>> cpet.binned(cpet.simulate(), 15).interval_s
    15.0
    """
    if test.interval_s >= 0.9 * bin_s:
        return test
    phase = np.nan_to_num(test["phase"], nan=-1)
    bins = []
    for rows in np.split(np.arange(len(phase)), np.flatnonzero(np.diff(phase)) + 1):
        part = Averager(test.rows(rows))
        ends_s = np.minimum(np.arange(part.edges_s[0], part.edges_s[-1], bin_s) + bin_s, part.edges_s[-1])
        means = {name: part.mean(name, ends_s, bin_s) for name in test.columns}
        bins.append(means | {"time_s": ends_s, "phase": np.full(len(ends_s), test["phase"][rows[0]])})
    return test.with_columns(**{name: np.concatenate([part[name] for part in bins]) for name in test.columns})
