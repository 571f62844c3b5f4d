"""Facial expression recognition with octonion orthogonal feature extraction and an octonion vision
transformer.

docs/researchers.md lists the departures from the paper, and the readings where it is silent.
"""

from collections.abc import Callable, Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from miena.lab.models import resnet
from miena.lab.models.classifier import Classifier, pooled_linear
from miena.lab.models.octonions import OctonionAttention, OctonionConv, OctonionDense

PARTS, PART_WIDTH = 7, 64
_TOKENS, _GRID, _WIDTH, _BLOCKS, _HEADS, _DROPOUT = 512, (16, 32), 48, 4, 1, 0.3

Layer = Callable[[int, int], nn.Module]


class OrthoCNN(Classifier):
    """Stage one: seven maps from a ResNet-50, pushed apart, with a linear layer on their means."""

    def __init__(self, outputs: Mapping[str, int], size_px: int) -> None:
        super().__init__(outputs, size_px, channels=3)
        self.backbone = resnet.backbone(50)
        self.parts = nn.Conv2d(2048, PARTS * PART_WIDTH, 1)  # Seven 1x1 convolutions, side by side.
        self.head: nn.Module = pooled_linear(PARTS * PART_WIDTH, sum(outputs.values()))
        self._penalty: Tensor | float = 0.0

    def maps(self, prepared: Tensor) -> Tensor:
        maps = self.parts(self.backbone(prepared))  # (B, 7 x 64, S/32, S/32)
        if self.training:
            self._penalty = orthogonal_loss(maps)
        return maps

    def logits(self, maps: Tensor) -> Tensor:
        return self.head(maps)

    def penalty(self) -> Tensor | float:
        penalty, self._penalty = self._penalty, 0.0
        return penalty


class OctonionViT(OrthoCNN):
    """Stage two: a transformer takes the linear layer's place. `real` makes it Ortho-ViT."""

    def __init__(self, outputs: Mapping[str, int], size_px: int, real: bool = False) -> None:
        super().__init__(outputs, size_px)
        self.head = Transformer((-(-size_px // 32)) ** 2, sum(outputs.values()), real)


def orthogonal_loss(maps: Tensor) -> Tensor:
    """The mean |cosine| between the seven pooled maps."""
    vectors = functional.normalize(maps.mean(dim=(2, 3)).unflatten(1, (PARTS, -1)), dim=2)
    return (vectors @ vectors.mT).triu(1).abs().sum(dim=(1, 2)).mean() / (PARTS * (PARTS - 1) / 2)


def octonion_tokens(maps: Tensor) -> Tensor:
    """The maps are the imaginary parts and their mean the real part. A channel is a token.

    So these parts lie along the tokens, while the layers multiply parts within one token.
    """
    parts = maps.flatten(2).unflatten(1, (PARTS, -1))  # (B, 7, 64, H x W)
    return torch.cat([parts.mean(dim=1, keepdim=True), parts], dim=1).flatten(1, 2)


class Transformer(nn.Module):
    def __init__(self, token_length: int, classes: int, real: bool) -> None:
        super().__init__()
        dense: Layer = nn.Linear if real else OctonionDense
        self.channel_patch_encoder = ChannelPatchEncoder(token_length)
        self.blocks = nn.Sequential(*(EncoderBlock(real) for _ in range(_BLOCKS)))
        self.norm = nn.LayerNorm(_WIDTH)
        self.mlp = nn.Sequential(
            *(nn.Flatten(), nn.Dropout(_DROPOUT)),
            *(dense(_TOKENS * _WIDTH, 2048), nn.GELU(), nn.Dropout(_DROPOUT)),
            *(dense(2048, 1024), nn.GELU(), nn.Dropout(_DROPOUT)),
        )
        self.dense = nn.Linear(1024, classes)

    def forward(self, maps: Tensor) -> Tensor:
        tokens = self.channel_patch_encoder(octonion_tokens(maps))  # (B, 512, 48)
        return self.dense(self.mlp(self.norm(self.blocks(tokens))))


class ChannelPatchEncoder(nn.Module):
    def __init__(self, token_length: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(_WIDTH, token_length) * token_length**-0.5)
        self.bias = nn.Parameter(torch.zeros(_WIDTH))
        self.position = nn.Parameter(torch.randn(_TOKENS, _WIDTH) * 0.02)

    def forward(self, tokens: Tensor) -> Tensor:
        return functional.linear(tokens, self.weight, self.bias) + self.position


class EncoderBlock(nn.Module):
    def __init__(self, real: bool) -> None:
        super().__init__()
        conv: Layer = (lambda a, b: nn.Conv2d(a, b, 3, padding=1)) if real else OctonionConv
        self.attention_norm = nn.LayerNorm(_WIDTH)
        self.attention = RealAttention() if real else OctonionAttention(_WIDTH, _HEADS)
        self.feed_forward_norm = nn.LayerNorm(_WIDTH)
        self.feed_forward = nn.Sequential(
            FeedForward(conv, _WIDTH, 2 * _WIDTH), FeedForward(conv, 2 * _WIDTH, _WIDTH)
        )

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = tokens + self.attention(self.attention_norm(tokens))
        grid = self.feed_forward_norm(tokens).mT.unflatten(2, _GRID)  # (B, 48, 16, 32)
        return tokens + self.feed_forward(grid).flatten(2).mT


class FeedForward(nn.Module):
    """OC-FFN"""

    def __init__(self, conv: Layer, width: int, out_width: int) -> None:
        super().__init__()
        self.first = conv(width, out_width)
        self.norm = nn.LayerNorm(out_width)
        self.second = conv(out_width, out_width)

    def forward(self, grid: Tensor) -> Tensor:
        return self.second(
            functional.gelu(self.norm(self.first(grid).movedim(1, -1))).movedim(-1, 1)
        )


class RealAttention(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.qkv, self.out = nn.Linear(_WIDTH, 3 * _WIDTH), nn.Linear(_WIDTH, _WIDTH)

    def forward(self, tokens: Tensor) -> Tensor:
        query, key, value = self.qkv(tokens)[:, None].chunk(3, dim=-1)
        return self.out(functional.scaled_dot_product_attention(query, key, value)[:, 0])
