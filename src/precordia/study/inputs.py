"""Which signals, features and columns a study may learn from."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cache

import pandas as pd

from precordia.clinical.cohort import Cohort
from precordia.clinical.names import DEMOGRAPHIC_ROLES, columns_with_role, read_header, role_of
from precordia.clinical.schedule import speaks_of_time
from precordia.clinical.summaries import AN_ID, why_not_an_input
from precordia.core.arrays import count_distinct
from precordia.core.cohort import Stage
from precordia.core.errors import listing, unknown_name
from precordia.core.features import Feature
from precordia.core.finding import Finding
from precordia.core.privacy import MIN_PATIENTS
from precordia.core.target import Target
from precordia.modalities.registry import DEFAULT_RECIPE, MEASURES_RECIPE, modality_of
from precordia.study.settings import Settings
from precordia.study.user_split import UserSplit

NOT_NAMED = "it is not among the inputs named"
NOT_DEFAULT = "beside recordings, only age, sex and body size are inputs unless others are named"
SPLITS = "it makes the split"


@dataclass(frozen=True)
class ColumnChoice:
    """A table's `inputs`, the `reasons` why the other columns are none, and a note on each that was wanted."""

    inputs: Sequence[str]
    reasons: Mapping[str, str]
    notes: Sequence[str]

    def without(self, findings: Sequence[Finding], kept: Collection[str]) -> "ColumnChoice":
        """With the columns of each closed finding left out, bar the `kept`."""
        closed = [finding for finding in reversed(findings) if finding.is_closed]
        leaks = {name: _leaking(finding) for finding in closed for name in finding.columns if name not in kept}
        return self.within(ColumnChoice((), leaks, ()))

    def within(self, other: "ColumnChoice") -> "ColumnChoice":
        """With what the `other` leaves out also left out."""
        inputs = [name for name in self.inputs if name not in other.reasons]
        return ColumnChoice(inputs, {**other.reasons, **self.reasons}, [*dict.fromkeys([*self.notes, *other.notes])])

    def left_out(self, cohort: Cohort, kinds: Collection[str]) -> dict[str, str]:
        """The reasons in the table's order, after those for the signals that are not among `kinds`."""
        reasons = {kind: NOT_NAMED for kind in cohort.kinds if kind not in kinds}
        if cohort.layout.patient:
            reasons[cohort.layout.patient] = "it names the patient"
        return reasons | {name: self.reasons[name] for name in cohort.visit_table if name in self.reasons}


def unasked_note(left_out: Mapping[str, str]) -> list[str]:
    """On the columns that a user may well have meant as inputs."""
    names = [name for name, reason in left_out.items() if reason == NOT_DEFAULT]
    count = f"{len(names)} columns are" if len(names) > 1 else "One column is"
    return [f"{count} left out, since {NOT_DEFAULT}: {listing(names, 8)}."] if names else []


@dataclass(frozen=True)
class Signals:
    """The kinds of recording in use. Of a kind that was not named whole, only the `named` features are."""

    kinds: tuple[str, ...] = ()
    whole: tuple[str, ...] = ()
    named: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()

    def allows(self, feature: Feature) -> bool:
        if feature.name in self.ignored or feature.name in self.named:
            return feature.name not in self.ignored
        is_extra = self.need_measures(feature.source) and feature.name not in feature_names(
            feature.source, DEFAULT_RECIPE
        )
        return feature.source in self.whole and not is_extra

    def need_measures(self, kind: str) -> bool:
        """Whether a named feature is one that `inspect` shows and the default recipe lacks."""
        named = {name for name in self.named if name.startswith(f"{kind}.")}
        return bool(named and named - set(feature_names(kind, DEFAULT_RECIPE)))


@cache
def feature_names(kind: str, recipe: str) -> tuple[str, ...]:
    modality = modality_of(kind)
    return tuple(f"{kind}.{name}" for name in modality.probe_features(modality.probe(), [recipe])[recipe].names)


def requested_inputs(cohort: Cohort, settings: Settings) -> tuple[str, ...]:
    """What the user named, or what their stages name. Empty means the defaults."""
    named = settings.inputs or tuple(name for stage in cohort.stages for name in stage.inputs)
    return (*named, *settings.added) if named else ()


def choose_signals(cohort: Cohort, settings: Settings) -> Signals:
    requested = requested_inputs(cohort, settings)
    wanted, unwanted = ([name.casefold() for name in names] for names in (requested, settings.ignore))
    named, ignored = (
        tuple(feature for name in names for feature in _features_named(cohort, name))
        for names in (requested, settings.ignore)
    )
    allowed = [kind for kind in cohort.kinds if kind not in unwanted]
    whole = tuple(kind for kind in allowed if kind in wanted or not wanted)
    kinds = tuple(kind for kind in allowed if kind in whole or any(name.startswith(f"{kind}.") for name in named))
    return Signals(kinds, whole, named, ignored)


def choose_columns(
    cohort: Cohort, targets: Sequence[Target], settings: Settings, split: UserSplit | None = None
) -> ColumnChoice:
    table, requested = cohort.visit_table, requested_inputs(cohort, settings)
    kept, ignored = (resolve_columns(cohort, names) for names in (settings.keep, settings.ignore))
    if requested:
        names = resolve_columns(cohort, requested)
    elif cohort.kinds:
        # Only what anyone knows of a patient, so that a cuff reading or another diagnosis cannot slip in.
        names = [name for role in DEMOGRAPHIC_ROLES for name in columns_with_role(table, role)]
        names += [name for name in table if name in cohort.added_inputs]
    else:
        names = [name for name in table if not _identifies(cohort, name)]
    wanted = dict.fromkeys([*names, *resolve_columns(cohort, settings.added), *kept])
    unwanted = NOT_NAMED if requested else NOT_DEFAULT
    # Where a column has several reasons, the later one stands.
    reasons = {name: _identifies(cohort, name) or unwanted for name in table if name not in wanted}
    reasons |= {name: _leaking(finding) for finding in cohort.findings for name in finding.columns if name not in kept}
    reasons |= dict.fromkeys(ignored, "it was asked to be ignored")
    # A split may cut a measurement, as `age>=70` does, which is then an input all the same.
    reasons |= {name: SPLITS for name in (split.columns if split else ()) if not read_header(name).quantity}
    reasons |= {name: "a target is read from it" for target in targets for name in target.columns}
    score, person, notes = settings.baseline and cohort.column_named(settings.baseline), cohort.visits.person, []
    for name in (name for name in wanted if name not in reasons):
        column = table[name]
        why = None if name in kept else "it is the baseline" if name == score else why_not_an_input(column)
        if not why and name not in kept and name in cohort.clean.serials:
            why = AN_ID
        if not why and count_distinct(person[pd.notna(column.array)]) < MIN_PATIENTS:
            why = f"fewer than {MIN_PATIENTS} patients have a value in it"
        if not why and name not in kept and name.casefold() == "time" and column.nunique() == 1:
            why = "it is the same for everyone"
        if why:
            reasons[name] = why
            notes.append(f"The column '{name}' is not an input, as {why}.")
    return ColumnChoice([name for name in wanted if name not in reasons], reasons, notes)


def _identifies(cohort: Cohort, name: str) -> str | None:
    is_visit = name == cohort.layout.visit and role_of(name) not in DEMOGRAPHIC_ROLES and not _is_condition(cohort)
    role = "visit" if is_visit else role_of(name)
    return f"it names the {role}" if role in ("patient", "site", "visit") else None


def _is_condition(cohort: Cohort) -> bool:
    """Whether the visits were only inferred from a column that may as well be a treatment or a side, and it varies."""
    name = cohort.layout.visit or ""
    if cohort.declared.visit or name not in cohort.cells or name not in cohort.visit_table:
        return False
    return not speaks_of_time(name, cohort.cells[name]) and cohort.visit_table[name].nunique() > 1


def _leaking(finding: Finding) -> str:
    return f"the audit found that it would leak ({finding.code})"


def choose_stages(cohort: Cohort, inputs: Sequence[str]) -> tuple[Stage, ...]:
    """The cohort's stages, cut down to the inputs in use. An input in no stage is taken to arrive last."""
    stages, left = [], list(inputs)
    for stage in cohort.stages:
        kinds = [name.partition(".")[0] for given in stage.inputs for name in _features_named(cohort, given)]
        named = {*resolve_columns(cohort, stage.inputs), *(name.casefold() for name in stage.inputs), *kinds}
        arriving = [name for name in left if name in named or stage is cohort.stages[-1]]
        left = [name for name in left if name not in arriving]
        if arriving:
            stages.append(replace(stage, inputs=tuple(arriving)))
    return tuple(stages) if len(stages) > 1 else ()


def resolve_columns(cohort: Cohort, names: Collection[str]) -> list[str]:
    """The table's own names for `names`, leaving out signals, their features and the patient column."""
    resolved = []
    for name in names:
        columns = _columns_named(cohort, name)
        if not (columns or name.casefold() in cohort.kinds or _features_named(cohort, name)):
            raise unknown_name("column", name, [*cohort.kinds, *cohort.visit_table], cohort.name)
        resolved += [column for column in columns if column != cohort.patient_column]
    return resolved


def _columns_named(cohort: Cohort, name: str) -> list[str]:
    """A name, a pattern such as `emb_*`, a column of vectors, or a pressure that was read as two columns."""
    if (column := cohort.column_named(name)) and (column == name or "*" not in name):
        return [column]
    sources = cohort.clean.sources
    patterns = [name.casefold(), *[f"{name.casefold()}.*"] * (name.casefold() not in cohort.kinds)]
    return [key for key in cohort.visit_table if any(fnmatchcase(sources[key].casefold(), p) for p in patterns)]


def _features_named(cohort: Cohort, name: str) -> list[str]:
    """Such as `ppg.rmssd_ms`, `rmssd_ms` or `ppg.template.*`. A column of the same name comes first."""
    if name.casefold() in cohort.kinds or _columns_named(cohort, name):
        return []
    known = (
        feature
        for kind in cohort.kinds
        for recipe in (DEFAULT_RECIPE, MEASURES_RECIPE)
        for feature in feature_names(kind, recipe)
    )
    pattern = name.casefold()
    return [f for f in dict.fromkeys(known) if any(fnmatchcase(part, pattern) for part in (f, f.partition(".")[2]))]
