"""Runs a PyTorch model over many faces."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from miena.lab.augment.views import as_planes
from miena.lab.models.classifier import Classifier

_BATCH = 64


@torch.no_grad()
def over_faces(
    model: nn.Module, pixels: NDArray[np.uint8], read: Callable[[Tensor], Tensor]
) -> Tensor:
    device = next(model.parameters()).device
    batches = torch.from_numpy(pixels).split(_BATCH)
    return torch.cat([read(as_planes(batch.to(device))).cpu() for batch in batches])


def predict(model: Classifier, pixels: NDArray[np.uint8]) -> dict[str, NDArray[np.float32]]:
    """Each output's logits for a split's pixels."""
    joined = over_faces(model, pixels, lambda faces: torch.cat([*model(faces).values()], dim=1))
    return {name: logits.numpy() for name, logits in model.named(joined.float()).items()}


@contextmanager
def inputs_of(layer: nn.Module) -> Iterator[list[Tensor]]:
    """Collect what goes into a layer."""
    seen: list[Tensor] = []
    with layer.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0])):
        yield seen
