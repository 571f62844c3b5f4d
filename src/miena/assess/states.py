"""What each face shows, judged by itself: whether it can be read, its state and its pain index."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from miena.assess.pain_level import PAIN, UNOBSERVED, FaceInputs, grade_pain
from miena.assess.settings import Settings
from miena.assess.sides import hidden_side, without
from miena.evidence.observations import PROBLEM, Model, Rows
from miena.expression import labels
from miena.expression.card import OperatingPoints
from miena.expression.labels import (
    AU26,
    AU43,
    HAPPY,
    NEUTRAL,
    OBSTACLES,
    PAINFUL,
    STATES,
    SURPRISED,
    TIRED,
)
from miena.expression.logits import EXPRESSION, OBSTACLE, STATE, UNIT, sigmoid, softmax

type Shares = NDArray[np.float32]

UNREAD = -1  # In place of a state.
SCALE = 10_000  # Probabilities and strengths are kept as whole parts of this.
_RAISED = [labels.AU01, labels.AU02, labels.AU05]


def among(*states: str) -> NDArray[np.bool_]:
    """A table to look states up in. Its last entry is `UNREAD`'s."""
    return np.array([state in states for state in (*STATES, None)])


LOW_MOOD = among("sad", "tired", "angry")
MOTIVATED = among("happy", "surprised", "strained")
_SQUEEZING = [PAINFUL, labels.STRAINED, HAPPY]  # These shut the eyes without tiredness.


@cache
def judged_type(expressions: int) -> np.dtype[np.void]:
    """A row for each observed face."""
    return np.dtype(
        [
            ("time_s", "f8"),
            ("shown_s", "f8"),  # How long the frame stands for.
            ("step_s", "f8"),  # Since the previous frame.
            ("repeated", "?"),  # The face's pixels are not live.
            ("person", "i4"),
            ("track", "i4"),
            ("unsure", "?"),  # The face only may be this person's.
            ("state", "i1"),  # A place in STATES. In video, the state that has been held.
            ("frame_state", "i1"),
            ("unmasked_state", "i1"),  # `frame_state`, even if the face is unreadable.
            ("pain_level", "i1"),  # An index of PAIN_LEVELS, or UNOBSERVED. In video, held.
            ("frame_level", "i1"),  # By this frame alone, even if the face is unreadable.
            ("class_score", "f4"),  # These two are as in `PainGrades`.
            ("index_score", "f4"),
            ("problem", "u1"),
            ("left_out", "i1"),  # The side that was not read, as a place in SIDES.
            ("eyes_closed", "?"),
            ("yaw_deg", "f2"),
            ("pain_index", "f4"),
            ("pain_probability", "f4"),
            ("expression", "i2"),
            ("probabilities", "u2", (expressions,)),
            ("units", "u2", len(labels.UNITS)),
        ]
    )


def problems_of(faces: Rows, settings: Settings) -> NDArray[np.uint8]:
    """Of several problems, the one to mend first."""
    yaw_deg, problems = faces["yaw_deg"], faces["problem"].copy()
    cut_off = problems == PROBLEM["cut_off"]
    obstacles = sigmoid(without(faces, hidden_side(faces))[:, OBSTACLE])
    hidden = obstacles >= settings.obstacle_probability
    if hidden.any():
        hidden[np.isnan(yaw_deg), OBSTACLES.index("covered")] = False  # The cropper kept the hand.
        rows = hidden.any(axis=1) & (problems == 0)
        problems[rows] = PROBLEM[OBSTACLES[0]] + hidden[rows].argmax(axis=1)
    turned = np.maximum(abs(yaw_deg), abs(faces["pitch_deg"])) > settings.furthest_turn_deg
    problems[turned] = PROBLEM["turned"]
    problems[faces["side_px"] < settings.smallest_face_px] = PROBLEM["too_small"]
    problems[cut_off] = PROBLEM["cut_off"]
    return problems


def judge(
    inputs: FaceInputs, problems: NDArray[np.uint8], model: Model, settings: Settings, still: bool
) -> Rows:
    """Return a judged row for each face of `inputs`. `still` means photos."""
    points, logits = model.points, inputs.corrected_logits
    probabilities, states = softmax(logits[:, EXPRESSION]), softmax(logits[:, STATE])
    units = sigmoid(logits[:, UNIT])
    grades = grade_pain(inputs, model, settings, is_photo=still)
    painful = grades.probability
    likely = states.copy() if still else _in_video(states, units, points, settings)
    likely[grades.is_yawning, TIRED] = 1.5
    likely[:, PAINFUL] = np.where(grades.level == PAIN, 2, -1)
    rows = np.zeros(len(logits), judged_type(len(model.expressions)))
    rows["unmasked_state"] = state = likely.argmax(axis=1)
    if problems.any():
        # People in pain put a hand to their face or turn away, so pain that still shows counts.
        # The pain index alone is not enough there: a hand or a profile can imitate a frown.
        shows = (problems == PROBLEM["covered"]) & (grades.class_score > 0)
        shows |= problems == PROBLEM["frozen"]
        shows |= (problems == PROBLEM["turned"]) & (painful >= points.sure_pain)
        problems = np.where(shows & (state == PAINFUL), np.uint8(0), problems)
        state[problems > 0] = UNREAD

    rows["state"] = rows["frame_state"] = state
    rows["problem"] = problems
    slack = (states[:, _SQUEEZING].sum(axis=1) < 0.5) & (state != PAINFUL)
    rows["eyes_closed"] = (units[:, AU43] >= settings.eyes_closed_strength) & slack
    rows["pain_index"], rows["frame_level"] = grades.pain_index, grades.level
    rows["pain_level"] = np.where(state == UNREAD, UNOBSERVED, grades.level)
    rows["class_score"], rows["index_score"] = grades.class_score, grades.index_score
    rows["pain_probability"] = painful
    rows["expression"] = probabilities.argmax(axis=1)
    rows["probabilities"], rows["units"] = probabilities * SCALE + 0.5, units * SCALE + 0.5
    return rows


def shown_index(rows: Rows) -> NDArray[np.float64]:
    """The pain index as `frames.csv` has it."""
    return rows["pain_index"].astype(np.float64).round(1)


def _in_video(states: Shares, units: Shares, points: OperatingPoints, settings: Settings) -> Shares:
    """The states' shares, without what speech and a task imitate."""
    likely = states.copy()
    likely[:, SURPRISED] *= units[:, _RAISED].max(axis=1) >= points.present  # Else it is speech.
    # Lowered lids alone are a look at the task.
    awake = (units[:, AU43] < settings.eyes_closed_strength) & (units[:, AU26] < points.slight)
    likely[:, NEUTRAL] += likely[:, TIRED] * awake
    likely[:, TIRED] *= ~awake
    return likely
