"""The routes under `/api` that correct a session."""

from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Body, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import PlainTextResponse
from pydantic import BaseModel, Field

from miena.app.edits import Edit, exercises_in
from miena.errors import UsageError
from miena.evidence.annotations import Annotations
from miena.evidence.corrections import taking
from miena.record.progress import courses, note_of
from miena.record.uploads import SentTable
from miena.web.clinic import Here, Number
from miena.web.review import files_of

router = APIRouter(prefix="/api/sessions/{session}")

FileName = Annotated[str, Query(min_length=1, max_length=255)]
_EARLIEST = datetime(1980, 1, 1)


class Seen(BaseModel, extra="forbid"):
    version: Annotated[
        int | None, Field(description="As you last saw it. If it has risen, the status is 409.")
    ] = None


class Refiling(Seen):
    patient: str | None = None
    started_at: Annotated[
        datetime | None, Field(description="Without an offset, in the server's time zone.")
    ] = None


@router.get("/annotations")
def get_annotations(clinic: Here, session: Number) -> Annotations:
    """What was said of a session, as in `annotations.json`."""
    return clinic.sessions.annotations(session)


@router.post("/prepare", status_code=204, include_in_schema=False)
def prepare_edits(clinic: Here, session: Number) -> None:
    clinic.corrections.prepare(session)


@router.post("/edits")
def edit_session(
    clinic: Here, session: Number, edit: Annotated[Edit, Body(discriminator="edit")]
) -> dict[str, Any]:
    """Make one correction, and get the new figures. `edit` says which.

    It is `patient`, `rest`, `side`, `exercise`, `rating`, `pain`, `dismiss`, `remove` or `note`.
    With a `version` that is no longer the session's, nothing is saved and the status is 409.
    """
    duration_s = clinic.sessions.get(session).get("duration_s", 0)
    clinic.corrections.annotate(session, lambda said: edit.apply(said, duration_s), edit.version)
    return clinic.sessions.get(session)


@router.put("/exercises")
async def replace_exercises(
    clinic: Here,
    session: Number,
    request: Request,
    name: FileName = "the table",
    offset_s: float = 0,
    version: int | None = None,
) -> dict[str, Any]:
    """Send an exercise table as the request's body, in place of the session's exercises."""
    table = SentTable(await request.body(), name, offset_s)

    def replace() -> dict[str, Any]:
        starts_s = files_of(clinic.sessions.get(session))
        files = {Path(file): start_s for file, start_s in starts_s}
        read = exercises_in(table, files, clinic.uploads.folder)
        clinic.corrections.annotate(session, lambda s: taking(s, read, ["exercises"]), version)
        return clinic.sessions.get(session)

    return await run_in_threadpool(replace)


@router.post("/undo")
def undo_edit(clinic: Here, session: Number, seen: Seen | None = None) -> dict[str, Any]:
    """Take the last correction back."""
    clinic.corrections.undo(session, seen.version if seen else None)
    return clinic.sessions.get(session)


@router.post("/reassess")
def reassess_session(clinic: Here, session: Number, seen: Seen | None = None) -> dict[str, Any]:
    """Assess a session again by the current rules, and get the new figures."""
    clinic.corrections.reassess(session, seen.version if seen else None)
    return clinic.sessions.get(session)


@router.patch("")
def refile_session(clinic: Here, session: Number, refiling: Refiling) -> dict[str, Any]:
    """Give a session another date, or move it to another patient."""
    date = refiling.started_at
    latest = datetime.now(UTC).replace(tzinfo=None) + timedelta(days=1)
    if date and not _EARLIEST < date.replace(tzinfo=None) < latest:
        raise UsageError(f"No session can be from {date.date()}. Correct the date.")
    patient = None if refiling.patient is None else clinic.patients.get(refiling.patient)
    clinic.corrections.refile(session, patient, date, refiling.version)
    return clinic.sessions.get(session)


@router.get("/note")
def get_note(clinic: Here, session: Number) -> PlainTextResponse:
    """The progress note, as plain text."""
    patient = clinic.patients.get(clinic.sessions.get(session)["patient"])
    known = courses(clinic.history(patient))
    note = note_of(clinic.sessions, patient, clinic.sessions.get(session), known)
    return PlainTextResponse(note.encode(errors="backslashreplace"))
