"""Joins a compact model and its second opinion, with weights fitted on validation faces."""

import hashlib
import shutil
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from miena.expression.card import Blend, ModelCard, SecondOpinion
from miena.expression.runtime import Model
from miena.lab.calibrate import rarity_lift, truths_of
from miena.lab.datasets.faces import DataSet
from miena.lab.export import embed

SECOND_FILE = "second.onnx"


def join(first: Path, second: Path, data: DataSet, lift_rare: float) -> ModelCard:
    """Put `second` beside `first`, and name it in the card of `first`."""
    validation = data.splits["validation"]
    small, large = Model(first), Model(second)
    opinions = [model(list(validation.pixels)) for model in (small, large)]
    truths, blends = truths_of(validation), {}
    for name in large.card.labels.keys() & small.card.labels.keys():
        if name == "units":
            known = np.isfinite(validation.targets[name][:, 0])
            target = torch.from_numpy(validation.targets[name][known])
        else:
            known = truths[name] >= 0
            target = torch.from_numpy(truths[name][known])
        weights, biases = _fit(
            torch.from_numpy(np.stack([of[name][known] for of in opinions])), target
        )
        if name == "expression":
            biases += lift_rare * rarity_lift(data)
        blends[name] = Blend(weights=tuple(weights.tolist()), biases=tuple(biases.tolist()))
    shutil.copyfile(second, first.with_name(SECOND_FILE))
    named = SecondOpinion(
        file=SECOND_FILE, version=large.card.version, blends=dict(sorted(blends.items()))
    )
    version = hashlib.sha256(f"{small.card.version}{named.model_dump_json()}".encode()).hexdigest()
    card = small.card.model_copy(update={"second": named, "version": version[:12]})
    embed(card, first)
    return card


def _fit(opinions: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
    """`opinions` is (2, faces, labels). The weights' sum is an inverse temperature.

    A weak prior holds them near the plain mean.
    """
    values = torch.zeros(2 + opinions.shape[2], requires_grad=True)
    optimizer = torch.optim.LBFGS([values], max_iter=100, line_search_fn="strong_wolfe")
    error = (
        functional.cross_entropy
        if target.ndim == 1
        else functional.binary_cross_entropy_with_logits
    )

    def loss() -> Tensor:
        optimizer.zero_grad()
        blended = torch.einsum("m,mfl->fl", 0.5 + values[:2], opinions) + values[2:]
        total = error(blended, target, reduction="sum") + values.square().sum()
        total.backward()
        return total

    optimizer.step(loss)
    return 0.5 + values[:2].detach(), values[2:].detach()
