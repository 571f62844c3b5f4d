"""What framing, light and a camera do to a face. Faces are (B, C, S, S) from 0 to 1."""

import math

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from miena.lab.augment.canvas import either_side, inside, pixel_grid, resample, uniform

_KERNEL_PX = 15


def reframe(faces: Tensor) -> Tensor:
    """Mirror, turn by up to 15 degrees, zoom by 14% and shift by 7%."""
    count = len(faces)
    grid = pixel_grid(faces.shape[-1]) - (0.5 + 0.5j)
    grid = torch.complex(grid.real * either_side(count), grid.imag * uniform(count, 0.95, 1.05))
    turn = torch.polar(uniform(count, 0.86, 1.14), uniform(count, -15, 15).deg2rad())
    centre = torch.complex(uniform(count, 0.43, 0.57), uniform(count, 0.43, 0.57))
    return resample(faces, grid * turn + centre, "bicubic")  # Bilinear would soften every face.


def tilt(faces: Tensor) -> Tensor:
    """Seen from up to 25 degrees above or below, which bends a straight mouth like a smile."""
    grid, pitch = pixel_grid(faces.shape[-1]), uniform(len(faces), -25, 25).deg2rad()
    bulge = 0.3 * torch.exp(-(((grid.real - 0.5) / 0.35) ** 2)) - 0.23  # 0 at the eyes.
    down = (grid.imag - 0.39 - bulge * pitch.sin()) / pitch.cos() + 0.39
    return resample(faces, torch.complex(grid.real.expand_as(down), down), "bicubic")


def blend(faces: Tensor) -> Tensor:
    """A double exposure with the next face. Teachers have not learned it by heart."""
    return faces.lerp(faces.roll(1, dims=0), uniform(len(faces), 0.1, 0.5))


def gamma(faces: Tensor) -> Tensor:
    return faces.clamp(min=0) ** uniform(len(faces), -0.36, 0.36).exp()


def side_light(faces: Tensor) -> Tensor:
    count = len(faces)
    angle = uniform(count, -0.7, 0.7) + math.pi / 2 * (1 + either_side(count))
    along = ((pixel_grid(faces.shape[-1]) - (0.5 + 0.5j)) * torch.exp(1j * angle)).real
    shade = inside(along + uniform(count, -0.15, 0.15), uniform(count, 0.1, 1))
    return faces * (1 - shade * uniform(count, 0.3, 0.8))


def blur(faces: Tensor, strong: bool = False) -> Tensor:
    """Motion or defocus. A strong blur wipes out the wrinkles that show pain."""
    count, scale = len(faces), faces.shape[-1] / 48
    moving = uniform(count, 0, 1) < (0.4 if strong else 0.6)
    streak = uniform(count, *((2.6, 4.5) if strong else (0.6, 1.7)))
    disc = uniform(count, *((1.6, 3.5) if strong else (0.4, 1.0)))
    length, width = torch.where(moving, streak, disc), torch.where(moving, 0.35, disc)
    offsets = (pixel_grid(_KERNEL_PX) - (0.5 + 0.5j)) * _KERNEL_PX / scale
    offsets = offsets * torch.exp(1j * uniform(count, 0, math.pi))
    along = torch.where(
        moving,
        inside(offsets.real.abs() - length * math.sqrt(3), 1),
        torch.exp(-0.5 * (offsets.real / length) ** 2),
    )
    kernels = along * torch.exp(-0.5 * (offsets.imag / width) ** 2)
    kernels = kernels / kernels.sum(dim=(2, 3), keepdim=True)
    padded = functional.pad(faces, [_KERNEL_PX // 2] * 4, mode="replicate").transpose(0, 1)
    return functional.conv2d(padded, kernels, groups=count).transpose(0, 1)


def compress(faces: Tensor) -> Tensor:
    """JPEG's blocks and ringing, on a face that the camera saw up to twice as large."""
    side, planes = faces.shape[-1], (faces.clamp(0, 1) * 255).byte().movedim(1, 3).numpy()
    sizes = torch.randint(side, 2 * side, (len(faces),)).tolist()
    qualities = torch.randint(8, 50, (len(faces),)).tolist()
    damaged = []
    for face, size, quality in zip(planes, sizes, qualities, strict=True):
        large = cv2.resize(face, (size, size))
        _, packed = cv2.imencode(".jpg", large, (cv2.IMWRITE_JPEG_QUALITY, quality))
        unpacked = np.asarray(cv2.imdecode(packed, cv2.IMREAD_UNCHANGED))
        damaged.append(cv2.resize(unpacked, (side, side), interpolation=cv2.INTER_AREA))
    return torch.from_numpy(np.reshape(damaged, planes.shape)).movedim(3, 1) / 255


def dim(faces: Tensor) -> Tensor:
    """Less light, with the sensor's noise."""
    count = len(faces)
    return faces * uniform(count, 0.25, 1) + torch.randn_like(faces) * uniform(count, 0, 0.02)
