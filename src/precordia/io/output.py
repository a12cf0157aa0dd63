"""Writing results so that a failed or killed run leaves nothing half-written."""

import io
import json
import math
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import fields, is_dataclass
from itertools import chain, count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from precordia.core.arrays import row_blocks
from precordia.core.errors import InputError
from precordia.io.files import Source
from precordia.io.replacing import (
    ELSEWHERE,
    REPORT,
    Inputs,
    IsOwn,
    among_inputs,
    check_file,
    check_folder,
    outdated_files,
    sign,
)
from precordia.io.workbooks import write_workbook

# A spreadsheet runs a cell that starts like this as a formula, unless it is a plain number.
FORMULA, PLAIN_NUMBER = r"[=+\-@\t\r]", r"[+-]?\d+\.?\d*"
TEXT_WEIGHT = 4  # A cell of text takes the memory of several numbers.


@contextmanager
def reserved_folder(stem: str) -> Iterator[Path]:
    """A new folder, `stem` or `stem-2`, ..., that no run beside this one can take. It goes again if left empty."""
    for number in count(1):
        folder = Path(stem if number == 1 else f"{stem}-{number}")
        try:
            folder.mkdir()
            break
        except FileExistsError:
            continue
        except OSError as error:
            raise InputError(f"cannot be made ({error.strerror}).", ELSEWHERE, place=folder) from error
    try:
        yield folder
    finally:
        with suppress(OSError):
            folder.rmdir()


@contextmanager
def writing_folder(out: Source, command: str, overwrite: bool, inputs: Inputs = ()) -> Iterator[Path]:
    """A scratch folder whose files, `report.html` among them, move into `out` once all are whole.

    They replace only what the same `command` wrote there, and none of `inputs`. Other files stay.
    """
    inputs = list(inputs)
    check_folder(out, command, overwrite, inputs)
    folder = Path(out).absolute()
    with _scratch(folder if folder.exists() else folder.parent, out) as scratch:
        yield scratch
        sign(scratch, command)
        names = [file.name for file in scratch.iterdir()]
        check_folder(out, command, overwrite, inputs, names)
        if not folder.exists():
            scratch.rename(folder)
            return
        # Only the signed report stays until the new one comes, so that a run killed in between can be replaced.
        outdated = {folder / name for name in outdated_files(folder, command) if name != REPORT}
        for path in outdated.difference(among_inputs(outdated, inputs) if outdated else ()):
            path.unlink(missing_ok=True)
        for name in sorted(names, key=lambda name: name != REPORT):
            (scratch / name).replace(folder / name)


@contextmanager
def writing_file(out: Source, overwrite: bool, is_own: IsOwn, inputs: Inputs = ()) -> Iterator[Path]:
    """A scratch path that becomes `out` once it is whole, as far as `check_file` allows."""
    check_file(out, overwrite, is_own, inputs)
    with _scratch(Path(out).absolute().parent, out) as scratch:
        yield scratch / Path(out).name
        (scratch / Path(out).name).replace(out)


def to_csv(table: pd.DataFrame, with_header: bool = True) -> str:
    """CSV in which users' text stays text when a spreadsheet opens it."""
    import pyarrow as pa
    from pyarrow import csv

    texts = {name: defused(column) for name, column in table.select_dtypes(exclude=["number", "bool"]).items()}
    header = pd.DataFrame(columns=defused(table.columns.to_series())).to_csv(index=False, lineterminator="\n")
    # Arrow writes many times faster than pandas, but quotes either every text cell or none.
    quoting = "needed" if any(column.str.contains(r'[",\r\n]').any() for column in texts.values()) else "none"
    body, rows = io.BytesIO(), pa.Table.from_pandas(table.assign(**texts), preserve_index=False)
    csv.write_csv(rows, body, csv.WriteOptions(include_header=False, quoting_style=quoting))
    return header * with_header + body.getvalue().decode()


def write_table(table: pd.DataFrame | Iterable[pd.DataFrame], path: Path) -> None:
    """By the path's suffix. A table that comes in parts is never whole in memory, unless as a workbook."""
    parts = [table] if isinstance(table, pd.DataFrame) else table
    if path.suffix.lower() == ".parquet":
        import pyarrow as pa
        from pyarrow.parquet import ParquetWriter

        tables = (pa.Table.from_pandas(part, preserve_index=False) for part in parts)
        with ParquetWriter(path, (first := next(tables)).schema) as writer:
            for written in chain([first], tables):
                writer.write_table(written)
    elif path.suffix.lower() == ".xlsx":
        write_workbook({"Table": pd.concat(parts, ignore_index=True)}, path)
    else:
        blocks = (part.iloc[block] for part in parts for block in row_blocks(len(part), TEXT_WEIGHT * part.shape[1]))
        with path.open("w", encoding="utf-8") as file:
            file.writelines(to_csv(block, with_header=not number) for number, block in enumerate(blocks))


def to_json(value: Any, indent: int | None = 2) -> str:
    return json.dumps(plain(value), indent=indent, allow_nan=False)


def plain(value: Any) -> Any:
    """Dataclasses and NumPy values as JSON's own types, with NaN as null."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if value is None or type(value) in (str, int):
        return value
    if type(value) is dict:
        return {str(key): plain(item) for key, item in value.items()}
    if is_dataclass(value) and not isinstance(value, type | Mapping):
        return {field.name: plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, Mapping):
        return plain(dict(value))
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return value


def defused(texts: pd.Series) -> pd.Series:
    texts = texts.astype("str")
    risky = texts.str.match(FORMULA)
    return texts.mask(risky & ~texts.str.fullmatch(PLAIN_NUMBER), "'" + texts) if risky.any() else texts


@contextmanager
def _scratch(parent: Path, out: Source) -> Iterator[Path]:
    try:
        parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(
            prefix=".precordia-partial-", dir=parent, ignore_cleanup_errors=True
        ) as private:
            (files := Path(private, "files")).mkdir()
            yield files
    except OSError as error:
        raise InputError(f"could not be written ({error.strerror}). Nothing was changed.", place=out) from error
