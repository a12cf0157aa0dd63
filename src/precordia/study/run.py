"""A whole study: audit, compare, calibrate, and fit the model to save."""

from precordia.clinical.cohort import Cohort
from precordia.core.runner import Runner
from precordia.evaluation.answers import outcome_rates
from precordia.evaluation.prevalence import PrevalenceShift
from precordia.modelfile.card import ModelCard
from precordia.modelfile.model import Model, TargetModel
from precordia.study.added_inputs import against_fewer_inputs, require_added_inputs
from precordia.study.audit.later_visits import later_visit_findings
from precordia.study.audit.overlap import apparent_score, training_sketch
from precordia.study.audit.suspicions import audit_study
from precordia.study.audit.unchecked import blind_spots
from precordia.study.domains import used_by, without_unused
from precordia.study.evaluation import CrossValidation, cross_validated
from precordia.study.formula import formula_of
from precordia.study.importance import importance
from precordia.study.inputs import unasked_note
from precordia.study.journal import sample_sizes
from precordia.study.prepare import prepare
from precordia.study.provenance import provenance
from precordia.study.result import StudyResult, TargetResult
from precordia.study.saving import cohort_card, model_file
from precordia.study.scoring import scored_predictions, taken_together, target_result
from precordia.study.settings import Settings
from precordia.study.sites import validate_by_site
from precordia.study.staging import learn_stopping
from precordia.study.tasks import assessment_of


def run(cohort: Cohort, settings: Settings, runner: Runner) -> StudyResult:
    prepared = prepare(cohort, settings, runner, with_devices=True)
    require_added_inputs(prepared)
    findings, results, parts = list(prepared.findings), {}, []
    for labels in prepared.labels:
        study = cross_validated(prepared, labels, runner, fit_final=True)
        findings += [*audit_study(study, runner), *later_visit_findings(prepared.cohort, study.model)]
        part, results[labels.target.text] = _concluded(against_fewer_inputs(study, runner), runner)
        parts.append(part)
    named = {"targets": tuple(results), "models": tuple(spec.name for spec in prepared.specs)}
    origin = provenance(prepared.data, **vars(settings) | named | vars(prepared.plan))
    chains = [chain for part in parts for chain in part.chains]
    chosen = {chain.model for chain in chains}
    trained = [*map(prepared.trained, prepared.labels)]
    apparent = [apparent_score(part, prepared, labels) for part, labels in zip(parts, trained, strict=True)]
    card = ModelCard(
        **vars(cohort_card(results, origin, findings, trained, apparent)),
        inputs=tuple(prepared.inputs),
        portable=settings.portable,
        keeps_training_rows=any(spec.keeps_rows for spec in prepared.specs if spec.name in chosen),
    )
    model = Model(tuple(parts), without_unused(prepared.intake, used_by(parts)), card, training_sketch(prepared))
    content, unsaved = model_file(model, prepared)
    return StudyResult(
        patients=len(prepared.cohort.patients),
        inputs=prepared.inputs,
        findings=findings,
        targets=results,
        predictions=scored_predictions(prepared, results.values(), prepared.fold_numbers),
        model=model,
        model_file=content,
        left_out=prepared.left_out,
        unchecked={text: blind_spots(prepared, result.labels) for text, result in results.items()},
        notes=[
            *prepared.notes,
            *unasked_note(prepared.left_out),
            *dict.fromkeys(note for chain in chains for note in getattr(chain.scorer.estimator, "notes_", ())),
            *unsaved,
        ],
        provenance=origin,
        multilabel=taken_together(results.values()),
    )


def _concluded(study: CrossValidation, runner: Runner) -> tuple[TargetModel, TargetResult]:
    prepared, labels, comparison = study.prepared, study.labels, study.comparisons[-1]
    finals = [stage.final for stage in study.comparisons if stage.final]
    shift = PrevalenceShift.of(prepared.trained(labels), prepared.settings.prevalence, study.model.labels)
    chains, (stopping, stages) = tuple(shift.chain(final.chain) for final in finals), learn_stopping(study)
    chain = chains[-1]
    result = target_result(
        prepared,
        study,
        chain.model,
        comparison.candidates,
        shift,
        stages=stages,
        by_site=validate_by_site(study, runner),
        times_chosen=comparison.times_chosen,
        importance=importance(chain, prepared.design(chain.view), labels, prepared.cohort.visits.patients),
        formula=formula_of(chain, prepared.design(chain.view), labels, prepared.intake.schema.columns),
        training_patients=prepared.trained(labels).n_patients,
        sample_size=sample_sizes(study.model, max(len(candidate.design.features) for candidate in study.candidates)),
        device_changes={
            name: change
            for sample in prepared.device_samples
            if sample.kind in dict(chain.view.recipes)
            for name, change in sample.movements(chain, prepared.observed.encoded.design).items()
        },
        **assessment_of(labels.target).fold_analyses(study),
    )
    rates = tuple(outcome_rates(shift.held_out(held)) for held in study.by_stage)
    return TargetModel(labels.target, chains, shift.stopping(stopping), rates), result
