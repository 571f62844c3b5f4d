"""The papers' figures for one set of predictions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import confusion_matrix

from miena.expression.labels import match_labels
from miena.lab.evaluation import intervals

GROUPS = {
    "basic": ("happy", "sad", "surprised", "angry"),
    "special": ("painful", "strained", "tired", "neutral"),
}
_BINS = 15

Ints = NDArray[np.int64]
Floats = NDArray[np.floating[Any]]
Flags = NDArray[np.bool_]


def per_class(confusion: Ints) -> dict[str, list[float | None]]:
    """Rows are the truth. A figure is None where it would divide by zero."""
    hits, truly, called = np.diag(confusion), confusion.sum(axis=1), confusion.sum(axis=0)
    others = confusion.sum() - truly
    with np.errstate(invalid="ignore"):
        sensitivity, specificity = hits / truly, (others - called + hits) / others
        figures = {
            "precision": hits / called,
            "specificity": specificity,
            "sensitivity": sensitivity,
            "f1": 2 * hits / (truly + called),
            "g_mean": np.sqrt(sensitivity * specificity),
        }
    return {
        name: [None if np.isnan(v) else round(v, 4) for v in of.tolist()]
        for name, of in figures.items()
    }


def accuracy(right: Flags, people: NDArray[np.str_] | None = None) -> dict[str, Any] | None:
    """With a 95% interval, for which people count whole, as their faces are alike."""
    if not len(right):
        return None
    groups = np.arange(len(right)) if people is None else np.unique(people, return_inverse=True)[1]
    hits, sizes = np.bincount(groups, right), np.bincount(groups)
    return {
        "value": round(float(right.mean()), 4),
        "interval": intervals.of_share(hits, sizes),
        "faces": len(right),
    }


def calibration(sureness: Floats, right: Flags) -> dict[str, Any]:
    """The expected calibration error, and each bin's mean confidence, accuracy and count."""
    bins = np.minimum(_BINS - 1, (sureness * _BINS).astype(int))
    counts, sure, hits = (np.bincount(bins, weights) for weights in (None, sureness, right))
    return {
        "error": round(float(abs(hits - sure).sum() / len(right)), 4),
        "bins": [
            [round(s / n, 3), round(h / n, 3), n]
            for s, h, n in zip(sure.tolist(), hits.tolist(), counts.tolist(), strict=True)
            if n
        ],
    }


def figures(
    labels: Sequence[str],
    truth: Ints,
    probabilities: Floats,
    unseen: Flags,
    people: NDArray[np.str_] | None,
) -> dict[str, Any]:
    guess = probabilities.argmax(axis=1)
    right = guess == truth
    confusion = confusion_matrix(truth, guess, labels=range(len(labels)))

    def among(chosen: Flags) -> dict[str, Any] | None:
        return accuracy(right[chosen], None if people is None else people[chosen])

    groups = {name: list(match_labels(of, labels).values()) for name, of in GROUPS.items()}
    classes = per_class(confusion)
    return {
        "labels": list(labels),
        "accuracy": accuracy(right, people),
        "accuracy_unseen": among(unseen),
        **{
            f"accuracy_{name}": among(np.isin(truth, places)) if len(places) == 4 else None
            for name, places in groups.items()
        },
        "mean_sensitivity": round(
            float(np.mean([s for s in classes["sensitivity"] if s is not None])), 4
        ),
        "per_class": classes,
        "confusion": confusion.tolist(),
        "calibration": calibration(probabilities.max(axis=1), right),
    }
