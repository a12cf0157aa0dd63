"""One block of a bed recording, brought to a common rate, with what is not a still body set aside."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from scipy.ndimage import uniform_filter1d

from precordia.core.analysis import Span
from precordia.core.arrays import Bools, Floats, Ints
from precordia.dsp.faults import CLIPPED, clipped_runs, screen
from precordia.dsp.filters import band_by_fft, band_limit, mirrored_median, resampled
from precordia.dsp.gaps import bounds_s, joined, mask_of, runs, spans_of, touches

MOVEMENT = "movement"
# The working rate is within 1% of this, so lengths in samples stand for hundredths of a second. Times are
# always worked out from the exact rate.
WORKING_RATE_HZ = 100
CARDIAC_BAND_HZ = (1.5, 20.0)
TICK = 25
LOUDNESS_TICKS = 5
CONTEXT_TICKS = 361
# A movement passes the first ratio to the usual loudness, and lasts for as long as it stays above the second.
MOVEMENT_RATIO, UNSETTLED_RATIO = 2.2, 1.6
LEAST_STILL_S = 2.0
# A shorter fault, such as a lost packet, hides no movement, and a straight line across it follows the breath.
LEAST_BREAK_S = 1.0


@dataclass(frozen=True, eq=False)
class Conditioned:
    """`cardiac` is the heart's band, in units of the file, and 0 in the `rejected` rows of (start, stop).

    `breaks` are those of them after which the sensor's level and the beat's shape may differ: not the brief faults.
    `level` is the unfiltered signal, `slow` its smoothed value at each `TICK`, and `loudness` the cardiac band's RMS
    around it. `as_released` it is read as models of 0.1.0 learned it, down to a rounding error that they rely on.
    """

    cardiac: Floats
    level: Floats
    slow: Floats
    loudness: Floats
    rate_hz: float
    rejected: Ints
    breaks: Ints
    spans: list[Span]
    as_released: bool


def condition(values: Floats, rate_hz: float, start_s: float, as_released: bool = False) -> Conditioned:
    screened = screen(values, rate_hz, start_s)
    spans = screened.spans + spans_of(clipped_runs(values, rate_hz), rate_hz, CLIPPED, start_s)
    level, working_hz = at_working_rate(screened.values if as_released else screened.values.astype(np.float32), rate_hz)
    cardiac = (band_limit if as_released else band_by_fft)(level, working_hz, *CARDIAC_BAND_HZ, order=3)
    faults = ((bounds_s(spans) - start_s) * working_hz).round().astype(int)
    power = np.einsum("ts,ts->t", _by_tick(cardiac), _by_tick(cardiac)).astype(float) / TICK
    loudness = np.sqrt(uniform_filter1d(power, LOUDNESS_TICKS).clip(0))
    moved = _movements(loudness, ~mask_of(faults // TICK + np.array([0, 1]), len(loudness)), working_hz / TICK) * TICK
    rejected = joined(np.vstack([faults, moved])).clip(0, len(cardiac))
    lasting = faults[faults[:, 1] - faults[:, 0] >= LEAST_BREAK_S * working_hz]
    breaks = joined(np.vstack([lasting, moved])).clip(0, len(cardiac))
    cardiac[mask_of(rejected, len(cardiac))] = 0
    spans += spans_of(moved.clip(0, len(cardiac)), working_hz, MOVEMENT, start_s)
    slow = _by_tick(level).mean(axis=1) if as_released else _slow(level)
    return Conditioned(cardiac, level, slow, loudness, working_hz, rejected, breaks, spans, as_released)


def working_ratio(rate_hz: float) -> Fraction:
    return Fraction(WORKING_RATE_HZ / rate_hz).limit_denominator(max(50, round(rate_hz / 2)))


def at_working_rate(values: Floats, rate_hz: float) -> tuple[Floats, float]:
    """The signal near `WORKING_RATE_HZ`, and its exact rate. Sample 0 stays put."""
    ratio = working_ratio(rate_hz)
    return values if ratio == 1 else resampled(values, ratio), rate_hz * ratio


def _by_tick(values: Floats) -> Floats:
    return values[: len(values) // TICK * TICK].reshape(-1, TICK)


def _slow(level: Floats) -> Floats:
    """Averaged three times over. One mean would let a pump's tone near the ticks' rate fold down into a breath."""
    box = np.full(TICK, 1 / TICK)
    weights = np.pad(np.convolve(np.convolve(box, box), box), 1).reshape(3, TICK)
    before, at, after = (_by_tick(level) @ weights.T.astype(level.dtype)).T.astype(float)
    return np.append(before[0], before[:-1]) + at + np.append(after[1:], after[-1])


def _movements(loudness: Floats, live: Bools, ticks_per_s: float) -> Ints:
    """Ticks far louder than the minute and a half around them. A median follows a change of posture at once."""
    usual = np.full(len(loudness), np.inf)
    heard = loudness[live]
    if len(heard):
        usual[live] = mirrored_median(heard, CONTEXT_TICKS) if len(heard) > CONTEXT_TICKS else np.median(heard)
    unsettled = runs(loudness > UNSETTLED_RATIO * usual)
    moved = touches(unsettled[:, 0], unsettled[:, 1], runs(loudness > MOVEMENT_RATIO * usual))
    return joined(unsettled[moved], LEAST_STILL_S * ticks_per_s)
