"""Recognises a PPG or an ECG by its wave alone, so that one given as another kind of signal can be named."""

from typing import Literal

import numpy as np

from precordia.core.arrays import Floats
from precordia.core.signal import Signal
from precordia.dsp.filters import band_by_fft
from precordia.dsp.gaps import bridged
from precordia.dsp.windows import evenly_spaced

PIECE_S, MARGIN_S, MOST_PIECES, LEAST_RATE_HZ = 5, 1, 12, 25
INTERVALS_S = (0.3, 1.7)
# A pulse rises much faster than it falls, repeats closely, and has little power above its third harmonic.
PULSE_BAND_HZ, PULSE_TOP_HZ, MOST_FAST_SHARE = (0.6, 10), 3.3, 0.2
LEAST_SLOPE_SKEW, LEAST_PULSE_REPEAT = 0.5, 0.55
# On a bed, breathing is often far larger than the heartbeat. In a PPG it seldom is.
LARGEST_DRIFT = 2.5
# A QRS complex is a lone burst: fast waves that are over within 80 ms, or a spike to one side. A BCG rings on.
LEAST_BURST_HEIGHT, LEAST_SPIKE_SKEW = 5, 2.4
QRS_BAND_HZ, QRS_FAST_HZ, LEAST_FAST_SHARE = (3, 30), 10, 0.33
BURST_S, MOST_LINGERING, LEAST_BURST_REPEAT = 0.08, 0.2, 0.42


def resembled_kind(signal: Signal) -> Literal["PPG", "ECG"] | None:
    """The kind that most pieces of a signal clearly look like, either way up. A poor one looks like neither."""
    rate_hz, length = signal.rate_hz, round((PIECE_S + 2 * MARGIN_S) * signal.rate_hz)
    count = len(signal.values) // max(1, length)
    if rate_hz < LEAST_RATE_HZ or not count:
        return None
    starts = length * evenly_spaced(count, min(count, MOST_PIECES))
    pieces = np.array([bridged(signal.values[start : start + length]) for start in starts], float)
    pieces -= pieces.mean(axis=1, keepdims=True)
    pieces /= np.abs(pieces).max(axis=1, keepdims=True) + 1e-300
    return "ECG" if _is_ecg(pieces, rate_hz) else "PPG" if _is_ppg(pieces, rate_hz) else None


def _is_ecg(pieces: Floats, rate_hz: float) -> bool:
    qrs = _band(pieces, rate_hz, QRS_BAND_HZ)
    envelope = np.hypot(qrs, np.fft.irfft(-1j * np.fft.rfft(qrs), qrs.shape[1]))
    if np.median(envelope.max(axis=1) - LEAST_BURST_HEIGHT * np.median(envelope, axis=1)) <= 0:
        return False
    likeness = _autocorrelation(envelope)
    brief = np.median(likeness[:, round(BURST_S * rate_hz)]) < MOST_LINGERING
    sharp = (brief and _share_above(qrs, QRS_FAST_HZ) > LEAST_FAST_SHARE) or abs(_skew(qrs)) > LEAST_SPIKE_SKEW
    return sharp and _repeat(likeness, rate_hz) > LEAST_BURST_REPEAT


def _is_ppg(pieces: Floats, rate_hz: float) -> bool:
    pulse = _band(pieces, rate_hz, PULSE_BAND_HZ)
    return bool(
        _share_above(pulse, PULSE_TOP_HZ) < MOST_FAST_SHARE
        and np.median(pieces.std(axis=1) - LARGEST_DRIFT * pulse.std(axis=1)) < 0
        and abs(_skew(np.diff(pulse))) > LEAST_SLOPE_SKEW
        and _repeat(_autocorrelation(pulse), rate_hz) > LEAST_PULSE_REPEAT
    )


def _band(pieces: Floats, rate_hz: float, band_hz: tuple[float, float]) -> Floats:
    """Filtered as one row, with the margins, where the pieces meet, cut off."""
    margin = round(MARGIN_S * rate_hz)
    level = pieces - np.linspace(pieces[:, 0], pieces[:, -1], pieces.shape[1], axis=1)
    return band_by_fft(level.ravel(), rate_hz, *band_hz, order=3).astype(float).reshape(pieces.shape)[:, margin:-margin]


def _skew(rows: Floats) -> float:
    return float(np.median((rows * rows * rows).mean(axis=1) / (rows.std(axis=1) ** 3 + 1e-60)))


def _share_above(rows: Floats, frequency_hz: float) -> float:
    power = np.abs(np.fft.rfft(rows)) ** 2
    return float(np.median(power[:, round(frequency_hz * PIECE_S) :].sum(axis=1) / (power.sum(axis=1) + 1e-30)))


def _autocorrelation(rows: Floats) -> Floats:
    likeness = np.fft.irfft(np.abs(np.fft.rfft(rows - rows.mean(axis=1, keepdims=True), 2 * rows.shape[1])) ** 2)
    return likeness / (likeness[:, :1] + 1e-30)


def _repeat(likeness: Floats, rate_hz: float) -> float:
    shortest, longest = (round(interval_s * rate_hz) for interval_s in INTERVALS_S)
    return float(np.median(likeness[:, shortest:longest].max(axis=1)))
