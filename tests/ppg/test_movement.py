"""A running wrist, with and without its accelerometer."""

import numpy as np
import pytest

from precordia import ppg
from precordia.core.recording import Recording
from precordia.core.signal import Signal
from precordia.ppg import movement
from precordia.ppg.shape import SHAPE_FEATURES
from precordia.report.inspection import inspection_page

RATE_HZ = 50
TIME_S = np.arange(240 * RATE_HZ) / RATE_HZ
NOISE = np.random.default_rng(0).normal(size=(5, len(TIME_S)))
TRUE_BPM = np.interp(TIME_S, (60, 240), (70, 150))
# A pulse of 60 a minute, read faster and faster.
PULSE = np.interp(
    TRUE_BPM.cumsum() / 60 / RATE_HZ,
    np.arange(50_000) / 100,
    ppg.simulate(500, 100, heart_rate_bpm=60, variability_ms=0).values,
)
STRIDE = 2 * np.pi * np.cumsum(83 + 2 * np.sin(TIME_S / 9)) / 60 / RATE_HZ
SWING, STEPS = (TIME_S > 60) * np.array([np.sin(STRIDE), np.sin(2 * STRIDE + 1)])
ACCELERATION_G = np.array([0.7 * SWING, 1 + STEPS, 0.3 * SWING - 0.2 * STEPS]) + 0.005 * NOISE[:3]
ARTEFACT = 1.5 * np.roll(STEPS, 4) + 0.8 * np.roll(SWING, 2)


def wrist(*channels, acceleration=ACCELERATION_G, motion_hz=RATE_HZ):
    motion = tuple(Signal(axis, motion_hz) for axis in acceleration)
    recording = Recording(tuple(Signal(values, RATE_HZ) for values in channels), motion)
    return recording, ppg.analyze(recording, window_s=8, step_s=2)


def errors_bpm(pulse):
    return np.abs(pulse.windows["heart_rate_bpm"] - np.interp(pulse.windows["start_s"] + 4, TIME_S, TRUE_BPM))


RECORDING, RUN = wrist(PULSE + ARTEFACT)


def test_the_rate_is_tracked_under_steps_larger_than_the_pulse():
    assert errors_bpm(RUN).notna().all()
    assert errors_bpm(RUN).mean() < 0.5
    assert RUN.features["heart_rate_bpm"] == pytest.approx(TRUE_BPM.mean(), abs=1)
    assert RUN.usable_share > 0.98
    assert "only the rate for 75%" in RUN.headline


def test_movement_gives_no_beats_shape_or_variability():
    running, resting = RUN.windows.query("start_s > 60"), RUN.windows.query("end_s < 58")
    assert running[["rmssd_ms", "irregularity", *SHAPE_FEATURES]].isna().all(axis=None)
    assert (running["moving_share"].min(), resting["moving_share"].max()) == pytest.approx((1, 0))
    assert resting["crest_time_ms"].notna().all()
    assert ppg.find_beats(RECORDING)["peak_s"].max() == RUN.beats["peak_s"].max() < 60
    assert [(span.reason, round(span.start_s)) for span in RUN.quality.spans] == [("movement", 59)]


def test_a_recording_that_only_moves_is_usable_for_its_rate():
    recording = RECORDING.between(70, 240)
    pulse = ppg.analyze(recording)
    assert pulse.features["heart_rate_bpm"] == pytest.approx(TRUE_BPM[70 * RATE_HZ :].mean(), abs=1)
    assert "moving" in pulse.unmeasured["rmssd_ms"]
    assert inspection_page("run", recording, pulse).count('class="figure"') == 2


@pytest.mark.parametrize(
    ("acceleration", "motion_hz"),
    [
        (9.81 * ACCELERATION_G, RATE_HZ),
        ((32_768 + 4096 * ACCELERATION_G).round(), RATE_HZ),
        (ACCELERATION_G - [[0], [1], [0]], RATE_HZ),
        (1000 * ACCELERATION_G[:, ::2], RATE_HZ / 2),
    ],
    ids=["m/s2", "unsigned counts", "gravity taken out", "mg at half the rate"],
)
def test_the_accelerometers_unit_and_rate_do_not_matter(acceleration, motion_hz):
    _, pulse = wrist(PULSE + ARTEFACT, acceleration=acceleration, motion_hz=motion_hz)
    assert pulse.movement.moving_s == pytest.approx(RUN.movement.moving_s, abs=0.5)
    assert errors_bpm(pulse).fillna(99).max() < 3


def test_a_second_channel_carries_the_rate_where_the_first_has_none():
    _, pulse = wrist(np.where(TIME_S < 60, PULSE, ARTEFACT + NOISE[3]), PULSE - ARTEFACT, np.full(len(TIME_S), np.nan))
    assert errors_bpm(pulse).fillna(99).mean() < 1


@pytest.mark.parametrize("rest", [NOISE[3], 0.1 * NOISE[3].cumsum(), 0 * TIME_S], ids=["hiss", "drift", "nothing"])
def test_steps_with_no_pulse_give_no_rate(rest):
    assert not wrist(ARTEFACT + 0.3 * rest + 0.05 * NOISE[4])[1].quality.usable


def test_no_rate_is_tracked_across_a_hole():
    _, pulse = wrist(np.where((TIME_S > 120) & (TIME_S < 150), np.nan, PULSE + ARTEFACT))
    assert pulse.windows.query("start_s > 118 and end_s < 152")["heart_rate_bpm"].isna().all()
    assert errors_bpm(pulse).max() < 3


def test_blocks_join_without_a_seam(monkeypatch):
    monkeypatch.setattr(movement, "BLOCK_S", 50)
    _, pulse = wrist(PULSE + ARTEFACT)
    assert pulse.movement.rate_bpm == pytest.approx(RUN.movement.rate_bpm, abs=0.3)
    assert pulse.movement.moving_s == pytest.approx(RUN.movement.moving_s)


@pytest.mark.parametrize(
    "acceleration",
    [ACCELERATION_G[:, :100], np.full((3, len(TIME_S)), np.nan), np.zeros((3, 0)), ACCELERATION_G[:1, :2]],
)
def test_an_accelerometer_that_stops_counts_as_none(acceleration):
    assert not (errors_bpm(wrist(PULSE + ARTEFACT, acceleration=acceleration)[1]) > 10).any()


@pytest.mark.parametrize(
    "acceleration",
    [
        np.where(TIME_S < 100, ACCELERATION_G, np.nan),
        np.where(TIME_S < 100, ACCELERATION_G, ACCELERATION_G[:, [100 * RATE_HZ]]),
        ACCELERATION_G[:, : 100 * RATE_HZ],
        np.repeat(ACCELERATION_G[:, ::RATE_HZ], RATE_HZ, axis=1),
        ACCELERATION_G[1:2],
    ],
    ids=["blank", "stuck", "ended", "held for a second", "one axis"],
)
def test_no_rate_is_tracked_where_the_accelerometer_cannot_show_the_steps(acceleration):
    _, pulse = wrist(PULSE + ARTEFACT, acceleration=acceleration)
    assert np.isnan(pulse.movement.rate_bpm[pulse.movement.time_s > 104]).all()
    assert errors_bpm(pulse).max() < 3
    assert any("three axes" in note for note in pulse.quality.notes) == (len(acceleration) == 1)


def test_beats_without_a_pulses_shape_assume_rest_unless_an_accelerometer_shows_it():
    wave = (np.sin(STRIDE) + 0.5 * NOISE[3])[: 15 * RATE_HZ]
    _, blind = wrist(wave, acceleration=())
    assert (blind.tone, blind.headline.startswith("usable ("), blind.to_dict()["assumes_rest"]) == ("mixed", True, True)
    assert blind.headline.endswith("in doubt unless the wearer was still")
    assert wrist(wave, acceleration=ACCELERATION_G[:, : len(wave)])[1].tone == "good"
    assert wrist(PULSE[: len(wave)], acceleration=())[1].tone == "good"


def test_without_an_accelerometer_steps_give_no_rate_and_the_rest_does():
    _, pulse = wrist(PULSE + ARTEFACT, acceleration=())
    assert pulse.windows.query("start_s > 60")["heart_rate_bpm"].isna().all()
    assert errors_bpm(pulse)[:20].max(skipna=False) < 1
    assert any("only an accelerometer" in note for note in pulse.quality.notes)
    assert pulse.tone == "mixed"


@pytest.mark.parametrize("duration_s", [6, 10, 20, 30])
def test_short_clips_of_a_run_give_no_wrong_rate_and_say_why(duration_s):
    starts_s = range(62, 190, 8)
    clips = [ppg.analyze(RECORDING.signal.between(start_s, start_s + duration_s)) for start_s in starts_s]
    true_bpm = np.interp(np.array(starts_s) + duration_s / 2, TIME_S, TRUE_BPM)
    assert not (np.abs([clip.features["heart_rate_bpm"] for clip in clips] - true_bpm) > 10).any()
    for clip in (clip for clip in clips if clip.quality.usable and np.isnan(clip.features["heart_rate_bpm"])):
        assert clip.tone == "mixed"
        assert "may be steps" in clip.headline
        assert "may be steps" in clip.unmeasured["rmssd_ms"]
        assert clip.windows["heart_rate_bpm"].isna().all()
        assert clip.beats["interval_ms"].isna().all()
