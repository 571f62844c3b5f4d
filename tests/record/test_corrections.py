"""The record's corrections, through the API, on scripted sessions whose answers are exact."""

import csv
import io
import json
import re
import sqlite3
import time
import zlib
from contextlib import closing, contextmanager

import pytest
from fastapi.testclient import TestClient
from fhir.resources.R4B.bundle import Bundle

from miena.evidence.observations import SIDE_STEP
from miena.expression.labels import AU12
from miena.expression.logits import UNIT
from miena.record.database import Database
from miena.record.patients import Patient
from miena.report.pictures import Shot
from miena.web import guards
from miena.web.app import clinic_app
from miena.web.clinic import Clinic
from miena.web.trends import trends
from tests.scripts import assessed, observed

PAIN = [("neutral", 12), ("painful", 2), ("neutral", 6)]
CALM = [("neutral", 20)]
BOUTS = [(2, 10, "Reach", 2), (10, 18, "Reach", 3)]
PEAK = "Camera's peak pain index, 0 to 16"


@pytest.fixture
def serve(tmp_path, analyzer):
    @contextmanager
    def serving():
        clinic = Clinic(Database(tmp_path / "data"), lambda _: analyzer)
        app = guards.Guard(clinic_app(clinic), "token", ["localhost"])
        with TestClient(app, "http://localhost/api", headers={"Authorization": "x token"}) as api:
            api.clinic = clinic
            yield api

    return serving


@pytest.fixture
def api(serve):
    with serve() as api:
        for name in ("p1", "p2"):
            api.clinic.patients.add(Patient(id=name, keep_pictures=name == "p1"))
        yield api


def file(api, script=PAIN, bouts=BOUTS, patient="p1", sha256="a", beside=(), **said):
    session = assessed(observed(*script, fps=10, sha256=sha256, beside=beside), bouts, **said)
    session.shots = [Shot(1, 0.0, b"face")]
    return api.clinic.corrections.file(api.clinic.patients.get(patient), session, "a.mp4")


def edit(api, kind, number=1, **values):
    response = api.post(f"/sessions/{number}/edits", json={"edit": kind, **values})
    assert response.is_success, response.text
    return response.json()


def test_rejection_stays_with_bystander_when_patient_is_named(api):
    file(api, beside=PAIN)
    assert api.put("/sessions/1/alerts/1", json={"response": "rejected"}).is_success

    named, named_back = edit(api, "patient", people=[2]), edit(api, "patient", people=[1])

    assert (named["verdict"], named["rejected"]) == ("pain", 0)
    assert (named_back["verdict"], named_back["rejected"]) == ("no_pain", 1)


def said(api, field):
    return api.get("/sessions/1/annotations").json()[field]


def bouts(api):
    return [tuple(each.values()) for each in said(api, "exercises")]


def page(api, path):
    return api.get(f"http://localhost{path}").raise_for_status().text


def charted(api):
    found = trends(api.clinic.sessions.of("p1"))
    return {trend.title: [point.words for point in trend.points] for trend in found}


def without_evidence(api):
    """As release 0.1.0 left a session."""
    with api.clinic.database.transaction() as db:
        db.executescript("DELETE FROM observations; DELETE FROM annotations")
        db.execute("UPDATE sessions SET recording = NULL, filed = '{}'")
        db.execute(
            "UPDATE sessions SET figures = json_remove(figures, '$.verdict', '$.own_rating')"
        )


def change_summary(api, change):
    summary = change(api.get("/sessions/1/summary").json())
    with api.clinic.database.transaction() as db:
        db.execute("UPDATE results SET summary = ?", (zlib.compress(json.dumps(summary).encode()),))


def test_every_edit_changes_the_figures_and_is_undone_in_turn(api):
    file(api)
    summaries = [api.get("/sessions/1/summary").json()]

    def then(answer):
        summaries.append(api.get("/sessions/1/summary").json())
        return answer

    then(api.put("/sessions/1/alerts/1", json={"response": "rejected"}))
    assert api.get("/sessions/1").json()["tolerated"] == {"Reach": 3}
    assert then(edit(api, "pain", start="0:04", end=5))["tolerated"] == {"Reach": None}
    assert then(edit(api, "pain", start=15, end=16, place=0))["tolerated"] == {"Reach": 2}
    assert then(edit(api, "remove", what="added"))["verdict"] == "no_pain"
    assert then(edit(api, "rating", time=19, rating=7))["verdict"] == "pain"
    assert ",7," in api.get("/patients/p1/sessions.csv").text
    assert then(edit(api, "rating", time=19, rating=0, place=0))["verdict"] == "no_pain"
    then(edit(api, "rest", start=6, end=8))
    assert summaries[-1]["people"][0]["baseline"]["source"] == "rest"
    then(edit(api, "note", note="<b>Slept badly"))
    assert "Therapist's note: <b>Slept badly" in api.get("/sessions/1/note").text
    assert "<b>Slept" not in page(api, "/sessions/1") + page(api, "/patients/p1")

    for earlier in reversed(summaries[:-1]):
        api.post("/sessions/1/undo").raise_for_status()
        assert api.get("/sessions/1/summary").json() == earlier
    assert api.post("/sessions/1/undo").json() == {"detail": "There is nothing to undo."}


def test_an_edit_gives_what_a_fresh_assessment_would_even_after_new_evidence(api):
    def same(script):
        stored, fresh = (
            api.get("/sessions/1/summary").json(),
            assessed(observed(*script, fps=10, sha256="a")),
        )
        fresh = fresh.saying(api.clinic.sessions.annotations(1))
        return stored == json.loads(json.dumps(fresh.summary))

    file(api)
    api.post("/sessions/1/prepare").raise_for_status()
    for response in ("rejected", "confirmed"):
        api.put("/sessions/1/alerts/1", json={"response": response})
        assert same(PAIN)
    edit(api, "rest", start=6, end=8)
    assert same(PAIN)
    file(api, CALM)  # As another model would see it.
    edit(api, "note", note="again")
    assert same(CALM)


def test_a_lone_wince_is_rejected_restored_and_confirmed(api):
    def verdict_after(button):
        found = re.search(rf"data-edit='([^']*)' aria-label=\"{button} ", page(api, "/sessions/1"))
        return api.post("/sessions/1/edits", json=json.loads(found[1])).json()["verdict"]

    file(api, [("neutral", 12), ("painful", 0.3), ("neutral", 7.7)])
    assert api.get("/sessions/1").json()["verdict"] == "cannot_tell"
    assert "Confirm or reject 1 doubtful moment" in page(api, "/sessions/1")

    verdicts = list(map(verdict_after, ("Reject", "Restore", "Confirm")))

    assert verdicts == ["no_pain", "cannot_tell", "pain"]
    assert "Confirm or reject" not in page(api, "/sessions/1")


def test_dismissing_takes_no_episode_and_no_series_of_winces_away(api):
    file(api)
    file(api, [("neutral", 5), *[("painful", 0.3), ("neutral", 4.7)] * 3], sha256="b")

    assert [edit(api, "dismiss", n, start=0, end=20)["verdict"] for n in (1, 2)] == ["pain"] * 2


def test_no_progress_while_the_person_in_pain_may_be_the_patient(api):
    def advice():
        return api.get("/patients/p1/suggestions").json()[0]["advice"]

    file(api, CALM, [(2, 8, "Reach", 2)])
    file(api, CALM, [(2, 8, "Reach", 2)], sha256="b", beside=PAIN)
    assert advice() == "hold"

    edit(api, "patient", 2, people=[1])
    assert advice() == "progress"


def test_an_exercise_pushes_its_neighbours_aside(api):
    file(api)

    edit(api, "exercise", start=2, end=15, exercise="Reach", intensity="2", place=0)
    assert bouts(api) == [(2, 15, "Reach", 2), (15, 18, "Reach", 3)]
    edit(api, "exercise", start="0:05", end="0:06,5", exercise=" Grip ", intensity="1,5 kg")
    assert bouts(api)[:3] == [(2, 5, "Reach", 2), (5, 6.5, "Grip", "1.5 kg"), (6.5, 15, "Reach", 2)]
    edit(api, "exercise", start=0, end=20.4, exercise="Walk")
    assert bouts(api) == [(0, 20, "Walk", None)]
    api.put("/sessions/1/exercises?offset_s=1", content=b"Start;End;Exercise\n0:01;0:03;Step")
    assert bouts(api) == [(2, 4, "Step", None)]


def test_the_patient_is_chosen_among_the_faces(api):
    file(api, CALM, beside=PAIN)
    assert "Person 2 is the patient" in (shown := page(api, "/sessions/1"))
    assert "--person" not in shown

    assert edit(api, "patient", people=[1])["verdict"] == "no_pain"
    assert edit(api, "patient", people=[2])["verdict"] == "pain"
    assert "<img" not in page(api, "/sessions/1/report")


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"edit": "pain", "start": "soon", "end": 3}, "'soon' is not a time"),
        ({"edit": "pain", "start": 5, "end": 3}, "must end after it starts"),
        ({"edit": "rest", "start": 5, "end": "2:00"}, "after the session's end at 0:20"),
        ({"edit": "rating", "time": 5, "rating": 11}, "less than or equal to 10"),
        ({"edit": "remove", "what": "exercises", "place": 2}, "not there any more"),
        ({"edit": "patient", "people": [9]}, "no person 9"),
        ({"edit": "note", "note": "late", "version": 7}, "changed elsewhere"),
    ],
)
def test_a_bad_or_stale_edit_is_explained_and_changes_nothing(api, body, words):
    file(api)

    assert words in api.post("/sessions/1/edits", json=body).json()["detail"]
    assert api.get("/sessions/1").json()["version"] == 0


def test_the_affected_side_reaches_every_session_and_outlives_undo(api):
    def sides():
        summaries = (api.get(f"/sessions/{n}/summary").json() for n in (1, 2))
        return [summary["options"]["affected_side"] for summary in summaries]

    file(api), file(api, sha256="b")
    edit(api, "note", note="first")
    api.patch("/patients/p1", json={"affected_side": "left"})
    api.post("/sessions/1/undo")
    assert sides() == ["left", "left"]

    edit(api, "side", 2, side="right")  # A mirror image.
    api.patch("/patients/p1", json={"affected_side": "right"})
    assert sides() == ["right", "left"]


def test_a_session_gets_another_date_and_patient_and_keeps_its_fhir_id(api):
    def observations(patient):
        bundle = api.get(f"/patients/{patient}/fhir?transaction=true").json()
        assert bundle == api.get(f"/patients/{patient}/fhir?transaction=true").json()
        assert len(Bundle.model_validate(bundle).entry) == 4
        return [entry["request"] for entry in bundle["entry"][2:]]

    file(api, ratings=[{"time_s": 1, "rating": 2}])
    before = observations("p1")
    assert "<img" in page(api, "/sessions/1/report")

    api.patch("/sessions/1", json={"started_at": "2026-03-15T12:00:00Z", "patient": "p2"})
    edit(api, "note", note="moved")

    assert api.get("/patients/p1/sessions").json() == []
    assert api.get("/sessions/1/summary").json()["started_at"] == "2026-03-15T12:00:00+00:00"
    report = page(api, "/sessions/1/report")
    assert ("ID p2 · 1" in report, "March 2026" in report, "<img" in report) == (True, True, False)
    assert observations("p2") == before
    assert api.patch("/sessions/1", json={"started_at": "2206-03-15T12:00"}).status_code == 400
    file(api)
    assert "already has" in api.patch("/sessions/1", json={"patient": "p1"}).json()["detail"]
    assert "also" in page(api, "/sessions/1").partition("filed under p1")[0][-60:]


def test_an_id_can_change_and_a_key_never_reaches_its_next_owner(api):
    file(api)
    first, second = (f"/patients/{each['key']}" for each in api.get("/patients").json())

    assert api.patch(first, json={"id": "P2"}).status_code == 400
    api.patch(first, json={"id": "ann"})
    assert [row["patient"] for row in api.get("/patients/ann/sessions").json()] == ["ann"]
    api.delete(second)
    api.post("/patients", json={"id": "p2"})

    assert api.patch(second, json={"keep_pictures": True}).status_code == 404
    assert api.delete(second).status_code == 404
    assert api.get("/patients/p2").json()["keep_pictures"] is False


def test_patients_are_listed_in_the_order_of_a_dictionary(api):
    for number, name in enumerate(("Zoe", "Émile", "anna")):
        api.post("/patients", json={"id": f"n{number}", "name": name})

    assert [each["name"] for each in api.get("/patients").json()] == [
        "anna",
        "Émile",
        "",
        "",
        "Zoe",
    ]


def test_a_recording_is_filed_once_and_its_corrections_outlive_the_next_run(api):
    file(api)
    edit(api, "remove", what="exercises", place=1)
    edit(api, "note", note="kept")
    api.patch("/sessions/1", json={"started_at": "2026-03-15T12:00:00Z"})

    assert [file(api), file(api, bouts=[]), file(api, bouts=[], rest=(3, 5))] == [1, 1, 1]
    assert file(api) == 1
    assert (bouts(api), said(api, "note"), said(api, "rest")) == (BOUTS[:1], "kept", [3, 5])
    file(api, bouts=[(1, 4, "Grip", 1)])
    assert bouts(api) == [(1, 4, "Grip", 1)]
    [row] = api.get("/patients/p1/sessions").json()
    assert row["started_at"] == "2026-03-15T12:00:00+00:00"


def test_without_evidence_a_rating_outranks_no_pain(api):
    file(api, CALM)
    without_evidence(api)
    assert api.get("/patients/p1/suggestions").json()[0]["advice"] == "not_enough_seen"
    assert (
        "cannot be reassessed"
        in api.post("/sessions/1/edits", json={"edit": "side", "side": "left"}).text
    )
    with api.clinic.database.transaction() as db:
        db.execute("INSERT INTO marks (session, number, time_s, rating) VALUES (1, 1, 19, 5)")

    row = api.get("/sessions/1").json()

    assert (row["verdict"], row["pain_free"], row["tolerated"]) == ("pain", False, {"Reach": 2})
    assert api.get("/patients/p1/suggestions").json()[0]["advice"] == "reduce"
    for path in ("/sessions/1", "/sessions/1/report", "/patients/p1", "/api/patients/p1/fhir"):
        assert "No pain was seen" not in page(api, path), path


def test_without_evidence_a_session_can_be_refiled_and_gains_it_from_its_video(api):
    file(api)
    without_evidence(api)
    api.put("/sessions/1/alerts/1", json={"response": "rejected"})
    edit(api, "rating", time=1, rating=0)
    api.patch("/sessions/1", json={"patient": "p2"})
    assert "<img" not in page(api, "/sessions/1/report")

    assert file(api, bouts=[], patient="p2") == 1

    row = api.get("/sessions/1").json()
    assert (row["reassessable"], row["verdict"], bouts(api)) == (True, "no_pain", BOUTS)
    assert (row["own_rating"], row["undoable"]) == (0, False)


def test_without_evidence_a_rating_and_a_note_are_entered_corrected_and_undone(api):
    file(api, CALM)
    without_evidence(api)

    rated = edit(api, "rating", time=5, rating=6)
    assert (rated["verdict"], rated["tolerated"]) == ("pain", {"Reach": None})
    assert charted(api)["Patient's own highest rating, 0 to 10"] == ["6"]
    assert charted(api)["Reach: highest intensity without pain"] == ["pain at every intensity"]
    assert edit(api, "rating", time=5, rating=0, place=0)["verdict"] == "no_pain"
    edit(api, "note", note="Asked again")
    assert "rated pain 0 of 10" in (note := api.get("/sessions/1/note").text)
    assert "Therapist's note: Asked again" in note

    assert [api.post("/sessions/1/undo").json()["own_rating"] for _ in range(3)] == [0, 6, None]
    assert api.post("/sessions/1/undo").status_code == 400


@pytest.mark.parametrize("evidence", [True, False])
def test_a_rejected_alert_leaves_counts_trend_and_exports_and_stays_in_view(api, evidence):
    def exported():
        [row] = csv.DictReader(io.StringIO(api.get("/patients/p1/sessions.csv").text))
        seen = api.get("/patients/p1/fhir").json()["entry"][2]["resource"]
        assert seen["valueCodeableConcept"]["coding"][0]["code"] == row["verdict"]
        return row["verdict"], row["pain_episodes"], charted(api)[PEAK]

    def reject(alert):
        api.put(f"/sessions/1/alerts/{alert}", json={"response": "rejected"}).raise_for_status()

    file(api, [("neutral", 4), ("agony", 2), ("neutral", 6), ("painful", 2), ("neutral", 6)])
    if not evidence:
        without_evidence(api)
    alerts = api.get("/sessions/1/summary").json()["people"][0]["alerts"]
    worse, milder = (str(alert["peak_pain_index"]) for alert in alerts)
    assert exported() == ("pain", "2", [worse])

    reject(1)
    assert exported() == ("pain", "1", [milder])
    reject(2)
    assert exported() == (("no_pain", "0", ["0"]) if evidence else ("cannot_tell", "", []))
    assert page(api, "/sessions/1").count(">Rejected</button>") == 2
    assert "rejected" in page(api, "/sessions/1/report").partition("<body>")[2].lower()
    api.post("/sessions/1/undo")
    assert exported() == ("pain", "1", [milder])
    assert [a["response"] for a in api.get("/sessions/1").json()["alerts"]] == ["rejected", None]


def test_an_exercise_is_one_trend_across_spellings_units_and_a_day_that_hurt(api):
    for n, (script, name, load) in enumerate(
        [
            (CALM, "Press", "40 W"),
            (CALM, "Press", "500 g"),
            (PAIN, "PRESS", "1 kg"),
            (CALM, "press", "1 kg"),
        ]
    ):
        file(api, script, [(2, 18, name, load)], sha256=str(n))

    [trend] = [
        each for each in trends(api.clinic.sessions.of("p1")) if "ress" in each.title.lower()
    ]

    assert (trend.title, trend.top) == ("press: highest intensity without pain", "1 kg")
    assert [(point.y, point.words) for point in trend.points] == [
        (0.5, "500 g"),
        (0, "pain at every intensity"),
        (1, "1 kg"),
    ]
    assert len(api.get("/patients/p1/suggestions").json()) == 1


def test_asymmetry_is_followed_over_the_weeks(api):
    patient = api.clinic.patients.get("p1")
    for n, weakness in enumerate((3, 1, 0)):
        seen = observed(("neutral", 4), ("happy", 4), fps=10, sha256=str(n))
        smile = seen.faces["sides"][:, 0, UNIT][:, AU12]  # With the left left out: the right.
        smile[40:] = -weakness / SIDE_STEP
        api.clinic.corrections.file(patient, assessed(seen), "a.mp4")

    assert charted(api)["Asymmetry at rest; 0 is even"] == ["0"] * 3
    assert charted(api)["Asymmetry in movement; 0 is even"] == [
        "0.63 more on the left",  # 0.8, less the logistic of 1.386 - 3.
        "0.2 more on the left",
        "0",
    ]
    assert "movement; 0 is even<br><b>0</b> on 5 Jan 2027" in page(api, "/patients/p1")
    rows = csv.DictReader(io.StringIO(api.get("/patients/p1/sessions.csv").text))
    assert [row["asymmetry_moving"] for row in rows] == ["0.63", "0.2", "0.0"]


def test_a_setting_that_is_no_longer_known_stops_nothing(serve, tmp_path):
    with serve() as api:
        api.clinic.patients.add(Patient(id="p1"))
        file(api), file(api, sha256="b")
        change_summary(api, lambda summary: summary | {"settings": {"gone": 1, "yawns": 3}})
    with closing(sqlite3.connect(tmp_path / "data/record.sqlite")) as db, db:
        running = json.dumps({"settings": {"gone": 1}})
        db.execute("UPDATE sessions SET status = 'running', figures = ? WHERE id = 2", (running,))

    with serve() as api:
        api.clinic.ward.recover()

        assert api.get("/sessions/2").json()["status"] == "interrupted"
        assert "Moderate pain" in page(api, "/sessions/1")
        edit(api, "note", note="still there")
        assert api.get("/sessions/1/summary").json()["settings"]["yawns"] == 3


def test_uploads_and_their_tables_outlive_a_restart(serve, clip, tmp_path):
    table = b"recording,start,end,exercise\na.mp4,0,4,Reach\nb.mp4,0,4,Grip"
    with serve() as api:
        api.post("/patients", json={"id": "p1"})
        refused = api.post("/patients/p1/exercises?name=t.csv&recording=c.mp4", content=table)
        assert refused.json()["detail"].startswith("Cannot use t.csv")
        sent, unsent = (
            api.post(f"/patients/p1/exercises?recording={name}", content=table).json()["upload"]
            for name in ("b.mp4", "a.mp4")
        )
        api.post(f"/patients/p1/recordings?upload={sent}", content=clip.read_bytes())
    assert [path.name for path in (tmp_path / "data/uploads").iterdir()] == [f"{sent}-000"]

    with serve() as api:
        while not api.get(f"/uploads/{sent}").json()["done"]:
            time.sleep(0.05)

        assert bouts(api) == [(0, 4, "Grip", None)]
        [failed] = api.get("/patients/p1/uploads").json()
        assert (failed["upload"], failed["error"][:26]) == (unsent, "a.mp4 did not arrive whole")
        api.post("/patients/p1/exercises?recording=a.mp4", content=table)
        assert [job["error"] for job in api.get("/patients/p1/uploads").json()] == [None]
    assert list((tmp_path / "data/uploads").iterdir()) == []


def test_chapters_are_grouped_and_a_bad_one_files_nothing(api, clip):
    def grouped(*names):
        return api.get("/recordings", params={"file": names}).json()

    first, second, third = (f"GX0{n}0007.MP4" for n in (1, 2, 3))
    assert grouped(second, "a.mp4", first) == [[first, second], ["a.mp4"]]
    assert grouped(first, third)["detail"].startswith(f"A chapter before {third} is missing")

    upload = api.post("/patients/p1/uploads", params={"recording": [first, second]}).json()
    for content in (clip.read_bytes(), b"not a video"):
        api.post("/patients/p1/recordings", params=upload, content=content).raise_for_status()
    while not (job := api.get(f"/uploads/{upload['upload']}").json())["done"]:
        time.sleep(0.05)

    assert job["error"].startswith(f"Cannot read {second}")
    assert api.post("/patients/p1/recordings", params=upload, content=b"more").status_code == 404
    assert (
        api.get("/patients/p1/sessions").json() == list(api.clinic.uploads.folder.iterdir()) == []
    )


def test_the_upload_limit_holds_while_a_body_of_unstated_length_arrives(api, monkeypatch):
    monkeypatch.setattr(guards, "MAX_UPLOAD_BYTES", 100_000)
    pieces, answers = [], []

    async def receive():
        pieces.append(bytes(30_000))
        return {"type": "http.request", "body": pieces[-1], "more_body": len(pieces) < 50}

    async def send(message):
        answers.append(message)

    scope = {"type": "http", "method": "POST", "scheme": "http", "query_string": b"token=token"}
    scope |= {"path": "/api/patients/p1/recordings", "headers": [(b"host", b"localhost")]}
    api.portal.call(api.app, scope, receive, send)

    assert (answers[0]["status"], len(pieces)) == (413, 4)
    assert list(api.clinic.uploads.folder.iterdir()) == []
    assert api.patch("/patients/recordings", content=bytes(70_000)).status_code == 413
