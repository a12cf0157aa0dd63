"""How alike the rows that share a value are: as one person's rows would be, or as strangers' are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from precordia.clinical.names import columns_with_role
from precordia.core.arrays import Bools, Floats, Ints, mean_of_present

MAX_COLUMNS = 40
MIN_STILLNESS = 0.9
# The natural logarithm of the odds against so much agreement by chance.
MIN_EVIDENCE = 15.0
# A person's measurements correlate this much from row to row, and this much more than those of the next value do.
MIN_CLOSENESS, MIN_CLOSENESS_LEAD = 0.5, 0.35
# Bands of age cover this much of the ages' range, and their groups this much of a band.
BAND_COVER, MIN_BANDS = 0.7, 3
Pairs = tuple[Ints, Ints]


class Evidence(NamedTuple):
    """Whether age and sex hold still, other `facts` do, and how many measurements stay `close`."""

    demographics: bool
    facts: bool
    close: int


@dataclass(frozen=True, eq=False)
class Likeness:
    """`codes` ranks each (row, column), and is negative where missing. `chance` is how often two strangers agree."""

    names: Sequence[str]
    codes: Ints
    chance: Floats
    is_measured: Bools
    sex: int | None
    age: Floats | None

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> "Likeness":
        usual = [name for role in ("sex", "age", "height") for name in columns_with_role(values, role)[:1]]
        rest = [name for name in values if name not in usual]
        # Labels tend to stand last.
        names = usual + list(dict.fromkeys(rest[: MAX_COLUMNS // 2] + rest[-MAX_COLUMNS // 2 :]))
        codes = np.array([pd.factorize(values[name], sort=True)[0] for name in names]).reshape(len(names), -1)
        counts = [np.bincount(column[column >= 0], minlength=1) for column in codes]
        chance = np.array([(count @ count + 1) / (count.sum() ** 2 + 1) for count in counts])
        is_number = np.array([isinstance(values[name], np.ndarray) for name in names])
        ages = [values[name] for name in columns_with_role(usual, "age") if is_number[names.index(name)]]
        age = next((age for age in ages if len(np.unique(age[~np.isnan(age)])) > 3), None)
        sex = 0 if columns_with_role(usual, "sex") and chance[0] < 0.95 else None
        return cls(names, codes.T, chance, is_number & (codes.max(axis=1) > 10), sex, age)

    def are_copies(self, pairs: Pairs) -> Bools:
        """Rows that repeat in full are the audit's business. With few columns, a person's rows may well."""
        return (self.codes[pairs[0]] == self.codes[pairs[1]]).all(axis=1) & (len(self.names) > 6)

    def contradict(self, pairs: Pairs) -> bool:
        """Whether these pairs differ in sex or age nearly as strangers do."""
        stillness, n_pairs = self._stillness(pairs)
        differ_in_sex = self.sex is not None and n_pairs[self.sex] and stillness[self.sex] < MIN_STILLNESS - 0.1
        return bool(differ_in_sex or self._age_gap(pairs) > 0.85)

    def evidence(self, name: str, person: Ints, pairs: Pairs, file_names: Sequence[str]) -> Evidence:
        """For the column `name`, numbered as `person`. `file_names` are the columns cut from the recordings' paths."""
        stillness, n_pairs = self._stillness(pairs)
        sizes, order = np.bincount(person), np.argsort(person, kind="stable")
        nats = np.where((stillness >= MIN_STILLNESS) & (self.chance < 0.95), -n_pairs * np.log(self.chance), 0.0)
        for place in np.flatnonzero(nats).tolist():
            steps, other = np.diff(self.codes[order, place]), self.names[place]
            # What is computed from a column rises or falls with it, or renames it. People have about as many rows each.
            is_computed = min((steps > 0).sum(), (steps < 0).sum()) <= 1 and sizes.std() > 0.2 * sizes.mean()
            is_renamed = self.codes[:, place].max() == person.max() and not self.is_measured[place]
            if other == name or ((is_computed or is_renamed) and (other not in file_names or name in file_names)):
                nats[place] = 0
        is_demographic = np.isin(
            self.names, columns_with_role(self.names, "sex") + columns_with_role(self.names, "age")
        )
        # People grow older, but stay nearer in age than strangers.
        nearness = 0.3 * len(pairs[0]) if nats.any() and self._age_gap(pairs) < 0.7 else 0.0
        is_free = not (self._follows_from_demographics(person) or self._are_age_bands(person))
        lead = self._correlation(pairs)
        lead = np.where(lead >= MIN_CLOSENESS, lead - self._correlation(_beside(person, pairs)).clip(0), 0)
        is_close = (lead >= MIN_CLOSENESS_LEAD) & (
            -n_pairs / 2 * np.log1p(-(lead.clip(max=0.99) ** 2)) >= MIN_EVIDENCE / 3
        )
        return Evidence(
            is_free and self.age is not None and nats[is_demographic].sum() + nearness >= MIN_EVIDENCE,
            is_free and nats[~is_demographic].sum() >= (MIN_EVIDENCE if self.age is None else MIN_EVIDENCE / 3),
            int((is_close & self.is_measured & ~is_demographic & (stillness < MIN_STILLNESS)).sum()),
        )

    def _stillness(self, pairs: Pairs) -> tuple[Floats, Ints]:
        """For each column, Cohen's kappa between the two sides, and the pairs that it rests on."""
        left, right = self.codes[pairs[0]], self.codes[pairs[1]]
        known = (left >= 0) & (right >= 0)
        agreement = (known & (left == right)).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
        return (agreement - self.chance) / np.maximum(1 - self.chance, 1e-9), known.sum(axis=0)

    def _correlation(self, pairs: Pairs) -> Floats:
        """For each column, how much nearer the two sides' ranks are than strangers'."""
        ranks = np.where(self.codes[np.r_[pairs]] < 0, np.nan, self.codes[np.r_[pairs]])
        gaps = (ranks[: len(pairs[0])] - ranks[len(pairs[0]) :]) ** 2
        spread = mean_of_present((ranks - mean_of_present(ranks)) ** 2)
        return np.nan_to_num(1 - mean_of_present(gaps) / np.maximum(2 * spread, 1e-9))

    def _age_gap(self, pairs: Pairs) -> float:
        """The pairs' mean difference in age, as a share of that between strangers. NaN without ages."""
        if self.age is None:
            return np.nan
        return float(mean_of_present(np.abs(self.age[pairs[0]] - self.age[pairs[1]])) / (1.13 * np.nanstd(self.age)))

    def _follows_from_demographics(self, person: Ints) -> bool:
        """As a predicted value does. Among many real people, some share their age and sex."""
        if self.age is None:
            return False
        kinds = np.nan_to_num(self.age) + (0 if self.sex is None else 1e6 * self.codes[:, self.sex])
        counts = np.unique(kinds, return_counts=True)[1]
        expected_twins = (person.max() + 1) ** 2 / 2 / len(counts)
        is_function = len(np.unique(np.column_stack([kinds, person]), axis=0)) == len(counts)
        sizes = np.bincount(person)
        return bool(is_function and expected_twins > 10 and sizes.std() > 0.2 * sizes.mean())

    def _are_age_bands(self, person: Ints) -> bool:
        """As strata are, whose ages tile the range. Those of people leave holes, or overlap in a chain."""
        if self.age is None:
            return False
        spans = pd.Series(self.age).groupby(person).agg(["min", "max"]).dropna().sort_values("min")
        low, high = spans["min"].to_numpy(), spans["max"].to_numpy()
        starts = np.flatnonzero(np.r_[True, low[1:] > np.maximum.accumulate(high)[:-1]])
        widths = np.maximum.reduceat(high, starts) - low[starts]
        is_tiled = len(starts) >= MIN_BANDS and widths.sum() >= BAND_COVER * (high.max() - low[0])
        return bool(is_tiled and (high - low).sum() >= BAND_COVER * widths @ np.diff(starts, append=len(low)))


def _beside(person: Ints, pairs: Pairs) -> Pairs:
    """The same pairs with one side moved to the next value. A measurement's neighbours are alike; an id's not."""
    order, sizes = np.argsort(person, kind="stable"), np.bincount(person)
    following = np.where(person[pairs[1]] < person.max(), person[pairs[1]] + 1, person.max() - 1)
    return pairs[0], order[(sizes.cumsum() - sizes)[following] + np.arange(len(following)) % sizes[following]]
