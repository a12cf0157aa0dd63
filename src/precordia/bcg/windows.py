"""A night's rates and mean beat, window by window."""

from datetime import datetime

import numpy as np
import pandas as pd

from precordia.bcg.doubts import doubts_by_window
from precordia.bcg.scan import WINDOW_S, Scan
from precordia.bcg.shape import AT_J, TEMPLATE_TIMES_MS
from precordia.core.analysis import Windows
from precordia.core.arrays import Floats, Ints, mean_of_present
from precordia.dsp.variability import Intervals, rhythm_by_window

# A window needs this many seconds of whole beats, or this share of a short one.
LEAST_COVER_S, LEAST_COVER_SHARE = 6, 0.5


def measure_windows(
    night: Scan, intervals: Intervals, windows: Windows, window_s: float, start_time: datetime | None
) -> tuple[pd.DataFrame, Floats, Ints]:
    """A row of figures for each window, its mean beat and its doubts. An interval belongs where it ends."""
    window, index = windows.members(intervals.end_s)
    length_ms, whole = intervals.length_ms[index], intervals.whole[index]
    covered_s = np.bincount(window, whole * length_ms / 1000, len(windows))
    enough = covered_s >= min(LEAST_COVER_S, LEAST_COVER_SHARE * window_s)
    rhythm = rhythm_by_window(night.firm(intervals), window, index, len(windows))
    # The median interval, which the few fast beats after a twitch do not move.
    rhythm["heart_rate_bpm"] = 60_000 / _medians(length_ms[whole], window[whole], len(windows))
    # A window's mean beat is that of the frame which holds its middle beat.
    middle = (np.searchsorted(night.peaks_s, windows.start_s) + np.searchsorted(night.peaks_s, windows.end_s)) // 2
    beats = np.full((len(windows), len(TEMPLATE_TIMES_MS)), np.nan)
    beats[enough] = night.frame_beats[night.frame[middle[enough].clip(max=len(night.frame) - 1)]]
    columns = (
        {"usable_share": np.minimum(1, covered_s / np.maximum(windows.end_s - windows.start_s, 1))}
        | {name: np.where(enough, rhythm[name], np.nan) for name in ("heart_rate_bpm", "rmssd_ms", "sdnn_ms")}
        | {"breaths_per_min": _breaths_per_min(night, windows)}
        | {"j_amplitude": np.where(beats[:, AT_J] > 0, beats[:, AT_J], np.nan)}
    )
    doubts = doubts_by_window(night.doubts, intervals, windows, columns["heart_rate_bpm"])
    table = windows.table(columns | {"in_doubt": doubts > 0}, start_time)
    # Scaled by their size before they are averaged, since a small J would blow a window up.
    shapes = beats / np.sqrt((beats**2).mean(axis=1, keepdims=True))
    return table, (shapes / mean_of_present(shapes)[AT_J]).astype(np.float32), doubts


def _breaths_per_min(night: Scan, windows: Windows) -> Floats:
    """Breathing is measured every `WINDOW_S`. A longer window takes the median, and a shorter one the nearest."""
    measured = Windows.over(night.duration_s, WINDOW_S)
    window, index = windows.members(measured.middle_s)
    nearest = night.breaths_per_min[np.searchsorted(measured.start_s, windows.middle_s, "right") - 1]
    holds_one = np.bincount(window, minlength=len(windows)) > 0
    return np.where(holds_one, _medians(night.breaths_per_min[index], window, len(windows)), nearest)


def _medians(values: Floats, window: np.ndarray, n_windows: int) -> Floats:
    return pd.Series(values).groupby(window).median().reindex(range(n_windows)).to_numpy()
