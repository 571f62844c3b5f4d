"""Counts what is known of each track: when and where it was seen, and whether it ever moved."""

import math
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from miena.assess import rules
from miena.assess.settings import Settings
from miena.assess.states import problems_of
from miena.evidence.observations import PROBLEM, Chunk, Rows
from miena.expression.labels import PAINFUL
from miena.expression.logits import STATE, UNIT, sigmoid, softmax


class Spot(NamedTuple):
    x: float  # The centre.
    y: float
    side: float

    def sides_from(self, other: Spot) -> float:
        return math.hypot(self.x - other.x, self.y - other.y) / max(self.side, other.side, 1)


@dataclass(slots=True, eq=False)
class Track:
    number: int
    first_s: float
    last_s: float
    first_spot: Spot
    last_spot: Spot  # This and the rest are of the samples.
    readable_from_s: float = math.inf
    sampled_s: float = -math.inf
    seen_s: float = 0
    plain_s: float = 0  # Readable, and not in pain.
    presence: float = 0  # Seconds in view, each times the root of the face's size.
    samples: int = 0
    moves: int = 0
    changed_samples: int = 0  # Those in which the face's pixels were a new image.
    first_units: list[float] | None = None
    expressive: bool = False  # Whether its action units ever left those.
    states: Counter[int] = field(default_factory=Counter)  # Those that showed clearly.
    settled: tuple[Spot, list[float]] | None = None  # With its action units, at the last move.

    @classmethod
    def unseen(cls, number: int) -> Track:
        """One that ended before the recording began, as while a station was being set up."""
        nowhere = Spot(math.nan, math.nan, math.nan)
        return cls(number, -1, -1, nowhere, nowhere, seen_s=rules.KNOWN_S, plain_s=rules.KNOWN_S)


class Census:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.tracks: dict[int, Track] = {}
        self.distances: dict[tuple[int, int], float] = {}

    def add(self, chunk: Chunk) -> bool:
        """Whether there is news. The result does not depend on how frames are cut into chunks."""
        frames, faces, pairs = chunk
        self.distances |= {(track, other): distance for track, other, distance in pairs.tolist()}
        times_s = frames["time_s"][frames["number"].searchsorted(faces["frame"])]
        sampled = []
        for place, (number, time_s) in enumerate(
            zip(faces["track"].tolist(), times_s.tolist(), strict=True)
        ):
            if not (track := self.tracks.get(number)):
                spot = _spot(faces["box"][place].tolist())
                track = self.tracks[number] = Track(number, time_s, time_s, spot, spot)
            track.last_s = time_s
            if time_s - track.sampled_s >= rules.SAMPLE_S:
                step_s = time_s - track.sampled_s if track.sampled_s >= 0 else rules.SAMPLE_S
                sampled.append((place, time_s, min(step_s, rules.BRIDGE_S)))
                track.sampled_s = time_s
        if sampled:
            places, *timing = map(list, zip(*sampled, strict=True))
            self._sample(faces[places], *timing)
        return bool(sampled) or len(pairs) > 0

    def trim(self, kept: Collection[int]) -> None:
        """Forget the shortest tracks that have ended, so that a stream can run for ever."""
        if len(self.tracks) <= rules.LIVE_TRACKS:
            return
        now_s = max(track.last_s for track in self.tracks.values())
        ended = [t for t in self.tracks.values() if t.last_s < now_s and t.number not in kept]
        ended.sort(key=lambda track: (track.plain_s, track.number))
        if gone := {track.number for track in ended[: -rules.LIVE_TRACKS]}:
            self.tracks = {n: track for n, track in self.tracks.items() if n not in gone}
            self.distances = {p: d for p, d in self.distances.items() if gone.isdisjoint(p)}

    def _sample(self, faces: Rows, times_s: list[float], steps_s: list[float]) -> None:
        logits = faces["logits"].astype(np.float32)
        states = softmax(logits[:, STATE])
        columns = (
            *(faces["track"], faces["box"], problems_of(faces, self._settings)),
            *(sigmoid(logits[:, UNIT]), states.argmax(axis=1), states.max(axis=1)),
            faces["changed"],
        )
        for time_s, step_s, number, box, problem, units, state, probability, has_changed in zip(
            times_s, steps_s, *(column.tolist() for column in columns), strict=True
        ):
            track = self.tracks[number]
            spot = track.last_spot = _spot(box)
            track.samples += 1
            track.changed_samples += has_changed
            track.seen_s += step_s
            weight = rules.TINY_PRESENCE if problem == PROBLEM["too_small"] else 1
            track.presence += weight * step_s * math.sqrt(spot.side)
            if not problem:
                track.plain_s += step_s * (state != PAINFUL)
                track.readable_from_s = min(track.readable_from_s, time_s)
                track.states[state] += probability >= rules.CLEAR_STATE
            track.first_units = track.first_units or units
            track.expressive |= math.dist(units, track.first_units) > rules.MOVE_UNITS
            if not track.settled or _has_moved(*track.settled, spot, units):
                track.moves += track.settled is not None
                track.settled = spot, units


def _spot(box: list[int]) -> Spot:
    x, y, width, height = box
    return Spot(x + width / 2, y + height / 2, max(1, (width + height) / 2))


def _has_moved(then: Spot, units_then: list[float], now: Spot, units: list[float]) -> bool:
    shifted = now.sides_from(then) > max(rules.MOVE_SIDES, rules.MOVE_PX / now.side)
    return shifted or math.dist(units, units_then) > rules.MOVE_UNITS
