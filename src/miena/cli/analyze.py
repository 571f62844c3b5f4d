"""`miena analyze`"""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Argument, Option

from miena.cli.terminal import complain, progress_bar, say
from miena.errors import UsageError

if TYPE_CHECKING:
    from miena.app.tasks import Plan


Rest = Annotated[
    str | None,
    Option(
        metavar="START:END",
        help="Seconds in which the patient is at rest. Default: the first calm ones.",
    ),
]
RestPhoto = Annotated[Path | None, Option(metavar="FILE", help="A photo of the patient at rest.")]
Fps = Annotated[float | None, Option(metavar="N", help="Analyse at most N frames a second.")]
AffectedSide = Annotated[
    Literal["left", "right"] | None,
    Option(help="The patient's own side that a stroke has weakened."),
]
Model = Annotated[Path | None, Option(metavar="FILE", help="A model.onnx from miena train.")]
SettingsFile = Annotated[Path | None, Option(metavar="FILE", help="Thresholds, as TOML.")]
People = Annotated[
    list[int] | None,
    Option(
        metavar="N",
        help="The patient's number in the report. Default: whoever is most present. "
        "Repeat it to join numbers.",
    ),
]
Exercises = Annotated[
    Path | None,
    Option(metavar="FILE", help="A CSV or xlsx table of start, end, exercise and intensity."),
]
Offset = Annotated[float, Option(metavar="SECONDS", help="Add this to the table's times.")]
Cropped = Annotated[
    bool, Option("--cropped", help="Photos are already face crops, framed like FER2013.")
]
Everyone = Annotated[bool, Option("--everyone", help="Add a view of the whole group.")]
Annotate = Annotated[
    bool, Option("--annotate", help="Also write the video with the readings drawn in.")
]
NoPictures = Annotated[bool, Option("--no-pictures", help="Leave faces out of the report.")]
PatientId = Annotated[
    str | None,
    Option(metavar="ID", help="Also file each video in the record, under this patient."),
]
DataFolder = Annotated[
    Path | None, Option(metavar="DIR", help="The record's folder. Default: your own data folder.")
]


def analyze(
    inputs: Annotated[
        list[Path],
        Argument(metavar="INPUT...", help="Videos, photos, or folders of them.", readable=False),
    ],
    out: Annotated[Path, Option(metavar="DIR", help="Where the results go.")] = Path(
        "miena-results"
    ),
    join: Annotated[
        bool, Option("--join", help="The videos are one recording, in the order given.")
    ] = False,
    rest: Rest = None,
    rest_photo: RestPhoto = None,
    person: People = None,
    exercises: Exercises = None,
    offset: Offset = 0,
    cropped: Cropped = False,
    fps: Fps = None,
    affected_side: AffectedSide = None,
    everyone: Everyone = False,
    annotate: Annotate = False,
    no_pictures: NoPictures = False,
    model: Model = None,
    settings: SettingsFile = None,
    patient: PatientId = None,
    data: DataFolder = None,
    jobs: Annotated[int, Option(metavar="N", min=1, help="Work on N files at once.")] = 1,
    threads: Annotated[
        int | None,
        Option(
            metavar="N",
            min=1,
            help="Cores for each video. Default: up to 4, shared among the jobs.",
        ),
    ] = None,
    cluster: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run many videos on this Dask scheduler.")
    ] = None,
) -> None:
    """Analyse videos or photos, and write report.html, frames.csv and summary.json."""
    from miena.app.options import Options, to_people, to_settings, to_span
    from miena.app.tasks import Plan

    options = Options(
        to_span(rest), to_people(person), exercises, offset, fps, cropped, everyone, not no_pictures
    )
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    threads = threads or (1 if cluster else max(1, min(4, cores // jobs)))
    plan = Plan(options, to_settings(settings), model, rest_photo, affected_side, annotate, threads)
    if patient is not None and cluster:
        raise UsageError("A cluster cannot reach the record. Leave out --patient or --cluster.")
    run_and_tell(inputs, out, with_filing(plan, patient, data), jobs, cluster, join)


def with_filing(plan: Plan, patient: str | None, data: Path | None) -> Plan:
    if patient is None:
        if data:
            raise UsageError("--data is where --patient files a session. Give both.")
        return plan
    from miena.app.filing import for_patient

    return for_patient(plan, patient, data, say)


def run_and_tell(
    paths: list[Path],
    out: Path,
    plan: Plan,
    jobs: int = 1,
    cluster: str | None = None,
    join: bool = False,
) -> None:
    from miena.app.archive import run
    from miena.app.inputs import gather_inputs
    from miena.report.result import Interrupted
    from miena.text.figures import counted

    inputs = gather_inputs(paths, leave_out=[out], join=join)
    if (plan.annotate or plan.filing) and inputs.photos and not inputs.videos:
        option = "--annotate" if plan.annotate else "--patient"
        raise UsageError(f"{option} is for videos, and these are photos. Leave it out.")
    for warning in inputs.unmatched_rows(plan.options) if inputs.videos else ():
        say(f"Warning: {warning}")
    for files in inputs.recordings:
        if len(files) > 1:
            say(f"Joining as one recording: {', '.join(file.name for file in files)}")
    shelved = set(out.glob("earlier-*"))
    try:
        with progress_bar("Analysing") as progress:
            result = run(inputs, out, plan, jobs, cluster, progress)
    except KeyboardInterrupt as interruption:
        kept = ""
        if isinstance(interruption, Interrupted):
            marked = ", marked as partial" * interruption.session.summary["partial"]
            kept = f" What was analysed is in {out}{marked}."
        complain(f"Interrupted.{kept}")
        raise typer.Exit(130) from None

    for error in result.errors:
        complain(error)
    if result.summary:
        tell(result.summary, result.errors)
    if result.recordings:
        read = [row for row in result.recordings if "error" not in row]
        hurt = sum(row["verdict"] == "pain" for row in read)
        unsure = sum(row["verdict"] == "cannot_tell" for row in read)
        earlier = f" ({result.skipped} already done)" * bool(result.skipped)
        doubt = f", and cannot be ruled out in {unsure}" if unsure else ""
        say(f"{counted(len(read), 'recording')} analysed{earlier}; pain showed in {hurt}{doubt}.")
    for shelf in set(out.glob("earlier-*")) - shelved:
        say(f"Earlier results moved to {shelf}")
    if result.page:
        say(f"Report: {result.page.absolute()}")
    if result.errors:
        raise typer.Exit(1)


def tell(summary: dict[str, Any], already_told: list[str]) -> None:
    for finding in summary["findings"]:
        say(f"{finding['topic']}: {finding['text']}")
    for warning in summary["warnings"]:
        if warning not in already_told:
            say(f"Warning: {warning}")
