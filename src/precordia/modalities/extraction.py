"""Reads and analyses recordings, one task each, keeping only what a study needs of them."""

import hashlib
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from precordia.core.cohort import RecordingSource
from precordia.core.errors import ChoiceNeededError, InputError, UnreachableError, UnusableRecordingError
from precordia.core.features import FeatureRows, View
from precordia.core.runner import Runner
from precordia.dsp.fingerprints import fingerprint, opening
from precordia.modalities.cache import change_stamp, entry_path, read_entry, write_entry
from precordia.modalities.extracted import Extracted
from precordia.modalities.registry import modality_of

NO_CHANGE = "the same device"
Recipes = Mapping[str, Collection[str]]


def extract(
    recordings: Sequence[RecordingSource],
    recipes: Recipes,
    runner: Runner,
    use_cache: bool = True,
    device_change: str | None = None,
    for_audit: bool = True,
) -> list[Extracted]:
    """Apply each kind's `recipes` to its recordings, or to an excerpt of each after a simulated `device_change`.

    Only `for_audit` are the marks taken by which copies are found. Cached results always have them.
    """
    label = f"Simulating {device_change}" if device_change else "Analysing recordings"
    return runner.map(
        partial(_extract_one, recipes, use_cache, device_change, for_audit or use_cache), recordings, label
    )


def recipes_of(views: Iterable[View]) -> dict[str, list[str]]:
    """The recipes that these views need, by kind."""
    pairs = sorted({pair for view in views for pair in view.recipes})
    return {kind: [recipe for its_kind, recipe in pairs if its_kind == kind] for kind, _ in pairs}


def _extract_one(
    recipes: Recipes, use_cache: bool, device_change: str | None, for_audit: bool, recording: RecordingSource
) -> Extracted:
    wanted = recipes[recording.kind]
    analyse = partial(_analysed, recording.kind, recipes=wanted, device_change=device_change, for_audit=for_audit)
    return through_cache(analyse, recording, wanted if use_cache else None, device_change)


def through_cache(
    analyse: Callable[[Any], Extracted],
    recording: RecordingSource,
    recipes: Collection[str] | None,
    device_change: str | None = None,
) -> Extracted:
    """What `analyse` makes of the recording's data, kept under the names of these `recipes` if there are any."""
    try:
        stamp = None if recipes is None else change_stamp(recording)
        entry = None if recipes is None else entry_path(recording, recipes, device_change)
        if entry and (cached := read_entry(entry)):
            return cached
        data = modality_of(recording.kind).read(recording)
        if entry and stamp != change_stamp(recording):
            entry = None  # The file changed as it was read, so the key may be of other content.
    except (ChoiceNeededError, UnreachableError):
        raise  # The cohort table or a server is at fault, and not this one file.
    except InputError as error:
        return Extracted(f"unreadable: {error}")
    extracted = analyse(data)
    if entry:
        write_entry(entry, extracted)
    return extracted


def _analysed(
    kind: str, data: object, recipes: Collection[str], device_change: str | None, for_audit: bool
) -> Extracted:
    modality = modality_of(kind)
    if device_change:
        data = modality.excerpt(data)
    if device_change and device_change != NO_CHANGE:
        data = modality.device_changes[device_change](data)
    analysis = modality.analyze(data)
    reason, rows = analysis.quality.reason, {}
    if analysis.quality.usable:
        try:
            reason, rows = None, modality.features(data, analysis, recipes)
        except UnusableRecordingError as error:
            reason = str(error)
    samples, acquisition = np.ascontiguousarray(modality.samples(data)), modality.acquisition(data, analysis)
    extracted = Extracted(
        reason,
        rows,
        FeatureRows.single(analysis.features),
        acquisition,
        modality.demographics(data),
        digest=hashlib.sha256(samples.data).hexdigest(),
        device=modality.device_traits(data, analysis) if reason is None else {},
        doubts=modality.doubts(data, analysis) if reason is None else {},
    )
    if not for_audit or device_change:
        return extracted
    return replace(extracted, fingerprint=fingerprint(samples), opening=opening(samples, acquisition.get("rate_hz")))
