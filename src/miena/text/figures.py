"""Small pieces of a sentence."""

from miena.assess.suggestion import Attempt
from miena.assess.summary import Alert, Episode, Level


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"


def exercise_in_words(placed: Alert | Episode | Level | Attempt) -> str:
    if placed.intensity is None:
        return placed.exercise or ""
    return f"{placed.exercise} at intensity {placed.intensity}"
