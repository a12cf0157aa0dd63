"""Accuracy floors on public recordings."""

import numpy as np
import pytest

from benchmarks.accuracy import ppg_engine, ppg_movement, ppg_rhythm
from precordia import ppg
from precordia.io.waveform import read_signal


def test_capnobase_beats(real_data):
    errors, outside_artefacts, marked = ppg_engine.capnobase_errors(real_data, ppg_engine.our_peaks)
    assert marked == 9675
    assert errors <= 18
    assert outside_artefacts <= 2


def test_phone_camera_heart_rate(real_data):
    errors = np.abs(ppg_engine.welltory_errors(real_data, ppg_engine.our_heart_rate))
    assert errors.mean() <= 0.7
    assert errors.max() < 2


def test_ppg_bp_clips_and_their_fiducials(real_data):
    pulses = {name: ppg.analyze(clip) for name, clip in ppg_engine.ppg_bp_clips(real_data).items()}
    assert sum(map(ppg_engine.is_complete, pulses.values())) >= 645
    assert not any(pulse.inverted for pulse in pulses.values())
    errors_ms = ppg_engine.fiducial_errors_ms(real_data, pulses)
    assert errors_ms["peak"].count() >= 217
    assert (errors_ms.mean() < 6.2).all()


@pytest.mark.parametrize(
    ("name", "rate_hz", "inverted", "heart_rate_bpm"),
    [
        ("heartpy/data.csv", 100, False, 58.9),
        ("heartpy/data2.csv", None, False, 62.4),
        ("polar/Polar_Sense_PPG.txt", None, True, 52.1),
    ],
)
def test_polarity_and_rate_of_other_sensors(real_data, name, rate_hz, inverted, heart_rate_bpm):
    pulse = ppg.analyze(read_signal(real_data / "ppg-formats" / name, "ppg", rate_hz=rate_hz))
    assert pulse.inverted == inverted
    assert pulse.features["heart_rate_bpm"] == pytest.approx(heart_rate_bpm, abs=1)


@pytest.mark.parametrize(("prefix", "most_bpm"), [("DATA", 1.1), ("BAMI1", 1.8)])
def test_running_wrists(real_data, prefix, most_bpm):
    pairs = list(ppg_movement.recordings(real_data, prefix, stride=3))
    tracked, blind = (np.vstack([ppg_movement.errors_bpm(*pair, motion) for pair in pairs])[:, 0] for motion in (1, 0))
    assert np.isnan(tracked).mean() < 0.05
    assert np.nanmean(tracked) < most_bpm
    for errors in (tracked, blind):
        assert np.sum(errors > ppg_movement.WRONG_BPM) <= 0.03 * np.sum(~np.isnan(errors))


def test_irregular_rhythms_are_not_refused(real_data):
    paths = sorted((real_data / "ppg-rhythm" / "clips").glob("*.npy"))[::5]
    assert np.mean([ppg_rhythm.clip_facts(path)["refused"] for path in paths]) < 0.01


def test_bed_recordings_are_no_ppg(real_data):
    paths = sorted((real_data / "bcg-dozee" / "labelled").glob("*/1*.csv"))
    assert ["BCG" in ppg.analyze(read_signal(path, "bcg", rate_hz=226)).headline for path in paths] == [True] * 6


@pytest.mark.parametrize(("length_s", "most_share"), [(60, 0.05), (30, 0.08), (10, 0.08)])
def test_a_running_wrist_cut_into_pieces_seldom_gives_a_wrong_rate(real_data, length_s, most_share):
    pairs = [pair for prefix in ("DATA", "BAMI1") for pair in ppg_movement.recordings(real_data, prefix, stride=3)]
    errors_bpm = np.concatenate([ppg_movement.piecewise_errors_bpm(*pair, length_s) for pair in pairs])
    given, unqualified = np.sum(errors_bpm > ppg_movement.WRONG_BPM, axis=0) / np.sum(errors_bpm >= 0, axis=0)
    assert given < most_share
    assert unqualified < most_share / 2
