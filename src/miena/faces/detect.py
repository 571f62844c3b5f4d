"""Google's full-range BlazeFace detector, and the tiles that let it see small faces."""

import cmath
import math
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from miena.faces.litert import INPUT_PX, Network
from miena.faces.mesh import MARGIN
from miena.media.picture import Picture, Square

_CELL_PX = 4  # There is one anchor at the centre of each cell.
_MIN_LOGIT = math.log(0.15 / 0.85)  # Low, because the mesh confirms every hit.
_FINEST_SHARE = 0.08  # The detector sees faces down to this share of its square.
_ZOOM = 3.0  # The most that one level of tiles magnifies the level before.
SMALLEST_FACE_PX = 24
GLANCE_PX = 24  # In a square shrunk to this, the smallest face that can be found covers two cells.
WINDOW_PX = 128
_CONTEXT = 3  # Cells of a glance around what stands out, which may be only the edge of a face.
_NEAR = 0.2  # A face with this share of the picture makes it a portrait.
_CELLS = (np.arange(GLANCE_PX) + 0.5) / GLANCE_PX - 0.5
_GRID = _CELLS + 1j * _CELLS[:, None]


class Window(NamedTuple):
    """A part of a square at the detector's scale. It costs time in proportion to its area."""

    square: Square
    columns: range = range(INPUT_PX)  # All, or WINDOW_PX of them.
    rows: range = range(INPUT_PX)


class Hit(NamedTuple):
    logit: float
    square: Square  # For the mesh.


class Detector:
    def __init__(self) -> None:
        self._network = Network("face_detection_full_range_sparse", darkest=-1)

    def __call__(self, picture: Picture, window: Window) -> list[Hit]:
        tile, columns, rows = window
        left, top, width, height = (
            px / INPUT_PX for px in (columns.start, rows.start, len(columns), len(rows))
        )
        rgb = picture.rgb(tile, INPUT_PX, (left, top, width, height))
        boxes, logits = (output[0] for output in self._network(rgb))
        cells = np.flatnonzero(logits[:, 0] > _MIN_LOGIT)
        if not len(cells):
            return []
        logits, boxes = logits[cells, 0], boxes[cells, :8].astype(np.float64).view(np.complex128)
        down, across = np.divmod(cells, len(columns) // _CELL_PX)
        anchors = (across + 0.5 + 1j * (down + 0.5)) * _CELL_PX + complex(columns.start, rows.start)
        step = tile.side / INPUT_PX * np.exp(1j * tile.angle)
        centres = complex(tile.x, tile.y) + step * (anchors + boxes[:, 0] - INPUT_PX * (0.5 + 0.5j))
        sides = abs(step) * np.maximum(boxes[:, 1].real, boxes[:, 1].imag)
        eye_lines = step * (boxes[:, 3] - boxes[:, 2])

        hits, weights = [], 1 / (1 + np.exp(-logits))
        while weights.any():  # The anchors on one face vote on its place.
            best = weights.argmax()
            votes = weights * (abs(centres - centres[best]) <= 0.5 * abs(sides[best]))
            centre, side = votes @ centres / votes.sum(), votes @ sides / votes.sum()
            angle = float(np.angle(votes @ eye_lines))
            square = Square(float(centre.real), float(centre.imag), float(MARGIN * side), angle)
            hits.append(Hit(float(logits[best]), square))
            weights = weights - votes
        return hits


def whole(picture: Picture, zoom: float = 1, degrees: float = 0) -> Square:
    side = max(picture.width, picture.height) / zoom
    return Square(picture.width / 2, picture.height / 2, side, math.radians(degrees))


def turned(picture: Picture) -> list[Square]:
    """For a patient who lies sideways, or a camera that hangs upside down."""
    return [whole(picture, degrees=degrees) for degrees in (90, -90, 180)]


def second_looks(picture: Picture) -> list[Square]:
    """For when nobody was found: a face that fills the picture, or a strong, tilted grimace."""
    looks = [(0.5, 0), (0.7, 0), (1, 30), (1, -30), (1.5, 0), (1.5, 30), (1.5, -30)]
    return [whole(picture, zoom, degrees) for zoom, degrees in looks]


def around(square: Square, scale: float) -> Window:
    """A small window with the same centre, `scale` times as wide as the square."""
    middle = span_at(INPUT_PX / 2)
    return Window(square._replace(side=square.side * scale * INPUT_PX / WINDOW_PX), middle, middle)


@lru_cache(maxsize=512)
def glance_cells(
    square: Square, width: int, height: int
) -> tuple[NDArray[np.complex128], NDArray[np.bool_]]:
    """Where each cell of a square's glance lies, and whether that is in the picture."""
    places = complex(square.x, square.y) + cmath.rect(square.side, square.angle) * _GRID
    inside = (places.real > 0) & (places.real < width) & (places.imag > 0) & (places.imag < height)
    return places, inside


def near_ones(picture: Picture, crops: Iterable[Square]) -> list[Square]:
    return [crop for crop in crops if crop.side > _NEAR * max(picture.width, picture.height)]


def clear_of(near: Iterable[Square], places: NDArray[np.complex128]) -> NDArray[np.bool_]:
    """The places off these faces' heads and trunks, which would hide a smaller face."""
    clear = np.ones(places.shape, np.bool_)
    for x, y, side, angle in near:
        spots = (places - complex(x, y)) / cmath.rect(side, angle)
        clear &= np.hypot(spots.real / 0.85, (spots.imag + 0.1) / 1.05) >= 1
        clear &= abs(spots.real) > np.minimum(1.5, 1.6 * spots.imag)
    return clear


def window_over(square: Square, marked: NDArray[np.bool_], inside: NDArray[np.bool_]) -> Window:
    """The part of a square that covers the marked cells of its glance, and those near them."""
    return Window(square, _span(marked, inside), _span(marked.T, inside.T))


def _span(marked: NDArray[np.bool_], inside: NDArray[np.bool_]) -> range:
    near = np.convolve(marked.any(axis=0), np.ones(2 * _CONTEXT + 1), "same") * inside.any(axis=0)
    step_px = INPUT_PX // GLANCE_PX
    cells = np.flatnonzero(near) * step_px
    if not len(cells) or np.ptp(cells) >= WINDOW_PX:
        return range(INPUT_PX)
    return span_at((cells[0] + cells[-1] + step_px) / 2)


def span_at(centre_px: float) -> range:
    start = min(max(0, round(centre_px - WINDOW_PX / 2)), INPUT_PX - WINDOW_PX)
    return range(start, start + WINDOW_PX)


@lru_cache
def tiles(width: int, height: int, smallest_share: float) -> tuple[Square, ...]:
    """Overlapping squares, for faces down to a share of the longer side that `whole` misses."""
    longer = max(width, height)
    zoom = longer * _FINEST_SHARE / max(SMALLEST_FACE_PX, smallest_share * longer)
    if zoom < 1.2:
        return ()
    levels = math.ceil(math.log(zoom, _ZOOM))
    squares = []
    for level in range(1, levels + 1):
        side = longer / zoom ** (level / levels)
        if 0.8 < side / min(width, height) < 1:  # One row of slightly larger tiles does as well.
            side = min(width, height)
        overlap = 1.2 * _FINEST_SHARE * side * zoom ** (1 / levels)  # The largest face left over.
        xs, ys = (_centres(length, side, overlap) for length in (width, height))
        squares += [Square(x, y, side) for y in ys for x in xs]
    return tuple(squares)


def _centres(length: int, side: float, overlap: float) -> list[float]:
    count = math.ceil((length - overlap) / (side - overlap) - 0.2)
    if count <= 1:
        return [length / 2]
    return [side / 2 + (length - side) * place / (count - 1) for place in range(count)]
