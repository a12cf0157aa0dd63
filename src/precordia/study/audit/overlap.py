"""Training patients in a cohort that is meant to be new."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy

from precordia.core.arrays import Ints
from precordia.core.finding import Finding
from precordia.core.records import Record
from precordia.core.target import Labels
from precordia.core.wording import interval, number, percent
from precordia.evaluation.classification import CHANCE_AUROC
from precordia.evaluation.heldout import HeldOut
from precordia.evaluation.intervals import Estimate
from precordia.evaluation.task import task_of
from precordia.modelfile.model import Model, TargetModel
from precordia.modelfile.sketch import Overlap, Sketch
from precordia.study.result import TargetResult
from precordia.study.sample import MIN_PATIENTS_A_CLASS, Sample
from precordia.study.verdict import GOOD_AUROC, GOOD_R2, NOT_NEW, RIVAL_DOUBTS

FALSE_ALARM = 0.005
# A model that scores this much more on its own patients than held out has learned them by heart.
MEMORISING_OPTIMISM = 0.2
LEAST_INFLATION = 0.005


@dataclass(frozen=True)
class OverlapEvidence(Record):
    """`score_on_strangers` is the `metric` on the patients whom the sketch clears, where there are enough."""

    share: Estimate
    p_value: float
    metric: str
    strangers: int
    score_on_strangers: Estimate | None


def training_sketch(sample: Sample) -> Sketch:
    return Sketch.of(sample.observed, _labelled(map(sample.trained, sample.labels)), sample.labels[0].groups)


def apparent_score(part: TargetModel, sample: Sample, labels: Labels) -> float:
    """The AUROC or R² of the saved model on the patients that it learned from."""
    chain, task, visits = part.chains[-1], task_of(part.target), labels.labelled
    predicted = chain.predict(sample.design(chain.view), visits)
    scores = task.measure(predicted, labels, visits, labels.weights(visits)[None])
    return round(float(scores[0, task.metrics.index(_metric(labels))]), 3)


def overlap_with(model: Model, sample: Sample, results: Collection[TargetResult]) -> Overlap | None:
    """None for a file that holds no sketch. As far as the model overfits, the patients that it fits best count more."""
    if not model.sketch:
        return None
    visits, weights = _labelled(sample.labels), np.ones(len(sample.labels[0].codes))
    for result in results:
        labels, held, scored = result.labels, result.held_out, result.labels.labelled
        error = np.abs(held.task.residuals(held.predicted[0, scored], labels, scored)).sum(axis=1)
        rank = pd.Series(error).groupby(labels.codes[scored]).rank(pct=True).to_numpy()
        apparent, honest = _apparent_and_honest(model, result)
        # For a model that memorises, from 2 for the best fitted to just over 0 for the worst.
        weights[scored] += np.clip((apparent - honest) / MEMORISING_OPTIMISM, 0, 1) * (1 - 1.99 * rank) / len(results)
    alike = model.sketch.overlap(sample.observed, visits, sample.labels[0].groups, weights[visits])
    by_id = model.sketch.returning(sample.cohort, visits, sample.labels[0].groups)
    if by_id and by_id.p_value <= FALSE_ALARM and (alike.p_value > FALSE_ALARM or by_id.low > alike.high):
        return by_id
    return alike


def overlap_finding(overlap: Overlap, held: HeldOut) -> Finding:
    """For a cohort in which more patients match the model's sketch than chance explains."""
    share, strangers = Estimate(overlap.share, overlap.low, overlap.high), held.only(overlap.new_visits)
    is_enough = strangers.labels.patient_counts.min() >= MIN_PATIENTS_A_CLASS
    score, n_strangers = strangers.headline if is_enough else None, strangers.labels.n_patients
    reach = f" ({percent(share.low)} to {percent(share.high)})" if share.low < 0.995 else ""
    message = f"About {percent(share.value)}{reach} of these patients were among the model's training data. " + (
        f"On the {n_strangers} whose values it never saw, its {held.task.headline.upper()} is {interval(score)}."
        if score
        else "Too few are surely new to be scored alone."
    )
    if overlap.is_by_id:
        message = (
            f"By their ids, sex and age, at least {percent(share.low)} of these patients trained the "
            "model, at another visit or with other values. Remove them by their ids, and validate again."
        )
    evidence = OverlapEvidence(share, overlap.p_value, held.task.headline, n_strangers, score)
    return Finding("training-overlap", message, held.labels.target.text, evidence=evidence)


def unseen_overlap(model: Model, overlap: Overlap | None, result: TargetResult) -> dict[str, str]:
    """For `StudyResult.unchecked`: the largest overlap that the sketch leaves possible, and what it would add.

    Training patients score as the model did on its own data, and others as in its study or here, whichever is worse.
    The verdict is good only if it would be so without that much.
    """
    if not overlap:
        return {"whether these patients trained the model, as its file is too old to tell": NOT_NEW}
    is_number, metric, known = result.labels.target.is_number, _metric(result.labels), overlap.high
    score, (apparent, honest) = result.model[metric], _apparent_and_honest(model, result)
    honest = min(honest, score.value)
    inflation = known * (apparent - honest)
    if not is_number:
        # An AUROC compares pairs. One of a known and a new patient lies halfway between, on the binormal scale.
        mixed = scipy.special.ndtr(scipy.special.ndtri(np.clip([apparent, honest], 0.001, 0.999)).mean())
        inflation = known * inflation + 2 * known * (1 - known) * (mixed - honest)
    name, good, chance = ("R²", GOOD_R2, 0.0) if is_number else ("AUROC", GOOD_AUROC, CHANCE_AUROC)
    gains = [result.gains[rival][metric].value for rival in RIVAL_DOUBTS if rival in result.gains]
    is_decisive = inflation >= max(min(score.value - good, score.low - chance, *gains), LEAST_INFLATION)
    effect = f"up to {number(inflation)}" if inflation >= LEAST_INFLATION else "under 0.01"
    share = percent(max(known, 0.01))
    is_keyed = model.sketch and model.sketch.lasting
    how_many = "some of these patients, or all if their ids changed," if is_keyed else "some or all of these patients"
    gaps = {
        f"whether {how_many} trained the model at another visit or with edited data": "",
        f"whether, besides, up to {share} trained it with these very data, which would add {effect} to its {name}": (
            "a few training patients among these could account for that" if is_decisive else ""
        ),
    }
    return gaps | ({"whether any are those on whom it was recalibrated": ""} if model.model_card.validations else {})


def _apparent_and_honest(model: Model, result: TargetResult) -> tuple[float, float]:
    """Its scores on its own patients and held out. For an outcome under another name, of its most overfitted target."""
    cards, text, metric = model.model_card.targets, result.labels.target.text, _metric(result.labels)
    candidates = [cards[text]] if text in cards else [card for card in cards.values() if metric in card.scores]
    return max(((card.apparent or 0.0, card.scores[metric].value) for card in candidates), key=lambda s: s[0] - s[1])


def _metric(labels: Labels) -> str:
    return "r2" if labels.target.is_number else "auroc"


def _labelled(targets: Iterable[Labels]) -> Ints:
    """In the order of learning, which does not depend on that of the rows."""
    return pd.unique(np.concatenate([labels.labelled for labels in targets]))
