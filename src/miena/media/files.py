"""Finds the photos and videos among the paths that a user names."""

import os
import re
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from miena.errors import MediaError

PHOTO_SUFFIXES = frozenset(
    ".jpg .jpeg .jpe .jfif .png .webp .tif .tiff .bmp .avif .heic .heif .pgm .ppm".split()
)
VIDEO_SUFFIXES = frozenset(
    ".mp4 .m4v .mov .3gp .mkv .webm .avi .flv .gif .wmv .asf .mpg .mpeg .ts .mts .m2ts .mxf .ogv "
    ".dv .h264 .264 .hevc .h265 .y4m .mjpeg .mjpg".split()
)
_SUFFIXES = PHOTO_SUFFIXES | VIDEO_SUFFIXES
_ADDRESS = re.compile(r"[a-z]{3,}:[/\\]", re.IGNORECASE)
_SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN")


def media_in(folder: Path, leave_out: Iterable[Path] = ()) -> Iterator[Path]:
    """Every photo and video below a folder, in counting order, without hidden and system files."""
    left_out = {path.resolve() for path in leave_out}

    def refuse(error: OSError) -> None:
        raise MediaError(f"Cannot read {error.filename}: {error.strerror}. Check its permissions.")

    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [
            name
            for name in _visible(folders)
            if name not in _SYSTEM_FOLDERS and Path(parent, name).resolve() not in left_out
        ]
        for path in (Path(parent, name) for name in _visible(names)):
            own_result = path.name == "annotated.mp4" and "summary.json" in names
            if path.suffix.lower() in _SUFFIXES and not own_result:
                yield path


def open_media(path: Path) -> BinaryIO:
    """Open a file for reading, or say why it cannot be a photo or a video."""
    if _ADDRESS.match(str(path)):
        raise MediaError(
            f"Cannot read {path}: it is an address, not a file. Save the recording first, "
            "or give a camera's rtsp:// address to miena watch or miena serve."
        )
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise MediaError(f"Cannot read {path}: it is not a file. Name a video or a photo.")
        if not status.st_size:
            raise MediaError(f"Cannot read {path}: the file is empty. Copy or export it again.")
        return path.open("rb")
    except (FileNotFoundError, NotADirectoryError, ValueError) as error:
        raise MediaError(f"Cannot read {path}: there is no such file. Check the path.") from error
    except OSError as error:
        raise MediaError(f"Cannot read {path}: {error.strerror}. Check the file.") from error


def _visible(names: list[str]) -> list[str]:
    def counting_order(name: str) -> list[str]:
        return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)]

    return sorted((name for name in names if not name.startswith(".")), key=counting_order)
