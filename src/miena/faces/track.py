"""Follows faces from frame to frame, with as little of the networks as that takes.

Optical flow carries a face while it only shifts. The mesh runs when it turns or changes, and the
detector looks for newcomers one window at a time. A track is an unbroken run of one face: when
another takes its place, however quickly, a new track begins.
"""

import cmath
import itertools
import math
from typing import NamedTuple

import cv2
import numpy as np

from miena.faces.align import Placement, same_spot
from miena.faces.appearance import Look, apart, look_of
from miena.faces.detect import around
from miena.faces.find import Finder, Found
from miena.faces.scan import SMALLEST_SHARE, Scan
from miena.media.picture import Picture, Pixels, Square

CROP_PX = 48
# The mesh settles on a hard face only after several runs, so its waits start short and double.
_FIRST_WAIT_S, _LONGEST_WAIT_S = 0.15, 1.0
# The mesh's logit. A grimace lowers it, so a known face needs less than a new one.
_STILL_THERE = 0.5
_LINGER_S = 0.7  # How long the spot where a face was lost is tried again, and how often.
_RETRY_S = 0.09
_NEAREST = 0.62  # In crop sides. No two faces can be seen closer together.
_LEAP = 0.6  # How far a face can go between frames, in sides of the mesh's square.

# What is left of the upper face's difference after the flow, as a share of its contrast.
_SUSPECT = 0.25  # Another face in the same place gives more than this.
_REPLACED = 0.4
_RECUT_PX = 0.5  # In the crop's pixels. The networks learned on faces shifted by far more.
_EYES = np.array([[[23.5, 19.0]]], np.float32)
_UPPER_FACE = (33, 25)
_MIDDLE = np.s_[7:32, 7:40]

# A look is taken this often, or when the face has come to differ so much from the last look's.
_LOOK_EVERY_S, _DRIFTED = 1.0, 0.35
# Distances between looks. Past this one it may be another face. A turn of the head excuses more,
# but only so much more when the change was sudden.
_OTHER_FACE = 0.33
_FREE_TURN_DEG, _PER_DEGREE, _MOST_IF_SUDDEN = 8, 0.015, 0.55
_SAME_HEAD = 0.15  # Within this, only the expression can have changed.
_SAME_LOOK = 0.015  # Nothing has, so the last look's judgement stands.


class Glimpse(NamedTuple):
    time_s: float
    found: Found
    look: Look
    crop: Pixels


class Track(NamedTuple):
    number: int
    origin: int  # The first of the tracks that have run into this one with no change of head.
    found: Found  # As of the mesh's last run.
    placement: Placement  # Now.
    crop: Pixels  # Now: (CROP_PX, CROP_PX) grey.
    meshed_crop: Pixels
    contrast: float
    meshed_s: float
    seen_s: float
    wait_s: float  # Until the mesh runs on an unchanged face. Any change shortens it.
    glimpses: tuple[Glimpse, ...]  # The latest last, after one or two from the seconds before.


class Tracker:
    def __init__(self, finder: Finder, gradual: bool = False) -> None:
        """If `gradual`, the search of the first frame is spread over those that follow it."""
        self._finder, self._gradual = finder, gradual
        self._scouted: list[Found] | None = None  # None: no frame has been skipped.
        self._tracks: list[Track] = []
        self._lost: list[Track] = []
        self._numbers = itertools.count(1)
        self._size: tuple[int, int] | None = None
        self._scan, self._retried_s = Scan(0), 0.0

    def scout(self, picture: Picture, time_s: float) -> bool:
        """Search a frame that has no other work. With a newcomer, it needs its `update`."""
        known = [track.placement.crop for track in self._tracks]
        windows = self._scan.due(picture, time_s, known) if known else []
        self._scouted = self._finder.search(picture, windows, known) if windows else []
        return bool(self._scouted)

    def update(self, picture: Picture, time_s: float) -> list[Track]:
        """The faces in the next frame."""
        scouted, self._scouted = self._scouted, None
        if self._size != (picture.width, picture.height):
            self._restart(picture, time_s)
            return self._tracks
        followed: list[Track] = []
        leapt: list[Found] = []
        lost = [track for track in self._lost if time_s - track.seen_s < _LINGER_S]
        for track in self._tracks:
            kept = self._follow(track, picture, time_s, leapt)
            if kept:
                followed.append(kept)
            else:
                lost.append(track)
                self._retried_s = -math.inf
                self._scan.forget()
        followed = _one_for_each_face(followed)
        known = [track.placement.crop for track in followed]
        busy = scouted is not None or bool(leapt) or any(t.meshed_s == time_s for t in followed)
        newcomers = []
        for found in (*(scouted or ()), *leapt):
            if not any(same_spot(found.placement.crop, crop) for crop in known):
                newcomers.append(found)
                known.append(found.placement.crop)
        windows = self._scan.due(picture, time_s, known, busy)
        if len(lost) > len(newcomers) and time_s - self._retried_s >= _RETRY_S:
            self._retried_s = time_s
            windows += [around(track.found.square, 2) for track in lost[-2:]]
        newcomers += self._finder.search(picture, windows, known)
        self._lost = lost[: max(0, len(lost) - len(newcomers))]
        started = [self._start(found, picture, time_s) for found in newcomers]
        self._tracks = _one_for_each_face(followed + started)
        return self._tracks

    def _restart(self, picture: Picture, time_s: float) -> None:
        finder, gradual = self._finder, self._gradual
        faces = finder.large(picture) if gradual else finder.everywhere(picture, SMALLEST_SHARE)
        faces.sort(key=lambda face: -face.placement.crop.side)
        self._tracks = _one_for_each_face([self._start(found, picture, time_s) for found in faces])
        self._size, self._lost = (picture.width, picture.height), []
        self._scan = Scan(time_s, behind=gradual)
        if not (faces or gradual):
            self._scan.note_empty(picture, time_s)

    def _start(self, found: Found, picture: Picture, time_s: float) -> Track:
        number = next(self._numbers)
        track = _meshed(number, number, found, picture, time_s, ())
        first = Glimpse(time_s, found, look_of(picture, found), track.crop)
        return track._replace(glimpses=(first,))

    def _follow(
        self, track: Track, picture: Picture, time_s: float, leapt: list[Found]
    ) -> Track | None:
        """Faces that turn up too far off to be this one are added to `leapt`."""
        placement, square = track.placement, track.placement.crop
        crop = picture.grey(square, CROP_PX)
        moved, followed, difference = cv2.calcOpticalFlowPyrLK(
            track.meshed_crop, crop, _EYES, _EYES.copy(), winSize=_UPPER_FACE, maxLevel=0
        )
        change = difference.item() / track.contrast if followed.item() else math.inf
        shift = complex(*(moved - _EYES).ravel().tolist()) if change < _REPLACED else 0j
        step = shift * cmath.rect(square.side / CROP_PX, square.angle)
        placement = placement.moved(step.real, step.imag)
        if abs(shift) > _RECUT_PX:
            crop = picture.grey(placement.crop, CROP_PX)
        if time_s - track.meshed_s < track.wait_s * (1 - (change / _SUSPECT) ** 2):
            return track._replace(placement=placement, crop=crop, seen_s=time_s)

        now, then, square = placement.crop, track.found.placement.crop, track.found.square
        square = square._replace(x=square.x + now.x - then.x, y=square.y + now.y - then.y)
        jumped = change >= _REPLACED
        found = self._refound(picture, square, jumped, leapt)
        if not found:
            return None

        wait_s = _FIRST_WAIT_S if jumped else min(2 * track.wait_s, _LONGEST_WAIT_S)
        kept = _meshed(track.number, track.origin, found, picture, time_s, track.glimpses)
        kept = kept._replace(wait_s=wait_s)
        sudden, settling = change >= _SUSPECT, track.wait_s < _LONGEST_WAIT_S
        if not (sudden or settling or _is_stale(track.glimpses[-1], kept)):
            return kept
        latest = Glimpse(time_s, found, look_of(picture, found), kept.crop)
        if _is_another(track.glimpses, latest, picture, now, sudden):
            number = next(self._numbers)
            gradual = apart(track.glimpses[-1].look.head, latest.look.head) < _OTHER_FACE
            origin = track.origin if gradual else number
            return _meshed(number, origin, found, picture, time_s, (latest,))
        return kept._replace(glimpses=(*_spaced(track.glimpses), latest))

    def _refound(
        self, picture: Picture, square: Square, jumped: bool, leapt: list[Found]
    ) -> Found | None:
        """The mesh is exact only when centred, and is sure of itself even on half a face."""
        if jumped:
            faces = self._finder.search(picture, [around(square, 2)])
            if near := [face for face in faces if _steps(face.square, square) < _LEAP]:
                return min(near, key=lambda face: _steps(face.square, square))
            leapt += faces
        found = self._finder.fit(picture, square, _STILL_THERE)
        if found and (jumped or _far(found.square, square)):
            return self._finder.fit(picture, found.square, _STILL_THERE)
        return found


def _meshed(
    number: int,
    origin: int,
    found: Found,
    picture: Picture,
    time_s: float,
    glimpses: tuple[Glimpse, ...],
) -> Track:
    crop = picture.grey(found.placement.crop, CROP_PX)
    contrast = float(cv2.meanStdDev(crop[_MIDDLE])[1][0, 0]) + 2
    return Track(
        number,
        origin,
        found,
        found.placement,
        crop,
        crop,
        contrast,
        time_s,
        time_s,
        _FIRST_WAIT_S,
        glimpses,
    )


def _is_stale(glimpse: Glimpse, track: Track) -> bool:
    drift = cv2.absdiff(track.crop[_MIDDLE], glimpse.crop[_MIDDLE]).mean() / track.contrast
    return bool(drift >= _DRIFTED) or track.meshed_s - glimpse.time_s >= _LOOK_EVERY_S


def _is_another(
    glimpses: tuple[Glimpse, ...], latest: Glimpse, picture: Picture, now: Square, sudden: bool
) -> bool:
    """`now` is where the flow has carried the face. Older glimpses show up a dissolve."""
    if max(map(apart, glimpses[-1].look, latest.look, strict=True)) < _SAME_LOOK:
        return False
    for glimpse in glimpses:
        _, found, look, _ = glimpse
        turn_deg = _turn_deg(found.placement, latest.found.placement)
        limit = _OTHER_FACE + _PER_DEGREE * max(0, turn_deg - _FREE_TURN_DEG)
        if sudden and glimpse is glimpses[-1]:
            limit = min(limit, _MOST_IF_SUDDEN)
        face, head = map(apart, look, latest.look, strict=True)
        if (face + head) / 2 > limit and head > _SAME_HEAD:
            # A grimace bends the mesh, so the head is looked for under the earlier mesh too.
            # The flow knows nothing of a tilt, which the newest mesh may have right.
            tilts = latest.found.placement.crop.angle, now.angle
            looks = (look_of(picture, _carried(found, now._replace(angle=t))) for t in tilts)
            if all(apart(look.head, each.head) > _SAME_HEAD for each in looks):
                return True
    return False


def _carried(found: Found, to: Square) -> Found:
    """The mesh, shifted, turned and scaled with its crop."""
    x, y, side, angle = found.placement.crop
    turn = cmath.rect(to.side / side, to.angle - angle)
    spots = (found.points[:, :2] @ [1, 1j] - complex(x, y)) * turn + complex(to.x, to.y)
    points = np.column_stack([spots.real, spots.imag, found.points[:, 2]]).astype(np.float32)
    return found._replace(points=points, placement=found.placement._replace(crop=to))


def _turn_deg(a: Placement, b: Placement) -> float:
    roll_deg = math.degrees(math.remainder(a.crop.angle - b.crop.angle, math.tau))
    return math.hypot(a.yaw_deg - b.yaw_deg, a.pitch_deg - b.pitch_deg, roll_deg)


def _spaced(glimpses: tuple[Glimpse, ...]) -> tuple[Glimpse, ...]:
    """Two at most, about a second apart."""
    *older, last = glimpses
    if older and last.time_s - older[-1].time_s < _LOOK_EVERY_S:
        return tuple(older)
    return (*older[-1:], last)


def _one_for_each_face(tracks: list[Track]) -> list[Track]:
    """The older one stays. A covered face's has restarted, and a furrowed brow's is new."""
    kept: list[Track] = []
    for track in sorted(tracks, key=lambda track: track.number):
        if not any(_overlap(track.placement.crop, other.placement.crop) for other in kept):
            kept.append(track)
    return kept


def _overlap(a: Square, b: Square) -> bool:
    return same_spot(a, b) or math.hypot(a.x - b.x, a.y - b.y) < _NEAREST * (a.side + b.side) / 2


def _steps(a: Square, b: Square) -> float:
    return math.hypot(a.x - b.x, a.y - b.y) / b.side


def _far(a: Square, b: Square) -> bool:
    turn = abs(math.remainder(a.angle - b.angle, math.tau))
    return max(_steps(a, b), abs(a.side / b.side - 1)) > 0.1 or turn > 0.2
