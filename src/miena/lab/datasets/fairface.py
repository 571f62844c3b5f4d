"""FairFace's older people (Kärkkäinen and Joo, 2021), as further faces to train on.

FER2013 has few of them, so a network takes wrinkles and a squint in the sun for pain or anger.
`actions/fairface.csv` names the pictures to use. The rest are set aside for the model's figures.
"""

import csv
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from miena.errors import DataError
from miena.expression.labels import STATES
from miena.lab.datasets.faces import DataSet, Split
from miena.lab.datasets.images import face_in
from miena.media.photo import read_frame


def with_older_faces(data: DataSet, folder: Path) -> DataSet:
    """Some have a model-labelled state. All else about them is for teachers to say."""
    training = data.splits["train"]
    with (Path(__file__).with_name("actions") / "fairface.csv").open(encoding="utf-8") as file:
        states = {row["file"]: row["state"] for row in csv.DictReader(file)}
    crops = _crops(folder, list(states), training.pixels.shape[1])
    targets = {
        name: np.full((len(crops), known.shape[1]), np.nan, np.float32)
        for name, known in training.targets.items()
    }
    for place, name in enumerate(crops):
        if states[name]:
            targets["state"][place] = [states[name] == state for state in STATES]
    joined = Split(
        np.concatenate([training.pixels, list(crops.values())]),
        np.concatenate([training.classes, np.full(len(crops), -1)]),
        {name: np.concatenate([training.targets[name], targets[name]]) for name in targets},
    )
    return replace(
        data,
        description=f"{data.description} With older faces of FairFace (Kärkkäinen and Joo, 2021).",
        licence=f"{data.licence} FairFace is CC BY 4.0.",
        splits=data.splits | {"train": joined},
    )


def _crops(folder: Path, names: list[str], size_px: int) -> dict[str, np.typing.NDArray[np.uint8]]:
    """From zip files that hold the pictures under their published names."""
    crops = {}
    for path in sorted(folder.glob("*.zip")):
        with zipfile.ZipFile(path) as archive:
            for name in set(archive.namelist()).intersection(names):
                picture = read_frame(archive.read(name))
                if square := face_in(picture):
                    crops[name] = picture.grey(square, size_px)
    if not crops:
        raise DataError(
            f"Cannot use {folder}: the recipe needs FairFace there, as its zip file of tight crops."
        )
    return dict(sorted(crops.items()))
