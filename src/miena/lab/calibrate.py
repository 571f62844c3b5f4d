"""Makes the probabilities of the expressions and the states mean what they say.

Training on shares of votes leaves a model less sure than it is right. One temperature and a bias
for each class, fitted on validation faces and folded into the last layer, mend that.

Accuracy alone would have the model all but ignore the rare classes, so their biases can be lifted.
"""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from miena.lab.datasets.faces import DataSet, Split
from miena.lab.models.classifier import Classifier
from miena.lab.predict import predict


def calibrate(model: Classifier, data: DataSet, lift_rare: float) -> None:
    validation = data.splits["validation"]
    logits = predict(model, validation.pixels)
    truths = {name: truth for name, truth in truths_of(validation).items() if name in logits}
    rows = model.named(torch.arange(model.last_layer.out_features)[None])
    for name, truth in truths.items():
        scale, bias = fit_scaling(
            *(torch.from_numpy(each[truth >= 0]) for each in (logits[name], truth))
        )
        if name == "expression":
            bias += lift_rare * rarity_lift(data)
        own = rows[name][0]
        with torch.no_grad():
            model.last_layer.weight[own] *= scale
            model.last_layer.bias[own] = model.last_layer.bias[own] * scale + bias


def truths_of(split: Split) -> dict[str, NDArray[np.int64]]:
    """Each face's class in each output that has classes, or -1."""
    truths = {"expression": split.classes}
    if (states := split.targets.get("state")) is not None:
        truths["state"] = np.where(np.isfinite(states[:, 0]), states.argmax(axis=1), -1)
    return truths


def rarity_lift(data: DataSet) -> Tensor:
    """The biases that make the rare expressions as likely as the median one."""
    known = torch.from_numpy(data.splits["train"].classes)
    counts = known[known >= 0].bincount(minlength=len(data.labels["expression"])).clamp(min=1)
    return (counts.median() / counts).clamp(min=1).log()


def fit_scaling(logits: Tensor, classes: Tensor) -> tuple[Tensor, Tensor]:
    """A weak prior keeps a few faces, or a class without any, from giving wild values."""
    values = torch.zeros(1 + logits.shape[1], requires_grad=True)
    optimizer = torch.optim.LBFGS([values], max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        scaled = logits * values[0].exp() + values[1:]
        total = functional.cross_entropy(scaled, classes, reduction="sum") + values.square().sum()
        total.backward()
        return total

    optimizer.step(loss)
    return values[0].exp().detach(), values[1:].detach()
