"""Reads a finished session of the first release, which has its results but no evidence.

It cannot be reassessed. Own ratings, answers to alerts and a note are laid over its results.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from miena.assess.exercises import tolerated
from miena.assess.findings import TONES
from miena.assess.suggestion import Attempt
from miena.assess.summary import Level, Reason, Verdict
from miena.assess.verdict import PAIN_FREE
from miena.evidence.annotations import Annotations
from miena.text.figures import counted

Row = dict[str, Any]

OPEN_TO_CHANGE = {"ratings", "answers", "note"}
_VERDICTS: dict[bool | None, Verdict] = {free: verdict for verdict, free in PAIN_FREE.items()}
_CALM_FINDING = re.compile(rb'<li class="fine">[^\n]*(?:No pain was seen|without pain)[^\n]*</li>')
_TOPICS = {"Fatigue": "fatigue", "Mood": "low_mood"}
_ALL_REJECTED = "Every pain alert was rejected, but without the evidence pain cannot be ruled out."


def said_in(marks: Sequence[Row], alerts: Sequence[Row]) -> Annotations:
    """What that release kept of the ratings and the answers."""
    said = Annotations()
    for mark in marks:
        if mark["rating"] is not None:
            said = said.rating(mark["time_s"], mark["rating"])
    for alert in alerts:
        if alert["response"]:
            said = said.answering(alert["kind"], alert["time_s"], alert["response"])
    return said


def with_options(said: Annotations, summary: Row) -> Annotations:
    """All that was said of a recording, so that analysing it again loses nothing."""
    options = summary["options"]
    exercises = (
        {"start_s": start_s, "end_s": end_s}
        | {"exercise": level["exercise"], "intensity": level["intensity"]}
        for level in summary.get("exercises", [])
        for start_s, end_s in level["bouts"]
    )
    return said.changed(
        people=options["people"],
        rest=options["rest"],
        affected_side=options["affected_side"],
        exercises=sorted(exercises, key=lambda each: each["start_s"]),
    )


def amended(row: Row, summary: Row, said: Annotations) -> Row:
    """The figures that it lacks, and those that ratings and rejections overrule."""
    rejected = [each for each in said.answers if each.response == "rejected"]
    standing, struck = _episodes(summary, [a.time_s for a in rejected if a.kind == "pain"])
    attempts = [
        _attempt(level, summary, said, standing, struck) for level in summary.get("exercises", [])
    ]
    rating = max((each.rating for each in said.ratings), default=None)
    figures: Row = {
        "own_rating": rating,
        "verdict": _VERDICTS[row.get("pain_free")],
        "exercises": [each.model_dump() for each in attempts],
        "tolerated": tolerated(list(map(_level, attempts)))[0],
    }
    for key, count in Counter(f"{each.kind}_alerts" for each in rejected).items():
        figures[key] = max(0, row.get(key, 0) - count)
    if struck:
        worst = max(standing, key=lambda each: each["peak_pain_index"], default={})
        figures |= {
            "pain_episodes": len(standing),
            "peak_pain_index": worst.get("peak_pain_index"),
            "pain_grade": worst.get("grade"),
        }
        if standing:
            left = f"{counted(len(standing), 'episode')} of pain, besides {len(struck)} rejected."
            figures |= _concluded("pain", left)
        else:
            figures |= _concluded("cannot_tell", _ALL_REJECTED)
    if rating and figures["verdict"] != "pain":
        figures |= _concluded("pain", _rated(rating))
    return figures


def findings(row: Row, stored: Sequence[Row], said: Annotations) -> list[Row]:
    found, rating = [row["finding"]], row["own_rating"]
    if rating is not None and row["finding"]["text"] != _rated(rating):
        tone = TONES["pain" if rating else "no_pain"]
        found.append({"topic": "Own rating", "tone": tone, "text": _rated(rating)})
    replaced = {"Pain", "Own rating", *(each["exercise"] for each in row["exercises"])}
    for each in stored:
        kind = _TOPICS.get(each["topic"])
        if count := sum(a.kind == kind and a.response == "rejected" for a in said.answers):
            left = row.get(f"{kind}_alerts", 0)
            text = f"{counted(left, 'alert')}, besides {count} rejected."
            found.append(each | {"tone": each["tone"] if left else "fine", "text": text})
        elif each["topic"] not in replaced:
            found.append(each)
    return found


def report(row: Row, stored: bytes) -> bytes:
    """It cannot be made again. With a rating above 0, no line of it may stand as "no pain"."""
    warnings = []
    if row["own_rating"]:
        stored = _CALM_FINDING.sub(b"", stored)
        warnings.append(
            f"<b>{_rated(row['own_rating'])}</b> This report reads only the face, so "
            '"none seen" and the intensities in it do not rule pain out.'
        )
    if row["rejected"]:
        warnings.append(
            f"<b>This report still counts {counted(row['rejected'], 'alert')} "
            "that a therapist rejected.</b>"
        )
    added = "".join(f'<p class="warning">{warning}</p>' for warning in warnings)
    return stored.replace(b"</header>", b"</header>" + added.encode(), 1)


def _rated(rating: int) -> str:
    return f"The patient rated pain {rating} of 10."


def _concluded(verdict: Verdict, why: str) -> Row:
    finding = {"topic": "Pain", "tone": TONES[verdict], "text": why}
    return {"verdict": verdict, "pain_free": PAIN_FREE[verdict], "why": why, "finding": finding}


def _episodes(summary: Row, rejected_s: Sequence[float]) -> tuple[list[Row], list[Row]]:
    """The patient's episodes of pain: those that stand, and those whose alert was rejected."""
    painful = [
        episode
        for person in summary["people"]
        if person["person"] == summary["patient"]
        for episode in person["episodes"]
        if episode["state"] == "painful"
    ]
    struck = [e for e in painful if any(e["start_s"] <= s <= e["end_s"] for s in rejected_s)]
    return [each for each in painful if each not in struck], struck


def _attempt(
    level: Row, summary: Row, said: Annotations, standing: Sequence[Row], struck: Sequence[Row]
) -> Attempt:
    """A rating belongs to the exercise that began last before it."""

    def within(episodes: Sequence[Row]) -> list[float]:
        return [
            each["peak_pain_index"]
            for each in episodes
            if any(each["start_s"] < end_s and at_s < each["end_s"] for at_s, end_s in bouts)
        ]

    starts_s = [bout[0] for each in summary["exercises"] for bout in each["bouts"]]
    bouts, readable_s = level["bouts"], level["readable_s"]
    own_s = {bout[0] for bout in bouts}
    ratings = [
        each.rating
        for each in said.ratings
        if max((s for s in starts_s if s <= each.time_s), default=None) in own_s
    ]
    verdict, peak = _VERDICTS[level["pain_free"]], level["peak_pain_index"]
    if within(struck):
        peak = max(within(standing), default=None)
        verdict = "cannot_tell" if peak is None else "pain"
    return Attempt(
        exercise=level["exercise"],
        intensity=level["intensity"],
        verdict="pain" if any(ratings) else verdict,
        own_rating=max(ratings, default=None),
        peak_pain_index=peak,
        strain=level["seconds_by_state"]["strained"] / readable_s if readable_s else None,
    )


def _level(attempt: Attempt) -> Level:
    """As much of one as decides what was tolerated."""
    return Level.model_construct(
        exercise=attempt.exercise,
        intensity=attempt.intensity,
        verdict=attempt.verdict,
        pain_free=PAIN_FREE[attempt.verdict],
        reasons=[Reason(code="episode")] if attempt.hurt else [],
    )
