"""What an assessment concludes. It holds codes and figures; `miena.text` has the words.

A field that was never set is left out of `summary.json`.
"""

from typing import Any, Literal, Self

from pydantic import BaseModel

from miena import __version__
from miena.assess.settings import Settings
from miena.evidence.annotations import Kind, Rating, Response
from miena.evidence.observations import Recording, Span

FORMAT = 1

Intensity = int | float | str | None
Verdict = Literal["pain", "no_pain", "cannot_tell"]
Tone = Literal["alert", "unknown", "fine"]


class Reason(BaseModel, frozen=True):
    """Something that speaks for pain or against "no pain", or that is worth a warning."""

    code: str
    start_s: float = 0
    end_s: float = 0
    cause: str | None = None
    person: int | None = None
    value: float = 0


class Finding(BaseModel, frozen=True):
    code: str
    tone: Tone
    exercise: str | None = None


class _Placed(BaseModel, frozen=True):
    exercise: str | None = None
    intensity: Intensity = None


class Episode(_Placed, frozen=True):
    state: str
    start_s: float
    end_s: float
    peak_s: float
    units: list[str]
    peak_pain_index: float | None = None
    grade: str | None = None
    added: bool = False  # By a therapist.
    unsure: bool = False  # Some of it is on a face that only may be this person's.


class Alert(_Placed, frozen=True):
    kind: Kind
    code: str
    time_s: float
    onset_s: float
    peak_s: float
    values: dict[str, float]
    response: Response | None = None
    unsure: bool = False  # As of an episode.
    end_s: float | None = None  # The rest are of pain.
    units: list[str] = []
    peak_pain_index: float | None = None
    grade: str | None = None

    @classmethod
    def of(cls, code: str, time_s: float, onset_s: float, **values: float) -> Self:
        kinds: dict[str, Kind] = {"episode": "pain", "winces": "pain", "low_mood": "low_mood"}
        return cls(
            kind=kinds.get(code, "fatigue"),
            code=code,
            time_s=round(time_s, 3),
            onset_s=round(onset_s, 3),
            peak_s=round(time_s, 3),
            values={name: round(value, 3) for name, value in values.items()},
        )


class Figures(BaseModel, frozen=True):
    """Of a person or an exercise. Shares are of the readable time, and None without any."""

    verdict: Verdict
    reasons: list[Reason]
    pain_free: bool | None
    pain_episodes: int
    winces: int
    peak_pain_index: float | None
    pain_grade: str | None
    own_rating: int | None  # The highest.
    seen_s: float
    readable_s: float
    unread_s: float
    readable_share: float
    seconds_by_state: dict[str, float]
    share_by_state: dict[str, float | None]
    seconds_by_problem: dict[str, float]
    share_by_problem: dict[str, float]  # Of all the time.
    mean_pain_index: float | None
    perclos: float | None
    motivation: float | None
    concentration: float | None
    low_mood: float | None
    long_closures: int
    yawns: int
    head_drops: int
    discomforts: int = 0  # Those that are not settled.
    seconds_by_pain_level: dict[str, float] = {}


class Rest(BaseModel, frozen=True):
    source: str
    span_s: Span | None


class Movement(BaseModel, frozen=True):
    """Mean strengths, from 0 to 1, of the person's left and right."""

    rest: tuple[float, float] | None
    moving: tuple[float, float] | None


class Symmetry(BaseModel, frozen=True):
    movements: dict[str, Movement]
    asymmetry_at_rest: float | None  # The largest left less right.
    asymmetry_moving: float | None


class Person(Figures, frozen=True):
    person: int
    tracks: list[int]
    still: bool = False  # The face never changed while another did, so it was taken for a picture.
    baseline: Rest | None
    episodes: list[Episode]
    symmetry: Symmetry | None
    one_sided_s: float  # Read from one side alone.
    wince_times_s: list[float]
    discomfort_spans: list[Span] = []  # Including those that a rating of 0 has settled.
    alerts: list[Alert]  # With the rejected ones.

    def standing(self, kind: Kind) -> list[Alert]:
        return [a for a in self.alerts if a.kind == kind and a.response != "rejected"]


class Level(Figures, frozen=True):
    """One exercise at one intensity."""

    exercise: str
    intensity: Intensity
    bouts: list[Span]
    duration_s: float


class Group(BaseModel, frozen=True):
    step_s: int
    mean_engagement: float | None
    engagement: list[float | None]
    people_read: list[float]


class _Summary(BaseModel, frozen=True):
    format: int
    findings: list[Finding]
    notes: list[Reason]  # The warnings.
    source: str | None
    duration_s: float
    patient: int | None
    partial: bool
    stopped_early: bool
    miena_version: str
    model: dict[str, str]
    settings: Settings


class VideoSummary(_Summary, frozen=True):
    kind: Literal["video"]
    started_at: str
    started_at_from: str
    verdict: Verdict
    reasons: list[Reason]
    people: list[Person]
    exercises: list[Level]
    highest_pain_free_intensity: dict[str, Intensity]
    not_tolerated: list[str]  # The exercises that hurt with no pain-free intensity below.
    ratings: list[Rating]
    group: Group | None = None

    @property
    def own(self) -> Person | None:
        return next((each for each in self.people if each.person == self.patient), None)


class Sitter(BaseModel, frozen=True):
    """The largest face of each photo, or the second largest, and so on."""

    person: int
    faces_by_state: dict[str, int]
    seen_s: float
    seconds_by_state: dict[str, float]
    episodes: list[Episode]
    alerts: list[Alert]


class PhotoSummary(_Summary, frozen=True):
    kind: Literal["photos"]
    people: list[Sitter]
    photos: int
    faces: int
    faces_by_state: dict[str, int]
    faces_by_pain_level: dict[str, int] = {}
    count_by_problem: dict[str, int]
    errors: list[str]


Summary = VideoSummary | PhotoSummary


def heading(recording: Recording, settings: Settings) -> dict[str, Any]:
    """The fields that every summary takes over as they are."""
    return {
        "format": FORMAT,
        "source": recording.source,
        "duration_s": round(recording.duration_s, 3),
        "partial": bool(recording.stopped or recording.damaged or recording.cut_off),
        "stopped_early": bool(recording.stopped),
        "miena_version": __version__,
        "model": recording.model.model_dump(include={"name", "version"}),
        "settings": settings,
    }
