"""A run's folder from start to finish: data, training, weights, curves and `model.onnx`."""

import json
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path

from miena.errors import OutputError, UsageError
from miena.expression.card import ModelCard
from miena.expression.labels import match_labels
from miena.lab.calibrate import calibrate
from miena.lab.cascade import join
from miena.lab.datasets.faces import DataSet
from miena.lab.datasets.fairface import with_older_faces
from miena.lab.datasets.load import load
from miena.lab.export import export
from miena.lab.loop import Progress, accelerator
from miena.lab.models.catalog import architecture
from miena.lab.pages import write_curves
from miena.lab.people import write_people
from miena.lab.recipe import Recipe, load_recipe
from miena.lab.train import Sources, train
from miena.lab.weights import WEIGHTS, Trained, load_trained
from miena.report.folder import check_writable


def choose_recipe(name: str | None, init: Trained | None, **changes: object) -> Recipe:
    """`init` sets the architecture, unless the recipe or the user names one."""
    recipe = load_recipe(name or ("fine-tune" if init else "compact"))
    if init and name in (None, "fine-tune"):
        recipe = recipe.model_copy(
            update=init.recipe.model_dump(include={"architecture", "size_px"})
        )
    recipe = recipe.model_copy(update={k: v for k, v in changes.items() if v is not None})
    architecture(recipe.architecture)
    return recipe


def data_for(recipe: Recipe, path: Path, fold: int | None) -> DataSet:
    chosen = architecture(recipe.architecture)
    size_px = recipe.size_px or chosen.size_px
    data = load(path, size_px, chosen.channels, fold, recipe.affectnet_classes)
    if not recipe.fairface:
        return data
    return with_older_faces(data, path.absolute().parent / "fairface")


def _with_pain(recipe: Recipe, classes: tuple[str, ...], init: Trained | None) -> Recipe:
    """With the classes that mean pain as the data spell them. A start with these has its say."""
    if not recipe.pain and init and init.labels["expression"] == classes:
        return recipe.model_copy(update={"pain": init.recipe.pain})
    places = match_labels(recipe.pain, classes)
    pain = tuple(classes[place] for place in sorted(set(places.values())))
    if len(places) < len(recipe.pain) or pain == classes:
        raise UsageError(
            f"Cannot take {', '.join(recipe.pain)} for pain. "
            f"Name some, but not all, of the classes: {', '.join(classes)}."
        )
    return recipe.model_copy(update={"pain": pain})


def complete_run(
    path: Path,
    recipe: Recipe,
    run: Path,
    sources: Sources,
    fold: int | None,
    progress: Progress,
    tell: Callable[[str], None],
    most_epochs: int | None = None,
    exported: bool = True,
) -> ModelCard | None:
    """Of several processes, only the first writes the results and gets the card.

    `most_epochs` shortens the stages that the recipe names.
    """
    check_writable(run)
    if (run / "model.onnx").exists() and not (run / "checkpoint.pt").exists():
        raise UsageError(f"Cannot train in {run}: it already holds a model. Name a new folder.")

    @cache
    def stage(name: str) -> Trained:
        given = replace(sources, init=None) if name == recipe.after else Sources()
        own, ships = load_recipe(name), name == recipe.second
        own = own.model_copy(update={"epochs": min(own.epochs, most_epochs or own.epochs)})
        complete_run(path, own, run / name, given, fold, progress, tell, most_epochs, ships)
        accelerator().wait_for_everyone()
        return load_trained(run / name)

    if recipe.second:
        stage(recipe.second)
    if recipe.after and not sources.init:
        sources = replace(sources, init=stage(recipe.after))
    if not sources.teachers:
        sources = replace(sources, teachers=tuple(map(stage, recipe.teachers)))
    data = data_for(recipe, path, fold)
    recipe = _with_pain(recipe, data.labels["expression"], sources.init)
    if main := accelerator().is_main_process:
        counts = ", ".join(f"{len(split.pixels):,} {name}" for name, split in data.splits.items())
        for line in (
            f"Faces: {counts}. Classes: {', '.join(data.labels['expression'])}.",
            *data.notes,
        ):
            tell(line)
    try:
        trained = train(data, recipe, run, progress, sources)
        if not main:
            return None
        if recipe.calibrate:
            calibrate(trained.model, data, recipe.lift_rare)
        trained.save(run / WEIGHTS)
        write_people(run, data)
        write_curves(run / "curves.html", json.loads((run / "history.json").read_bytes()))
        if not exported:
            return None
        card = export(trained, data, run / "model.onnx", recipe.int8)
        if recipe.second:
            second = run / recipe.second / "model.onnx"
            card = join(run / "model.onnx", second, data, recipe.lift_rare)
        return card
    except OSError as error:
        raise OutputError(
            f"Cannot write to {run}: {error.strerror}. Free some space, then repeat the command."
        ) from error
