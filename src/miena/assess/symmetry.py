"""What each side of a face does, read from that side's mirror image."""

import numpy as np
from numpy.typing import NDArray

from miena.assess.states import UNREAD
from miena.assess.summary import Movement, Symmetry
from miena.evidence.observations import FRONTAL_DEG, SIDE_STEP, Rows
from miena.expression.labels import AU01, AU02, AU12, AU15, AU43, NEUTRAL
from miena.expression.logits import UNIT, sigmoid

MOVEMENTS = {"smile": [AU12], "brow": [AU01, AU02], "eye_closure": [AU43], "droop": [AU15]}
_MOVING = 0.5  # The strength on either side from which a movement is being made.


def side_strengths(faces: Rows) -> NDArray[np.float32]:
    """(faces, movements, 2): the person's left and right. NaN for a face that is turned."""
    whole = faces["logits"][:, None, UNIT]
    gains = faces["sides"][:, ::-1, UNIT]  # Leaving one side out shows the other.
    strengths = np.empty((len(faces), len(MOVEMENTS), 2), np.float32)
    for place, units in enumerate(MOVEMENTS.values()):
        logits = whole[..., units] + gains[..., units] * np.float32(SIDE_STEP)
        strengths[:, place] = sigmoid(logits.max(axis=2))
    strengths[abs(faces["yaw_deg"]) >= FRONTAL_DEG] = np.nan
    return strengths


def symmetry_of(faces: Rows, rows: Rows) -> Symmetry | None:
    """Of one person. At rest means neutral, with open eyes."""
    strengths = side_strengths(faces)
    read = (rows["state"] != UNREAD) & ~np.isnan(strengths[:, 0, 0])
    if not read.any():
        return None
    resting = read & (rows["frame_state"] == NEUTRAL) & ~rows["eyes_closed"]

    def mean(sides: NDArray[np.float32]) -> tuple[float, float] | None:
        return tuple(sides.mean(axis=0, dtype=float).round(2).tolist()) if len(sides) else None

    movements = {
        name: Movement(
            rest=mean(sides[resting]), moving=mean(sides[read & (sides.max(1) >= _MOVING)])
        )
        for name, sides in zip(MOVEMENTS, strengths.swapaxes(0, 1), strict=True)
    }

    def largest(pairs: list[tuple[float, float] | None]) -> float | None:
        return max((round(pair[0] - pair[1], 2) for pair in pairs if pair), key=abs, default=None)

    return Symmetry(
        movements=movements,
        asymmetry_at_rest=largest([each.rest for each in movements.values()]),
        asymmetry_moving=largest(
            [each.moving for name, each in movements.items() if name != "droop"]
        ),
    )
