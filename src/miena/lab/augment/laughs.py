"""More laughs with the eyes screwed shut.

In FER2013 such eyes belong to a grimace ten times as often, so a network takes them for pain
whatever the mouth does. The few real laughs are repeated, and more are made by grafting.
"""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from miena.errors import UsageError
from miena.expression.labels import STATES, UNITS
from miena.lab.augment.canvas import (
    FRONTAL_LEAN,
    eye_axis,
    face_grid,
    inside,
    lean_of,
    resample,
    toned_like,
)
from miena.lab.augment.views import as_planes
from miena.lab.datasets.faces import Split

_REPEATS = 3
_AROUND_THE_EYES = [
    UNITS.index(unit) for unit in ("au01", "au02", "au04", "au05", "au06_07", "au43")
]


def with_laughs(
    split: Split, points: NDArray[np.float32], count: int
) -> tuple[Split, NDArray[np.float32]]:
    """The split with `count` grafted laughs and the repeats after it, and the points of all."""
    if "units" not in split.targets:
        raise UsageError("The recipe's laughs need FER+ and its action units. Set laughs to 0.")
    unit = dict(zip(UNITS, split.targets["units"].T, strict=True))
    happy = split.targets["state"][:, STATES.index("happy")] == 1
    squeezed = (unit["au06_07"] > 0) & (unit["au43"] > 0)
    places = torch.view_as_complex(torch.from_numpy(points))
    frontal = (lean_of(places).abs() < FRONTAL_LEAN).numpy()
    # A hard frown over a smile is as likely a wince, so it lends no eyes.
    pools = (frontal & happy & (unit["au12"] == 1), frontal & squeezed & (unit["au04"] < 1))
    if not all(pool.any() for pool in pools):
        raise UsageError("The data has no smiles and shut eyes to make laughs of. Set laughs to 0.")
    generator = np.random.default_rng(0)
    mouths, eyes = (generator.choice(np.flatnonzero(pool), count) for pool in pools)
    real = np.flatnonzero(happy & (squeezed | (unit["au06_07"] == 1)))
    rows = np.concatenate([np.arange(len(happy)), np.tile(real, _REPEATS), mouths])

    pixels, targets = split.pixels[rows], {name: of[rows] for name, of in split.targets.items()}
    targets["units"][-count:, _AROUND_THE_EYES] = split.targets["units"][eyes][:, _AROUND_THE_EYES]
    smiles, lenders = (as_planes(torch.from_numpy(pixels[at])) / 255 for at in (mouths, eyes))
    grafted = _grafted(smiles, places[mouths.tolist()], lenders, places[eyes.tolist()])
    pixels[-count:] = (255 * grafted).round().movedim(1, 3).squeeze(3).byte().numpy()
    return Split(pixels, split.classes[rows], targets), points[rows]


def _grafted(faces: Tensor, points: Tensor, lenders: Tensor, lenders_points: Tensor) -> Tensor:
    grid = face_grid(points, faces.shape[-1])
    middle, step = eye_axis(lenders_points)
    skin = inside((grid - 0.3j).abs() - 0.7)
    lent = toned_like(resample(lenders, middle + step * grid), faces, skin)
    seam = torch.linspace(0.3, 0.5, len(faces)).view(-1, 1, 1, 1)
    return faces.lerp(lent, inside(grid.imag - seam, 0.3) * inside(grid.real.abs() - 1, 0.3))
