"""`assess`: from what was seen and said to what it means. It reads no file and no clock."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from miena.assess.course import Course, build_course
from miena.assess.coverage import Coverage, compute_candidate_coverage, compute_coverage
from miena.assess.episodes import frames_in
from miena.assess.exercises import Timetable, tolerated
from miena.assess.findings import find_mirroring, findings, notes, notes_on_who
from miena.assess.follower import Follower
from miena.assess.monitor import by_person
from miena.assess.people import Cast
from miena.assess.photos import judge_photos, summarize_photos
from miena.assess.replay import Replay, replay
from miena.assess.responses import Responses, bind_responses, group_responses
from miena.assess.rest import Baseline
from miena.assess.rules import PERSON_S
from miena.assess.settings import Settings
from miena.assess.sides import BOTH
from miena.assess.states import UNREAD
from miena.assess.summary import (
    Figures,
    Group,
    Level,
    Person,
    Reason,
    Rest,
    Summary,
    VideoSummary,
    heading,
)
from miena.assess.symmetry import symmetry_of
from miena.assess.tally import concentrates, tally
from miena.assess.verdict import PAIN, Bout, decide_verdict, find_lost_intervals
from miena.evidence.annotations import Annotations
from miena.evidence.observations import Observations, Rows


class Assessment(NamedTuple):
    summary: Summary
    judged: Rows  # One for each observed face.


def assess(
    observations: Observations,
    annotations: Annotations,
    settings: Settings,
    replayed: Replay | None = None,
) -> Assessment:
    """`replayed` saves most of the work, and is left as it was."""
    recording = observations.recording
    if recording.kind == "photos":
        judged = judge_photos(observations.faces, recording.model, annotations, settings)
        return Assessment(summarize_photos(observations, judged, annotations, settings), judged)

    judged, monitor, cast = replayed or replay(observations, annotations, settings)
    judged = judged.copy() if replayed else judged
    points, gap_s = recording.model.points, monitor.longest_step_s
    responses = group_responses(bind_responses(annotations, judged, cast.patient), cast)
    courses, yaws_deg = {}, {}
    for person, own in by_person(observations.faces, cast):
        rows, follower = judged[own], monitor.followers[person]
        courses[person] = build_course(rows, follower, responses[person], gap_s, points, settings)
        judged[own] = rows
        yaws_deg[person] = pose.yaw_deg if (pose := monitor.pose_at_rest(person, cast)) else 0
    patient = cast.patient if cast.patient in courses else None
    course = courses.get(patient or 0) or build_course(
        judged[:0],
        Follower(settings, recording.model, gap_s),
        Responses(added=annotations.added),
        gap_s,
        points,
        settings,
    )

    duration_s, lost = recording.duration_s, find_lost_intervals(recording)
    timetable = Timetable(annotations.exercises, duration_s)
    ratings = [
        Reason(code="own_rating", start_s=entry.time_s, end_s=entry.time_s, value=entry.rating)
        for entry in annotations.ratings
    ]
    signs = sorted(course.pains + ratings, key=lambda sign: sign.start_s)
    signs += lost + _find_other_signs(courses, course, cast)
    signs = timetable.remove_settled_discomfort(signs, annotations.ratings)
    coverages = [
        compute_coverage(course.rows, duration_s),
        *_cover_candidates(courses, cast, duration_s),
    ]
    yaw_deg = yaws_deg.get(patient or 0, 0)
    signs_by_level = timetable.share_out(signs, annotations.added)
    levels = []
    for (exercise, intensity), bouts in timetable.levels.items():
        level_signs = signs_by_level.get((exercise, intensity), [])
        decision = decide_verdict(level_signs, coverages, [bouts], settings)
        spans = [(bout.start_s, bout.end_s) for bout in bouts]
        levels.append(
            Level(
                **dict(tally(course, spans, level_signs, decision, yaw_deg, settings)),
                exercise=exercise,
                intensity=intensity,
                bouts=[(round(start_s, 3), round(end_s, 3)) for start_s, end_s in spans],
                duration_s=round(sum(end_s - start_s for start_s, end_s in spans), 3),
            )
        )
    # With exercises, it is they that must be observed, and not the whole of each pause.
    whole, whole_bouts = [(0.0, duration_s)], [[Bout(0.0, duration_s, duration_s)]]
    decision = decide_verdict(signs, coverages, timetable.levels.values() or whole_bouts, settings)
    overall = tally(course, whole, signs, decision, yaw_deg, settings)

    def compute_other_figures(person: int) -> Figures:
        other = courses[person]
        coverage = compute_coverage(other.rows, duration_s)
        decision = decide_verdict(other.pains + lost, [coverage], whole_bouts, settings)
        return tally(other, whole, other.pains, decision, yaws_deg[person], settings)

    people = [
        _person(
            person,
            observations.faces[own],
            [track for track, owner in cast.people.items() if owner == person],
            overall if person == patient else compute_other_figures(person),
            courses[person],
            monitor.baseline(person, cast),
            timetable,
            person in cast.pictures,
        )
        for person, own in by_person(observations.faces, cast)
        if person in (patient, *cast.candidates) or _was_read(courses[person])
    ]
    highest, not_tolerated = tolerated(levels)
    summary = VideoSummary(
        **heading(recording, settings),
        kind="video",
        findings=[],
        notes=[],
        started_at=recording.started_at or "",
        started_at_from=recording.started_at_from or "",
        verdict=overall.verdict,
        reasons=overall.reasons,
        patient=patient,
        people=people,
        exercises=levels,
        highest_pain_free_intensity=highest,
        not_tolerated=not_tolerated,
        ratings=sorted(annotations.ratings, key=lambda each: each.time_s),
        group=_group(courses, yaws_deg, recording.duration_s),
    )
    who = notes_on_who(cast, observations.faces, judged)
    mirroring = find_mirroring(course.rows, annotations.affected_side, settings)
    conclusions = {
        "findings": list(findings(summary)),
        "notes": [*lost, *who, *mirroring, *notes(summary, observations, annotations)],
    }
    return Assessment(summary.model_copy(update=conclusions), judged)


def _find_other_signs(courses: Mapping[int, Course], patient: Course, cast: Cast) -> list[Reason]:
    """Return the signs of pain on other faces, at times when they may be the patient's."""
    reasons = []
    for person, course in courses.items():
        if person == cast.patient or person in cast.static:
            continue
        for pain in course.pains:
            interval = pain.start_s, pain.end_s
            if cast.stated and not patient.rows["unsure"][frames_in(patient.rows, interval)].any():
                continue
            is_readable = (course.rows["state"][frames_in(course.rows, interval)] != UNREAD).any()
            if is_readable or pain.code in PAIN or person in cast.candidates:
                code = "other_discomfort" if pain.code == "discomfort" else "other_person"
                reasons.append(
                    Reason(code=code, start_s=pain.start_s, end_s=pain.end_s, person=person)
                )
    return reasons


def _cover_candidates(
    courses: Mapping[int, Course], cast: Cast, duration_s: float
) -> list[Coverage]:
    return [
        compute_candidate_coverage(
            courses[person].rows,
            duration_s,
            person,
            is_picture=person in cast.pictures,
            may_be_absent=person in cast.visitors,
        )
        for person in cast.candidates
        if person in courses
    ]


def _was_read(course: Course) -> bool:
    """What was never a readable face, or only for an instant, is not a person."""
    is_readable = course.rows["state"] != UNREAD
    return bool(
        (course.pains and is_readable.any()) or course.rows["shown_s"][is_readable].sum() > PERSON_S
    )


def _person(
    person: int,
    faces: Rows,
    tracks: Sequence[int],
    figures: Figures,
    course: Course,
    rest: Baseline | None,
    timetable: Timetable,
    still: bool,
) -> Person:
    rows = course.rows
    return Person(
        **dict(figures),
        person=person,
        tracks=sorted(tracks),
        still=still,
        baseline=Rest(source=rest.source, span_s=rest.span_s) if rest else None,
        episodes=[
            each.model_copy(update=timetable.label(each.start_s, each.state == "painful"))
            for each in course.episodes
        ],
        symmetry=symmetry_of(faces, rows),
        one_sided_s=round(
            rows["shown_s"] @ ((rows["left_out"] != BOTH) & (rows["state"] != UNREAD)), 3
        ),
        wince_times_s=[pain.start_s for pain in course.pains if pain.code in ("wince", "winces")],
        discomfort_spans=[
            (pain.start_s, pain.end_s) for pain in course.pains if pain.code == "discomfort"
        ],
        alerts=[
            each.model_copy(update=timetable.label(each.onset_s, lingers=True))
            if each.kind == "pain"
            else each.model_copy(update=timetable.label(each.time_s))
            for each in course.alerts
        ],
    )


def _group(
    courses: Mapping[int, Course], yaws_deg: Mapping[int, float], duration_s: float
) -> Group:
    """Over time, how many people could be read and what share of them was concentrating."""
    step_s = next((s for s in (1, 2, 5, 10, 30) if duration_s / s <= 240), 60)
    edges_s = np.append(np.arange(0, max(duration_s - 1e-3, 1e-3), step_s), max(duration_s, 1e-3))
    read, engaged = np.zeros((2, len(edges_s) - 1))
    for person, course in courses.items():
        times_s, shown_s = course.rows["time_s"], course.rows["shown_s"]
        counted = course.rows["state"] != UNREAD, concentrates(course.rows, yaws_deg[person])
        for total, rows in zip((read, engaged), counted, strict=True):
            total += np.histogram(times_s, edges_s, weights=shown_s * rows)[0]
    return Group(
        step_s=step_s,
        mean_engagement=round(engaged.sum() / read.sum(), 3) if read.any() else None,
        engagement=[
            round(a / b, 3) if b > 1e-6 else None for a, b in zip(engaged, read, strict=True)
        ],
        people_read=(read / np.diff(edges_s)).round(1).tolist(),
    )
