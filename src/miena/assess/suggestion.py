"""Suggests an exercise's next intensity, from the sessions in which it was done."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from pydantic import BaseModel

from miena.assess.summary import Intensity, Verdict
from miena.tables.intensity import rank_of, ranked

Advice = Literal["progress", "hold", "reduce", "not_enough_seen"]

HARD_WORK = 0.5  # Straining for this share of an exercise leaves no room for more.


class Attempt(BaseModel, frozen=True):
    """One exercise at one intensity, in one session."""

    exercise: str
    intensity: Intensity
    verdict: Verdict
    why: str = ""
    own_rating: int | None = None
    peak_pain_index: float | None = None
    strain: float | None = None  # A share of the readable time.

    @property
    def hurt(self) -> bool:
        return self.verdict == "pain" or bool(self.own_rating)


class Visit(NamedTuple):
    """A session, as far as a suggestion needs it."""

    session: int
    started_at: str
    attempts: Sequence[Attempt]
    verdict: Verdict = "no_pain"
    own_rating: int | None = None
    fatigued: bool = False
    has_evidence: bool = True  # Without it, "no pain" was said by laxer rules.
    hinted: bool = False  # Something in it may have been pain, as a wince or another person's.

    def of(self, exercise: str) -> list[Attempt]:
        return [each for each in self.attempts if each.exercise.casefold() == exercise.casefold()]


class Suggestion(NamedTuple):
    advice: Advice
    code: str  # The step of the rule that decided.
    visit: Visit  # The session that this step rests on.
    attempt: Attempt  # Of the exercise's last session: the one to go up from, stay at or go below.


def suggest(exercise: str, visits: Sequence[Visit]) -> Suggestion:
    """The first step that applies decides. `visits` are all the patient's, the oldest first."""
    done = [visit for visit in visits if visit.of(exercise)]
    last, before = done[-1], done[-2] if len(done) > 1 else None
    attempts = sorted(last.of(exercise), key=lambda each: rank_of(each.intensity))
    hardest = attempts[-1]

    if hurt := [each for each in attempts if each.hurt]:
        return Suggestion("reduce", "pain", last, hurt[0])
    if unsure := [each for each in attempts if each.verdict != "no_pain"]:
        return Suggestion("not_enough_seen", "cannot_tell", last, unsure[0])
    if not last.has_evidence:
        return Suggestion("not_enough_seen", "no_evidence", last, hardest)
    for visit in reversed(visits[visits.index(before or last) :]):
        if visit.own_rating:
            return Suggestion("hold", "own_rating", visit, hardest)
        if visit.verdict == "pain":
            return Suggestion("hold", "recent_pain", visit, hardest)
        if visit.hinted:
            return Suggestion("hold", "recent_hint", visit, hardest)
    if last.fatigued:
        return Suggestion("hold", "fatigue", last, hardest)
    if any((each.strain or 0) >= HARD_WORK for each in attempts):
        return Suggestion("hold", "strain", last, hardest)
    if not before or not _bears_out(before, exercise, attempts):
        return Suggestion("hold", "only_once", last, hardest)
    return Suggestion("progress", "twice", before, hardest)


def _bears_out(visit: Visit, exercise: str, attempts: Sequence[Attempt]) -> bool:
    """Whether this visit too was without pain, and at no lower an intensity."""
    earlier = visit.of(exercise)
    return (
        visit.has_evidence
        and all(each.verdict == "no_pain" and not each.hurt for each in earlier)
        and all(any(_at_least(e.intensity, a.intensity) for e in earlier) for a in attempts)
    )


def _at_least(one: Intensity, other: Intensity) -> bool:
    if one is None or other is None:
        return one == other
    return bool(ranked({one, other})) and rank_of(one) >= rank_of(other)
