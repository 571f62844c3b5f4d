"""Frames from a camera. When the reader is slow, old frames are dropped, so it never lags."""

import sys
import threading
import time
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing

import cv2
import numpy as np

from miena.errors import MediaError
from miena.media.frames import Frame
from miena.media.picture import Picture

_PATIENCE_S = 5.0
_FIRST_PATIENCE_S = 30.0  # A network camera's first picture comes with its next key frame.
_SCHEMES = ("rtsp://", "rtsps://")


def is_camera(source: str) -> bool:
    return source.startswith(("/dev/video", "/dev/v4l/")) or source.lower().startswith(_SCHEMES)


def ask_permission(sources: Iterable[int | str]) -> None:
    """Call it on the main thread: macOS asks the user for a camera from no other."""
    for source in sources:
        if isinstance(source, int) and sys.platform == "darwin":
            cv2.VideoCapture(source).release()


def camera_frames(source: int | str) -> Iterator[Frame]:
    """A camera's number, device path or RTSP address. Losing it raises; it never just ends.

    Each frame has the `time.monotonic()` at which it came.
    """
    pictures = _opened(source)
    newest: deque[Frame | None] = deque(maxlen=1)
    arrived, stop = threading.Condition(), threading.Event()

    def offer(frame: Frame | None) -> None:
        with arrived:
            newest.append(frame)
            arrived.notify()

    def grab() -> None:
        with closing(pictures):
            for number, picture in enumerate(pictures):
                offer(Frame(number, time.monotonic(), picture))
                if stop.is_set():
                    break
        offer(None)

    grabber = threading.Thread(target=grab, daemon=True)
    grabber.start()
    try:
        patience_s = _FIRST_PATIENCE_S
        while True:
            with arrived:
                frame = newest.pop() if arrived.wait_for(lambda: newest, patience_s) else None
            if frame is None:
                raise MediaError(
                    f"Lost camera {source}: it sends no pictures. Check its connection."
                )
            patience_s = _PATIENCE_S
            yield frame
    finally:
        stop.set()
        grabber.join(_PATIENCE_S)


def _opened(source: int | str) -> Generator[Picture]:
    if isinstance(source, str) and source.lower().startswith(_SCHEMES):
        from miena.media.rtsp import open_stream  # OpenCV would log the address, password and all.

        return open_stream(source, _FIRST_PATIENCE_S)
    capture = cv2.VideoCapture(source)
    if not capture.isOpened():
        raise MediaError(
            f"Cannot open camera {source}. Check that it is connected, not in use, "
            "and allowed in the system's privacy settings."
        )
    return _captured(capture)


def _captured(capture: cv2.VideoCapture) -> Generator[Picture]:
    try:
        while (read := capture.read())[0]:
            yield Picture(np.asarray(cv2.cvtColor(read[1], cv2.COLOR_BGR2RGB)))
    finally:
        capture.release()
