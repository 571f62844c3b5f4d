"""What the augmentations share: random draws, face coordinates and resampling."""

import torch
from torch import Tensor
from torch.nn import functional

FRONTAL_LEAN = 0.12


def uniform(count: int, low: float, high: float) -> Tensor:
    """One draw per face, shaped to broadcast over (B, C, S, S)."""
    return torch.empty(count, 1, 1, 1).uniform_(low, high)


def either_side(count: int) -> Tensor:
    return uniform(count, -1, 1).sign()


def pixel_grid(side: int) -> Tensor:
    """(S, S) pixel centres as complex x + iy, from 0 to 1."""
    steps = (torch.arange(side) + 0.5) / side
    return torch.complex(*torch.meshgrid(steps, steps, indexing="xy"))


def eye_axis(points: Tensor) -> tuple[Tensor, Tensor]:
    """The eyes' midpoint and the step from one eye to the other, from (B, 4) complex points."""
    left, right = points[:, 0, None, None, None], points[:, 1, None, None, None]
    return (left + right) / 2, right - left


def face_grid(points: Tensor, side: int) -> Tensor:
    """(B, 1, S, S) pixel centres in eye distances: the eyes are at ±0.5, the mouth near 1i."""
    middle, step = eye_axis(points)
    return (pixel_grid(side) - middle) / step


def resample(faces: Tensor, places: Tensor, mode: str = "bilinear") -> Tensor:
    """Read each face at (B, 1, S, S) complex places."""
    grid = torch.view_as_real(places[:, 0]) * 2 - 1
    return functional.grid_sample(faces, grid, mode, padding_mode="border", align_corners=False)


def inside(distance: Tensor, softness: float | Tensor = 0.05) -> Tensor:
    """1 where a signed distance is negative, with an edge about one pixel wide."""
    return (0.5 - distance / softness).clamp(0, 1)


def lean_of(points: Tensor) -> Tensor:
    """(B,) how far the mouth lies to one side, in eye distances: 0 in a frontal face."""
    eyes, mouth = points[:, :2], points[:, 2:]
    return ((mouth.mean(dim=1) - eyes.mean(dim=1)) / eyes.diff()[:, 0]).real


def toned_like(faces: Tensor, others: Tensor, where: Tensor) -> Tensor:
    """The faces with the brightness and contrast that the others have in a region."""
    weight = where / where.sum(dim=(2, 3), keepdim=True).clamp(min=1)

    def tone(each: Tensor) -> tuple[Tensor, Tensor]:
        level = (each * weight).sum(dim=(2, 3), keepdim=True)
        return level, (((each - level) ** 2 * weight).sum(dim=(2, 3), keepdim=True) + 1e-4).sqrt()

    (level, spread), (wanted_level, wanted_spread) = tone(faces), tone(others)
    return ((faces - level) * wanted_spread / spread + wanted_level).clamp(0, 1)
