"""The sessions that a study can draw on: recordings, result folders, or the record."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from miena.app.analysis import analyze_video, digest_of
from miena.app.analyzer import Analyzer
from miena.app.archive import folder_names
from miena.app.inputs import gather_inputs
from miena.app.options import Options, Progress
from miena.app.reassessment import video_of
from miena.assess.settings import Settings
from miena.errors import DataError, MediaError, RecordError, UsageError
from miena.evidence import stored
from miena.evidence.annotations import Annotations
from miena.evidence.observations import Observations
from miena.record.database import Database, record_path
from miena.record.patients import Patients
from miena.record.sessions import Sessions


class Evidence(NamedTuple):
    observations: Observations
    said: Annotations
    settings: Settings

    def digests(self) -> dict[str, str | None]:
        observations, digest = self.observations, hashlib.sha256()
        for rows in (observations.frames, observations.faces, observations.pairs):
            digest.update(rows.tobytes())
        return {
            "video_sha256": observations.recording.sha256,
            "observations_sha256": digest.hexdigest(),
            "annotations_sha256": hashlib.sha256(
                json.dumps(self.said.model_dump()).encode()
            ).hexdigest(),
        }


@dataclass(frozen=True, slots=True, eq=False)
class Source:
    name: str
    paths: tuple[Path, ...]  # Its videos and its result folder: ratings may name any.
    kept: Evidence | None = None
    person: str = ""

    def evidence(self, analyzer: Analyzer | None, progress: Progress) -> Evidence:
        """What was kept, unless another model is asked for and must read the video."""
        files, options = self.paths, Options(pictures=False)
        if self.kept:
            recording = self.kept.observations.recording
            if not analyzer or analyzer.model == recording.model:
                return self.kept
            if not (video := video_of(recording)):
                raise UsageError(
                    f"{self.name} was read by another model, and its video is not at "
                    f"{recording.source}. Name the recordings in place of their results."
                )
            files, options = (
                tuple(recording.files(video)),
                Options(fps=recording.fps, pictures=False),
            )
        session = analyze_video(files, analyzer or Analyzer(), options, progress)
        if self.kept:
            return self.kept._replace(observations=session.observations)
        return Evidence(session.observations, session.annotations, Settings())


def holds_results(path: Path) -> bool:
    return any(_result_folders(path))


def sources_in(path: Path) -> tuple[list[Source], list[str]]:
    """Result folders where there are any, and the videos that have none. Then warnings."""
    sources, warnings, digests = [], [], dict[str | None, str]()
    for folder in _result_folders(path):
        name = folder.relative_to(path).as_posix() if folder != path else path.resolve().name
        if not (folder / stored.OBSERVATIONS).exists():
            warnings.append(_without_evidence(name))
            continue
        observations, said = stored.load(folder)
        recording = observations.recording
        if recording.kind != "video":
            continue
        if recording.sha256 and (first := digests.setdefault(recording.sha256, name)) != name:
            warnings.append(f"{name} was left out: it is the same recording as {first}.")
            continue
        settings = Settings()
        with suppress(OSError, ValueError, KeyError, TypeError):
            summary = json.loads((folder / "summary.json").read_bytes())
            settings = Settings.stored(summary["settings"])
        paths = (*recording.files(Path(recording.source or name)), folder)
        sources.append(Source(name, paths, Evidence(observations, said, settings)))

    inputs = gather_inputs([path])
    if inputs.errors and not sources:
        raise MediaError("\n".join(warnings or inputs.errors))
    done = {file.name for source in sources for file in source.paths}
    folders = set(_result_folders(path))
    fresh = [
        files
        for files in inputs.recordings
        if not (files[0].name == "annotated.mp4" and folders.intersection(files[0].parents))
        and not (files[0].name in done and digest_of(*files) in digests)
    ]
    names = folder_names([files[0] for files in fresh]) if fresh else []
    sources += map(Source, names, fresh, strict=True)
    if not sources:
        nothing = f"Cannot use {path}: it holds no video and no results of one. Check it."
        raise DataError("\n".join(warnings) or nothing)
    return sources, warnings


def sources_in_record(folder: Path | None) -> tuple[list[Source], list[str]]:
    if not (path := record_path(folder)).exists():
        raise RecordError(f"There is no record at {path}. Name its folder.")
    sources, warnings = [], []
    with closing(Database(folder)) as database:
        sessions = Sessions(database)
        for patient in Patients(database).listed():
            for row in sessions.of(patient["id"]):
                name = f"session-{row['id']}"
                if row["status"] == "running":
                    continue
                if not row["reassessable"]:
                    warnings.append(_without_evidence(name))
                    continue
                evidence = Evidence(*sessions.evidence(row["id"]))
                sources.append(
                    Source(name, (Path(row["source"]), Path(name)), evidence, patient["id"])
                )
    return sources, warnings


def _without_evidence(name: str) -> str:
    return f"{name} was left out: it was stored without its evidence. Analyse its video again."


def _result_folders(path: Path) -> Iterator[Path]:
    for folder, inner, files in path.walk():
        inner[:] = sorted(each for each in inner if not each.startswith(("earlier-", ".")))
        if stored.OBSERVATIONS in files or {"summary.json", "frames.csv"} <= set(files):
            yield folder
