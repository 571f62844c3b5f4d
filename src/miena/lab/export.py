"""Writes a trained model as one ONNX file with its card inside, checked against PyTorch."""

import hashlib
import logging
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import cast

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from miena.errors import ModelError
from miena.expression.card import CARD_KEY, ModelCard
from miena.expression.runtime import Model
from miena.lab.augment.views import as_planes
from miena.lab.datasets.faces import DataSet
from miena.lab.models.catalog import parameters
from miena.lab.models.classifier import Classifier
from miena.lab.predict import inputs_of, predict
from miena.lab.quantize import quantize
from miena.lab.scores import score
from miena.lab.weights import Trained

_CALIBRATION_FACES = 512
_CHECKED_FACES = 32
_TOLERANCE = {"float32": 1e-3, "int8": 0.15}  # The logits' error, as a share of their size.


class _Deployed(nn.Module):
    def __init__(self, model: Classifier) -> None:
        super().__init__()
        self.model = model

    def forward(self, faces: Tensor) -> tuple[Tensor, ...]:
        with inputs_of(self.model.last_layer) as features:
            return (*self.model(faces).values(), features[0])


def export(trained: Trained, data: DataSet, path: Path, int8: bool) -> ModelCard:
    """`data` is what the model was trained on. The card's figures are measured on this file."""
    model, training = trained.model, data.splits["train"].pixels
    if any(data.labels.get(name) != labels for name, labels in trained.labels.items()):
        raise ModelError(
            "Cannot export: the data's classes are not the model's. Name its own data."
        )
    with tempfile.TemporaryDirectory(dir=path.parent) as folder, _hushed():
        draft = Path(folder, "model.onnx")
        onnx.save(_graph(model, as_planes(torch.from_numpy(training[[0, 0]]))), draft)
        if int8:
            sample = training[:: max(1, len(training) // _CALIBRATION_FACES)]
            quantize(draft, as_planes(torch.from_numpy(sample)).numpy())
        card = ModelCard(
            name=trained.recipe.architecture,
            version=hashlib.sha256(draft.read_bytes()).hexdigest()[:12],
            parameters=parameters(model),
            precision="int8" if int8 else "float32",
            labels=trained.labels,
            size_px=training.shape[1],
            channels=1 if training.ndim == 3 else 3,
            data=data.description,
            licence=data.licence,
            recipe=trained.recipe.model_dump(),
        )
        embed(card, draft)
        exported = Model(draft)
        _check(exported, model, data.splits["validation"].pixels[:_CHECKED_FACES])
        held_out = {name: split for name, split in data.splits.items() if name != "train"}
        figures = {name: score(exported(list(s.pixels)), s) for name, s in held_out.items()}
        card = card.model_copy(update={"figures": figures})
        embed(card, draft)
        draft.replace(path)
    return card


def _check(exported: Model, model: Classifier, pixels: NDArray[np.uint8]) -> None:
    got, wanted = (
        np.hstack([*logits.values()]) for logits in (exported(list(pixels)), predict(model, pixels))
    )
    error = np.linalg.norm(got - wanted) / np.linalg.norm(wanted)
    if not error <= _TOLERANCE[exported.card.precision]:
        raise ModelError(
            f"Cannot export: in {exported.card.precision} the model differs from PyTorch's by "
            f"{error:.1%}. The weights are kept; run miena export without --int8."
        )


def _graph(model: Classifier, example: Tensor) -> onnx.ModelProto:
    for weight in model.parameters():
        weight.data = weight.data.contiguous()
    program = torch.onnx.export(
        _Deployed(model).eval(),
        (example.contiguous(),),
        input_names=["faces"],
        output_names=[*model.outputs, "features"],
        dynamic_shapes=({0: torch.export.Dim.AUTO},),
        opset_version=20,
        verbose=False,
    )
    proto = cast("torch.onnx.ONNXProgram", program).model_proto
    graph = proto.graph
    # The exporter's notes hold stack traces, with the paths of the machine that ran it.
    for part in (
        graph,
        *graph.node,
        *graph.input,
        *graph.output,
        *graph.value_info,
        *graph.initializer,
    ):
        part.ClearField("metadata_props")
    return proto


def embed(card: ModelCard, path: Path) -> None:
    proto = onnx.load(path)
    onnx.helper.set_model_props(proto, {CARD_KEY: card.model_dump_json()})
    onnx.save(proto, path)


@contextmanager
def _hushed() -> Iterator[None]:
    """The exporter and the quantiser give advice that is meant for developers."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)
