"""`miena export`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from miena.cli.terminal import need_lab, say
from miena.cli.train import Fold


def export(
    data: Annotated[Path, Argument(help="The data that the run was trained on.")],
    run: Annotated[str, Argument(help="A run's folder, or default.")],
    out: Annotated[Path, Option(metavar="FILE", help="The ONNX file to write.")],
    int8: Annotated[
        bool, Option("--int8", help="Make the convolutions 8-bit: smaller and faster.")
    ] = False,
    fold: Fold = None,
) -> None:
    """Write a run as ONNX with its model card, checked by value against PyTorch."""
    need_lab()
    from miena.lab import export as exporting
    from miena.lab.runs import data_for
    from miena.lab.weights import load_trained
    from miena.report.folder import publishing

    trained = load_trained(run)
    faces = data_for(trained.recipe, data, fold)
    with publishing(out.parent, adding=True, private=False) as draft:
        card = exporting.export(trained, faces, draft / out.name, int8)
    accuracy = card.figures["validation"]["expression_accuracy"]
    size = f"{out.stat().st_size / 1e6:.1f} MB"
    say(f"{out}: {card.precision}, {size}, {accuracy:.1%} on validation faces")
