"""Assesses a result folder again, from its evidence."""

import csv
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from miena.app.analysis import digest_of
from miena.app.analyzer import Analyzer
from miena.app.corrected import stay_done
from miena.app.inputs import Inputs
from miena.app.options import Options, PathLike, to_people, to_span
from miena.assess.replay import pin_responses
from miena.assess.settings import Settings
from miena.assess.summary import Summary
from miena.errors import DataError, MediaError, UsageError
from miena.evidence import stored
from miena.evidence.observations import Recording
from miena.expression.labels import Side
from miena.media.photo import Photo
from miena.report.index import overview, write_index
from miena.report.pictures import shots_in
from miena.report.result import Session, View


def reassess(
    folder: PathLike,
    *,
    rest: str | tuple[float, float] | None = None,
    rest_photo: Photo | None = None,
    person: int | Sequence[int] | None = None,
    exercises: PathLike | None = None,
    offset_s: float = 0.0,
    affected_side: Side | None = None,
    everyone: bool = False,
    pictures: bool = True,
    model: PathLike | None = None,
    settings: Settings | PathLike | None = None,
    forget: bool = False,
) -> Session:
    """Assess a result folder again. What the keywords do not change holds as it was.

    With `forget`, the earlier annotations and settings do not. `model` reads `rest_photo`.
    """
    table = None if exercises is None else Path(exercises)
    options = Options(to_span(rest), to_people(person), table, offset_s)
    options = replace(options, everyone=everyone, pictures=pictures)
    analyzer = Analyzer(
        model, settings=settings, rest_photo=rest_photo, affected_side=affected_side
    )
    return reassess_folder(Path(folder), analyzer, options, settings is not None, forget)


def reassess_folder(
    folder: Path, analyzer: Analyzer, options: Options, new_settings: bool, forget: bool
) -> Session:
    summary, settings, view = _earlier(folder)
    observations, said = stored.load(folder)
    recording = observations.recording
    _check(recording, analyzer, options)
    if options.people and not forget:
        said = pin_responses(observations, said, settings)
    if forget:
        settings, view = Settings(), view._replace(everyone=False)
    view = View(view.everyone or options.everyone, view.pictures and options.pictures)
    files = recording.files(Path(recording.source)) if recording.source else {}
    said = analyzer.annotations(options, None if forget else said, files)
    session = Session.assessed(
        observations, said, analyzer.settings if new_settings else settings, view
    )
    with suppress(OSError):
        session.shots = shots_in((folder / "report.html").read_bytes()) if view.pictures else []
    if not forget:
        stay_done(session, summary)
    return session


def video_of(recording: Recording) -> Path | None:
    """The recording's file, if it is still where it was."""
    with suppress(MediaError):
        first = Path(recording.source or "")
        if digest_of(*recording.files(first)) == recording.sha256:
            return first
    return None


def renew_index(folder: Path) -> None:
    """If an index lists this result folder, write it again from the results that it lists."""
    folder = folder.resolve()
    for out in folder.parents:
        with suppress(OSError, ValueError, KeyError):
            with (out / "recordings.csv").open(encoding="utf-8-sig", newline="") as file:
                listed = [_as_written(row, out) for row in csv.DictReader(file)]
            if any(out / row["folder"] == folder for row in listed):
                write_index(out, [_index_row(row, out) for row in listed])
                return


def _as_written(row: dict[str, str], out: Path) -> dict[str, str]:
    """A table puts an apostrophe before text that looks like a formula."""
    return row if (out / row["folder"]).is_dir() else row | {"folder": row["folder"].lstrip("'")}


def _index_row(listed: dict[str, str], out: Path) -> dict[str, Any]:
    row = {"recording": listed["recording"], "folder": listed["folder"]}
    if listed["error"]:
        return row | {"error": listed["error"]}
    content = json.loads((out / row["folder"] / "summary.json").read_bytes())
    return row | overview(TypeAdapter(Summary).validate_python(content))


def _earlier(folder: Path) -> tuple[dict[str, Any], Settings, View]:
    path = folder / "summary.json"
    if not path.is_file():
        raise DataError(
            f"Cannot reassess {folder}: it has no summary.json. Name one recording's result folder."
        )
    if not (folder / stored.OBSERVATIONS).exists():
        raise DataError(
            f"{folder} cannot be reassessed: it was stored without its evidence. "
            "Analyse the video again."
        )
    try:
        summary = json.loads(path.read_bytes())
        options = summary["options"]
        view = View(options["everyone"], options["pictures"])
        return summary, Settings.stored(summary["settings"]), view
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise DataError(f"Cannot read {path}: it is damaged. Analyse the video again.") from error


def _check(recording: Recording, analyzer: Analyzer, options: Options) -> None:
    """Refuse what only the pictures could answer."""
    other_model = analyzer.model.version != recording.model.version
    if analyzer.rest and other_model:
        raise UsageError(
            f"The rest photo must be read by the recording's model, {recording.model.name} "
            f"{recording.model.version}. Give it with --model, or analyse the video again."
        )
    for option, differs in (
        ("--model", other_model and not analyzer.reader.built_in),
        ("--fps", options.fps not in (None, recording.fps)),
        ("--cropped", options.cropped and not recording.cropped),
    ):
        if differs:
            raise UsageError(f"{option} changes what is observed. Give it to miena analyze.")
    if recording.kind == "photos":
        Inputs(photos=[Path()]).check(options)
