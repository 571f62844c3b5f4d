"""Plays a whole recording to the monitor, and then settles what only hindsight can."""

from typing import NamedTuple

import numpy as np

from miena.assess import rules
from miena.assess.census import Census
from miena.assess.follower import hold
from miena.assess.monitor import Monitor, by_person
from miena.assess.pain_events import PainDetector, find_pain_ignoring_quality
from miena.assess.people import Cast, cast_of
from miena.assess.repeats import find_repeats
from miena.assess.responses import bind_responses
from miena.assess.settings import Settings
from miena.assess.states import UNREAD, judged_type
from miena.evidence.annotations import Annotations
from miena.evidence.observations import PROBLEM, Chunk, Observations, Rows
from miena.expression.labels import PAINFUL

_CHUNK = 4096  # Frames. More would only take memory.


class Replay(NamedTuple):
    judged: Rows
    monitor: Monitor
    cast: Cast


def heeded(said: Annotations) -> Annotations:
    """All that a replay depends on. The rest of what was said applies after it."""
    later = {"exercises", "exercise_table", "offset_s", "table_warnings"}
    later |= {"ratings", "answers", "added", "dismissed", "dismissed_tracks", "note"}
    return Annotations(**{field: value for field, value in said if field not in later})


def replay(observations: Observations, said: Annotations, settings: Settings) -> Replay:
    said = heeded(said)
    recording, frames, faces = observations.recording, observations.frames, observations.faces
    chunks = [observations.between(at, at + _CHUNK) for at in range(0, len(frames), _CHUNK)]
    census = Census(settings)
    for chunk in (*chunks, Chunk(frames[:0], faces[:0], observations.pairs)):
        census.add(chunk)
    cast = cast_of(census, said, guessed_tracks=recording.guessed_tracks)
    monitor = Monitor(recording.model, said, settings, recording.fps)
    for chunk in chunks:
        monitor.note_rest(chunk, cast)
    monitor.find_later_baselines(chunks, cast)
    judged, done = np.empty(len(faces), judged_type(len(recording.model.expressions))), 0
    for chunk in chunks:
        rows = judged[done : (done := done + len(chunk.faces))]
        rows[:] = monitor.step(chunk, cast)
    for person, own in by_person(faces, cast):  # A state starts when it first showed.
        rows, follower = judged[own], monitor.followers[person]
        hold(rows, follower.pain.debouncer.at(rows["time_s"]))
        detector = PainDetector(settings, recording.model, monitor.longest_step_s)
        follower.unreadable_pain = find_pain_ignoring_quality(rows, detector)
        judged[own] = rows
    _time(judged, observations, monitor.longest_step_s)
    return Replay(judged, monitor, cast)


def pin_responses(
    observations: Observations, annotations: Annotations, settings: Settings
) -> Annotations:
    """Bind the responses without a track to the patient of `annotations`, before that changes."""
    if not annotations.has_unbound_responses or observations.recording.kind != "video":
        return annotations
    judged, _, cast = replay(observations, annotations, settings)
    return bind_responses(annotations, judged, cast.patient)


def _time(judged: Rows, observations: Observations, longest_step_s: float) -> None:
    """Set how long each frame stands for, and mark frozen faces from the start of the freeze."""
    frames, faces = observations.frames, observations.faces
    frame_indices = frames["number"].searchsorted(faces["frame"])
    steps_s = np.diff(frames["time_s"], append=observations.recording.duration_s)[frame_indices]
    judged["shown_s"] = steps_s.clip(0, longest_step_s)
    repeat_s, is_low_rate = find_repeats(faces, judged["time_s"], steps_s)
    judged["repeated"] = is_low_rate | (repeat_s > rules.MAX_REPEAT_S + 1e-3)
    states = judged["state"]
    frozen = (repeat_s > rules.FROZEN_S + 1e-3) & (states != UNREAD) & (states != PAINFUL)
    judged["state"][frozen], judged["problem"][frozen] = UNREAD, PROBLEM["frozen"]
