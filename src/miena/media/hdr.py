"""HDR video (BT.2100 PQ and HLG) as the SDR picture that the networks were trained on.

SDR white is 203 cd/m², as in BT.2408. Only the squares that are cut out get converted.
"""

from functools import cache, cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from miena.media.picture import ALL, Affine, Part, Picture, Pixels, Square

PQ, HLG = 16, 18  # H.273's numbers for the transfer functions.

_WHITE_NITS, _HLG_PEAK_NITS = 203, 1000
_SDR_GAMMA, _HLG_GAMMA = 2.4, 1.2
_KNEE = 0.6  # SDR signals below this stay as they are, however bright the highlights.
_STEPS = 4095
_LUMA_2020 = np.array([[0.2627, 0.6780, 0.0593]], np.float32)
_YUV_TO_RGB = np.array([[1, 0, 1.4746], [1, -0.16455, -0.57135], [1, 1.8814, 0]]) / [876, 896, 896]
_CODES_TO_STEPS = _STEPS * np.c_[_YUV_TO_RGB, -_YUV_TO_RGB @ [64, 512, 512]]
_2020_TO_709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)

type Floats = NDArray[np.float32]


class HdrPicture(Picture):
    """A decoder's own planes: 10-bit 4:2:0 BT.2020 in limited range."""

    def __init__(
        self, planes: list[Pixels], transfer: int, size: tuple[int, int], to_stored: Affine
    ) -> None:
        super().__init__(planes[0], size, to_stored)
        self._chroma, self._transfer = planes[1:], transfer

    def grey(self, square: Square, px: int) -> Pixels:
        return np.asarray(cv2.cvtColor(self.rgb(square, px), cv2.COLOR_RGB2GRAY))

    def rgb(self, square: Square, px: int, part: Part = ALL) -> Pixels:
        chroma = [self._points(plane, square, px, part, 0.5) for plane in self._chroma]
        return self._shown([self._cut(self._pixels, square, px, part), *chroma])

    def redrawn(self, width: int, height: int) -> Pixels:
        return self._shown(self._whole(width, height))

    def glance(self, px: int) -> Pixels:
        return _convert_to_8_bits(super().glance(px))

    def sample_luma(self, square: Square, px: int) -> Pixels:
        return _convert_to_8_bits(super().sample_luma(square, px))

    def _whole(self, width: int, height: int) -> list[Pixels]:
        chroma = [self._stretch(plane, width, height, 0.5) for plane in self._chroma]
        return [self._stretch(self._pixels, width, height), *chroma]

    @cached_property
    def _peak(self) -> float:
        """The SDR signal of the picture's highlights, where 1 is white."""
        return float(np.quantile(self._signal(self._whole(48, 48)), 0.99))

    def _shown(self, planes: list[Pixels]) -> Pixels:
        signal = self._signal(planes)
        if self._peak > 1:  # Clipping would wipe out a brightly lit face, so bend the peak to 1.
            bend = 1 / (1 - _KNEE) - 1 / (self._peak - _KNEE)
            above = np.maximum(signal - _KNEE, 0)
            signal += above / (1 + bend * above) - above
        return np.asarray(cv2.convertScaleAbs(signal, alpha=255))

    def _signal(self, planes: list[Pixels]) -> Floats:
        steps = np.asarray(cv2.transform(cv2.merge(planes), _CODES_TO_STEPS), np.uint16)
        light = _light(self._transfer).take(steps, mode="clip")
        if self._transfer == HLG:
            gain = cv2.transform(light, _LUMA_2020) ** np.float32(_HLG_GAMMA - 1)
            light *= gain[..., None] * (_HLG_PEAK_NITS / _WHITE_NITS)
        light = np.maximum(cv2.transform(light, _2020_TO_709), 0)
        return np.asarray(light ** np.float32(1 / _SDR_GAMMA), np.float32)


def _convert_to_8_bits(samples: Pixels) -> Pixels:
    return np.asarray(samples >> 2, np.uint8)


@cache
def _light(transfer: int) -> Floats:
    """For each step of the signal: PQ's light in SDR whites, or HLG's scene light from 0 to 1."""
    signal = np.linspace(0, 1, _STEPS + 1)
    if transfer == HLG:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        return np.where(signal <= 0.5, signal**2 / 3, bright).astype(np.float32)
    root = signal ** (1 / 78.84375)
    share = (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578)
    return np.asarray(share * 10_000 / _WHITE_NITS, np.float32)
