"""The events that `miena watch` prints and the WebSockets send."""

import time
from collections.abc import Iterator
from typing import Any

from miena.app.readings import Alert, Reading
from miena.text.problems import PROBLEMS

Event = dict[str, Any]

NO_CAMERA = {
    "problem": "no_camera",
    "cause": "no picture from the camera",
    "advice": "Check the camera and its connection.",
}


def reading_event(reading: Reading) -> Event:
    face, problem, probability = reading.patient, reading.problem, reading.pain_probability
    readable = face is not None and face.state is not None
    return {
        "type": "reading",
        "frame": reading.frame,
        "time_s": round(reading.time_s, 3),
        "state": reading.state,
        "pain_index": round(reading.pain_index or 0, 1) if readable else None,
        "pain_probability": probability and round(probability, 4),
        "pain_level": reading.pain_level,
        "in_pain": reading.in_pain,
        "pain_s": round(reading.pain_s, 3),
        "captured_s": reading.captured_s,
        "unsure": reading.unsure,
        "eyes_closed": face.eyes_closed if face and readable else None,
        "box": [round(value) for value in face.box] if face else None,
        "faces": len(reading.faces),
        "problem": problem,
        **(PROBLEMS[problem]._asdict() if problem else {}),
    }


def alert_event(alert: Alert) -> Event:
    return {
        "type": "alert",
        "kind": alert.kind,
        "time_s": round(alert.time_s, 3),
        "onset_s": round(alert.onset_s, 3),
        "message": alert.message,
        "unsure": alert.unsure,
    }


def blind_event(time_s: float) -> Event:
    """Silence must not look like calm, so a lost camera is a reading without a state."""
    return reading_event(Reading(-1, time_s, [], None, [])) | NO_CAMERA | {"frame": None}


def events_of(reading: Reading, from_camera: bool) -> Iterator[Event]:
    """A camera's capture time is given as Unix time, which another program can compare."""
    yield from map(alert_event, reading.alerts)
    event = reading_event(reading)
    if from_camera:
        late_s = time.monotonic() - event["captured_s"]
        event |= {"captured_s": time.time() - late_s, "latency_ms": round(late_s * 1000, 1)}
    yield event
