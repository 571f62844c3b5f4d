"""Keeps a device's observations compressed, so that hours of them take little memory."""

import zlib
from collections.abc import Iterator

import numpy as np

from miena.evidence.observations import Chunk, Log, Model

_PACKED_FRAMES = 128  # Few enough that no frame is held up.


class PackedLog:
    def __init__(self, model: Model) -> None:
        self._model, self._open = model, Log(model)
        self._packs: list[tuple[float, list[bytes]]] = []  # Each with its last frame's time.
        self.frames = 0

    def append(self, chunk: Chunk) -> None:
        self._open.append(chunk)
        self.frames += len(chunk.frames)
        if len(self._open) >= _PACKED_FRAMES:
            packs = [zlib.compress(rows.tobytes(), 1) for rows in self._open.take()]
            self._packs.append((float(chunk.frames["time_s"][-1]), packs))

    def since(self, time_s: float) -> Iterator[Chunk]:
        """In order, and perhaps from somewhat earlier."""
        self._open.append(newest := self._open.take())
        for last_s, packs in self._packs:
            if last_s >= time_s:
                parts = zip(map(zlib.decompress, packs), newest, strict=True)
                yield Chunk(*(np.frombuffer(content, like.dtype) for content, like in parts))
        yield newest

    def whole(self) -> Chunk:
        log = Log(self._model)
        for chunk in self.since(0):
            log.append(chunk)
        return log.take()
