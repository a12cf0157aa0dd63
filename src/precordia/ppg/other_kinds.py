"""Tells from its waveform that a signal is an ECG or a bed sensor's, whose beats would pass for a pulse's."""

from functools import lru_cache

import numpy as np

from precordia.core.arrays import Floats
from precordia.dsp.gaps import touches
from precordia.dsp.windows import evenly_spaced, row_medians
from precordia.ppg.trace import Trace

PIECE_S, MOST_PIECES = 2.0, 24
# A QRS complex is a burst near 17 Hz that stands this far out of the hiss there, as a share of the slow waves' height.
LEAST_ECG_RATE_HZ, QRS_HZ, QRS_WIDTH_HZ, HISS_MULTIPLE = 45, 17, 5, 6
QRS_SIZE, QRS_SIZE_IF_NOISY, NOISY_OVER_HISS = 0.04, 0.15, 2.5
# Unlike a sharp upstroke, it comes back: this share of the wave's height is gone so soon on both sides of it.
# A very fast pulse can reach the lower share, but is more lopsided than such an ECG.
NARROW_S, NARROW_SHARE, NARROW_SHARE_IF_LOPSIDED, LOPSIDED_VOTE = 0.04, 0.18, 0.52, 0.48
# A broad or filtered complex has little of that burst, but is narrower than a pulse, with more power above its band.
BROAD_QRS_SIZE, BROAD_NARROW_SHARE, BROAD_RINGING, MOST_BROAD_VOTE = 0.01, 0.25, (0.7, 1.5), 0.4
BROAD_NARROW_SHARE_IF_LOPSIDED = 0.35
# The trough between fast pulses is as narrow, but they fill the cycle: their RMS is over this share of their height.
MOST_BROAD_FULLNESS = 0.25
# A bed rings after each beat, faster than any heart beats, and about as far down as up.
PULSE_BAND_HZ, RINGING_BAND_HZ, HISS_BELOW_HZ = (0.6, 4.2), (4.2, 9), 20
LEAST_RINGING, LEAST_RINGING_OVER_HISS, MOST_BED_VOTE, LEAST_BED_PIECES = 2.0, 30, 0.35, 3
NO_MARKS = np.empty((6, 0))
ECG = "it looks like an ECG, with a QRS complex in each beat; choose a PPG channel"
BED = "it rings several times a beat, like a bed sensor's BCG or a shaken sensor; analyse it as a BCG"


def marks_of_kind(trace: Trace, recorded_hz: float) -> Floats:
    """For pieces spread over a block: QRS size, narrowness, fullness, ringing over pulse and over hiss, and the vote.

    A clip with no QRS burst, and too short to show ringing, has none.
    """
    size = min(len(trace.raw), round(PIECE_S * trace.rate_hz))
    starts = np.arange(0, len(trace.raw) - size + 1, size)
    if len(trace.faults):
        # A clean QRS complex counts as a spike, so a piece is passed over only if a fault fills much of it.
        long_faults = trace.faults[trace.faults[:, 1] - trace.faults[:, 0] > size / 4]
        starts = starts[~touches(starts, starts + size - 1, long_faults)]
    if len(starts) > MOST_PIECES:
        starts = starts[evenly_spaced(len(starts), MOST_PIECES)]
    taper, gains, bands = _filters(size, trace.rate_hz, recorded_hz)
    pieces = trace.raw[starts[:, None] + np.arange(size)]
    slopes = pieces[:, 1:] - pieces[:, :-1] - (pieces[:, -1:] - pieces[:, :1]) / (size - 1)
    spectra = np.fft.rfft(slopes * taper, size)
    waves = np.fft.irfft(spectra * gains)
    burst, wave, ranges = np.abs(waves[0]), waves[2], waves.max(axis=2) - waves.min(axis=2) + 1e-300
    burst.sort()
    qrs = (burst[:, -1] - HISS_MULTIPLE * burst[:, burst.shape[1] // 2]) / ranges[1]
    if len(starts) < LEAST_BED_PIECES and not np.count_nonzero(qrs > BROAD_QRS_SIZE):
        return NO_MARKS
    powers = bands.dot(np.abs(spectra.T) ** 2) + 1e-300
    lag = round(NARROW_S * trace.rate_hz)
    up, down = wave[:, lag:-lag] - wave[:, : -2 * lag], wave[:, lag:-lag] - wave[:, 2 * lag :]
    narrow = np.maximum(np.minimum(up, down), -np.maximum(up, down)).max(axis=1, initial=0) / ranges[2]
    fullness, vote = wave.std(axis=1) / ranges[2], trace.vote_at(starts + size / 2)
    return np.array([qrs, narrow, fullness, powers[1] / powers[0], powers[2] / powers[3], vote])


def other_kind(marks: Floats, rate_hz: float) -> str | None:
    """Why a signal with these `marks_of_kind` is no PPG, or None if it may be one."""
    if not marks.size:
        return None
    qrs, narrow, fullness, ringing, over_hiss, vote = row_medians(marks).tolist()
    is_bed = ringing > LEAST_RINGING and over_hiss > LEAST_RINGING_OVER_HISS and abs(vote) < MOST_BED_VOTE
    is_narrow = narrow > (NARROW_SHARE_IF_LOPSIDED if abs(vote) > LOPSIDED_VOTE else NARROW_SHARE)
    is_noisy = is_bed or over_hiss < NOISY_OVER_HISS
    is_sharp = is_narrow and qrs > (QRS_SIZE_IF_NOISY if is_noisy else QRS_SIZE)
    is_broad = qrs > BROAD_QRS_SIZE and narrow > BROAD_NARROW_SHARE and BROAD_RINGING[0] < ringing < BROAD_RINGING[1]
    is_broad = is_broad and over_hiss > LEAST_RINGING_OVER_HISS and fullness < MOST_BROAD_FULLNESS
    is_broad = is_broad and (abs(vote) < MOST_BROAD_VOTE or narrow > BROAD_NARROW_SHARE_IF_LOPSIDED)
    if rate_hz >= LEAST_ECG_RATE_HZ and (is_sharp or is_broad):
        return ECG
    return BED if is_bed and marks.shape[1] >= LEAST_BED_PIECES else None


@lru_cache(maxsize=16)
def _filters(size: int, rate_hz: float, recorded_hz: float) -> tuple[Floats, Floats, Floats]:
    """For the slope's spectrum: a taper, the gains for the burst, the slow waves and all, and the bands' weights."""
    hz = np.fft.rfftfreq(size, 1 / rate_hz).clip(0.5)
    taper = np.sin(np.pi / 2 * np.minimum(1, 13 * (0.5 - np.abs(np.linspace(-0.5, 0.5, size - 1))))) ** 2
    burst = np.exp(-0.5 * ((hz - QRS_HZ) / QRS_WIDTH_HZ) ** 2)
    gains = np.array([burst, (hz > 0.9) / (1 + (hz / 5) ** 4), (hz > 0.9) / (1 + (hz / 25) ** 8)]) / (1j * hz)
    top_hz = min(HISS_BELOW_HZ, 0.42 * recorded_hz)
    bands_hz = (PULSE_BAND_HZ, RINGING_BAND_HZ, (0.7 * top_hz, top_hz))
    pulse, ringing, hiss = ((hz > low) & (hz <= high) for low, high in bands_hz)
    bands = np.array([pulse, ringing, ringing / ringing.sum() / hz**2, hiss / max(hiss.sum(), 1) / hz**2])
    return taper, gains[:, None], bands
