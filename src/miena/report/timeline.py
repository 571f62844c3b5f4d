"""Lays a session out along the page's width. Its size does not grow with the session's length."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from miena.assess.states import UNREAD
from miena.evidence.observations import PROBLEMS, Rows
from miena.expression.labels import PAINFUL, STATES

WIDTH = 880  # Columns, each one unit of the drawing wide.
_TICK_STEPS_S = (0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 36000)
_LABELS = (*STATES, "no_face", *PROBLEMS[1:])


class Span(NamedTuple):
    x: int
    width: int
    label: str  # A state, or why there is none.
    start_s: float
    end_s: float


class Timeline:
    def __init__(self, judged: Rows, duration_s: float) -> None:
        self._judged, self._duration_s = judged, max(duration_s, 1e-3)
        self._edges_s = np.linspace(0, self._duration_s, WIDTH + 1)

    def x(self, time_s: float) -> float:
        return min(max(time_s / self._duration_s, 0), 1) * WIDTH

    def spans(self, person: int) -> Iterator[Span]:
        """What filled most of each column, but pain however short."""
        rows = self._of(person)
        labels = np.where(rows["state"] != UNREAD, rows["state"], len(STATES) + rows["problem"])
        shares = np.array([self._shares(rows, labels == place) for place in range(len(_LABELS))])
        shares[len(STATES)] = 1 - shares.sum(axis=0)
        x = 0
        for place, same in groupby(
            np.where(shares[PAINFUL] > 1e-3, PAINFUL, shares.argmax(axis=0))
        ):
            width = len(list(same))
            yield Span(x, width, _LABELS[place], self._edges_s[x], self._edges_s[x + width])
            x += width

    def pain(self, person: int) -> list[float | None]:
        """The highest index in each column."""
        rows = self._of(person)
        rows = rows[rows["state"] != UNREAD]
        firsts = (rows["time_s"] + rows["shown_s"]).searchsorted(self._edges_s[:-1] + 1e-6)
        lasts = rows["time_s"].searchsorted(self._edges_s[1:] - 1e-6)
        index = rows["pain_index"]
        return [
            float(index[a:b].max()) if a < b else None for a, b in zip(firsts, lasts, strict=True)
        ]

    def closure(self, person: int) -> list[float | None]:
        rows = self._of(person)
        read = rows["state"] != UNREAD
        shares = self._shares(rows, read & rows["eyes_closed"]), self._shares(rows, read)
        return [float(a / b) if b > 1e-3 else None for a, b in zip(*shares, strict=True)]

    def _of(self, person: int) -> Rows:
        return self._judged[self._judged["person"] == person]

    def _shares(self, rows: Rows, chosen: NDArray[np.bool_]) -> NDArray[np.float64]:
        """How much of each column the chosen frames fill."""
        if not chosen.any():
            return np.zeros(WIDTH)
        starts_s, shown_s = rows["time_s"][chosen], rows["shown_s"][chosen]
        times_s = np.column_stack([starts_s, starts_s + shown_s]).ravel()
        totals_s = np.column_stack([shown_s.cumsum() - shown_s, shown_s.cumsum()]).ravel()
        return np.diff(np.interp(self._edges_s, times_s, totals_s)) * WIDTH / self._duration_s

    @property
    def ticks(self) -> list[float]:
        step_s = next((s for s in _TICK_STEPS_S if self._duration_s / s <= 10), self._duration_s)
        return [count * step_s for count in range(int(self._duration_s / step_s) + 1)]


def area(values: Sequence[float | None], top: float, height: float, step: float = 1) -> str:
    """An SVG path that stands on y = 0 and breaks off where there is no value."""
    path, x = [], 0.0
    for known, run in groupby(values, key=lambda value: value is not None):
        levels = [round(-height * (value or 0) / top, 1) for value in run]
        end = min(WIDTH, x + len(levels) * step)
        if known:
            path.append(f"M{x:g} 0")
            for level, same in groupby(levels):
                x = min(end, x + len(list(same)) * step)
                path.append(f"V{level + 0:g}H{x:g}")
            path.append("V0Z")
        x = end
    return "".join(path)
