"""`python -m benchmarks.accuracy.audit_findings [--cohorts N]`: planted faults found, and false findings.

Cohorts are data frames that go through a study's own reading and preparation. No model is fitted, as none of the
findings turns on one. A cohort for `validate` is set against the sketch that a study of another would save.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import signal
from scipy.special import expit

import precordia as pc
from precordia import cpet, ppg
from precordia.core.runner import Runner
from precordia.modalities.registry import DEFAULT_RECIPE
from precordia.modalities.visit_data import VisitData
from precordia.study.audit import overlap
from precordia.study.audit.suspicions import suspicions
from precordia.study.prepare import prepare
from precordia.study.settings import Settings


def table(rng, n=200, prevalence=0.35):
    """A clinic's table with honest signal, three sites and values missing at random."""
    ill = rng.permutation(np.arange(n) < prevalence * n).astype(int)
    height, weight = rng.normal(168, 9, n).round(), rng.normal(76 + 4 * ill, 12).round()
    return pd.DataFrame(
        {
            "patient": [f"p{number}" for number in rng.permutation(n)],
            "site": rng.choice(["north", "south", "east"], n),
            "age": rng.normal(56 + 7 * ill, 11).clip(20, 95).round(),
            "sex": rng.choice(["F", "M"], n),
            "height": height,
            "weight": weight,
            "bmi": (weight / (height / 100) ** 2).round(1),
            "marker": np.where(rng.random(n) < 0.1, np.nan, rng.lognormal(0.5 * ill, 0.6).round(2)),
            "smoker": rng.random(n) < 0.2 + 0.15 * ill,
            "pain": rng.choice(["none", "mild", "severe"], n),
            **{f"lab{number}": rng.normal(10 + 0.3 * ill, 1).round(1) for number in range(6)},
            "ill": ill,
        }
    )


def coarse_table(rng):
    return table(rng, 400)[["age", "sex", "smoker", "pain", "ill"]]


def strong_predictors(rng):
    """A symptom that is right for 90% of patients, and a test with an AUROC of 0.95."""
    rows = table(rng)
    return rows.assign(symptom=rows["ill"] ^ (rng.random(len(rows)) < 0.1), test=rng.normal(2.33 * rows["ill"]))


def repeated_rows(rng):
    rows = table(rng)
    return pd.concat([rows, rows[:1].assign(patient="copy")]).sample(frac=1, random_state=rng)


def leaking_column(rng):
    rows = table(rng)
    return rows.assign(a=(rows["ill"] + rng.random(len(rows))).round(3))


def leaking_absence(rng):
    rows = table(rng)
    return rows.assign(a=np.where(rows["ill"], rng.normal(size=len(rows)), np.nan))


def leaking_rule(rule, rng):
    rows = table(rng)
    a, b, c = rng.lognormal(2, 0.3, (3, len(rows))).round(2)
    return rows.assign(**rule(a, b, c))


def any_of_three(a, b, c):
    return {"a": a > 9, "b": b > 9, "c": c > 9, "ill": (a > 9) | (b > 9) | (c > 9)}


def two_cuts(a, b, c):
    return {"a": a, "b": b, "ill": (a > 6.5) & (b < 8.5)}


def ratio(a, b, c):
    return {"a": a, "b": b, "ill": a / b > 1.1}


def total(a, b, c):
    return {"a": a, "b": b, "ill": a + b > 16}


def followed(rng, censoring, time="v1", n=300):
    """`ill` is an event that ends a follow-up: at a common limit with some dropouts, or on a closing date."""
    rows = honest_durations(rng, n)
    onset = rng.exponential(15 / np.exp((rows["age"] - 58) / 20 + 0.4 * rows["smoker"]))
    ends = {"limit": np.minimum(10, rng.exponential(40, n)), "closing": rng.uniform(3, 10, n)}[censoring]
    return rows.assign(**{time: np.ceil(365 * np.minimum(onset, ends))}, ill=(onset < ends).astype(int))


def honest_durations(rng, n=200):
    """Times that are known at the visit, and measurements that stop at a ceiling or start at zero."""
    rows = table(rng, n)
    ill = rows["ill"]
    diabetes = rng.random(n) < 0.3 + 0.2 * ill
    return rows.assign(
        diabetes=diabetes,
        diabetes_years=(diabetes * rng.gamma(2, 4 + ill)).round(),
        qt_time=rng.normal(400 + 12 * ill, 25).round(),
        exercise_time=rng.normal(9 - 1.5 * ill, 2.5).clip(1, 12).round(1),
        filtration=rng.normal(85 - 14 * ill, 20).clip(5, 90).round(),
        active_hours=rng.exponential(5 - 2 * ill).round(1),
        years_since_diagnosis=rng.uniform(0, 20 - 5 * ill).round(1),
    )


def discharge_code(rng, wrong=0.04):
    rows = table(rng)
    is_coded = rows["ill"] ^ rng.permutation(np.arange(len(rows)) < wrong * len(rows))
    return rows.assign(a=np.where(is_coded, "I25", "R07"))


def stent(rng):
    rows = table(rng)
    return rows.assign(a=rows["ill"] * (rng.random(len(rows)) < 0.85))


def code_and_stent(rng):
    rows = discharge_code(rng, 0.07)
    return rows.assign(b=rows["ill"] * (rng.random(len(rows)) < 0.6))


def treatments(rng):
    """Three drugs, each taken by 78% of cases and 15% of the others."""
    rows = table(rng)
    return rows.assign(**{name: rng.random(len(rows)) < 0.15 + 0.63 * rows["ill"] for name in "abc"})


def signs(rng, names="abcd"):
    """Flags that are each about as telling as the signs of the Cleveland cohort."""
    rows = table(rng)
    return rows.assign(**{name: rng.random(len(rows)) < 0.22 + 0.45 * rows["ill"] for name in names})


def dated(rng, n=200):
    """Visit dates that say nothing, birth dates, and chest pain as telling as in the Z-Alizadeh Sani cohort."""
    rows = table(rng, n)
    seen = pd.Timestamp("2016-01-01") + pd.to_timedelta(rng.integers(8 * 365, size=n), "D")
    born = seen - pd.to_timedelta(rows["age"].to_numpy() * 365, "D")
    typical = rng.random(n) < 0.11 + 0.6 * rows["ill"]
    return rows.assign(seen=seen.strftime("%Y-%m-%d"), d2=born.strftime("%d/%m/%Y"), typical_pain=typical)


def changed_assay(rng, n=300):
    """From 2020 the assay reads higher and the clinic sees more disease. Nothing else predicts it."""
    rows = dated(rng, n)
    is_late = rows["seen"] >= "2020"
    return rows.assign(assay=rng.normal(10 + 3 * is_late), ill=(rng.random(n) < 0.2 + 0.45 * is_late).astype(int))


def mostly(ill, rng):
    """True for 80% of the ill and 20% of the others."""
    return (ill ^ (rng.random(len(ill)) < 0.2)).astype(bool)


def site_shortcut(rng):
    rows = table(rng)
    return rows.assign(site=np.where(mostly(rows["ill"], rng), "west", rows["site"]))


def missing_shortcut(rng):
    rows = table(rng)
    return rows.assign(lab0=rows["lab0"].mask(mostly(rows["ill"], rng)))


def ids_in_batches(rng):
    rows = table(rng)
    return rows.assign(patient=np.argsort(np.argsort(mostly(rows["ill"], rng), kind="stable")))


def drifting_rows(rng):
    rows = table(rng)
    return rows.assign(ill=rng.random(len(rows)) < expit(np.linspace(-2, 2, len(rows))))


def own_folds(rng):
    return table(rng).assign(fold=rng.integers(5, size=200))


def divided_people(rng):
    """Three people have a second row, with other values, in another fold."""
    rows = own_folds(rng)
    return pd.concat([rows, rows[:3].assign(lab0=rng.normal(10, 1, 3).round(1), fold=(rows["fold"][:3] + 1) % 5)])


def divided_copy(rng):
    rows = own_folds(rng)
    return pd.concat([rows, rows[:1].assign(patient="copy", fold=(rows["fold"][0] + 1) % 5)])


def recordings(rng, rate_hz=(100, 100), duration_s=(6, 6), gain=(1, 1)):
    """60 PPG clips with honest signal. Each setting has one value for most controls and one for most cases."""
    rows = table(rng, 60, 0.5)[["patient", "age", "sex", "ill"]]
    clips = []
    for ill, device in zip(rows["ill"], mostly(rows["ill"], rng).astype(int), strict=True):
        heart = {"heart_rate_bpm": rng.uniform(55, 90), "stiffness": rng.uniform(0.1, 0.7) + 0.2 * ill}
        clip = ppg.simulate(duration_s[device], rate_hz[device], **heart, seed=int(rng.integers(2**31)))
        clips.append(pc.Signal(clip.values * gain[device] * rng.lognormal(0, 0.15), clip.rate_hz))
    return rows.assign(ppg=clips)


def copied_recordings(rng):
    """Five patients hold another's clip: as it was, rescaled, shifted, overlapping by half, and rounded."""
    rows = recordings(rng)
    clips = [clip.values for clip in rows["ppg"]]
    longer = ppg.simulate(9, 100, seed=int(rng.integers(2**31))).values
    clips[3] = longer[:600]
    clips[5:10] = clips[0], 40 - 3.7 * clips[1], clips[2][rng.integers(1, 100) :], longer[300:], (97 * clips[4]).round()
    return rows.assign(ppg=[pc.Signal(clip, 100) for clip in clips])


def filtered_copies(rng):
    """Four patients hold another's clip: resampled up, resampled down, low-passed, and band-passed with a delay."""
    rows = recordings(rng)
    clips = [clip.values for clip in rows["ppg"]]
    low, band = (signal.butter(2, *kind, fs=100, output="sos") for kind in ((8, "low"), ((0.5, 10), "band")))
    copies = [
        pc.Signal(signal.resample_poly(clips[0], 5, 4, padtype="line"), 125),
        pc.Signal(np.interp(np.arange(0, 600, 100 / 64), np.arange(600), clips[1]), 64),
        pc.Signal(signal.sosfiltfilt(low, clips[2]), 100),
        pc.Signal(signal.sosfilt(band, clips[3] - clips[3][0]), 100),
    ]
    return rows.assign(ppg=[*rows["ppg"][:-4], *copies])


def recovery_shortcut(rng):
    rows = table(rng, 44, 0.5)[["patient", "age", "sex", "height", "weight", "ill"]]
    lengths_s = rng.normal(70 + 50 * rows["ill"], 20).clip(20)
    tests = [cpet.simulate(1500, exercise_s=480, recovery_s=own, seed=int(rng.integers(2**31))) for own in lengths_s]
    return rows.assign(cpet=tests)


@dataclass(frozen=True)
class Kind:
    """`expected` is the findings that a cohort should give, a leak with its columns."""

    name: str
    make: Callable
    expected: tuple[str, ...] = ()
    split: str | None = None
    # For a validation: the share of its patients who trained the model, and how its table was rounded.
    overlap: float | None = None
    decimals: int | dict[str, int] = 9


ACQUISITION, ORDER, OVERLAP = ("acquisition-shortcut",), ("order-shortcut",), ("training-overlap",)
DRUGS = ("aspirin", "beta_blocker", "on_statin", "ramipril")
BY_COLUMN = ("label-leak", "follow-up-input", "dominant-input")
KINDS = (
    Kind("clean table", table),
    Kind("clean table of four coarse columns", coarse_table),
    Kind("clean table with strong honest predictors", strong_predictors),
    Kind("clean table with dates and a telling symptom", dated),
    Kind("clean table with durations and ceilings", honest_durations),
    Kind("clean table with four telling signs", signs),
    Kind("clean PPG", recordings),
    Kind("clean folds of one's own", own_folds, split="fold"),
    Kind("clean validation", table, overlap=0),
    Kind("clean validation of four coarse columns", coarse_table, overlap=0),
    Kind("five copied recordings, all found", copied_recordings, ("duplicate-recording",) * 5),
    Kind("four resampled or filtered copies, all found", filtered_copies, ("duplicate-recording",) * 4),
    Kind("one repeated row", repeated_rows, ("duplicate-row",)),
    Kind("leak: one column", leaking_column, ("label-leak a",)),
    Kind("leak: whether a column is filled in", leaking_absence, ("label-leak a",)),
    Kind("leak: any of three flags", partial(leaking_rule, any_of_three), ("label-leak a b c",)),
    Kind("leak: cuts on two columns", partial(leaking_rule, two_cuts), ("label-leak a b",)),
    Kind("leak: a ratio", partial(leaking_rule, ratio), ("label-leak a b",)),
    Kind("leak: a sum", partial(leaking_rule, total), ("label-leak a b",)),
    Kind("follow-up: unnamed, to a common limit", partial(followed, censoring="limit"), ("follow-up-input v1",)),
    Kind("follow-up: unnamed, to a closing date", partial(followed, censoring="closing"), ("follow-up-input v1",)),
    Kind("dominant: a code that is wrong for 4%", discharge_code, ("dominant-input a",)),
    Kind("dominant: a flag of 85% of cases", stent, ("dominant-input a",)),
    Kind("dominant: a code wrong for 7% beside a flag of 60%", code_and_stent, ("dominant-input a b",)),
    Kind("dominant: three treatments together", treatments, ("dominant-input a b c",)),
    Kind(
        "dominant: weaker flags named as treatments",
        partial(signs, names=DRUGS),
        (f"dominant-input {' '.join(DRUGS)}",),
    ),
    Kind("drift: assay and case mix change together", changed_assay, ("time-drift",)),
    Kind("split: three people in two folds", divided_people, ("patient-divided",), "fold"),
    Kind("split: a copied row in two folds", divided_copy, ("duplicate-row", "patient-divided"), "fold"),
    Kind("overlap: every patient", table, OVERLAP, overlap=1),
    Kind("overlap: a third", table, OVERLAP, overlap=1 / 3),
    Kind("overlap: a tenth", table, OVERLAP, overlap=0.1),
    Kind("overlap: half, with decimals rounded off", table, OVERLAP, overlap=0.5, decimals=0),
    Kind("overlap: half, with weight to 10 kg", table, OVERLAP, overlap=0.5, decimals={"weight": -1}),
    Kind("overlap: two thirds of the recordings", recordings, OVERLAP, overlap=2 / 3),
    Kind("shortcut: site", site_shortcut, ACQUISITION),
    Kind("shortcut: missing values", missing_shortcut, ACQUISITION),
    Kind("shortcut: sampling rate", partial(recordings, rate_hz=(100, 125)), ACQUISITION),
    Kind("shortcut: duration", partial(recordings, duration_s=(5, 7)), ACQUISITION),
    Kind("shortcut: gain", partial(recordings, gain=(1, 3)), ACQUISITION),
    Kind("shortcut: CPET recovery length", recovery_shortcut, ACQUISITION),
    Kind("order: ids in two batches", ids_in_batches, ORDER),
    Kind("order: a drift along the rows", drifting_rows, ORDER),
    Kind("12 events", partial(table, n=120, prevalence=0.1), ("few-events",)),
)


def _prepared(rows: pd.DataFrame, seed: int, split: str | None = None):
    return prepare(pc.read_cohort(rows), Settings(targets=("ill",), seed=seed, split=split), Runner(1))


def validation_findings(kind: Kind, rng, seed: int) -> list[str]:
    old, new = kind.make(rng), kind.make(rng)
    trained, n_old = _prepared(old, seed), round(kind.overlap * len(old))
    rows = pd.concat([old[:n_old], new[n_old:]]).sample(frac=1, random_state=rng).assign(patient=range(len(old)))
    data = VisitData.gather(
        pc.read_cohort(rows.round(kind.decimals)), {"ppg": [DEFAULT_RECIPE]} if "ppg" in rows else {}, Runner(1)
    )
    matched = overlap.training_sketch(trained).overlap(trained.intake.observe(data), *[np.arange(len(rows))] * 2)
    return ["training-overlap"] if matched.p_value <= overlap.FALSE_ALARM else []


def findings(kind: Kind, seed: int) -> list[str]:
    rng = np.random.default_rng([seed, len(kind.name)])
    if kind.overlap is not None:
        return validation_findings(kind, rng, seed)
    prepared = _prepared(kind.make(rng), seed, kind.split)
    suspected = suspicions(prepared, prepared.labels[0])
    flags = {
        "acquisition-shortcut": suspected.facts,
        "order-shortcut": suspected.ordering,
        "time-drift": suspected.drift,
        "few-events": suspected.few_events,
    }
    return [
        " ".join([finding.code, *sorted(finding.columns)]) if finding.code in BY_COLUMN else finding.code
        for finding in (*prepared.findings, *suspected.inputs)
    ] + [code for code, flag in flags.items() if flag]


def _is_planted(finding: str, kind: Kind) -> bool:
    return any(set(finding.split()) <= set(expected.split()) for expected in kind.expected)


class Rates(NamedTuple):
    """The shares of cohorts in which all that was planted is found, some of it, and anything else."""

    whole: float
    part: float
    false: float


def measure(kind: Kind, seeds: range) -> Rates:
    found = [findings(kind, seed) for seed in seeds]
    planted = [tuple(finding for finding in each if _is_planted(finding, kind)) for each in found]
    return Rates(
        float(np.mean([each == kind.expected for each in planted])),
        float(np.mean([bool(each) for each in planted])),
        float(np.mean([len(each) > len(own) for each, own in zip(found, planted, strict=True)])),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", type=int, default=200)
    parser.add_argument("--only", default="", help="run only kinds whose name holds this text")
    arguments = parser.parse_args()
    print("| Cohort | Fault found | At least in part | Any false finding |\n|---|--:|--:|--:|")
    for kind in (kind for kind in KINDS if arguments.only in kind.name):
        whole, part, false = measure(kind, range(arguments.cohorts))
        found = f"{whole:.1%} | {part:.1%}" if kind.expected else "|"
        print(f"| {kind.name} | {found} | {false:.1%} |", flush=True)


if __name__ == "__main__":
    main()
