"""Observes a moving source: find, track, align and classify."""

import math
from collections.abc import Generator, Iterable, Sequence
from contextlib import ExitStack, closing
from itertools import chain
from typing import NamedTuple

import numpy as np

from miena.evidence.observations import FRAME, Chunk, Rows, face_type
from miena.expression.logits import Logits
from miena.expression.reader import Reader
from miena.faces.find import Finder
from miena.faces.likeness import Likeness
from miena.faces.mesh import compute_mouth_width
from miena.faces.track import Track, Tracker
from miena.media.ahead import ahead
from miena.media.frames import Frame, in_batches
from miena.observe.change import FaceChangeDetector, FrameChangeDetector
from miena.observe.held import SECOND_PACE, SIDES_PACE, Held
from miena.observe.rows import Sighting, face_rows, sighting
from miena.observe.sides import beyond, read_sides
from miena.observe.tracks import pairs_of
from miena.observe.unmoved import Unmoved

_LOOK_EVERY_S = 0.101  # However still the faces are. The shortest wince is seen twice.
_STILL = 0.25  # The mean change on a face, as a share of its contrast, that can wait so long.
_UNMOVED_S = 0.25  # A user's model gets no such wait, as it may see pain in the mouth alone.
# A network takes half as long over each face of many, but progress must still show often.
_BATCH_FACES, _BATCH_PIXELS = 64, 100_000_000


class Tracked(NamedTuple):
    number: int
    time_s: float
    changed: bool
    tracks: list[Track] | None  # None: the faces are as in the frame before.
    sightings: list[Sighting]  # One for each track.


class Observer:
    """One source. `track` and `read` share nothing, so they may run on different threads."""

    def __init__(self, reader: Reader, gradual: bool = False) -> None:
        self._change, self._tracker = FrameChangeDetector(), Tracker(Finder(), gradual)
        self._face_change_detector = FaceChangeDetector()
        self._looked_s = self._last_s = -math.inf
        self._tracks: list[Track] = []
        self._reader, self._likeness = reader, Likeness()
        self._unmoved = Unmoved(_UNMOVED_S if reader.built_in else 0, reader.width)
        self._sides, self._second = Held(SIDES_PACE), Held(SECOND_PACE)
        self._faces: Rows = np.empty(0, face_type(len(reader.expressions)))

    def track(self, frame: Frame) -> Tracked:
        number, time_s, picture = frame
        changed = self._change.detect_change(picture)
        next_s, self._last_s = 2 * time_s - self._last_s, time_s
        still = next_s - self._looked_s <= _LOOK_EVERY_S and all(
            self._change.compute_difference(track.placement.box) < _STILL * track.contrast
            for track in self._tracks
        )
        if still and not self._tracker.scout(picture, time_s):
            return Tracked(number, time_s, changed, None, [])
        self._change.update_reference()
        self._looked_s, self._tracks = time_s, self._tracker.update(picture, time_s)
        changes = self._face_change_detector.detect_changes(picture, self._tracks)
        sightings = [
            sighting(
                number,
                track.number,
                picture,
                track.placement,
                track.crop,
                self._reader,
                compute_mouth_width(track.found.points),
                has_changed,
            )
            for track, has_changed in zip(self._tracks, changes, strict=True)
        ]
        return Tracked(number, time_s, changed, self._tracks, sightings)

    def read(self, batch: Sequence[Tracked]) -> Chunk:
        looked = [(frame.time_s, frame.tracks) for frame in batch if frame.tracks]
        sightings = [each for frame in batch for each in frame.sightings]
        times_s = [time_s for time_s, tracks in looked for _ in tracks]
        seen = [track for _, tracks in looked for track in tracks]
        fresh = self._rows(sightings, seen, times_s) if sightings else self._faces[:0]
        pairs = pairs_of(self._likeness, looked, fresh)
        frames = np.array([(f.number, f.time_s, f.changed) for f in batch], FRAME)
        return Chunk(frames, self._for_every_frame(batch, fresh), pairs)

    def _rows(self, sightings: list[Sighting], tracks: list[Track], times_s: list[float]) -> Rows:
        reader, cuts = self._reader, [each.cut for each in sightings]
        logits = self._unmoved(tracks, times_s, lambda due: reader([cuts[place] for place in due]))

        def mirror(due: list[int]) -> Logits:
            return read_sides(reader, [cuts[place] for place in due], logits[due])

        def ask(due: list[int]) -> Logits:
            return reader.second_opinion([cuts[place] for place in due], logits[due])

        frontal = [each.track if each.is_frontal else None for each in sightings]
        blank = np.zeros((len(logits), 2, reader.width + 1), np.float32)
        sides, _ = self._sides(frontal, times_s, logits, blank, mirror)
        asked = [
            track.origin if reader.second and each.is_sizeable else None
            for track, each in zip(tracks, sightings, strict=True)
        ]
        gains, seconded = self._second(asked, times_s, logits, np.zeros_like(logits), ask)
        return face_rows(sightings, logits + gains, beyond(sides, gains), seconded)

    def _for_every_frame(self, batch: Sequence[Tracked], fresh: Rows) -> Rows:
        own, places, numbers = range(len(self._faces)), list[int](), list[int]()
        for number, _, _, tracks, _ in batch:
            own = own if tracks is None else range(own.stop, own.stop + len(tracks))
            places += own
            numbers += [number] * len(own)
        known = np.frombuffer(self._faces.tobytes() + fresh.tobytes(), fresh.dtype)
        faces, self._faces = known.take(places), known[own.start : own.stop]
        faces["frame"] = numbers
        return faces


def observe(frames: Iterable[Frame], reader: Reader, parallel: bool = False) -> Generator[Chunk]:
    """With `parallel`, decoding, tracking and classifying each have a thread."""
    observer = Observer(reader)
    with ExitStack() as stages:

        def stage[Item](items: Iterable[Item], depth: int) -> Iterable[Item]:
            return stages.enter_context(closing(ahead(items, depth))) if parallel else items

        decoded = chain.from_iterable(stage(in_batches(frames), 3))
        yield from map(observer.read, stage(_tracked(decoded, observer), 6))


def _tracked(frames: Iterable[Frame], observer: Observer) -> Generator[list[Tracked]]:
    """In batches, small at first. What was tracked before a fault or Ctrl-C is still given."""
    batch: list[Tracked] = []
    faces, pixels, stop = 0, 0, None
    try:
        for count, frame in enumerate(frames, 1):
            batch.append(observer.track(frame))
            faces += len(batch[-1].sightings)
            pixels += frame.picture.width * frame.picture.height
            if faces >= _BATCH_FACES or pixels >= _BATCH_PIXELS or len(batch) >= max(16, count / 3):
                full, batch, faces, pixels = batch, [], 0, 0
                yield full
    except (Exception, KeyboardInterrupt) as error:
        stop = error
    if batch:
        yield batch
    if stop:
        raise stop
