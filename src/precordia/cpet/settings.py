"""What the reader of a test adds to it: lung function, and thresholds of their own."""

import math
import re
from dataclasses import dataclass

from precordia.core.errors import InputError, Remedy
from precordia.cpet.averaging import WINDOW_S, Averager
from precordia.cpet.cells import number
from precordia.cpet.data import LUNG_FUNCTION, clock
from precordia.cpet.thresholds import Threshold
from precordia.io.times import clock_s

Typed = float | str | None
MVV_PER_FEV1 = 40


@dataclass(frozen=True)
class Settings:
    """`placed` gives a threshold's time on the file's clock, or None where the reader sees none."""

    placed: dict[str, float | None]
    mvv_l_min: float


def settings_of(vt1: Typed, vt2: Typed, fev1: Typed, mvv: Typed) -> Settings:
    placed = {name: _time_s(name, typed) for name, typed in (("vt1", vt1), ("vt2", vt2)) if typed is not None}
    estimated = MVV_PER_FEV1 * _lung_function("fev1", fev1)
    return Settings(placed, estimated if mvv is None else _lung_function("mvv", mvv))


def placed_threshold(name: str, time_s: float, averages: Averager) -> Threshold:
    first_s, last_s = averages.test.time_s[[0, -1]]
    # The margin also catches minutes that were typed as a plain number.
    if not first_s + WINDOW_S / 2 <= time_s <= last_s:
        cause = f"{name.upper()} at {clock(time_s)} is not within the exercise, which runs from {clock(first_s)} to "
        raise InputError(f"{cause}{clock(last_s)} on the file's clock.", _time_remedy(name, (first_s + last_s) / 2))
    if math.isnan(vo2 := averages.around("vo2_ml_min", time_s)):
        raise InputError(f"No gas exchange was recorded around {clock(time_s)}.", _time_remedy(name, time_s + 60))
    return Threshold(time_s, vo2)


def _time_s(name: str, typed: float | str) -> float | None:
    text = str(typed).strip().casefold()
    if text == "none":
        return None
    if ":" in text:
        time_s = clock_s(text) if re.fullmatch(r"-?\d+(:[0-5]\d){1,2}([.,]\d+)?", text) else math.nan
    else:
        time_s = 60 * number(text.removesuffix("min")) if text.endswith("min") else number(text.removesuffix("s"))
    if not math.isfinite(time_s):
        raise InputError(f"'{typed}' is no time for {name.upper()}.", _time_remedy(name, 390))
    return time_s


def _time_remedy(name: str, time_s: float) -> Remedy:
    return Remedy("Give mm:ss, seconds or 'none'", "demographics", f"{name}={clock(time_s)}")


def _lung_function(name: str, typed: Typed) -> float:
    if typed is None:
        return math.nan
    unit, low, high = LUNG_FUNCTION[name]
    value = number(str(typed).strip().casefold().removesuffix(unit.casefold()))
    if not low <= value <= high:
        remedy = Remedy(f"Give it in {unit}", "demographics", f"{name}={'3.1' if name == 'fev1' else '120'}")
        raise InputError(f"The {name.upper()} is '{typed}', not from {low:g} to {high:g} {unit}.", remedy)
    return value
