"""What the commands print."""

import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from typing import TextIO

from miena.errors import UsageError

_QUIET_S = 0.7  # Work shorter than this gets no progress bar.


def say(text: str, file: TextIO | None = None) -> None:
    """Print a line in which a file's name can neither steer nor trip the terminal."""
    file = file or sys.stdout
    text = re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], text)
    print(
        text.encode(file.encoding or "utf-8", "backslashreplace").decode(file.encoding or "utf-8"),
        file=file,
        flush=True,
    )


def complain(text: str) -> None:
    say(text, sys.stderr)


def need_lab() -> None:
    _need("lab", "torch", "accelerate", "onnxscript", "sklearn", "transformers")


def need_validation() -> None:
    _need("validate", "pympi", "scipy", "sklearn")


def _need(extra: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise UsageError(
            f'This needs the {extra} extra. In miena\'s folder, run: pip install ".[{extra}]"'
        )


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the share done. The bar shows on a terminal, for long work."""
    started, showing = time.monotonic(), sys.stderr.isatty()
    with ExitStack() as stack:
        advance: Callable[[float], None] | None = None

        def update(share: float) -> None:
            nonlocal advance
            if advance:
                advance(share)
            elif showing and time.monotonic() - started > _QUIET_S:
                from rich.console import Console
                from rich.progress import Progress

                bar = Progress(console=Console(stderr=True), transient=True, refresh_per_second=4)
                task = stack.enter_context(bar).add_task(title, total=1)
                advance = lambda share: bar.update(task, completed=share)  # noqa: E731

        yield update
