"""Dates and clock times in every file: as seconds on one axis, and as the moments that they stand for."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta, timezone, tzinfo
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
from dateutil import parser

from precordia.core.arrays import Floats
from precordia.core.signal import NO_DATE
from precordia.io.numbers import NumberFormat

DAY_S = 86_400.0
MAX_STAMP_CHARS = 64
EPOCH = datetime(1970, 1, 1)
# When a clock without a date starts again (mm:ss, 12 hours, 24 hours), and the longest pause believed across that.
CLOCK_TURNS_S = {3600.0: 60.0, DAY_S / 2: 60.0, DAY_S: 36_000.0}
CLOCK = (
    r"(?:(?P<hours>\d+):)?(?P<minutes>\d+):(?P<seconds>\d\d?)(?:[.,:](?P<fraction>\d+))?\s*(?P<half>[AaPp]\.?[Mm]\.?)?"
)
STAMP = rf"^(?P<before>.*?){CLOCK}(?P<after>.*)$"
DATE = re.compile(
    r"\d{1,4}([-/.])(?:\d\d?|[^\W\d_]{3,9})\1\d{2,4}(?![\d.])"
    r"|\d\d?\.? [^\W\d_]{3,9}\.?,? \d{4}|[A-Za-z]{3,9}\.? \d\d?,? \d{4}"
)
ISO_STAMP = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?(?P<zone>Z|[-+][\d:]+)?")
# As dateutil's (dayfirst, yearfirst).
DAY_FIRST, MONTH_FIRST, YEAR_FIRST = (True, False), (False, False), (False, True)
# What spreadsheets in German, French, Spanish, Italian, Portuguese and Dutch write, where it is not the English.
OTHER_MONTHS = (
    "ene gen janv|fev fév févr|mär mrz mrt mars|abr avr|mai mag mei|giu juin|lug juil|ago août|set|okt ott out||"
    "dez dic déc"
)


class _Names(parser.parserinfo):
    def __init__(self) -> None:
        others = (names.split() for names in OTHER_MONTHS.split("|"))
        self.MONTHS = [(*english, *more) for english, more in zip(parser.parserinfo.MONTHS, others, strict=True)]
        super().__init__()


NAMES = _Names()


class Calendar:
    """Reads a column of dates, clock times or both, block by block, as seconds since its first midnight.

    Whether 01/02 is in January or February stays open until a second date tells: the order that makes it follow
    the first most closely is taken.

    Parameters
    ----------
    origin
        The moment of second 0, for a column that already holds numbers.
    """

    def __init__(self, origin: datetime | None = None) -> None:
        self._origin, self._first_stamp = origin, ""
        self._first_day: str | None = None
        self._orders = [DAY_FIRST, MONTH_FIRST, YEAR_FIRST]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Calendar) and vars(self) == vars(other)

    @property
    def origin(self) -> datetime | None:
        """The moment of second 0, or None if the column has no date."""
        return self._origin or _midnight(self._first_day or "", self._orders[0])

    @property
    def has_hours(self) -> bool:
        return self.origin is not None or bool(re.search(r"\d:\d\d?:\d", self._first_stamp))

    @property
    def has_dates_only(self) -> bool:
        return bool(self._first_stamp) and ":" not in self._first_stamp

    @property
    def doubt(self) -> str | None:
        """A sentence on the order of day and month, if the dates so far leave it open."""
        # A short year in front is believed only once the other orders are ruled out.
        orders = [order for order in self._orders if order != YEAR_FIRST] or self._orders
        first, *others = (_midnight(self._first_day or "", order) for order in orders)
        other = next((day for day in others if day != first), None)
        if first is None or other is None:
            return None
        return (
            f"The date in '{self._first_stamp}' could be {first.day} {first:%B %Y} or {other.day} {other:%B %Y}, so "
            f"only times of day are given. Write dates as {first:%Y-%m-%d} to settle it."
        )

    def moment(self, seconds: float) -> datetime | None:
        """The moment of a stamp: None without a date, and a time of day alone where the date is in `doubt`."""
        if (origin := self.origin) is None or not math.isfinite(seconds):
            return None
        return later(NO_DATE.replace(tzinfo=origin.tzinfo) if self.doubt else origin, seconds)

    def seconds(self, cells: pa.Array | pa.ChunkedArray) -> Floats:
        """NaN for nulls, and for cells that are no date or time like the first."""
        import pyarrow.compute as pc

        first = next((cell.as_py() for cell in cells if cell.is_valid), None)
        if first is None:
            return np.full(len(cells), np.nan)
        self._first_stamp = self._first_stamp or first
        if iso := ISO_STAMP.fullmatch(first):
            with suppress(pa.ArrowInvalid):
                moments = cells.cast(pa.timestamp("ns", iso["zone"] and "UTC"))
                self._days_s([f"{first[:10]} 0:00 {iso['zone'] or ''}"])
                if origin := self.origin:
                    return to_floats(pc.subtract(moments, pa.scalar(origin, moments.type)))
        if ending := re.fullmatch(r"(.*\d:\d\d:)\d\d([.,]\d+)?", first, re.ASCII):
            # Stamps share all but their seconds with many others, and that part is read once.
            with suppress(pa.ArrowInvalid):
                texts, width = cells.cast(pa.binary()), len(ending[1].encode())
                minutes, seconds = pc.binary_slice(texts, 0, width), pc.binary_slice(texts, width, MAX_STAMP_CHARS)
                spellings = pc.unique(minutes).drop_null()
                if pc.all(pc.ends_with(spellings, ":")).as_py():
                    seconds = pc.replace_substring(seconds, ",", ".") if "," in first[-10:] else seconds
                    seconds_s = to_floats(seconds.cast(pa.string()))
                    minutes_s = pa.array(
                        self._by_parts(pa.array([f"{text.decode()}00" for text in spellings.to_pylist()]))
                    )
                    return to_floats(minutes_s.take(pc.index_in(minutes, spellings))) + seconds_s
        return self._by_parts(cells)

    def _by_parts(self, cells: pa.Array | pa.ChunkedArray) -> Floats:
        import pyarrow.compute as pc

        if ":" in self._first_stamp:
            parts = pc.extract_regex(cells, STAMP)
            before, *clock, after = (pc.struct_field(parts, place) for place in range(7))
            days, clock_s = pc.binary_join_element_wise(before, after, " 0:00 "), self._clock_s(*clock)
        else:
            days, clock_s = cells, np.zeros(len(cells))
        spellings = pc.unique(days).drop_null()
        days_s = pa.array(self._days_s(spellings.to_pylist()), pa.float64())
        return to_floats(days_s.take(pc.index_in(days, spellings))) + clock_s

    def _clock_s(self, *parts: pa.Array) -> Floats:
        import pyarrow.compute as pc

        *whole, fraction, half = parts
        hour, minute, second = (to_floats(pc.utf8_lpad(part, 1, "0")) for part in whole)
        second = second + to_floats(pc.binary_join_element_wise("0", pc.utf8_rpad(fraction, 1, "0"), "."))
        is_pm = to_floats(pc.starts_with(half, "p", ignore_case=True))
        return _shown_s(re.search(CLOCK, self._first_stamp), hour, minute, second, is_pm)

    def _days_s(self, days: list[str]) -> list[float]:
        if self._first_day is None and days:
            self._first_day = days[0]
            if re.match(r"\W*\d{4}", days[0]):
                self._orders = [YEAR_FIRST]
            elif re.search(r"\d\.\d\d?\.\d{4}", days[0]):
                self._orders = [DAY_FIRST]
        return [self._day_s(day) for day in days]

    def _day_s(self, day: str) -> float:
        if counted := re.match(r"(\d+) days?\b", day):  # A duration, as pandas writes it.
            return int(counted[1]) * DAY_S
        if day == self._first_day:
            return 0.0
        steps_s = {}
        for order in self._orders:
            first, then = _midnight(self._first_day or "", order), _midnight(day, order)
            if first and then and (first.tzinfo is None) == (then.tzinfo is None):
                steps_s[order] = (then - first).total_seconds()
        if not steps_s:
            return math.nan if re.search(r"\d.*0:00|0:00.*\d", day) or "0:00" not in day else 0.0
        step_s = min(steps_s.values(), key=lambda step_s: (step_s < 0, abs(step_s)))
        self._orders = [order for order in steps_s if steps_s[order] == step_s]
        return step_s


def is_stamp(text: str) -> bool:
    """A clock time with at most a date, a weekday and a zone around it, unlike a title that mentions a time."""
    if ":" not in text or len(text) > MAX_STAMP_CHARS or not re.search(r"\d:\d\d", text):
        return False
    return all(
        NAMES.month(word) or NAMES.weekday(word) is not None or word in ("days", "CEST")
        for word in re.findall(r"[^\W\d_]{4,}", text)
    )


def unix_unit_s(number: float) -> float | None:
    """The unit in which a number is a Unix time from 2001 to 2033, a span so short that no two units overlap."""
    return next((unit_s for unit_s in (1.0, 1e-3, 1e-6, 1e-9) if 1e9 <= number * unit_s < 2e9), None)


def unpacked_s(stamps: Floats) -> Floats:
    """Numbers of the form YYYYMMDDhhmmss.f as seconds since 1970; NaN where the digits are no date."""
    import pandas as pd

    minutes, which = np.unique(np.nan_to_num(stamps) // 100, return_inverse=True)
    moments = pd.to_datetime([f"{minute:.0f}" for minute in minutes], format="%Y%m%d%H%M", errors="coerce")
    return (moments - EPOCH).total_seconds().to_numpy()[which] + stamps % 100


def read_moment(text: str) -> tuple[datetime | None, str | None]:
    """One date and time, or Unix time; and a sentence if the order of day and month is open."""
    text = re.sub(r"^(20\d\d)(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)$", r"\1-\2-\3 \4:\5:\6", text)
    number = NumberFormat().parse(text)
    if number is not None:
        unit_s = unix_unit_s(number)
        return datetime.fromtimestamp(number * unit_s, UTC) if unit_s else None, None
    calendar = Calendar()
    (seconds,) = calendar.seconds(pa.array([text]))
    return calendar.moment(seconds), calendar.doubt


def later(moment: datetime, seconds: float) -> datetime:
    """To the millisecond: what the arithmetic leaves beyond that is noise."""
    return moment + timedelta(milliseconds=round(1000 * seconds))


def clock_s(cell: object) -> float:
    """The seconds that one cell's clock shows, or NaN. A date beside it is ignored.

    Parameters
    ----------
    cell
        Text such as `1:02:03`, `-0:30` or `02:03,5`, or a spreadsheet's time or duration.
    """
    if isinstance(cell, timedelta):
        return cell.total_seconds()
    if isinstance(cell, time | datetime):
        return 3600 * cell.hour + 60 * cell.minute + cell.second + cell.microsecond / 1e6
    match = re.match(STAMP, cell.strip(), re.ASCII) if isinstance(cell, str) and is_stamp(cell) else None
    if match is None:
        return math.nan
    hour, minute, second = (float(match[part] or 0) for part in ("hours", "minutes", "seconds"))
    second += float(f"0.{match['fraction'] or 0}")
    seconds = _shown_s(match, hour, minute, second, (match["half"] or "").lower().startswith("p"))
    return -seconds if match["before"] == "-" else seconds


def _shown_s(form: re.Match[str] | None, hour: Any, minute: Any, second: Any, is_pm: Any) -> Any:
    """The seconds on one clock or on arrays of them, whose parts were matched as in `form`."""
    if form and not form["hours"] and (form["half"] or DATE.search(form.string)):
        hour, minute, second = minute, second, 0  # Beside a date or PM, 10:30 is hours and minutes.
    if form and form["half"]:
        hour = hour % 12 + 12 * is_pm
    return 3600 * hour + 60 * minute + second


def clock_turns_s(steps_s: Floats, turns_s: Mapping[float, float] = CLOCK_TURNS_S) -> Floats:
    """What to add to each step of a clock that starts again at the hour, at noon or at midnight; otherwise 0.

    Parameters
    ----------
    steps_s
        The differences between successive stamps.
    turns_s
        The length of each turn of the clock, and the longest pause believed across it.
    """
    added_s = np.zeros(len(steps_s))
    for turn_s, pause_s in turns_s.items():
        added_s[(steps_s >= -turn_s) & (steps_s < pause_s - turn_s)] = turn_s
    return added_s


def to_floats(column: pa.Array | pa.ChunkedArray) -> Floats:
    """An Arrow column as float64 with NaN for nulls. Times are in seconds."""
    scale = 1.0
    if pa.types.is_temporal(column.type):
        scale = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}[column.type.unit]
        column = column.cast(pa.int64() if column.type.bit_width == 64 else pa.int32())
    if column.type != pa.float64():
        column = column.cast(pa.float64(), safe=False)
    values = column.to_numpy(zero_copy_only=False)
    return values if scale == 1 else values / scale


@lru_cache(maxsize=256)
def _midnight(day: str, order: tuple[bool, bool]) -> datetime | None:
    """`day` is a stamp whose clock time was set to 0:00."""
    if not re.search(r"\d", day.replace("0:00", "", 1)) or " day" in day:
        return None
    # dateutil reads GMT+1 as POSIX does, an hour behind.
    text = re.sub(r"[\[\]'\"_]|日|(?<=\d)[T-](?= 0:00)|(GMT|UTC)(?=[-+])", " ", re.sub("[年月]", "-", day))
    try:
        return parser.parse(text, NAMES, default=NO_DATE, dayfirst=order[0], yearfirst=order[1], tzinfos=_zone)
    except (ValueError, OverflowError):
        return None


def _zone(name: str | None, offset_s: int | None) -> tzinfo | None:
    """A name such as CST stands for several zones, so only an offset counts."""
    return None if offset_s is None else timezone(timedelta(seconds=offset_s)) if offset_s else UTC
