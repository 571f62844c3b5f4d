"""Shares the cores among the stations.

When they cannot read every frame, those that they do read should be fresh. So a station whose
frame has gone stale keeps its place in the queue, and is served when its next one arrives.
"""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

_FRESH_S = 0.015
_PATIENCE_S = 0.2  # Then a stale frame is read too: another may never come.


class _Job(NamedTuple):
    work: Callable[[], Any]
    arrived_s: Callable[[], float]
    queued_s: float
    result: Future[Any]

    def is_due(self, now_s: float) -> bool:
        return now_s - self.arrived_s() < _FRESH_S or now_s - self.queued_s > _PATIENCE_S


class Cores:
    def __init__(self, count: int) -> None:
        # More threads than cores would slow each other down, and each would keep its own memory.
        self._pool, self._lock = ThreadPoolExecutor(count), threading.Lock()
        self._queue: list[_Job] = []

    def submit[Result](
        self, work: Callable[[], Result], arrived_s: Callable[[], float]
    ) -> Future[Result]:
        """`arrived_s` gives the monotonic time at which the work's newest frame came."""
        job = _Job(work, arrived_s, time.monotonic(), Future())
        with self._lock:
            self._queue.append(job)
        self._pool.submit(self._serve_one)
        return job.result

    def _serve_one(self) -> None:
        with self._lock:
            now_s = time.monotonic()
            job = next((each for each in self._queue if each.is_due(now_s)), self._queue[0])
            self._queue.remove(job)
        try:
            job.result.set_result(job.work())
        except Exception as error:
            job.result.set_exception(error)
