"""What a whole table shows of its columns: their type, number format, unit, missing codes and spellings."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from precordia.clinical.cells import Cells, Entry, is_blank, read_entry, text_of
from precordia.clinical.columns import CODE_LIKE, SHOWN_CHARS, Column
from precordia.clinical.levels import FLAG_WORDS, SEX_LEVELS, is_flag, level_key, meanings, sex_of_flag
from precordia.clinical.names import SEX_FLAGS, Header, read_header
from precordia.clinical.quantities import PRESSURE_PARTS, QUANTITIES
from precordia.clinical.summaries import is_serial
from precordia.clinical.units import UNIT_WORDS
from precordia.core.arrays import Floats, Ints
from precordia.core.errors import InputError, listing
from precordia.core.privacy import MIN_PATIENTS
from precordia.io.numbers import OTHER_MARK, NumberFormat, ambiguous_numeral, doubtful_mark

USUAL_CODES = (-999.0, -9999.0)
# A column of few numbers may be grades, beside which a word is one more grade and no slip.
MOST_GRADES = 8
PADDED_CODE = re.compile(r"0\d{2,}")
FIRST_SPELLINGS, SPELLINGS_SAMPLED = 8, 500
MIN_VALUES_BESIDE_A_CODE = 10


@dataclass(frozen=True, eq=False)
class CleanTable:
    """`values` holds floats or text, read by `columns`; `sources` names the column of cells behind each.

    `notes` lists every change, and `rejected` the reason for each (line, column) made missing. A code that merely
    stands for 'not measured' is noted, and not rejected. `serials` number the rows, which no longer shows once some
    rows are dropped or merged.
    """

    values: dict[str, Any] = field(default_factory=dict)
    columns: dict[str, Column] = field(default_factory=dict)
    sources: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    rejected: dict[tuple[int, str], str] = field(default_factory=dict)
    serials: set[str] = field(default_factory=set)


def clean_table(cells: Mapping[str, Cells], lines: Ints, source: str) -> CleanTable:
    """Settle how each column is read, and read it. Numbers stay in the unit that their header states."""
    surveys = {name: _Survey.of(read_header(name), column) for name, column in cells.items()}
    numeric = {name: survey for name, survey in surveys.items() if survey.holds_numbers()}
    marks = {survey.proven_format.decimal for survey in numeric.values() if survey.proven_format}
    table_format = NumberFormat(marks.pop()) if len(marks) == 1 else None
    clean = CleanTable()
    for name, survey in surveys.items():
        if name not in numeric:
            _add_category(clean, survey)
            continue
        if not table_format and "," in (text := survey.ambiguous):
            line = lines[survey.cells.to_list().index(text)] if text in survey.cells.distinct else lines[0]
            raise InputError(
                f"in '{name}', {text} could be {text.replace(',', '')} or {text.replace(',', '.')}. "
                "Save the column with no thousands separator, or with a decimal point.",
                place=f"{source}, line {line}",
            )
        number_format = survey.proven_format or NumberFormat.infer(filter(None, [survey.ambiguous]), table_format)
        for column in _number_columns(survey, number_format, cells):
            _add_numbers(clean, column, survey, lines)
            if column.name in clean.values and is_serial(column.name, clean.values[column.name]):
                clean.serials.add(column.name)
    return clean


@dataclass(frozen=True, eq=False)
class _Survey:
    """A column's distinct cells, sorted into bare numbers, `entries` that say more, and `words`, with their counts."""

    header: Header
    cells: Cells
    bare: Floats
    numerals: list[str]
    entries: dict[Entry, int]
    words: dict[str, int]

    @classmethod
    def of(cls, header: Header, cells: Cells) -> "_Survey":
        bare = cells.bare_numbers(NumberFormat())
        others, entries, words = np.flatnonzero(np.isnan(bare)), Counter[Entry](), Counter[str]()
        for cell, count in zip(cells.at(others), cells.counts[others].tolist(), strict=True):
            if entry := read_entry(text_of(cell)):
                entries[entry] += count
            elif not is_blank(cell):
                words[text_of(cell)] += count
        numerals = _sampled_numerals(cells, bare) + [entry.numerals[0] for entry in entries]
        return cls(header, cells, bare, numerals, entries, words)

    @cached_property
    def _has_marks(self) -> bool:
        return any("." in text or "," in text for text in self.numerals)

    @cached_property
    def ambiguous(self) -> str:
        """A numeral such as 1,234, where the column does not show what it means."""
        return (self._has_marks and ambiguous_numeral(self.numerals)) or ""

    @cached_property
    def proven_format(self) -> NumberFormat | None:
        return NumberFormat.infer(self.numerals) if self._has_marks and not self.ambiguous else None

    def holds_numbers(self) -> bool:
        header, is_bare = self.header, ~np.isnan(self.bare)
        if header.stem in SEX_FLAGS and np.isin(self.bare[is_bare], (0, 1)).all():
            return False
        if not header.quantity and all(map(str.isdigit, self.numerals)):  # noqa: SIM102
            if any(map(PADDED_CODE.fullmatch, self.numerals)):
                return False
        plain = {
            entry: count
            for entry, count in self.entries.items()
            if not entry.is_limit and (len(entry.numerals) == 1 or "pressure" in header.quantity)
        }
        n_plain = self.cells.counts[is_bare].sum() + sum(plain.values())
        n_other = sum(self.words.values()) + sum(self.entries.values()) - sum(plain.values())
        if not n_other:
            return True
        distinct = np.unique(self.bare[is_bare])
        n_distinct = len(distinct) + len(plain)
        if n_distinct > MOST_GRADES or header.quantity or (distinct % 1).any():
            is_worded_flag = n_distinct <= 2 and is_flag(_key_counts(self.cells))
            return n_plain > (0.2 if n_distinct > 4 * len(self.words) else 0.5) * (n_plain + n_other) > 0 and (
                not is_worded_flag
            )
        if any(level_key(word) in FLAG_WORDS or re.search(r"\d", word) for word in self.words):
            return False
        return n_other <= min(max(2, 0.02 * n_plain), n_plain / 4)


def _sampled_numerals(cells: Cells, bare: Floats) -> list[str]:
    """The first few, where they prove a decimal mark and the column holds no other. Otherwise many."""
    places = np.flatnonzero(~np.isnan(bare))[: 0 if cells.is_numeric else SPELLINGS_SAMPLED]
    first = [cell for cell in cells.at(places[:FIRST_SPELLINGS]) if isinstance(cell, str)]
    for mark, other in OTHER_MARK.items():
        if any(text.count(mark) == 1 and not doubtful_mark(text) for text in first) and not cells.contains(other):
            return first
    return [cell for cell in cells.at(places) if isinstance(cell, str)]


def _number_columns(survey: _Survey, number_format: NumberFormat, table: Mapping[str, Cells]) -> Iterator[Column]:
    """One column, or two for a blood pressure written as 120/80."""
    header = survey.header
    column = Column(header.name, header.role or "", header.quantity, header.unit, number_format=number_format)
    bare = survey.cells.by_row(survey.cells.bare_numbers(number_format))
    bare = bare[~np.isnan(bare)]
    n_pairs = sum(count for entry, count in survey.entries.items() if len(entry.numerals) == 2)
    parts = {f"{header.stem} {quantity.split()[0]}": quantity for quantity in PRESSURE_PARTS}
    if header.quantity == "pressure" and n_pairs > len(bare) and table.keys().isdisjoint(parts):
        for name, quantity in parts.items():
            yield _settled(replace(column, name=name, quantity=quantity, unit=header.unit or "mmHg"), bare[:0], survey)
    else:
        yield _settled(column, bare, survey)


def _settled(column: Column, bare: Floats, survey: _Survey) -> Column:
    codes = _missing_codes(bare)
    bare, typed = bare[~np.isin(bare, codes)], Counter[str]()
    for entry, count in survey.entries.items():
        typed[entry.unit] += count
    del typed[""]
    quantity = QUANTITIES.get(column.quantity)
    if quantity is None:
        is_typed = typed.total() > len(bare)
        unit = column.unit or (max(sorted(typed), key=typed.__getitem__) if is_typed else "")
        return replace(column, unit=unit, missing_codes=codes)
    if not (column.unit or typed) and quantity.hides_unit(bare):
        return replace(column, quantity="", missing_codes=(*codes, 0.0))
    unit = quantity.unit_of(bare, column.unit) or (quantity.standard_unit if any(map(quantity.size_of, typed)) else "")
    if not unit:  # A grade or a z-score that merely has the name.
        return replace(column, quantity="", missing_codes=codes)
    possible = quantity.in_unit(quantity.possible, unit)
    zero = (0.0,) if possible[0] > 0 and (quantity.zero_is_missing or (bare == 0).any()) else ()
    return replace(column, unit=unit, missing_codes=codes + zero, possible=possible)


def _missing_codes(numbers: Floats) -> tuple[float, ...]:
    """Numbers that look like codes and lie far from all the others."""
    distinct, counts = np.unique(numbers, return_counts=True)
    ends = dict.fromkeys([*range(min(4, len(distinct))), *range(max(len(distinct) - 4, 0), len(distinct))])
    suspects = [place for place in ends if CODE_LIKE.fullmatch(text_of(float(distinct[place])))]
    # A 7 beside a 6 is one more grade, and so then is an 8.
    for place in sorted(suspects):
        if place and place - 1 not in suspects and 0 < distinct[place] - distinct[place - 1] <= 1:
            suspects.remove(place)
    others = np.delete(distinct, suspects)
    codes = [code for code in USUAL_CODES if not (others < code / 10).any()]
    if counts.sum() - counts[suspects].sum() >= MIN_VALUES_BESIDE_A_CODE and len(others) > 1:
        pairs = zip(distinct[suspects].tolist(), counts[suspects].tolist(), strict=True)
        codes += [value for value, count in pairs if _is_code(value, count, count / counts.sum(), others)]
    return tuple(dict.fromkeys(codes))


def _is_code(value: float, count: int, share: float, others: Floats) -> bool:
    """Disease makes true extremes, so a small code needs more to speak for it than 999 does."""
    span, gap = others[-1] - others[0], max(others[0] - value, value - others[-1])
    are_grades = not (others % 1).any() and others[0] >= 0 and others[-1] <= MOST_GRADES - 2
    if abs(value) >= 900 and set(text_of(abs(value))) <= {"9", "."}:
        return bool(gap > span * (1 if count < 3 or value < 0 else 0.2) or (value < 0 <= others[0]))
    if value < 0 and others[0] >= 0:
        is_grade = (
            not (others % 1).any() and others[0] <= 1 and value > -7 and (value == -1 or others[-1] <= MOST_GRADES)
        )
        return bool((value == -1 and others[-1] == 1 and share < 0.15) if is_grade else (value <= -9 or count > 2))
    if are_grades:
        return bool(gap > 2 and (count > 1 or value >= 9))
    return bool(count >= (MIN_PATIENTS if abs(value) < 700 else 2) and gap > 2 * span)


def _add_numbers(clean: CleanTable, column: Column, survey: _Survey, lines: Ints) -> None:
    name, cells = column.name, survey.cells
    reading = column.read_all(cells, survey.header)
    numbers, notable = np.asarray(reading.numbers, dtype=float), reading.notable
    clean.values[name], clean.columns[name] = numbers, column
    clean.sources[name] = survey.header.name
    if any(entry.is_limit for entry in survey.entries):
        clean.notes.append(f"In '{name}', values such as <5 or >90 were read as the limit itself.")
    if column.unit_is_guessed:
        clean.notes.append(f"'{name}' was taken to be in {UNIT_WORDS.get(column.unit, column.unit)}.")
    elif not column.unit and (quantity := QUANTITIES.get(survey.header.quantity)) and quantity.hides_unit(numbers):
        clean.notes.append(f"The values of '{name}' show no unit, so none is converted. Name it in the header.")
    written = cells.bare_numbers(column.number_format)
    for code in column.missing_codes:
        if (written == code).any():
            places = _places(lines[cells.by_row(written == code)])
            clean.notes.append(f"In '{name}', {code:g} was read as missing ({places}).")
    if dotted := sorted({cell for cell in map(text_of, cells.at(np.flatnonzero(np.isnan(written)))) if _is_dot(cell)}):
        clean.notes.append(f"In '{name}', {listing(dotted)} was read as missing.")
    if causes := {int(lines[row]): value.problem.cause for row, value in notable.items() if value.problem}:
        clean.rejected.update({(line, name): cause for line, cause in causes.items()})
        commonest = [cause for cause, _ in Counter(causes.values()).most_common()]
        more = f"; and {len(commonest) - 3} other values" if len(commonest) > 3 else ""
        clean.notes.append(f"Made missing ({_places(np.array(list(causes)))}): {'; '.join(commonest[:3])}{more}.")


def _add_category(clean: CleanTable, survey: _Survey) -> None:
    header, cells = survey.header, survey.cells
    texts, is_sex = [text_of(cell) for cell in cells.distinct], header.role == "sex"
    meaning = meanings(_key_counts(cells), is_sex)
    meaning |= {key: sex for key in meaning if (sex := sex_of_flag(header, key))}
    counts = Counter[str]()
    for text, count in zip(texts, cells.counts.tolist(), strict=True):
        if level_key(text) in meaning:
            counts[text] += count
    spelling = {sex: sex for sex in SEX_LEVELS} if is_sex else {}
    for text in sorted(counts, key=lambda text: (-counts[text], text)):
        spelling.setdefault(meaning[level_key(text)], text)
    joined = {text: spelling[meaning[level_key(text)]] for text in counts}
    changed = [
        f"'{text[:SHOWN_CHARS]}' as '{usual[:SHOWN_CHARS]}'"
        for text, usual in joined.items()
        if text != usual and not (is_sex and text.casefold() in (usual, usual[:1]))
    ]
    if changed:
        clean.notes.append(f"In '{header.name}', spellings were joined: {listing(changed, 8)}.")
    clean.values[header.name] = cells.by_row(pd.array([joined.get(text) for text in texts], dtype="str"))
    clean.columns[header.name], clean.sources[header.name] = Column(header.name, header.role or ""), header.name


def _key_counts(cells: Cells) -> Counter[str]:
    counts, has_signs = Counter[str](), "+" in cells.distinct
    for cell, count in zip(cells.distinct, cells.counts.tolist(), strict=True):
        if not is_blank(cell) or (has_signs and cell == "-"):
            counts[level_key(text_of(cell))] += count
    return counts


def _is_dot(text: str) -> bool:
    return len(text) == 2 and text[0] == "." and is_blank(text)


def _places(lines: Ints) -> str:
    return f"line{'s' if len(lines) > 1 else ''} {listing(lines, 5)}"
