"""A cohort made ready to learn from: features found, leaks closed, schema fitted, visits triaged and folds dealt."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from precordia.clinical.cohort import Cohort
from precordia.clinical.levels import match_level
from precordia.clinical.names import DEMOGRAPHIC_ROLES, role_of
from precordia.clinical.schema import Schema
from precordia.clinical.targets import event_target, parse_target
from precordia.core.errors import InputError, Remedy
from precordia.core.features import Design, View
from precordia.core.privacy import MIN_PATIENTS
from precordia.core.runner import Runner
from precordia.core.splits import Plan
from precordia.core.target import Labels, Target
from precordia.evaluation.chain import Candidate
from precordia.evaluation.crossval import deal_folds, folds_of
from precordia.modalities.extraction import recipes_of
from precordia.modalities.registry import MEASURES_RECIPE, modality_of
from precordia.modalities.visit_data import VisitData
from precordia.modelfile.triage import Intake, Observations
from precordia.models.spec import ModelSpec
from precordia.study.audit.copies import group_visits
from precordia.study.audit.follow_up import FollowUp, follow_up_findings, later_columns
from precordia.study.candidates import PORTABLE_MODEL, choose_specs, default_spec, default_view, view_of
from precordia.study.devices import DeviceSample, devices_and_sites, try_devices
from precordia.study.domains import with_domains
from precordia.study.existing_score import score_column
from precordia.study.inputs import (
    Signals,
    choose_columns,
    choose_signals,
    choose_stages,
    resolve_columns,
)
from precordia.study.sample import Sample, answered_labels, in_learning_order, require_enough, visits_to_score
from precordia.study.settings import Settings
from precordia.study.tasks import assessment_of
from precordia.study.user_split import UserFolds, read_split


@dataclass(frozen=True, eq=False, kw_only=True)
class Prepared(Sample):
    """A sample, and the models to be fitted on it."""

    settings: Settings
    signals: Signals
    specs: Sequence[ModelSpec]
    left_out: Mapping[str, str]
    device_samples: Sequence[DeviceSample] = ()
    doubtful_follow_ups: Sequence[FollowUp] = ()

    @property
    def inputs(self) -> list[str]:
        """As they were named: whole signals, single features of signals, and columns."""
        signals = self.signals
        named = [name for name in dict.fromkeys(signals.named) if name.partition(".")[0] in signals.kinds]
        return [*signals.whole, *named, *(column.name for column in self.intake.schema.columns)]

    def candidates(self, labels: Labels, inputs: Sequence[str]) -> list[Candidate]:
        """The study's models that can do with these inputs, or else the default for them."""
        kinds = [kind for kind in self.signals.kinds if kind in inputs]
        specs = [spec for spec in choose_specs(self.settings, kinds) if set(spec.recipes) <= set(kinds)]
        return [self.candidate(spec, labels, inputs) for spec in specs or [default_spec(kinds)]]

    def candidate(self, spec: ModelSpec, labels: Labels, inputs: Sequence[str] | None = None) -> Candidate:
        """With `inputs`, a model of just those, as at an early stage."""
        allowed = set(self.intake.inputs if inputs is None else inputs)
        view = _view(spec, replace(self.signals, kinds=tuple(kind for kind in self.signals.kinds if kind in allowed)))
        design = self.design(view)
        unusable = _unusable_features(design, labels, self.signals if not spec.recipes else None)
        design = design.where(lambda feature: feature.source in allowed and feature.name not in unusable)
        if not design.features:
            raise InputError(f"none of the inputs of '{spec.name}' could be measured.", place=self.cohort.name)
        doubted = self.triage.doubted_in(view)
        if spec.name != PORTABLE_MODEL:
            return replace(Candidate.of(spec, design, view, labels, self.seed), doubted=doubted)
        samples = [sample for sample in self.device_samples if sample.kind in allowed]
        moves = {name: move for sample in samples for name, move in sample.drift(view).items()}
        candidate = Candidate.of(
            spec, design, view, labels, self.seed, tuple(moves.get(name, 0.0) for name in design.names)
        )
        return replace(candidate, devices=devices_and_sites(self.data, self.intake.kinds, labels), doubted=doubted)


def prepare(cohort: Cohort, settings: Settings, runner: Runner, with_devices: bool = False) -> Prepared:
    """`with_devices` also tries simulated changes of device, which a portable model always needs."""
    table, split = cohort, read_split(cohort, settings.split, settings.test)
    cohort, stated, notes = stated_labels(cohort, settings)
    signals = choose_signals(cohort, settings)
    _refuse_circular_targets(cohort, stated, signals.kinds)
    specs = choose_specs(settings, signals.kinds)
    views = [_view(spec, signals) for spec in specs]
    recipes = recipes_of([default_view(signals.kinds), *views])
    data = VisitData.gather(cohort, recipes, runner)
    cohort = data.cohort
    targets = [labels.target for labels in stated]
    columns = choose_columns(cohort, targets, settings, split)
    schema = Schema.fit(cohort, columns.inputs)
    encoded = schema.transform(cohort)

    groups, findings = group_visits(data, columns.inputs, targets[0], settings.split or "")
    stated = in_learning_order(stated, cohort, encoded.design, groups)
    user_folds = split and UserFolds.of(split, table, cohort, stated[0].groups, settings.seed)
    training = cohort
    if user_folds:
        stated = [labels.only(user_folds.placed) for labels in stated]
        user_folds.require_enough(stated[0], cohort.name)
        training, findings = user_folds.training_cohort(cohort), [*findings, *user_folds.findings]
    kept = resolve_columns(cohort, settings.keep)
    later = later_columns(cohort, stated)
    leaks = follow_up_findings(later, columns.inputs, stated, kept)
    at_the_visit = [name for name in columns.inputs if name not in (*later.certain, *later.entries)]
    for target in stated:
        leaks += assessment_of(target.target).leaks(cohort, at_the_visit, target, kept, settings.seed)
    findings += leaks
    if training is not cohort:
        columns = columns.within(choose_columns(training, targets, settings, split))
    columns = columns.without(leaks, kept)
    if any(leak.is_closed for leak in leaks) or training is not cohort:
        schema = Schema.fit(training, columns.inputs)
        encoded = schema.transform(cohort)
        stated = in_learning_order(stated, cohort, encoded.design, groups)
    if not signals.kinds and not columns.inputs:
        causes = " ".join([*columns.notes, *(finding.message for finding in findings)])
        raise InputError(f"no input is left to learn from. {causes}", Remedy("Name some", "inputs"), place=cohort.name)

    intake = Intake(
        schema,
        signals.kinds,
        choose_stages(cohort, [*signals.kinds, *columns.inputs]),
        required_kinds=tuple(sorted({kind for view in views if view.per_window for kind, _ in view.recipes})),
        learns_absence=any(spec.handles_missing for spec in specs),
        bounds_inputs=all(spec.bounds_inputs for spec in specs),
        portable=all(spec.name == PORTABLE_MODEL for spec in specs),
    )
    observed = Observations(data, encoded)
    used = [
        (view, [feature for feature in observed.design(view).features if spec.recipes or signals.allows(feature)])
        for spec, view in zip(specs, views, strict=True)
    ]
    intake = with_domains(intake, user_folds.training_view(observed) if user_folds else observed, stated[0], used)
    # A test set is often meant to be unlike the training data, and is scored as in a validation.
    triage = intake.triage(observed, accept_shift=training is not cohort)
    labels = answered_labels(stated, triage, cohort)
    plan = Plan.for_size(max(len(target.labelled) for target in labels))
    plan = replace(plan, repeats=settings.repeats or plan.repeats)
    if user_folds:
        for target in labels:
            user_folds.require_enough(target, cohort.name)
        plan = replace(plan, repeats=1, folds=len(folds_of(user_folds.fold_numbers, labels[0])), stratified=False)
        notes += [user_folds.summary(labels[0]), *user_folds.notes]
    with_devices = with_devices or any(spec.name == PORTABLE_MODEL for spec in specs)
    return Prepared(
        intake=intake,
        observed=observed,
        triage=triage,
        stated=stated,
        labels=labels,
        plan=plan,
        fold_numbers=user_folds.fold_numbers if user_folds else deal_folds(labels, plan, settings.seed),
        seed=settings.seed,
        findings=[*cohort.findings, *findings],
        notes=[*cohort.notes, *data.unreadable_notes(), *notes, *columns.notes],
        score_column=score_column(cohort, settings.baseline, targets),
        settings=settings,
        signals=signals,
        specs=specs,
        left_out=columns.left_out(cohort, signals.kinds),
        doubtful_follow_ups=later.doubtful,
        device_samples=try_devices(data, recipes, runner) if with_devices else (),
    )


def stated_labels(cohort: Cohort, settings: Settings) -> tuple[Cohort, list[Labels], list[str]]:
    """The study's targets at the visits that it scores: see `visits_to_score`."""
    texts = dict.fromkeys(settings.targets or cohort.default_targets)
    if not texts:
        remedy = Remedy("Say what to predict", "targets", choices=tuple(cohort.visit_table))
        raise InputError("there is no target.", remedy, place=cohort.name)
    targets = [parse_target(cohort, text, settings.positive) for text in texts]
    if settings.time is not None and settings.horizon is not None:
        targets = [event_target(cohort, one, settings.time, settings.horizon, settings.positive) for one in targets]
    _check_positive(cohort, targets, settings.positive)
    cohort = cohort.with_ordinary([*(target.column for target in targets), *settings.keep])
    cohort, stated, notes = visits_to_score(cohort, targets, settings.all_visits)
    for labels in stated:
        require_enough(cohort, labels, {})
    return cohort, stated, notes


def _view(spec: ModelSpec, signals: Signals) -> View:
    view = view_of(spec, signals.kinds)
    further = (
        () if spec.recipes else tuple((kind, MEASURES_RECIPE) for kind in signals.kinds if signals.need_measures(kind))
    )
    return replace(view, recipes=view.recipes + further)


def _unusable_features(design: Design, labels: Labels, signals: Signals | None) -> set[str]:
    """Signal features that the user left out, or that too few patients have. A paper's model takes its recipe whole."""
    places = [place for place, feature in enumerate(design.features) if feature.from_signal]
    if signals is None or not places:
        return set()
    rows, owner = design.rows_of(labels.labelled)
    known, groups, unusable = ~np.isnan(rows[:, places]), labels.groups[labels.labelled[owner]], set()
    for feature, is_known in zip((design.features[place] for place in places), known.T, strict=True):
        is_rare = not is_known.all() and len(np.unique(groups[is_known])) < MIN_PATIENTS
        if is_rare or not signals.allows(feature):
            unusable.add(feature.name)
    return unusable


def _check_positive(cohort: Cohort, targets: Sequence[Target], positive: str | None) -> None:
    two_class = [target for target in _leaves(targets) if target.classes and not target.cuts]
    two_class = [target for target in two_class if target.is_binary or target not in targets]
    if positive is not None and match_level(positive, [target.classes[1] for target in two_class]) is None:
        classes = tuple(name for target in two_class for name in target.classes)
        remedy = Remedy("Name the positive class" if classes else "Name none", "positive", choices=classes)
        raise InputError(f"'{positive}' is no class of a two-class column.", remedy, place=cohort.name)


def _leaves(targets: Sequence[Target]) -> list[Target]:
    return [leaf for target in targets for leaf in _leaves(target.parts) or [target]]


def _refuse_circular_targets(cohort: Cohort, stated: Sequence[Labels], kinds: Sequence[str]) -> None:
    for kind in kinds:
        for labels in stated:
            if modality_of(kind).uses_demographics and {*map(role_of, labels.target.columns)} & {*DEMOGRAPHIC_ROLES}:
                raise InputError(
                    f"{kind.upper()} features are computed from age, sex, height and weight, so they would restate "
                    f"the target '{labels.target.text}'.",
                    Remedy("Choose another target, or leave the signal out", "ignore", kind),
                    place=cohort.name,
                )
