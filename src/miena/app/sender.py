"""One connection that sends frames to a station, with times from a clock of its own."""

import math
import time

from miena.app.feed import Feed
from miena.app.station import Timing
from miena.errors import MediaError

DEVICE = "device"  # A program that gives no name. Its frames take the station over.
_DRIFT = 1e-3  # Two clocks part more slowly than this.


class Sender:
    def __init__(self, feed: Feed, name: str) -> None:
        self._feed, self._name = feed, name
        self.captured_s: float | None = None  # Of the next frame.
        self._last_s, self._offset_s = math.inf, math.inf

    def send(self, jpeg: bytes) -> None:
        captured_s, self.captured_s = self.captured_s, None
        if self._name == DEVICE != self._feed.station.saved.sender:
            self._feed.station.hand_to(DEVICE)
        if self._feed.station.saved.sender == self._name:
            self._feed.offer(jpeg, Timing.now() if captured_s is None else self._timed(captured_s))

    def _timed(self, captured_s: float) -> Timing:
        """The quickest frame so far is taken to have come at once, and so relates the clocks."""
        step_s, self._last_s = captured_s - self._last_s, captured_s
        if step_s == 0:
            raise MediaError("Cannot use the frame: it has the last one's time. Check the camera.")
        allowed_s = self._offset_s + _DRIFT * step_s if step_s > 0 else math.inf
        now_s = time.monotonic()
        if now_s - captured_s < allowed_s:
            self._offset_s = now_s - captured_s
            return Timing(now_s, captured_s)
        self._offset_s = allowed_s
        return Timing(captured_s + allowed_s, captured_s)
