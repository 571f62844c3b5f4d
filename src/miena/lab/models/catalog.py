"""Every architecture by name."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from miena.errors import UsageError
from miena.lab.models.classifier import Classifier
from miena.lab.models.library import LibraryModel
from miena.lab.models.octonion_vit import OctonionViT, OrthoCNN
from miena.lab.models.pcvt import COMPACT, PAPER, TEACHER, FerPCVT
from miena.lab.models.pretrained import Pretrained
from miena.lab.models.resnet import ResNet18

_RESNET18, _RESNET50 = "timm/resnet18.a1_in1k", "timm/resnet50.a1_in1k"
_DINOV2, _DINOV2_BASE = "facebook/dinov2-small", "facebook/dinov2-base"
_SIGLIP = "google/siglip-base-patch16-224"
_small_dinov2 = partial(  # Plain attention exports to fewer operations.
    Pretrained, "dinov2", hidden_size=384, num_attention_heads=6, attn_implementation="eager"
)


class Architecture(NamedTuple):
    about: str
    make: Callable[[Mapping[str, int], int], Classifier]
    size_px: int
    channels: int = 3
    backbone: str | None = None  # The pretrained weights that it starts from.
    tunes_extractor: bool = True


ARCHITECTURES = {
    "compact": Architecture("The FER-PCVT that ships", partial(FerPCVT, COMPACT), 48, 1),
    "compact-linear": Architecture(
        "The same with a linear head", partial(FerPCVT, COMPACT, head="linear"), 48, 1
    ),
    "compact-mlp": Architecture(
        "The same with an MLP head", partial(FerPCVT, COMPACT, head="mlp"), 48, 1
    ),
    "compact-teacher": Architecture(
        "The same with attention in both stages", partial(FerPCVT, TEACHER), 48, 1
    ),
    "fer-pcvt": Architecture("FER-PCVT at the paper's size", partial(FerPCVT, PAPER), 128),
    "pcvt-linear": Architecture(
        "PCVT with a linear head", partial(FerPCVT, PAPER, head="linear"), 128
    ),
    "pcvt-mlp": Architecture("PCVT with an MLP head", partial(FerPCVT, PAPER, head="mlp"), 128),
    "resnet18": Architecture("ResNet-18 from scratch", ResNet18, 128),
    "resnet18-pretrained": Architecture("ResNet-18 from ImageNet", ResNet18, 128, 3, _RESNET18),
    "octonion-vit": Architecture("The octonion vision transformer", OctonionViT, 224, 3, _RESNET50),
    "octonion-vit-frozen": Architecture(
        "The same without orthogonal features", OctonionViT, 224, 3, _RESNET50, False
    ),
    "ortho-cnn": Architecture("The same without the transformer", OrthoCNN, 224, 3, _RESNET50),
    "ortho-vit": Architecture(
        "The same with a real transformer", partial(OctonionViT, real=True), 224, 3, _RESNET50
    ),
    "vit-small": Architecture(
        "ViT-Small, the octonion paper's plain ViT", partial(LibraryModel, "vit-small"), 224
    ),
    "vit": Architecture("ViT-Base, four times that size", partial(LibraryModel, "vit"), 224),
    "cvt": Architecture("CvT-13", partial(LibraryModel, "cvt"), 128),
    "pvt-shallow": Architecture(
        "PvT near the FER-PCVT paper's size", partial(LibraryModel, "pvt-shallow"), 128
    ),
    "pvt": Architecture("PvT-Tiny, twice as deep", partial(LibraryModel, "pvt"), 128),
    "dinov2": Architecture(
        "DINOv2-Small, pretrained", partial(_small_dinov2, image_size=518), 98, 3, _DINOV2
    ),
    "second-opinion": Architecture(
        "Its first nine blocks, six of them on the face's middle",
        partial(_small_dinov2, rim_blocks=3, num_hidden_layers=9),
        98,
        3,
        _DINOV2,
    ),
    "dinov2-base": Architecture(
        "DINOv2-Base, pretrained",
        partial(Pretrained, "dinov2", drop_path_rate=0.1),
        140,
        3,
        _DINOV2_BASE,
    ),
    "siglip": Architecture(
        "SigLIP-Base, pretrained", partial(Pretrained, "siglip"), 160, 3, _SIGLIP
    ),
}


def architecture(name: str) -> Architecture:
    if name not in ARCHITECTURES:
        raise UsageError(
            f"There is no architecture {name}. Choose from: {', '.join(ARCHITECTURES)}."
        )
    return ARCHITECTURES[name]


def build(name: str, outputs: Mapping[str, int], size_px: int | None = None) -> Classifier:
    """With random weights."""
    chosen = architecture(name)
    return chosen.make(outputs, size_px or chosen.size_px)


def parameters(module: nn.Module) -> int:
    return sum(weight.numel() for weight in module.parameters())


def multiply_adds(model: Classifier) -> int:
    """For one face. It leaves the model without weights."""
    faces = torch.empty(1, model.channels, model.size_px, model.size_px, device="meta")
    with FlopCounterMode(display=False) as counter:
        model.to("meta").eval()(faces)
    return counter.get_total_flops() // 2


def layers(model: Classifier) -> Iterator[tuple[str, str, int]]:
    """Each layer's name, kind and parameters, outside a ResNet, which is given whole."""
    for name, module in model.named_modules():
        if name == "backbone":
            yield name, "ResNet", parameters(module)
        elif not name.startswith("backbone."):
            own = sum(weight.numel() for weight in module.parameters(recurse=False))
            if own:
                yield name, type(module).__name__, own
