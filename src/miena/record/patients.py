"""The patients in the record."""

import secrets
import sqlite3
import unicodedata
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, StringConstraints

from miena.errors import NotFoundError, UsageError
from miena.record.database import Database
from miena.report.pictures import without_pictures

ID_RULE = "An ID is up to 64 letters, digits, dots, hyphens and underscores."
ID_PATTERN = r"^\w[\w.\-]{0,63}$"


class StaleEditError(UsageError):
    """An edit would overwrite a newer one."""


class Details(BaseModel, frozen=True, extra="forbid"):
    name: Annotated[str, StringConstraints(strip_whitespace=True, max_length=200)] = ""
    note: Annotated[str, Field(max_length=5000)] = ""
    affected_side: Literal["left", "right"] | None = None
    keep_pictures: bool = False


Id = Annotated[str, Field(pattern=ID_PATTERN, description=ID_RULE)]


class Patient(Details, frozen=True):
    id: Id

    @property
    def label(self) -> str:
        return f"{self.name} (ID {self.id})" if self.name else f"ID {self.id}"


class KnownPatient(Patient, frozen=True):
    key: str  # Can stand for the ID. It never changes, and never passes to another patient.


class Changes(Details, frozen=True):
    """Only the fields that are set count."""

    id: Id = "_"


class Patients:
    """Wherever an ID is asked for, a key does too."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, patient: Patient) -> KnownPatient:
        known = KnownPatient(**patient.model_dump(), key=f"@{secrets.token_hex(16)}")
        with self._database.transaction() as db, _unique(patient.id):
            db.execute(
                "INSERT INTO patients (id, name, note, affected_side, keep_pictures, key) "
                "VALUES (:id, :name, :note, :affected_side, :keep_pictures, :key)",
                known.model_dump(),
            )
        return known

    def get(self, patient_id: str) -> KnownPatient:
        with self._database.transaction() as db:
            return _read(db, patient_id)

    def alike(self, patient_id: str) -> list[str]:
        """The IDs that differ from this one by no more than case and punctuation."""
        with self._database.transaction() as db:
            known = [row["id"] for row in db.execute("SELECT id FROM patients ORDER BY id")]
        return [each for each in known if _bare(each) == _bare(patient_id)]

    def listed(self) -> list[dict[str, Any]]:
        """Each patient's details, count of sessions and latest session."""
        with self._database.transaction() as db:
            rows = db.execute(
                "SELECT patients.*, count(started_at) AS sessions, max(started_at) AS last_session "
                "FROM patients LEFT JOIN sessions ON patient = patients.id "
                "GROUP BY patients.id ORDER BY patients.id"
            )
            found = [{**row, "keep_pictures": bool(row["keep_pictures"])} for row in rows]
        return sorted(found, key=lambda each: _without_accents(each["name"] or each["id"]))

    def change(self, patient_id: str, details: Changes, was: Changes | None = None) -> KnownPatient:
        """Change the fields that are set. Turning pictures off erases those already kept.

        `was` holds fields as the editor last saw them. If one has changed since, nothing is saved.
        """
        changes = details.model_dump(include=set(Changes.model_fields), exclude_unset=True)
        seen = was.model_dump(exclude_unset=True) if was else {}
        with self._database.transaction() as db:
            db.execute("BEGIN IMMEDIATE")
            before = _read(db, patient_id)
            after = before.model_copy(update=changes)
            for field, old in seen.items():
                if getattr(before, field) not in (old, changes.get(field, old)):
                    raise StaleEditError(
                        f'Nothing was saved: "{field.replace("_", " ")}" was changed elsewhere '
                        "meanwhile. Reload the page, and make your change again."
                    )
            db.execute("PRAGMA defer_foreign_keys = ON")
            with _unique(after.id):
                db.execute(
                    "UPDATE patients SET id = :id, name = :name, note = :note, "
                    "affected_side = :affected_side, keep_pictures = :keep_pictures "
                    "WHERE key = :key",
                    after.model_dump(),
                )
            db.execute("UPDATE sessions SET patient = ? WHERE patient = ?", (after.id, before.id))
            if erasing := before.keep_pictures and not after.keep_pictures:
                db.create_function("without_pictures", 1, _without_pictures)
                own = "WHERE session IN (SELECT id FROM sessions WHERE patient = ?)"
                db.execute(
                    f"UPDATE results SET report = without_pictures(report) {own}", (after.id,)
                )
                db.execute(f"UPDATE alerts SET picture = NULL {own}", (after.id,))
        if erasing:
            self._database.scrub()
        return after

    def erase(self, patient_id: str) -> None:
        key = self.get(patient_id).key
        with self._database.transaction() as db:
            db.execute("DELETE FROM patients WHERE key = ?", (key,))
        self._database.scrub()


def _read(db: sqlite3.Connection, patient_id: str) -> KnownPatient:
    query = "SELECT * FROM patients WHERE id = :id OR key = :id"
    if row := db.execute(query, {"id": patient_id}).fetchone():
        return KnownPatient(**row)
    if patient_id.startswith("@"):
        raise NotFoundError("This patient has been erased meanwhile, so nothing was saved.")
    raise NotFoundError(f"There is no patient {patient_id}. Check the ID.")


@contextmanager
def _unique(patient_id: str) -> Iterator[None]:
    try:
        yield
    except sqlite3.IntegrityError as error:
        raise UsageError(f"There is already a patient {patient_id}. Choose another ID.") from error


def _bare(patient_id: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", patient_id).casefold()))


def _without_accents(name: str) -> str:
    letters = unicodedata.normalize("NFKD", name).casefold()
    return "".join(each for each in letters if not unicodedata.combining(each))


def _without_pictures(report: bytes) -> bytes:
    return zlib.compress(without_pictures(zlib.decompress(report)))
