"""Predictions as a FHIR R4 Bundle: RiskAssessments, and Observations for a number."""

import json
import math
import uuid
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path
from typing import Any

import pandas as pd

from precordia.core.target import Target
from precordia.modelfile.model import Model

Row = Mapping[Any, Any]
BATCH_ROWS = 5_000
UCUM = {
    **{unit: unit for unit in ("%", "cm", "m", "mm", "kg", "g", "kPa", "mg/dL", "g/dL", "g/L", "mmol/L")},
    "mmHg": "mm[Hg]",
    "years": "a",
    "months": "mo",
    "days": "d",
    "bpm": "/min",
    "kg/m²": "kg/m2",
}
ABSENT = {"system": "http://terminology.hl7.org/CodeSystem/data-absent-reason", "code": "not-performed"}


def risk_assessments(predictions: pd.DataFrame, model: Model) -> dict[str, Any]:
    """A resource for each visit and target, from the rows that `model.predict` gives."""
    bundle = _empty_bundle()
    return bundle | {"entry": [*_entries(predictions, model, bundle["timestamp"])]}


def write_bundle(predictions: pd.DataFrame, model: Model, path: Path) -> None:
    """`risk_assessments` as JSON, an entry a line, with one entry in memory at a time."""
    bundle = _empty_bundle()
    with path.open("w", encoding="utf-8") as file:
        file.write(json.dumps(bundle).removesuffix("}") + ', "entry": [')
        for number, entry in enumerate(_entries(predictions, model, bundle["timestamp"])):
            file.write((",\n" if number else "\n") + json.dumps(entry, allow_nan=False))
        file.write("\n]}\n")


def _empty_bundle() -> dict[str, Any]:
    now = datetime.now(UTC).isoformat(timespec="seconds")
    return {"resourceType": "Bundle", "type": "collection", "timestamp": now}


def _entries(predictions: pd.DataFrame, model: Model, now: str) -> Iterator[dict[str, Any]]:
    numbers = {part.target.text: part.target for part in model.targets if part.target.is_number}
    records = (
        row
        for start in range(0, len(predictions), BATCH_ROWS)
        for row in predictions.iloc[start : start + BATCH_ROWS].to_dict("records")
    )
    for (*_, text), group in groupby(records, lambda row: (row["patient"], row.get("visit"), row["target"])):
        rows = list(group)
        answer = _observation(rows[0], numbers[text], now) if text in numbers else _assessment(rows, now)
        yield {"fullUrl": uuid.uuid4().urn, "resource": _about(rows[0], model) | answer}


def _about(first: Row, model: Model) -> dict[str, Any]:
    """The elements that both kinds of resource have."""
    card = model.card
    trained_on = f"{card['patients']} {'simulated ' * card['simulated']}patients of {card['cohort']}"
    labels = {"visit": "Visit", "stage": "Stage", "next_test": "Next"}
    notes = [f"{label}: {first[key]}" for key, label in labels.items() if _has(first, key)]
    return {
        "status": "final",
        "subject": {"type": "Patient", "identifier": {"value": str(first["patient"])}},
        "code": {"text": first["target"]},
        "method": {"text": f"Precordia model '{card['targets'][first['target']]['model']}', trained on {trained_on}"},
        "note": [{"text": text} for text in (*notes, *model.cautions, card["intended_use"])],
    }


def _assessment(rows: Sequence[Row], now: str) -> dict[str, Any]:
    return {"resourceType": "RiskAssessment", "occurrenceDateTime": now, "prediction": [*map(_prediction, rows)]}


def _prediction(row: Row) -> dict[str, Any]:
    is_whole_target = row["class"] == row["target"]
    prediction: dict[str, Any] = {
        "outcome": {"text": row["class"] if is_whole_target else f"{row['target']}: {row['class']}"},
        "qualitativeRisk": {"text": row["decision"]},
    }
    rationale = [row[key] for key in ("meaning", "reason") if _has(row, key)]
    if math.isfinite(row["probability"]):
        # R4 defines this element as a percentage. The words guard against a reader that expects a fraction.
        prediction["probabilityDecimal"] = round(100 * row["probability"], 6)
        rationale.insert(0, f"Probability {row['probability']:.1%}")
    return prediction | ({"rationale": "; ".join(rationale)} if rationale else {})


def _observation(row: Row, target: Target, now: str) -> dict[str, Any]:
    """Its code is text alone: under a measurement's own code, a record system would chart the estimate as measured."""
    resource = {"resourceType": "Observation", "code": {"text": f"Estimate of {target.text}"}, "issued": now}
    if not math.isfinite(row["estimate"]):
        return resource | {"dataAbsentReason": {"coding": [ABSENT], "text": row["reason"]}}
    interval = {end: _quantity(row[end], target.unit) for end in ("low", "high")}
    return resource | {
        "valueQuantity": _quantity(row["estimate"], target.unit),
        "component": [{"code": {"text": "90% prediction interval"}, "valueRange": interval}],
        **({"interpretation": [{"text": row["reason"]}]} if row["reason"] else {}),
    }


def _quantity(value: float, unit: str) -> dict[str, Any]:
    coded = {"system": "http://unitsofmeasure.org", "code": UCUM[unit]} if unit in UCUM else {}
    return {"value": float(f"{value:.7g}"), **({"unit": unit} if unit else {}), **coded}


def _has(row: Row, key: str) -> bool:
    # FHIR forbids empty strings.
    return not pd.isna(row.get(key)) and row[key] != ""
