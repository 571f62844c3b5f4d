"""`miena reassess`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from miena.cli import analyze
from miena.cli.terminal import say
from miena.errors import UsageError


def reassess(
    folder: Annotated[Path, Argument(help="The results of one recording or set of photos.")],
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Where the results go. Default: the same folder.")
    ] = None,
    rest: analyze.Rest = None,
    rest_photo: analyze.RestPhoto = None,
    person: analyze.People = None,
    exercises: analyze.Exercises = None,
    offset: analyze.Offset = 0,
    affected_side: analyze.AffectedSide = None,
    settings: analyze.SettingsFile = None,
    forget: Annotated[
        bool, Option("--forget", help="Drop the earlier options and annotations first.")
    ] = False,
    everyone: analyze.Everyone = False,
    annotate: analyze.Annotate = False,
    no_pictures: analyze.NoPictures = False,
    patient: analyze.PatientId = None,
    data: analyze.DataFolder = None,
    model: analyze.Model = None,
    fps: analyze.Fps = None,
    cropped: analyze.Cropped = False,
) -> None:
    """Assess a result folder again, without its video. Earlier options hold unless replaced."""
    from miena.app.options import Options, to_people, to_settings, to_span
    from miena.app.reassessment import reassess_folder, renew_index, video_of
    from miena.app.tasks import Plan, file_and_save

    options = Options(
        to_span(rest), to_people(person), exercises, offset, fps, cropped, everyone, not no_pictures
    )
    plan = Plan(options, to_settings(settings), model, rest_photo, affected_side, annotate)
    plan = analyze.with_filing(plan, patient, data)
    session = reassess_folder(folder, plan.analyzer(), plan.options, settings is not None, forget)
    recording = session.observations.recording
    session.video = video_of(recording) if plan.annotate else None
    if plan.filing and recording.kind == "photos":
        raise UsageError("--patient is for videos, and these are photos. Leave it out.")
    page = file_and_save(plan, session, out or folder)
    renew_index(out or folder)
    analyze.tell(session.summary, [])
    say(f"Report: {page.absolute()}")
