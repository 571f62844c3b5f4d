"""Observations as a NumPy archive, and annotations as JSON."""

import io
import json
import zipfile
import zlib
from pathlib import Path
from typing import BinaryIO

import numpy as np
from pydantic import ValidationError

from miena.errors import DataError, faults_of
from miena.evidence.annotations import Annotations
from miena.evidence.observations import (
    FORMAT,
    FRAME,
    PAIR,
    Chunk,
    Observations,
    Recording,
    Rows,
    face_type,
)

OBSERVATIONS, ANNOTATIONS = "observations.npz", "annotations.json"


def pack(observations: Observations) -> bytes:
    about = json.dumps(observations.recording.model_dump()).encode()
    arrays = {name: getattr(observations, name) for name in Chunk._fields}
    np.savez_compressed(file := io.BytesIO(), recording=np.frombuffer(about, np.uint8), **arrays)
    return file.getvalue()


def unpack(file: BinaryIO, name: object) -> Observations:
    try:
        with np.lib.npyio.NpzFile(file) as archive:
            about = json.loads(archive["recording"].tobytes())
            if about["format"] > FORMAT:
                raise DataError(f"Cannot read {name}: a newer miena wrote it. Upgrade miena.")
            recording = Recording.model_validate(about | {"format": FORMAT})
            types = (FRAME, face_type(len(recording.model.expressions)), PAIR)
            arrays = {part: archive[part] for part in Chunk._fields}
            if about["format"] == 1:
                arrays["faces"] = _migrate_format_1_faces(
                    arrays["faces"], arrays["frames"], types[1]
                )
            rows = (
                arrays[part].astype(kind, casting="no", copy=False)
                for part, kind in zip(Chunk._fields, types, strict=True)
            )
            return Observations(recording, *rows)
    except (ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise DataError(f"Cannot read {name}: it is damaged. Analyse the video again.") from error


def _migrate_format_1_faces(faces: Rows, frames: Rows, dtype: np.dtype[np.void]) -> Rows:
    """Format 1 has no `mouth_width`, and has `changed` only for the whole frame."""
    migrated = np.empty(len(faces), dtype)
    migrated[list(faces.dtype.names or ())] = faces
    migrated["changed"] = frames["changed"][frames["number"].searchsorted(faces["frame"])]
    migrated["mouth_width"] = np.nan
    return migrated


def save(folder: Path, observations: Observations, annotations: Annotations) -> None:
    (folder / OBSERVATIONS).write_bytes(pack(observations))
    text = json.dumps(annotations.model_dump(), indent=1)
    (folder / ANNOTATIONS).write_text(text + "\n", encoding="utf-8")


def load(folder: Path) -> tuple[Observations, Annotations]:
    try:
        with (folder / OBSERVATIONS).open("rb") as file:
            return unpack(file, file.name), load_annotations(folder)
    except OSError as error:
        raise DataError(f"Cannot read {error.filename}: {error.strerror}. Check it.") from error


def load_annotations(folder: Path) -> Annotations:
    said = folder / ANNOTATIONS
    try:
        return Annotations.model_validate(json.loads(said.read_bytes()))
    except OSError as error:
        raise DataError(f"Cannot read {said}: {error.strerror}. Check it.") from error
    except ValidationError as error:
        raise DataError(f"Cannot use {said}: {faults_of(error)}. Correct that entry.") from error
    except ValueError as error:
        raise DataError(f"Cannot read {said}: {error}. Save it as JSON.") from error
