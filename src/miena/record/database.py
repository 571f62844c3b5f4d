"""The record's one SQLite file: opening, locking, erasing, backing up and restoring."""

import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import quote

import platformdirs

from miena.errors import RecordError
from miena.record.schema import migrate, version_of

_PATIENCE_S = 30.0
_TURN = "opening.lock"


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.IntegrityError, sqlite3.ProgrammingError:
        raise
    except (sqlite3.Error, OSError) as error:
        cause = getattr(error, "strerror", None) or str(error)
        full = any(sign in cause for sign in ("full", "space", "I/O", "too large", "quota"))
        remedy = (
            "The disk may be full: free some space."
            if full
            else "Check the file, or restore a backup."
        )
        raise RecordError(f"Cannot use the record {path}: {cause}. {remedy}") from error


def record_path(folder: Path | None) -> Path:
    return (folder or platformdirs.user_data_path("miena", appauthor=False)) / "record.sqlite"


def _is_foreign(path: Path) -> bool:
    return not path.name.startswith(("record.sqlite", _TURN))


def _prepared(path: Path) -> sqlite3.Connection:
    if not path.exists():
        path.touch(0o600)
    connection = sqlite3.connect(path, timeout=_PATIENCE_S, check_same_thread=False)
    try:
        migrate(connection, path)
        connection.execute("PRAGMA journal_mode = WAL").fetchall()
        connection.execute("SELECT count(*) FROM patients").fetchall()
    except BaseException:
        connection.close()
        raise
    return connection


class Database:
    def __init__(self, folder: Path | None = None) -> None:
        self.path = record_path(folder)
        self.folder = self.path.parent
        with _explained(self.path):
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
            if self.folder.stat().st_mode & 0o077 and os.name != "nt":
                if not self.path.exists() and any(map(_is_foreign, self.folder.iterdir())):
                    raise RecordError(
                        f"Cannot keep the record in {self.folder}: it holds other files and is "
                        "open to other users. Name a new folder."
                    )
                self.folder.chmod(0o700)
            # One at a time: two would both make the tables, and the change to WAL does not wait.
            with closing(sqlite3.connect(self.folder / _TURN, timeout=_PATIENCE_S)) as turn:
                turn.execute("BEGIN EXCLUSIVE")
                # While one connection stays open, closing the others costs no checkpoint.
                self._anchor = _prepared(self.path)
        self._lock: sqlite3.Connection | None = None

    def close(self) -> None:
        self._anchor.close()
        if self._lock:
            self._lock.close()

    @contextmanager
    def transaction(self, patience_s: float = _PATIENCE_S) -> Iterator[sqlite3.Connection]:
        with (
            _explained(self.path),
            closing(sqlite3.connect(self.path, timeout=patience_s)) as connection,
        ):
            connection.row_factory = sqlite3.Row
            connection.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")
            with connection:
                yield connection

    def claim(self) -> None:
        """Be the only server on this record, until closed or killed."""
        self._lock = sqlite3.connect(
            self.folder / "server.lock", timeout=0, check_same_thread=False
        )
        try:
            self._lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            raise RecordError(
                f"Cannot use {self.folder}: miena serve is running on it. Stop that first."
            ) from error

    def scrub(self) -> None:
        """Leave no trace of deleted rows, in free pages or in the log."""
        with self.transaction() as connection:
            connection.execute("VACUUM")
            if connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise RecordError(
                    "The data is deleted, but traces stay until miena is stopped. Restart it."
                )

    def back_up(self, target: Path) -> None:
        """A consistent copy, even while sessions run."""
        if target.exists():
            raise RecordError(f"Cannot back up to {target}: it exists. Name a new file.")
        # Not in a temporary folder: on Windows the copy would keep that folder's permissions.
        with (
            _explained(target),
            tempfile.NamedTemporaryFile(dir=target.parent, delete_on_close=False) as draft,
        ):
            draft.close()
            with self.transaction() as connection:
                connection.execute("VACUUM INTO ?", (draft.name,))
            Path(draft.name).replace(target)

    def restore(self, backup: Path) -> None:
        self.claim()
        if self._anchor.execute("SELECT count(*) FROM patients").fetchone()[0]:
            raise RecordError(
                f"Cannot restore into {self.folder}: it has patients. Name a new --data folder."
            )
        # `as_uri` makes a host of the server in \\server\share, and SQLite refuses any host.
        address = f"file:{quote(os.fsencode(backup.absolute()), safe='')}?mode=ro"
        with _explained(backup), closing(sqlite3.connect(address, uri=True)) as source:
            if (
                not version_of(source, backup)
                or source.execute("PRAGMA quick_check").fetchone()[0] != "ok"
            ):
                raise RecordError(
                    f"Cannot restore {backup}: it is empty or damaged. Use another backup."
                )
            source.backup(self._anchor)
            migrate(self._anchor, self.path)
