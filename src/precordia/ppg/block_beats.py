"""The beats of one block: where they are, how good, and which follow each other."""

from dataclasses import dataclass, field, replace

import numpy as np

from precordia.core.analysis import Span
from precordia.core.arrays import Bools, Floats, Ints
from precordia.dsp.faults import CLIPPED
from precordia.dsp.filters import mirrored_median
from precordia.dsp.gaps import joined, spans_of, total_length, touches
from precordia.dsp.peaks import extrema, or_else, rise_through
from precordia.dsp.smoothing import sample_at
from precordia.dsp.windows import ranked
from precordia.ppg.detection import LONGEST_BEAT_S, find_upstrokes, steepest_near
from precordia.ppg.faint import faint_pulse
from precordia.ppg.plausibility import doubts_of
from precordia.ppg.quality import BENT, believable, clean_upstrokes, likeness
from precordia.ppg.steps import TWO_RHYTHMS, contested_stretches
from precordia.ppg.trace import NO_STRETCHES, Trace

NO_PULSE = "no clear pulse"
CONTEXT_BEATS = 11
LONGEST_RISE_S = 0.4
# A peak needs this much signal on each side to be told from the end of the recording or the edge of a fault.
CLEARANCE_S = 0.04
# On a flat or clipped top any sample could be the highest, so the peak is put no further than this into it.
PLATEAU_DEPTH, INTO_PLATEAU_S = 0.01, 0.03
# An edge or a fault this near pulls the upstroke's time. Only a clip, with no beat to spare, puts up with that.
TIMING_REACH_S = 0.15
# A pulse smaller than this share of the signal's range is rounding error, and than this share of its steps from sample
# to sample, what the filter let through of a hum.
LEAST_SIZE, LEAST_OF_STEPS = 1e-6, 1e-4
HUM_SAMPLES = np.arange(-2, 3)[:, None]
# A rise this long before a beat, with this share of its steepness, was a beat too.
SKIPPED_S, SKIPPED_SIZE = (0.17, 0.29), 0.8
LEAST_SPAN_S = 0.3
# A clip this short has no frame to spare, so where most of it may be miscounted it keeps its beats for their shapes.
LONGEST_CLIP_S = 31.0


@dataclass(frozen=True, eq=False)
class BlockBeats:
    """An entry for each kept beat, with positions in the trace's samples.

    `follows` is false after a break. `peak` is NaN where the signal ends on the rise. A `faint` block's beats give a
    rate, but neither shapes nor precise times. No beat is kept in the `contested` rows of (start, stop), and
    those in the `doubtful` rows may not be the heart's. An `uncounted` clip's beats give shapes, but no rhythm.
    """

    u: Floats
    peak: Floats
    period: Floats
    quality: Floats
    follows: Bools
    faint: bool = False
    contested: Floats = field(default_factory=lambda: NO_STRETCHES)
    doubtful: Floats = field(default_factory=lambda: NO_STRETCHES)
    uncounted: bool = False

    @property
    def covered(self) -> float:
        """The samples between beats that follow each other."""
        return float((self.u[1:] - self.u[:-1]).dot(self.follows[1:]))


NONE = BlockBeats(np.empty(0), np.empty(0), np.empty(0), np.empty(0), np.empty(0, bool))


def beats_of(trace: Trace) -> BlockBeats:
    """The beats that resemble each other, less those that may be noise, steps or a miscount."""
    beats = like_beats(trace)
    if beats.faint or trace.as_released or not len((doubts := doubts_of(trace, beats.u, beats.quality)).doubtful):
        return beats
    beats = _without(replace(beats, doubtful=doubts.doubtful), doubts.noise)
    if not len(doubts.miscounted):
        return beats
    counted = _contested(beats, doubts.miscounted)
    counted = replace(counted, contested=joined(np.concatenate([beats.contested, counted.contested])))
    if len(trace.pulse) < LONGEST_CLIP_S * trace.rate_hz and counted.covered < 0.5 * beats.covered:
        return replace(beats, uncounted=True)
    return counted


def like_beats(trace: Trace) -> BlockBeats:
    if trace.is_stepped:
        return NONE
    beats = _judged(trace, trace, find_upstrokes(trace))
    sound = len(trace.pulse) - total_length(trace.faults)
    if beats.covered < 0.5 * sound and (narrowed := faint_pulse(trace)):
        faint = _judged(trace, *narrowed)
        if faint.covered > 1.5 * beats.covered:
            beats = replace(faint, contested=beats.contested)
    return _contested(beats, beats.contested)


def _contested(beats: BlockBeats, stretches: Floats) -> BlockBeats:
    """Without the beats of these stretches. One that held none is no more than noise."""
    if not len(stretches):
        return beats
    held_beats = np.diff(np.searchsorted(beats.u, stretches))[:, 0] > 0
    return replace(_without(beats, stretches), contested=stretches[held_beats])


def _without(beats: BlockBeats, stretches: Floats) -> BlockBeats:
    kept = ~touches(beats.u, beats.u, stretches)
    follows = beats.follows & np.append(False, kept)[:-1]
    u, peak, period, quality = (column[kept] for column in (beats.u, beats.peak, beats.period, beats.quality))
    return replace(beats, u=u, peak=peak, period=period, quality=quality, follows=follows[kept])


def rejected_spans(trace: Trace, beats: BlockBeats) -> list[Span]:
    """The block's faults and clipping, and whatever else is far from any kept beat."""
    rate_hz, start_s, clipped = trace.rate_hz, trace.block.start_s, trace.clipped
    if len(clipped):
        clipped = clipped[~touches(clipped[:, 0], clipped[:, 1], trace.faults)]
    stretches = {NO_PULSE: _beatless(trace, beats), CLIPPED: clipped, TWO_RHYTHMS: beats.contested}
    spans = [span for reason, rows in stretches.items() for span in spans_of(rows, rate_hz, reason, start_s)]
    return trace.block.own_spans(trace.spans + spans)


def _beatless(trace: Trace, beats: BlockBeats) -> Floats:
    """Rows of (start, stop) that are far from any kept beat, and from what was set aside for another reason."""
    u, end, least = beats.u, len(trace.pulse), LEAST_SPAN_S * trace.rate_hz
    slack, reach = 0.5 * float(beats.period.max(initial=0)), 0.7 * beats.period
    is_one_run = np.count_nonzero(beats.follows[1:]) == len(u) - 1
    if is_one_run and max(u[0] - reach[0], end - u[-1] - reach[-1]) <= slack + least:
        return NO_STRETCHES
    around = np.array([u - reach, u + reach]).T
    np.copyto(around[1:, 0], u[:-1], where=beats.follows[1:])
    set_aside = np.concatenate([trace.faults, beats.contested, [(0, 0), (end, end)]]) + np.array([-slack, slack])
    return joined(np.concatenate([around, set_aside]), least).ravel()[1:-1].reshape(-1, 2)


def _judged(trace: Trace, timed_on: Trace, upstrokes: Ints, shows: Bools | None = None) -> BlockBeats:
    if len(upstrokes) < 2:
        return NONE
    rate_hz, end, is_faint = trace.rate_hz, len(trace.pulse), shows is not None
    clearance = CLEARANCE_S * rate_hz
    u = steepest_near(timed_on, upstrokes)
    steepest = sample_at(timed_on.slope, u)
    lengths = u[1:] - u[:-1]
    period = np.minimum(_usual(np.concatenate([lengths, lengths[-1:]])), LONGEST_BEAT_S * rate_hz)
    room = period.copy()
    np.minimum(lengths, period[:-1], out=room[:-1])
    peak = _peaks(timed_on, u, room)
    quality = likeness(trace, u, period)
    if shows is None:
        kept, bent = believable(trace, u, quality), quality < _usual(quality) - BENT
    else:
        kept, bent = shows.copy(), np.zeros(len(u), bool)
    clean, contested = np.zeros(len(u), bool), NO_STRETCHES
    broken = lengths > LONGEST_BEAT_S * rate_hz
    if not (is_faint or trace.as_released):
        clean = clean_upstrokes(trace, u, period, quality, ~kept | bent)
        contested = contested_stretches(trace, u, quality)
        kept |= clean
        broken |= _skips_a_beat(trace, u, steepest)
    kept &= (u > clearance / 2) & (u < end - clearance) & (steepest > _least_slope(trace, upstrokes))
    if len(trace.spoilt):
        # Clipping that outlasts a cycle is a saturated sensor, and not a large beat.
        saturated = trace.clipped[np.diff(trace.clipped)[:, 0] > np.interp(trace.clipped[:, 0], u, period)]
        kept &= ~touches(u - clearance, np.fmax(peak, u) + clearance, trace.faults) & ~touches(peak, peak, saturated)
        broken |= touches(u[:-1], u[1:], np.concatenate([trace.faults, saturated]))
    if np.count_nonzero(broken):
        # A bent beat beside a break is more likely the edge of that break.
        kept &= ~(bent & (np.append(broken, False) | np.append(False, broken)))
    timely = kept & (clean | ~bent)
    if len(u) >= CONTEXT_BEATS:
        before, after = u - TIMING_REACH_S * rate_hz, u + TIMING_REACH_S * rate_hz
        timely &= (before > 0) & (after < end) & ~touches(before, after, trace.faults)
    follows = np.zeros(len(u), bool)
    follows[1:] = timely[1:] & timely[:-1] & ~broken
    return BlockBeats(u[kept], peak[kept], period[kept], quality[kept], follows[kept], is_faint, contested)


def _skips_a_beat(trace: Trace, u: Floats, steepest: Floats) -> Bools:
    """For each interval, whether it holds a full upstroke too near the next to be found, as above 220 a minute."""
    nearest, furthest = (seconds * trace.rate_hz for seconds in SKIPPED_S)
    skipped = trace.slope_extrema[0].highest(np.maximum(u[:-1] + nearest, u[1:] - furthest), u[1:] - nearest)
    return sample_at(trace.slope, skipped) > SKIPPED_SIZE / 2 * (steepest[:-1] + steepest[1:])


def _least_slope(trace: Trace, upstrokes: Ints) -> Floats:
    around = trace.raw.take(upstrokes + HUM_SAMPLES, mode="clip")
    hum = np.abs(around[1:] - around[:-1]).max(axis=0, initial=0) * (LEAST_OF_STEPS * trace.rate_hz)
    return np.maximum(LEAST_SIZE * (trace.pulse.max() - trace.pulse.min()), hum)


def _peaks(trace: Trace, u: Floats, length: Floats) -> Floats:
    stop = u + np.minimum(LONGEST_RISE_S * trace.rate_hz, 0.6 * length)
    peak = extrema(trace.pulse)[0].highest(u, stop)
    # On a steeply rising baseline the pulse only levels off.
    level = np.isnan(peak) & (stop < len(trace.pulse))
    if np.count_nonzero(level):
        peak[level] = or_else(trace.slope_extrema[1].highest(u[level], stop[level]), stop[level])
    top = sample_at(trace.pulse, peak)
    plateau = rise_through(trace.pulse, u, peak, top - PLATEAU_DEPTH * (top - sample_at(trace.pulse, u)))
    peak = np.fmin(peak, plateau + INTO_PLATEAU_S * trace.rate_hz)
    return np.where(peak < len(trace.pulse) - CLEARANCE_S * trace.rate_hz, peak, np.nan)


def _usual(values: Floats) -> Floats:
    if len(values) < CONTEXT_BEATS:
        return np.array([ranked(values, (len(values) - 1) // 2)] * len(values))
    return mirrored_median(values, CONTEXT_BEATS)
