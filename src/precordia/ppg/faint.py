"""A second look for a pulse too faint to show beat by beat, which still stands out in the spectrum."""

from dataclasses import replace

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view

from precordia.core.arrays import Bools, Ints
from precordia.dsp.filters import band_limit
from precordia.dsp.gaps import covered
from precordia.dsp.peaks import spaced_peaks
from precordia.ppg.quality import hiss
from precordia.ppg.trace import Trace

LEAST_S = 20.0
WINDOW_S, HOP_S, POOLED_WINDOWS = 8.0, 4.0, 5
COARSE_HZ = 25
MOST_FAULTY_S = 2.0
RATES_HZ = np.arange(0.65, 3.2, 0.05)
# Power at the rate against the larger of that on each side of it, where no harmonic lies.
ON, BELOW, ABOVE = (0.9, 1.1), (0.5, 0.7), (1.3, 1.55)
LEAST_CONTRAST = 4.0
LEAST_LOCAL_CONTRAST = 2.0
# Against the mean of the whole spectrum. Below this, a peak is only the leakage of something stronger.
LEAST_POWER = 0.05
# Only hiss can hide a pulse's beats. A steady line in a smooth wave that shows none is steps or an arm's swing.
LEAST_HISS = 0.12


def faint_pulse(trace: Trace) -> tuple[Trace, Ints, Bools] | None:
    """The trace narrowed to the pulse's own band, its upstrokes, and which of them lie where the pulse shows."""
    if len(trace.pulse) < LEAST_S * trace.rate_hz:
        return None
    step = round(trace.rate_hz / COARSE_HZ)
    coarse_hz = trace.rate_hz / step
    size, hop = round(WINDOW_S * coarse_hz), round(HOP_S * coarse_hz)
    windows = sliding_window_view(np.diff(trace.pulse[::step]), size)[::hop]
    centres = (np.arange(len(windows)) * hop + size / 2) * step
    # Steps in a stretch of movement would lend their rate to the noise beside it.
    sound = covered(trace.faults, centres - size * step / 2, centres + size * step / 2) < MOST_FAULTY_S * trace.rate_hz
    if sound.sum() < min(len(sound), POOLED_WINDOWS):
        return None
    windows, centres = windows[sound], centres[sound]
    power = np.abs(np.fft.rfft((windows - windows.mean(axis=1, keepdims=True)) * np.hanning(size), 4 * size)) ** 2
    power /= power.mean(axis=1, keepdims=True) + 1e-300
    power = scipy.ndimage.uniform_filter1d(power, POOLED_WINDOWS, axis=0)
    frequency_hz = np.fft.rfftfreq(4 * size, 1 / coarse_hz)
    # Half of the tilt that differencing gave is undone, so that the fundamental outweighs its harmonics.
    power /= np.maximum(frequency_hz, 0.1)
    multiple = frequency_hz[:, None] / RATES_HZ
    bands = ((multiple >= low) & (multiple <= high) for low, high in (ON, BELOW, ABOVE))
    on, below, above = (power @ (band / band.sum(axis=0)) for band in bands)
    contrast = (on > LEAST_POWER) * on / (np.maximum(below, above) + 1e-300)
    usual = np.median(contrast, axis=0)
    best = usual.argmax()
    if usual[best] < LEAST_CONTRAST:
        return None
    places = centres.astype(int)[:, None] + np.arange(-size // 2, size // 2) * step
    if not trace.as_released and np.median(hiss(trace, places)) < LEAST_HISS:
        return None
    narrow = replace(trace, pulse=band_limit(trace.pulse, trace.rate_hz, 0.5 * RATES_HZ[best], 1.7 * RATES_HZ[best]))
    upstrokes = spaced_peaks(narrow.slope, 0.6 * trace.rate_hz / RATES_HZ[best])
    return narrow, upstrokes, np.interp(upstrokes, centres, contrast[:, best]) > LEAST_LOCAL_CONTRAST
