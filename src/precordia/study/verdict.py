"""A target's result in plain sentences: how good, how sure, and what else could explain it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal

from precordia.core.arrays import count_distinct
from precordia.core.errors import Remedy, listing
from precordia.core.finding import Finding
from precordia.core.privacy import MIN_PATIENTS
from precordia.core.records import Record
from precordia.core.target import Labels
from precordia.core.wording import interval, number, percent
from precordia.evaluation.answers import in_100
from precordia.evaluation.classification import CHANCE_AUROC
from precordia.study.analyses import ClassCalibration
from precordia.study.audit.copies import NOTABLY_FEWER
from precordia.study.sites import SiteValidation
from precordia.study.staging import StageSummary

if TYPE_CHECKING:
    from precordia.study.result import StudyResult, TargetResult

Tone = Literal["good", "mixed", "poor"]
GOOD_AUROC, GOOD_R2 = 0.7, 0.5
GRADES = ((0.9, "very well"), (0.8, "well"), (0.7, "moderately well"), (0.0, "poorly"))
# Any open finding may explain a score, and so keeps the verdict from being good. These have words of their own.
USUAL_DOUBT = "perhaps not by disease"
DOUBTS = {
    "dominant-input": "largely through inputs that may follow from the diagnosis",
    "patient-divided": "with patients on both sides of the split",
    "duplicate-row": "only if like neighbouring rows are different people",
    "few-events": "on too few patients to be sure",
}
# Doing well on a cohort unlike the training one speaks for a model.
EXPLAINS_NO_SCORE = {"cohort-shift"}
NO_VALIDATION = {
    "training-cohort": "These are the patients that the model was trained on, so this validates nothing.",
    "training-overlap": "The model was trained on some of these patients, so these figures flatter it.",
}
NOT_NEW = "nothing here shows that the patients were new to it"
RIVAL_DOUBTS = {
    "demographics": "not clearly better than demographics",
    "score": "not clearly better than the existing score",
    "without_added": "not clearly better for the added inputs",
}
NOTABLE_MOVEMENT = 0.1
# Below this share of a class, naming the other one for everyone is accurate, and accuracy says nothing.
RARE_SHARE = 0.2


@dataclass(frozen=True)
class Verdict(Record):
    """`remedies` are settings worth trying, which each front end words for itself."""

    tone: Tone
    headline: str
    sentences: list[str]
    remedies: tuple[Remedy, ...] = field(default=(), metadata={"shown": False})

    def qualified(self, doubts: Iterable[str]) -> "Verdict":
        """A good verdict becomes mixed if there are any `doubts`, which end its headline."""
        if self.tone != "good" or not (named := ", and ".join(dict.fromkeys(filter(None, doubts)))):
            return self
        return replace(self, tone="mixed", headline=f"{self.headline.removesuffix('.')}, but {named}.")


def verdict_on(study: "StudyResult", text: str) -> Verdict:
    result, details = study.targets[text], study.targets[text].details
    findings, codes = findings_on(study, text)
    sentences = [
        _how_good(result, study.is_validation),
        *_against_baselines(result, bool(study.model and study.model.kinds), "acquisition-shortcut" in codes),
        *(finding.message for finding in findings),
        *_calibration(details.calibration, study.is_validation),
        *_sites(details.by_site),
        *_stages(details.stages, result.labels.target.is_binary),
        *on_other_devices(result, "probabilities", NOTABLE_MOVEMENT, number),
        *_answers(result),
        _unanswered(result),
    ]
    remedies = [finding.remedy for finding in findings if finding.remedy]
    if max(_movements(result).values(), default=0) > NOTABLE_MOVEMENT and not study.model.model_card.portable:
        remedies.append(Remedy("For other devices, consider a model that moves less", "portable"))
    return Verdict(*_headline(result, codes), sentences, tuple(remedies))


def findings_on(study: "StudyResult", text: str) -> tuple[list[Finding], set[str]]:
    """A target's own findings and the cohort's open ones, and the codes of those that may explain its score."""
    findings = [
        finding for finding in study.findings if finding.target == text or not (finding.target or finding.is_closed)
    ]
    return findings, {finding.code for finding in findings if not finding.is_closed} - EXPLAINS_NO_SCORE


def unbeaten_rivals(result: "TargetResult") -> dict[str, bool]:
    """Doubts, and whether each holds."""
    doubts = {doubt: not result.adds.get(name, True) for name, doubt in RIVAL_DOUBTS.items()}
    # A model need not contain an existing score, so it can know something more and still be no better.
    if gain := result.gains.get("score", {}).get("auroc"):
        doubts[RIVAL_DOUBTS["score"]] |= gain.low <= 0
    return doubts


def _headline(result: "TargetResult", codes: set[str]) -> tuple[Tone, str]:
    auroc = result.model["auroc"]
    for code, headline in NO_VALIDATION.items():
        if code in codes:
            return "poor", headline
    if not result.held_out.task.beats_chance(result.model):
        return "poor", "No evidence that the model does better than chance."
    claim = f"The model separates the classes {next(words for least, words in GRADES if auroc.value >= least)}"
    is_off = not result.held_out.refitted and any(line.off for line in result.details.calibration.values())
    doubts = {
        USUAL_DOUBT: bool(codes - set(DOUBTS)),
        **unbeaten_rivals(result),
        **{doubt: code in codes for code, doubt in DOUBTS.items()},
        "with probabilities that are off here": is_off,
    }
    if any(doubts.values()):
        return "mixed", f"{claim}, but {', and '.join(doubt for doubt, holds in doubts.items() if holds)}."
    return "good" if auroc.value >= GOOD_AUROC else "mixed", f"{claim}."


def scored_size(labels: Labels) -> str:
    """Such as '60 patients at 300 visits', and how many the bootstrap drew from if those are notably fewer."""
    n_patients, n_visits = labels.n_patients, len(labels.labelled)
    n_groups = count_distinct(labels.groups[labels.labelled])
    size = f"{n_patients} patients" + f" at {n_visits} visits" * (n_visits > n_patients)
    return size + f" (resampled in {n_groups} groups)" * (n_groups < NOTABLY_FEWER * n_patients)


def _how_good(result: "TargetResult", is_validation: bool) -> str:
    auroc, labels = result.model["auroc"], result.labels
    lead = "On this cohort the model has" if is_validation else "On new patients like these, expect"
    ranking = (
        f"{lead} an AUROC of {number(auroc.value)}; with {scored_size(labels)}, the true figure "
        f"could be anywhere from {number(auroc.low)} to {number(auroc.high)}."
    )
    if labels.target.horizon is not None:
        return ranking  # An event's own sentence on calibration follows.
    is_stated = labels.class_weights is not None
    if not (labels.target.is_binary and (is_stated or labels.class_shares.min() < RARE_SHARE)):
        return (
            f"{ranking} Its accuracy is {percent(result.model['accuracy'].value)}, where always naming the commonest "
            f"class gives {percent(result.baselines['prevalence']['accuracy'].value)}."
        )
    (line,) = result.details.calibration.values()
    return (
        f"{ranking} {'At the stated prevalence, its' if is_stated else 'Its'} mean predicted risk is "
        f"{percent(line.predicted, 1)} where {percent(line.observed, 1)} is observed, and in the fifth at highest risk "
        f"{percent(line.top_fifth_predicted, 1)} where {percent(line.top_fifth_observed, 1)} is."
    )


def _against_baselines(result: "TargetResult", has_signal: bool, with_acquisition: bool) -> Iterator[str]:
    task = result.held_out.task
    for name, tested in result.details.added_value.items():
        if not (name in RIVAL_DOUBTS or (name == "acquisition" and with_acquisition)):
            continue
        scores, gain = result.baselines[name], result.gains[name]["auroc"]
        gives, them = ("give", "them") if name in ("demographics", "acquisition") else ("gives", "it")
        sentence = f"{tested.baseline} {gives} {number(scores['auroc'].value)}"
        if tested.patients < result.labels.n_patients:
            sentence += f" in the {tested.patients} patients who have it"
        subject = "the signal" if has_signal and name == "demographics" else "the model"
        if not task.beats_chance(result.model):
            yield f"{sentence}, and {subject} is not shown to add anything to {them}."
            continue
        # A lead over a score below chance is partly that score's bad luck.
        is_fair = scores["auroc"].value >= CHANCE_AUROC
        sentence += (
            f", and the model's gain is {interval(gain, signed=True)}." if is_fair else ", no better than chance."
        )
        if tested.adds:
            chance = "p < 0.001" if tested.p_value < 0.001 else f"p = {number(tested.p_value, 3)}"
            lower = percent(tested.loss_reduction, 1)
            yield f"{sentence} With new information ({chance}) and {lower} less log loss, {subject} adds to {them}."
        elif tested.knows_more and tested.loss_reduction <= 0:
            yield f"{sentence} The model knows something more, but on its own it does no better."
        elif gain.high < 0:
            yield f"{sentence} The model does worse."
        else:
            yield f"{sentence} By log loss, {subject} is not shown to add anything to {them}."


def _calibration(by_class: Mapping[str, ClassCalibration], is_validation: bool) -> Iterator[str]:
    for name, line in by_class.items() if is_validation else ():
        state = "Its probabilities are off here" if line.off else "Calibration"
        yield (
            f"{state}: it predicts {percent(line.predicted)} for '{name}' and {percent(line.observed)} have it; "
            f"slope {interval(line.slope)}, intercept {interval(line.intercept, signed=True)}."
        )


def _sites(by_site: object) -> Iterator[str]:
    if not isinstance(by_site, SiteValidation):
        return
    areas = [row.auroc.value for row in by_site.sites if row.auroc]
    if not areas:
        yield "No site could be left out and scored, so nothing shows that the model works at another site."
        return
    yield (
        f"Leaving out one site at a time gives a mean AUROC of {number(by_site.mean_auroc)}, "
        f"from {number(min(areas))} to {number(max(areas))}."
    )
    off = [
        f"{row.site} (predicted {percent(line.predicted)}, observed {percent(line.observed)})"
        for row in by_site.sites
        for line in [line for line in row.calibration.values() if line.off][:1]
    ]
    if off:
        yield f"Calibration fails between sites: {listing(off, 4)}. Recalibrate before using it at a new site."


def _stages(stages: StageSummary | None, is_binary: bool) -> Iterator[str]:
    if stages is None:
        return
    first, last = stages.each[0], stages.each[-1]
    missed = "of the diseased are ruled out early" if is_binary else "of patients are settled early in a wrong class"
    yield (
        f"{percent(first.settled_share)} of patients are settled at the first stage ({first.name}). Stopping "
        f"once settled costs {number(stages.mean_cost, 1)} a patient instead of {number(last.cost, 1)}, and "
        f"changes accuracy by {interval(stages.change_from_all_tests['accuracy'], signed=True)}. "
        f"{percent(stages.missed_early, 1)} {missed}; the limit was {percent(stages.max_missed, 1)}."
    )


def on_other_devices(result: "TargetResult", what: str, notable: float, amount: Callable[[float], str]) -> list[str]:
    """How far simulated devices move the model's `what`, with advice where that is `notable`."""
    if not (moved := _movements(result)):
        return []
    worst = max(moved, key=moved.__getitem__)
    advice = " Validate it before using another device." if moved[worst] > notable else ""
    return [
        f"Simulated changes of device move its {what} by up to {amount(moved[worst])} on average ({worst}).{advice}"
    ]


def _movements(result: "TargetResult") -> dict[str, float]:
    changes = result.details.device_changes or {}
    return {name: change.mean for name, change in changes.items() if change.refused_share < 1}


def _answers(result: "TargetResult") -> Iterator[str]:
    if not (result.details.answers and result.labels.target.is_binary):
        return
    (answers,) = result.details.answers.values()
    rates = [
        f"{in_100(answer.outcome_rate)} after '{decision}'"
        for decision, answer in answers.items()
        if answer.patients >= MIN_PATIENTS
    ]
    yield (
        f"It calls {percent(answers['positive'].of_cases.value)} of cases positive and "
        f"{percent(answers['negative'].of_cases.value)} negative."
        + (f" The outcome was found in {listing(rates)}." if rates else "")
    )


def _unanswered(result: "TargetResult") -> str:
    people = result.details.participants
    counts = people.classes.values()
    uncertain = sum(count.included * (count.uncertain_share or 0) for count in counts) / people.visits
    if result.details.answers and result.labels.target.is_binary:
        uncertain = next(iter(result.details.answers.values()))["uncertain"].share
    if result.held_out.decided is None:
        return without_prediction(result)
    scored = "patients" if people.visits == people.patients else "visits"
    return f"It answers 'uncertain' for {percent(uncertain)} of {scored}, and refused {refusals(result) or 'none'}."


def refusals(result: "TargetResult") -> str:
    """How many got no answer, as '3 patients' or '1 visit'; empty if all did."""
    people = result.details.participants
    refused = sum(count.refused for count in people.classes.values())
    noun = "patient" if people.visits == people.patients else "visit"
    return f"{refused} {noun}{'s' * (refused > 1)}" if refused else ""


def without_prediction(result: "TargetResult") -> str:
    refused = refusals(result)
    return f"{refused} without a prediction could not be scored." if refused else "Every patient has a prediction."
