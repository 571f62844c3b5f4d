"""The pages that a therapist sees."""

from datetime import UTC, datetime

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse

from miena.record.measures import MEASURES, share_confirmed
from miena.record.progress import courses, note_of
from miena.report.printing import headed
from miena.web.base import page
from miena.web.clinic import Here, Number
from miena.web.guards import MAX_UPLOAD_BYTES
from miena.web.review import list_changed_verdicts, review_of
from miena.web.trends import trends

router = APIRouter(include_in_schema=False)


@router.get("/")
def ward(clinic: Here) -> HTMLResponse:
    return page("ward.html", patients=clinic.patients.listed(), cameras=len(clinic.ward.cameras))


@router.get("/patients")
def patients(clinic: Here) -> HTMLResponse:
    return page("patients.html", patients=clinic.patients.listed())


@router.get("/patients/{patient_id}")
def patient(clinic: Here, patient_id: str) -> HTMLResponse:
    found = clinic.patients.get(patient_id)
    sessions = clinic.history(found)
    known = courses(sessions)
    ended = [row for row in sessions if row["status"] != "running"]
    return page(
        "patient.html",
        patient=found,
        sessions=sessions[::-1],
        courses=known,
        note=note_of(clinic.sessions, found, ended[-1], known) if ended else None,
        trends=list(trends(sessions)),
        upload_limit=MAX_UPLOAD_BYTES,
        confirmed=share_confirmed(sessions),
        peak_pain=MEASURES["peak-pain-index"].of,
        cameras=len(clinic.ward.cameras),
        date=datetime.now(UTC).isoformat(),
    )


@router.get("/patients/{patient_id}/course")
def course(clinic: Here, patient_id: str) -> HTMLResponse:
    found = clinic.patients.get(patient_id)
    sessions = clinic.history(found)
    return page(
        "course.html",
        patient=found,
        sessions=[row for row in reversed(sessions) if row["status"] != "running"],
        courses=courses(sessions),
        trends=list(trends(sessions)),
        peak_pain=MEASURES["peak-pain-index"].of,
        date=datetime.now(UTC).isoformat(),
    )


@router.get("/stations/{key}")
def station(clinic: Here, key: str) -> HTMLResponse:
    status = clinic.ward.status(key)
    recent = clinic.sessions.of(status["patient"]["id"])[::-1][:20]
    exercises = list(dict.fromkeys(name for row in recent for name in row.get("tolerated", ())))
    return page("station.html", status=status, exercises=exercises[:8])


@router.get("/sessions/{number}")
def session(clinic: Here, number: Number) -> HTMLResponse:
    owner = clinic.patients.get(clinic.sessions.get(number)["patient"])
    known, found = courses(clinic.history(owner)), clinic.sessions.get(number)
    if found["status"] == "running":
        return page("running.html", session=found, patient=owner)
    return page(
        "session.html",
        session=found,
        patient=owner,
        patients=clinic.patients.listed(),
        names=[course.exercise for course in known],
        note=note_of(clinic.sessions, owner, found, known),
        date=found["started_at"],
        newer_verdicts=list_changed_verdicts(
            found, clinic.corrections.preview_reassessment(number)
        ),
        **review_of(clinic.sessions, found),
    )


@router.get("/sessions/{number}/report")
def report(clinic: Here, number: Number) -> HTMLResponse:
    found = clinic.sessions.get(number)
    owner = clinic.patients.get(found["patient"])
    stored = clinic.sessions.report(found)
    return HTMLResponse(headed(stored, owner.label, found["started_at"], f"/sessions/{number}"))


@router.get("/api/docs")
def api_docs(request: Request) -> HTMLResponse:
    return page("api.html", schema=request.app.openapi())
