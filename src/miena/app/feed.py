"""Brings frames to a station on its own thread. A waiting frame gives way to a newer one."""

import logging
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from miena.app.cores import Cores
from miena.app.events import Event
from miena.app.readings import Reading
from miena.app.station import Station, Timing
from miena.errors import MediaError, MienaError
from miena.media.camera import camera_frames
from miena.media.photo import read_frame
from miena.media.picture import Picture

ABANDONED_AFTER_S = 1800.0
UNCLAIMED_AFTER_S = 120.0  # For a session that was taken up after a restart.
_BLIND_AFTER_S = 1.0
_RECONNECT_S = 1.0

_cores = Cores(os.process_cpu_count() or 1)


class Feed:
    def __init__(
        self, station: Station, camera: int | str | None, publish: Callable[[Event], None]
    ) -> None:
        self.station, self.camera, self._publish = station, camera, publish
        self.picture: Picture | None = None  # The newest, for pages that only watch.
        self._waiting: deque[tuple[bytes | Picture, Timing]] = deque(maxlen=1)
        self._arrived_s = 0.0
        self._arrived, self._turn, self._closed = threading.Event(), threading.Lock(), False
        patience_s = UNCLAIMED_AFTER_S if station.journal else ABANDONED_AFTER_S
        self._given_up_s = time.monotonic() + patience_s
        for work in (self._read, self._grab)[: 1 + (camera is not None)]:
            threading.Thread(target=work, daemon=True).start()

    @property
    def open(self) -> bool:
        return not self._closed and self.station.phase != "stopped"

    def offer(self, frame: bytes | Picture, timing: Timing) -> None:
        self._waiting.append((frame, timing))
        self._arrived_s = time.monotonic()
        self._arrived.set()

    @contextmanager
    def turn(self) -> Iterator[Station]:
        """The station, between two frames, for somebody who is using it."""
        with self._turn:
            self._given_up_s = time.monotonic() + ABANDONED_AFTER_S
            yield self.station

    def close(self) -> None:
        """Save the session, and leave it running."""
        with self._turn:
            if self.open:
                self.station.save()
            self._closed = True

    def _read(self) -> None:
        station, told_s = self.station, time.monotonic()
        while self.open:
            self._arrived.wait(_BLIND_AFTER_S / 4)
            self._arrived.clear()
            with self._turn:
                if not self.open:
                    return
                if self._waiting and self._take():
                    told_s = time.monotonic()
                    self._given_up_s = told_s + ABANDONED_AFTER_S
                elif time.monotonic() - told_s >= _BLIND_AFTER_S:
                    self.picture, told_s = None, time.monotonic()
                    station.go_blind()
                    if told_s > self._given_up_s:
                        with suppress(MienaError):
                            station.stop(interrupted=True)
                station.save_when_due()

    def _take(self) -> bool:
        try:
            job = _cores.submit(self._read_newest, lambda: self._arrived_s)
            reading, picture, timing = job.result()
            if reading:  # It may wait for the disk, and so holds no core.
                self.station.tell(reading, picture, timing)
        except MienaError as error:
            self._publish({"type": "error", "message": str(error)})
            return False
        except Exception:  # A bug must leave the station visibly blind, not frozen on "neutral".
            logging.getLogger(__name__).exception("A frame could not be read")
            return False
        return reading is not None

    def _read_newest(self) -> tuple[Reading | None, Picture, Timing]:
        frame, timing = self._waiting.pop()
        picture = self.picture = read_frame(frame) if isinstance(frame, bytes) else frame
        return self.station.read(picture, timing), picture, timing

    def _grab(self) -> None:
        while self.open and self.camera is not None:
            with suppress(MediaError):
                for frame in camera_frames(self.camera):
                    if not self.open:
                        return
                    self.offer(frame.picture, Timing.now())
            time.sleep(_RECONNECT_S)
