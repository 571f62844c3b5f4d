"""`miena dataset`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from miena.cli.terminal import progress_bar, say

dataset = Typer(help="Make a data set from labelled clips, and review it.", no_args_is_help=True)


@dataset.command()
def build(
    clips: Annotated[
        Path,
        Argument(help="Folders as in label/person/clip.mp4, or a table of path, label and person."),
    ],
    out: Annotated[Path, Option(metavar="DIR", help="A new folder for the data set.")],
    fps: Annotated[
        float, Option(metavar="N", min=0.01, max=240, help="Frames to sample each second.")
    ] = 3,
) -> None:
    """Cut aligned faces from labelled clips, without duplicates and split by person."""
    from miena.lab.datasets import clips as building

    with progress_bar("Building") as progress:
        counts, doubtful = building.build(clips, out, fps, progress)
    kept = counts.pop("kept")
    dropped = ", ".join(f"{count:,} {reason}" for reason, count in counts.most_common()) or "none"
    say(f"{kept:,} faces are in {out}. Frames left out: {dropped}.")
    for path in doubtful:
        say(f"Warning: It is not certain who the patient is in {path}. Check its faces first.")
    say("Check them with miena dataset review. With few people, train with --cross-validate.")


@dataset.command()
def sample(
    out: Annotated[Path, Option(metavar="DIR", help="A new folder.")] = Path("miena-sample"),
) -> None:
    """Write six synthetic recordings and their ratings, to try evaluate and train on."""
    from miena.lab.validation.sample import write_study

    with progress_bar("Writing") as progress:
        write_study(out, progress)
    say(f"{out} has recordings and ratings.csv. All are one portrait, warped: they prove nothing.")


@dataset.command()
def review(
    data: Annotated[Path, Argument(help="A folder that dataset build wrote.")],
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="Default: any free port.")] = 0,
) -> None:
    """Relabel or drop faces in a local page, the most doubtful first."""
    from miena.lab.datasets.review import review_app
    from miena.web.server import Address, listen

    listen(review_app(data), Address("127.0.0.1", port), say)
