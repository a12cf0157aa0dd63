"""The ECG reference on wrists, and signals of the wrong kind: python -m benchmarks.accuracy.reference"""

from dataclasses import replace

import numpy as np
import pandas as pd

import precordia as pc
from benchmarks.harness import data_folder
from precordia.dsp.resemblance import resembled_kind
from precordia.ppg.analysis import MISTIMED

DELAY_S = 0.7


def ppg_delayed(recording: pc.Recording) -> pc.ppg.PulseAnalysis:
    signal = recording.signal
    late = np.r_[np.full(round(DELAY_S * signal.rate_hz), np.nan), signal.values][: len(signal.values)]
    return pc.ppg.analyze(replace(recording, channels=(pc.Signal(late, signal.rate_hz),)))


def rmssd_beside_ecg(pulses: dict[str, pc.ppg.PulseAnalysis]) -> pd.DataFrame:
    """Both RMSSDs, in the clips whose beats match their R peaks and whose R-R intervals are all normal.

    The PPG's is NaN where it was withheld for timing error.
    """
    rows = {}
    for clip, pulse in pulses.items():
        if pulse.unmeasured.get("rmssd_ms", MISTIMED) != MISTIMED:
            continue
        if pulse.reference.sensitivity > 0.95 and pulse.reference.precision > 0.95:
            rr_ms = 1000 * np.diff(pulse.reference.pairs["r_peak_s"])
            if rr_ms.min() / np.median(rr_ms) > 0.75 and rr_ms.max() / np.median(rr_ms) < 1.3:
                rows[clip] = {"ppg": pulse.features["rmssd_ms"], "ecg": np.sqrt(np.mean(np.diff(rr_ms) ** 2))}
    return pd.DataFrame(rows).T


def rmssd_figures(rmssd: pd.DataFrame) -> dict[str, float]:
    given = rmssd.dropna()
    error_ms = given["ppg"] - given["ecg"]
    return {
        "clips": len(rmssd),
        "withheld": len(rmssd) - len(given),
        "median RMSSD": given["ppg"].median(),
        "the ECG's": given["ecg"].median(),
        "median error": error_ms.abs().median(),
        "over twice and 15 ms above": (error_ms > given["ecg"].clip(15)).sum(),
    }


def main() -> None:
    data = data_folder()
    clips = sorted((data / "ppg-aurora/clips").iterdir())
    wrists = [pc.read_recording(clip, "ppg", channel="optical", reference="ekg") for clip in clips]
    pulses = {clip.stem: pc.ppg.analyze(recording) for clip, recording in zip(clips, wrists, strict=True)}
    figures = pd.DataFrame([pulse.reference.figures for pulse in pulses.values()])
    print(f"{len(wrists)} clips of ppg-aurora\n{figures.describe(percentiles=[0.05, 0.5, 0.95]).round(2)}\n")
    late_ms = [ppg_delayed(recording).features["pulse_arrival_ms"] - 1000 * DELAY_S for recording in wrists]
    error_ms = (late_ms - figures["pulse_arrival_ms"]).dropna().abs()
    print(f"With the pulse {DELAY_S} s later, {len(error_ms)} keep a time, {(error_ms > 200).sum()} a beat off\n")
    rmssd = rmssd_beside_ecg(pulses)
    # The timing of beats was designed on the people with even numbers.
    people = rmssd.groupby(lambda clip: "held out" if int(clip[1:4]) % 2 else "design")
    print(pd.DataFrame({name: rmssd_figures(group) for name, group in people}).round(1), end="\n\n")
    beds = [source for name in ("bcg-dozee", "bcg-hust") for source in pc.read_cohort(name).recordings]
    chests = sorted((data / "ppg-wrist/signals").glob("DATA_*"))
    signals = {
        "beds": [pc.read_signal(bed.source, "bcg", rate_hz=bed.rate_hz) for bed in beds],
        "finger PPG": [pc.read_signal(file, "ppg", rate_hz=300) for file in data.glob("ppg-capnobase/*min.csv")],
        "wrist PPG": [recording.signal for recording in wrists],
        "chest ECG": [pc.Signal(pd.read_csv(file).filter(regex="(?i)ecg"), 125) for file in chests],
        "wrist ECG": [recording.reference for recording in wrists],
    }
    for name, group in signals.items():
        print(name, pd.Series([resembled_kind(signal) or "neither" for signal in group]).value_counts().to_dict())


if __name__ == "__main__":
    main()
