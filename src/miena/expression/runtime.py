"""Runs an exported model with ONNX Runtime."""

import json
from collections.abc import Sequence
from functools import cache, cached_property
from itertools import batched
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from miena.errors import ModelError
from miena.expression.card import CARD_FORMAT, CARD_KEY, ModelCard
from miena.expression.logits import Logits
from miena.media.picture import Pixels

DEFAULT_MODEL = Path(__file__).with_name("default.onnx")
_BATCH, _SECOND_BATCH = 16, 4  # More would only take memory.
_REMEDY = "Use a model.onnx that miena train wrote."

onnxruntime.disable_telemetry_events()  # Windows builds ignore ORT_DISABLE_TELEMETRY.


class Model:
    def __init__(self, path: Path = DEFAULT_MODEL, batch: int = _BATCH) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # A face is too little work to share.
        options.log_severity_level = 4
        try:
            content = path.read_bytes()
        except OSError as error:
            raise ModelError(f"Cannot load {path}: {error.strerror}. Check the path.") from error
        try:
            self._session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise ModelError(f"Cannot load {path}: it is damaged or not ONNX. {_REMEDY}") from error
        self._session.disable_fallback()
        self._session._model_bytes = None  # A copy that only serves to fall back from a GPU.
        self.card = _card(path, self._session)
        self._outputs: list[str] = list(self.card.labels)
        self._path, self._batch = path, batch

    @cached_property
    def second(self) -> Model | None:
        """The larger model that the card names."""
        if not (named := self.card.second):
            return None
        model = Model(path := self._path.with_name(named.file), _SECOND_BATCH)
        if model.card.version != named.version:
            raise ModelError(f"Cannot load {path}: it was not trained with {self._path.name}.")
        return model

    def __call__(self, crops: Sequence[Pixels]) -> dict[str, Logits]:
        """Each output, with a row for each crop. No face of a batch affects another."""
        batches = [
            self._session.run(self._outputs, _feed(some))
            for some in batched(crops, self._batch, strict=False)
        ]
        return dict(
            zip(self._outputs, map(np.concatenate, zip(*batches, strict=True)), strict=True)
        )

    def features(self, crop: Pixels) -> list[float]:
        return self._session.run(["features"], _feed([crop]))[0][0].tolist()


@cache
def built_in_model() -> Model:
    """Threads share it, and so share its weights in the processor's cache."""
    return Model()


def exported_model(run: str) -> Path:
    """`run` is a run's folder, an ONNX file, or `default` for the shipped model."""
    path = DEFAULT_MODEL if run == "default" else Path(run)
    return path / "model.onnx" if path.is_dir() else path


def _feed(crops: Sequence[Pixels]) -> dict[str, NDArray[np.float32]]:
    """Crops are (size, size) grey or (size, size, 3) RGB, as the card asks."""
    faces = np.array(crops, np.float32)
    return {"faces": faces[:, None] if faces.ndim == 3 else faces.transpose(0, 3, 1, 2).copy()}


def _card(path: Path, session: onnxruntime.InferenceSession) -> ModelCard:
    text = session.get_modelmeta().custom_metadata_map.get(CARD_KEY)
    if text is None:
        raise ModelError(f"Cannot load {path}: it has no model card to name its labels. {_REMEDY}")
    try:
        stated = json.loads(text)
        if stated["format"] > CARD_FORMAT:
            raise ModelError(f"Cannot load {path}: a newer miena wrote it. Upgrade miena.")
        card = ModelCard.model_validate(stated)
    except (ValueError, KeyError, TypeError) as error:
        raise ModelError(f"Cannot load {path}: its model card is damaged. {_REMEDY}") from error
    shapes = {port.name: port.shape[1:] for port in session.get_inputs() + session.get_outputs()}
    expected = {name: [len(labels)] for name, labels in card.labels.items()}
    expected["faces"] = [card.channels, card.size_px, card.size_px]
    if any(shapes.get(name) != shape for name, shape in expected.items()):
        raise ModelError(f"Cannot load {path}: its card does not match its network. {_REMEDY}")
    return card
