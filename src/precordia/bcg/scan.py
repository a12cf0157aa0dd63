"""Works through a recording of any length block by block, and joins the blocks' beats."""

import math
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from precordia.bcg.breathing import SHORT_PERIOD_S, breathing_around
from precordia.bcg.conditioning import TICK, condition, working_ratio
from precordia.bcg.detection import Detected, detect
from precordia.bcg.doubts import Doubt
from precordia.bcg.machines import keeps_exact_time, never_wanders, steady_for_minutes
from precordia.bcg.paths import LEAST_BEATS
from precordia.bcg.postures import Polarity, align_frames
from precordia.bcg.shape import TEMPLATE_TIMES_MS
from precordia.core.analysis import Span, Windows
from precordia.core.arrays import Bools, Floats, Ints
from precordia.core.runner import reuse_freed_memory
from precordia.core.signal import Signal
from precordia.dsp.blocks import Block, blocks, map_blocks
from precordia.dsp.gaps import bounds_s, joined, spans_of, touches
from precordia.dsp.variability import Intervals

WINDOW_S = 30
TWO_HEARTBEATS = "two heartbeats"
BLOCK_S, BLOCK_SAMPLES, BLOCK_MARGIN_S = 3600, 1_000_000, 20
# A search takes as many steps for many frames as for few. So more blocks than this are made twice as long.
MOST_SHORT_BLOCKS = 4
KEPT_BYTES = 32_000_000
SAME_BEAT_S = 0.29
# A beat needs its I and K waves clear of any rejected span.
CLEARANCE_S = 0.1
NEAR_WINDOWS, SAME_BREATH = 3, 0.15


@dataclass(frozen=True, eq=False)
class Scan:
    """Each beat's J peak, `match`, `posture`, `frame`, `doubts` and if it is `faint`, and each frame's mean beat.

    `breaths_per_min` has a value for each window, and `loudness` for each second. Most beats of a `smooth` night have
    no waves.
    """

    duration_s: float
    peaks_s: Floats
    match: Floats
    posture: Ints
    frame: Ints
    faint: Bools
    doubts: Ints
    frame_beats: Floats
    breaths_per_min: Floats
    loudness: Floats
    spans: list[Span]
    polarity: str = "unclear"
    smooth: bool = False

    @classmethod
    def empty(cls, duration_s: float, spans: list[Span]) -> "Scan":
        none, no_beats = np.empty(0, int), np.empty((0, len(TEMPLATE_TIMES_MS)))
        breaths = np.full(len(Windows.over(duration_s, WINDOW_S)), np.nan)
        loudness = np.zeros(math.ceil(duration_s))
        return cls(duration_s, np.empty(0), np.empty(0), none, none, none > 0, none, no_beats, breaths, loudness, spans)

    def firm(self, intervals: Intervals) -> Intervals:
        """Without those of faint beats, which are timed too roughly for variability."""
        firm = ~(self.faint[1:] | self.faint[:-1])
        return replace(intervals, whole=intervals.whole & firm, normal=intervals.normal & firm)


def scan(signal: Signal, polarity: Polarity, as_released: bool = False) -> Scan:
    rate_hz, duration_s = signal.rate_hz, signal.duration_s
    block_s = min(BLOCK_S, BLOCK_SAMPLES / rate_hz)
    block_s *= 2 if duration_s > MOST_SHORT_BLOCKS * block_s and not as_released else 1
    parts = blocks(len(signal.values), rate_hz, block_s, BLOCK_MARGIN_S)
    reuse_freed_memory(KEPT_BYTES)
    scanned = map_blocks(partial(_scan_block, signal, as_released), parts)
    detected, breaths, loudness, spans_by_block = zip(*scanned, strict=True)
    spans = list(chain(*spans_by_block))
    # Both blocks keep the beats at their border, and the doubles are dropped once J is known.
    owned = [
        block.owns(part.times_s - 0.5) | block.owns(part.times_s + 0.5)
        for block, part in zip(parts, detected, strict=True)
    ]
    first_frames = np.cumsum([0] + [len(part.plain_beats) for part in detected])
    in_block = np.concatenate(owned)
    frame = np.concatenate([first + part.frame for first, part in zip(first_frames, detected, strict=False)])[in_block]
    match = np.concatenate([part.match for part in detected])[in_block]
    working_hz = rate_hz * working_ratio(rate_hz)
    postures = align_frames(
        np.vstack([part.plain_beats for part in detected], dtype=float),
        np.vstack([part.white_beats for part in detected]),
        np.bincount(frame, minlength=first_frames[-1]),
        working_hz,
        polarity,
    )
    peaks_s = np.concatenate([part.times_s for part in detected])[in_block] + postures.to_j[frame] / working_hz
    unseen_s = np.vstack([bounds_s(spans), [(-np.inf, 0), (duration_s, np.inf)]])
    clear = np.flatnonzero(~touches(peaks_s - CLEARANCE_S, peaks_s + CLEARANCE_S, unseen_s))
    kept = clear[_without_doubles(peaks_s[clear], match[clear])]
    breaths_by_window, clearly_breathing = map(np.concatenate, zip(*breaths, strict=True))
    kept = kept[~steady_for_minutes(peaks_s[kept], breaths_by_window, clearly_breathing, WINDOW_S)]
    is_exact = keeps_exact_time(peaks_s[kept]) or never_wanders(peaks_s[kept])
    if is_exact and clearly_breathing.mean() < 0.5:
        kept = kept[:0]
    faint, smooth, doubts = (
        np.concatenate(of_blocks)[frame[kept]]
        for of_blocks in zip(*((part.faint, part.smooth, part.doubts) for part in detected), strict=True)
    )
    return Scan(
        duration_s,
        peaks_s[kept],
        match[kept],
        postures.posture[frame[kept]],
        frame[kept],
        faint,
        doubts | Doubt.MACHINE * is_exact,
        postures.beats,
        np.where(_believed(peaks_s[kept], breaths_by_window, as_released), breaths_by_window, np.nan),
        np.concatenate(loudness),
        spans,
        postures.polarity,
        bool(2 * smooth.sum() > len(kept)),
    )


def _scan_block(
    signal: Signal, as_released: bool, block: Block
) -> tuple[Detected, tuple[Floats, Bools], Floats, list[Span]]:
    """The block's beats and, for its own part, each window's breathing, each second's loudness, and the spans."""
    ready = condition(signal.values[block.samples], signal.rate_hz, block.start_s, as_released)
    middles_s = Windows.over(signal.duration_s, WINDOW_S).middle_s
    seconds = np.arange(math.ceil(block.own_start_s), math.ceil(block.own_end_s))
    ticks = (seconds + 0.5 - block.start_s) * ready.rate_hz / TICK
    detected = detect(ready, block.start_s)
    middles_s = middles_s[block.owns(middles_s)]
    breaths_per_min, is_clear = breathing_around(ready, middles_s - block.start_s)
    breaths_per_min[touches(middles_s, middles_s, detected.shared_s)] = np.nan
    spans = block.own_spans(ready.spans + spans_of(joined(detected.shared_s), 1, TWO_HEARTBEATS))
    return detected, (breaths_per_min, is_clear), ready.loudness.take(ticks.astype(int), mode="clip"), spans


def _believed(peaks_s: Floats, breaths_per_min: Floats, as_released: bool) -> Bools:
    """The windows with heartbeats, or with a breath that most around them share. An empty bed's drift has neither.

    A sensor can answer to breathing in and out alike, so a fast rate is not believed near one of half its pace.
    """
    count = len(breaths_per_min)
    beats = np.bincount((peaks_s // WINDOW_S).astype(int).clip(max=count - 1), minlength=count)
    around = sliding_window_view(np.pad(breaths_per_min, NEAR_WINDOWS, constant_values=np.nan), 2 * NEAR_WINDOWS + 1)
    sharing = np.count_nonzero(np.abs(around / breaths_per_min[:, None] - 1) < SAME_BREATH, axis=1)
    doubled = (np.abs(2 * around / breaths_per_min[:, None] - 1) < SAME_BREATH).any(axis=1)
    doubled &= (breaths_per_min > 60 / SHORT_PERIOD_S) & (not as_released)
    return ((beats >= LEAST_BEATS) | (sharing > NEAR_WINDOWS)) & ~doubled


def _without_doubles(peaks_s: Floats, match: Floats) -> Ints:
    """Beats in order of time. Of two frames' marks on one beat, the better match stays."""
    order = np.argsort(peaks_s)
    while len(close := np.flatnonzero(np.diff(peaks_s[order]) < SAME_BEAT_S)):
        order = np.delete(order, close + (match[order[close]] >= match[order[close + 1]]))
    return order
