"""Reads any cart's export by the names and units in `vocabulary`."""

import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd

from precordia.core.arrays import Bools, Floats, Ints
from precordia.core.errors import InputError, listing, unknown_name
from precordia.cpet.columns import Cells, offered_numbers, quantities_of
from precordia.cpet.data import LUNG_FUNCTION, SUBJECT_RANGES, ExerciseTest, is_possible
from precordia.cpet.exports import MAX_COLUMNS, Rows, sheets_of
from precordia.cpet.layout import Column, Layout, find_layout
from precordia.cpet.mapping import ColumnMapping, mapping_needed, parse_mapping
from precordia.cpet.phases import find_phases
from precordia.cpet.preamble import stated_facts
from precordia.cpet.timeline import in_seconds, running_forwards, stamps_of
from precordia.cpet.unknown import unknown_layout
from precordia.cpet.vocabulary import FACT_WORDS, PHASE_WORDS, key_of
from precordia.io.files import Source

MAX_ROWS = 100_000
MAX_UNREAD_SHARE = 0.2
SIGNS_OF_DATA = ("vo2", "vco2", "ve", "hr")


def read(
    source: Source | pd.DataFrame | ExerciseTest, mapping: str | Mapping[str, object] | None = None, **subject: Any
) -> ExerciseTest:
    """One test from a cart's export (Excel, CSV, text, XML or JSON) or a data frame.

    Parameters
    ----------
    source
        A path, a data frame, or a test whose subject is to be changed.
    mapping
        The columns of an unknown layout by name or number, as in "time=Zeit [s],vo2=#3 [L/min]". It may also set
        `sheet`, `ergometer` and `btps`.
    **subject
        `age`, `sex`, `height` (cm) and `weight` (kg), which win over what the file says. FEV1 and MVV go to `analyze`.

    Examples
    --------
    >>> from precordia import cpet
    >>> cpet.read(cpet.simulate().to_frame(), "ergometer=cycle", weight=80).subject
    {'weight': 80}
    """
    if "sex" in subject:
        subject["sex"] = FACT_WORDS["sex"].get(key_of(str(subject["sex"])), subject["sex"])
    if isinstance(source, ExerciseTest):
        return replace(source, subject={**source.subject, **subject}) if subject else source
    name = "the data frame" if isinstance(source, pd.DataFrame) else str(source)
    chosen = parse_mapping(mapping, name)
    sheets = {title: [row[:MAX_COLUMNS] for row in rows] for title, rows in sheets_of(source).items()}
    notes: list[str] = []
    rows, layout, others = _sheet_with_test(sheets, chosen, name, notes)
    facts, doubts = stated_facts([(rows, layout), *((other, None) for other in others)], subject)
    columns, origins = _columns(rows, layout, name, notes)
    if "ve" in origins and origins["ve"].is_stpd:
        if (btps := chosen.btps or facts.get("btps")) is None:
            raise mapping_needed(name, "VE is in STPD, and the file has no factor to BTPS.", "btps=1.21")
        columns["ve_l_min"] = columns["ve_l_min"] * btps
        notes.append(f"VE was converted from STPD to BTPS (times {btps:.3f}).")
    stated = {role: facts[role] for role in (*SUBJECT_RANGES, "sex") if role in facts}
    ergometer = chosen.ergometer or facts.get("ergometer") or _ergometer(columns)
    dates = tuple(sorted(facts.get("tested", ())))
    lungs = {name: facts[name] for name in LUNG_FUNCTION if name in facts}
    test = ExerciseTest(columns, stated | subject, ergometer, tuple(notes), dates, lungs)
    test = test if "weight" in subject else _with_cart_weight(test)
    return replace(test, notes=(*test.notes, *(note for role, note in doubts.items() if role not in test.subject)))


def _sheet_with_test(
    sheets: Mapping[str, Rows], mapping: ColumnMapping, source: str, notes: list[str]
) -> tuple[Rows, Layout, list[Rows]]:
    """The test's rows and layout, and the sheets that hold no test. Titles can be names, so only numbers show."""
    numbered = {str(number): rows for number, rows in enumerate(sheets.values(), 1)}
    layouts = {number: layout for number, rows in numbered.items() if (layout := find_layout(rows, mapping))}
    if not layouts:
        raise unknown_layout(sheets, mapping, source)
    if mapping.sheet is None:
        number = next(iter(layouts))
        if len(layouts) > 1:
            notes.append(f"Sheets {listing(layouts)} each hold a test. The first was read; map sheet=N for another.")
    else:
        number = dict(zip(sheets, numbered, strict=True)).get(mapping.sheet, mapping.sheet)
        if number not in layouts:
            raise unknown_name("test on sheet", mapping.sheet, layouts, source)
    return numbered[number], layouts[number], [rows for other, rows in numbered.items() if other not in layouts]


def _columns(rows: Rows, layout: Layout, source: str, notes: list[str]) -> tuple[dict[str, Floats], dict[str, Column]]:
    if len(rows) > MAX_ROWS:
        raise InputError(f"{len(rows):,} rows are too many for one test. Export one test a file.", place=source)
    # The header goes in too, so that every column exists.
    cells = [column[layout.body :] for column in zip_longest(*rows, fillvalue="")]
    time = layout.candidates["time"][0]
    stamps, is_clock = stamps_of(cells[time.place])
    offered = offered_numbers(cells, layout)
    measured = np.any([np.isfinite(raw) for name in SIGNS_OF_DATA for raw in offered.get(name, {}).values()], axis=0)
    marks = _marks(cells, layout, measured)
    kept = _body(stamps, measured, marks, layout.body, source, notes)
    phase = pd.Series(marks).ffill().to_numpy()[kept]
    time_s = in_seconds(stamps[kept], is_clock, time, source, notes)
    time_s = running_forwards(time_s, kept + layout.body + 1, phase, source, notes)
    notes += [f"'{title}' was left out: its unit is not known for {name}." for name, title in layout.unread.items()]
    values, chosen = quantities_of(offered, kept, source, notes)
    return {"time_s": time_s, **values} | ({"phase": phase} if np.isfinite(phase).any() else {}), chosen


def _marks(cells: Cells, layout: Layout, measured: Bools) -> Floats:
    """Each row's phase, where a phase column names it or a row without measurements does."""
    marks = np.full(len(measured), np.nan)
    places = layout.places
    for row in np.flatnonzero(~measured).tolist():
        phases = (_phase_of(column[row]) for column in cells[min(places) : max(places) + 1])
        marks[row] = next((phase for phase in phases if phase >= 0), np.nan)
    if "phase" in layout.candidates:
        marks = np.fmax(marks, [_phase_of(cell) for cell in cells[layout.candidates["phase"][0].place]])
    return marks


def _phase_of(cell: Any) -> float:
    key = key_of(cell).rstrip("0123456789") if isinstance(cell, str) else ""
    return PHASE_WORDS.get(re.sub("phase|^start|^active|^passive", "", key), np.nan)


def _body(stamps: Floats, measured: Bools, marks: Floats, offset: int, source: str, notes: list[str]) -> Ints:
    """The rows of data. What follows a break after the latest of them is a footer."""
    timed = measured & np.isfinite(stamps)
    if timed.sum() < 2:
        raise InputError(
            f"no rows with a time and gas values follow line {offset}. "
            "Export the test again, with plain numbers in the cells and units in the header.",
            place=source,
        )
    latest = int(np.argmax(np.where(timed, stamps, -np.inf)))
    breaks = np.flatnonzero(np.isnan(stamps[latest:]) & np.isnan(marks[latest:]))
    end = latest + breaks[0] if len(breaks) else len(stamps)
    # As many rows after the break as before it are a second test, which the time line then refuses.
    end = len(stamps) if timed[end:].sum() > 0.25 * timed.sum() else end
    unread = np.flatnonzero(measured[:end] & ~timed[:end]) + offset + 1
    if len(unread) > MAX_UNREAD_SHARE * timed.sum():
        raise InputError(f"{source}, line {unread[0]}: the time cannot be read. Write seconds, mm:ss or hh:mm:ss.")
    if len(unread):
        notes.append(f"Lines without a readable time were left out: {listing(unread, 5)}.")
    return np.flatnonzero(timed[:end])


def _ergometer(columns: Mapping[str, Floats]) -> str | None:
    if "grade_percent" in columns or ("speed" in columns and "power_w" not in columns):
        return "treadmill"
    return "cycle" if "power_w" in columns and "speed" not in columns else None


def _with_cart_weight(test: ExerciseTest) -> ExerciseTest:
    """A VO2/kg column shows the weight that the cart used. It stands in for none, or for one in pounds."""
    stated = test.subject.get("weight")
    ratio = test["vo2_ml_min"] / test["vo2_ml_kg_min"]
    if np.isnan(ratio).all() or (stated and not 2.0 < stated / np.nanmedian(ratio) < 2.4):
        return test
    rows = np.flatnonzero(np.isfinite(ratio[: find_phases(test).stop]))
    weight = round(float(test["vo2_ml_min"][rows].sum() / test["vo2_ml_kg_min"][rows].sum()), 1) if len(rows) else 0
    if not is_possible("weight", weight):
        return test
    note = f"The weight of {weight:g} kg comes from the VO2/kg column."
    return replace(test, subject={**test.subject, "weight": weight}, notes=(*test.notes, note))
