"""Reference equations and classes. docs/cpet.md gives the source of each."""

from bisect import bisect_right
from collections.abc import Callable, Mapping
from typing import Any

from precordia.core.errors import listing

POUNDS_PER_KG, CM_PER_INCH = 2.2046226, 2.54
TREADMILL_GAIN = 1.11
# An effort is maximal from the first RER. Under the second it is submaximal, unless another limit was reached.
MAXIMAL_RER, SUBMAXIMAL_RER = 1.10, 1.00
# A model decides only from this RER, the limit of the ERS statement of 2019.
ERS_MAXIMAL_RER = 1.05
LOW_BREATHING_RESERVE_PCT = 15
# In obesity FRIEND's straight line falls under this share of what Wasserman predicts.
MIN_FRIEND_SHARE = 0.75
ADULT_AGE = 18
MET_ML_KG_MIN = 3.5
# What the numbers of the features that are no quantities stand for.
CLASSES = {
    "weber_class": dict(enumerate("ABCD", 1)),
    "ventilatory_class": dict(enumerate(("I", "II", "III", "IV"), 1)),
    "maximal_effort": {0: "no", 1: "yes"},
    "oscillatory_ventilation": {0: "no", 1: "yes"},
}


def friend_peak_vo2_ml_min(age: float, sex: str, height: float, weight: float, treadmill: bool) -> float:
    """De Souza e Silva et al. 2018, fitted to healthy people of 20 to 85."""
    per_kg = (
        45.2
        - 0.35 * age
        - 10.9 * (1 if sex == "male" else 2)
        - 0.15 * weight * POUNDS_PER_KG
        + 0.68 * height / CM_PER_INCH
        - 0.46 * (1 if treadmill else 2)
    )
    return per_kg * weight


def wasserman_peak_vo2_ml_min(age: float, sex: str, height: float, weight: float, treadmill: bool) -> float:
    """Hansen, Sue and Wasserman: a kilogram over the ideal weight adds 6 mL/min, and one under it costs half."""
    if sex == "male":
        ideal_kg, extra_kg, per_kg = 0.79 * height - 60.7, 0.0, 50.72 - 0.372 * age
    else:
        ideal_kg, extra_kg, per_kg = 0.65 * height - 42.8, 43.0, 22.78 - 0.17 * age
    cycling = (min(ideal_kg, (ideal_kg + weight) / 2) + extra_kg) * per_kg + 6 * max(weight - ideal_kg, 0)
    return cycling * (TREADMILL_GAIN if treadmill else 1)


def why_no_norm(subject: Mapping[str, Any]) -> str:
    """Why the equations do not apply to this subject; '' if they do."""
    if lacking := [role for role in ("age", "sex", "height", "weight") if role not in subject]:
        return f"needs the {listing(lacking)}"
    return "the equations are for adults" if subject["age"] < ADULT_AGE else ""


def share_of_predicted(
    vo2_ml_min: float, equation: Callable[..., float], subject: Mapping[str, Any], treadmill: bool
) -> float:
    predicted = 0.0 if why_no_norm(subject) else equation(**subject, treadmill=treadmill)
    # For the very old and heavy, FRIEND's straight line predicts less than it takes to sit still.
    return vo2_ml_min / predicted if predicted > MET_ML_KG_MIN * subject.get("weight", 0) else float("nan")


def predicted_peak_hr_bpm(age: float) -> float:
    return 220 - age


def chronotropic_index(peak_bpm: float, base_bpm: float, age: float) -> float:
    """The share of the heart-rate reserve that was used."""
    reserve_bpm = predicted_peak_hr_bpm(age) - base_bpm
    return (peak_bpm - base_bpm) / reserve_bpm if reserve_bpm > 0 else float("nan")


def is_submaximal(values: Mapping[str, float]) -> bool:
    """A low RER, with none of the other signs of maximal effort in the ERS statement of 2019 that a cart records."""
    return round(values["peak_rer"], 2) < SUBMAXIMAL_RER and not (
        is_at_a_limit(values) or values["peak_vo2_pct_wasserman"] >= 100
    )


def is_at_a_limit(values: Mapping[str, float]) -> bool:
    """Whether the heart or the lungs had no reserve left."""
    return values["peak_hr_pct_predicted"] > 100 or values["breathing_reserve_pct"] <= LOW_BREATHING_RESERVE_PCT


def weber_class(peak_vo2_ml_kg_min: float) -> int:
    """1 to 4 for A (over 20), B (16.0 to 20.0), C (10.0 to 15.9) and D (under 10)."""
    return 1 if peak_vo2_ml_kg_min > 20 else 4 - bisect_right((10, 16), peak_vo2_ml_kg_min)


def ventilatory_class(ve_vco2_slope: float) -> int:
    """Arena's classes I (under 30), II (under 36), III (under 45) and IV."""
    return 1 + bisect_right((30, 36, 45), ve_vco2_slope)
