"""Sorts the paths that a user names into videos and photos."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from miena.app.options import Options
from miena.errors import MediaError, UsageError
from miena.media.chapters import recordings_among, skips_a_chapter
from miena.media.files import PHOTO_SUFFIXES, media_in, open_media
from miena.media.kind import is_photo
from miena.tables.exercises import read_exercise_table


@dataclass(slots=True)
class Inputs:
    videos: list[Path] = field(default_factory=list)
    photos: list[Path] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    join: bool = False  # All the videos are one recording, in the order given.

    @property
    def recordings(self) -> list[tuple[Path, ...]]:
        """The files of each."""
        return [tuple(self.videos)] if self.join and self.videos else recordings_among(self.videos)

    def unmatched_rows(self, options: Options) -> list[str]:
        """Warnings of exercises for none of these videos. Refuses a table that is unsound."""
        if not options.exercises:
            return []
        table = read_exercise_table(options.exercises, options.offset_s)
        return table.unmatched(self.videos)

    def check(self, options: Options) -> None:
        """Refuse options that would be silently ignored."""
        for_video = {
            "--rest": options.rest,
            "--exercises": options.exercises,
            "--fps": options.fps,
            "--join": self.join,
        }
        if self.photos and not self.videos and (given := [k for k, v in for_video.items() if v]):
            raise UsageError(f"{given[0]} is for videos, and these are photos. Leave it out.")
        if options.cropped and self.videos and not self.photos:
            raise UsageError("--cropped is for photos, and this is video. Leave it out.")


def gather_inputs(
    paths: Iterable[Path], leave_out: Iterable[Path] = (), join: bool = False
) -> Inputs:
    """Files in folders go by their names, to be quick; a file that is named goes by its content."""
    inputs, seen = Inputs(join=join), set()
    for path in paths:
        try:
            if path.is_dir():
                found = list(media_in(path, leave_out))
                if not found:
                    raise MediaError(
                        f"Cannot analyze {path}: it holds no video or photo. Check the folder."
                    )
            else:
                open_media(path).close()
                found = [path]
        except (MediaError, OSError) as error:
            inputs.errors.append(str(error))
            continue
        for file in found:
            if (whole := file.absolute()) not in seen:
                seen.add(whole)
                by_name = file != path and file.suffix.lower() != ".gif"
                photo = file.suffix.lower() in PHOTO_SUFFIXES if by_name else is_photo(file)
                (inputs.photos if photo else inputs.videos).append(file)
    if join and inputs.errors:  # Without one file, all later times would be wrong.
        return Inputs(errors=inputs.errors)
    for files in () if join else filter(skips_a_chapter, inputs.recordings):
        inputs.videos = [video for video in inputs.videos if video not in files]
        inputs.errors.append(
            f"Cannot analyze {files[0]}: a chapter before {files[-1].name} is missing. "
            "Add it, or give the parts before and after it in separate runs."
        )
    return inputs
