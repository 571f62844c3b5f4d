"""Puts result files into a folder: whole or not at all, private, and never over earlier ones."""

import filecmp
import itertools
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from miena.errors import OutputError
from miena.evidence.stored import ANNOTATIONS, OBSERVATIONS

SESSION_FILES = (
    "summary.json",
    "frames.csv",
    "report.html",
    "annotated.mp4",
    OBSERVATIONS,
    ANNOTATIONS,
)
RESULT_FILES = (*SESSION_FILES, "index.html", "recordings.csv")


def check_writable(folder: Path) -> None:
    """Fail before hours of work, not after."""
    existing = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not existing.is_dir() or not os.access(existing, os.W_OK | os.X_OK):
        raise OutputError(f"Cannot write to {folder}: it is not a writable folder. Name another.")


@contextmanager
def publishing(folder: Path, adding: bool = False, private: bool = True) -> Iterator[Path]:
    """Yield a draft folder, whose files then move into `folder`.

    Earlier results that differ move to `earlier-N`: all of them, or with `adding` only namesakes.
    A folder that also holds other things keeps its permissions, but the files are private in it.
    """
    try:
        for each in (*reversed(folder.parents), folder):
            if not each.is_dir():
                each.mkdir(0o700 if private else 0o777, exist_ok=True)
        if private and not adding and all(map(_is_result, folder.iterdir())):
            _make_private(folder)
        with _drafting(folder) as desk:
            yield desk
            drafts = list(desk.iterdir())
            names = {draft.name for draft in drafts} | set(() if adding else RESULT_FILES)
            earlier = [folder / each for each in names if os.path.lexists(folder / each)]
            if any(_differs(old, desk / old.name) for old in earlier):
                shelves = (folder / f"earlier-{number}" for number in itertools.count(1))
                shelf = next(path for path in shelves if not os.path.lexists(path))
                shelf.mkdir(0o700)
                for old in earlier:
                    _make_private(old.rename(shelf / old.name))
                _mend_links(shelf / "index.html")
            for draft in drafts:
                if private:
                    _make_private(draft)
                draft.replace(folder / draft.name)
    except OSError as error:
        raise OutputError(
            f"Cannot write to {folder}: {error.strerror}. Free some space or name another folder."
        ) from error


@contextmanager
def _drafting(folder: Path) -> Iterator[Path]:
    """Not `tempfile`'s: on Windows its files would keep its permissions, and not get `folder`'s."""
    desk = folder / f".writing-{secrets.token_hex(8)}"
    desk.mkdir()
    try:
        _make_private(desk)
        yield desk
    finally:
        shutil.rmtree(desk)


def _mend_links(index: Path) -> None:
    """On the shelf, an index is one folder further from the recordings that it lists."""
    if index.is_file(follow_symlinks=False):
        index.write_bytes(index.read_bytes().replace(b'<td><a href="./', b'<td><a href="../'))


def _is_result(path: Path) -> bool:
    """Whether this is a result file, or a folder of nothing else."""
    if not path.is_dir(follow_symlinks=False):
        return path.name in RESULT_FILES
    inside = list(path.iterdir()) if os.access(path, os.R_OK | os.X_OK) else []
    return bool(inside) and all(map(_is_result, inside))


def _make_private(path: Path) -> None:
    if not path.is_symlink():
        with suppress(PermissionError):  # Memory sticks and network shares may have no modes.
            path.chmod(0o700 if path.is_dir() else 0o600)


def _differs(old: Path, new: Path) -> bool:
    return not (old.is_file() and new.exists() and filecmp.cmp(old, new, shallow=False))
