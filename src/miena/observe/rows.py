"""One row of evidence for each face."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from miena.evidence.observations import (
    FRONTAL_DEG,
    LOGIT_STEP,
    PROBLEM,
    SIDE_STEP,
    Model,
    Rows,
    face_type,
)
from miena.expression.logits import EXPRESSION, Logits
from miena.expression.reader import Cut, Reader
from miena.faces.align import Box, Placement, is_cut_off
from miena.faces.lighting import detect_contrast_problem
from miena.faces.track import CROP_PX
from miena.media.picture import Picture, Pixels


class Sighting(NamedTuple):
    """All that is needed of a face's picture, so that many can wait to be read together."""

    frame: int
    track: int
    box: Box
    side_px: float  # Real pixels along the crop's side.
    yaw_deg: float  # NaN in a photo that is already a face crop.
    pitch_deg: float
    problem: int
    has_changed: bool
    mouth_width: float
    cut: Cut

    @property
    def is_frontal(self) -> bool:
        return not abs(self.yaw_deg) >= FRONTAL_DEG

    @property
    def is_sizeable(self) -> bool:
        """A smaller face has nothing that a larger model could find."""
        return self.side_px >= 2 / 3 * CROP_PX


def sighting(
    frame: int,
    track: int,
    picture: Picture,
    at: Placement | None,
    crop: Pixels,
    reader: Reader,
    mouth_width: float = math.nan,
    has_changed: bool = True,
) -> Sighting:
    """`at` is None in a photo that is already a face crop."""
    square, (x, y, width, height), yaw_deg, pitch_deg = at or Placement(
        picture.as_crop, (0, 0, picture.width, picture.height), math.nan, math.nan
    )
    outside = is_cut_off(square, picture.width, picture.height)
    problem = at and ("cut_off" if outside else detect_contrast_problem(picture, square, crop))
    side_px, cut = min(picture.stored_side(square), 60_000), reader.cut(picture, square, crop)
    box = round(x), round(y), round(width), round(height)
    return Sighting(
        frame,
        track,
        box,
        side_px,
        yaw_deg,
        pitch_deg,
        PROBLEM[problem],
        has_changed,
        mouth_width,
        cut,
    )


def model_of(reader: Reader) -> Model:
    card = reader.card
    return Model(
        name=card.name,
        version=card.version,
        expressions=reader.expressions,
        points=card.operating_points,
        pain=reader.pain,
        borrows_pain=reader.borrows_pain,
    )


def face_rows(
    sightings: Sequence[Sighting], logits: Logits, sides: Logits, seconded: NDArray[np.bool_] | bool
) -> Rows:
    """`sides` is what each mirror image adds to the logits."""
    fields = [
        (*sample[:7], False, 0, 0, sample.has_changed, sample.mouth_width) for sample in sightings
    ]
    rows = np.array(fields, face_type(logits.shape[1] - EXPRESSION.start))
    rows["logits"] = np.rint(logits / LOGIT_STEP) * LOGIT_STEP
    rows["sides"] = np.rint(sides / SIDE_STEP).clip(-127, 127)
    rows["second_opinion"] = seconded
    return rows
