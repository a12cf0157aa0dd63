"""Zero-phase filters: Butterworth bands, resampling and running medians."""

import math
from fractions import Fraction
from functools import lru_cache

import numpy as np
import scipy  # Its parts are slow to import, and load on first use.
from numpy.lib.stride_tricks import sliding_window_view

from precordia.core.arrays import Floats, Ints
from precordia.dsp.windows import BATCH_VALUES

# Up to this many values in all its windows, a running median is faster by sorting them.
MOST_SORTED = 2048
# The impulse response of a fourth-order filter falls below float32's precision within this many cycles of its corner.
SETTLING_CYCLES = 6
BATCH_ROWS = 8
# The resampling filter reaches this many samples of the slower rate each way.
SINC_REACH, KAISER_BETA = 10, 8
LEAST_ROW_SAMPLES = 16


def band_limit(values: Floats, rate_hz: float, low_hz: float | None, high_hz: float | None, order: int = 2) -> Floats:
    """Keep the band from `low_hz` to `high_hz`. None, or an edge near Nyquist, leaves that side open."""
    if high_hz is not None and high_hz >= 0.475 * rate_hz:
        high_hz = None
    if low_hz is None and high_hz is None:
        return values
    padding = min(len(values) - 1, round(2 * rate_hz / (low_hz or high_hz or 1)))
    return scipy.signal.sosfiltfilt(_sections(rate_hz, low_hz, high_hz, order), values, padlen=padding)


def band_by_fft(values: Floats, rate_hz: float, low_hz: float, high_hz: float | None, order: int = 2) -> Floats:
    """What `band_limit` gives away from the ends, in float32: several times faster, and without `scipy.signal`."""
    margin = round(SETTLING_CYCLES * rate_hz / low_hz)
    size = 2 ** math.ceil(math.log2(12 * margin))
    step = size - 2 * margin
    padded = np.pad(values.astype(np.float32, copy=False), margin, "reflect", reflect_type="odd")
    padded = np.append(padded, np.full(-len(values) % step, padded[-1]))
    pieces = sliding_window_view(padded, size)[::step]
    gain = _butterworth_gain(size, low_hz / rate_hz, min((high_hz or rate_hz) / rate_hz, 0.5), order)
    filtered = np.empty((len(pieces), step), np.float32)
    for first in range(0, len(pieces), BATCH_ROWS):
        spectrum = scipy.fft.rfft(pieces[first : first + BATCH_ROWS])
        spectrum *= gain
        filtered[first : first + BATCH_ROWS] = scipy.fft.irfft(spectrum, overwrite_x=True)[:, margin:-margin]
    return filtered.ravel()[: len(values)]


def resampled(values: Floats, ratio: Fraction) -> Floats:
    """What `resample_poly` gives with a Kaiser window and the ends held, several times faster as a matrix product."""
    taps, count = _polyphase_taps(ratio).astype(values.dtype), math.ceil(len(values) * ratio)
    width, per_row = taps.shape
    step = int(per_row / ratio)
    reach = (width - step) // 2
    rows = sliding_window_view(np.pad(values, (reach, reach + -len(values) % step), "edge"), width)[::step]
    batch = max(1, BATCH_VALUES // width)
    parts = [rows[first : first + batch].copy() @ taps for first in range(0, len(rows), batch)]
    return np.concatenate(parts).ravel()[:count]


def mirrored_median(values: np.ndarray, window: int) -> Floats:
    """The running median of `window` values along the last axis, with the ends mirrored."""
    count = values.shape[-1]
    # Besides, SciPy reads past the data where the window is about twice as long.
    if 0 < count < window or 0 < values.size * window <= MOST_SORTED:
        windows = values.take(_mirrored_windows(count, window), axis=-1)
        windows.sort()
        return windows[..., window // 2]
    return scipy.ndimage.median_filter(values, (1,) * (values.ndim - 1) + (window,), mode="mirror")


@lru_cache(maxsize=16)
def _butterworth_gain(size: int, low: float, high: float, order: int) -> np.ndarray:
    """Forwards and backwards. The edges are in cycles a sample."""
    warped = np.tan(np.pi * np.fft.rfftfreq(size)[1:])
    low, high = math.tan(math.pi * low), math.tan(math.pi * high)
    outside = low / warped if high > math.tan(math.pi * 0.475) else (warped - low * high / warped) / (high - low)
    return np.append(0, 1 / (1 + outside ** (2 * order))).astype(np.complex64)


@lru_cache(maxsize=16)
def _polyphase_taps(ratio: Fraction) -> Floats:
    """(old sample, new sample), for a row of whole cycles of the ratio and the old samples within reach of it."""
    up, down = ratio.as_integer_ratio()
    half, cycles = SINC_REACH * max(up, down), math.ceil(LEAST_ROW_SAMPLES / up)
    sinc = np.sinc(np.arange(-half, half + 1) / max(up, down)) * np.kaiser(2 * half + 1, KAISER_BETA)
    sinc *= up / sinc.sum()
    reach = math.ceil(half / up)
    lag = np.arange(cycles * up) * down - np.arange(-reach, cycles * down + reach)[:, None] * up
    return np.where(np.abs(lag) <= half, sinc.take(half + lag, mode="clip"), 0)


@lru_cache(maxsize=128)
def _mirrored_windows(count: int, window: int) -> Ints:
    period = max(1, 2 * (count - 1))
    places = (np.arange(count)[:, None] + np.arange(window) - window // 2) % period
    return np.minimum(places, period - places)


@lru_cache(maxsize=256)
def _sections(rate_hz: float, low_hz: float | None, high_hz: float | None, order: int) -> Floats:
    if low_hz is None:
        return scipy.signal.butter(order, high_hz, "lowpass", fs=rate_hz, output="sos")
    if high_hz is None:
        return scipy.signal.butter(order, low_hz, "highpass", fs=rate_hz, output="sos")
    return scipy.signal.butter(order, (low_hz, high_hz), "bandpass", fs=rate_hz, output="sos")
