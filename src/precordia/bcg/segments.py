"""The preprocessing and segment statistics of the BCG hypertension paper, quirks included.

Nothing else in Precordia treats a signal this way: deleting the high samples removes the J peaks and breaks the
time axis, and movement is kept.
"""

import numpy as np
import pandas as pd

from precordia.bcg.conditioning import at_working_rate
from precordia.bcg.scan import WINDOW_S
from precordia.core.arrays import Floats
from precordia.core.recording import Recording
from precordia.core.signal import Signal
from precordia.dsp.filters import band_by_fft
from precordia.dsp.gaps import bridged
from precordia.dsp.windows import STATISTICS, window_statistics

HIGH_PASS_HZ, BASELINE_HZ, ORDER = 1.0, 0.5, 4
ANOMALY_SD = 2


def segment_statistics(signal: Signal | Recording) -> pd.DataFrame:
    """A row for each whole 30 s segment of the preprocessed signal, or one row if it holds none.

    Parameters
    ----------
    signal
        A BCG.

    Examples
    --------
    >>> len(segment_statistics(pc.bcg.simulate(100, 100)))
    3
    """
    values, rate_hz = preprocess(Recording.of(signal).signal)
    length = min(round(WINDOW_S * rate_hz), len(values))
    if length < 4:
        return pd.DataFrame(columns=STATISTICS, dtype=float)
    rows = values[: len(values) // length * length].reshape(-1, length)
    return pd.DataFrame(window_statistics(rows), columns=STATISTICS)


def preprocess(signal: Signal) -> tuple[Floats, float]:
    """The signal filtered, without its anomalies, levelled and scaled from 0 to 1; and its rate.

    The paper's low-pass is at 50 Hz, which at its 100 Hz does nothing. For other rates, resampling to 100 Hz is
    that low-pass.
    """
    values = bridged(signal.values)
    if not len(values):
        return values, signal.rate_hz
    # The offset goes first, as float32 would lose a small signal beside it.
    values = np.subtract(values, values[0], out=np.empty(len(values), np.float32), casting="same_kind")
    values, rate_hz = at_working_rate(values, signal.rate_hz)
    values = band_by_fft(values, rate_hz, HIGH_PASS_HZ, None, ORDER)
    values = band_by_fft(values[values <= values.mean() + ANOMALY_SD * values.std()], rate_hz, BASELINE_HZ, None, ORDER)
    values -= values.min()
    values /= values.max() or 1
    return values, rate_hz
