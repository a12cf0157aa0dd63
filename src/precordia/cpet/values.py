"""All clinical values of a usable test, and those at its thresholds or its steady state."""

from typing import NamedTuple

import numpy as np

from precordia.core.errors import InputError
from precordia.cpet.averaging import FINAL_S, lowest, trends_of
from precordia.cpet.capacity import measure_capacity, withhold_grades
from precordia.cpet.data import clock
from precordia.cpet.heart import NO_PEAK, measure_heart
from precordia.cpet.load import held
from precordia.cpet.measuring import Exercise, Values
from precordia.cpet.phases import most_resting_vo2_ml_min
from precordia.cpet.settings import Settings, placed_threshold
from precordia.cpet.thresholds import NAMES, Threshold, find_thresholds, working_trends
from precordia.cpet.ventilation import measure_ventilation

# Each with the reason for which it would be missing.
AT_THRESHOLD = {
    "vo2_ml_min": "",
    "vo2_low_ml_min": "placed by the reader",
    "vo2_high_ml_min": "placed by the reader",
    "vo2_ml_kg_min": "needs the weight",
    "pct_peak_vo2": "",
    "hr_bpm": "no believable heart rate",
    "power_w": "no power was recorded",
}
FEATURES = (
    "peak_vo2_ml_min",
    "peak_vo2_ml_kg_min",
    "peak_vo2_pct_friend",
    "peak_vo2_pct_wasserman",
    "weber_class",
    "peak_rer",
    "maximal_effort",
    "exercise_s",
    "peak_power_w",
    "vo2_work_slope_ml_min_w",
    "steady_vo2_ml_min",
    "steady_hr_bpm",
    *(f"{name}_{value}" for name in NAMES for value in AT_THRESHOLD),
    "ve_vco2_slope",
    "ventilatory_class",
    "ve_vco2_nadir",
    "oues_ml_min",
    "peak_ve_l_min",
    "breathing_reserve_pct",
    "resting_petco2_mmhg",
    "vt1_petco2_mmhg",
    "resting_spo2_pct",
    "lowest_spo2_pct",
    "spo2_drop_pct",
    "oscillatory_ventilation",
    "oscillation_pct_exercise",
    "peak_hr_bpm",
    "peak_hr_pct_predicted",
    "peak_o2_pulse_ml",
    "resting_hr_bpm",
    "chronotropic_index",
    "hr_recovery_1min_bpm",
)
LATE_START_SHARE = 0.55
# An interval that ends this near the end of the exercise was cut off there. One that reaches this low is pointed out.
LAST_TREND_S, FAR_LOWER_SHARE = 20.0, 0.7

Thresholds = dict[str, Threshold | None]


class Measured(NamedTuple):
    values: Values
    thresholds: Thresholds
    is_submaximal: bool


def measure(exercise: Exercise, settings: Settings) -> Measured:
    values = Values(dict.fromkeys(FEATURES, np.nan))
    measure_capacity(exercise, values)
    measure_ventilation(exercise, values, settings.mvv_l_min)
    has_heart_rate = measure_heart(exercise, values)
    thresholds, reasons = _thresholds(exercise, values, settings)
    for name, threshold in thresholds.items():
        if threshold:
            _at_threshold(exercise, values, name, threshold)
        else:
            values.withhold(reasons[name], *(feature for feature in FEATURES if feature.startswith(name)))
    _steady_state(exercise, values)
    if not has_heart_rate:
        rates = (name for name in FEATURES if name.endswith("hr_bpm") and values[name] > 0)
        values.withhold("no believable heart rate", *rates)
    return Measured(values, thresholds, withhold_grades(exercise, values))


def values_at(exercise: Exercise, time_s: float, vo2_ml_min: float) -> dict[str, float]:
    """At a threshold, or at an end of its interval. The power is that at the time, and the others are 30 s means."""
    averages, rows = exercise.averages, exercise.averages.test
    power_w = held(rows["power_w"])
    has_power = power_w.any() and not exercise.lacks_power(np.array([time_s])).any()
    return {
        "time_s": time_s,
        "vo2_ml_min": vo2_ml_min,
        "vo2_ml_kg_min": vo2_ml_min / exercise.test.subject.get("weight", np.nan),
        "pct_peak_vo2": 100 * vo2_ml_min / averages.peak("vo2_ml_min"),
        "hr_bpm": averages.around("hr_bpm", time_s),
        "power_w": float(np.interp(time_s, rows.time_s, power_w)) if has_power else np.nan,
        "petco2_mmhg": averages.around("petco2_mmhg", time_s),
    }


def _late_start(exercise: Exercise, values: Values) -> str:
    """Why a hard test's first threshold may lie before its first row; '' if it cannot."""
    if not exercise.protocol.is_graded or exercise.rest or values["peak_rer"] < 1:
        return ""
    least_vo2 = lowest(trends_of(exercise.test.rows(slice(exercise.phases.stop))).vo2)
    share = least_vo2 / values["peak_vo2_ml_min"]
    is_late = share > LATE_START_SHARE and least_vo2 > most_resting_vo2_ml_min(exercise.test)
    return f"the recording starts at {share:.0%} of peak VO2" if is_late else ""


def _thresholds(exercise: Exercise, values: Values, settings: Settings) -> tuple[Thresholds, dict[str, str]]:
    """Each threshold, and why it would be None."""
    averages = exercise.averages
    thresholds: Thresholds = dict.fromkeys(NAMES)
    if not exercise.protocol.is_graded:
        reason = exercise.protocol.why_ungraded
    elif (trends := working_trends(averages.test)) is None:
        reason = "the exercise is too short"
    else:
        thresholds, reason = dict(zip(NAMES, find_thresholds(trends, averages), strict=True)), "indeterminate"
    reasons = dict.fromkeys(NAMES, reason)
    if late_start := _late_start(exercise, values):
        values.notes.append(f"As {late_start}, its slopes cover only the harder part of the exercise.")
        values.withhold(late_start, "ventilatory_class")
        thresholds["vt1"], reasons["vt1"] = None, late_start
    for name, time_s in settings.placed.items():
        thresholds[name] = None if time_s is None else placed_threshold(name, time_s, averages)
        reasons[name] = "the reader sees none"
        done = "removed by the reader" if time_s is None else f"placed by the reader at {clock(time_s)}"
        values.notes.append(f"{name.upper()} was {done}.")
    first, second = thresholds.values()
    if first and second and first.time_s >= second.time_s:
        if len(settings.placed) == len(NAMES):
            raise InputError(f"VT1 at {clock(first.time_s)} must come before VT2 at {clock(second.time_s)}.")
        name, automatic = ("vt2", second) if "vt1" in settings.placed else ("vt1", first)
        thresholds[name], reasons[name] = None, "out of order with the reader's threshold"
        values.notes.append(
            f"The automatic {name.upper()} at {clock(automatic.time_s)} was dropped, since VT1 must come before VT2. "
            "Place it too."
        )
    return thresholds, reasons


def _at_threshold(exercise: Exercise, values: Values, name: str, threshold: Threshold) -> None:
    vo2, (low, high) = threshold.vo2_ml_min, threshold.interval_vo2_ml_min or (np.nan, np.nan)
    if threshold.interval_s and exercise.end_s - threshold.interval_s[1] <= LAST_TREND_S:
        values.notes.append(f"{name.upper()} may not have been reached: its interval runs to the end of the exercise.")
    if low < FAR_LOWER_SHARE * vo2:
        values.notes.append(f"{name.upper()} may lie as low as {low:.0f} mL/min. Check it in the panels.")
    measured = values_at(exercise, threshold.time_s, vo2) | {"vo2_low_ml_min": low, "vo2_high_ml_min": high}
    for suffix, reason in AT_THRESHOLD.items():
        values.put(reason, **{f"{name}_{suffix}": measured[suffix]})
    if name == "vt1":
        reason = exercise.why_not("petco2_mmhg", "not recorded at that time")
        values.put(reason, vt1_petco2_mmhg=measured["petco2_mmhg"])


def _steady_state(exercise: Exercise, values: Values) -> None:
    if not exercise.protocol.is_level:
        values.withhold("the load was not constant", "steady_vo2_ml_min", "steady_hr_bpm")
        return
    last_s = min(FINAL_S, exercise.averages.duration_s / 3)
    values.put("gas values are missing at the end", steady_vo2_ml_min=exercise.averages.last("vo2_ml_min", last_s))
    values.put(NO_PEAK, steady_hr_bpm=exercise.averages.last("hr_bpm", last_s))
