"""The choices of one analysis, checked before any work starts."""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from miena.assess.settings import Settings
from miena.errors import UsageError
from miena.evidence.annotations import Annotations
from miena.report.result import View
from miena.tables.exercises import read_exercise_table
from miena.tables.times import parse_span
from miena.toml import read_toml

PathLike = str | os.PathLike[str]
Progress = Callable[[float], None]  # Takes the share that is done, from 0 to 1.


@dataclass(frozen=True, slots=True)
class Options:
    """How to treat one recording or set of photos. The Python API's keywords have these names."""

    rest: tuple[float, float] | None = None
    people: tuple[int, ...] = ()  # Numbers that all mean the patient.
    exercises: Path | None = None
    offset_s: float = 0.0
    fps: float | None = None
    cropped: bool = False
    everyone: bool = False
    pictures: bool = True

    def __post_init__(self) -> None:
        if self.rest and not 0 <= self.rest[0] < self.rest[1] < math.inf:
            raise UsageError("The rest must end after it starts, as in --rest 0:5.")
        if any(person < 1 for person in self.people):
            raise UsageError("People are numbered from 1. Take the number from the report.")
        if self.fps is not None and not 0 < self.fps < math.inf:
            raise UsageError("--fps must be a number above 0. Leave it out for every frame.")
        if not math.isfinite(self.offset_s) or (self.offset_s and not self.exercises):
            raise UsageError("--offset is seconds by which to shift --exercises. Give both.")

    @property
    def view(self) -> View:
        return View(self.everyone, self.pictures)

    def over(self, said: Annotations, files: Mapping[Path, float]) -> Annotations:
        """The annotations with what these options say in place of what they held.

        `files` are the recording's, with the second at which each starts.
        """
        if self.rest:
            said = said.changed(rest=self.rest, resting_face=None)
        if self.people:
            said = said.changed(people=self.people, tracks=())
        if self.exercises:
            table = read_exercise_table(self.exercises, self.offset_s)
            said = said.changed(
                exercises=[bout._asdict() for bout in table.bouts(files)],
                table_warnings=table.warnings_for(files),
                exercise_table=str(self.exercises),
                offset_s=self.offset_s,
            )
        return said


def to_span(rest: str | tuple[float, float] | None) -> tuple[float, float] | None:
    try:
        return parse_span(rest) if isinstance(rest, str) else rest
    except ValueError as error:
        raise UsageError(f"Cannot use the rest: {error}.") from error


def to_people(person: int | Sequence[int] | None) -> tuple[int, ...]:
    return (person,) if isinstance(person, int) else tuple(person or ())


def to_settings(settings: Settings | PathLike | None) -> Settings:
    if isinstance(settings, Settings):
        return settings
    return Settings() if settings is None else read_toml(Path(settings), Settings)
