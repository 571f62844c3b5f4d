"""One person's whole session: episodes, alerts and signs of pain, with the responses applied."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from miena.assess import rules
from miena.assess.coverage import find_valid_samples
from miena.assess.episodes import episode, episodes_of, frames_in
from miena.assess.follower import Follower
from miena.assess.pain_level import CALM, DISCOMFORT, PAIN, UNOBSERVED
from miena.assess.responses import Responses, match_responses
from miena.assess.settings import Settings
from miena.assess.states import UNREAD
from miena.assess.summary import Alert, Episode, Reason
from miena.assess.verdict import DOUBTS
from miena.evidence.observations import Rows
from miena.expression.card import OperatingPoints
from miena.expression.labels import NEUTRAL, PAINFUL
from miena.intervals import Interval, subtract_intervals

_EPISODE_FIELDS = {"end_s", "peak_s", "units", "peak_pain_index", "grade", "unsure"}
_SIGNS_BY_ALERT = {"long_closure": "long_closures", "yawns": "yawns", "head_drop": "head_drops"}
_MIN_MARKED_S = 0.05  # A shorter remainder of a marked interval comes from rounded times.


@dataclass(frozen=True, slots=True, eq=False)
class Course:
    rows: Rows
    episodes: list[Episode]
    alerts: list[Alert]
    pains: list[Reason]  # Every sign of pain that was not rejected, in time order.
    signs: dict[str, list[float]]  # When each sign of fatigue began.


def build_course(
    rows: Rows,
    follower: Follower,
    responses: Responses,
    max_gap_s: float,
    points: OperatingPoints,
    settings: Settings,
) -> Course:
    """Also update `rows`: blinks are open eyes, rejected pain is neutral, and levels are set."""
    _filter_blinks(rows, follower)
    episodes = episodes_of(rows, max_gap_s, points, settings)
    winces = [  # Without those that turned out to be the start of an episode.
        _to_interval(first_s, last_s)
        for first_s, last_s in follower.pain.winces.intervals
        if rows["state"][rows["time_s"].searchsorted(last_s)] != PAINFUL
    ]
    # Doubts are found before the responses apply, so that a response cannot create one.
    doubts = _find_doubts(follower, [*_get_pain_intervals(episodes), *winces])
    alerts, series = _complete_alerts(rows, follower.alerts, episodes, winces, points, settings)
    alerts = [
        alert.model_copy(update={"response": response})
        for alert, response in zip(alerts, match_responses(alerts, responses.answers), strict=True)
    ]

    wince_codes = dict.fromkeys(winces, "wince")
    signs = {sign: list(times_s) for sign, times_s in follower.fatigue.signs.items()}
    for alert, alert_winces in zip(alerts, series, strict=True):
        if alert.response != "rejected":
            wince_codes |= dict.fromkeys(alert_winces, "winces")
        elif alert.code == "winces":
            wince_codes = {
                key: code for key, code in wince_codes.items() if key not in alert_winces
            }
        elif alert.code == "episode":
            rejected = _find_episode(episodes, alert)
            states = rows["state"][frames_in(rows, (rejected.start_s, rejected.end_s))]
            states[states == PAINFUL] = NEUTRAL
        elif sign := _SIGNS_BY_ALERT.get(alert.code):
            signs[sign] = [time_s for time_s in signs[sign] if round(time_s, 3) != alert.onset_s]
    if any(alert.code == "episode" and alert.response == "rejected" for alert in alerts):
        episodes = episodes_of(rows, max_gap_s, points, settings)

    pains = [_to_reason("episode", interval) for interval in _get_pain_intervals(episodes)]
    pains += (_to_reason(code, interval) for interval, code in wince_codes.items())
    pains += doubts
    pains = [
        pain.model_copy(update={"cause": "unsure"}) if _is_unsure(rows, pain) else pain
        for pain in pains
        if pain.code not in DOUBTS or not is_covered(pain, responses.dismissed)
    ]
    _set_pain_levels(rows, pains)
    marked = _build_marked_episodes(responses.added, episodes)
    pains += (_to_reason("added", (entry.start_s, entry.end_s)) for entry in marked)
    return Course(
        rows,
        sorted(episodes + marked, key=lambda entry: entry.start_s),
        alerts,
        sorted(pains, key=lambda pain: pain.start_s),
        signs,
    )


def is_covered(doubt: Reason, intervals: Sequence[Interval]) -> bool:
    """Return whether `intervals` cover `doubt`, apart from a remainder too short to be one."""
    interval = doubt.start_s, doubt.end_s
    max_remainder_s = min(rules.DISCOMFORT_RELEASE_S, (doubt.end_s - doubt.start_s) / 2)
    remainder_s = sum(end - start for start, end in subtract_intervals([interval], intervals))
    return remainder_s <= max_remainder_s


def _filter_blinks(rows: Rows, follower: Follower) -> None:
    is_closed = rows["eyes_closed"].copy()
    rows["eyes_closed"] = False
    for first_s, last_s in follower.fatigue.closures.items():
        closure = frames_in(rows, (first_s, last_s + 1e-3))
        rows["eyes_closed"][closure] = is_closed[closure]


def _find_doubts(follower: Follower, detected: Sequence[Interval]) -> list[Reason]:
    """Return the unreadable pain and the discomfort that are not part of `detected` pain."""
    margin_s = rules.WINCE_BREAK_S
    unreadable = subtract_intervals(
        (_to_interval(*times_s) for times_s in follower.unreadable_pain),
        ((start_s - margin_s, end_s + margin_s) for start_s, end_s in detected),
    )
    discomfort = subtract_intervals(
        (_to_interval(*times_s) for times_s in follower.discomfort.intervals.items()),
        [*detected, *unreadable],
    )
    # The rise and the fall of an episode pass through the discomfort level.
    min_duration_s = follower.discomfort.hold_s - 1e-3
    return [
        *(_to_reason("unreadable_pain", interval) for interval in unreadable),
        *(
            _to_reason("discomfort", (start_s, end_s))
            for start_s, end_s in discomfort
            if end_s - start_s >= min_duration_s
        ),
    ]


def _complete_alerts(
    rows: Rows,
    alerts: Sequence[Alert],
    episodes: Sequence[Episode],
    winces: Sequence[Interval],
    points: OperatingPoints,
    settings: Settings,
) -> tuple[list[Alert], list[list[Interval]]]:
    """Return `alerts` with their ends and peaks, and the winces that each stands for."""
    completed, series = [], []
    for alert in alerts:
        alert_winces = _find_series(alert, alerts, winces) if alert.code == "winces" else []
        if alert.code == "episode":
            update = _find_episode(episodes, alert).model_dump(include=_EPISODE_FIELDS)
        elif alert.code == "winces":
            intervals = alert_winces or [(alert.onset_s, alert.time_s)]
            frames = np.concatenate([rows[frames_in(rows, interval)] for interval in intervals])
            details = episode("painful", frames[frames["frame_state"] != UNREAD], points, settings)
            update = details.model_dump(include=_EPISODE_FIELDS)
            update["values"] = {"count": len(alert_winces)}
        else:
            update = {"unsure": bool(rows["unsure"][frames_in(rows, (0, alert.time_s)).stop])}
        completed.append(alert.model_copy(update=update))
        series.append(alert_winces)
    return completed, series


def _find_series(
    alert: Alert, alerts: Sequence[Alert], winces: Sequence[Interval]
) -> list[Interval]:
    """Return the winces of `alert`: up to a long pause, or to the next such alert."""
    onsets_s = (other.onset_s for other in alerts if other.code == "winces")
    next_onset_s = next((onset_s for onset_s in onsets_s if onset_s > alert.onset_s), np.inf)
    last_s, series = alert.time_s, []
    for start_s, end_s in winces:
        if alert.onset_s <= start_s < min(next_onset_s, last_s + rules.WINCE_SERIES_S):
            series.append((start_s, end_s))
            last_s = max(last_s, end_s)
    return series


def _build_marked_episodes(added: Sequence[Interval], episodes: Sequence[Episode]) -> list[Episode]:
    """Return the parts of `added` outside the detected pain. The face gives them no grade."""
    return [
        Episode(
            state="painful",
            start_s=start_s,
            end_s=end_s,
            peak_s=start_s,
            units=[],
            peak_pain_index=None,
            grade=None,
            added=True,
        )
        for start_s, end_s in subtract_intervals(added, _get_pain_intervals(episodes))
        if end_s - start_s >= _MIN_MARKED_S or (start_s, end_s) in added
    ]


def _set_pain_levels(rows: Rows, pains: Sequence[Reason]) -> None:
    is_dense = rows["shown_s"] <= rules.MAX_SAMPLE_INTERVAL_S + 1e-3
    levels = np.where(find_valid_samples(rows) & is_dense, CALM, UNOBSERVED)
    for pain in pains:
        level = DISCOMFORT if pain.code == "discomfort" else PAIN
        levels[frames_in(rows, (pain.start_s, pain.end_s))] = level
    rows["pain_level"] = np.where(rows["state"] == UNREAD, UNOBSERVED, levels)


def _get_pain_intervals(episodes: Sequence[Episode]) -> list[Interval]:
    return [(entry.start_s, entry.end_s) for entry in episodes if entry.state == "painful"]


def _find_episode(episodes: Sequence[Episode], alert: Alert) -> Episode:
    return episodes[bisect_right(episodes, alert.time_s, key=lambda entry: entry.start_s) - 1]


def _is_unsure(rows: Rows, pain: Reason) -> bool:
    return bool(rows["unsure"][frames_in(rows, (pain.start_s, pain.end_s))].any())


def _to_interval(first_frame_s: float, last_frame_s: float) -> Interval:
    return round(first_frame_s, 3), round(last_frame_s + 1e-3, 3)


def _to_reason(code: str, interval: Interval) -> Reason:
    return Reason(code=code, start_s=round(interval[0], 3), end_s=round(interval[1], 3))
