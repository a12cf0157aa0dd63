"""One harness for every reader: each format holds the same recording, and must give the same signal."""

import gzip
import pickle
import tracemalloc
import zipfile
from pathlib import Path

import edfio
import fsspec
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
import wfdb

from precordia.core.errors import ChoiceNeededError, InputError
from precordia.io import contents
from precordia.io.files import source_files
from precordia.io.waveform import read_signal

RATE_HZ = 62.5
TIME_S = np.arange(1250) / RATE_HZ
PLETH = np.round(2000 + 800 * np.sin(2 * np.pi * 1.2 * TIME_S))
ECG = np.round(500 * np.cos(2 * np.pi * 3 * TIME_S))


def frame(channels):
    return pd.DataFrame({"time_s": TIME_S, **channels})


def dated(channels):
    return pd.DataFrame(channels, index=pd.date_range("2024-05-01 23:59:50", periods=len(TIME_S), freq="16ms"))


def edf_signals(channels, kind=edfio.EdfSignal, top=32767):
    span = (-top - 1, top)
    return [
        kind(values, RATE_HZ, label=name, physical_range=span, digital_range=span) for name, values in channels.items()
    ]


def write_edf(path, channels):
    edfio.Edf(edf_signals(channels), annotations=[]).write(path)


def write_hdf5(path, channels):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, values in {"Fs": [RATE_HZ], **channels}.items():
            file[name] = np.atleast_2d(values)
    with path.open("r+b") as handle:
        handle.write(b"MATLAB 7.3 MAT-file")


def write_wfdb(path, channels, storage="16"):
    count = len(channels)
    record = wfdb.Record(
        record_name=path.stem,
        fs=RATE_HZ,
        sig_name=list(channels),
        units=["NU"] * count,
        d_signal=np.column_stack(list(channels.values())).astype(int),
        fmt=[storage] * count,
        adc_gain=[1.0] * count,
        baseline=[0] * count,
    )
    record.set_d_features()
    record.set_defaults()
    record.write(path.with_suffix(""))


def write_structured(path, channels):
    np.save(path, frame(channels).to_records(index=False))


WRITERS = {
    "comma.csv": lambda path, channels: frame(channels).to_csv(path, index=False),
    "indexed.csv": lambda path, channels: frame(channels).to_csv(path),
    "dated.csv": lambda path, channels: dated(channels).to_csv(path),
    "german.txt": lambda path, channels: frame(channels).to_csv(path, index=False, sep=";", decimal=","),
    "rows.csv": lambda path, channels: frame(channels).T.to_csv(path, header=False),
    "packed.csv.gz": lambda path, channels: path.write_bytes(gzip.compress(frame(channels).to_csv().encode())),
    "book.xlsx": lambda path, channels: frame(channels).to_excel(path, index=False, startrow=2, startcol=1),
    "dated.xlsx": lambda path, channels: dated(channels).to_excel(path),
    "table.parquet": lambda path, channels: frame(channels).to_parquet(path),
    "dated.parquet": lambda path, channels: dated(channels).tz_localize("UTC").to_parquet(path),
    "fields.npy": write_structured,
    "arrays.npz": lambda path, channels: np.savez_compressed(path, fs=RATE_HZ, **channels),
    "v4.mat": lambda path, channels: scipy.io.savemat(path, {"Fs": RATE_HZ, **channels}, format="4"),
    "v5.mat": lambda path, channels: scipy.io.savemat(path, {"time": TIME_S, **channels}, do_compression=True),
    "v73.mat": write_hdf5,
    "plus.edf": write_edf,
    "wide.bdf": lambda path, channels: edfio.Bdf(edf_signals(channels, edfio.BdfSignal, 2**23 - 1)).write(path),
    "plain.hea": write_wfdb,
    "flac.hea": lambda path, channels: write_wfdb(path, channels, "516"),
}


@pytest.fixture(params=WRITERS)
def write(request, tmp_path):
    def written(**channels):
        WRITERS[request.param](tmp_path / request.param, channels)
        return tmp_path / request.param

    return written


def test_the_channel_and_the_rate_are_found_from_a_path_or_a_url(write):
    path = write(ECG=ECG, Pleth=PLETH)
    memory = fsspec.filesystem("memory")
    for file in map(Path, source_files(path)):
        memory.pipe(f"{path.parent.name}/{file.name}", file.read_bytes())
    for source in (path, f"file://{path}", f"memory://{path.parent.name}/{path.name}"):
        signal = read_signal(source, "ppg")
        assert (signal.channel, signal.rate_hz) == ("Pleth", pytest.approx(RATE_HZ, rel=1e-8))
        assert np.array_equal(signal.values, PLETH)
    memory.rm(path.parent.name, recursive=True)


def test_what_is_unclear_is_asked(write):
    path = write(left=ECG, right=PLETH)
    for channel in (None, "middle"):
        with pytest.raises(ChoiceNeededError, match="left, right") as asked:
            read_signal(path, "bcg", channel=channel)
        assert (asked.value.problem.remedy.setting, asked.value.problem.remedy.choices) == (
            "channel",
            ("left", "right"),
        )
    assert np.array_equal(read_signal(path, "bcg", channel="LEFT", rate_hz=RATE_HZ).values, ECG)
    with pytest.raises(ChoiceNeededError, match=r"100 Hz was declared.* 62\.5 Hz"):
        read_signal(path, "bcg", channel="left", rate_hz=100)


def test_a_damaged_file_gives_a_signal_or_a_message_that_names_it(write):
    path = write(ECG=ECG, Pleth=PLETH)
    whole, rng = path.read_bytes(), np.random.default_rng(0)
    refused = 0
    for damaged in (b"", whole[:9], whole[: len(whole) // 2], whole[:140] + rng.bytes(3000), rng.bytes(3000)):
        path.write_bytes(damaged)
        try:
            assert len(read_signal(path, "ppg").values) <= len(PLETH)
        except InputError as error:
            refused += path.name in str(error)
    assert refused >= 3


@pytest.mark.parametrize("shape", [(-1,), (1, -1), (-1, 1)])
def test_a_bare_array_needs_its_rate(tmp_path, shape):
    np.save(tmp_path / "clip.npy", PLETH.astype(np.int16).reshape(shape))
    with pytest.raises(ChoiceNeededError, match="does not say its sampling rate"):
        read_signal(tmp_path / "clip.npy", "ppg")
    signal = read_signal(tmp_path / "clip.npy", "ppg", rate_hz=29.97)
    assert signal.rate_hz == 29.97
    assert np.array_equal(signal.values, PLETH)


def test_a_matrix_may_hold_its_time_stamps(tmp_path):
    np.save(tmp_path / "clip.npy", np.stack([TIME_S, PLETH]))
    assert read_signal(tmp_path / "clip.npy", "ppg").rate_hz == RATE_HZ


def test_matlab_structs_give_each_signal_its_own_rate(tmp_path):
    signal = {"pleth": {"y": PLETH}, "ecg": {"y": ECG}, "co2": {"y": ECG}}
    rates = {"samplingrate": {"pleth": 300, "ecg": 500, "co2": 25}}
    scipy.io.savemat(tmp_path / "case.mat", {"signal": signal, "param": rates, "labels": {"pleth": {"peak": [3, 60]}}})
    found = read_signal(tmp_path / "case.mat", "ppg")
    assert (found.channel, found.rate_hz) == ("signal.pleth.y", 300)
    assert read_signal(tmp_path / "case.mat", "ppg", channel="signal.ecg.y").rate_hz == 500


def test_sheets_are_channels(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"about": ["rest, then exercise"]}).to_excel(book, sheet_name="cover")
        frame({"ppg": PLETH}).to_excel(book, sheet_name="rest", index=False)
        frame({"ppg": ECG}).to_excel(book, sheet_name="exercise", index=False)
    with pytest.raises(ChoiceNeededError, match="rest/ppg, exercise/ppg"):
        read_signal(tmp_path / "book.xlsx", "ppg")
    assert np.array_equal(read_signal(tmp_path / "book.xlsx", "ppg", channel="exercise/ppg").values, ECG)


def test_each_edf_channel_has_its_own_rate_and_scale(tmp_path):
    signals = [edfio.EdfSignal(np.sin(np.arange(10 * rate)), rate, label=name) for name, rate in RATES.items()]
    edfio.Edf(signals).write(tmp_path / "night.edf")
    expected = edfio.read_edf(tmp_path / "night.edf", lazy_load_data=False)
    assert read_signal(tmp_path / "night.edf", "ppg").channel == "Pleth"
    for name in ("EEG", "Pleth"):
        signal = read_signal(tmp_path / "night.edf", "ppg", channel=name)
        assert signal.rate_hz == RATES[name]
        assert signal.values == pytest.approx(expected.get_signal(name).data)
    with pytest.raises(InputError, match="not a waveform"):
        read_signal(tmp_path / "night.edf", "ppg", channel="Pulse")


RATES = {"EEG": 256, "Pulse": 1, "Pleth": 75}


@pytest.mark.parametrize("mark", [b"EDF+D", b"EDF+C"])
def test_a_discontinuous_edf_keeps_its_time_line(tmp_path, mark):
    write_edf(tmp_path / "night.edf", {"Pleth": PLETH})
    whole = (tmp_path / "night.edf").read_bytes().replace(b"EDF+C", mark)
    size = (len(whole) - 768) // 10
    (tmp_path / "night.edf").write_bytes(whole[: 768 + 3 * size] + whole[768 + 5 * size : -7])
    signal = read_signal(tmp_path / "night.edf", "ppg")
    expected = np.where((TIME_S >= 6) & (TIME_S < 10), np.nan, PLETH)[:-125]
    assert np.array_equal(signal.values, expected, equal_nan=True)
    assert "4 s between" in signal.notes[-1]
    assert "cut off" in signal.notes[0]


@pytest.mark.parametrize("block_records", [2, 100])
def test_edf_records_that_a_power_loss_left_as_zeros_are_left_out(tmp_path, monkeypatch, block_records):
    write_edf(tmp_path / "night.edf", {"Pleth": PLETH})
    whole = bytearray((tmp_path / "night.edf").read_bytes())
    size = (len(whole) - 768) // 10
    monkeypatch.setattr("precordia.io.formats.edf.BLOCK_BYTES", block_records * size)
    whole[768 + 2 * size : 768 + 4 * size], whole[-2 * size - 99 :] = bytes(2 * size), bytes(2 * size + 99)
    (tmp_path / "night.edf").write_bytes(whole)
    signal = read_signal(tmp_path / "night.edf", "ppg")
    expected = np.where((TIME_S >= 4) & (TIME_S < 8), np.nan, PLETH)[TIME_S < 14]
    assert np.array_equal(signal.values, expected, equal_nan=True)
    assert "power loss" in signal.notes[0]


def test_wfdb_segments_keep_their_gaps_and_a_cut_off_file_is_noted(tmp_path):
    write_wfdb(tmp_path / "a.hea", {"II": ECG, "PLETH": PLETH})
    write_wfdb(tmp_path / "b.hea", {"II": ECG})
    write_wfdb(tmp_path / "c.hea", {"PLETH": PLETH})
    (tmp_path / "c.dat").write_bytes((tmp_path / "c.dat").read_bytes()[:2001])
    (tmp_path / "layout.hea").write_text("layout 2 62.5 0\n~ 0 1/NU 16 0 0 0 0 II\n~ 0 1/NU 16 0 0 0 0 PLETH\n")
    (tmp_path / "stay.hea").write_text("stay/5 2 62.5 3850\nlayout 0\na 1250\n~ 100\nb 1250\nc 1250\n")
    signal = read_signal(tmp_path / "stay", "ppg")
    expected = np.r_[PLETH, np.full(1350, np.nan), PLETH[:1000], np.full(250, np.nan)]
    assert np.array_equal(signal.values, expected, equal_nan=True)
    assert any("cut off after 1,000 of 1,250" in note for note in signal.notes)


def test_hdf5_links_to_other_files_are_not_followed(tmp_path):
    write_hdf5(tmp_path / "other.mat", {"ppg": PLETH})
    PLETH.tofile(tmp_path / "other.bin")
    with h5py.File(tmp_path / "links.h5", "w") as file:
        file["ppg_link"] = h5py.ExternalLink(tmp_path / "other.mat", "ppg")
        file.create_dataset("ppg_stored", PLETH.shape, float, external=str(tmp_path / "other.bin"))
        virtual = h5py.VirtualLayout((1, len(PLETH)), float)
        virtual[:] = h5py.VirtualSource(tmp_path / "other.mat", "ppg", (1, len(PLETH)))
        file.create_virtual_dataset("ppg_virtual", virtual)
    with pytest.raises(InputError, match="no samples"):
        read_signal(tmp_path / "links.h5", "ppg", rate_hz=RATE_HZ)


def test_nothing_is_unpickled(tmp_path):
    objects = np.array([{"ppg": PLETH}])
    np.save(tmp_path / "clip.npy", objects)
    np.savez(tmp_path / "clip.npz", ppg=objects)
    (tmp_path / "clip.pkl").write_bytes(pickle.dumps(PLETH))
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match="not safe to open"):
            read_signal(path, "ppg", rate_hz=RATE_HZ)


def test_an_archive_lists_what_to_unpack(tmp_path):
    with zipfile.ZipFile(tmp_path / "session.zip", "w") as archive:
        archive.writestr("BVP.csv", "1\n2\n")
    with pytest.raises(InputError, match=r"archive of BVP\.csv"):
        read_signal(tmp_path / "session.zip", "ppg")


@pytest.mark.parametrize(("offset", "dtype"), [(0.1, np.float32), (1e9, np.float64)])
def test_long_recordings_are_float32_only_where_that_loses_nothing(tmp_path, monkeypatch, offset, dtype):
    monkeypatch.setattr(contents, "LONG_SAMPLES", 1000)
    values = np.r_[np.tile(PLETH, 250), np.tile(PLETH, 20) + offset]
    np.save(tmp_path / "day.npy", values)
    signal = read_signal(tmp_path / "day.npy", "ppg", rate_hz=RATE_HZ)
    assert signal.values.dtype == dtype
    assert np.abs(signal.values - values).max() < 1e-3


def test_spare_channels_take_no_memory(tmp_path):
    channels = {name: np.tile(PLETH, 400) for name in ("Pleth", *(f"EEG {number}" for number in range(23)))}
    edfio.Edf(edf_signals(channels)).write(tmp_path / "night.edf")
    tracemalloc.start()
    read_signal(tmp_path / "night.edf", "ppg")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (tmp_path / "night.edf").stat().st_size / 2


def test_too_many_samples_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(contents, "MAX_SAMPLES", 1000)
    np.save(tmp_path / "day.npy", PLETH)
    with pytest.raises(InputError, match="over 1,000 samples"):
        read_signal(tmp_path / "day.npy", "ppg", rate_hz=RATE_HZ)


def test_a_wfdb_record_at_a_url_is_never_copied_to_disk_nor_kept(tmp_path, monkeypatch):
    write_wfdb(tmp_path / "night.hea", {"PLETH": PLETH})
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "absent"))
    held = set(fsspec.filesystem("memory").store)
    assert len(read_signal(f"file://{tmp_path}/night.hea", "ppg").values) == len(PLETH)
    assert set(fsspec.filesystem("memory").store) == held


def test_any_data_file_of_a_wfdb_record_leads_to_its_header(tmp_path):
    (tmp_path / "bed.hea").write_text("bed 1 100 500\nbed_p.dat 16 1/NU 16 0 0 0 0 Pleth\n")
    np.arange(500, dtype="<i2").tofile(tmp_path / "bed_p.dat")
    assert read_signal(tmp_path / "bed_p.dat", "ppg").values.tolist() == list(range(500))
    assert source_files(tmp_path / "bed_other.dat") == [str(tmp_path / "bed_other.dat")]
