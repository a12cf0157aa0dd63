"""The one patient splitter: every fold, hold-out and bootstrap in Precordia is made here.

`groups` gives each row's patient (or set of patients who share a recording), and no group is ever parted.
`strata` gives each row's class code, a column for each target; negative codes mean 'no label'.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from precordia.core.arrays import Floats, Ints

Split = tuple[Ints, Ints]
Seed = int | tuple[int, ...]
# The sides of a fixed split, and that of a row which a user's split does not place.
TRAINING, TEST, NO_SIDE = 0, 1, -1
# The fold number of a row that is never tested.
TRAINING_ONLY = -1
# Scoring more draws at once outgrows the processor's cache, and takes up to twice as long.
DRAWS_IN_CACHE = 250


def assign_folds(groups: Ints, strata: Ints, n_folds: int, seed: Seed) -> Ints:
    """Each row's fold, with every class spread as evenly as its groups allow."""
    rng = np.random.default_rng(seed)
    group_of_row, classes_held = _classes_by_group(groups, strata)
    patterns, pattern_of_group = _distinct_rows(classes_held)
    # Rare classes are dealt first and weigh most, since they are the ones that can go missing from a fold.
    rarity = 1 / np.maximum(classes_held.sum(axis=0), 1)
    load = np.zeros((n_folds, classes_held.shape[1]))
    size = np.zeros(n_folds)
    fold_of_group = np.empty(len(classes_held), dtype=np.intp)
    for pattern in np.argsort(-(patterns * rarity).max(axis=1), kind="stable"):
        members = rng.permutation(np.flatnonzero(pattern_of_group == pattern))
        held = patterns[pattern] * rarity
        neediest = np.lexsort((rng.random(n_folds), size, load @ held, -((load == 0) @ held)))
        folds = neediest[np.arange(len(members)) % n_folds]
        fold_of_group[members] = folds
        dealt = np.bincount(folds, minlength=n_folds)
        load += np.outer(dealt, held)
        size += dealt
    return fold_of_group[group_of_row]


def fold_splits(fold_of_row: Ints) -> list[Split]:
    """(training rows, test rows) for each fold."""
    return [
        (np.flatnonzero(fold_of_row != fold), np.flatnonzero(fold_of_row == fold)) for fold in np.unique(fold_of_row)
    ]


def patient_splits(groups: Ints, strata: Ints, n_folds: int, seed: Seed) -> list[Split]:
    """Stratified folds, fewer than `n_folds` where the rarest class has fewer groups.

    The list is also a valid `cv=` for scikit-learn.
    """
    usable = int(np.clip(fewest_groups_in_a_class(groups, strata), 2, n_folds))
    return fold_splits(assign_folds(groups, strata, usable, seed))


def hold_out(groups: Ints, strata: Ints, test_share: float, seed: Seed) -> Split:
    """One stratified split whose test side holds about `test_share` (at most half) of the groups."""
    return patient_splits(groups, strata, max(2, round(1 / test_share)), seed)[0]


def block_folds(groups: Ints, order: Ints, n_folds: int) -> Ints:
    """Folds that are contiguous in `order`, a rank for each row. A group goes with its earliest row."""
    _, group_of_row = np.unique(groups, return_inverse=True)
    earliest = np.full(group_of_row.max() + 1, order.max())
    np.minimum.at(earliest, group_of_row, order)
    rank = np.argsort(np.argsort(earliest, kind="stable"))
    return (rank * n_folds // len(rank))[group_of_row]


def forward_splits(groups: Ints, times: Floats, n_periods: int) -> list[Split]:
    """Each period but the first, after all before it. A group goes with its earliest row, and no date is parted."""
    _, group_of_row = np.unique(groups, return_inverse=True)
    earliest = np.full(group_of_row.max() + 1, np.inf)
    np.minimum.at(earliest, group_of_row, times)
    starts = np.unique(np.quantile(earliest, np.arange(1, n_periods) / n_periods, method="higher"))
    period = np.digitize(earliest, starts)[group_of_row]
    return [(np.flatnonzero(times < start), np.flatnonzero(period == number)) for number, start in enumerate(starts, 1)]


def site_splits(groups: Ints, sites: Ints) -> list[Split]:
    """Leave one site out. A group seen at the tested site is kept out of that site's training."""
    return [
        (np.flatnonzero(~np.isin(groups, groups[sites == site])), np.flatnonzero(sites == site))
        for site in np.unique(sites)
    ]


def rows_by_side(groups: Ints, sides: Ints) -> Ints:
    """(group number, side): how many rows a user's split puts there."""
    counts = np.zeros((groups.max() + 1, max(sides.max(), TEST) + 1), dtype=int)
    np.add.at(counts, (groups[sides != NO_SIDE], sides[sides != NO_SIDE]), 1)
    return counts


def whole_folds(rows_by_fold: Ints, seed: Seed) -> Ints:
    """For each group, the fold that holds most of its rows. Ties fall by lot, or one fold would get them all."""
    return (rows_by_fold + np.random.default_rng(seed).random(rows_by_fold.shape)).argmax(axis=1)


def whole_sides(rows: Ints, seed: Seed) -> Ints:
    """For each group, its side of a fixed split. The test set keeps its own, while training keeps half of its."""
    sides, trains = np.where(rows[:, TEST] > 0, TEST, TRAINING), rows[:, TRAINING] > 0
    divided = np.random.default_rng(seed).permutation(np.flatnonzero(trains & (sides == TEST)))
    sides[divided[: max(0, len(divided) - trains.sum() // 2)]] = TRAINING
    return sides


def subsample(groups: Ints, strata: Ints, share: float, seed: Seed) -> Ints:
    """Rows of about `share` of the groups of each class, and never fewer than three groups of a class."""
    rng = np.random.default_rng(seed)
    group_of_row, members_by_class = _groups_by_class(groups, strata)
    kept = [rng.permutation(members)[: max(3, round(share * len(members)))] for members in members_by_class]
    return np.flatnonzero(np.isin(group_of_row, np.concatenate(kept)))


def bootstrap_weights(
    groups: Ints, strata: Ints, n_draws: int, seed: Seed, batch_cells: int = 1_000_000
) -> Iterator[Floats]:
    """Batches of (draws, rows): how often each row is drawn. Every draw holds every class."""
    rng = np.random.default_rng(seed)
    group_of_row, members_by_class = _groups_by_class(groups, strata)
    n_groups = group_of_row.max() + 1
    batch = max(1, batch_cells // len(groups))
    for start in range(0, n_draws, batch):
        n = min(batch, n_draws - start)
        # One pick from each class is certain; the rest are free, so that prevalence varies as it would.
        certain = np.column_stack([rng.choice(members, n) for members in members_by_class])
        for part in np.array_split(certain, -(-n // DRAWS_IN_CACHE)):
            picks = np.hstack([part, rng.integers(n_groups, size=(len(part), n_groups - len(members_by_class)))])
            counts = np.bincount((picks + n_groups * np.arange(len(part))[:, None]).ravel(), minlength=picks.size)
            yield counts.reshape(picks.shape)[:, group_of_row].astype(float)


def fewest_groups_in_a_class(groups: Ints, strata: Ints) -> int:
    held = _classes_by_group(groups, strata)[1].sum(axis=0)
    return int(held[held > 0].min())


@dataclass(frozen=True)
class Plan:
    """How often a study splits. With `inner_hold_out`, one inner fold stands for them all.

    The folds are `stratified` at random, unless they are the user's own.
    """

    repeats: int = 5
    folds: int = 5
    inner_folds: int = 4
    inner_hold_out: bool = False
    stratified: bool = True

    @classmethod
    def for_size(cls, n_patients: int) -> "Plan":
        """Repeats only average out the luck of a split, which large cohorts have little of."""
        if n_patients <= 1_000:
            return cls()
        return cls(repeats=2 if n_patients <= 2_500 else 1, inner_hold_out=n_patients > 5_000)

    def inner_splits(self, groups: Ints, strata: Ints, seed: Seed, dealt: Ints | None = None) -> list[Split]:
        """Of training rows. Where they were already `dealt` into as many stratified folds, those serve."""
        if dealt is not None and len(np.unique(dealt)) == self.inner_folds <= fewest_groups_in_a_class(groups, strata):
            splits = fold_splits(dealt)
        else:
            splits = patient_splits(groups, strata, self.inner_folds, seed)
        return splits[:1] if self.inner_hold_out else splits


def _classes_by_group(groups: Ints, strata: Ints) -> tuple[Ints, Ints]:
    """Each row's group number, and a 0/1 table of the classes that each group holds."""
    _, group_of_row = np.unique(groups, return_inverse=True)
    codes = strata.reshape(len(groups), -1)
    first_column = np.r_[0, np.cumsum(codes.max(axis=0) + 1)]
    held = np.zeros((group_of_row.max() + 1, max(first_column[-1], 1)), dtype=np.intp)
    rows, targets = np.nonzero(codes >= 0)
    held[group_of_row[rows], first_column[targets] + codes[rows, targets]] = 1
    return group_of_row, held


def _distinct_rows(flags: Ints) -> tuple[Ints, Ints]:
    packed = np.ascontiguousarray(np.packbits(flags, axis=1))
    _, first, inverse = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), True, True)
    return flags[first], inverse


def _groups_by_class(groups: Ints, strata: Ints) -> tuple[Ints, list[Ints]]:
    group_of_row, held = _classes_by_group(groups, strata)
    return group_of_row, [np.flatnonzero(column) for column in held.T if column.any()]
