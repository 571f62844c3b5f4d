"""Things drawn on a face: glasses, glare and masks. Faces are (B, C, S, S) from 0 to 1."""

import torch
from torch import Tensor

from miena.lab.augment.canvas import face_grid, inside, uniform


def glasses(faces: Tensor, points: Tensor, glare: bool = False) -> Tensor:
    """Frames from round to square, thin to thick and black to bright."""
    count = len(faces)
    grid = face_grid(points, faces.shape[-1])
    across = grid.real.abs() - uniform(count, 0.48, 0.58)
    down = grid.imag - uniform(count, -0.04, 0.12)
    width, height = uniform(count, 0.34, 0.48), uniform(count, 0.2, 0.4)
    squareness = uniform(count, 2, 6)
    radius = ((across / width).abs() ** squareness + (down / height).abs() ** squareness) ** (
        1 / squareness
    )
    to_rim = (radius - 1) * torch.hypot(across, down) / radius.clamp(min=1e-3)
    to_rim = torch.where(radius < 0.3, -height, to_rim)
    half = uniform(count, 0.012, 0.075)
    bar = inside((down + height * uniform(count, 0, 0.7)).abs() - half)
    bar = bar * (to_rim > 0) * (grid.real.abs() < 1.25)
    frame = torch.maximum(inside(to_rim.abs() - half), bar)

    lens = inside(to_rim)
    if glare:
        shine = uniform(count, 0.6, 1) + uniform(count, -0.3, 0.3) * down
        patch = inside(radius - uniform(count, 0.7, 1.4), uniform(count, 0.1, 0.7))
        faces = faces.lerp(uniform(count, 0.8, 1), lens * patch * shine.clamp(max=1))
        frame = frame * (uniform(count, 0, 1) < 0.7)
    else:
        faces = faces.lerp(uniform(count, 0, 1), lens * uniform(count, -0.25, 0.25).clamp(min=0))
    return faces.lerp(uniform(count, 0, 1) ** 4, frame * uniform(count, 0.75, 1))


def mask(faces: Tensor, points: Tensor) -> Tensor:
    """A plain or pleated cover of any shade, from the nose down."""
    count = len(faces)
    grid = face_grid(points, faces.shape[-1])
    across, down = grid.real, grid.imag
    top = uniform(count, 0.15, 0.7) + uniform(count, -0.1, 0.35).clamp(min=0) * across**2
    narrowing = uniform(count, -0.2, 0.4).clamp(min=0) * (down - 0.8) ** 2
    cover = (
        inside(top - down)
        * inside(across.abs() - uniform(count, 0.7, 1.4) + narrowing)
        * inside(down - uniform(count, 1.45, 2.2))
    )
    pleats = torch.sin(down * uniform(count, 12, 35) + across**2 * uniform(count, -4, 4))
    cloth = (
        uniform(count, 0.03, 1)
        + pleats * uniform(count, -0.05, 0.08).clamp(min=0)
        + (across * uniform(count, -0.12, 0.12) - across**2 * uniform(count, 0, 0.2))
        * (uniform(count, 0, 1) < 0.6)
    )
    return faces.lerp(cloth.clamp(0, 1), cover)
