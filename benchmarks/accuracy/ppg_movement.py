"""`python -m benchmarks.accuracy.ppg_movement`: the heart rate of running wrists in 8 s windows, against the ECG's."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import data_folder
from precordia import ppg
from precordia.core.arrays import Floats
from precordia.core.recording import Recording
from precordia.io.waveform import read_recording

RATES_HZ = {"DATA": 125, "BAMI1": 50}
WRONG_BPM = 10


def recordings(data: Path, prefix: str, stride: int = 1) -> Iterator[tuple[Recording, Floats]]:
    """Each recording of one set, with the ECG's rate in its windows."""
    for path in sorted((data / "ppg-wrist" / "signals").glob(f"{prefix}_*.csv"))[::stride]:
        truth_bpm = pd.read_csv(data / "ppg-wrist" / "bpm" / path.name)["bpm"].to_numpy()
        yield read_recording(path, "ppg", rate_hz=RATES_HZ[prefix]), truth_bpm


def errors_bpm(recording: Recording, truth_bpm: Floats, with_motion: bool) -> Floats:
    """(window, any rate or one that is not qualified), and NaN where there is none."""
    given = Recording(recording.channels, recording.motion if with_motion else ())
    pulse = ppg.analyze(given, window_s=8, step_s=2)
    errors = np.abs(pulse.windows["heart_rate_bpm"].reindex(range(len(truth_bpm))).to_numpy() - truth_bpm)
    return np.column_stack([errors, errors * (np.nan if pulse.assumes_rest else 1)])


def piecewise_errors_bpm(recording: Recording, truth_bpm: Floats, length_s: int) -> Floats:
    """Without the accelerometer, and with each piece as a recording of its own, on each channel in turn."""
    pieces = enumerate(range(0, 2 * len(truth_bpm) - length_s, length_s))
    return np.concatenate(
        [
            errors_bpm(
                Recording.of(recording.channels[number % len(recording.channels)].between(start_s, start_s + length_s)),
                truth_bpm[start_s // 2 :][: length_s // 2 - 3],
                with_motion=False,
            )
            for number, start_s in pieces
        ]
    )


def main() -> None:
    print(
        "| Set | Accelerometer | Windows | Answered | Mean error (bpm) | Of those, off by over 10 | If not in doubt |"
    )
    print("|---|---|--:|--:|--:|--:|--:|")
    for prefix in RATES_HZ:
        pairs = list(recordings(data_folder(), prefix))
        for label, measure in (
            ("yes", partial(errors_bpm, with_motion=True)),
            ("no", partial(errors_bpm, with_motion=False)),
            *(
                (f"no, {length_s} s at a time", partial(piecewise_errors_bpm, length_s=length_s))
                for length_s in (60, 30)
            ),
        ):
            errors = np.concatenate([measure(*pair) for pair in pairs])
            given, unqualified = (column[~np.isnan(column)] for column in errors.T)
            print(
                f"| `{prefix}_*` | {label} | {len(errors):,} | {len(given) / len(errors):.1%} "
                f"| {given.mean():.2f} | {np.mean(given > WRONG_BPM):.1%} | {np.mean(unqualified > WRONG_BPM):.1%} |"
            )


if __name__ == "__main__":
    main()
