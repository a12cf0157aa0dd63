"""Text to arrays: whole blocks by Arrow, and cell by cell where a block has something to explain."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache

import numpy as np
import pyarrow as pa
from pyarrow import csv

from precordia.core.arrays import Bools, Floats
from precordia.core.errors import InputError
from precordia.io.cells import Spelling, cell_values, spellings_of_missing
from precordia.io.numbers import NumberFormat
from precordia.io.times import Calendar, to_floats

PROBED_CELLS = 32
# A column's numbers, or its cells where they are still to be read by their spelling.
Cut = Sequence[Floats | pa.Array | pa.ChunkedArray]
# By its place in the row, each column's marks, or None for dates and clock times.
Formats = Mapping[int, NumberFormat | None]


def parse_block(block: bytes, separator: str, width: int, spellings: Mapping[int, Spelling]) -> list[Floats] | None:
    """The columns at these places, or None unless every line is a full row of values."""
    return count_and_parse(block, separator, width, spellings)[1]


def count_and_parse(
    block: bytes, separator: str, width: int, spellings: Mapping[int, Spelling]
) -> tuple[int, list[Floats] | None]:
    """The number of lines, and what `parse_block` gives."""
    is_line_end = np.frombuffer(block, np.uint8) == ord("\n")
    line_count = int(np.count_nonzero(is_line_end))
    formats = {place: None if isinstance(spelling, Calendar) else spelling for place, spelling in spellings.items()}
    cut, is_quoted = None, b'"' in block
    if block and not is_quoted and not any(marks and marks.thousands for marks in formats.values()):
        with suppress(pa.ArrowInvalid):
            cut = _cut_in_place(block, is_line_end, line_count, separator, width, formats)
    if not (cut := cut or _cut_by_reader(block, is_quoted, separator, width, formats)):
        return line_count, None
    columns = [
        (column, None) if isinstance(column, np.ndarray) else cell_values(column, spelling)
        for column, spelling in zip(cut, spellings.values(), strict=True)
    ]
    return line_count, None if any(faulty is not None for _, faulty in columns) else [values for values, _ in columns]


def _cut_by_reader(block: bytes, is_quoted: bool, separator: str, width: int, formats: Formats) -> Cut | None:
    try:
        table = csv.read_csv(pa.BufferReader(block), *_options(separator, width, (*formats.items(),), is_quoted))
    except pa.ArrowInvalid:
        return None
    return [column if pa.types.is_string(column.type) else to_floats(column) for column in table.columns]


def _cut_in_place(
    block: bytes, is_line_end: Bools, rows: int, separator: str, width: int, formats: Formats
) -> Cut | None:
    """Full rows of bare values, converted where they lie. Arrow's CSV reader copies them, at twice the cost."""
    text = np.frombuffer(block, np.uint8)
    ends = np.flatnonzero(is_line_end | (text == ord(separator)) if width > 1 else is_line_end)
    if not is_line_end[-1] or len(ends) != rows * width or (None in formats.values() and not block.isascii()):
        return None
    if width > 1 and not is_line_end.take(ends[width - 1 :: width]).all():
        return None
    has_commas = NumberFormat(",") in formats.values()
    pointed = text + (text == ord(",")) * np.uint8(ord(".") - ord(",")) if has_commas else text
    # The bytes from one wanted cell to the next are declared a null, which Arrow passes over.
    every_other, columns = pa.py_buffer(b"\x55" * (rows // 4 + 1)), []
    for place, marks in formats.items():
        bounds = np.zeros(2 * rows, np.int32)
        bounds[1::2] = ends[place::width]
        np.add(ends[(place - 1) % width : -1 : width], 1, out=bounds[0 if place else 2 :: 2])
        if place == width - 1 and b"\r" in block:
            bounds[1::2] -= text.take(bounds[1::2] - 1) == ord("\r")
        buffers = [every_other, pa.py_buffer(bounds), pa.py_buffer(pointed if marks == NumberFormat(",") else text)]
        cells = pa.Array.from_buffers(pa.string(), 2 * rows - 1, buffers)
        columns.append(_numbers(cells, block) if marks else cells.drop_null())
    return columns


def _numbers(cells: pa.Array, block: bytes) -> Floats:
    """Whole numbers convert in half the time. A cast is slow to fail, so odd first cells are tried alone."""
    first = cells[: 2 * PROBED_CELLS]
    texts = first.to_pylist()[::2]
    marks = "".join(texts).strip("-0123456789")
    if "" in texts or marks.strip("-0123456789."):
        first.cast(pa.float64())
    elif not (marks or b"x" in block or b"X" in block):  # As a whole number, Arrow would take 0x1F.
        with suppress(pa.ArrowInvalid):
            return np.frombuffer(cells.cast(pa.int64()).buffers()[1], np.int64, len(cells))[::2].astype(float)
    return np.frombuffer(cells.cast(pa.float64()).buffers()[1], float, len(cells))[::2]


def parse_cells(cells: Sequence[str], spelling: Spelling, place_of: Callable[[int], str]) -> Floats:
    """The cells as numbers, or an error that points to the first that is none."""
    values, faulty = cell_values(pa.array(cells, pa.string()), spelling)
    if faulty is not None:
        raise InputError(
            f"{cells[faulty][:40]!r} is not a {'time' if isinstance(spelling, Calendar) else 'number'} like those "
            "before it. Correct it, or empty the cell to mark it as missing.",
            place=place_of(faulty),
        )
    return values


def revised(spelling: Spelling, cells: Sequence[str]) -> Spelling:
    """A column that began with whole numbers shows its marks only later."""
    is_open = spelling == NumberFormat() and not any("." in cell for cell in cells)
    return NumberFormat.infer(cells) if is_open else spelling


@lru_cache(maxsize=64)
def _options(
    separator: str, width: int, formats: tuple[tuple[int, NumberFormat | None], ...], quoted: bool
) -> tuple[csv.ReadOptions, csv.ParseOptions, csv.ConvertOptions]:
    decimal = "," if any(number_format == NumberFormat(",") for _, number_format in formats) else "."
    types = {
        str(place): pa.float64() if spelling == NumberFormat(decimal) else pa.string() for place, spelling in formats
    }
    return (
        csv.ReadOptions(column_names=[*map(str, range(width))], use_threads=False, block_size=1 << 22),
        csv.ParseOptions(delimiter=separator, quote_char=quoted and '"', ignore_empty_lines=width > 1),
        csv.ConvertOptions(
            column_types=types,
            include_columns=[*types],
            null_values=spellings_of_missing(),
            strings_can_be_null=True,
            decimal_point=decimal,
        ),
    )
