"""How much of the recent readable time something took."""

from collections import deque


class Window:
    def __init__(self, length_s: float) -> None:
        self._length_s = length_s
        self._seconds: deque[list[float]] = deque()  # [whole second, readable, marked]
        self.readable_s = self.marked_s = 0.0

    def add(self, time_s: float, step_s: float, marked_s: float) -> None:
        if not self._seconds or self._seconds[-1][0] != int(time_s):
            self._seconds.append([int(time_s), 0.0, 0.0])
            while self._seconds[0][0] <= time_s - self._length_s - 1:
                _, readable_s, gone_s = self._seconds.popleft()
                self.readable_s -= readable_s
                self.marked_s -= gone_s
        self._seconds[-1][1] += step_s
        self._seconds[-1][2] += marked_s
        self.readable_s += step_s
        self.marked_s += marked_s

    @property
    def share(self) -> float:
        return self.marked_s / self.readable_s if self.readable_s > 1e-6 else 0.0
