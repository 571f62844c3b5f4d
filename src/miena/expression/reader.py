"""Reads a face with the built-in model, or with a user's model beside it."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from miena.errors import ModelError
from miena.expression.card import ModelCard
from miena.expression.labels import OBSTACLES, PAINFUL, SIDES, STATES, UNITS, match_labels
from miena.expression.logits import EXPRESSION, PLACES, Logits
from miena.expression.runtime import Model, built_in_model
from miena.media.picture import Picture, Pixels, Square

_BUILT_IN = {"units": UNITS, "state": STATES, "obstacles": OBSTACLES}

type _Size = tuple[int, int]  # Pixels along a side, and channels.
type Cut = dict[_Size, Pixels]  # One face, in each size that a model asks for.


class Reader:
    """Gives all four outputs. The built-in model supplies those that the user's model lacks.

    A model whose classes are the eight states gives the state too, and so drives the alerts.
    Of any other, the classes that its card names as pain do.
    """

    def __init__(self, model: Path | None = None) -> None:
        chosen = Model(model) if model else built_in_model()
        self.card, self.built_in = chosen.card, model is None
        if "expression" not in self.card.labels or any(
            _BUILT_IN.get(name, labels) != labels for name, labels in self.card.labels.items()
        ):
            raise ModelError(
                f"Cannot load {model}: its outputs are not ones that miena knows. "
                "Use a model.onnx that miena train wrote."
            )
        self.second = chosen.second
        self.expressions = self.card.labels["expression"]
        self.width = EXPRESSION.start + len(self.expressions)
        places = match_labels(STATES, self.expressions)
        drives = "state" not in self.card.labels and len(self.expressions) == len(places) == len(
            STATES
        )
        self._state_places = list(places.values()) if drives else []
        as_state = (self.expressions[places[PAINFUL]],) if drives else ()
        self.pain = () if self.card.pain == as_state else self.card.pain
        self.borrows_pain = not (self.card.pain or "state" in self.card.labels)
        complete = self.card.labels.keys() >= _BUILT_IN.keys()
        self._models = [chosen] if complete else [built_in_model(), chosen]
        self._sizes = {_size(model.card) for model in (*self._models, self.second) if model}

    def cut(self, picture: Picture, square: Square, crop: Pixels) -> Cut:
        """`crop` is the square in grey, at the usual size. The picture is then no longer needed."""
        cut = {(len(crop), 1): crop}
        for px, channels in self._sizes - cut.keys():
            cut[px, channels] = (picture.rgb if channels == 3 else picture.grey)(square, px)
        return cut

    def __call__(self, cuts: Sequence[Cut]) -> Logits:
        """(faces, outputs)"""
        return self._read(lambda card: [cut[_size(card)] for cut in cuts], len(cuts))

    def second_opinion(
        self, cuts: Sequence[Cut], logits: Logits, weak_sides: Sequence[str] = ()
    ) -> Logits:
        """What the larger model adds to these faces' logits, or to their mirror images'."""
        gains = np.zeros_like(logits)
        if self.second and self.card.second and cuts:
            crops = [cut[_size(self.second.card)] for cut in cuts]
            opinion = self.second(list(map(_mirrored, crops, weak_sides, strict=False)) or crops)
            for name, blend in self.card.second.blends.items():
                (own, other), place = blend.weights, PLACES[name]
                gains[:, place] = (
                    (own - 1) * logits[:, place] + other * opinion[name] + blend.biases
                )
        return gains

    def mirrored(self, cuts: Sequence[Cut]) -> Logits:
        """(faces, 2, outputs): with each of `SIDES` in turn replaced by the other's image."""
        return self._read(
            lambda card: [_mirrored(cut[_size(card)], side) for cut in cuts for side in SIDES],
            2 * len(cuts),
        ).reshape(len(cuts), 2, self.width)

    def _read(self, faces_for: Callable[[ModelCard], list[Pixels]], count: int) -> Logits:
        if not count:
            return np.empty((0, self.width), np.float32)
        outputs: dict[str, Logits] = {}
        for model in self._models:
            outputs |= model(faces_for(model.card))
        if self._state_places:
            outputs["state"] = outputs["expression"][:, self._state_places]
        return np.concatenate([outputs[name] for name in PLACES], axis=1)


def _size(card: ModelCard) -> _Size:
    return card.size_px, card.channels


def _mirrored(crop: Pixels, weak_side: str) -> Pixels:
    half = len(crop) // 2
    weak = slice(half, None) if weak_side == "left" else slice(half)  # Their left is on our right.
    whole = crop.copy()
    whole[:, weak] = crop[:, ::-1][:, weak]
    return whole
