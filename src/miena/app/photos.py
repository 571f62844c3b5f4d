"""Analyses a set of photos. One that cannot be read is named, and the others go on."""

from collections.abc import Iterable
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from miena.app.analyzer import Analyzer
from miena.app.inputs import Inputs
from miena.app.options import Options, Progress
from miena.errors import MediaError
from miena.evidence.observations import FRAME, PAIR, Chunk, Log, Observations, Recording, Rows
from miena.expression.labels import PAINFUL
from miena.expression.logits import STATE, softmax
from miena.media.photo import read_photo
from miena.observe.photos import observe_stills, sightings_in
from miena.observe.rows import Sighting
from miena.report.pictures import MAX_FACES_SHOWN, Shot, thumbnail
from miena.report.result import Interrupted, Session

Handful = list[tuple[int, Path]]  # Photos, each with its place among all.
_MAX_SHOTS = 10 * MAX_FACES_SHOWN


class Outcome(NamedTuple):
    number: int
    faces: Rows | None
    shots: list[Shot]
    error: str = ""


def handfuls(photos: list[Path], options: Options) -> list[Handful]:
    """The networks are faster on several faces at once."""
    numbered, size = list(enumerate(photos)), 16 if options.cropped else 4
    return [numbered[start : start + size] for start in range(0, len(numbered), size)]


def read_handful(analyzer: Analyzer, options: Options, photos: Handful) -> list[Outcome]:
    def look(number: int, path: Path) -> None:
        picture = read_photo(path)
        for each in sightings_in(picture, number, options.cropped, analyzer.reader):
            sightings.append(each)
            if options.pictures:
                jpeg = thumbnail(picture, each.box, options.cropped)
                shots.append(Shot(each.track, number, jpeg))

    sightings, shots, errors = list[Sighting](), list[Shot](), {}
    for number, path in photos:
        try:
            look(number, path)
        except MediaError as error:
            errors[number] = str(error) if str(path) in str(error) else f"{path}: {error}"
    faces = observe_stills(sightings, analyzer.reader)
    # The report shows the first photos, and from anywhere those that turn out to be painful.
    painful = softmax(faces["logits"][:, STATE].astype(np.float32))[:, PAINFUL]
    shown = (faces["frame"] < MAX_FACES_SHOWN) | (painful >= analyzer.model.points.calm_pain)
    shots = list(compress(shots, shown))
    return [
        Outcome(number, None, [], errors[number])
        if number in errors
        else Outcome(
            number, faces[faces["frame"] == number], [s for s in shots if s.moment == number]
        )
        for number, _ in photos
    ]


def gather_photos(
    inputs: Inputs,
    outcomes: Iterable[Outcome],
    analyzer: Analyzer,
    options: Options,
    progress: Progress,
) -> Session:
    """Raises MediaError, with a line for each photo, if none can be read."""
    paths, errors, log, stopped = inputs.photos, list(inputs.errors), Log(analyzer.model), None
    shots: list[Shot] = []
    try:
        for number, faces, own_shots, error in outcomes:
            if faces is None:
                errors.append(error)
            else:
                shots += own_shots[: _MAX_SHOTS - len(shots)]
                log.append(Chunk(np.array([(number, 0, True)], FRAME), faces, np.empty(0, PAIR)))
            progress((number + 1) / len(paths))
    except KeyboardInterrupt:
        if not len(log):
            raise
        stopped = "it was interrupted"
    if not len(log):
        raise MediaError("\n".join(errors))
    recording = Recording(
        kind="photos",
        model=analyzer.model,
        source=str(paths[0]) if len(paths) == 1 else None,
        photos=tuple(map(str, paths)),
        errors=tuple(errors),
        cropped=options.cropped,
        stopped=stopped,
    )
    said = analyzer.annotations(Options(people=options.people))
    session = Session.assessed(
        Observations(recording, *log.take()), said, analyzer.settings, options.view
    )
    session.shots = shots
    if stopped:
        raise Interrupted(session)
    return session
