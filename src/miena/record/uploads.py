"""The uploads that the record knows of, so that they outlive a page and a server."""

import json
import secrets
import sqlite3
from typing import Literal, NamedTuple

from miena.errors import NotFoundError
from miena.record.database import Database

Stage = Literal["announced", "arriving", "waiting", "done"]

CUT_SHORT = "{} did not arrive whole. Upload it again."


class SentTable(NamedTuple):
    """An exercise table."""

    content: bytes
    name: str
    offset_s: float


class Upload(NamedTuple):
    key: str
    patient: str  # Their key.
    files: list[str]  # Of one recording, in order.
    table: SentTable | None
    stage: Stage = "announced"  # Also between two of its files.
    crashes: int = 0  # Analyses of it that began and never ended.
    session: int | None = None
    error: str | None = None

    @property
    def name(self) -> str:
        return self.files[0]


class UploadList:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, patient_key: str, files: list[str], table: SentTable | None) -> Upload:
        upload = Upload(secrets.token_hex(8), patient_key, files, table)
        try:
            with self._database.transaction() as db:
                db.execute(  # A failure is forgotten once its recording is sent again.
                    "DELETE FROM uploads WHERE patient = ? AND error = ?",
                    (patient_key, CUT_SHORT.format(upload.name)),
                )
                db.execute(
                    "INSERT INTO uploads VALUES (?, ?, ?, ?, ?, ?, 'announced', 0, NULL, NULL)",
                    (upload.key, patient_key, json.dumps(files), *(table or (None, "", 0))),
                )
        except sqlite3.IntegrityError as error:
            raise NotFoundError("This patient has been erased meanwhile.") from error
        return upload

    def save(self, upload: Upload) -> None:
        with self._database.transaction() as db:
            db.execute(
                "UPDATE uploads SET stage = :stage, crashes = :crashes, error = :error, "
                "session = (SELECT id FROM sessions WHERE id = :session) WHERE key = :key",
                upload._asdict(),
            )

    def remove(self, key: str) -> None:
        with self._database.transaction() as db:
            db.execute("DELETE FROM uploads WHERE key = ?", (key,))

    def find(self, key: str) -> Upload | None:
        return next(iter(self._where("key = ?", key)), None)

    def unfinished(self) -> list[Upload]:
        return self._where("stage != 'done'")

    def unfiled(self, patient_key: str) -> list[Upload]:
        """Those under way, and those that failed."""
        return self._where("patient = ? AND session IS NULL", patient_key)

    def _where(self, condition: str, *values: str) -> list[Upload]:
        with self._database.transaction() as db:
            query = f"SELECT * FROM uploads WHERE {condition} ORDER BY rowid"
            return list(map(_upload, db.execute(query, values)))


def _upload(row: sqlite3.Row) -> Upload:
    key, patient, files, content, table_name, offset_s, *progress = row
    table = None if content is None else SentTable(content, table_name, offset_s)
    return Upload(key, patient, json.loads(files), table, *progress)
