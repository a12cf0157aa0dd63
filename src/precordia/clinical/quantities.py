"""Common measurements: their usual names, their units, and the values that a living patient can have."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from precordia.clinical.units import UNIT_WORDS, unit_ratio
from precordia.core.arrays import Bools, Floats

# Whole numbers up to here are taken for grades or codes, whatever the column is called.
HIGHEST_CODE = 10
# Values run across a limit if this share of them lie near or past it, and none is over this ratio to the one before.
CROSSING_SHARE, CROSSING_RATIO = 0.01, 1.2
# So few past it may be typing errors, even beside true values near it.
MOST_SLIPS = 3


@dataclass(frozen=True, eq=False)
class Quantity:
    """`units` gives the size of each in the first, in which the two ranges are stated.

    Most values of a cohort lie in `typical`, which tells whether an unlabelled column is this quantity at all.
    `possible` is meant to pass every real patient. A zero below it is a clinic's way to write 'not measured', unless
    a monitor can show it too. A cohort whose median lies in `either_unit` does not show which unit it is in.
    """

    names: str
    units: Mapping[str, float]
    typical: tuple[float, float]
    possible: tuple[float, float]
    zero_is_missing: bool = True
    either_unit: tuple[float, float] | None = None

    @property
    def standard_unit(self) -> str:
        return next(iter(self.units))

    def size_of(self, unit: str) -> float | None:
        """In the standard unit; None for a unit that this is not measured in."""
        return next((ratio * size for known, size in self.units.items() if (ratio := unit_ratio(unit, known))), None)

    def in_unit(self, bounds: tuple[float, float], unit: str) -> tuple[float, float]:
        size = self.size_of(unit) or 1.0
        return bounds[0] / size, bounds[1] / size

    def unit_of(self, values: Floats, stated: str = "") -> str:
        """The `stated` unit, else the one that the values as a whole fit. Empty for a flag, a code or a z-score."""
        if stated:
            return stated if self.size_of(stated) else ""
        given = values[np.isfinite(values) & (values != 0)]
        if (
            not len(given)
            or (given.max() <= HIGHEST_CODE and (given == given.round()).all())
            or np.mean(given < 0) > 0.2
        ):
            return ""
        least_share = 0.5
        for unit, size in self.units.items():
            is_usual = self.is_typical(given * size).mean() > least_share
            # With no other unit to be in, the values past a limit are merely wrong.
            if is_usual and not (size > min(self.units.values()) and self._runs_past_limit(given * size)):
                return unit
            least_share = 0.5 if is_usual else 0.9
        return ""

    def _runs_past_limit(self, values: Floats) -> bool:
        """As children's ages in months pass 122 without a break. Slips of the finger lie apart from the true values."""
        upper, limit = np.sort(values)[len(values) // 2 :], self.possible[1]
        n_possible = np.count_nonzero(upper <= limit)
        # In a cohort that is mostly far below the limit, values near it are as odd as those past it.
        n_odd = np.count_nonzero(upper > (self.typical[1] if upper[0] < limit / 2 else limit))
        is_common = (values > limit / CROSSING_RATIO).mean() >= CROSSING_SHARE and n_odd > MOST_SLIPS
        return bool(is_common and (upper[1:] <= CROSSING_RATIO * upper[:-1])[:n_possible].all())

    def hides_unit(self, values: Floats) -> bool:
        """As weights near 125 do: those of light adults in pounds, or of a bariatric clinic in kilograms."""
        given = values[values > 0]
        return bool(self.either_unit and len(given) and self.either_unit[0] <= np.median(given) <= self.either_unit[1])

    def is_typical(self, values: Floats) -> Bools:
        return (values >= self.typical[0]) & (values <= self.typical[1])

    def why_impossible(self, name: str, value: float, unit: str) -> str:
        low, high = self.in_unit(self.possible, unit)
        fitting = [other for other, size in self.units.items() if self.typical[0] <= value * size <= self.typical[1]]
        hint = f"; it looks like {UNIT_WORDS.get(fitting[0], fitting[0])}" if fitting else ""
        return f"{name} is {value:g}, outside the possible {low:.4g} to {high:.4g} {unit}{hint}"


PRESSURE = {"mmHg": 1.0, "kPa": 7.50062}
ELECTROLYTE = {"mmol/L": 1.0, "mEq/L": 1.0}
STEROL = {"mg/dL": 1.0, "mmol/L": 38.67}
QUANTITIES = {
    "age": Quantity(
        "age patientage ageatvisit ageatexam ageatbaseline baselineage ageatadmission ptage ridageyr alter edad",
        {"years": 1, "months": 1 / 12, "days": 1 / 365.25},
        (1, 105),
        (0, 122),
    ),
    "height": Quantity(
        "height length bodyheight stature bmxht grösse groesse",
        {"cm": 1, "m": 100, "in": 2.54, "mm": 0.1},
        (100, 210),
        (20, 275),
    ),
    "weight": Quantity(
        "weight bodyweight bodymass wt bmxwt gewicht",
        {"kg": 1, "lb": 0.45359237, "g": 0.001},
        (15, 135),
        (0.3, 500),
        either_unit=(110, 145),
    ),
    "bmi": Quantity("bmi bodymassindex bmxbmi", {"kg/m²": 1}, (13, 60), (6, 150)),
    "systolic pressure": Quantity(
        "sbp sysbp bpsys systolic systolicbp bpsystolic systolicpressure systolicbloodpressure bloodpressuresystolic "
        "aphi trestbps restingbp",
        PRESSURE,
        (70, 220),
        (30, 350),
    ),
    "diastolic pressure": Quantity(
        "dbp diabp bpdia diastolic diastolicbp bpdiastolic diastolicpressure diastolicbloodpressure "
        "bloodpressurediastolic aplo",
        PRESSURE,
        (35, 130),
        (10, 250),
    ),
    "pressure": Quantity(
        "bp bloodpressure restingbloodpressure pressure blutdruck nibp rr", {"mmHg": 1.0}, (40, 220), (10, 350)
    ),
    "heart rate": Quantity(
        "hr heartrate pulse pulserate restinghr maxhr peakhr thalach heartrte",
        {"bpm": 1},
        (40, 210),
        (10, 350),
        zero_is_missing=False,
    ),
    "cholesterol": Quantity(
        "chol cholesterol totalcholesterol totchol serumcholesterol", STEROL, (90, 400), (20, 2500)
    ),
    "ldl": Quantity("ldl ldlc ldlcholesterol", STEROL, (30, 300), (1, 2000)),
    "hdl": Quantity("hdl hdlc hdlcholesterol", STEROL, (15, 120), (1, 300)),
    "triglycerides": Quantity("tg triglyceride triglycerides", {"mg/dL": 1, "mmol/L": 88.57}, (30, 800), (3, 30_000)),
    "glucose": Quantity("glucose fbs fastingglucose bloodglucose", {"mg/dL": 1, "mmol/L": 18.02}, (50, 400), (5, 3000)),
    "creatinine": Quantity(
        "creatinine serumcreatinine creat cr", {"mg/dL": 1, "µmol/L": 1 / 88.42}, (0.3, 12), (0.05, 80)
    ),
    "haemoglobin": Quantity(
        "hb hgb haemoglobin hemoglobin", {"g/dL": 1, "g/L": 0.1, "mmol/L": 1.611}, (6, 20), (1, 28)
    ),
    "sodium": Quantity("na sodium serumsodium", ELECTROLYTE, (120, 160), (80, 260)),
    "potassium": Quantity("k potassium serumpotassium", ELECTROLYTE, (2.5, 7), (0.8, 12)),
    "ejection fraction": Quantity("ef lvef eftte ejectionfraction", {"%": 1}, (10, 85), (2, 100)),
    "oxygen saturation": Quantity("spo2 sao2 oxygensaturation", {"%": 1}, (70, 100), (10, 100)),
}
PRESSURE_PARTS = {"systolic pressure": 0, "diastolic pressure": 1}
