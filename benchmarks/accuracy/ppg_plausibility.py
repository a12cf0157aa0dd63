"""`python -m benchmarks.accuracy.ppg_plausibility`: fits the weights of `ppg.plausibility`, and counts their cost."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import butter, sosfilt
from sklearn.linear_model import LogisticRegression

from benchmarks.accuracy.ppg_movement import RATES_HZ, WRONG_BPM, recordings
from benchmarks.harness import data_folder
from precordia import Signal, ppg, read_signal
from precordia.dsp.blocks import blocks
from precordia.dsp.filters import band_limit
from precordia.ppg.block_beats import like_beats
from precordia.ppg.plausibility import unclear_frames
from precordia.ppg.trace import NO_STRETCHES, trace_of

RESTING = ("ppg-fourwave", "ppg-icu", "ppg-aurora", "ppg-rhythm")
LENGTHS_S = (2.1, 4, 10)
# The corners and order of the filters that users apply, and the corners of those in sensors.
BANDS = ((0.5, 4, 2), (0.5, 5, 4), (0.5, 8, 2), (0.7, 3, 2), (0.8, 2.5, 4), (0.5, 3, 4))
HIGH_PASSES_HZ = (0.5, 0.8)
# Every third recording or person is left out of the fit.
HELD_OUT, N_NOISES = 3, 900


def sources(data: Path) -> Iterator[tuple[str, int, Signal, float]]:
    """Ten seconds each: its set, its person, its signal, and the ECG's rate if it is from a treadmill."""
    for prefix in RATES_HZ:
        for number, (recording, truth_bpm) in enumerate(recordings(data, prefix)):
            for frame in range(0, len(truth_bpm) - 1, 5):
                signal = recording.channels[frame % len(recording.channels)].between(2 * frame, 2 * frame + 10)
                yield "treadmill", number, signal, truth_bpm[frame : frame + 2].mean()
    for name in RESTING:
        table = pd.read_csv(data / name / "cohort.csv")
        for number, (person, row) in enumerate(
            zip(table.iloc[:, 0].factorize()[0], table.to_dict("records"), strict=True)
        ):
            signal = read_signal(
                data / name / row["ppg"], "ppg", rate_hz=row.get("ppg_rate_hz"), channel=row.get("ppg_channel")
            )
            yield "tachycardia" if row.get("rhythm") in ("SVT", "VT") else name, person, signal.between(0, 10), np.nan
            if signal.duration_s > 16:
                yield "filtered", person, _filtered(signal, number).between(4, 14), np.nan
    rng = np.random.default_rng(0)
    for number in range(N_NOISES):
        noise = band_limit(rng.normal(size=2000), 100, *BANDS[number % len(BANDS)])[500:1500]
        yield "noise", number // len(BANDS), Signal(noise, 100), np.nan


def _filtered(signal: Signal, number: int) -> Signal:
    """So that the regressions do not learn that a narrow band, or one sensor's shape, means no pulse."""
    values = signal.values.astype(float) - signal.values[0]
    if number % 2:
        return replace(signal, values=band_limit(values, signal.rate_hz, *BANDS[number // 2 % 3]))
    sections = butter(2, HIGH_PASSES_HZ[number // 2 % 2], "highpass", fs=signal.rate_hz, output="sos")
    return replace(signal, values=sosfilt(sections, values))


def unchecked(signal: Signal) -> dict[str, object]:
    """The rate of the beats before the regressions judge them, and the signs that they are judged by."""
    trace = trace_of(signal, blocks(len(signal.values), signal.rate_hz, 60, 0)[0], NO_STRETCHES, as_released=False)
    trace = trace.flipped() if trace.votes.sum() < 0 else trace
    beats = like_beats(trace)
    if not beats.covered:
        return {}
    frames = unclear_frames(trace, beats.u, beats.quality)
    return {
        "counted_bpm": 60 * trace.rate_hz * beats.follows.sum() / beats.covered,
        "signs": frames and frames.signs[0],
    }


def answer(signal: Signal) -> dict[str, object]:
    pulse = ppg.analyze(signal)
    return {"usable": pulse.quality.usable, "rate_bpm": pulse.features["heart_rate_bpm"], "doubt": pulse.assumes_rest}


def main() -> None:
    table = pd.DataFrame(
        {"set": name, "length_s": length_s, "held_out": person % HELD_OUT == 1, "truth_bpm": truth_bpm}
        | unchecked(clip := signal.between(0, length_s))
        | answer(clip)
        for number, (name, person, signal, truth_bpm) in enumerate(sources(data_folder()))
        for length_s in (LENGTHS_S[number % 2], LENGTHS_S[-1])
    )
    fitted = table[table["signs"].notna() & ~table["held_out"]]
    resting = ~fitted["set"].isin(["treadmill", "noise"])
    # A running wrist whose rate happens to be right teaches nothing: its steps may be at that rate.
    for fault in (fitted["set"] == "noise", (fitted["counted_bpm"] - fitted["truth_bpm"]).abs() > WRONG_BPM):
        rows = fault | resting
        model = LogisticRegression(C=20, max_iter=2000).fit(np.vstack(fitted["signs"][rows].tolist()), fault[rows])
        print("Weights:", np.append(model.intercept_, model.coef_).round(1).tolist())
    table["with_beats"], table["rated"] = table["counted_bpm"].notna(), table["rate_bpm"].notna()
    table["wrong"] = (table["rate_bpm"] - table["truth_bpm"]).abs() > WRONG_BPM
    table["unqualified"], table["wrong_unqualified"] = (
        table["rated"] & ~table["doubt"],
        table["wrong"] & ~table["doubt"],
    )
    counts = ["clips", "with_beats", "usable", "rated", "wrong", "unqualified", "wrong_unqualified"]
    for rows in (table, table[table["held_out"]]):
        print(rows.assign(clips=1).groupby(["length_s", "set"])[counts].sum().to_string())


if __name__ == "__main__":
    main()
