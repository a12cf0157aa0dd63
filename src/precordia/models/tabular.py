"""The default model for tables: a self-tuning regression, blended with boosted trees where they can add to it.

They can in a large cohort, among three or more classes, and where the regression itself meets a bend, an
interaction or a sharp rule, or has too many inputs to look for them all. Elsewhere they gain nothing, and are nine
tenths of the work.
"""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
import scipy

from precordia.core.arrays import Floats, Ints, normal_cdf, softmax
from precordia.core.privacy import MIN_PATIENTS
from precordia.core.splits import Split, patient_splits
from precordia.models.boosted import grow_forest
from precordia.models.boosters import INSTALL_OPENMP, load_failure
from precordia.models.forest import Forest
from precordia.models.sparse_glm import SEARCH_INPUTS, Glm, fit_glm, glm_margins, strongest_inputs
from precordia.models.spec import ModelContext
from precordia.models.state import ProbabilityClassifier, SavedEstimator, SavedRegressor, class_margins
from precordia.models.training import TrainingRows

Z_LIMIT = 4.0
SKEW_LIMIT = 1.0
MIN_FILLED_SHARE = 0.1
ALWAYS_TREES_PATIENTS = 3_000
# More columns than this are taken for embeddings or samples, which a weighted sum suits.
MAX_MEASURED_INPUTS = 2_000
ENOUGH_HELD_OUT_ROWS = 3_000
# The weights of (regression, trees[, regression on the measurement]) before any patient is seen.
USUAL_WEIGHTS = {2: (0.6, 0.4), 3: (0.1, 0.2, 0.7)}
WEIGHTS_WITHOUT_TREES = {2: (1.0, 0.0), 3: (0.5, 0.0, 0.5)}
WEIGHT_PRECISION = 6.0
NEGLIGIBLE_WEIGHT = 0.02
RANGE_PROBABILITY_FLOOR = 1e-6


class TabularBase(SavedEstimator):
    """Takes missing values as they are, and learns from which are missing.

    `groups` keeps each patient's rows together in the inner folds. Where LightGBM cannot be loaded, it has no trees.
    """

    saved_fields: ClassVar[tuple[str, ...]] = (
        "n_features_in_",
        "centre_",
        "scale_",
        "skewed_",
        "z_limit_",
        "widening_",
        "gap_columns_",
        "gap_shares_",
        "glm_",
        "forest_",
        "weights_",
        "offsets_",
    )
    handles_missing = True
    grows_trees: ClassVar[bool] = True
    range_floor_: float
    weights_: Floats
    offsets_: Floats

    def __init__(self, random_state: int = 0) -> None:
        self.random_state = random_state

    def _fit_members(self, rows: TrainingRows, truth: Floats, ranks: Floats | None = None) -> None:
        """`truth` has an indicator for each class, or one column that is a standardised number."""
        response, continuous = _response(truth)
        self._fit_scaling(rows)
        with_gaps, filled = self._scaled(rows.X)
        self.glm_, _, is_curved = fit_glm(filled, response, rows.likelihood_weights(response), continuous)
        n_members = 2
        if ranks is not None:
            rank_glm, error, are_ranks_curved = fit_glm(filled, ranks, rows.likelihood_weights(ranks), continuous=True)
            self.rank_glm_: Glm | None = rank_glm
            self.rank_cuts_, self.rank_error_ = scipy.special.ndtri(rows.mean(truth).cumsum()[:-1]), max(error, 0.05)
            n_members, is_curved = 3, is_curved or are_ranks_curved
        self.forest_: Forest | None = None
        self.weights_, self.offsets_ = np.array(WEIGHTS_WITHOUT_TREES[n_members]), np.zeros(truth.shape[1])
        self.notes_: tuple[str, ...] = ()
        n_inputs, is_large = with_gaps.shape[1], rows.n_patients > ALWAYS_TREES_PATIENTS
        can_add = is_curved or truth.shape[1] > 2 or is_large or SEARCH_INPUTS < n_inputs <= MAX_MEASURED_INPUTS
        if self.grows_trees and can_add:
            self._add_trees(rows, truth, ranks, with_gaps, filled)

    def _add_trees(
        self, rows: TrainingRows, truth: Floats, ranks: Floats | None, with_gaps: Floats, filled: Floats
    ) -> None:
        """With them, every member's weight is learned on held-out patients."""
        if failure := load_failure("lightgbm"):
            self.notes_ = (f"The model 'tabular' was fitted without its trees. {failure} {INSTALL_OPENMP}",)
            return
        response, continuous = _response(truth)
        splits = _inner_splits(rows, self.random_state)
        glms, linear = _held_out_fits(filled, response, rows, splits, continuous)
        # Where inputs outnumber rows, trees would spend their time on noise.
        n_inputs = with_gaps.shape[1]
        is_wide = n_inputs > len(truth)
        offered = [strongest_inputs(g["coef"], g["terms"], n_inputs) if is_wide else range(n_inputs) for g in glms]
        forest, boosted = grow_forest(with_gaps, rows, response, continuous, splits, offered, linear, self.random_state)
        held_out = [margins if continuous else class_margins(margins) for margins in (linear, boosted)]
        if ranks is not None:
            held_out.append(self._range_margins(_held_out_fits(filled, ranks, rows, splits, continuous=True)[1]))
        tested = np.concatenate([test for _, test in splits])
        self.weights_, self.offsets_ = _blend(np.array(held_out), truth[tested], rows.likelihood_weights(truth)[tested])
        self.forest_ = forest if self.weights_[1] else None

    def _range_margins(self, expected: Floats) -> Floats:
        """Each class's log probability, from the expected rank of the measurement."""
        below = normal_cdf((self.rank_cuts_ - expected) / self.rank_error_)
        return np.log(np.diff(below, axis=1, prepend=0, append=1) + self.range_floor_)

    def _margins(self, X: Floats) -> tuple[Floats, Floats]:
        """The weighted margins of the regression and the trees, and the regression's inputs."""
        with_gaps, filled = self._scaled(X)
        margins = self.weights_[0] * glm_margins(filled, self.glm_)
        if self.forest_ is not None:
            margins += self.weights_[1] * self.forest_.transform(with_gaps)
        return margins, filled

    def _fit_scaling(self, rows: TrainingRows) -> None:
        X, (self.centre_, spread), self.z_limit_ = rows.X, rows.centre_and_spread(), Z_LIMIT
        gaps, low, high, usable = np.isnan(X), np.fmin.reduce(X), np.fmax.reduce(X), spread > 0
        # A flag is scaled by its step and not its spread, or a rare one could claim a huge effect.
        is_flag = (gaps | (low == X) | (high == X)).all(axis=0)
        self.scale_ = np.divide(1, np.where(is_flag, (high - low) / 2, spread), out=np.zeros(len(low)), where=usable)
        z = (X - self.centre_) * self.scale_
        self.skewed_ = np.flatnonzero(~is_flag & (np.abs(rows.mean(z * z * z)) > SKEW_LIMIT))
        # Filling gaps with the mean narrows a column, which would shrink a seldom-ordered test more than the rest.
        gap_shares = rows.mean(gaps)
        self.widening_ = np.maximum(1 - gap_shares * usable, MIN_FILLED_SHARE) ** -0.5
        # Columns that go missing together, as a category's indicators do, share one indicator of that.
        telling = np.flatnonzero(np.minimum(rows.count_patients(gaps), rows.count_patients(~gaps)) >= MIN_PATIENTS)
        self.gap_columns_ = np.array(list({gaps[:, i].tobytes(): i for i in telling}.values()), dtype=np.int64)
        self.gap_shares_ = gap_shares[self.gap_columns_]

    def _scaled(self, X: Floats) -> tuple[Floats, Floats]:
        """The inputs for trees, with their gaps, and for regression, filled and with indicators of the gaps."""
        z, gaps = (X - self.centre_) * self.scale_, np.isnan(X)
        # Laboratory values have long tails, along which risk does not go on rising in a straight line.
        z[:, self.skewed_] = np.arcsinh(z[:, self.skewed_])
        with_gaps = z.clip(-1e30, 1e30, out=z).astype(np.float32)
        z.clip(-self.z_limit_, self.z_limit_, out=z)
        z *= self.widening_
        z[gaps] = 0
        return with_gaps, np.hstack([z, gaps[:, self.gap_columns_] - self.gap_shares_])


class TabularClassifier(ProbabilityClassifier, TabularBase):
    """`TabularBase` for classes.

    Where they are ranges of a `measurement` that rises with them, a regression on its ranks joins the blend.
    """

    saved_fields = (*TabularBase.saved_fields, "classes_", "rank_glm_", "rank_cuts_", "rank_error_", "range_floor_")

    def fit(
        self,
        X: Any,
        y: Any,
        groups: Ints | None = None,
        sample_weight: Floats | None = None,
        measurement: Floats | None = None,
    ) -> Self:
        rows = TrainingRows.of(self, X, y, groups, sample_weight, measurement)
        self.rank_glm_, self.rank_cuts_, self.rank_error_ = None, np.empty(0), 1.0
        self.range_floor_ = RANGE_PROBABILITY_FLOOR
        if len(self.classes_) > 1:
            ranks = _normal_scores(rows)[:, None] if len(rows.measurement) else None
            self._fit_members(rows, np.eye(len(self.classes_))[rows.codes], ranks)
        return self

    def predict_proba(self, X: Any) -> Floats:
        X = self._rows_to_predict(X)
        if len(self.classes_) == 1:
            return np.ones((len(X), 1))
        margins, filled = self._margins(X)
        margins = self.offsets_ + class_margins(margins)
        if self.rank_glm_ is not None:
            margins += self.weights_[2] * self._range_margins(glm_margins(filled, self.rank_glm_))
        return softmax(margins)


class RiskRegression(TabularClassifier):
    """`TabularClassifier` without its trees."""

    grows_trees = False


class TabularRegressor(SavedRegressor, TabularBase):
    """`TabularBase` for a number."""

    saved_fields = (*TabularBase.saved_fields, "response_mean_", "response_spread_")

    def fit(self, X: Any, y: Any, groups: Ints | None = None, sample_weight: Floats | None = None) -> Self:
        rows = TrainingRows.of(self, X, y, groups, sample_weight)
        self.response_mean_, self.response_spread_, standardised = rows.standardised_measurement()
        self._fit_members(rows, standardised[:, None])
        return self

    def predict(self, X: Any) -> Floats:
        margins, _ = self._margins(self._rows_to_predict(X))
        return self.response_mean_ + self.response_spread_ * (margins + self.offsets_)[:, 0]


def _response(truth: Floats) -> tuple[Floats, bool]:
    """What is modelled, which for two classes is the second, and whether it is a number."""
    return truth[:, 1:] if truth.shape[1] == 2 else truth, truth.shape[1] == 1


def _inner_splits(rows: TrainingRows, seed: int) -> list[Split]:
    """All of three folds for a small cohort, down to one of ten for a large one."""
    size = rows.n_patients
    n_folds = 3 if size <= 1_000 else 4 if size <= 3_000 else 5 if size <= 30_000 else 10
    splits = patient_splits(rows.patient, rows.codes, n_folds, seed)
    if len(splits) < 2:
        raise ValueError("The tabular model needs the rows of at least two patients.")
    return splits[: -(-ENOUGH_HELD_OUT_ROWS * n_folds // size)]


def _held_out_fits(
    z: Floats, response: Floats, rows: TrainingRows, splits: Sequence[Split], continuous: bool
) -> tuple[list[Glm], Floats]:
    """A regression for each split, and their margins for the test rows, one split after another."""
    weights = rows.likelihood_weights(response)
    glms = [fit_glm(z[train], response[train], weights[train], continuous).glm for train, _ in splits]
    return glms, np.vstack([glm_margins(z[test], glm) for glm, (_, test) in zip(glms, splits, strict=True)])


def _normal_scores(rows: TrainingRows) -> Floats:
    """Ranks on a normal scale, so that skew and outliers in the measurement cannot steer the fit."""
    _, place = np.unique(rows.measurement, return_inverse=True)
    shares = np.bincount(place, rows.weights) / rows.weights.sum()
    return scipy.special.ndtri(shares.cumsum() - shares / 2)[place]


def _blend(margins: Floats, truth: Floats, row_weights: Floats) -> tuple[Floats, Floats]:
    """Non-negative weights for the (model, row, column) margins, and an offset for each column."""
    usual = np.array(USUAL_WEIGHTS[len(margins)])
    total, column = row_weights.sum(), row_weights[:, None]
    centre = row_weights @ margins / total
    centred = (margins - centre[:, None]).reshape(len(margins), -1)
    is_number = truth.shape[1] == 1
    noise = max((column * (np.tensordot(usual, margins, 1) - truth) ** 2).sum() / total, 1e-3) if is_number else 1

    def loss_and_gradient(values: Floats) -> tuple[float, Floats]:
        weights, offsets = values[: len(usual)], values[len(usual) :]
        blended = (weights @ centred).reshape(truth.shape) + offsets
        if is_number:
            errors = column * (blended - truth) / noise
            misfit = (errors * (blended - truth)).sum() / 2
        else:
            logs = scipy.special.log_softmax(blended, axis=1)
            errors, misfit = column * (np.exp(logs) - truth), -(column * logs * truth).sum()
        prior_slope = WEIGHT_PRECISION * (weights - usual)
        loss = misfit + prior_slope @ (weights - usual) / 2 + 0.01 * offsets @ offsets / 2
        gradient = np.concatenate([centred @ errors.ravel() + prior_slope, errors.sum(axis=0) + 0.01 * offsets])
        return loss / total, gradient / total

    start = np.concatenate([usual, usual @ centre])
    bounds = [(0, None)] * len(usual) + [(None, None)] * truth.shape[1]
    fitted = scipy.optimize.minimize(loss_and_gradient, start, jac=True, bounds=bounds, options={"gtol": 3e-4}).x
    weights = fitted[: len(usual)]
    weights[1] *= weights[1] > NEGLIGIBLE_WEIGHT
    return weights, fitted[len(usual) :] - weights @ centre


def build(context: ModelContext) -> TabularBase:
    return TabularRegressor(context.seed) if context.is_number else TabularClassifier(context.seed)


def build_risk(context: ModelContext) -> RiskRegression:
    return RiskRegression(context.seed)
