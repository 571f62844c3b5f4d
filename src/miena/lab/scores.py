"""The figures by which a model is chosen and reported."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import f1_score, roc_auc_score

from miena.lab.datasets.faces import Split


def score(outputs: Mapping[str, NDArray[np.float32]], split: Split) -> dict[str, float]:
    """Every figure that the split has labels for. Outputs may be logits or probabilities."""
    figures = {}
    if (agreed := split.classes >= 0).any():
        right = outputs["expression"].argmax(axis=1) == split.classes
        figures["expression_accuracy"] = right[agreed].mean()
    if "units" in outputs and (coded := np.isfinite(split.targets["units"][:, 0])).any():
        present = split.targets["units"][coded] > 0
        if (varied := present.any(axis=0) & ~present.all(axis=0)).any():
            strengths = outputs["units"][coded]
            figures["unit_mean_auc"] = roc_auc_score(present[:, varied], strengths[:, varied])
    if "state" in outputs and (coded := np.isfinite(split.targets["state"][:, 0])).any():
        truth, guess = split.targets["state"].argmax(axis=1), outputs["state"].argmax(axis=1)
        figures["state_macro_f1"] = f1_score(truth[coded], guess[coded], average="macro")
    return {name: round(float(value), 4) for name, value in figures.items()}
