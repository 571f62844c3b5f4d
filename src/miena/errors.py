"""Errors that the user can act on. Each message gives the file, the cause and the remedy."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError

import re

# An address that was taken for a path has lost a slash, or has backslashes.
_LOGIN = re.compile(r"([a-z]{2}:[/\\]{1,2}).*@", re.IGNORECASE)
_PARAMETER = re.compile(r"([a-z]{2}:[/\\]\S*?(?:pass[a-z]*|pwd|token)=)\S+", re.IGNORECASE)


def without_passwords(text: str) -> str:
    """Hide the login of any address in the text. A password may itself hold @ or /."""
    return _LOGIN.sub(r"\1***@", _PARAMETER.sub(r"\1***", text))


class MienaError(Exception):
    """Shown to the user as one plain line. Any other exception is a bug."""

    def __init__(self, message: str) -> None:
        super().__init__(without_passwords(message))


class UsageError(MienaError):
    """An option or a setting has a value that cannot work."""


class MediaError(MienaError):
    """A video, photo or camera cannot be read."""


class ModelError(MienaError):
    """A model file cannot be used."""


class DataError(MienaError):
    """A table or a data set is malformed."""


class RecordError(MienaError):
    """The patient record cannot be read or written."""


class NotFoundError(MienaError):
    """There is no such patient, session, station or alert."""


class OutputError(MienaError):
    """Results cannot be written."""


def faults_of(error: ValidationError) -> str:
    """Each entry that is wrong, and how."""
    faults = (
        (".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, "))
        for fault in error.errors()
    )
    return "; ".join(
        f"{entry}: {how[0].lower()}{how[1:]}" if entry else how for entry, how in faults
    )
