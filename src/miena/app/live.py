"""A session that is assessed frame by frame. Streams and stations are built on it."""

import math
from collections.abc import Callable, Collection
from datetime import UTC, datetime
from numbers import Real
from typing import Self

from pydantic import ValidationError

from miena.app.packed import PackedLog
from miena.app.readings import Alert, Face, Reading, faces_of
from miena.assess.census import Census
from miena.assess.monitor import Monitor
from miena.assess.people import Cast, cast_of
from miena.assess.rules import OVERLAP_S
from miena.assess.settings import Settings
from miena.errors import UsageError, faults_of
from miena.evidence.annotations import Annotations
from miena.evidence.observations import Chunk, Observations, Recording
from miena.expression.reader import Reader
from miena.media.frames import Frame, frame_after
from miena.media.photo import Photo
from miena.observe.rows import model_of
from miena.observe.video import Observer
from miena.report.result import Session, View
from miena.tables.intensity import parse_intensity
from miena.text.alerts import message

_REPLAYED_FRAMES = 4096  # At a time.
_INSTANT_S = 1e-3

# What somebody said, given the session's start on the frames' clock.
type _Saying = Callable[[Annotations, float], Annotations]


class Live:
    """Use it from one thread. Every time that it takes is on the clock of the frames."""

    def __init__(
        self,
        reader: Reader,
        annotations: Annotations,
        settings: Settings,
        fps: float | None = None,
        keeps: bool = True,
        gradual: bool = False,
        alerts_on_any_face: bool = False,
    ) -> None:
        """Unless it `keeps` its observations, it can run for ever but gives no result.

        If `gradual`, the first frame takes little longer than others, and may miss a small face.
        With `alerts_on_any_face`, everyone's pain alerts while the patient is not known.
        """
        self._observer, self._model = Observer(reader, gradual), model_of(reader)
        self._settings, self._fps, self._keeps = settings, fps, keeps
        self._alerts_on_any_face = alerts_on_any_face
        self.guessed_tracks: tuple[int, ...] = ()  # The likely patient, while nobody has said.
        self._log = PackedLog(self._model)
        self._last_s, self._step_s, self._closed = -math.inf, 0.04, False
        self._early: list[_Saying] = []  # Until the first frame says when the session starts.
        self._marked_s, self._earlier_tracks = -math.inf, 0
        self.chunk: Chunk = self._log.whole()  # The newest frame's.
        self._observed: Observations | None = None  # Once it is closed.
        self.session: Session | None = None  # Once it is closed, if it had a frame.
        self.restart(annotations, None)

    def restart(self, annotations: Annotations, start_s: float | None) -> None:
        """Begin the session anew at this time, but go on following the same faces."""
        self.annotations, self._start_s, self._began = annotations, start_s, datetime.now(UTC)
        self._monitor = Monitor(self._model, annotations, self._settings, self._fps)
        self._census = Census(self._settings)
        self.cast = cast_of(self._census, annotations, Cast(), self.guessed_tracks)

    def resume(self, earlier: Observations, start_s: float) -> None:
        """Go on from what another process observed of a session that started at this time."""
        self._start_s, self.guessed_tracks = start_s, earlier.recording.guessed_tracks
        self._earlier_tracks = max(
            [
                int(earlier.faces["track"].max(initial=0)),
                *self.annotations.tracks,
                *self.guessed_tracks,
            ]
        )
        self._census.add(Chunk(earlier.frames, earlier.faces, earlier.pairs))
        self.annotate(self.annotations)
        for first in range(0, len(earlier.frames), _REPLAYED_FRAMES):
            self._monitor.step(earlier.between(first, first + _REPLAYED_FRAMES), self.cast)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def push(self, frame: Photo, time_s: float) -> Reading:
        """Read an RGB array that was captured at this time, in seconds on any steady clock."""
        self._check_open()
        return self.read(frame_after(self._last_s, self._log.frames, time_s, frame))

    def rest(self, start_s: float, end_s: float) -> None:
        """The patient was, or will be, at rest between these times."""
        if not _seconds(start_s) < _seconds(end_s):
            raise UsageError("Cannot note that rest: it must end after it starts.")

        def resting(said: Annotations, zero_s: float) -> Annotations:
            span_s = self._since(zero_s, start_s), max(_INSTANT_S, self._since(zero_s, end_s))
            return said.changed(rest=span_s, resting_face=None)

        before = self.annotations.rest
        self._say(resting)
        if (span_s := self.annotations.rest) and span_s != before:
            for chunk in self._log.since(span_s[0]):
                self._monitor.note_rest(chunk, self.cast)

    def mark(
        self,
        exercise: str | None,
        intensity: float | str | None = None,
        time_s: float | None = None,
    ) -> None:
        """An exercise begins, by default with the last frame. None begins a pause."""
        name = "" if exercise is None else str(exercise)
        level = None if intensity is None else parse_intensity(str(intensity))
        at_s = self._last_s if time_s is None else _seconds(time_s)
        if at_s < self._marked_s:
            raise UsageError(f"Cannot mark a time before the last mark's, {self._marked_s}.")
        self._say(lambda said, zero_s: said.marking(self._since(zero_s, time_s), name, level))
        self._marked_s = at_s

    def rate(self, rating: int, time_s: float | None = None) -> None:
        """The patient's own rating of pain, from 0 to 10."""
        self._say(lambda said, zero_s: said.rating(self._since(zero_s, time_s), rating))

    def close(self) -> Session | None:
        """End the session, and give its result."""
        if not self._closed and self._start_s is not None:
            ending = {"duration_s": round(self._last_s - self._start_s + self._step_s, 6)}
            recording = self.recording("Live session", self._began).model_copy(update=ending)
            self._observed = Observations(recording, *self._log.whole())
            self._log = PackedLog(self._model)  # Its memory is needed for the assessment.
        self._closed = True
        if self._observed and not self.session:
            self.session = Session.assessed(
                self._observed, self.annotations, self._settings, View()
            )
        return self.session

    def read(self, frame: Frame) -> Reading:
        """Take a frame whose time is later than the last one's."""
        if self._start_s is None:
            self._start_s, self._began = frame.time_s, datetime.now(UTC)
            for saying in self._early:
                self._say(saying)
        else:
            self._step_s = min(frame.time_s - self._last_s, self._monitor.longest_step_s)
        self._last_s = frame.time_s
        chunk = self.chunk = self._observer.read([self._observer.track(frame)])
        chunk.frames["time_s"] = time_s = round(frame.time_s - self._start_s, 6)
        if self._earlier_tracks:
            for tracks in (chunk.faces["track"], chunk.pairs["track"], chunk.pairs["other"]):
                tracks += self._earlier_tracks
        if self._keeps:
            self._log.append(chunk)
        if self._census.add(chunk):
            resting_tracks = (n for face in self.annotations.resting_faces for n in face.tracks)
            self._census.trim({*self.annotations.tracks, *self.guessed_tracks, *resting_tracks})
            self._update_cast()
        cast, followers = self.cast, self._monitor.followers
        people = {cast.people[track] for track in chunk.faces["track"].tolist()}
        alert_counts = {
            person: len(followers[person].alerts) for person in people & followers.keys()
        }
        self._monitor.note_rest(chunk, cast)
        faces = faces_of(chunk.faces, self._monitor.step(chunk, cast), self._model.expressions)
        patient = next((face for face in faces if face.person == cast.patient), None)
        reading = Reading(frame.number, time_s, faces, patient, [], frame.time_s)
        others = self._find_other_candidates(reading)
        reading.unsure = bool(others or cast.candidates or (patient and patient.unsure))
        if patient:
            if reading.in_pain:
                reading.pain_s = time_s - followers[patient.person].pain.debouncer.since_s
            if patient.pain_level != "calm" or all(face.pain_level == "calm" for face in others):
                reading.pain_level = patient.pain_level
        for face in (patient, *others) if patient else others:
            for alert in followers[face.person].alerts[alert_counts.get(face.person, 0) :]:
                if face is patient or alert.kind == "pain":
                    text = message(alert.model_copy(update={"unsure": reading.unsure}))
                    reading.alerts.append(
                        Alert(
                            alert.kind,
                            alert.time_s,
                            text,
                            face.person,
                            alert.onset_s,
                            reading.unsure,
                        )
                    )
        return reading

    def _find_other_candidates(self, reading: Reading) -> list[Face]:
        """Return the faces of `reading`, other than its patient, that could be the patient's."""
        cast, patient = self.cast, reading.patient
        others = [face for face in reading.faces if face is not patient]
        # No face can be compared with those from before a restart, so somebody has to confirm one.
        is_confirmed = max(self.annotations.tracks, default=0) > self._earlier_tracks
        if self._alerts_on_any_face and (not is_confirmed or (patient and patient.unsure)):
            return [face for face in others if face.person not in cast.static]
        return [face for face in others if face.person in cast.candidates]

    def annotate(self, annotations: Annotations) -> None:
        previous = self.annotations
        self._update_cast(annotations)
        self._monitor.heed(annotations)
        if not set(previous.tracks) <= set(annotations.tracks):
            self._monitor.reset_automatic_baseline(self.cast.patient)

    def guess_patient(self, person: int) -> None:
        """Follow `person` as the patient, without stating that they are."""
        self.guessed_tracks = tuple(sorted(self.cast.get_certain_tracks(person)))
        self._update_cast()

    def find_concurrent_people(self, tracks: Collection[int]) -> set[int]:
        """Return the people who were certainly in view at the same time as any of `tracks`."""
        known = self._census.tracks
        intervals = [(known[n].first_s, known[n].last_s) for n in tracks if n in known]
        return {
            self.cast.people[number]
            for number, other in known.items()
            if number not in tracks and number not in self.cast.unsure
            for first_s, last_s in intervals
            if min(last_s, other.last_s) - max(first_s, other.first_s) >= OVERLAP_S
            or last_s == other.last_s
        }

    def _update_cast(self, annotations: Annotations | None = None) -> None:
        annotations = annotations or self.annotations
        self.cast = cast_of(self._census, annotations, self.cast, self.guessed_tracks)
        self.annotations = annotations

    def recording(self, name: str, began: datetime | None = None) -> Recording:
        started_at = (began or datetime.now(UTC)).isoformat(timespec="seconds")
        return Recording(
            model=self._model,
            source=name,
            started_at=started_at,
            started_at_from="clock",
            guessed_tracks=() if self.annotations.tracks else self.guessed_tracks,
        )

    def tracks_of(self, person: int | None) -> list[int]:
        return [track for track, owner in self.cast.people.items() if owner == person]

    @property
    def perclos(self) -> float:
        """The patient's, over the recent window."""
        follower = self._monitor.followers.get(self.cast.patient or 0)
        return follower.fatigue.perclos if follower else 0

    def _check_open(self) -> None:
        if self._closed:
            raise UsageError("This session is closed. Begin another with Analyzer.live().")

    def _since(self, zero_s: float, time_s: float | None) -> float:
        """None is the last frame's time. What came before the session counts from its start."""
        return round(max(0, (self._last_s if time_s is None else _seconds(time_s)) - zero_s), 6)

    def _say(self, saying: _Saying) -> None:
        self._check_open()
        try:
            if self._start_s is None:
                saying(self.annotations, 0)  # So that a fault shows now.
                self._early.append(saying)
            else:
                self.annotate(saying(self.annotations, self._start_s))
        except ValidationError as error:
            raise UsageError(f"Cannot note that: {faults_of(error)}.") from error


def _seconds(time_s: object) -> float:
    if not isinstance(time_s, Real) or not math.isfinite(time_s):
        raise UsageError(f"Cannot use the time {time_s}. Give seconds on the frames' clock.")
    return float(time_s)
