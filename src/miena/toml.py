"""Reads a TOML file into a validated record."""

import tomllib
from pathlib import Path

from pydantic import BaseModel, ValidationError

from miena.errors import UsageError, faults_of


def read_toml[Record: BaseModel](path: Path, kind: type[Record]) -> Record:
    try:
        return kind.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except (UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise UsageError(f"Cannot read {path}: {error}. Save it as TOML, in UTF-8.") from error
    except ValidationError as error:
        raise UsageError(f"Cannot use {path}: {faults_of(error)}. Correct that entry.") from error
