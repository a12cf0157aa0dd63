"""How a study's table is understood under the user's choices, and what still stands in its way."""

import re
from collections.abc import Callable
from functools import cache
from pathlib import PurePosixPath
from typing import Any

import pandas as pd

from precordia.clinical.cohort import Cohort, Sheet
from precordia.clinical.targets import MAX_CLASSES
from precordia.core.errors import ChoiceNeededError, InputError, Remedy, listing
from precordia.core.target import Labels
from precordia.datasets.prediction_tables import prediction_tables
from precordia.datasets.recordings import MissingFilesError
from precordia.modelfile.absent import missing_columns
from precordia.models.registry import all_models, everyday_models
from precordia.study.audit.follow_up import later_columns
from precordia.study.candidates import choose_specs
from precordia.study.existing_score import score_column
from precordia.study.inputs import SPLITS, choose_columns, choose_signals, resolve_columns
from precordia.study.outside.predictions import Outside
from precordia.study.retargeting import retargeted
from precordia.study.sample import visits_to_score
from precordia.study.user_split import read_split
from precordia.web.errors import paths_relative_to, problem_of
from precordia.web.patients import ask_for_settings
from precordia.web.studies import reading
from precordia.web.studies.call import choices_taken
from precordia.web.studies.choices import Choices
from precordia.web.studies.files import likely_naming, unnamed_files
from precordia.web.studies.plan import Plan
from precordia.web.tables import table_files

EXAMPLES = 3
MOST_RECORDINGS_TRIED = 8
Seen = dict[str, Any]


def preview(plan: Plan) -> Seen:
    """Every key is always there, and each step tells what it can whatever failed before it.

    So the page can draw the control that mends a `problem`, which is the first that was met.
    """
    seen: Seen = {
        **dict.fromkeys(("problem", "table", "patient", "visit", "n_patients", "model_file", "naming", "repeat")),
        **{key: [] for key in ("columns", "kinds", "notes", "inputs", "targets", "default_targets", "models")},
        **dict.fromkeys(("n_missing_files", "n_unnamed_files"), 0),
        "can_tick": False,
        "n_files": len(plan.files),
        "tables": table_files(plan.files),
        "model_files": plan.model_files,
        "meanings": reading.usual_meanings(),
        "options": _options(plan.choices.command),
    }
    steps = (_table, _names, *STEPS[plan.choices.command], _command)
    for step in steps:
        try:
            with paths_relative_to(plan.upload):
                step(seen, plan)
        except InputError as error:
            seen["problem"] = seen["problem"] or problem_of(error)
            seen["n_missing_files"] = len(error.paths) if isinstance(error, MissingFilesError) else 0
            if step is _table or seen["n_missing_files"]:
                break
    return seen


@cache
def _options(command: str) -> list[Seen]:
    fields = Choices.model_json_schema()["properties"]
    return [
        {"name": name} | {key: fields[name].get(key) for key in ("title", "description", "card", "control")}
        for name in choices_taken(command)
        if "card" in fields[name]
    ]


def _table(seen: Seen, plan: Plan) -> None:
    seen["table"] = plan.table
    for header, cells in plan.cells.items():
        examples = [cell for cell in dict.fromkeys(cells.head(50)) if isinstance(cell, str)][:EXAMPLES]
        seen["columns"].append(_column(str(header), plan.choices.meanings.get(str(header)), examples))


def _column(header: str, meaning: str | None = None, examples: list[str] | None = None) -> Seen:
    """`name` is the column's in the cohort, and `key` what a choice calls it. One with no `examples` has no cells."""
    meaning = meaning or reading.meaning_of(header, reading.usual_meanings())
    return {"header": header, "name": header, "key": header, "meaning": meaning, "examples": examples, "units": []}


def _names(seen: Seen, plan: Plan) -> None:
    if plan.model:
        seen |= {"meanings": plan.meanings, "model_file": plan.model_file}
    for column in seen["columns"]:
        name = column["name"] = plan.names[column["header"]]
        column["meaning"] = plan.choices.meanings.get(column["header"]) or reading.meaning_of(name, plan.meanings)
        column["units"] = reading.units_of(column["header"], column["meaning"])
        # A header still finds its column, unless another was given its meaning.
        column["key"] = column["header"] if column["header"] in (name, *plan.mapping.values()) else name
    seen["kinds"] = plan.kinds


def _cohort(seen: Seen, plan: Plan) -> None:
    _describe_cohort(seen, plan.cohort)


def _describe_cohort(seen: Seen, cohort: Cohort) -> None:
    seen |= {
        "n_patients": len(cohort.patients),
        "n_visits": len(cohort.visits),
        "n_recordings": len(cohort.recordings),
        "patient": cohort.patient_column,
        "visit": cohort.layout.visit,
        "default_targets": cohort.default_targets,
        "stages": [stage.name for stage in cohort.stages],
        "credit": cohort.credit,
        "notes": list(cohort.notes),
    }
    _describe_values(seen, cohort)


def _describe_values(seen: Seen, cohort: Cohort) -> None:
    """Also of what has no header: recordings named by a pattern, what their files state, a pressure's two parts."""
    table, listed = cohort.visit_table, {column["name"] for column in seen["columns"]}
    seen["columns"] += [_column(name) for name in (*cohort.kinds, *table) if name not in listed]
    for column in seen["columns"]:
        if column["name"] in table:
            column |= _values(table[column["name"]]) | {"unit": cohort.clean.columns[column["name"]].unit}


def _values(values: pd.Series) -> Seen:
    distinct, is_number = values.dropna().unique(), pd.api.types.is_numeric_dtype(values)
    return {
        "n_missing": int(values.isna().sum()),
        "n_distinct": len(distinct),
        "range": [values.min(), values.max()] if is_number and len(distinct) else None,
        "levels": [f"{level:g}" if is_number else level for level in sorted(distinct)]
        if len(distinct) <= MAX_CLASSES
        else None,
    }


def _unnamed_files(seen: Seen, plan: Plan) -> None:
    """Where some are named, the cohort's notes list the rest."""
    if plan.study.dataset or plan.kinds or not (unnamed := unnamed_files(plan)):
        return
    seen |= {"n_unnamed_files": len(unnamed), "naming": likely_naming(plan, unnamed)}
    if not plan.choices.allow_unnamed:
        cause = f"{len(unnamed)} uploaded files are named by no column, such as {listing(unnamed[:2])}."
        raise ChoiceNeededError(cause, Remedy("Say how the rows name them, or go on without them", "allow_unnamed"))


def _study(seen: Seen, plan: Plan) -> None:
    """The inputs are shown even while the target is missing or wrong."""
    cohort, labels, notes = plan.cohort, list[Labels](), list[str]()
    seen["models"] = [
        {"name": spec.name, "summary": spec.summary, "is_everyday": spec.name in everyday_models()}
        for spec in (everyday_models() | all_models()).values()
        if set(spec.recipes) <= set(cohort.kinds)
    ]
    try:
        for text in plan.choices.targets:
            if text not in cohort.table and re.search(r"[<>=:]\s*$", text):
                raise ChoiceNeededError("", Remedy("Give the threshold", "cuts"))
        cohort, labels, notes = plan.labelled
        _describe_labels(seen, labels)
    finally:
        cohort, settings = plan.with_ticks(cohort, labels)
        kinds = choose_signals(cohort, settings).kinds
        _describe_values(seen, reading.with_stated_demographics(plan.cohort, kinds))
        split, kept = read_split(plan.cohort, settings.split, settings.test), resolve_columns(cohort, settings.keep)
        columns = choose_columns(cohort, [stated.target for stated in labels], settings, split)
        audited = later_columns(cohort, labels)
        later = audited.among(columns.inputs, kept)
        entries = [name for name in columns.inputs if name in audited.entries and name not in kept]
        splitting = [name for name, reason in columns.reasons.items() if reason == SPLITS]
        notes = [*notes, *columns.notes]
        whys = {"Known only after the visit": later, "Tells the length of follow-up": entries}
        for why, names in (whys | {"Used for the split": splitting}).items():
            notes += [f"{why}, and so no input: {listing(names)}."] if names else []
        inputs = [*kinds, *(name for name in columns.inputs if name not in (*later, *entries))]
        seen |= {"can_tick": True, "inputs": inputs, "notes": [*seen["notes"], *notes]}
    if not seen["inputs"]:
        raise ChoiceNeededError("The model has nothing to learn from.", Remedy("Tick at least one input", "ticks"))
    for name in settings.added:
        if not {name.partition(".")[0].casefold(), *resolve_columns(cohort, [name])} & {*seen["inputs"]}:
            raise InputError(f"'{name}' is named as added, but is no input.", Remedy("Tick it, or remove it", "added"))
    choose_specs(settings, kinds)
    score_column(cohort, settings.baseline, [stated.target for stated in labels])


def _validation(seen: Seen, plan: Plan) -> None:
    model, choices = plan.model, plan.choices
    assert model
    seen["default_targets"] = [part.target.text for part in model.targets]
    cohort, schema = reading.with_stated_demographics(plan.cohort, model.kinds), model.intake.schema
    sources = schema.sources(cohort.cells)
    seen["inputs"] = [
        *(kind for kind in model.kinds if kind in cohort.kinds),
        *(sources[column.name] for column in schema.columns if column.name in sources),
    ]
    _describe_values(seen, cohort)
    judged, notes = retargeted(model, plan.cohort, choices.targets, choices.positive)
    _, labels, visit_notes = visits_to_score(plan.cohort, [part.target for part in judged.targets], choices.all_visits)
    _describe_labels(seen, labels)
    seen["notes"] += [*notes, *visit_notes]
    score_column(plan.cohort, choices.baseline, [stated.target for stated in labels])
    needed = model.stages[0].inputs if model.stages else model.intake.inputs
    if (kinds := [kind for kind in model.kinds if kind in needed]) and not {*kinds} & {*cohort.kinds}:
        raise InputError(
            f"The model needs {kinds[0].upper()} recordings.", Remedy("Say how the rows name them", kinds[0])
        )
    if absent := [column.name for column in schema.columns if column.name in needed and column.name not in sources]:
        raise missing_columns(absent, schema, cohort)


def _predictions(seen: Seen, plan: Plan) -> None:
    choices, (source, declared) = plan.choices, plan.declared()
    if not (choices.truth and choices.prediction):
        lacking = "prediction" if choices.truth else "truth"
        raise ChoiceNeededError("", Remedy(f"Say which column holds the {lacking}", lacking))
    if (sheet := source if isinstance(source, Sheet) else source.sheet) is None:
        raise InputError("This data set holds no predictions.")
    tables = list(prediction_tables(sheet, declared, choices.truth, choices.prediction, choices.split))
    _describe_cohort(seen, tables[0].cohort)
    scored = [Outside.of(table, choices.positive, choices.seed or 0) for table in tables]
    _describe_labels(seen, [outside.stated for outside in scored])
    seen["notes"] += scored[0].notes


def _describe_labels(seen: Seen, labels: list[Labels]) -> None:
    seen["targets"] = [
        {"text": stated.target.text, "columns": stated.target.columns, "classes": stated.target.classes}
        | {"counts": stated.class_counts, "horizon": stated.target.horizon}
        | {"n_censored": int(stated.is_censored[stated.labelled].sum())}
        for stated in labels
    ]


def _recordings(seen: Seen, plan: Plan) -> None:
    """One recording of each sort is read, to ask now for a rate or channel that the study would stop for."""
    sorts = {
        (source.kind, source.rate_hz, source.channel, PurePosixPath(source.source).suffix): source
        for source in reversed(plan.cohort.recordings)
        if source.kind in seen["inputs"] and isinstance(source.source, str)
    }
    # Rows may each state a rate of their own, and those that state none are the ones to try.
    ask_for_settings(sorted(sorts.values(), key=lambda source: source.rate_hz is not None)[:MOST_RECORDINGS_TRIED])


def _command(seen: Seen, plan: Plan) -> None:
    seen["repeat"] = None if seen["problem"] else str(plan.call)


STEPS: dict[str, tuple[Callable[[Seen, Plan], None], ...]] = {
    "study": (_cohort, _unnamed_files, _study, _recordings),
    "validate": (_cohort, _unnamed_files, _validation, _recordings),
    "score": (_predictions,),
}
