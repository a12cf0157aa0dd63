"""Beats from a sensor that smooths the heartbeat to a few harmonics, and so leaves no waves to match.

A pump looks the same, so these count only while the sleeper clearly breathes.
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from precordia.bcg.breathing import breathing_around
from precordia.bcg.conditioning import Conditioned
from precordia.bcg.frames import FASTEST_HEART_HZ, LENGTH, Frames, tukey
from precordia.core.arrays import Bools, Floats
from precordia.dsp.filters import band_by_fft, band_limit
from precordia.dsp.gaps import runs

BAND_HZ = (0.6, 9.0)
HARMONICS = np.arange(1, 5)
# A harmonic is the power this near to it, as a share of the heart rate. Noise puts under half of its power there.
HALF_WIDTH, LEAST_HARMONIC_SHARE = 0.15, 0.7
# The fundamental and one more harmonic must each hold this much of the power. A lone tone is a machine's.
LEAST_LINE_SHARE = 0.03
FAINT_LINE_SHARE, OVER_FLOOR = 0.001, 3
# A tone this near to twice the breathing rate, in units of that rate, is the breath's overtone.
BREATH_OVERTONE = 0.25
LEAST_SAMPLES, EDGE = 800, 100
NEAR_FRAMES = 10
SPECTRUM_LENGTH = 2 * LENGTH


@dataclass(frozen=True)
class Tone:
    """The heart's frequency, and the number of its strongest `harmonic`."""

    frequency_hz: float
    harmonic: int


def harmonic_beats(block: Conditioned, frames: Frames) -> Floats:
    """(frame, beat): the place of each cycle in the frame's longest still stretch, padded with NaN."""
    places = np.full((len(frames.first), int(FASTEST_HEART_HZ * LENGTH / block.rate_hz) + 2), np.nan)
    breaths_per_min, is_clear = breathing_around(block, frames.cores.mean(axis=1) / block.rate_hz)
    breathing = np.flatnonzero(is_clear)
    high_pass = band_limit if block.as_released else band_by_fft
    level = high_pass(block.level, block.rate_hz, BAND_HZ[0], None, order=4) if len(breathing) else block.level
    toned = {}
    for frame in breathing.tolist():
        start, stop = max(runs(frames.live[frame]).tolist(), key=lambda run: run[1] - run[0], default=(0, 0))
        wave = level[frames.first[frame] + start : frames.first[frame] + stop].astype(float)
        if len(wave) >= LEAST_SAMPLES and (tone := _tone(wave, block.rate_hz)):
            toned[frame] = start, wave, tone
    for frame, (start, wave, tone) in toned.items():
        around = (toned[other][2] for other in range(frame - NEAR_FRAMES, frame + NEAR_FRAMES + 1) if other in toned)
        # Faint odd harmonics show in some frames only, and a sleeper's rate does not double within minutes.
        halves = any(abs(tone.frequency_hz / other.frequency_hz - 2) < HALF_WIDTH for other in around)
        settled = Tone(tone.frequency_hz / 2, 2 * tone.harmonic) if halves else tone
        if abs(60 * settled.frequency_hz / breaths_per_min[frame] - 2) < BREATH_OVERTONE:
            continue
        cycles = start + _cycles(wave, block.rate_hz, settled)[: places.shape[1]]
        places[frame, : len(cycles)] = cycles
    return places


def _tone(wave: Floats, rate_hz: float) -> Tone | None:
    """The strongest line is one of the first three harmonics: the one whose family holds the most power."""
    frequency_hz = fft.rfftfreq(SPECTRUM_LENGTH, 1 / rate_hz)
    in_band = _within(frequency_hz, *BAND_HZ)
    frequency_hz, power = (
        frequency_hz[in_band],
        np.abs(fft.rfft(wave * np.hanning(len(wave)), SPECTRUM_LENGTH))[in_band] ** 2,
    )
    rates_hz = frequency_hz[power.argmax()] / HARMONICS[:3] + 1e-9
    power /= power.sum() + 1e-300
    # (rate, harmonic, frequency). The floor is what a harmonic would hold if it were like the gaps on both sides.
    away = np.abs(frequency_hz / rates_hz[:, None, None] - HARMONICS[:, None])
    near, beside = away < HALF_WIDTH, np.abs(away - 0.5) < HALF_WIDTH
    shares, floor = near @ power, beside @ power / beside.sum(axis=2).clip(1) * near[:, 1:2].sum(axis=2)
    lines, distinct = shares > LEAST_LINE_SHARE, shares > np.maximum(FAINT_LINE_SHARE, OVER_FLOOR * floor)
    in_range = _within(rates_hz, BAND_HZ[0], FASTEST_HEART_HZ)
    possible = in_range & lines[:, 0] & distinct[:, 0] & lines[:, 1:].any(axis=1)
    if possible[0] and in_range[1]:
        # Half the rate must show both odd harmonics, however faint: one alone may be an overtone of the breath.
        possible[1] = distinct[1, ::2].all()
        possible[0] = not possible[1]
    held = shares.sum(axis=1) * possible
    best = int(held.argmax())
    return Tone(rates_hz[best], best + 1) if held[best] > LEAST_HARMONIC_SHARE else None


def _cycles(wave: Floats, rate_hz: float, tone: Tone) -> Floats:
    """The strongest harmonic keeps time, and of its crests in a cycle the highest is the beat."""
    away = np.abs(fft.fftfreq(SPECTRUM_LENGTH, 1 / rate_hz) / tone.frequency_hz - tone.harmonic)
    spectrum = fft.fft(wave * tukey(len(wave), EDGE / len(wave)), SPECTRUM_LENGTH)
    phase = np.unwrap(np.angle(fft.ifft(spectrum * np.interp(away, (0.35, 0.65), (1, 0)))[: len(wave)]))
    samples = np.arange(len(wave))
    turns = np.maximum.accumulate(phase[EDGE:-EDGE]) / (2 * np.pi)
    crests = np.interp(np.arange(np.ceil(turns[0]), turns[-1]), turns, samples[EDGE:-EDGE])
    choices = (crests[first :: tone.harmonic] for first in range(tone.harmonic))
    return max(choices, key=lambda beats: np.interp(beats, samples, wave).sum() / max(len(beats), 1))


def _within(values: Floats, low: float, high: float) -> Bools:
    return (values >= low) & (values <= high)
