"""From a raw pulse to its beats, quality and features."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from precordia.core.analysis import Agreement, Quality, Span, WaveformAnalysis, Windows
from precordia.core.arrays import Floats
from precordia.core.recording import Recording
from precordia.core.signal import Signal
from precordia.dsp.faults import FLAT, MISSING, looks_like_readings, missing_share
from precordia.dsp.gaps import bounds_s, joined
from precordia.dsp.reference import compare_with_ecg
from precordia.dsp.variability import intervals_of, rhythm_features
from precordia.dsp.windows import row_medians
from precordia.ppg.block_beats import NO_PULSE
from precordia.ppg.mean_beat import MeanBeat, mean_beat
from precordia.ppg.movement import N_AXES, Movement, find_movement
from precordia.ppg.polarity import CLEAR_VOTE, Polarity
from precordia.ppg.rhythm import LEAST_S, RHYTHM_FEATURES, Rhythm, rhythm_of
from precordia.ppg.scan import LEAST_DURATION_S, LEAST_RATE_HZ, Columns, Scan, as_recording, beat_table, scan
from precordia.ppg.shape import LEAST_SHOWING, OF_NOTCH, SHAPE_FEATURES, blank_columns, describe
from precordia.ppg.steps import TWO_RHYTHMS
from precordia.ppg.trace import MOVEMENT
from precordia.ppg.windows import measure_windows

# The second derivative's waves reach about 10 Hz.
FULL_SHAPE_RATE_HZ = 20.0
# An irregular rhythm is noted if it holds for this share of the beats' time, or this long.
NOTED_IRREGULAR_SHARE, NOTED_IRREGULAR_S = 0.25, 30
# The rate is qualified if more than this share of the beats may not be the heart's.
MOST_DOUBTFUL_SHARE = 0.25
# In a shorter clip one sway of the baseline can pass for a filter's undershoot, so its shape is only qualified.
LEAST_UNDERSHOOT_S = 4
# A signal is centred if the mean of so many samples is under this share of their mean size.
CENTRED_SAMPLES, CENTRED_SHARE = 30_000, 0.1
FAINT = "the pulse is too faint to measure beat by beat"
MOVING = "the wearer was moving, which leaves only the rate"
ASSUMES_REST = (
    "The beats lack a pulse's clear shape, so the rate may be that of steps or noise. "
    "An accelerometer tells whether the wearer was still."
)
FEW_AXES = "A rate is tracked through movement only with all three axes of the accelerometer."
UNCOUNTED = "the beats cannot be counted: they may be steps, noise, or a fast rhythm whose weak beats are missed"
MISTIMED = "the beats are timed too roughly: their feet and upstrokes disagree by about as much as the intervals vary"
NO_ARRIVAL = "the beats do not show at what steady delay they follow the ECG's R peaks"
NO_SHAPE = "no beat is clean and unclipped enough to show it"
NO_NOTCH = "the pulse shows no dicrotic notch or no diastolic wave"
UNDERSHOOT = "a high-pass filter or a swaying baseline has distorted the pulse, which falls well below its own foot"
HIGH_PASSED = (
    "The signal is centred on zero. If a high-pass filter did that, the shape indices are partly the filter's."
)
NO_POINT = "too few beats show the fiducial points that it needs"


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class PulseAnalysis(WaveformAnalysis):
    """A PPG's `beats`, its `features` as a whole and by `windows`, its `mean_beat` and its `quality`.

    `movement` holds the stretches in which an accelerometer moved and the rate tracked through them, and `tracked_s`
    is how long that rate stands in for beats. It `assumes_rest` if nothing rules out that its beats are steps.
    `recorded_shape` has the shape indices even where a filter distorts them, for models, which learn a sensor's own.
    """

    rate_hz: float
    inverted: bool
    mean_beat: MeanBeat = field(repr=False)
    recorded_shape: dict[str, float] = field(repr=False)
    window_s: float
    movement: Movement = field(repr=False)
    tracked_s: float
    assumes_rest: bool
    _windows: Windows = field(repr=False)
    _columns: Columns = field(repr=False)
    _rhythm: Rhythm = field(repr=False)

    @cached_property
    def beats(self) -> pd.DataFrame:
        """A row a beat: its fiducial times, interval, quality and shape indices, and what it is in the rhythm."""
        flags = {"premature": self._rhythm.premature, "irregular": self._rhythm.intervals.irregular}
        count = len(self._columns["u_s"])
        return beat_table(self._columns | {name: np.append(False, flag)[:count] for name, flag in flags.items()})

    @cached_property
    def windows(self) -> pd.DataFrame:
        """A row a window: how much of it is usable and moving, its time-domain rhythm and its median shape."""
        columns = measure_windows(self._windows, self._columns, self._rhythm, self.movement)
        return self._windows.table(columns, self.start_time)

    @property
    def usable_share(self) -> float:
        """The share of the time with beats or a tracked rate."""
        return min(1.0, super().usable_share + self.tracked_s / self.duration_s) if self.quality.usable else 0.0

    @property
    def tone(self) -> Literal["good", "mixed", "poor"]:
        return "mixed" if self.assumes_rest or self._lacks_rate else super().tone

    @property
    def headline(self) -> str:
        if self._lacks_rate:
            return f"usable for its shape alone{', if the wearer was still' * self.assumes_rest}; {UNCOUNTED}"
        if self.assumes_rest:
            return f"{super().headline}, but the rate is in doubt unless the wearer was still"
        share = self.tracked_s / max(self.duration_s, 1)
        return super().headline + (f"; movement leaves only the rate for {share:.0%}" if share > 0.005 else "")

    @property
    def _lacks_rate(self) -> bool:
        return self.quality.usable and math.isnan(self.features["heart_rate_bpm"])

    def to_dict(self) -> dict[str, Any]:
        peaks_s = self._columns["peak_s"]
        has_peak = ~np.isnan(peaks_s)
        return super().to_dict() | {
            "rate_hz": self.rate_hz,
            "assumes_rest": self.assumes_rest,
            "polarity": "inverted" if self.inverted else "upright",
            "beats_s": peaks_s[has_peak].round(4).tolist(),
            "intervals_ms": [
                None if math.isnan(length_ms) else length_ms
                for length_ms in self._columns["interval_ms"][has_peak].round(1).tolist()
            ],
            "premature_beats_s": peaks_s[1:][self._rhythm.premature & has_peak[1:]].round(4).tolist(),
        }


def analyze(
    signal: Signal | Recording, *, polarity: Polarity = "auto", window_s: float = 60.0, step_s: float | None = None
) -> PulseAnalysis:
    """Find the beats of a PPG, and measure their rhythm and shape.

    A signal with no usable pulse is a result, and `quality.reason` says why.

    Parameters
    ----------
    signal : Signal or Recording
        Of a recording, beats come from the first channel. While its accelerometer moves there are none, and the rate
        is tracked from all its channels. Its ECG scores the beats and gives `pulse_arrival_ms`.
    polarity : {"auto", "upright", "inverted"}
        Which way up the signal is: "inverted" where each beat is a dip, as in the raw light of a sensor. Setting it
        also declares that the signal is a PPG, whatever else it resembles.
    window_s : float
        The length of the `windows`. The features of the whole recording do not depend on it.
    step_s : float, optional
        From one window's start to the next. By default, its length.

    Examples
    --------
    >>> pulse = pc.ppg.analyze(pc.ppg.simulate(60, 100, heart_rate_bpm=60), window_s=8, step_s=2)
    >>> round(pulse.features["heart_rate_bpm"]), len(pulse.windows)
    (60, 27)
    """
    return _analyze(as_recording(signal), polarity, window_s, step_s)


def analyze_as_released(signal: Signal | Recording) -> PulseAnalysis:
    """What models of 0.1.0 learned from: one channel, with no search for premature beats or steps."""
    return _analyze(as_recording(Recording.of(signal).signal), "auto", 60.0, None, as_released=True)


def _analyze(
    recording: Recording, polarity: Polarity, window_s: float, step_s: float | None, as_released: bool = False
) -> PulseAnalysis:
    signal, windows = recording.signal, Windows.over(recording.duration_s, window_s, step_s)
    movement = find_movement(recording)
    scanned = scan(signal, polarity, movement.moving_s, describe, as_released)
    if scanned.other_kind:
        movement = Movement(signal.duration_s, movement.moving_s)
    columns = scanned.columns if scanned.extras else scanned.columns | blank_columns(0)
    follows = ~np.isnan(columns["interval_ms"])
    rhythm = rhythm_of(columns["time_s"], columns["foot_s"], follows, columns["quality"], columns["faint"])
    if as_released:
        rhythm = replace(rhythm, intervals=intervals_of(columns["u_s"], follows[1:]))
    features, unmeasured = _rhythm_features(rhythm)
    features["heart_rate_bpm"], tracked_s = _mean_rate(rhythm, movement, scanned.spans)
    if scanned.uncounted:
        unmeasured = dict.fromkeys(features, UNCOUNTED)
    shape, usual_beat = _typical_shape(columns), mean_beat(scanned.extras)
    features |= shape
    undershoots = usual_beat.undershoots
    if undershoots and signal.duration_s >= LEAST_UNDERSHOOT_S:
        features |= dict.fromkeys(shape, math.nan)
        columns |= {name: columns[name] * np.nan for name in shape}
        unmeasured |= dict.fromkeys(shape, UNDERSHOOT)
    elif not math.isnan(shape["width_50_ms"]):
        unmeasured |= dict.fromkeys(OF_NOTCH, NO_NOTCH)
    reason = (
        _why_unusable(signal, scanned) if math.isnan(features["heart_rate_bpm"]) and not scanned.uncounted else None
    )
    cause = reason or (MOVING if not len(columns["u_s"]) else FAINT if columns["faint"].all() else None)
    reference = _against_ecg(columns, recording.reference)
    features["pulse_arrival_ms"] = reference.pulse_arrival_ms if reference else math.nan
    unmeasured["pulse_arrival_ms"] = NO_ARRIVAL if reference else "needs an ECG as a reference"
    no_shape = NO_SHAPE if math.isnan(features["crest_time_ms"]) else NO_POINT
    unmeasured = {
        name: cause or unmeasured.get(name, no_shape) for name, value in features.items() if math.isnan(value)
    }
    notes = signal.notes + (() if reason else _rhythm_notes(rhythm) + _notes(signal, scanned, polarity))
    is_doubtful = int(np.count_nonzero(columns["doubtful"])) > MOST_DOUBTFUL_SHARE * len(columns["doubtful"])
    assumes_rest = not movement.is_measured and (scanned.uncounted or is_doubtful)
    notes += (ASSUMES_REST,) if assumes_rest else ()
    notes += (f"The shape is in doubt: {UNDERSHOOT}.",) if undershoots else ()
    notes += (FEW_AXES,) if len(movement.moving_s) and len(recording.motion) < N_AXES else ()
    return PulseAnalysis(
        kind="ppg",
        duration_s=signal.duration_s,
        quality=Quality(not reason, reason, scanned.spans, missing_share(signal.values), notes),
        features=features,
        unmeasured=unmeasured,
        start_time=signal.start_time,
        reference=reference,
        rate_hz=signal.rate_hz,
        inverted=scanned.inverted,
        mean_beat=usual_beat,
        recorded_shape=shape,
        window_s=window_s,
        movement=movement,
        tracked_s=tracked_s,
        assumes_rest=assumes_rest,
        _windows=windows,
        _columns=columns,
        _rhythm=rhythm,
    )


def _rhythm_features(rhythm: Rhythm) -> tuple[dict[str, float], dict[str, str]]:
    features, unmeasured = rhythm_features(rhythm.intervals)
    features |= dict.fromkeys(RHYTHM_FEATURES, math.nan)
    index = np.arange(len(rhythm.change))
    if not math.isnan(features["rmssd_ms"]):
        rmssd_ms, sdnn_ms = np.array([[features["rmssd_ms"]], [features["sdnn_ms"]]])
        for name, mistimed in rhythm.mistimed(0 * index, index, rmssd_ms, sdnn_ms).items():
            if mistimed[0] and name not in unmeasured:
                features[name], unmeasured[name] = math.nan, MISTIMED
    if rhythm.intervals.length_ms.sum() >= 1000 * LEAST_S:
        features |= {name: float(values[0]) for name, values in rhythm.by_window(0 * index, index, 1).items()}
    return features, unmeasured | dict.fromkeys(RHYTHM_FEATURES, f"needs {LEAST_S} s of whole beats in a row")


def _mean_rate(rhythm: Rhythm, movement: Movement, spans: tuple[Span, ...]) -> tuple[float, float]:
    """The heart rate over the whole beats and the tracked stretches between them, and how long those last."""
    lengths_s = rhythm.intervals.length_ms[rhythm.intervals.whole] / 1000
    tracked_s = tracked_beats = 0.0
    if len(movement.moving_s):
        beatless_s = joined(bounds_s([span for span in spans if span.reason in (MOVEMENT, NO_PULSE, TWO_RHYTHMS)]))
        tracked_s, tracked_beats = (float(part.sum()) for part in movement.tracked(*beatless_s.T))
    total_s = float(lengths_s.sum()) + tracked_s
    return 60 * (len(lengths_s) + tracked_beats) / total_s if total_s else math.nan, tracked_s


def _typical_shape(columns: Columns) -> dict[str, float]:
    shapes = np.array([columns[name] for name in SHAPE_FEATURES]).compress(columns["typical"], axis=1)
    medians = row_medians(shapes)
    medians[np.isnan(shapes).sum(axis=1) > (1 - LEAST_SHOWING) * shapes.shape[1]] = np.nan
    return dict(zip(SHAPE_FEATURES, medians.tolist(), strict=True))


def _against_ecg(columns: Columns, ecg: Signal | None) -> Agreement | None:
    """Each beat is timed by its upstroke, which is steadier than its foot, less the usual time between the two."""
    if ecg is None:
        return None
    (rise_s,) = row_medians((columns["time_s"] - columns["onset_s"])[None])
    return compare_with_ecg(columns["time_s"] - np.nan_to_num(rise_s), ecg)


def _why_unusable(signal: Signal, scanned: Scan) -> str:
    if scanned.other_kind:
        return f"no pulse was found: {scanned.other_kind}, or set the polarity if this is a PPG"
    if looks_like_readings(signal):
        return (
            "no pulse was found, and the values look like heart-rate readings in beats a minute, not a waveform; "
            "export the raw PPG, or set the polarity if this is one"
        )
    if signal.rate_hz < LEAST_RATE_HZ:
        return f"{signal.rate_hz:g} Hz is too slow for a pulse waveform, which needs {LEAST_RATE_HZ:g} Hz or more"
    if signal.duration_s < LEAST_DURATION_S:
        return f"it lasts {signal.duration_s:.2g} s, too short to hold two beats"
    if signal.duration_s - scanned.lost_s(MISSING) < LEAST_DURATION_S:
        return "nearly all samples are missing"
    if signal.duration_s - scanned.lost_s(MISSING, FLAT) < LEAST_DURATION_S:
        return "the signal is a flat line"
    if scanned.lost_s(MOVEMENT) > signal.duration_s / 2:
        return "the wearer was moving, and no pulse could be tracked through it"
    if scanned.lost_s(TWO_RHYTHMS) > signal.duration_s / 4:
        return "it holds two rhythms, such as steps and a pulse, which only an accelerometer can tell apart"
    return "no pulse was found: too few beats in a row resemble each other"


def _notes(signal: Signal, scanned: Scan, polarity: Polarity) -> tuple[str, ...]:
    unclear = polarity == "auto" and abs(scanned.vote) < CLEAR_VOTE and len(scanned.columns["u_s"]) > 0
    notes = {
        "The pulse was upside down, and was flipped.": scanned.inverted,
        "The wave is too symmetric to show which way up it is. Set the polarity if you know it.": unclear,
        "The pulse is faint: beats marked so are timed roughly, and give only a rate.": scanned.columns["faint"].any(),
        f"At {signal.rate_hz:g} Hz the finer shape indices are blurred.": signal.rate_hz < FULL_SHAPE_RATE_HZ,
        HIGH_PASSED: _is_centred(signal.values[:CENTRED_SAMPLES]),
        "Some stretches hold two rhythms, such as steps and a pulse, which only an accelerometer can tell apart.": (
            scanned.lost_s(TWO_RHYTHMS) > 0
        ),
    }
    return tuple(note for note, applies in notes.items() if applies)


def _is_centred(values: Floats) -> bool:
    return bool(abs(values.sum()) < CENTRED_SHARE * np.abs(values).sum())


def _rhythm_notes(rhythm: Rhythm) -> tuple[str, ...]:
    intervals, notes = rhythm.intervals, []
    if not np.count_nonzero(rhythm.premature | intervals.irregular):
        return ()
    lengths_s = intervals.whole * intervals.length_ms / 1000
    total_s, irregular_s = lengths_s.sum(), (lengths_s * intervals.irregular).sum()
    if irregular_s > min(NOTED_IRREGULAR_SHARE * total_s, NOTED_IRREGULAR_S):
        notes.append(
            f"The rhythm is irregular for {irregular_s:,.0f} s of {total_s:,.0f} s, and variability counts every "
            "interval there. Atrial fibrillation, frequent premature beats, deep breathing or noise can do that."
        )
    if count := np.count_nonzero(rhythm.premature & ~intervals.irregular):
        beats = "1 beat is" if count == 1 else f"{count:,} beats are"
        notes.append(f"{beats} premature in an otherwise even rhythm, and left out of variability.")
    return tuple(notes)
