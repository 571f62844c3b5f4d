"""A patient's choices hold everywhere: in result folders, in stale edits and in uploads."""

import time
from contextlib import closing

import pytest

import miena
from benchmarks.servers import running
from miena.app.filing import for_patient
from miena.app.options import Options
from miena.app.tasks import Plan, file_and_save
from miena.record.database import Database
from miena.record.patients import Changes, Patient, Patients


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    data = tmp_path_factory.mktemp("consent") / "data"
    with running("serve", "--data", data) as started:
        started.data = data
        yield started


def upload(server, patient, content):
    return server.http.post(f"/api/patients/{patient}/recordings", content=content)


def outcome(server, response):
    while not (job := server.call("GET", f"/uploads/{response.json()['upload']}"))["done"]:
        time.sleep(0.05)
    return job


@pytest.mark.parametrize("allowed", [True, False])
def test_a_result_folder_shows_the_face_only_with_consent(cli, clip, tmp_path, allowed):
    with closing(Database(tmp_path / "data")) as database:
        Patients(database).add(Patient(id="p1", keep_pictures=allowed))

    done = cli("analyze", clip, "--patient", "p1", "--data", "data", "--out", "out", "--annotate")

    assert done.returncode == 0
    assert (b"<img" in (tmp_path / "out/report.html").read_bytes()) == allowed
    assert (tmp_path / "out/annotated.mp4").exists() == allowed
    assert ("Pictures are off" in done.stdout) != allowed


@pytest.fixture
def begun(tmp_path, clip):
    """A run for a patient who allows pictures has come as far as saving."""
    with closing(Database(tmp_path / "data")) as database:
        Patients(database).add(Patient(id="p1", keep_pictures=True))
        plan = Plan(Options(), miena.Settings(), annotate=True)
        plan, session = for_patient(plan, "p1", database.folder, print), miena.analyze(clip, fps=2)
        yield Patients(database), lambda: file_and_save(plan, session, tmp_path / "out")


def test_pictures_turned_off_during_an_analysis_stay_out_of_its_folder(begun):
    patients, finish = begun
    patients.change("p1", Changes(keep_pictures=False))

    report = finish()

    assert b"<img" not in report.read_bytes()
    assert b"ID p1" in report.read_bytes()
    assert not report.with_name("annotated.mp4").exists()


def test_an_analysis_never_lands_on_the_next_patient_with_its_id(begun):
    patients, finish = begun
    patients.erase("p1")
    patients.add(Patient(id="p1", name="Someone else"))

    with pytest.raises(miena.MienaError, match="erased meanwhile"):
        finish()
    assert patients.listed()[0]["sessions"] == 0


def test_an_edit_of_a_field_that_changed_meanwhile_is_refused_whole(server):
    server.call("POST", "/patients", {"id": "edited", "note": "first"})
    server.call("PATCH", "/patients/edited", {"note": "second"})

    stale = {"name": "Ann", "note": "third", "was": {"name": "", "note": "first"}}
    assert server.http.patch("/api/patients/edited", json=stale).status_code == 409
    kept = server.call("GET", "/patients/edited")
    assert (kept["name"], kept["note"]) == ("", "second")
    assert server.call("PATCH", "/patients/edited", stale | {"note": "second"})["name"] == "Ann"


def test_uploads_go_with_an_erased_patient_and_never_to_the_next_with_that_id(server, clip):
    def erased_half_way():
        yield clip.read_bytes()[:1000]
        time.sleep(0.1)
        server.call("DELETE", "/patients/GONE")
        server.call("POST", "/patients", {"id": "gone", "name": "Someone else"})
        yield clip.read_bytes()[1000:]

    server.call("POST", "/patients", {"id": "gone"})
    running_and_waiting = [upload(server, "Gone", clip.read_bytes()) for _ in range(2)]

    assert upload(server, "gone", erased_half_way()).status_code == 404
    assert list((server.data / "uploads").iterdir()) == []
    assert [outcome(server, each)["session"] for each in running_and_waiting] == [None, None]
    assert server.call("GET", "/patients/gone/sessions") == []


def test_pictures_turned_off_during_an_upload_are_not_kept(server, clip):
    server.call("POST", "/patients", {"id": "shy", "keep_pictures": True})
    response = upload(server, "shy", clip.read_bytes())
    server.call("PATCH", "/patients/shy", {"keep_pictures": False})

    report = server.http.get(f"/sessions/{outcome(server, response)['session']}/report")

    assert (report.status_code, "<img" in report.text) == (200, False)
