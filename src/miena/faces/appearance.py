"""How someone looks within one recording: the directions of edges on the face and around it.

Edges are taken from log brightness and scaled place by place, so exposure and white balance drop
out. A linear metric then removes what all faces share, and damps the ways in which one person
varies. This is no face recognition: it tells apart the few people in a room, and is never stored.
"""

import math
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from miena.faces.find import Found
from miena.media.picture import Picture

METRIC = Path(__file__).with_name("appearance.npz")  # Written by benchmarks/appearance.py.

_VIEW_PX = 96
_VIEW_CROPS = 2.2  # The view takes in hair and collar.
_LOGS = np.log(np.arange(256, dtype=np.float32) + 10)
_DIRECTIONS = np.exp(1j * np.pi / 4 * np.arange(8))
_AXES = np.float32([_DIRECTIONS.real, _DIRECTIONS.imag])

_BROWS_AND_EYES = [70, 63, 105, 66, 107, 55, 300, 293, 334, 296, 336, 285, 33, 133, 263, 362, 9]
_NOSE = [168, 6, 197, 4, 98, 327, 2]
_CHEEKS_AND_MOUTH = [111, 117, 50, 205, 340, 346, 280, 425, 151, 164, 0, 61, 291, 18, 199]
_HAIRLINE = [234, 127, 162, 21, 54, 103, 67, 109, 10, 338, 297, 332, 284, 251, 389, 356, 454]
_JAW = [93, 132, 58, 172, 136, 150, 149, 176, 148, 152, 377, 400, 378, 379, 365, 397, 288, 361, 323]
_FACE = _BROWS_AND_EYES + _NOSE + _CHEEKS_AND_MOUTH
_OUTLINE = _HAIRLINE + _JAW
_CROWN_AND_CHIN = _HAIRLINE[3:-3] + _JAW[5:-5]
_RINGS = (1, _FACE), (1.1, _OUTLINE), (1.28, _OUTLINE), (1.5, _CROWN_AND_CHIN)
_REACHES, _POINTS = map(np.array, zip(*((r, n) for r, ring in _RINGS for n in ring), strict=True))
_MIDDLE = 5

Vector = NDArray[np.float32]


class Look(NamedTuple):
    """Two unit vectors. See `apart`."""

    face: Vector
    head: Vector  # Outline, hair, ears and collar, which a grimace leaves as they are.


def look_of(picture: Picture, found: Found) -> Look:
    metric = _metric()
    parts = []
    for name, edges in zip(Look._fields, edges_of(picture, found), strict=True):
        own = np.where(np.isnan(edges), 0, edges - metric[f"{name}_mean"])
        nuisance = metric[f"{name}_nuisance"]
        own -= (nuisance @ own) @ nuisance
        parts.append(unit(own))
    return Look(*parts)


def apart(a: Vector, b: Vector) -> float:
    """Under 0.3 between views of one person from one side, and about 1 between strangers."""
    return 1 - float(a @ b)


def unit(vector: Vector) -> Vector:
    return vector / np.float32(math.sqrt(vector @ vector) + 1e-6)


def edges_of(picture: Picture, found: Found) -> tuple[Vector, Vector]:
    """For the face and the head: eight directions at each place, NaN outside the picture."""
    x, y, side, angle = crop = found.placement.crop
    view = picture.grey(crop._replace(side=side * _VIEW_CROPS), _VIEW_PX)
    directions = _directions(np.asarray(cv2.LUT(view, _LOGS)))

    points = found.points[:, 0] + 1j * found.points[:, 1]
    places = points[_MIDDLE] + _REACHES * (points[_POINTS] - points[_MIDDLE])
    shares = (places - complex(x, y)) * np.exp(-1j * angle) / (side * _VIEW_CROPS) + 0.5 + 0.5j
    cells = (shares * len(directions) - 0.5 - 0.5j).astype(np.complex64).view(np.float32)
    cells = cells.reshape(1, -1, 2)
    edges = cv2.remap(directions, cells, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)[0]
    inside = (places.real > 0) & (places.real < picture.width)
    inside &= (places.imag > 0) & (places.imag < picture.height)
    face = len(_FACE)
    return _scaled(edges[:face], inside[:face]), _scaled(edges[face:], inside[face:])


def _directions(image: NDArray[np.float32]) -> NDArray[np.float32]:
    """How strongly the image rises in each of eight directions, pooled to half its size."""
    dx, dy = cv2.Sobel(image, -1, 1, 0).ravel(), cv2.Sobel(image, -1, 0, 1).ravel()
    root = np.sqrt(np.sqrt(dx * dx + dy * dy) + 1e-4)
    rises = (np.array([dx, dy]) / (root * np.sqrt(root))).T @ _AXES
    rises = cv2.threshold(rises.reshape(len(image), -1), 0, 0, cv2.THRESH_TOZERO)[1]
    rises *= rises
    rises *= rises  # The slope, times the fourth power of its cosine with each direction.
    half = len(image) // 2
    halved = cv2.resize(rises.reshape(*image.shape, 8), (half, half), interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.GaussianBlur(halved, (5, 5), 1.05))


def _scaled(edges: NDArray[np.float32], inside: NDArray[np.bool_]) -> Vector:
    strength = np.linalg.norm(edges, axis=1, keepdims=True)
    scaled = np.sqrt(edges / (strength + strength.mean() / 2 + 1e-6))
    scaled[~inside] = np.nan
    return np.asarray(scaled.ravel())


@cache
def _metric() -> dict[str, Vector]:
    with np.load(METRIC) as stored:
        return {name: values.astype(np.float32) for name, values in stored.items()}
