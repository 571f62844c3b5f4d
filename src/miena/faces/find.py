"""Finds faces: the detector proposes and the mesh confirms."""

import cmath
import itertools
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from miena.errors import MediaError
from miena.faces.align import Placement, place, same_spot
from miena.faces.detect import (
    GLANCE_PX,
    SMALLEST_FACE_PX,
    Detector,
    Hit,
    Window,
    around,
    clear_of,
    glance_cells,
    near_ones,
    second_looks,
    span_at,
    tiles,
    turned,
    whole,
    window_over,
)
from miena.faces.litert import INPUT_PX
from miena.faces.mesh import MARGIN, Mesh, Points, next_square
from miena.media.picture import Picture, Square

MAX_FACES = 300
_PHOTO_SMALLEST_SHARE = 1 / 64

# A hit's evidence adds the logits of two passes of the mesh to three times the detector's.
# Real faces have about 30, and prints on clothes about 3. Tiny faces have little either way.
_EVIDENCE = 7.0
_PRESENCE = 1.5
_SURE = 12.0  # A large face has about twice this presence, and one taken upside down half of it.
# The mesh also fits an inverted face, with the mouth on the forehead, at a presence of up to 14.
_MAX_INVERTED_PRESENCE, _INVERSION_MARGIN = 16.0, 6.0
_MAX_REFITS, _CONVERGED_RAD = 3, 0.15
# If nobody is found, the best hit is tried wider: the mesh then knows more grimaces behind glasses.
_WIDER = 1.25
_TINY_PX = 32
_READABLE_PX = 40
_FLAT = 6  # Grey levels. Where no spot stands out by more, there is a bare wall.


class Found(NamedTuple):
    points: Points
    placement: Placement
    square: Square  # Where the mesh should look next.
    presence: float  # The mesh's logit.


class Finder:
    def __init__(self) -> None:
        self._detector, self._mesh = Detector(), Mesh()

    def warm_up(self) -> None:
        """Load the networks in every size now, so that no frame has to wait for one."""
        square = whole(blank := Picture(np.zeros((1, 1), np.uint8)))
        self._mesh(blank, square)
        for spans in itertools.product((range(INPUT_PX), span_at(0)), repeat=2):
            self._detector(blank, Window(square, *spans))

    def in_photo(self, picture: Picture) -> list[Found]:
        """Every face, the largest first."""
        found = self.everywhere(picture, _PHOTO_SMALLEST_SHARE)
        return sorted(found, key=lambda face: -face.placement.crop.side)

    def large(self, picture: Picture) -> list[Found]:
        """The upright faces that show in the picture as a whole."""
        return self._or_closer(picture, self.search(picture, [Window(whole(picture))]))

    def everywhere(self, picture: Picture, smallest_share: float) -> list[Found]:
        """Search at every scale, for faces that are upright, sideways or upside down."""
        found = self.search(picture, [Window(whole(picture))])
        aside = turned(picture)
        if not found or any(face.presence < _SURE for face in found):
            rivals = [whole(picture), *aside] if found else aside
            found, aside = self.search(picture, map(Window, rivals)), []
        found = self._or_closer(picture, found)
        crops = [face.placement.crop for face in found]
        # Beside a large face, those too small to read are passers-by, and cost most of the search.
        beside_px = min(_READABLE_PX, max((crop.side for crop in crops), default=0) / 8)
        share = max(smallest_share, round(beside_px / max(picture.width, picture.height), 3))
        near = near_ones(picture, crops)
        others = [*aside, *tiles(picture.width, picture.height, share)]
        busy = [window for square in others if (window := _detail_in(picture, square, near))]
        found += self.search(picture, busy, crops)
        return found or self.search(picture, map(Window, second_looks(picture)))

    def search(
        self, picture: Picture, windows: Iterable[Window], known: Sequence[Square] = ()
    ) -> list[Found]:
        """The faces in these windows, other than those whose crops are `known`."""
        hits = [hit for window in windows for hit in self._detector(picture, window)]
        hits.sort(reverse=True)
        found = self._confirmed(picture, hits, known)
        if found or known:
            return found
        wider = [Hit(logit, s._replace(side=s.side * _WIDER)) for logit, s in hits[:1]]
        return self._confirmed(picture, wider, known)

    def fit(self, picture: Picture, square: Square, least: float = _PRESENCE) -> Found | None:
        """The face in a square, if the mesh sees one there."""
        points, presence = self._mesh(picture, square)
        if presence <= (min(least, 0) if square.side < _TINY_PX * MARGIN else least):
            return None
        placement = place(points)
        x, y, side, _ = placement.crop
        if not (0 < x < picture.width and 0 < y < picture.height and side >= SMALLEST_FACE_PX / 2):
            return None
        return Found(points, placement, next_square(points), presence)

    def _or_closer(self, picture: Picture, found: list[Found]) -> list[Found]:
        """If none of these is sure, perhaps a face fills the picture."""
        if any(face.presence >= _SURE for face in found):
            return found
        wide = self.search(picture, [Window(whole(picture, zoom=0.6))])
        return max(found, wide, key=lambda faces: sum(face.presence for face in faces))

    def _confirmed(
        self, picture: Picture, hits: Sequence[Hit], known: Sequence[Square]
    ) -> list[Found]:
        taken, found = list(known), []
        for logit, square in hits:
            rough = square._replace(side=square.side / MARGIN)
            if rough.side < SMALLEST_FACE_PX / 2 or any(same_spot(rough, c) for c in taken):
                continue
            face = self._confirm(picture, square, logit)
            face = face and self._correct_inversion(picture, face)
            if face and not any(_is_same_head(face, crop) for crop in taken):
                found.append(face)
                taken.append(face.placement.crop)
            if len(taken) > MAX_FACES:
                raise MediaError(
                    f"Cannot read a picture with over {MAX_FACES} faces. Crop it into parts."
                )
        return found

    def _confirm(self, picture: Picture, square: Square, logit: float) -> Found | None:
        rough = self.fit(picture, square, least=-1)
        face = rough and self._refine_fit(picture, rough)
        if not (rough and face):
            return None
        if face.presence < _SURE and math.cos(square.angle) < -0.5:
            x, y, side, angle = face.square
            righted = self.fit(picture, Square(x, y, side * _WIDER, angle + math.pi), least=-1)
            righted = righted and self.fit(picture, righted.square, least=face.presence)
            face = righted or face
        needed = _EVIDENCE / 2 if face.placement.crop.side < _TINY_PX else _EVIDENCE
        return face if 3 * logit + rough.presence + face.presence >= needed else None

    def _refine_fit(self, image: Picture, face: Found) -> Found | None:
        """Fit the mesh again until the roll converges. One pass corrects only part of it."""
        for _ in range(_MAX_REFITS):
            if not (refined := self.fit(image, face.square)):
                return None
            step_rad = math.remainder(refined.square.angle - face.square.angle, math.tau)
            face = refined
            if abs(step_rad) < _CONVERGED_RAD:
                break
        return face

    def _correct_inversion(self, image: Picture, face: Found) -> Found:
        """Return a clearly better fit of the opposite orientation, if any, or else `face`."""
        if face.presence >= _MAX_INVERTED_PRESENCE or face.placement.crop.side < _READABLE_PX:
            return face
        inverted = face.square._replace(angle=face.square.angle + math.pi)
        for logit, square in self._detector(image, around(inverted, 2)):
            if math.hypot(square.x - inverted.x, square.y - inverted.y) > inverted.side / 2:
                continue
            other = self._confirm(image, square, logit)
            if (
                other
                and other.presence > face.presence + _INVERSION_MARGIN
                and math.cos(other.square.angle - inverted.angle) > 0
            ):
                return other
        return face


def _is_same_head(face: Found, crop: Square) -> bool:
    """Return whether `face` is the face in `crop`, or a spurious fit to its forehead."""
    x, y, side, _ = face.placement.crop
    offset = complex(x - crop.x, y - crop.y) / cmath.rect(crop.side, crop.angle)
    is_on_forehead = abs(offset.real) < 0.3 and -0.7 < offset.imag < 0 and side < 1.1 * crop.side
    return is_on_forehead or same_spot(face.placement.crop, crop)


def _detail_in(picture: Picture, tile: Square, near: Sequence[Square]) -> Window | None:
    glance = picture.grey(tile, GLANCE_PX)
    wide = cv2.copyMakeBorder(glance, 0, 0, 0, GLANCE_PX, cv2.BORDER_REPLICATE)  # Filters faster.
    detail = cv2.absdiff(glance, cv2.medianBlur(wide, 5)[:, :GLANCE_PX]) > _FLAT
    places, inside = glance_cells(tile, picture.width, picture.height)
    detail[detail.nonzero()] = clear_of(near, places[detail])
    if not detail.any():
        return None
    return window_over(tile, detail, inside) if near else Window(tile)
