"""Finds the header among a sheet's rows."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from precordia.cpet.cells import is_value
from precordia.cpet.exports import Rows
from precordia.cpet.mapping import ColumnMapping
from precordia.cpet.vocabulary import GAS_CONDITIONS, PHASE_WORDS, QUANTITIES, REQUIRED, VE_FROM, key_of
from precordia.io.header import MAX_UNIT_ROWS, SEARCHED_ROWS, Header, header_at

# (quantity, rank among its names, unit). 'vo2' is both VO2 and, by its unit, VO2/kg.
Meaning = tuple[str, int, str]
# By a header's key.
Lexicon = dict[str, list[Meaning]]
NOTED_IF_UNREAD = ("hr", "power", "speed", "grade", "spo2", "petco2")


@dataclass(frozen=True)
class Column:
    """`unit` is a key of the quantity's units, or '' where the file gives none."""

    place: int
    title: str
    unit: str
    is_stpd: bool

    @property
    def key(self) -> str:
        return key_of(self.title)


@dataclass(frozen=True)
class Layout:
    """`candidates` are each quantity's columns, the likeliest first; the rows of data start at `body`.

    `unread` has the titles of the columns that name a quantity, which no other gives, in a unit that is not known.
    """

    candidates: Mapping[str, list[Column]]
    body: int
    unread: Mapping[str, str] = field(default_factory=dict)

    @property
    def places(self) -> list[int]:
        return [column.place for columns in self.candidates.values() for column in columns]


def _lexicon(names: Mapping[str, str]) -> Lexicon:
    lexicon: Lexicon = {}
    for quantity, words in names.items():
        for rank, name in enumerate(words.split()):
            for unit in ("", *QUANTITIES[quantity].units):
                lexicon.setdefault(GAS_CONDITIONS.sub("", name) + unit, []).append((quantity, rank, unit))
    return lexicon


KNOWN = _lexicon({name: quantity.names for name, quantity in QUANTITIES.items()})


def find_layout(rows: Rows, mapping: ColumnMapping) -> Layout | None:
    """The first header that names all that is required or mapped."""
    if set(REQUIRED) <= mapping.places.keys():
        return _layout_by_place(rows, mapping)
    mapped = _mapped_lexicon(mapping)
    for line, row in enumerate(rows[:SEARCHED_ROWS]):
        meanings = _row_meanings(row, mapped, mapping)
        if sum(map(bool, meanings)) >= len(REQUIRED):
            layout = _layout_at(rows, line, meanings, mapping)
            if not lacking(layout.candidates, mapping):
                return layout
    return None


def lacking(given: Collection[str], mapping: ColumnMapping) -> list[str]:
    """What is required or mapped, and neither given nor to be worked out."""
    has_ve = "ve" not in mapping.columns and any(set(parts) <= set(given) for parts in VE_FROM)
    needed = dict.fromkeys((*REQUIRED, *mapping.columns))
    return [quantity for quantity in needed if quantity not in given and not (quantity == "ve" and has_ve)]


def columns_at(rows: Rows, line: int, mapping: ColumnMapping) -> Mapping[str, list[Column]]:
    """The quantities that this line names, were it the header."""
    return _layout_at(rows, line, _row_meanings(rows[line], _mapped_lexicon(mapping), mapping), mapping).candidates


def unmatched(row: list[Any], mapping: ColumnMapping) -> list[str]:
    """The quantities that are mapped to a column which this header does not have."""
    named = {meaning[0] for cell in _row_meanings(row, _mapped_lexicon(mapping), mapping) for meaning in cell}
    return [quantity for quantity in mapping.columns if quantity not in named]


def _mapped_lexicon(mapping: ColumnMapping) -> Lexicon:
    return _lexicon({quantity: name for quantity, (name, _) in mapping.columns.items()})


def _row_meanings(row: list[Any], mapped: Lexicon, mapping: ColumnMapping) -> list[list[Meaning]]:
    meanings = [_meanings(cell, mapped, mapping) for cell in row]
    for quantity, place in mapping.places.items():
        if place < len(row):
            meanings[place] = [(quantity, 0, "")]
    return meanings


def _meanings(cell: Any, mapped: Lexicon, mapping: ColumnMapping) -> list[Meaning]:
    if not isinstance(cell, str):
        return []
    key = GAS_CONDITIONS.sub("", key_of(cell))
    return mapped.get(key) or [meaning for meaning in KNOWN.get(key, ()) if meaning[0] not in mapping.columns]


def _layout_by_place(rows: Rows, mapping: ColumnMapping) -> Layout | None:
    """No name marks the header then, and there may be none. It is the best of the lines above the first numbers."""
    places = [mapping.places[quantity] for quantity in REQUIRED]
    is_data = [all(place < len(row) and is_value(row[place]) for place in places) for row in rows[:SEARCHED_ROWS]]
    body = next((line for line in range(len(is_data)) if all(is_data[line : line + 2])), None)
    if body is None:
        return None
    bare = {quantity: [_placed(quantity, [], mapping)] for quantity in mapping.places}
    headers = [bare | dict(columns_at(rows, line, mapping)) for line in range(max(body - MAX_UNIT_ROWS, 0), body)]
    candidates = max([bare, *headers], key=lambda named: sum(1 + bool(first.unit) for first, *_ in named.values()))
    return None if lacking(candidates, mapping) else Layout(candidates, body)


def _layout_at(rows: Rows, line: int, meanings: list[list[Meaning]], mapping: ColumnMapping) -> Layout:
    named = [place for place, meaning in enumerate(meanings) if meaning]
    header = header_at(rows, line, lambda row: _is_data(row, named))
    ranked: list[tuple[int, str, Column]] = []
    for place in named:
        title, below = header.names[place], header.units[place]
        under = GAS_CONDITIONS.sub("", key_of(below))
        for quantity, rank, unit in meanings[place]:
            unit = mapping.columns.get(quantity, ("", ""))[1] or unit or under
            # A unit of another kind means another quantity: an 'RR' in ms, a 'W' in kcal. Plain 'VO2' is absolute.
            fits = unit in QUANTITIES[quantity].units or (not unit and (quantity, key_of(title)) != ("vo2kg", "vo2"))
            if quantity in mapping.places:
                ranked.append((rank, quantity, _placed(quantity, [title, below], mapping)))
            elif fits or quantity == "phase":
                is_stpd = "stpd" in key_of(title + below)
                ranked.append((rank, quantity, Column(place, title.strip(' "'), unit, is_stpd)))
    candidates: dict[str, list[Column]] = {}
    for _, quantity, column in sorted(ranked, key=lambda entry: (entry[0], entry[1] == "ve" and entry[2].is_stpd)):
        candidates.setdefault(quantity, []).append(column)
    return Layout(candidates, header.body, _unread(header, candidates))


def _unread(header: Header, given: Collection[str]) -> dict[str, str]:
    unread = {}
    for title, below in zip(header.names, header.units, strict=True):
        name = key_of(re.split(r"[\[(]", title)[0])
        for quantity, _, _ in KNOWN.get(name, ()):
            if quantity in NOTED_IF_UNREAD and quantity not in given and len(name) > 1:
                unread[quantity] = f"{title} {below}".strip()[:40]
    return unread


def _placed(quantity: str, header: list[str], mapping: ColumnMapping) -> Column:
    """A column chosen by its number. Its header gives a unit at most, and is never quoted: it could be a preamble's."""
    place = mapping.places[quantity]
    parts = [GAS_CONDITIONS.sub("", key_of(part)) for text in header for part in re.split(r"[\[(]", text)]
    unit = mapping.columns[quantity][1] or next((part for part in parts[1:] if part in QUANTITIES[quantity].units), "")
    return Column(place, f"#{place + 1}", unit, "stpd" in key_of("".join(header)))


def _is_data(row: Sequence[Any], places: list[int]) -> bool:
    cells = [row[place] for place in places if place < len(row)]
    return any(is_value(cell) or key_of(str(cell)) in PHASE_WORDS for cell in cells)
