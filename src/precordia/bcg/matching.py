"""Learns each frame's beat from the frame itself, and scores every instant against it."""

from collections.abc import Iterable
from copy import copy

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft
from scipy.ndimage import uniform_filter1d

from precordia.bcg.frames import LENGTH, Frames, tukey
from precordia.core.arrays import Bools, Floats, Ints
from precordia.dsp.peaks import vertex

REACH = 40
TAPER = tukey(2 * REACH + 1, 0.5).astype(np.float32)
# Long enough to hold a beat at 30 bpm.
SLOT = 200
N_SEEDS = 5
# It divides a frame, and with its margins has a fast FFT.
PIECE = 720
NUDGE, NOISE_FLOOR = 3, 0.02
BATCH_BYTES = 2_000_000


class Matcher:
    """Correlation of each frame with a template of its own, at every sample.

    Frames are transformed in overlapping pieces, which makes a template's FFT short. `as_released` they stay whole:
    that changes only the rounding errors, but models of 0.1.0 gave weight to one.
    """

    def __init__(self, frames: Frames, as_released: bool = False) -> None:
        self.white, self.live, self.n_live = frames.white, frames.live, frames.n_live
        self._piece, self._margin = (LENGTH, 0) if as_released else (PIECE, REACH)
        self._size = self._piece + 2 * self._margin
        self._spectra = self._spectra_of(self.white)
        energy = self._correlation(self._spectra_of(self.white**2) * self._transfer(TAPER[None])).clip(0)
        energy = energy.reshape(self.white.shape)
        floor = 0.1 * energy.mean(axis=1, keepdims=True) + np.float32(1e-20)
        self.scale = self.live / np.sqrt(np.maximum(energy, floor))

    def take(self, chosen: Bools) -> "Matcher":
        part = copy(self)
        part.white, part.live, part.scale = self.white[chosen], self.live[chosen], self.scale[chosen]
        part._spectra, part.n_live = self._spectra[chosen], self.n_live[chosen]
        return part

    def scores(self, templates: Floats) -> Floats:
        return self._scores_of(self._spectra * self._matched_filters(templates))

    def mean_beats(self, places: Ints, weights: Floats, reach: int = REACH) -> Floats:
        """Each beat is first brought to the same size, so that no loud one takes over."""
        return weighted_sum(self.white, places, weights * np.take_along_axis(self.scale, places, axis=1), reach)

    def quick_beats(self) -> Floats:
        """The mean of the best matches to one moment of the usual loudness. That does for a strong heartbeat."""
        loud, energy = _slot_peaks(self.live / (self.scale + np.float32(1e-20)))
        usual = LENGTH // SLOT - 1 - np.count_nonzero(energy, axis=1, keepdims=True) // 2
        seeds = np.take_along_axis(loud, np.take_along_axis(energy.argsort(), usual, axis=1), axis=1)
        return self._refined(*_slot_peaks(self.scores(snippets(self.white, seeds, REACH)[:, 0])))

    def careful_scores(self, chosen: Bools, others: Floats | float = 0.0) -> Floats:
        """For the `chosen` frames. Where all of one's seeds are noise, the beat of the frame beside it still fits."""
        part = self.take(chosen)
        beats = np.full((len(chosen), len(TAPER)), others, np.float32)
        beats[chosen] = part._seeded_beats()
        filters = self._matched_filters(beats)
        spectra = (part._spectra * np.roll(filters, step, axis=0)[chosen] for step in (0, 1, -1))
        return part.scores(part._refined(*part._best_of(map(part._scores_of, spectra))))

    def _seeded_beats(self) -> Floats:
        """Try a few loud moments as the beat, and refine the one that recurs best."""
        loud, _ = _slot_peaks(uniform_filter1d(self.white**2, 25) * self.live)
        filled = self.live.reshape(len(loud), -1, SLOT).mean(axis=2)
        usable = np.maximum((filled > 0.9).sum(axis=1, keepdims=True), 1)
        slots = np.argsort(filled <= 0.9, kind="stable")
        spread = np.take_along_axis(slots, ((np.arange(N_SEEDS) + 0.5) / N_SEEDS * usable).astype(int), axis=1)
        seeds = np.take_along_axis(loud, spread, axis=1)
        return self._refined(*self._best_of(map(self.scores, snippets(self.white, seeds, REACH).swapaxes(0, 1))))

    def _refined(self, places: Ints, heights: Floats) -> Floats:
        return self.mean_beats(self._centred(places, heights**2), heights**2)

    def _scores_of(self, filtered_spectra: np.ndarray) -> Floats:
        correlation = self._correlation(filtered_spectra)
        return (correlation * self.scale.reshape(correlation.shape)).reshape(self.scale.shape)

    def _spectra_of(self, rows: Floats) -> np.ndarray:
        """(frame, piece, frequency)"""
        wrapped = np.pad(rows, ((0, 0), (self._margin, self._margin)), "wrap")
        return fft.rfft(sliding_window_view(wrapped, self._size, axis=1)[:, :: self._piece])

    def _correlation(self, filtered_spectra: np.ndarray) -> Floats:
        """(frame, piece, time)"""
        return fft.irfft(filtered_spectra, self._size)[..., self._margin : self._margin + self._piece]

    def _matched_filters(self, templates: Floats) -> np.ndarray:
        norm = np.sqrt(templates**2 @ TAPER)[:, None] + np.float32(1e-20)
        return self._transfer(templates * TAPER / norm)

    def _transfer(self, kernels: Floats) -> np.ndarray:
        """Multiplying a piece's spectrum by this correlates it with a kernel centred on each sample."""
        wrapped = np.zeros((len(kernels), self._size), np.float32)
        wrapped[:, : REACH + 1], wrapped[:, -REACH:] = kernels[:, REACH::-1], kernels[:, :REACH:-1]
        return fft.rfft(wrapped[:, None])

    def _best_of(self, candidates: Iterable[Floats]) -> tuple[Ints, Floats]:
        """Each slot's best match, in the candidate scores that suit each frame best."""
        tried = map(_slot_peaks, candidates)
        places, heights = (np.array(column) for column in zip(*tried, strict=True))
        best = (heights**2).sum(axis=2).argmax(axis=0), np.arange(len(self.white))
        return places[best], heights[best]

    def _centred(self, places: Ints, weights: Floats) -> Ints:
        """The same beats, marked at the loudest part of their mean."""
        shift = uniform_filter1d(self.mean_beats(places, weights) ** 2, 31, mode="constant").argmax(axis=1) - REACH
        return (places + shift[:, None]).clip(0, LENGTH - 1)


def sharpened(frames: Frames, places: Ints, weights: Floats) -> Floats:
    """Each beat's place to a fraction of a sample, by the bands in which the frame's beats differ least.

    Whitening smears each beat into its neighbours, which would bend the intervals, so this uses the plain slope.
    """
    slope = np.zeros_like(frames.scaled)
    np.subtract(frames.scaled[:, 2:], frames.scaled[:, :-2], out=slope[:, 1:-1])
    spectra = fft.rfft(snippets(slope, places, REACH) * TAPER)
    spectra *= 1 / (np.sqrt(np.vecdot(spectra, spectra).real)[..., None] + 1e-20)
    shares = (weights / (weights.sum(axis=1, keepdims=True) + 1e-20)).astype(np.float32)[:, None]
    mean = shares @ spectra
    noise = (shares @ np.abs(spectra - mean) ** 2)[:, 0]
    best = fft.irfft(mean[:, 0] / (noise + NOISE_FLOOR * noise.max(axis=1, keepdims=True) + 1e-12), len(TAPER))
    margin = 2 * NUDGE + 2
    nudged = sliding_window_view(np.pad(best * TAPER, ((0, 0), (margin, margin))), margin + 1, axis=1)[..., ::-1]
    near = snippets(slope, places, REACH + NUDGE + 1) @ nudged.copy()
    top = 1 + near[..., 1:-1].argmax(axis=2)
    offsets, _ = vertex(*(np.take_along_axis(near, (top + step)[..., None], axis=2)[..., 0] for step in (-1, 0, 1)))
    return places + top - NUDGE - 1 + offsets


def snippets(rows: Floats, places: Ints, reach: int) -> Floats:
    """(row, place, time): each row from `reach` before to `reach` after its `places`."""
    windows = sliding_window_view(rows, 2 * reach + 1, axis=1)
    inside = (places >= reach) & (places < rows.shape[1] - reach)
    cut = windows[np.arange(len(rows))[:, None], (places - reach) * inside]
    cut[~inside] = 0
    return cut


def weighted_sum(rows: Floats, places: Ints, weights: Floats, reach: int) -> Floats:
    """Each row's snippets, weighted and added. A few rows are cut at a time, so that they stay in the cache."""
    batch = max(1, BATCH_BYTES // (places.shape[1] * (2 * reach + 1) * rows.itemsize))
    parts = (slice(first, first + batch) for first in range(0, len(rows), batch))
    weights = weights[:, None].astype(rows.dtype)
    return np.concatenate([weights[part] @ snippets(rows[part], places[part], reach) for part in parts])[:, 0]


def _slot_peaks(rows: Floats) -> tuple[Ints, Floats]:
    places = rows.reshape(len(rows), -1, SLOT).argmax(axis=2) + np.arange(0, LENGTH, SLOT)
    return places, np.take_along_axis(rows, places, axis=1)
