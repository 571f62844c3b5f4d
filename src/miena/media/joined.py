"""Plays the files of one recording in a row, on one clock."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from datetime import datetime
from itertools import groupby
from pathlib import Path
from typing import Self

from miena.errors import MediaError
from miena.media.frames import Frame
from miena.media.picture import Picture
from miena.media.video import Video


class JoinedVideo:
    """Reads like a `Video`. It ends before a file that cannot be opened, of unknown length."""

    def __init__(self, paths: Sequence[Path], threads: int = 1) -> None:
        self.paths, self._threads = paths, threads
        with Video(paths[0]) as first:
            self.step_s, self.expected_s = first.step_s, first.expected_s
            self.size_px = first.stream.codec_context.width, first.stream.codec_context.height
            self.rate_is_assumed = first.rate_is_assumed
            self.time_scale = first.time_scale
        self.readable = [paths[0]]
        with suppress(MediaError):
            for path in paths[1:]:
                with Video(path) as video:
                    self.readable.append(path)
                    self.expected_s += video.expected_s
                    self.rate_is_assumed |= video.rate_is_assumed
        self.starts_s: dict[Path, float] = {}  # Of the files that have been reached.
        self._parts = [first]
        self.failure: str | None = None  # Why a later file could not be read.
        self._playing = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._playing.close()

    def __iter__(self) -> Iterator[Frame]:
        number, start_s = 0, 0.0
        for path in self.paths:
            with self._playing:
                try:
                    video = self._playing.enter_context(Video(path, self._threads))
                    self._parts[len(self.starts_s) :] = [video]
                    self.starts_s[path] = start_s
                    for frame in video:
                        yield Frame(number, round(start_s + frame.time_s, 6), frame.picture)
                        number += 1
                except MediaError as error:
                    if not number:
                        raise
                    self.failure = str(error)
                    return
            start_s += max(video.expected_s, video.end_s) if video.cut_off else video.end_s

    @property
    def end_s(self) -> float:
        return max((start_s + video.end_s for video, start_s in self._placed()), default=0.0)

    @property
    def cut_off(self) -> bool:
        return self._parts[-1].cut_off

    @property
    def damaged(self) -> list[list[float]]:
        """With what is missing from the end of any file but the last."""
        stretches = []
        for video, start_s in self._placed():
            stretches += [[start_s + time_s for time_s in each] for each in video.damaged]
            if video.cut_off and video is not self._parts[-1]:
                stretches.append(
                    [start_s + video.end_s, start_s + max(video.expected_s, video.end_s)]
                )
        return stretches

    @property
    def started_at(self) -> tuple[datetime, str]:
        return self._parts[0].started_at

    def pictures_at(self, times_s: Sequence[float]) -> Iterator[Picture]:
        starts_s = list(self.starts_s.values())
        for index, some in groupby(
            times_s, lambda time_s: bisect_right(starts_s, time_s + 1e-4) - 1
        ):
            yield from self._parts[index].pictures_at([time_s - starts_s[index] for time_s in some])

    def _placed(self) -> Iterator[tuple[Video, float]]:
        return zip(self._parts, self.starts_s.values(), strict=False)
