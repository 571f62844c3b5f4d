"""What the review page shows of a session, all of it from the stored results."""

import json
import re
from datetime import datetime
from typing import Any, NamedTuple

from markupsafe import Markup

from miena.assess.course import is_covered
from miena.assess.settings import Settings
from miena.assess.summary import Alert, Level, Person, VideoSummary
from miena.assess.verdict import DOUBTS
from miena.evidence.annotations import Annotations
from miena.record.progress import visit_of
from miena.record.sessions import Row, Sessions
from miena.report.pictures import Shot, portrait_of, shot_of, shots_in
from miena.text.figures import exercise_in_words
from miena.text.reasons import reasons_in_words

_MOST_ALERTS = 300
_TIMELINE = re.compile(r"<svg [^>]*aria-label=\"Timeline.*?</svg>", re.DOTALL)


class Raised(NamedTuple):
    row: Row
    alert: Alert | None = None  # Only with evidence.
    shot: Shot | None = None


class Face(NamedTuple):
    person: Person
    place: Row
    shot: Shot | None


def files_of(row: Row) -> list[tuple[str, float]]:
    """The name of each of a recording's files, and the second at which it starts."""
    return row.get("joined") or [(row["source"], 0.0)]


def review_of(sessions: Sessions, row: Row) -> dict[str, Any]:
    report = sessions.result(number := row["id"], "report")
    drawn = _TIMELINE.search(report.decode())
    alerts = sessions.alerts(number)[:_MOST_ALERTS]
    findings, warnings = sessions.findings(row)
    attempts, said = visit_of(row).attempts, sessions.annotations(number)
    shown = {
        "findings": findings,
        "warnings": warnings,
        "timeline": Markup(drawn[0] if drawn else ""),
        "local_time": f"{datetime.fromisoformat(row['started_at']).astimezone():%Y-%m-%dT%H:%M}",
        "files": files_of(row),
        "copies": sessions.copies(number),
        "alerts": [Raised(each) for each in alerts],
        "unjudged": sum(each["response"] in (None, "acknowledged") for each in alerts),
        "doubts": [],
        "faces": [],
        "attempts": [(each, []) for each in attempts],
        "said": said,
    }
    if not row["reassessable"]:
        return shown
    content, shots = json.loads(sessions.result(number, "summary")), shots_in(report)
    summary = VideoSummary(**content | {"settings": Settings.stored(content["settings"])})
    people = {person.person: person for person in summary.people}
    if own := summary.own:
        shown["alerts"] = [
            Raised(each, alert, shot_of(alert, own, shots))
            for each, alert in zip(alerts, own.alerts, strict=False)
        ]
        doubts = [r for r in own.reasons if r.code in DOUBTS and not is_covered(r, said.added)]
        shown["doubts"] = doubts[:_MOST_ALERTS]
    faces = [
        Face(person, place, portrait_of(person, shots))
        for place in sorted(sessions.places(number), key=lambda place: place["person"])
        if (person := people.get(place["person"]))
    ]
    bouts = [_bouts(level, said) for level in summary.exercises]
    return shown | {
        "summary": summary,
        "attempts": list(zip(attempts, bouts, strict=True)),
        "faces": faces,
        "scene": _around([face.place["box"] for face in faces]),
    }


def list_changed_verdicts(row: Row, summary: VideoSummary | None) -> list[tuple[str, str, str]]:
    """Return the subject, verdict and reasons wherever `summary` differs from the stored `row`."""
    if summary is None:
        return []
    changed = []
    if summary.verdict != row["verdict"]:
        changed.append(("The session", str(summary.verdict), reasons_in_words(summary.reasons)))
    for attempt, level in zip(visit_of(row).attempts, summary.exercises, strict=False):
        if level.verdict != attempt.verdict:
            changed.append(
                (exercise_in_words(level), level.verdict, reasons_in_words(level.reasons))
            )
    return changed


def _bouts(level: Level, said: Annotations) -> list[tuple[int, float, float]]:
    """Each with its place among the annotations."""
    places = {round(each.start_s, 3): place for place, each in enumerate(said.exercises)}
    return [(places[start_s], start_s, end_s) for start_s, end_s in level.bouts]


def _around(boxes: list[list[int]]) -> tuple[float, float, float, float]:
    """A box that holds all these, with a margin."""
    left, top, right, bottom = (
        edge((box[axis] + reach * box[axis + 2] for box in boxes), default=0)
        for edge, reach in ((min, -0.3), (max, 1.3))
        for axis in (0, 1)
    )
    return left, top, right - left, bottom - top
