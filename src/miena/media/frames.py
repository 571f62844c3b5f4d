"""A frame of any moving source, and frames made from a program's own images."""

import math
from collections.abc import Iterable, Iterator
from itertools import islice
from numbers import Real
from typing import NamedTuple

from miena.errors import MediaError
from miena.media.photo import Photo, read_photo
from miena.media.picture import Picture

_BATCH_FRAMES, _BATCH_PIXELS = 16, 4_000_000


class Frame(NamedTuple):
    number: int
    time_s: float  # From a file's first frame, or on a camera's or a program's clock.
    picture: Picture


def frame_after(last_s: float, number: int, time_s: object, image: Photo) -> Frame:
    """A program's own image and time, both checked."""
    if not isinstance(time_s, Real) or not last_s < float(time_s) < math.inf:
        raise MediaError(
            f"Cannot use frame {number}: its time, {time_s}, is not after the last. "
            "Give each frame a later time, as a number of seconds."
        )
    return Frame(number, float(time_s), read_photo(image))


def from_images(images: Iterable[Photo | tuple[float, Photo]], rate: float) -> Iterator[Frame]:
    """Take images that follow at `rate` a second, or (seconds, image) pairs."""
    last_s = -math.inf
    for number, item in enumerate(images):
        time_s, image = item if isinstance(item, tuple) else (number / rate, item)
        yield (frame := frame_after(last_s, number, time_s, image))
        last_s = frame.time_s


def at_most(fps: float | None, frames: Iterable[Frame]) -> Iterator[Frame]:
    """Keep the first frame of each 1/fps seconds."""
    first_s, last_slot = math.inf, -1
    for frame in frames:
        first_s = min(first_s, frame.time_s)
        slot = int((frame.time_s - first_s + 1e-3) * fps) if fps else frame.number
        if slot > last_slot:
            last_slot = slot
            yield frame


def in_batches(frames: Iterable[Frame]) -> Iterator[list[Frame]]:
    """Each stage is faster on several frames in a row. Large frames go fewer at a time."""
    rest = iter(frames)
    for first in rest:
        fitting = _BATCH_PIXELS // (first.picture.width * first.picture.height)
        yield [first, *islice(rest, max(0, min(_BATCH_FRAMES, fitting) - 1))]
