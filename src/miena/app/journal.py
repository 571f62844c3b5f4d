"""Writes a running session to the record every second, and makes its report from what was written.

A stop and a recovery after a crash take the same path, so the second is as well tried as the first.
"""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from miena.errors import RecordError
from miena.evidence.annotations import Annotations
from miena.evidence.observations import Log, Observations, Recording
from miena.evidence.stored import pack
from miena.record.database import Database
from miena.record.sessions import Row, Sessions
from miena.report.pictures import Shot
from miena.report.result import Session, View

_MAX_UNSAVED = 3600  # Seconds of observations that wait in memory while the disk is full.
_LAST_FRAME_S = 0.05
_LONG_FRAMES = 1000  # More take long enough to judge that the other stations would notice.
_BUSY_S = 5.0  # A record that takes nothing for so long is more than busy.


class Journal:
    def __init__(
        self, database: Database, number: int, recording: Recording, frames: int = 0
    ) -> None:
        """`frames` is the number of the next one."""
        self._database, self._sessions = database, Sessions(database)
        self.number, self._recording = number, recording
        self.log = Log(recording.model)
        self.said: Annotations | None = None  # These three are what is new or changed.
        self.alerts: list[Row] = []
        self.marks: list[Row] = []
        self.trouble: str | None = None
        self._chunks: list[tuple[int, bytes]] = []
        self._frames, self._saved_s = frames, time.monotonic()

    def flush(self, station: Row | None, patience_s: float) -> None:
        """A failure keeps everything for the next try. One that matters sets `trouble`."""
        if len(self.log):
            chunk = self.log.take()
            self._frames = int(chunk.frames["number"][-1]) + 1
            self._chunks.append((self._frames, pack(Observations(self._recording, *chunk))))
            del self._chunks[_MAX_UNSAVED:]
        news = self._chunks, self.said, self.alerts, self.marks
        try:
            self._sessions.append(self.number, *news, station, patience_s)
            self._chunks, self.said, self.alerts, self.marks = [], None, [], []
            self.trouble, self._saved_s = None, time.monotonic()
        except RecordError as error:
            if patience_s or time.monotonic() - self._saved_s > _BUSY_S:
                self.trouble = f"This session is not being saved; alerts still work. {error}"

    def end(self, end_s: float | None) -> None:
        """A long session is judged in another process, as threads would have to take turns."""
        self.flush(None, _BUSY_S)
        if self.trouble:
            raise RecordError(self.trouble)
        if self._frames < _LONG_FRAMES:
            return conclude(self._sessions, self.number, end_s)
        try:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                return pool.submit(_conclude_in, self._database.folder, self.number, end_s).result()
        except BrokenProcessPool as error:
            raise RecordError("The report was not finished. Stop the session again.") from error


def _conclude_in(folder: Path, number: int, end_s: float | None) -> None:
    with closing(Database(folder)) as database:
        conclude(Sessions(database), number, end_s)


def conclude(sessions: Sessions, number: int, end_s: float | None) -> None:
    """Without `end_s`, the session was interrupted, and ends with the last thing saved."""
    observations, said, settings = sessions.evidence(number)
    stopped = "it was interrupted" if end_s is None else None
    last_s = max(
        [
            observations.frames["time_s"].max(initial=0),
            *(m["time_s"] for m in sessions.marks(number)),
        ]
    )
    ending = {"duration_s": max(end_s or 0, float(last_s) + _LAST_FRAME_S), "stopped": stopped}
    observations = replace(observations, recording=observations.recording.model_copy(update=ending))
    session = Session.assessed(observations, said, settings, View())
    judged = session.frames.judged
    for time_s, jpeg in sessions.pictures(number).items():
        own = (judged["person"] == session.figures.patient) & (
            abs(judged["time_s"] - time_s) < 1e-3
        )
        session.shots += (
            Shot(track, time_s, jpeg) for track in observations.faces["track"][own].tolist()
        )
    sessions.conclude(number, session)
