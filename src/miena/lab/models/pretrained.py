"""Transformers that were pretrained on the web's pictures: the second opinion and its teachers."""

import math
from collections.abc import Mapping
from typing import Any, Literal

import torch
from torch import Tensor
from torch.nn import functional

from miena.errors import ModelError
from miena.lab.models.classifier import Classifier, pooled_linear


class Pretrained(Classifier):
    """DINOv2 or SigLIP, with a linear layer on the mean of the last maps."""

    def __init__(
        self,
        kind: Literal["dinov2", "siglip"],
        outputs: Mapping[str, int],
        size_px: int,
        rim_blocks: int | None = None,
        **sizes: Any,
    ) -> None:
        """`sizes` change the library's configuration, which is that of the Base model.

        After `rim_blocks` of DINOv2, the outermost patches, mostly hair and wall, are dropped.
        """
        import transformers

        super().__init__(outputs, size_px, channels=3)
        self._kind, self._rim_blocks, sizes = kind, rim_blocks, {"image_size": size_px} | sizes
        self.rim = int(rim_blocks is not None)
        self.network = transformers.AutoModel.from_config(
            transformers.Dinov2Config(**sizes)
            if kind == "dinov2"
            else transformers.SiglipVisionConfig(**sizes, vision_use_head=False)
        )
        self.head = pooled_linear(self.network.config.hidden_size, sum(outputs.values()))

    def start_from(self, name: str) -> None:
        """Take the weights that the Hugging Face hub has under this name."""
        try:
            published = type(self.network).from_pretrained(name).state_dict()
        except OSError as error:
            raise ModelError(
                f"Cannot download {name} from huggingface.co. Connect, then repeat the command."
            ) from error
        own = self.network.state_dict()
        self.network.load_state_dict({key: _fitted(published[key], own[key]) for key in own})

    def prepare(self, faces: Tensor) -> Tensor:
        return super().prepare(faces) if self._kind == "dinov2" else self.fitted(faces) / 127.5 - 1

    def maps(self, prepared: Tensor) -> Tensor:
        network = self.network
        if self._kind == "siglip":
            return _as_maps(network(prepared).last_hidden_state)
        # DINOv2's own call would export a mask that hides nothing, and slows every block.
        tokens = network.embeddings(prepared)
        for done, block in enumerate(network.encoder.layer):
            tokens = block(_without_rim(tokens) if done == self._rim_blocks else tokens)
        return _as_maps(network.layernorm(tokens))

    def logits(self, maps: Tensor) -> Tensor:
        return self.head(maps)


def _as_maps(tokens: Tensor) -> Tensor:
    """(B, N, D) -> (B, D, H, W), without a class token."""
    side = math.isqrt(tokens.shape[1])
    return tokens[:, -(side**2) :].mT.unflatten(2, (side, side))


def _without_rim(tokens: Tensor) -> Tensor:
    inner = _as_maps(tokens)[..., 1:-1, 1:-1]
    return torch.cat([tokens[:, :1], inner.flatten(2).mT], dim=1)


def _fitted(published: Tensor, own: Tensor) -> Tensor:
    """Only the positions differ in shape, as they were learned on larger pictures."""
    if published.shape == own.shape:
        return published
    given, count = published.view(1, -1, own.shape[-1]), own.shape[-2]
    side = math.isqrt(count)
    patches = functional.interpolate(_as_maps(given), (side, side), mode="bicubic")
    return torch.cat([given[:, : count - side**2], patches.flatten(2).mT], dim=1).view_as(own)
