"""A mask that slips: all three gases fall together and stay low, while the work goes on."""

from dataclasses import dataclass

import numpy as np

from precordia.core.arrays import Floats
from precordia.cpet.averaging import TREND_STEP_S, WINDOW_S, Averager, highest
from precordia.cpet.cleaning import without_errant_rows
from precordia.cpet.data import GASES, RECOVERY, ExerciseTest, clock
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


@dataclass(frozen=True)
class Leak:
    """From `time_s` the gases seem `lost_share` too low. One that is not gross may be the patient's own breathing."""

    time_s: float
    lost_share: float
    is_gross: bool

    @property
    def cause(self) -> str:
        return f"the gases fall {self.lost_share:.0%} under their trend at {clock(self.time_s)}, as in a leak"


def leaks_after(test: ExerciseTest, phases: Phases, peak_s: float) -> bool:
    """Whether the work went on after the highest VO2, and only the gases fell."""
    averages, ends_s = _working(test, phases), peak_s + WINDOW_S / 2 + LEAK_TIMES_S
    means = np.array([averages.mean(column, ends_s) for column in ("hr_bpm", "vo2_ml_min", "vco2_ml_min")])
    heart_rate, vo2, vco2 = means / means[:, :1]
    is_working = (heart_rate > LEAK_HR) & (np.minimum.accumulate(heart_rate) > FALLEN_HR)
    return bool(np.count_nonzero(is_working & (vo2 < LEAK_VO2) & (vco2 / vo2 < LEAK_RER)) >= MIN_LEAK_TIMES)


def find_leak(test: ExerciseTest, phases: Phases) -> Leak | None:
    """The clearest step down in the gases, from a line with a step through their logarithms around each moment."""
    averages = _working(test, phases)
    time_s = _working_times_s(averages, phases, *test.time_s[[phases.start, phases.stop - 1]])
    logs = np.log([averages.mean(name, time_s, TREND_STEP_S) for name in (*GASES, "hr_bpm")]).T
    has_gases, has_rate = np.isfinite(logs[:, :-1]).all(axis=1), np.isfinite(logs[:, -1])
    # Across a pause or a gap the trend is not known.
    stretches = np.split(time_s[has_gases], 1 + np.flatnonzero(np.diff(time_s[has_gases]) > WINDOW_S))
    margins = slice(round(MIN_BEFORE_S / TREND_STEP_S), -round(MIN_AFTER_S / TREND_STEP_S))
    at_s = np.concatenate([stretch[margins] for stretch in stretches])
    steps, errors = _steps_down(time_s[has_gases], logs[has_gases, :-1], at_s)
    is_leak = steps.min(axis=1) > MIN_STEP
    if has_rate.any():
        is_leak &= _steps_down(time_s[has_rate], logs[has_rate, -1:], at_s)[0][:, 0] < EASED_SHARE * steps.mean(axis=1)
    clarity = is_leak * (steps / errors).mean(axis=1)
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


def _working(test: ExerciseTest, phases: Phases) -> Averager:
    """What the gases show as the end may be only where a leak began."""
    rows = test["phase"] != RECOVERY if phases.stop_from == "gases" else slice(phases.stop)
    return Averager(without_errant_rows(test.rows(rows)))


def _working_times_s(averages: Averager, phases: Phases, start_s: float, end_s: float) -> Floats:
    """Times of work, outside pauses. A leak moves the start and the end that the gases show."""
    time_s = averages.window_ends(TREND_STEP_S, TREND_STEP_S)
    vo2, heart_rate = (averages.mean(name, time_s + WINDOW_S / 2) for name in ("vo2_ml_min", "hr_bpm"))
    if phases.start_from == "gases":
        rested_s = time_s[(time_s < start_s) & (vo2 < highest(vo2) / 4)].max(initial=-np.inf)
        start_s = time_s[(time_s > rested_s) & (vo2 > highest(vo2) / 2) & (heart_rate > 0)].min(initial=start_s)
    end_s = time_s[heart_rate >= averages.around("hr_bpm", end_s)].max(initial=end_s)
    return time_s[(time_s >= start_s) & (time_s <= end_s) & ~in_pauses(averages.test, time_s, SETTLING_S)]


def _steps_down(time_s: Floats, values: Floats, at_s: Floats) -> tuple[Floats, Floats]:
    """(moment, column): how far each column of `values` steps down just after each of `at_s`, and its error."""
    reach = round(REACH_S / TREND_STEP_S)
    rows = np.searchsorted(time_s, at_s, "right")[:, None] + np.arange(-reach, reach)
    since_s, values = time_s.take(rows, mode="clip") - at_s[:, None], values.take(rows, axis=0, mode="clip")
    stretch = np.cumsum(np.diff(time_s, prepend=-np.inf) > WINDOW_S).take(rows, mode="clip")
    is_near = ((rows >= 0) & (rows < len(time_s)) & (stretch == stretch[:, [reach - 1]]))[..., None]
    design = np.stack([since_s > 0, np.ones_like(since_s), since_s / REACH_S], axis=-1) * is_near
    covariance = np.linalg.pinv(design.swapaxes(1, 2) @ design, hermitian=True)
    weights = covariance @ design.swapaxes(1, 2) @ values
    variance = ((values - design @ weights) ** 2 * is_near).sum(axis=1) / np.maximum(is_near.sum(axis=1) - 3, 1)
    return -weights[:, 0], np.sqrt((variance + MIN_SCATTER**2) * covariance[:, :1, 0])
