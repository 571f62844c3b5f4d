"""Files a recording once, and corrects a session that has ended."""

import json
import sqlite3
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime

from miena import __version__
from miena.assess.replay import Replay, pin_responses
from miena.assess.responses import bind_responses
from miena.assess.session import assess
from miena.assess.settings import Settings
from miena.assess.summary import VideoSummary
from miena.errors import NotFoundError, UsageError
from miena.evidence.annotations import Annotations, Response
from miena.evidence.corrections import restated, stated, taking
from miena.evidence.observations import Observations
from miena.expression.labels import Side
from miena.record import storing, without_evidence
from miena.record.database import Database
from miena.record.patients import KnownPatient, StaleEditError
from miena.record.replays import LastReplay
from miena.record.sessions import NO_EVIDENCE, Row, Sessions
from miena.report.pictures import shots_in, without_pictures
from miena.report.result import Session, View
from miena.text.dates import moment

_STALE = "Nothing was saved: this session was changed elsewhere meanwhile. Make your change again."
_OPPOSITE: dict[Side | None, Side | None] = {"left": "right", "right": "left", None: None}
# The first release kept no hash, so its recordings are known by their start and length.
_SAME_RECORDING = """
SELECT sessions.id, filed FROM sessions JOIN patients ON patient = patients.id
WHERE patients.key = :patient AND (recording = :recording OR (
    started_at = :started_at AND abs(json_extract(figures, '$.duration_s') - :duration_s) < 0.2
    AND NOT EXISTS (SELECT 1 FROM observations WHERE session = sessions.id)
)) ORDER BY recording IS NULL, sessions.id
"""
_BEHIND = """
SELECT sessions.id, side, affected_side FROM sessions JOIN patients ON patient = patients.id
WHERE patient = ? AND side IS NOT affected_side AND status != 'running'
    AND EXISTS (SELECT 1 FROM observations WHERE session = sessions.id)
"""
_SET_SIDE = "UPDATE sessions SET side = ? WHERE id = ?"

_editing = threading.RLock()


class Corrections:
    """`version` is the session's as the editor last saw it. If it has moved on, nothing is saved.

    A session is assessed before the record is locked, so that no station waits for that.
    """

    def __init__(self, database: Database) -> None:
        self._database, self._sessions = database, Sessions(database)
        self._last = LastReplay(self._sessions)

    def file(self, patient: KnownPatient, session: Session, source: str) -> int:
        """Add an analysed recording, or renew the session that the patient already has of it."""
        recording = session.observations.recording
        started_at = datetime.fromisoformat(session.summary["started_at"])
        about = {
            "patient": patient.key,
            "recording": recording.sha256,
            "started_at": storing.in_utc(started_at),
            "duration_s": recording.duration_s,
        }
        while True:
            with self._database.transaction() as db:
                db.execute("BEGIN IMMEDIATE")
                if not (same := db.execute(_SAME_RECORDING, about).fetchone()):
                    source = source.encode(errors="backslashreplace").decode()
                    number = storing.insert(
                        db, patient.key, started_at, source, patient.affected_side, {}
                    )
                    storing.annotate(db, number, session.annotations)
                    _store_run(db, number, session, session)
                    break
            with suppress(StaleEditError):  # Another process was quicker.
                self._renew(number := same["id"], json.loads(same["filed"]), session, patient)
                break
        self.follow_side(self._sessions.get(number)["patient"])
        return number

    def prepare(self, number: int) -> None:
        """Do the slow half of the first correction now."""
        with _editing:
            if (row := self._ended(number, None))["reassessable"]:
                self._last.of(row, self._sessions.annotations(number))

    def annotate(
        self, number: int, change: Callable[[Annotations], Annotations], version: int | None = None
    ) -> None:
        """Change what was said of a session, and assess it again."""
        with _editing:
            row = self._ended(number, version)
            said = self._bind_responses(row, self._sessions.annotations(number))
            if (changed := self._bind_responses(row, change(said))) == said:
                return
            first = not row["reassessable"] and not row["undoable"]
            with self._saying(row, changed) as db:
                if first:  # So that there is a version to go back to.
                    storing.annotate(db, number, said)
                storing.annotate(db, number, changed, undoable=True)

    def reassess(self, number: int, version: int | None = None) -> None:
        """Replace the stored results of session `number` by those of the current rules."""
        with _editing:
            row = self._ended(number, version)
            if not row["reassessable"]:
                raise UsageError(NO_EVIDENCE)
            with self._saying(row, self._sessions.annotations(number)):
                pass

    def preview_reassessment(self, number: int) -> VideoSummary | None:
        """Return what `reassess` would store, if another release assessed session `number`."""
        with _editing:
            row = self._ended(number, None)
            stored_version = json.loads(self._sessions.result(number, "summary"))["miena_version"]
            if not row["reassessable"] or stored_version == __version__:
                return None
            annotations = self._sessions.annotations(number)
            observations, settings, replayed = self._last.of(row, annotations)
            summary = assess(observations, annotations, settings, replayed).summary
            return summary if summary.kind == "video" else None

    def _bind_responses(self, row: Row, annotations: Annotations) -> Annotations:
        if not (row["reassessable"] and annotations.has_unbound_responses):
            return annotations
        judged, _, cast = self._last.of(row, annotations).replay
        return bind_responses(annotations, judged, cast.patient)

    def undo(self, number: int, version: int | None = None) -> None:
        with _editing:
            row = self._ended(number, version)
            if not row["undoable"]:
                raise UsageError("There is nothing to undo.")
            with self._saying(row, self._sessions.annotations(number, back=1)) as db:
                db.execute(
                    "DELETE FROM annotations WHERE session = :session AND number = "
                    "(SELECT max(number) FROM annotations WHERE session = :session)",
                    {"session": number},
                )

    def respond(
        self, number: int, alert: int, response: Response, version: int | None = None
    ) -> None:
        with _editing:
            self._ended(number, version)
            if not (found := [a for a in self._sessions.alerts(number) if a["number"] == alert]):
                raise NotFoundError(f"Session {number} has no alert {alert}.")
            kind, time_s = found[0]["kind"], found[0]["time_s"]
            self.annotate(number, lambda said: said.answering(kind, time_s, response), version)

    def refile(
        self,
        number: int,
        patient: KnownPatient | None,
        started_at: datetime | None,
        version: int | None = None,
    ) -> None:
        """Give a session another patient or another date. Pictures follow that patient's choice."""
        with _editing:
            before = self._ended(number, version)
            row = before | ({"started_at": storing.in_utc(started_at)} if started_at else {})
            session = None
            if row["reassessable"]:
                session = self._assessed(row, *self._sessions.evidence(number))
            with self._changing(row) as db:
                db.execute(
                    "UPDATE sessions SET started_at = ? WHERE id = ?", (row["started_at"], number)
                )
                if patient:
                    _move(db, number, patient)
                if session:
                    storing.conclude(db, number, session)
                else:
                    _amend_results(db, number, before["started_at"])
            if patient:
                self.follow_side(patient.id)
        if patient and not patient.keep_pictures:
            self._database.scrub()

    def follow_side(self, patient_id: str) -> None:
        """Reassess the sessions that have not yet heard of the patient's affected side.

        One that was given the opposite side is of a mirror image, and stays opposite.
        """
        while self._behind(patient_id):
            with _editing, suppress(StaleEditError, NotFoundError):
                for number, old, new in self._behind(patient_id)[:1]:
                    self._take_side(self._sessions.get(number), old, new)

    def _take_side(self, row: Row, old: Side | None, new: Side | None) -> None:
        observations, said, settings = self._sessions.evidence(number := row["id"])
        mirrored = old is not None and said.affected_side == _OPPOSITE[old]
        side = _OPPOSITE[new] if mirrored else new
        session = self._assessed(row, observations, said.changed(affected_side=side), settings)
        with self._changing(row) as db:
            db.execute(_SET_SIDE, (new, number))
            db.execute(  # In every version, so that undoing something else cannot take it back.
                "UPDATE annotations SET content = json_set(content, '$.affected_side', ?) "
                "WHERE session = ?",
                (side, number),
            )
            storing.conclude(db, number, session)

    def _behind(self, patient_id: str) -> list[sqlite3.Row]:
        with self._database.transaction() as db:
            return db.execute(_BEHIND, (patient_id,)).fetchall()

    def _renew(self, number: int, filed: Row, run: Session, patient: KnownPatient) -> None:
        """The date holds, and so does all that was said on which this run says nothing new."""
        with _editing:
            row = self._sessions.get(number)
            if run.summary["stopped_early"] and row["status"] == "finished":
                return
            earlier = self._sessions.annotations(number)
            if not row["reassessable"]:
                summary = json.loads(self._sessions.result(number, "summary"))
                earlier = without_evidence.with_options(earlier, summary)
            topics = restated(run.annotations, filed)
            if "people" in topics:
                earlier = pin_responses(run.observations, earlier, run.figures.settings)
            said = taking(earlier, run.annotations, topics)
            session = self._assessed(row, run.observations, said, run.figures.settings, run.view)
            session.shots = run.shots or session.shots
            with self._changing(row) as db:
                if not row["reassessable"]:  # Those versions lack its exercises.
                    db.execute("DELETE FROM annotations WHERE session = ?", (number,))
                if said != earlier or not row["reassessable"]:
                    storing.annotate(db, number, said, undoable=row["reassessable"])
                if "affected_side" in topics or not row["reassessable"]:
                    db.execute(_SET_SIDE, (patient.affected_side, number))
                _store_run(db, number, session, run)

    def _ended(self, number: int, version: int | None) -> Row:
        row = self._sessions.get(number)
        if row["status"] == "running":
            raise UsageError("This session is running. Stop it first.")
        if version not in (None, row["version"]):
            raise StaleEditError(_STALE)
        return row

    def _assessed(
        self,
        row: Row,
        observations: Observations,
        said: Annotations,
        settings: Settings,
        view: View | None = None,
        replayed: Replay | None = None,
    ) -> Session:
        if view is None:
            options = json.loads(self._sessions.result(row["id"], "summary"))["options"]
            view = View(options["everyone"], options["pictures"])
        dated = _dated(observations, row["started_at"])
        session = Session.assessed(dated, said, settings, view, replayed)
        session.shots = shots_in(self._sessions.result(row["id"], "report"))
        return session

    @contextmanager
    def _saying(self, row: Row, said: Annotations) -> Iterator[sqlite3.Connection]:
        """Store the results that follow from `said`."""
        number, session = row["id"], None
        if row["reassessable"]:
            observations, settings, replayed = self._last.of(row, said)
            session = self._assessed(row, observations, said, settings, replayed=replayed)
        elif stated(said).keys() - without_evidence.OPEN_TO_CHANGE:
            raise UsageError(NO_EVIDENCE)
        with self._changing(row) as db:
            yield db
            if session:
                storing.conclude(db, number, session)
            else:
                _answer_alerts(db, number, said)
        if session:
            self._last.carry_over(row, said)

    @contextmanager
    def _changing(self, row: Row) -> Iterator[sqlite3.Connection]:
        with self._database.transaction() as db:
            step = "UPDATE sessions SET version = version + 1 WHERE id = :id AND version = :version"
            if not db.execute(step, row).rowcount:
                raise StaleEditError(_STALE)
            yield db


def _store_run(db: sqlite3.Connection, number: int, session: Session, run: Session) -> None:
    db.execute(
        "UPDATE sessions SET recording = ?, filed = json_patch(filed, ?) WHERE id = ?",
        (run.observations.recording.sha256, json.dumps(stated(run.annotations)), number),
    )
    storing.keep(db, number, run.observations)
    storing.conclude(db, number, session)


def _answer_alerts(db: sqlite3.Connection, number: int, said: Annotations) -> None:
    db.execute("UPDATE alerts SET response = NULL WHERE session = ?", (number,))
    db.executemany(
        "UPDATE alerts SET response = :response "
        "WHERE session = :session AND kind = :kind AND time_s = :time_s",
        (dict(answer) | {"session": number} for answer in said.answers),
    )


def _dated(observations: Observations, started_at: str) -> Observations:
    recording = observations.recording
    if storing.in_utc(datetime.fromisoformat(recording.started_at or "")) == started_at:
        return observations
    known_from = "clock" if recording.started_at_from == "clock" else "record"
    date = {"started_at": started_at, "started_at_from": known_from}
    return replace(observations, recording=recording.model_copy(update=date))


def _move(db: sqlite3.Connection, number: int, patient: KnownPatient) -> None:
    try:
        moved = db.execute(
            "UPDATE sessions SET patient = patients.id FROM patients "
            "WHERE sessions.id = ? AND patients.key = ?",
            (number, patient.key),
        )
    except sqlite3.IntegrityError as error:
        raise UsageError(
            f"{patient.id} already has a session of this recording. Erase one of the two."
        ) from error
    if not moved.rowcount:
        raise NotFoundError(f"There is no patient {patient.id} any more.")


def _amend_results(db: sqlite3.Connection, number: int, was: str) -> None:
    """Without evidence the results cannot be made again, so they are changed in place."""
    summary, report, started_at, allowed = db.execute(
        "SELECT summary, report, started_at, keep_pictures FROM results, sessions, patients "
        "WHERE session = ? AND sessions.id = session AND patients.id = patient",
        (number,),
    ).fetchone()
    if started_at != was:
        summary = storing.packed(json.loads(zlib.decompress(summary)) | {"started_at": started_at})
    page = zlib.decompress(report).replace(moment(was).encode(), moment(started_at).encode())
    db.execute(
        "UPDATE results SET summary = ?, report = ? WHERE session = ?",
        (summary, zlib.compress(page if allowed else without_pictures(page)), number),
    )
