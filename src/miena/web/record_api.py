"""The record's routes under `/api`."""

import secrets
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse, JSONResponse, Response
from pydantic import Field
from starlette.background import BackgroundTask

from miena.errors import UsageError
from miena.evidence import annotations
from miena.media.chapters import recordings_among, skips_a_chapter
from miena.record.exports import as_csv, as_fhir
from miena.record.patients import Changes, Patient
from miena.record.progress import courses
from miena.record.uploads import SentTable
from miena.text.suggestions import grounds_in_words
from miena.web.clinic import Here, Number
from miena.web.review_api import FileName, Seen

router = APIRouter(prefix="/api")

FileNames = Annotated[
    list[Annotated[str, Field(min_length=1, max_length=255)]], Query(min_length=1, max_length=100)
]


class Verdict(Seen):
    response: annotations.Response


class Edit(Changes, frozen=True):
    was: Annotated[Changes | None, Field(description="The fields as you last saw them.")] = None


@router.get("/patients")
def list_patients(clinic: Here) -> list[dict[str, Any]]:
    """Every patient, with a count of sessions."""
    return clinic.patients.listed()


@router.post("/patients", status_code=201)
def add_patient(clinic: Here, patient: Patient) -> Patient:
    """Add a patient."""
    clinic.patients.add(patient)
    return patient


@router.get("/patients/{patient}")
def get_patient(clinic: Here, patient: str) -> Patient:
    """One patient's details."""
    return clinic.patients.get(patient)


@router.patch("/patients/{patient}")
def change_patient(clinic: Here, patient: str, edit: Edit) -> Patient:
    """Change the fields that are given. Turning `keep_pictures` off erases the pictures.

    A new `affected_side` reassesses the patient's sessions. If a field in `was` has changed
    meanwhile, nothing is saved and the status is 409.
    """
    before = clinic.patients.get(patient)
    key = clinic.ward.station_of(before.id)
    if key and "id" in edit.model_fields_set and edit.id != before.id:
        raise UsageError("This patient is at a station. Stop it before you change the ID.")
    changed = clinic.patients.change(before.key, edit, edit.was)
    if key:
        clinic.ward.feed(key).station.patient = changed
    clinic.corrections.follow_side(changed.id)
    return changed


@router.delete("/patients/{patient}", status_code=204)
def erase_patient(clinic: Here, patient: str) -> None:
    """Erase a patient and all their sessions, for good."""
    found = clinic.patients.get(patient)
    if clinic.ward.station_of(found.id):
        raise UsageError("This patient is at a station. Stop it first.")
    for job in clinic.uploads.jobs(found.key):
        clinic.uploads.drop(job["upload"])
    clinic.patients.erase(found.key)


@router.get("/patients/{patient}/sessions")
def list_sessions(clinic: Here, patient: str) -> list[dict[str, Any]]:
    """Each session's main figures, the oldest first."""
    return clinic.history(clinic.patients.get(patient))


@router.get("/patients/{patient}/suggestions")
def list_suggestions(clinic: Here, patient: str) -> list[dict[str, Any]]:
    """For each exercise: `progress`, `hold`, `reduce` or `not_enough_seen`, and why."""
    return [
        {
            "exercise": exercise,
            "advice": suggestion.advice,
            "intensity": suggestion.attempt.intensity,
            "code": suggestion.code,
            "session": suggestion.visit.session,
            "why": grounds_in_words(suggestion),
        }
        for exercise, _, _, suggestion in courses(clinic.history(clinic.patients.get(patient)))
    ]


@router.get("/patients/{patient}/sessions.csv")
def export_csv(clinic: Here, patient: str) -> Response:
    """One row for each session."""
    found = clinic.patients.get(patient)
    return Response(as_csv(found, clinic.history(found)).encode("utf-8-sig"), media_type="text/csv")


@router.get("/patients/{patient}/fhir")
def export_fhir(clinic: Here, patient: str, transaction: bool = False) -> Response:
    """A FHIR R4 bundle of the patient's sessions: a collection, or a `transaction` to post."""
    found = clinic.patients.get(patient)
    bundle = as_fhir(found, clinic.history(found), transaction)
    return JSONResponse(bundle, media_type="application/fhir+json")


@router.get("/recordings")
def group_files(file: FileNames) -> list[list[str]]:
    """The recordings that these file names make: an action camera's chapters are one, in order."""
    names = {Path(name): name for name in file}
    recordings = recordings_among(names)
    for files in filter(skips_a_chapter, recordings):
        raise UsageError(
            f"A chapter before {files[-1].name} is missing. "
            "Add it, or upload the parts before and after it separately."
        )
    return [[names[each] for each in files] for files in recordings]


@router.post("/patients/{patient}/uploads", status_code=201)
def announce_upload(clinic: Here, patient: str, recording: FileNames) -> dict[str, str]:
    """Name each file of one `recording`, in order. Then send each with this `upload`."""
    return {"upload": clinic.uploads.announce(patient, recording).key}


@router.post("/patients/{patient}/exercises", status_code=201)
async def announce_with_exercises(
    clinic: Here,
    patient: str,
    request: Request,
    recording: FileNames = ["upload"],  # noqa: B006  FastAPI copies it.
    name: FileName = "the table",
    offset_s: float = 0,
) -> dict[str, str]:
    """Like `/uploads`, with the recording's exercise table as the request's body."""
    table = SentTable(await request.body(), name, offset_s)
    announced = await run_in_threadpool(clinic.uploads.announce, patient, recording, table)
    return {"upload": announced.key}


@router.post("/patients/{patient}/recordings", status_code=202)
async def upload(
    clinic: Here,
    patient: str,
    request: Request,
    name: FileName = "upload",
    modified: datetime | None = None,
    upload: str | None = None,
) -> dict[str, str]:
    """Send a video as the request's body, up to 8 GB. Follow it at `/api/uploads/{upload}`."""
    uploads = clinic.uploads
    if upload:
        expected = await run_in_threadpool(uploads.announced, patient, upload)
    else:
        expected = await run_in_threadpool(uploads.announce, patient, [name])
    await uploads.receive(expected, modified, request.stream())
    return {"upload": expected.key}


@router.get("/patients/{patient}/uploads")
def list_uploads(clinic: Here, patient: str) -> list[dict[str, Any]]:
    """The uploads that are under way or have failed."""
    return clinic.uploads.jobs(patient)


@router.get("/uploads/{upload}")
def follow_upload(clinic: Here, upload: str) -> dict[str, Any]:
    """`progress` from 0 to 1; when `done`, the `session` or an `error`."""
    return clinic.uploads.job(upload)


@router.delete("/uploads/{upload}", status_code=204)
def drop_upload(clinic: Here, upload: str) -> None:
    """Cancel an upload, or forget one that failed."""
    clinic.uploads.drop(upload)


@router.get("/sessions/{session}")
def get_session(clinic: Here, session: Number) -> dict[str, Any]:
    """A session's figures, alerts and marks."""
    details = {"alerts": clinic.sessions.alerts(session), "marks": clinic.sessions.marks(session)}
    return clinic.sessions.get(session) | details


@router.get("/sessions/{session}/summary")
def get_summary(clinic: Here, session: Number) -> Response:
    """The same as `summary.json` from `miena analyze`."""
    return Response(clinic.sessions.result(session, "summary"), media_type="application/json")


@router.put("/sessions/{session}/alerts/{alert}", status_code=204)
def judge_alert(clinic: Here, session: Number, alert: Number, verdict: Verdict) -> None:
    """Acknowledge, confirm or reject an alert, during its session or afterwards."""
    for feed in clinic.ward.feeds.values():
        if feed.station.journal and feed.station.journal.number == session:
            with feed.turn() as station:
                return station.respond(alert, verdict.response)
    return clinic.corrections.respond(session, alert, verdict.response, verdict.version)


@router.delete("/sessions/{session}", status_code=204)
def erase_session(clinic: Here, session: Number) -> None:
    """Erase one session, for good."""
    if clinic.sessions.get(session)["status"] == "running":
        raise UsageError("This session is running. Stop it first.")
    clinic.sessions.erase(session)


@router.get("/backup")
def back_up(clinic: Here) -> Response:
    """The whole record as one SQLite file, for `miena record restore`."""
    path = clinic.uploads.folder / secrets.token_hex(8)
    clinic.database.back_up(path)
    name = f"miena-{datetime.now():%Y-%m-%d}.sqlite"
    return FileResponse(path, filename=name, background=BackgroundTask(path.unlink))
