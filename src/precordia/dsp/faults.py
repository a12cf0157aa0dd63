"""Faults of the sensor or the link, which look alike in every waveform: holes, flat lines, spikes, clipping."""

from dataclasses import dataclass

import numpy as np

from precordia.core.analysis import Span
from precordia.core.arrays import Floats, Ints
from precordia.core.errors import InputError
from precordia.core.signal import Signal
from precordia.dsp.filters import mirrored_median
from precordia.dsp.gaps import bridged, joined, mask_of, runs, spans_of
from precordia.dsp.windows import ranked

MISSING, FLAT, SPIKE, CLIPPED = "missing samples", "flat line", "spike", "clipping"
TINY_HOLE_S = 0.07
LEAST_FLAT_S = 1.2
LEAST_CLIPPED_S = 0.08
CLIPPED_APPROACH = 0.015
# A spike is a step between samples this many times the largest step of an ordinary second nearby.
SPIKE_RATIO = 10.0
SPIKE_CONTEXT_S = 11
SPIKE_MARGIN_S = 0.08
# Across a fault, a change of level of more than this many ordinary steps is the sensor's, and is taken out.
LARGEST_JUMP = 50.0
READINGS_RANGE_BPM = (25, 240)
READINGS_SAMPLES = 100_000


@dataclass(frozen=True, eq=False)
class Screened:
    """`values` are safe to filter: float64, starting at 0, with every fault bridged and no large step across it.

    `faults` has a row of (start, stop) in samples for each stretch that must not be used, and `spans` says why.
    """

    values: Floats
    faults: Ints
    spans: list[Span]


def screen(values: Floats, rate_hz: float, start_s: float = 0.0, tiny_hole_s: float = TINY_HOLE_S) -> Screened:
    """Find and bridge the faults of a signal, or of one block of it that begins at `start_s`.

    One missing sample, or a hole of up to `tiny_hole_s`, is bridged and is no fault.
    """
    filled = bridged(values)
    filled = np.subtract(filled, filled[:1], dtype=np.float64)
    missing = runs(np.isnan(values), max(2, int(tiny_hole_s * rate_hz) + 1))
    steps = filled[1:] - filled[:-1]
    np.abs(steps, out=steps)
    held = steps == 0
    if len(missing):
        absent = mask_of(missing - np.array([1, 0]), len(steps))
        held[absent], steps[absent] = False, 0
    flat = runs(held, max(2, round(LEAST_FLAT_S * rate_hz)))
    if len(flat):
        flat[:, 1] += 1
        steps[mask_of(flat - np.array([1, 0]), len(steps))] = 0
    spikes, usual_step = _spikes(steps, rate_hz)
    runs_by_reason = {MISSING: missing, FLAT: flat, SPIKE: spikes}
    faults = joined(np.concatenate([missing, flat, spikes]))
    if len(faults):
        filled = _mended(filled, faults, LARGEST_JUMP * usual_step)
    spans = [span for reason, bounds in runs_by_reason.items() for span in spans_of(bounds, rate_hz, reason, start_s)]
    return Screened(filled, faults, spans)


def clipped_runs(values: Floats, rate_hz: float) -> Ints:
    """Rows of (start, stop) where the signal runs into its highest or lowest value and stays there."""
    low, high = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
    least = max(3, round(LEAST_CLIPPED_S * rate_hz))
    at_rails = runs((values == low) | (values == high), least)
    if not len(at_rails):
        return at_rails
    # A wave that only comes to rest at its limit approaches it gently.
    beside = values[(at_rails + np.array([-least, least]) // 2).clip(0, len(values) - 1)]
    return at_rails[np.abs(beside - values[at_rails[:, :1]]).min(axis=1) > CLIPPED_APPROACH * (high - low)]


def not_a_signal(kind: str, given: object) -> InputError:
    return InputError(
        f"A {kind.upper()} is analysed with its sampling rate, and this {type(given).__name__} has none. "
        f"Pass Signal(values, rate_hz=...), or for a file call inspect(path, {kind!r})."
    )


def missing_share(values: Floats) -> float:
    return int(np.count_nonzero(np.isnan(values))) / max(1, len(values))


def looks_like_readings(signal: Signal) -> bool:
    """Whether the values could be heart rates in beats a minute, which drift where a waveform swings.

    A weak pulse on a like offset passes too, so ask only once no beats with a pulse's shape have been found.
    """
    spaced = signal.values[:: max(1, len(signal.values) // READINGS_SAMPLES)]
    readings = spaced[spaced > 0]  # Monitors write 0 while they have no reading.
    if len(readings) < max(5, 0.5 * np.count_nonzero(~np.isnan(spaced))) or np.ptp(readings) == 0:
        return False
    low, high = np.percentile(readings, (3, 97))
    return bool(low >= READINGS_RANGE_BPM[0] and high <= READINGS_RANGE_BPM[1] and high - low >= 1)


def _spikes(steps: Floats, rate_hz: float) -> tuple[Ints, float]:
    """The spikes, and the largest step of an ordinary second."""
    second = max(2, round(rate_hz))
    largest = np.maximum.reduceat(steps, np.arange(0, len(steps), second))
    live = largest > 0
    spikes, n_live = np.empty((0, 2), int), int(np.count_nonzero(live))
    if not n_live:
        return spikes, 0.0
    usual = np.where(live, 0, np.inf)
    if n_live > SPIKE_CONTEXT_S // 2:
        usual[live] = mirrored_median(largest[live], SPIKE_CONTEXT_S)
    else:
        n_moving = int(np.count_nonzero(steps > 0))
        usual[live] = ranked(steps, len(steps) - n_moving + int(0.95 * (n_moving - 1)))
    if np.count_nonzero(largest > SPIKE_RATIO * usual):
        margin = max(1, round(SPIKE_MARGIN_S * rate_hz))
        steep = runs(steps > np.repeat(SPIKE_RATIO * usual, second)[: len(steps)])
        spikes = joined(steep + np.array([1 - margin, margin]), 2 * margin).clip(0, len(steps) + 1)
    return spikes, ranked(usual, n_live // 2)


def _mended(values: Floats, faults: Ints, largest_jump: float) -> Floats:
    """Each fault replaced by a ramp. A jump left in would ring through a filter into the beats around it."""
    before, after = (faults[:, 0] - 1).clip(0), faults[:, 1].clip(max=len(values) - 1)
    jump = (values[after] - values[before]).clip(-largest_jump, largest_jump)
    jump[(faults[:, 0] == 0) | (faults[:, 1] == len(values))] = 0
    inside, counts = np.column_stack([before, after]) + 1, after - before
    shifts = np.append(0, np.cumsum(jump - (values[after] - values[before])))
    mended = np.repeat(shifts - values[0], np.diff(after, prepend=0, append=len(values)))
    mended += values
    ramps = np.repeat(jump / np.maximum(counts, 1), counts).cumsum()
    ramps += np.repeat(mended[before] - (jump.cumsum() - jump), counts)
    mended[mask_of(inside, len(values))] = ramps
    return mended
