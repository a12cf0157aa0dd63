"""Routes that describe a model and predict with it: the one given to `serve`, or a finished study's."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd
from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import BaseModel, Field
from starlette.datastructures import FormData

from precordia.clinical.cohort import Layout, Sheet
from precordia.core.errors import ChoiceNeededError, InputError, Remedy
from precordia.core.runner import Runner
from precordia.io.output import plain
from precordia.modelfile.model import Model
from precordia.report.fhir import risk_assessments
from precordia.web import limits
from precordia.web.errors import BAD_INPUT, problem_of, refusal, without_folder
from precordia.web.patients import Patients, Record, ask_for_settings, sheet_of_records, table_of_form
from precordia.web.replies import TABLE_TYPES, in_turn, json_reply, table_reply
from precordia.web.uploads import passing_upload

FHIR_TYPE = "application/fhir+json"
# Work on the event loop must stay small whatever is sent.
INSTANT_COLUMNS, INSTANT_CHARS = 300, 20_000
WORDINGS = {"request": Remedy.for_request, "page": Remedy.for_page}
ONE_PROCESS = Runner(1)
router = APIRouter(tags=["predictions"])


class Options(BaseModel):
    format: Literal["json", "csv", "xlsx", "fhir"] = Field(
        "json", description="`fhir` is an R4 Bundle of RiskAssessments, or of Observations for a number."
    )
    advice: Literal["request", "page"] = Field("request", description="With `page`, a reason names no query option.")
    accept_shift: bool = Field(False, description="Answer even for data unlike the training data.")
    first_reading: bool = Field(False, description="Calibrate a number on each patient's first value of it.")
    explain: bool = Field(False, description="Add `effects`: how far each input moved each probability.")
    patient: str | None = Field(None, description="The column that identifies the patient.")
    visit: str | None = Field(None, description="The column that tells a patient's visits apart, or `row`.")
    map: list[str] = Field([], max_length=200, description="Which column holds what, as `sbp=Systolic_BP`.")

    @property
    def mapping(self) -> dict[str, str]:
        return dict(pair.partition("=")[::2] for pair in self.map)


class Prediction(BaseModel):
    patient: str
    visit: str | None = Field(None, description="Where the table tells visits apart.")
    target: str
    class_: str | None = Field(None, alias="class")
    probability: float | None = None
    estimate: float | None = Field(None, description="Of a number, in place of `class` and `probability`.")
    low: float | None = Field(None, description="The estimate's 90% interval runs from here to `high`.")
    high: float | None = None
    decision: Literal["positive", "negative", "uncertain", "estimated", "refused"]
    reason: str
    meaning: str = Field("", description="How often the outcome was there among held-out patients with this decision.")
    stage: str | None = Field(None, description="Of a staged model: the last stage that was used.")
    next_test: str | None = Field(
        None, description="Of a staged model: 'settled', 'none left', or the stage to order next."
    )


class Predictions(BaseModel):
    predictions: list[Prediction]
    cautions: list[str] = Field([], description="What must be known of the model before its answers are read.")
    notes: list[str] = Field([], description="How the table was read.")
    columns: list[str] = Field([], description="With `advice=page`: the table's own columns.")
    effects: list[dict[str, str | float]] = []


FILE = {"type": "string", "format": "binary"}
FORM_SCHEMA = {
    "type": "object",
    "description": "One patient's values as fields, with files under `ppg`, `bcg` or `cpet`. "
    "For several patients, `patients` (JSON) or `cohort` (a table), and the `files` that they name. "
    "`cohort` may also be a zip or several files, among which the table is found, or named by `table`. "
    "`ppg_pattern`, `ppg_rate_hz` and the like say what its columns do not.",
    "properties": {
        **dict.fromkeys(("ppg", "bcg", "cpet", "cohort"), FILE),
        "files": {"type": "array", "items": FILE},
        **{name: {"type": "string"} for name in ("patients", "table")},
    },
}
# The routes read their own bodies, since they take two kinds. So their OpenAPI is spelt out.
PREDICTS: dict[str, Any] = {
    "response_model": Predictions,
    "responses": {
        200: {"content": {FHIR_TYPE: {"schema": {"type": "object"}}, **{kind: {} for kind in TABLE_TYPES.values()}}}
    },
    "openapi_extra": {
        "parameters": [
            {"name": name, "in": "query", "description": schema["description"], "schema": schema}
            for name, schema in Options.model_json_schema()["properties"].items()
        ],
        "requestBody": {
            "required": True,
            "content": {
                "application/json": {"schema": Patients.model_json_schema()},
                "multipart/form-data": {"schema": FORM_SCHEMA},
            },
        },
    },
}


@router.post("/api/predict", summary="Predict with the model given to `serve --model`", **PREDICTS)
async def predict(request: Request) -> Response:
    return await _predict(request, _served(request))


@router.get("/api/model", summary="The inputs and the card of the model given to `serve --model`")
def describe(request: Request) -> Response:
    return json_reply(_description(_served(request)))


@router.post("/api/studies/{study_id}/predict", summary="Predict with a study's model", **PREDICTS)
async def predict_with_study(request: Request, study_id: str) -> Response:
    store = request.app.state.studies
    return await _predict(request, store.loaded_model(study_id) or await in_turn(request, store.model, study_id))


@router.get("/api/studies/{study_id}/model", summary="The inputs and the card of a study's model")
def describe_study(request: Request, study_id: str) -> Response:
    return json_reply(_description(request.app.state.studies.model(study_id)))


def _served(request: Request) -> Model:
    if request.app.state.model is None:
        raise HTTPException(404, "No model is being served. Start the server with: precordia serve --model MODEL")
    return request.app.state.model


def _description(model: Model) -> dict[str, Any]:
    targets = {
        target.text: {
            "unit": target.unit,
            "horizon": target.horizon,
            "traits": {name: target.trait(n) for n, name in enumerate(target.classes)},
        }
        for target in (part.target for part in model.targets)
    }
    parts = {name: getattr(model, name) for name in ("kinds", "columns", "stages", "card", "cautions")}
    return plain(parts | {"targets": targets})


async def _predict(request: Request, model: Model) -> Response:
    options = Options.model_validate({**request.query_params, "map": request.query_params.getlist("map")})
    if FHIR_TYPE in (accepted := request.headers.get("accept", "")):
        options.format = "fhir"
    elif accepted.startswith(TABLE_TYPES[".csv"]):
        options.format = "csv"
    if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        async with request.form(max_files=limits.FILES_A_REQUEST, max_part_size=limits.JSON_BYTES) as form:
            return await in_turn(request, _answer_form, model, form, options)
    records = Patients.model_validate_json(await request.body()).patients
    if _is_instant(model, records, options):
        return _answer(model, sheet_of_records(records), Layout(), options)
    return await in_turn(request, lambda: _answer(model, sheet_of_records(records), Layout(), options))


def _is_instant(model: Model, records: Sequence[Record], options: Options) -> bool:
    """One row of a table costs less to answer than to hand to another thread."""
    if model.kinds or options.explain or len(records) > 1 or len(records[0]) > INSTANT_COLUMNS:
        return False
    return (
        sum(len(name) + (len(cell) if type(cell) in (str, list) else 0) for name, cell in records[0].items())
        < INSTANT_CHARS
    )


def _answer_form(model: Model, form: FormData, options: Options) -> Response:
    with passing_upload() as upload:
        sheet, layout = table_of_form(form, upload, options.mapping)
        try:
            return _answer(model, sheet, layout, options, partial(without_folder, folder=upload.folder))
        except InputError as error:
            # With the table's own columns, a page can offer the way out.
            problem = problem_of(error)
            detail = without_folder(problem.pop("detail"), upload.folder)
            return refusal(BAD_INPUT, detail, columns=list(sheet.columns), **problem)


def _answer(
    model: Model, sheet: Sheet, layout: Layout, options: Options, reworded: Callable[[str], str] = str
) -> Response:
    cohort = model.read(sheet, Layout(options.patient or layout.patient, options.visit, options.mapping))
    most = limits.EXPLAINED_PATIENTS if options.explain else limits.PATIENTS_A_REQUEST
    if len(cohort.visits) > most:
        raise InputError(f"There are {len(cohort.visits)} patients, and the limit is {most}. Send them in parts.")
    try:
        observed = model.observe(cohort, ONE_PROCESS)
    except ChoiceNeededError:
        ask_for_settings(source for source in cohort.recordings if source.kind in model.kinds)
        raise
    rows = model.answer(observed, options.accept_shift, WORDINGS[options.advice], options.first_reading)
    rows["reason"] = np.array([reworded(reason) for reason in rows["reason"]], dtype=object)
    if options.format == "fhir":
        return json_reply(risk_assessments(pd.DataFrame(rows), model), FHIR_TYPE)
    if options.format != "json":
        return table_reply(pd.DataFrame(rows), f"predictions.{options.format}")
    records = [
        dict(zip(rows, row, strict=True)) for row in zip(*(column.tolist() for column in rows.values()), strict=True)
    ]
    notes = [reworded(note) for note in cohort.reading_notes]
    reply: dict[str, Any] = {"predictions": records, "cautions": model.cautions, "notes": notes}
    if options.advice == "page":
        reply["columns"] = list(sheet.columns)
    if options.explain:
        reply["effects"] = model.effects(observed, options.accept_shift).to_dict("records")
    return json_reply(reply)
