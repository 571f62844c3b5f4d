"""Chooses between the whole face and the mirror image of one side.

The network averages the two sides, and so misses most smiles and grimaces that only one side
makes, as after a stroke. Each side's mirror image is a whole face, which it reads well.
"""

import numpy as np
from numpy.typing import NDArray

from miena.evidence.observations import FRONTAL_DEG, SIDE_STEP, Rows
from miena.expression.card import OperatingPoints
from miena.expression.labels import AU04, HAPPY, OBSTACLES, PAINFUL, SIDES, Side
from miena.expression.logits import OBSTACLE, STATE, UNIT, Logits, softmax

BOTH = -1  # In place of a side that was left out.
_CLEAR = -4  # The logit of glare on a side that is plainly free of it.


def logits_of(
    faces: Rows, readable: NDArray[np.bool_], affected: Side | None, points: OperatingPoints
) -> Logits:
    return without(faces, left_out(faces, readable, affected, points))


def without(faces: Rows, sides: NDArray[np.int8]) -> Logits:
    """The logits with each face's given side replaced by the other's image."""
    logits = faces["logits"].astype(np.float32)
    if len(rows := np.flatnonzero(sides != BOTH)):
        logits[rows] += faces["sides"][rows, sides[rows]] * np.float32(SIDE_STEP)
    return logits


def decode_half_face_logits(faces: Rows) -> Logits:
    """Return (faces, 2, outputs): the logits with each of `SIDES` in turn left out."""
    return faces["logits"][:, None] + faces["sides"] * np.float32(SIDE_STEP)


def hidden_side(faces: Rows) -> NDArray[np.int8]:
    """The side that a pad or a reflection hides, where the other one is clear."""
    glare = OBSTACLE.start + OBSTACLES.index("glare")
    sides = np.full(len(faces), BOTH, np.int8)
    if len(rows := np.flatnonzero(faces["logits"][:, glare] > 0)):
        halves = decode_half_face_logits(faces[rows])[..., glare]
        sides[rows] = np.where(halves.min(axis=1) < _CLEAR, halves.argmin(axis=1), BOTH)
    return sides


def left_out(
    faces: Rows, readable: NDArray[np.bool_], affected: Side | None, points: OperatingPoints
) -> NDArray[np.int8]:
    """Return the side that is hidden, else the affected one, else one that alone stays still.

    A grimace on the `affected` side alone is read too, as the video may be a mirror image.
    """
    sides = hidden_side(faces)
    states = softmax(faces["logits"][:, STATE].astype(np.float32))
    happy, painful = states[:, HAPPY], states[:, PAINFUL]
    is_plain_smile = (happy > 0.5) & (painful < 10 * points.side_hint)
    is_hinted = readable & (sides == BOTH) & ~is_plain_smile & (happy + painful >= points.side_hint)
    indices = np.flatnonzero(is_hinted & ~np.isnan(faces["yaw_deg"]))
    if affected:
        sides[(sides == BOTH) & ~(abs(faces["yaw_deg"]) >= FRONTAL_DEG)] = SIDES.index(affected)
    if not len(indices):
        return sides
    states = softmax(decode_half_face_logits(faces[indices])[..., STATE])
    activity = states[..., HAPPY] + states[..., PAINFUL]
    lower, higher, still_sides = activity.min(axis=1), activity.max(axis=1), activity.argmax(axis=1)
    moving = states[np.arange(len(indices)), still_sides]
    is_one_sided = (lower < 0.5) & (higher >= points.side_shows)
    is_one_sided &= higher * (1 - lower) >= points.side_odds * lower * (1 - higher)
    # Half of a grimace can pass for a smile, and must not hide it.
    has_level_brows = faces["logits"][indices, UNIT.start + AU04] <= 0
    is_one_sided &= has_level_brows | (moving[:, HAPPY] <= moving[:, PAINFUL])
    if affected:
        is_one_sided &= moving[:, PAINFUL] >= points.sure_pain
    sides[indices[is_one_sided]] = still_sides[is_one_sided]
    return sides
