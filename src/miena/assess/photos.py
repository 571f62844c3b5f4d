"""Assesses photos. They have no times, so each face stands by itself."""

from collections import Counter

import numpy as np

from miena.assess.pain_level import DISCOMFORT, PAIN_LEVELS, UNOBSERVED, FaceInputs
from miena.assess.rest import Baseline
from miena.assess.settings import Settings
from miena.assess.sides import left_out, without
from miena.assess.states import UNREAD, judge, problems_of
from miena.assess.summary import Finding, PhotoSummary, Reason, Sitter, Tone, heading
from miena.evidence.annotations import Annotations
from miena.evidence.observations import PROBLEMS, Model, Observations, Rows
from miena.expression.labels import STATES


def judge_photos(faces: Rows, model: Model, said: Annotations, settings: Settings) -> Rows:
    problems, own = problems_of(faces, settings), faces["track"] == min(said.people, default=1)
    sides = left_out(faces, problems == 0, None, model.points)
    sides[own] = left_out(faces[own], problems[own] == 0, said.affected_side, model.points)
    inputs = FaceInputs.from_logits(faces, without(faces, sides))
    if said.resting_face:
        rest = Baseline.given(said.resting_face, said.affected_side, model.points)
        rest.apply_to(inputs, own)
    judged = judge(inputs, problems, model, settings, still=True)
    judged["person"], judged["left_out"] = faces["track"], sides
    return judged


def summarize_photos(
    observations: Observations, judged: Rows, said: Annotations, settings: Settings
) -> PhotoSummary:
    recording, photos = observations.recording, len(observations.frames)
    empty = photos - len(np.unique(observations.faces["frame"]))
    problems = Counter(str(PROBLEMS[code]) for code in judged["problem"].tolist() if code)
    people, by_state = np.unique(judged["person"]).tolist(), _by_state(judged)
    levels = judged["pain_level"]
    level_counts = np.bincount(levels[levels != UNOBSERVED], minlength=len(PAIN_LEVELS)).tolist()
    has_doubt = not any(level_counts) or (judged["frame_level"] >= DISCOMFORT).any()
    tone: Tone = "alert" if by_state["painful"] else "unknown" if has_doubt else "fine"
    notes = [Reason(code="photo_error", cause=error) for error in recording.errors]
    if recording.stopped:
        notes.insert(0, Reason(code="photos_stopped", value=photos, cause=recording.stopped))
    if empty:
        notes.append(Reason(code="empty_photos", value=empty))
    if recording.model.borrows_pain:
        notes.append(Reason(code="borrowed_pain"))
    return PhotoSummary(
        **heading(recording, settings),
        kind="photos",
        findings=[Finding(code="faces", tone=tone)],
        notes=notes,
        patient=patient if (patient := min(said.people, default=1)) in people else None,
        people=[
            Sitter(
                person=person,
                faces_by_state=_by_state(judged[judged["person"] == person]),
                seen_s=0,
                seconds_by_state=dict.fromkeys(STATES, 0),
                episodes=[],
                alerts=[],
            )
            for person in people
        ],
        photos=photos,
        faces=len(judged),
        faces_by_state=by_state,
        faces_by_pain_level=dict(zip(PAIN_LEVELS, level_counts, strict=True)),
        count_by_problem=dict((problems + Counter(no_face=empty)).most_common()),
        errors=list(recording.errors),
    )


def _by_state(judged: Rows) -> dict[str, int]:
    counts = np.bincount(judged["state"][judged["state"] != UNREAD], minlength=len(STATES))
    return dict(zip(STATES, counts.tolist(), strict=True))
