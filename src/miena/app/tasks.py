"""The work of one video or one handful of photos, in a form that another process can take."""

import hashlib
import json
import threading
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import cv2

from miena import __version__
from miena.app.analysis import analyze_video
from miena.app.analyzer import Analyzer
from miena.app.corrected import Earlier, earlier_in, was_edited, with_corrections
from miena.app.options import Options, Progress
from miena.app.photos import Handful, Outcome, read_handful
from miena.assess.settings import Settings
from miena.assess.summary import VideoSummary
from miena.errors import MienaError
from miena.evidence.stored import OBSERVATIONS
from miena.expression.labels import Side
from miena.expression.runtime import DEFAULT_MODEL
from miena.report.index import overview
from miena.report.pictures import without_pictures
from miena.report.result import Interrupted, Session

if TYPE_CHECKING:
    from miena.app.filing import Filing


@dataclass(frozen=True, slots=True)
class Plan:
    """Everything that the command line chose."""

    options: Options
    settings: Settings
    model: Path | None = None
    rest_photo: Path | None = None
    affected_side: Side | None = None
    annotate: bool = False
    threads: int = 1
    filing: Filing | None = None

    def analyzer(self) -> Analyzer:
        return _analyzer(self, threading.get_ident())

    def fingerprint(self) -> str:
        """Changes with anything but the input that would change a result."""
        chosen = (
            __version__,
            self.options,
            self.settings,
            self.affected_side,
            self.annotate,
            self.filing,
        )
        digest = hashlib.sha256(repr(chosen).encode(errors="backslashreplace"))
        for path in (DEFAULT_MODEL, self.model, self.rest_photo, self.options.exercises):
            digest.update(path.read_bytes() if path else b"")
        return digest.hexdigest()[:16]


@lru_cache(maxsize=32)
def _analyzer(plan: Plan, _thread: int) -> Analyzer:
    cv2.setNumThreads(1)  # Its pictures are too small to gain from more.
    return Analyzer(
        plan.model,
        settings=plan.settings,
        rest_photo=plan.rest_photo,
        affected_side=plan.affected_side,
        threads=plan.threads,
    )


class Recording(NamedTuple):
    plan: Plan
    files: tuple[Path, ...]
    folder: Path
    stamp: str  # Names the video's content and the plan.
    left_behind: tuple[Earlier, ...] = ()


def save_video(recording: Recording, progress: Progress) -> Session:
    """Analyse and save. After Ctrl-C, save what there is and pass the interruption on.

    A recording with a stamp is one of many, and keeps its corrections.
    """
    plan, files, folder, stamp, left_behind = recording
    earlier = (earlier_in(folder) if stamp else None, *left_behind)
    try:
        session = analyze_video(files, plan.analyzer(), plan.options, progress)
    except Interrupted as interruption:
        partial = interruption.session
        _save(plan, with_corrections(partial, earlier) if stamp else partial, folder, False)
        raise
    if stamp:
        session = with_corrections(session, earlier)
        if not session.summary["stopped_early"]:
            session.summary["stamp"] = stamp
    file_and_save(plan, session, folder)
    return session


def file_and_save(plan: Plan, session: Session, folder: Path) -> Path:
    if plan.filing:
        plan.filing.file(session)
    return _save(plan, session, folder, plan.annotate)


def _save(plan: Plan, session: Session, folder: Path, annotate: bool) -> Path:
    """A patient can withdraw consent at any time, even while the annotated video is written."""
    if plan.filing and not plan.filing.allows_pictures():
        session.shots, annotate = [], False
    report = session.save(folder, annotate=annotate)
    if annotate and plan.filing and not plan.filing.allows_pictures():
        (folder / "annotated.mp4").unlink()
        report.write_bytes(without_pictures(report.read_bytes()))
    return report


def finished(recording: Recording) -> dict[str, Any] | None:
    """The overview of a recording whose results are already in its folder."""
    names = [
        "report.html",
        "frames.csv",
        OBSERVATIONS,
        *["annotated.mp4"] * recording.plan.annotate,
    ]
    with suppress(OSError, ValueError, KeyError, TypeError):
        summary = json.loads((recording.folder / "summary.json").read_bytes())
        whole = all((recording.folder / name).exists() for name in names)
        if (
            summary["stamp"] == recording.stamp
            and whole
            and not was_edited(recording.folder, summary)
        ):
            return overview(VideoSummary.model_validate(summary))
    return None


def run_recording(recording: Recording, progress: Progress = lambda _: None) -> dict[str, Any]:
    try:
        return overview(save_video(recording, progress).figures)
    except MienaError as error:
        return {"error": str(error)}


def run_photos(task: tuple[Plan, Handful]) -> list[Outcome]:
    plan, photos = task
    return read_handful(plan.analyzer(), plan.options, photos)
