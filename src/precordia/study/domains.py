"""What a model is to know of its training data: the usual values of what it uses, and the devices."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from precordia.core.arrays import Ints
from precordia.core.features import Feature, View
from precordia.core.target import Labels
from precordia.modalities.visit_data import VisitData
from precordia.modelfile.devices import Device, known_devices, unknown_devices
from precordia.modelfile.domain import Domain
from precordia.modelfile.model import TargetModel
from precordia.modelfile.triage import Intake, Observations

WAVE_SAMPLE = re.compile(r"\.-?\d+ms$")
# The features that a model with each view uses.
Used = Sequence[tuple[View, Sequence[Feature]]]


def with_domains(intake: Intake, observed: Observations, labels: Labels, used: Used) -> Intake:
    """With a summary of each device, signal and stage's columns, in the visits that nothing else stands against."""
    data, domains = observed.data, []
    visits = replace(intake, domains=(), devices=()).triage(observed, accept_shift=True).answered
    visits = visits if labels.rank is None else visits[np.argsort(labels.rank[visits])]
    for view, features in _by_recipe(used).items():
        # Of one recording a visit, since a new patient may bring only one and an average would be steadier.
        ((kind, _),) = view.recipes
        design = data.one_each(kind).joined(view).where(features.__contains__)
        if intake.portable:
            # Another filter moves a wave's samples far out together, so only its indices say what is an outlier.
            design = design.where(lambda feature: not WAVE_SAMPLE.search(feature.name))
        domains.append(Domain.fit(f"{kind.upper()} signal", view, design, visits, labels.groups, intake.bounds_inputs))
    for inputs in [stage.inputs for stage in intake.stages] or [tuple(intake.inputs)]:
        design, sources = observed.encoded.design, set(inputs)
        design = design.select([feature for feature in design.features if feature.source in sources])
        domains.append(Domain.fit("table", View(), design, visits, labels.groups))
    # A heart rate is the same on any device, so a model that takes nothing else from a signal needs no particular one.
    shaped = {feature.source for _, features in used for feature in features if not feature.name.endswith("_bpm")}
    kinds = [kind for kind in intake.kinds if kind in shaped]
    devices = [device for kind in kinds for device in known_devices(data, kind, visits, labels.groups)]
    usual_doubts = tuple(code for kind in intake.kinds for code in _usual_doubts(data, kind, visits, labels))
    return replace(intake, domains=tuple(filter(None, domains)), devices=tuple(devices), usual_doubts=usual_doubts)


def _usual_doubts(data: VisitData, kind: str, visits: Ints, labels: Labels) -> list[str]:
    """Those of most visits in every class, since one that is usual only among the ill is learned as their sign."""
    counted = set(np.intersect1d(visits, labels.labelled).tolist())
    usable = [(visit, result.doubts) for visit, result in data.usable(kind) if visit in counted]
    held = pd.DataFrame([dict.fromkeys(doubts, 1) for _, doubts in usable]).notna()
    shares = held.groupby(labels.strata[[visit for visit, _ in usable]]).mean().min()
    return sorted(shares.index[shares > 1 / 2])


def left_behind(devices: Sequence[Device], data: VisitData, visits: Ints) -> tuple[Device, ...]:
    """`devices` after a recalibration on these visits. One stays current only if the calibration is still its own.

    That is where the model knew most of the recordings, and some came from this device.
    """

    def share_on(known: Sequence[Device], kind: str) -> float:
        recorded = set(visits.tolist()) & {visit for visit, _ in data.usable(kind)}
        return len(recorded - unknown_devices(known, data, kind).keys()) / len(recorded) if recorded else 0.0

    return tuple(
        replace(device, is_former=share_on(devices, device.kind) <= 1 / 2 or not share_on([device], device.kind))
        for device in devices
    )


def used_by(targets: Iterable[TargetModel]) -> Used:
    return [(chain.view, chain.features) for part in targets for chain in part.chains]


def without_unused(intake: Intake, used: Used) -> Intake:
    """Without the summaries of recipes that only a model which lost the comparison would have used."""
    views = {View(), *_by_recipe(used)}
    return replace(intake, domains=tuple(domain for domain in intake.domains if domain.view in views))


def _by_recipe(used: Used) -> dict[View, set[Feature]]:
    """A model of raw windows has no features whose mean would describe a patient, and is judged by device alone."""
    by_recipe: dict[View, set[Feature]] = {}
    for view, features in used:
        for pair in () if view.per_window else view.recipes:
            by_recipe.setdefault(View((pair,), uses_table=False), set()).update(features)
    return by_recipe
