"""Where two different truths give the same samples, the heart rate is given together with the other reading."""

from enum import IntFlag, auto

import numpy as np
import pandas as pd

from precordia.core.analysis import Windows
from precordia.core.arrays import Floats, Ints
from precordia.dsp.variability import Intervals
from precordia.dsp.windows import row_medians

# Bigeminy halves a resting rate of up to 100. Two like waves, too close to be told from beats, double one.
SLOW_BPM, FAST_BPM = 50, 140
# A faster heart may dip to this share of its usual rate in sleep, which is far from a half.
DIP_SHARE = 0.75
# Intervals are short and long by turns if this share of them turn the trend, by this much. Chance gives two in three.
TURNING_SHARE, TURNING_STEP = 0.8, 0.08
# A machine's intervals mostly change by less than this.
EXACT_MS = 4
# A doubt of this share of the windows with a heart rate is the recording's.
LEAST_SHARE = 0.1


class Doubt(IntFlag):
    SECOND_SLEEPER = auto()
    MACHINE = auto()
    UNCOUNTED_BEATS = auto()
    TWO_WAVES = auto()


# Each completes "the heart rate may be", and says why.
READINGS = {
    Doubt.SECOND_SLEEPER: ("another sleeper's", "a second heartbeat shows beside the stronger one, which was counted"),
    Doubt.MACHINE: (
        "a pump's",
        "the beats keep the exact time of a machine or a pacemaker, in which two like waves also count as two beats",
    ),
    Doubt.UNCOUNTED_BEATS: (
        "half the ECG's",
        f"it is under {SLOW_BPM} bpm or a like wave lies between the beats, as when every second beat is premature",
    ),
    Doubt.TWO_WAVES: (
        "twice the ECG's",
        f"it is over {FAST_BPM} bpm or the intervals are short and long by turns, as when each beat has two like waves",
    ),
}


def doubts_by_window(of_beats: Ints, intervals: Intervals, windows: Windows, heart_rate_bpm: Floats) -> Ints:
    """Each window's `Doubt`: those of most of its beats, and those that its rhythm raises. None without a rate."""
    window, index = windows.members(intervals.end_s)
    steps = np.diff(np.log(intervals.length_ms), prepend=np.nan, append=np.nan)
    turns = (steps[1:] * steps[:-1] < 0) & (np.minimum(np.abs(steps[1:]), np.abs(steps[:-1])) > TURNING_STEP)
    raised = {doubt: of_beats[index + 1] & doubt > 0 for doubt in Doubt}
    raised[Doubt.MACHINE] |= np.abs(steps[index] * intervals.length_ms[index]) < EXACT_MS
    counts = np.bincount(window, minlength=len(windows))
    usual_bpm = row_medians(heart_rate_bpm[None])[0]
    slow_bpm = min(SLOW_BPM, DIP_SHARE * usual_bpm) if usual_bpm >= SLOW_BPM else SLOW_BPM
    doubts = Doubt.UNCOUNTED_BEATS * (heart_rate_bpm < slow_bpm) | Doubt.TWO_WAVES * (heart_rate_bpm > FAST_BPM)
    doubts |= Doubt.TWO_WAVES * (np.bincount(window, turns[index], len(windows)) > TURNING_SHARE * counts)
    for doubt, of_intervals in raised.items():
        doubts |= doubt * (2 * np.bincount(window, of_intervals, len(windows)) > counts)
    return doubts * ~np.isnan(heart_rate_bpm)


def shares_in_doubt(doubts: Ints, heart_rate_bpm: pd.Series) -> dict[Doubt, float]:
    shares = {doubt: np.count_nonzero(doubts & doubt) / max(1, heart_rate_bpm.count()) for doubt in Doubt}
    return {doubt: share for doubt, share in shares.items() if share >= LEAST_SHARE}
