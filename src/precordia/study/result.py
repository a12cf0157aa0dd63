"""What a study or a validation found."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import pandas as pd

from precordia.core.display import Displayed
from precordia.core.errors import listing
from precordia.core.finding import Finding
from precordia.core.records import Record
from precordia.core.target import Labels
from precordia.core.wording import interval
from precordia.evaluation.added_value import AddedValue
from precordia.evaluation.agreement import Agreement, Change
from precordia.evaluation.answers import AnswerTable
from precordia.evaluation.decision_analysis import OperatingPoint
from precordia.evaluation.heldout import HeldOut
from precordia.evaluation.intervals import Estimate, Scores
from precordia.evaluation.multilabel import MultilabelScores
from precordia.evaluation.sample_size import SampleSize
from precordia.io.output import plain
from precordia.modelfile.model import Model
from precordia.study.analyses import ClassCalibration, DecisionCurves, PairedComparison, Subgroup
from precordia.study.cuff_criteria import CuffCriteria
from precordia.study.devices import DeviceChange
from precordia.study.formula import Formula
from precordia.study.importance import Importance
from precordia.study.journal import Flow, MeanBeats, Participants, TableOne
from precordia.study.sites import SiteValidation
from precordia.study.staging import StageSummary
from precordia.study.tasks import assessment_of
from precordia.study.tasks.event import EventSummary
from precordia.study.tasks.number import SiteErrors
from precordia.study.verdict import Verdict


@dataclass(frozen=True, eq=False)
class Details(Record):
    """The further analyses, each under its key in `results.json`. One that does not apply is None, and has no key."""

    participants: Participants
    flow: Flow
    table_one: TableOne
    subgroups: Sequence[Subgroup]
    mean_beats: Mapping[str, MeanBeats]
    added_value: Mapping[str, AddedValue]
    answers: AnswerTable | None = None
    calibration: Mapping[str, ClassCalibration] = field(default_factory=dict)
    decision_curves: DecisionCurves | None = None
    stages: StageSummary | None = None
    by_site: SiteValidation | SiteErrors | None = None
    times_chosen: Mapping[str, int] | None = None
    paired: Sequence[PairedComparison] | None = None
    importance: Importance | None = None
    device_changes: Mapping[str, DeviceChange] | None = None
    operating_points: Sequence[OperatingPoint] | None = None
    recalibrated: Scores | None = None
    agreement: Agreement | None = None
    change: Change | None = None
    cuff_criteria: CuffCriteria | None = None
    mae_by_stage: Mapping[str, Estimate] | None = None
    events: EventSummary | None = None
    training_patients: int | None = None
    sample_size: Mapping[str, SampleSize] | None = None
    formula: Formula | None = None

    def __iter__(self) -> Iterator[str]:
        return (name for name in super().__iter__() if getattr(self, name) is not None)


@dataclass(frozen=True, eq=False, repr=False)
class TargetResult(Displayed):
    """`model` scores the whole procedure, `gains` its paired lead over each baseline, and `compared` each candidate."""

    held_out: HeldOut
    baselines: Mapping[str, Scores]
    gains: Mapping[str, Scores]
    compared: Mapping[str, Scores]
    chosen: str
    details: Details
    baselines_held_out: Mapping[str, HeldOut] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"<{self.labels.target.text}: {self.held_out.task.headline} {interval(self.held_out.headline)}>"

    @property
    def labels(self) -> Labels:
        return self.held_out.labels

    @property
    def model(self) -> Scores:
        return self.held_out.scores

    @property
    def scores_by_part(self) -> dict[str, Mapping[str, Scores]]:
        return {
            "model": {"model": self.model},
            "baseline": self.baselines,
            "gain": self.gains,
            "compared": self.compared,
        }

    @property
    def adds(self) -> dict[str, bool]:
        """Whether the model is shown to add to each baseline."""
        return {name: tested.adds for name, tested in self.details.added_value.items()}

    def to_dict(self) -> dict[str, Any]:
        scores = {name: getattr(self, name) for name in ("model", "baselines", "gains", "adds", "compared", "chosen")}
        return {"classes": self.labels.target.classes, **scores, **self.details}


@dataclass(frozen=True, eq=False, repr=False)
class StudyResult(Displayed):
    """`model_file` is None where the model cannot be saved, and `notes` then says why.

    `left_out` gives the reason for each column that is no input. `unchecked` says, by target, what the data could not
    show: each with the words in which it keeps the verdict from being good, if it does.
    """

    patients: int
    inputs: Sequence[str]
    findings: Sequence[Finding]
    targets: Mapping[str, TargetResult]
    predictions: pd.DataFrame
    model: Model
    model_file: bytes | None
    notes: Sequence[str]
    provenance: Mapping[str, Any]
    multilabel: MultilabelScores | None = None
    is_validation: bool = False
    left_out: Mapping[str, str] = field(default_factory=dict)
    unchecked: Mapping[str, Mapping[str, str]] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"<{self.kind} of {self.patients} patients: {listing(self.targets.values())}>"

    @property
    def kind(self) -> str:
        return "Validation" if self.is_validation else "Study"

    @cached_property
    def verdicts(self) -> dict[str, Verdict]:
        verdicts = {}
        for text in self.targets:
            verdict, gaps = self._verdict(text), self.unchecked.get(text, {})
            sentences = verdict.sentences + [f"Not checked: {'; '.join(gaps)}."] * bool(gaps)
            verdicts[text] = replace(verdict, sentences=sentences).qualified(gaps.values())
        return verdicts

    def _verdict(self, text: str) -> Verdict:
        return assessment_of(self.targets[text].labels.target).verdict(self, text)

    @property
    def scores(self) -> pd.DataFrame:
        """Every score in one long table: `target`, `part`, `name`, `metric`, `value`, `low` and `high`.

        `part` is "model", "baseline", "gain" (over the baseline of that `name`) or "compared".
        """
        rows = [
            (text, part, name, metric, score.value, score.low, score.high)
            for text, result in self.targets.items()
            for part, by_name in result.scores_by_part.items()
            for name, scores in by_name.items()
            for metric, score in scores.items()
        ]
        return pd.DataFrame(rows, columns=["target", "part", "name", "metric", "value", "low", "high"])

    def to_dict(self) -> dict[str, Any]:
        """The contents of `results.json`."""
        targets = {text: {"verdict": self.verdicts[text], **result.to_dict()} for text, result in self.targets.items()}
        return plain(
            {
                "patients": self.patients,
                "inputs": self.inputs,
                "left_out": self.left_out,
                "findings": self.findings,
                "unchecked": {text: list(gaps) for text, gaps in self.unchecked.items()},
                "targets": targets,
                **({"multilabel": self.multilabel} if self.multilabel else {}),
                "notes": self.notes,
                "provenance": self.provenance,
            }
        )
