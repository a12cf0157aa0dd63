"""LightGBM boosters grown side by side on patient folds, stopped together and then averaged."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from precordia.core.arrays import Floats, Ints, floor_to_float32
from precordia.core.privacy import MIN_PATIENTS
from precordia.core.splits import Split
from precordia.models.boosters import import_booster
from precordia.models.forest import Forest
from precordia.models.state import class_margins
from precordia.models.training import TrainingRows

# A check counts as progress if it lowers the held-out loss by this much.
MIN_GAIN = 2e-4
CHECKS_TO_CATCH_UP = 8


class Growth(NamedTuple):
    """How trees grow on tables of up to `rows` rows. `patience` counts checks without progress."""

    rows: float
    leaves: int
    leaf_rows: int
    rate: float
    rounds: int
    check_rounds: int
    patience: int


SCHEDULE = (
    Growth(1_000, leaves=8, leaf_rows=5, rate=0.22, rounds=48, check_rounds=6, patience=1),
    Growth(3_000, leaves=12, leaf_rows=10, rate=0.16, rounds=147, check_rounds=7, patience=2),
    Growth(30_000, leaves=24, leaf_rows=10, rate=0.1, rounds=480, check_rounds=8, patience=2),
    Growth(np.inf, leaves=48, leaf_rows=20, rate=0.1, rounds=600, check_rounds=10, patience=2),
)


class Bins:
    """Where trees may split. Each edge is the mean of six patients' values, since LightGBM's own would be of two.

    Inputs are centred, and the bin that holds 0 has the code 0, which is what LightGBM takes an unforeseen gap for.
    """

    def __init__(self, z: Floats, rows: TrainingRows) -> None:
        sizes, half = np.bincount(rows.patient), MIN_PATIENTS // 2 + 1
        ordered = np.sort(z[rows.first_rows + np.arange(len(sizes)) % sizes].T.astype(float))
        n_present = (~np.isnan(ordered)).sum(axis=1, keepdims=True)
        places = np.arange(1, ordered.shape[1])
        steps = (np.diff(ordered) > 0) & (places >= MIN_PATIENTS) & (places <= n_present - MIN_PATIENTS)
        # The first step at or after each quantile is kept, and every step of a column that has few.
        n_bins = int(np.clip(len(z) // 60, 32, 250))
        columns, before = np.nonzero(steps)
        quantile = columns * (n_bins + 1) + (before + 1) * n_bins // n_present[columns, 0]
        kept = (np.diff(quantile, prepend=-1) > 0) | (steps.sum(axis=1) <= n_bins)[columns]
        columns, before = columns[kept], before[kept]
        edges = floor_to_float32(ordered[columns[:, None], before[:, None] + np.arange(1 - half, 1 + half)].mean(1))
        self.edges = np.split(edges, np.searchsorted(columns, np.arange(1, z.shape[1])))
        self.zero_bins = np.bincount(columns[edges < 0], minlength=z.shape[1])

    def codes(self, z: Floats) -> Floats:
        codes = np.empty(z.shape, np.float32)
        for column, edges in enumerate(self.edges):
            codes[:, column] = edges.searchsorted(z[:, column]) - self.zero_bins[column]
        codes[np.isnan(z)] = np.nan
        return codes

    def thresholds(self, features: Ints, between_codes: Floats) -> Floats:
        """The values of the inputs that part them as these thresholds part their codes."""
        places = np.floor(between_codes.clip(-1e6, 1e6)).astype(int) + self.zero_bins[features]
        pairs = zip((self.edges[feature] for feature in features), places, strict=True)
        return np.array([edges[at] if 0 <= at < len(edges) else np.copysign(1e38, at) for edges, at in pairs])


def grow_forest(
    z: Floats,
    rows: TrainingRows,
    response: Floats,
    continuous: bool,
    splits: Sequence[Split],
    offered: Sequence[Any],
    rival: Floats,
    seed: int,
) -> tuple[Forest, Floats]:
    """The forest, and its margins for the splits' test rows, one split after another.

    `response` is as for `fit_glm`. Each split's booster may use the columns `offered` to it. Growth also ends once
    the trees have no prospect of catching up with the `rival` margins of those rows.
    """
    lightgbm = import_booster("lightgbm")
    growth = next(line for line in SCHEDULE if len(z) <= line.rows)
    n_outputs = response.shape[1]
    settings = {
        "objective": "regression" if continuous else "binary" if n_outputs == 1 else "multiclass",
        "num_class": n_outputs,
        "num_leaves": growth.leaves,
        "min_data_in_leaf": growth.leaf_rows,
        "learning_rate": growth.rate,
        "feature_fraction_bynode": 0.5,
        "lambda_l2": 2,
        "boost_from_average": False,
        "min_data_in_bin": 1,
        "feature_pre_filter": False,
        "force_col_wise": True,
        "num_threads": 1,
        "seed": seed,
        "verbose": -1,
    }
    columns = np.unique(np.concatenate(offered))
    z = z[:, columns] if len(columns) < z.shape[1] else z
    bins = Bins(z, rows)
    codes, level = bins.codes(z), rows.mean(response)
    if not continuous:
        level = np.log((level + 1e-6) / (1 - level + 1e-6 if n_outputs == 1 else 1))
    data = lightgbm.Dataset(
        codes,
        response[:, 0] if continuous else rows.codes,
        weight=rows.weights / rows.weights.mean() if np.ptp(rows.weights) else None,
        init_score=level.repeat(len(z)),
        params=settings,
    )
    boosters = [
        lightgbm.Booster(settings | {"feature_contri": np.isin(columns, usable) * 1.0}, data.subset(train.tolist()))
        for (train, _), usable in zip(splits, offered, strict=True)
    ]
    held_out, tested = [codes[test] for _, test in splits], np.concatenate([test for _, test in splits])

    def held_out_margins(start: int, rounds: int) -> Floats:
        return np.vstack([_margins(*pair, start, rounds) for pair in zip(boosters, held_out, strict=True)])

    def loss_of(margins: Floats) -> float:
        return float(np.average(_losses(margins, response[tested], continuous), weights=rows.weights[tested]))

    margins = best_margins = np.zeros((len(tested), n_outputs))
    best_loss, best_rounds, rival_loss = np.inf, 0, loss_of(rival)
    for start in range(0, growth.rounds, growth.check_rounds):
        for booster in boosters:
            for _ in range(growth.check_rounds):
                booster.update()
        margins = margins + held_out_margins(start, growth.check_rounds)
        loss = loss_of(level + margins)
        gain = best_loss - loss
        if gain > MIN_GAIN:
            best_loss, best_rounds, best_margins = loss, start + growth.check_rounds, margins
        stalled = start + growth.check_rounds - best_rounds >= growth.patience * growth.check_rounds
        if stalled or loss - rival_loss > CHECKS_TO_CATCH_UP * max(gain, MIN_GAIN):
            break
    cleared = [
        _clear_small_leaves(booster, best_rounds, codes, rows, train)
        for booster, (train, _) in zip(boosters, splits, strict=True)
    ]
    forest = Forest.mean_of([booster.model_to_string(best_rounds) for booster in boosters], n_outputs)
    forest.thresholds, forest.features = bins.thresholds(forest.features, forest.thresholds), columns[forest.features]
    return forest, held_out_margins(0, best_rounds) if any(cleared) else best_margins


def _clear_small_leaves(booster: Any, rounds: int, codes: Floats, rows: TrainingRows, train: Ints) -> bool:
    """Set to 0 any leaf of too few patients. LightGBM's own limit counts rows, and those only roughly."""
    counts = [line.split() for line in re.findall(r"\nleaf_count=(.*)", booster.model_to_string(rounds))]
    patient = rows.patient[train]
    rows_of_too_few = np.sort(np.bincount(patient))[1 - MIN_PATIENTS :].sum()
    small = [
        (tree, leaf) for tree, held in enumerate(counts) for leaf, n in enumerate(held) if int(n) <= rows_of_too_few
    ]
    if small and rows.has_repeats:
        leaves = booster.predict(codes[train], 0, rounds, pred_leaf=True, num_threads=1).reshape(len(train), -1)
        small = [(tree, leaf) for tree, leaf in small if len(set(patient[leaves[:, tree] == leaf])) < MIN_PATIENTS]
    for tree, leaf in small:
        booster.set_leaf_output(tree, leaf, 0.0)
    return bool(small)


def _losses(margins: Floats, response: Floats, continuous: bool) -> Floats:
    if continuous:
        return (margins - response)[:, 0] ** 2 / 2
    return np.logaddexp.reduce(class_margins(margins), axis=1) - (margins * response).sum(axis=1)


def _margins(booster: Any, codes: Floats, start: int, rounds: int) -> Floats:
    return booster.predict(codes, start, rounds, raw_score=True, num_threads=1).reshape(len(codes), -1)
