"""FER-PCVT: "Facial Expression Recognition with Patch-Convolutional Vision Transformer for Stroke
Patients".

docs/researchers.md lists the departures from the paper. `PAPER` is the reading of its network.
`COMPACT` adds residual convolutions to the patch embedding, as small data needs local features.
Its first stage only pools: attention over 36 tokens would add a fifth to its time.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from miena.lab.models.classifier import Classifier, pooled_linear


@dataclass(frozen=True, slots=True)
class Stage:
    """One pyramid transformer."""

    layers: int
    heads: int
    head_width: int
    out_width: int


@dataclass(frozen=True, slots=True)
class Preset:
    """The sizes of one FER-PCVT."""

    channels: int
    stem_kernel: int
    stem_widths: tuple[int, ...]
    patch_width: int
    residual: bool
    stages: tuple[Stage, ...]
    shuffle: int  # Its square divides the last stage's width.
    valc_stride: int


PAPER = Preset(
    channels=3,
    stem_kernel=7,
    stem_widths=(64,),
    patch_width=64,
    residual=False,
    stages=(Stage(2, 8, 64, 192), Stage(4, 4, 64, 576)),
    shuffle=12,
    valc_stride=4,
)
COMPACT = Preset(
    channels=1,
    stem_kernel=5,
    stem_widths=(24, 64),
    patch_width=128,
    residual=True,
    stages=(Stage(0, 4, 32, 160), Stage(1, 4, 40, 192)),
    shuffle=8,
    valc_stride=1,
)
TEACHER = replace(COMPACT, stages=(Stage(1, 4, 32, 160), COMPACT.stages[1]))

Head = Literal["valc", "linear", "mlp"]


class FerPCVT(Classifier):
    """Convolutions cut the face into patches, attention relates them, V-ALC scores them."""

    def __init__(
        self, preset: Preset, outputs: Mapping[str, int], size_px: int, head: Head = "valc"
    ) -> None:
        super().__init__(outputs, size_px, preset.channels)
        self.embedding = patch_embedding(preset)
        width, side, classes = preset.patch_width, size_px // 8, sum(outputs.values())
        self.pyramid = nn.Sequential()
        for stage in preset.stages:
            self.pyramid.append(pyramid_transformer(width, stage))
            width, side = stage.out_width, (side + 1) // 2
        self.classifier: nn.Module
        if head == "valc":
            self.classifier = VALC(width, side, preset, classes)
        else:
            hidden = width * 5  # At paper size this gives the published 4.06 M parameters.
            self.classifier = pooled_linear(width, hidden if head == "mlp" else classes)
            if head == "mlp":
                self.classifier.extend([nn.GELU(), nn.Linear(hidden, classes)])

    def prepare(self, faces: Tensor) -> Tensor:
        faces = self.fitted(faces)
        centred = faces - faces.mean(dim=(1, 2, 3), keepdim=True)
        return centred / (centred * centred).mean(dim=(1, 2, 3), keepdim=True).add(1).sqrt()

    def maps(self, prepared: Tensor) -> Tensor:
        return self.pyramid(self.embedding(prepared))  # (B, C, S, S) -> (B, D, S/32, S/32)

    def logits(self, maps: Tensor) -> Tensor:
        return self.classifier(maps)


def convolution(width: int, out_width: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(width, out_width, kernel, stride, (kernel - 1) // 2, bias=False),
        nn.BatchNorm2d(out_width),
        nn.ReLU(inplace=True),
    )


class ResidualPair(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.pair = nn.Sequential(convolution(width, width), convolution(width, width))

    def forward(self, maps: Tensor) -> Tensor:
        return maps + self.pair(maps)


def patch_embedding(preset: Preset) -> nn.Sequential:
    """CPE: convolution, pooling and one block scaling give patches of 8 pixels."""
    stem, patch = preset.stem_widths[-1], preset.patch_width
    return nn.Sequential(
        convolution(preset.channels, preset.stem_widths[0], preset.stem_kernel, stride=2),
        *(convolution(a, b) for a, b in pairwise(preset.stem_widths)),
        nn.MaxPool2d(2),
        ResidualPair(stem) if preset.residual else nn.Identity(),
        convolution(stem, patch, kernel=2, stride=2),
        convolution(patch, patch, kernel=1),
        ResidualPair(patch) if preset.residual else nn.Identity(),
    )


def pyramid_transformer(width: int, stage: Stage) -> nn.Sequential:
    """PTF: attention layers, then block combined pooling to half the side."""
    return nn.Sequential(
        nn.Sequential(*(PyramidLayer(width, stage) for _ in range(stage.layers))),
        nn.Conv2d(width, stage.out_width, 3, padding=1, bias=False),
        nn.MaxPool2d(3, stride=2, padding=1),
        nn.BatchNorm2d(stage.out_width),
    )


class PyramidLayer(nn.Module):
    """Self-attention whose Q, K and V come from a depthwise 3x3 and a 1x1 convolution.

    A 1x1 convolution is a linear map of each token, and is written as one.
    """

    def __init__(self, width: int, stage: Stage) -> None:
        super().__init__()
        self.heads, self.head_width = stage.heads, stage.head_width
        inner = stage.heads * stage.head_width
        self.attention_norm = nn.LayerNorm(width)
        self.local = nn.Conv2d(width, width, 3, padding=1, groups=width, bias=False)
        self.qkv = nn.Linear(width, 3 * inner, bias=False)
        self.merge = nn.Linear(inner, width)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, width // 2),
            nn.GELU(),
            nn.Linear(width // 2, width),
        )

    def forward(self, maps: Tensor) -> Tensor:
        side = maps.shape[-1]
        tokens = maps.permute(0, 2, 3, 1)  # (B, H, W, D)
        local = self.local(self.attention_norm(tokens).permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        qkv = self.qkv(local).reshape(-1, side * side, 3, self.heads, self.head_width)
        query, key, value = qkv.permute(2, 0, 3, 1, 4)  # each (B, heads, H*W, head width)
        attended = functional.scaled_dot_product_attention(query, key, value).transpose(1, 2)
        tokens = tokens + self.merge(attended.reshape(-1, side, side, self.heads * self.head_width))
        tokens = tokens + self.feed_forward(tokens)
        return tokens.permute(0, 3, 1, 2)


class VALC(nn.Module):
    """The valence-arousal-like classifier: linear(feature + w * neutral feature)."""

    neutral: Tensor

    def __init__(self, width: int, side: int, preset: Preset, classes: int) -> None:
        super().__init__()
        planes = width // preset.shuffle**2
        features = ((side - 1) * preset.shuffle // preset.valc_stride + 1) ** 2
        self.shuffle = nn.PixelShuffle(preset.shuffle)
        self.gather = nn.Conv2d(planes, planes, preset.shuffle, preset.valc_stride, bias=False)
        self.neutral_weight = nn.Parameter(torch.tensor(-1.0))
        self.linear = nn.Linear(features, classes)
        self.register_buffer("neutral", torch.zeros(features))
        self.shares_batch = False  # As published. Only for measuring what that does.

    def forward(self, maps: Tensor) -> Tensor:
        feature = self.gather(self.shuffle(maps)).mean(dim=1).flatten(1)  # (B, features)
        neutral = feature.mean(dim=0) if self.training or self.shares_batch else self.neutral
        if self.training:
            self.neutral.lerp_(neutral.detach().to(self.neutral.dtype), 0.1)
        return self.linear(feature + self.neutral_weight * neutral)
