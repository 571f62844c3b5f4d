"""`miena demo`"""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from miena.cli.analyze import run_and_tell
from miena.cli.terminal import say


def demo(
    out: Annotated[Path, Option(metavar="DIR", help="Where the results go.")] = Path("miena-demo"),
    show: Annotated[bool, Option("--open/--no-open", help="Open the report in a browser.")] = True,
) -> None:
    """Analyse a built-in sample session. It needs no file, camera or network."""
    import webbrowser

    from miena.app.options import Options
    from miena.app.sample import write_sample
    from miena.app.tasks import Plan
    from miena.assess.settings import Settings
    from miena.report.folder import publishing

    say("The sample is a public-domain portrait of Grace Hopper, warped to smile and grimace.")
    with publishing(out / "sample", adding=True) as draft:
        video, table = (out / "sample" / path.name for path in write_sample(draft))
    run_and_tell([video], out, Plan(Options(exercises=table), Settings()))
    if show and sys.stdout.isatty():
        webbrowser.open((out / "report.html").absolute().as_uri())
