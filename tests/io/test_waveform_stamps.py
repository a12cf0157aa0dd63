"""Time stamps as devices write them: rounded, shared by packets, late, or with samples lost."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from precordia.core.errors import ChoiceNeededError, InputError
from precordia.io.contents import BLOCK_SAMPLES
from precordia.io.timeline import Survey, evenly_sampled
from precordia.io.waveform import read_signal
from precordia.ppg import analyze, simulate


def wave(time_s):
    return np.sin(2 * np.pi * 1.1 * time_s) + 0.4 * np.sin(2 * np.pi * 2.2 * time_s)


def rebuilt(stamps_s, values):
    survey = Survey("clip", time_of_day=True)
    for block in np.array_split(stamps_s, 7):
        survey.add(block)
    timeline = survey.timeline()
    return timeline.rate_hz, *evenly_sampled(values, timeline, timeline.rate_hz)


def written(folder, header, stamps):
    path = folder / "clip.csv"
    path.write_text("\n".join([header, *(f"{stamp},{np.sin(row / 9):.4f}" for row, stamp in enumerate(stamps))]) + "\n")
    return path


@pytest.mark.parametrize("rate_hz", [25, 29.97, 62.4725, 125, 300, 800, 1000, 2048])
def test_stamps_rounded_to_milliseconds_give_the_rate_and_move_nothing(rate_hz):
    time_s = np.arange(round(20 * rate_hz)) / rate_hz
    found_hz, values, _ = rebuilt(time_s.round(3), wave(time_s))
    assert found_hz == pytest.approx(rate_hz, rel=1e-5)
    assert np.array_equal(values, wave(time_s))


@pytest.mark.parametrize("jitter_s", [0, 0.004, 0.02])
@pytest.mark.parametrize("stamped", ["first", "last", "only first"])
@pytest.mark.parametrize("packet", [10, 25, 100])
def test_a_lost_packet_is_a_gap_of_its_own_length(packet, stamped, jitter_s):
    time_s = np.arange(6000) / 100
    arrivals_s = time_s[packet - 1 if stamped == "last" else 0 :: packet]
    stamps_s = np.repeat(arrivals_s + np.random.default_rng(packet).uniform(0, jitter_s, len(arrivals_s)), packet)
    if stamped == "only first":
        stamps_s[np.arange(6000) % packet > 0] = np.nan
    kept = np.arange(6000) // packet != 2500 // packet
    rate_hz, values, notes = rebuilt(stamps_s[kept], wave(time_s)[kept])
    assert rate_hz == pytest.approx(100, rel=3e-4)
    assert np.array_equal(values, np.where(kept, wave(time_s), np.nan), equal_nan=True)
    assert any(f"{packet} lost samples" in note for note in notes)


@pytest.mark.parametrize("stamped", ["first", "last"])
def test_packets_of_unequal_size_lose_nothing(stamped):
    sizes = np.random.default_rng(0).integers(5, 40, 200)
    time_s = np.arange(sizes.sum()) / 50
    rows = np.cumsum(sizes) - (1 if stamped == "last" else sizes)
    rate_hz, values, _ = rebuilt(np.repeat(time_s[rows], sizes), wave(time_s))
    assert rate_hz == pytest.approx(50, rel=1e-4)
    assert np.array_equal(values, wave(time_s))


@pytest.mark.parametrize("jitter_samples", [0.1, 0.3, 1, 3])
@pytest.mark.parametrize("law", ["normal", "exponential"])
def test_jitter_is_not_taken_for_loss_and_does_not_hide_one(law, jitter_samples):
    time_s = np.arange(6000) / 100
    stamps_s = time_s + getattr(np.random.default_rng(1), law)(size=6000) * jitter_samples / 100
    rate_hz, values, _ = rebuilt(stamps_s, wave(time_s))
    assert rate_hz == pytest.approx(100, rel=2e-4)
    assert np.array_equal(values, wave(time_s))
    kept = (time_s < 30) | (time_s >= 30.5)
    _, values, _ = rebuilt(stamps_s[kept], wave(time_s)[kept])
    assert np.isnan(values).sum() == pytest.approx(50, abs=jitter_samples)


@pytest.mark.parametrize("burst_step_s", [0, 0.001])
def test_a_stall_that_is_caught_up_is_no_loss(burst_step_s):
    time_s = np.arange(3000) / 100
    stamps_s = np.where(time_s >= 10, np.maximum(time_s, 10.4 + burst_step_s * (np.arange(3000) - 1000)), time_s)
    _, values, _ = rebuilt(stamps_s, wave(time_s))
    assert np.array_equal(values, wave(time_s))


def test_frequent_losses_are_told_from_packets_stamped_on_arrival():
    rows = np.arange(3000)
    kept = rows % 50 < 30
    rate_hz, values, _ = rebuilt(rows[kept] / 100, wave(rows / 100)[kept])
    assert (rate_hz, np.isnan(values).tolist()) == (100, (~kept[:-20]).tolist())
    rate_hz, values, _ = rebuilt(rows // 20 * 0.2 + rows % 20 * 1e-4, wave(rows / 100))
    assert rate_hz == pytest.approx(100, rel=1e-3)
    assert np.array_equal(values, wave(rows / 100))


def test_a_clock_of_whole_seconds_gives_the_rate():
    time_s = 0.63 + np.arange(5000) / 125
    rate_hz, values, _ = rebuilt(np.floor(time_s), wave(time_s))
    assert rate_hz == pytest.approx(125, rel=1e-4)
    assert np.array_equal(values, wave(time_s))


def test_a_camera_that_slows_down_keeps_the_true_time():
    time_s = np.r_[np.arange(900) / 30, 30 + np.arange(720) / 24]
    rate_hz, values, notes = rebuilt(time_s, wave(time_s))
    assert len(values) / rate_hz == pytest.approx(60, abs=0.1)
    assert np.abs(values - wave(np.arange(len(values)) / rate_hz))[30:-30].mean() < 0.03
    assert any("resampled" in note for note in notes)


@given(st.sets(st.integers(2, 996), max_size=60), st.sampled_from([29.97, 64, 125]))
def test_any_dropped_samples_come_back_as_gaps_in_place(dropped, rate_hz):
    time_s = np.arange(1000) / rate_hz
    kept = ~np.isin(np.arange(1000), list(dropped))
    found_hz, values, _ = rebuilt(time_s.round(3)[kept], wave(time_s)[kept])
    assert found_hz == pytest.approx(rate_hz, rel=1e-4)
    assert np.array_equal(values, np.where(kept, wave(time_s), np.nan), equal_nan=True)


def test_a_camera_that_drops_every_fifth_frame_or_so_keeps_its_rate():
    time_s = np.arange(2000) / 30
    kept = np.r_[True, np.random.default_rng(0).random(1998) > 0.2, True]
    rate_hz, values, _ = rebuilt(time_s.round(3)[kept], wave(time_s)[kept])
    assert rate_hz == pytest.approx(30, rel=1e-5)
    assert np.array_equal(np.isnan(values), ~kept)


def test_losses_at_the_edges_of_blocks_count_once():
    time_s = np.arange(300_000) / 125
    kept = np.ones(len(time_s), bool)
    kept[BLOCK_SAMPLES : BLOCK_SAMPLES + 20 : 2] = kept[2 * BLOCK_SAMPLES + 10 : 2 * BLOCK_SAMPLES + 900] = False
    rate_hz, values, _ = rebuilt((time_s[kept] + 85_000) % 86_400, wave(time_s)[kept])
    assert rate_hz == 125
    assert np.array_equal(np.isnan(values), ~kept)


def test_long_even_stamps_that_drift_slowly_keep_the_true_time():
    rows = np.arange(200_000)
    time_s = rows / 100 * (1 + 5e-9 * rows)
    rate_hz, values, _ = rebuilt(time_s, wave(time_s))
    assert np.abs(values - wave(np.arange(len(values)) / rate_hz))[5:-5].max() < 0.01


def test_a_pause_longer_than_the_recording_is_kept():
    time_s = np.r_[np.arange(500), 360_000 + np.arange(500)] / 100
    rate_hz, values, _ = rebuilt(time_s, wave(time_s))
    assert (rate_hz, len(values)) == (100, 360_500)


ROWS = np.arange(500)
MOMENTS = (np.datetime64("2024-02-29T23:59:58") + ROWS * np.timedelta64(8, "ms")).astype(object)


@pytest.mark.parametrize(
    ("header", "stamps"),
    [
        ("time", ROWS * 0.008),
        ("time", ROWS * 8),
        ("time", ROWS * 8000),
        ("time", ROWS * 8_000_000),
        ("Time (min)", ROWS * 0.008 / 60),
        ("t [µs]", ROWS * 8000),
        ("x", 1_714_813_776 + ROWS * 0.008),
        ("x", 1_714_813_776_000 + ROWS * 8),
        ("x", 1_714_813_776_000_000_000 + ROWS * 8_000_000),
        ("time", 45_351.5 + ROWS * 0.008 / 86_400),
        *[
            ("when", [moment.strftime(spelling) for moment in MOMENTS])
            for spelling in (
                "%Y-%m-%dT%H:%M:%S.%f+01:00",
                "%Y-%m-%d %H:%M:%S.%f",
                "%d.%m.%Y %H:%M:%S.%f",
                "%m/%d/%Y %I:%M:%S.%f %p",
                "%d-%b-%Y %H:%M:%S:%f",
                "'[%H:%M:%S.%f %d/%m/%Y]'",
                "%H:%M:%S.%f",
                "%M:%S.%f",
            )
        ],
    ],
    ids=lambda value: value if isinstance(value, str) else str(value[1]),
)
def test_every_spelling_of_time_gives_the_same_signal(tmp_path, header, stamps):
    signal = read_signal(written(tmp_path, f"{header},ppg", stamps), "ppg")
    assert signal.rate_hz == pytest.approx(125, rel=1e-6)
    assert signal.values == pytest.approx(np.sin(ROWS / 9), abs=1e-4)


@pytest.mark.parametrize("header", ["time", "sample", ""])
def test_a_column_that_may_count_samples_gives_no_rate_but_shows_losses(tmp_path, header):
    path = written(tmp_path, f"{header},ppg", np.delete(ROWS, [100, 101]))
    with pytest.raises(ChoiceNeededError) as asked:
        read_signal(path, "ppg")
    assert asked.value.problem.remedy.setting == "rate_hz"
    signal = read_signal(path, "ppg", rate_hz=62.4725)
    assert (signal.rate_hz, np.flatnonzero(np.isnan(signal.values)).tolist()) == (62.4725, [100, 101])


@pytest.mark.parametrize("header", ["time", "time_ms"])
@pytest.mark.parametrize("declared_hz", [100, 128, 1000])
def test_a_declared_rate_that_the_stamps_contradict_stops_and_shows_both(tmp_path, header, declared_hz):
    with pytest.raises(ChoiceNeededError, match=f"{declared_hz} Hz was declared.* 125 Hz") as asked:
        read_signal(written(tmp_path, f"{header},ppg", ROWS * 8), "ppg", rate_hz=declared_hz)
    assert (asked.value.setting, asked.value.choices) == ("rate_hz", ("125",))


def test_a_nominal_rate_gives_way_to_the_measured_one(tmp_path):
    path = written(tmp_path, "time_s,ppg", ROWS / 54.75)
    assert read_signal(path, "ppg", rate_hz=55).rate_hz == pytest.approx(54.75)


@pytest.mark.parametrize(
    ("stamps", "message"),
    [
        (np.r_[ROWS, ROWS] * 8, "sample 501: time goes back by 3.99 s"),
        (np.r_[ROWS * 8, 10**12], "gaps add up to"),
        (ROWS[::-1] * 8, "Sort the rows"),
        (ROWS * 1000, "not a waveform"),
    ],
)
def test_stamps_that_cannot_be_one_recording_are_refused(tmp_path, stamps, message):
    with pytest.raises(InputError, match=message):
        read_signal(written(tmp_path, "time_ms,ppg", stamps), "ppg", rate_hz=125 if stamps[0] else None)


@pytest.mark.parametrize("kept", [1000, 1_000_000])
def test_a_polled_sensors_samples_go_to_their_stamps_however_long_the_file(tmp_path, monkeypatch, kept):
    monkeypatch.setattr("precordia.io.timeline.KEPT_STAMPS", kept)
    monkeypatch.setattr("precordia.io.formats.text.columns.BLOCK_BYTES", 10_000)
    stamps_s = (np.arange(6000) + np.random.default_rng(0).uniform(-0.4, 0.4, 6000)) / 50
    np.savetxt(tmp_path / "clip.csv", np.c_[stamps_s, wave(stamps_s)], "%.5f", ",", header="time,ppg", comments="")
    signal = read_signal(tmp_path / "clip.csv", "ppg")
    error = signal.values - wave(stamps_s[0] + np.arange(len(signal.values)) / signal.rate_hz)
    assert error.std() < 0.01  # Left on an even clock, it is 0.03.


PULSE = simulate(120, 50).values.round(4)


def logged(folder, sizes, delay_s, lost_share, interval_s=1e-4, values=PULSE):
    """Packets at 50 Hz, stamped as they arrive, which is late and on the radio's next turn. Also which samples came."""
    rng = np.random.default_rng(0)
    packets = np.repeat(np.arange(len(values)), np.resize(sizes, len(values)))[: len(values)]
    sent_s = np.bincount(packets).cumsum() / 50
    arrivals_s = np.ceil((sent_s + rng.exponential(delay_s, len(sent_s))) / interval_s) * interval_s
    kept = np.r_[[True] * 9, rng.random(len(sent_s) - 18) >= lost_share, [True] * 9][packets]
    rows = np.c_[np.maximum.accumulate(arrivals_s)[packets], values][kept]
    np.savetxt(folder / "ble.csv", rows, "%.4f", ",", header="time_s,ppg", comments="")
    return folder / "ble.csv", kept


@pytest.mark.parametrize("lost_share", [0, 0.01, 0.08])
@pytest.mark.parametrize(
    ("packet", "delay_s", "interval_s"), [(5, 0.01, 1e-4), (10, 0.04, 1e-4), (5, 0.002, 0.045), (3, 0.001, 0.05)]
)
def test_lost_packets_are_found_among_jittered_arrivals(tmp_path, packet, delay_s, interval_s, lost_share):
    path, kept = logged(tmp_path, packet, delay_s, lost_share, interval_s)
    signal = read_signal(path, "ppg")
    assert signal.rate_hz == pytest.approx(50, rel=2e-4)
    present = ~np.isnan(signal.values)
    assert np.array_equal(signal.values[present], PULSE[present])
    assert present.sum() > 0.99 * kept.sum()


def test_a_spoilt_line_does_not_hide_the_packets(tmp_path):
    path, kept = logged(tmp_path, 5, 0.02, 0.05)
    lines = path.read_text().splitlines()
    path.write_text("\n".join([*lines[:3003], *lines[3004:], ""]))
    signal = read_signal(path, "ppg")
    assert np.isnan(signal.values).sum() == pytest.approx((~kept).sum(), rel=0.05)
    assert len(signal.values) == pytest.approx(len(PULSE), abs=1)


@pytest.mark.parametrize(("sizes", "delay_s"), [(5, 0.12), ([4, 7, 5, 8, 6, 6, 5], 0.03)])
def test_losses_that_cannot_be_placed_are_gaps_and_never_rhythm(tmp_path, sizes, delay_s):
    clean = simulate(120, 50, noise=0.001).values.round(4)
    whole = analyze(read_signal(logged(tmp_path, sizes, delay_s, 0, values=clean)[0], "ppg")).features
    signal = read_signal(logged(tmp_path, sizes, delay_s, 0.01, values=clean)[0], "ppg")
    assert any("cannot be placed" in note for note in signal.notes)
    assert signal.duration_s == pytest.approx(120, abs=0.5)
    assert analyze(signal).features["rmssd_ms"] == pytest.approx(whole["rmssd_ms"], rel=0.15)
    with pytest.raises(InputError, match="lost throughout"):
        read_signal(logged(tmp_path, sizes, delay_s, 0.15)[0], "ppg")


def test_the_ticks_of_a_receiver_are_not_taken_for_lost_packets(tmp_path):
    noise = np.random.default_rng(0).normal(size=6000).round(4)
    signal = read_signal(logged(tmp_path, 1, 0.004, 0, 1 / 64, noise)[0], "ppg")
    assert np.array_equal(signal.values, noise)


@pytest.mark.parametrize("slower_hz", [50, 25])
def test_a_rate_that_falls_to_a_fraction_is_no_loss(slower_hz):
    time_s = np.r_[np.arange(4000) / 100, 40 + np.arange(20 * slower_hz) / slower_hz]
    rate_hz, values, notes = rebuilt(time_s, wave(time_s))
    assert np.abs(values - wave(np.arange(len(values)) / rate_hz))[:-10].max() < 0.05
    assert not any("lost" in note for note in notes)
