"""A cohort's features as a table for people to read."""

from functools import partial
from typing import Literal

import numpy as np
import pandas as pd

from precordia.clinical.cohort import Cohort
from precordia.clinical.visits import earliest_visits
from precordia.core.analysis import WaveformAnalysis
from precordia.core.cohort import RecordingSource
from precordia.core.errors import ChoiceNeededError, InputError, Remedy, UnreachableError
from precordia.core.features import View
from precordia.core.runner import Runner
from precordia.modalities.registry import DEFAULT_RECIPE, modality_of
from precordia.modalities.visit_data import VisitData, sources_in_use

Per = Literal["patient", "visit", "window"]


def feature_table(cohort: Cohort, runner: Runner, per: Per = "patient") -> pd.DataFrame:
    """The table's columns, then each signal's features averaged over a visit's usable recordings.

    Visits are never averaged: a patient's row is their first visit's.
    """
    if per == "patient" and cohort.visits.names is not None:
        cohort = cohort.take(np.sort(earliest_visits(cohort.visits.person, cohort.visits.times(cohort.name))))
    data = VisitData.gather(cohort, dict.fromkeys(cohort.kinds, (DEFAULT_RECIPE,)), runner)
    parts = [_described(data.cohort)]
    for kind in cohort.kinds:
        usable = data.usable(kind)
        owners = np.array([visit for visit, _ in usable], dtype=int)
        counts, left_out = np.bincount(owners, minlength=data.n_visits), data.left_out(kind)
        reasons = [
            f"{len(left_out[visit])} left out: {left_out[visit][0]}" if visit in left_out else None if count else "none"
            for visit, count in enumerate(counts)
        ]
        parts.append(pd.DataFrame({f"{kind}.usable_recordings": counts, f"{kind}.reason": pd.array(reasons, "str")}))
        rows = [dict(zip(result.measures.names, result.measures.values[0], strict=True)) for _, result in usable]
        repeats = pd.DataFrame(rows, dtype=float).add_prefix(f"{kind}.").groupby(owners)
        measures = repeats.mean()
        # There is no class between two classes.
        graded = [name for name in measures if name.endswith("_class")]
        measures[graded] = measures[graded].where(repeats[graded].nunique() == 1)
        design = data.joined(View(((kind, DEFAULT_RECIPE),), uses_table=False))
        recipe = pd.DataFrame(design.values, columns=design.names).drop(columns=list(measures), errors="ignore")
        parts += [measures.reindex(range(data.n_visits)), recipe]
    return pd.concat(parts, axis=1)


def window_table(cohort: Cohort, runner: Runner, window_s: float | None, step_s: float | None) -> pd.DataFrame:
    """A row for each window of each waveform, beside its visit's columns. An unusable recording keeps one row."""
    rows, recordings = sources_in_use(cohort, set(cohort.kinds) - {"cpet"})
    if not recordings:
        raise InputError(
            "windows need PPG or BCG recordings.", Remedy("Ask for visits", "per", "visit"), place=cohort.name
        )
    lengths = {name: value for name, value in {"window_s": window_s, "step_s": step_s}.items() if value is not None}
    reasons, tables = zip(*runner.map(partial(_windows, lengths), recordings, "Analysing recordings"), strict=True)
    owner = np.repeat(np.arange(len(tables)), [len(table) for table in tables])
    files = [source.source if isinstance(source.source, str) else None for source in recordings]
    sources = pd.DataFrame({"file": files, "reason": reasons}, dtype="str").iloc[owner].reset_index(drop=True)
    visits, windows = cohort.visits.of_row[rows][owner], sources.join(pd.concat(tables, ignore_index=True))
    if "start_time" in windows and windows["start_time"].dtype == object:
        # Several time zones, or times with and without a date, have no type in common but text.
        windows["start_time"] = windows["start_time"].astype("str")
    described = _described(cohort).iloc[visits].reset_index(drop=True)
    return described.rename(columns={name: f"{name} (table)" for name in windows}).join(windows)


def _described(cohort: Cohort) -> pd.DataFrame:
    names = {} if cohort.visits.names is None else {"visit": cohort.visits.names}
    ids = pd.DataFrame({cohort.patient_column: cohort.visits.patients, **names}, dtype="str")
    return ids.join(cohort.visit_table.drop(columns=list(ids), errors="ignore"))


def _windows(lengths: dict[str, float], source: RecordingSource) -> tuple[str | None, pd.DataFrame]:
    modality, windows = modality_of(source.kind), pd.DataFrame(index=[0])
    try:
        data = modality.read(source)
    except (ChoiceNeededError, UnreachableError):
        raise
    except InputError as error:
        reason: str | None = f"unreadable: {error}"
    else:
        analysis = modality.analyze(data, **lengths)
        reason = analysis.quality.reason
        if isinstance(analysis, WaveformAnalysis) and len(analysis.windows):
            windows = analysis.windows
    names = [name if name.startswith(("start_", "end_")) else f"{source.kind}.{name}" for name in windows]
    return reason, windows.set_axis(names, axis=1)
