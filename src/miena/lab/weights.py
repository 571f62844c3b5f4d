"""A trained PyTorch model on disk: safetensors, with what is needed to build it again."""

import json
from dataclasses import dataclass
from pathlib import Path

import safetensors.torch

from miena.errors import ModelError
from miena.lab.models.catalog import build
from miena.lab.models.classifier import Classifier
from miena.lab.recipe import Recipe

WEIGHTS = "weights.safetensors"
DEFAULT_WEIGHTS = Path(__file__).with_name("default.safetensors")
_FORMAT = 1


@dataclass(frozen=True, slots=True, eq=False)
class Trained:
    model: Classifier
    labels: dict[str, tuple[str, ...]]
    recipe: Recipe

    def save(self, path: Path, half: bool = False) -> None:
        tensors = {
            name: (tensor.half() if half and tensor.ndim > 1 else tensor).cpu().contiguous()
            for name, tensor in self.model.state_dict().items()
        }
        about = {"format": _FORMAT, "labels": self.labels, "recipe": self.recipe.model_dump()}
        draft = path.with_suffix(".new")
        draft.write_bytes(safetensors.torch.save(tensors, {"miena": json.dumps(about)}))
        draft.replace(path)


def load_trained(run: str | Path) -> Trained:
    """`run` is a run's folder, its weights file, or `default` for the shipped model."""
    path = DEFAULT_WEIGHTS if str(run) == "default" else Path(run)
    path = path / WEIGHTS if path.is_dir() else path
    try:
        with safetensors.safe_open(path, "pt") as file:
            about = json.loads(file.metadata()["miena"])
        if about["format"] > _FORMAT:
            raise ModelError(f"Cannot load {path}: a newer miena wrote it. Upgrade miena.")
        recipe = Recipe.model_validate(about["recipe"])
        labels = {name: tuple(each) for name, each in about["labels"].items()}
        sizes = {name: len(each) for name, each in labels.items()}
        model = build(recipe.architecture, sizes, recipe.size_px)
        model.load_state_dict(safetensors.torch.load_file(path))
    except (
        OSError,
        safetensors.SafetensorError,
        KeyError,
        TypeError,
        ValueError,
        RuntimeError,
    ) as error:
        raise ModelError(
            f"Cannot load {path}: it is missing or not miena's weights. "
            "Name the folder of a finished run, or default."
        ) from error
    return Trained(model.eval(), labels, recipe)
