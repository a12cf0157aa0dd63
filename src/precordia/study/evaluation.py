"""One target's held-out predictions beside its baselines."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from precordia.core.arrays import Ints
from precordia.core.runner import Runner
from precordia.core.target import Labels
from precordia.evaluation.chain import Candidate
from precordia.evaluation.crossval import Comparison, cross_validate
from precordia.evaluation.heldout import HeldOut
from precordia.evaluation.prevalence import PrevalenceShift
from precordia.study.baselines import baselines_of
from precordia.study.prepare import Prepared


@dataclass(frozen=True, eq=False)
class Evaluation:
    """`by_stage` answers each visit from that stage, or from the last that it reached. Most models have one stage."""

    by_stage: Sequence[HeldOut]
    baselines: Mapping[str, HeldOut]

    @property
    def model(self) -> HeldOut:
        return self.by_stage[-1]

    @property
    def labels(self) -> Labels:
        return self.model.labels

    def censored_within(self, bands: Ints) -> Self:
        baselines = {name: held.censored_within(bands) for name, held in self.baselines.items()}
        return replace(self, by_stage=[held.censored_within(bands) for held in self.by_stage], baselines=baselines)

    def shifted(self, shift: PrevalenceShift) -> "Evaluation":
        baselines = {name: shift.held_out(held) for name, held in self.baselines.items()}
        return Evaluation([*map(shift.held_out, self.by_stage)], baselines)


@dataclass(frozen=True, eq=False)
class CrossValidation(Evaluation):
    """With the `candidates` that see every input, and the comparison among models at each stage.

    `labels` are all that the folds hold. With a fixed test set, those of `model` are the tested visits' alone.
    """

    prepared: Prepared
    candidates: Sequence[Candidate]
    comparisons: Sequence[Comparison]
    fold_labels: Labels

    @property
    def labels(self) -> Labels:
        return self.fold_labels


def cross_validated(prepared: Prepared, labels: Labels, runner: Runner, fit_final: bool = False) -> CrossValidation:
    stages, folds, comparisons = prepared.intake.stages, prepared.folds(labels), []
    for count in range(1, max(len(stages), 1) + 1):
        inputs = [name for stage in stages[:count] for name in stage.inputs] or prepared.intake.inputs
        candidates = prepared.candidates(labels, inputs)
        label = f"{labels.target.text}: {f'stage {stages[count - 1].name}' if stages else 'cross-validating'}"
        comparisons.append(
            cross_validate(candidates, labels, folds, prepared.plan, prepared.seed, runner, label, fit_final)
        )
    procedures, reached = [comparison.procedure for comparison in comparisons], prepared.triage.stage
    by_stage = [at_stages(procedures, np.minimum(reached, number)) for number in range(len(procedures))]
    times_chosen = comparisons[-1].times_chosen
    baselines = baselines_of(prepared, by_stage[-1], max(times_chosen, key=times_chosen.__getitem__), runner)
    return CrossValidation(by_stage, baselines, prepared, candidates, comparisons, labels)


def at_stages(by_stage: Sequence[HeldOut], stage: Ints) -> HeldOut:
    """Each visit's answer from its own `stage`, given by visit or by (repeat, visit)."""
    chosen = np.broadcast_to(stage.clip(0), by_stage[0].predicted.shape[:2])
    if len(used := np.unique(chosen[:, by_stage[0].labels.labelled])) == 1:
        return by_stage[used[0]]
    predicted, decided = (
        np.take_along_axis(np.stack([getattr(held, name) for held in by_stage]), chosen[None, ..., None], 0)[0]
        for name in ("predicted", "decided")
    )
    return replace(by_stage[0], predicted=predicted, decided=decided)
