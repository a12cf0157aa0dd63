"""A number: errors on two PPG cohorts, and how often the intervals cover on generated ones."""

import sys

import numpy as np

import precordia as pc
from benchmarks.generated_follow_up import pressure_table
from benchmarks.harness import data_folder
from precordia.core.features import Design, Feature, View
from precordia.core.runner import Runner
from precordia.core.splits import Plan
from precordia.core.target import Labels, Target
from precordia.evaluation.agreement import change
from precordia.evaluation.chain import Candidate
from precordia.evaluation.crossval import cross_validate, deal_folds, folds_of
from precordia.evaluation.heldout import HeldOut
from precordia.models.registry import model_spec

SEEDS = range(5)
COHORTS = 100
INPUTS = ["age", "pulse_index", "noise"]
# Patients, visits of each, and whether the number is skewed, with errors that grow with it.
SHAPES = ((40, 1, False), (200, 1, False), (200, 1, True), (60, 4, False))


def real_cohorts():
    studies = {
        "`ppg-bp`, `sbp`": (pc.read_cohort("ppg-bp"), "sbp", ()),
        "`ppg-fourwave`, `age`": (pc.read_cohort(data_folder() / "ppg-fourwave" / "cohort.csv"), "age", "ppg"),
    }
    print("| Study | MAE | The mean | Demographics | 90% intervals held |\n|---|--:|--:|--:|--:|")
    for name, (cohort, target, inputs) in studies.items():
        runs = [pc.run_study(cohort, target, inputs=inputs, seed=seed, jobs=1).targets[target] for seed in SEEDS]
        errors = [[scores["mae"].value for scores in (run.model, *run.baselines.values())][:3] for run in runs]
        held = np.mean([run.details.agreement.coverage.value for run in runs])
        print(f"| {name} | {' | '.join(f'{error:.2f}' for error in np.mean(errors, 0))} | {held:.1%} |", flush=True)


def arrays(table, is_skewed):
    values, person = table["sbp"].to_numpy(), table["patient"].to_numpy()
    values, times = np.exp(values / 30) if is_skewed else values, np.arange(len(table), dtype=float)
    labels = Labels(Target("sbp", "sbp"), np.zeros(len(table), dtype=int), person, values, person, visit_time=times)
    return Design(table[INPUTS].to_numpy(), tuple(Feature(name, name, "table") for name in INPUTS)), labels


def trial(n, visits, is_skewed, seed):
    """The saved model on 5,000 new patients, against what its study said."""
    design, labels = arrays(pressure_table(n, visits, seed=seed), is_skewed)
    plan, candidate = Plan(repeats=1), Candidate.of(model_spec("linear"), design, View(), labels, seed)
    folds = folds_of(deal_folds([labels], plan, seed), labels, stratified=True)
    study = cross_validate([candidate], labels, folds, plan, seed, Runner(1), fit_final=True)
    design, new = arrays(pressure_table(5000, seed=COHORTS + seed), is_skewed)
    chain, held = study.final.chain, study.procedure
    predicted = chain.predict(design, new.labelled)
    low, high = chain.rule.decide(predicted).T[:2]
    true = HeldOut(new, predicted[None]).task.measure(predicted, new, new.labelled, np.ones((1, 5000)))[0]
    covered = [score.low <= value <= score.high for score, value in zip(held.scores.values(), true, strict=True)]
    holds = ((low <= new.values) & (new.values <= high))[np.argsort(predicted[:, 0], kind="stable")]
    return [holds.mean(), holds[:500].mean(), holds[-500:].mean(), *covered, visits > 1 and change(held).tracked]


def generated_cohorts():
    header = "| Cohort | 90% intervals | Lowest tenth | Highest | mae | bias | sd | rmse | r2 | Falsely tracked |"
    print(f"\n{header}\n|---" + "|--:" * 9)
    for shape in SHAPES:
        shares = np.mean([trial(*shape, seed) for seed in range(COHORTS)], axis=0)
        print(f"| {shape} | {' | '.join(f'{share:.1%}' for share in shares)} |", flush=True)


if __name__ == "__main__":
    for part in sys.argv[1:] or ("real_cohorts", "generated_cohorts"):
        globals()[part]()
