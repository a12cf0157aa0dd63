"""How a text file lays out its samples, read from its first lines."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from precordia.core.errors import InputError
from precordia.io import labels
from precordia.io.cells import SPREADSHEET_ERROR, Spelling, is_missing, is_value, spelling_of
from precordia.io.files import Source
from precordia.io.header import UNIT, Header, find_header
from precordia.io.separators import ONE_COLUMN, find_separator, split

COMMENT = re.compile(rf'[ "]*(?!{SPREADSHEET_ERROR.pattern}(?![^\s",;|]))(#|%|//)')
NUMERIC_LINE = re.compile(rf"(?!{COMMENT.pattern}|{SPREADSHEET_ERROR.pattern}$)\D*\d")
MAX_LINES = 200
PROBED_LINES = 20
MAX_HEADER_LINES = 6
# A line that sets something, such as `Range=` or `Sampling rate: 125`, and so names no columns.
SETTING = re.compile(r"^\w+=|\b(fs|sampl\w+[ _]?(rate|freq\w*|at))\W+(k?hz\W+)?\d|\d samples", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    """The samples start at the 0-based `first_line`. The sequences have an entry for each cell of a row.

    `last_names` differ from `names` in a header of several rows, where the last may only number the channels.
    """

    separator: str
    first_line: int
    names: Sequence[str]
    units: Sequence[str]
    last_names: Sequence[str]


def is_comment(line: str) -> bool:
    return COMMENT.match(line) is not None


def find_layout(lines: Sequence[str], path: Source) -> Layout:
    # NaN shows the layout as well as a number does.
    if "nan" in (text := "\n".join(lines)).lower():
        lines = re.sub(r"(?i)\bnan\b", "0", text).split("\n")
    filled = list(islice(filter(NUMERIC_LINE.match, lines), MAX_LINES))
    if len(lines) > MAX_LINES and not any(map(is_value, filled)) and len(filled) < PROBED_LINES:
        filled, lines = ["0"], [*lines, "0"]  # One column that begins with a long hole.
    probed = filled[len(filled) // 2 :][:PROBED_LINES]
    if not probed:
        raise InputError("there are no numbers in it. Export the waveform as a column of samples.", place=path)
    layout = _layout(lines, probed, find_separator("\n".join(probed)), path)
    if layout.separator == "," and len(layout.names) == 2 and _is_decimal_commas(layout, lines):
        layout = _layout(lines, probed, ONE_COLUMN, path)
    return layout


def column_spellings(columns: Sequence[Sequence[str]], names: Sequence[str]) -> dict[int, Spelling]:
    """The spelling of each column that holds values, or may further down, by its place in the row."""
    spellings = {}
    for place, cells in enumerate(columns):
        probed = [cell for cell in cells if not is_missing(cell)]
        values = sum(map(is_value, probed))
        may_follow = not probed and (names[place] or any(cells) or len(columns) == 1)
        if values > len(probed) / 2 or may_follow or _names_data([names[place]]):
            spellings[place] = spelling_of(cells)
    return spellings


def _layout(lines: Sequence[str], probed: Sequence[str], separator: str, path: Source) -> Layout:
    rows = [split(line, separator) for line in probed]
    width = Counter(map(len, rows)).most_common(1)[0][0]
    if width == 1 and separator != ONE_COLUMN:
        return _layout(lines, probed, ONE_COLUMN, path)
    rows = [row for row in rows if len(row) == width]
    valued = [place for place in range(width) if any(is_value(row[place]) for row in rows)]
    above: list[str] = []
    start, run = 0, 0
    for number, line in enumerate(lines):
        cells = split(line, separator)
        present = [cells[place] for place in valued if place < len(cells) and not is_missing(cells[place])]
        if present and all(map(is_value, present)) and len(cells) > valued[-1] and not is_comment(line):
            run += 1
        elif not all(is_missing(cell) or is_value(cell) for cell in cells) or (above and not run and "-" in cells):
            # A number or two among the title lines, such as a serial number, are not yet the samples.
            if run and not _names_data(cells):
                continue
            above, start, run = [*above[1 - MAX_HEADER_LINES :], line], number + 1, 0
        if run > 2:
            break
    if not run:
        raise InputError("no column of numbers was found. Export the waveform as a column of samples.", place=path)
    if len(above) > 1 and _is_faulty_row(above[-1], above[-2], separator, width):
        above, start = above[:-1], start - 1
    names, units, last_names = _header(above, separator, rows[0])
    if start == 0 and width > 1 and split(lines[0], separator) == [*map(str, range(width))]:
        start = 1  # pandas numbers the columns that have no name.
    # An empty line or two under a title are spacing; under the header of one column they are missing samples.
    if start and not (_names_data(names) and " " not in labels.without_unit(names[0])):
        start = next((number for number in range(start, len(lines))[:3] if lines[number].strip()), start)
    return Layout(separator, start, names, units, last_names)


def _header(above: Sequence[str], separator: str, row: Sequence[str]) -> tuple[Sequence[str], ...]:
    """Names, units and last names, from the text above the samples. A comment serves if nothing else does."""
    width, blank = len(row), [""] * len(row)
    used = max((place for place, cell in enumerate(row) if cell), default=0) + 1
    plain: list[list[str]] = []
    commented: list[list[str]] = []
    for line in above:
        text = line.lstrip("#%/ ")
        cells = split(re.sub(r" (?=[(\[])", "", text) if separator == " " else text, separator)
        if len(cells) == used - 1 > 0 and not is_comment(line) and (used > 2 or separator == " "):
            cells = ["", *cells]  # R leaves the row numbers unnamed, and a space splits a date from its time.
        is_sentence = width == 1 and (len(text.split()) > 4 or re.search(r"[:=,;]", text))
        is_title = is_sentence or (width > 2 and sum(map(bool, cells)) < 2) or SETTING.search(line)
        has_values = any(map(is_value, cells)) and not (line is above[-1] and _names_data(cells))
        if len(cells) >= used and not is_title and not has_values:
            (commented if is_comment(line) else plain).append((cells + blank)[:width])
    rows = plain or commented

    def score(header: Header) -> float:
        """The last row of known names, or else the last that is not units."""
        is_known = width > 1 and _names_data([name for name in header.names if not UNIT.fullmatch(name)])
        return 0 if header.line and _is_units(header.names) else 1 + header.line + len(rows) * is_known

    header = find_header(rows, score, is_data=lambda cells: not _is_units(cells))
    if header is None:
        return blank, blank, blank
    units = rows[-1] if header.body < len(rows) and _is_units(rows[-1]) else header.units
    return header.names, units, header.names if _is_units(rows[-1]) else rows[-1]


def _names_data(cells: Sequence[str]) -> bool:
    names = [cell for cell in cells if not is_value(cell)]
    return any(labels.signal_kind(name) or labels.names_time(name) or labels.names_readings(name) for name in names)


def _is_faulty_row(line: str, previous: str, separator: str, width: int) -> bool:
    """Whether the last line of text is the first row of samples, spoilt, as it follows what is plainly the header."""
    header = split(previous, separator)
    is_header = _names_data(header) and len(header) == width and (width > 1 or len(previous.split()) == 1)
    has_value = any(map(is_value, split(line, separator))) if width > 1 else re.search(r"\d[\d.,]|\b0", line)
    return (
        is_header
        and bool(has_value)
        and not (is_comment(line) or SETTING.search(line) or _names_data(split(line, separator)))
    )


def _is_units(cells: Sequence[str]) -> bool:
    known = [cell.casefold() in labels.SECONDS_PER_UNIT or UNIT.fullmatch(cell) or cell == "-" for cell in cells]
    is_named = any(labels.signal_kind(cell) or re.fullmatch(r"CH ?\d+", cell) for cell in cells)
    is_timed = any(labels.names_time(cell) and not unit for cell, unit in zip(cells, known, strict=True))
    return any(known) and not (is_named or is_timed)


def _is_decimal_commas(layout: Layout, lines: Sequence[str]) -> bool:
    """Whether lines such as `512,25` are one number each, and not two columns of whole numbers."""
    if all(layout.names) and not is_comment(lines[layout.first_line - 1]):
        return False
    text = "\n".join(re.findall(r"(?m)^ *(?!0$)-?\d.*", "\n".join(lines[layout.first_line :])))
    text = re.sub(r"\A[^,\n]*:[^,\n]*\n", "", text)  # A start time.
    if not text or re.search(r'[:"]|,.*,|,\d*\.|,[- ]|,$', text, re.MULTILINE):
        return False
    if re.search(r",0\d|^-0,|^-?\d+$|,\d+[eE]", text, re.MULTILINE) or not re.search(r",\d\d", text):
        return True
    above = [line for line in lines[: layout.first_line] if line.strip() and not is_comment(line)]
    wholes = [int(match) for match in re.findall(r"^-?\d+(?=,)", text, re.MULTILINE)]
    return bool(above) and wholes != sorted(wholes)
