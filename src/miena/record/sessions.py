"""The sessions in the record, with their results, alerts and marks."""

import io
import json
import zlib
from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal

from miena.assess.settings import Settings
from miena.errors import NotFoundError, UsageError
from miena.evidence import stored
from miena.evidence.annotations import Annotations
from miena.evidence.observations import Chunk, Log, Observations
from miena.record import storing, without_evidence
from miena.record.database import Database
from miena.record.first_format import evidence_of_running
from miena.report.result import Session
from miena.text.note import without_commands

Row = dict[str, Any]

_LISTED = """
SELECT id, patient, started_at, source, status, figures, key, version,
    (SELECT count(*) FROM alerts WHERE session = id) AS alerts,
    (SELECT count(*) FROM alerts WHERE session = id AND response = 'confirmed') AS confirmed,
    (SELECT count(*) FROM alerts WHERE session = id AND response = 'rejected') AS rejected,
    (SELECT max(rating) FROM marks WHERE session = id) AS own_rating,
    EXISTS (SELECT 1 FROM observations WHERE session = id) AS reassessable,
    (SELECT max(undoable) FROM annotations WHERE session = id) AS undoable
FROM sessions
"""
NO_EVIDENCE = "This session was stored without its evidence, so it cannot be reassessed."


class Sessions:
    def __init__(self, database: Database) -> None:
        self._database = database

    def begin(
        self, patient: str, blank: Observations, said: Annotations, settings: Settings, station: Row
    ) -> int:
        """Start a live session. `station` is what it takes to go on after a restart."""
        recording, setup = blank.recording, {"settings": settings.model_dump(), "station": station}
        started_at = datetime.fromisoformat(recording.started_at or "")
        with self._database.transaction() as db:
            number = storing.insert(
                db, patient, started_at, recording.source or "", said.affected_side, setup
            )
            storing.annotate(db, number, said)
            storing.keep(db, number, blank)
        return number

    def append(
        self,
        session: int,
        chunks: Sequence[tuple[int, bytes]],
        said: Annotations | None,
        alerts: Sequence[Row],
        marks: Sequence[Row],
        station: Row | None,
        patience_s: float,
    ) -> None:
        own = {"session": session}
        with self._database.transaction(patience_s) as db:
            db.execute(
                "UPDATE sessions SET figures = json_set(figures, '$.station', json(?)) "
                "WHERE id = ? AND status = 'running'",
                (json.dumps(station), session),
            )
            db.executemany(
                "INSERT OR IGNORE INTO observations VALUES (?, ?, ?)",
                ((session, *chunk) for chunk in chunks),
            )
            if said:
                storing.annotate(db, session, said)
            db.executemany(storing.ADD_ALERT, (alert | own for alert in alerts))
            db.executemany(
                "UPDATE alerts SET response = :response "
                "WHERE session = :session AND number = :number",
                (alert | own for alert in alerts),
            )
            db.executemany(
                "INSERT OR IGNORE INTO marks "
                "VALUES (:session, :number, :time_s, :exercise, :intensity, :rating)",
                (mark | own for mark in marks),
            )

    def conclude(self, number: int, session: Session) -> None:
        """End a live session."""
        with self._database.transaction() as db:
            storing.annotate(db, number, session.annotations)
            storing.keep(db, number, session.observations)
            storing.conclude(db, number, session)

    def evidence(self, session: int) -> tuple[Observations, Annotations, Settings]:
        about = self.get(session)
        if about["status"] != "running":
            if not about["reassessable"]:
                raise UsageError(NO_EVIDENCE)
            setup = json.loads(self.result(session, "summary"))
        else:
            [row] = self._rows("SELECT figures FROM sessions WHERE id = ?", session)
            setup = json.loads(row["figures"])
            if not about["reassessable"]:
                sights = self._contents("sights", session)
                return evidence_of_running(
                    about, setup, sights, self.marks(session), self.alerts(session)
                )
        first, *others = self._contents("observations", session)
        whole = stored.unpack(io.BytesIO(first), f"session {session}")
        if others:
            log = Log(whole.recording.model)
            for content in (first, *others):
                part = stored.unpack(io.BytesIO(content), f"session {session}")
                log.append(Chunk(part.frames, part.faces, part.pairs))
            whole = Observations(whole.recording, *log.take())
        return whole, self.annotations(session), Settings.stored(setup["settings"])

    def annotations(self, session: int, back: int = 0) -> Annotations:
        """The version that holds, or the one so many before it."""
        query = "SELECT content FROM annotations WHERE session = ? ORDER BY number DESC LIMIT ?, 1"
        if rows := self._rows(query, session, back):
            return Annotations.model_validate(json.loads(rows[0]["content"]))
        if not self._rows("SELECT id FROM sessions WHERE id = ?", session):
            raise NotFoundError(f"There is no session {session}.")
        return without_evidence.said_in(self.marks(session), self.alerts(session))

    def findings(self, row: Row) -> tuple[list[Row], list[str]]:
        """A session's worded findings but for its exercises', and its warnings."""
        summary = json.loads(self.result(row["id"], "summary"))
        findings = summary["findings"]
        warnings = [without_commands(each) or each for each in summary["warnings"]]
        if not row["reassessable"]:
            said = self.annotations(row["id"])
            return without_evidence.findings(row, findings, said), warnings
        return [each for each in findings if each["code"] != "exercise"], warnings

    def report(self, row: Row) -> bytes:
        report = self.result(row["id"], "report")
        return report if row["reassessable"] else without_evidence.report(row, report)

    def places(self, session: int) -> list[Row]:
        """For each person, when they are in view, and their box at one moment."""
        [row] = self._rows("SELECT places FROM results WHERE session = ?", session)
        return json.loads(row["places"])

    def copies(self, session: int) -> list[Row]:
        """Other patients' sessions of the same recording."""
        return self._rows(
            "SELECT other.id, other.patient FROM sessions AS own JOIN sessions AS other "
            "USING (recording) WHERE own.id = ? AND other.id != own.id",
            session,
        )

    def erase(self, session: int) -> None:
        self.get(session)
        with self._database.transaction() as db:
            db.execute("DELETE FROM sessions WHERE id = ?", (session,))
        self._database.scrub()

    def get(self, session: int) -> Row:
        if not (found := self._listed("WHERE id = ?", session)):
            raise NotFoundError(f"There is no session {session}.")
        return found[0]

    def of(self, patient: str) -> list[Row]:
        """The oldest first."""
        return self._listed("WHERE patient = ? ORDER BY started_at, id", patient)

    def running(self) -> dict[int, Row | None]:
        """Each running session, with its station if it can go on."""
        rows = self._rows("SELECT id, figures FROM sessions WHERE status = 'running'")
        return {row["id"]: json.loads(row["figures"]).get("station") for row in rows}

    def alerts(self, session: int) -> list[Row]:
        columns = "number, kind, time_s, message, response"
        return self._rows(
            f"SELECT {columns} FROM alerts WHERE session = ? ORDER BY number", session
        )

    def pictures(self, session: int) -> dict[float, bytes]:
        """A running session's, by the time of their alert."""
        rows = self._rows(
            "SELECT time_s, picture FROM alerts WHERE session = ? AND picture NOT NULL", session
        )
        return {row["time_s"]: row["picture"] for row in rows}

    def marks(self, session: int) -> list[Row]:
        columns = "time_s, exercise, intensity, rating"
        return self._rows(f"SELECT {columns} FROM marks WHERE session = ? ORDER BY number", session)

    def result(self, session: int, part: Literal["summary", "report"]) -> bytes:
        if not (rows := self._rows(f"SELECT {part} FROM results WHERE session = ?", session)):
            raise NotFoundError(f"Session {session} has no {part} yet.")
        return zlib.decompress(rows[0][part])

    def _listed(self, where: str, key: object) -> list[Row]:
        rows = self._rows(_LISTED + where, key)
        for row in rows:
            figures = json.loads(row.pop("figures"))
            row |= {flag: bool(row[flag]) for flag in ("reassessable", "undoable")}
            if row["status"] != "running":
                row |= figures | row | {"own_rating": figures.get("own_rating", row["own_rating"])}
                if not row["reassessable"]:
                    summary = json.loads(self.result(row["id"], "summary"))
                    row |= without_evidence.amended(row, summary, self.annotations(row["id"]))
        return rows

    def _contents(
        self, table: Literal["observations", "annotations", "sights"], session: int
    ) -> list[Any]:
        query = f"SELECT content FROM {table} WHERE session = ? ORDER BY number"
        return [row["content"] for row in self._rows(query, session)]

    def _rows(self, query: str, *values: object) -> list[Row]:
        with self._database.transaction() as db:
            return [dict(row) for row in db.execute(query, values)]
