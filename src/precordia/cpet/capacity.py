"""The values of aerobic capacity, and whether the test could show it."""

import numpy as np

from precordia.core.arrays import Floats
from precordia.cpet import norms
from precordia.cpet.averaging import FINAL_S, TREND_STEP_S, WINDOW_S, Averager, highest
from precordia.cpet.load import held, in_pauses
from precordia.cpet.measuring import Exercise, Values
from precordia.cpet.protocols import UNKNOWN, Protocol
from precordia.cpet.thresholds import SETTLING_S

# They compare a peak with what a maximal effort gives.
OF_PEAK_VO2 = ("peak_vo2_pct_friend", "peak_vo2_pct_wasserman", "weber_class")
OF_MAXIMAL_TESTS = (*OF_PEAK_VO2, "chronotropic_index")
OF_TIGHT_MASKS = (*OF_PEAK_VO2, "breathing_reserve_pct", "ventilatory_class")
OF_GRADED_TESTS = ("ventilatory_class", "oues_ml_min")
# VO2 follows a change of load by about this long, and at the end it may level off.
VO2_LAG_S, WORK_SLOPE_SHARE = 45.0, 0.85


def measure_capacity(exercise: Exercise, values: Values) -> None:
    averages = exercise.averages
    ends_s = averages.window_ends()
    final_s = ends_s[ends_s > exercise.end_s - FINAL_S]
    # In a pause VO2 falls first, so the RER soars with no effort at all.
    working_s = np.r_[final_s[~in_pauses(averages.test, final_s - WINDOW_S / 2, SETTLING_S)], final_s[-1]]
    rer = highest(averages.mean("vco2_ml_min", working_s) / averages.mean("vo2_ml_min", working_s))
    vo2 = averages.peak("vo2_ml_min")
    values.put("", peak_vo2_ml_min=vo2, exercise_s=averages.duration_s)
    values.put("", peak_rer=rer, maximal_effort=round(rer, 2) >= norms.MAXIMAL_RER)
    per_kg = vo2 / exercise.test.subject.get("weight", np.nan)
    weber = norms.weber_class(round(per_kg, 1)) if per_kg > 0 else np.nan
    values.put("needs the weight", peak_vo2_ml_kg_min=per_kg, weber_class=weber)
    if exercise.lacks_power(final_s[-1:]).any():
        values.withhold("the power was lost before the end of the exercise", "peak_power_w")
    else:
        values.put("no power was recorded", peak_power_w=highest(averages.test["power_w"]))
    _predicted(exercise, values)
    _work_slope(exercise, values)


def is_ungraded(protocol: Protocol) -> bool:
    """Whether it is shown that the work did not rise."""
    return not protocol.is_graded and protocol.name != UNKNOWN


def withhold_grades(exercise: Exercise, values: Values) -> bool:
    """Whether the effort was submaximal. Neither that, a leak nor an ungraded test shows what the patient can do."""
    is_submaximal = norms.is_submaximal(values.features)
    if leak := exercise.leak:
        values.notes.append(f"As {leak.cause}, the volumes after that may be too low, and capacity is not graded.")
        _withhold_unless_best(values, leak.cause, *OF_TIGHT_MASKS)
    if is_ungraded(exercise.protocol):
        values.withhold(exercise.protocol.why_ungraded, *OF_MAXIMAL_TESTS, *OF_GRADED_TESTS)
    elif is_submaximal:
        reason = f"the effort was submaximal (RER {values['peak_rer']:.2f})"
        values.notes.append(f"As {reason}, the peak values are only lower bounds, and capacity is not graded.")
        _withhold_unless_best(values, reason, *OF_MAXIMAL_TESTS)
    return is_submaximal


def _withhold_unless_best(values: Values, reason: str, *names: str) -> None:
    """A higher peak cannot better class A."""
    values.withhold(reason, *(name for name in names if (name, values[name]) != ("weber_class", 1)))


def _predicted(exercise: Exercise, values: Values) -> None:
    subject, ergometer = exercise.test.subject, exercise.test.ergometer
    why_not = norms.why_no_norm(subject)
    if ergometer is None and not why_not:
        values.notes.append(
            "The file does not name the ergometer, so predicted values are for a cycle. "
            "For a treadmill, map ergometer=treadmill."
        )
    friend, wasserman = (
        100 * norms.share_of_predicted(values["peak_vo2_ml_min"], equation, subject, ergometer == "treadmill")
        for equation in (norms.friend_peak_vo2_ml_min, norms.wasserman_peak_vo2_ml_min)
    )
    values.put(why_not or "outside the equation's range", peak_vo2_pct_wasserman=wasserman)
    friend = np.nan if wasserman < norms.MIN_FRIEND_SHARE * friend else friend
    values.put(why_not or "the equation predicts too little at this weight", peak_vo2_pct_friend=friend)


def _work_slope(exercise: Exercise, values: Values) -> None:
    rows, trends = exercise.averages.test, exercise.trends
    power_w = held(rows["power_w"])
    slope, reason = np.nan, "too little of the exercise had a rising load"
    if not exercise.protocol.is_graded:
        reason = exercise.protocol.why_ungraded
    elif not power_w.any() or rows.ergometer == "treadmill":
        reason = "needs the power of a cycle"
    else:
        lagged = Averager(rows.with_columns(power_w=power_w))
        earlier_w = lagged.mean("power_w", trends.time_s - VO2_LAG_S / 2, WINDOW_S + VO2_LAG_S)
        elapsed_s = trends.time_s - rows.time_s[0]
        linear = (elapsed_s >= 2 * VO2_LAG_S) & (elapsed_s <= WORK_SLOPE_SHARE * rows.duration_s)
        linear &= ~in_pauses(rows, trends.time_s, 2 * SETTLING_S)
        linear &= ~(exercise.lacks_power(trends.time_s) | exercise.lacks_power(trends.time_s - 2 * VO2_LAG_S))
        if linear.sum() * TREND_STEP_S >= 2 * VO2_LAG_S:
            slope = _median_slope(earlier_w[linear], trends.vo2[linear])
    values.put(reason, vo2_work_slope_ml_min_w=slope)


def _median_slope(x: Floats, y: Floats) -> float:
    """Of the lines through pairs of points that lie well apart (Theil and Sen), which a leak does not tilt."""
    step = 1 + len(x) // 500
    across, up = (values[::step, None] - values[::step] for values in (x, y))
    apart = across > max(0.1 * float(np.ptp(x)), 1e-6)
    return slope if apart.any() and (slope := float(np.median(up[apart] / across[apart]))) > 0 else np.nan
