"""Fitting a saved model to another cohort: the weights of its signals and its table, its calibration and decisions."""

from dataclasses import replace

import numpy as np

from precordia.core.features import Design
from precordia.core.runner import Runner
from precordia.core.target import Labels
from precordia.evaluation.answers import outcome_rates
from precordia.evaluation.chain import Candidate, Chain, FittedChain, InnerScores
from precordia.evaluation.crossval import cross_validate
from precordia.evaluation.heldout import HeldOut
from precordia.evaluation.reweighting import Parts, reweighted
from precordia.evaluation.task import task_of
from precordia.modelfile.model import TargetModel
from precordia.models.registry import model_spec
from precordia.study.evaluation import at_stages
from precordia.study.sample import Sample
from precordia.study.staging import stopping_rule

# Another site can be far off, so the prior for no correction is much weaker than in training.
PRIOR_WEIGHT = 0.1
MIN_REWEIGHTING_PATIENTS = 20


def recalibrated(model: TargetModel, sample: Sample, labels: Labels, runner: Runner) -> tuple[TargetModel, HeldOut]:
    """The new model, and each visit's prediction by what was fitted on the other folds."""
    fits, by_stage = [], []
    for chain in model.chains:
        design = sample.design(chain.view).select(chain.features)
        if labels.n_patients >= MIN_REWEIGHTING_PATIENTS and (parts := Parts.of(chain)):
            fit, held = _weighed_anew(chain, parts, design, sample, labels, runner)
        else:
            fit, held = _calibrated_anew(chain, design, sample, labels)
        fits.append(fit)
        by_stage.append(held)
    stopping = model.stopping and stopping_rule([fit.inner for fit in fits], labels, model.stopping.max_missed)
    chains, outcomes = tuple(fit.chain for fit in fits), tuple(map(outcome_rates, by_stage))
    return TargetModel(model.target, chains, stopping, outcomes), at_stages(by_stage, sample.triage.stage)


def _weighed_anew(
    chain: Chain, parts: Parts, design: Design, sample: Sample, labels: Labels, runner: Runner
) -> tuple[FittedChain, HeldOut]:
    """The demographics baseline's own model, with the saved model's scores as two more inputs."""
    candidate = Candidate.of(model_spec("ridge"), parts.design(design), chain.view, labels, sample.seed)
    candidate = replace(candidate, doubted=sample.triage.doubted_in(chain.view))
    candidate.estimator.set_params(n_fourier_features=0)
    label = f"{labels.target.text}: recalibrating"
    comparison = cross_validate(
        [candidate], labels, sample.folds(labels), sample.plan, sample.seed, runner, label, True
    )
    assert comparison.final
    return replace(comparison.final, chain=reweighted(chain, parts, comparison.final.chain)), comparison.procedure


def _calibrated_anew(chain: Chain, design: Design, sample: Sample, labels: Labels) -> tuple[FittedChain, HeldOut]:
    """With its ranking left alone."""
    visits, task = labels.labelled, task_of(labels.target)
    scored = chain.scorer.scores(design, visits)
    outputs = np.full((len(labels.codes), scored.shape[1]), np.nan)
    outputs[visits] = scored
    predicted, decided = task.undecided((sample.plan.repeats, len(labels.codes)))
    for fold in sample.folds(labels):
        calibration, rule = task.calibrate(outputs[fold.train], labels, fold.train, PRIOR_WEIGHT)
        predicted[fold.repeat, fold.test] = calibration.apply(outputs[fold.test])
        is_doubted = np.isin(fold.test, sample.triage.doubted_in(chain.view))
        decided[fold.repeat, fold.test] = rule.decide(predicted[fold.repeat, fold.test], is_doubted)
    calibration, rule = task.calibrate(scored, labels, visits, PRIOR_WEIGHT)
    chain = replace(chain, calibration=calibration, rule=rule)
    held = HeldOut(labels, predicted, decided, refitted=False, seed=sample.seed, folds=sample.fold_numbers)
    return FittedChain(chain, InnerScores.of(chain, scored, labels, visits)), held
