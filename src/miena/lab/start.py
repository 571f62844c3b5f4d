"""The weights that a training starts from."""

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression

from miena.errors import UsageError
from miena.lab.datasets.faces import Split
from miena.lab.models.catalog import architecture, build
from miena.lab.models.classifier import Classifier
from miena.lab.models.pretrained import Pretrained
from miena.lab.models.resnet import load_backbone
from miena.lab.predict import inputs_of, predict
from miena.lab.recipe import Recipe
from miena.lab.weights import Trained

_PROBE_FACES = 5000


def starting_model(
    recipe: Recipe,
    labels: dict[str, tuple[str, ...]],
    training: Split,
    init: Trained | None,
    backbone: str | None,
) -> Classifier:
    torch.manual_seed(recipe.seed)
    model = build(
        recipe.architecture, {name: len(of) for name, of in labels.items()}, recipe.size_px
    )
    if backbone and not hasattr(model, "backbone"):
        raise UsageError(f"{recipe.architecture} has no ResNet backbone. Leave --backbone out.")
    if init:
        _inherit(model, init, labels, training)
    elif source := backbone or architecture(recipe.architecture).backbone:
        if isinstance(model, Pretrained):
            model.start_from(source)
        else:
            load_backbone(model.get_submodule("backbone"), source)
    return model


def _inherit(
    model: Classifier, init: Trained, labels: dict[str, tuple[str, ...]], training: Split
) -> None:
    own, given = model.state_dict(), init.model.state_dict()
    fitting = {name: w for name, w in given.items() if name in own and own[name].shape == w.shape}
    if next(iter(own)) not in fitting or len(fitting) < len(own) / 2:
        raise UsageError(
            f"Cannot start from a {init.recipe.architecture} model: it does not fit this "
            "architecture. Leave the architecture out, to keep that one."
        )
    model.load_state_dict(fitting, strict=False)
    if labels != init.labels and len(fitting) >= len(own) - 2:
        _fit_last_layer(model.eval(), training)


def _fit_last_layer(model: Classifier, training: Split) -> None:
    """New classes begin from a linear probe, so that a random head cannot wreck the features."""
    rows = np.flatnonzero(training.classes >= 0)
    rows = np.random.default_rng(0).permutation(rows)[:_PROBE_FACES]
    with inputs_of(model.last_layer) as batches:
        predict(model, training.pixels[rows])
    features = torch.cat(batches).numpy()
    spread = float(features.std(axis=0).mean()) or 1.0
    probe = LogisticRegression(alpha=10, class_weight="balanced", max_iter=300)
    probe.fit(features / spread, training.classes[rows])
    weight, bias = probe.coef_ / spread, probe.intercept_
    if len(weight) == 1:  # Two classes come as one difference.
        weight, bias = np.vstack([-weight, weight]) / 2, np.hstack([-bias, bias]) / 2
    with torch.no_grad():
        model.last_layer.weight[probe.classes_] = torch.tensor(weight, dtype=torch.float32)
        model.last_layer.bias[probe.classes_] = torch.tensor(bias, dtype=torch.float32)
