"""Counts one person's time, over a whole session or over one exercise."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from miena.assess.course import Course
from miena.assess.episodes import frames_in
from miena.assess.pain_level import PAIN, PAIN_LEVELS, UNOBSERVED
from miena.assess.rules import LOOKING_AWAY_DEG
from miena.assess.settings import Settings
from miena.assess.states import LOW_MOOD, MOTIVATED, UNREAD, shown_index
from miena.assess.summary import Figures, Reason
from miena.assess.verdict import PAIN_FREE, Decision
from miena.evidence.observations import PROBLEMS, Rows, Span
from miena.expression.labels import PAINFUL, STATES


def concentrates(rows: Rows, rest_yaw_deg: float) -> NDArray[np.bool_]:
    """Awake, facing the task, not in pain, and in neither of the paper's negative basic states."""
    states = rows["state"]
    facing = abs(rows["yaw_deg"] - rest_yaw_deg) < LOOKING_AWAY_DEG
    return facing & ~LOW_MOOD[states] & (states != PAINFUL) & (states != UNREAD)


def tally(
    course: Course,
    bouts: Sequence[Span],
    signs: Sequence[Reason],
    decision: Decision,
    rest_yaw_deg: float,
    settings: Settings,
) -> Figures:
    """`signs` are the signs of pain and the ratings that belong to `bouts`."""
    rows, seconds = _within(course.rows, bouts)
    duration_s = sum(end_s - start_s for start_s, end_s in bouts)
    read = rows["state"] != UNREAD
    by_state = np.bincount(rows["state"][read], seconds[read], len(STATES)).astype(float)
    by_problem = np.bincount(rows["problem"][~read], seconds[~read], len(PROBLEMS)).tolist()
    readable_s, unread_s = float(by_state.sum()), sum(by_problem)
    problems = {name or "no_face": s for name, s in zip(PROBLEMS, by_problem, strict=True)}
    problems["no_face"] = duration_s - readable_s - unread_s
    problems = {name: s for name, s in sorted(problems.items(), key=lambda p: -p[1]) if s >= 1e-3}
    share = round(min(1, readable_s / duration_s), 3) if duration_s else 0.0

    def mean(total: float) -> float | None:
        return round(float(total) / readable_s, 3) if readable_s else None

    ratings = [int(sign.value) for sign in signs if sign.code == "own_rating"]
    decided, reasons = decision
    peak = _peak(course.rows, bouts, reasons)
    is_observed = rows["pain_level"] != UNOBSERVED
    by_level = np.bincount(rows["pain_level"][is_observed], seconds[is_observed], len(PAIN_LEVELS))
    return Figures(
        verdict=decided,
        reasons=reasons,
        pain_free=PAIN_FREE[decided],
        discomforts=sum(reason.code == "discomfort" for reason in reasons),
        seconds_by_pain_level=dict(zip(PAIN_LEVELS, by_level.round(3).tolist(), strict=True)),
        pain_episodes=sum(reason.code in ("episode", "added") for reason in reasons),
        winces=sum(reason.code in ("wince", "winces") for reason in reasons),
        peak_pain_index=peak,
        pain_grade=None if peak is None else settings.grade(peak),
        own_rating=max(ratings, default=None),
        seen_s=round(readable_s + unread_s, 3),
        readable_s=round(readable_s, 3),
        unread_s=round(unread_s, 3),
        readable_share=share,
        seconds_by_state=dict(zip(STATES, by_state.round(3).tolist(), strict=True)),
        share_by_state=dict(zip(STATES, map(mean, by_state), strict=True)),
        seconds_by_problem={name: round(s, 3) for name, s in problems.items()},
        share_by_problem={name: round(s / duration_s, 3) for name, s in problems.items()},
        mean_pain_index=mean(seconds[read] @ rows["pain_index"][read]),
        perclos=mean(seconds[read & rows["eyes_closed"]].sum()),
        motivation=mean(by_state[MOTIVATED[:-1]].sum()),
        concentration=mean(seconds[concentrates(rows, rest_yaw_deg)].sum()),
        low_mood=mean(by_state[LOW_MOOD[:-1]].sum()),
        **{
            sign: sum(start_s <= at_s < end_s for start_s, end_s in bouts for at_s in times_s)
            for sign, times_s in course.signs.items()
        },
    )


def _within(rows: Rows, bouts: Sequence[Span]) -> tuple[Rows, NDArray[np.float64]]:
    """The frames that the bouts touch, and the seconds that each has in them."""
    parts: list[Rows] = []
    seconds: list[NDArray[np.float64]] = []
    for start_s, end_s in bouts:
        inside = frames_in(rows, (start_s, end_s))
        part = rows[max(0, inside.start - 1) : inside.stop]
        parts.append(part)
        begins_s: NDArray[np.float64] = part["time_s"]
        ends_s: NDArray[np.float64] = begins_s + part["shown_s"]
        seconds.append(ends_s.clip(start_s, end_s) - begins_s.clip(start_s, end_s))
    return parts[0] if len(parts) == 1 else np.concatenate(parts), np.concatenate(seconds)


def _peak(rows: Rows, bouts: Sequence[Span], reasons: Sequence[Reason]) -> float | None:
    """Of the painful frames that are the bouts' own. Pain that began in a pause is all theirs."""
    peaks = []
    for reason in reasons:
        if reason.code in ("episode", "wince", "winces", "carried"):
            end_s = next((b[1] for b in bouts if b[0] <= reason.start_s < b[1]), reason.end_s)
            own = rows[frames_in(rows, (reason.start_s, min(end_s, reason.end_s)))]
            peaks += shown_index(own[own["pain_level"] == PAIN]).tolist()
    return max(peaks, default=None)
