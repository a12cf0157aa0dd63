"""PPG models on other devices: who is refused alone, how well the rest are ranked, and what recalibration mends."""

import numpy as np
import pandas as pd
import scipy.signal
from sklearn.metrics import roc_auc_score

import precordia as pc
from benchmarks.harness import data_folder
from precordia.core.splits import patient_splits
from precordia.evaluation.shift import MIN_BATCH
from precordia.modalities.registry import modality_of

TARGET = "sbp>=120"
DEMOGRAPHICS = ["age", "sex", "height", "weight"]
N_LONE, N_LABELLED, N_DRAWS = 100, 40, 8


def recordings(cohort, prefix):
    """A row for each recording, which it holds as a signal."""
    rows = cohort.visit_table.iloc[cohort.visits.of_row[list(cohort.recording_rows)]].reset_index(drop=True)
    rows = rows.rename(columns={"height_cm": "height", "weight_kg": "weight"}).reindex(
        columns=[*DEMOGRAPHICS, "sbp", "dbp"]
    )
    return rows.assign(
        patient=[f"{prefix} {source.patient}" for source in cohort.recordings],
        ppg=[modality_of("ppg").read(source).signal for source in cohort.recordings],
    )


def from_folder(name, step=1, **reading):
    table = pd.read_csv(data_folder() / name / "cohort.csv")[::step]
    table = table.assign(ppg=[str(data_folder() / name / path) for path in table["ppg"]], **reading)
    return recordings(pc.read_cohort(table), name)


def study(rows, inputs=("ppg", *DEMOGRAPHICS), **settings):
    return pc.run_study(rows, TARGET, inputs=list(inputs), repeats=1, **settings)


def alone(model, rows):
    """The forced answers for the recordings that can be analysed, in batches too small to be judged as batches."""
    rows = rows.assign(patient=range(len(rows)), age=rows["age"].fillna(55))
    batches = [rows[start : start + MIN_BATCH - 1] for start in range(0, len(rows), MIN_BATCH - 1)]
    answers = pd.concat(model.predict(batch, accept_shift=True) for batch in batches)
    return answers.assign(is_high=rows["sbp"].to_numpy() >= 120).query("decision != 'refused'")


def report_alone(name, given, answers):
    is_refused = answers["reason"].str.contains("despite this: shift")
    is_doubted = answers["reason"].str.contains("may come from another device") & ~is_refused
    decided = answers["decision"].isin(["positive", "negative"])
    is_wrong = decided & ((answers["decision"] == "positive") != answers["is_high"])
    wrong = [f"{is_wrong[rows].sum()} of {decided[rows].sum()}" for rows in (is_doubted, ~is_doubted & ~is_refused)]
    shares = f"{is_refused.mean():.1%} | {is_doubted.mean():.1%}"
    print(f"| `{name}` | {given} | {len(answers)} | {shares} | {' | '.join(wrong)} |", flush=True)


def disguised(rows, rate_hz, duration_s):
    """Resampled, and cut to start after the resampler's first half second."""

    def resampled(signal):
        values = signal.between(0, duration_s + 2.9).values
        values = scipy.signal.resample_poly(values, rate_hz, round(signal.rate_hz), padtype="mean")
        return pc.Signal(values[rate_hz // 2 :][: round(duration_s * rate_hz)], rate_hz)

    return rows.assign(ppg=[*map(resampled, rows["ppg"])])


def auroc(model, rows):
    answers = model.predict(rows, accept_shift=True).dropna(subset="probability").set_index("patient")
    return roc_auc_score(rows.groupby("patient")["sbp"].first()[answers.index] >= 120, answers["probability"])


def refusals(name, rows, others, duration_s):
    """Three models, each on two thirds of the patients. The first is given the others, disguised."""
    patients, rate_hz = pd.factorize(rows["patient"])[0], round(rows["ppg"][0].rate_hz)
    splits = patient_splits(patients, np.zeros_like(patients), 3, 0)
    models = [study(rows.iloc[train], ["ppg"], model="linear", all_visits=True).model for train, _ in splits]
    held_out = [alone(model, rows.iloc[test]) for model, (_, test) in zip(models, splits, strict=True)]
    report_alone(name, "its own, held out", pd.concat(held_out))
    for other, given in others.items():
        if other != name:
            lone = disguised(given.sample(N_LONE, random_state=0), rate_hz, duration_s)
            report_alone(name, f"`{other}`", alone(models[0], lone))


def transfers(name, trained_on, others):
    plain, portable = (study(trained_on, portable=flag) for flag in (False, True))
    scores = [result.targets[TARGET].model["auroc"].value for result in (plain, portable)]
    baseline = plain.targets[TARGET].baselines["demographics"]["auroc"].value
    print(f"| {name} | itself, cross-validated | {scores[0]:.2f} | {scores[1]:.2f} | {baseline:.2f} |")
    for other, rows in others.items():
        moved = pc.validate(portable.model, rows).targets[TARGET]
        figures = auroc(plain.model, rows), moved.model["auroc"].value, moved.baselines["demographics"]["auroc"].value
        print(f"| {name} | {other} | {figures[0]:.2f} | {figures[1]:.2f} | {figures[2]:.2f} |", flush=True)
    return plain.model, portable.model


def recalibrations(name, model, rows):
    figures, n_answering = [], 0
    for seed in range(N_DRAWS):
        is_labelled = rows["patient"].isin(rows["patient"].drop_duplicates().sample(N_LABELLED, random_state=seed))
        labelled, rest = rows[is_labelled], rows[~is_labelled]
        adjusted = pc.validate(model, labelled, recalibrate=True).model
        models = model, adjusted, study(labelled, DEMOGRAPHICS, model="linear").model
        figures.append([auroc(scored, rest) for scored in models])
        n_answering += adjusted.predict(rest[:10])["probability"].notna().any()
    means, worst = np.mean(figures, axis=0), min(adjusted - baseline for _, adjusted, baseline in figures)
    print("| {} | {:.2f} | {:.2f} | {:.2f} | {:+.2f} | {} |".format(name, *means, worst, n_answering), flush=True)


def main():
    home, icu = recordings(pc.read_cohort("ppg-bp"), "ppg-bp"), from_folder("ppg-icu")
    red, infrared = (from_folder("ppg-fourwave", ppg_channel=channel) for channel in ("ppg_660nm", "ppg_940nm"))
    fourwave = {"`ppg-fourwave`, 660 nm": red, "`ppg-fourwave`, 940 nm": infrared}
    # It has no pressures, and any label serves to train a model that knows its device.
    rhythm = from_folder("ppg-rhythm", 5)
    rhythm = rhythm.assign(sbp=np.resize([110, 130], len(rhythm)), visit=range(len(rhythm)))
    cohorts = {"ppg-bp": home, "ppg-fourwave": red, "ppg-icu": icu, "ppg-rhythm": rhythm}
    wrist = from_folder("ppg-aurora", patient=lambda table: table.index, visit=1)
    others = {"ppg-fourwave": red, "ppg-icu": icu, "ppg-aurora": wrist}
    print("| Model of | Given | Recordings | Refused | Doubted | Doubted: wrong | Passed: wrong |")
    print("|---" * 7 + "|")
    for name, rows in cohorts.items():
        refusals(name, rows, others, 2.1 if name == "ppg-bp" else 10)

    print("\n| Trained on | Scored on | Default | `--portable` | Demographics alone |\n|---|---|--:|--:|--:|")
    from_home, _ = transfers("`ppg-bp`", home, fourwave)
    from_red, _ = transfers("`ppg-fourwave`, 660 nm", red, {"`ppg-bp`": home})
    transfers("`ppg-fourwave`, 940 nm", infrared, {"`ppg-bp`": home})
    plain, portable = transfers("both", pd.concat([home, red], ignore_index=True), {})
    icu = icu.assign(age=55, sex="male")
    print(f"| both | `ppg-icu`, which has no demographics | {auroc(plain, icu):.2f} | {auroc(portable, icu):.2f} | |")

    print("\n| Default model | Unchanged | Recalibrated | Demographics | Worst difference | Draws that answer |")
    print("|---|--:|--:|--:|--:|--:|")
    recalibrations("`ppg-bp` on `ppg-fourwave`", from_home, red)
    recalibrations("`ppg-fourwave` on `ppg-bp`", from_red, home)
    shuffled = red.assign(ppg=red["ppg"].sample(frac=1, random_state=0).to_numpy())
    recalibrations("`ppg-bp` on `ppg-fourwave`, with the pulses shuffled among people", from_home, shuffled)


if __name__ == "__main__":
    main()
