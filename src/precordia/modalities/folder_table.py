"""A folder of recordings as a table with a row for each file, and each patient's files side by side."""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from precordia.core.cohort import RecordingSource
from precordia.core.errors import InputError, Remedy
from precordia.core.runner import Runner
from precordia.io.files import Source, source_files
from precordia.modalities.registry import modality_of

MAX_FILES = 100_000
# What operating systems, archivers and Excel leave in a folder.
CLUTTER = re.compile(r"\.|~\$|(__MACOSX|Thumbs\.db|desktop\.ini)$", re.IGNORECASE)
CHANGE = "change."
PATIENT = "{patient}"
# Tests are compared only with those alike in these conditions. Each has the value that a full test has.
FLAGS = {"graded": True, "submaximal": False, "leak": False}
HEADINGS = ("file", "date", "protocol", "ergometer", "submaximal", "leak")


def folder_table(
    folder: RecordingSource, runner: Runner, patient: str | None = None, skip: Collection[Source] = ()
) -> pd.DataFrame:
    """`folder` says how to read each file, and `patient` where a file's path names its patient."""
    modality_of(folder.kind)  # An unknown kind is the caller's mistake, and no file's.
    root = Path(folder.source)
    paths = _recordings_in(root, skip)
    patients = _patients(paths, patient) if patient else None
    rows = runner.map(partial(_row, folder), paths, "Analysing recordings")
    facts, features, notes = zip(*rows, strict=True)
    table = pd.DataFrame(list(facts)).astype({"reason": "str"})
    table = table.astype(dict.fromkeys(table.filter(FLAGS), "boolean"))
    if table["date"].isna().all():
        del table["date"]
    table.insert(0, "file", [_printable(path.relative_to(root).as_posix()) for path in paths])
    values = pd.DataFrame(list(features), dtype=float).drop(columns=table.columns, errors="ignore")
    table = pd.concat([table, values], axis=1).assign(notes=pd.Series(notes, dtype="str"))
    return table if patients is None else _by_patient(table, patients, list(values))


def side_by_side(table: pd.DataFrame, kind: str) -> pd.DataFrame:
    """From a table by patient: a row for each patient and feature, a column for each test, and the change over all."""
    features = [name.removeprefix(CHANGE) for name in table if name.startswith(CHANGE)]
    classes, blocks = modality_of(kind).classes, []
    for patient, tests in table[table["usable"]].dropna(subset="patient").groupby("patient", sort=False):
        tests = tests.set_index("test")
        values = tests[features].dropna(axis=1, how="all")
        alike = tests
        for flag in tests.filter(FLAGS):
            alike = alike[is_full] if (is_full := alike[flag] == FLAGS[flag]).any() else alike
        alike = alike[(ergometers := _ergometers(alike)) == ergometers.iloc[-1]]
        first, last = values.loc[alike.index[0]], values.loc[alike.index[-1]]
        change = last - first if len(alike) > 1 else pd.Series(dtype=float)
        named = {name: values[name].map(classes[name]) for name in values.filter(classes)}
        block = pd.concat([tests.filter(HEADINGS), values.assign(**named)], axis=1).T
        quantities = change.drop(list(named), errors="ignore")
        moves = {name: " to ".join(named[name][alike.index[[0, -1]]]) for name in change.filter(named).dropna().index}
        block["change"] = pd.Series(dict(quantities) | moves, dtype=object)
        block["change_pct"] = 100 * quantities / first.where(first > 0)
        blocks.append(block.rename_axis("feature").reset_index().assign(patient=patient))
    numbers = sorted(set(table["test"].dropna()))
    joined = pd.concat(blocks, ignore_index=True) if blocks else pd.DataFrame()
    joined = joined.reindex(columns=["patient", "feature", *numbers, "change", "change_pct"])
    return joined.rename(columns={number: f"test {number}" for number in numbers})


def _recordings_in(root: Path, skip: Collection[Source]) -> list[Path]:
    if not root.is_dir():
        raise InputError("This is not a folder. Give a folder of recordings, or a cohort without a kind.", place=root)
    paths: list[Path] = []
    # A folder that cannot be listed gets a row that says so.
    for parent, folders, names in os.walk(root, onerror=lambda error: paths.append(Path(error.filename))):
        folders[:] = [name for name in folders if not CLUTTER.match(name)]
        listed = (Path(parent, name) for name in names if not CLUTTER.match(name))
        paths.extend(path for path in listed if path.is_file() or not path.exists())
        if len(paths) > MAX_FILES:
            raise InputError(f"It holds over {MAX_FILES:,} files. Take its subfolders one at a time.", place=root)
    passed_over = {Path(path).absolute() for path in skip}
    for header in (path for path in paths if path.suffix == ".hea"):
        with suppress(InputError):  # A WFDB record is several files and one row.
            passed_over |= {Path(part).absolute() for part in source_files(header)[1:]}
    if not (paths := [path for path in paths if path.absolute() not in passed_over]):
        raise InputError("The folder holds no files.", place=root)
    return sorted(paths, key=lambda path: _natural(str(path)))


def _row(folder: RecordingSource, path: Path) -> tuple[dict[str, Any], dict[str, float], str | None]:
    """What is known of the file, its features and its notes."""
    modality = modality_of(folder.kind)
    try:
        data = modality.read(replace(folder, source=str(path)))
        analysis = modality.analyze(data)
    except ImportError:
        raise
    except Exception as error:  # Whatever is wrong with one file, the others keep their rows.
        cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        reason = _printable(f"unreadable: {cause.removeprefix(str(path)).lstrip(':, ')}")
        return {"date": None, "usable": False, "reason": reason}, {}, None
    quality = analysis.quality
    facts: dict[str, Any] = {"date": modality.date(data), "usable": quality.usable, "reason": quality.reason}
    facts |= {**analysis.conditions, **modality.demographics(data), "duration_s": analysis.duration_s}
    return facts, dict(analysis.features) if quality.usable else {}, _printable(" ".join(quality.notes)) or None


def _patients(paths: list[Path], pattern: str) -> list[str | None]:
    pattern = f"{PATIENT}/*" if pattern == "folder" else pattern.replace("\\", "/")
    remedy = Remedy("Give 'folder', or a pattern for the files' names,", "patient", f'"{PATIENT}_*"')
    if pattern.count(PATIENT) != 1 or pattern.count("*") > 4:
        raise InputError(f"'{pattern}' needs one {PATIENT}, and at most four stars.", remedy)
    expression = re.escape(pattern).replace(re.escape(PATIENT), "([^/]+?)").replace(r"\*", "[^/]*")
    matches = [re.search(rf"/{expression}(\.\w+)?$", Path(os.path.abspath(path)).as_posix()) for path in paths]  # noqa: PTH100
    if not any(matches):
        raise InputError(f"No file's name fits '{pattern}'.", remedy)
    return [_printable(match[1]) if match else None for match in matches]


def _by_patient(table: pd.DataFrame, patients: list[str | None], features: list[str]) -> pd.DataFrame:
    """Each patient's files in order of date, or of name where a usable one has no date."""
    table.insert(0, "patient", pd.Series(patients, dtype="str"))
    order = []
    for _, files in table.groupby("patient", sort=False):
        is_dated = "date" in files and files.loc[files["usable"], "date"].notna().all()
        order += list((files.sort_values("date", kind="stable") if is_dated else files).index)
    table = table.loc[[*order, *table.index[table["patient"].isna()]]].reset_index(drop=True)
    tests = table[table["usable"]].dropna(subset="patient")
    table.insert(1, "test", (tests.groupby("patient").cumcount() + 1).astype("Int64"))
    alike = tests.groupby([*tests.filter(["patient", *FLAGS]), _ergometers(tests)])
    return table.join(alike[features].diff().add_prefix(CHANGE))


def _ergometers(tests: pd.DataFrame) -> pd.Series:
    """A treadmill alone adds a tenth to peak VO2. A test that names no ergometer is taken to share its neighbour's."""
    named = tests.reindex(columns=["ergometer"])["ergometer"].astype("str")
    return named.groupby(tests["patient"]).ffill().groupby(tests["patient"]).bfill().fillna("")


def _natural(name: str) -> list[Any]:
    """So that test 2 comes before test 10."""
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"([0-9]+)", name.casefold()))]


def _printable(text: str) -> str:
    """A file's name need not be valid Unicode."""
    return text.encode("utf-8", "replace").decode()
