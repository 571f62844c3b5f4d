"""Joins the augmentations into the views that training sees."""

from collections.abc import Callable

import torch
from torch import Tensor

from miena.lab.augment import camera, palsy, worn
from miena.lab.augment.canvas import FRONTAL_LEAN, lean_of
from miena.lab.recipe import Shares


def as_planes(pixels: Tensor) -> Tensor:
    """A split's (N, S, S) or (N, S, S, 3) pixels as (N, C, S, S) floats."""
    return (pixels[:, None] if pixels.ndim == 3 else pixels.movedim(3, 1)).float()


class Views:
    """Draws altered copies of a training set's faces."""

    def __init__(self, pixels: Tensor, points: Tensor, at_rest: Tensor, shares: Shares) -> None:
        """`pixels` is a split's, `points` (N, 4, 2) with NaN where unknown, `at_rest` (N,)."""
        self._pixels, self._shares = pixels, shares
        self._points = torch.view_as_complex(points)
        self._located = self._points.isfinite().all(dim=1)
        lean = lean_of(self._points)
        self._frontal = lean.abs() < FRONTAL_LEAN
        self._calm = (at_rest & (lean.abs() < 0.06)).nonzero()[:, 0]

    def __call__(self, rows: Tensor) -> tuple[Tensor, Tensor, dict[str, Tensor]]:
        """Faces from 0 to 255, their rows or -1 for a blend, and which got each obstacle."""
        shares, count = self._shares, len(rows)
        faces, points, located = (
            as_planes(self._pixels[rows]) / 255,
            self._points[rows],
            self._located[rows],
        )

        def alter(share: float, change: Callable[[Tensor], Tensor], among: Tensor) -> Tensor:
            chosen = (torch.rand(count) < share) & among
            if chosen.any():
                faces[chosen] = change(chosen)
            return chosen

        def weaken(chosen: Tensor) -> Tensor:
            calm = self._calm[torch.randint(len(self._calm), (int(chosen.sum()),))]
            return palsy.still_half(
                faces[chosen],
                points[chosen],
                as_planes(self._pixels[calm]) / 255,
                self._points[calm],
            )

        every = torch.ones(count, dtype=torch.bool)
        alter(shares.still_half, weaken, self._frontal[rows] & (len(self._calm) > 0))
        alter(shares.droop, lambda at: palsy.droop(faces[at], points[at]), located)
        masked = alter(shares.mask, lambda at: worn.mask(faces[at], points[at]), located)
        glared = alter(shares.glare, lambda at: worn.glasses(faces[at], points[at], True), located)
        alter(shares.glasses, lambda at: worn.glasses(faces[at], points[at]), located & ~glared)
        alter(shares.tilt, lambda at: camera.tilt(faces[at]), self._frontal[rows])
        alter(shares.reframe, lambda at: camera.reframe(faces[at]), every)
        alter(shares.gamma, lambda at: camera.gamma(faces[at]), every)
        alter(shares.side_light, lambda at: camera.side_light(faces[at]), every)
        blurred = alter(shares.strong_blur, lambda at: camera.blur(faces[at], True), every)
        alter(shares.blur, lambda at: camera.blur(faces[at]), ~blurred)
        alter(shares.dim, lambda at: camera.dim(faces[at]), every)
        alter(shares.compress, lambda at: camera.compress(faces[at]), every)
        blended = alter(shares.blend, lambda at: camera.blend(faces[at]), every)
        obstacles = {"mask": masked, "glare": glared, "blur": blurred}
        return (faces.clamp(0, 1) * 255).round(), rows.masked_fill(blended, -1), obstacles
