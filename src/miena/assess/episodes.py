"""Gathers one person's settled frames into episodes, with their peaks and their evidence."""

from itertools import pairwise

import numpy as np

from miena.assess.settings import Settings
from miena.assess.states import SCALE, UNREAD, shown_index
from miena.assess.summary import Episode
from miena.evidence.observations import Rows, Span
from miena.expression.card import OperatingPoints
from miena.expression.labels import STATE_UNITS, STATES, UNITS

_SLACK_S = 6e-4  # Times in a summary are rounded to milliseconds.


def frames_in(rows: Rows, span: Span) -> slice[int, int, None]:
    start, end = rows["time_s"].searchsorted((span[0] - _SLACK_S, span[1] - _SLACK_S))
    return slice(int(start), int(end))


def episodes_of(
    rows: Rows, longest_gap_s: float, points: OperatingPoints, settings: Settings
) -> list[Episode]:
    read = np.flatnonzero(rows["state"] != UNREAD)
    states, times_s = rows["state"][read], rows["time_s"][read]
    breaks = (np.diff(states) != 0) | (np.diff(times_s) > longest_gap_s + 1e-3)
    edges = [0, *(np.flatnonzero(breaks) + 1).tolist(), len(read)] if len(read) else []
    return [
        episode(STATES[states[start]], rows[read[start:end]], points, settings)
        for start, end in pairwise(edges)
    ]


def episode(state: str, rows: Rows, points: OperatingPoints, settings: Settings) -> Episode:
    """Of one readable frame or more. Its peak is one of them."""
    times_s, shown_s, names = rows["time_s"], rows["shown_s"], STATE_UNITS[state]
    units = rows["units"][:, [UNITS.index(name) for name in names]] / SCALE
    supporting = shown_s @ units >= points.evidence * shown_s.sum()
    strengths = shown_index(rows) if state == "painful" else units.sum(axis=1)
    peak = float(strengths.max())
    return Episode(
        state=state,
        start_s=round(times_s[0], 3),
        end_s=round(times_s[-1] + shown_s[-1], 3),
        peak_s=round(times_s[strengths.argmax()], 3),
        unsure=bool(rows["unsure"].any()),
        units=[name for name, supports in zip(names, supporting, strict=True) if supports],
        **({"peak_pain_index": peak, "grade": settings.grade(peak)} if state == "painful" else {}),  # type: ignore[arg-type]
    )
