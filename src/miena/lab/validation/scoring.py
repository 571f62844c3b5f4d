"""Sets one session's pain alerts and frames against its ratings."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from miena.assess.episodes import frames_in
from miena.assess.pain_level import PAIN_LEVELS, UNOBSERVED, PainLevel
from miena.assess.session import assess
from miena.assess.settings import Settings
from miena.assess.states import UNREAD
from miena.assess.summary import Alert, Person, Reason, VideoSummary
from miena.evidence.annotations import Annotations
from miena.evidence.observations import Observations, Rows, Span
from miena.lab.validation.ratings import Rated, reach, shared_s

OVERLAP_S = 0.5  # An alert finds pain by sharing this much with it, or half of its own time,
LEAD_S = 3.0  # unless it had been on for longer than this while there was none.

FRAME = np.dtype([("pain", "?"), ("called", "?"), ("probability", "f4"), ("shown_s", "f4")])


class Raised(NamedTuple):
    time_s: float
    spans: list[Span]  # Its episode, or each wince of its series.


class Matched(NamedTuple):
    delays_s: list[float]  # One for each pain that was found.
    missed: list[Span]
    false_alerts_s: list[float]
    unrated_alerts_s: list[float]


class Miss(NamedTuple):
    start_s: float
    end_s: float
    readable_share: float
    peak_probability: float | None
    pain_level: PainLevel | None  # The highest. None if the face was unobserved throughout.


@dataclass(frozen=True, slots=True, eq=False)
class Case:
    """A rated session."""

    name: str
    person: str
    observations: Observations
    said: Annotations  # Without what anybody said of pain, which miena must find by itself.
    rated: Rated

    @property
    def rated_s(self) -> float:
        return self.rated.seconds(self.observations.recording.duration_s)


class Score(NamedTuple):
    case: Case
    matched: Matched
    misses: list[Miss]
    frames: Rows  # Of `FRAME`: those that are both rated and readable.
    graded: list[tuple[float, float, float]]  # The grade, peak pain index and mean probability.
    readable_s: float
    painless_prompt_count: int  # Runs of discomfort in painless time.


def blind(said: Annotations) -> Annotations:
    return said.changed(answers=(), added=(), ratings=(), dismissed=())


def alerts_of(person: Person | None) -> list[Raised]:
    return pain_alerts(person.alerts, person.reasons) if person else []


def pain_alerts(alerts: Sequence[Alert], pains: Sequence[Reason]) -> list[Raised]:
    winces = [(each.start_s, each.end_s) for each in pains if each.code == "winces"]
    raised = []
    for alert in alerts:
        if alert.kind == "pain":
            whole = alert.onset_s, alert.end_s or alert.time_s
            own = [span for span in winces if alert.code == "winces" and shared_s([span], whole)]
            raised.append(Raised(alert.time_s, own or [whole]))
    return raised


def match(rated: Rated, alerts: Sequence[Raised]) -> Matched:
    """An alert that finds no pain is false if at least half of it lies in painless time."""
    starts_s, ends_s = np.array([*map(reach, rated.pain)]).reshape(-1, 2).T
    found_s: dict[int, float] = {}
    false_s, unrated_s = list[float](), list[float]()
    for time_s, spans in alerts:
        finds = [
            place
            for start_s, end_s in spans
            for place in np.flatnonzero(
                np.minimum(ends_s, end_s) - np.maximum(starts_s, start_s)
                >= min(OVERLAP_S, (end_s - start_s) / 2)
            ).tolist()
            if shared_s(rated.painless, (start_s, starts_s[place])) <= LEAD_S
        ]
        for place in finds:
            found_s.setdefault(place, time_s)
        if not finds:
            painless_s = sum(shared_s(rated.painless, span) for span in spans)
            is_false = painless_s >= min(LEAD_S, sum(end - start for start, end in spans) / 2)
            (false_s if is_false else unrated_s).append(time_s)
    return Matched(
        [round(max(0, time_s - rated.pain[place][0]), 2) for place, time_s in found_s.items()],
        [span for place, span in enumerate(rated.pain) if place not in found_s],
        false_s,
        unrated_s,
    )


def score(case: Case, settings: Settings) -> Score:
    summary, judged = assess(case.observations, case.said, settings)
    assert isinstance(summary, VideoSummary)
    rows = judged[(judged["person"] == summary.patient) & (judged["state"] != UNREAD)]
    own, rated = summary.own, case.rated
    matched = match(rated, alerts_of(own))

    frames = np.zeros(len(rows), FRAME)
    frames["pain"] = _within(rows, rated.pain)
    shown = [(r.start_s, r.end_s) for r in summary.reasons if r.code in ("episode", "winces")]
    frames["called"] = _within(rows, shown)
    frames["probability"], frames["shown_s"] = rows["pain_probability"], rows["shown_s"]

    misses = []
    for span in matched.missed:
        near = rows[frames_in(rows, around := reach(span))]
        share = min(1, near["shown_s"].sum() / shared_s([(0, summary.duration_s)], around))
        peak = round(float(near["pain_probability"].max()), 3) if len(near) else None
        level = (*PAIN_LEVELS, None)[near["pain_level"].max(initial=UNOBSERVED)]
        misses.append(Miss(*span, round(float(share), 3), peak, level))
    graded = [
        (grade, float(near["pain_index"].max()), float(near["pain_probability"].mean()))
        for start_s, end_s, grade in rated.graded
        for span in [(start_s, end_s) if start_s < end_s else reach((start_s, end_s))]
        if len(near := rows[frames_in(rows, span)])
    ]
    painless = _within(rows, rated.painless)
    readable_s = rows["shown_s"] @ (painless | _within(rows, [*map(reach, rated.pain)]))
    prompt_count = sum(
        shared_s(rated.painless, (start_s, end_s)) >= (end_s - start_s) / 2
        for start_s, end_s in (own.discomfort_spans if own else ())
    )
    return Score(
        case,
        matched,
        misses,
        frames[frames["pain"] | painless],
        graded,
        float(readable_s),
        prompt_count,
    )


def _within(rows: Rows, spans: Sequence[Span]) -> NDArray[np.bool_]:
    inside = np.zeros(len(rows), np.bool_)
    for span in spans:
        inside[frames_in(rows, span)] = True
    return inside
