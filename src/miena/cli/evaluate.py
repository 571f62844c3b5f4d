"""`miena evaluate` and `miena episodes`"""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from miena.cli.analyze import SettingsFile
from miena.cli.terminal import need_lab, need_validation, progress_bar, say
from miena.cli.train import Fold
from miena.errors import UsageError

if TYPE_CHECKING:
    from miena.lab.validation.study import Study

Record = Annotated[
    bool, Option("--record", help="Take the sessions of the patient record. DATA is its folder.")
]


def evaluate(
    data: Annotated[
        Path | None,
        Argument(help="A data set; with --pain, recordings or their result folders."),
    ] = None,
    runs: Annotated[
        list[str] | None,
        Argument(
            metavar="[RUN]...", help="Runs or ONNX files to compare. Default: the shipped model."
        ),
    ] = None,
    out: Annotated[Path, Option(metavar="DIR", help="Where the page and the JSON go.")] = Path(
        "miena-evaluation"
    ),
    split: Annotated[
        Literal["validation", "test"] | None, Option(help="Default: test, if there is one.")
    ] = None,
    fold: Fold = None,
    pain: Annotated[
        Path | None,
        Option(
            metavar="RATINGS",
            help="Score the pain alerts against a table, an ELAN file, a BORIS export, "
            "or a folder of them. With --record, the default is what therapists said there.",
        ),
    ] = None,
    record: Record = False,
    label: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A behaviour or tier that means pain too. Repeatable."),
    ] = None,
    gaps: Annotated[
        Literal["painless", "unrated"] | None,
        Option(
            help="The time between a recording's ratings. Default: painless where only pain is "
            "listed, and unrated where there are grades or stretches without pain."
        ),
    ] = None,
    fit: Annotated[
        float | None,
        Option(metavar="N", min=0, help="Write settings that keep to N false alerts an hour."),
    ] = None,
    settings: SettingsFile = None,
) -> None:
    """Score models on held-out faces, or pain alerts against ratings."""
    if not (data or record):
        raise UsageError("Name a data set, recordings or result folders, or add --record.")
    if data and not (pain or record):
        _refuse("pain alerts. Give --pain too", label=label, gaps=gaps, fit=fit, settings=settings)
        _faces(data, runs or ["default"], split, fold, out)
        return
    _refuse("data sets. Leave it out", split=split, fold=fold)
    if fit is not None and (len(runs or ()) > 1 or not math.isfinite(fit)):
        raise UsageError("--fit takes one model at a time, and a number of false alerts an hour.")
    need_validation()
    from miena.app.options import to_settings
    from miena.lab.validation.study import Study

    chosen = to_settings(settings) if settings else None
    _alerts(
        Study(data, record, pain, tuple(label or ()), gaps, tuple(runs or ()), chosen, fit), out
    )


def episodes(
    data: Annotated[Path | None, Argument(help="Recordings or their result folders.")] = None,
    out: Annotated[Path, Option(metavar="DIR", help="Where the files go.")] = Path(
        "miena-episodes"
    ),
    record: Record = False,
) -> None:
    """Export the patients' episodes as one CSV table, and as ELAN files."""
    if not (data or record):
        raise UsageError("Name recordings or result folders, or add --record.")
    need_validation()
    from miena.lab.validation.episodes import Listed, write_episodes
    from miena.lab.validation.study import Study
    from miena.report.folder import publishing
    from miena.text.figures import counted

    sources, warnings = Study(data, record).sources()
    with progress_bar("Analysing") as progress, publishing(out, adding=True) as draft:

        def listed(done: int) -> Listed:
            source = sources[done]
            evidence = source.evidence(None, lambda share: progress((done + share) / len(sources)))
            return Listed(source.name, source.person, evidence)

        count = write_episodes(draft, map(listed, range(len(sources))))
    for warning in warnings:
        say(f"Warning: {warning}")
    say(f"{counted(count, 'episode')} of {counted(len(sources), 'recording')}: {out}")


def _refuse(purpose: str, **options: object) -> None:
    if given := [name for name, value in options.items() if value is not None]:
        raise UsageError(f"--{given[0]} is for {purpose}.")


def _faces(data: Path, runs: list[str], split: str | None, fold: int | None, out: Path) -> None:
    need_lab()
    from miena.lab.evaluation import faces
    from miena.lab.evaluation.provenance import versions
    from miena.lab.pages import write_evaluation
    from miena.lab.validation.sources import holds_results
    from miena.report.folder import publishing

    if holds_results(data):
        raise UsageError(f"{data} holds results of recordings. Give their ratings with --pain.")
    results = [faces.evaluate(run, data, split, fold) for run in runs]
    for result in results:
        share, count = result["accuracy"]["value"], result["accuracy"]["faces"]
        say(f"{result['name']}: {share:.1%} of {count:,} {result['split']} faces")
    figures = {"data": str(data), "fold": fold, "versions": versions(), "runs": results}
    with publishing(out, adding=True) as draft:
        write_evaluation(draft, "lab/faces.html", figures)
    say(f"Page: {out / 'evaluation.html'}")


def _alerts(study: Study, out: Path) -> None:
    from miena.lab.validation.study import SETTINGS_FILE, validate

    with progress_bar("Scoring") as progress:
        result = validate(study, out, progress)
    for figures in (result, *result["others"]):
        say(f"{figures['name']}: {_in_words(figures)}" if result["others"] else _in_words(figures))
    for warning in result["warnings"]:
        say(f"Warning: {warning}")
    if result["fit"]:
        chosen = ", ".join(f"{key} = {value:g}" for key, value in result["fit"]["chosen"].items())
        say(f"Settings: {out / SETTINGS_FILE} ({chosen})")
    say(f"Page: {out / 'evaluation.html'}")


def _in_words(figures: dict[str, Any]) -> str:
    rate = figures["false_alerts_per_hour"]
    return (
        f"Pain found: {figures['pain_found']}. Missed: {figures['pain_missed']}. False alerts "
        f"an hour: {'unknown, as no time is rated painless' if rate is None else f'{rate:g}'}."
    )
