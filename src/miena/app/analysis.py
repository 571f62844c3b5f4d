"""The main job: observe a recording, and assess it."""

import hashlib
import math
import os
import warnings
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from miena.app.analyzer import Analyzer
from miena.app.inputs import gather_inputs
from miena.app.options import Options, PathLike, Progress, to_people, to_span
from miena.app.photos import gather_photos, handfuls, read_handful
from miena.assess.settings import Settings
from miena.assess.summary import VideoSummary
from miena.errors import MediaError, UsageError
from miena.evidence.observations import Log, Observations, Recording
from miena.expression.labels import Side
from miena.media.files import open_media
from miena.media.frames import at_most
from miena.media.photo import Photo
from miena.observe.video import observe
from miena.report.pictures import Shot, thumbnail, worth_showing
from miena.report.result import Interrupted, Session

if TYPE_CHECKING:
    from miena.media.joined import JoinedVideo


def analyze(
    source: PathLike | Iterable[PathLike],
    *,
    join: bool = False,
    rest: str | tuple[float, float] | None = None,
    rest_photo: Photo | None = None,
    person: int | Sequence[int] | None = None,
    exercises: PathLike | None = None,
    offset_s: float = 0.0,
    cropped: bool = False,
    fps: float | None = None,
    affected_side: Side | None = None,
    everyone: bool = False,
    pictures: bool = True,
    model: PathLike | None = None,
    settings: Settings | PathLike | None = None,
    threads: int = 1,
    progress: Progress = lambda _: None,
) -> Session:
    """Analyse one video, or any number of photos. The keywords are `miena analyze`'s options.

    Photos that cannot be read are listed in `summary["errors"]`. Raises `MienaError` if nothing
    can be analysed. `progress` is called with the share that is done.
    """
    table = None if exercises is None else Path(exercises)
    options = Options(
        to_span(rest), to_people(person), table, offset_s, fps, cropped, everyone, pictures
    )
    paths = map(Path, [source] if isinstance(source, str | os.PathLike) else source)
    inputs = gather_inputs(paths, join=join)
    if not inputs.photos and (inputs.errors or not inputs.videos):
        raise MediaError("\n".join(inputs.errors) or "There is nothing to analyze. Name a file.")
    if inputs.videos and len(inputs.recordings) + len(inputs.photos) > 1:
        raise UsageError(
            "A session is one video or a set of photos. Call analyze for each video, "
            "or pass join=True if they are one recording."
        )
    inputs.check(options)
    for warning in inputs.unmatched_rows(options):
        warnings.warn(warning, stacklevel=2)
    analyzer = Analyzer(
        model,
        settings=settings,
        rest_photo=rest_photo,
        affected_side=affected_side,
        threads=threads,
    )
    if inputs.videos:
        return analyze_video(inputs.recordings[0], analyzer, options, progress)
    outcomes = (
        each
        for some in handfuls(inputs.photos, options)
        for each in read_handful(analyzer, options, some)
    )
    return gather_photos(inputs, outcomes, analyzer, options, progress)


def analyze_video(
    files: Path | Sequence[Path],
    analyzer: Analyzer,
    options: Options,
    progress: Progress,
    names: Sequence[str] = (),
) -> Session:
    """One recording, in one file or several. `names` stand for their paths in the results."""
    from miena.media.joined import JoinedVideo

    paths = [files] if isinstance(files, Path) else files
    path = paths[0]
    said = analyzer.annotations(options, files={path: 0})
    with JoinedVideo(paths, analyzer.threads) as video:
        observations, interrupted = _observe(
            video, names or list(map(str, paths)), analyzer, options.fps, progress
        )
    if len(paths) > 1:  # Only now is it known when the later files start.
        said = analyzer.annotations(options, files=video.starts_s)
    try:
        session = Session.assessed(observations, said, analyzer.settings, options.view)
        session.shots = _shots(video, session) if options.pictures else []
    except KeyboardInterrupt:
        if interrupted:
            raise
        # The long part is done, so a first Ctrl-C does not throw it away.
        session = Session.assessed(observations, said, analyzer.settings, options.view)
        interrupted = True
    session.video = path
    if interrupted:
        raise Interrupted(session)
    return session


def digest_of(*paths: Path) -> str:
    digest = hashlib.sha256()
    for path in paths:
        with open_media(path) as file:
            while block := file.read(1 << 20):
                digest.update(block)
    return digest.hexdigest()


def _observe(
    video: JoinedVideo,
    names: Sequence[str],
    analyzer: Analyzer,
    fps: float | None,
    progress: Progress,
) -> tuple[Observations, bool]:
    """What could be read, and whether Ctrl-C ended that."""
    log, stop = Log(analyzer.model), None
    sha256, (started_at, known_from) = digest_of(*video.readable), video.started_at
    try:
        with closing(observe(at_most(fps, video), analyzer.reader, analyzer.threads > 1)) as chunks:
            for chunk in chunks:
                log.append(chunk)
                progress(min(1, chunk.frames["time_s"][-1] / (video.expected_s or math.inf)))
    except (KeyboardInterrupt, OSError, MediaError) as error:
        if not len(log):
            raise
        stop = error
    whole = log.take()
    last_s = whole.frames["time_s"][-1] + video.step_s
    cause = getattr(stop, "strerror", None) or str(stop) or "it was interrupted"
    joined = tuple(zip(names, video.starts_s.values(), strict=False))
    recording = Recording(
        model=analyzer.model,
        source=names[0],
        joined=joined if len(joined) > 1 else (),
        sha256=sha256,
        started_at=started_at.isoformat(timespec="seconds"),
        started_at_from=known_from,
        duration_s=min(video.end_s, last_s) if stop else video.end_s,
        size_px=video.size_px,
        fps=fps,
        rate_is_assumed=video.rate_is_assumed,
        time_scale=video.time_scale,
        damaged=tuple((round(start_s, 3), round(end_s, 3)) for start_s, end_s in video.damaged),
        cut_off=video.cut_off,
        stopped=cause if stop else video.failure,
    )
    return Observations(recording, *whole), isinstance(stop, KeyboardInterrupt)


def _shots(video: JoinedVideo, session: Session) -> list[Shot]:
    """Go back to the video for the faces that the report shows."""
    assert isinstance(session.figures, VideoSummary)
    places = sorted(set(worth_showing(session.figures, session.frames)))
    faces, times_s = session.observations.faces[places], session.frames.judged["time_s"][places]
    shots = []
    with suppress(MediaError):  # The file has gone since; the figures stand without its pictures.
        for picture, face, time_s in zip(
            video.pictures_at(times_s.tolist()), faces, times_s.tolist(), strict=False
        ):
            shots.append(
                Shot(int(face["track"]), round(time_s, 3), thumbnail(picture, face["box"].tolist()))
            )
    return shots
