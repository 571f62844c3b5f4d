"""Opens a listing's images as face crops of one size."""

import statistics
import tempfile
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from miena.errors import DataError, MediaError
from miena.lab.datasets.listing import Item, Listing
from miena.media.photo import read_photo
from miena.media.picture import Picture, Square, square_over

if TYPE_CHECKING:
    from miena.faces.find import Finder

_IN_MEMORY_BYTES = 2_000_000_000
_SAMPLE = 15
_SURELY_A_CROP_PX = 100


def read_crops(
    listing: Listing, items: Sequence[Item], size_px: int, channels: int, cropped: bool
) -> tuple[NDArray[np.uint8], list[Item]]:
    """The crops, and the items that gave one. A whole photo gives its largest face, aligned."""
    shape = (len(items), size_px, size_px, 3)[: 3 + (channels == 3)]
    if np.prod(shape) > _IN_MEMORY_BYTES:
        with tempfile.TemporaryFile() as file:
            pixels: NDArray[np.uint8] = np.memmap(file, np.uint8, "w+", shape=shape)
    else:
        pixels = np.empty(shape, np.uint8)
    kept: list[Item] = []
    for item in items:
        try:
            picture = read_photo(item.path)
        except MediaError as error:
            if listing.skips_bad_images:
                continue
            raise DataError(str(error)) from error
        crop = square_over(*item.box) if item.box else picture.as_crop
        square = crop if cropped else face_in(picture)
        if square:
            pixels[len(kept)] = (picture.rgb if channels == 3 else picture.grey)(square, size_px)
            kept.append(item)
    return pixels[: len(kept)], kept


def are_crops(listing: Listing) -> bool:
    """Whether faces fill the images, judged on a sample."""
    if listing.cropped is not None:
        return listing.cropped
    shares = []
    for item in listing.items[:: max(1, len(listing.items) // _SAMPLE)]:
        try:
            picture = read_photo(item.path)
        except MediaError as error:
            raise DataError(str(error)) from error
        longer = max(picture.width, picture.height)
        square = face_in(picture) if longer > _SURELY_A_CROP_PX else None
        shares.append(square.side / longer if square else 1)
    return statistics.median(shares) > 0.7


def face_in(picture: Picture) -> Square | None:
    faces = _finder().everywhere(picture, smallest_share=1)
    return max((face.placement.crop for face in faces), key=lambda crop: crop.side, default=None)


@cache
def _finder() -> Finder:
    from miena.faces.find import Finder  # Only here, so that crops train without LiteRT.

    return Finder()
