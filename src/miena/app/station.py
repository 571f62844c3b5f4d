"""One patient before one camera: framing, rest, and then the running session."""

import math
import statistics
import time
from collections import deque
from collections.abc import Callable
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import BaseModel

from miena.app.analyzer import Analyzer
from miena.app.events import Event, alert_event, blind_event, reading_event
from miena.app.journal import Journal
from miena.app.live import Live
from miena.app.marks import Mark, exercises_in, marked
from miena.app.options import Options
from miena.app.readings import Face, Reading
from miena.assess.rest import is_grimace, resting_face
from miena.assess.rules import MAX_SAMPLE_INTERVAL_S
from miena.assess.sides import logits_of
from miena.assess.states import problems_of
from miena.errors import NotFoundError, UsageError
from miena.evidence.annotations import Annotations, Response
from miena.evidence.observations import Log, Observations, Rows
from miena.media.frames import Frame
from miena.media.picture import Picture
from miena.record.corrections import Corrections
from miena.record.database import Database
from miena.record.patients import Patient
from miena.record.sessions import Sessions
from miena.report.pictures import thumbnail

REST_S = 3.0
_SAVE_EVERY_S = 1.0
_PATIENCE_S = 0.25  # A busy record must not hold an alert back.
_EARLY_S = 5.0  # How far a mark's time may be ahead of the session's.
# A station lags when most of its last frames are further apart than this, or one is this late.
_SPARSE_S, _LATE_S, _PACED_FRAMES = MAX_SAMPLE_INTERVAL_S, 2.0, 5
_REFRAME_AFTER_S = 5.0  # Before the start, a framed face may be hidden for this long.

Phase = Literal["framing", "resting", "ready", "running", "stopping", "stopped"]


class Timing(NamedTuple):
    """When a frame was captured."""

    monotonic_s: float
    captured_s: float  # As its sender says, or else in Unix time.

    @classmethod
    def now(cls) -> Self:
        return cls(time.monotonic(), time.time())


class Saved(BaseModel):
    """What a station needs after a restart, beside its session's evidence and marks."""

    key: str
    camera: str | None  # A digest of the server's camera.
    sender: str | None = None  # Whose frames it takes.
    started_at: float = 0  # Unix time, as is that of the last frame.
    seen_at: float = 0
    seen_monotonic_s: float | None = None  # The same moment by `time.monotonic()`,
    seen_elapsed_s: float | None = None  # and on the session's clock.
    choices: list[tuple[int, ...]] = []  # The patient's tracks before each choice of a face.
    alerts: list[Event] = []

    def compute_outage_s(self) -> float | None:
        """Return the time since the last frame, or None if it is unknown.

        The wall clock may have been set back. The monotonic clock gives a lower bound, even across
        a reboot, since it then counts from a moment within the outage.
        """
        outage_s = time.time() - self.seen_at
        if self.seen_monotonic_s is None:
            return outage_s if outage_s >= 0 else None
        now_s = time.monotonic()
        has_rebooted = now_s < self.seen_monotonic_s
        return max(outage_s, now_s if has_rebooted else now_s - self.seen_monotonic_s)


class Station:
    """Not safe for two threads at once: `Feed` takes turns on it."""

    def __init__(
        self,
        name: str,
        patient: Patient,
        analyzer: Analyzer,
        database: Database,
        saved: Saved,
        publish: Callable[[Event], None],
    ) -> None:
        self.name, self.patient, self.saved = name, patient, saved
        self._analyzer, self._database, self._publish = analyzer, database, publish
        self._sessions = Sessions(database)
        said = analyzer.annotations(Options())
        self._live = Live(
            analyzer.reader, said, analyzer.settings, keeps=False, alerts_on_any_face=True
        )
        self.phase: Phase = "framing"
        self._resting: list[Rows] | None = None  # While a rest is being recorded.
        self._discomfort_s: float | None = None  # When the latest discomfort was detected.
        self._framed_s = -math.inf  # When the framed face was last in view, before the start.
        self._rested_s = 0.0
        self._faces: list[Face] = []
        self._frames = 0
        self._steps_s = deque([0.0] * _PACED_FRAMES, _PACED_FRAMES)
        self._start_s = self._saved_s = self._last_s = self._readable_s = time.monotonic()
        self.journal: Journal | None = None
        self._marks: list[Mark] = []
        self._latest = self._blind()

    @property
    def elapsed_s(self) -> float:
        return round(time.monotonic() - self._start_s, 3)

    @property
    def is_failing(self) -> bool:
        """It runs, but cannot see or save. A hand that passes the face does not count."""
        blind = self._latest["lagging"] or time.monotonic() - self._readable_s > _LATE_S
        unsaved = bool(self.journal and self.journal.trouble)
        return self.phase == "running" and (blind or unsaved)

    def status(self) -> Event:
        doing = [Mark(0, None, None, None), *exercises_in(self._marks)][-1]
        ratings = self._live.annotations.ratings
        waiting = [dict(alert) for alert in self.saved.alerts if not alert["response"]]
        return {
            "type": "status",
            "name": self.name,
            "patient": {"id": self.patient.id, "name": self.patient.name},
            "phase": self.phase,
            "session": self.journal and self.journal.number,
            "elapsed_s": self.elapsed_s,
            "exercise": doing.exercise or None,
            "intensity": doing.intensity,
            "rating": ratings[-1].rating if ratings else None,
            "alerts": sorted(waiting, key=lambda alert: alert["kind"] != "pain"),
            "discomfort_s": self._get_unrated_discomfort_s(),
            "recording_rest": self._resting is not None,
            "sender": self.saved.sender,
            "can_undo": bool(self.saved.choices),
            "trouble": self.journal and self.journal.trouble,
            "reading": self._latest,
        }

    def read(self, picture: Picture, timing: Timing) -> Reading | None:
        """None for a frame from before the last one, or from before the start."""
        if timing.monotonic_s <= max(self._start_s, self._last_s) + 1e-5:
            return None
        reading = self._live.read(Frame(self._frames, timing.monotonic_s, picture))
        self._steps_s.append(timing.monotonic_s - self._last_s)
        self._faces, self._last_s = reading.faces, timing.monotonic_s
        self._update_seen_times()
        if reading.state:
            self._readable_s = timing.monotonic_s
        self._frames += 1
        if not self.journal:
            self._update_framed_face(reading)
        if self._resting is not None:
            self._gather_rest(min(0.2, self._steps_s[-1]))
        if self.journal:
            self.journal.log.append(self._live.chunk)
        return reading

    def tell(self, reading: Reading, picture: Picture, timing: Timing) -> None:
        """Publish what was just read."""
        if self.journal:
            self._raise_alerts(self.journal, reading, picture)
            self._note_discomfort(reading)
        late_s = time.monotonic() - timing.monotonic_s
        self._latest = reading_event(reading) | {
            "captured_s": timing.captured_s,
            "person": reading.patient and reading.patient.person,
            "size": [picture.width, picture.height],
            "others": [
                {"person": face.person, "box": face.box}
                for face in reading.faces
                if face is not reading.patient
            ],
            "perclos": round(self._live.perclos, 3) if reading.state else None,
            "rested": round(min(1, self._rested_s / REST_S), 2),
            "latency_ms": round(late_s * 1000, 1),
            "lagging": statistics.median(self._steps_s) > _SPARSE_S or late_s > _LATE_S,
        }
        self._publish(self._latest)

    def go_blind(self) -> None:
        self._faces, self._latest = [], self._blind()
        self._publish(self._latest)

    def claim(self, sender: str, take_over: bool) -> None:
        if take_over or self.saved.sender is None:
            self.hand_to(sender)
            self.save()

    def hand_to(self, sender: str) -> None:
        """Take this sender's frames, and tell the last one to stop. It need not wait its turn."""
        self.saved.sender = sender
        self._publish(self.status())

    def rest(self) -> None:
        """Record the framed face's rest. During a session it applies from when it is complete."""
        self._expect("framing", "resting", "ready", "running")
        if not self.journal:
            self._fix_framed_face()
            self._live.annotate(self._live.annotations.changed(resting_face=None))
        self._resting, self._rested_s = [], 0.0
        self._enter("running" if self.journal else "resting")

    def start(self) -> None:
        """Without a recorded rest, the first calm seconds serve."""
        self._expect("framing", "resting", "ready")
        live, saved = self._live, self.saved
        self._fix_framed_face()
        recording, said = live.recording(self.name), live.annotations
        start_s = self._start_s = time.monotonic()
        saved.started_at, saved.choices, self._resting = time.time(), [], None
        self._update_seen_times()
        blank = Observations(recording, *Log(recording.model).take())
        number = self._sessions.begin(
            self.patient.id, blank, said, self._analyzer.settings, saved.model_dump()
        )
        self.journal = Journal(self._database, number, recording)
        self._frames = 0
        live.restart(said, start_s)
        self._enter("running")

    def resume(self, number: int, saved: Saved, outage_s: float) -> bool:
        """Go on with a session that was left running. Its clock has run on for `outage_s`."""
        earlier, said, settings = self._sessions.evidence(number)
        if earlier.recording.model != self._analyzer.model:
            return False
        last_s = float(earlier.frames["time_s"].max(initial=0))
        seen_s = saved.seen_elapsed_s
        if seen_s is None:
            seen_s = saved.seen_at - saved.started_at
        self._start_s = time.monotonic() - max(seen_s, last_s) - outage_s
        self._frames = int(earlier.frames["number"].max(initial=-1)) + 1
        self._live = Live(
            self._analyzer.reader, said, settings, keeps=False, alerts_on_any_face=True
        )
        self._live.resume(earlier, self._start_s)
        self.journal = Journal(self._database, number, earlier.recording, self._frames)
        self._marks = [Mark(**row) for row in self._sessions.marks(number)]
        self.saved, self.phase, self._latest = saved, "running", self._blind()
        return True

    def adopt(self, person: int | None, replace: bool = False) -> None:
        """State that the face of `person`, or else the largest, is the patient's.

        Earlier faces stay the patient's too, unless they were in view beside this one or `replace`
        is set.
        """
        self._expect("framing", "resting", "ready", "running")
        chosen, live = self._face(person).person, self._live
        previous, people = live.annotations.tracks, live.cast.people
        tracks = {track for track in live.chunk.faces["track"].tolist() if people[track] == chosen}
        if not (replace and chosen == live.cast.patient):
            tracks |= live.cast.get_certain_tracks(chosen)
        if not replace:
            others = live.find_concurrent_people(tracks) - {chosen}
            tracks |= {track for track in previous if people[track] not in others}
        if tracks != set(previous):
            self.saved.choices.append(previous)
            self._follow(tuple(sorted(tracks)))

    def undo(self) -> None:
        """Take back the last choice of a face."""
        self._expect("framing", "resting", "ready", "running")
        if not self.saved.choices:
            raise UsageError("No face has been chosen, so there is nothing to undo.")
        self._follow(self.saved.choices.pop())

    def mark(self, mark: Mark) -> None:
        self._expect("running")
        if mark.time_s > self.elapsed_s + _EARLY_S:
            raise UsageError(f"Cannot mark {mark.time_s} s: the session is at {self.elapsed_s} s.")
        if self.journal and mark not in self._marks:
            self._live.annotate(marked(self._live.annotations, [*self._marks, mark]))
            self._marks.append(mark)
            self.journal.marks.append(mark._asdict() | {"number": len(self._marks)})
            self._changed()

    def respond(self, number: int, response: Response) -> None:
        if not self.journal or not 0 < number <= len(self.saved.alerts):
            raise NotFoundError(f"There is no alert {number}.")
        alert = self.saved.alerts[number - 1]

        def answered(said: Annotations) -> Annotations:
            return said.answering(alert["kind"], alert["time_s"], response, alert.get("track"))

        if self.phase == "stopped":  # It waited for its turn while the report was written.
            Corrections(self._database).annotate(self.journal.number, answered)
            return
        alert["response"] = response
        self._live.annotate(answered(self._live.annotations))
        self.journal.alerts.append(alert | {"picture": None})
        self._changed()

    def stop(self, interrupted: bool = False) -> None:
        """If the report cannot be written, this raises and the session goes on."""
        if self.journal and self.phase == "running":
            end_s = None if interrupted else self.elapsed_s
            self._enter("stopping")
            try:
                self.journal.end(end_s)
            except Exception:
                self._enter("running")
                raise
        self._enter("stopped")

    def save(self, patience_s: float = _PATIENCE_S) -> None:
        if self.journal and self.phase == "running":
            self.journal.flush(self.saved.model_dump(), patience_s)

    def save_when_due(self) -> None:
        """It does not wait for a busy record: the next save makes up for it."""
        if self.journal and time.monotonic() - self._saved_s >= _SAVE_EVERY_S:
            before, self._saved_s = self.journal.trouble, time.monotonic()
            self.save(patience_s=0)
            if self.journal.trouble != before:
                self._publish(self.status())

    def _blind(self) -> Event:
        return blind_event(self.elapsed_s) | {"others": [], "lagging": False}

    def _face(self, person: int | None) -> Face:
        """This person's, or the largest."""
        if not self._faces:
            raise UsageError("No face is in view. Point the camera at the patient first.")
        if not (faces := [face for face in self._faces if person in (None, face.person)]):
            raise UsageError("That face is no longer in view. Choose again.")
        return max(faces, key=lambda face: face.box[2] + face.box[3])

    def _update_seen_times(self) -> None:
        self.saved.seen_at, self.saved.seen_monotonic_s = time.time(), time.monotonic()
        self.saved.seen_elapsed_s = self.elapsed_s

    def _update_framed_face(self, reading: Reading) -> None:
        """Before the start, keep the frame on a face that was alone in view, whoever joins it."""
        live = self._live
        if live.annotations.tracks:
            return
        if reading.patient:
            self._framed_s = self._last_s
        faces = self._list_moving_faces()
        if len(faces) == 1 and self._last_s - self._framed_s > _REFRAME_AFTER_S:
            live.guess_patient(faces[0].person)
            self._discard_rest()
        elif reading.patient and (live.guessed_tracks or len(faces) == 1):
            tracks = live.cast.get_certain_tracks(reading.patient.person)
            if tracks != set(live.guessed_tracks):
                live.guess_patient(reading.patient.person)

    def _fix_framed_face(self) -> None:
        """Make the framed face the patient. It is only a guess unless no other face is in view."""
        live = self._live
        if not live.annotations.tracks:
            largest = self._face(None)
            live.guess_patient(live.cast.patient or largest.person)
            if [face.person for face in self._list_moving_faces()] != [live.cast.patient]:
                return
        in_view = live.chunk.faces["track"].tolist() if not live.annotations.tracks else ()
        tracks = live.cast.get_certain_tracks(live.cast.patient)
        tracks.update(track for track in in_view if live.cast.people[track] == live.cast.patient)
        live.annotate(live.annotations.changed(tracks=sorted(tracks)))

    def _list_moving_faces(self) -> list[Face]:
        return [face for face in self._faces if face.person not in self._live.cast.static]

    def _follow(self, tracks: tuple[int, ...]) -> None:
        """Before the start, another face needs its own rest."""
        live, previous_patient = self._live, self._live.cast.patient
        live.annotate(live.annotations.changed(tracks=tracks))
        if live.cast.patient != previous_patient:
            self._discard_rest()
        self._changed()

    def _discard_rest(self) -> None:
        """Restart a rest that is being recorded, and before the start drop a finished one."""
        self._rested_s = 0.0
        if self._resting is not None:
            self._resting = []
        if self.phase == "ready":
            self._live.annotate(self._live.annotations.changed(resting_face=None))
            self._enter("framing")

    def _gather_rest(self, step_s: float) -> None:
        assert self._resting is not None
        live, points = self._live, self._analyzer.model.points
        tracks = sorted(live.cast.get_certain_tracks(live.cast.patient))
        face = live.chunk.faces[np.isin(live.chunk.faces["track"], tracks)]
        readable = problems_of(face, self._analyzer.settings) == 0
        logits = logits_of(face, readable, live.annotations.affected_side, points)
        if (readable & ~is_grimace(logits, points)).any():
            self._resting.append(face)
            self._rested_s += step_s
        if self._rested_s < REST_S:
            return
        from_s = round(float(live.chunk.frames["time_s"][-1]), 3) if self.journal else 0
        rest = resting_face(np.concatenate(self._resting), "rest", points)
        rest = rest.model_copy(update={"tracks": tuple(tracks), "from_s": from_s})
        earlier, self._resting = live.annotations.resting_faces, None
        live.annotate(live.annotations.changed(resting_face=rest, earlier_resting_faces=earlier))
        if self.journal:
            self.journal.said = live.annotations
        self._enter("running" if self.journal else "ready")

    def _note_discomfort(self, reading: Reading) -> None:
        """Prompt once for each run of discomfort."""
        was_shown = self._latest["pain_level"] == "discomfort"
        if reading.pain_level == "discomfort" and not was_shown:
            self._discomfort_s = round(reading.time_s, 3)
            self._publish(self.status())

    def _get_unrated_discomfort_s(self) -> float | None:
        """Return the time of the latest discomfort, until a rating or another exercise follows."""
        time_s = self._discomfort_s
        if time_s is None:
            return None
        is_past = any(
            mark.time_s >= time_s and (mark.rating is not None or mark.exercise)
            for mark in self._marks
        )
        return None if is_past else time_s

    def _raise_alerts(self, journal: Journal, reading: Reading, picture: Picture) -> None:
        live = self._live
        for alert in reading.alerts:
            # Only the patient has agreed to pictures.
            is_patient = self.patient.keep_pictures and alert.person == live.cast.patient
            face = reading.patient if is_patient else None
            in_view = live.chunk.faces["track"].tolist()
            track = next(track for track in in_view if live.cast.people[track] == alert.person)
            number = len(self.saved.alerts) + 1
            event = alert_event(alert) | {"number": number, "response": None, "track": track}
            self.saved.alerts.append(dict(event))
            journal.alerts.append(event | {"picture": face and thumbnail(picture, face.box)})
            self.save()  # First, so that no alert is shown and then lost.
            self._publish(event)
            self._publish(self.status())

    def _changed(self) -> None:
        if self.journal:
            self.journal.said = self._live.annotations
            self.save()
        self._publish(self.status())

    def _expect(self, *phases: Phase) -> None:
        if self.phase not in phases:
            raise UsageError(f"That cannot be done while the station is {self.phase}.")

    def _enter(self, phase: Phase) -> None:
        self.phase = phase
        self._publish(self.status())
