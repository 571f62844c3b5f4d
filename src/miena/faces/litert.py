"""Runs one of Google's face networks, which the build puts in `miena/bundled`."""

import os
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from numpy.typing import NDArray

from miena.media.picture import Pixels

INPUT_PX = 192
_STDERR = 2
_starting = threading.Lock()

_Kind = tuple[str, int, int]  # A name, and the height and width of the input.
_Loaded = tuple[Interpreter, Callable[[], NDArray[np.float32]], list[int]]
_idle: defaultdict[_Kind, list[_Loaded]] = defaultdict(list)
# An interpreter holds about 11 MB, and no one kind takes half of the time.
_COPIES = -(-(os.process_cpu_count() or 1) // 2)
_turns: dict[_Kind, threading.Semaphore] = {}


class Network:
    """An interpreter serves one call at a time, so each call borrows one that is idle."""

    def __init__(self, name: str, darkest: float) -> None:
        self._name = name
        self._darkest, self._step = np.float32(darkest), np.float32((1 - darkest) / 255)

    def __call__(self, rgb: Pixels) -> list[NDArray[np.float32]]:
        kind = (self._name, rgb.shape[0], rgb.shape[1])
        with _turns.setdefault(kind, threading.Semaphore(_COPIES)):
            return self._run(kind, rgb)

    def _run(self, kind: _Kind, rgb: Pixels) -> list[NDArray[np.float32]]:
        try:
            loaded = _idle[kind].pop()
        except IndexError:
            loaded = _load(*kind)
        interpreter, view, outputs = loaded
        # LiteRT refuses to run while a view of its buffers is alive, so none is kept.
        np.multiply(rgb, self._step, out=view()[0])
        if self._darkest:
            np.add(view(), self._darkest, out=view())
        interpreter.invoke()
        results = [interpreter.get_tensor(index) for index in outputs]
        _idle[kind].append(loaded)
        return results


def _load(name: str, height: int, width: int) -> _Loaded:
    content = files("miena").joinpath("bundled", f"{name}.tflite").read_bytes()
    with _starting, _silenced():
        interpreter = Interpreter(model_content=_resized(content, height, width), num_threads=1)
        place = interpreter.get_input_details()[0]["index"]
        interpreter.resize_tensor_input(place, (1, height, width, 3))
        interpreter.allocate_tensors()
    outputs = [output["index"] for output in interpreter.get_output_details()]
    return interpreter, interpreter.tensor(place), outputs


def _resized(content: bytes, height: int, width: int) -> bytes:
    """The detector fits any multiple of 32 pixels, once its five stated sizes are rewritten.

    Each is a vector of integers after its length in bytes. The build pins the file by its hash.
    """
    sizes: dict[tuple[int, ...], tuple[int, ...]] = {
        (INPUT_PX // step, INPUT_PX // step): (height // step, width // step) for step in (16, 8, 4)
    }
    sizes |= {(1, INPUT_PX**2 // 16, n): (1, height * width // 16, n) for n in (1, 16)}
    for pair in sizes.items():
        old, new = (np.array([4 * len(size), *size], "<i4").tobytes() for size in pair)
        content = content.replace(old, new)
    return content


@contextmanager
def _silenced() -> Iterator[None]:
    """LiteRT announces its start from C, and has no switch for that."""
    if sys.__stderr__ is None:  # As under pythonw. Its number is free, or some other file's.
        yield
        return
    kept = os.dup(_STDERR)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), _STDERR)
        yield
    finally:
        os.dup2(kept, _STDERR)
        os.close(kept)
