"""The API in this process: predictions, guards, uploads and recordings. One file, so that its models are made once."""

import io
import json
import logging
import re
import zipfile
from typing import get_args

import numpy as np
import pandas as pd
import pytest
import schemathesis
from fhir.resources.R4B.bundle import Bundle
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from schemathesis import checks

import precordia as pc
from precordia.core.analysis import Quality, Span
from precordia.core.errors import option_named
from precordia.web import limits, predictions
from precordia.web.studies.call import KEYWORDS, choices_taken
from precordia.web.studies.choices import Choices, Command
from precordia.web.trace import trace
from tests.cohorts import messy_table, table
from tests.web.conftest import pulse_text, saved_model

REUSES_FIXTURES = settings(suppress_health_check=list(HealthCheck))


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return content.getvalue()


def upload(client, files):
    path = f"/api/studies/{client.post('/api/studies', json={}).json()['id']}"
    return path, client.post(f"{path}/files", files=[("files", each) for each in files.items()])


def assert_same_rows(response, expected):
    assert response.status_code == 200, response.text
    rows = pd.DataFrame(response.json()["predictions"])
    assert list(rows) == list(expected)
    assert rows["probability"].notna().any() or (expected["decision"] == "refused").all()
    np.testing.assert_allclose(rows["probability"].astype(float), expected["probability"], atol=1e-9)
    assert rows["decision"].tolist() == expected["decision"].tolist()
    assert rows["patient"].tolist() == expected["patient"].astype(str).tolist()


class TestPredictions:
    def test_json_gives_the_command_lines_answers(self, client, cli, table_model, tmp_path):
        new = table(12, seed=1).assign(smoker="Y", weight=70.5)
        new.loc[3, "marker"] = np.nan
        new.to_csv(tmp_path / "new.csv", index=False)
        assert cli("predict", table_model, tmp_path / "new.csv", "--out", tmp_path / "out.csv").code == 0
        expected, records = pd.read_csv(tmp_path / "out.csv"), json.loads(new.to_json(orient="records"))
        assert_same_rows(client.post("/api/predict", json={"patients": records}), expected)
        for row, record in enumerate(records):
            assert_same_rows(client.post("/api/predict", json={"patients": [record]}), expected[row : row + 1])

    def test_an_open_finding_comes_with_every_answer(self, client_of, cli, patient, tmp_path):
        rows = table(80).assign(died=[0, 1] * 40)
        client = client_of(path := saved_model(rows, "ill", tmp_path, model="logistic", keep=["died"]))
        (caution,), body = client.get("/api/model").json()["cautions"], {"patients": [patient | {"died": 0}]}
        assert "after the visit" in caution
        assert client.post("/api/predict", json=body).json()["cautions"] == [caution]
        assert caution in client.post("/api/predict?format=fhir", json=body).text
        rows.to_csv(tmp_path / "new.csv", index=False)
        assert "after the visit" in cli("predict", path, tmp_path / "new.csv", "--out", tmp_path / "out.csv").out

    def test_recordings_give_the_command_lines_answers(self, client_of, cli, ppg_model, ppg_cohort_file, tmp_path):
        assert cli("predict", ppg_model, ppg_cohort_file, "--out", tmp_path / "out.csv", "--jobs", 1).code == 0
        expected, client = pd.read_csv(tmp_path / "out.csv")[:2], client_of(ppg_model)
        rows = pd.read_csv(ppg_cohort_file)[:2]
        clips = {name: (ppg_cohort_file.parent / name).read_bytes() for name in rows["ppg"]}
        files = [("files", each) for each in clips.items()]
        by_json = client.post("/api/predict", data={"patients": rows.to_json(orient="records")}, files=files)
        assert_same_rows(by_json, expected)
        parts = {"cohort": ("new.csv", rows.to_csv(index=False)), "files": ("clips.zip", zipped(clips))}
        assert_same_rows(client.post("/api/predict", files=parts), expected)
        parts["cohort"] = ("new.csv", rows.rename(columns={"ppg": "clip"}).to_csv(index=False))
        assert_same_rows(client.post("/api/predict", data={"ppg_pattern": "{clip}"}, files=parts), expected)
        first = json.loads(rows.iloc[0].to_json())
        clip = clips[first.pop("ppg")]
        assert_same_rows(client.post("/api/predict", data=first, files={"ppg": ("a.csv", clip)}), expected[:1])
        samples = [float(line) for line in clip.split()]
        assert_same_rows(client.post("/api/predict", json={"patients": [first | {"ppg": samples}]}), expected[:1])

    @pytest.mark.parametrize("seed", range(3))
    def test_a_rows_answer_is_the_same_alone_in_any_batch_and_through_every_interface(
        self, client_of, cli, tmp_path, seed
    ):
        rng, new = np.random.default_rng(seed), messy_table(130, seed + 10)
        path = saved_model(messy_table(110, seed), "ill", tmp_path)
        model, client = pc.load_model(path), client_of(path)
        whole = model.predict(new)
        assert 10 < whole["probability"].isna().sum() < 60
        for size in (1, 1, 1, 2, 5, 19, 130):
            rows = rng.choice(len(new), size, replace=False)
            batch, alike = new.iloc[rows], whole.iloc[rows].reset_index(drop=True)
            pd.testing.assert_frame_equal(model.predict(batch), alike, atol=1e-9)
            assert_same_rows(client.post("/api/predict", json={"patients": batch.to_dict("records")}), alike)
            batch.to_csv(tmp_path / "batch.csv", index=False)
            assert cli("predict", path, tmp_path / "batch.csv", "--out", tmp_path / "p.csv", "--overwrite").code == 0
            written = pd.read_csv(tmp_path / "p.csv", dtype={"class": str, "reason": str, "meaning": str}).fillna(
                {"reason": "", "meaning": ""}
            )
            pd.testing.assert_frame_equal(written, alike, atol=1e-9, check_dtype=False)

    def test_patients_who_name_one_input_differently_are_not_answered_without_it(self, client, patient):
        other = {name.title() if name == "marker" else name: value for name, value in patient.items()}
        assert "Use one name" in client.post("/api/predict", json={"patients": [patient, other]}).json()["detail"]

    def test_csv_is_the_command_lines_file(self, client, cli, table_model, tmp_path):
        table(12, seed=1).assign(smoker="Y", weight=70.5).to_csv(tmp_path / "new.csv", index=False)
        assert cli("predict", table_model, tmp_path / "new.csv", "--out", tmp_path / "out.csv").code == 0
        files = {"cohort": ("new.zip", zipped({"new/new.csv": (tmp_path / "new.csv").read_text()}))}
        for asked in ({"params": {"format": "csv"}}, {"headers": {"Accept": "text/csv"}}):
            assert client.post("/api/predict", files=files, **asked).text == (tmp_path / "out.csv").read_text()

    def test_a_request_can_say_which_column_holds_what(self, client, patient):
        renamed = {"q1" if name == "age" else name: value for name, value in patient.items()}
        problem = client.post("/api/predict", json={"patients": [renamed]}).json()
        assert (problem["setting"], "--" in problem["detail"]) == ("mapping", False)
        mapped = client.post("/api/predict?map=age=q1", json={"patients": [renamed]})
        assert mapped.json() == client.post("/api/predict", json={"patients": [patient]}).json()

    def test_effects_are_those_of_explain(self, client, table_model, patient):
        patient["marker"] = -1.5
        effects = client.post("/api/predict?explain=true", json={"patients": [patient]}).json()["effects"]
        assert effects == pc.load_model(table_model).explain(pd.DataFrame([patient])).to_dict("records")
        assert (effects[0]["input"], effects[0]["effect"] < -0.1) == ("marker", True)

    def test_a_unit_typed_after_the_number_settles_the_doubt_that_asks_for_it(self, client, patient):
        def answer(weight):
            body = {"patients": [patient | {"weight": weight}]}
            return client.post("/api/predict", json=body).json()["predictions"][0]

        assert answer(190)["reason"].endswith("or after the number")
        assert answer("190 kg")["probability"] is not None
        assert answer("190 lb")["probability"] == pytest.approx(answer(86.1826)["probability"], abs=1e-5)

    def test_advice_is_in_the_words_of_a_request(self, client, patient):
        for query in ("", "explain=true", "format=fhir"):
            text = client.post(f"/api/predict?{query}", json={"patients": [patient | {"marker": 500}]}).text
            assert ("accept_shift" in text, "--" in text) == (True, False)
        for body in ({"age": 61}, patient | {"id": 1, "mrn": 2}):
            response = client.post("/api/predict", json={"patients": [body]})
            assert (response.status_code, "--" in response.text) == (422, False)

    def test_what_is_wrong_with_a_recording_is_said_in_the_words_of_a_request(self, client_of, ppg_model):
        client, person = client_of(ppg_model), {"age": 61, "sex": "male"}

        def problem(**cells):
            return client.post("/api/predict", json={"patients": [person | cells]}).json()

        by_file = client.post("/api/predict", data=person, files={"ppg": ("a.csv", pulse_text(5))}).json()
        for asked in (problem(ppg=[1, 2, 3]), by_file):
            assert (asked["setting"], asked["choices"]) == ("ppg_rate_hz", [])
            assert asked["detail"].endswith("Give its rate in Hz.")
        assert "list of lists" in problem(ppg=[[1, 2], [3, 4]])["detail"]
        assert "without quotes" in problem(ppg=["1", "2"])["detail"]
        for asked in (problem(), problem(ppg=None)):
            assert "needs ppg recordings" in asked["detail"]

    def test_fhir_is_valid_here_and_from_the_command_line(self, client, cli, table_model, patient, tmp_path):
        patients = [patient | {"patient": "a"}, patient | {"patient": "b", "colour": "mauve"}]
        probability = client.post("/api/predict", json={"patients": patients}).json()["predictions"][0]["probability"]
        pd.DataFrame(patients).to_csv(tmp_path / "new.csv", index=False)
        assert cli("predict", table_model, tmp_path / "new.csv", "--fhir", "--out", tmp_path / "out.json").code == 0
        by_query = client.post("/api/predict?format=fhir", json={"patients": patients})
        by_header = client.post("/api/predict", json={"patients": patients}, headers={"Accept": predictions.FHIR_TYPE})
        assert by_query.headers["content-type"] == predictions.FHIR_TYPE
        for text in (by_query.text, by_header.text, (tmp_path / "out.json").read_text()):
            answered, refused = (entry.resource for entry in Bundle.model_validate_json(text).entry)
            assert answered.subject.identifier.value == "a"
            assert float(answered.prediction[0].probabilityDecimal) == pytest.approx(100 * probability)
            assert refused.prediction[0].probabilityDecimal is None
            assert "mauve" in refused.prediction[0].rationale

    @pytest.mark.parametrize(
        ("body", "cause"),
        [
            ("not json", "Invalid JSON"),
            ('{"patients": []}', "at least 1"),
            ('{"patients": [{}]}', "0 columns"),
            ('{"patients": [{"age": 61}]}', "marker"),
            (json.dumps({"patients": [dict.fromkeys(range(1000)), *[{}] * 5000]}), "cells"),
            ('{"patients": [{"age": {"years": 61}}]}', "'age'"),
            ('{"patients": [{"age": ' + "[" * 5000 + "]" * 5000 + "}]}", "recursion"),
        ],
        ids=lambda text: text[:30],
    )
    def test_bad_json_gets_its_cause(self, client, body, cause):
        response = client.post("/api/predict", content=body)
        assert (response.status_code, cause in response.json()["detail"]) == (422, True), response.text

    @pytest.mark.parametrize("column", ["ppg", "PPG", " ppg "])
    def test_a_request_cannot_name_a_file_of_the_servers(self, client_of, ppg_model, ppg_cohort_file, column):
        row = json.loads(pd.read_csv(ppg_cohort_file).iloc[0].to_json())
        row[column] = str(ppg_cohort_file.parent / row.pop("ppg"))
        client = client_of(ppg_model)
        assert "JSON cannot name a file" in client.post("/api/predict", json={"patients": [row]}).json()["detail"]
        as_form = client.post("/api/predict", data=row, files={"files": ("other.csv", "1")})
        assert "leads outside" in as_form.json()["detail"]

    def test_with_no_model_it_says_how_to_serve_one(self, client_of, patient):
        response = client_of().post("/api/predict", json={"patients": [patient]})
        assert (response.status_code, "--model" in response.text) == (404, True)


class TestGuard:
    def test_every_route_but_health_needs_the_token(self, client):
        token = client.headers.pop("Authorization").split()[1]
        routes = [(way, path) for path, ways in client.get("/openapi.json").json()["paths"].items() for way in ways]
        for wrong in ({}, {"Authorization": "Bearer other"}):
            opened = [
                route for route in [*routes, ("get", "/")] if client.request(*route, headers=wrong).status_code != 401
            ]
            assert opened == [("get", "/api/health")]
        assert client.get("/api/model", params={"token": token}).status_code == 200
        assert client.get("/api/model", params={"token": "é"}).status_code == 401

    @pytest.mark.parametrize(
        ("headers", "status"),
        [
            ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
            ({"Host": "rebound.example"}, 403),
            ({"Host": "localhost.example"}, 403),
            ({"Origin": "http://elsewhere.example"}, 403),
            ({"Origin": "http://127.0.0.1:1"}, 403),
            ({"Origin": "null"}, 403),
        ],
    )
    def test_host_and_origin(self, client, headers, status):
        assert client.get("/api/model", headers=headers).status_code == status

    def test_a_large_body_is_refused_whether_or_not_it_states_its_length(self, client, monkeypatch):
        monkeypatch.setattr(limits, "JSON_BYTES", 100)
        monkeypatch.setattr(limits, "UPLOAD_BYTES", 1000)
        for path in ("/api/predict", "/api/studies"):
            assert client.post(path, content=b" " * 101).status_code == 413
            assert client.post(path, content=iter([b" " * 60] * 2)).status_code == 413
        assert client.post("/api/recordings", files={"files": ("a.csv", "1" * 1000)}).status_code == 413

    def test_a_fault_is_logged_without_the_patients_values(self, client, patient, monkeypatch, caplog):
        def fail(records):
            raise KeyError(records[0]["patient"])

        monkeypatch.setattr(predictions, "sheet_of_records", fail)
        with caplog.at_level(logging.ERROR):
            response = client.post("/api/predict", json={"patients": [patient | {"patient": "Ada Example"}]})
        assert response.status_code == 500
        assert "KeyError" in caplog.text
        assert "Ada" not in caplog.text + response.text


class TestUploads:
    @pytest.mark.parametrize(
        "name", ["../../out.csv", "a/../../../out.csv", "..\\..\\out.csv", "{}/out.csv", "C:out.csv"]
    )
    def test_no_name_leaves_the_upload(self, client, tmp_path, name):
        name = name.format(tmp_path)
        for files in ({name: "x"}, {"cohort.zip": zipped({"fine.csv": "x", name: "x"})}):
            assert "leads outside" in upload(client, files)[1].json()["detail"]
        assert not list(tmp_path.rglob("*.csv"))

    def test_a_zips_link_is_not_followed(self, client, tmp_path):
        link = zipfile.ZipInfo("link.csv")
        link.external_attr = 0o120777 << 16
        upload(client, {"cohort.zip": zipped({link: str(tmp_path)})})
        (written,) = tmp_path.rglob("link.csv")
        assert not written.is_symlink()

    def test_a_table_cannot_name_a_file_outside(self, client, tmp_path):
        (tmp_path / "private.csv").write_text("1\n2\n")
        for name in (tmp_path / "private.csv", "../../../../private.csv", (tmp_path / "private.csv").as_uri()):
            path, _ = upload(client, {"cohort.csv": f"patient,age,ppg\na,50,{name}\n"})
            assert "leads outside" in client.post(f"{path}/preview", json={}).json()["problem"]["detail"]

    @pytest.mark.parametrize(("limit", "value"), [("UNPACKED_BYTES", 50_000), ("UNPACKED_FILES", 2)])
    def test_a_zip_past_a_limit_is_not_unpacked(self, client, monkeypatch, tmp_path, limit, value):
        monkeypatch.setattr(limits, limit, value)
        _, response = upload(client, {"cohort.zip": zipped({f"{number}.csv": "0" * 20_000 for number in range(3)})})
        assert response.status_code == 413
        assert not list(tmp_path.rglob("*.csv"))

    def test_a_zip_is_unpacked_where_it_lies_and_may_repeat_a_file(self, client, tmp_path):
        files = {"clinic/clips/a.csv": "1", "clinic/clips.zip": zipped({"clips/a.csv": "1", "clips/b.csv": "2"})}
        path, response = upload(client, files)
        assert response.json()["n_files"] == 2
        assert sorted(file.name for file in tmp_path.glob("**/upload/clinic/clips/*")) == ["a.csv", "b.csv"]
        assert "both named" in client.post(f"{path}/files", files={"files": ("clinic/clips/a.csv", "3")}).text

    def test_a_later_file_goes_where_it_is_missed_and_leaves_a_copy_alone(self, client, tmp_path):
        rows = "patient,ppg\na,clips/a/ppg.csv\nb,clips/b/ppg.csv\nc,c.csv\n"
        path, _ = upload(client, {"clinic/people.csv": rows, "clinic/c.csv": "old"})
        copy = client.post(f"{path}/copy").json()["id"]
        assert client.post(f"{path}/preview", json={}).json()["n_missing_files"] == 2
        later = {"a/ppg.csv": "a", "more.zip": zipped({"b/ppg.csv": "b"}), "c.csv": "new"}
        assert client.post(f"{path}/files?mend=true", files=[("files", file) for file in later.items()]).is_success
        assert client.post(f"{path}/preview", json={}).json()["n_recordings"] == 3
        texts = {file.parts[-4] == copy: file.read_text() for file in tmp_path.rglob("c.csv")}
        assert texts == {True: "old", False: "new"}

    def test_a_damaged_zip_says_so(self, client):
        assert "cannot be unpacked" in upload(client, {"a.zip": zipped({"a.csv": "x"})[:-9]})[1].json()["detail"]


class TestPreview:
    def test_each_open_question_is_asked_in_turn(self, client):
        people = table(20)
        files = {f"{name}.csv": pulse_text(4) for name in people["patient"]} | {"__MACOSX/._a.csv": "x"}
        rows = people.assign(file=people["patient"] + ".csv").rename(columns={"patient": "who", "age": "years lived"})
        path, _ = upload(client, {"cohort.zip": zipped(files | {"visits 2024.csv": rows.to_csv(index=False)})})
        choices = {"meanings": {"file": "ppg", "years lived": "age"}}
        answers = {"patient": {"patient": "who"}, "targets": {"targets": ["ill"]}}
        answers["ppg_rate_hz"] = {"recording_settings": {"ppg_rate_hz": "100"}}
        for setting, answer in answers.items():
            assert client.post(f"{path}/preview", json=choices).json()["problem"]["setting"] == setting
            choices |= answer
        seen = client.post(f"{path}/preview", json=choices).json()
        assert (seen["problem"], seen["table"], seen["inputs"]) == (None, "visits 2024.csv", ["ppg", "age", "sex"])
        assert seen["targets"][0]["counts"] == [12, 8]

    def test_rows_far_down_that_give_no_rate_are_asked_about(self, client):
        rows = table(60).assign(ppg="a.csv", ppg_rate_hz=["100"] * 50 + [""] * 10)
        path, _ = upload(client, {"people.csv": rows.to_csv(index=False), "a.csv": pulse_text(4)})
        assert client.post(f"{path}/preview", json={"targets": ["ill"]}).json()["problem"]["setting"] == "ppg_rate_hz"

    def test_files_that_no_column_names_are_said_with_the_table_and_pattern_that_would(self, client):
        people = table(20)
        files = {f"data/clips/{name}_{take}.txt": "1" for name in people["patient"] for take in (1, 2)}
        files |= {"quality.csv": table(20).drop(columns="patient").to_csv(index=False), "README.md": "Hello"}
        path, _ = upload(client, files | {"data/people.csv": people.to_csv(index=False)})
        seen = client.post(f"{path}/preview", json={"targets": ["ill"]}).json()
        assert seen["problem"]["detail"].startswith("40 uploaded files are named by no column")
        assert seen["naming"] == {"table": "data/people.csv", "pattern": "clips/{patient}*.txt"}
        assert client.post(f"{path}/preview", json={"targets": ["ill"], "allow_unnamed": True}).json()["repeat"]

    def test_two_kinds_keep_their_own_rates(self, client):
        rows = table(20).assign(ppg="a.csv", bcg="a.csv")
        path, _ = upload(client, {"people.csv": rows.to_csv(index=False), "a.csv": pulse_text(4)})
        rates = {"ppg_rate_hz": "100", "bcg_rate_hz": "226"}
        plan = client.app.state.studies.plan(path.rpartition("/")[2], Choices(recording_settings=rates))
        assert {(source.kind, source.rate_hz) for source in plan.cohort.recordings} == {("ppg", 100), ("bcg", 226)}
        assert "'226' into the empty cells of a column named bcg_rate_hz" in str(plan.call)

    def test_a_tick_changes_its_own_input_alone(self, client, real_data):
        path = f"/api/studies/{client.post('/api/studies', json={'dataset': 'cpet-hf-ms'}).json()['id']}"
        usual, ticked, unticked = (
            client.post(f"{path}/preview", json={"ticks": ticks}).json()
            for ticks in ({}, {"diagnosis": True}, {"diagnosis": False})
        )
        assert {"cpet", "age", "sex", "height", "weight"} <= set(usual["inputs"])
        assert ticked["inputs"] == [*usual["inputs"], "diagnosis"]
        assert f"--inputs {','.join(ticked['inputs'])}" in ticked["repeat"]
        assert unticked["repeat"] == usual["repeat"] == "precordia study cpet-hf-ms"

    @pytest.mark.parametrize("command", get_args(Command))
    def test_every_choice_is_printed_as_an_option_that_the_command_has(self, cli, command):
        offered = re.findall(r"--[a-z-]+", cli(command, "--help").out)
        keywords = [KEYWORDS.get(name, name) for name in choices_taken(command)]
        assert keywords
        assert [keyword for keyword in keywords if option_named(keyword) not in offered] == []

    def test_a_meaning_can_be_taken_away_or_moved_but_not_shared(self, client):
        path, _ = upload(client, {"a.csv": table(20).rename(columns={"colour": "site"}).to_csv(index=False)})
        seen = [
            client.post(f"{path}/preview", json={"targets": ["ill"], "meanings": meanings}).json()
            for meanings in ({}, {"site": "value"}, {"noise": "age", "marker": "age"}, {"noise": "age"})
        ]
        assert set(seen[1]["inputs"]) - set(seen[0]["inputs"]) == {"site (other)"}
        assert "both taken for age" in seen[2]["problem"]["detail"]
        assert {"age", "age (other)"} <= set(seen[3]["inputs"])


class TestRecordings:
    def open(self, client, files, **fields):
        return client.post(
            "/api/recordings", data={"kind": "ppg", **fields}, files=[("files", f) for f in files.items()]
        )

    def test_the_file_and_rate_are_asked_for_and_names_stay_text(self, client):
        files = {"=1+1 <b>.csv": pulse_text(), "notes.txt": "none"}
        assert self.open(client, files).json()["choices"] == sorted(files)
        asked = self.open(client, files, file="=1+1 <b>.csv").json()
        assert (asked["setting"], asked["detail"][:13]) == ("rate_hz", "=1+1 <b>.csv:")
        found = self.open(client, files, file="=1+1 <b>.csv", rate_hz=100).json()
        assert found["features"]["heart_rate_bpm"] == pytest.approx(72, abs=2)
        path = f"/api/recordings/{found['id']}"
        assert client.get(f"{path}/features.csv").text.splitlines()[1].startswith("'=1+1")
        assert len(client.get(f"{path}/beats.csv").text.splitlines()) == 1 + found["n_beats"]
        assert "1+1 &lt;b&gt;.csv" in client.get(f"{path}/report.html").text

    def test_a_flipped_pulse_is_drawn_with_its_beats_on_top(self, client):
        text = "\n".join(str(-float(value)) for value in pulse_text().split())
        found = self.open(client, {"a.csv": text}, rate_hz=100).json()
        drawn = client.get(f"/api/recordings/{found['id']}/trace").json()
        assert (found["polarity"], min(drawn["beat_values"]) > np.median(drawn["high"])) == ("inverted", True)

    def test_overlapping_spans_count_once(self):
        spans = [Span(4, 9, "noise"), Span(0, 5, "clipped"), Span(6, 7, "noise"), Span(9, 10, "flat")]
        assert Quality(True, spans=tuple(spans)).joined_spans == [Span(0, 9, "clipped, noise"), Span(9, 10, "flat")]

    def test_only_the_last_few_are_kept(self, client, monkeypatch):
        monkeypatch.setattr(limits, "OPEN_RECORDINGS", 1)
        ids = [self.open(client, {"a.csv": pulse_text(5)}, rate_hz=100).json()["id"] for _ in range(2)]
        assert [client.get(f"/api/recordings/{each}/trace").status_code for each in ids] == [404, 200]

    def test_a_trace_keeps_spikes_and_holes_and_zooms_to_the_samples(self):
        values = np.sin(np.arange(100_000) / 10)
        values[12_345], values[50_000:51_000] = 99, np.nan
        signal, beats_s = pc.Signal(values, 100), np.arange(1000.0)
        whole = trace(signal, beats_s, 0, 1e9, 500)
        assert (len(whole["low"]) <= 500, np.nanmax(whole["high"]), np.isnan(whole["low"]).any()) == (True, 99, True)
        assert (whole["n_beats"], len(whole["beats_s"])) == (1000, 0)
        near = trace(signal, beats_s, 10, 12, 500)
        assert (near["start_s"], near["low"].tolist()) == (10, values[1000:1201].tolist())
        assert near["beat_values"].tolist() == values[[1000, 1100, 1200]].tolist()


class TestGeneratedRequests:
    def test_no_request_that_the_schema_suggests_is_a_server_error(self, client):
        study, _ = upload(client, {"a.csv": table(20).to_csv(index=False)})
        recording = TestRecordings().open(client, {"a.csv": pulse_text(5)}, rate_hz=100).json()["id"]
        known = {"study_id": study.rpartition("/")[2], "recording_id": recording}
        schema = schemathesis.openapi.from_dict(client.get("/openapi.json").json())
        schema.app = client.app
        wanted = [checks.not_a_server_error, checks.status_code_conformance, checks.response_schema_conformance]
        operations = [each.ok() for each in schema.get_all_operations()]
        assert len(operations) > 20
        for operation in operations:
            # Running or deleting needs a study that is not there; the rest go deep with one that is.
            ids = {} if operation.method == "delete" or operation.path.endswith("/run") else known

            @settings(REUSES_FIXTURES, max_examples=15 if operation.method == "post" else 4)
            @given(st.one_of([operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode]))
            def answered(case):
                case.path_parameters |= {name: ids[name] for name in ids.keys() & case.path_parameters.keys()}  # noqa: B023
                case.call_and_validate(base_url="http://127.0.0.1", headers=dict(client.headers), checks=wanted)

            answered()

    @settings(REUSES_FIXTURES, max_examples=80)
    @given(data=st.data())
    def test_odd_cells_in_the_models_own_columns_are_no_server_error(self, client, patient, data):
        cells = st.one_of(
            st.none(), st.booleans(), st.integers(), st.floats(), st.text(max_size=6), st.lists(st.floats())
        )
        names = st.sampled_from([*patient, "patient", "ID", "site", "ppg", "ppg_rate_hz", "bcg_channel", "cpet", ""])
        changes = data.draw(st.lists(st.dictionaries(names, cells, max_size=3), min_size=1, max_size=3))
        body = json.dumps({"patients": [patient | each for each in changes]})
        query = data.draw(st.sampled_from(["", "format=fhir", "explain=true&accept_shift=true"]))
        assert client.post(f"/api/predict?{query}", content=body).status_code in (200, 422)
