"""Works through a recording block by block, and joins what the blocks give."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from precordia.core.analysis import Span
from precordia.core.arrays import Floats
from precordia.core.errors import unknown_name
from precordia.core.recording import Recording
from precordia.core.signal import Signal
from precordia.dsp.blocks import blocks
from precordia.dsp.faults import FLAT, MISSING, looks_like_readings, not_a_signal
from precordia.dsp.gaps import merged, touches
from precordia.dsp.miscoding import decoded
from precordia.ppg.block_beats import BlockBeats, beats_of, rejected_spans
from precordia.ppg.movement import find_movement
from precordia.ppg.other_kinds import marks_of_kind, other_kind
from precordia.ppg.polarity import POLARITIES, Polarity
from precordia.ppg.steps import TWO_RHYTHMS
from precordia.ppg.timing import shows_variability, upstroke_centroids
from precordia.ppg.trace import MOVEMENT, Trace, trace_of

LEAST_RATE_HZ = 8.0
LEAST_DURATION_S = 1.0
BLOCK_S, MARGIN_S = 900.0, 25.0
MOST_BLOCK_SAMPLES = 2_000_000
# Two blocks may time the same beat a little differently, so both claim one this near their edge, and one is dropped.
EDGE_S = 0.04
# Noise passes for a pulse now and then. Beats must cover this share of the live signal or, if that is more than a
# minute, the smaller share.
LEAST_COVER, ENOUGH_S, LEAST_COVER_OF_LONG = 0.15, 60.0, 0.01
# Heart-rate readings swing with the breath, by a part of their level. The swings are about symmetric or, where one
# is only a few readings long, may lean upright. A camera's pulse has a like level, but is clearly inverted.
READINGS_SWING, SYMMETRIC_VOTE, FEW_SAMPLES, LEANING_VOTE = 0.6, 0.1, 15, 0.5
# A faint pulse is symmetric too, but a camera's red light stays above any heart rate that lasts.
HIGHEST_LASTING_BPM = 180

Columns = dict[str, np.ndarray]
# What intervals run between, what checks them, and what the recording's qualifier is counted from.
UNLISTED = ("time_s", "foot_s", "doubtful")
NO_BEATS: Columns = dict.fromkeys(("peak_s", "u_s", "time_s", "interval_ms", "quality"), np.empty(0)) | dict.fromkeys(
    ("faint", "doubtful"), np.empty(0, bool)
)
# More columns for a block's beats, and anything else that is wanted of the block.
Describe = Callable[[Trace, BlockBeats], tuple[Columns, Any]]


@dataclass(frozen=True, eq=False)
class Scan:
    """`columns` has an entry a beat, and none if there is no usable pulse.

    `vote` is the evidence that the signal was upright as it came, and `other_kind` says why it is no PPG. Beats that
    are `uncounted` have no intervals.
    """

    columns: Columns
    spans: tuple[Span, ...]
    extras: list[Any]
    inverted: bool
    vote: float
    uncounted: bool = False
    other_kind: str | None = None

    def lost_s(self, *reasons: str) -> float:
        return sum(span.end_s - span.start_s for span in self.spans if span.reason in reasons)


def find_beats(signal: Signal | Recording, *, polarity: Polarity = "auto") -> pd.DataFrame:
    """The beats that `analyze` finds, with their times and quality but without their shapes.

    Parameters
    ----------
    signal : Signal or Recording
        Of a recording, the first channel, except where its accelerometer moves.
    polarity : {"auto", "upright", "inverted"}
        As in `analyze`.

    Examples
    --------
    >>> pc.ppg.find_beats(pc.ppg.simulate(10, 100)).columns.tolist()
    ['peak_s', 'u_s', 'interval_ms', 'quality', 'faint']
    """
    recording = as_recording(signal)
    return beat_table(scan(recording.signal, polarity, find_movement(recording, track=False).moving_s).columns)


def as_recording(given: Signal | Recording) -> Recording:
    if not isinstance(given, Signal | Recording):
        raise not_a_signal("ppg", given)
    return decoded(Recording.of(given))


def beat_table(columns: Columns) -> pd.DataFrame:
    has_peak = ~np.isnan(columns["peak_s"])
    return pd.DataFrame(
        {name: values[has_peak] for name, values in columns.items() if name not in UNLISTED}, copy=False
    )


def scan(
    signal: Signal,
    polarity: Polarity,
    moving_s: Floats,
    describe: Describe = lambda trace, beats: ({}, None),
    as_released: bool = False,
) -> Scan:
    if polarity not in POLARITIES:
        raise unknown_name("polarity", str(polarity), POLARITIES)
    inverted = polarity == "inverted"
    nothing = Scan(NO_BEATS, (), [], inverted, 0.0)
    if signal.rate_hz < LEAST_RATE_HZ or signal.duration_s < LEAST_DURATION_S:
        return nothing
    length_s = min(BLOCK_S, max(MOST_BLOCK_SAMPLES / signal.rate_hz, 2 * MARGIN_S))
    pieces = blocks(len(signal.values), signal.rate_hz, length_s, MARGIN_S)
    votes, n_votes, parts, marks = 0.0, 0, [], []
    traced = partial(trace_of, signal, moving_s=moving_s, as_released=as_released)
    for block in pieces:
        trace = traced(block)
        if polarity == "auto":
            votes, n_votes = votes + float(trace.votes.sum()), n_votes + int(np.count_nonzero(trace.votes))
            marks.append(marks_of_kind(trace, signal.rate_hz))
            inverted = votes < 0
        parts.append(_scan_block(trace, inverted, describe))
    # One polarity holds for the whole recording, so blocks that were read before it was settled are read again.
    parts = [
        part if part.inverted == inverted else _scan_block(traced(block), inverted, describe)
        for part, block in zip(parts, pieces, strict=True)
    ]
    spans = merged(span for part in parts for span in part.spans)
    extras = [extra for part in parts for extra in part.extras]
    scanned = Scan(_joined([part.columns for part in parts]), spans, extras, inverted, votes / max(n_votes, 1))
    if marks and (kind := other_kind(np.concatenate(marks, axis=1), signal.rate_hz)):
        return replace(nothing, other_kind=kind)
    live_s = signal.duration_s - scanned.lost_s(MISSING, FLAT, MOVEMENT, TWO_RHYTHMS)
    needed_s = min(LEAST_COVER * live_s, max(ENOUGH_S, LEAST_COVER_OF_LONG * live_s))
    intervals_ms = scanned.columns["interval_ms"]
    intervals_ms = intervals_ms[intervals_ms > 0]
    covered_s = float(intervals_ms.sum()) / 1000
    if covered_s <= max(needed_s, 0) or (
        polarity == "auto" and _are_readings(signal, scanned.vote, covered_s / len(intervals_ms))
    ):
        return replace(nothing, spans=spans)
    if all(part.uncounted for part in parts):
        return replace(
            scanned, columns=scanned.columns | {"interval_ms": np.nan * scanned.columns["u_s"]}, uncounted=True
        )
    return scanned


def _are_readings(signal: Signal, vote: float, interval_s: float) -> bool:
    """Whether the "beats" are the swings of a series of heart rates."""
    shapeless = -SYMMETRIC_VOTE < vote < (LEANING_VOTE if interval_s * signal.rate_hz < FEW_SAMPLES else SYMMETRIC_VOTE)
    if not (shapeless and looks_like_readings(signal)):
        return False
    low, middle, high = np.nanpercentile(signal.values, (10, 50, 90))
    return bool(high - low < READINGS_SWING * middle and middle < HIGHEST_LASTING_BPM)


def _scan_block(trace: Trace, inverted: bool, describe: Describe) -> Scan:
    trace = trace.flipped() if inverted else trace
    beats = beats_of(trace)
    described, extra = describe(trace, beats)
    columns = _timing(trace, beats) | described
    block, u_s = trace.block, columns["u_s"]
    first, stop = u_s.searchsorted((block.own_start_s - EDGE_S, block.own_end_s + EDGE_S)).tolist()
    if stop - first < len(u_s):
        columns = {name: values[first:stop].copy() for name, values in columns.items()}
    return Scan(columns, tuple(rejected_spans(trace, beats)), [extra], inverted, 0.0, beats.uncounted)


def _timing(trace: Trace, beats: BlockBeats) -> Columns:
    time = upstroke_centroids(trace, beats) if shows_variability(trace, beats) else beats.u
    interval_ms, u_s = time * np.nan, trace.seconds(beats.u)
    np.copyto(interval_ms[1:], (time[1:] - time[:-1]) * (1000 / trace.rate_hz), where=beats.follows[1:])
    return {
        "peak_s": trace.seconds(beats.peak),
        "u_s": u_s,
        "time_s": u_s if time is beats.u else trace.seconds(time),
        "interval_ms": interval_ms,
        "quality": beats.quality,
        "faint": np.zeros(len(beats.u), bool) | beats.faint,
        "doubtful": touches(beats.u, beats.u, beats.doubtful) | beats.faint,
    }


def _joined(parts: list[Columns]) -> Columns:
    if len(parts) == 1:
        return parts[0]
    new = np.diff(np.concatenate([part["u_s"] for part in parts]), prepend=-np.inf) > 2 * EDGE_S
    return {name: np.concatenate([part.pop(name) for part in parts])[new] for name in list(parts[0])}
