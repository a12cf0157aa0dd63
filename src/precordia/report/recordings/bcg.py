"""A night on a bed sensor: the whole signal, its rates by window, a few beats and the mean beat."""

import numpy as np
from markupsafe import Markup
from matplotlib.figure import Figure

from precordia.bcg import NightAnalysis
from precordia.bcg.conditioning import CARDIAC_BAND_HZ
from precordia.bcg.shape import TEMPLATE_TIMES_MS
from precordia.core.recording import Recording
from precordia.core.signal import Signal
from precordia.dsp.filters import band_by_fft
from precordia.dsp.gaps import bridged
from precordia.report.drawing import COLOURS, MUTED, drawing
from precordia.report.traces import draw_trace, time_axis

CLOSE_UP_S, LEAD_IN_S = 10, 0.3
RATES = {"heart_rate_bpm": "Heart rate (bpm)", "rmssd_ms": "RMSSD (ms)", "breaths_per_min": "Breaths (1/min)"}
# Each wave's time and height, as (feature, sign).
WAVES = {
    "H": (("hj_ms", -1), ("h_height", 1)),
    "I": (("ij_ms", -1), ("i_depth", -1)),
    "K": (("jk_ms", 1), ("k_depth", -1)),
    "L": (("jl_ms", 1), ("l_height", 1)),
}


def figures(recording: Signal | Recording, night: NightAnalysis) -> list[Markup]:
    signal = Recording.of(recording).signal
    if not night.quality.usable:
        return [_whole(signal, night)]
    return [_whole(signal, night), _rates(night), _beats(signal, night)]


@drawing(9.6, 2.6, "The whole recording, with the spans that were set aside")
def _whole(figure: Figure, signal: Signal, night: NightAnalysis) -> None:
    axes = figure.subplots()
    draw_trace(axes, signal, np.empty(0), night.quality.spans)
    axes.set_title("The recording")


@drawing(9.6, 3.8, "Heart rate, its variability and breathing rate by window")
def _rates(figure: Figure, night: NightAnalysis) -> None:
    middles = (night.windows["start_s"] + night.windows["end_s"]) / 2
    panels = figure.subplots(len(RATES), sharex=True)
    for axes, (column, label), colour in zip(panels, RATES.items(), COLOURS, strict=False):
        axes.plot(middles, night.windows[column], ".-", color=colour, linewidth=0.7, markersize=3)
        axes.set(ylabel=label)
        axes.ticklabel_format(useOffset=False)
    if (doubted := night.windows["in_doubt"]).any():
        panels[0].plot(middles[doubted], night.windows["heart_rate_bpm"][doubted], "x", color="black", label="in doubt")
        panels[0].legend()
    panels[0].set_title(f"By {night.window_s:g} s window")
    time_axis(panels[-1], night.start_time, 0, night.duration_s)


@drawing(9.6, 2.8, "Ten seconds of beats, and the mean beat")
def _beats(figure: Figure, signal: Signal, night: NightAnalysis) -> None:
    close_up, mean = figure.subplots(1, 2, width_ratios=(2.2, 1))
    peaks_s = night.beats["peak_s"].to_numpy()
    fullest_s = night.epochs["start_s"][night.epochs["usable_share"].idxmax()]
    first = max(0, int((peaks_s[np.searchsorted(peaks_s, fullest_s)] - LEAD_IN_S) * signal.rate_hz))
    raw = bridged(signal.values[first : first + round(CLOSE_UP_S * signal.rate_hz)]).astype(float)
    time_s = (first + np.arange(len(raw))) / signal.rate_hz
    flipped = night.polarity == "inverted"
    cardiac = band_by_fft(-raw if flipped else raw, signal.rate_hz, *CARDIAC_BAND_HZ)
    shown_s = peaks_s[(peaks_s > time_s[0]) & (peaks_s < time_s[-1])]
    close_up.plot(time_s, cardiac, linewidth=0.9)
    close_up.plot(shown_s, np.interp(shown_s, time_s, cardiac), "o", markersize=3.5)
    has_waves = not np.isnan(night.features["ij_ms"])
    close_up.set_title(
        f"{'J peaks' if has_waves else 'Beats'} in the fullest window, without breathing"
        + (", flipped" if flipped else "")
    )
    time_axis(close_up, night.start_time, time_s[0], time_s[-1])
    low, high = np.nanpercentile(night.epoch_templates, (10, 90), axis=0)
    mean.fill_between(TEMPLATE_TIMES_MS, low, high, color=MUTED, alpha=0.35, linewidth=0)
    mean.plot(TEMPLATE_TIMES_MS, night.template)
    marks = {wave: [sign * night.features[name] for name, sign in place] for wave, place in WAVES.items()}
    for wave, (time_ms, height) in (marks | {"J": [0, 1]}).items() if has_waves else ():
        mean.annotate(wave, (time_ms, height), (0, 4 if height > 0 else -10), textcoords="offset points", ha="center")
    mean.set(title="Mean beat, 10-90% band", xlabel=f"Time from {'J' if has_waves else 'the mark'} (ms)")
    mean.margins(y=0.12)
