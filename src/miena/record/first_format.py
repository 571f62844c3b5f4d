"""Migrates a live session that the first release left running. Its outputs are JSON."""

import json
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from miena.assess.rest import resting_face
from miena.assess.settings import Settings
from miena.evidence.annotations import Annotations
from miena.evidence.observations import (
    FRAME,
    PAIR,
    PROBLEM,
    SIDE_STEP,
    Model,
    Observations,
    Recording,
    Rows,
    face_type,
)
from miena.expression.logits import PLACES
from miena.tables.intensity import parse_intensity

_PATIENT = 1


def evidence_of_running(
    about: dict[str, Any],
    setup: dict[str, Any],
    chunks: Sequence[bytes],
    marks: Sequence[dict[str, Any]],
    alerts: Sequence[dict[str, Any]],
) -> tuple[Observations, Annotations, Settings]:
    method = setup["method"]
    model = Model(**method["model"], expressions=setup["expressions"])
    sights = [sight for chunk in chunks for sight in json.loads(zlib.decompress(chunk))]
    frames = np.array([(number, time_s, True) for number, time_s, _ in sights], FRAME)
    faces = _rows([(number, face) for number, _, faces in sights for face in faces], model)
    resting = _rows([(0, face) for face in setup["resting"]], model)
    said = Annotations(
        tracks=(_PATIENT,),
        affected_side=method["options"]["affected_side"],
        resting_face=resting_face(resting, "rest", model.points) if len(resting) else None,
    )
    for mark in marks:
        if mark["exercise"] is not None:
            intensity = parse_intensity(mark["intensity"] or "")
            said = said.marking(mark["time_s"], mark["exercise"], intensity)
        if mark["rating"] is not None:
            said = said.rating(mark["time_s"], mark["rating"])
    for alert in alerts:
        if alert["response"]:
            said = said.answering(alert["kind"], alert["time_s"], alert["response"])
    recording = Recording(
        model=model, source=about["source"], started_at=about["started_at"], started_at_from="clock"
    )
    observations = Observations(recording, frames, faces, np.empty(0, PAIR))
    return observations, said, Settings.stored(method["settings"])


def _rows(faces: Sequence[tuple[int, list[Any]]], model: Model) -> Rows:
    rows = np.zeros(len(faces), face_type(len(model.expressions)))
    for row, (frame, (person, box, yaw_deg, pitch_deg, problem, *outputs)) in zip(
        rows, faces, strict=True
    ):
        whole, sound = (
            np.concatenate([(of or outputs[0])[name] for name in PLACES]) for of in outputs
        )
        row["frame"], row["track"], row["box"] = frame, person, np.round(box)
        row["yaw_deg"], row["pitch_deg"], row["problem"] = yaw_deg, pitch_deg, PROBLEM[problem]
        row["changed"], row["mouth_width"] = True, np.nan
        row["side_px"] = np.inf  # A face that was too small has that as its problem.
        row["logits"], row["sides"] = whole, ((sound - whole) / SIDE_STEP).round().clip(-127, 127)
    return rows
