"""The fiducial points of the pulse and its three derivatives (named as in Goda, Charlton and Behar 2024)."""

import numpy as np

from precordia.core.arrays import Bools, Floats
from precordia.dsp.filters import mirrored_median
from precordia.dsp.peaks import extrema, or_else, rise_through, zero_crossings
from precordia.dsp.smoothing import derivative, sample_at
from precordia.ppg.trace import Trace

# The points of the pulse and of each derivative, in order of time.
POINTS = (("onset", "peak", "notch", "diastolic_peak"), ("u", "v", "w"), tuple("abcdef"), ("p1", "p2"))
LONGEST_FOOT_S = 0.25
# The foot ends where the slope passes this share of its steepest, which holds on a rising baseline too.
FOOT_SLOPE = 0.01
# A recording that starts with less than this share of the first beat's slope starts in its foot.
STARTS_IN_FOOT = 0.25
# The valve closes this long after the upstroke in a beat of one second, and sooner in a shorter one.
CLOSURE_S = (0.2, 0.42)
# An e wave there with less than this share of an earlier one is a ripple, and the valve closed early.
LEAST_E = 0.4
# A notch with no minimum of its own lies where the slope has made up this share of its recovery from e to w.
NOTCH_RECOVERY = 0.62
# A pulse has a notch if its fall eases by this share of its steepest rise, in most of this many beats.
LEAST_EASING, CONTEXT_BEATS = 0.08, 11


def find_fiducials(trace: Trace, u: Floats, peak: Floats, length: Floats) -> tuple[dict[str, Floats], Floats]:
    """Every point of `POINTS` in samples, given each beat's upstroke, peak and length; and the heights of a to e."""
    rate_hz, slope = trace.rate_hz, trace.slope
    bend = derivative(slope, rate_hz)
    jerk = derivative(bend, rate_hz)
    (slope_maxima, slope_minima), (slope_rises, slope_falls) = trace.slope_extrema, zero_crossings(slope)
    (bend_maxima, bend_minima), (jerk_maxima, jerk_minima) = extrema(bend), extrema(jerk)
    foot, steepest = u - np.minimum(LONGEST_FOOT_S * rate_hz, 0.45 * length), sample_at(slope, u)
    onset = rise_through(slope, foot, u, FOOT_SLOPE * steepest, last=True)
    if np.count_nonzero(np.isnan(onset)):
        onset = or_else(onset, slope_minima.highest(foot, u))
        onset[np.isnan(onset) & (foot < 0) & (slope[0] < STARTS_IN_FOOT * steepest)] = 0
    scale = np.sqrt(np.minimum(length / rate_hz, 1)) * rate_hz
    latest = u + np.minimum(CLOSURE_S[1] * scale, 0.6 * length)
    diastole_end = u + np.minimum(0.8 * length, 0.6 * rate_hz)
    a = bend_maxima.highest(np.fmax(onset - 1, foot), u)
    b = bend_minima.first(u, latest)
    e = bend_maxima.highest(np.maximum(u + CLOSURE_S[0] * scale, peak), latest)
    sharpest = bend_maxima.highest(peak, latest)
    e = np.where(sample_at(bend, e) > LEAST_E * np.maximum(sample_at(bend, sharpest), 0), e, sharpest)
    f = bend_minima.first(e, diastole_end)
    p1 = jerk_maxima.first(b, e)
    p2 = jerk_minima.highest(p1, e - 1)
    # Where the c and d waves have merged into a shoulder, both lie at its flattest point.
    c = d = p2
    if np.count_nonzero(apart := sample_at(jerk, p2) < 0):
        jerk_rises, jerk_falls = zero_crossings(jerk)
        c, d = np.where(apart, jerk_falls.last(p1, p2), p2), np.where(apart, jerk_rises.first(p2 - 1, e), p2)
    w = or_else(slope_maxima.first(e, f + 1), f)
    notch = dip = slope_rises.first(e - 0.05 * rate_hz, w)
    if np.count_nonzero(np.isnan(dip)):
        at_e = sample_at(slope, e)
        recovery = rise_through(slope, e, w, at_e + NOTCH_RECOVERY * (sample_at(slope, w) - at_e))
        notch = or_else(dip, or_else(recovery, e))
    points = {
        "onset": onset,
        "peak": peak,
        "notch": notch,
        "diastolic_peak": or_else(slope_falls.first(np.maximum(dip, w), diastole_end), w),
        "u": u,
        "v": slope_minima.highest(peak, e),
        "w": w,
        "a": a,
        "b": b,
        "c": c,
        "d": d,
        "e": e,
        "f": f,
        "p1": p1,
        "p2": p2,
    }
    return points, sample_at(bend, np.array([a, b, c, d, e]))


def lacks_notch(trace: Trace, points: dict[str, Floats]) -> Bools:
    """The beats that fall without easing, as at many wrists. Noise bends single beats, so their neighbours decide."""
    rise, fall, eased = sample_at(trace.slope, np.array([points["u"], or_else(points["v"], points["e"]), points["w"]]))
    excess = eased - fall - LEAST_EASING * rise
    if not np.count_nonzero(excess < 0):
        return excess < 0
    known = ~np.isnan(excess)
    return np.interp(points["u"], points["u"][known], mirrored_median(excess[known], CONTEXT_BEATS)) < 0
