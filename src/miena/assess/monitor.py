"""Steps through a session: a file in long chunks, and a camera frame by frame."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from miena.assess import rules
from miena.assess.follower import Follower
from miena.assess.pain_level import FaceInputs
from miena.assess.people import Cast
from miena.assess.rest import Baseline, CalmRest, Gathering, is_grimace
from miena.assess.settings import Settings
from miena.assess.sides import left_out, logits_of, without
from miena.assess.states import judge, judged_type, problems_of
from miena.evidence.annotations import Annotations
from miena.evidence.observations import PROBLEM, Chunk, Model, Rows, Span
from miena.expression.logits import Logits

_ANY_S = 0.01  # A rest that somebody vouches for needs two frames, however close.
_MAX_TIMED_TRACKS = 1000  # Bounds the memory of an endless stream.
_FROZEN_S = rules.FROZEN_S + 1e-3  # Live times are rounded.


class _Timing(NamedTuple):
    """Of each face."""

    times_s: NDArray[np.float64]
    steps_s: NDArray[np.float64]  # Since the frame before.
    same_s: NDArray[np.float64]  # Since the face's pixels last changed.


class _Shown(NamedTuple):
    """What each of a person's faces shows by itself."""

    rows: Rows
    bowed_deg: NDArray[np.float32]
    rested: NDArray[np.bool_]  # Whether it was compared with a baseline.


class Monitor:
    def __init__(
        self, model: Model, annotations: Annotations, settings: Settings, fps: float | None = None
    ) -> None:
        self._model, self._settings = model, settings
        self.longest_step_s = rules.longest_step_s(fps)
        self.followers: dict[int, Follower] = {}
        self._latest: dict[int, tuple[object, _Shown]] = {}  # Of the people in the last chunk.
        self._last_s = math.inf
        self._change_times_s: dict[int, float] = {}  # By track.
        # By person: the automatic baseline, for the frames before it was found. Only for a file.
        self.later_baselines: dict[int, Baseline] = {}
        self._span_s: Span | None = None
        self._reset_stated_rest()
        self.heed(annotations)

    def heed(self, annotations: Annotations) -> None:
        """Take the baselines and the affected side from `annotations`, from now on."""
        if annotations.rest != self._span_s:
            self._reset_stated_rest()
        self._affected, self._span_s = annotations.affected_side, annotations.rest
        self._given = [
            (face, Baseline.given(face, self._affected, self._model.points))
            for face in annotations.resting_faces
        ]

    def _reset_stated_rest(self) -> None:
        self._stated, self._grimaces = Gathering("rest", self._model.points, _ANY_S), 0

    def reset_automatic_baseline(self, person: int | None) -> None:
        """Find the baseline of `person` anew, as their earlier faces were another person's."""
        if follower := self.followers.get(person or 0):
            follower.calm = CalmRest(self._settings.rest_s, self._model.points)

    def find_later_baselines(self, chunks: Iterable[Chunk], cast: Cast) -> None:
        """Set `later_baselines` from a whole recording, before its first step."""
        points, rest_s = self._model.points, self._settings.rest_s
        estimators = {person: CalmRest(rest_s, points) for person in cast.people.values()}
        scanner = Monitor(self._model, Annotations(), self._settings)
        for chunk in chunks:
            if all(estimator.baseline for estimator in estimators.values()):
                break
            timing = scanner._timing(chunk)
            for person, selection in by_person(chunk.faces, cast):
                if not estimators[person].baseline:
                    faces = chunk.faces[selection]
                    times = _Timing(*(column[selection] for column in timing))
                    problems, _, logits = self._select_logits(person, cast, faces, times)
                    is_usable = (problems == 0) & ~_unsure(faces, cast)
                    list(estimators[person].follow(faces, logits, is_usable, *times[:2]))
        for person, estimator in estimators.items():
            if estimator.baseline:
                self.later_baselines[person] = estimator.baseline

    def note_rest(self, chunk: Chunk, cast: Cast) -> None:
        """Take the patient's faces in a stated rest. A file offers them before its first step."""
        if not self._span_s:
            return
        frames, faces, _ = chunk
        times_s = frames["time_s"][frames["number"].searchsorted(faces["frame"])]
        people = np.array([cast.people.get(track, 0) for track in faces["track"].tolist()])
        own = (people == cast.patient) & ~_unsure(faces, cast)
        own &= (self._span_s[0] <= times_s) & (times_s < self._span_s[1])
        own &= problems_of(faces, self._settings) == 0
        faces, times_s = faces[own], times_s[own]
        logits = logits_of(faces, own[own], self._affected, self._model.points)
        grimaces = is_grimace(logits, self._model.points)
        self._grimaces += int(grimaces.sum())
        for place in np.flatnonzero(~grimaces):
            self._stated.add(faces[place], logits[place], float(times_s[place]), 1)

    def step(self, chunk: Chunk, cast: Cast) -> Rows:
        """A judged row for each face. Alerts gather in `followers`."""
        faces, timing = chunk.faces, self._timing(chunk)
        judged = np.empty(len(faces), judged_type(len(self._model.expressions)))
        earlier, self._latest = self._latest, {}
        for person, own in by_person(faces, cast):
            if person not in self.followers:
                self.followers[person] = Follower(self._settings, self._model, self.longest_step_s)
            seen, times = faces[own], _Timing(*(column[own] for column in timing))
            grounds = self._grounds(person, cast, seen, times)
            before, shown = earlier.get(person, (None, None))
            if not (shown and grounds and grounds == before):
                shown = self._shown(person, cast, seen, times)
            self._latest[person] = grounds, shown
            rows = shown.rows.copy()
            rows["time_s"], rows["step_s"] = times.times_s, times.steps_s
            rows["repeated"] = times.same_s > rules.MAX_REPEAT_S + 1e-3
            self.followers[person].follow(rows, shown.bowed_deg, shown.rested)
            judged[own] = rows
        return judged

    def baseline(self, person: int, cast: Cast) -> Baseline | None:
        """A photo or a stated span for the patient, else the first calm seconds."""
        return self._told(person, cast) or self.followers[person].calm.baseline

    def pose_at_rest(self, person: int, cast: Cast) -> Baseline | None:
        """A photo was taken from another angle, so the pose comes from the video."""
        told = self._told(person, cast)
        return told if told and told.source != "photo" else self.followers[person].calm.baseline

    def _told(self, person: int, cast: Cast) -> Baseline | None:
        """Return the latest baseline that somebody stated for `person`."""
        stated = self._list_stated_baselines(person, cast)
        return stated[-1][1] if stated else None

    def _list_stated_baselines(self, person: int, cast: Cast) -> list[tuple[float, Baseline]]:
        """Return each with the time from which it applies. A recorded one stays with its face."""
        if person != cast.patient:
            return []
        if (stated := self._stated.baseline) and stated.count > self._grimaces:
            return [(0.0, stated)]
        return [
            (face.from_s, baseline)
            for face, baseline in self._given
            if not face.tracks or not cast.get_certain_tracks(person).isdisjoint(face.tracks)
        ]

    def _timing(self, chunk: Chunk) -> _Timing:
        frames, faces, _ = chunk
        steps_s = np.diff(frames["time_s"], prepend=self._last_s).clip(0, self.longest_step_s)
        self._last_s = frames["time_s"][-1]
        frame_indices = frames["number"].searchsorted(faces["frame"])
        times_s = frames["time_s"][frame_indices]
        change_times_s, unchanged_s = self._change_times_s, []
        for track, time_s, has_changed in zip(
            faces["track"].tolist(), times_s.tolist(), faces["changed"].tolist(), strict=True
        ):
            if has_changed or track not in change_times_s:
                change_times_s.pop(track, None)  # Keeps the keys in order of time.
                change_times_s[track] = time_s
                if len(change_times_s) > _MAX_TIMED_TRACKS:
                    del change_times_s[next(iter(change_times_s))]
            unchanged_s.append(time_s - change_times_s[track])
        return _Timing(times_s, steps_s[frame_indices], np.array(unchanged_s))

    def _grounds(self, person: int, cast: Cast, faces: Rows, timing: _Timing) -> object:
        """All that `_shown` depends on, for one face. A camera's next face often repeats it."""
        if len(faces) != 1:
            return None
        calm, face = self.followers[person].calm, faces.copy()
        face["frame"], face["box"] = 0, 0
        unsure, frozen = face["track"].item() in cast.unsure, timing.same_s.item() > _FROZEN_S
        said = person == cast.patient, self._affected, self._told(person, cast)
        rest = calm.so_far, timing.times_s.item() < calm.until_s()
        return face.tobytes(), unsure, frozen, said, rest

    def _select_logits(
        self, person: int, cast: Cast, faces: Rows, timing: _Timing
    ) -> tuple[NDArray[np.uint8], NDArray[np.int8], Logits]:
        """Return each face's problem, the side that is left out, and the logits without it."""
        problems = problems_of(faces, self._settings)
        problems[(timing.same_s > _FROZEN_S) & (problems == 0)] = PROBLEM["frozen"]
        affected = self._affected if person == cast.patient else None
        # A sign of pain counts on an unreadable face too, but a mirrored hand is no expression.
        sides = left_out(faces, problems != PROBLEM["covered"], affected, self._model.points)
        return problems, sides, without(faces, sides)

    def _shown(self, person: int, cast: Cast, faces: Rows, timing: _Timing) -> _Shown:
        problems, sides, logits = self._select_logits(person, cast, faces, timing)
        inputs = FaceInputs.from_logits(faces, logits)
        pitch_deg = faces["pitch_deg"].astype(np.float32)
        bowed_deg, unsure = np.zeros_like(pitch_deg), _unsure(faces, cast)
        estimator = self.followers[person].calm
        for run, calm in estimator.follow(faces, logits, (problems == 0) & ~unsure, *timing[:2]):
            bowed_deg[run] = pitch_deg[run] - calm.pitch_deg
            calm.apply_to(inputs, run)
        if later := self.later_baselines.get(person):
            later.apply_to(inputs, ~inputs.has_baseline)
        for from_s, stated in self._list_stated_baselines(person, cast):
            applies = timing.times_s >= from_s
            stated.apply_to(inputs, applies)
            if stated.source != "photo":
                bowed_deg[applies] = pitch_deg[applies] - np.float32(stated.pitch_deg)
        rows = judge(inputs, problems, self._model, self._settings, still=False)
        rows["person"], rows["track"], rows["yaw_deg"] = person, faces["track"], faces["yaw_deg"]
        rows["unsure"], rows["left_out"] = unsure, sides
        return _Shown(rows, bowed_deg, inputs.has_baseline)


def _unsure(faces: Rows, cast: Cast) -> NDArray[np.bool_]:
    return np.array([track in cast.unsure for track in faces["track"].tolist()], np.bool_)


def by_person(faces: Rows, cast: Cast) -> Iterator[tuple[int, slice | NDArray[np.bool_]]]:
    """Each person among these faces, with their rows."""
    people = [cast.people[track] for track in faces["track"].tolist()]
    present = sorted(set(people))
    for person in present:
        yield person, slice(None) if len(present) == 1 else np.array(people) == person
