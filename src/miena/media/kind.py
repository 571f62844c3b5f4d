"""Tells a photo from a video."""

import re
import struct
from pathlib import Path

from miena.errors import MediaError
from miena.media.files import PHOTO_SUFFIXES, open_media
from miena.media.photo import open_photo

_HEAD_BYTES = 16_000_000


def is_photo(path: Path) -> bool:
    """Judge by content; the name decides only for a file that is not a readable image."""
    try:
        with open_photo(path) as image:
            if image.format == "JPEG":
                return not _is_motion_jpeg(path, *image.size)
            return image.format not in ("GIF", "PNG") or not getattr(image, "is_animated", False)
    except MediaError:
        return path.suffix.lower() in PHOTO_SUFFIXES and not _holds_video(path)


def _is_motion_jpeg(path: Path, width: int, height: int) -> bool:
    """A photo may hold a thumbnail or a depth map, but not several pictures of its own size."""
    size = re.escape(struct.pack(">HH", height, width))
    with open_media(path) as file:
        starts = re.findall(rb"\xff[\xc0-\xc2]\x00[\x0b\x11]\x08" + size, file.read(_HEAD_BYTES))
    return len(starts) > (3 if path.suffix.lower() in PHOTO_SUFFIXES else 1)


def _holds_video(path: Path) -> bool:
    from miena.media.video import Video

    try:
        with Video(path) as video:
            return bool(video.expected_s)
    except MediaError:
        return False
