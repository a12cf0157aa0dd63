"""The R peaks of an ECG, and where they can be trusted."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy

from precordia.core.arrays import Bools, Floats, Ints
from precordia.core.signal import Signal
from precordia.dsp.blocks import Block, blocks
from precordia.dsp.faults import FLAT, MISSING, screen
from precordia.dsp.filters import band_limit, mirrored_median
from precordia.dsp.gaps import bounds_s, bridged, mask_of, runs
from precordia.dsp.peaks import vertex

LEAST_RATE_HZ, LEAST_DURATION_S = 64, 3
# The detector's thresholds start afresh in each block, so one artefact cannot deafen it for long.
BLOCK_S, BLOCK_MARGIN_S = 120, 5
QRS_BAND_HZ, QRS_REACH_S, PEAK_REACH_S = (3, 30), 0.1, 0.06
# Deep breaths can halve a complex, and the detector would pass it over. Sizes are evened out over this long.
LEVELLING_S = 0.6
# Each complex is compared with its likest neighbour, since an ectopic one resembles only its own kind.
# In noise, the peaks that the detector picks correlate by about 0.7.
NEIGHBOURS, CONTEXT_BEATS, LEAST_LIKENESS, LEAST_LONE_LIKENESS = 4, 5, 0.85, 0.7
SAME_PEAK_S, LONGEST_INTERVAL_S = 0.1, 3.0
# Finding no complex where one is due, the detector settles for a P or T wave, which is this much smaller.
LEAST_HEIGHT_SHARE = 0.25


@dataclass(frozen=True, eq=False)
class RPeaks:
    """`unbroken[i]` says that the ECG is readable from peak i to peak i + 1. `inverted` peaks point down."""

    times_s: Floats
    unbroken: Bools
    inverted: bool = False


def find_r_peaks(ecg: Signal) -> RPeaks:
    """Find the R peaks of one ECG lead, whichever way up it is.

    The detector is SleepECG's form of Pan and Tompkins (IEEE TBME 32:230, 1985). Around it, the lead is turned so that
    the largest wave of the QRS complex points up, their sizes are evened out, each peak is placed between samples,
    and stretches whose complexes do not resemble each other are left out.

    Parameters
    ----------
    ecg : Signal
        At 64 Hz or more. A slower or flat one gives no peaks.

    Examples
    --------
    >>> time_s = np.arange(2500) / 250
    >>> len(find_r_peaks(Signal(np.exp(-(((time_s % 1 - 0.5) / 0.02) ** 2)), 250)).times_s)
    10
    """
    rate_hz = ecg.rate_hz
    parts = blocks(len(ecg.values), rate_hz, BLOCK_S, BLOCK_MARGIN_S) if rate_hz >= LEAST_RATE_HZ else []
    sampled = (lead for block in parts[:: 1 + len(parts) // 20] for _, lead in _leads(ecg, block))
    sign = -1 if sum(_uprightness(lead, rate_hz) for lead in sampled) < 0 else 1
    times, readable = [np.empty(0)], [np.empty(0, bool)]
    for block in parts:
        for start_s, lead in _leads(ecg, block):
            places, alike = _detect(sign * lead, rate_hz)
            # An unreadable mark at each end breaks the run of peaks across a dropout.
            times_s = start_s + np.r_[0, places, len(lead)] / rate_hz
            times.append(times_s[block.owns(times_s)])
            readable.append(np.r_[False, alike, False][block.owns(times_s)])
    times_s = np.concatenate(times)
    kept = np.flatnonzero(np.concatenate(readable))
    kept = kept[np.diff(times_s[kept], prepend=-1) > SAME_PEAK_S]
    return RPeaks(times_s[kept], (np.diff(kept) == 1) & (np.diff(times_s[kept]) < LONGEST_INTERVAL_S), sign < 0)


def _leads(ecg: Signal, block: Block) -> Iterator[tuple[float, Floats]]:
    """Each stretch of a block between its dropouts, and its start. Spikes stay, as a clean QRS complex is one."""
    values = ecg.values[block.samples]
    if len(values) < LEAST_DURATION_S * ecg.rate_hz:
        return
    dropouts = [span for span in screen(values, ecg.rate_hz).spans if span.reason in (MISSING, FLAT)]
    live = ~mask_of((bounds_s(dropouts) * ecg.rate_hz).round().astype(int), len(values))
    for start, stop in runs(live, round(LEAST_DURATION_S * ecg.rate_hz)).tolist():
        lead = bridged(values[start:stop]).astype(float)
        yield block.start_s + start / ecg.rate_hz, (lead - lead[0]) / (np.ptp(lead) or 1)


def _uprightness(lead: Floats, rate_hz: float) -> float:
    """By how much a typical two seconds reach further up than down, weighted by the lead's length."""
    qrs, length = band_limit(lead, rate_hz, *QRS_BAND_HZ), round(2 * rate_hz)
    rows = qrs[: len(qrs) // length * length].reshape(-1, length)
    up, down = rows.max(axis=1), -rows.min(axis=1)
    return len(rows) * float(np.median((up - down) / (up + down + 1e-300)))


def _detect(lead: Floats, rate_hz: float) -> tuple[Floats, Bools]:
    """Each peak's place in samples, and whether it lies among complexes that resemble each other."""
    from sleepecg import detect_heartbeats  # Slow to import, and only a recording with an ECG needs it.

    qrs = band_limit(lead, rate_hz, *QRS_BAND_HZ)
    size = scipy.ndimage.maximum_filter1d(np.abs(qrs), round(LEVELLING_S * rate_hz))
    size = scipy.ndimage.uniform_filter1d(size, round(LEVELLING_S * rate_hz / 3))
    marks = detect_heartbeats(qrs / np.sqrt(np.maximum(size, 1e-6 * size.max())), rate_hz)
    reach = round(PEAK_REACH_S * rate_hz)
    peaks = np.unique(marks - reach + _around(qrs, marks, reach).argmax(axis=1))
    peaks = peaks[(peaks >= reach) & (peaks < len(qrs) - reach)]
    peaks = peaks[qrs[peaks] > LEAST_HEIGHT_SHARE * mirrored_median(qrs[peaks], 2 * CONTEXT_BEATS + 1)]
    complexes = _around(qrs, peaks, round(QRS_REACH_S * rate_hz))
    complexes /= np.linalg.norm(complexes, axis=1, keepdims=True) + 1e-300
    likeness = np.zeros(len(peaks))
    for apart in range(1, NEIGHBOURS + 1):
        pair = np.vecdot(complexes[apart:], complexes[:-apart])
        likeness[apart:] = np.maximum(likeness[apart:], pair)
        likeness[:-apart] = np.maximum(likeness[:-apart], pair)
    offsets, _ = vertex(*_around(qrs, peaks, 1).T)
    return peaks + offsets, (mirrored_median(likeness, CONTEXT_BEATS) > LEAST_LIKENESS) & (
        likeness > LEAST_LONE_LIKENESS
    )


def _around(values: Floats, places: Ints, reach: int) -> Floats:
    return values.take(places[:, None] + np.arange(-reach, reach + 1), mode="clip")
