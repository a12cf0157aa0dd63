"""What can be scored without the inputs that a study is about."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from precordia.clinical.cohort import Cohort
from precordia.clinical.names import DEMOGRAPHIC_ROLES, role_of, words_of
from precordia.clinical.schema import Schema
from precordia.clinical.summaries import why_not_an_input
from precordia.core.arrays import Floats
from precordia.core.features import Design, View
from precordia.core.runner import Runner
from precordia.core.target import Labels
from precordia.evaluation.added_value import Baseline
from precordia.evaluation.chain import Candidate, held_out_scores
from precordia.evaluation.crossval import Fold
from precordia.evaluation.heldout import HeldOut
from precordia.evaluation.task import task_of
from precordia.models.registry import model_spec
from precordia.models.registry.general import MODELS as GENERAL_MODELS
from precordia.models.registry.tabular import MODELS as TABULAR_MODELS
from precordia.models.spec import ModelSpec
from precordia.study.audit.acquisition import acquisition_design, acquisition_facts
from precordia.study.candidates import MIXED_MODEL, TABLE_MODEL
from precordia.study.existing_score import existing_score
from precordia.study.sample import MIN_PATIENTS_A_CLASS, Sample

# It must see a shortcut however few patients show it.
ACQUISITION_MODEL = "linear"
ANY_TABLE_MODELS = {spec.name for spec in (*GENERAL_MODELS, *TABULAR_MODELS)}
LEAKS = ("label-leak", "follow-up-input")
DEMOGRAPHICS, ACQUISITION = "Demographics alone", "Facts about how the data was acquired"
# Words that leave an age or a size that of the patient at the visit, as 'onset', 'exit' and 'gestational' do not.
AT_THE_VISIT = re.compile(
    r"\b(at|on|in|of|pt|patient|subject|anchor|current|calc\w*|derived|years?|yrs?|groups?|grp|cat|category|band|class"
    r"|base(line)?|bl|enrol\w*|entry|inclusion|recruit\w*|consent|randomi[sz]ation|screening|index|adm(it|ission)?"
    r"|presentation|visit|exam\w*|assessment|study|test|scan|ecg|ekg|echo|cpet|surgery|op(eration)?|procedure)\b"
    r"|(?<=age)(cat|gro?u?p)\b|(?<!\d)[01]$"
)
BIRTH_YEAR = re.compile(r"(year|yr)?(of)?(birth|born)(year|yr|cohort|decade)?|yob|byear")


def baselines_of(sample: Sample, model: HeldOut, model_name: str, runner: Runner) -> dict[str, HeldOut]:
    """Each baseline's predictions, on the sample's own folds."""
    labels = model.labels
    fitted = next(one for one in sample.labels if one.target == labels.target) if sample.has_test_set else labels
    naive = HeldOut.naive(labels, sample.plan.repeats, sample.seed)
    baselines, facts = {naive.task.naive: naive}, acquisition_facts(sample, fitted)
    leaks = [finding for finding in sample.findings if finding.code in LEAKS and finding.is_closed]
    restating = {name for leak in leaks if leak.target == labels.target.text for name in leak.columns}
    demographics = demographics_design(sample.cohort, labels, restating)
    acquisition = acquisition_design(facts, sample.data.n_visits)
    rivals = {
        "demographics": (DEMOGRAPHICS, demographics, table_learner(model_name, sample.intake.kinds)),
        "acquisition": (ACQUISITION, acquisition, model_spec(ACQUISITION_MODEL)),
    }
    is_fitted_here = model.refitted or sample.has_test_set
    for name, (description, design, spec) in rivals.items():
        if is_fitted_here and {feature.source for feature in design.features} == set(sample.intake.inputs) != set():
            baselines[name] = Baseline.of(model, description, design)
        # A validation may have too few patients to fit anything on.
        elif design.features and fitted.patient_counts.min() >= MIN_PATIENTS_A_CLASS:
            candidate = Candidate.of(spec, design, View(), fitted, sample.seed)
            by_fold = partial(_fold_outputs, candidate, fitted)
            folds = sample.folds(fitted)
            outputs = runner.map(by_fold, folds, f"{labels.target.text}: {name} baseline")
            baselines[name] = Baseline.of(_gathered(outputs, folds, labels, sample.seed), description, design)
    if not facts:
        # Where everyone's data was acquired alike, knowing how tells nothing.
        baselines["acquisition"] = naive
    if sample.score_column:
        baselines["score"] = existing_score(sample.cohort, sample.score_column, labels, sample.seed)
    return baselines


def table_learner(model_name: str, kinds: Sequence[str]) -> ModelSpec:
    """The study's own model, unless that is a paper's or the user's, which may expect the study's very columns."""
    return model_spec(model_name if model_name in ANY_TABLE_MODELS else MIXED_MODEL if kinds else TABLE_MODEL)


def demographics_design(cohort: Cohort, labels: Labels, restating: Collection[str]) -> Design:
    table, barred = cohort.visit_table, {*labels.target.columns, *restating}
    names = [name for name in table if _is_demographic(name) and name not in barred]
    schema = Schema.fit(cohort, [name for name in names if not why_not_an_input(table[name])])
    return schema.transform(cohort).design


def calibrated_together(outputs: Floats, labels: Labels, seed: int) -> HeldOut:
    """Out-of-fold (repeat, visit, output) under one calibration, which is fitted to them all.

    Its few numbers can only favour a baseline, and they save the inner folds, which are five sixths of the fits.
    """
    visits = labels.labelled
    calibration, _ = task_of(labels.target).calibrate(outputs[:, visits].mean(axis=0), labels, visits)
    return HeldOut(labels, calibration.apply(outputs), seed=seed)


def _is_demographic(name: str) -> bool:
    """Looser than a column's role, since an age that the baseline lacks would count as the model's gain."""
    bare = AT_THE_VISIT.sub("", " ".join(words_of(name))).strip()
    is_birth_year = BIRTH_YEAR.fullmatch(bare.replace(" ", "")) is not None
    return is_birth_year or role_of(name) in DEMOGRAPHIC_ROLES or role_of(bare) in DEMOGRAPHIC_ROLES


def _fold_outputs(candidate: Candidate, labels: Labels, fold: Fold) -> Floats:
    return held_out_scores(candidate, labels, fold.train, fold.test)


def _gathered(by_fold: Sequence[Floats], folds: Sequence[Fold], labels: Labels, seed: int) -> HeldOut:
    outputs = np.full((folds[-1].repeat + 1, len(labels.codes), by_fold[0].shape[1]), np.nan)
    numbers = np.zeros(outputs.shape[:2], dtype=int)
    for fold, scored in zip(folds, by_fold, strict=True):
        outputs[fold.repeat, fold.test], numbers[fold.repeat, fold.test] = scored, fold.number
    return replace(calibrated_together(outputs, labels, seed), refitted=len(folds) > 1, folds=numbers)
