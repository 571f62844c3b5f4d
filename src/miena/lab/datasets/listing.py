"""A data set as a list of files, before any is opened."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from miena.errors import DataError

SPLIT_NAMES = {
    "train": "train",
    "training": "train",
    "val": "validation",
    "valid": "validation",
    "validation": "validation",
    "test": "test",
    "testing": "test",
}


class Item(NamedTuple):
    path: Path
    label: str
    split: str | None = None
    person: str | None = None
    box: tuple[float, float, float, float] | None = None  # Of the face, in a larger photo.
    fold: int | None = None


class Listing(NamedTuple):
    description: str
    items: list[Item]
    cropped: bool | None = True  # Whether the images are face crops. None: look and see.
    skips_bad_images: bool = False  # For a data set that is known to be published with some.


def subfolders(folder: Path) -> list[Path]:
    found = (path for path in folder.iterdir() if path.is_dir())
    return sorted(path for path in found if not path.name.startswith((".", "__MACOSX")))


def find(root: Path, name: str) -> Path | None:
    """A file or folder at most three levels down: archives unpack with varying nesting."""
    found: Iterable[Path] = (
        p for depth in range(4) for p in sorted(root.glob("*/" * depth + name))
    )
    return next(
        (
            path
            for path in found
            if not {"compound", "__MACOSX"} & set(path.relative_to(root).parts)
        ),
        None,
    )


def label_at(labels: dict[int, str], number: object, where: str) -> str:
    try:
        return labels[int(float(str(number)))]
    except (KeyError, ValueError, OverflowError) as error:
        raise DataError(
            f"Cannot read {where}: {str(number).strip()!r} is not one of the data set's labels. "
            "Use its original files."
        ) from error
