import csv
import io
import shutil
import sqlite3
import time
from contextlib import closing

import pytest
from fhir.resources.R4B.bundle import Bundle

import miena
from benchmarks.scenes import framed, write_clip
from benchmarks.servers import running
from miena.errors import RecordError
from miena.record import schema
from miena.record.corrections import Corrections
from miena.record.database import Database
from miena.record.exports import as_csv, as_fhir
from miena.record.patients import Changes, Patient, Patients
from miena.record.sessions import Sessions
from miena.web.trends import trends

NAME = '=HYPERLINK("x") <i>Zoë</i>'


@pytest.fixture(scope="module")
def session(clip):
    return miena.analyze(clip)


@pytest.fixture
def database(tmp_path, session):
    with closing(Database(tmp_path / "data")) as opened:
        for patient in (
            Patient(id="zoe-7", name=NAME, note="left hemiparesis", keep_pictures=True),
            Patient(id="other"),
        ):
            known = Patients(opened).add(patient)
            Corrections(opened).file(known, session, f"{patient.id} walk.mp4")
        yield opened


def test_pictures_are_kept_only_with_consent_and_go_with_it(database):
    def with_pictures():
        return [b"<img" in Sessions(database).result(number, "report") for number in (1, 2)]

    assert with_pictures() == [True, False]
    Patients(database).change("zoe-7", Changes(keep_pictures=False))
    assert with_pictures() == [False, False]
    assert Patients(database).get("zoe-7").name == NAME


def test_erasing_a_patient_leaves_no_trace_in_any_file(database):
    with database.transaction() as db:
        [report] = db.execute("SELECT report FROM results WHERE session = 1").fetchone()

    Patients(database).erase("zoe-7")

    content = b"".join(path.read_bytes() for path in database.folder.iterdir())
    assert [
        trace
        for trace in (b"zoe-7", "Zoë".encode(), b"hemiparesis", report[5000:5040])
        if trace in content
    ] == []
    assert len(Sessions(database).of("other")) == 1


def test_exports_are_valid_and_say_unknown_where_nothing_was_seen(database, tmp_path):
    patient = Patients(database).get("zoe-7")
    empty = miena.analyze(write_clip(tmp_path / "a.mp4", [(framed(), 0.2, 10)]))
    Corrections(database).file(patient, empty, "empty")
    sessions = Sessions(database).of("zoe-7")

    rows = list(csv.DictReader(io.StringIO(as_csv(patient, sessions))))
    resources = [
        entry.resource for entry in Bundle.model_validate(as_fhir(patient, sessions)).entry
    ]

    assert [(row["name"], row["peak_pain_index"], row["pain_episodes"]) for row in rows] == [
        ("'" + NAME, "0", "0"),
        ("'" + NAME, "", ""),
    ]
    assert resources[0].name[0].text == NAME
    seen, unseen = (observation.component[0] for observation in resources[2:])
    assert (seen.valueQuantity.value, seen.dataAbsentReason) == (0, None)
    assert (unseen.valueQuantity, unseen.dataAbsentReason.coding[0].code) == (None, "unknown")
    assert [point.words for point in next(trends(sessions)).points] == ["0"]


def test_a_backup_restores_whole_and_overwrites_nothing(database, cli, tmp_path):
    assert cli("record", "backup", "copy", "--data", "data").returncode == 0
    assert cli("record", "restore", "copy", "--data", "new").returncode == 0

    with closing(Database(tmp_path / "new")) as restored:
        assert Sessions(restored).result(1, "report") == Sessions(database).result(1, "report")
    assert (tmp_path / "copy").stat().st_mode & 0o777 == 0o600
    assert "it exists" in cli("record", "backup", "copy", "--data", "data").stderr
    assert "it has patients" in cli("record", "restore", "copy", "--data", "new").stderr
    (tmp_path / "cut").write_bytes((tmp_path / "copy").read_bytes()[:9000])
    assert cli("record", "restore", "cut", "--data", "third").returncode == 1


def test_a_record_is_migrated_wholly_or_not_at_all_and_never_back(database, monkeypatch):
    folder, released = database.folder, schema.MIGRATIONS
    database.close()
    step = "ALTER TABLE patients ADD ward TEXT DEFAULT 'A'"

    monkeypatch.setattr(schema, "MIGRATIONS", [*released, step, "CREATE TABLE patients (id)"])
    with pytest.raises(RecordError):
        Database(folder)
    monkeypatch.setattr(schema, "MIGRATIONS", [*released, step])
    Database(folder).close()
    with closing(sqlite3.connect(folder / "record.sqlite")) as db:
        assert db.execute("SELECT name, ward FROM patients WHERE id = 'zoe-7'").fetchone() == (
            NAME,
            "A",
        )

    monkeypatch.undo()
    before = (folder / "record.sqlite").read_bytes()
    with pytest.raises(RecordError, match="newer miena"):
        Database(folder)
    assert (folder / "record.sqlite").read_bytes() == before


def test_the_command_line_and_uploads_file_into_one_record_and_keep_no_video(cli, clip, tmp_path):
    def upload(content):
        key = server.http.post("/api/patients/p1/recordings?name=<b>.mp4", content=content).json()[
            "upload"
        ]
        return next(
            job
            for _ in range(1200)
            if time.sleep(0.05) or (job := server.call("GET", f"/uploads/{key}"))["done"]
        )

    with running("serve", "--data", tmp_path / "data") as server:
        for video in (clip, shutil.copy(clip, tmp_path / "renamed.mp4")):
            assert cli("analyze", video, "--patient", "p1", "--data", "data").returncode == 0
        assert "but it has p1" in cli("analyze", clip, "--patient", "P-1", "--data", "data").stderr
        assert upload(clip.read_bytes())["session"] == 1
        assert upload(clip.read_bytes() + b"\0\0\0\x08free")["session"] == 2
        assert upload(b"#EXTM3U\n")["error"].startswith("Cannot read <b>.mp4: it is a playlist")

        assert [
            (row["source"], row["happy_s"]) for row in server.call("GET", "/patients/p1/sessions")
        ] == [("clip.mp4", 2), ("<b>.mp4", 2)]
        assert list((tmp_path / "data/uploads").iterdir()) == []
        for path in ("/sessions/2", "/sessions/2/report"):
            assert "&lt;b&gt;.mp4" in server.http.get(path).text
        assert {
            server.http.get(path).status_code
            for path in ("/", "/patients", "/patients/p1", "/api/docs")
        } == {200}
