"""`miena explain`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from miena.cli.terminal import need_lab, say


def explain(
    photo: Annotated[Path, Argument(help="A photo with a face.")],
    run: Annotated[str, Argument(help="A run's folder.")] = "default",
    out: Annotated[
        Path, Option(metavar="PATH", help="A folder for the picture, or its name as NAME.png.")
    ] = Path("miena-explanations"),
    label: Annotated[
        str | None, Option(metavar="NAME", help="Default: what the model reads.")
    ] = None,
    cropped: Annotated[bool, Option("--cropped", help="The photo is already a face crop.")] = False,
) -> None:
    """Draw Grad-CAM and attention rollout over a face."""
    need_lab()
    from miena.lab import explain as explaining
    from miena.lab.weights import load_trained
    from miena.report.folder import publishing

    explanation = explaining.explain(load_trained(run), photo, label, cropped)
    path = out if out.suffix.lower() == ".png" else out / f"{photo.stem}-explained.png"
    with publishing(path.parent, adding=True) as draft:
        explanation.picture.save(draft / path.name)
    say(f"{explanation.label}: {explanation.probability:.0%}. Picture: {path}")
