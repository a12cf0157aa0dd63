"""Every way that a cart or a person saves one test gives the values of the clean file."""

import datetime
import json
from xml.sax.saxutils import escape

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from precordia import cpet
from precordia.core.errors import ChoiceNeededError, InputError

SUBJECT = {"age": 50, "sex": "male", "height": 176, "weight": 78}
SECRETS = ("Mustermann", "Erika", "1974", "17.03")
COLUMNS = ["time_s", "vo2_ml_min", "vco2_ml_min", "ve_l_min", "hr_bpm"]
CLEAN = cpet.simulate().to_frame().round({"time_s": 0, "vo2_ml_min": 0, "vco2_ml_min": 0, "ve_l_min": 1, "hr_bpm": 0})
CLEAN = CLEAN[[*COLUMNS, "phase"]]
ROWS = CLEAN.to_numpy().tolist()
END_S = CLEAN["time_s"][CLEAN["phase"] == "exercise"].max()
EXPECTED = cpet.analyze(cpet.read(CLEAN, "ergometer=cycle", **SUBJECT)).features
GERMAN = {"rest": "Ruhe", "exercise": "Belastung", "recovery": "Erholungsphase"}


def clock(seconds):
    return f"{int(seconds) // 60:02d}:{int(seconds) % 60:02d}"


def comma(value):
    return f"{value:g}".replace(".", ",")


def text_file(path, rows, delimiter=",", encoding="utf-8"):
    path.write_text("\n".join(delimiter.join(map(str, row)) for row in rows), encoding)
    return path


def workbook(path, **sheets):
    book = openpyxl.Workbook(write_only=True)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def with_preamble_and_footer(folder):
    rows = [
        ["Name", "Erika Mustermann"],
        ["Age:", 50],
        ["Sex", "M"],
        ["Height (m)", 1.76],
        ["Weight", 171.96, "lb"],
        [],
    ]
    rows += [["Time", "V'O2", "V'CO2", "V'E", "HR"], ["min", "L/min", "L/min", "L/min", "1/min"]]
    before = None
    for number, (time_s, vo2, vco2, ve, hr, phase) in enumerate(ROWS):
        rows += [["", {"exercise": "Test"}.get(phase, phase.title())]] * (phase != before)
        rows += [[clock(time_s + 754), vo2 / 1000, vco2 / 1000, ve, hr]] * (2 if number % 50 == 7 else 1)
        before = phase
    return text_file(folder / "cart.csv", [*rows, [], ["Summary"], ["14:00", 9.9, 9.9, 200, 200], ["Max", 2.4]])


def german(folder):
    rows = [["Nachname", "Mustermann"], ["Geburtsdatum", "17.03.1974"], ["Testdatum", "02.04.2024"]]
    rows += [["Geschlecht", "männlich"], ["Größe", "176 cm"], ["Gewicht", "78,0kg"]]
    rows += [["Zeit", "V'O2 (STPD)", "V'CO2", "V'E (BTPS)", "HF", "Phase", "W"]]
    rows += [["hh:mm:ss.z", "l/min", "l/min", "l/min", "1/min", "", "kcal"]]
    return rows + [
        [f"00:{clock(t)},0", comma(vo2 / 1000), comma(vco2 / 1000), comma(ve), comma(hr), GERMAN[phase], comma(t)]
        for t, vo2, vco2, ve, hr, phase in ROWS
    ]


def german_text(folder):
    return text_file(folder / "cart.csv", german(folder), ";", "cp1252")


def cortex_xml(folder):
    rows = "".join(
        "<Row>"
        + "".join(
            f'<Cell ss:Index="{place}"><Data>{escape(cell)}</Data></Cell>' for place, cell in enumerate(row, 1) if cell
        )
        + "</Row>"
        for row in german(folder)
    )
    space = "urn:schemas-microsoft-com:office:spreadsheet"
    sheet = f'<Worksheet ss:Name="a"><Table>{rows}</Table></Worksheet>'
    book = f'<Workbook xmlns="{space}" xmlns:ss="{space}">{sheet}</Workbook>'
    (folder / "cart.xml").write_text(book, "utf-8")
    return folder / "cart.xml"


def omnia(folder, names=("t", "VO2", "VCO2", "VE", "HR", "Phase", "RR")):
    labels = [["Last Name", "Mustermann"], ["First Name", "Erika"], ["Gender", "Male"], ["Age", 50]]
    labels += [["Height (cm)", 176], ["Weight (kg)", 78], ["D.O.B.", "3/17/1974"]]
    grid = [list(names), ["s", "mL/min", "mL/min", "L/min", "bpm", "---", "ms"], []]
    grid += [[datetime.time(0, int(t) // 60, int(t) % 60), *gases, phase.upper(), 800] for t, *gases, phase in ROWS]
    rows = [[*(labels[line] if line < len(labels) else [None] * 2), None, *row] for line, row in enumerate(grid)]
    return workbook(folder / "cart.xlsx", Results=[["Peak", 1]], Data=rows)


def plain(folder, header, convert):
    rows = [[*convert(*row[:3]), *row[3:]] for row in ROWS]
    return text_file(folder / "cart.txt", [[*header, "VE", "HR", "Phase"], *rows], "\t")


PLAIN = {
    "no units, mL": (("t", "VO2", "VCO2"), lambda t, vo2, vco2: (t, vo2, vco2)),
    "no units, minutes and L": (("time", "vo2", "vco2"), lambda t, vo2, vco2: (t / 60, vo2 / 1000, vco2 / 1000)),
    "typeset": (("Time [ms]", "V̇O₂ (L·min⁻¹)", "V̇CO₂ (mL·min⁻¹)"), lambda t, vo2, vco2: (1000 * t, vo2 / 1000, vco2)),
    "thousands": (
        ("t", "VO2 [mL/min]", "VCO2"),
        lambda t, vo2, vco2: (t, f"{vo2:,.0f}", f"{vco2:,.0f}".replace(",", ".")),
    ),
    "three decimals": (("t", "VO2", "VCO2"), lambda t, vo2, vco2: (t, f"{vo2:.3f}", f"{vco2:.3f}")),
    "day fractions": (("t (s)", "VO2", "VCO2"), lambda t, vo2, vco2: (t / 86400, vo2, vco2)),
    "mm:ss saved as hh:mm": (("t", "VO2", "VCO2"), lambda t, vo2, vco2: (f"{clock(t)}:00", vo2, vco2)),
    "wraps at the hour": (("t", "VO2", "VCO2"), lambda t, vo2, vco2: (clock((t + 3300) % 3600), vo2, vco2)),
    "restarts in recovery": (("t", "VO2", "VCO2"), lambda t, vo2, vco2: (t - END_S * (t > END_S), vo2, vco2)),
}


def assert_clean_values(test):
    assert cpet.analyze(test).features == pytest.approx(EXPECTED, rel=1e-3, nan_ok=True)


@pytest.mark.parametrize("write", [with_preamble_and_footer, german_text, cortex_xml, omnia])
def test_an_export_gives_the_values_of_a_clean_file_and_no_name(write, tmp_path):
    test = cpet.read(write(tmp_path))
    assert test.subject == pytest.approx(SUBJECT, abs=0.01)
    assert_clean_values(test)
    assert "power_w" not in test.columns
    assert "rr_per_min" not in test.columns
    assert not any(secret in f"{test.subject} {test.notes}" for secret in SECRETS)


@pytest.mark.parametrize("form", PLAIN)
def test_a_plain_table_gives_the_values_of_a_clean_file(form, tmp_path):
    assert_clean_values(cpet.read(plain(tmp_path, *PLAIN[form]), **SUBJECT))


def test_json_and_reversed_rows_give_the_same(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps([{"id": 1, "data": CLEAN.to_dict("records")}]))
    assert_clean_values(cpet.read(tmp_path / "a.json", **SUBJECT))
    assert_clean_values(cpet.read(CLEAN[::-1], **SUBJECT))


def test_an_unknown_layout_lists_its_columns_and_takes_a_mapping(tmp_path):
    path = omnia(tmp_path, ("Uhr", "O2", "CO2, aus", "Luft", "HR", "Phase", "RR"))
    with pytest.raises(
        ChoiceNeededError, match=r"gives time, vo2, vco2, ve.*Uhr, O2, CO2, aus, Luft.*--channel"
    ) as error:
        cpet.read(path)
    assert not any(secret in str(error.value) for secret in SECRETS)
    assert_clean_values(cpet.read(path, "time=Uhr, vo2=O2 [mL/min],vco2=CO2, aus,ve=luft"))
    with pytest.raises(ChoiceNeededError, match=r"no column 'Herz', which the mapping gives for hr\. The columns"):
        cpet.read(path, {"time": "Uhr", "vo2": "O2", "vco2": "CO2, aus", "ve": "Luft", "hr": "Herz"})
    with pytest.raises(ChoiceNeededError, match=r"no column 'Q \[L/min\]', which .* for vo2; no .* gives vco2, ve\."):
        cpet.read(path, "time=Uhr,vo2=Q [L/min]")


@pytest.mark.parametrize("header", [[], [["a", "b", "c", "d"]]])
def test_a_name_just_above_the_numbers_is_never_taken_for_a_header(header, tmp_path):
    rows = [["Patient", "Erika Mustermann", "Born", "17.03.1974"], *header, *(row[:4] for row in ROWS)]
    with pytest.raises(InputError, match="are: a, b, c, d" if header else "no header") as error:
        cpet.read(text_file(tmp_path / "a.csv", rows))
    assert not any(secret in str(error.value) for secret in SECRETS)


@pytest.mark.parametrize(
    ("frame", "mapping", "message"),
    [
        (CLEAN.rename(columns={"vo2_ml_min": "VO2 (L/min)"}), None, "its unit makes impossible"),
        (CLEAN.rename(columns={"vo2_ml_min": "VO2"}).assign(VO2=25.0), None, "no unit makes possible"),
        (CLEAN.rename(columns={"ve_l_min": "VE STPD"}), None, "btps=1.21"),
        (CLEAN.head(20).rename(columns={"time_s": "t"}).assign(t=range(20)), None, r"time=t \[min\]"),
        (pd.concat([CLEAN, CLEAN]), None, f"line {len(CLEAN) + 2}: the time runs back"),
        (CLEAN.assign(time_s=CLEAN["time_s"] * 60), None, "hours"),
        (CLEAN.head(0), None, "no rows with a time"),
        (CLEAN, "oxygen=O2", "not NAME=VALUE"),
        (CLEAN, "ergometer=rower", "no ergometer 'rower'"),
        (CLEAN, "sheet=7", "no test on sheet '7'"),
    ],
)
def test_what_cannot_be_known_is_asked(frame, mapping, message):
    with pytest.raises(InputError, match=message):
        cpet.read(frame, mapping)


def test_the_first_of_two_tests_is_read_with_a_note_and_the_other_on_request(tmp_path):
    rows = [COLUMNS, *(row[:5] for row in ROWS)]
    path = workbook(tmp_path / "a.xlsx", Mustermann=rows, post=rows[:100])
    first = cpet.read(path)
    assert len(first.time_s) == len(ROWS)
    assert "Sheets 1, 2 each hold a test" in first.notes[0]
    assert [len(cpet.read(path, f"sheet={which}").time_s) for which in ("2", "post")] == [99, 99]


@pytest.mark.parametrize("stated", [{}, {"weight": 172}])
def test_the_weight_follows_from_vo2_per_kg_if_absent_or_in_pounds(stated):
    frame = CLEAN.assign(**{"VO2/kg": (CLEAN["vo2_ml_min"] / 78).round(1)}, **stated)
    assert cpet.read(frame).subject == {"weight": 78}
    assert cpet.read(frame, weight=80).subject == {"weight": 80}


@pytest.mark.parametrize(
    ("preamble", "weight"),
    [
        ([["Weight", 78]], 78),
        ([["Weight", 172]], None),
        ([["Weight", 172], ["Height", "176 cm"]], None),
        ([["Weight", 250], ["Height", "176 cm"]], 113.4),
        ([["Weight", 100], ["Height", "176 cm"]], 100),
        ([["Weight", 172], ["Height", 69]], 78.02),
        ([["Weight", 172], ["Height", "5 ft 9 in"]], 78.02),
        ([["Gewicht", 130]], 130),
    ],
)
def test_a_weight_without_a_unit_is_taken_only_where_the_unit_is_plain(preamble, weight, tmp_path):
    test = cpet.read(text_file(tmp_path / "a.csv", [*preamble, COLUMNS, *(row[:5] for row in ROWS)]))
    assert test.subject.get("weight") == weight
    assert ("kg or lb" in " ".join(test.notes)) == (weight is None)


@pytest.mark.parametrize(
    ("preamble", "facts"),
    [
        ("Age,40\nWeight (kg),", {"age": 40}),
        ("Weight (kg),70\nAge,\n", {"weight": 70}),
        ("Age,\nRoom,\n21", {}),
        ("Weight (kg),,Humidity (%),45", {}),
        ("FEV1 (L),,FVC,3.8", {}),
        ("FEV1 (L),2.9,Test number,2", {"fev1": 2.9}),
        ("FEV1:FVC,0.78", {}),
        ("MVV,35,%", {}),
        (",Today,Last year\nWeight (kg),,70", {}),
        ("Age,,40\nWeight,,70 kg", {"age": 40, "weight": 70}),
        ("Patient,Smith,John\nAge,,40\nWeight,,70 kg\nOperator,AB", {"age": 40, "weight": 70}),
        ("Age,Weight (kg)\n\n40,70", {"age": 40, "weight": 70}),
        ("Age,Weight (kg)\n---,---\n40,70", {"age": 40, "weight": 70}),
        ("Age,Sex,Weight\nyears,,lb\n40,F,154.32", {"age": 40, "sex": "female", "weight": 70}),
        ("Age,Weight (kg)\n40,\n41,70", {"age": 40}),
        ("Height,176,cm,69.3,in\nWeight,,kg,172,lb", {"height": 176}),
        ("Room,2\nWeight,,kg,172,lb", {}),
        ("Field,This test,Previous test\nAge,50,48\nWeight (kg),,95", {"age": 50}),
        ("Age,50,Weight (kg),\nHumidity,,45", {"age": 50}),
        ("Name,X,Weight (kg),\n\nTemp,21,45,%", {}),
    ],
)
@pytest.mark.parametrize("header", [[COLUMNS], []])
def test_a_label_takes_only_its_own_value(preamble, facts, header, tmp_path):
    path = text_file(tmp_path / "a.csv", [[preamble], *header, *(row[:5] for row in ROWS[4:])])
    test = cpet.read(path, None if header else "time=#1,vo2=#2,vco2=#3,ve=#4")
    assert {**test.subject, **test.lung_function} == facts


def test_the_table_gives_a_value_only_to_a_label_in_its_header(tmp_path):
    labels = [["ID", ""], ["Age", ""], ["Weight (kg)", ""], *[["", ""]] * len(ROWS)]
    table = [["Breath", *COLUMNS, "Height"], *([breath, *row[:5], 176] for breath, row in enumerate(ROWS, 50))]
    path = text_file(tmp_path / "a.csv", [[*left, *right] for left, right in zip(labels, table, strict=False)])
    assert cpet.read(path).subject == {"height": 176}


@pytest.mark.parametrize(
    ("subject", "cause"), [({"weight": 16}, "mL/kg/min"), ({"weight": 26, "height": 176}, "BMI of 8.4")]
)
def test_an_impossible_weight_gives_no_values(subject, cause):
    assert cause in cpet.analyze(cpet.read(CLEAN, **subject)).quality.reason


@pytest.mark.parametrize("names", [("VO2", "VO2"), ("vo2", "vo2_abs"), ("VO2", "VO2.1")])
@pytest.mark.parametrize("per_kg_first", [True, False])
@pytest.mark.parametrize("litres", [1, 1000])
def test_of_two_vo2_columns_the_values_tell_which_is_per_kilogram(names, per_kg_first, litres, tmp_path):
    rows = [[t, *(vo2 / litres, vo2 / 78)[:: -1 if per_kg_first else 1], *rest] for t, vo2, *rest in ROWS]
    path = text_file(tmp_path / "a.csv", [["Time", *names, "VCO2", "VE", "HR", "Phase"], *rows])
    assert_clean_values(cpet.read(path, age=50, sex="male", height=176))


@pytest.mark.parametrize(
    ("header", "mapping"),
    [
        ([["t", "x", "x", "VE", "HR", "Phase"]], "vo2=#2,vco2=3 [mL/min]"),
        ([["Name", "Erika", "b", "c", "d"], ["a", "b", "c", "d", "HR", "Phase"]], "time=#1,vo2=#2,vco2=#3,ve=#4"),
        ([], "time=#1,vo2=#2,vco2=#3,ve=#4,hr=#5,phase=#6"),
    ],
)
def test_columns_can_be_chosen_by_number(header, mapping, tmp_path):
    test = cpet.read(text_file(tmp_path / "a.csv", [*header, *ROWS]), mapping, **SUBJECT)
    assert_clean_values(test)
    assert "Erika" not in " ".join(test.notes)


@pytest.mark.parametrize("volume", ["Vex", "Vin"])
def test_zans_blocks_give_ve_from_each_breaths_volume_and_times(volume, tmp_path):
    lines = ["[person]", "name=Mustermann", "geschlecht=M", "groesse=176", "gewicht=78 ", "", "[parameter]", "count=8"]
    lines += [f"P=300,1000.000000,{name}" for name in ("Zeit", volume, "tex", "tin", "VO2", "VCO2")]
    lines += ["P=310,1.000000,HR", "P=1158,1000.000000,VLüfter", "", "[Data]"]
    lines += [
        f"B{number}=1,{1000 * t:.0f},{ve * 50:.0f},1800,1200,{vo2:.0f},{vco2:.0f},{hr:.0f},0"
        for number, (t, vo2, vco2, ve, hr, _) in enumerate(ROWS, 1)
    ]
    (tmp_path / "EXED1.dat").write_text("\r\n".join(lines), "cp1252")
    test = cpet.read(tmp_path / "EXED1.dat", age=50)
    assert test.subject == SUBJECT
    assert test.to_frame()[COLUMNS].to_numpy() == pytest.approx(CLEAN[COLUMNS].to_numpy())


@pytest.mark.parametrize(("gain", "is_kept"), [(1.3, True), (1, False)])
def test_peco2_is_end_tidal_unless_it_is_the_mixed_expired_pressure(gain, is_kept):
    test = cpet.read(CLEAN.assign(PeCO2=gain * 0.863 * CLEAN["vco2_ml_min"] / CLEAN["ve_l_min"], PeO2=105.0))
    assert ({"petco2_mmhg", "peto2_mmhg"} <= test.columns.keys()) == is_kept


@pytest.mark.parametrize(("born", "subject"), [("02/03/1970", {"age": 54}), ("02/09/1970", {})])
def test_an_age_comes_from_dates_only_if_day_and_month_order_cannot_matter(born, subject, tmp_path):
    rows = [["DOB", born], ["Test date", "2024-06-15"], COLUMNS, *(row[:5] for row in ROWS)]
    assert cpet.read(text_file(tmp_path / "a.csv", rows)).subject == subject


@pytest.mark.parametrize(
    ("name", "content"), [("a.json", "[[1], 2"), ("a.json", "7"), ("a.xml", "<a"), ("a.xml", "<a/>")]
)
def test_a_broken_file_is_an_input_error(name, content, tmp_path):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=name):
        cpet.read(tmp_path / name)


CELLS = st.sampled_from(["", "-", "Test", "Recovery", "00:10", "1,5", 0, -5, 1e-3, 1e12, np.inf, 3, 900])


@given(st.integers(0, 60), st.lists(st.tuples(st.integers(0, 59), st.integers(0, 5), CELLS), max_size=40))
def test_damaged_cells_give_a_result_or_an_input_error(n_rows, damage):
    frame = CLEAN.iloc[:300:5].astype(object)
    for row, column, cell in damage:
        frame.iloc[row, column] = cell
    try:
        analysis = cpet.analyze(frame.head(60 - n_rows))
    except InputError:
        return
    assert analysis.quality.usable == (analysis.features["peak_vo2_ml_min"] > 0)


def plain_gases():
    test = cpet.simulate()
    names = {"Time [s]": "time_s", "VO2": "vo2_ml_min", "VCO2": "vco2_ml_min", "VE": "ve_l_min"}
    return pd.DataFrame({title: test[name] for title, name in names.items()})


@pytest.mark.parametrize(("divisor", "weight"), [(78, 78), (3.5 * 78, None), (26, None)])
def test_mets_or_a_share_of_predicted_under_the_name_vo2_give_no_weight(divisor, weight):
    table = plain_gases()
    table.insert(1, "VO2", table["VO2"] / divisor, allow_duplicates=True)
    assert cpet.read(table).subject.get("weight") == weight


@pytest.mark.parametrize("title", ["Time", "Time [min]"])
def test_minutes_and_seconds_with_a_point_between_them(title):
    table = plain_gases()
    seconds = table.pop("Time [s]").round()
    for stamps, tolerance in ((seconds // 60 + seconds % 60 / 100, 0), ((seconds / 60).round(2), 0.31)):
        assert cpet.read(table.assign(**{title: stamps})).time_s == pytest.approx(seconds.to_numpy(), abs=tolerance)


def test_a_load_with_no_unit_is_power_only_if_it_can_be_in_watts():
    table, power_w = plain_gases(), cpet.simulate()["power_w"]
    assert "power_w" in cpet.read(table.assign(Load=power_w)).columns
    assert "power_w" not in cpet.read(table.assign(Load=power_w / 20)).columns
