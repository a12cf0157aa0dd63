"""Features for models. They describe a typical beat or strip, so they do not depend on rate, gain or duration."""

import math
from collections.abc import Callable
from functools import cache, partial

import numpy as np

from precordia.core.errors import UnusableRecordingError
from precordia.core.features import FeatureRows
from precordia.core.recording import Recording
from precordia.core.signal import Signal
from precordia.dsp.clips import clean_clips
from precordia.ppg import paper_features
from precordia.ppg.analysis import PulseAnalysis, analyze_as_released
from precordia.ppg.mean_beat import TEMPLATE_TIMES_MS
from precordia.ppg.rhythm import RHYTHM_FEATURES
from precordia.ppg.rhythm_strip import STRIP_S, strip_features
from precordia.ppg.simulation import simulate
from precordia.ppg.trace import wave_of

TEMPLATE_BLOCKS = ("template", "template_slope", "template_curvature")
TEMPLATE_NAMES = tuple(f"{block}.{time_ms}ms" for block in TEMPLATE_BLOCKS for time_ms in TEMPLATE_TIMES_MS)
PORTABLE_INDICES = ("heart_rate_bpm", "augmentation_index", "d_a_ratio", "ageing_index")
PORTABLE_HARMONICS = 4
PORTABLE_SAMPLES = tuple(f"{block}.{time_ms}ms" for block in TEMPLATE_BLOCKS[1:] for time_ms in range(-60, 450, 30))
PORTABLE_PLACES = [TEMPLATE_NAMES.index(name) for name in PORTABLE_SAMPLES]
BEAT_RHYTHM = ("heart_rate_bpm", "rmssd_ms", *RHYTHM_FEATURES)
LEAST_STRIP_S, MOST_STRIPS = 8.0, 12
Recipe = Callable[[Signal | Recording, PulseAnalysis], FeatureRows]


def default_features(signal: Signal | Recording, pulse: PulseAnalysis) -> FeatureRows:
    """The mean beat, the rhythm and the pulse's arrival time. A short clip has no rhythm, and only an ECG times it."""
    template = template_features(signal, pulse)
    rhythm = rhythm_features(Recording.of(signal).signal, pulse)
    values = np.concatenate([template.values[0], rhythm, [pulse.features["pulse_arrival_ms"]]])
    return FeatureRows(_default_names(), values[None])


def rhythm_features(signal: Signal, pulse: PulseAnalysis) -> list[float]:
    """The rhythm of all the beats, and the mean of some clean strips. All NaN if it is too short for a strip."""
    no_strip = [math.nan] * len(_strip_names())
    if pulse.duration_s < LEAST_STRIP_S:
        return [math.nan] * len(BEAT_RHYTHM) + no_strip
    clips = clean_clips(signal, pulse.quality.spans, STRIP_S, MOST_STRIPS, pulse.inverted)
    strips = [list(strip.values()) for clip in clips if (strip := strip_features(wave_of(clip, signal.rate_hz)))]
    return [pulse.features[name] for name in BEAT_RHYTHM] + (np.mean(strips, axis=0).tolist() if strips else no_strip)


def template_features(signal: Signal | Recording, pulse: PulseAnalysis) -> FeatureRows:
    """The mean beat and its two derivatives, in full detail."""
    _require_shape(pulse)
    return FeatureRows(TEMPLATE_NAMES, pulse.mean_beat.template.reshape(1, -1))


def portable_features(signal: Signal | Recording, pulse: PulseAnalysis) -> FeatureRows:
    """The few that keep people in the same order behind another device's filters.

    The indices are ratios within systole, on a pulse cut to about 6 Hz whatever the device passed. The sizes of the
    first harmonics ignore phase, which is what an analogue filter bends most. The mean beat gives only its slope and
    curvature, up to early diastole: a high-pass filter redraws its level and its tail.
    """
    _require_shape(pulse)
    fundamental, *overtones = np.abs(np.fft.rfft(pulse.mean_beat.cycle))[1 : 1 + PORTABLE_HARMONICS]
    harmonics = {
        f"harmonics.h{number}_db": 20 * np.log10(size / fundamental) for number, size in enumerate(overtones, 2)
    }
    measured = {**pulse.features, **pulse.recorded_shape}
    indices = {f"shape.{name}": measured[name] for name in PORTABLE_INDICES}
    samples = dict(zip(PORTABLE_SAMPLES, pulse.mean_beat.template.ravel()[PORTABLE_PLACES], strict=True))
    return FeatureRows.single(indices | harmonics | samples)


@cache
def _strip_names() -> tuple[str, ...]:
    return tuple(strip_features(wave_of(simulate(STRIP_S, 100).values, 100)))


@cache
def _default_names() -> tuple[str, ...]:
    return (*TEMPLATE_NAMES, *(f"rhythm.{name}" for name in BEAT_RHYTHM), *_strip_names(), "arrival.pulse_arrival_ms")


def _require_shape(pulse: PulseAnalysis) -> None:
    if np.isnan(pulse.mean_beat.template).all():
        raise UnusableRecordingError(pulse.unmeasured.get("crest_time_ms", "no beat shows the shape of the pulse"))


def _as_recorded(recipe: Recipe, signal: Signal | Recording, pulse: PulseAnalysis) -> FeatureRows:
    return recipe(signal, analyze_as_released(signal))


RECIPES: dict[str, Recipe] = {"default": default_features, "portable": portable_features, **paper_features.RECIPES}
# For models of file format 1, whose default had only the mean beat.
RECIPES |= {
    f"{name}-as-recorded": partial(_as_recorded, recipe)
    for name, recipe in (RECIPES | {"default": template_features}).items()
}
