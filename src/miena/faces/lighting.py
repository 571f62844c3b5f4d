"""Checks that a face crop has enough contrast, overall and at the eyes, to be read."""

from typing import Literal

import cv2
import numpy as np

from miena.media.picture import Picture, Pixels, Square

# Judged by the range of grey levels on the face alone, never by how dark it is or how bright the
# wall: dark skin has the range that wrinkles need.
_NARROW_RANGE = 33  # Under it half of backlit grimaces are missed. Dim, dark skin has 37 or more.
_NO_RANGE = 16
# Brows, eyes and nose in the 48-pixel crop. The mesh places covered eyes inexactly, so every band
# of 8 rows in this region is checked.
_EYE_REGION = np.s_[9:29, 11:37]
_BAND_KERNEL = np.ones((8, 1), np.uint8)
# A band's mean vertical range, as a fraction of the face's range. Real faces have 0.1 or more,
# even with shut eyes. An opaque headset or a blindfold has under 0.03.
_MIN_BAND_CONTRAST = 0.07


def detect_contrast_problem(
    image: Picture, square: Square, crop: Pixels
) -> Literal["backlight", "dark", "covered"] | None:
    """`crop` is `square` of `image` in grey."""
    size_px = len(crop)
    margin_px = size_px // 5
    levels = np.sort(crop[margin_px : -size_px // 8 : 2, margin_px : -size_px // 5 : 2], axis=None)
    shadows, highlights = int(levels[len(levels) // 20]), int(levels[-len(levels) // 20])
    face_range = highlights - shadows
    if face_range < _NARROW_RANGE:
        surroundings = np.sort(image.grey(square._replace(side=3 * square.side), 12), axis=None)
        background = int(surroundings[-len(surroundings) // 4])
        if background > 170 and background > 1.5 * highlights:
            return "backlight"
        if face_range < _NO_RANGE:
            return "dark"
    vertical_ranges = cv2.morphologyEx(crop[_EYE_REGION], cv2.MORPH_GRADIENT, _BAND_KERNEL)[4:-3]
    min_band_range = vertical_ranges.sum(axis=1).min() / vertical_ranges.shape[1]
    return "covered" if min_band_range < _MIN_BAND_CONTRAST * face_range else None
