"""From a bed sensor's signal to its beats, windows, mean beat and features."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd

from precordia.bcg import quality
from precordia.bcg.breathing import SHORT_PERIOD_S
from precordia.bcg.conditioning import MOVEMENT
from precordia.bcg.doubts import READINGS, Doubt, shares_in_doubt
from precordia.bcg.postures import Polarity
from precordia.bcg.scan import WINDOW_S, Scan, scan
from precordia.bcg.shape import SHAPE_FEATURES, shape_features
from precordia.bcg.windows import measure_windows
from precordia.core.analysis import Quality, Span, WaveformAnalysis, Windows
from precordia.core.arrays import Floats, mean_of_present
from precordia.core.errors import unknown_name
from precordia.core.recording import Recording
from precordia.core.signal import Signal
from precordia.dsp.faults import missing_share, not_a_signal
from precordia.dsp.gaps import bounds_s, touches
from precordia.dsp.miscoding import decoded
from precordia.dsp.reference import compare_with_ecg
from precordia.dsp.variability import Intervals, intervals_of, rhythm_features
from precordia.dsp.windows import row_medians

SIGN_UNKNOWN = "A BCG does not show its sign, so its waves may be misnamed. Set the polarity if you know it."
POLARITY_NOTES = {
    "upright": f"The largest wave points up, and was taken as J. {SIGN_UNKNOWN}",
    "inverted": f"The largest wave points down. It was taken as J, and the beats were flipped. {SIGN_UNKNOWN}",
    "unclear": "The beat is too symmetric to show which way up it is. Set the polarity to measure its waves.",
}
SMOOTHED = "the sensor smooths the heartbeat to a swell, which gives only its rate"
FAST_BREATHS = "The breathing rate may be twice the true one: a sensor can answer to breathing in and out alike."


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class NightAnalysis(WaveformAnalysis):
    """A BCG's `beats`, its `features` as a whole and by `windows`, and its `quality`.

    `template` is the mean beat at `TEMPLATE_TIMES_MS` from J, with J at height 1, and `window_templates` the same
    for each window. `epochs` and `epoch_templates` are always of 30 s, and the features and recipes come from them.
    `polarity` is "upright", "inverted" or "unclear"; in the last case the templates are as recorded.
    `doubts` lists what else the heart rate may be, such as "a pump's", where the samples cannot decide.
    """

    rate_hz: float
    polarity: str
    doubts: tuple[str, ...]
    beats: pd.DataFrame = field(repr=False)
    window_s: float
    epochs: pd.DataFrame = field(repr=False)
    epoch_templates: Floats = field(repr=False)
    _windows: pd.DataFrame = field(repr=False)
    template: Floats = field(repr=False)
    window_templates: Floats = field(repr=False)

    @property
    def windows(self) -> pd.DataFrame:
        return self._windows

    @property
    def tone(self) -> Literal["good", "mixed", "poor"]:
        return "mixed" if self.doubts else super().tone

    @property
    def headline(self) -> str:
        return super().headline + (f", but the heart rate may be {' or '.join(self.doubts)}" if self.doubts else "")

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {
            "rate_hz": self.rate_hz,
            "polarity": self.polarity,
            "doubts": list(self.doubts),
            "beats_s": self.beats["peak_s"].round(4).tolist(),
        }


def analyze(
    signal: Signal | Recording, *, polarity: Polarity = "auto", window_s: float = WINDOW_S, step_s: float | None = None
) -> NightAnalysis:
    """Find the heartbeats and breaths in a BCG of any length, and measure their rhythm and shape.

    Each half minute learns its own beat and is matched against it, as in Brueser and others (IEEE TITB 15:778, 2011).
    Here the spectrum is flattened first, and the beats are chosen by a Viterbi search. A signal with no heartbeat is a
    result, and `quality.reason` says why.

    Parameters
    ----------
    signal : Signal or Recording
        Of a recording, the first channel is analysed, and scored against the ECG if there is one.
    polarity : {"auto", "upright", "inverted"}
        Whether J points up or down in the signal. By default J is the largest wave of the mean beat, and where that
        is a near thing the shape features are withheld.
    window_s : float
        The length of the `windows`. The features of the whole recording do not depend on it.
    step_s : float, optional
        From one window's start to the next. By default, its length.

    Examples
    --------
    >>> night = pc.bcg.analyze(pc.bcg.simulate(120, 100, heart_rate_bpm=60), window_s=20)
    >>> round(night.features["heart_rate_bpm"]), len(night.windows)
    (60, 6)
    """
    if not isinstance(signal, Signal | Recording):
        raise not_a_signal("bcg", signal)
    if polarity not in get_args(Polarity):
        raise unknown_name("polarity", polarity, get_args(Polarity))
    return _analyze(signal, polarity, window_s, step_s)


def analyze_as_released(signal: Signal | Recording) -> NightAnalysis:
    """What models of 0.1.0 learned from: beats that are never flipped, and no second search for weak ones."""
    return _analyze(signal, "upright", WINDOW_S, None, as_released=True)


def _analyze(
    signal: Signal | Recording, polarity: Polarity, window_s: float, step_s: float | None, as_released: bool = False
) -> NightAnalysis:
    recording = decoded(Recording.of(signal))
    signal, duration_s, start_time = recording.signal, recording.duration_s, recording.start_time
    asked, standard = Windows.over(duration_s, window_s, step_s), Windows.over(duration_s, WINDOW_S)
    reason = quality.why_unreadable(signal)
    night = Scan.empty(duration_s, []) if reason else scan(signal, polarity, as_released)
    spans = () if reason else quality.all_spans(night, duration_s)
    intervals = _intervals(night, spans)
    epochs, epoch_templates, epoch_doubts = measure_windows(night, intervals, standard, WINDOW_S, start_time)
    reason = reason or quality.why_unusable(signal, spans, intervals.length_ms[intervals.whole] / 1000)
    reason = reason or quality.why_not_a_heart(epochs)
    if polarity == "auto" and (other_kind := quality.why_not_a_bcg(signal)):
        reason = f"{reason}; {other_kind}" if reason else other_kind
    if reason:
        night = Scan.empty(duration_s, night.spans)
        intervals = _intervals(night, spans)
        epochs, epoch_templates, epoch_doubts = measure_windows(night, intervals, standard, WINDOW_S, start_time)
    windows, window_templates = epochs, epoch_templates
    if window_s != WINDOW_S or step_s is not None:
        windows, window_templates, _ = measure_windows(night, intervals, asked, window_s, start_time)
    template = mean_of_present(epoch_templates)
    features, unmeasured = rhythm_features(night.firm(intervals))
    if night.faint.any():
        features["heart_rate_bpm"] = float(60_000 / intervals.length_ms[intervals.whole].mean())
        unmeasured = dict.fromkeys(unmeasured, SMOOTHED if night.smooth else "too few beats are firm enough to time it")
    checked = Quality(not reason, reason, spans, missing_share(signal.values))
    features |= _night_features(epochs, checked, duration_s) | shape_features(template)
    if night.smooth or night.polarity == "unclear":
        features |= dict.fromkeys(SHAPE_FEATURES, math.nan)
        unmeasured |= dict.fromkeys(
            SHAPE_FEATURES, SMOOTHED if night.smooth else "it is unclear which way up the sensor is"
        )
    doubts = shares_in_doubt(epoch_doubts, epochs["heart_rate_bpm"])
    notes = [_doubt_note(*in_doubt) for in_doubt in doubts.items()]
    notes += [FAST_BREATHS] * (features["breaths_per_min"] > 60 / SHORT_PERIOD_S)
    notes += [POLARITY_NOTES[night.polarity]] * (polarity == "auto" and not (reason or night.smooth))
    unmeasured["breaths_per_min"] = "no window shows regular breathing"
    return NightAnalysis(
        kind="bcg",
        duration_s=duration_s,
        quality=replace(checked, notes=(*signal.notes, *notes)),
        features=features,
        unmeasured={
            name: reason or unmeasured.get(name, "the beats do not show it")
            for name, value in features.items()
            if math.isnan(value)
        },
        rate_hz=signal.rate_hz,
        polarity=night.polarity,
        doubts=tuple(READINGS[doubt][0] for doubt in doubts),
        beats=_beat_table(night, intervals),
        start_time=start_time,
        reference=compare_with_ecg(night.peaks_s, recording.reference),
        window_s=window_s,
        epochs=epochs,
        epoch_templates=epoch_templates,
        _windows=windows,
        template=template,
        window_templates=window_templates,
    )


def _doubt_note(doubt: Doubt, share: float) -> str:
    return "The heart rate may be {} in {share:.0%} of the windows: {}.".format(*READINGS[doubt], share=share)


def _intervals(night: Scan, spans: tuple[Span, ...]) -> Intervals:
    """J may be another wave in another posture, so no interval spans a change of posture."""
    peaks_s = night.peaks_s
    broken = touches(peaks_s[:-1], peaks_s[1:], bounds_s(spans)) | (np.diff(night.posture) != 0)
    return intervals_of(peaks_s, ~broken)


def _beat_table(night: Scan, intervals: Intervals) -> pd.DataFrame:
    interval_ms = np.r_[np.nan, np.where(intervals.whole, intervals.length_ms, np.nan)][: len(night.peaks_s)]
    posture = pd.factorize(night.posture)[0]
    return pd.DataFrame(
        {
            "peak_s": night.peaks_s,
            "interval_ms": interval_ms,
            "match": night.match,
            "posture": posture,
            "faint": night.faint,
        }
    )


def _night_features(windows: pd.DataFrame, checked: Quality, duration_s: float) -> dict[str, float]:
    rates, spans = windows["heart_rate_bpm"].dropna().to_numpy(), checked.spans
    low, high = np.percentile(rates, (10, 90)) if len(rates) else (np.nan, np.nan)
    in_bed_s = duration_s - quality.seconds_of(spans, quality.EMPTY_BED) if len(rates) else np.nan
    features = {
        "low_heart_rate_bpm": low,
        "high_heart_rate_bpm": high,
        "breaths_per_min": row_medians(windows["breaths_per_min"].to_numpy()[None])[0],
        "in_bed_s": in_bed_s,
        "usable_share": min(checked.usable_share(duration_s) * (duration_s / in_bed_s), 1.0),
        "movement_share": quality.seconds_of(spans, MOVEMENT) / in_bed_s,
        "movements_per_hour": sum(span.reason == MOVEMENT for span in spans) * 3600 / in_bed_s,
    }
    return {name: float(value) for name, value in features.items()}
