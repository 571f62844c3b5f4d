"""A patient's course: each exercise from session to session, and a session as a note."""

from collections.abc import Sequence
from typing import NamedTuple

from miena.assess.suggestion import Attempt, Suggestion, Visit, suggest
from miena.record.patients import Patient
from miena.record.sessions import Row, Sessions
from miena.text.note import progress_note

_SIDE_BY_SIDE = 4


class Course(NamedTuple):
    exercise: str
    first: Visit
    visits: list[Visit]  # The last few in which it was done, the oldest first.
    suggestion: Suggestion


def courses(sessions: Sequence[Row]) -> list[Course]:
    """`sessions` are all the patient's, the oldest first. The latest exercises come first."""
    visits = list(map(visit_of, sessions))
    names: dict[str, str] = {}
    for attempt in (attempt for visit in reversed(visits) for attempt in visit.attempts):
        names.setdefault(attempt.exercise.casefold(), attempt.exercise)
    found = []
    for name in names.values():
        done = [visit for visit in visits if visit.of(name)]
        found.append(Course(name, done[0], done[-_SIDE_BY_SIDE:], suggest(name, visits)))
    return found


def visit_of(row: Row) -> Visit:
    """Of a running session, only the own rating is known."""
    return Visit(
        row["id"],
        row["started_at"],
        [Attempt(**each) for each in row.get("exercises", ())],
        row.get("verdict", "cannot_tell"),
        row["own_rating"],
        fatigued=bool(row.get("fatigue_alerts")),
        has_evidence=row["reassessable"],
        hinted=row.get("hinted", False),
    )


def note_of(sessions: Sessions, patient: Patient, row: Row, known: Sequence[Course]) -> str:
    """It suggests only for the exercises that have not been done since."""
    findings, warnings = sessions.findings(row)
    return progress_note(
        patient.label,
        visit_of(row),
        row["duration_s"],
        findings,
        warnings,
        sessions.annotations(row["id"]).note,
        [course.suggestion for course in known if course.visits[-1].session == row["id"]],
    )
