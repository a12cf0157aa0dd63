"""CPET against known values, and the default study's scores over seeds: python -m benchmarks.accuracy.cpet"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

import precordia as pc
from benchmarks.harness import data_folder
from benchmarks.threshold_training import marked_tests
from precordia import cpet
from precordia.core.errors import UnusableRecordingError
from precordia.core.runner import Runner
from precordia.cpet.data import GASES
from precordia.cpet.devices import with_gain_error
from precordia.cpet.features import physiology
from precordia.datasets.cohorts import read_cohort
from precordia.evaluation.shift import MIN_BATCH
from precordia.papers.bench import Bench
from precordia.papers.request import Request

N_SEEDS = 10
STOPS = (0.4, 0.55, 0.7, 0.85)
TARGETS = {"cpet-duke": "disease", "cpet-hf-ms": "heart_failure"}
LEFT_OUT = {
    "all its columns": (),
    "no heart rate": ("hr_bpm",),
    "gases alone": ("hr_bpm", "phase", "power_w", "speed", "grade_percent"),
}
KNOWN = (
    ("ramp_cosmed.xlsx", "peak_vo2_ml_min", 3514),
    ("ramp_cosmed.xlsx", "peak_vo2_ml_kg_min", 45.8),
    ("ramp_cosmed.xlsx", "peak_hr_bpm", 193),
    ("ramp_cosmed.xlsx", "peak_rer", 1.13),
    ("test_data_ET.json", "peak_vo2_ml_min", 4694),
    ("test_data_ET.json", "vt1_vo2_ml_min", 3150),
    ("test_data_ET.json", "vt2_vo2_ml_min", 3700),
    # VO2 at the two steps of the file's `domain` column.
    ("data_test.csv", "vt1_vo2_ml_min", 3346),
    ("data_test.csv", "vt2_vo2_ml_min", 4102),
)
STUDIES = (
    ("cpet-hf-ms", {}),
    ("cpet-hf-ms", {"inputs": ("cpet",)}),
    ("cpet-three-class", {}),
    ("cpet-three-class", {"inputs": ("cpet",)}),
)


def main() -> None:
    carts = data_folder() / "cpet-carts"
    print("| File | Value | Known | Found | Error |\n|---|---|---|---|---|")
    for name, feature, known in KNOWN:
        found = cpet.analyze(carts / name).features[feature]
        print(f"| `{name}` | `{feature}` | {known} | {found:.4g} | {found / known - 1:+.1%} |")

    marked = [cpet.read(each.source) for each in read_cohort("cpet-hf-ms").recordings]
    unmarked = [cpet.read(carts / name) for name in ("ramp_cosmed.xlsx", "step_cortex.xlsx", "test_data_ET.json")]
    print("\n| Binned to 15 s | Median change | Largest | Tests under 3% |\n|---|---|---|---|")
    pairs = [(cpet.analyze(test), cpet.analyze(cpet.binned(test, 15))) for test in marked + unmarked]
    for feature in ("peak_vo2_ml_min", "ve_vco2_slope"):
        moves = np.abs([coarse.features[feature] / fine.features[feature] - 1 for fine, coarse in pairs])
        print(f"| `{feature}` | {np.median(moves):.1%} | {moves.max():.1%} | {(moves < 0.03).sum()} of {len(moves)} |")

    print(
        "\n| The file has | Cut where Precordia ends the exercise | Cut at the operator's marker | No slope |\n"
        + "|---" * 4
        + "|"
    )
    for title, kept in {"markers": ("phase",), "a load": ("speed", "grade_percent"), "gases alone": ()}.items():
        moves = np.array([_moves_without_recovery(test, kept) for test in marked])
        refused = np.isnan(moves).any(axis=1)
        ours, operators = moves[~refused].T
        print(
            f"| {title} | largest {ours.max():.1%} | median {np.median(operators):.1%}, largest {operators.max():.1%} "
            f"| {refused.sum()} |"
        )

    cohorts = {name: _tests_of(name, target) for name, target in TARGETS.items()}
    leaks([*(test for rows in cohorts.values() for test in rows["cpet"]), *(each.test for each in marked_tests())])
    decisions(cohorts)

    print("\n| Cohort | Inputs | AUROC | Accuracy | Balanced accuracy |\n|---|---|---|---|---|")
    for cohort, settings in STUDIES:
        benches = (
            Bench.open(Request(seed=seed, runner=Runner(1)), cohort, (), (), **settings) for seed in range(N_SEEDS)
        )
        scores = [each.default(each.labels[0]).values(["auroc", "accuracy", "balanced_accuracy"]) for each in benches]
        means = " | ".join(f"{mean:.3f}" for mean in np.mean([list(each.values()) for each in scores], axis=0))
        print(f"| `{cohort}` | {'`--inputs cpet`' if settings else 'default'} | {means} |")


def leaks(tests: list[cpet.ExerciseTest]) -> None:
    """Each test with its gases lowered from 30, 60, 150 and 300 s before the end of its exercise."""
    print("\n| The file has | Leak | Unusable | Named | Missed, within 5% | Missed, and lower |\n" + "|---" * 6 + "|")
    sound = [cpet.analyze(test) for test in tests]
    for title, left_out in LEFT_OUT.items():
        files = [
            replace(test, columns={name: test[name] for name in test.columns if name not in left_out}) for test in tests
        ]
        for lost in (0, 0.1, 0.15, 0.25, 0.45):
            outcomes = [
                _outcome_of_leak(test, analysis, lost, before_s)
                for test, analysis in zip(files, sound, strict=True)
                for before_s in ((30, 60, 150, 300) if lost else (0,))
                if before_s < analysis.features["exercise_s"] - 45
            ]
            shares = " | ".join(f"{share:.0%}" for share in np.bincount(outcomes, minlength=4) / len(outcomes))
            print(f"| {title} | {lost:.0%} | {shares} |", flush=True)


def _outcome_of_leak(test: cpet.ExerciseTest, sound: cpet.ExerciseAnalysis, lost: float, before_s: float) -> int:
    kept = np.where(test.time_s > sound.basis.end_s - before_s, 1 - lost, 1)
    leaking = cpet.analyze(test.with_columns(**{gas: test[gas] * kept for gas in GASES}))
    is_close = leaking.features["peak_vo2_ml_min"] >= 0.95 * sound.features["peak_vo2_ml_min"]
    return 0 if not leaking.quality.usable else 1 if leaking.basis.leak else 2 if is_close else 3


def decisions(cohorts: dict[str, pd.DataFrame]) -> None:
    """Of models that saw the other half of `cpet-duke`. Every test is binned to that cart's 15 s."""
    answers = []
    for half in (0, 1):
        model = pc.run_study(cohorts["cpet-duke"][1 - half :: 2], "ill", repeats=1, jobs=1).model
        for name, rows in cohorts.items():
            new = _changed(rows[half::2], partial(cpet.binned, bin_s=15))
            given = [("as recorded", new), ("flow 5% too low", _changed(new, partial(with_gain_error, gain=0.95)))]
            given += [("stopped early", _changed(new[~new["ill"]], partial(_cut, share=share))) for share in STOPS]
            for title, part in given:
                alone = [part[start : start + MIN_BATCH - 1] for start in range(0, len(part), MIN_BATCH - 1)]
                predicted = pd.concat(model.predict(batch, jobs=1) for batch in alone)
                answers.append(predicted.assign(cohort=name, tests=title, ill=part["ill"].to_numpy()))
    joined = pd.concat(answers, ignore_index=True)
    print(pd.crosstab([joined["cohort"], joined["tests"], joined["ill"]], joined["decision"]))


def _changed(rows: pd.DataFrame, change: Callable[[cpet.ExerciseTest], cpet.ExerciseTest]) -> pd.DataFrame:
    return rows.assign(cpet=[*map(change, rows["cpet"])])


def _tests_of(name: str, target: str) -> pd.DataFrame:
    cohort = read_cohort(name)
    rows = cohort.visit_table.iloc[cohort.visits.of_row[list(cohort.recording_rows)]].reset_index(drop=True)
    rows = rows.rename(columns={"height_cm": "height", "weight_kg": "weight"})
    subjects = rows.filter(["age", "sex", "height", "weight"]).to_dict("records")
    tests = [cpet.read(each.source, **subject) for each, subject in zip(cohort.recordings, subjects, strict=True)]
    return pd.DataFrame({"patient": rows.index, "ill": rows[target].astype(int) > 0}).assign(cpet=tests)


def _cut(test: cpet.ExerciseTest, share: float) -> cpet.ExerciseTest:
    start_s, end_s = cpet.analyze(test).exercise.time_s[[0, -1]]
    return test.rows(test.time_s <= start_s + share * (end_s - start_s))


def _moves_without_recovery(test: cpet.ExerciseTest, kept: tuple[str, ...]) -> list[float]:
    """How far the default feature that moves most does so, for each of the two cuts."""
    bare = replace(test, columns={name: test[name] for name in ("time_s", *GASES, "hr_bpm", *kept)})
    stops = [cpet.analyze(each).phases.stop for each in (bare, test)]
    try:
        whole, *cut = (
            physiology(each, cpet.analyze(each)).values for each in (bare, *(bare.rows(slice(n)) for n in stops))
        )
    except UnusableRecordingError:
        return [np.nan, np.nan]
    return [float(np.nanmax(np.abs(each / whole - 1))) for each in cut]


if __name__ == "__main__":
    main()
