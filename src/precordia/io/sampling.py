"""Columns to evenly sampled signals: their rate, their lost samples and their start."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from precordia.core.arrays import Floats
from precordia.core.errors import ChoiceNeededError, InputError, Remedy
from precordia.io import labels
from precordia.io.channels import readings_error
from precordia.io.contents import Blocks, Column, Contents, gather
from precordia.io.files import Source
from precordia.io.time_columns import MIN_RATE_HZ, Clock, find_clocks
from precordia.io.timeline import Survey, Timeline, evenly_sampled

# A device's nominal rate and its clock differ by less than this; 125 and 128 Hz differ by more.
RATE_TOLERANCE = 0.01


@dataclass(frozen=True)
class Samples:
    """Columns on one clock. `start_s` is the first sample's time stamp, if there are stamps."""

    values: dict[Column, Floats]
    rate_hz: float
    start_s: float | None
    start_time: datetime | None
    notes: list[str]


@dataclass(frozen=True)
class Sampler:
    """Reads an open file's columns as the `kind` of recording that a user asked for."""

    contents: Contents
    path: Source
    kind: str

    @property
    def columns(self) -> list[Column]:
        """All but those that repeat a sampling rate on every row."""
        return [column for column in self.contents.columns if not _holds_rate(column)]

    def stated_rate_hz(self, channel: Column) -> float | None:
        rates = [(c.name.replace(".", " "), float(c.head[0])) for c in self.contents.columns if _holds_rate(c)]
        if channel.rate_hz is not None or not rates:
            return channel.rate_hz
        return labels.rate_of(channel.name, rates, [column.name for column in self.columns])

    def read(self, channels: Sequence[Column], declared_hz: float | None, most: float = math.inf) -> Samples:
        """Channels of one length and rate, in one pass. Reading stops with the block that reaches `most` samples."""
        stated_hz = self.stated_rate_hz(channels[0])
        if stated_hz is not None:
            self._check_rate(stated_hz)
        expected_hz = declared_hz or stated_hz
        clocks = find_clocks(self.columns, channels[0], expected_hz, self.path)
        clock, arrays, timeline = self._tried(channels, clocks[0] if clocks else None, expected_hz, most)
        if not len(arrays[0]):
            raise InputError(f"it holds no samples of '{channels[0].name}'.", place=self.path)
        is_uneven = False
        if timeline and (timeline.is_sampled_unevenly(arrays) or timeline.may_hide_losses):
            if len(timeline.stamps_s) < len(arrays[0]):
                timeline = self._gathered(channels, clock, most, keeps_stamps=True)[1] or timeline
            if not (is_uneven := timeline.is_sampled_unevenly(arrays)):
                timeline = timeline.with_lost_packets(arrays[0], self.path)
        notes = list(dict.fromkeys(self.contents.notes))
        rate_hz = self._rate_hz(declared_hz, stated_hz, clock, timeline, notes)
        if not (clock and timeline):
            return Samples(dict(zip(channels, arrays, strict=True)), rate_hz, None, self.contents.start_time, notes)
        repairs: list[str] = []
        if _agree(rate_hz, timeline.rate_hz):
            timeline = timeline.as_sampled() if is_uneven else timeline
            for place in range(len(arrays)):
                arrays[place], repairs = evenly_sampled(arrays[place], timeline, rate_hz)
        # A sensor's own clock often counts from its start, and a phone's beside it gives the date.
        starts = [(clock, timeline.start_s), *((other, other.first_s) for other in clocks if other is not clock)]
        moments = (moment for other, start_s in starts if (moment := other.moment(start_s, self.contents.start_time)))
        start_time, doubt = next(moments, (self.contents.start_time, None))
        notes += [*repairs, *filter(None, [doubt])]
        return Samples(dict(zip(channels, arrays, strict=True)), rate_hz, timeline.start_s, start_time, notes)

    def _tried(
        self, channels: Sequence[Column], clock: Clock | None, expected_hz: float | None, most: float
    ) -> tuple[Clock | None, list[Floats], Timeline | None]:
        """A slow channel can pass for time in the first rows. It is dropped unless the rest bears that out."""
        if clock is None or not clock.is_guessed or (expected_hz and clock.keeps_pace_with(expected_hz)):
            return clock, *self._gathered(channels, clock, most)
        with suppress(InputError):
            arrays, timeline = self._gathered(channels, clock, most)
            if timeline and _bears_out(clock, timeline, expected_hz, clock.column is self.columns[0]):
                return clock, arrays, timeline
        return None, *self._gathered(channels, None, most)

    def _gathered(
        self, channels: Sequence[Column], clock: Clock | None, most: float, keeps_stamps: bool = False
    ) -> tuple[list[Floats], Timeline | None]:
        blocks = _excerpt(self.contents.read([*channels, *(clock.columns if clock else ())]), most)
        if clock is None:
            return gather(blocks, len(channels), self.path), None
        survey = Survey(self.path, clock.starts_again, keeps_stamps)

        def without_stamps() -> Blocks:
            for block in blocks:
                survey.add(clock.seconds(*block[len(channels) :]))
                yield block[: len(channels)]

        return gather(without_stamps(), len(channels), self.path), survey.timeline()

    def _rate_hz(
        self,
        declared_hz: float | None,
        stated_hz: float | None,
        clock: Clock | None,
        timeline: Timeline | None,
        notes: list[str],
    ) -> float:
        """The rate that the user, the file and its stamps agree on. If the file contradicts itself, the user's."""
        rate_hz = stated_hz or declared_hz
        claim = f"the file says {stated_hz:g} Hz" if stated_hz else f"{declared_hz or 0:g} Hz was declared"
        if clock and timeline and not (rate_hz and timeline.is_steady_at(rate_hz)):
            self._check_rate(timeline.rate_hz)
            stamps = f"the time stamps in '{clock.column.name}'"
            if rate_hz and not _agree(rate_hz, timeline.rate_hz):
                conflict = f"{claim}, but {stamps} give {timeline.rate_hz:g} Hz."
                rates_hz = [stated_hz, timeline.rate_hz] if stated_hz else [timeline.rate_hz]
                if not (declared_hz and any(_agree(declared_hz, rate_hz) for rate_hz in rates_hz)):
                    raise self._conflict(conflict, rates_hz)
                notes.append(f"T{conflict[1:]} The declared {declared_hz:g} Hz decided.")
                if not _agree(declared_hz, timeline.rate_hz):
                    return rate_hz
            notes.append(f"The rate, {timeline.rate_hz:g} Hz, is from {stamps}.")
            if not declared_hz or _agree(declared_hz, timeline.rate_hz):
                return timeline.rate_hz
        if stated_hz and declared_hz and not _agree(declared_hz, stated_hz):
            raise self._conflict(f"{declared_hz:g} Hz was declared, but {claim}.", [stated_hz])
        if rate_hz is None:
            unclear = [column.name for column in self.columns if labels.names_time(column.name) or column.calendar]
            cause = f", and '{unclear[0]}' is too coarse or has no unit, as 'time [ms]' would" if unclear else ""
            remedy = Remedy("Give its rate in Hz", "rate_hz", column=f"{self.kind}_rate_hz")
            raise ChoiceNeededError(f"the file does not say its sampling rate{cause}.", remedy, place=self.path)
        self._check_rate(rate_hz)
        return timeline.rate_hz if timeline and not timeline.is_steady_at(rate_hz) else rate_hz

    def _conflict(self, cause: str, rates_hz: Sequence[float]) -> ChoiceNeededError:
        action = "Give the right one" if len(rates_hz) > 1 else "Leave out the wrong one, or correct it"
        remedy = Remedy(action, "rate_hz", choices=tuple(f"{rate_hz:.9g}" for rate_hz in rates_hz))
        return ChoiceNeededError(cause, remedy, place=self.path)

    def _check_rate(self, rate_hz: float) -> None:
        if not (math.isfinite(rate_hz) and rate_hz > 0):
            raise InputError(
                f"it gives its sampling rate as {rate_hz:g} Hz. Correct that in the file.", place=self.path
            )
        if rate_hz < MIN_RATE_HZ:
            evidence = f"it has {rate_hz:.3g} values a second, and a pulse needs {MIN_RATE_HZ:g}"
            raise readings_error(self.path, self.kind, evidence)


def _agree(rate_hz: float, other_hz: float) -> bool:
    return abs(rate_hz / other_hz - 1) <= RATE_TOLERANCE


def _bears_out(clock: Clock, timeline: Timeline, expected_hz: float | None, is_first: bool) -> bool:
    """A column that does not say it is time needs two signs of it to give a rate, and three to contradict one."""
    is_nameless = labels.phrase(clock.column.name).rpartition(" ")[2] in ("", "x", "column", "row")
    return is_nameless + is_first + timeline.is_steady_at(timeline.rate_hz) >= (3 if expected_hz else 2)


def _excerpt(blocks: Iterable[Sequence[Floats]], most: float) -> Blocks:
    for block in blocks:
        yield block
        if (most := most - len(block[0])) <= 0:
            return


def _holds_rate(column: Column) -> bool:
    is_constant = len(column.head) > 0 and bool(np.all(column.head == column.head[0]))
    return labels.names_rate(column.name) and is_constant and not labels.names_readings(column.name)
