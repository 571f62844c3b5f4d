"""What the pictures showed. Nothing here says who the patient is, or could redraw a face."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from miena.expression.card import OperatingPoints
from miena.expression.logits import EXPRESSION

FORMAT = 2

type Rows = NDArray[np.void]
type Span = tuple[float, float]  # Start and end, in seconds.

# Why a face cannot be read. Rows hold a place in this list, so it is only ever appended to.
PROBLEMS = (
    *(None, "cut_off", "too_small", "turned", "backlight", "dark"),
    *("mask", "glare", "blur", "covered", "brief", "frozen"),
)
PROBLEM = {name: place for place, name in enumerate(PROBLEMS)}

# Values are rounded to these steps as they are observed, so a stored run equals a fresh one.
LOGIT_STEP, SIDE_STEP = 1 / 32, 1 / 8

FRONTAL_DEG = 20  # Further round, one side no longer mirrors the other, so sides are not read.

FRAME = np.dtype(
    [
        ("number", "<i4"),  # Rising. Of photos, the place in `Recording.photos`.
        ("time_s", "<f8"),
        ("changed", "?"),  # Whether the picture differs from the one before.
    ]
)
# How unlike two tracks look. A later row for the same pair takes the place of an earlier one.
PAIR = np.dtype([("track", "<i4"), ("other", "<i4"), ("distance", "<f2")])


@cache
def face_type(expressions: int) -> np.dtype[np.void]:
    outputs = EXPRESSION.start + expressions
    return np.dtype(
        [
            ("frame", "<i4"),  # Its number.
            ("track", "<i4"),  # An unbroken run of one face. In a photo, from the largest face.
            ("box", "<i4", 4),  # x, y, width and height.
            ("side_px", "<f2"),  # Real pixels along the crop's side.
            ("yaw_deg", "<f2"),  # NaN in a photo that was already cropped, as is the pitch.
            ("pitch_deg", "<f2"),
            ("problem", "u1"),  # Only one that no setting decides: of framing, or of light.
            ("second_opinion", "?"),  # Whether the larger model had a part in the logits.
            ("logits", "<f2", outputs),
            # What the logits gain, in `SIDE_STEP`s, with the left or the right side mirrored over.
            ("sides", "i1", (2, outputs)),
            ("changed", "?"),  # Whether the face's own pixels are a new image.
            ("mouth_width", "<f2"),  # Over the distance between the outer eye corners, or NaN.
        ]
    )


class Chunk(NamedTuple):
    """Frames in a row, their faces in the same order, and what was learned of the tracks."""

    frames: Rows
    faces: Rows
    pairs: Rows


class Model(BaseModel, frozen=True):
    """As much of the model's card as it takes to understand its outputs."""

    name: str
    version: str
    expressions: tuple[str, ...]
    points: OperatingPoints = OperatingPoints()
    pain: tuple[str, ...] = ()  # Expressions that decide pain, in place of the painful state.
    borrows_pain: bool = False  # No output means pain, so the built-in model's was observed.


class Recording(BaseModel, frozen=True):
    format: int = FORMAT
    kind: Literal["video", "photos"] = "video"
    model: Model
    source: str | None = None
    joined: tuple[tuple[str, float], ...] = ()  # With several files: each, and its start.
    sha256: str | None = None
    started_at: str | None = None  # ISO 8601
    started_at_from: str | None = None  # "recording", "file time", or a live session's "clock"
    duration_s: float = 0.0
    size_px: tuple[int, int] | None = None
    fps: float | None = None  # At most so many frames a second were read.
    rate_is_assumed: bool = False  # The file holds no times.
    time_scale: float = 1.0  # Real seconds for each second of the file: above 1 in a time-lapse.
    guessed_tracks: tuple[int, ...] = ()  # The face that a station framed, which nobody confirmed.
    damaged: tuple[Span, ...] = ()
    cut_off: bool = False
    stopped: str | None = None  # What ended the reading early.
    cropped: bool = False
    photos: tuple[str, ...] = ()
    errors: tuple[str, ...] = ()  # Of the photos that could not be read.

    def files(self, first: Path) -> dict[Path, float]:
        """When each of its files starts. `first` stands for a lone one."""
        return {Path(file): start_s for file, start_s in self.joined} or {first: 0.0}


@dataclass(frozen=True, slots=True, eq=False)
class Observations:
    recording: Recording
    frames: Rows
    faces: Rows
    pairs: Rows

    def between(self, start: int, end: int) -> Chunk:
        """These rows of `frames`, without the pairs."""
        frames = self.frames[start:end]
        if not len(frames):
            return Chunk(frames, self.faces[:0], self.pairs[:0])
        first, last = frames["number"][[0, -1]]
        left, right = np.searchsorted(self.faces["frame"], (first, last + 1))
        return Chunk(frames, self.faces[left:right], self.pairs[:0])


class Log:
    """Chunks end to end, in no more memory than their rows take."""

    def __init__(self, model: Model) -> None:
        self._types = (FRAME, face_type(len(model.expressions)), PAIR)
        self._content = [bytearray() for _ in self._types]

    def __len__(self) -> int:
        return len(self._content[0]) // FRAME.itemsize

    def append(self, chunk: Chunk) -> None:
        # The frames go last, so that an interruption leaves no frame without its faces.
        for content, rows in zip(self._content[::-1], chunk[::-1], strict=True):
            content += rows.tobytes()

    def take(self) -> Chunk:
        """All that was appended since the last take."""
        frames, faces, pairs = map(np.frombuffer, self._content, self._types, strict=True)
        self._content = [bytearray() for _ in self._types]
        whole = np.count_nonzero(faces["frame"] <= frames["number"].max(initial=-1))
        return Chunk(frames, faces[:whole], pairs)
