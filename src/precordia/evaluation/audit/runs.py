"""People whose rows have different ids, found by what holds still from one row to its neighbour."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from precordia.core.arrays import Bools, Floats, Ints, mean_of_present

MIN_ROWS, MIN_PEOPLE = 40, 20
# Rows are strangers, with any slow trend in common, this share of the table apart, and also so many people apart.
FAR_SHARE, PEOPLE_APART = 0.05, 3
# In a trait, neighbours differ by at most this share of what those strangers do, and so many standard errors less.
MOST_CHANGE, LEAST_Z = 0.7, 4.5
# Rows differ as strangers do above the first share of that, and as one person's below the second.
STRANGE, STILL = 0.7, 0.5
# A trait that changes this many times as often as the stillest one changes within people too.
RESTLESS = 1.5
MOST_LEADING_PARTS = 4


def people_in_runs(table: pd.DataFrame, lasting: Sequence[str], keys: Iterable[np.ndarray], split: str) -> Ints | None:
    """Each row's person, where the `lasting` columns hold still over like `keys`, and change just where those do.

    Keys are ages, or ids whose parts are joined by spaces. The rows' own order is no key, since in a sorted table
    strangers are alike too. A `split` column that holds as still must change there as well, so that two like people
    in different folds are not taken for one.
    """
    if len(table) < MIN_ROWS or not lasting:
        return None
    ranks, candidates = _ranks(table, lasting, split), []
    for order, names in _orders(len(table), keys):
        if (runs := _runs(ranks[order], len(lasting), names)) and not _is_sorted_by(table.iloc[order], lasting):
            candidates.append((runs[0], runs[1][np.argsort(order)]))
    return min(candidates, key=lambda runs: runs[0])[1] if candidates else None


def parts_like_neighbours(table: pd.DataFrame, lasting: Sequence[str], split: str) -> bool:
    """Whether the `lasting` columns hold still over runs of rows as they stand, and the `split` column does not.

    Such runs may be people, or strangers sorted by something that the table does not show.
    """
    if len(table) < MIN_ROWS or not lasting or not (still := _stillness(_ranks(table, lasting, split), len(lasting))):
        return False
    return not still.is_marker[len(lasting) :].any() and not _is_sorted_by(table, lasting)


class _Stillness(NamedTuple):
    """`least` is the stillest trait's change, which among people of m rows each is 1/m.

    `steps` are each column's differences between neighbours, as shares of those between strangers.
    """

    least: float
    is_marker: Bools
    steps: Floats


def _ranks(table: pd.DataFrame, lasting: Sequence[str], split: str) -> Floats:
    return table[[*lasting, *[split] * bool(split)]].rank(pct=True).to_numpy(float)


def _orders(n_rows: int, keys: Iterable[np.ndarray]) -> Iterator[tuple[Ints, np.ndarray]]:
    """That of each key. Any part of an id may name the person, so each leads in turn."""
    # Equal keys must not keep the order of a sorted table.
    shuffled = np.random.default_rng(0).permutation(n_rows)
    for key in keys:
        rest, leading = key, [key]
        for _ in range(MOST_LEADING_PARTS if key.dtype.kind == "U" else 0):
            first, _, rest = np.strings.partition(rest, " ")
            if (rest == "").any():
                break
            leading += [rest] * bool((first != first[0]).any())
        for names in leading:
            order = shuffled[np.argsort(names[shuffled], kind="stable")]
            yield order, names[order]


def _stillness(ranks: Floats, n_lasting: int) -> _Stillness | None:
    """Of rows in order, or None unless their first `n_lasting` columns hold still as people's do."""
    n_rows, steps = len(ranks), np.abs(np.diff(ranks, axis=0))
    anyone = mean_of_present(np.abs(ranks - np.random.default_rng(0).permutation(ranks)))
    lag, near = round(FAR_SHARE * n_rows), mean_of_present(steps)
    # Likeness must also end where a person's rows would. In a sorted stretch or a long batch it goes on.
    for _ in range(2):
        # Uneven, so as not to fall in step with a design that repeats.
        lags = [lag + extra * (1 + lag // 5) + extra % 2 for extra in range(5)]
        far = np.concatenate([np.abs(ranks[apart:] - ranks[:-apart]) for apart in lags])
        strangers = mean_of_present(far)
        # A column that follows the order, as the one that it was sorted by does, says nothing either way.
        strangers = np.where(strangers > STRANGE * anyone, strangers, np.nan)
        error = np.sqrt(mean_of_present((far - strangers) ** 2) / np.maximum(np.isfinite(steps).sum(axis=0), 1))
        change = near / strangers
        is_still = (change <= MOST_CHANGE) & (strangers - near >= LEAST_Z * error) & (change * n_rows >= MIN_PEOPLE)
        if not is_still[:n_lasting].any():
            return None
        least = change[:n_lasting][is_still[:n_lasting]].min()
        lag = min(lag, round(PEOPLE_APART / least))
    # In a batch of cases the sex changes as ever, and in a matched set the truth does.
    if (change[:n_lasting] > (3 + least) / 4).any() or np.isnan(change[:n_lasting]).mean() > 0.5:
        return None
    return _Stillness(least, change <= RESTLESS * least, steps / strangers)


def _runs(ranks: Floats, n_lasting: int, names: np.ndarray) -> tuple[float, Ints] | None:
    """Of rows in order: the stillest trait's change, and each row's run."""
    if not (still := _stillness(ranks, n_lasting)):
        return None
    least, is_marker, steps = still
    moves_fold, steps = (steps[:, n_lasting:] > 0)[:, is_marker[n_lasting:]], steps[:, is_marker]
    ends = _named_ends(names, np.nan_to_num(mean_of_present(steps.T), nan=least))
    # Row numbers can part between people by chance, as tens do between fives. A split by person shows the rest.
    if ends is None or moves_fold[~ends].sum() > moves_fold.sum() / 3:
        return None
    return least, np.r_[0, ends.cumsum()]


def _named_ends(names: np.ndarray, steps: Floats) -> Bools | None:
    """Where neighbouring names part early, if the traits change there and nowhere else."""
    if names.dtype.kind == "U":
        letters = names.view(np.uint32).reshape(len(names), -1)
        shared = np.logical_and.accumulate(letters[1:] == letters[:-1], axis=1).sum(axis=1)
    else:
        shared = names[1:] == names[:-1]
    options = [shared < length for length in np.unique(shared)[1:]]
    ends = max(options, key=lambda ends: (steps - steps.mean())[ends].sum(), default=None)
    if ends is None or ends.sum() + 1 < MIN_PEOPLE:
        return None
    return ends if steps[ends].mean() > max(STRANGE, steps[~ends].mean() / STILL) else None


def _is_sorted_by(table: pd.DataFrame, names: Sequence[str]) -> bool:
    """Whether one of these is a later key of the table's sorting, as the label is in one sorted by site and label."""
    codes = [pd.factorize(column, column.dtype.kind == "f", use_na_sentinel=False)[0] for _, column in table.items()]
    steps, is_tied = np.diff(codes, axis=1), np.ones(len(table) - 1, dtype=bool)
    while (is_key := (steps[:, is_tied] > 0).any(axis=1) != (steps[:, is_tied] < 0).any(axis=1)).any():
        # The coarsest comes first, since a row number would leave no ties.
        key = np.where(is_key, np.count_nonzero(steps[:, is_tied], axis=1), len(table)).argmin()
        is_later = not is_tied.all() and np.count_nonzero(steps[key, is_tied]) > np.count_nonzero(steps[key]) / 4
        if is_later and table.columns[key] in names:
            return True
        is_tied &= steps[key] == 0
    return False
