"""A saved model, unchanged, on another labelled cohort; and that model recalibrated there."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from precordia.clinical.cohort import Cohort
from precordia.clinical.summaries import with_range
from precordia.core.finding import Finding
from precordia.core.records import Record
from precordia.core.runner import Runner
from precordia.core.splits import Plan
from precordia.core.target import Labels
from precordia.core.wording import interval
from precordia.evaluation.crossval import deal_folds
from precordia.evaluation.heldout import HeldOut
from precordia.evaluation.shift import NOTED_DISTANCE, REFUSED_DISTANCE
from precordia.modalities.extraction import recipes_of
from precordia.modalities.visit_data import VisitData
from precordia.modelfile.card import CohortCard, ValidationCard
from precordia.modelfile.model import Model, TargetModel
from precordia.modelfile.triage import Intake
from precordia.study.audit.copies import group_visits
from precordia.study.audit.overlap import FALSE_ALARM, overlap_finding, overlap_with, unseen_overlap
from precordia.study.audit.unchecked import blind_spots
from precordia.study.baselines import baselines_of
from precordia.study.candidates import default_view
from precordia.study.domains import left_behind, used_by, with_domains
from precordia.study.evaluation import Evaluation
from precordia.study.existing_score import score_column
from precordia.study.provenance import provenance
from precordia.study.recalibration import recalibrated
from precordia.study.result import StudyResult, TargetResult
from precordia.study.sample import MIN_PATIENTS_A_CLASS, Sample, answered_labels, in_learning_order, visits_to_score
from precordia.study.saving import cohort_card, model_file
from precordia.study.scoring import scored_predictions, taken_together, target_result
from precordia.study.staging import stacked_answers, stage_summary
from precordia.study.tasks import assessment_of

# Nothing is fitted to a validation cohort, so two patients a class are enough to score it, however roughly.
MIN_VALIDATED_A_CLASS = 2


@dataclass(frozen=True)
class ShiftEvidence(Record):
    distance: float
    shifts_sd: Mapping[str, float]


def validate(
    model: Model,
    cohort: Cohort,
    recalibrate: bool,
    all_visits: bool,
    seed: int,
    runner: Runner,
    baseline: str | None = None,
) -> StudyResult:
    sample = _sample(
        model, cohort, all_visits, MIN_PATIENTS_A_CLASS if recalibrate else MIN_VALIDATED_A_CLASS, seed, runner
    )
    sample = replace(
        sample, score_column=score_column(sample.cohort, baseline, [part.target for part in model.targets])
    )
    findings, results, adjusted = [*sample.findings, *_shift_findings(sample)], {}, []
    for part, labels in zip(model.targets, sample.labels, strict=True):
        by_stage = [_held_out(part, sample, labels, number) for number in range(len(part.chains))]
        stages = scores = None
        if part.stopping:
            stages = stage_summary(
                sample, by_stage, part.stopping.stage_used(*stacked_answers(by_stage)), part.stopping
            )
        if recalibrate:
            new_part, held = recalibrated(part, sample, labels, runner)
            adjusted.append(new_part)
            scores = held.scores
        chosen = part.chains[-1].model
        evaluation = Evaluation(by_stage, baselines_of(sample, by_stage[-1], chosen, runner))
        results[labels.target.text] = target_result(
            sample, evaluation, chosen, {chosen: evaluation.model}, stages=stages, recalibrated=scores
        )
    origin = provenance(
        sample.data, seed=seed, recalibrate=recalibrate, baseline=baseline, trained_on=model.model_card.cohort
    )
    notes, content = list(sample.notes), None
    unchecked = {text: blind_spots(sample, result.labels) for text, result in results.items()}
    if origin["data_digest"] in (card.data_digest for card in (model.model_card, *model.model_card.validations)):
        message = "The model was fitted to this cohort, so these figures flatter it and validate nothing."
        findings += [Finding("training-cohort", message, text) for text in results]
    elif (overlap := overlap_with(model, sample, results.values())) and overlap.p_value <= FALSE_ALARM:
        findings += [overlap_finding(overlap, result.held_out) for result in results.values()]
    else:
        unchecked = {text: unseen_overlap(model, overlap, results[text]) | gaps for text, gaps in unchecked.items()}
    if recalibrate:
        model, note = _validated(
            replace(model, targets=tuple(adjusted)), sample, results, cohort_card(results, origin, findings)
        )
        content, unsaved = model_file(model, sample)
        notes += [*map(_recalibrated_score, results.values()), note, *unsaved]
    return StudyResult(
        patients=len(sample.cohort.patients),
        inputs=model.model_card.inputs,
        findings=findings,
        targets=results,
        predictions=scored_predictions(sample, results.values(), np.zeros((1, sample.data.n_visits), dtype=int)),
        model=model,
        model_file=content,
        notes=notes,
        provenance=origin,
        multilabel=taken_together(results.values()),
        is_validation=True,
        unchecked=unchecked,
    )


def _sample(model: Model, cohort: Cohort, all_visits: bool, least: int, seed: int, runner: Runner) -> Sample:
    intake = model.intake
    cohort, stated, notes = visits_to_score(cohort, [part.target for part in model.targets], all_visits)
    data = VisitData.gather(cohort, recipes_of([*model.views, default_view(model.kinds)]), runner, intake.schema)
    cohort, observed = data.cohort, intake.observe(data)
    triage = intake.triage(observed, accept_shift=True)
    inputs = cohort.columns_named(column.name for column in model.columns)
    groups, findings = group_visits(data, inputs, stated[0].target)
    stated = in_learning_order(stated, cohort, observed.encoded.design, groups)
    labels = answered_labels(stated, triage, cohort, least)
    plan = Plan.for_size(len(triage.answered))
    return Sample(
        intake=intake,
        observed=observed,
        triage=triage,
        stated=stated,
        labels=labels,
        plan=plan,
        fold_numbers=deal_folds(labels, plan, seed),
        seed=seed,
        findings=[*cohort.findings, *findings],
        notes=[*cohort.reading_notes, *data.unreadable_notes(), *notes],
    )


def _held_out(part: TargetModel, sample: Sample, labels: Labels, stage: int) -> HeldOut:
    triage = replace(sample.triage, stage=np.minimum(sample.triage.stage, stage))
    predicted, decided = part.answers(sample.observed, triage)
    return HeldOut(labels, predicted[None], decided[None], refitted=False, seed=sample.seed)


def _shift_findings(sample: Sample) -> list[Finding]:
    findings = []
    for domain in sample.intake.domains:
        visits, rows = domain.rows(sample.design(domain.view), sample.labels[0].labelled)
        if (distance := domain.distance(rows, sample.cohort.visits.person[visits])) < NOTED_DISTANCE:
            continue
        shifts = domain.reference.most_shifted(rows)
        source_of = {feature.name: feature.source for feature in domain.features}
        strength = "is plainly unlike" if distance > REFUSED_DISTANCE else "differs from"
        message = f"This cohort's {domain.subject} {strength} the training data. Most shifted: {domain.describe(rows)}."
        columns = tuple(dict.fromkeys(source_of[name] for name, shift in shifts.items() if abs(shift) > 0.3))
        findings.append(Finding("cohort-shift", message, columns=columns, evidence=ShiftEvidence(distance, shifts)))
    return findings


def _validated(
    model: Model, sample: Sample, results: Mapping[str, TargetResult], card: CohortCard
) -> tuple[Model, str]:
    """The model with this validation on its card. Data like this becomes its domain if it probably works."""
    works = all(assessment_of(result.labels.target).beats_chance(result) for result in results.values())
    validations = (*model.model_card.validations, ValidationCard(**vars(card), shown_to_work=works))
    model = replace(model, model_card=replace(model.model_card, validations=validations))
    if not works and not all(map(_probably_works, results.values())):
        devices = left_behind(model.intake.devices, sample.data, sample.labels[0].labelled)
        treatment = (
            "calling this cohort's devices unknown"
            if model.intake.portable
            else "refusing data that is unlike its training data"
        )
        note = f"The recalibrated model is not shown to beat chance on this cohort, so it will go on {treatment}."
        if any(device.is_former for device in devices):
            note += " It is no longer calibrated for its earlier device either: keep the first model file for that."
        return replace(model, intake=replace(model.intake, devices=devices)), note
    intake = with_domains(_with_new_ranges(sample), sample.observed, sample.labels[0], used_by(model.targets))
    former = (replace(device, is_former=True) for device in model.intake.devices)
    intake = replace(intake, devices=(*intake.devices, *former))
    note = "The recalibrated model is meant for data like this cohort's, and judges shift against it."
    if not works:
        note += " It probably beats chance here, but more patients are needed to show that."
    return replace(model, intake=intake), note


def _recalibrated_score(result: TargetResult) -> str:
    metric, name = ("r2", "R²") if result.labels.target.is_number else ("auroc", "AUROC")
    assert result.details.recalibrated
    return (
        f"The verdict on {result.labels.target.text} is of the unchanged model. Recalibrated, its {name} out of fold "
        f"is {interval(result.details.recalibrated[metric])}."
    )


def _probably_works(result: TargetResult) -> bool:
    """Whether the recalibrated model beats chance by half its interval, which a few dozen patients can show."""
    scores = result.details.recalibrated or {}
    halved = {name: replace(score, low=(score.value + score.low) / 2) for name, score in scores.items()}
    return result.held_out.task.beats_chance(halved)


def _with_new_ranges(sample: Sample) -> Intake:
    schema, design, answered = sample.intake.schema, sample.observed.encoded.design, sample.triage.answered
    values, person, columns = (
        dict(zip(design.names, design.values[answered].T, strict=True)),
        sample.cohort.visits.person[answered],
        [],
    )
    for column in schema.columns:
        if column.usual:
            known = ~np.isnan(values[column.name])
            column = with_range(column, values[column.name][known], person[known])
        columns.append(column)
    return replace(sample.intake, schema=replace(schema, columns=tuple(columns)))
