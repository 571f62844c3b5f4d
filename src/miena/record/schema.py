"""The record's tables. A release only ever appends to `MIGRATIONS`."""

import sqlite3
from pathlib import Path

from miena.errors import RecordError

APPLICATION_ID = 0x4D49454E  # "MIEN"

MIGRATIONS = [
    """
    CREATE TABLE patients (
        id TEXT PRIMARY KEY COLLATE NOCASE,
        name TEXT NOT NULL,
        note TEXT NOT NULL,
        affected_side TEXT,
        keep_pictures INTEGER NOT NULL
    );
    CREATE TABLE sessions (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        patient TEXT NOT NULL COLLATE NOCASE REFERENCES patients ON DELETE CASCADE,
        started_at TEXT NOT NULL,  -- ISO 8601, in UTC
        source TEXT NOT NULL,
        status TEXT NOT NULL,  -- running, finished or interrupted
        figures TEXT NOT NULL  -- JSON: the overview, or while running what is needed to replay
    );
    CREATE INDEX sessions_of_patient ON sessions (patient, started_at);
    CREATE TABLE results (
        session INTEGER PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
        summary BLOB NOT NULL,  -- JSON, zlib
        report BLOB NOT NULL  -- HTML, zlib
    );
    CREATE TABLE sights (  -- A running session's network outputs, a second in each row.
        session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
        number INTEGER NOT NULL,
        content BLOB NOT NULL,  -- JSON, zlib
        PRIMARY KEY (session, number)
    );
    CREATE TABLE alerts (
        session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
        number INTEGER NOT NULL,
        kind TEXT NOT NULL,
        time_s REAL NOT NULL,
        message TEXT NOT NULL,
        response TEXT,  -- acknowledged, confirmed or rejected
        picture BLOB,  -- JPEG, only while the session runs
        PRIMARY KEY (session, number)
    );
    CREATE TABLE marks (
        session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
        number INTEGER NOT NULL,
        time_s REAL NOT NULL,
        exercise TEXT,  -- Starts here; the empty text is a pause.
        intensity TEXT,
        rating INTEGER,
        PRIMARY KEY (session, number)
    );
    """,
    """
    CREATE TABLE observations (  -- A second in each row while running, and then one row.
        session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
        number INTEGER NOT NULL,
        content BLOB NOT NULL,  -- As observations.npz
        PRIMARY KEY (session, number)
    );
    CREATE TABLE annotations (  -- Each version; the last one holds.
        session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
        number INTEGER NOT NULL,
        content TEXT NOT NULL,  -- As annotations.json
        undoable INTEGER NOT NULL,  -- It was made after the session had ended.
        PRIMARY KEY (session, number)
    );

    -- An ID can change, and pass to another patient. A key never does, and is never an ID.
    ALTER TABLE patients ADD key TEXT;
    UPDATE patients SET key = '@' || lower(hex(randomblob(16)));
    CREATE UNIQUE INDEX patient_of_key ON patients (key);

    ALTER TABLE sessions ADD key TEXT;  -- Names it in exports.
    ALTER TABLE sessions ADD version INTEGER NOT NULL DEFAULT 0;  -- Rises with each correction.
    ALTER TABLE sessions ADD side TEXT;  -- The patient's affected side, as last taken over.
    ALTER TABLE sessions ADD recording TEXT;  -- Its SHA-256.
    ALTER TABLE sessions ADD filed TEXT NOT NULL DEFAULT '{}';  -- What its analyses last stated.
    UPDATE sessions SET
        key = lower(hex(randomblob(16))),
        side = (SELECT affected_side FROM patients WHERE patients.id = patient);
    CREATE UNIQUE INDEX filed_once ON sessions (recording, patient);
    ALTER TABLE results ADD places TEXT NOT NULL DEFAULT '[]';  -- JSON: where each person is.

    CREATE TABLE uploads (
        key TEXT PRIMARY KEY,  -- Also names its files.
        patient TEXT NOT NULL REFERENCES patients (key) ON DELETE CASCADE,
        files TEXT NOT NULL,  -- JSON: their names, in the recording's order.
        exercises BLOB,  -- The table, as it was sent.
        table_name TEXT NOT NULL,
        offset_s REAL NOT NULL,
        stage TEXT NOT NULL,  -- announced, arriving, waiting or done
        crashes INTEGER NOT NULL,
        session INTEGER REFERENCES sessions ON DELETE CASCADE,
        error TEXT
    );
    """,
]


def version_of(connection: sqlite3.Connection, path: Path) -> int:
    """Raises, having changed nothing, unless this miena can use the file."""
    owner, version, tables = connection.execute(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master) "
        "FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if tables and owner != APPLICATION_ID:
        raise RecordError(f"Cannot open {path}: it is not a miena record. Name another.")
    if version > len(MIGRATIONS):
        raise RecordError(f"Cannot open {path}: a newer miena wrote it. Upgrade miena.")
    return int(version)


def migrate(connection: sqlite3.Connection, path: Path) -> None:
    """All the steps that are due happen, or none does."""
    if due := MIGRATIONS[version_of(connection, path) :]:
        stamp = f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {len(MIGRATIONS)}"
        connection.executescript(f"BEGIN IMMEDIATE; {';'.join(due)}; {stamp}; COMMIT;")
