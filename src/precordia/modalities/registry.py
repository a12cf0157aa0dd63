"""What Precordia needs to know about a kind of recording."""

import datetime
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from precordia.core.analysis import Analysis
from precordia.core.arrays import Floats
from precordia.core.cohort import RecordingSource
from precordia.core.features import FeatureRows
from precordia.core.plugins import load_plugin, plugin_names
from precordia.modalities.samples import SAMPLES_RECIPE, sample_windows

KINDS_PACKAGE = "precordia.modalities.kinds"
DEFAULT_RECIPE = "default"
# A kind may offer this recipe too: features chosen to survive a change of device.
PORTABLE_RECIPE = "portable"
# Every kind has this one: the features that `inspect` shows, for a user who names some as inputs.
MEASURES_RECIPE = "measures"


@dataclass(frozen=True, kw_only=True)
class Modality:
    """`Any` below is the kind's own data type, such as `Signal`."""

    read: Callable[[RecordingSource], Any]
    analyze: Callable[..., Analysis]
    # Features for models, from the data and its analysis. Only usable recordings get here, and a recipe may
    # still raise `UnusableRecordingError`. Names and order are the same for every recording.
    recipes: Mapping[str, Callable[[Any, Any], FeatureRows]]
    # Facts about how it was recorded and not about the patient: rate, duration, gain, phase lengths.
    acquisition: Callable[[Any, Any], Mapping[str, float]]
    # The samples by which a copy of the recording is recognised.
    samples: Callable[[Any], Floats]
    # A small simulated recording as arrays, and those arrays as data. Model files store it to catch drift.
    probe: Callable[[], Mapping[str, Floats]]
    from_probe: Callable[[Mapping[str, Floats]], Any]
    # What a usable recording shows of its device, under the names in `modelfile.devices`.
    device_traits: Callable[[Any, Any], Mapping[str, float]] = lambda data, analysis: {}
    # By a code for each, why a usable recording's features may mislead, so that no decision may rest on them.
    doubts: Callable[[Any, Any], Mapping[str, str]] = lambda data, analysis: {}
    device_changes: Mapping[str, Callable[[Any], Any]] = field(default_factory=dict)
    # A part of a long recording, on which those changes are tried.
    excerpt: Callable[[Any], Any] = lambda data: data
    # What the file says of the patient, by role: age, sex ('female' or 'male'), height (cm), weight (kg).
    demographics: Callable[[Any], Mapping[str, float | str]] = lambda data: {}
    # The day of the recording, where the file leaves no doubt of it.
    date: Callable[[Any], datetime.date | None] = lambda data: None
    # Whether features depend on `RecordingSource.demographics`, as percent-predicted values do.
    uses_demographics: bool = False
    default_model: str = "ridge"
    # For each feature that numbers a class, the classes' names.
    classes: Mapping[str, Mapping[int, str]] = field(default_factory=dict)

    def probe_features(self, arrays: Mapping[str, Floats], recipes: Iterable[str]) -> dict[str, FeatureRows]:
        data = self.from_probe(arrays)
        analysis = self.analyze(data)
        return self.features(data, analysis, recipes)

    def features(self, data: Any, analysis: Analysis, recipes: Iterable[str]) -> dict[str, FeatureRows]:
        return {name: self._applied(name, data, analysis) for name in recipes}

    def _applied(self, recipe: str, data: Any, analysis: Analysis) -> FeatureRows:
        if recipe == MEASURES_RECIPE:
            return FeatureRows.single(analysis.features)
        if window := SAMPLES_RECIPE.fullmatch(recipe):
            return sample_windows(data, analysis, *map(float, window.groups()))
        return self.recipes[recipe](data, analysis)


@cache
def kind_names() -> tuple[str, ...]:
    return tuple(plugin_names(KINDS_PACKAGE))


@cache
def modality_of(kind: str) -> Modality:
    return load_plugin(KINDS_PACKAGE, kind.casefold(), "kind of recording").MODALITY
