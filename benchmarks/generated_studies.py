"""Generated cohorts put through a study's own cross-validation, and the saved model on fresh patients."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from precordia.core.features import DEMOGRAPHICS_BLOCK, TABLE_BLOCK, Design, Feature, View
from precordia.core.runner import Runner
from precordia.core.splits import Plan
from precordia.core.target import Labels, Target
from precordia.evaluation.chain import Candidate, fit_scorer
from precordia.evaluation.crossval import cross_validate, deal_folds, folds_of
from precordia.models.registry import model_spec

FRESH_PATIENTS = 10_000
DEMOGRAPHICS = ("age", "sex", "bmi")
MARKER_LOG_ODDS = np.log(1.65)


@dataclass(frozen=True)
class Kind:
    """`strength` scales the effects of the demographics. Only the first of the markers has any, `marker_log_odds`."""

    patients: int
    prevalence: float
    marker_log_odds: float = 0.0
    is_curved: bool = False
    strength: float = 1.3
    n_markers: int = 5


def draw(kind: Kind, n_patients: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Standardised demographics and markers, all of which rise with age, and the outcome."""
    values = rng.normal(size=(n_patients, len(DEMOGRAPHICS) + kind.n_markers))
    age, sex, bmi = values[:, :3].T
    values[:, 1] = sex > 0
    values[:, 3:] = 0.3 * age[:, None] + 0.91**0.5 * values[:, 3:]
    log_odds = kind.strength * (0.5 * age + 0.4 * sex + (0.5 * bmi**2 if kind.is_curved else 0.3 * bmi))
    log_odds += kind.marker_log_odds * values[:, 3]
    intercept = brentq(lambda shift: expit(shift + log_odds).mean() - kind.prevalence, -30, 30)
    return values, (rng.random(n_patients) < expit(intercept + log_odds)).astype(int)


def design_of(values: np.ndarray) -> Design:
    features = [Feature(name, name, DEMOGRAPHICS_BLOCK) for name in DEMOGRAPHICS]
    features += [Feature(f"marker{i}", f"marker{i}", TABLE_BLOCK) for i in range(values.shape[1] - len(features))]
    return Design(values, tuple(features))


def labels_of(codes: np.ndarray) -> Labels:
    return Labels(Target("y", "y", ("0", "1")), codes, np.arange(len(codes)))


def study(kind: Kind, seed: int, model: str, repeats: int | None = None, with_truth: bool = True) -> dict:
    """Plain arrays, so that a costly run can be kept and scored again."""
    rng = np.random.default_rng([seed, kind.patients, round(100 * kind.prevalence), kind.is_curved])
    values, codes = draw(kind, FRESH_PATIENTS + 20 * kind.patients, rng)
    # A study refuses fewer than five cases, so the first cohort that has them is taken.
    cohorts = np.arange(FRESH_PATIENTS, len(codes)).reshape(20, -1)
    rows = next(rows for rows in cohorts if codes[rows].sum() >= 5)
    labels, plan = labels_of(codes[rows]), Plan.for_size(kind.patients)
    plan = replace(plan, repeats=repeats or plan.repeats)
    fold_numbers = deal_folds([labels], plan, seed)
    folds = folds_of(fold_numbers, labels, stratified=True)
    full, demographics = (
        Candidate.of(model_spec(model), design_of(values[rows, :width]), View(), labels, seed) for width in (None, 3)
    )
    comparison = cross_validate([full], labels, folds, plan, seed, Runner(1), fit_final=with_truth)
    baseline = np.empty_like(comparison.procedure.predicted)
    for fold in folds:
        scorer = fit_scorer(demographics, labels, fold.train)
        baseline[fold.repeat, fold.test] = scorer.scores(demographics.design, fold.test)
    run = {"seed": seed, "values": values[rows], "codes": codes[rows], "folds": fold_numbers, "baseline": baseline}
    run |= {"predicted": comparison.procedure.predicted, "decided": comparison.procedure.decided}
    if comparison.final:
        fresh, chain = np.arange(FRESH_PATIENTS), comparison.final.chain
        predicted = chain.predict(design_of(values), fresh)
        run["inner"] = [(inner.visits, inner.predicted) for inner in (*comparison.inner, comparison.final.inner)]
        run["fresh"] = {
            "sex": values[fresh, 1] > 0,
            "codes": codes[fresh],
            "predicted": predicted,
            "decided": chain.rule.decide(predicted),
            "baseline": fit_scorer(demographics, labels, labels.labelled).scores(design_of(values[:, :3]), fresh),
        }
    return run


def coverage_kind(patients: int, prevalence: float, seed: int) -> Kind:
    """Weak to strong, linear or curved, and in every other cohort with a marker that matters."""
    strength = np.random.default_rng(seed).uniform(0.3, 1.8)
    return Kind(patients, prevalence, 0.8 * strength * (seed % 2), seed % 4 > 1, strength)


def adds_kind(marker_log_odds: float, prevalence: float, is_curved: bool, seed: int) -> Kind:
    return Kind(600, prevalence, marker_log_odds, is_curved, n_markers=(3, 10)[seed % 2])
