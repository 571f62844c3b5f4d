"""What a therapist taps at a station, which may arrive late and out of order."""

from collections.abc import Iterable
from typing import NamedTuple

from miena.evidence.annotations import Annotations
from miena.tables.intensity import parse_intensity

_COMPLETED_WITHIN_S = 30.0  # An exercise and an intensity that come so close belong together.
_UNNAMED = "Exercise"  # What the page marks when an intensity is tapped first.


class Mark(NamedTuple):
    time_s: float
    exercise: str | None  # Starts here. The empty text is a pause.
    intensity: str | None
    rating: int | None


def exercises_in(marks: Iterable[Mark]) -> list[Mark]:
    """In time order. An exercise and its intensity are one mark, whichever came first."""
    found: list[Mark] = []
    for mark in sorted(marks, key=lambda mark: mark.time_s):
        if found and (whole := _completed(found[-1], mark)):
            found[-1] = whole
        elif mark.exercise is not None:
            found.append(mark)
    return found


def marked(said: Annotations, marks: list[Mark]) -> Annotations:
    """With the exercises and ratings of these marks, and no others."""
    ratings = sorted((mark.time_s, mark.rating) for mark in marks if mark.rating is not None)
    said = said.changed(exercises=(), ratings=[{"time_s": at, "rating": n} for at, n in ratings])
    for time_s, exercise, intensity, _ in exercises_in(marks):
        said = said.marking(time_s, exercise or "", parse_intensity(intensity or ""))
    return said


def _completed(before: Mark, mark: Mark) -> Mark | None:
    if not mark.exercise or mark.time_s - before.time_s > _COMPLETED_WITHIN_S:
        return None
    if mark.exercise == before.exercise and before.intensity is None:
        return before._replace(intensity=mark.intensity)
    if before.exercise == _UNNAMED and mark.intensity is None:
        return before._replace(exercise=mark.exercise)
    return None
