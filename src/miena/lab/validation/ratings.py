"""What raters said of a recording, and so which of its time is pain, painless or unrated."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, Self

from miena.evidence.observations import Span
from miena.expression.labels import means_pain
from miena.intervals import merge_intervals, subtract_intervals

type Gaps = Literal["painless", "unrated"]  # The time that no mark covers.

TOLERANCE_S = 1.0  # A brief mark is taken to reach this far each way from its middle.
_GRADES = {"none": 0, "slight": 1, "mild": 1, "moderate": 2, "severe": 3}
_ANSWERS = {"yes": True, "true": True, "present": True}
_ANSWERS |= {"no": False, "false": False, "absent": False}
_BLANKS = ("", "-", "?", "na", "n/a", "nan", "unrated", "unknown", "unsure", "not visible")
_NUMBER = re.compile(r"(\d{1,6}(?:[.,]\d+)?)(?: ?/ ?10+)?")


class Meaning(NamedTuple):
    kind: Literal["pain", "no pain", "unrated", "other"]  # `other` is some other behaviour.
    grade: float | None = None


class Mark(NamedTuple):
    """One row or annotation. A moment starts and ends at once."""

    start_s: float
    end_s: float
    meaning: Meaning
    place: str = ""  # Where it was written.
    label: str = ""
    person: str = ""


class Marked(NamedTuple):
    """The marks that one file gives one recording."""

    file: Path
    recording: str  # As that file names it. Empty if it names none.
    marks: list[Mark]


def rating_in(text: str) -> Meaning | None:
    """Of a number, a grade in words, or a yes or no. None for any other text."""
    text = text.strip().casefold()
    if text in _BLANKS:
        return Meaning("unrated")
    number = _NUMBER.fullmatch(text)
    grade = float(number[1].replace(",", ".")) if number else _GRADES.get(text)
    hurts = _ANSWERS.get(text, means_pain(text)) if grade is None else grade > 0
    return None if hurts is None else Meaning("pain" if hurts else "no pain", grade)


def label_in(text: str, pain_labels: Collection[str]) -> Meaning:
    """Of a behaviour's name. `pain_labels` mean pain too."""
    hurts = text.strip().casefold() in map(str.casefold, pain_labels) or means_pain(text)
    return Meaning("other" if hurts is None else "pain" if hurts else "no pain")


@dataclass(frozen=True, slots=True)
class Rated:
    """Spans are in time order, and none overlaps another."""

    pain: list[Span]
    painless: list[Span]
    graded: list[tuple[float, float, float]]  # Start, end and grade.
    gaps: Gaps

    @classmethod
    def of(cls, marks: Sequence[Mark], duration_s: float, gaps: Gaps | None) -> Self:
        """A list of pain's episodes covers its recording. Rated stretches cover only themselves."""

        def spans(kind: str) -> list[Span]:
            own = (mark for mark in marks if mark.meaning.kind == kind)
            clipped = ((min(m.start_s, duration_s), min(m.end_s, duration_s)) for m in own)
            return merge_intervals(clipped, max_gap_s=1e-3)

        pain, calm = spans("pain"), spans("no pain")
        graded = [
            (m.start_s, m.end_s, m.meaning.grade) for m in marks if m.meaning.grade is not None
        ]
        gaps = gaps or ("unrated" if calm or graded else "painless")
        if gaps == "painless":
            calm = subtract_intervals([(0, duration_s)], spans("unrated"))
        return cls(pain, subtract_intervals(calm, map(reach, pain)), graded, gaps)

    def seconds(self, duration_s: float) -> float:
        return shared_s(merge_intervals([*map(reach, self.pain), *self.painless]), (0, duration_s))


def reach(span: Span) -> Span:
    middle_s = sum(span) / 2
    return min(span[0], middle_s - TOLERANCE_S), max(span[1], middle_s + TOLERANCE_S)


def shared_s(spans: Iterable[Span], other: Span) -> float:
    return sum(max(0, min(end_s, other[1]) - max(start_s, other[0])) for start_s, end_s in spans)
