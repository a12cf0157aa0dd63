"""Finds where steps may be passing for the pulse, from the PPG alone.

Steps give beats as even and alike as a heart's. What gives them away is a second steady line in the spectrum: the
pulse beside the steps, the steps beside the pulse, or the arm's swing at half the step rate. Nothing says which line
is the heart, and the lines merge for a while as the pulse passes the step rate. So for minutes around such lines,
only stretches with a pulse's unmistakable shape are kept.
"""

import numpy as np
import scipy

from precordia.core.arrays import Bools, Floats
from precordia.dsp.filters import mirrored_median
from precordia.dsp.gaps import joined, mask_of, runs, touches
from precordia.dsp.smoothing import sample_at
from precordia.ppg.frames import COARSE_HZ, FRAME_S, fourier_basis, frames_of, power, shares
from precordia.ppg.quality import hiss
from precordia.ppg.trace import NO_STRETCHES, Trace

TWO_RHYTHMS = "two rhythms"
# Breathing lies below these rates.
RATES_BPM = np.arange(42.0, 241.0, 3)
BASIS = fourier_basis(RATES_BPM, tapered_share=1)
HOP_S, POOLED_FRAMES, CONTEXT_BEATS = 4, 5, 13
# A second line stands above so many times the spectrum on both sides of it, by this share of the strongest line.
LINE_CONTRAST, LEAST_LINE = 3, 0.008
SLOWEST_RUN_BPM = 132
# Beats that are more alike than this, or a wave that is more lopsided, are no mixture. Fast beats are more alike.
MOST_MIXED_QUALITY, MOST_RUNNING_QUALITY, MOST_MIXED_VOTE = 0.96, 0.99, 0.45
# The pulse can hide beside a harmonic of the swing. Then the beats are unlike and the wave is not lopsided, although
# the strongest line stands this far above the spectrum's floor and there is too little hiss to be the cause.
SWING_QUALITY, SWING_VOTE, SWING_CONTRAST, SWING_HISS, LEAST_SWING_FRAMES = 0.92, 0.3, 40, 0.08, 5
# Noise that makes beats unlike also lowers that contrast, so their product stays under this. Two close lines do not.
MOST_UNLIKENESS_BY_CONTRAST = 20
# Steps make a fast pulse's beats alternate in size, and the small ones are lost. Its line then outruns their count.
MISCOUNT_CONTRAST = 20
# So many frames with a second line, among so many, put the frames within reach and the gaps between them in doubt.
LEAST_FRAMES, AMONG_FRAMES, REACH_FRAMES, GAP_FRAMES = 3, 31, 22, 45
# There, a pulse has one of these pairs of quality and vote for some frames on end. The last is for slow rates only.
LOPSIDED_VOTE = 0.55
SURE_PULSES, LEAST_SURE_FRAMES = ((0, LOPSIDED_VOTE), (0.945, 0.3), (0.965, 0.1)), 4
SAME_RATE_BPM, SWING_BPM, SWING_FRAMES = 10, 12, 61


def contested_stretches(trace: Trace, u: Floats, quality: Floats) -> Floats:
    """Rows of (start, stop) in samples where the rhythm of the upstrokes `u` may be that of steps."""
    rate_hz, count = trace.rate_hz, int(len(trace.pulse) / trace.rate_hz * COARSE_HZ)
    if count < (FRAME_S + (LEAST_FRAMES - 1) * HOP_S) * COARSE_HZ or len(u) < CONTEXT_BEATS:
        return NO_STRETCHES
    middle = np.arange(FRAME_S / 2, count / COARSE_HZ - FRAME_S / 2 + 1e-6, HOP_S) * rate_hz
    start, stop = middle - FRAME_S / 2 * rate_hz, middle + FRAME_S / 2 * rate_hz
    alike = np.interp(middle, u, mirrored_median(quality, CONTEXT_BEATS))
    usual_vote = trace.vote_at(middle, 13)
    first, last = (np.interp(edge, u, np.arange(len(u))) for edge in (start, stop))
    seen_s = (np.minimum(stop, u[-1]) - np.maximum(start, u[0])) / rate_hz
    beats_bpm = (60 * (last - first) / seen_s.clip(1)).clip(1)
    most_alike = np.where(beats_bpm > SLOWEST_RUN_BPM, MOST_RUNNING_QUALITY, MOST_MIXED_QUALITY)
    suspect = (alike < MOST_RUNNING_QUALITY) & (usual_vote < LOPSIDED_VOTE) & ~touches(start, stop, trace.faults)
    if not suspect.any():
        return NO_STRETCHES
    slope = np.diff(sample_at(trace.pulse, np.arange(count + 1) * (rate_hz / COARSE_HZ)))
    unpooled = shares(power(frames_of(slope[None], HOP_S)[:, 0], BASIS) / RATES_BPM)
    spectra = scipy.ndimage.uniform_filter1d(unpooled, POOLED_FRAMES, axis=0)
    strongest_bpm = RATES_BPM[spectra.argmax(axis=1)]
    # A sensor's high-pass filter can leave a pulse's second or third harmonic the strongest. At a running arm's rate,
    # the second cannot be told from steps.
    harmonic = np.round(strongest_bpm / beats_bpm).clip(1, 3)
    on_line = np.abs(strongest_bpm / harmonic - beats_bpm) < SAME_RATE_BPM
    is_harmonic = on_line & ((harmonic == 3) | (strongest_bpm < SLOWEST_RUN_BPM))
    lines = _other_lines(spectra, strongest_bpm / np.where(is_harmonic, harmonic, 1))
    contrast = _contrast(spectra)
    unlike = (alike < SWING_QUALITY) & (usual_vote < SWING_VOTE) & (contrast > SWING_CONTRAST)
    could_hide = (alike < SWING_QUALITY) | (beats_bpm > SLOWEST_RUN_BPM)
    unlike |= could_hide & ((1 - alike) * contrast > MOST_UNLIKENESS_BY_CONTRAST)
    mixed = suspect & (alike < most_alike) & (usual_vote < MOST_MIXED_VOTE)
    mixed &= lines.any(axis=1) | _is_swing(trace, middle, mixed & unlike)
    # A tachycardia that starts or stops puts its line into the pooled frames around it, but not into each.
    steady = np.abs(RATES_BPM[unpooled.argmax(axis=1)] - strongest_bpm) < SAME_RATE_BPM
    miscounted = suspect & steady & (_contrast(unpooled) > MISCOUNT_CONTRAST) & (strongest_bpm > SLOWEST_RUN_BPM)
    miscounted &= (strongest_bpm > beats_bpm + SAME_RATE_BPM) & ~(on_line & (alike > MOST_MIXED_QUALITY))
    mixed &= (
        AMONG_FRAMES * scipy.ndimage.uniform_filter1d(1.0 * mixed, AMONG_FRAMES, mode="constant") > LEAST_FRAMES - 0.5
    )
    doubted = mask_of(joined(runs(mixed) + np.array([-REACH_FRAMES, REACH_FRAMES]), GAP_FRAMES), len(middle))
    vote = trace.vote_at(middle, 5)
    lopsided, clean, very_clean = ((alike > least) & (vote > least_vote) for least, least_vote in SURE_PULSES)
    sure = lopsided | (on_line & (clean | (very_clean & (beats_bpm < SLOWEST_RUN_BPM))))
    sure &= ~_at_swing_rate(lines & mixed[:, None], strongest_bpm, beats_bpm)
    edges = np.concatenate([[0], (middle[1:] + middle[:-1]) / 2, [len(trace.pulse)]])
    return edges[runs(miscounted | (doubted & ~mask_of(runs(sure, LEAST_SURE_FRAMES), len(sure))))]


def _contrast(spectra: Floats) -> Floats:
    """Each frame's strongest line over its floor."""
    return spectra.max(axis=1) / (np.sort(spectra, axis=1)[:, len(RATES_BPM) // 4] + 1e-300)


def _other_lines(spectra: Floats, fundamental_bpm: Floats) -> Bools:
    """(frame, rate): the lines that are no harmonic of the fundamental."""
    # The mean from 12 to 21 beats a minute away, on each side.
    valleys, count = (
        scipy.ndimage.uniform_filter1d(np.pad(spectra, ((0, 0), (7, 7)), "edge"), 4, axis=1),
        len(RATES_BPM),
    )
    excess = spectra - LINE_CONTRAST * np.maximum(valleys[:, 2 : 2 + count], valleys[:, 13 : 13 + count])
    harmonic = np.maximum(1, np.round(RATES_BPM / fundamental_bpm[:, None]))
    apart = np.abs(RATES_BPM - harmonic * fundamental_bpm[:, None]) > 12 + 3 * harmonic
    return apart & (excess > LEAST_LINE * spectra.max(axis=1, keepdims=True))


def _is_swing(trace: Trace, middle: Floats, unlike: Bools) -> Bools:
    """Which of the frames with `unlike` beats hold little hiss, for some frames on end."""
    swing = unlike.copy()
    if swing.any():
        places = middle[swing, None] + np.linspace(-FRAME_S / 2, FRAME_S / 2, 200) * trace.rate_hz
        swing[swing] = hiss(trace, places.astype(int)) < SWING_HISS
    return mask_of(runs(swing, LEAST_SWING_FRAMES), len(swing))


def _at_swing_rate(lines: Bools, strongest_bpm: Floats, beats_bpm: Floats) -> Bools:
    """The arm's swing can have a pulse's shape. It is a slow rate that was strongest nearby, beside a faster line."""
    above_bpm = RATES_BPM - strongest_bpm[:, None]
    swinging = (lines & (above_bpm > 0)).any(axis=1) & (strongest_bpm < SLOWEST_RUN_BPM)
    swings = scipy.ndimage.maximum_filter1d(swinging[:, None] & (np.abs(above_bpm) <= SWING_BPM), SWING_FRAMES, axis=0)
    return swings[np.arange(len(swings)), np.searchsorted(RATES_BPM[:-1], beats_bpm)]
