"""Finds the files into which an action camera has split one recording."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

_NAMES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(?P<kind>G[HX])(?P<chapter>\d\d)(?P<take>\d{4})",  # GoPro: GX010007, GX020007
        r"(?P<kind>G[HX])(?P<take>[A-Z]{2})(?P<chapter>\d{4})",  # In loop mode: GXAA0001, GXAA0002
        r"(?P<kind>G)(?:OPR|P(?P<chapter>\d\d))(?P<take>\d{4})",  # To HERO5: GOPR0007, GP010007
    )
]


def recordings_among(videos: Iterable[Path]) -> list[tuple[Path, ...]]:
    """Each recording's files in order. Chapters belong together when they share a folder."""
    takes = defaultdict[object, list[Path]](list)
    for video in videos:
        take: object = video
        if name := _parsed(video):
            marks = (name["kind"], name["take"], video.suffix)
            take = (video.absolute().parent, *map(str.upper, marks))
        takes[take].append(video)
    return [tuple(sorted(files, key=_chapter)) for files in takes.values()]


def skips_a_chapter(files: tuple[Path, ...]) -> bool:
    """Then nothing says when the later ones start."""
    return _chapter(files[-1]) - _chapter(files[0]) >= len(files)


def _chapter(video: Path) -> int:
    name = _parsed(video)
    return int(name["chapter"] or 0) if name else 0


def _parsed(video: Path) -> re.Match[str] | None:
    return next(filter(None, (name.fullmatch(video.stem) for name in _NAMES)), None)
