"""What the Python API gives for a frame or a photo."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from miena.assess.pain_level import PAIN_LEVELS, PainLevel
from miena.assess.states import SCALE, UNREAD
from miena.evidence.annotations import Kind
from miena.evidence.observations import PROBLEMS, Rows
from miena.expression.labels import STATES, UNITS
from miena.report.pictures import Box

_STATES = (*STATES, None)
_PAIN_LEVELS = (*PAIN_LEVELS, None)


@dataclass(slots=True)
class Face:
    """One face in a frame or a photo."""

    person: int  # From 1.
    box: Box  # x, y, width and height, in pixels of the upright picture.
    expression: str
    probabilities: dict[str, float]  # Of each expression.
    units: dict[str, float]  # Action unit strengths, 0 to 1, beyond the resting face.
    state: str | None  # In video, the state that has been held. None when it cannot be read.
    frame_state: str | None  # By this frame alone, blinks and all.
    pain_index: float | None  # 0 to 16
    eyes_closed: bool | None  # Shut in a slack face: not in a grimace or a laugh.
    problem: str | None  # Why there is no state.
    yaw_deg: float | None  # Above 0: turned towards the right of the picture.
    pitch_deg: float | None  # Above 0: bowed.
    pain_probability: float | None = None  # By this frame alone. None when it cannot be read.
    unsure: bool = False  # The face only may be this person's.
    pain_level: PainLevel | None = None  # In video, held. None when it is unobserved.


@dataclass(frozen=True, slots=True)
class Alert:
    kind: Kind
    time_s: float  # When it was raised.
    message: str
    person: int
    onset_s: float  # When its cause began.
    unsure: bool = False  # The face may not be the patient's. The message says so too.


@dataclass(slots=True)
class Reading:
    """One frame. `state`, `pain_index`, `problem` and `alerts` are the patient's."""

    frame: int
    time_s: float
    faces: list[Face]
    patient: Face | None  # None while the patient is out of view.
    alerts: list[Alert]
    captured_s: float | None = None  # The frame's time on its source's own clock.
    pain_s: float = 0.0  # How long the pain that is going on has lasted.
    unsure: bool = False  # It is not certain that `patient` is the patient.
    # The patient's. `calm` also needs every other face that could be the patient's to be calm.
    pain_level: PainLevel | None = None

    @property
    def pain_probability(self) -> float | None:
        return self.patient.pain_probability if self.patient else None

    @property
    def in_pain(self) -> bool | None:
        return None if self.state is None else self.state == "painful"

    @property
    def state(self) -> str | None:
        return self.patient.state if self.patient else None

    @property
    def pain_index(self) -> float | None:
        return self.patient.pain_index if self.patient else None

    @property
    def problem(self) -> str | None:
        return self.patient.problem if self.patient else "no_face"


def faces_of(observed: Rows, judged: Rows, expressions: Sequence[str]) -> list[Face]:
    faces = []
    for seen, row in zip(observed, judged, strict=True):
        read, yaw_deg = row["frame_state"] != UNREAD, float(seen["yaw_deg"])
        faces.append(
            Face(
                person=int(row["person"]),
                box=tuple(seen["box"].tolist()),
                expression=expressions[row["expression"]],
                probabilities=dict(
                    zip(expressions, (row["probabilities"] / SCALE).tolist(), strict=True)
                ),
                units=dict(zip(UNITS, (row["units"] / SCALE).tolist(), strict=True)),
                state=_STATES[row["state"]],
                frame_state=_STATES[row["frame_state"]],
                pain_index=float(row["pain_index"]) if read else None,
                eyes_closed=bool(row["eyes_closed"]) if read else None,
                problem=PROBLEMS[row["problem"]],
                yaw_deg=None if math.isnan(yaw_deg) else yaw_deg,
                pitch_deg=None if math.isnan(yaw_deg) else float(seen["pitch_deg"]),
                pain_probability=float(row["pain_probability"]) if read else None,
                unsure=bool(row["unsure"]),
                pain_level=_PAIN_LEVELS[row["pain_level"]],
            )
        )
    return sorted(faces, key=lambda face: face.person)
