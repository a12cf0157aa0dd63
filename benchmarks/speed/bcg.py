"""A night of BCG, beside the script that the hypertension paper describes: SciPy's filters and a pandas loop."""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import butter, sosfiltfilt

from benchmarks.harness import Case, data_folder, precordia

RATE_HZ, DOZEE_HZ = 100, 226
PEER = "SciPy and a pandas loop"


def scripted_segments(values: np.ndarray) -> pd.DataFrame:
    """The paper's steps, written plainly. Its 50 Hz low-pass cannot be built at 100 Hz, and is left out."""
    series = pd.Series(sosfiltfilt(butter(4, 1, "highpass", fs=RATE_HZ, output="sos"), values))
    series = series[series <= series.mean() + 2 * series.std()]
    series = pd.Series(sosfiltfilt(butter(4, 0.5, "highpass", fs=RATE_HZ, output="sos"), series))
    series = (series - series.min()) / (series.max() - series.min())
    rows, length = [], 30 * RATE_HZ
    for start in range(0, len(series) - length + 1, length):
        part = series.iloc[start : start + length]
        q1, q3, high, low = part.quantile(0.25), part.quantile(0.75), part.max(), part.min()
        rows.append(
            [part.mean(), part.std(), part.median(), high, low, high - low, q3 - q1, q1, q3, part.kurt(), part.skew()]
        )
    return pd.DataFrame(rows)


def cases(scratch: Path) -> Iterator[Case]:
    from precordia import Signal, bcg

    night, short = (
        bcg.simulate(duration_s, RATE_HZ, gain=200, movements_per_hour=10) for duration_s in (8 * 3600, 240)
    )
    for size, signal in (("4 min at 100 Hz", short), ("8 h at 100 Hz", night)):

        def peer(signal=signal):
            return scripted_segments(signal.values)

        whole = signal is night
        yield Case(
            "BCG paper's filters and features",
            "Python",
            size,
            lambda s=signal: bcg.segment_statistics(s),
            peer,
            PEER,
            "5x" * whole,
        )
        yield Case(
            "BCG beats, breaths and shape",
            "Python",
            size,
            lambda s=signal: bcg.analyze(s),
            peer,
            f"{PEER} (no beats)",
            "0.5x" * whole,
        )
    # Real beats are weaker than simulated ones, and take a longer search.
    clips = sorted((data_folder() / "bcg-dozee" / "unlabelled").glob("*.csv"))[::7]
    beds = Signal(np.concatenate([np.resize(np.loadtxt(clip), 3600 * DOZEE_HZ) for clip in clips]), DOZEE_HZ)
    size = f"8 h of real beds at {DOZEE_HZ} Hz"
    yield Case("BCG beats, breaths and shape", "Python", size, lambda: bcg.analyze(beds))
    file = scratch / "night.csv"
    pd.Series(night.values + 2048).round().astype(int).to_csv(file, index=False, header=False)
    yield Case(
        "BCG beats, breaths and shape",
        "command",
        "8 h at 100 Hz",
        precordia("inspect", file, "--kind", "bcg", "--rate", RATE_HZ, "--json"),
        [sys.executable, "-m", "benchmarks.speed.bcg", str(file)],
        f"{PEER} (no beats)",
        "under 400 MB",
    )


if __name__ == "__main__":
    scripted_segments(pd.read_csv(sys.argv[1], header=None)[0].to_numpy(float))
