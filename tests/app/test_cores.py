"""Whose frame is read next, when the stations outnumber the cores."""

import threading
from types import SimpleNamespace

import pytest

from miena.app import cores


@pytest.mark.parametrize(
    ("now_s", "order"), [(0.1, ["fresh", "also", "stale"]), (0.3, ["stale", "fresh", "also"])]
)
def test_fresh_frames_go_first_until_a_stale_one_has_waited_too_long(monkeypatch, now_s, order):
    clock = SimpleNamespace(monotonic=lambda: 0)
    monkeypatch.setattr(cores, "time", clock)
    one, free, served = cores.Cores(1), threading.Barrier(2), []
    one.submit(lambda: (free.wait(), free.wait()), lambda: 0)
    free.wait()
    arrivals = {"stale": 0, "fresh": now_s, "also": now_s}
    jobs = [one.submit(lambda n=n: served.append(n), lambda s=s: s) for n, s in arrivals.items()]

    clock.monotonic = lambda: now_s
    free.wait()
    for job in jobs:
        job.result()

    assert served == order


def test_an_error_reaches_its_own_station():
    with pytest.raises(ZeroDivisionError):
        cores.Cores(1).submit(lambda: 1 / 0, lambda: 0).result()
