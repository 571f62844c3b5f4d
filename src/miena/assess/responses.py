"""Assigns each of the therapist's responses to one alert, or one doubt, of one person."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from miena.assess.people import Cast
from miena.assess.summary import Alert
from miena.evidence.annotations import Annotations, Answer, Response
from miena.evidence.observations import Rows
from miena.intervals import Interval

_EXACT_S = 2e-3  # Alert times are rounded to milliseconds.
_NEAR_S = 0.1  # Another model or frame rate moves an alert by about this much.


class Responses(NamedTuple):
    """What the therapist stated about one person."""

    answers: Sequence[Answer] = ()
    dismissed: Sequence[Interval] = ()
    added: Sequence[Interval] = ()


def bind_responses(annotations: Annotations, judged: Rows, patient: int | None) -> Annotations:
    """Return `annotations` with a track on each response. One without a track is the patient's.

    A track identifies the face, so the response stays with it if the patient is changed later.
    """
    if not (annotations.answers or annotations.dismissed or annotations.dismissed_tracks):
        return annotations
    times_s, tracks = judged["time_s"], judged["track"]
    patient_indices = np.flatnonzero(judged["person"] == patient)

    def resolve_track(track: int | None, time_s: float) -> int | None:
        # A track from another analysis of the video may not exist at this time.
        start, end = times_s.searchsorted((time_s - 1, time_s + 1))
        if track in tracks[start:end].tolist() or not len(patient_indices):
            return track
        return int(tracks[patient_indices[abs(times_s[patient_indices] - time_s).argmin()]])

    answers: dict[tuple[str, float, int | None], Answer] = {}
    for answer in annotations.answers:
        track = resolve_track(answer.track, answer.time_s)
        key = answer.kind, answer.time_s, track
        answers.pop(key, None)  # The later answer replaces it, and goes last.
        answers[key] = answer.model_copy(update={"track": track})
    tracks_by_interval = dict(annotations.dismissed_tracks)
    dismissed_tracks = [
        (interval, track)
        for interval in annotations.dismissed
        if (track := resolve_track(tracks_by_interval.get(interval), sum(interval) / 2))
    ]
    return annotations.changed(answers=list(answers.values()), dismissed_tracks=dismissed_tracks)


def group_responses(annotations: Annotations, cast: Cast) -> dict[int | None, Responses]:
    """Return the responses by person, from `annotations` that `bind_responses` returned."""
    answers: dict[int | None, list[Answer]] = defaultdict(list)
    dismissed: dict[int | None, list[Interval]] = defaultdict(list)
    for answer in annotations.answers:
        answers[cast.people.get(answer.track or 0)].append(answer)
    for interval, track in annotations.dismissed_tracks:
        dismissed[cast.people.get(track)].append(interval)
    return {
        person: Responses(
            answers[person], dismissed[person], annotations.added if person == cast.patient else ()
        )
        for person in (*cast.people.values(), cast.patient)
    }


def match_responses(alerts: Sequence[Alert], answers: Sequence[Answer]) -> list[Response | None]:
    """Return the response to each of one person's `alerts`. An answer matches at most one.

    The last answer with an alert's exact time decides. Without one, answers from other settings
    may fall within the same episode, and then a confirmation outranks a rejection.
    """
    exact: dict[int, Response] = {}
    approximate: dict[int, Response] = {}
    for answer in answers:
        matches = [
            (abs(alert.time_s - answer.time_s), index)
            for index, alert in enumerate(alerts)
            if alert.kind == answer.kind and _covers_time(alert, answer.time_s)
        ]
        if not matches:
            continue
        distance_s, index = min(matches)
        if distance_s <= _EXACT_S:
            exact[index] = answer.response
        elif approximate.get(index) != "confirmed":
            approximate[index] = answer.response
    return [exact.get(index, approximate.get(index)) for index in range(len(alerts))]


def _covers_time(alert: Alert, time_s: float) -> bool:
    if alert.code == "episode":
        return alert.onset_s <= time_s <= max(alert.time_s, alert.end_s or 0) + _NEAR_S
    return abs(alert.time_s - time_s) <= _NEAR_S
