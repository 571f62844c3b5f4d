"""ResNet-18 and ResNet-50 (He et al., 2016), named as torchvision and timm name their weights."""

from collections import OrderedDict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

from miena.errors import ModelError
from miena.lab.models.classifier import Classifier, pooled_linear

_BLOCKS = {18: (2, 2, 2, 2), 50: (3, 4, 6, 3)}


class ResNet18(Classifier):
    def __init__(self, outputs: Mapping[str, int], size_px: int) -> None:
        super().__init__(outputs, size_px, channels=3)
        self.backbone = backbone(18)
        self.head = pooled_linear(512, sum(outputs.values()))

    def maps(self, prepared: Tensor) -> Tensor:
        return self.backbone(prepared)

    def logits(self, maps: Tensor) -> Tensor:
        return self.head(maps)


def backbone(depth: int) -> nn.Sequential:
    """(B, 3, S, S) -> (B, 512 or 2048, S/32, S/32)"""
    parts: OrderedDict[str, nn.Module] = OrderedDict(
        conv1=nn.Conv2d(3, 64, 7, 2, 3, bias=False),
        bn1=nn.BatchNorm2d(64),
        relu=nn.ReLU(inplace=True),
        pool=nn.MaxPool2d(3, 2, 1),
    )
    width = 64
    for stage, count in enumerate(_BLOCKS[depth]):
        parts[f"layer{stage + 1}"] = blocks = nn.Sequential()
        for place in range(count):
            inner, stride = 64 << stage, 2 if stage and not place else 1
            basic = [(inner, 3, stride), (inner, 3, 1)]
            plan = basic if depth == 18 else [(inner, 1, 1), (inner, 3, stride), (4 * inner, 1, 1)]
            blocks.append(Block(width, plan, stride))
            width = plan[-1][0]
    return nn.Sequential(parts)


class Block(nn.Module):
    def __init__(self, width: int, plan: list[tuple[int, int, int]], stride: int) -> None:
        """`plan` gives each convolution's output width, kernel and stride."""
        super().__init__()
        out_width, self.count = plan[-1][0], len(plan)
        self.downsample: nn.Module = nn.Identity()
        if stride > 1 or width != out_width:
            shortcut = nn.Conv2d(width, out_width, 1, stride, bias=False)
            self.downsample = nn.Sequential(shortcut, nn.BatchNorm2d(out_width))
        for n, (out, kernel, step) in enumerate(plan, 1):
            self.add_module(
                f"conv{n}", nn.Conv2d(width, out, kernel, step, kernel // 2, bias=False)
            )
            self.add_module(f"bn{n}", nn.BatchNorm2d(out))
            width = out

    def forward(self, maps: Tensor) -> Tensor:
        inner = maps
        for n in range(1, self.count + 1):
            inner = getattr(self, f"bn{n}")(getattr(self, f"conv{n}")(inner))
            inner = inner.relu() if n < self.count else inner
        return (inner + self.downsample(maps)).relu()


def load_backbone(module: nn.Module, source: str) -> None:
    """`source` is a checkpoint file, or a timm model's name on the Hugging Face hub."""
    try:
        path = Path(source)
        if not path.exists() and not source.endswith((".pt", ".pth", ".safetensors", ".tar")):
            from huggingface_hub import hf_hub_download

            path = Path(hf_hub_download(source, "model.safetensors"))
        safe = path.suffix == ".safetensors"
        saved: Any = (
            safetensors.torch.load_file(path)
            if safe
            else torch.load(path, "cpu", weights_only=True)
        )
        weights = {k.removeprefix("module."): v for k, v in saved.get("state_dict", saved).items()}
        missing = module.load_state_dict(weights, strict=False).missing_keys
    except Exception as error:  # The hub, the file system and PyTorch each have their own.
        cause = str(error).strip().partition("\n")[0]
        raise ModelError(
            f"Cannot load the backbone {source} ({cause}). Name a ResNet checkpoint."
        ) from error
    if missing:
        raise ModelError(
            f"Cannot load the backbone {source}: it lacks {missing[0]}. "
            "Name a checkpoint with torchvision's ResNet layout."
        )
