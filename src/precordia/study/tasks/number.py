"""The analyses and the verdict of a number."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from precordia.core.errors import listing
from precordia.core.records import Record
from precordia.core.target import Labels
from precordia.core.wording import interval, number, percent
from precordia.evaluation.agreement import against_first_visit, agreement, change
from precordia.evaluation.heldout import HeldOut
from precordia.evaluation.intervals import Estimate
from precordia.study.audit.leaks import formula_leaks as leaks
from precordia.study.cuff_criteria import IEEE, ISO, cuff_criteria
from precordia.study.evaluation import CrossValidation, Evaluation
from precordia.study.sample import Sample
from precordia.study.verdict import (
    DOUBTS,
    GOOD_R2,
    NO_VALIDATION,
    USUAL_DOUBT,
    Tone,
    Verdict,
    findings_on,
    on_other_devices,
    refusals,
    scored_size,
    unbeaten_rivals,
    without_prediction,
)

if TYPE_CHECKING:
    from precordia.study.result import StudyResult, TargetResult

__all__ = ["analyses", "beats_chance", "by_site", "fold_analyses", "further_baselines", "leaks", "verdict"]

LONG_TAIL_SKEW = 2.0
# A shift of this share of the model's own error is worth telling.
NOTABLE_SHARE = 0.25
BASELINE_NAMES = {
    "demographics": "Demographics alone give",
    "acquisition": "Facts about how the data was acquired give",
    "score": "The existing score gives",
    "without_added": "The same model without the added inputs gives",
}


@dataclass(frozen=True)
class SiteError(Record):
    site: str
    patients: int
    mae: Estimate
    mean_error: Estimate


@dataclass(frozen=True)
class SiteErrors(Record):
    """Each site's errors under a model that saw only the others. `column` holds the sites."""

    column: str
    sites: Sequence[SiteError]
    not_left_out: Sequence[str]


@dataclass(frozen=True)
class Scale:
    """Writes amounts of a target in its unit, to the digits that its spread warrants."""

    digits: int
    unit: str

    @classmethod
    def of(cls, labels: Labels) -> "Scale":
        spread = float(labels.values[labels.labelled].std()) or 1.0
        return cls(max(0, 2 - math.floor(math.log10(2 * spread))), labels.target.unit)

    def bare(self, value: float, signed: bool = False) -> str:
        return number(value, self.digits, signed)

    def amount(self, value: float, signed: bool = False) -> str:
        return f"{self.bare(value, signed)} {self.unit}".strip()

    def interval(self, estimate: Estimate, signed: bool = False) -> str:
        ends = f"{self.bare(estimate.low, signed)} to {self.bare(estimate.high, signed)}"
        return f"{self.amount(estimate.value, signed)} ({ends})"


def analyses(sample: Sample, evaluation: Evaluation) -> dict[str, Any]:
    held = evaluation.model
    stages = zip(sample.intake.stages, evaluation.by_stage, strict=False)
    return {
        "agreement": agreement(held),
        "change": change(held),
        "cuff_criteria": cuff_criteria(held),
        "mae_by_stage": {stage.name: at_stage.headline for stage, at_stage in stages} or None,
    }


def fold_analyses(study: CrossValidation) -> dict[str, Any]:
    return {}


def further_baselines(held: HeldOut) -> dict[str, tuple[HeldOut, HeldOut]]:
    pair = against_first_visit(held)
    return {"first_visit": pair} if pair else {}


def by_site(column: str, left_out: Mapping[str, HeldOut], not_left_out: Sequence[str]) -> SiteErrors:
    rows = [
        SiteError(site, held.labels.n_patients, held.scores["mae"], held.scores["mean_error"])
        for site, held in left_out.items()
    ]
    return SiteErrors(column, rows, not_left_out)


def beats_chance(result: "TargetResult") -> bool:
    return (result.details.recalibrated or result.model)["r2"].low > 0


def verdict(study: "StudyResult", text: str) -> Verdict:
    result, scale = study.targets[text], Scale.of(study.targets[text].labels)
    findings, codes = findings_on(study, text)
    sentences = [
        *_how_good(result, scale, study.is_validation),
        *_against_baselines(result, scale, codes),
        *_by_stage(result, scale),
        *_against_a_cuff(result),
        *_change(result, scale),
        *(finding.message for finding in findings),
        *_sites(result, scale),
        *on_other_devices(result, "estimates", NOTABLE_SHARE * result.model["mae"].value, scale.amount),
        _answers(result, scale),
    ]
    remedies = tuple(finding.remedy for finding in findings if finding.remedy)
    return Verdict(*_headline(result, scale, codes), sentences, remedies)


def _headline(result: "TargetResult", scale: Scale, codes: set[str]) -> tuple[Tone, str]:
    for code in NO_VALIDATION.keys() & codes:
        return "poor", NO_VALIDATION[code]
    change, cuff = result.details.change, result.details.cuff_criteria
    if not result.held_out.task.beats_chance(result.model):
        if _is_biased(result.model["mean_error"], result.model["mae"].value):
            shift = scale.amount(result.model["mean_error"].value, signed=True)
            return "poor", f"The estimates are shifted by {shift}, and as they stand are no better than the mean."
        return "poor", "No evidence that the model does better than giving everyone the mean."
    doubts = {
        "far from a cuff": bool(cuff and cuff.is_far),
        "short of a cuff": bool(cuff and not cuff.is_far and not all(_meets(cuff.criteria, ISO))),
        "change within a patient is not tracked": bool(change and not change.tracked),
        USUAL_DOUBT.replace("disease", "physiology"): bool(codes - set(DOUBTS)),
        **unbeaten_rivals(result),
        "worse at other sites": _is_worse_elsewhere(result),
        **{doubt: code in codes for code, doubt in DOUBTS.items()},
    }
    held = [doubt for doubt, holds in doubts.items() if holds]
    claim = f"The model is off by {scale.amount(result.model['mae'].value)} on average"
    if held:
        return "mixed", f"{claim}: {'; '.join(held)}."
    r2 = result.model["r2"].value
    return "good" if r2 >= GOOD_R2 else "mixed", f"{claim}, and explains {percent(r2)} of the variance."


def _meets(criteria: Sequence[Any], standard: str) -> list[bool]:
    return [criterion.within for criterion in criteria if criterion.standard == standard]


def _how_good(result: "TargetResult", scale: Scale, is_validation: bool) -> Iterator[str]:
    scores, labels = result.model, result.labels
    mae, size = scores["mae"], scored_size(labels)
    lead = "On this cohort the estimates have" if is_validation else "On new patients like these, expect"
    yield (
        f"{lead} a mean absolute error of {scale.amount(mae.value)}; with {size}, the true figure could be anywhere "
        f"from {scale.bare(mae.low)} to {scale.bare(mae.high)}. Giving everyone the mean is off by "
        f"{scale.bare(result.baselines['mean']['mae'].value)}, and R² is {interval(scores['r2'])}."
    )
    if _is_biased(scores["mean_error"], mae.value):
        yield f"The estimates are shifted, by {scale.interval(scores['mean_error'], signed=True)}. Recalibrate them."
    values = labels.values[labels.labelled]
    if ((values - values.mean()) ** 3).mean() > LONG_TAIL_SKEW * values.std() ** 3:
        yield (
            "The measured values have a long upper tail, so a few patients decide R² and the comparisons. "
            "A column of their logarithm, as the target, would give a firmer answer."
        )
    assert result.details.agreement
    lowest, highest = result.details.agreement.by_range[0], result.details.agreement.by_range[-1]
    if _is_biased(lowest.mean_error, mae.value) and lowest.mean_error.value > 0 > highest.mean_error.value:
        yield (
            f"Estimates are pulled towards the mean: {scale.amount(lowest.mean_error.value)} too high where the "
            f"measured value is {scale.bare(lowest.most)} or less, and {scale.bare(-highest.mean_error.value)} too low "
            f"from {scale.bare(highest.least)} up."
        )


def _is_biased(mean_error: Estimate, mae: float) -> bool:
    return abs(mean_error.value) > NOTABLE_SHARE * mae and not mean_error.low <= 0 <= mean_error.high


def _against_baselines(result: "TargetResult", scale: Scale, codes: set[str]) -> Iterator[str]:
    for key, subject in BASELINE_NAMES.items():
        if key in result.gains and (key != "acquisition" or "acquisition-shortcut" in codes):
            gain = result.gains[key]
            meaning = "it is not shown to add anything"
            if result.adds[key] or gain["rmse"].low > 0:
                meaning = "by squared error it adds to that" if result.adds[key] else "it does worse"
            elif gain["rmse"].high < 0 and result.details.added_value[key].loss_reduction <= 0:
                meaning = "it is no better once both are recalibrated"
            yield (
                f"{subject} {scale.bare(result.baselines[key]['mae'].value)}. The model changes the error by "
                f"{scale.interval(gain['mae'], signed=True)}, and {meaning}."
            )


def _by_stage(result: "TargetResult", scale: Scale) -> Iterator[str]:
    if errors := result.details.mae_by_stage:
        shown = ", ".join(f"{scale.interval(mae)} after '{name}'" for name, mae in errors.items())
        yield f"The mean absolute error is {shown}."


def _against_a_cuff(result: "TargetResult") -> Iterator[str]:
    if not (cuff := result.details.cuff_criteria):
        return
    bias, sd, *_, worst_grade = cuff.criteria
    state = "These errors are within the limits for a cuff"
    if not (all(_meets(cuff.criteria, ISO)) and worst_grade.within):
        state = "This is far from a cuff" if cuff.is_far else "This falls short of a cuff"
    yield (
        f"{state}. {ISO} allows a mean error of {bias.limit_mmhg:g} mmHg with an SD of {sd.limit_mmhg:g}, and here "
        f"they are {bias.value_mmhg:.1f} and {sd.value_mmhg:.1f}. {IEEE} fails a mean absolute error over "
        f"{worst_grade.limit_mmhg:g}. Only a study by their protocols could show that a device meets either."
    )


def _change(result: "TargetResult", scale: Scale) -> Iterator[str]:
    if not (change := result.details.change):
        yield "Nothing here shows whether it follows change within a patient, which takes several visits of many."
        return
    state = "tracked" if change.tracked else f"not tracked{' well enough to be of use' * (change.within.low > 0)}"
    yield (
        f"Change within a patient is {state}. Estimates and readings "
        f"correlate at {interval(change.within)} within patients, and at {interval(change.between)} between them."
    )
    calibrated, carried = change.calibrated["mae"].value, result.baselines["first_visit"]["mae"].value
    yield (
        f"Calibrated on each patient's first reading, the model is off by {scale.amount(calibrated)} at later visits, "
        f"and carrying that reading forward by {scale.bare(carried)}. "
        f"It {'beats' if change.beats_first_visit else 'does not clearly beat'} that baseline."
    )


def _site_errors(result: "TargetResult") -> Sequence[SiteError]:
    return result.details.by_site.sites if isinstance(result.details.by_site, SiteErrors) else ()


def _is_worse_elsewhere(result: "TargetResult") -> bool:
    return any(row.mae.low > result.model["mae"].high for row in _site_errors(result))


def _sites(result: "TargetResult", scale: Scale) -> Iterator[str]:
    mae, details = result.model["mae"].value, result.details
    if isinstance(sites := details.by_site, SiteErrors):
        errors = listing(f"{row.site} {scale.bare(row.mae.value)}" for row in sites.sites)
        shifted = [
            f"{row.site} ({scale.bare(row.mean_error.value, signed=True)})"
            for row in sites.sites
            if _is_biased(row.mean_error, mae)
        ]
        yield (
            f"With each {sites.column} left out in turn, the mean absolute errors are: {errors}."
            + (f" The estimates are then shifted at {listing(shifted, 4)}." if shifted else "")
            if errors
            else f"No {sites.column} could be left out and scored, so nothing shows that the model works at another."
        )


def _answers(result: "TargetResult", scale: Scale) -> str:
    held = result.details.agreement
    if not (held and held.coverage and held.mean_width is not None):
        return without_prediction(result)
    return (
        f"Its 90% intervals are {scale.amount(held.mean_width)} wide, and held {percent(held.coverage.value)} of the "
        f"measured values. It refused {refusals(result) or 'none'}."
    )
