"""What V-ALC's neutral feature does: python -m benchmarks.valc

It measures batch sharing at test time, and the patient's rest as the neutral feature.
"""

import numpy as np
import torch

from benchmarks.data import DATA, crema, frames_of, london, sitters
from benchmarks.scenes import finder
from miena.assess.rest import Baseline
from miena.expression.card import OperatingPoints
from miena.expression.labels import STATES
from miena.expression.logits import PLACES, STATE, UNIT
from miena.lab.datasets.ferplus import load
from miena.lab.predict import inputs_of
from miena.lab.weights import load_trained
from miena.media.picture import Picture

BATCH = 120  # The paper's.


def batch_sharing(model):
    test = load(DATA / "ferplus").splits["test"]
    rows = np.flatnonzero(test.classes >= 0)
    orders = {"shuffled": np.random.default_rng(0).permutation(rows)}
    orders["sorted by class"] = rows[np.argsort(test.classes[rows], kind="stable")]
    for model.classifier.shares_batch in (True, False):
        for name, order in orders.items():
            batches = torch.from_numpy(test.pixels[order])[:, None].float().split(BATCH)
            guess = torch.cat([model(batch)["expression"].argmax(dim=1) for batch in batches])
            kind = "the batch's mean" if model.classifier.shares_batch else "a running mean"
            print(f"| {kind} | {name} | {np.mean(guess.numpy() == test.classes[order]):.1%} |")


def rest(model):
    """Smiles beside each sitter's neutral photo; neutral speech beside its own first frame."""

    def crop(rgb):
        square = finder().everywhere(Picture(rgb), 1)[0].placement.crop
        return torch.tensor(Picture(rgb).grey(square, 48))[None, None].float()

    def logits(face):
        return torch.hstack([model(face)[name] for name in PLACES]).numpy()

    def state(resting, face, as_feature, as_offset):
        head = model.classifier
        usual = head.neutral
        if as_feature:
            with inputs_of(head.linear) as seen:
                model(resting)
            head.neutral = seen[0][0] - head.neutral_weight * usual
        scores = logits(face)
        if as_offset:
            mean = np.append(logits(resting)[0, : UNIT.stop], (0, 0))
            scores = Baseline("photo", OperatingPoints(), mean).correct(scores)
        head.neutral = usual
        return STATES[scores[0, STATE].argmax()]

    smiles = [(crop(london(sitter)), crop(london(sitter, True))) for sitter in sitters()]
    speech = list(map(crop, frames_of(crema("NEU"))))
    ways = {"Nothing": (0, 0), "Neutral feature": (1, 0), "Offset": (0, 1), "Both": (1, 1)}
    for name, way in ways.items():
        happy = sum(state(*pair, *way) == "happy" for pair in smiles)
        calm = sum(state(speech[0], face, *way) == "neutral" for face in speech)
        print(
            f"| {name} | {happy} of {len(smiles)} smiles | {calm} of {len(speech)} neutral frames |"
        )


if __name__ == "__main__":
    with torch.no_grad():
        batch_sharing(load_trained("default").model)
        rest(load_trained("default").model)
