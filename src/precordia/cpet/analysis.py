"""From a test to its phases, its quality and its clinical values."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from precordia.core.analysis import Analysis, Quality
from precordia.cpet.averaging import TREND_STEP_S, WINDOW_S, Averager, centred, highest, lowest
from precordia.cpet.capacity import is_ungraded
from precordia.cpet.cleaning import without_errant_rows
from precordia.cpet.columns import EQUIVALENT_RANGE
from precordia.cpet.data import GASES, LUNG_FUNCTION, ExerciseTest, clock
from precordia.cpet.leaks import leaks_after
from precordia.cpet.measuring import Exercise
from precordia.cpet.norms import CLASSES
from precordia.cpet.phases import Phases, find_phases, most_resting_vo2_ml_min
from precordia.cpet.protocols import Protocol, protocol_of
from precordia.cpet.reading import read
from precordia.cpet.sensors import find_faults, without_faults
from precordia.cpet.settings import Typed, settings_of
from precordia.cpet.thresholds import Threshold
from precordia.cpet.values import FEATURES, measure, values_at
from precordia.io.files import Source

MIN_EXERCISE_S = 60.0
MIN_EXERCISE_ROWS = 3
MAX_MISSING_SHARE = 0.5
MIN_VO2_RISE = 1.3
MAX_FAULT_NOTES = 6
LAST_GASES_S = 60.0
# A heart rate this much higher a minute later shows that the work had not ended.
WORKING_HR_GAIN = 1.04
# VO2 that was this much higher before the exercise is more than the scatter of 30 s means.
EARLIER_VO2_GAIN = 1.05
# Far wider than any disease: outside these, a column or its unit is wrong.
RER_RANGE, PEAK_VO2_RANGE_ML_KG_MIN, BMI_RANGE = (0.5, 1.8), (2.5, 100.0), (9.0, 110.0)


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class ExerciseAnalysis(Analysis):
    """A threshold that was not reached is None. `is_submaximal` says that the test stopped short of any limit."""

    basis: Exercise
    vt1: Threshold | None = None
    vt2: Threshold | None = None
    is_submaximal: bool = False

    @property
    def phases(self) -> Phases:
        return self.basis.phases

    @property
    def protocol(self) -> Protocol:
        return self.basis.protocol

    @property
    def exercise(self) -> ExerciseTest:
        """The exercise's rows, with errant and stuck values missing."""
        return self.basis.averages.test

    @property
    def classes(self) -> dict[str, str]:
        return {name: names[int(self.features[name])] for name, names in CLASSES.items() if name not in self.unmeasured}

    @property
    def tone(self) -> Literal["good", "mixed", "poor"]:
        return "mixed" if self.quality.usable and self.basis.leak else super().tone

    @property
    def headline(self) -> str:
        if not self.quality.usable:
            return super().headline
        return f"{super().headline}, {self.protocol.title}{', but the mask may leak' if self.basis.leak else ''}"

    @property
    def conditions(self) -> dict[str, Any]:
        if not self.quality.usable:
            return {}
        flags = {"graded": self.protocol.is_graded, "submaximal": self.is_submaximal, "leak": bool(self.basis.leak)}
        return {"protocol": self.protocol.name, "ergometer": self.exercise.ergometer, **flags}

    @property
    def thresholds(self) -> dict[str, dict[str, Any] | None]:
        """Each threshold's time and the values at it, their intervals, and who placed it."""
        return {
            name: self._described(name, threshold) if threshold else None for name, threshold in self._by_name.items()
        }

    @property
    def _by_name(self) -> dict[str, Threshold | None]:
        return {"vt1": self.vt1, "vt2": self.vt2}

    def _described(self, name: str, threshold: Threshold) -> dict[str, Any]:
        at_estimate = values_at(self.basis, threshold.time_s, threshold.vo2_ml_min)
        # The features withhold a heart rate that is not believed.
        values = {key: self.features.get(f"{name}_{key}", value) for key, value in at_estimate.items()}
        interval: dict[str, Any] | None = None
        if threshold.interval_s and threshold.interval_vo2_ml_min:
            at_ends = [*map(partial(values_at, self.basis), threshold.interval_s, threshold.interval_vo2_ml_min)]
            spans = {key: [value, *(end[key] for end in at_ends)] for key, value in values.items()}
            interval = {key: [min(span), max(span)] if np.isfinite(span).all() else None for key, span in spans.items()}
        measured = {key: value if np.isfinite(value) else None for key, value in values.items()}
        if interval:
            interval["time"] = list(map(clock, interval["time_s"] or ()))
        return {"time": clock(threshold.time_s), **measured, "interval": interval, "placed_by": threshold.placed_by}

    def summary_lines(self) -> list[str]:
        """The values that were measured, and then the others by their reason."""
        if not self.quality.usable:
            return []
        classes = {name: f" ({label})" for name, label in self.classes.items()}
        measured = {name: value for name, value in self.features.items() if name not in self.unmeasured}
        lines = [f"{name:<34} {value:.5g}{classes.get(name, '')}" for name, value in measured.items()]
        for name, threshold in self._by_name.items():
            if threshold:
                doubt = (
                    " to ".join(map(clock, threshold.interval_s)) if threshold.interval_s else "placed by the reader"
                )
                lines.append(f"{name.upper()} at {clock(threshold.time_s)} ({doubt})")
        by_reason: dict[str, list[str]] = {}
        for name in (name for name in self.features if name in self.unmeasured):
            is_absent = name[:3] in self._by_name and self._by_name[name[:3]] is None
            by_reason.setdefault(self.unmeasured[name], []).append(name[:3] if is_absent else name)
        return lines + [f"Not measured: {', '.join(dict.fromkeys(names))} ({why})" for why, names in by_reason.items()]

    def to_dict(self) -> dict[str, Any]:
        exercise = {
            "start_s": float(self.exercise.time_s[0]),
            "end_s": float(self.exercise.time_s[-1]),
            "start_from": self.phases.start_from,
            "end_from": self.phases.stop_from,
            "protocol": self.protocol.name,
            "protocol_from": self.protocol.source,
            "submaximal": self.is_submaximal,
            "leak": bool(self.basis.leak),
        }
        date = self.exercise.date and self.exercise.date.isoformat()
        added = {"date": date, "exercise": exercise, "thresholds": self.thresholds, "classes": self.classes}
        return super().to_dict() | added


def analyze(
    test: ExerciseTest | pd.DataFrame | Source,
    *,
    vt1: Typed = None,
    vt2: Typed = None,
    fev1: Typed = None,
    mvv: Typed = None,
) -> ExerciseAnalysis:
    """Find a test's exercise, protocol and thresholds, and measure its clinical values.

    Parameters
    ----------
    test
        A test, or anything that `read` takes without a mapping.
    vt1, vt2
        A threshold placed by the reader, as "6:30" or in seconds on the file's clock; "none" removes it.
    fev1, mvv
        In L and in L/min. Either gives the breathing reserve, and a measured MVV wins. Both win over the file's.

    Examples
    --------
    >>> from precordia import cpet
    >>> cpet.analyze(cpet.simulate(), vt1="6:30", fev1=3.4).vt1.placed_by
    'reader'
    """
    test = read(test)
    stated = test.lung_function if fev1 is None and mvv is None else {}
    settings = settings_of(vt1, vt2, stated.get("fev1", fev1), stated.get("mvv", mvv))
    faults = find_faults(test)
    test = without_faults(test, faults)
    phases = find_phases(test)
    recorded = test.rows(phases.exercise)
    exercise = without_errant_rows(recorded)
    averages = Averager(exercise)
    basis = Exercise(test, faults, phases, protocol_of(test, phases.exercise), averages)
    notes = [
        *test.notes,
        *(fault.note for fault in faults[:MAX_FAULT_NOTES]),
        *(f"The file's {name.upper()} is {value:g} {LUNG_FUNCTION[name][0]}." for name, value in stated.items()),
        f"The exercise's start comes from the {phases.start_from}, its end from the {phases.stop_from}.",
    ]
    if highest(np.delete(centred(test), phases.bout)) > most_resting_vo2_ml_min(test):
        first, last = map(clock, exercise.time_s[[0, -1]])
        notes.append(f"The recording holds several bouts. The one from {first} to {last} was analysed.")
    if n_errant := int((np.isnan(exercise["vo2_ml_min"]) & ~np.isnan(recorded["vo2_ml_min"])).sum()):
        notes.append(f"Errant breaths set aside: {n_errant} of {len(exercise.time_s)}.")
    reason = _why_unusable(basis)
    values: dict[str, Any] = {
        "features": dict.fromkeys(FEATURES, np.nan),
        "unmeasured": dict.fromkeys(FEATURES, reason),
    }
    if reason is None:
        measured, thresholds, is_submaximal = measure(basis, settings)
        values = {"features": measured.features, "unmeasured": measured.unmeasured, "is_submaximal": is_submaximal}
        values |= thresholds
        notes += measured.notes
    quality = Quality(reason is None, reason, missing_share=averages.missing_share("vo2_ml_min"), notes=tuple(notes))
    return ExerciseAnalysis(kind="cpet", duration_s=test.duration_s, quality=quality, basis=basis, **values)


def _why_unusable(basis: Exercise) -> str | None:
    test, phases, averages, exercise = basis.test, basis.phases, basis.averages, basis.averages.test
    if not all((test[gas] > 0).any() for gas in GASES):
        return "no gas exchange was recorded"
    until_end = Averager(test.rows(slice(phases.stop)))
    vo2 = until_end.mean("vo2_ml_min", until_end.window_ends(5))
    if not highest(vo2) >= MIN_VO2_RISE * lowest(vo2):
        return "VO2 does not rise, so the recording holds no exercise"
    if exercise.duration_s < MIN_EXERCISE_S or len(exercise.time_s) < MIN_EXERCISE_ROWS:
        return f"the exercise lasts {exercise.duration_s:.0f} s, too short to measure"
    if (missing := averages.missing_share("vo2_ml_min")) > MAX_MISSING_SHARE:
        return f"gas values are missing for {missing:.0%} of the exercise"
    if np.isnan(averages.last("vo2_ml_min", LAST_GASES_S)) or _goes_on_without_gases(basis):
        return "gas values are missing at the end of the exercise, so its peak is unknown"
    peak_s = basis.trends.time_s[np.argmax(basis.trends.vo2)]
    if leaks_after(basis.working, peak_s):
        return f"the gases fall after {clock(peak_s)} while the heart rate climbs, as in a leak, so the peak is unknown"
    if basis.leak and basis.leak.is_gross:
        return f"{basis.leak.cause}, so the peak is unknown"
    ends_s = basis.working.window_ends(TREND_STEP_S)
    earlier = basis.working.mean("vo2_ml_min", ends_s[ends_s < exercise.time_s[0]])
    if (gain := highest(earlier) / highest(basis.trends.vo2)) > EARLIER_VO2_GAIN and not is_ungraded(basis.protocol):
        at = clock(ends_s[np.nanargmax(earlier)] - WINDOW_S / 2)
        return f"VO2 is {gain - 1:.0%} higher at {at} than in the exercise after it, so the peak is unknown"
    vo2_total, vco2_total, ve_total = (np.nansum(exercise[gas]) for gas in GASES)
    ratios = {"VE/VO2": (1000 * ve_total / vo2_total, EQUIVALENT_RANGE), "RER": (vco2_total / vo2_total, RER_RANGE)}
    for name, (ratio, (low, high)) in ratios.items():
        if not low <= ratio <= high:
            return f"{name} averages {ratio:.3g}, which is impossible; check the gas columns and their units"
    return _why_impossible_weight(basis)


def _why_impossible_weight(basis: Exercise) -> str | None:
    weight, height = (basis.test.subject.get(role, np.nan) for role in ("weight", "height"))
    per_kg, bmi = basis.averages.peak("vo2_ml_min") / weight, weight / (height / 100) ** 2
    for name, value, (low, high), inputs in (
        (f"a BMI of {bmi:.1f}", bmi, BMI_RANGE, "height"),
        (f"a peak VO2 of {per_kg:.1f} mL/kg/min", per_kg, PEAK_VO2_RANGE_ML_KG_MIN, "unit of VO2"),
    ):
        if value < low or value > high:
            return f"a weight of {weight:g} kg gives {name}, which is impossible; check the weight and the {inputs}"
    return None


def _goes_on_without_gases(basis: Exercise) -> bool:
    """Whether what the gases show as the end is only where they failed."""
    whole, later_s = Averager(basis.test), basis.end_s + LAST_GASES_S
    if basis.phases.stop_from != "gases" or whole.around("vo2_ml_min", later_s) > 0:
        return False
    froze = any(fault.column in GASES and basis.end_s < fault.start_s < later_s for fault in basis.faults)
    return froze or whole.around("hr_bpm", later_s) > WORKING_HR_GAIN * whole.around("hr_bpm", basis.end_s)
