"""What a model says of itself. Counts and scores only: no patient's id or values, and no path."""

from collections.abc import Mapping
from dataclasses import dataclass

from precordia.evaluation.classification import CHANCE_AUROC
from precordia.evaluation.decision_analysis import OperatingPoint
from precordia.evaluation.intervals import Estimate

INTENDED_USE = "Research only. This is not a medical device."
OPEN_FINDINGS = {
    "acquisition-shortcut": "In training, how the data was recorded gave away the label. "
    "The model may have learned that, and not disease.",
    "dominant-input": "Much of the model's score rests on a few inputs, which may follow from the diagnosis.",
    "few-events": "The model was trained on few patients, so its answers are rough.",
    "follow-up-input": "An input may be known only after the visit, so the model's score may not hold at the visit.",
    "label-leak": "An input that restates the label was kept, so the model's score says little about new patients.",
    "later-visits": "The model did clearly worse at first visits than at later ones, which may follow the diagnosis.",
    "order-shortcut": "In training, the label followed the patients' order, so the model may have learned that.",
    "possible-leak": "One of the model's inputs may restate the label.",
    "time-drift": "In training, the label changed over time, so the model may do worse on later patients.",
}


@dataclass(frozen=True)
class TargetCard:
    """`apparent` is the saved model's AUROC or R² on its own training patients, where that is known."""

    classes: Mapping[str, int]
    model: str
    scores: Mapping[str, Estimate]
    operating_points: tuple[OperatingPoint, ...]
    apparent: float | None = None

    @property
    def beats_chance(self) -> bool:
        return self.scores["r2"].low > 0 if "r2" in self.scores else self.scores["auroc"].low > CHANCE_AUROC


@dataclass(frozen=True)
class CohortCard:
    """How a model did on one cohort. `findings` holds the audit's codes, and `open_findings` those not closed."""

    cohort: str
    patients: int
    findings: tuple[str, ...]
    open_findings: tuple[str, ...]
    targets: Mapping[str, TargetCard]
    credit: str
    simulated: bool
    data_digest: str
    versions: Mapping[str, str]


@dataclass(frozen=True)
class ValidationCard(CohortCard):
    shown_to_work: bool


@dataclass(frozen=True)
class ModelCard(CohortCard):
    """The training cohort's card, and one for each cohort on which the model was recalibrated."""

    inputs: tuple[str, ...]
    portable: bool
    keeps_training_rows: bool
    validations: tuple[ValidationCard, ...] = ()
    intended_use: str = INTENDED_USE
