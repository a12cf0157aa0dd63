"""Text files as people and devices save them."""

import numpy as np
import pytest

from precordia.core.errors import ChoiceNeededError, InputError
from precordia.io.formats.text import columns, parsing
from precordia.io.numbers import NumberFormat
from precordia.io.waveform import read_signal
from precordia.ppg import simulate

VALUES = np.round(1000 + 300 * np.sin(np.arange(400) / 13), 2)
CELLS = [f"{value:.2f}" for value in VALUES]
COLUMN = "\n".join(CELLS) + "\n"
ROWS = [f"{row * 0.008:.3f},{cell}" for row, cell in enumerate(CELLS)]
BODY = "\n".join(ROWS) + "\n"
TABLE = "time,ppg\n" + BODY
GERMAN = TABLE.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def written_and_read(content, kind="ppg", **settings):
        (tmp_path / "clip.txt").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_signal(tmp_path / "clip.txt", kind, **settings)

    return written_and_read


def table_of(*names):
    rows = (",".join([f"{row * 8}", *[cell] * len(names)]) for row, cell in enumerate(CELLS))
    return "\n".join([",".join(["time", *names]), *rows])


WITH_RATE = {
    "clean": TABLE,
    "no header": BODY,
    "quoted, no header": "".join(f'"{8 * row}","{cell}"\n' for row, cell in enumerate(CELLS)),
    "dash for a unit": "time,ppg\ns,-\n" + BODY,
    "numbered header": "0,1\n" + BODY,
    "windows": "\ufeff" + TABLE.replace("\n", "\r\n"),
    "doubled returns": TABLE.replace("\n", "\r\r\n"),
    "old mac": TABLE.replace("\n", "\r"),
    "no last line end": TABLE.rstrip(),
    "utf-16": TABLE.replace(",", "\t").encode("utf-16"),
    "cp1252": ("Größe: 1,80 m, Gerät Nr. 7\n" + GERMAN).encode("cp1252"),
    "decimal commas": GERMAN,
    "quoted decimal commas": "\n".join('"' + line.replace(";", '","') + '"' for line in GERMAN.splitlines()),
    "spaced decimal commas": GERMAN.replace(";", " "),
    "thousands": "time;ppg\n" + "".join(f"{8 * row};{value:,.2f}\n" for row, value in enumerate(VALUES)),
    "pipes": TABLE.replace(",", " | "),
    "aligned": "  time (s)      ppg\n" + "".join(f"{row * 0.008:10.3f}{v:9.2f} \n" for row, v in enumerate(VALUES)),
    "trailing separator": "time;ppg\n" + BODY.replace(",", ";").replace("\n", ";\n"),
    "title": "Study 12, visit 3\nExported 2024-05-01 10:30\n\n" + TABLE,
    "padded title": "Finger sensor,\n20240501,\n,\n" + TABLE,
    "units row": "time,ppg\nms,a.u.\n" + "".join(f"{8 * row},{cell}\n" for row, cell in enumerate(CELLS)),
    "commented header": "# exported\n# time,ppg\n" + BODY,
    "empty rows": TABLE.replace(ROWS[9], ROWS[9] + "\n\n,\n# pause") + ",\n\n",
    "repeated header": TABLE.replace(ROWS[200], "time,ppg\n" + ROWS[200]),
    "remarks": TABLE.replace(ROWS[7], ROWS[7] + ",cuff on").replace(ROWS[-1], ROWS[-1] + "\t#* done"),
    "row of ranges": "time,ppg\n0-30 s,+/-5 V\n" + BODY,
    "title of two parts": "PPG study, first visit\ntime,mV\n" + BODY,
    "footer": TABLE + "\nEnd of recording\nSamples,400\n",
    "text column": "who,time,ppg\n" + "".join(f"Ann Lee,{row}\n" for row in ROWS),
    "rate in title": "# Sampling rate: 125 Hz\nppg\n" + COLUMN,
    "rate in a cell": "Device,X1\nSample Rate,125\n" + COLUMN,
    "rate column": "ppg,fs\n" + COLUMN.replace("\n", ",125\n"),
    "empatica": "1495437325.00\n125.000000\n" + COLUMN,
}
WITHOUT_RATE = {
    "column": COLUMN,
    "titled column": "Finger pulse, seated\n\npleth\nmV\n" + COLUMN + "\n\n",
    "decimal commas": COLUMN.replace(".", ","),
    "headed decimal commas": "ppg\n" + COLUMN.replace(".", ","),
    "title, no header": "Seated rest\n\n" + COLUMN,
    "exponents": "".join(f"{value:.6e}\n" for value in VALUES),
    "row": ",".join(CELLS),
    "tabbed row": "\t".join(CELLS) + "\t",
    "spaced row": "  ".join(CELLS) + "\n",
    "named row": "Finger pulse\nppg;" + ";".join(CELLS).replace(".", ","),
    "list": str(VALUES.tolist()),
    "row under its numbers": ",".join(map(str, range(400))) + "\n" + ",".join(CELLS),
}


@pytest.mark.parametrize("name", WITH_RATE)
def test_files_that_say_their_rate(read, name):
    signal = read(WITH_RATE[name])
    assert signal.rate_hz == 125
    assert np.array_equal(signal.values, VALUES)


@pytest.mark.parametrize("name", WITHOUT_RATE)
def test_files_that_need_a_rate(read, name):
    with pytest.raises(ChoiceNeededError, match="--rate") as asked:
        read(WITHOUT_RATE[name])
    assert asked.value.problem.remedy.setting == "rate_hz"
    assert np.array_equal(read(WITHOUT_RATE[name], rate_hz=125).values, VALUES)


@pytest.mark.parametrize("blank", ["", " ", '""', "NaN", "n/a", "#N/A", "#DIV/0!"])
@pytest.mark.parametrize("header", ["", "ppg\n"])
def test_an_empty_cell_in_one_column_is_a_missing_sample(read, header, blank):
    missing = np.isin(np.arange(400), [0, 7, *range(100, 350)])
    signal = read(header + "\n".join(np.where(missing, blank, CELLS)), rate_hz=125)
    assert np.array_equal(signal.values, np.where(missing, np.nan, VALUES), equal_nan=True)


@pytest.mark.parametrize(
    "content", [TABLE + "3.2", TABLE + "3.200,", TABLE + "3.200,8", TABLE + "3.200,-", COLUMN + "8"]
)
def test_a_cut_off_last_row_is_left_out_and_noted(read, content):
    signal = read(content, rate_hz=125)
    assert np.array_equal(signal.values, VALUES)
    assert "cut off" in signal.notes[0]


@pytest.mark.parametrize("cores", [1, 3])
def test_blocks_neither_lose_nor_double_a_row_and_errors_count_lines(read, monkeypatch, cores):
    monkeypatch.setattr(columns, "BLOCK_BYTES", 5000)
    monkeypatch.setattr(columns.pa, "cpu_count", lambda: cores)
    content = "ppg\n" + COLUMN * 20
    assert np.array_equal(read(content, rate_hz=125).values, np.tile(VALUES, 20))
    with pytest.raises(InputError, match="line 8,002: 'oops' is not a number"):
        read(content + "oops\n" + COLUMN * 3, rate_hz=125)


@pytest.mark.parametrize(("separator", "decimal"), [",.", ";,"])
def test_the_quick_way_through_plain_numbers_agrees_with_the_csv_reader(monkeypatch, separator, decimal):
    rng, cells = (
        np.random.default_rng(0),
        ["1", "-70", f"-2{decimal}5", "3e2", "nan", "", " 4", "0x1", "5,6", "1-", "inf"],
    )
    for _ in range(400):
        width = int(rng.integers(1, 4))
        table = rng.choice(cells, (4, width), p=[0.35, 0.35, 0.1, 0.1] + [0.1 / 7] * 7)
        block = "".join(separator.join(row) + rng.choice(["\n", "\r\n"]) for row in table).encode()
        spellings = {int(rng.integers(width)): NumberFormat(decimal)}
        quick = parsing.parse_block(block, separator, width, spellings)
        with monkeypatch.context() as patch:
            patch.setattr(parsing, "_cut_in_place", lambda *given: None)
            np.testing.assert_equal(quick, parsing.parse_block(block, separator, width, spellings))


@pytest.mark.parametrize("mark", ".,")
def test_thousands_marks_that_first_show_far_down_are_no_decimal_marks(read, monkeypatch, mark):
    monkeypatch.setattr(columns, "BLOCK_BYTES", 5000)
    monkeypatch.setattr(columns.pa, "cpu_count", lambda: 3)
    values = np.round(800 + 150 * np.sin(np.arange(6000) / 20)).astype(int) + 150 * (np.arange(6000) > 3000)
    content = "time;ppg\n" + "".join(f"{8 * row};{value:,}\n" for row, value in enumerate(values))
    assert np.array_equal(read(content.replace(",", mark)).values, values)


@pytest.mark.parametrize("form", ["%m/%d/%Y", "%d/%m/%Y"])
def test_a_date_that_settles_the_order_far_down_is_followed_on_every_core(read, monkeypatch, form):
    monkeypatch.setattr(columns, "BLOCK_BYTES", 5000)
    monkeypatch.setattr(columns, "HEAD_SAMPLES", 100)
    monkeypatch.setattr(columns.pa, "cpu_count", lambda: 3)
    values = np.tile(VALUES, 5)
    moments = (np.datetime64("2024-03-04T23:59:52") + np.arange(len(values)) * np.timedelta64(8, "ms")).astype(object)
    rows = (f"{moment:{form} %H:%M:%S.%f},{value}\n" for moment, value in zip(moments, values, strict=True))
    signal = read("time,ppg\n" + "".join(rows))
    assert np.array_equal(signal.values, values)
    assert (signal.start_time, signal.rate_hz) == (moments[0], 125)


PULSE = (simulate(40, 100).values * 1000 + np.random.default_rng(0).normal(0, 3, 4000)).round()


@pytest.mark.parametrize("line_end", ["\r\n\n", "\r\r\n\r\n", "\n\n\n", '\n""\n'])
@pytest.mark.parametrize("header", [[], ["ppg"]])
def test_regular_empty_lines_are_spacing_and_further_ones_are_lost_samples(read, monkeypatch, header, line_end):
    monkeypatch.setattr(columns, "BLOCK_BYTES", 9000)
    values = np.where(np.arange(4000) % 1000 // 30 == 20, np.nan, PULSE)
    cells = ["" if np.isnan(value) else f"{value:g}" for value in values]
    signal = read(line_end.join([*header, *cells, ""]), rate_hz=100)
    np.testing.assert_array_equal(signal.values, values)
    assert "120 missing" in signal.notes[0]
    assert "skipped" in signal.notes[1]


@pytest.mark.parametrize("is_lost", [True, False])
@pytest.mark.parametrize("count", [1, 5, 8])
@pytest.mark.parametrize(("rest", "line"), [(",33", ","), (",33", ""), (",33", "# no data"), ("", "")])
def test_the_wave_tells_lines_that_stand_for_lost_samples_from_spacing(read, rest, line, count, is_lost):
    rows, values = [f"{value:g}{rest}" for value in PULSE], PULSE.copy()
    for row in range(3900, 0, -50):
        rows[row : row + count * is_lost] = [line] * count
        values[row : row + count * is_lost] = np.nan
    signal = read("\n".join(["ppg,temp" if rest else "ppg", *rows, ""]), rate_hz=100)
    np.testing.assert_array_equal(signal.values, values)
    assert signal.notes[-1].startswith(f"{78 * count} {'missing' if is_lost else 'line'}")


@pytest.mark.parametrize("hole", [30, 3000])
def test_many_empty_rows_are_missing_samples_where_no_clock_shows_them(read, monkeypatch, hole):
    monkeypatch.setattr(columns, "BLOCK_BYTES", 5000)
    rows = [f"{value:g},{value:g}\n" for value in PULSE]
    content = ["ecg,ppg\n", *rows[:1200], ",\n" * hole, *rows[1200:2400], ",\n,\n", *rows[2400:], ",\n" * 9000]
    np.testing.assert_array_equal(read("".join(content), rate_hz=100).values, np.insert(PULSE, [1200] * hole, np.nan))
    signal = read(TABLE.replace(ROWS[99], ROWS[99] + "\n," * hole))
    assert np.array_equal(signal.values, VALUES)
    assert signal.notes[0].startswith(f"{hole:,} line(s) without a sample were skipped")


@pytest.mark.parametrize("error", ["#NV", "#WERT!", "#¡VALOR!", "#Н/Д", "#DEEL/0!", "#NOM?", "#N/D", "Err:502"])  # noqa: RUF001
@pytest.mark.parametrize("form", ["{};1", "1;{}", "{}"])
def test_a_spreadsheet_error_in_any_language_is_a_missing_sample(read, form, error):
    missing = np.isin(np.arange(400), [0, 7, *range(100, 130), 399])
    rows = [form.replace("1", "marker").format("ppg"), *map(form.format, np.where(missing, error, CELLS)), ""]
    signal = read("\n".join(rows), rate_hz=125)
    np.testing.assert_array_equal(signal.values, np.where(missing, np.nan, VALUES))


def test_typographic_minus_signs_are_read(read):
    cells = np.round(np.cos(np.arange(500) / 50), 3)
    content = "time,ppg\n" + "".join(f"{row / 50},{cell}\n" for row, cell in enumerate(cells))
    assert np.array_equal(read(content.replace("-", "\u2212")).values, cells)


def test_a_long_hole_or_flat_start_does_not_hide_the_layout(read):
    for hole in ("nan\n", "\n", '""\n'):
        values = read("ppg\n" + hole * 70_000 + COLUMN + hole * 50, rate_hz=125).values
        assert np.array_equal(values, np.pad(VALUES, (70_000, 50), constant_values=np.nan), equal_nan=True)
    assert np.array_equal(
        read("ppg\n" + "0\n" * 40_000 + COLUMN.replace(".", ","), rate_hz=125).values[40_000:], VALUES
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("time,ppg\n", "no numbers"),
        ("time_s\n0.1\n0.9\n1.7\n", "no waveform"),
        (TABLE.replace(ROWS[5], "0.040,12o4"), "line 7: '12o4' is not a number"),
        (TABLE.replace(ROWS[0], "0.000,about 1000"), "line 2: 'about 1000' is not a number"),
        (TABLE.replace(ROWS[-1], "3.192,lost") + "3.200,lost\n", "line 401: 'lost' is not a number"),
        (TABLE.replace(ROWS[5], "0.040,1,2"), "line 7: it has 3 cells"),
        (",".join([*CELLS[:90], "x", *CELLS]), "line 1, cell 91: 'x'"),
    ],
)
def test_bad_text_is_refused_with_its_place(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content, rate_hz=125)


@pytest.mark.parametrize(
    ("kind", "names", "expected"),
    [
        ("ppg", ["ECG", "PLETH", "SpO2"], "PLETH"),
        ("ppg", ["hr"], "hr"),
        ("ppg", ["value", "hr", "marker"], "value"),
        ("ppg", ["PPG_Raw", "PPG_Clean", "PPG_Rate"], "PPG_Raw"),
        ("ppg", ["ppg_quality", "ppg_green", "acc_x"], "ppg_green"),
        ("ppg", ["ppg_finger", "ppg_ear"], None),
        ("ppg", ["ppg1", "ppg2"], None),
        ("ppg", ["a", "b"], None),
        ("ppg", ["ECG"], None),
        ("bcg", ["bcg_filtered", "bcg", "ppg"], "bcg"),
        ("bcg", ["ppg"], None),
    ],
)
def test_a_channel_is_taken_only_where_its_name_makes_it_clear(read, kind, names, expected):
    if expected:
        assert read(table_of(*names), kind).channel == expected
    else:
        with pytest.raises(ChoiceNeededError, match=names[0]):
            read(table_of(*names), kind)


@pytest.mark.parametrize("names", ["R,G,B", "red,green,ir", "channel 0,channel 1,channel 2"])
@pytest.mark.parametrize("best", range(3))
def test_of_optical_channels_the_clearest_pulse_is_taken(read, names, best):
    rng, time_s = np.random.default_rng(best), np.arange(900) / 30
    pulse = np.sin(2 * np.pi * time_s) + 0.4 * np.sin(4 * np.pi * time_s)
    channels = np.roll([0.01 * pulse, 50 * (pulse + rng.normal(size=900)), np.full(900, 255)], best, axis=0)
    rows = "\n".join(",".join(map(str, row)) for row in np.column_stack([time_s, *channels, pulse]))
    signal = read(f"time,{names},ambient\n{rows}\n")
    assert signal.channel == names.split(",")[best]
    assert "clearest pulse" in signal.notes[0]


@pytest.mark.parametrize("header", ["HR [bpm]", "heart_rate", "RR (ms)", "IBI", "hr"])
def test_readings_are_not_taken_for_a_waveform(read, header):
    with pytest.raises(InputError, match=r"heart-rate.* not a waveform"):
        read(f"{header}\n" + "71\n72\n0\n74\n" * 50, rate_hz=100)
