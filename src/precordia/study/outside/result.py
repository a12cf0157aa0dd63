"""A study's scores, baselines and verdict for predictions made elsewhere."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from precordia.clinical.cohort import Cohort, Layout, Sheet
from precordia.clinical.names import DEMOGRAPHIC_ROLES, role_of
from precordia.clinical.schema import Schema
from precordia.core.arrays import Floats, Ints
from precordia.core.errors import Problem, Remedy, listing
from precordia.core.finding import Finding
from precordia.core.runner import Runner
from precordia.core.splits import Plan
from precordia.core.target import UNLABELLED
from precordia.datasets.cohorts import cohort_of
from precordia.datasets.prediction_tables import SEARCHED_ROWS, PredictionTable
from precordia.evaluation.classification import CHANCE_AUROC
from precordia.evaluation.crossval import deal_folds
from precordia.evaluation.heldout import HeldOut
from precordia.modalities.extraction import recipes_of
from precordia.modalities.visit_data import VisitData
from precordia.modelfile.triage import REFUSED, Intake, Triage
from precordia.study.audit.copies import group_visits
from precordia.study.baselines import baselines_of
from precordia.study.candidates import MIXED_MODEL, default_view
from precordia.study.evaluation import Evaluation
from precordia.study.journal import flow, participants
from precordia.study.outside import audit
from precordia.study.outside.predictions import Outside
from precordia.study.provenance import provenance
from precordia.study.result import StudyResult, TargetResult
from precordia.study.sample import Sample, in_learning_order, require_enough
from precordia.study.scoring import target_result
from precordia.study.verdict import Verdict

# The analyses of a longer file run on a sample of this many patients and visits, or more where a class is rare.
SAMPLED_PATIENTS, SAMPLED_VISITS, SAMPLED_OF_A_CLASS = 10_000, 25_000, 200
LEAST_A_CLASS = 2
NO_PREDICTION = Problem("the file holds no prediction", "no-prediction")


@dataclass(frozen=True, eq=False, repr=False)
class ScoreResult(StudyResult):
    """A `StudyResult` without a model. `remarks` are what each target's verdict adds on how its rows were read."""

    remarks: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @property
    def kind(self) -> str:
        return "Check"

    def _verdict(self, text: str) -> Verdict:
        verdict, target, scores = super()._verdict(text), self.targets[text].labels.target, self.targets[text].model
        verdict = replace(verdict, sentences=[*verdict.sentences, *self.remarks[text]])
        if not (target.is_binary and scores["auroc"].high <= CHANCE_AUROC > scores["auroc"].value):
            return verdict
        headline = f"The predictions fall as {target.trait(1)} gets likelier. Are they the other class's?"
        remedy = Remedy("If the predictions are of the other class, name it", "positive", target.classes[0])
        return replace(verdict, headline=headline, remedies=() if target.cuts else (remedy,))


@dataclass(frozen=True, eq=False, repr=False)
class LargeHeldOut(HeldOut):
    """Scored on everyone. The bootstrap is a `sample`'s, narrowed by the root of its share (m out of n)."""

    sample: HeldOut | None = None

    @cached_property
    def _resampled(self) -> tuple[Floats, Floats]:
        assert self.sample
        labels, visits = self.labels, self.labels.labelled
        weights = labels.weights(visits)[None]
        values = np.mean([self.task.measure(rows[visits], labels, visits, weights)[0] for rows in self.predicted], 0)
        centre, draws = self.sample._resampled
        return values, values + (draws - centre) * np.sqrt(self.sample.labels.n_patients / labels.n_patients)


def score_tables(
    tables: Iterable[PredictionTable], positive: str | None, seed: int, runner: Runner, **settings: Any
) -> ScoreResult:
    results, unchecked, findings, notes, rows = {}, {}, list[Finding](), list[str](), []
    digest, n_patients, remarks = hashlib.sha256(), 0, {}
    for table in tables:
        outside = Outside.of(table, positive, seed)
        if hidden := audit.hidden_people(outside) or audit.people_of_long_file(outside):
            outside = outside.of_people(*hidden)
        outside, results[table.name], sample = _scored(outside, runner)
        remarks[table.name] = audit.without_truth(outside)
        unchecked[table.name] = audit.unchecked(outside, sample, len(table.cohort.lines) <= SEARCHED_ROWS)
        findings += [finding for finding in sample.findings if finding not in findings]
        notes += [note for note in sample.notes if note not in notes]
        rows.append(_prediction_rows(outside))
        digest.update(outside.by_row.tobytes() + outside.stated.codes.tobytes())
        n_patients = max(n_patients, int(outside.table.cohort.visits.person.max()) + 1)
    origin = provenance(sample.data, **settings | {"split": table.split, "positive": positive, "seed": seed})
    return ScoreResult(
        patients=n_patients,
        inputs=(),
        findings=findings,
        targets=results,
        predictions=pd.concat(rows, ignore_index=True),
        model=None,  # type: ignore[arg-type]
        model_file=None,
        notes=notes,
        provenance=origin | {"layout": vars(table.cohort.layout), "data_digest": digest.hexdigest()},
        is_validation=True,
        unchecked=unchecked,
        remarks=remarks,
    )


def _scored(outside: Outside, runner: Runner) -> tuple[Outside, TargetResult, Sample]:
    """The `outside` that is returned has as one patient whatever the audit found to be one person."""
    whole = outside.table.cohort
    lacking = np.flatnonzero((outside.stated.codes != UNLABELLED) & (outside.held.labels.codes == UNLABELLED))
    refusals = dict.fromkeys(lacking.tolist(), NO_PREDICTION)
    require_enough(whole, outside.held.labels, refusals, LEAST_A_CLASS)
    is_short = len(whole.lines) <= SEARCHED_ROWS
    cohort, visits = (whole, np.arange(len(whole.visits))) if is_short else _sampled(outside)
    data = VisitData.gather(cohort, recipes_of([default_view(cohort.kinds)]), runner)
    described = [name for name in outside.table.details.columns if name in data.cohort.clean.values]
    split, predicted = outside.table.split or "", outside.held.predicted[0, visits, -1]
    groups, alike = group_visits(data, described if is_short else [], outside.stated.target, split, predicted)
    copies = [finding for finding in alike if finding.is_closed]
    joining = [
        finding.columns[0] for finding in whole.findings if finding.evidence["people"] <= whole.visits.person.max()
    ]
    if is_short and (copies or joining):
        outside = outside.of_people(np.unique(groups, return_inverse=True)[1], listing(joining) or "their contents")
        cohort = outside.table.cohort
        data = replace(data, cohort=replace(data.cohort, visits=cohort.visits))
    held, intake, notes = outside.held, Intake(Schema(()), cohort.kinds), [*whole.notes, *outside.notes]
    observed = intake.observe(data)
    taken = [labels.taken(visits, cohort.visits.person) for labels in (outside.stated, held.labels)]
    stated, labels = in_learning_order(taken, cohort, observed.encoded.design, groups)
    part = replace(
        held,
        labels=labels,
        **{name: value[:, visits] for name in ("predicted", "decided") if (value := getattr(held, name)) is not None},
    )
    stage, plan = (
        np.where(labels.codes == UNLABELLED, REFUSED, 0),
        replace(Plan.for_size(len(visits)), repeats=len(held.predicted)),
    )
    sample = Sample(
        intake=intake,
        observed=observed,
        triage=Triage(stage, stage + 1, stage > 0, stage > 0, refusals if is_short else {}, {}),
        stated=[stated],
        labels=[labels],
        plan=plan,
        fold_numbers=deal_folds([labels], plan, held.seed),
        seed=held.seed,
        findings=(),
        notes=(),
    )
    result = target_result(
        sample, Evaluation([part], baselines_of(sample, part, MIXED_MODEL if is_short else "linear", runner)), "", {}
    )
    if len(labels.labelled) < len(held.labels.labelled):
        result = replace(result, held_out=LargeHeldOut(**vars(replace(held)), sample=part))
        notes.append(
            f"The model's scores are of every row. The rest is of a random {len(visits):,} visits by "
            f"{labels.n_patients:,} patients, from which the scores' intervals are also scaled."
        )
    if not is_short:
        counts: dict[str, Any] = {
            "participants": participants(outside.stated, refusals, held),
            "flow": flow(outside.stated, refusals, held.labels),
        }
        result = replace(result, details=replace(result.details, **counts))
    findings = [
        *audit.divided_patients(outside, groups if is_short else whole.visits.person),
        *(replace(copy, message=f"{copy.message.rpartition(', ')[0]}. They count as one patient.") for copy in copies),
        *(finding for finding in alike if not finding.is_closed),
        *audit.rows_as_patients(outside),
        *audit.too_good(replace(outside, held=result.held_out)),
        *audit.training_rows(outside),
        *audit.cohort_findings(sample, labels),
    ]
    sample = replace(sample, findings=findings, notes=[*notes, *data.unreadable_notes()])
    return outside, result, sample


def _sampled(outside: Outside) -> tuple[Cohort, Ints]:
    """Random patients, with as many of their scored visits as there is room for: a cohort of those, and which."""
    table, labels = outside.table, outside.held.labels
    # Not the bare seed, whose stream may be the very one that a simulated file's labels were drawn from.
    visits, rng = table.cohort.visits, np.random.default_rng([outside.held.seed, SAMPLED_PATIENTS])
    least_share = SAMPLED_OF_A_CLASS / labels.class_counts.min()
    is_drawn = rng.random(visits.person.max() + 1) < max(SAMPLED_PATIENTS / labels.n_patients, least_share)
    chosen = rng.permutation(labels.labelled[is_drawn[visits.person[labels.labelled]]])
    turn = pd.Series(chosen).groupby(visits.person[chosen]).cumcount().to_numpy()
    room = max(SAMPLED_VISITS, round(least_share * len(labels.labelled)))
    chosen = np.sort(chosen[np.argsort(turn, kind="stable")[:room]])
    rows = np.empty(len(visits), dtype=int)
    rows[visits.of_row[::-1]] = np.arange(len(visits.of_row))[::-1]
    columns: dict[str, Any] = {
        name: column.iloc[rows[chosen]]
        for name, column in table.details.columns.items()
        if role_of(name) in (*DEMOGRAPHIC_ROLES, "site")
    }
    columns["patient"] = pd.Series(visits.person[chosen])
    sheet = Sheet(columns, table.details.lines[rows[chosen]], table.details.name)
    return cohort_of(sheet, Layout("patient", "row"), infer=False), chosen


def _prediction_rows(outside: Outside) -> pd.DataFrame:
    """What was scored: a row for each visit, repeat and shown class."""
    held, visits = outside.held, outside.table.cohort.visits
    scored, target, parts = held.labels.labelled, held.labels.target, []
    ids = {"patient": visits.patients} | ({} if visits.names is None else {"visit": visits.names})
    ids = {name: pd.array(values[scored], dtype="str") for name, values in ids.items()}
    for repeat, predicted in enumerate(held.predicted):
        for code in target.shown_classes:
            answers: dict[str, Any] = {"truth": held.task.truth(held.labels)[scored], "estimate": predicted[scored, 0]}
            if not target.is_number:
                truth = (held.labels.codes[scored] == code).astype(int)
                answers = {"class": target.classes[code], "truth": truth, "probability": predicted[scored, code]}
            parts.append(pd.DataFrame({**ids, "target": target.text, "repeat": repeat, **answers}, copy=False))
    return pd.concat(parts, ignore_index=True)
