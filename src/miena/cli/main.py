"""The `miena` command. Each subcommand imports what it needs only when it runs."""

import atexit
import gc
import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from miena import __version__
from miena.cli import (
    analyze,
    dataset,
    demo,
    evaluate,
    explain,
    export,
    models,
    reassess,
    record,
    serve,
    train,
    watch,
)
from miena.cli.terminal import complain
from miena.errors import MienaError, UsageError, without_passwords


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except typer.TyperException as error:  # It quotes an argument that is out of place.
            error.message = without_passwords(error.message)
            raise


app = typer.Typer(
    cls=_Commands,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    demo.demo,
    analyze.analyze,
    reassess.reassess,
    serve.serve,
    watch.watch,
    models.models,
    train.train,
    evaluate.evaluate,
    evaluate.episodes,
    explain.explain,
    export.export,
):
    app.command()(command)
app.add_typer(record.record, name="record")
app.add_typer(dataset.dataset, name="dataset")


def _show_version(asked: bool) -> None:
    if asked:
        print(f"miena {__version__}")
        raise typer.Exit


@app.callback()
def _miena(
    _: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Reads a patient's face during rehabilitation: pain, strain, tiredness and mood."""


def _skip_last_collection() -> None:
    """Spares a search for garbage through every module, but PyTorch would report leaks."""
    if "torch" not in sys.modules:
        gc.freeze()


def main() -> None:
    for stream in ("stdout", "stderr"):
        if getattr(sys, stream) is None:  # As under pythonw.
            setattr(sys, stream, Path(os.devnull).open("w", encoding="utf-8"))  # noqa: SIM115
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads only slow the start.
    atexit.register(_skip_last_collection)
    try:
        app(prog_name="miena")
    except MienaError as error:
        complain(str(error))
        sys.exit(2 if isinstance(error, UsageError) else 1)
