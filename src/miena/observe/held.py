"""Readings too dear for every frame. Each is taken when a face changes, and then held.

What is held is the reading's difference from the compact model's, so blinks and speech still show.
A face that returns to a recent look, as after a blink, gets that reading back,
unless it hints at pain.
When to read depends on the pictures and their times alone, so results repeat.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from miena.expression.labels import AU04, AU43, HAPPY, NEUTRAL, PAINFUL, STRAINED, TIRED
from miena.expression.logits import STATE, UNIT, Logits, softmax


class Pace(NamedTuple):
    least_s: float  # Between two readings.
    most_s: float
    # For a state's log probability or a unit's logit: the change that counts, and the level
    # under which none does. Pain comes first.
    watched: dict[int, tuple[float, float]]


SIDES_PACE = Pace(
    0,
    1.5,
    {
        PAINFUL: (1.0, -5.5),
        HAPPY: (1.5, -5.5),
        NEUTRAL: (1.0, -2.0),
        UNIT.start + AU04: (2.5, -2.5),
        UNIT.start + AU43: (2.5, -2.5),
    },
)
SECOND_PACE = Pace(
    0.19,
    8.0,
    {PAINFUL: (1.2, -4.6), STRAINED: (1.2, -2.3), HAPPY: (1.2, -1.8), TIRED: (2.0, -2.2)},
)


@dataclass(slots=True)
class _Reading:
    gain: Logits
    time_s: float
    levels: list[float]


class Held:
    def __init__(self, pace: Pace) -> None:
        self._pace, self._places = pace, list(pace.watched)
        self._changes, self._floors = np.array(list(pace.watched.values()), np.float32).T
        self._no_pain = float(self._floors[0] / self._changes[0])
        self._recent: dict[int, list[_Reading]] = {}  # For each track, the last used first.

    def __call__(
        self,
        tracks: Sequence[int | None],
        times_s: Sequence[float],
        logits: Logits,
        gains: Logits,
        read: Callable[[list[int]], Logits],
    ) -> tuple[Logits, NDArray[np.bool_]]:
        """Each face's gain, and whether it has one. A face without a track is to have none.

        `gains` is zeros of the result's shape. `read` gives the gains of the faces that are due.
        """
        watched = logits.copy()
        watched[:, STATE] = np.log(softmax(logits[:, STATE]) + 1e-9)
        levels = (np.maximum(watched[:, self._places], self._floors) / self._changes).tolist()
        recent, due, holding = self._recent, [], {}
        for place, (track, time_s, now) in enumerate(zip(tracks, times_s, levels, strict=True)):
            if track is None:
                continue
            known = [e for e in recent.get(track, ()) if time_s - e.time_s < self._pace.most_s]
            usable = known if now[0] <= self._no_pain else known[:1]
            if alike := next((each for each in usable if math.dist(now, each.levels) <= 1), None):
                holding[place] = alike.gain
                recent[track] = sorted(known, key=lambda each: each is not alike)
            elif all(time_s - each.time_s >= self._pace.least_s for each in known):
                holding[place] = gains[place]  # A view, filled below.
                recent[track] = [_Reading(holding[place], time_s, now), *known]
                due.append(place)
        if due:
            gains[due] = read(due)
        has_gain = np.zeros(len(tracks), np.bool_)
        for place, gain in holding.items():
            gains[place], has_gain[place] = gain, True
        oldest_s = times_s[-1] - self._pace.most_s
        self._recent = {
            t: own for t, own in recent.items() if any(e.time_s > oldest_s for e in own)
        }
        return gains, has_gain
