"""A decoded image from which turned squares are cut, without converting the whole of it.

Coordinates are pixels of the upright image, and pixel (0, 0) covers 0 to 1 on both axes.
"""

import math
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
Affine = tuple[float, float, float, float, float, float]  # x' = a x + b y + c; y' = d x + e y + f
Part = tuple[float, float, float, float]  # Left, top, width and height, as shares of a square.

UPRIGHT: Affine = (1, 0, 0, 0, 1, 0)
ALL: Part = (0, 0, 1, 1)
_AMPLE_PX = 144  # From so many samples on, one for every other pixel will do.
_MAX_SAMPLED_PX = 400  # Beyond this, more samples cost time and no longer change a reading.
_GREYED_PIXELS = 1_000_000  # A smaller picture turns grey faster than a face is cut in colour.
_FULL_RANGE = np.clip((np.arange(256) - 16) * 255 / 219, 0, 255).round().astype(np.uint8)


class Square(NamedTuple):
    x: float  # The centre.
    y: float
    side: float
    angle: float = 0  # Radians by which its x axis is turned towards the image's y axis.


def square_over(x: float, y: float, width: float, height: float) -> Square:
    """The square that stands for a face's box."""
    return Square(x + width / 2, y + height / 2, (width + height) / 2)


class Picture:
    """An RGB or grey array. `to_stored` maps upright coordinates to the array's."""

    def __init__(
        self, pixels: Pixels, size: tuple[int, int] | None = None, to_stored: Affine = UPRIGHT
    ) -> None:
        self.width: int = size[0] if size else pixels.shape[1]
        self.height: int = size[1] if size else pixels.shape[0]
        self._pixels, self._to_stored = pixels, to_stored

    @property
    def as_crop(self) -> Square:
        """The face's square, if the picture is already a face crop."""
        return square_over(0, 0, self.width, self.height)

    def grey(self, square: Square, px: int) -> Pixels:
        cut = self._cut(self._for_grey, square, px)
        return cut if cut.ndim == 2 else _convert(cut, cv2.COLOR_RGB2GRAY)

    def rgb(self, square: Square, px: int, part: Part = ALL) -> Pixels:
        cut = self._cut(self._pixels, square, px, part)
        return cut if cut.ndim == 3 else _convert(cut, cv2.COLOR_GRAY2RGB)

    def redrawn(self, width: int, height: int) -> Pixels:
        """The whole upright picture as RGB of this even size."""
        whole = self._stretch(self._pixels, width, height)
        return whole if whole.ndim == 3 else _convert(whole, cv2.COLOR_GRAY2RGB)

    def glance(self, px: int) -> Pixels:
        """A grid of `px` by `px` single points, evenly over the picture."""
        points = self._stretch(self._pixels, px, px)
        return points if points.ndim == 2 else _convert(points, cv2.COLOR_RGB2GRAY)

    def sample_luma(self, square: Square, px: int) -> Pixels:
        """Return `px` by `px` single samples of `square`, which keep the sensor's noise."""
        samples = self._points(self._pixels, square, px, ALL)
        return samples if samples.ndim == 2 else _convert(samples, cv2.COLOR_RGB2GRAY)

    def stored_side(self, square: Square) -> float:
        """How many real pixels lie along the square's side."""
        a, b, _, d, e, _ = self._to_stored
        return square.side * math.sqrt(abs(a * e - b * d))

    @cached_property
    def _for_grey(self) -> Pixels:
        if self._pixels.ndim == 3 and self._pixels.size <= 3 * _GREYED_PIXELS:
            return _convert(self._pixels, cv2.COLOR_RGB2GRAY)
        return self._pixels

    def _cut(self, plane: Pixels, square: Square, px: int, part: Part = ALL) -> Pixels:
        """Sample the square at about the plane's own resolution, then average down to `px`."""
        ratio = self.stored_side(square) / px
        ample = math.ceil(max(_AMPLE_PX / px, ratio / 2))  # A sample blends two pixels each way.
        each = max(1, min(int(ratio + 0.6), ample, _MAX_SAMPLED_PX // px, px // 6))
        cut = self._points(plane, square, px * each, part)
        if each > 1:
            return np.asarray(cv2.resize(cut, None, None, 1 / each, 1 / each, cv2.INTER_AREA))
        return cut

    def _points(
        self, plane: Pixels, square: Square, px: int, part: Part, plane_scale: float = 1
    ) -> Pixels:
        step, (left, top, width, height) = square.side / px, part
        cos, sin = step * math.cos(square.angle), step * math.sin(square.angle)
        u, v = (left - 0.5) * px + 0.5, (top - 0.5) * px + 0.5
        grid = cos, -sin, square.x + u * cos - v * sin, sin, cos, square.y + u * sin + v * cos
        return self._sample(plane, grid, (round(width * px), round(height * px)), plane_scale)

    def _stretch(self, plane: Pixels, width: int, height: int, plane_scale: float = 1) -> Pixels:
        dx, dy = self.width / width, self.height / height
        return self._sample(plane, (dx, 0, dx / 2, 0, dy, dy / 2), (width, height), plane_scale)

    def _sample(self, plane: Pixels, grid: Affine, size: tuple[int, int], scale: float) -> Pixels:
        """`grid` takes the result's column and row to upright coordinates."""
        a, b, c, d, e, f = (value * scale for value in self._to_stored)
        g, h, i, j, k, m = grid
        matrix = np.array(
            [
                [a * g + b * j, a * h + b * k, a * i + b * m + c - 0.5],
                [d * g + e * j, d * h + e * k, d * i + e * m + f - 0.5],
            ]
        )
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return np.asarray(cv2.warpAffine(plane, matrix, size, None, flags, cv2.BORDER_REPLICATE))


class YuvPicture(Picture):
    """A video decoder's own planes: 8-bit 4:2:0 in limited range."""

    def __init__(self, planes: list[Pixels], size: tuple[int, int], to_stored: Affine) -> None:
        super().__init__(planes[0], size, to_stored)
        self._chroma = planes[1:]

    def grey(self, square: Square, px: int) -> Pixels:
        return np.asarray(cv2.LUT(self._cut(self._pixels, square, px), _FULL_RANGE))

    def rgb(self, square: Square, px: int, part: Part = ALL) -> Pixels:
        """`px` is even. Colour changes slowly across a picture, so it needs no averaging."""
        chroma = [self._points(plane, square, px // 2, part, 0.5) for plane in self._chroma]
        return _coloured(self._cut(self._pixels, square, px, part), chroma)

    def redrawn(self, width: int, height: int) -> Pixels:
        chroma = [self._stretch(plane, width // 2, height // 2, 0.5) for plane in self._chroma]
        return _coloured(self._stretch(self._pixels, width, height), chroma)


def _coloured(luma: Pixels, chroma: list[Pixels]) -> Pixels:
    stacked = np.concatenate([luma, *chroma], axis=None)
    return _convert(stacked.reshape(-1, luma.shape[1]), cv2.COLOR_YUV2RGB_I420)


def _convert(pixels: Pixels, code: int) -> Pixels:
    return np.asarray(cv2.cvtColor(pixels, code))
