"""The API for devices: load the networks once, then read photos or frames as they come."""

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np

from miena.app.live import Live
from miena.app.options import Options, PathLike, to_people, to_settings, to_span
from miena.app.readings import Face, Reading, faces_of
from miena.assess.photos import judge_photos
from miena.assess.rest import is_grimace, resting_face
from miena.assess.settings import Settings
from miena.assess.sides import logits_of
from miena.assess.states import problems_of
from miena.errors import MediaError, UsageError
from miena.evidence.annotations import Annotations, RestingFace
from miena.evidence.observations import PROBLEMS, Rows
from miena.expression.labels import Side
from miena.expression.reader import Reader
from miena.faces.find import Finder
from miena.media.camera import camera_frames, is_camera
from miena.media.frames import Frame, at_most, from_images
from miena.media.photo import Photo, read_photo
from miena.observe.photos import observe_stills, sightings_in
from miena.observe.rows import model_of
from miena.text import problems

Source = PathLike | int | Iterable[Photo | tuple[float, Photo]]


class Analyzer:
    """Reads faces. Use one for each thread.

    Args:
        model: A `model.onnx` from `miena train`, in place of the built-in one.
        settings: Thresholds, or a TOML file of them.
        rest_photo: A photo of the patient's resting face.
        affected_side: The patient's own side that a stroke has weakened.
        threads: How many processor cores may work on a video file.
    """

    def __init__(
        self,
        model: PathLike | None = None,
        *,
        settings: Settings | PathLike | None = None,
        rest_photo: Photo | None = None,
        affected_side: Side | None = None,
        threads: int = 1,
    ) -> None:
        if affected_side not in (None, "left", "right"):
            raise UsageError(f"The affected side is left or right, not {affected_side!r}.")
        if threads < 1:
            raise UsageError("At least one thread is needed.")
        self.settings, self.affected_side = to_settings(settings), affected_side
        self.threads = threads
        self.reader = Reader(None if model is None else Path(model))
        self.model = model_of(self.reader)
        self.rest = None if rest_photo is None else self._rest_from(rest_photo)

    def photo(self, photo: Photo, *, cropped: bool = False, person: int = 1) -> list[Face]:
        """Every face in a file, a Pillow image or an RGB array, numbered from the largest.

        `cropped` says that the photo is already a face crop. `person` is the patient.
        """
        faces, said = self._observed(photo, cropped), self.annotations(Options(people=(person,)))
        judged = judge_photos(faces, self.model, said, self.settings)
        return faces_of(faces, judged, self.model.expressions)

    def live(self, *, person: int | None = None) -> Live:
        """A session for a loop that has its own camera, and pushes its frames in."""
        Finder().warm_up()
        self.photo(255 * np.eye(64, dtype=np.uint8), cropped=True)  # A first reading is slow too.
        said = self.annotations(Options(people=to_people(person)))
        return Live(self.reader, said, self.settings, gradual=True)

    def stream(
        self,
        source: Source,
        *,
        rate: float = 30,
        fps: float | None = None,
        rest: str | tuple[float, float] | None = None,
        person: int | None = None,
    ) -> Iterator[Reading]:
        """One reading for each frame, as it comes.

        Args:
            source: A video file; a camera's number, device path or RTSP address; or any iterable
                of images or of (seconds, image) pairs.
            rate: Frames a second, for images that come without times.
            fps: Read at most this many frames a second.
            rest: The seconds in which the patient is at rest. By default, the first calm ones.
            person: The patient's number. By default, whoever could be read first.
        """
        if not rate > 0:
            raise UsageError("The rate must be above 0 frames a second.")
        said = self.annotations(Options(to_span(rest), to_people(person), fps=fps))
        live = Live(self.reader, said, self.settings, fps, keeps=False)
        return map(live.read, at_most(fps, _frames_of(source, rate)))

    def annotations(
        self,
        options: Options,
        earlier: Annotations | None = None,
        files: Mapping[Path, float] | None = None,
    ) -> Annotations:
        """What this analyzer and these options say of a session, over what was said earlier."""
        if options.rest and self.rest:
            raise UsageError("Give the resting face as a span of time or as a photo, not both.")
        said = earlier or Annotations()
        if self.rest:
            said = said.changed(rest=None, resting_face=self.rest)
        if self.affected_side:
            said = said.changed(affected_side=self.affected_side)
        return options.over(said, files or {})

    def _observed(self, photo: Photo, cropped: bool = False) -> Rows:
        return observe_stills(sightings_in(read_photo(photo), 0, cropped, self.reader), self.reader)

    def _rest_from(self, photo: Photo) -> RestingFace:
        face, points = self._observed(photo)[:1], self.model.points
        name = photo if isinstance(photo, str | os.PathLike) else "the photo"
        found = problems_of(face, self.settings)
        if problem := PROBLEMS[found[0]] if len(face) else "no_face":
            cause, advice = problems.PROBLEMS[problem]
            raise MediaError(f"Cannot use {name} as the resting face: {cause}. {advice}")
        if is_grimace(logits_of(face, found == 0, self.affected_side, points), points)[0]:
            raise MediaError(
                f"Cannot use {name} as the resting face: it shows a grimace. Take a calm photo."
            )
        return resting_face(face, "photo", points)


def _frames_of(source: Source, rate: float) -> Iterator[Frame]:
    if isinstance(source, int) or (isinstance(source, str) and is_camera(source)):
        yield from camera_frames(source)
    elif isinstance(source, str | os.PathLike):
        from miena.media.video import Video

        with Video(Path(source)) as video:
            yield from video
        if video.warnings:
            warnings.warn(f"{source}: {' '.join(video.warnings)}", stacklevel=2)
    else:
        yield from from_images(source, rate)
