"""What a command may replace: its own earlier results, and never an input."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from precordia.core.cache import cache_folder, cache_location
from precordia.core.cohort import RecordingSource
from precordia.core.errors import InputError, Remedy, listing
from precordia.io.files import Source, is_url, source_files

if TYPE_CHECKING:
    import pandas as pd


@runtime_checkable
class Cohort(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def recordings(self) -> Iterable[RecordingSource]: ...


# What a run reads: files, and cohorts with their recordings.
Inputs = Iterable[Source | Cohort | None]
# Whether a lone file is an earlier result of the kind that is about to be written.
IsOwn = Callable[[Path], bool]

REPORT, RESULTS, PREDICTIONS, MODEL = "report.html", "results.json", "predictions.csv", "model.precordia"
WINDOWS = "windows.csv"
STUDY_FILES = (MODEL, REPORT, RESULTS, PREDICTIONS)
SCORED_FILES = (REPORT, RESULTS, PREDICTIONS)
FILES_BY_COMMAND = {
    "study": STUDY_FILES,
    "demo": STUDY_FILES,
    "validate": SCORED_FILES,
    "score": SCORED_FILES,
    "reproduce": SCORED_FILES,
    "inspect": (REPORT, RESULTS, WINDOWS),
}
SIGNATURE = re.compile(rb"\n?<!-- precordia (\w+) wrote ([^>]+) -->\n?")
SIGNATURE_BYTES = 100_000
FHIR_START = re.compile(rb'\{\s*"resourceType": "Bundle".*"Precordia model ', re.DOTALL)
EXPORTED_FILE = re.compile(r"(table|figure)-\d+[a-z0-9-]*\.(csv|svg|pdf)")
PREDICTION_COLUMNS = {
    *("patient", "visit", "target", "class", "probability", "estimate", "low", "high"),
    *("decision", "reason", "stage", "next_test", "meaning"),
}
EFFECT_COLUMNS = {"patient", "visit", "target", "class", "input", "effect"}
# Those that come and go with a feature table's settings.
FEATURE_COLUMN = re.compile(r"(ppg|bcg|cpet)\..+|visit|file|usable|reason|start_s|end_s|start_time")
SHEETS = {"Table", "Side by side"}
ELSEWHERE = Remedy("Choose another place", "out")


def usual_files(command: str) -> tuple[str, ...]:
    return FILES_BY_COMMAND.get(command, (REPORT, RESULTS))


def sign(folder: Path, command: str) -> None:
    """End the folder's report with a comment that says which command wrote which files, and their checksums."""
    files = " ".join(f"{file.name}:{_checksum(file)}" for file in sorted(folder.iterdir()))
    with (folder / REPORT).open("ab") as report:
        report.write(f"\n<!-- precordia {command} wrote {files} -->\n".encode())


def earlier_run(folder: Path) -> tuple[str, Mapping[str, str | None]]:
    """The command that wrote the results in `folder`, and each file's checksum; nothing where no command did."""
    with suppress(OSError):
        if signature := SIGNATURE.search((folder / REPORT).read_bytes()[-SIGNATURE_BYTES:]):
            return signature[1].decode(), dict(re.findall(r"(\S+):(\w+)", signature[2].decode(errors="replace")))
    command, names = _unsigned_run(folder)
    return command, dict.fromkeys(names)


def _unsigned_run(folder: Path) -> tuple[str, Collection[str]]:
    """Version 0.1.0 signed nothing, but each of its commands has its own keys."""
    results = _results(folder)
    if {"targets", "provenance"} <= results.keys():
        settings = results["provenance"].get("settings", {})
        if "trained_on" not in settings:
            return "study", STUDY_FILES
        return "validate", STUDY_FILES if settings.get("recalibrate") else SCORED_FILES
    for command, key in (("reproduce", "paper"), ("audit", "findings")):
        if {key, "provenance"} <= results.keys():
            return command, (REPORT, RESULTS)
    return ("inspect", (REPORT, RESULTS)) if {"kind", "usable", "features"} <= results.keys() else ("", ())


def outdated_files(folder: Path, command: str) -> list[str]:
    """What a run takes away, so that two never mix: a study that saves no model leaves no earlier study's."""
    writer, written = earlier_run(folder)
    return [
        name
        for name in written
        if (name in usual_files(command) or (writer == command and EXPORTED_FILE.fullmatch(name)))
        and (folder / name).is_file()
    ]


def check_folder(
    out: Source, command: str, overwrite: bool, inputs: Inputs = (), names: Collection[str] | None = None
) -> None:
    """Stop if `command` could not write `names` (default: its usual files) into `out`, or only at a loss."""
    folder = Path(out)
    if os.path.lexists(folder) and not folder.is_dir():
        raise InputError("this is a file, and the results need a folder.", ELSEWHERE, place=out)
    in_the_way = [name for name in names or usual_files(command) if os.path.lexists(folder / name)]
    if in_the_way:
        _check_not_inputs([folder / name for name in in_the_way], inputs)
        writer, written = earlier_run(folder)
        if (writer, command) == ("study", "demo") and _results(folder).get("provenance", {}).get("simulated"):
            writer = command  # A demonstration is a study of simulated patients.
        for name in in_the_way:
            if writer != command or name not in written or (folder / name).is_dir():
                raise _not_its_own(out, name, command, writer if name in written and writer != command else "")
        if not overwrite:
            remedy = Remedy("Choose another place, or replace the earlier results", "overwrite")
            raise InputError(f"already holds {in_the_way[0]}.", remedy, place=out)
        # Were one file to fail after others had been replaced, two runs would be mixed.
        for name in sorted({*in_the_way, *outdated_files(folder, command)}):
            _check_not_locked(folder / name)
            if written[name] not in (None, _checksum(folder / name)):
                cause = f"holds {name}, which was changed after `precordia {writer}` wrote it. Rename or delete it."
                raise InputError(cause, ELSEWHERE, place=out)
    _check_writable(folder, out)


def check_file(out: Source, overwrite: bool, is_own: IsOwn, inputs: Inputs = ()) -> None:
    """Stop if `out` could not be written, or would replace anything but an earlier file of the same kind."""
    path = Path(out)
    if path.suffix.lower() in (".xls", ".precordia"):
        raise InputError("tables are written as .csv, .xlsx or .parquet.", place=out)
    if os.path.isdir(path):  # noqa: PTH112 (it takes over-long names)
        raise InputError("this is a folder, and the output is one file. Add a file name.", place=out)
    _check_not_inputs([path], inputs)
    # Also where it is gone, since that command would replace whatever then stands under its name.
    writer, written = earlier_run(path.parent)
    if any(_is_same_file(path, path.with_name(name)) for name in written):
        raise InputError(f"this name belongs to the results of `precordia {writer}`.", ELSEWHERE, place=out)
    if os.path.lexists(path):
        if not (path.is_file() and (not path.stat().st_size or is_own(path))):
            raise _would_be_lost(out, "is no earlier result of this kind, or has been added to")
        if not overwrite:
            raise InputError("already exists.", Remedy("Choose another name, or replace it", "overwrite"), place=out)
        _check_not_locked(path)
    _check_writable(path.parent, out)


def is_predictions(path: Path) -> bool:
    """Of `predict`, as a table or as FHIR. A study's also hold the truth, and a user's their notes."""
    header = header_of(path)
    if {"patient", "target", "decision", "reason"} <= header:
        return header <= PREDICTION_COLUMNS
    with suppress(OSError), path.open("rb") as file:
        return FHIR_START.match(file.read(SIGNATURE_BYTES)) is not None
    return False


def is_effects(path: Path) -> bool:
    return {"patient", "target", "input", "effect"} <= header_of(path) <= EFFECT_COLUMNS


def is_features(path: Path) -> bool:
    """Of a folder's files, of windows, or of a cohort with recordings."""
    header = header_of(path)
    is_by_file = {"file", "reason"} <= header and not header.isdisjoint({"usable", "start_s"})
    return is_by_file or any(name.endswith(".usable_recordings") for name in header)


def keep_receipt(path: Path) -> None:
    """A lone table has no room for a signature, so an empty file in the cache says that it was written."""
    with suppress(OSError):
        if cache := cache_folder():
            (cache / _receipt(path)).touch(0o600)


def has_receipt(path: Path) -> bool:
    """Whether a file is still as `keep_receipt` saw it."""
    with suppress(OSError):
        return (cache := cache_location()) is not None and (cache / _receipt(path)).exists()
    return False


def _receipt(path: Path) -> str:
    return f"written-{hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:16]}-{_checksum(path)}"


def _checksum(path: Path) -> str:
    """Of a report, without its signature."""
    if path.name == REPORT:
        return hashlib.sha256(SIGNATURE.sub(b"", path.read_bytes())).hexdigest()[:16]
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def check_features_kept(earlier: Path, later: Path) -> None:
    """Stop if the `later` feature table lacks what only a user can have put in the `earlier`, such as labels."""
    if not earlier.exists() or has_receipt(earlier) or not (header := header_of(earlier)):
        return
    if lost := sorted(name for name in header - header_of(later) if not FEATURE_COLUMN.fullmatch(name)):
        raise _would_be_lost(earlier, f"has columns that this run does not write ({listing(lost)})")
    # Features of no recordings look like any other cohort with the same columns.
    if not is_features(earlier) and not _rows_of(earlier) <= _rows_of(later):
        raise _would_be_lost(earlier, "has rows that this run does not write, so it may be another cohort")


def header_of(path: Path) -> set[str]:
    """The columns of a table as `write_table` writes it, and none for any other file."""
    from pyarrow.parquet import read_schema

    with suppress(OSError, ValueError):
        return set(read_schema(path).names if path.suffix.lower() == ".parquet" else map(str, _table(path, 0)))
    return set()


def _rows_of(path: Path) -> set[tuple[object, ...]]:
    try:
        table = _table(path).drop(columns="visit", errors="ignore").sort_index(axis=1)
    except (OSError, ValueError) as error:
        raise _would_be_lost(path, "is no earlier result of this kind") from error
    return set(table.astype(object).where(table.notna(), None).itertuples(index=False, name=None))


def _table(path: Path, n_rows: int | None = None) -> "pd.DataFrame":
    import pandas as pd

    from precordia.io.tables import read_sheets

    if path.suffix.lower() == ".parquet":
        return pd.read_parquet(path)
    if path.suffix.lower() == ".xlsx":
        sheets = read_sheets(path)
        header, *rows = sheets["Table"] if "Table" in sheets and sheets.keys() <= SHEETS else [[]]
        return pd.DataFrame(rows[:n_rows], columns=header)
    return pd.read_csv(path, nrows=n_rows, low_memory=False)


def _would_be_lost(out: Source, why: str) -> InputError:
    return InputError(f"exists, and {why}. A command replaces only its own results. Choose another name.", place=out)


def _not_its_own(out: Source, name: str, command: str, writer: str) -> InputError:
    origin = f"`precordia {writer}` wrote" if writer else f"`precordia {command}` did not write"
    return InputError(f"holds {name}, which {origin}. A command replaces only its own results.", ELSEWHERE, place=out)


def _results(folder: Path) -> dict:
    with suppress(OSError, ValueError, RecursionError):
        results = json.loads((folder / RESULTS).read_bytes())
        if isinstance(results, dict) and isinstance(results.get("provenance", {}), dict):
            return results
    return {}


def _check_not_inputs(paths: Collection[Path], inputs: Inputs) -> None:
    if path := next(among_inputs(paths, inputs), None):
        raise InputError("this run also uses that file for something else.", ELSEWHERE, place=path)


def among_inputs(paths: Collection[Path], inputs: Inputs) -> Iterator[Path]:
    for source in inputs:
        if isinstance(source, Cohort):
            if any(map(os.path.exists, paths)):
                yield from among_inputs(paths, [source.name, *(recording.source for recording in source.recordings)])
        elif isinstance(source, str | os.PathLike):
            for file in _local_files(source):
                yield from (path for path in paths if _is_same_file(path, file))


def _local_files(source: Source) -> list[str]:
    source = os.fspath(source).removeprefix("file://")
    with suppress(InputError):
        return [] if is_url(source) else [source, *source_files(source)]
    return [source]


def _is_same_file(first: Source, second: Source) -> bool:
    """Also through a link, or by another case on a disk that ignores case."""
    try:
        return Path(first).samefile(second)
    except (OSError, ValueError):
        return os.path.abspath(first) == os.path.abspath(second)  # noqa: PTH100


def _check_not_locked(path: Path) -> None:
    """Windows replaces no file that a spreadsheet has open."""
    try:
        with suppress(FileNotFoundError):
            path.open("r+b").close()
    except OSError as error:
        cause = f"cannot be replaced ({error.strerror}). It may be read-only, or open in another program."
        raise InputError(cause, ELSEWHERE, place=path) from error


def _check_writable(folder: Path, out: Source) -> None:
    existing = next(path for path in (folder.absolute(), *folder.absolute().parents) if os.path.lexists(path))
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(f"cannot be written, as {existing} is not a writable folder.", ELSEWHERE, place=out)
