"""Where the detector looks for newcomers: a square at a time, and only where it has changed."""

import itertools
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from miena.faces.detect import (
    GLANCE_PX,
    Window,
    clear_of,
    glance_cells,
    near_ones,
    second_looks,
    tiles,
    turned,
    whole,
    window_over,
)
from miena.media.picture import Picture, Pixels, Square

SMALLEST_SHARE = 1 / 48
_WHOLE_EVERY_S = 0.49
_WHOLE_WHEN_EMPTY_S = 0.1
_ROUND_S = 2.8  # Every tile has its turn once in this time.
# A room that has been empty for so long is searched no more often than one with a patient in it,
# and its tiles half as often.
_DESERTED_S = 3.0
_CATCH_UP_S = 0.5  # For the first round, when the first frame was not searched everywhere.
_PUT_OFF_S = 0.25  # How long a search may wait for a frame with less to do.
_TRUSTED_S = 60.0  # After this long, all of a square is searched again, changed or not.
_CHANGE = 10  # Grey levels in one cell of a glance.
_HEAD = 0.8  # Within this many crop sides of a followed face, change is that face's own.
# Shoulders and hands keep changing. While nobody is missing, change where a search has already
# found no face waits for so many turns, in the whole picture and in a tile.
_WHOLE_PASSES, _TILE_PASSES = 2, 1
_MISSED_S = 20.0  # How long somebody who has gone counts as missing.


@dataclass(slots=True)
class _Searched:
    whole_s: float  # When all of the square was last searched.
    glance: Pixels
    restless: NDArray[np.bool_]  # The cells that have changed since, and their neighbours.
    passes: int = 0


class Scan:
    def __init__(self, time_s: float, behind: bool = False) -> None:
        self._behind = behind
        self._whole_s = self._tile_s = self._seen_s = time_s
        self._tile_every_s = 0.0
        self._round: deque[Square] = deque()
        self._turns = itertools.cycle(range(3))
        self._searched: dict[Square, _Searched] = {}
        self._most_faces, self._most_faces_s = 1, time_s

    def due(
        self, picture: Picture, time_s: float, known: Sequence[Square], busy: bool = False
    ) -> list[Window]:
        """`known` are the crops of the faces that are being followed.

        So that no frame takes long, a search waits a little if the frame is `busy` or has one.
        """
        windows: list[Window] = []

        def is_due(at_s: float) -> bool:
            return time_s - at_s >= (_PUT_OFF_S if known and (busy or windows) else 0)

        def search(square: Square, passes: int) -> None:
            complete = len(known) == self._most_faces
            if news := self._news(picture, square, time_s, known, passes * complete):
                windows.append(news)

        if len(known) >= self._most_faces or time_s - self._most_faces_s > _MISSED_S:
            self._most_faces, self._most_faces_s = max(1, len(known)), time_s
        self._seen_s = time_s if known else self._seen_s
        deserted = time_s - self._seen_s > _DESERTED_S
        if is_due(self._whole_s + (_WHOLE_EVERY_S if known or deserted else _WHOLE_WHEN_EMPTY_S)):
            self._whole_s = time_s
            search(whole(picture), _WHOLE_PASSES)
        self._tile_s = max(self._tile_s, time_s - _ROUND_S)
        while is_due(self._tile_s + self._tile_every_s):
            self._tile_s += self._tile_every_s
            if not self._round:
                self._round += tiles(picture.width, picture.height, SMALLEST_SHARE)
                if known and not self._behind:
                    self._round.append(turned(picture)[next(self._turns)])
                else:
                    self._round += turned(picture) + ([] if known else second_looks(picture))
                round_s = _CATCH_UP_S if self._behind else _ROUND_S * (2 if deserted else 1)
                self._tile_every_s, self._behind = round_s / len(self._round), False
            search(self._round.popleft(), _TILE_PASSES)
        return windows

    def note_empty(self, picture: Picture, time_s: float) -> None:
        """A search everywhere has found nobody, so the tiles and turns can wait for a change."""
        for square in (*tiles(picture.width, picture.height, SMALLEST_SHARE), *turned(picture)):
            self._news(picture, square, time_s, (), 0)

    def forget(self) -> None:
        """A face was lost, so what was searched around it says nothing any more."""
        self._searched.clear()

    def _news(
        self, picture: Picture, square: Square, time_s: float, known: Sequence[Square], passes: int
    ) -> Window | None:
        """The part of a square that has changed since it was last searched, if any has."""
        glance = picture.grey(square, GLANCE_PX)
        places, inside = glance_cells(square, picture.width, picture.height)
        last, changed = self._searched.get(square), inside.copy()
        if last and time_s - last.whole_s < _TRUSTED_S:
            changed &= cv2.absdiff(glance, last.glance) > _CHANGE
            for x, y, side, _ in known:
                changed &= abs(places - complex(x, y)) > _HEAD * side
            if changed.any() and square != whole(picture):
                changed &= clear_of(near_ones(picture, known), places)
            if not changed.any():
                return None
            if last.passes < passes and last.restless[changed].all():
                last.passes += 1
                return None
            last.glance, last.passes = glance, 0
            last.restless |= cv2.dilate(changed.view(np.uint8), np.ones((3, 3), np.uint8)) > 0
        else:
            self._searched[square] = _Searched(time_s, glance, np.zeros_like(inside))
        return window_over(square, changed, inside)
