"""Turns a script of ideal network outputs into observations, so that answers are exact."""

import numpy as np

from miena.assess.settings import Settings
from miena.evidence.annotations import Annotations
from miena.evidence.observations import (
    FRAME,
    PAIR,
    PROBLEM,
    Model,
    Observations,
    Recording,
    face_type,
)
from miena.expression.labels import EXPRESSIONS, OBSTACLES, STATE_UNITS, STATES, UNITS
from miena.report.result import Session, View

SHOWN = 1.386  # The logit of 0.8: a slight to moderate action.
MODEL = Model(name="script", version="0", expressions=EXPRESSIONS)
FACE = face_type(len(EXPRESSIONS))


def logits(states, units=(), strength=SHOWN):
    return [
        *(states.get(state, -8.0) for state in STATES),
        *(strength if unit in units else -8.0 for unit in UNITS),
        *[-8.0] * len(OBSTACLES),
        *[0.0] * len(EXPRESSIONS),
    ]


LOOKS = {state: logits({state: 0.0}, units) for state, units in STATE_UNITS.items()} | {
    # With the brows and lids of FER-PCVT's table, these two would be pain.
    "strained": logits({"strained": 0.0}, ["au23_24_28"]),
    "angry": logits({"angry": 0.0}, ["au05", "au23_24_28"]),
    "agony": logits({"painful": 0.0}, STATE_UNITS["painful"], 4),
    "talking": logits({"surprised": 0.0, "neutral": -1.0}, ["au26"]),
    "looking down": logits({"tired": 0.0, "neutral": -1.0}, ["au54"]),
    "laughing": logits({"happy": 0.0, "painful": -0.3}, ["au06_07", "au12", "au43"]),
    "yawning": logits({"tired": 0.0}, ["au26", "au43"], 4),
    "nodding": logits({"tired": 0.0}, ["au43", "au54"]),
    "lined": logits({"sad": 0.0, "neutral": -0.8}, ["au15"]),
    # The next three are not classified as painful. Their pain indices are 5, 2.9 and 1.6.
    "frowning": logits({"angry": 0.0}, ["au04", "au06_07"]),
    "faint frown": logits({"sad": 0.0}, ["au04"], 1.6),
    "knitted brows": logits({"neutral": 0.0}, ["au04"], 0),
    "stretched lips": logits({"neutral": 0.0}, ["au26"]),
    "screaming": logits({"painful": 0.0}, [*STATE_UNITS["painful"], "au26"], 5),
    "strong yawn": logits({"painful": 0.0, "tired": -2.0}, [*STATE_UNITS["painful"], "au26"], 5),
}
MOUTH_WIDTHS = {"stretched lips": 0.7}


def face(look, track=1):
    """Each track has its own place, and is smaller than the one before."""
    row, side = np.zeros(1, FACE), 200 // (1 + track)
    row["track"], row["box"], row["side_px"] = track, (300 * track, 0, side, side), side
    row["pitch_deg"] = 25 if look in ("nodding", "looking down") else 0
    row["changed"], row["mouth_width"] = look != "stuck", MOUTH_WIDTHS.get(look, 0.55)
    row["problem"], row["logits"] = PROBLEM.get(look, 0), LOOKS.get(look, LOOKS["neutral"])
    return row


def observed(*script, fps=30, beside=(), **recording):
    """`script` is (look, seconds) pairs, and `beside` another person's.

    `away` has no face, and `stuck` repeats a neutral picture.
    """
    faces, frames = [np.zeros(0, FACE)], []
    for track, parts in enumerate((script, beside), 1):
        number, end_s = 0, 0
        for look, seconds in parts:
            end_s += seconds
            numbers = np.arange(number, number := max(number, int(np.ceil(end_s * fps - 1e-6))))
            frames += [(n, n / fps, look != "stuck") for n in numbers if track == 1]
            if look != "away":
                faces.append(face(look, track).repeat(len(numbers)))
                faces[-1]["frame"] = numbers
                faces[-1]["box"][:, 0] += (numbers / fps * 2).astype(int) % 2 * 4  # People sway.
    faces = np.concatenate(faces)
    about = Recording(
        model=MODEL,
        source="script",
        started_at="2027-01-05T10:00:00+00:00",
        started_at_from="recording",
        duration_s=len(frames) / fps,
        **recording,
    )
    ordered = faces[faces["frame"].argsort(stable=True)]
    return Observations(about, np.array(frames, FRAME), ordered, np.empty(0, PAIR))


def assessed(observations, bouts=(), settings=None, **said):
    """`bouts` are (start, end, exercise, intensity)."""
    keys = ("start_s", "end_s", "exercise", "intensity")
    exercises = [dict(zip(keys, bout, strict=True)) for bout in bouts]
    return Session.assessed(
        observations, Annotations(exercises=exercises, **said), settings or Settings(), View()
    )


def play(*script, fps=30, **said):
    """The content of summary.json, with the table as `frames`."""
    session = assessed(observed(*script, fps=fps), **said)
    return session.summary | {"frames": session.frames}


def patient(*script, **options):
    return play(*script, **options)["people"][0]


def spans(person):
    return [(e["state"], round(e["start_s"], 1), round(e["end_s"], 1)) for e in person["episodes"]]


def kinds(person):
    return [alert["kind"] for alert in person["alerts"]]


def codes(figures):
    return [reason["code"] for reason in figures["reasons"]]
