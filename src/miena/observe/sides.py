"""Reads each side of a face as its own mirror image.

A side that alone hints at pain gets a second opinion of its own. The whole face's would count
against it, as half of that face is still.
"""

from collections.abc import Sequence

import numpy as np

from miena.expression.labels import PAINFUL, SIDES
from miena.expression.logits import STATE, Logits, softmax
from miena.expression.reader import Cut, Reader

_HINT = 0.04  # The compact model's probability of pain on one side,
_LOPSIDED = 8  # and how many times the other side's that is.


def read_sides(reader: Reader, cuts: Sequence[Cut], logits: Logits) -> Logits:
    """(faces, 2, outputs + 1): what each image adds to the compact model's `logits`, and last
    whether it has had its own second opinion."""
    halves = reader.mirrored(cuts)
    painful = softmax(halves[..., STATE])[..., PAINFUL]
    hinted = painful >= np.maximum(_HINT, _LOPSIDED * painful[:, ::-1])
    faces, sides = (places.tolist() for places in hinted.nonzero())
    halves[hinted] += reader.second_opinion(
        [cuts[face] for face in faces], halves[hinted], [SIDES[side] for side in sides]
    )
    return np.dstack([halves - logits[:, None], hinted])


def beyond(sides: Logits, gains: Logits) -> Logits:
    """What each image adds once the whole face has these gains from its second opinion."""
    return sides[..., :-1] - sides[..., -1:] * gains[:, None]
