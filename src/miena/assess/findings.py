"""Which conclusions and warnings a session's report opens with, the most urgent first."""

from collections.abc import Iterator

import numpy as np

from miena.assess import rules
from miena.assess.people import Cast
from miena.assess.settings import Settings
from miena.assess.states import UNREAD
from miena.assess.summary import Finding, Reason, Tone, Verdict, VideoSummary
from miena.evidence.annotations import Annotations
from miena.evidence.observations import Observations, Rows
from miena.expression.labels import PAINFUL, SIDES, Side

TONES: dict[Verdict, Tone] = {"pain": "alert", "cannot_tell": "unknown", "no_pain": "fine"}
_SLACK_S = 1.0  # Tables are written to about this.


def findings(summary: VideoSummary) -> Iterator[Finding]:
    patient, settings = summary.own, summary.settings
    hurts = any(each.rating for each in summary.ratings)
    if hurts:  # Self-report outranks the face.
        yield Finding(code="own_rating", tone="alert")
    yield Finding(code=summary.verdict, tone=TONES[summary.verdict])
    if summary.ratings and not hurts:
        yield Finding(code="own_rating", tone="fine")
    if not patient or not patient.readable_s:
        return
    for name in summary.highest_pain_free_intensity:
        found = {level.verdict for level in summary.exercises if level.exercise == name}
        tone = next(tone for verdict, tone in TONES.items() if verdict in found)
        yield Finding(code="exercise", tone=tone, exercise=name)

    def calm(share: float | None, limit: float) -> Tone:
        whole = summary.verdict == "no_pain" or (
            patient.readable_share >= settings.pain_free_readable_share and not summary.partial
        )
        return "fine" if whole and (share or 0) < limit else "unknown"

    if patient.standing("fatigue"):
        yield Finding(code="fatigue", tone="alert")
    else:
        yield Finding(code="no_fatigue", tone=calm(patient.perclos, settings.perclos_share))
    if patient.standing("low_mood"):
        yield Finding(code="low_mood", tone="alert")
    else:
        yield Finding(code="no_low_mood", tone=calm(patient.low_mood, settings.low_mood_share))
    yield Finding(code="effort", tone=calm(0, 1))


def notes_on_who(cast: Cast, faces: Rows, judged: Rows) -> Iterator[Reason]:
    """Each has the patient as its `value`, and as its `person` the number that would settle it."""
    for rival in cast.rivals:
        yield Reason(code="close_choice", person=rival, value=cast.patient or 0)
    own = judged["unsure"] & (judged["person"] == cast.patient) & (judged["state"] != UNREAD)
    numbers = np.array([cast.unsure[track] for track in faces["track"][own].tolist()])
    times_s, shown_s = judged["time_s"][own], judged["shown_s"][own]
    for number in np.unique(numbers).tolist():
        if shown_s[run := numbers == number].sum() >= rules.WORTH_SETTLING_S:
            start_s, end_s = round(times_s[run][0], 3), round((times_s + shown_s)[run][-1], 3)
            span = {"start_s": start_s, "end_s": end_s}
            yield Reason(code="unsure", person=number, value=cast.patient or 0, **span)


def find_mirroring(rows: Rows, affected_side: Side | None, settings: Settings) -> Iterator[Reason]:
    """Yield a warning if the patient's `rows` show pain on `affected_side` alone."""
    if affected_side:
        sound_side_index = 1 - SIDES.index(affected_side)
        rows = rows[(rows["left_out"] == sound_side_index) & (rows["state"] == PAINFUL)]
        if rows["shown_s"].sum() >= settings.pain_hold_s:
            start_s = round(float(rows["time_s"][0]), 3)
            yield Reason(code="mirrored", start_s=start_s, end_s=start_s, cause=affected_side)


def notes(summary: VideoSummary, observations: Observations, said: Annotations) -> Iterator[Reason]:
    patient, duration_s = summary.own, summary.duration_s
    times_s = np.concatenate([[0], observations.frames["time_s"], [duration_s]]).round(3)
    longest_s = max(rules.LEAST_UNREAD_S, rules.longest_step_s(observations.recording.fps))
    for place in np.flatnonzero(np.diff(times_s) > longest_s):
        yield Reason(code="no_pictures", start_s=times_s[place], end_s=times_s[place + 1])
    if patient is None:
        yield Reason(code="no_face")
    else:
        if said.rest and not (patient.baseline and patient.baseline.source == "rest"):
            yield Reason(code="rest_unused", start_s=said.rest[0], end_s=said.rest[1])
        if patient.readable_s and not patient.baseline:
            yield Reason(code="no_baseline")
        for problem, share in patient.share_by_problem.items():
            if share >= rules.WORTH_ADVICE:
                seconds = patient.seconds_by_problem[problem]
                yield Reason(code="unreadable", cause=problem, value=seconds)
    bouts = [bout for level in summary.exercises for bout in level.bouts]
    if outside := [b for b in bouts if b[0] < -_SLACK_S or b[1] > duration_s + _SLACK_S]:
        start_s, end_s = min(b[0] for b in outside), max(b[1] for b in outside)
        cause = _why_outside(bouts, duration_s)
        yield Reason(code="outside", start_s=start_s, end_s=end_s, value=len(outside), cause=cause)
    yield from (Reason(code="table", cause=warning) for warning in said.table_warnings)
    if observations.recording.time_scale != 1:
        yield Reason(code="time_lapse", value=round(observations.recording.time_scale, 1))
    if observations.recording.rate_is_assumed:
        yield Reason(code="assumed_rate")
    if observations.recording.model.borrows_pain:
        yield Reason(code="borrowed_pain")


def _why_outside(bouts: list[tuple[float, float]], duration_s: float) -> str:
    times_s = np.ravel(bouts)
    if times_s.min() < -_SLACK_S:
        return "too_early"
    sixtyfold = duration_s / 2 <= times_s.max() / 60 <= duration_s + _SLACK_S
    if sixtyfold and not (times_s % 60).any():
        return "read_as_hours"
    return "other_clock" if times_s.min() >= duration_s else "too_long"
