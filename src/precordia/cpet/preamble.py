"""What an export says of the subject and the test. Only the facts in `FACTS` are ever taken from it."""

import datetime
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from dateutil import parser

from precordia.cpet.cells import is_value, number
from precordia.cpet.data import LUNG_FUNCTION, SUBJECT_RANGES, is_possible
from precordia.cpet.exports import Rows
from precordia.cpet.layout import Layout
from precordia.cpet.mapping import BTPS_RANGE
from precordia.cpet.norms import ADULT_AGE, CM_PER_INCH, POUNDS_PER_KG
from precordia.cpet.vocabulary import FACT_WORDS, FACTS, METRIC_LABELS, REFERENCE_HEADING, key_of

SEARCHED_ROWS = 150
REACH, HEADING_ROWS = 3, 10
FULL_COLUMN_SHARE = 0.9
UNITS = {unit for _, units in FACTS.values() for unit in units}
LABELS = {
    name + unit: (fact, unit)
    for fact, (names, units) in FACTS.items()
    for name in names.split()
    for unit in ("", *units)
}
MEASURE = re.compile(r"(\d+(?:[.,]\d+)?)\s*(\D{0,8})")
FEET_AND_INCHES = re.compile(r"([3-7])\s*(?:'|ft)\s*(\d{1,2}(?:\.\d)?)\s*(?:\"|''|in)?")
INCHES = ("in", "inch", "inches")
PLAUSIBLE_BMI, PLAUSIBLE_KG, CHILD_SHARE = (16, 60), (42, 200), 0.75
DATE = re.compile(r"\d{1,4}([-./])\d{1,2}\1\d{1,4}")


def stated_facts(
    sheets: Iterable[tuple[Rows, Layout | None]], given: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, str]]:
    """The facts by name, in years, cm and kg, and why others were left out. The birth date serves for the age alone.

    The test's sheet comes with its layout. What the user has `given` helps to tell the unit of a weight.
    """
    facts: dict[str, Any] = {}
    units: dict[str, str] = {}
    doubts: dict[str, str] = {}
    lungs: dict[str, set[float]] = {}
    for rows, layout in sheets:
        for fact, unit, cell, after in _labelled(rows[:SEARCHED_ROWS], layout):
            if fact in facts:
                continue
            value, unit = _value(fact, unit, cell, after)
            if fact in LUNG_FUNCTION:
                lungs.setdefault(fact, set()).update([value] if value else [])
            elif value is not None and fact in SUBJECT_RANGES and not is_possible(fact, value):
                doubts[fact] = f"The file's {fact} is impossible and was left out."
            elif value is not None:
                facts[fact], units[fact] = value, unit
    for fact, values in lungs.items():
        unit, low, high = LUNG_FUNCTION[fact]
        # A predicted value often stands beside the measured one.
        if len(values) == 1 and low <= min(values) <= high:
            facts[fact] = min(values)
        elif values:
            doubts[fact] = f"The file's {fact.upper()} is not one possible value in {unit}, and was left out."
    born, tested = facts.pop("born", ()), facts.get("tested", ())
    # Day and month may be either way round, so the age is taken only where that makes no difference.
    ages = {(on.year - day.year) - ((on.month, on.day) < (day.month, day.day)) for day in born for on in tested}
    if len(ages) == 1 and is_possible("age", age := ages.pop()):
        facts.setdefault("age", float(age))
    if "weight" in facts and not units["weight"]:
        stated = facts.pop("weight")
        if (weight := _weight_kg(stated, facts | dict(given), units.get("height") in INCHES)) is None:
            doubts["weight"] = f"The weight of {stated:g} has no unit, and could be in kg or lb. Give the weight in kg."
        else:
            facts["weight"] = weight
    return facts, doubts


def _weight_kg(stated: float, subject: Mapping[str, Any], is_imperial: bool) -> float | None:
    """A weight without a unit, if only one unit is plausible, or if a height in inches speaks for pounds."""
    in_pounds = round(stated / POUNDS_PER_KG, 2)
    if is_possible("height", height := subject.get("height", 0)):
        least, most = (bmi * (height / 100) ** 2 for bmi in PLAUSIBLE_BMI)
    else:
        least, most = PLAUSIBLE_KG
    if is_possible("age", age := subject.get("age", 0)) and age < ADULT_AGE:
        least *= CHILD_SHARE
    plausible = [weight for weight in (in_pounds, stated) if least <= weight <= most]
    if is_imperial:
        return in_pounds if in_pounds in plausible else None
    return plausible[0] if len(plausible) == 1 else None


def _labelled(rows: Rows, layout: Layout | None) -> Iterator[tuple[str, str, Any, str]]:
    """(fact, unit in its label, a cell that may be its value, unit beside that cell)."""
    for line, row in enumerate(rows):
        for place, cell in enumerate(row):
            if type(cell) is not str or not cell or cell[0].isdigit():
                continue
            label, colon, inline = cell.replace("=", ":").partition(":")
            if (known := LABELS.get(key_of(label))) is None:
                continue
            fact, unit = known
            if [key_of(str(other)) for other in row[place + 2 : place + 5 : 2]] in (["in", "cm"], ["lb", "kg"]):
                yield fact, unit, row[place + 3], row[place + 4]  # Given twice; the metric one is exact.
            runs = [[inline.strip(), *_beside(rows, line, place, layout, fact)]]
            if not colon and fact not in LUNG_FUNCTION:
                runs.append(_below(rows, line, place, layout))
            for cells in runs:
                values, stated = _up_to_next_label(fact, cells)
                # All values of the lungs must agree.
                for value in values if fact in LUNG_FUNCTION else values[:1]:
                    yield fact, unit, value, stated or ("kg" if key_of(label) in METRIC_LABELS else "")


def _up_to_next_label(fact: str, cells: list[Any]) -> tuple[list[Any], str]:
    """The values and their unit. Whatever is neither is taken for another label, known or not."""
    values, unit = [], ""
    for cell in cells:
        if (key := key_of(str(cell))) in FACTS[fact][1]:
            unit = unit or key
        elif _value(fact, "", cell, "")[0] is not None:
            values.append(cell)
        elif key == "%":
            values = values[:-1]
        elif cell != "":
            break
    return values, unit


def _beside(rows: Rows, line: int, place: int, layout: Layout | None, fact: str) -> Iterator[Any]:
    """A blank is a field left empty before its unit, or where like rows fill it. Otherwise the label's cell is wide."""
    above = range(line - HEADING_ROWS, line)
    is_tabled = fact in LUNG_FUNCTION or any(_cell(rows, up, place) == "" != _cell(rows, up, place + 1) for up in above)
    neighbours = [
        other
        for other in (line - 1, line + 1)
        if not (layout and place >= min(layout.places) and (other >= layout.body or _is_header(rows, other, layout)))
    ]
    alike = [other for other in neighbours if is_tabled or key_of(str(_cell(rows, other, place))) in LABELS]
    for column, cell in enumerate(rows[line][place + 1 : place + 1 + REACH], place + 1):
        is_before_unit = key_of(str(_cell(rows, line, column + 1))) in FACTS[fact][1]
        if cell == "" and (is_before_unit or any(_cell(rows, other, column) != "" for other in alike)):
            return
        if cell != "" and _is_data(rows, line, column, layout):
            return
        headings = (key_of(str(_cell(rows, line - up, column))) for up in range(1, HEADING_ROWS))
        if not any(map(REFERENCE_HEADING.fullmatch, headings)):
            yield cell


def _below(rows: Rows, line: int, place: int, layout: Layout | None) -> list[Any]:
    """The next cell, after a row of units or a rule. The table gives a value only to a label in its own header."""
    cells = [_cell(rows, line + down, place) for down in range(1, REACH + 1)]
    if _is_header(rows, line, layout):
        return cells
    if any(is_value(cell) and not _is_data(rows, line, column, layout) for column, cell in enumerate(rows[line])):
        return []  # In this row, values stand beside their labels.
    has_units = any(key_of(str(cell)) in UNITS for row in rows[line + 1 : line + 2] for cell in row)
    has_units &= cells[0] == "" or key_of(str(cells[0])) in UNITS
    is_ruled = not any(key_of(str(cell)) for row in rows[line + 1 : line + 2] for cell in row)
    last = 1 + (has_units or is_ruled)
    # A blank line may as well end a block. The next one's row then does not line up with this one.
    if is_ruled and not _filled(rows, line + last) <= _filled(rows, line):
        return []
    return [] if _is_data(rows, line + last, place, layout) else cells[is_ruled:last]


def _filled(rows: Rows, line: int) -> set[int]:
    return {column for row in rows[line : line + 1] for column, cell in enumerate(row) if cell != ""}


def _is_header(rows: Rows, line: int, layout: Layout | None) -> bool:
    return layout is not None and line < layout.body and all(_cell(rows, line, place) != "" for place in layout.places)


def _is_data(rows: Rows, line: int, place: int, layout: Layout | None) -> bool:
    """Whether a cell is the table's. A preamble may stand beside that, but has fewer numbers."""
    if layout is None or line < layout.body:
        return False
    n_values, n_times = (
        sum(is_value(_cell(rows, row, column)) for row in range(layout.body, len(rows)))
        for column in (place, layout.candidates["time"][0].place)
    )
    return place in layout.places or n_values >= FULL_COLUMN_SHARE * n_times


def _cell(rows: Rows, line: int, place: int) -> Any:
    return rows[line][place] if 0 <= line < len(rows) and place < len(rows[line]) else ""


def _value(fact: str, unit: str, cell: Any, after: str) -> tuple[Any, str]:
    """The value, or None, and the unit that it was in, or ''."""
    text = str(cell).strip()
    if fact in FACT_WORDS:
        return FACT_WORDS[fact].get(key_of(text)), ""
    if fact in ("born", "tested"):
        return _dates(text), ""
    if fact == "height" and (feet := FEET_AND_INCHES.fullmatch(text)):
        return round((12 * int(feet[1]) + number(feet[2])) * CM_PER_INCH, 2), "in"
    if not (match := MEASURE.fullmatch(text)):
        return None, ""
    value, units = number(match[1]), FACTS[fact][1]
    if fact == "btps":
        return value if BTPS_RANGE[0] <= value <= BTPS_RANGE[1] else None, ""
    if match[2] and key_of(match[2]) not in units:
        return None, ""
    unit = key_of(match[2]) or unit or key_of(after)
    if fact == "height" and value < 3:
        unit = "m"
    elif fact == "height" and not unit and value < SUBJECT_RANGES["height"][0]:
        unit = "in"
    return round(value * units.get(unit, 1), 2) if value else None, unit


def _dates(text: str) -> set[datetime.date] | None:
    """Every date that the text can mean."""
    if not (match := DATE.match(text)) or not re.search(r"\d{4}", match[0]):
        return None
    orders = (False,) if text[:4].isdigit() else (True,) if match[1] == "." else (True, False)
    try:
        return {parser.parse(match[0], dayfirst=day_first).date() for day_first in orders}
    except ValueError:
        return None
