"""Runs the first stages of a stream on another core."""

import queue
import threading
from collections.abc import Generator, Iterable
from contextlib import suppress


def ahead[Item](items: Iterable[Item], depth: int) -> Generator[Item]:
    """The same items, made by a thread that stays up to `depth` ahead. Close it when done."""
    made: queue.Queue[tuple[Item] | Exception | None] = queue.Queue(depth)
    stop = threading.Event()

    def make() -> None:
        try:
            for item in items:
                made.put((item,))
                if stop.is_set():
                    return
            made.put(None)
        except Exception as error:
            made.put(error)

    maker = threading.Thread(target=make, daemon=True)
    maker.start()
    try:
        while isinstance(taken := made.get(), tuple):
            yield taken[0]
        if taken:
            raise taken
    finally:
        stop.set()
        while maker.is_alive():
            with suppress(queue.Empty):
                made.get(timeout=0.01)
