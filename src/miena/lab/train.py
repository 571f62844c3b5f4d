"""Takes a data set and a recipe to a trained model, in one stage or the octonion model's two."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from miena.expression.labels import match_labels
from miena.lab.augment.laughs import with_laughs
from miena.lab.augment.views import Views
from miena.lab.datasets.faces import DataSet, Split
from miena.lab.datasets.points import key_points
from miena.lab.loop import Figures, Lesson, Progress, accelerator, fit
from miena.lab.losses import Loss
from miena.lab.models.catalog import architecture
from miena.lab.models.classifier import Classifier
from miena.lab.models.octonion_vit import OctonionViT, OrthoCNN
from miena.lab.predict import over_faces, predict
from miena.lab.recipe import Recipe
from miena.lab.scores import score
from miena.lab.start import starting_model
from miena.lab.teachers import Teachers
from miena.lab.weights import Trained


@dataclass(frozen=True, slots=True, eq=False)
class Sources:
    """Other models that a training draws on."""

    init: Trained | None = None
    teachers: tuple[Trained, ...] = ()
    backbone: str | None = None


def train(
    data: DataSet, recipe: Recipe, run: Path, progress: Progress, sources: Sources
) -> Trained:
    course = _Course(data, recipe, run, sources)
    model = starting_model(
        recipe, course.labels, data.splits["train"], sources.init, sources.backbone
    )
    if not isinstance(model, OctonionViT):
        fit(model, course.on_pixels(model), recipe, recipe.epochs, run, progress)
        return Trained(model.cpu(), course.labels, recipe)

    if architecture(recipe.architecture).tunes_extractor and not sources.init:
        extractor = OrthoCNN(model.outputs, model.size_px)
        extractor.backbone, extractor.parts = model.backbone, model.parts
        epochs = recipe.extractor_epochs or recipe.epochs
        fit(extractor, course.on_pixels(extractor), recipe, epochs, run / "extractor", progress)
    second = recipe.model_copy(
        update={
            "rate": recipe.transformer_rate or recipe.rate,
            "batch": recipe.transformer_batch or recipe.batch,
            "muon_rate": None,  # It would move the real twin's matrices, and no octonion's blocks.
        }
    )
    fit(model.head, course.on_cached_maps(model), second, recipe.epochs, run, progress)
    return Trained(model.cpu(), course.labels, recipe)


class _Course:
    def __init__(self, data: DataSet, recipe: Recipe, run: Path, sources: Sources) -> None:
        self._recipe, self._run = recipe, run
        self._training, self._validation = data.splits["train"], data.splits["validation"]
        self._faces = _digest(self._training.pixels)
        self._points = self._key_points()
        if recipe.laughs:
            self._training, self._points = with_laughs(self._training, self._points, recipe.laughs)
        self._device = accelerator().device
        self._targets = _targets(self._training, recipe)
        self.labels = {name: data.labels[name] for name in self._targets}
        weights = {"expression": 1.0} | {str(name): w for name, w in recipe.loss_weights.items()}
        self._loss = Loss(self._targets, weights, recipe.teacher_weight)
        self._draws = _draws(self._targets, recipe, bool(sources.teachers))
        self._teachers = Teachers(sources.teachers, self.labels)
        self._identity = {
            "recipe": recipe.model_dump(exclude={"second", "pain"}),
            "faces": self._faces,
            "labels": [self.labels, _digest(self._training.classes)],
            "sources": [
                sources.backbone,
                *(
                    m and _digest(m.model.last_layer.weight.detach().cpu().numpy())
                    for m in (sources.init, *sources.teachers)
                ),
            ],
        }

    def on_pixels(self, model: Classifier) -> Lesson:
        def loss(learner: nn.Module, views: tuple[Tensor, Tensor, dict[str, Tensor]]) -> Tensor:
            faces, rows, obstacles = views
            faces = faces.to(self._device)
            taught = self._teachers(faces)
            value = self._loss(learner(faces), rows, obstacles, taught)
            return value + self._recipe.orthogonal_weight * model.penalty()

        def validate(judged: Any) -> Figures:
            return score(predict(judged, self._validation.pixels), self._validation)

        return Lesson(self._draws, loss, validate, self._identity, self._views())

    def on_cached_maps(self, model: Classifier) -> Lesson:
        model.to(self._device).eval()
        order = torch.randperm(len(self._draws), generator=torch.Generator().manual_seed(0))
        sample = order[self._draws[order] > 0][: self._recipe.transformer_faces]

        def maps_of(pixels: np.typing.NDArray[np.uint8]) -> Tensor:
            return over_faces(model, pixels, lambda faces: model.maps(model.prepare(faces)).half())

        # A large set's pixels lie on disk, so the sample is copied out a part at a time.
        parts = (self._training.pixels[rows.numpy()] for rows in sample.split(1024))
        training = torch.cat([maps_of(part) for part in parts])
        validation = maps_of(self._validation.pixels)

        def loss(head: nn.Module, rows: Tensor) -> Tensor:
            logits = model.named(head(training[rows].to(self._device).float()))
            return self._loss(logits, sample[rows], {}, {})

        @torch.no_grad()
        def validate(head: nn.Module) -> Figures:
            logits = torch.cat(
                [head(maps.to(self._device).float()) for maps in validation.split(32)]
            )
            named = model.named(logits.float().cpu())
            return score({name: each.numpy() for name, each in named.items()}, self._validation)

        return Lesson(self._draws[sample], loss, validate, self._identity)

    def _key_points(self) -> np.typing.NDArray[np.float32]:
        """The eyes and mouth of each training face, or NaN if the recipe has no use for them."""
        shares, pixels = self._recipe.augment, self._training.pixels
        drawn = shares.still_half or shares.droop or shares.glasses or shares.mask or shares.glare
        if not (drawn or self._recipe.laughs):
            return np.full((len(pixels), 4, 2), np.nan, np.float32)
        self._run.mkdir(parents=True, exist_ok=True)
        with accelerator().main_process_first():
            return key_points(pixels, self._run / f"points-{self._faces}.npy")

    def _views(self) -> Views:
        output = "state" if "state" in self.labels else "expression"
        neutral = list(match_labels(["neutral"], self.labels[output]).values())
        at_rest = self._targets[output][:, neutral].sum(dim=1) > 0.9
        pixels, points = torch.from_numpy(self._training.pixels), torch.from_numpy(self._points)
        return Views(pixels, points, at_rest, self._recipe.augment)


def _targets(split: Split, recipe: Recipe) -> dict[str, Tensor]:
    """The expressions, and each other output that the recipe weighs and the data labels."""
    targets = {
        name: torch.from_numpy(target)
        for name, target in split.targets.items()
        if name == "expression" or (name in recipe.loss_weights and np.isfinite(target).any())
    }
    if not recipe.soft_labels:
        hard = torch.eye(targets["expression"].shape[1])[split.classes]
        targets["expression"] = hard.masked_fill(
            torch.from_numpy(split.classes < 0)[:, None], torch.nan
        )
    return targets


def _draws(targets: dict[str, Tensor], recipe: Recipe, taught: bool) -> Tensor:
    draws = (targets["expression"][:, 0].isfinite() | taught).float()
    if "state" in targets:
        draws[targets["state"][:, 0].isfinite()] = recipe.action_draws
    classes = targets["expression"].nan_to_num().argmax(dim=1)
    return draws * classes.bincount()[classes].float() ** -recipe.balance


def _digest(array: np.typing.NDArray[Any]) -> str:
    return hashlib.sha256(np.ascontiguousarray(array).data).hexdigest()[:16]
