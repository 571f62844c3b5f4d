"""What people said about a session. It names times and tracks, so it outlives any setting."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, Field, PositiveInt, model_validator

from miena.evidence.observations import Span
from miena.expression.labels import Side

FORMAT = 1
_SHORTEST_MARK_S = 1.0  # An exercise that is replaced sooner was a slip of the finger.

Kind = Literal["pain", "fatigue", "low_mood"]
Response = Literal["acknowledged", "confirmed", "rejected"]


def _in_order(span: Span) -> Span:
    if not 0 <= span[0] < span[1]:
        raise ValueError("it must end after it starts")
    return span


Stretch = Annotated[Span, AfterValidator(_in_order)]


class _Said(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    pass


class RestingFace(_Said, frozen=True):
    """The model's outputs for a rest from outside the recording."""

    source: Literal["photo", "rest"]
    logits: tuple[tuple[float, ...], ...]  # With no side, the left, and the right affected.
    yaw_deg: float = 0
    pitch_deg: float = 0
    mouth_width: float | None = None
    tracks: tuple[PositiveInt, ...] = ()  # Of the face that a station recorded it from.
    from_s: float = 0  # It was recorded during the session, and applies from this time.


class Exercise(_Said, frozen=True):
    start_s: float
    end_s: float | None  # None: until the session ends.
    exercise: Annotated[str, Field(min_length=1)]
    intensity: int | float | str | None = None


class Rating(_Said, frozen=True):
    time_s: Annotated[float, Field(ge=0)]
    rating: Annotated[int, Field(ge=0, le=10)]


class Answer(_Said, frozen=True):
    """To the alert of this kind that covers this time."""

    kind: Kind
    time_s: float
    response: Response
    track: PositiveInt | None = None  # Of the face that raised the alert. None: the patient's.


class Annotations(_Said, frozen=True):
    format: int = FORMAT
    people: tuple[PositiveInt, ...] = ()  # The patient, by the report's numbers,
    tracks: tuple[PositiveInt, ...] = ()  # or by any of their tracks.
    rest: Stretch | None = None
    resting_face: RestingFace | None = None
    earlier_resting_faces: tuple[RestingFace, ...] = ()  # Those that `resting_face` succeeded.
    affected_side: Side | None = None
    exercises: tuple[Exercise, ...] = ()  # In time order.
    exercise_table: str | None = None  # Where they came from, and how far they were shifted.
    offset_s: float = 0.0
    table_warnings: tuple[str, ...] = ()  # What was passed over in it.
    ratings: tuple[Rating, ...] = ()  # The patient's own.
    answers: tuple[Answer, ...] = ()  # The last one to an alert holds.
    added: tuple[Stretch, ...] = ()  # Pain that miena missed.
    dismissed: tuple[Stretch, ...] = ()  # Lone winces and discomfort that were not pain.
    dismissed_tracks: tuple[tuple[Stretch, PositiveInt], ...] = ()  # The face that each is about.
    note: str = ""

    @model_validator(mode="after")
    def _can_be_assessed(self) -> Self:
        if self.format > FORMAT:
            raise ValueError("a newer miena wrote it")
        if self.rest and self.resting_face:
            raise ValueError("give the resting face as a span of time or as a photo, not both")
        free_s = -float("inf")
        for each in self.exercises:
            end_s = float("inf") if each.end_s is None else each.end_s
            if not free_s - 1e-6 <= each.start_s < end_s:
                raise ValueError(f"{each.exercise} must follow the exercise before, and then end")
            free_s = end_s
        return self

    @property
    def resting_faces(self) -> tuple[RestingFace, ...]:
        """In time order. Earlier ones count only before a `resting_face` with a `from_s`."""
        if not self.resting_face:
            return ()
        earlier = self.earlier_resting_faces if self.resting_face.from_s else ()
        return *earlier, self.resting_face

    @property
    def has_unbound_responses(self) -> bool:
        """Whether a response has no track, and so is about whoever the patient is."""
        bound_intervals = dict(self.dismissed_tracks)
        return any(answer.track is None for answer in self.answers) or any(
            interval not in bound_intervals for interval in self.dismissed
        )

    def changed(self, **changes: object) -> Self:
        return self.model_validate(dict(self) | changes)

    def marking(self, time_s: float, exercise: str, intensity: float | str | None) -> Self:
        """With the running exercise ended, and this one begun. The empty name is a pause."""
        done = list(self.exercises)
        if done and done[-1].end_s is None:
            running = done.pop()
            if time_s - running.start_s >= _SHORTEST_MARK_S:
                done.append(running.model_copy(update={"end_s": time_s}))
        if name := " ".join(exercise.split()):
            done.append(Exercise(start_s=time_s, end_s=None, exercise=name, intensity=intensity))
        return self.changed(exercises=done)

    def rating(self, time_s: float, rating: int) -> Self:
        return self.changed(ratings=[*self.ratings, {"time_s": time_s, "rating": rating}])

    def answering(
        self, kind: Kind, time_s: float, response: Response, track: int | None = None
    ) -> Self:
        """Return these annotations with a response to the alert of `track` at `time_s`."""
        others = [
            answer
            for answer in self.answers
            if (answer.kind, answer.time_s, answer.track) != (kind, time_s, track)
        ]
        answer = Answer(kind=kind, time_s=time_s, response=response, track=track)
        return self.changed(answers=[*others, answer])
