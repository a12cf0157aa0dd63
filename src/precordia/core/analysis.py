"""What the analysis of one recording gives, whatever its kind."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from precordia.core.arrays import Floats, Ints
from precordia.core.display import Displayed
from precordia.core.errors import InputError, Remedy
from precordia.core.signal import clock_text, is_dated

if TYPE_CHECKING:  # The readers use this module, and take less time than importing pandas does.
    import pandas as pd

# Below this share of its time, a usable recording is called partly usable.
MOSTLY_USABLE_SHARE = 0.8
LEAST_WINDOW_S, LEAST_STEP_S = 2.0, 0.1
# Overlapping windows are each measured, so the work grows with their summed length.
MOST_WINDOWS, MOST_WINDOWED_S = 1_000_000, 10_000_000
# A shorter last piece joins the window before it.
LEAST_TAIL_S = 1.0


@dataclass(frozen=True)
class Span:
    """A stretch of a recording that was set aside, and why."""

    start_s: float
    end_s: float
    reason: str


@dataclass(frozen=True)
class Quality:
    """Whether a recording can be used. `notes` lists repairs and choices made on the way."""

    usable: bool
    reason: str | None = None
    spans: tuple[Span, ...] = ()
    missing_share: float = 0.0
    notes: tuple[str, ...] = ()

    @property
    def joined_spans(self) -> list[Span]:
        """Spans that overlap as one, with all their reasons."""
        runs: list[tuple[float, float, tuple[str, ...]]] = []
        for span in sorted(self.spans, key=lambda span: span.start_s):
            overlaps = runs and span.start_s < runs[-1][1]
            start_s, end_s, reasons = runs.pop() if overlaps else (span.start_s, span.end_s, ())
            runs.append((start_s, max(end_s, span.end_s), tuple(dict.fromkeys((*reasons, span.reason)))))
        return [Span(start_s, end_s, ", ".join(reasons)) for start_s, end_s, reasons in runs]

    def usable_share(self, duration_s: float) -> float:
        if not self.usable:
            return 0.0
        flagged_s = sum(max(0.0, min(span.end_s, duration_s) - max(span.start_s, 0.0)) for span in self.joined_spans)
        return 1 - max(flagged_s / duration_s, self.missing_share)


@dataclass(frozen=True, eq=False)
class Windows:
    """The stretches of a recording that are measured one by one, from `start_s` up to `end_s`."""

    start_s: Floats
    end_s: Floats

    @classmethod
    def over(cls, duration_s: float, window_s: float, step_s: float | None = None) -> Windows:
        """Lay windows over a recording.

        Parameters
        ----------
        duration_s, window_s : float
            The recording's length, and each window's.
        step_s : float, optional
            From one window's start to the next. By default the windows tile the recording, and the last holds what
            is left. With another step, only whole windows are kept. There is always at least one.

        Examples
        --------
        >>> Windows.over(13, 8, 2).start_s.tolist()
        [0.0, 2.0, 4.0]
        """
        step_s = window_s if step_s is None else step_s
        for setting, value_s, least_s in (("window", window_s, LEAST_WINDOW_S), ("step", step_s, LEAST_STEP_S)):
            if not least_s <= value_s < math.inf:
                raise InputError(
                    f"A {setting} must be at least {least_s:g} s, not {value_s:g}.",
                    Remedy("Give another length in seconds", f"{setting}_s"),
                )
        tiled = step_s == window_s
        whole = 1 + math.floor((duration_s - window_s) / step_s + 1e-9)
        count = max(1, math.ceil((duration_s - LEAST_TAIL_S) / window_s) if tiled else whole)
        if count > MOST_WINDOWS or count * min(window_s, duration_s) > MOST_WINDOWED_S:
            raise InputError(
                f"That makes {count:,} windows of {window_s:g} s. The limit is {MOST_WINDOWS:,} windows, "
                f"and {MOST_WINDOWED_S:,} s in all.",
                Remedy("Give a longer step", "step_s"),
            )
        if count == 1:
            return cls(np.zeros(1), np.array([duration_s if tiled else min(window_s, duration_s)], float))
        start_s = (np.arange(count) * float(step_s)).round(9)
        return cls(start_s, np.append(start_s[1:], duration_s) if tiled else np.minimum(start_s + window_s, duration_s))

    def __len__(self) -> int:
        return len(self.start_s)

    @property
    def middle_s(self) -> Floats:
        return (self.start_s + self.end_s) / 2

    def members(self, times_s: Floats) -> tuple[Ints, Ints]:
        """Every pair of a window and an index of the sorted `times_s` that lies in it, in order of window."""
        first, stop = np.searchsorted(times_s, self.start_s), np.searchsorted(times_s, self.end_s)
        window = np.repeat(np.arange(len(self)), stop - first)
        return window, np.arange(len(window)) + (stop - np.cumsum(stop - first))[window]

    def table(self, columns: Mapping[str, Any], start_time: datetime | None = None) -> pd.DataFrame:
        """A row a window: `start_s`, `end_s`, `start_time` if the recording's is given, and then `columns`."""
        import pandas as pd

        bounds: dict[str, Any] = {"start_s": self.start_s, "end_s": self.end_s}
        if start_time is not None:
            times = clock_times(start_time, self.start_s)
            bounds["start_time"] = times if is_dated(start_time) else times.timetz
        return pd.DataFrame(bounds | dict(columns))


def clock_times(start_time: datetime, times_s: Floats) -> pd.DatetimeIndex:
    """Seconds from a recording's start as times on its clock, in its time zone if it has one."""
    import pandas as pd

    return (pd.Timestamp(start_time) + pd.to_timedelta(np.round(times_s * 1000), unit="ms")).as_unit("us")


@dataclass(frozen=True, eq=False, kw_only=True)
class Agreement:
    """A recording's beats against the R peaks of an ECG beside it. A figure that cannot be measured is NaN.

    `sensitivity` is the share of R peaks that have a beat, and `precision` the share of beats that have an R peak.
    `interval_error_ms` is the mean absolute error of the intervals, and `pulse_arrival_ms` the median time from R
    peak to beat. `pairs` has a row for each R peak, and `notes` says what was left out.
    """

    sensitivity: float = math.nan
    precision: float = math.nan
    interval_error_ms: float = math.nan
    pulse_arrival_ms: float = math.nan
    channel: str | None = None
    notes: tuple[str, ...] = ()
    pairs: pd.DataFrame = field(default_factory=lambda: import_module("pandas").DataFrame(), repr=False)

    @property
    def figures(self) -> dict[str, float]:
        names = ("sensitivity", "precision", "interval_error_ms", "pulse_arrival_ms")
        return {name: getattr(self, name) for name in names}

    def to_dict(self) -> dict[str, Any]:
        described = {"channel": self.channel, "n_r_peaks": len(self.pairs), "notes": list(self.notes)}
        return _nan_as_none(self.figures) | described


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Analysis(Displayed):
    """Features are NaN where they cannot be measured, and `unmeasured` says why."""

    kind: str
    duration_s: float
    quality: Quality
    features: Mapping[str, float]
    unmeasured: Mapping[str, str] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"<{self.kind.upper()} of {self.duration_s:g} s: {self.headline}>"

    @property
    def usable_share(self) -> float:
        """The share of the time that is neither missing nor in a flagged span, and 0 if the recording is unusable."""
        return self.quality.usable_share(self.duration_s)

    @property
    def tone(self) -> Literal["good", "mixed", "poor"]:
        if not self.quality.usable:
            return "poor"
        return "good" if self.usable_share >= MOSTLY_USABLE_SHARE else "mixed"

    @property
    def headline(self) -> str:
        """Whether the recording can be used, and how much of it."""
        if not self.quality.usable:
            return f"not usable: {self.quality.reason}"
        share = self.usable_share
        return f"{'usable' if share >= MOSTLY_USABLE_SHARE else 'partly usable'} ({share:.0%} of the time)"

    @property
    def conditions(self) -> dict[str, Any]:
        """Columns that say how it was recorded. Features are compared only between those alike in their flags."""
        return {}

    @property
    def classes(self) -> dict[str, str]:
        """The names of the measured features that number a class, such as Weber's C for 3."""
        return {}

    def summary_lines(self) -> list[str]:
        """What a terminal shows under the headline and the notes. A kind may give its own."""
        return _aligned(self.features, self.unmeasured) if self.quality.usable else []

    def to_dict(self) -> dict[str, Any]:
        """The form that `inspect --json` prints. Each kind adds its own keys."""
        return {
            "kind": self.kind,
            "duration_s": self.duration_s,
            "usable": self.quality.usable,
            "usable_share": self.usable_share,
            "headline": self.headline,
            "tone": self.tone,
            "reason": self.quality.reason,
            "features": _nan_as_none(self.features),
            "unmeasured": dict(self.unmeasured),
            "missing_share": self.quality.missing_share,
            "rejected_spans": [vars(span) for span in self.quality.spans],
            "notes": list(self.quality.notes),
        }


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class WaveformAnalysis(Analysis):
    """The analysis of a signal with beats. `start_time` is its file's clock, and `reference` its match with an ECG."""

    start_time: datetime | None = None
    reference: Agreement | None = None

    @property
    def start_text(self) -> str | None:
        return clock_text(self.start_time) if self.start_time else None

    @property
    def windows(self) -> pd.DataFrame:
        """A row a window, as `Windows.table` lays it out."""
        raise NotImplementedError

    def summary_lines(self) -> list[str]:
        if self.reference is None:
            return super().summary_lines()
        notes = [f"  Note: {note}" for note in self.reference.notes]
        why = dict.fromkeys(self.reference.figures, "see the note") if notes else {}
        figures = [f"  {line}" for line in _aligned(self.reference.figures, why, width=32)]
        return [*super().summary_lines(), f"Against {len(self.reference.pairs)} R peaks of the ECG:", *notes, *figures]

    def to_dict(self) -> dict[str, Any]:
        windows = self.windows
        if "start_time" in windows:
            windows = windows.assign(start_time=[time.isoformat() for time in windows["start_time"]])
        return super().to_dict() | {
            "start_time": clock_text(self.start_time, "T", "auto") if self.start_time else None,
            "windows": windows.astype(object).where(windows.notna(), None).to_dict("records"),
            "reference": self.reference.to_dict() if self.reference else None,
        }


def _nan_as_none(values: Mapping[str, float]) -> dict[str, Any]:
    return {name: float(value) if math.isfinite(value) else None for name, value in values.items()}


def _aligned(values: Mapping[str, float], unmeasured: Mapping[str, str], width: int = 34) -> list[str]:
    return [
        f"{name:<{width}} "
        + (f"{value:.5g}" if math.isfinite(value) else f"not measured: {unmeasured.get(name, 'no data')}")
        for name, value in values.items()
    ]
