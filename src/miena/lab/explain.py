"""Where on a face a model looks: Grad-CAM, and attention rollout for those with attention."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
from PIL import Image, ImageDraw
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from miena.errors import MediaError, UsageError
from miena.expression.labels import match_labels
from miena.lab.augment.views import as_planes
from miena.lab.datasets.images import face_in
from miena.lab.models.classifier import Classifier
from miena.lab.models.octonion_vit import OctonionViT, octonion_tokens
from miena.lab.models.pcvt import FerPCVT
from miena.lab.weights import Trained
from miena.media.photo import Photo, read_photo

_PANEL_PX = 288


class Explanation(NamedTuple):
    label: str
    probability: float
    picture: Image.Image


def explain(trained: Trained, photo: Photo, label: str | None, cropped: bool) -> Explanation:
    """`label` is any of the model's; by default, the state or expression that it reads."""
    picture, model = read_photo(photo), trained.model
    if not (square := picture.as_crop if cropped else face_in(picture)):
        raise MediaError(
            f"Cannot explain {photo}: no face was found. If it is a tight crop, add --cropped."
        )
    crop = (picture.grey if model.channels == 1 else picture.rgb)(square, model.size_px)
    face = as_planes(torch.from_numpy(crop)[None])

    outputs = sorted(trained.labels, key=lambda name: name != "state")
    with torch.no_grad():
        logits = model(face)
    label = label or trained.labels[outputs[0]][int(logits[outputs[0]].argmax())]
    found = [
        (o, place) for o in outputs for place in match_labels([label], trained.labels[o]).values()
    ]
    if not found:
        known = ", ".join(name for labels in trained.labels.values() for name in labels)
        raise UsageError(f"The model has no label {label}. Choose from: {known}.")
    output, place = found[0]
    scores = logits[output][0]
    probability = float(
        (scores.softmax(0) if output in ("state", "expression") else scores.sigmoid())[place]
    )

    heats = {
        "Grad-CAM": grad_cam(model, face, output, place),
        "Attention rollout": rollout(model, face),
    }
    rgb = picture.rgb(square, _PANEL_PX)
    panels = {f"{label} {probability:.0%}": rgb}
    panels |= {title: _overlaid(rgb, heat) for title, heat in heats.items() if heat is not None}
    sheet = Image.new("RGB", (_PANEL_PX * len(panels), _PANEL_PX + 32), "white")
    for n, (title, panel) in enumerate(panels.items()):
        sheet.paste(Image.fromarray(panel), (n * _PANEL_PX, 32))
        ImageDraw.Draw(sheet).text((n * _PANEL_PX + 8, 6), title, "black", font_size=18)
    return Explanation(label, probability, sheet)


def grad_cam(model: Classifier, face: Tensor, output: str, place: int) -> Tensor:
    """(H, W) support for one label. FER-PCVT's last maps are 2x2, so its patches are used.

    Each place keeps its own gradient. Before a pooled head that is Grad-CAM exactly, and before
    any other, averaging the gradients would point at the wrong places.
    """
    prepared = model.prepare(face)
    if isinstance(model, FerPCVT):
        maps = model.embedding(prepared)
        logits = model.logits(model.pyramid(maps))
    else:
        maps = model.maps(prepared)
        logits = model.logits(maps)
    [slopes] = torch.autograd.grad(model.named(logits)[output][0, place], maps)
    return functional.pad((slopes * maps).sum(dim=1)[0].relu().detach(), [model.rim] * 4)


class _Attentions(TorchFunctionMode):
    """Records every attention matrix, averaged over heads, in our models and the library's."""

    def __init__(self) -> None:
        super().__init__()
        self.matrices: list[Tensor] = []

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        result = func(*args, **(kwargs or {}))
        if func is functional.scaled_dot_product_attention:
            query, key = args[:2]
            self.matrices.append((query @ key.mT / query.shape[-1] ** 0.5).softmax(-1)[0].mean(0))
        elif func.__name__ == "softmax" and result.ndim == 4:
            self.matrices.append(result[0].mean(0))
        return result


@torch.no_grad()
def rollout(model: Classifier, face: Tensor) -> Tensor | None:
    """(H, W) shares of the output that each place feeds, traced back through every attention."""
    with _Attentions() as attentions:
        maps = model.maps(model.prepare(face))
        model.logits(maps)
    if not attentions.matrices:
        return None
    if isinstance(model, OctonionViT):  # Its tokens are channels, each of which lies over the face.
        shares = torch.ones(len(attentions.matrices[0]))
        for matrix in reversed(attentions.matrices):
            shares = (shares + shares @ matrix) / 2
        return (shares @ octonion_tokens(maps)[0].abs()).view(maps.shape[2:])
    shares = torch.ones(1, 1)
    for matrix in reversed(attentions.matrices):
        rows, columns = (math.isqrt(count) for count in matrix.shape)
        places = matrix[-(rows**2) :, -(columns**2) :]  # Without a class token.
        if 1 < len(shares) < rows:
            shares = functional.pad(shares, [model.rim] * 4)
        shares = _resized(shares, rows)
        shares = (shares + _resized((shares.flatten() @ places).view(columns, columns), rows)) / 2
    return shares


def _resized(shares: Tensor, side: int) -> Tensor:
    grown = functional.interpolate(shares[None, None], (side, side), mode="bilinear")[0, 0]
    return grown / grown.sum()


def _overlaid(rgb: np.typing.NDArray[np.uint8], heat: Tensor) -> np.typing.NDArray[np.uint8]:
    level = cv2.resize(heat.numpy(), rgb.shape[:2], interpolation=cv2.INTER_CUBIC)
    level = (255 * (level - level.min()) / (np.ptp(level) + 1e-12)).astype(np.uint8)
    colours = cv2.applyColorMap(level, cv2.COLORMAP_INFERNO)[..., ::-1]
    return (rgb.mean(axis=2, keepdims=True) * 0.5 + colours * 0.5).astype(np.uint8)
