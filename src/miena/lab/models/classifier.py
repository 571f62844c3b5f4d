"""What every architecture shares: pixels in, named logits out."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

_IMAGENET = ((123.675, 116.28, 103.53), (58.395, 57.12, 57.375))  # Means and spreads of R, G, B.


class Classifier(nn.Module):
    rim = 0  # How many places on each side of the face the last maps leave out.

    def __init__(self, outputs: Mapping[str, int], size_px: int, channels: int) -> None:
        super().__init__()
        self.outputs, self.size_px, self.channels = dict(outputs), size_px, channels

    def forward(self, faces: Tensor) -> dict[str, Tensor]:
        """Turn (B, 1 or 3, S, S) pixels from 0 to 255, of any size, into each output's logits."""
        return self.named(self.logits(self.maps(self.prepare(faces))))

    def prepare(self, faces: Tensor) -> Tensor:
        """By default, as ImageNet backbones expect."""
        mean, spread = (faces.new_tensor(each).view(3, 1, 1) for each in _IMAGENET)
        return (self.fitted(faces) - mean) / spread

    def maps(self, prepared: Tensor) -> Tensor:
        """The last (B, D, H, W) feature maps that still lie over the face."""
        raise NotImplementedError

    def logits(self, maps: Tensor) -> Tensor:
        raise NotImplementedError

    def penalty(self) -> Tensor | float:
        """An architecture's own loss on the last batch."""
        return 0.0

    @property
    def last_layer(self) -> nn.Linear:
        return [module for module in self.modules() if isinstance(module, nn.Linear)][-1]

    def fitted(self, faces: Tensor) -> Tensor:
        if faces.shape[1] > self.channels:
            faces = (faces * faces.new_tensor([0.299, 0.587, 0.114]).view(3, 1, 1)).sum(1, True)
        if faces.shape[-1] != self.size_px:
            faces = functional.interpolate(faces, (self.size_px, self.size_px), mode="bilinear")
        return faces if faces.shape[1] == self.channels else torch.cat([faces] * 3, dim=1)

    def named(self, logits: Tensor) -> dict[str, Tensor]:
        return dict(zip(self.outputs, logits.split([*self.outputs.values()], dim=1), strict=True))


def pooled_linear(width: int, classes: int) -> nn.Sequential:
    return nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(width, classes))
