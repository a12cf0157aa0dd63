"""What a cell of text holds, and a column of such cells as numbers."""

import re
from collections.abc import Sequence
from functools import cache

import numpy as np
import pyarrow as pa

from precordia.core.arrays import Floats
from precordia.io.numbers import NumberFormat, is_numeral
from precordia.io.times import DATE, Calendar, is_stamp

SPREADSHEET_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!")
MISSING = ("", "nan", "na", "n/a", "null", "none", "nat", "?", "-", "--", ".", *SPREADSHEET_ERRORS)
# In any language they are in capitals, and end in ! or ?, but for #N/A. LibreOffice also numbers them.
SPREADSHEET_ERROR = re.compile(
    r"(?:#[^\sa-z#,;|]{1,20}[!?]|#\w/\w|#(?:NV|YOK|HIÁNYZIK|NENÍ_K_DISPOZICI|NEDOSTUPNÝ)|(?:Err|Fehler):5\d\d"
    rf"|(?i:{'|'.join(map(re.escape, SPREADSHEET_ERRORS))}))"
)
NOT_FINITE = ("inf", "-inf", "+inf", "infinity", "-infinity", "-nan")

Spelling = NumberFormat | Calendar


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING or SPREADSHEET_ERROR.fullmatch(cell) is not None


def is_value(cell: str) -> bool:
    """A number, a date or a clock time."""
    return is_numeral(cell) or is_stamp(cell) or cell.lower() in NOT_FINITE or DATE.fullmatch(cell) is not None


def spelling_of(cells: Sequence[str]) -> Spelling:
    """How a column writes its values: as dates or clock times, or as numbers with certain marks."""
    first = next(filter(is_value, cells), "")
    return Calendar() if is_stamp(first) or DATE.fullmatch(first) else NumberFormat.infer(cells)


def cell_values(cells: pa.Array | pa.ChunkedArray, spelling: Spelling) -> tuple[Floats, int | None]:
    """A column as numbers or seconds with NaN for the rest, and the first row that is neither a value nor missing."""
    import pyarrow.compute as pc

    if (
        isinstance(spelling, Calendar)
        and len(cells)
        and is_stamp(first := cells[0].as_py() or "")
        and first[0].isdigit()
    ):
        values = spelling.seconds(cells)  # Cleaning the cells takes longer than reading them, and is rarely needed.
        if np.count_nonzero(np.isnan(values)) == cells.null_count:
            return values, None
    cells = pc.utf8_trim(cells, " \t\u00a0\"'")
    if isinstance(spelling, Calendar):
        values = spelling.seconds(pc.if_else(pc.is_in(cells, pa.array(spellings_of_missing())), None, cells))
    else:
        values = spelling.parse_array(cells)
    rows = np.flatnonzero(np.isnan(values))
    excused = pc.is_in(pc.utf8_lower(cells.take(rows)), pa.array([*MISSING, *NOT_FINITE, None]))
    faulty = rows[~excused.to_numpy(zero_copy_only=False)]
    return values, next((int(row) for row in faulty if not is_missing(cells[row].as_py())), None)


@cache
def spellings_of_missing() -> list[str]:
    return [spelt for word in MISSING for spelt in {word, word.upper()}] + ["NaN", "NaT", "None"]
