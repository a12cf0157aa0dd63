"""Simulated channels that several tests share."""

import numpy as np

from precordia import Signal

# Each of P, Q, R, S and T: its time from R, height and width.
ECG_WAVES = ((-0.16, 0.12, 0.025), (-0.03, -0.12, 0.008), (0, 1, 0.011), (0.03, -0.2, 0.008), (0.25, 0.3, 0.045))


def notched_pulse(feet_s, duration_s, rate_hz=250):
    """Its diastolic wave comes 380 ms after the foot at any heart rate, so a fast beat rises out of the one before."""
    since_s = (np.arange(round(duration_s * rate_hz)) / rate_hz - feet_s[:, None]).clip(0, 3)
    waves = (since_s / 0.12) ** 2 * np.exp(-since_s / 0.075) + 0.08 * np.exp(-(((since_s - 0.38) / 0.07) ** 2))
    return Signal(waves.sum(axis=0) + np.random.default_rng(0).normal(0, 0.001, waves.shape[1]), rate_hz)


def with_lost_packets(signal, packet_s, share, seed=0):
    packet = np.arange(len(signal.values)) // round(packet_s * signal.rate_hz)
    lost = np.random.default_rng(seed).random(packet[-1] + 1) < share
    return Signal(np.where(lost[packet], np.nan, signal.values), signal.rate_hz)


def ecg_of(r_peaks_s, duration_s, rate_hz=250):
    time_s = np.arange(round(duration_s * rate_hz)) / rate_hz
    from_r_s = time_s - r_peaks_s[np.searchsorted((r_peaks_s[1:] + r_peaks_s[:-1]) / 2, time_s)]
    values = sum(height * np.exp(-0.5 * ((from_r_s - at_s) / width_s) ** 2) for at_s, height, width_s in ECG_WAVES)
    wander = 0.3 * np.sin(2 * np.pi * 0.2 * time_s)
    return Signal(values + wander + np.random.default_rng(0).normal(0, 0.01, len(time_s)), rate_hz, "ecg")
