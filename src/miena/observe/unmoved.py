"""Spares the network a face whose brows, eyes and nose are as they were, as in speech.

Every wince and every blink moves those, and a state that shows in the mouth must be held for
longer than this wait.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from miena.expression.logits import Logits
from miena.faces.track import Track
from miena.media.picture import Pixels

_UPPER_FACE = np.s_[9:29, 7:41]
_SPOT = (5, 5)  # About one eye.
_MOVED = 0.4  # The mean change in any such spot, as a share of the face's contrast.


class _Reading(NamedTuple):
    logits: Logits
    time_s: float
    upper_face: Pixels


class Unmoved:
    def __init__(self, most_s: float, width: int) -> None:
        self._most_s, self._width = most_s, width
        self._last: dict[int, _Reading] = {}

    def __call__(
        self, tracks: Sequence[Track], times_s: Sequence[float], read: Callable[[list[int]], Logits]
    ) -> Logits:
        """Each face's logits. `read` gives those of the faces that are due."""
        fresh = np.empty((len(tracks), self._width), np.float32)
        due, readings = [], []
        for place, (track, time_s) in enumerate(zip(tracks, times_s, strict=True)):
            last, now = self._last.get(track.number), track.crop[_UPPER_FACE]
            if not last or time_s - last.time_s >= self._most_s or _moved(last, now, track):
                last = self._last[track.number] = _Reading(fresh[place], time_s, now)  # A view.
                due.append(place)
            readings.append(last.logits)
        fresh[due] = read(due)
        self._last = {track.number: self._last[track.number] for track in tracks}
        return np.array(readings)


def _moved(last: _Reading, now: Pixels, track: Track) -> bool:
    spots = cv2.blur(cv2.absdiff(last.upper_face, now), _SPOT)[2:-2, 2:-2]
    return bool(spots.max() > _MOVED * track.contrast)
