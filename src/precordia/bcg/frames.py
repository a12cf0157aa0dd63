"""Frames of about half a minute in one posture, each with its spectrum flattened."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft
from scipy.ndimage import uniform_filter1d

from precordia.bcg.conditioning import WORKING_RATE_HZ, Conditioned
from precordia.core.arrays import Bools, Floats, Ints
from precordia.dsp.gaps import mask_of

CORE, MARGIN = 3000, 300
LENGTH = CORE + 2 * MARGIN
LEAST_STRETCH = 1500
BINS_PER_HZ = LENGTH // WORKING_RATE_HZ
TOP_HZ = 25
MACHINE_RATIO, FASTEST_HEART_HZ = 5, 3.4
# A line is the highest within 1 Hz. These steps add up to that, and are five times faster than a maximum filter.
LINE_STEPS = (1, 2, 4, 8, 16, BINS_PER_HZ - 31)
SMOOTHING_HZ = 1.5
# Bands weaker than this share of the strongest hold more noise than heartbeat, and are not raised further.
WHITENING_FLOOR = 0.01
LOUDEST = 1.3
# A sensor's own noise is judged here, above most of the heartbeat and below the Nyquist rate of a slow mat.
NOISE_BAND_HZ = (10, 16)


def tukey(length: int, tapered_share: float) -> Floats:
    """SciPy's window of this name, whose package takes longer to import than a night takes to analyse."""
    from_end = 1 - np.abs(np.linspace(-1, 1, length))
    return np.sin(np.pi / 2 * np.minimum(1, from_end / tapered_share)) ** 2


FRAME_TAPER = tukey(LENGTH, 0.05).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Frames:
    """Rows of `LENGTH` samples from `first`, of which each frame answers for its `cores` row of (start, stop).

    `plain` is the cardiac band as recorded, `scaled` the same in float32 with a peak of 1, and `white` that with a flat
    spectrum. All are 0 where not `live`.
    """

    first: Ints
    cores: Ints
    plain: Floats
    scaled: Floats
    white: Floats
    live: Bools

    @property
    def n_live(self) -> Ints:
        return self.live.sum(axis=1, dtype=np.int16).astype(int)

    @property
    def mean_frequency_hz(self) -> Floats:
        """The root mean square frequency of each frame as recorded."""
        likeness = np.vecdot(self.scaled[:, 1:], self.scaled[:, :-1]) / (np.vecdot(self.scaled, self.scaled) + 1e-20)
        return np.arccos(likeness.clip(-1, 1)) * WORKING_RATE_HZ / (2 * np.pi)

    def share_below(self, frequency_hz: Floats) -> Floats:
        """The share of each frame's `white` power that lies below its own frequency."""
        power = np.abs(fft.rfft(self.white)) ** 2
        below = np.arange(power.shape[1]) < frequency_hz[:, None] * BINS_PER_HZ
        return (power * below).sum(axis=1) / (power.sum(axis=1) + 1e-30)

    def take(self, chosen: Bools | Ints) -> "Frames":
        return Frames(*(rows[chosen] for rows in vars(self).values()))

    def quietened(self) -> "Frames":
        """The same frames, whitened only where they stand above the sensor's noise."""
        return replace(self, white=whitened(self.scaled, self.live, quiet=True))


def cut_frames(block: Conditioned) -> Frames:
    length = len(block.cardiac)
    cores, stretches = np.array(
        [
            (core, (start, stop))
            for start, stop in pairwise(_stretch_edges(block.breaks, length))
            for core in pairwise(np.linspace(start, stop, 1 - (start - stop) // CORE).astype(int).tolist())
        ]
    ).swapaxes(0, 1)
    first = cores[:, 0] - MARGIN
    plain, live = (
        sliding_window_view(np.pad(series, (MARGIN, LENGTH)), LENGTH)[cores[:, 0]]
        for series in (block.cardiac, ~mask_of(block.rejected, length))
    )
    for frame, (start, stop) in enumerate((stretches - first[:, None]).clip(0).tolist()):
        live[frame, :start] = live[frame, stop:] = plain[frame, :start] = plain[frame, stop:] = 0
    peak = np.maximum(plain.max(axis=1), -plain.min(axis=1))[:, None]
    scaled = np.divide(plain, np.where(peak > 0, peak, 1), out=np.empty(plain.shape, np.float32))
    return Frames(first, cores, plain, scaled, whitened(scaled, live), live)


def _stretch_edges(breaks: Ints, length: int) -> list[int]:
    """The beat's shape changes when the body moves, so frames end there, unless that leaves too few beats."""
    edges, lost = [0], 0
    for start, stop in breaks.tolist():
        if start - edges[-1] - lost >= LEAST_STRETCH and length - stop >= LEAST_STRETCH:
            edges.append(stop)
            lost = 0
        else:
            lost += stop - start
    return [*edges, length]


def whitened(scaled: Floats, live: Bools, quiet: bool = False) -> Floats:
    """A bed rings, so that every wave of a beat looks like the next. A flat spectrum tells them apart."""
    spectrum = fft.rfft(_evened(scaled, live) * FRAME_TAPER)[:, : TOP_HZ * BINS_PER_HZ]
    size = np.abs(spectrum) + np.float32(1e-12)
    capped = np.minimum(size, _ceiling(size))
    power = uniform_filter1d(capped**2, round(SMOOTHING_HZ * BINS_PER_HZ))
    gain = capped / size / np.sqrt(power + WHITENING_FLOOR * power.max(axis=1, keepdims=True) + np.float32(1e-24))
    if quiet:
        noise = np.median(power[:, NOISE_BAND_HZ[0] * BINS_PER_HZ : NOISE_BAND_HZ[1] * BINS_PER_HZ : 9], axis=1)
        gain *= np.sqrt((1 - noise[:, None] / np.maximum(power, np.float32(1e-24))).clip(0))
    return fft.irfft(spectrum * gain, LENGTH) * live


def _ceiling(size: Floats) -> Floats:
    """A heart has many harmonics. Where a few lines tower over the rest they are a pump's, and are cut down to it.

    A fast, even heart has few too, so lines that are too fast to be mistaken for its rate must be fewer still.
    """
    highest = np.pad(size, ((0, 0), (BINS_PER_HZ // 2,) * 2))
    for step in LINE_STEPS:
        highest = np.maximum(highest[:, step:], highest[:, :-step])
    lines = size * (size == highest)
    fifth, _, third, _, first = np.sort(lines)[:, -5:].T
    slow = size.argmax(axis=1) < FASTEST_HEART_HZ * BINS_PER_HZ
    return np.where(first > MACHINE_RATIO * np.where(slow, fifth, third), fifth, np.inf)[:, None]


def _evened(rows: Floats, live: Bools) -> Floats:
    """Twitches too small to be rejected are turned down, or they would set the spectrum."""
    power = uniform_filter1d(rows**2, 150)
    ordered = np.sort(power[:, ::50] * live[:, ::50])
    middle = ordered.shape[1] - 1 - live[:, ::50].sum(axis=1, keepdims=True) // 2
    limit = LOUDEST**2 * np.take_along_axis(ordered, middle, axis=1) + np.float32(1e-12)
    gain = np.divide(limit, np.maximum(power, limit, out=power), out=power)
    return rows * np.sqrt(gain, out=gain)
