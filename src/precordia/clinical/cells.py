"""A column's cells as they were written, and what one cell can say beside its number."""

import re
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from precordia.clinical.units import unit_named
from precordia.core.arrays import Floats, Ints, read_only
from precordia.io.cells import MISSING, SPREADSHEET_ERROR
from precordia.io.numbers import NumberFormat, is_numeral

Cell = str | float
# Longer columns are reduced to their distinct values, so that each is read only once.
FEW_CELLS = 100
MAX_ENTRY_CHARS = 48
BLANK_WORDS = frozenset(
    {*MISSING, "??", "\u2013", "\u2014", "n.a.", "n.a", "<na>", "#nv", "missing", "unknown", "unk", "n/k", "n/d"}
    | {"k.a.", "pending", "not done", "not known", "not available", "not recorded", "not measured"}
    | {f".{letter}" for letter in "_abcdefghijklmnopqrstuvwxyz"}  # Stata's and SAS's kinds of missing.
) - {"none"}
ENTRY = re.compile(r"([<>≤≥]=?)?\s*([-+\u2212]?[\d.,' ]*\d)(?:\s*/\s*(\d{1,3}(?:[.,]\d)?))?\s*(.*)")
OTHER_UNIT = re.compile(r"[^\W\d_]{1,6}/[\w./]{1,10}|°[CF]")
DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4}|\d\d?[-. ]*[a-z]{3,9}[-. ]*\d{2,4}"
    r"|[a-z]{3,9} \d\d?, \d{4})([ t]\d.*)?",
    re.IGNORECASE,
)


class Entry(NamedTuple):
    """A number as typed: `<5`, `154 kg`, or a pressure such as `120/80`, whose `numerals` are two."""

    numerals: tuple[str, ...]
    unit: str = ""
    is_limit: bool = False


@lru_cache(maxsize=4096)
def read_entry(text: str) -> Entry | None:
    if len(text) > MAX_ENTRY_CHARS:
        return None
    if is_numeral(text):
        return Entry((text,))
    if not (match := ENTRY.fullmatch(text)) or not is_numeral(match[2]):
        return None
    unit = (unit_named(match[4]) or (match[4] if OTHER_UNIT.fullmatch(match[4]) else None)) if match[4] else ""
    return None if unit is None else Entry(tuple(filter(None, (match[2], match[3]))), unit, bool(match[1]))


def is_blank(cell: Cell) -> bool:
    """In a clinic's table 'none' is a finding, so it is not blank."""
    return isinstance(cell, str) and (cell.casefold() in BLANK_WORDS or bool(SPREADSHEET_ERROR.fullmatch(cell)))


def text_of(cell: Cell) -> str:
    return cell if isinstance(cell, str) else str(cell) if isinstance(cell, int) else f"{cell + 0.0:.15g}"


class Cells:
    """Row i holds `values[codes[i]]`; without `codes`, `values[i]`. A cell is a number, or text with tidy spaces.

    With `codes`, the `values` are a NumPy array of numbers or an Arrow array of text.
    """

    def __init__(self, values: Any, codes: Ints | None = None) -> None:
        self.values, self.codes = values, codes
        self._bare_numbers: dict[NumberFormat, Floats] = {}

    @classmethod
    def of(cls, column: Any) -> "Cells":
        """From a list or a pandas series."""
        if isinstance(column, list):
            return cls([*map(_tidy, column)])
        is_text = column.dtype == "str"
        if len(column) <= FEW_CELLS or not (is_text or column.dtype.kind in "fiub"):
            return cls.of(column.tolist())
        if is_text:
            texts = pa.array(column.array)
            coded = (texts if isinstance(texts, pa.Array) else texts.combine_chunks()).dictionary_encode("encode")
            codes, distinct = coded.indices.to_numpy(), coded.dictionary
        else:
            codes, distinct = pd.factorize(column.array, use_na_sentinel=False)
            distinct = distinct.to_numpy(float, na_value=np.nan) if distinct.isna().any() else distinct.to_numpy()
        return cls(distinct, codes.astype(np.min_scalar_type(-len(distinct))))

    def __len__(self) -> int:
        return len(self.values if self.codes is None else self.codes)

    def take(self, rows: Ints) -> "Cells":
        if self.codes is None:
            return Cells(self.at(rows))
        used, codes = np.unique(self.codes[rows], return_inverse=True)
        return Cells(self.values.take(used), codes)

    def at(self, places: Ints) -> list[Cell]:
        """These of `values`."""
        if self.codes is None or not len(places):
            return [self.values[place] for place in places.tolist()]
        return [*map(_tidy, self.values.take(places).tolist())]

    @cached_property
    def distinct(self) -> Sequence[Cell]:
        """All of `values`. In a short column some repeat."""
        return self.values if self.codes is None else self.at(np.arange(len(self.values)))

    @cached_property
    def counts(self) -> Ints:
        return np.ones(len(self), dtype=int) if self.codes is None else np.bincount(self.codes)

    @cached_property
    def is_numeric(self) -> bool:
        """Whether the cells came as numbers, and so have no spelling."""
        if self.codes is None:
            return not any(isinstance(cell, str) and cell for cell in self.values)
        return isinstance(self.values, np.ndarray)

    def by_row(self, of_values: np.ndarray) -> np.ndarray:
        return of_values if self.codes is None else of_values[self.codes]

    def to_list(self) -> Sequence[Cell]:
        return self.values if self.codes is None else [self.distinct[code] for code in self.codes.tolist()]

    def contains(self, text: str) -> bool:
        """Whether this is part of any cell's text."""
        if isinstance(self.values, pa.Array):
            return pc.match_substring(self.values, text).true_count > 0
        return any(isinstance(cell, str) and text in cell for cell in self.values)

    def bare_numbers(self, number_format: NumberFormat) -> Floats:
        """Each of `values` that is a number and nothing more; NaN for the rest."""
        if number_format not in self._bare_numbers:
            self._bare_numbers[number_format] = read_only(self._parsed(number_format))
        return self._bare_numbers[number_format]

    def _parsed(self, number_format: NumberFormat) -> Floats:
        if self.codes is None:
            return np.array([number_format.parse(c) if isinstance(c, str) else c for c in self.values], dtype=float)
        return self.values.astype(float) if self.is_numeric else number_format.parse_array(self.values)


def _tidy(value: Any) -> Cell:
    if isinstance(value, str):
        return " ".join(value.split())
    if isinstance(value, (float, np.floating)):
        return "" if value != value else float(value)
    if isinstance(value, (int, np.integer, np.bool_)):
        return int(value) if -1e30 < value < 1e30 else str(value)
    return "" if value is None or value is pd.NA or value is pd.NaT else str(value).removesuffix(" 00:00:00")
