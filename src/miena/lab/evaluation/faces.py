"""Scores an exported model on a data set's held-out faces."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.manifold import TSNE

from miena.app.analysis import digest_of
from miena.errors import DataError
from miena.expression.labels import match_labels
from miena.expression.runtime import Model, exported_model
from miena.lab.datasets.faces import DataSet
from miena.lab.datasets.load import load
from miena.lab.evaluation import metrics
from miena.media.picture import Picture

_MAP_FACES = 600


def evaluate(run: str, data_path: Path, split_name: str | None, fold: int | None) -> dict[str, Any]:
    """`run` is a run's folder, an ONNX file or `default`. Classes are matched by name."""
    model = Model(path := exported_model(run))
    card = model.card
    data = load(data_path, card.size_px, card.channels, fold)
    split_name = split_name or ("test" if "test" in data.splits else "validation")
    if split_name not in data.splits:
        raise DataError(
            f"Cannot evaluate on {data_path}: it has no {split_name} split. Choose another."
        )
    split, classes = data.splits[split_name], data.labels["expression"]

    output = max(
        (o for o in ("expression", "state") if o in card.labels),
        key=lambda o: len(match_labels(classes, card.labels[o])),
    )
    labels = card.labels[output]
    places = match_labels(classes, labels)
    rows = np.flatnonzero(np.isin(split.classes, list(places)))
    if not len(rows):
        raise DataError(
            f"Cannot evaluate {run} on {data_path}: it knows {', '.join(labels)}, and the data has "
            f"{', '.join(classes)}. Give the classes the same names."
        )
    cut = Picture.grey if card.channels == 1 else Picture.rgb
    crops = [cut(face, face.as_crop, card.size_px) for face in map(Picture, split.pixels[rows])]
    logits = model(crops)[output]
    truth = np.array([places[label] for label in split.classes[rows].tolist()])
    people = None if split.people is None else split.people[rows]
    drawn = np.random.default_rng(0).permutation(len(rows))[:_MAP_FACES]
    history = Path(run, "history.json")
    return {
        "name": run,
        "model": card.model_dump(include={"name", "version", "parameters", "precision"}),
        "model_sha256": digest_of(path),
        "faces_sha256": hashlib.sha256(split.pixels[rows].tobytes() + truth.tobytes()).hexdigest(),
        "split": split_name,
        "classes_unknown_to_the_model": [c for n, c in enumerate(classes) if n not in places],
        **metrics.figures(
            labels, truth, softmax(logits, axis=1), _unseen(data, split.pixels[rows]), people
        ),
        "tsne": {
            "classes": truth[drawn].tolist(),
            "input": _tsne(np.array([model.features(crops[row]) for row in drawn])),
            "output": _tsne(logits[drawn]),
        },
        "history": json.loads(history.read_bytes()) if history.is_file() else [],
    }


def _unseen(data: DataSet, faces: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """Which faces are no exact copy of a training face."""
    known = {hash(face.tobytes()) for face in data.splits["train"].pixels}
    return np.array([hash(face.tobytes()) not in known for face in faces])


def _tsne(vectors: NDArray[np.floating]) -> list[list[float]]:
    """Two dimensions, each from 0 to 1."""
    if len(np.unique(vectors, axis=0)) < 4:
        return []
    flat = TSNE(
        perplexity=min(30, (len(vectors) - 1) / 3), random_state=0, max_iter=500
    ).fit_transform(vectors)
    return (
        ((flat - flat.min(axis=0)) / (np.ptp(flat, axis=0) + 1e-9)).astype(float).round(3).tolist()
    )
