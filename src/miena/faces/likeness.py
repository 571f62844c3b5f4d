"""How alike the tracks of one recording are, as one distance for a pair.

0 is the same picture and about 1 a stranger. A grimace or a hidden face can show that two tracks
are alike, but never that they differ. Two tracks of which nothing can be said get no distance.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from miena.faces.appearance import Look, apart, unit
from miena.faces.track import Track

_UNTELLING = 0.45  # A distance that speaks neither way.
_REMEMBERED = 24  # Ended tracks. This bounds the work and the rows for each new track.
_NEWS = 0.04  # A smaller change in a distance is not worth a row.
_RECOMPARE_AFTER = 1.5  # Times as many looks as at the last comparison.
_STEPS_DEG = np.array([15, 20, 30])  # Of yaw, pitch and roll.
_HEAD_ALONE = 0.07  # Heads are sooner alike than whole looks.
_FACE_ALONE = 0.25  # The most that a face adds: in an unchanged head it may only be contorted.
_SLACK_PER_STEP = 0.1  # How much of a distance a difference of pose explains.


class Pair(NamedTuple):
    track: int
    other: int  # An earlier track.
    distance: float


class _View(NamedTuple):
    plain: bool
    pose: tuple[int, ...]  # In steps.


@dataclass(slots=True, eq=False)
class _Album:
    number: int
    sums: dict[_View, Look] = field(default_factory=dict)
    means: dict[_View, Look] = field(default_factory=dict)
    looks: int = 0
    compared_looks: int = 0
    looked_s: float = -math.inf
    distances: dict[int, float] = field(default_factory=dict)  # To other tracks, as last given.


class Likeness:
    def __init__(self) -> None:
        self._albums: dict[int, _Album] = {}

    def update(self, tracks: Sequence[Track], plain: Sequence[bool]) -> list[Pair]:
        """Takes each frame's tracks, and whether each face is readable and free of a grimace.

        A pair supersedes any earlier one for the same two tracks.
        """
        due = []
        for track, is_plain in zip(tracks, plain, strict=True):
            album = self._albums.get(track.number) or _Album(track.number)
            self._albums[track.number] = album
            if track.glimpses[-1].time_s > album.looked_s and _add(album, track, is_plain):
                due.append(album)
        if not due:
            return []
        in_view = {track.number for track in tracks}
        self._forget_all_but(in_view)
        ended = [album for number, album in self._albums.items() if number not in in_view]
        return [pair for album in due for pair in _compare(album, ended)]

    def _forget_all_but(self, in_view: set[int]) -> None:
        """Keeps the tracks that were seen longest, and of each person at least one."""
        ended = [album for number, album in self._albums.items() if number not in in_view]
        while len(ended) > _REMEMBERED:
            least = min(ended, key=self._worth)
            ended.remove(least)
            del self._albums[least.number]
            for album in self._albums.values():
                album.distances.pop(least.number, None)

    def _worth(self, album: _Album) -> float:
        fuller = (
            distance
            for number, distance in album.distances.items()
            if self._albums[number].looks >= album.looks
        )
        return album.looks * min(fuller, default=1) ** 2


def _add(album: _Album, track: Track, plain: bool) -> bool:
    """Whether enough is new to compare the track again."""
    album.looked_s, (_, placement, *_), look, _ = track.glimpses[-1]
    angles_deg = placement.yaw_deg, placement.pitch_deg, math.degrees(placement.crop.angle)
    view = _View(plain, tuple(map(round, angles_deg / _STEPS_DEG)))
    if album.looks == 1 and plain:  # The first look may have caught two faces, or half of one.
        album.sums.clear()
        album.means.clear()
    known = album.sums.get(view)
    total = album.sums[view] = Look(*map(np.add, known, look, strict=True)) if known else look
    album.means[view] = Look(*map(unit, total))
    album.looks += 1
    return not known or album.looks >= _RECOMPARE_AFTER * album.compared_looks


def _compare(album: _Album, others: Sequence[_Album]) -> list[Pair]:
    album.compared_looks = album.looks
    pairs = []
    for other in (other for other in others if other.number < album.number):
        distance = round(_distance(album, other), 2)
        if abs(distance - album.distances.get(other.number, math.inf)) >= _NEWS:
            album.distances[other.number] = other.distances[album.number] = distance
            pairs.append(Pair(album.number, other.number, distance))
    return pairs


def _distance(a: _Album, b: _Album) -> float:
    """Any two views can show a likeness, but only the most comparable can show a difference.

    NaN if none can.
    """
    compared = [_between(*one, *other) for one in a.means.items() for other in b.means.items()]
    nearest = min(distance for _, distance in compared)
    if nearest < _UNTELLING:
        return max(nearest, 0)
    slack, distance = min(compared)
    return max(_UNTELLING, distance - slack) if slack < math.inf else math.nan


def _between(view: _View, look: Look, other_view: _View, other: Look) -> tuple[float, float]:
    """The slack, and the distance."""
    head = apart(look.head, other.head)
    if not (view.plain and other_view.plain):
        return math.inf, head + _HEAD_ALONE  # The mesh may be far off.
    steps = math.dist(view.pose, other_view.pose)
    whole = (head + apart(look.face, other.face)) / 2
    return _SLACK_PER_STEP * steps, min(whole, head + _FACE_ALONE)
