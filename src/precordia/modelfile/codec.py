"""A model's parts as JSON, with arrays and graphs set aside. Nothing here can run code from a file."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any

import numpy as np

from precordia.clinical.cohort import Layout
from precordia.clinical.columns import Column
from precordia.clinical.schema import Schema
from precordia.core.cohort import Stage
from precordia.core.features import Feature, View
from precordia.core.target import Target
from precordia.evaluation.calibration import Calibration
from precordia.evaluation.chain import Chain, Scorer
from precordia.evaluation.classification import Classification
from precordia.evaluation.conformal import DecisionRule
from precordia.evaluation.decision_analysis import OperatingPoint
from precordia.evaluation.events import EventByHorizon
from precordia.evaluation.intervals import Estimate
from precordia.evaluation.regression import IntervalRule, Line, Regression
from precordia.evaluation.reweighting import Parts, Reweighted
from precordia.evaluation.shift import Reference
from precordia.evaluation.stopping import StoppingRule
from precordia.io.numbers import NumberFormat
from precordia.modelfile.card import ModelCard, TargetCard, ValidationCard
from precordia.modelfile.devices import Device
from precordia.modelfile.domain import Domain
from precordia.modelfile.graphs import GRAPH_ROLES, to_graph
from precordia.modelfile.migration import FORMAT_1
from precordia.modelfile.model import Model, TargetModel
from precordia.modelfile.probes import Probes
from precordia.modelfile.sketch import BloomFilter, Sketch
from precordia.modelfile.triage import Intake
from precordia.models.migration import upgrade_state
from precordia.models.registry import saved_classes

COHORT_CARD = "cohort patients findings open_findings targets credit simulated data_digest versions"
# The file format: each record's name, its class and its fields. A file must hold exactly these, so that no default in
# the code can stand in for a stored value. A change here needs a new format version, and a migration.
RECORDS: dict[str, tuple[type, str]] = {
    "calibration": (Calibration, "slope offsets floor"),
    "chain": (Chain, "model view features scorer calibration rule"),
    "classification": (Classification, "n_classes"),
    "column": (
        Column,
        "name role quantity unit levels has_others number_format missing_codes usual possible accepted is_whole",
    ),
    "decision-rule": (DecisionRule, "floors prevalence"),
    "device": (Device, "kind settings usual covariance limits is_former"),
    "domain": (Domain, "subject view features reference always_measured"),
    "estimate": (Estimate, "value low high"),
    "event-by-horizon": (EventByHorizon, "n_classes"),
    "feature": (Feature, "name source block"),
    "intake": (
        Intake,
        "schema kinds stages domains required_kinds learns_absence devices portable bounds_inputs usual_doubts",
    ),
    "interval-rule": (IntervalRule, "knots half_widths least usual change_slope change_margin"),
    "layout": (Layout, "patient visit mapping"),
    "line": (Line, "slope intercept least spread"),
    "model": (Model, "targets intake model_card sketch"),
    "model-card": (ModelCard, f"{COHORT_CARD} inputs portable keeps_training_rows validations intended_use"),
    "number-format": (NumberFormat, "decimal thousands"),
    "operating-point": (OperatingPoint, "aim wanted threshold prevalence sensitivity specificity ppv npv"),
    "parts": (Parts, "scorer signals demographics floor"),
    "probes": (Probes, "cells recordings features predictions"),
    "reference": (Reference, "names centre spread components variances n_patients typical ordinary extreme is_bounded"),
    "regression": (Regression, ""),
    "reweighted": (Reweighted, "parts combiner"),
    "schema": (Schema, "columns demographics layout"),
    "scorer": (Scorer, "estimator fill means task handles_missing"),
    "sketch": (Sketch, "filters lasting"),
    "bloom-filter": (BloomFilter, "steps bits coincidence"),
    "stage": (Stage, "name inputs cost"),
    "stopping-rule": (StoppingRule, "confidence max_missed"),
    "target": (Target, "text column classes cuts comparison unit quantity parts joiner time_column horizon"),
    "target-card": (TargetCard, "classes model scores operating_points apparent"),
    "target-model": (TargetModel, "target chains stopping outcome_rates"),
    "validation-card": (ValidationCard, f"{COHORT_CARD} shown_to_work"),
    "view": (View, "recipes per_window uses_table"),
}
RECORD_NAMES = {record: name for name, (record, _) in RECORDS.items()}


@dataclass(frozen=True)
class Steps:
    """A fitted pipeline, read back: transformers and then a last step that answers."""

    steps: tuple[Any, ...]

    def __getattr__(self, method: str) -> Any:
        if method not in ("predict", "predict_proba", "decision_function", "transform"):
            raise AttributeError(method)
        answer = getattr(self.steps[-1], method)

        def call(rows: Any) -> Any:
            for step in self.steps[:-1]:
                rows = step.transform(rows)
            return answer(rows)

        return call


@dataclass
class Codec:
    """Holds the arrays and graphs that the JSON refers to by name."""

    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    graphs: dict[str, bytes] = field(default_factory=dict)
    is_format_1: bool = False

    def encode(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            return self.encode(value.item())
        if isinstance(value, float) and not math.isfinite(value):
            return {"$": "float", "value": repr(value)}
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, list | tuple):
            return [self.encode(item) for item in value]
        if record := RECORD_NAMES.get(type(value)):
            return {"$": record, **{key: self.encode(getattr(value, key)) for key in RECORDS[record][1].split()}}
        if isinstance(value, Mapping):
            return {"$": "map", "items": {key: self.encode(item) for key, item in value.items()}}
        if isinstance(value, np.ndarray):
            name = str(len(self.arrays))
            self.arrays[name] = value.copy(order="C")
            return {"$": "array", "name": name}
        return self._encode_estimator(value)

    def decode(self, node: Any) -> Any:
        if isinstance(node, list):
            return tuple(self.decode(item) for item in node)
        if not isinstance(node, dict):
            return node
        match node["$"]:
            case "float":
                return float(node["value"])
            case "map":
                return {key: self.decode(item) for key, item in node["items"].items()}
            case "array":
                return self.arrays[node["name"]]
            case "graph":
                return GRAPH_ROLES[node["role"]](self.graphs[node["name"]])
            case "steps":
                return Steps(self.decode(node["steps"]))
            case "estimator":
                state = self.decode(node["state"])
                state = upgrade_state(node["name"], state) if self.is_format_1 else state
                return resolve_name(saved_classes()[node["name"]]).from_state(state)
            case record:
                return self._build(record, {name: self.decode(item) for name, item in node.items() if name != "$"})

    def _build(self, record: str, stored: dict[str, Any]) -> Any:
        if self.is_format_1 and record in FORMAT_1:
            return FORMAT_1[record](**stored)
        build, names = RECORDS[record]
        if odd := stored.keys() ^ set(names.split()):
            raise ValueError(f"the field '{min(odd)}' of a {record} is missing or unknown")
        return build(**stored)

    def _encode_estimator(self, estimator: Any) -> dict[str, Any]:
        from sklearn.pipeline import Pipeline

        if isinstance(estimator, Pipeline):
            estimator = Steps(tuple(step for _, step in estimator.steps if step not in (None, "passthrough")))
        if isinstance(estimator, Steps):
            return {"$": "steps", "steps": self.encode(estimator.steps)}
        path = f"{type(estimator).__module__}:{type(estimator).__name__}"
        for name, registered in saved_classes().items():
            if registered == path:
                return {"$": "estimator", "name": name, "state": self.encode(estimator.to_state())}
        name = f"graphs/{len(self.graphs)}.onnx"
        role, self.graphs[name] = to_graph(estimator)
        return {"$": "graph", "role": role, "name": name}
