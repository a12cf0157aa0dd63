"""The BCG engine on real bed recordings: python -m benchmarks.accuracy.bcg

The labels of `bcg-dozee` come from its vendor's algorithm, so these figures are agreement and not accuracy.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.signal import resample_poly

import precordia as pc
from benchmarks.harness import data_folder
from precordia.core.runner import Runner
from precordia.datasets.simulated_bcg import simulated_bcg_cohort
from precordia.papers.bench import Bench
from precordia.papers.recipes.bcg_hypertension import FOREST, coin_flip_rows
from precordia.papers.request import Request

RATE_HZ, EPOCH_S, TOLERANCE_S = 226, 30, 0.05
POOR = "Subject54"
# The vendor gives 31-37 breaths a minute here, and the heart rate swings with the breath at 17.
DOUBLED_BREATHS = "Subject39_1526591202"


@dataclass(frozen=True)
class Agreement:
    """Each error is NaN in a labelled epoch for which Precordia gives no value."""

    heart_errors_bpm: np.ndarray
    breath_errors: np.ndarray
    found_false_missed: np.ndarray


def agreement(night: Path) -> Agreement:
    start_s = int(night.name.partition("_")[2])
    ours = pc.bcg.analyze(pc.Signal(np.loadtxt(night / f"{start_s}.csv"), RATE_HZ))
    errors = []
    for file, column in (("heartrates.csv", "heart_rate_bpm"), ("breathrates.csv", "breaths_per_min")):
        theirs = np.loadtxt(night / file, delimiter=",")[:, 1]
        errors.append(np.abs(ours.windows[column].to_numpy() - theirs)[theirs > 0])
    marked_s, peaks_s = np.loadtxt(night / "jpeaks.csv") - start_s, ours.beats["peak_s"].to_numpy()
    epochs = [marked_s[marked_s // EPOCH_S == epoch] for epoch in np.unique(marked_s // EPOCH_S)]
    if night.name == DOUBLED_BREATHS:
        errors[1] = np.empty(0)
    return Agreement(*errors, np.sum([_beat_counts(own, peaks_s) for own in epochs if len(own) > 2], axis=0))


def _beat_counts(marked_s: np.ndarray, peaks_s: np.ndarray) -> tuple[int, int, int]:
    """At the epoch's best constant lag. A beat in a gap of the vendor's list is not counted as false."""
    unbroken = np.diff(marked_s) < 1.5 * np.median(np.diff(marked_s))
    counts = []
    for lag_s in np.arange(-0.5, 0.5, 0.01):
        shifted_s = (
            peaks_s[(peaks_s - lag_s > marked_s[0] - TOLERANCE_S) & (peaks_s - lag_s < marked_s[-1] + TOLERANCE_S)]
            - lag_s
        )
        near = np.abs(shifted_s[:, None] - marked_s) <= TOLERANCE_S
        judged = unbroken[np.searchsorted(marked_s, shifted_s).clip(1, len(unbroken)) - 1]
        found = int(near.any(axis=0).sum())
        counts.append((found, int((judged & ~near.any(axis=1)).sum()), len(marked_s) - found))
    return max(counts, key=lambda each: (each[0], -each[1]))


def pooled(nights: list[Agreement]) -> dict[str, float]:
    heart, breath = (
        np.concatenate(each) for each in zip(*((n.heart_errors_bpm, n.breath_errors) for n in nights), strict=True)
    )
    found, false, missed = sum(night.found_false_missed for night in nights)
    return {
        "heart rate error (bpm)": np.nanmean(heart),
        "epochs with a heart rate": np.mean(~np.isnan(heart)),
        "beat F1": 2 * found / (2 * found + false + missed),
        "breathing error (1/min)": np.nanmean(breath),
        "epochs with a breathing rate": np.mean(~np.isnan(breath)),
    }


def changed_rate_ratios(signal: pc.Signal, heart_rate_bpm: float) -> dict[str, float]:
    """The heart rate of altered copies, as a share of what it should be."""
    slow = resample_poly(signal.values - signal.values.mean(), 50, round(signal.rate_hz))
    copies = {
        "resampled to 50 Hz": (pc.Signal(slow, 50), heart_rate_bpm),
        "slowed to 0.75 of its speed": (pc.Signal(signal.values, 0.75 * signal.rate_hz), 0.75 * heart_rate_bpm),
        "sped up to 120 bpm": (pc.Signal(signal.values, signal.rate_hz * 120 / heart_rate_bpm), 120),
    }
    return {name: pc.bcg.analyze(copy).features["heart_rate_bpm"] / true for name, (copy, true) in copies.items()}


def whole_beat_share(night: pc.bcg.NightAnalysis) -> float:
    """Of the time in bed."""
    windows = night.windows
    return min(windows["usable_share"] @ (windows["end_s"] - windows["start_s"]) / night.features["in_bed_s"], 1.0)


def main() -> None:
    nights = {night.name: agreement(night) for night in sorted((data_folder() / "bcg-dozee/labelled").iterdir())}
    everyone, good = pooled(list(nights.values())), pooled([own for name, own in nights.items() if POOR not in name])
    print(f"| Agreement with the vendor | All six | Without {POOR} |\n|---|---|---|")
    for name, value in everyone.items():
        print(f"| {name} | {value:.2f} | {good[name]:.2f} |")

    recordings = [recording for name in ("bcg-dozee", "bcg-hust") for recording in pc.read_cohort(name).recordings]
    looked = [pc.inspect(recording.source, "bcg", rate_hz=recording.rate_hz) for recording in recordings]
    usable = [each for each in looked if each.analysis.quality.usable]
    cover = np.mean([whole_beat_share(each.analysis) for each in usable])
    print(f"\n{len(usable)} of {len(looked)} recordings are usable, and whole beats cover {cover:.0%} of those.\n")
    ratios = [changed_rate_ratios(each.data, each.analysis.features["heart_rate_bpm"]) for each in usable]
    print("| Copy | Within 5% | 5-25% off | Further off | Refused |\n|---|---|---|---|---|")
    for name in ratios[0]:
        off = np.abs(np.array([each[name] for each in ratios]) - 1)
        counts = (off <= 0.05, (off > 0.05) & (off <= 0.25), off > 0.25, np.isnan(off))
        print(f"| {name} | {' | '.join(str(each.sum()) for each in counts)} |")

    bench = Bench.open(Request(quick=True, runner=Runner(1)), "bcg-dozee", (), [FOREST])
    print("\n| Mean of 20 draws of coin-flip labels on bcg-dozee | Paper's protocol | By patient |\n|---|---|---|")
    for row in coin_flip_rows(bench, FOREST, 20):
        print(f"| {row.metric} | {row.paper_protocol:.2f} | {row.by_patient:.2f} |")

    print("\n| Simulated cohort of 64, default model | AUROC by patient, for five seeds |\n|---|---|")
    for effect in (1, 0):
        cohorts = (simulated_bcg_cohort(effect=effect, duration_s=60, seed=seed) for seed in range(5))
        results = (pc.run_study(cohort, repeats=1, jobs=1).to_dict()["targets"]["hypertension"] for cohort in cohorts)
        areas = ", ".join(f"{result['model']['auroc']['value']:.2f}" for result in results)
        print(f"| effect {effect} | {areas} |")


if __name__ == "__main__":
    main()
