"""Takes any mix of videos and photos to result folders: one, or one each and an index."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from miena.app.corrected import left_behind
from miena.app.inputs import Inputs
from miena.app.options import Progress
from miena.app.photos import Outcome, gather_photos, handfuls
from miena.app.tasks import Plan, Recording, finished, run_photos, run_recording, save_video
from miena.app.workers import run_tasks
from miena.errors import MediaError
from miena.report.folder import RESULT_FILES, check_writable
from miena.report.index import overview, write_index
from miena.report.result import Interrupted, Session

_PHOTOS = "photos"
_DIED = "Cannot analyze {}: it stopped the worker twice. Check the file, and the free memory."


@dataclass(slots=True)
class Outcomes:
    errors: list[str] = field(default_factory=list)
    page: Path | None = None  # The report, or the index.
    summary: dict[str, Any] | None = None  # When there is one session.
    recordings: list[dict[str, Any]] = field(default_factory=list)
    skipped: int = 0


def run(
    inputs: Inputs, out: Path, plan: Plan, jobs: int, cluster: str | None, progress: Progress
) -> Outcomes:
    if not inputs.videos and not inputs.photos:
        return Outcomes(inputs.errors)
    inputs.check(plan.options)
    plan.analyzer().annotations(plan.options)  # Refuses bad ones, before the long part.
    check_writable(out)
    if inputs.videos and len(inputs.recordings) + len(inputs.photos) > 1:
        return _archive(inputs, out, plan, jobs, cluster, progress)
    try:
        if inputs.videos:
            summary = save_video(Recording(plan, inputs.recordings[0], out, ""), progress).summary
        else:
            summary = _save_photos(inputs, out, plan, jobs, progress).summary
    except MediaError as error:
        return Outcomes([*inputs.errors * bool(inputs.videos), *str(error).splitlines()])
    errors = summary.get("errors", inputs.errors)
    return Outcomes(
        errors + summary["warnings"][:1] * summary["stopped_early"], out / "report.html", summary
    )


def _save_photos(inputs: Inputs, out: Path, plan: Plan, jobs: int, progress: Progress) -> Session:
    tasks = [(plan, photos) for photos in handfuls(inputs.photos, plan.options)]

    def in_order() -> Iterator[Outcome]:
        early, due = {}, 0
        for index, outcomes in run_tasks(run_photos, tasks, jobs):
            early[index] = outcomes or [
                Outcome(n, None, [], _DIED.format(p)) for n, p in tasks[index][1]
            ]
            while due in early:
                yield from early.pop(due)
                due += 1

    try:
        session = gather_photos(inputs, in_order(), plan.analyzer(), plan.options, progress)
    except Interrupted as interruption:
        interruption.session.save(out)
        raise
    session.save(out)
    return session


def _archive(
    inputs: Inputs, out: Path, plan: Plan, jobs: int, cluster: str | None, progress: Progress
) -> Outcomes:
    sources = inputs.recordings
    videos = [files[0] for files in sources]
    names, fingerprint = folder_names(videos), plan.fingerprint()
    if cluster:  # Its workers have their own working folders.
        table = plan.options.exercises
        model, rest_photo, table = (
            p and p.absolute() for p in (plan.model, plan.rest_photo, table)
        )
        plan = replace(
            plan, model=model, rest_photo=rest_photo, options=replace(plan.options, exercises=table)
        )
    recordings, sizes, moved = [], [], left_behind(out, set(names))
    for files, name in zip(sources, names, strict=True):
        stats = [file.stat() for file in files if file.exists()]
        stamp = "-".join([fingerprint, *(f"{s.st_size}-{s.st_mtime_ns}" for s in stats)])
        places = tuple(map(Path.absolute, files)) if cluster else files
        recordings.append(Recording(plan, places, out.absolute() / name, stamp, moved))
        sizes.append(sum(stat.st_size for stat in stats) + 1)
    rows = [finished(recording) for recording in recordings]
    due = [index for index, row in enumerate(rows) if row is None]
    result = Outcomes(list(inputs.errors), out / "index.html", skipped=len(rows) - len(due))
    total, done = sum(sizes[index] for index in due) + 200_000 * len(inputs.photos), 0

    def running(share: float) -> None:
        progress(
            (done + share * next(sizes[index] for index in due if rows[index] is None)) / total
        )

    here = not cluster and (jobs == 1 or len(due) < 2)
    work = partial(run_recording, progress=running) if here else run_recording
    photos = []
    try:
        for place_due, row in run_tasks(work, [recordings[index] for index in due], jobs, cluster):
            index = due[place_due]
            rows[index] = row or {"error": _DIED.format(videos[index])}
            done += sizes[index]
            progress(done / total)
        if inputs.photos:
            photos = [
                _photos_row(
                    inputs,
                    out,
                    plan,
                    jobs,
                    lambda share: progress((done + share * (total - done)) / total),
                    result,
                )
            ]
    finally:
        result.recordings = [
            {"recording": str(video), "folder": name, **(row or {"error": "Not analysed yet."})}
            for video, name, row in zip(videos, names, rows, strict=True)
        ]
        result.errors += [row["error"] for row in result.recordings if "error" in row]
        write_index(out, result.recordings + photos)
    return result


def _photos_row(
    inputs: Inputs, out: Path, plan: Plan, jobs: int, progress: Progress, result: Outcomes
) -> dict[str, Any]:
    row = {"recording": "Photos", "folder": _PHOTOS}
    try:
        session = _save_photos(Inputs(photos=inputs.photos), out / _PHOTOS, plan, jobs, progress)
    except MediaError as error:
        result.errors += str(error).splitlines()
        return row | {"error": str(error)}
    result.errors += session.summary["errors"]
    return row | overview(session.figures)


def folder_names(videos: list[Path]) -> list[str]:
    """Each video's path below their common folder, without its suffix where that is unique."""
    whole = [Path(os.path.abspath(video)) for video in videos]
    try:
        common = os.path.commonpath([path.parent for path in whole])
        relative = [path.relative_to(common) for path in whole]
    except ValueError:  # They are on different drives.
        relative = [Path(path.drive.strip(":\\"), *path.parts[1:]) for path in whole]
    taken = {
        _PHOTOS,
        *RESULT_FILES,
        *(f.as_posix().casefold() for p in relative for f in p.parents),
    }
    names = []
    for path in relative:
        choices = (path.with_suffix(""), path, *(Path(f"{path}-{n}") for n in range(2, 99)))
        name = next(c.as_posix() for c in choices if c.as_posix().casefold() not in taken)
        taken.add(name.casefold())
        names.append(name)
    return names
