"""The steps that write a session, each inside its caller's transaction."""

import json
import secrets
import sqlite3
import zlib
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from miena.assess.suggestion import Attempt
from miena.assess.summary import VideoSummary
from miena.assess.verdict import HINTS
from miena.errors import NotFoundError
from miena.evidence import stored
from miena.evidence.annotations import Annotations
from miena.evidence.observations import Observations
from miena.expression.labels import Side
from miena.report.index import overview
from miena.report.pictures import people_shown
from miena.report.result import Session
from miena.text.alerts import message
from miena.text.reasons import reasons_in_words

ADD_ALERT = """
INSERT OR IGNORE INTO alerts (session, number, kind, time_s, message, response, picture)
VALUES (:session, :number, :kind, :time_s, :message, :response, :picture)
"""
_ADD_VERSION = """
INSERT INTO annotations
SELECT :session, coalesce(max(number), 0) + 1, :content, :undoable
FROM annotations WHERE session = :session
"""
_ADD_SESSION = """
INSERT INTO sessions (patient, started_at, source, status, figures, key, side)
SELECT id, :started_at, :source, 'running', :figures, :key, :side
FROM patients WHERE id = :patient OR key = :patient
"""


def in_utc(time: datetime) -> str:
    return time.astimezone(UTC).isoformat(timespec="seconds")


def insert(
    db: sqlite3.Connection,
    patient: str,
    started_at: datetime,
    source: str,
    side: Side | None,
    setup: dict[str, Any],
) -> int:
    """`patient` is an ID or a key, and `side` is theirs as it was when the reading began."""
    row = {"patient": patient, "started_at": in_utc(started_at), "source": source, "side": side}
    added = db.execute(
        _ADD_SESSION, row | {"figures": json.dumps(setup), "key": secrets.token_hex(16)}
    )
    if not added.rowcount:
        raise NotFoundError("The patient has been erased meanwhile, so nothing was filed.")
    return added.lastrowid or 0


def annotate(
    db: sqlite3.Connection, number: int, said: Annotations, undoable: bool = False
) -> None:
    content = json.dumps(said.model_dump())
    db.execute(_ADD_VERSION, {"session": number, "content": content, "undoable": undoable})


def keep(db: sqlite3.Connection, number: int, observations: Observations) -> None:
    for table in ("sights", "observations"):
        db.execute(f"DELETE FROM {table} WHERE session = ?", (number,))
    db.execute("INSERT INTO observations VALUES (?, 0, ?)", (number, stored.pack(observations)))


def conclude(db: sqlite3.Connection, number: int, session: Session) -> None:
    summary = session.figures
    assert isinstance(summary, VideoSummary)
    files = session.observations.recording.joined
    figures = overview(summary) | {
        "exercises": _attempts(summary),
        "hinted": any(reason.code in HINTS for reason in summary.reasons),
        "time_scale": session.observations.recording.time_scale,
        "joined": [(Path(file).name, start_s) for file, start_s in files],
    }
    db.execute(
        "UPDATE sessions SET status = ?, figures = ? WHERE id = ?",
        ("interrupted" if summary.stopped_early else "finished", json.dumps(figures), number),
    )
    [allowed] = db.execute(
        "SELECT keep_pictures FROM patients JOIN sessions ON patient = patients.id "
        "WHERE sessions.id = ?",
        (number,),
    ).fetchone()
    patient = summary.own
    # Only the patient has agreed to pictures, so nobody else's is kept.
    shots = [s for s in session.shots if allowed and patient and s.track in patient.tracks]
    db.execute(
        "INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?)",
        (
            number,
            packed(session.summary),
            zlib.compress(session.report(shots)),
            json.dumps(_places(summary, session)),
        ),
    )
    db.execute("DELETE FROM alerts WHERE session = ?", (number,))
    db.executemany(
        ADD_ALERT,
        (
            dict(alert)
            | {"session": number, "number": n, "message": message(alert), "picture": None}
            for n, alert in enumerate(patient.alerts if patient else (), 1)
        ),
    )


def packed(summary: dict[str, Any]) -> bytes:
    return zlib.compress(json.dumps(summary).encode(), 1)


def _attempts(summary: VideoSummary) -> list[dict[str, Any]]:
    return [
        Attempt(
            **level.model_dump(include=set(Attempt.model_fields)),
            why=reasons_in_words(level.reasons),
            strain=level.share_by_state["strained"],
        ).model_dump()
        for level in summary.exercises
    ]


def _places(summary: VideoSummary, session: Session) -> list[dict[str, Any]]:
    """When and where each person can be seen, by which to tell them apart without a picture."""
    judged, boxes = session.frames.judged, session.observations.faces["box"]
    places = []
    for person in people_shown(summary):
        own = np.flatnonzero(judged["person"] == person.person)
        middle = own[len(own) // 2]
        first_s, time_s, last_s = judged["time_s"][[own[0], middle, own[-1]]].tolist()
        places.append(
            {"person": person.person, "first_s": first_s, "last_s": last_s}
            | {"time_s": time_s, "box": boxes[middle].tolist()}
        )
    return places
