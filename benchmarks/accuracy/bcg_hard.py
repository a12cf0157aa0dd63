"""The BCG engine on weak signals, two sleepers, pumps and noise: python -m benchmarks.accuracy.bcg_hard

A weak copy is scored against the engine's own rates on the original, so this shows what noise and a slow mat cost,
and not accuracy against an ECG. The people are dealt alternately into two halves, and only the first guided the design.
"""

from collections import Counter, defaultdict

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.signal import resample_poly

import precordia as pc
from benchmarks.accuracy.bcg import whole_beat_share
from precordia.dsp.filters import band_limit

MAT_HZ, LEAST_USABLE_SHARE, FAR_OFF_BPM = 50, 0.8, 5
SECOND_SIZES, SEEDS = (0.3, 0.6, 1), range(13_000, 13_400)
OUTCOMES = ("Refused", "Doubt raised", "Right, no doubt", "Wrong, no doubt")
NOISE_BANDS_HZ = ((None, None), (1, 3), (2, 4), (3, 5), (4, 5), (4, 7), (6, 12), (None, 0.5), (None, 2), (None, 4))


def weak_copies(signal: pc.Signal, seed: int) -> dict[str, pc.Signal]:
    """At 50 Hz. Noise is sized against the heartbeat: the typical RMS at 1.5-20 Hz."""
    values = resample_poly(signal.values - signal.values.mean(), MAT_HZ, round(signal.rate_hz), padtype="line")
    white = np.random.default_rng(seed).normal(size=len(values))
    (cardiac, size), smooth = _heartbeat(values), band_limit(values, MAT_HZ, None, 4, 4)
    power = uniform_filter1d(np.abs(np.fft.rfft(cardiac.clip(-4 * size, 4 * size))) ** 2, len(values) // MAT_HZ)
    alike = np.fft.irfft(np.sqrt(power) * np.fft.rfft(white), len(values))
    drift = band_limit(white[::-1].cumsum(), MAT_HZ, 0.5, None)
    copies = {
        "nothing added": values,
        "white noise as large as the heartbeat": values + size * white,
        "white noise 1.7 times as large": values + 1.7 * size * white,
        "noise of the heartbeat's own colour, 0.8 as large": values + 0.8 * size * alike / alike.std(),
        "drift twice as large": values + 2 * size * drift / drift.std() + 0.3 * size * white,
        "rounded to steps three times as large": np.round(values / (3 * size)),
        "low-pass at 4 Hz, and noise 0.6 as large": smooth + 0.6 * _heartbeat(smooth)[1] * white,
    }
    return {name: pc.Signal(copy, MAT_HZ) for name, copy in copies.items()}


def _heartbeat(values: np.ndarray) -> tuple[np.ndarray, float]:
    cardiac = band_limit(values, MAT_HZ, 1.5, 20, 3)
    return cardiac, np.median(cardiac[: len(cardiac) // 100 * 100].reshape(-1, 100).std(axis=1))


def outcome(signal: pc.Signal, doubt: str, true_bpm: float = np.nan) -> str:
    night = pc.bcg.analyze(signal)
    rate = night.features["heart_rate_bpm"]
    right = abs(rate / true_bpm - 1) < 0.05
    return OUTCOMES[0 if np.isnan(rate) else 1 if doubt in night.doubts else 2 if right else 3]


def two_sleepers(first: np.ndarray, second: np.ndarray, size: float) -> pc.Signal:
    """The second heartbeat is `size` of the first."""
    near, far = (values[: min(len(first), len(second))] / _heartbeat(values)[1] for values in (first, second))
    return pc.Signal(near + size * far, MAT_HZ)


def beside_drift(signal: pc.Signal, seed: int) -> pc.Signal:
    """Drift in so narrow a band looks like breathing."""
    white = np.random.default_rng(seed).normal(size=len(signal.values) + 4000)
    drift = band_limit(white, signal.rate_hz, 0.18, 0.3)[2000:-2000]
    return pc.Signal(signal.values + 3 * drift / drift.std(), signal.rate_hz)


def beside_sleeper(signal: pc.Signal, sleeper: np.ndarray, seed: int) -> str:
    """The outcome with a pump about 2 to 15 times as large as the heartbeat."""
    values = resample_poly(sleeper / _heartbeat(sleeper)[1], round(signal.rate_hz), MAT_HZ)[: len(signal.values)]
    both = pc.Signal(values + (2, 5, 15)[seed % 3] * signal.values[: len(values)], signal.rate_hz)
    return outcome(both, "a pump's", pc.bcg.analyze(pc.Signal(values, signal.rate_hz)).features["heart_rate_bpm"])


def pump(seed: int) -> pc.Signal:
    """An empty bed with tones, knocks or a square wave at 36-200 a minute, in noise and perhaps drift."""
    rng = np.random.default_rng(seed)
    rate_hz, pump_hz = rng.choice([25, 50, 50, 100, 125, 226]), rng.uniform(0.6, 3.3)
    time_s = np.arange(rng.choice([15, 30, 60, 120, 300]) * rate_hz) / rate_hz
    wander = rng.choice([0, 0, 0, 0.002]) * np.sin(2 * np.pi * time_s / rng.uniform(20, 200))
    turns = pump_hz * np.cumsum(1 + wander) / rate_hz
    since_s = turns % 1 / pump_hz
    harmonics = range(1, rng.integers(2, 7))
    tones = sum(rng.uniform(0.2, 1) * np.sin(2 * np.pi * k * turns + rng.uniform(0, 6)) for k in harmonics)
    knocks = 3 * np.exp(-rng.uniform(6, 25) * since_s) * np.sin(2 * np.pi * rng.uniform(3, 11) * since_s)
    wave = (tones, tones, knocks, 2.0 * (turns % 1 < rng.uniform(0.2, 0.8)))[seed % 4]
    drift = rng.choice([0, 0, 0.3, 2]) * rng.normal(size=len(time_s)).cumsum() / np.sqrt(rate_hz)
    return pc.Signal(wave + drift + rng.choice([0.02, 0.1, 0.3, 0.6]) * rng.normal(size=len(time_s)), rate_hz)


def noise(seed: int) -> pc.Signal:
    rng = np.random.default_rng(seed)
    white = rng.normal(size=(2, rng.choice([12, 30, 60, 240]) * MAT_HZ))
    coloured = band_limit(white[0], MAT_HZ, *NOISE_BANDS_HZ[seed % len(NOISE_BANDS_HZ)], 3)
    return pc.Signal(coloured / coloured.std() + rng.choice([0.01, 0.1, 0.5]) * white[1], MAT_HZ)


def main() -> None:
    recordings = [recording for name in ("bcg-dozee", "bcg-hust") for recording in pc.read_cohort(name).recordings]
    people, errors = sorted({recording.patient for recording in recordings}), defaultdict(lambda: ([], []))
    sleepers, doubts = ({}, {}), Counter()
    for seed, recording in enumerate(recordings):
        signal = pc.read_signal(recording.source, "bcg", rate_hz=recording.rate_hz)
        night = pc.bcg.analyze(signal)
        doubts.update(night.doubts)
        if whole_beat_share(night) > LEAST_USABLE_SHARE:
            copies = weak_copies(signal, seed)
            half = people.index(recording.patient) % 2
            sleepers[half][recording.patient] = copies["nothing added"].values, night.features["heart_rate_bpm"]
            for name, copy in copies.items():
                apart = pc.bcg.analyze(copy).windows["heart_rate_bpm"] - night.windows["heart_rate_bpm"]
                scored = apart[night.windows["usable_share"] > LEAST_USABLE_SHARE].abs()
                errors[name][half].extend(scored)
    print("| At 50 Hz, with | Half | Windows | Answered | Mean error (bpm) | Over 5 bpm off |\n" + "|---" * 6 + "|")
    for name, halves in errors.items():
        for half, all_bpm in zip(("design", "held out"), map(np.array, halves), strict=True):
            given = all_bpm[~np.isnan(all_bpm)]
            figures = f"{len(given) / len(all_bpm):.0%} | {given.mean():.2f} | {np.mean(given > FAR_OFF_BPM):.1%}"
            print(f"| {name} | {half} | {len(all_bpm)} | {figures} |")
    print(f"\nDoubts raised on the {len(recordings)} recordings as they are: {dict(doubts)}")
    held_out = list(sleepers[1].values())
    pairs = [(first, held_out[number - apart][0]) for apart in (1, 2) for number, first in enumerate(held_out)]
    outcomes = {
        f"second sleeper of size {size}": [
            outcome(two_sleepers(first, second, size), "another sleeper's", true) for (first, true), second in pairs
        ]
        for size in SECOND_SIZES
    }
    beds = [(seed, held_out[seed % len(held_out)][0]) for seed in SEEDS]
    outcomes |= {
        "noise": [outcome(noise(seed), "") for seed in SEEDS],
        "pump": [outcome(pump(seed), "a pump's") for seed in SEEDS],
        "pump and drift": [outcome(beside_drift(pump(seed), seed), "a pump's") for seed in SEEDS],
        "pump and sleeper": [beside_sleeper(pump(seed), bed, seed) for seed, bed in beds],
    }
    print(f"\n| The bed holds | {' | '.join(OUTCOMES)} |\n" + "|---" * 5 + "|")
    for name, of_beds in outcomes.items():
        print(f"| {name} | {' | '.join(str(of_beds.count(kind)) for kind in OUTCOMES)} |")


if __name__ == "__main__":
    main()
