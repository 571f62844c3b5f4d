"""What a therapist can say of a session, with times and intensities as they were typed."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, Field, PositiveInt, StringConstraints

from miena.app.options import Options
from miena.errors import DataError, UsageError
from miena.evidence.annotations import Annotations, Exercise, Rating
from miena.expression.labels import Side
from miena.record.uploads import SentTable
from miena.tables.intensity import parse_intensity
from miena.tables.times import clock, parse_seconds

_SLACK_S = 1.0  # Lengths are shown to the second.
_SLIVER_S = 0.1  # Times are shown to this, so less is left over only by rounding.

Time = Annotated[
    float,
    BeforeValidator(lambda time: parse_seconds(time) if isinstance(time, str) else time),
    Field(ge=0, description="Seconds, or text such as 1:30."),
]
Words = Annotated[str, StringConstraints(strip_whitespace=True, max_length=100)]
Place = Annotated[int, Field(ge=0, description="In the annotations' list, from 0.")]


class _Edit(BaseModel, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True):
    version: int | None = None  # The session's, as the editor last saw it.


class _OfStretch(_Edit):
    start: Time
    end: Time

    def span(self, duration_s: float) -> tuple[float, float]:
        _check_within(self.end, duration_s)
        if self.start >= (end_s := min(self.end, duration_s)):
            raise UsageError("It must end after it starts. Correct the times.")
        return self.start, end_s


class ChoosePatient(_Edit):
    edit: Literal["patient"]
    people: Annotated[list[PositiveInt], Field(min_length=1, max_length=100)]
    also: bool = False  # Beside those who were named before.

    def apply(self, said: Annotations, _duration_s: float) -> Annotations:
        if self.also:
            return said.changed(people=sorted({*said.people, *self.people}))
        return said.changed(people=self.people, tracks=())


class SetRest(_OfStretch):
    edit: Literal["rest"]

    def apply(self, said: Annotations, duration_s: float) -> Annotations:
        return said.changed(rest=self.span(duration_s), resting_face=None)


class SetSide(_Edit):
    edit: Literal["side"]
    side: Side | None

    def apply(self, said: Annotations, _duration_s: float) -> Annotations:
        return said.changed(affected_side=self.side)


class PutExercise(_OfStretch):
    """The exercises that it overlaps give way."""

    edit: Literal["exercise"]
    exercise: Annotated[Words, Field(min_length=1)]
    intensity: Words | None = None
    place: Place | None = None  # The one that it replaces.

    def apply(self, said: Annotations, duration_s: float) -> Annotations:
        start_s, end_s = self.span(duration_s)
        name, intensity = " ".join(self.exercise.split()), parse_intensity(self.intensity or "")
        bouts = [Exercise(start_s=start_s, end_s=end_s, exercise=name, intensity=intensity)]
        for other in _without(said.exercises, self.place):
            bouts += _outside(other, start_s, end_s, duration_s)
        return said.changed(exercises=sorted(bouts, key=lambda each: each.start_s))


class PutRating(_Edit):
    edit: Literal["rating"]
    time: Time
    rating: Annotated[int, Field(ge=0, le=10)]
    place: Place | None = None

    def apply(self, said: Annotations, duration_s: float) -> Annotations:
        _check_within(self.time, duration_s)
        own = Rating(time_s=min(self.time, duration_s), rating=self.rating)
        ratings = [*_without(said.ratings, self.place), own]
        return said.changed(ratings=sorted(ratings, key=lambda each: each.time_s))


class PutPain(_OfStretch):
    """An episode that miena missed."""

    edit: Literal["pain"]
    place: Place | None = None

    def apply(self, said: Annotations, duration_s: float) -> Annotations:
        return said.changed(
            added=sorted({*_without(said.added, self.place), self.span(duration_s)})
        )


class Dismiss(_OfStretch):
    """A wince or discomfort of the patient's that was not pain."""

    edit: Literal["dismiss"]

    def apply(self, said: Annotations, duration_s: float) -> Annotations:
        interval = self.span(duration_s)
        return said.changed(
            dismissed=sorted({*said.dismissed, interval}),
            dismissed_tracks=[entry for entry in said.dismissed_tracks if entry[0] != interval],
        )


class Remove(_Edit):
    edit: Literal["remove"]
    what: Literal["exercises", "ratings", "added", "dismissed", "rest"]
    place: Place = 0

    def apply(self, said: Annotations, _duration_s: float) -> Annotations:
        if self.what == "rest":
            return said.changed(rest=None, resting_face=None)
        return said.changed(**{self.what: _without(getattr(said, self.what), self.place)})


class WriteNote(_Edit):
    edit: Literal["note"]
    note: Annotated[str, StringConstraints(strip_whitespace=True, max_length=5000)]

    def apply(self, said: Annotations, _duration_s: float) -> Annotations:
        return said.changed(note=self.note)


Edit = (
    ChoosePatient
    | SetRest
    | SetSide
    | PutExercise
    | PutRating
    | PutPain
    | Dismiss
    | Remove
    | WriteNote
)


def exercises_in(table: SentTable, files: Mapping[Path, float], folder: Path) -> Annotations:
    """What an uploaded table says of a recording, given when each of its files starts.

    It is read from a file in `folder`.
    """
    name = table.name
    with tempfile.NamedTemporaryFile(dir=folder, delete_on_close=False) as file:
        file.write(table.content)
        file.close()
        path = Path(file.name)

        def renamed(text: str) -> str:
            return text.replace(str(path), name).replace(path.name, name)

        try:
            said = Options(exercises=path, offset_s=table.offset_s).over(Annotations(), files)
        except DataError as error:
            raise DataError(renamed(str(error))) from error
    if not said.exercises:
        first = next(iter(files)).name
        raise DataError(f"Cannot use {name}: no row names {first}. Check the recordings' names.")
    return said.changed(exercise_table=name, table_warnings=list(map(renamed, said.table_warnings)))


def _check_within(time_s: float, duration_s: float) -> None:
    if time_s > duration_s + _SLACK_S:
        raise UsageError(
            f"{clock(time_s)} is after the session's end at {clock(duration_s)}. Correct the time."
        )


def _without[Item](items: Sequence[Item], place: int | None) -> list[Item]:
    if place is not None and place >= len(items):
        raise UsageError("That entry is not there any more. Reload the page.")
    return [item for at, item in enumerate(items) if at != place]


def _outside(bout: Exercise, start_s: float, end_s: float, duration_s: float) -> Iterator[Exercise]:
    until_s = duration_s if bout.end_s is None else bout.end_s
    if until_s <= start_s or end_s <= bout.start_s:
        yield bout
        return
    if start_s - bout.start_s >= _SLIVER_S:
        yield bout.model_copy(update={"end_s": start_s})
    if until_s - end_s >= _SLIVER_S:
        yield bout.model_copy(update={"start_s": end_s})
