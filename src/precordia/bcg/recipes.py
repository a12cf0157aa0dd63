"""What models take from a night. Each recipe keeps a few kilobytes, however long the night."""

from collections.abc import Callable
from functools import partial

import numpy as np

from precordia.bcg.analysis import NightAnalysis, analyze_as_released
from precordia.bcg.segments import segment_statistics
from precordia.bcg.shape import SHAPE_FEATURES, TEMPLATE_TIMES_MS
from precordia.core.arrays import Bools, Floats
from precordia.core.errors import UnusableRecordingError
from precordia.core.features import FeatureRows
from precordia.core.recording import Recording
from precordia.core.signal import Signal
from precordia.dsp.windows import evenly_spaced, row_medians

Recipe = Callable[[Signal | Recording, NightAnalysis], FeatureRows]
MOST_SEGMENTS = 100
N_STEPS = 16
RHYTHM = ("heart_rate_bpm", "log_rmssd_ms", "breaths_per_min")
STEP_SAMPLES = np.flatnonzero((TEMPLATE_TIMES_MS % 30 == 0) & (TEMPLATE_TIMES_MS >= -210) & (TEMPLATE_TIMES_MS <= 330))


def night_features(signal: Signal | Recording, night: NightAnalysis) -> FeatureRows:
    """The mean beat, its waves, and the rhythm of a typical window. None of it depends on gain or duration."""
    typical = row_medians(_rhythm(night).T)
    return FeatureRows.single(
        {f"template.{time_ms}ms": value for time_ms, value in zip(TEMPLATE_TIMES_MS, night.template, strict=True)}
        | {f"waves.{name}": value for name, value in night.features.items() if name in SHAPE_FEATURES}
        | {f"window_rhythm.{name}": value for name, value in zip(RHYTHM, typical, strict=True)}
    )


def segments(signal: Signal | Recording, night: NightAnalysis) -> FeatureRows:
    """The paper's statistics, for segments spread over the night."""
    table = segment_statistics(signal)
    chosen = table.to_numpy(np.float32)[evenly_spaced(len(table), min(len(table), MOST_SEGMENTS))]
    return FeatureRows(tuple(f"segment.{name}" for name in table), chosen)


def sequence(signal: Signal | Recording, night: NightAnalysis) -> FeatureRows:
    """One row: the mean beat and rhythm of windows spread over the night, in order of time."""
    usable = _usable_windows(night)
    windows = np.hstack([night.epoch_templates[usable][:, STEP_SAMPLES], _rhythm(night)])
    windows = np.where(np.isnan(windows), row_medians(windows.T), windows)[evenly_spaced(len(windows), N_STEPS)]
    columns = [f"beat_{time_ms}ms" for time_ms in TEMPLATE_TIMES_MS[STEP_SAMPLES]] + list(RHYTHM)
    names = tuple(f"step_{step}.{name}" for step in range(N_STEPS) for name in columns)
    return FeatureRows(names, windows.astype(np.float32).reshape(1, -1))


def _usable_windows(night: NightAnalysis) -> Bools:
    usable = night.epochs["heart_rate_bpm"].notna().to_numpy()
    if not usable.any():
        raise UnusableRecordingError("no 30 s window holds enough whole beats")
    return usable


def _rhythm(night: NightAnalysis) -> Floats:
    rate, rmssd_ms, breaths = night.epochs[["heart_rate_bpm", "rmssd_ms", "breaths_per_min"]].to_numpy().T
    return np.column_stack([rate, np.log1p(rmssd_ms), breaths])[_usable_windows(night)]


def _as_recorded(recipe: Recipe, signal: Signal | Recording, night: NightAnalysis) -> FeatureRows:
    return recipe(signal, analyze_as_released(signal))


RECIPES: dict[str, Recipe] = {"default": night_features, "segments": segments, "sequence": sequence}
# For models of file format 1.
RECIPES |= {f"{name}-as-recorded": partial(_as_recorded, RECIPES[name]) for name in ("default", "sequence")}
