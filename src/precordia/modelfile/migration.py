"""The records of format 1, made into today's as they are read. Its constants stand here, and never change."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from precordia.clinical.columns import Column
from precordia.clinical.names import read_header
from precordia.clinical.quantities import QUANTITIES
from precordia.clinical.schema import Schema
from precordia.core.features import View
from precordia.core.target import Target
from precordia.evaluation.calibration import Calibration
from precordia.evaluation.chain import Scorer
from precordia.evaluation.classification import Classification
from precordia.evaluation.decision_analysis import OperatingPoint
from precordia.evaluation.intervals import Estimate
from precordia.evaluation.shift import Reference
from precordia.modelfile.card import ModelCard, TargetCard, ValidationCard
from precordia.modelfile.domain import Domain
from precordia.modelfile.model import Model, TargetModel
from precordia.modelfile.probes import Probes
from precordia.modelfile.triage import Intake

MISSING_CODES = (-999.0, -9999.0)
# Format 1 kept a range only for known quantities. For the rest, it is put at this many standard deviations.
USUAL_SD, ACCEPTED_SD = 3.0, 15.0
LEAKING_AUROC = 0.97


def upgraded_probes(probes: Mapping[str, Any]) -> Probes:
    """Format 1 has one clean recording for each kind, and its features."""
    features = {
        kind: {
            _recipe(kind, recipe): stored | {"values": stored["values"][None]}
            for recipe, stored in probe["features"].items()
        }
        for kind, probe in probes.items()
    }
    return Probes({}, {kind: (probe["recording"],) for kind, probe in probes.items()}, features)


def _recipe(kind: str, name: str) -> str:
    has_changed = kind == "ppg" or (kind == "bcg" and name in ("default", "sequence"))
    return f"{name}-as-recorded" if has_changed else name


def _view(recipes: Any, **fields: Any) -> View:
    return View(tuple((kind, _recipe(kind, name)) for kind, name in recipes), **fields)


def _column(name: str, levels: tuple[str, ...], unit: str, has_others: bool, usual: tuple[float, ...]) -> Column:
    header = read_header(name)
    column = Column(name, header.role or "", "", unit, levels, has_others, missing_codes=MISSING_CODES, usual=usual)
    if not (usual and header.quantity):
        return column
    possible = QUANTITIES[header.quantity].in_unit(QUANTITIES[header.quantity].possible, unit)
    zero = (0.0,) if possible[0] > 0 else ()
    return replace(column, quantity=header.quantity, possible=possible, missing_codes=MISSING_CODES + zero)


def _with_range(column: Column, domains: tuple[Domain, ...]) -> Column:
    for reference in (domain.reference for domain in domains if column.name in domain.reference.names):
        place = reference.names.index(column.name)
        centre, spread = float(reference.centre[place]), float(reference.spread[place])
        if not (column.levels or column.usual) and np.isfinite(spread):
            low = centre - USUAL_SD * spread
            usual = (max(low, centre / 10) if centre > 2 * spread else low, centre, centre + USUAL_SD * spread)
            return replace(column, usual=usual, accepted=(centre - ACCEPTED_SD * spread, centre + ACCEPTED_SD * spread))
    return column


def _model(targets: Any, columns: Any, kinds: Any, stages: Any, familiar: Any, card: Mapping[str, Any]) -> Model:
    chains = [chain for part in targets for chain in part.chains]
    intake = Intake(
        Schema(tuple(_with_range(column, familiar) for column in columns)),
        kinds,
        stages,
        familiar,
        tuple(sorted({kind for chain in chains if chain.view.per_window for kind, _ in chain.view.recipes})),
        any(chain.scorer.handles_missing for chain in chains),
    )
    validations = tuple(ValidationCard(**_with_target_cards(record)) for record in card["validations"])
    return Model(targets, intake, replace(ModelCard(**_with_target_cards(card)), validations=validations))


def _with_target_cards(card: Mapping[str, Any]) -> dict[str, Any]:
    def with_estimates(fields: Mapping[str, Any]) -> dict[str, Any]:
        return {name: Estimate(**value) if isinstance(value, Mapping) else value for name, value in fields.items()}

    targets = {
        text: TargetCard(
            target["classes"],
            target["model"],
            with_estimates(target["scores"]),
            tuple(OperatingPoint(**with_estimates(point)) for point in target["operating_points"]),
        )
        for text, target in card["targets"].items()
    }
    # Format 1 does not say what was closed. Copies always were, and a leak was unless it shows in the score.
    has_leak = any(target.scores["auroc"].value >= LEAKING_AUROC for target in targets.values())
    closed = {"duplicate-recording", "duplicate-row", *(() if has_leak else ("label-leak",))}
    open_findings = tuple(code for code in card["findings"] if code not in closed)
    return {**card, "targets": targets, "open_findings": open_findings}


# What builds each record whose fields have changed.
FORMAT_1: dict[str, Callable[..., Any]] = {
    "calibration": lambda slope, offsets: Calibration(slope, offsets, floor=1e-4),
    "column": _column,
    "familiar": Domain,
    "model": _model,
    "reference": Reference,
    "target-model": TargetModel,
    "scorer": lambda n_classes, **fields: Scorer(task=Classification(n_classes), **fields),
    "target": Target,
    "view": _view,
}
