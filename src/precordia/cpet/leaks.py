"""A mask that slips: all three gases fall together and stay low, while the work goes on."""

from dataclasses import dataclass

import numpy as np

from precordia.core.arrays import Floats
from precordia.cpet.averaging import RESOLUTION_S, TREND_STEP_S, WINDOW_S, Averager, highest
from precordia.cpet.cleaning import without_errant_rows
from precordia.cpet.data import EXERCISE, GASES, RECOVERY, ExerciseTest, clock
from precordia.cpet.load import in_pauses
from precordia.cpet.phases import Phases
from precordia.cpet.thresholds import SETTLING_S

# In a leak, against their values at peak VO2: VO2 is under the first share and the heart rate over the second, without
# the soaring RER of a recovery. That holds at three of these times, and the heart rate has not fallen before.
LEAK_VO2, LEAK_HR, LEAK_RER, FALLEN_HR = 0.85, 1.02, 1.2, 0.97
LEAK_TIMES_S, MIN_LEAK_TIMES = np.arange(0, 181, 15), 3
# A step is fitted to this much on either side, and needs these spans of exercise before and after it.
REACH_S, MIN_BEFORE_S, MIN_AFTER_S = 120.0, 60.0, 40.0
# In logarithms: the least step in every gas, the least scatter of any, and the step that is surely no breathing.
MIN_STEP, MIN_SCATTER, GROSS_STEP = 0.08, 0.015, 0.25
# The standard errors by which a step must pass 0, and `GROSS_STEP`. They are high since neighbouring means correlate.
SUSPECT_ERRORS, GROSS_ERRORS = 5.6, 4.0
# A heart rate that falls by this share of the gases' step shows that the work eased.
EASED_SHARE = 0.25
# VO2 that climbs so far from its lowest is in no recovery.
RENEWED_GAIN = 1.1
# A sudden fall is this step in every gas. In shares of their mean step: how far they may differ, what falls at once,
# what may still fall from the first half minute to the second, and the sudden rise that undoes it.
MIN_SUDDEN_STEP, UNLIKE_SHARE, SUDDEN_SHARE, FURTHER_SHARE, SEALED_SHARE = 0.18, 0.4, 0.9, 0.2, 0.7
GROSS_SUDDEN_STEP = 0.33
# Keeps a fit solvable where one side of a moment has no rows.
RIDGE = 1e-9


@dataclass(frozen=True)
class Leak:
    """From `time_s` the gases seem `lost_share` too low. One that is not gross may be the patient's own breathing."""

    time_s: float
    lost_share: float
    is_gross: bool

    @property
    def cause(self) -> str:
        return f"the gases fall {self.lost_share:.0%} under their trend at {clock(self.time_s)}, as in a leak"


def working_averages(test: ExerciseTest, phases: Phases) -> Averager:
    """Where a leak is sought. What the gases show as the end may be only where one began."""
    rows = test["phase"] != RECOVERY if phases.stop_from == "gases" else slice(phases.stop)
    return Averager(without_errant_rows(test.rows(rows)))


def leaks_after(averages: Averager, peak_s: float) -> bool:
    """Whether the work went on after the highest VO2, and only the gases fell."""
    ends_s = peak_s + WINDOW_S / 2 + LEAK_TIMES_S
    means = np.array([averages.mean(column, ends_s) for column in ("hr_bpm", "vo2_ml_min", "vco2_ml_min")])
    heart_rate, vo2, vco2 = means / means[:, :1]
    is_working = (heart_rate > LEAK_HR) & (np.minimum.accumulate(heart_rate) > FALLEN_HR)
    return bool(np.count_nonzero(is_working & (vo2 < LEAK_VO2) & (vco2 / vo2 < LEAK_RER)) >= MIN_LEAK_TIMES)


def find_leak(averages: Averager, phases: Phases, start_s: float, end_s: float) -> Leak | None:
    """The grosser of what the two searches find, for an exercise that seems to last from `start_s` to `end_s`."""
    leaks = _step_from_trend(averages, phases, start_s, end_s), _sudden_fall(averages)
    return max(filter(None, leaks), key=lambda leak: leak.is_gross, default=None)


def _sudden_fall(averages: Averager) -> Leak | None:
    """A large leak passes for a pause or for the end, where no heart rate shows that the work went on.

    But when work stops, the gases fall for minutes and VO2 falls first. In a leak they fall at once and alike.
    """
    at_s, blur_s = averages.window_ends(TREND_STEP_S), max(averages.test.interval_s, TREND_STEP_S)
    is_blind = np.isnan(averages.mean("hr_bpm", at_s) + averages.mean("hr_bpm", at_s + blur_s + 2 * WINDOW_S))
    if not (is_blind := is_blind & ~in_pauses(averages.test, at_s, SETTLING_S)).any():
        return None

    def logs(after_s: float, window_s: float) -> Floats:
        return np.log([averages.mean(gas, at_s + after_s, window_s) for gas in GASES])

    before, after, later = (logs(after_s, WINDOW_S) for after_s in (0, blur_s + WINDOW_S, blur_s + 2 * WINDOW_S))
    at_once = (logs(0, RESOLUTION_S) - logs(blur_s + RESOLUTION_S, RESOLUTION_S)).mean(axis=0)
    steps, step = before - after, (before - after).mean(axis=0)
    # Neither a rest, nor a mask that is taken off in the recovery.
    is_work = (before[0] > np.fmax.accumulate(before[0]) - MIN_SUDDEN_STEP) & (
        before[0] > highest(before[0]) - np.log(2)
    )
    is_leak = is_blind & is_work & (steps.min(axis=0) > MIN_SUDDEN_STEP) & (np.ptp(steps, axis=0) < UNLIKE_SHARE * step)
    is_leak &= (at_once > SUDDEN_SHARE * step) & ((after - later).mean(axis=0) < FURTHER_SHARE * step)
    # A mask that is sealed again leaves the peak sound.
    later_rise = np.fmax.accumulate(-at_once[::-1])[::-1]
    if not (is_leak := is_leak & (later_rise < SEALED_SHARE * step)).any():
        return None
    best = np.where(is_leak, at_once, 0).argmax()
    is_gross = steps[:, best].min() > GROSS_SUDDEN_STEP
    return Leak(float(at_s[best] + blur_s / 2), float(1 - np.exp(-at_once[best])), bool(is_gross))


def _step_from_trend(averages: Averager, phases: Phases, start_s: float, end_s: float) -> Leak | None:
    """The clearest step down in the gases, from a line with a step through their logarithms around each moment."""
    time_s = _working_times_s(averages, phases, start_s, end_s)
    logs = np.log([averages.mean(name, time_s, TREND_STEP_S) for name in (*GASES, "hr_bpm")]).T
    has_gases, has_rate = np.isfinite(logs[:, :-1]).all(axis=1), np.isfinite(logs[:, -1])
    # Across a pause or a gap the trend is not known.
    stretches = np.split(time_s[has_gases], 1 + np.flatnonzero(np.diff(time_s[has_gases]) > WINDOW_S))
    margins = slice(round(MIN_BEFORE_S / TREND_STEP_S), -round(MIN_AFTER_S / TREND_STEP_S))
    at_s = np.concatenate([stretch[margins] for stretch in stretches])
    steps, errors = _steps_down(time_s[has_gases], logs[has_gases, :-1], at_s)
    clarity = (steps.min(axis=1) > MIN_STEP) * (steps / errors).mean(axis=1)
    if has_rate.any() and (clarity > SUSPECT_ERRORS).any():
        clarity *= _steps_down(time_s[has_rate], logs[has_rate, -1:], at_s)[0][:, 0] < EASED_SHARE * steps.mean(axis=1)
    if not (clarity > SUSPECT_ERRORS).any():
        return None
    step, error = steps[best := clarity.argmax()].mean(), errors[best].mean()
    leak = Leak(float(at_s[best]), float(1 - np.exp(-step)), bool(step - GROSS_ERRORS * error > GROSS_STEP))
    return leak if _lasts(leak, time_s[has_gases], np.exp(logs[has_gases, 0])) else None


def _lasts(leak: Leak, time_s: Floats, vo2: Floats) -> bool:
    """Whether VO2 ends nearer to what the leak would leave than to where it was heading. If not, the peak is sound."""
    before = np.flatnonzero(time_s <= leak.time_s)[-round(2 * REACH_S / TREND_STEP_S) :]
    last = time_s > time_s[-1] - WINDOW_S
    heading = np.polyval(np.polyfit(time_s[before], vo2[before], 1), time_s[last])
    return bool(vo2[last].mean() < (1 - leak.lost_share / 2) * heading.mean())


def _working_times_s(averages: Averager, phases: Phases, start_s: float, end_s: float) -> Floats:
    """Times of work, outside pauses. A leak moves the start and the end that the gases show."""
    time_s = averages.window_ends(TREND_STEP_S, TREND_STEP_S)
    vo2, heart_rate, phase = (averages.mean(name, time_s + WINDOW_S / 2) for name in ("vo2_ml_min", "hr_bpm", "phase"))
    # Without a heart rate the markers vouch for the work, unless VO2 only falls, as in an unmarked recovery.
    is_marked = np.isnan(heart_rate) & np.isclose(phase, EXERCISE)
    rises_again = vo2 > RENEWED_GAIN * np.fmin.accumulate(np.where(time_s > end_s, vo2, np.inf))
    if phases.start_from == "gases":
        rested_s = time_s[(time_s < start_s) & (vo2 < highest(vo2) / 4)].max(initial=-np.inf)
        is_work = (vo2 > highest(vo2) / 2) & ((heart_rate > 0) | is_marked)
        start_s = time_s[(time_s > rested_s) & is_work].min(initial=start_s)
    end_s = time_s[(heart_rate >= averages.around("hr_bpm", end_s)) | (is_marked & rises_again)].max(initial=end_s)
    return time_s[(time_s >= start_s) & (time_s <= end_s) & ~in_pauses(averages.test, time_s, SETTLING_S)]


def _steps_down(time_s: Floats, values: Floats, at_s: Floats) -> tuple[Floats, Floats]:
    """(moment, column): how far each column of `values` steps down just after each of `at_s`, and its error."""
    reach = round(REACH_S / TREND_STEP_S)
    rows = np.searchsorted(time_s, at_s, "right")[:, None] + np.arange(-reach, reach)
    since_s, values = time_s.take(rows, mode="clip") - at_s[:, None], values.take(rows, axis=0, mode="clip")
    stretch = np.cumsum(np.diff(time_s, prepend=-np.inf) > WINDOW_S).take(rows, mode="clip")
    is_near = ((rows >= 0) & (rows < len(time_s)) & (stretch == stretch[:, [reach - 1]]))[..., None]
    design = np.stack([since_s > 0, np.ones_like(since_s), since_s / REACH_S], axis=-1) * is_near
    covariance = np.linalg.inv(design.swapaxes(1, 2) @ design + RIDGE * np.eye(3))
    weights = covariance @ design.swapaxes(1, 2) @ values
    variance = ((values - design @ weights) ** 2 * is_near).sum(axis=1) / np.maximum(is_near.sum(axis=1) - 3, 1)
    return -weights[:, 0], np.sqrt((variance + MIN_SCATTER**2) * covariance[:, :1, 0])
