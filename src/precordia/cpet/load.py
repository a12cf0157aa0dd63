"""The load that a cart recorded: its shape, and the pauses in it."""

from dataclasses import dataclass

import numpy as np

from precordia.core.arrays import Bools, Floats
from precordia.cpet.averaging import WINDOW_S, highest
from precordia.cpet.data import ExerciseTest
from precordia.dsp.gaps import runs

RAMP, STEPS, CONSTANT = "ramp", "steps", "constant load"
# A pause begins when the effort falls under this share of its top, and by the second share of its whole rise.
PAUSE_SHARE, MIN_FALL_SHARE = 0.75, 0.15
MIN_STEP_S = 45.0
# An ergometer holds its load to about this share.
LOAD_TOLERANCE = 0.05
# At one load VO2 has all but settled by this time.
SETTLED_S = 120.0


def load_of(test: ExerciseTest) -> Floats:
    """A number that rises with the work done; all 0 where the cart recorded none."""
    if "speed" not in test.columns:
        return held(test["power_w"])
    # The ACSM's oxygen cost of walking, up to a factor.
    walking = held(test["speed"]) * (0.1 + 0.018 * held(test["grade_percent"]))
    return walking if walking.any() and not highest(test["power_w"]) > 0 else held(test["power_w"])


def held(setting: Floats) -> Floats:
    """Some carts write a load only when it changes."""
    latest = np.maximum.accumulate(np.where(np.isnan(setting), 0, np.arange(len(setting))))
    return np.where(np.isnan(setting[latest]), 0.0, setting[latest])


def despiked_load(test: ExerciseTest) -> Floats:
    """The median of three rows."""
    load = load_of(test)
    padded = np.concatenate([load[:1], load, load[-1:]])
    return np.sort([padded[:-2], load, padded[2:]], axis=0)[1]


def shape_of_load(time_s: Floats, load: Floats) -> str:
    every_second = load[np.searchsorted(time_s, np.arange(time_s[0], time_s[-1] + 1e-9)).clip(max=len(load) - 1)]
    # A lead-in at a lighter load leaves the test a constant one. Two stages of a graded test are closer in load.
    final = np.median(every_second[-len(every_second) // 4 :])
    is_final = np.abs(every_second - final) <= 2 * LOAD_TOLERANCE * final
    lead_in = every_second[: np.argmax(is_final)]
    if is_final[len(lead_in) :].mean() > 0.85 and _is_flat(every_second[len(lead_in) :]):
        is_light = len(lead_in) > 0 and np.percentile(lead_in, 80) < 0.5 * final and _is_flat(lead_in)
        if len(lead_in) < 0.2 * len(every_second) or (is_light and is_final.sum() > SETTLED_S):
            return CONSTANT
    if len(load) > 2 and np.median(np.diff(time_s)) > MIN_STEP_S / 3 + 1:
        # Such rows blur each step, but those within one stage still agree.
        repeats = np.abs(np.diff(load)) <= 0.25 * np.ptp(load) / len(load)
        return STEPS if repeats.mean() >= 0.3 and len(runs(repeats)) > 1 else RAMP
    # In steps, most of the time passes at loads that hold still for a stage. A staircase of short ones is a ramp.
    span, mean_rate = round(MIN_STEP_S / 3), np.ptp(every_second) / len(every_second)
    level = np.convolve(every_second, np.ones(5) / 5, "valid")
    jitter = np.median(np.abs(np.diff(load, 2))) if len(load) > 2 else 0
    is_still = np.abs(level[span:] - level[:-span]) <= 0.5 * mean_rate * span + 4 * jitter
    firsts, stops = runs(is_still).T
    still_s = stops - firsts
    is_level = np.abs(level[stops + span // 2] - level[firsts + span // 2]) <= 0.5 * mean_rate * still_s
    in_stages_s = (still_s + span)[is_level & (still_s >= MIN_STEP_S / 2)].sum()
    return STEPS if in_stages_s > 0.55 * len(every_second) else RAMP


def _is_flat(load: Floats) -> bool:
    """Whether its second quarter and its last lie at one level."""
    quarters = np.array_split(load, 4)
    return len(load) < 4 or bool(abs(np.median(quarters[3]) - np.median(quarters[1])) <= 0.02 * load.max())


@dataclass(frozen=True)
class Pause:
    """Rows: the last top before it, the first of the fall, the first at its lowest, and the first of new work."""

    top: int
    start: int
    lowest: int
    end: int


def pauses_of(effort: Floats, rise: float) -> list[Pause]:
    """Each clear fall after which the effort rises again."""
    pauses, values = [], effort.tolist()
    top, start, low = 0, None, 0
    for row, value in enumerate(values):
        if start is None:
            if value >= values[top]:
                top = row
            elif value < min(PAUSE_SHARE * values[top], values[top] - MIN_FALL_SHARE * rise):
                start = low = row
        elif value < values[low]:
            low = row
        elif value > values[low] + MIN_FALL_SHARE * rise:
            resumed = low + int(np.flatnonzero(effort[low:row] <= values[low] + LOAD_TOLERANCE * rise)[-1]) + 1
            pauses.append(Pause(top, start, low, resumed))
            top, start = row, None
    return pauses


def in_pauses(exercise: ExerciseTest, times_s: Floats, settling_s: float) -> Bools:
    """Which times' averages touch a stop between steps, or lie within `settling_s` after it."""
    time_s, load = exercise.time_s, despiked_load(exercise)
    paused = np.zeros(len(times_s), bool)
    for pause in pauses_of(load, load.max()) if load.any() else ():
        paused |= (times_s > time_s[pause.start - 1] - WINDOW_S / 2) & (times_s < time_s[pause.end] + settling_s)
    return paused
