"""The values of the heart rate."""

import numpy as np

from precordia.cpet import norms
from precordia.cpet.averaging import FINAL_S, TREND_STEP_S, WINDOW_S, Averager, highest, lowest, running_median
from precordia.cpet.cleaning import without_errant_rows
from precordia.cpet.measuring import ENDING_S, NO_REST, Exercise, Values, is_lost_at_end

PEAK_WINDOW_S = 15.0
# More than the best athletes reach, so the heart rate must be a dropout.
MAX_O2_PULSE_ML = 45.0
# A peak this far from the highest rate that lasted is a dropout, a doubled count or an arrhythmia.
MAX_DEPARTURE = 0.15
# Recovery of the heart rate is normal over this. The gases show the end of the exercise only to within the second.
NORMAL_RECOVERY_BPM, GAS_END_DOUBT_S = 12.0, 30.0
# With only the gases to go by, VO2 at this share of its peak may be work or the start of recovery.
PLATEAU_SHARE = 0.85
NO_PEAK = "no believable heart rate at peak"


def measure_heart(exercise: Exercise, values: Values) -> bool:
    """Whether the heart rates that were recorded can be believed. One that is lost costs only what needs it."""
    peak_bpm, peak_vo2 = final_heart_rate_bpm(exercise.averages), values["peak_vo2_ml_min"]
    if doubt := _doubt(exercise.averages, peak_bpm, peak_vo2):
        values.notes.append(doubt)
        peak_bpm = np.nan
    rest, age = exercise.rest, exercise.test.subject.get("age", np.nan)
    # A sensor that gives nothing in the whole exercise has not shown that it follows the heart.
    is_sound = not doubt and highest(exercise.averages.test["hr_bpm"]) > 0
    resting_bpm = lowest(rest.mean("hr_bpm", rest.window_ends(TREND_STEP_S))) if rest and is_sound else np.nan
    values.put("no believable heart rate at rest" if rest else NO_REST, resting_hr_bpm=resting_bpm)
    values.put(NO_PEAK, peak_hr_bpm=peak_bpm, peak_o2_pulse_ml=peak_vo2 / peak_bpm)
    if np.isnan(peak_bpm):
        values.withhold(NO_PEAK, "peak_hr_pct_predicted", "chronotropic_index", "hr_recovery_1min_bpm")
    else:
        values.put("needs the age", peak_hr_pct_predicted=100 * peak_bpm / norms.predicted_peak_hr_bpm(age))
        index = norms.chronotropic_index(peak_bpm, resting_bpm, age)
        values.put("needs the age and a resting heart rate", chronotropic_index=index)
        _recovery(exercise, values)
        rows = exercise.averages.test
        if np.ptp(last := rows["hr_bpm"][rows.time_s > exercise.end_s - ENDING_S]) == 0 and len(last) > 2:
            values.notes.append(f"The heart rate ends at a steady {last[0]:.0f}. If it stuck, its peak may be higher.")
    return is_sound


def final_heart_rate_bpm(averages: Averager) -> float:
    if is_lost_at_end(averages, "hr_bpm"):
        return np.nan
    ends_s = averages.window_ends(window_s=PEAK_WINDOW_S)
    return highest(averages.mean("hr_bpm", ends_s[ends_s > ends_s[-1] - FINAL_S], PEAK_WINDOW_S))


def _doubt(averages: Averager, peak_bpm: float, peak_vo2_ml_min: float) -> str:
    """Why the sensor miscounts. Nothing shows when it began to."""
    # Where the peak was lost, the last rates before that are judged.
    ends_s = averages.window_ends(TREND_STEP_S)
    carried_ml = averages.mean("vo2_ml_min", ends_s) / averages.mean("hr_bpm", ends_s)
    if (peak_vo2_ml_min / peak_bpm if peak_bpm > 0 else highest(carried_ml)) > MAX_O2_PULSE_ML:
        return "The heart rate is too low to carry this VO2, so it was not used."
    sustained_bpm = highest(running_median(averages.test, "hr_bpm", 2 * WINDOW_S))
    if abs(peak_bpm / sustained_bpm - 1) > MAX_DEPARTURE:
        return (
            f"The heart rate at peak, {peak_bpm:.0f}, is far from the highest that lasted a minute, "
            f"{sustained_bpm:.0f}, so it was not used. Check the ECG."
        )
    return ""


def _recovery(exercise: Exercise, values: Values) -> None:
    phases = exercise.phases
    if phases.stop_from == "load" and round(exercise.test.interval_s) > PEAK_WINDOW_S:
        values.withhold("rows so long hide when the load ended; export the markers", "hr_recovery_1min_bpm")
        return
    after = Averager(without_errant_rows(exercise.test.rows(slice(phases.stop - 1, phases.bout.stop))))
    times_s = exercise.end_s + 60 + GAS_END_DOUBT_S * np.array([-1, 0, 1])
    falls = values["peak_hr_bpm"] - after.mean("hr_bpm", times_s + PEAK_WINDOW_S / 2, PEAK_WINDOW_S)
    values.put("no believable heart rate a minute into recovery", hr_recovery_1min_bpm=falls[1])
    if phases.stop_from != "gases" or np.isnan(falls[1]):
        return
    vo2 = after.around("vo2_ml_min", exercise.end_s + 60, PEAK_WINDOW_S)
    on_plateau = exercise.protocol.is_level or vo2 > PLATEAU_SHARE * values["peak_vo2_ml_min"]
    least, most = lowest(falls[:2]), highest(falls[1:])
    if on_plateau or least <= NORMAL_RECOVERY_BPM < most:
        values.withhold("it depends on when the exercise ended; export the markers or the load", "hr_recovery_1min_bpm")
    else:
        values.notes.append(f"With an end 30 s either way, the heart rate recovers by {least:z.0f} to {most:z.0f}.")
