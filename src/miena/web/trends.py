"""A patient's sessions as small charts over the weeks."""

import math
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from miena.assess.summary import Intensity
from miena.record.measures import MEASURES, NOT_TOLERATED
from miena.record.sessions import Row
from miena.tables.intensity import rank_of, ranked

_MAX_SESSIONS = 200
_MAX_EXERCISES = 9
_ASYMMETRIES = {
    "asymmetry-at-rest": "Asymmetry at rest; 0 is even",
    "asymmetry-moving": "Asymmetry in movement; 0 is even",
}


class Point(NamedTuple):
    x: float  # From 0 to 1, as is y.
    y: float
    words: str
    session: Row
    hurt: bool = False  # At every intensity.


class Trend(NamedTuple):
    title: str
    top: str
    points: list[Point]
    first: str  # The dates at its two ends.
    last: str


class _Weeks:
    """Places sessions along the time from the first of them to the last."""

    def __init__(self, sessions: Sequence[Row]) -> None:
        days = [datetime.fromisoformat(row["started_at"]).timestamp() for row in sessions]
        span = days[-1] - days[0]
        self._xs = [(day - days[0]) / span if span else 0.5 for day in days]
        self._sessions = sessions
        self._ends = sessions[0]["started_at"], sessions[-1]["started_at"]

    def known[Value](self, values: Sequence[Value | None]) -> list[tuple[float, Value, Row]]:
        placed = zip(self._xs, values, self._sessions, strict=True)
        return [(x, value, row) for x, value, row in placed if value is not None]

    def figure(self, title: str, values: Sequence[float | None], top: float | None) -> Trend:
        known = self.known(values)
        top = top or max(5, 5 * math.ceil(max((value for _, value, _ in known), default=0) / 5))
        points = [Point(x, value / top, f"{value:g}", row) for x, value, row in known]
        return Trend(title, f"{top:g}", points, *self._ends)

    def asymmetry(self, title: str, values: Sequence[float | None]) -> Trend:
        """Its size, so that recovery falls towards 0 on either side, and in a mirror image."""
        known = self.known(values)
        top = 1 if any(abs(value) > 0.5 for _, value, _ in known) else 0.5
        points = [Point(x, abs(value) / top, _sided(value), row) for x, value, row in known]
        return Trend(title, f"{top:g}", points, *self._ends)

    def intensity(self, name: str, levels: Sequence[Intensity]) -> Trend:
        """Of intensities that cannot be compared, as 2 kg and 40 W, those like the latest."""
        known = self.known(levels)
        done = [level for _, level, _ in known if level != NOT_TOLERATED]
        alike = {level for level in set(done) if ranked({level, done[-1]})}
        highest = max(sorted(alike, key=str), key=rank_of, default="")
        points = [
            Point(x, 0, "pain at every intensity", row, hurt=True)
            if level == NOT_TOLERATED
            else Point(x, max(0, rank_of(level) / (rank_of(highest) or 1)), str(level), row)
            for x, level, row in known
            if level in (NOT_TOLERATED, *alike)
        ]
        return Trend(f"{name}: highest intensity without pain", str(highest), points, *self._ends)


def trends(sessions: Sequence[Row]) -> Iterator[Trend]:
    """A session in which a figure is unknown has no point, never a zero."""
    sessions = [row for row in sessions if row["status"] != "running"][-_MAX_SESSIONS:]
    if not sessions:
        return
    weeks = _Weeks(sessions)

    def measured(code: str) -> Trend:
        measure = MEASURES[code]
        return weeks.figure(measure.title, list(map(measure.of, sessions)), measure.top)

    yield measured("peak-pain-index")
    ratings = [row["own_rating"] for row in sessions]
    yield weeks.figure("Patient's own highest rating, 0 to 10", ratings, 10)
    yield from map(measured, ("strain", "perclos", "low-mood"))
    for code, title in _ASYMMETRIES.items():
        if (trend := weeks.asymmetry(title, list(map(MEASURES[code].of, sessions)))).points:
            yield trend
    levels = list(map(_levels, sessions))
    names: dict[str, str] = {}
    for name in (name for each in reversed(levels) for name in each):
        names.setdefault(name.casefold(), name)
    folded = [{name.casefold(): level for name, level in each.items()} for each in levels]
    for key, name in list(names.items())[:_MAX_EXERCISES]:
        yield weeks.intensity(name, [each.get(key) for each in folded])


def _levels(row: Row) -> dict[str, Intensity]:
    hurting = (each["exercise"] for each in row["exercises"] if each["verdict"] == "pain")
    known = {name: level for name, level in row["tolerated"].items() if level is not None}
    return dict.fromkeys(hurting, NOT_TOLERATED) | known


def _sided(value: float) -> str:
    return f"{abs(value):g} more on the {'left' if value > 0 else 'right'}" if value else "0"
