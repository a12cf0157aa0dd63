"""What tells a patient's visits apart, and which of them came first."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from precordia.clinical.cells import Cells, is_blank, text_of
from precordia.clinical.dates import day_of, days_since_1970
from precordia.clinical.levels import level_key
from precordia.clinical.names import NUMBERED, columns_with_role, read_header, words_of
from precordia.clinical.patients import id_key, rows_by_number
from precordia.clinical.units import name_key
from precordia.core.arrays import Floats, Ints
from precordia.io.numbers import NumberFormat

# These are the visit only where they differ between one patient's rows. The likeliest come first.
VISIT_LIKE_NAMES = (
    *(
        word + ending
        for word in ("period", "wave", "session", "exam", "examination", "encounter", "followup", "occasion", "round")
        for ending in NUMBERED
    ),
    *("eventname", "visittype", "assessment", "cycle", "phase", "prepost", "test", "admission", "hadmid"),
    *("besuch", "visite", "zeitpunkt", "messzeitpunkt", "redcaprepeatinstance", "visitmonth", "fumonth"),
    *("year", "years", "month", "months", "week", "weeks", "day", "days", "time"),
)
SPAN_NAMES = ("years", "months", "weeks", "days", "time")
REPEAT_WORDS = frozenset(
    {"clip", "segment", "window", "epoch", "rep", "repeat", "replicate", "reading", "trial", "side", "arm", "beat"}
    | {"file", "record", "recording", "sample", "measurement", "channel", "row", "index"}
)
LATER = re.compile(
    r"\b(post\w*|after|nach\w*|follow\w*|fu|final|last|end\w*|exit|discharge|entlassung|terminat\w*|mid\w*|interim)\b"
)
BASELINE = re.compile(r"\b(baseline|bl)\b")
ENTRY = re.compile(r"\b(screen\w*|enrol\w*|consent|inclusion|einschluss)\b")
START = re.compile(r"\b(pre\w*|before|vor\w*|initial|first|index|admission|aufnahme|start|random\w*|intake)\b")
DAYS = {"d": 1.0, "t": 1.0, "w": 7.0, "m": 30.4, "y": 365.25, "j": 365.25}
SPAN = r"(d|days?|tage?|w|wk|weeks?|wochen?|m|mo|months?|monate?|y|yr|years?|jahre?)"
INTERVAL = re.compile(rf"\b{SPAN} ?(\d+)\b|\b(\d+) ?{SPAN}\b")
TIME_OF_DAY = re.compile(r"[ T](\d\d?):(\d\d)")
SAME_VISIT_MINUTES = 60


def find_visit_column(cells: Mapping[str, Cells], patient: Ints, taken: Sequence[str]) -> str | None:
    """The column that tells a patient's rows apart in time: by its name, its dates, or by counting those rows."""
    free = {name: column for name, column in cells.items() if name not in taken}
    named = columns_with_role(free, "visit")
    if patient.max() + 1 == len(patient):
        return next(iter(named), None)
    for name in _time_columns(free):
        if _n_pairs(patient, names := visit_names(cells[name], patient)) > patient.max() + 1:
            # In pairs of rows, as of eyes or endpoints, a span that keeps no schedule may be that of follow-up.
            is_doubtful = name_key(name) in SPAN_NAMES and np.bincount(patient).max() == 2 and len(set(names)) > 12
            return (is_doubtful and _row_counter(free, patient)) or name
    return _row_counter(free, patient) or next(iter(named), None)


def speaks_of_time(name: str, cells: Cells) -> bool:
    """Whether a column's name or values show that it tells visits apart, and not treatments or sides."""
    return bool(_time_columns({name: cells})) or any(_is_time(text_of(cell)) for cell in cells.distinct[:100])


def names_from_any_column(cells: Mapping[str, Cells], patient: Ints) -> list[str] | None:
    """Visit names from every column that speaks of time, so that no other patient's rows decide which is used."""
    named = [visit_names(cells[name], patient) for name in columns_with_role(cells, "visit")[:1]]
    if patient.max() + 1 == len(patient):
        return next(iter(named), None)
    by_name = [visit_names(cells[name], patient) for name in _time_columns(cells, by_content=False)]
    others = [visit_names(column, patient) for column in cells.values() if not column.is_numeric]
    by_cell = [[text if _is_time(text) else "" for text in texts] for texts in others if any(map(_is_time, set(texts)))]
    names = list(named[0]) if named else [""] * len(patient)
    for rows in rows_by_number(patient):
        for texts in (*by_name, *by_cell) if len(rows) > 1 else ():
            if len({(names[row], level_key(texts[row])) for row in rows}) > len({names[row] for row in rows}):
                for row in rows:
                    names[row] = f"{names[row]} {texts[row]}".strip()
    return names if any(names) else None


def visit_names(cells: Cells, patient: Ints, as_written: bool = False) -> list[str]:
    """Rows within an hour of each other are one visit, and so are a patient's enrolment and baseline."""
    names = ["" if is_blank(cell) else text_of(cell) for cell in cells.to_list()]
    distinct = set(names)
    if as_written or not any(TIME_OF_DAY.search(name) or ENTRY.search(_words(name)) for name in distinct):
        return names
    for rows in rows_by_number(patient):
        written = sorted({names[row] for row in rows}, key=lambda name: (day_of(name) or "", _minutes(name), name))
        baseline = next((name for name in written if _stage(name) == 0), None)
        joined, previous = dict[str, str](), ""
        for name in written:
            is_soon = (
                day_of(name)
                and day_of(name) == day_of(previous)
                and _minutes(name) - _minutes(previous) <= SAME_VISIT_MINUTES
            )
            joined[name], previous = (
                joined[previous] if is_soon else baseline if baseline and _stage(name) == 1 else name,
                name,
            )
        for row in rows:
            names[row] = joined[names[row]]
    return names


def row_dates(cells: Mapping[str, Cells], patient: Ints) -> list[str] | None:
    """Each row's date, from a column of them that moves within patients, or from one of years and one of months."""
    for column in cells.values():
        if _holds_dates(column) and _n_pairs(patient, texts := visit_names(column, patient, True)) > patient.max() + 1:
            return texts
    keys = {name_key(name): column for name, column in cells.items()}
    if not {"year", "month"} <= keys.keys():
        return None
    parts = [
        visit_names(keys[key], patient, True) if key in keys else ["1"] * len(patient)
        for key in ("year", "month", "day")
    ]
    dates = ["-".join(part) for part in zip(*parts, strict=True)]
    return dates if all(map(day_of, dates)) else None


def visit_times(names: Sequence[str], dates: Sequence[str] | None, person: Ints, place: str) -> Floats | None:
    """Numbers that put each person's visits in order, or None where nothing proves which came first."""
    given, is_blank_name = sorted(set(names) - {""}), np.array([not name for name in names])
    if dates is not None and all(dates):
        return days_since_1970(dates, place)
    if given and all(map(day_of, given)):
        times = days_since_1970(names, place)
    elif (rank := _ranks(given) or _as_listed(names, person)) is not None:
        times = np.array([rank.get(name, np.nan) for name in names], dtype=float)
    else:
        return None
    # Where most people have a row with no name, that is their main form. Otherwise a name was merely left out.
    is_main_form = len(np.unique(person[is_blank_name])) > len(np.unique(person)) / 2
    return np.where(np.isnan(times), -np.inf if is_main_form else np.inf, times)


def _time_columns(cells: Mapping[str, Cells], by_content: bool = True) -> list[str]:
    keys = {name_key(name): name for name in cells}
    likely = [keys[key] for key in VISIT_LIKE_NAMES if key in keys]
    dated = [name for name in cells if by_content and _holds_dates(cells[name])]
    return [*columns_with_role(cells, "visit"), *dated[:1] * ("year" in keys), *likely, *dated]


def _row_counter(cells: Mapping[str, Cells], patient: Ints) -> str | None:
    """A column with a value of its own for each of a patient's rows, as a schedule or a stay's id has.

    Where only it and the recordings differ, or it is named as a clip or a reading is, it counts repeats.
    """
    n_patients, n_rows, most = patient.max() + 1, len(patient), np.bincount(patient).max()
    if n_rows - n_patients < 5:
        return None
    counters, n_varying = [], 0
    for name, column in cells.items():
        texts = visit_names(column, patient, True)
        n_pairs, distinct = _n_pairs(patient, texts), set(texts) - {""}
        n_varying += n_pairs > n_patients
        header, words = read_header(name), words_of(name)
        is_schedule = len(distinct) <= 2 * most or (words[-1:] == ["id"] and len(distinct) == n_rows)
        if (
            n_pairs - n_patients >= 0.95 * (n_rows - n_patients)
            and is_schedule
            and not (header.quantity or header.role)
        ):
            is_timed = any(map(_is_time, distinct))
            if is_timed or REPEAT_WORDS.isdisjoint(words):
                counters.append((not is_timed, name))
    is_plain, best = min(counters, default=(True, None))
    return best if not is_plain or n_varying > len(counters) else None


def _n_pairs(patient: Ints, names: Sequence[str]) -> int:
    return len(set(zip(patient.tolist(), names, strict=True)))


def _holds_dates(cells: Cells) -> bool:
    sample = [] if cells.is_numeric else cells.at(np.arange(min(len(cells.values), 100)))
    texts = [text_of(cell) for cell in sample if not is_blank(cell)]
    return bool(texts) and all(map(day_of, texts))


def _words(name: str) -> str:
    return re.sub(r" arm \d+$", "", " ".join(words_of(name)))


def _minutes(name: str) -> int:
    return 60 * int(match[1]) + int(match[2]) if (match := TIME_OF_DAY.search(name)) else 0


def _days(name: str) -> float | None:
    interval = INTERVAL.search(_words(name))
    return interval and DAYS[(interval[1] or interval[4])[0]] * int(interval[2] or interval[3])


def _stage(name: str) -> int:
    """0 for a baseline, 1 for enrolment, 2 for another start, 3 for a name that says nothing, 4 for what follows."""
    words, days = _words(name), _days(name)
    if days or LATER.search(words):
        return 4
    return next(
        (stage for stage, early in enumerate((BASELINE, ENTRY, START)) if early.search(words)), 2 if days == 0 else 3
    )


def _is_time(text: str) -> bool:
    return len(text) < 40 and bool(day_of(text) or (text and _stage(text) != 3))


def _ranks(names: Sequence[str]) -> dict[str, float] | None:
    numbers = [NumberFormat().parse(name) for name in names]
    if None not in numbers:
        return dict(zip(names, numbers, strict=True))  # type: ignore[arg-type]
    ordered = sorted(names, key=lambda name: (_stage(name), _days(name) or np.inf, id_key(name)))
    earliest = [name for name in ordered if _stage(name) == _stage(ordered[0])]
    # The earliest names must be one, or differ only in a number.
    is_proven = len({re.sub(r"\d+", "", _words(name)) for name in earliest}) == 1 or all(map(_days, earliest))
    return {name: float(rank) for rank, name in enumerate(ordered)} if is_proven else None


def _as_listed(names: Sequence[str], person: Ints) -> dict[str, float] | None:
    """The order of the rows, if it is the same for everyone and not merely that of the alphabet."""
    listed = [[names[row] for row in rows] for rows in rows_by_number(person)]
    fullest = max(listed, key=len)
    rank = {name: float(place) for place, name in enumerate(fullest)}
    is_shared = all(set(visits) <= rank.keys() and visits == sorted(visits, key=rank.__getitem__) for visits in listed)
    return rank if is_shared and len(listed) >= 10 and fullest != sorted(fullest, key=str.casefold) else None
