"""Bayesian logistic and linear regression that choose their own penalties and extra terms.

Coefficients have a heavy-tailed prior whose scale maximises the marginal likelihood, so a few strong inputs
among many idle ones are shrunk less than a ridge would shrink them. Hinges and products of inputs enter only
when a score test on the residuals survives the number of terms tried. Nothing here splits the rows.
"""

from typing import NamedTuple, TypedDict

import numpy as np
import scipy

from precordia.core.arrays import Floats, Ints

# Degrees of freedom of the Student-t prior.
TAIL_DEGREES = 5.0
INTERCEPT_VARIANCE = 100.0
MAX_SWEEPS = 12
SETTLED_CHANGE = 0.03
BLOCK_ROWS = 2_000
MAX_SEARCHES = 4
SEARCH_ROWS = 12_000
SEARCH_INPUTS = 120
SHORTLISTED_PRODUCTS = 40
TERMS_A_SEARCH = 12
TERM_VARIANCE = 0.5
# A term's chi-squared must pass the largest expected by chance by this much, as about one straight table in ten does.
# Once a term or a rule has shown that a table is not straight, less will do.
FIRST_MARGIN, LATER_MARGIN = 3.0, 1.0
# Rules are sought among the strongest inputs. The bar rises with each patient, since a slight one is worth no trees.
RULE_INPUTS, RULE_BAR, RULE_BAR_A_PATIENT = 6, 6.0, 0.01
UNSHRUNK_VARIANCE = 4.0
KNOTS = (-1.2, -0.6, 0.0, 0.6, 1.2)
PRODUCT_LIMIT = 6.0


class Glm(TypedDict):
    """All that a fitted regression predicts with.

    A term (i, j) is the product of inputs i and j, or, with j negative, a hinge in input i at `knots[j]`.
    `coef` holds the intercept, the inputs and the terms, in that order.
    """

    terms: Ints
    coef: Floats
    knots: tuple[float, ...]
    product_limit: float


class GlmFit(NamedTuple):
    """`residual_sd` is of a measurement. `is_curved` says that a term was needed, or a rule hinted at."""

    glm: Glm
    residual_sd: float
    is_curved: bool


def fit_glm(z: Floats, response: Floats, weights: Floats, continuous: bool = False) -> GlmFit:
    """Fit to standardised inputs, whose rows count as `weights` independent observations.

    `response` has one column (0/1, or a standardised measurement), or an indicator for each of 3+ classes.
    """
    terms, is_curved = np.empty((0, 2), dtype=np.int64), False
    posterior, rows = _Posterior(z, response, weights, continuous), slice(None, None, -(-len(z) // SEARCH_ROWS))
    for _ in range(MAX_SEARCHES):
        inputs = strongest_inputs(posterior.coef, terms, z.shape[1])
        wanted = _wanted_terms(z, inputs, posterior, rows, LATER_MARGIN if is_curved else FIRST_MARGIN)
        if not len(wanted) and not is_curved and (is_curved := _hints_at_rule(z, inputs, posterior, rows)):
            wanted = _wanted_terms(z, inputs, posterior, rows, LATER_MARGIN)
        if not len(wanted):
            break
        terms, is_curved = np.vstack([terms, wanted]), True
        posterior.add(_term_columns(z, wanted, KNOTS, PRODUCT_LIMIT))
    glm = Glm(terms=terms, coef=posterior.coef, knots=KNOTS, product_limit=PRODUCT_LIMIT)
    return GlmFit(glm, posterior.noise**0.5, is_curved)


def glm_margins(z: Floats, glm: Glm) -> Floats:
    first_term, coef = 1 + z.shape[1], glm["coef"]
    columns = _term_columns(z, glm["terms"], glm["knots"], glm["product_limit"])
    return coef[0] + z @ coef[1:first_term] + columns @ coef[first_term:]


def strongest_inputs(coef: Floats, terms: Ints, n_inputs: int) -> Ints:
    """Of the first `n_inputs`, as many as can be searched. Those in a term come first, as it may carry their effect."""
    strength = np.abs(coef[1 : 1 + n_inputs]).max(axis=1)
    strength[terms[(terms >= 0) & (terms < n_inputs)]] = np.inf
    return np.argsort(-strength, kind="stable")[:SEARCH_INPUTS]


def _term_columns(z: Floats, terms: Ints, knots: tuple[float, ...], product_limit: float) -> Floats:
    first, is_product = z[:, terms[:, 0]], terms[:, 1] >= 0
    columns = np.abs(first - np.take(knots, terms[:, 1] % len(knots)))
    columns[:, is_product] = (first[:, is_product] * z[:, terms[is_product, 1]]).clip(-product_limit, product_limit)
    return columns


class _Covariance:
    """The coefficients' posterior covariance, factored on whichever side of the basis is shorter.

    With A the basis scaled by the roots of the rows' curvature and of the prior, that is I + A'A or I + AA'.
    """

    def __init__(self, basis: Floats, curvature: Floats, prior: Floats) -> None:
        self.basis, self.wide = basis, basis.shape[1] > len(basis)
        self.row_scale, self.prior_sd = np.sqrt(curvature)[:, None], np.sqrt(prior)
        if self.wide:
            self.scaled = basis * self.prior_sd
            self.scaled *= self.row_scale
            gram = self.scaled @ self.scaled.T
        else:
            # In blocks, so that a large cohort needs no second copy.
            blocks = (
                basis[i : i + BLOCK_ROWS] * self.row_scale[i : i + BLOCK_ROWS] for i in range(0, len(basis), BLOCK_ROWS)
            )
            gram = sum(block.T @ block for block in blocks) * (self.prior_sd[:, None] * self.prior_sd)
        gram.flat[:: len(gram) + 1] += 1
        lapack = scipy.linalg.lapack
        self.root: Floats = lapack.dtrtri(lapack.dpotrf(gram.T, lower=True, overwrite_a=True)[0], lower=True)[0]
        if not self.wide:
            self.root *= self.prior_sd

    def times(self, vector: Floats) -> Floats:
        if not self.wide:
            return self._solve(vector)
        whitened = self.prior_sd * vector
        return self.prior_sd * (whitened - self._solve(self.scaled @ whitened) @ self.scaled)

    def determined(self) -> Floats:
        """How far the data, and not the prior, fix each coefficient, from 0 to 1."""
        if not self.wide:
            return np.maximum(1 - np.einsum("ij,ij->j", self.root, self.root) / self.prior_sd**2, 0)
        factor = scipy.linalg.blas.dtrmm(1, self.root, self.scaled.T, side=1, lower=1, trans_a=1)
        return np.minimum(np.einsum("ij,ij->i", factor, factor), 1)

    def unexplained(self, columns: Floats) -> Floats:
        """The part of each column that the basis would not take up, times the rows' curvature."""
        if self.wide:
            return self.row_scale * self._solve(self.row_scale * columns)
        weighted = self.row_scale**2 * self.basis
        return self.row_scale**2 * columns - weighted @ self._solve(weighted.T @ columns)

    def _solve(self, values: Floats) -> Floats:
        return self.root.T @ (self.root @ values)


class _Posterior:
    """Laplace's approximation, a class at a time, with the prior variances re-estimated between sweeps."""

    def __init__(self, z: Floats, response: Floats, weights: Floats, continuous: bool) -> None:
        self.response, self.weights, self.continuous = response, weights, continuous
        self.basis = np.column_stack([np.ones(len(z)), z])
        self.first_term = self.basis.shape[1]
        self.coef = np.zeros((self.first_term, response.shape[1]))
        self.prior = np.full(self.coef.shape, min(0.1, 5 / self.first_term))
        self.prior[0] = INTERCEPT_VARIANCE
        if not continuous:
            share = (weights @ response + 0.5) / (weights.sum() + 1)
            self.coef[0] = np.log(share / (1 - share) if len(share) == 1 else share)
        self.margins = np.tile(self.coef[0], (len(z), 1))
        self.noise = 0.5
        self._settle()

    def add(self, columns: Floats) -> None:
        shape = (columns.shape[1], self.coef.shape[1])
        self.basis = np.hstack([self.basis, columns])
        self.coef = np.vstack([self.coef, np.zeros(shape)])
        self.prior = np.vstack([self.prior, np.full(shape, TERM_VARIANCE)])
        self._settle()

    def derivatives(self, column: int) -> tuple[Floats, Floats]:
        """Each row's slope and curvature of the log likelihood in this column's margin."""
        margin = self.margins[:, column]
        if self.continuous:
            return self.weights * (self.response[:, 0] - margin) / self.noise, self.weights / self.noise
        if self.margins.shape[1] == 1:
            expected = scipy.special.expit(margin)
        else:
            expected = 1 / np.exp((self.margins - margin[:, None]).clip(max=50)).sum(axis=1)
        return self.weights * (self.response[:, column] - expected), self.weights * (expected * (1 - expected) + 1e-4)

    def _settle(self) -> None:
        for sweep in range(MAX_SWEEPS):
            before = self.margins.copy()
            determined = np.column_stack([self._newton_step(column) for column in range(self.coef.shape[1])])
            if self.continuous:
                spare_rows = max(self.weights.sum() - determined.sum(), 1)
                self.noise = max(float(self.weights @ (self.response - self.margins)[:, 0] ** 2) / spare_rows, 1e-4)
            if sweep > 1 and np.abs(self.margins - before).mean() <= SETTLED_CHANGE * self.margins.std():
                return
            if 0 < sweep < MAX_SWEEPS - 1:
                self._update_prior(determined, slice(1, self.first_term))
                self._update_prior(determined, slice(self.first_term, None))

    def _newton_step(self, column: int) -> Floats:
        slope, curvature = self.derivatives(column)
        covariance = _Covariance(self.basis, curvature, self.prior[:, column])
        step = covariance.times(slope @ self.basis - self.coef[:, column] / self.prior[:, column])
        moved = self.basis @ step
        # A full step overshoots where a class is rare or nearly separable.
        damping = max(1.0, float(np.sqrt(moved @ moved / len(moved))) / 2, float(np.abs(moved).max()) / 10)
        self.coef[:, column] += step / damping
        self.margins[:, column] += moved / damping
        return covariance.determined()

    def _update_prior(self, determined: Floats, part: slice) -> None:
        """MacKay's update for the common scale, then each input's own variance, shared by the classes."""
        squares, prior, share = self.coef[part] ** 2, self.prior[part], determined[part]
        if not squares.size:
            return
        prior *= ((squares / prior).sum() + 0.5) / (share.sum() + 0.5)
        second_moment = (squares + prior * (1 - share)).mean(axis=1, keepdims=True)
        prior[:] = ((TAIL_DEGREES / (1 / prior).mean() + second_moment) / (TAIL_DEGREES + 1)).clip(1e-5, 25)


def _wanted_terms(z: Floats, inputs: Ints, posterior: _Posterior, rows: slice, margin: float) -> Ints:
    """The hinges and products of these `inputs` that the residuals ask for."""
    searched = z[rows][:, inputs]
    graded = inputs[(np.diff(np.sort(searched, axis=0), axis=0) > 0).sum(axis=0) > 2]
    hinges = np.column_stack([graded.repeat(len(KNOTS)), np.tile(np.arange(-len(KNOTS), 0), len(graded))])
    first, second = np.triu_indices(len(inputs))
    n_columns, squares, wanted = posterior.coef.shape[1], searched**2, []
    for column in range(n_columns):
        slope, curvature = (values[rows] for values in posterior.derivatives(column))
        rough = ((searched.T * slope) @ searched) ** 2 / ((squares.T * curvature) @ squares + 1 / TERM_VARIANCE)
        best = np.argpartition(-rough[first, second], min(SHORTLISTED_PRODUCTS, len(first) - 1))[:SHORTLISTED_PRODUCTS]
        terms = np.vstack([hinges, np.column_stack([inputs[first[best]], inputs[second[best]]])])
        # The largest of n chi-squared statistics is about 2 log n by chance. An input's hinges count as two,
        # also where it was not searched, since a hinge shares in the luck that made its input look strong.
        tried = np.where(terms[:, 1] < 0, 2 * (len(graded) + z.shape[1] - len(inputs)), len(first)) * n_columns
        bar = 2 * np.log(tried + 1) + margin
        candidates = _term_columns(z[rows], terms, KNOTS, PRODUCT_LIMIT)
        wanted.append(terms[_forward_selection(candidates, bar, posterior, column, rows, posterior.prior[:, column])])
    return np.unique(np.vstack(wanted), axis=0)


def _hints_at_rule(z: Floats, inputs: Ints, posterior: _Posterior, rows: slice) -> bool:
    """Whether the residuals stand out on one side of a cut or two, as in a leaf of a tree of depth two.

    In a small cohort such a rule is too weak for a hinge or a product to show it, though trees gain much from it.
    """
    slope, curvature = (values[rows] for values in posterior.derivatives(0))
    above = (z[rows][:, inputs[:RULE_INPUTS], None] > KNOTS).reshape(len(slope), -1)
    # A flag's knots all make the same cut, whose copies would fill the shortlist.
    above = above[:, list({cut.tobytes(): i for i, cut in enumerate(above.T)}.values())]
    sides = np.hstack([above, ~above]).astype(float)
    inside = (sides.T * curvature) @ sides
    rough = ((sides.T * slope) @ sides) ** 2 / (inside * (1 - inside / curvature.sum()) + 1 / TERM_VARIANCE)
    first, second = np.divmod(np.argsort(-np.triu(rough), axis=None)[:SHORTLISTED_PRODUCTS], len(rough))
    bar = np.full(len(first), RULE_BAR + RULE_BAR_A_PATIENT * posterior.weights[rows].sum())
    # Among many inputs the strongest are shrunk too far, and what that leaves of their slopes would pass for a rule.
    prior = posterior.prior[:, 0].copy()
    prior[1 + inputs[:RULE_INPUTS]] = prior[1 + inputs[:RULE_INPUTS]].clip(UNSHRUNK_VARIANCE)
    return bool(_forward_selection(sides[:, first] * sides[:, second], bar, posterior, 0, rows, prior))


def _forward_selection(
    candidates: Floats, bar: Floats, posterior: _Posterior, column: int, rows: slice, prior: Floats
) -> list[int]:
    """Candidates whose score statistic passes `bar`, each tested given the basis and those picked before."""
    slope, curvature = (values[rows] for values in posterior.derivatives(column))
    basis = posterior.basis[rows]
    covariance = _Covariance(basis, curvature, prior)
    newton_step = covariance.times(slope @ basis - posterior.coef[:, column] / prior)
    score = (slope - curvature * (basis @ newton_step)) @ candidates
    unexplained = covariance.unexplained(candidates)
    variance = np.einsum("ij,ij->j", unexplained, candidates)
    overlaps, picked = np.empty((0, len(bar))), list[int]()
    for _ in range(TERMS_A_SEARCH):
        total = variance.clip(0) + 1 / TERM_VARIANCE
        statistic = score**2 / total
        best = int((statistic - bar).argmax())
        if statistic[best] <= bar[best]:
            break
        overlap = unexplained[:, best] @ candidates - overlaps[:, best] @ overlaps
        score = score - overlap * score[best] / total[best]
        variance = variance - overlap**2 / total[best]
        overlaps = np.vstack([overlaps, overlap / np.sqrt(total[best])])
        picked.append(best)
    return picked
