"""FER2013's pixels, FER+'s votes and the model-labelled actions in `actions/`, joined by row."""

import csv
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from miena.errors import DataError
from miena.expression.labels import EXPRESSIONS, OBSTACLES, STATES, UNITS
from miena.lab.datasets.faces import DataSet, Split
from miena.media.photo import read_photo
from miena.media.picture import Square

SIDE_PX = 48
_USAGES = {"train": "Training", "validation": "PublicTest", "test": "PrivateTest"}
_UNIT_TARGETS = {"0": 0.0, "1": 0.8, "2": 1.0}  # Absent, slight to moderate, strong.
_PIXEL_TABLES, _VOTE_TABLE = ("fer2013.csv", "icml_face_data.csv"), "fer2013new.csv"
_UNPACKED = {"train": "FER2013Train", "validation": "FER2013Valid", "test": "FER2013Test"}
_FER2013_LABELS = ("anger", "disgust", "fear", "happiness", "sadness", "surprise", "neutral")
_UNLICENSED = (
    "The FER2013 pictures were scraped from the web and have no publisher licence: review that "
    "before commercial use of these weights."
)
_MIN_VOTES = 5
_SHARPENING = 1.5

Rows = tuple[NDArray[np.uint8], NDArray[np.uint8], NDArray[np.int64]]  # pixels, votes, row numbers


def load(path: Path) -> DataSet | None:
    """FER+ where there are votes, FER2013 where there are none, and None for another layout."""
    folder = path if path.is_dir() else path.parent
    faces = next((folder / name for name in _PIXEL_TABLES if (folder / name).is_file()), None)
    if not path.is_dir() and path.name not in (*_PIXEL_TABLES, _VOTE_TABLE):
        return None
    if (folder / "validation.npz").is_file():
        parts = {name: _read_arrays(folder, name) for name in _USAGES}
    elif (folder / "FER2013Train/label.csv").is_file():
        parts = {name: _read_unpacked(folder / inner) for name, inner in _UNPACKED.items()}
    elif faces and (folder / _VOTE_TABLE).is_file():
        parts = _read_tables(faces, folder / _VOTE_TABLE)
    elif faces:
        splits = {
            name: Split.of_classes(pixels, labels[:, 0].astype(np.int64), len(_FER2013_LABELS))
            for name, (pixels, labels, _) in _read_tables(faces, None).items()
        }
        about = "FER2013 (Goodfellow et al., 2013) with its original labels."
        return DataSet(about, _UNLICENSED, {"expression": _FER2013_LABELS}, splits)
    elif (folder / _VOTE_TABLE).is_file():
        raise DataError(
            f"Cannot use {folder}: {_VOTE_TABLE} has only votes. Put fer2013.csv beside it."
        )
    else:
        return None
    return DataSet(
        description=(
            "FER2013 faces (Goodfellow et al., 2013) with the FER+ crowd votes (Barsoum et al., "
            "2016). Action units and states are model-labelled. No face is a patient's."
        ),
        licence=f"The FER+ votes are MIT. {_UNLICENSED}",
        labels={
            "expression": EXPRESSIONS,
            "units": UNITS,
            "state": STATES,
            "obstacles": OBSTACLES,
        },
        splits={name: _label(name, *rows) for name, rows in parts.items()},
    )


def majority(votes: NDArray[np.uint8]) -> NDArray[np.int64]:
    """The FER+ paper's rule on (N, 10) votes: the winning expression, or -1."""
    counted = np.where(votes == 1, 0, votes)
    winner = counted.argmax(axis=1)
    agreed = 2 * counted.max(axis=1) > counted.sum(axis=1)
    return np.where(agreed & (winner < len(EXPRESSIONS)), winner, -1)


def _read_arrays(folder: Path, split: str) -> Rows:
    archives = [np.load(path) for path in sorted(folder.glob(f"{split}*.npz"))]
    if not archives:
        raise DataError(f"Cannot use {folder}: {split}.npz is missing. Add it.")
    pixels, votes, rows = (
        np.concatenate([archive[name] for archive in archives])
        for name in ("pixels", "votes", "row")
    )
    return pixels, votes, rows


def _read_unpacked(folder: Path) -> Rows:
    """Its file names are not row numbers, so the action labels cannot be joined to it."""
    with (folder / "label.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = [row for row in csv.reader(file) if row]
    whole = Square(SIDE_PX / 2, SIDE_PX / 2, SIDE_PX)
    pixels = np.array([read_photo(folder / row[0]).grey(whole, SIDE_PX) for row in rows])
    try:
        votes = np.array([row[2:12] for row in rows], np.uint8).reshape(len(rows), 10)
    except (ValueError, OverflowError) as error:
        raise _altered(folder, error) from error
    return pixels, votes, np.full(len(rows), -1)


def _read_tables(pixel_table: Path, vote_table: Path | None) -> dict[str, Rows]:
    """Without votes, the second array holds the 2013 label."""
    faces = _table(pixel_table)
    ballots = _table(vote_table) if vote_table else faces
    if len(faces) != len(ballots):
        raise DataError(
            f"Cannot use {pixel_table}: it has {len(faces)} rows and {_VOTE_TABLE} has "
            f"{len(ballots)}. They are joined by row, so use both files whole."
        )
    try:
        flat = np.array([np.array(face["pixels"].split(), np.uint8) for face in faces])
        pixels = flat.reshape(len(faces), SIDE_PX, SIDE_PX)
        columns = (*EXPRESSIONS, "unknown", "NF") if vote_table else ("emotion",)
        votes = np.array([[ballot[name] for name in columns] for ballot in ballots], np.uint8)
        usage = np.array([ballot["Usage"] for ballot in ballots])
    except (KeyError, ValueError, OverflowError, TypeError, AttributeError) as error:
        raise _altered(pixel_table.parent, error) from error
    chosen = {name: np.flatnonzero(usage == word) for name, word in _USAGES.items()}
    if empty := [_USAGES[name] for name, rows in chosen.items() if not len(rows)]:
        raise _altered(pixel_table.parent, f"no row is for {empty[0]}")
    return {name: (pixels[rows], votes[rows], rows) for name, rows in chosen.items()}


def _altered(folder: Path, cause: object) -> DataError:
    return DataError(
        f"Cannot use {folder}: its tables are not as published ({cause}). "
        "Use the original files; a spreadsheet may have changed them."
    )


def _table(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        return list(csv.DictReader(file, skipinitialspace=True))


def _label(
    split: str, pixels: NDArray[np.uint8], votes: NDArray[np.uint8], rows: NDArray[np.int64]
) -> Split:
    targets = {
        name: np.full((len(rows), len(labels)), np.nan, np.float32)
        for name, labels in (
            ("expression", EXPRESSIONS),
            ("units", UNITS),
            ("state", STATES),
            ("obstacles", OBSTACLES),
        )
    }
    counts = votes[:, : len(EXPRESSIONS)].astype(np.float32)
    voted = counts.sum(axis=1) >= _MIN_VOTES
    sharpened = counts[voted] ** _SHARPENING
    targets["expression"][voted] = sharpened / sharpened.sum(axis=1, keepdims=True)

    places = {row: place for place, row in enumerate(rows.tolist())}
    path = Path(__file__).with_name("actions") / f"{split}.csv"
    for face in _table(path) if split != "test" else ():
        if (place := places.get(int(face["row"]))) is not None:
            targets["units"][place] = [_UNIT_TARGETS[face[unit]] for unit in UNITS]
            targets["state"][place] = [face["state"] == state for state in STATES]
            targets["obstacles"][place, OBSTACLES.index("covered")] = face["occluded"] == "1"
    return Split(pixels, majority(votes), targets)
