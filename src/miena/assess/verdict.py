"""Decides between pain, no pain and cannot tell. Nothing else does.

"No pain" is a positive finding. It needs observed time for every person who could be the patient,
and no sign of pain.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from miena.assess import rules
from miena.assess.coverage import Coverage
from miena.assess.settings import Settings
from miena.assess.summary import Reason, Verdict
from miena.evidence.observations import Recording
from miena.intervals import Interval

PAIN = ("own_rating", "episode", "added", "winces")
DOUBTS = ("wince", "discomfort", "unreadable_pain", "unclear")  # `unclear` is only in old results.
HINTS = (*DOUBTS, "handover", "carried", "other_person", "other_discomfort")
SETTLED_BY_RATING = ("discomfort", "other_discomfort")
PAIN_FREE: dict[Verdict, bool | None] = {"no_pain": True, "pain": False, "cannot_tell": None}


class Bout(NamedTuple):
    start_s: float
    end_s: float
    window_end_s: float  # Pain until then still belongs to the bout, so it must be observed too.


class Decision(NamedTuple):
    verdict: Verdict
    reasons: list[Reason]


def decide_verdict(
    signs: Sequence[Reason],
    coverages: Sequence[Coverage],
    bout_groups: Iterable[Sequence[Bout]],
    settings: Settings,
) -> Decision:
    """Judge the time in `bout_groups`, each of which is one exercise at one intensity.

    `signs` are the signs of pain, ratings and lost parts of the recording that belong to that time.
    `coverages` has one entry for each person who could be the patient.
    """
    reasons = remove_zero_ratings(signs)
    for bouts in bout_groups:
        for coverage in coverages:
            reasons += _find_unobserved_time(coverage, bouts, settings)
    if any(reason.code in PAIN for reason in reasons):
        return Decision("pain", reasons)
    return Decision("cannot_tell" if reasons else "no_pain", reasons)


def remove_zero_ratings(reasons: Sequence[Reason]) -> list[Reason]:
    """A self-reported 0 is no sign of pain, and is no substitute for observed time."""
    return [reason for reason in reasons if reason.code != "own_rating" or reason.value]


def find_lost_intervals(recording: Recording) -> list[Reason]:
    """Return the parts of `recording` that never reached the model."""
    end_s = round(recording.duration_s, 3)
    lost = [Reason(code="damaged", start_s=start, end_s=end) for start, end in recording.damaged]
    if recording.cut_off:
        lost.append(Reason(code="cut_off", start_s=end_s, end_s=end_s))
    if recording.stopped:
        code = "interrupted" if recording.started_at_from == "clock" else "stopped"
        lost.insert(0, Reason(code=code, start_s=end_s, end_s=end_s, cause=recording.stopped))
    return lost


def _find_unobserved_time(
    coverage: Coverage, bouts: Sequence[Bout], settings: Settings
) -> list[Reason]:
    reasons = [reason for bout in bouts for reason in _find_long_gaps(coverage, bout)]
    intervals = [(bout.start_s, bout.end_s) for bout in bouts]
    duration_s = _sum_durations(intervals)
    gaps = [gap for interval in intervals for gap in coverage.find_gaps(interval)]
    observed_s = round(duration_s - _sum_durations(gaps), 3)
    fraction = round(observed_s / duration_s, 3) if duration_s else 0.0
    if (
        fraction < settings.pain_free_readable_share
        or observed_s < settings.pain_free_readable_s - 0.05
    ):
        gap_intervals = (interval for interval in intervals if coverage.find_gaps(interval))
        cause = coverage.find_cause(next(gap_intervals)) if gaps else None
        cause = None if cause == "unsure" else cause
        reasons.append(Reason(code="too_little", value=fraction, end_s=observed_s, cause=cause))
    if reasons and coverage.person is not None:
        start_s, end_s = round(intervals[0][0], 3), round(intervals[-1][1], 3)
        cause = reasons[0].cause
        return [
            Reason(
                code="rival_unread",
                start_s=start_s,
                end_s=end_s,
                person=coverage.person,
                cause=cause,
            )
        ]
    return reasons


def _find_long_gaps(coverage: Coverage, bout: Bout) -> Iterator[Reason]:
    max_gap_s = rules.UNREAD_SHARE * (bout.end_s - bout.start_s)
    max_gap_s = min(max(max_gap_s, rules.LEAST_UNREAD_S), rules.MOST_UNREAD_S)
    for start_s, end_s in coverage.find_gaps((bout.start_s, bout.window_end_s)):
        after_bout_s = end_s - max(start_s, bout.end_s)
        if end_s - start_s > max_gap_s + 1e-3 or after_bout_s > rules.LEAST_UNREAD_S + 1e-3:
            cause = coverage.find_cause((start_s, end_s))
            code = "unread_after" if after_bout_s > (end_s - start_s) / 2 else "unread"
            yield Reason(
                code="unsure" if cause == "unsure" else code,
                start_s=round(start_s, 3),
                end_s=round(end_s, 3),
                cause=None if cause == "unsure" else cause,
            )


def _sum_durations(intervals: Iterable[Interval]) -> float:
    return sum(end_s - start_s for start_s, end_s in intervals)
