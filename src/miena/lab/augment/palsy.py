"""One weak side of the face. Faces are (B, C, S, S) from 0 to 1, and keep their labels."""

import torch
from torch import Tensor

from miena.lab.augment.canvas import (
    either_side,
    eye_axis,
    face_grid,
    inside,
    pixel_grid,
    resample,
    toned_like,
    uniform,
)


def droop(faces: Tensor, points: Tensor) -> Tensor:
    """Let one mouth corner and its cheek sag."""
    count, grid = len(faces), pixel_grid(faces.shape[-1])
    _, step = eye_axis(points)
    corner = points[torch.arange(count), torch.randint(2, 4, (count,))].view(-1, 1, 1, 1)
    sag = step * torch.complex(uniform(count, -0.04, 0.04), uniform(count, 0.06, 0.24))
    reach = step.abs() * uniform(count, 0.2, 0.42)
    weight = torch.exp(-0.5 * ((grid - corner - sag / 2).abs() / reach) ** 2)
    return resample(faces, grid - sag * weight)


def still_half(faces: Tensor, points: Tensor, calm: Tensor, calm_points: Tensor) -> Tensor:
    """Replace one side, or its lower part, with that of a face at rest."""
    count = len(faces)
    grid = face_grid(points, faces.shape[-1])
    middle, step = eye_axis(calm_points)
    mouth, calm_mouth = _mouth(points), _mouth(calm_points)
    lean = mouth.real / mouth.imag
    stretch = (calm_mouth.imag / mouth.imag).clamp(0.9, 1.1)
    across = grid.real - lean * grid.imag
    calm_across = across + calm_mouth.real / calm_mouth.imag * grid.imag
    calm = resample(calm, middle + step * torch.complex(calm_across, grid.imag * stretch))

    calm = toned_like(calm, faces, inside((grid - 0.45j).abs() - 0.8))

    side = inside(
        across * either_side(count) + uniform(count, -0.04, 0.06), uniform(count, 0.05, 0.4)
    )
    lower = torch.maximum(inside(0.25 - grid.imag, 0.3), uniform(count, 0, 1) < 0.6)
    oval = inside(torch.hypot(across, (grid.imag - 0.45) / 1.3) - 1.1, 0.3)
    return faces.lerp(calm, side * lower * oval)


def _mouth(points: Tensor) -> Tensor:
    middle, step = eye_axis(points)
    return (points[:, 2:].mean(dim=1).view(-1, 1, 1, 1) - middle) / step
