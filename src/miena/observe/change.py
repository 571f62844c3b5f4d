"""Detects frozen images, of the whole frame and of each face, and measures motion in a box."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from miena.faces.align import Box
from miena.faces.track import Track
from miena.media.picture import Picture, Pixels, Square

_FRAME_GRID_PX, _FACE_GRID_PX = 80, 32
_FACE_REGION_SCALE = 0.8  # Of the aligned crop, so that the region excludes the background.
_MAX_REGION_OFFSET = 0.15  # In crop sizes. A face that moves further gets a new region.
# A video encoder refines a repeated image at each key frame, slightly and briefly. A change is
# therefore either large, or persistent like sensor noise.
_LARGE_CHANGE_LEVELS, _LARGE_CHANGE_SAMPLES = 24, 4
_NOISE_FRACTION, _NOISE_FRAMES = 0.05, 5


class ChangeDetector:
    """Tells new images from repeated ones, given luma samples at fixed positions."""

    def __init__(self) -> None:
        self._previous: Pixels | None = None
        self._reference: Pixels | None = None  # The samples at the last change.
        self._noisy_frame_count = 0

    def detect_change(self, samples: Pixels) -> bool:
        previous, self._previous = self._previous, samples
        if previous is not None and self._reference is not None:
            changed_count = cv2.countNonZero(cv2.absdiff(samples, previous))
            is_noisy = changed_count >= _NOISE_FRACTION * samples.size
            self._noisy_frame_count = self._noisy_frame_count + 1 if is_noisy else 0
            if self._noisy_frame_count < _NOISE_FRAMES:
                is_large = cv2.absdiff(samples, self._reference) > _LARGE_CHANGE_LEVELS
                if np.count_nonzero(is_large) < _LARGE_CHANGE_SAMPLES:
                    return False
        self._reference = samples
        return True


class FaceChangeDetector:
    """Detects changes of each face's own pixels, independently of the rest of the frame."""

    def __init__(self) -> None:
        self._regions: dict[int, tuple[Square, ChangeDetector]] = {}

    def detect_changes(self, image: Picture, tracks: Sequence[Track]) -> list[bool]:
        """Return for each of `tracks` whether its face in `image` is a new image."""
        self._regions = {track.number: self._update_region(track) for track in tracks}
        return [
            detector.detect_change(image.sample_luma(region, _FACE_GRID_PX))
            for region, detector in self._regions.values()
        ]

    def _update_region(self, track: Track) -> tuple[Square, ChangeDetector]:
        crop = track.placement.crop
        if entry := self._regions.get(track.number):
            region, _ = entry
            if math.hypot(crop.x - region.x, crop.y - region.y) <= _MAX_REGION_OFFSET * crop.side:
                return entry
        return crop._replace(side=_FACE_REGION_SCALE * crop.side), ChangeDetector()


class FrameChangeDetector:
    def __init__(self) -> None:
        self._detector = ChangeDetector()
        self._latest: Pixels | None = None
        self._reference: Pixels | None = None
        self._size = (0, 0)

    def detect_change(self, image: Picture) -> bool:
        """Return whether `image` is a new image."""
        self._latest = image.glance(_FRAME_GRID_PX)
        if self._size != (image.width, image.height):
            self._size, self._reference = (image.width, image.height), None
        return self._detector.detect_change(self._latest)

    def update_reference(self) -> None:
        """Make the latest image the reference of `compute_difference`."""
        self._reference = self._latest

    def compute_difference(self, box: Box) -> float:
        """Return the mean difference from the reference within `box`, in grey levels."""
        if self._latest is None or self._reference is None:
            return math.inf
        x, y, width, height = box
        scale_x, scale_y = (_FRAME_GRID_PX / length for length in self._size)
        rows = slice(max(0, int(y * scale_y)), max(0, int((y + height) * scale_y)) + 1)
        columns = slice(max(0, int(x * scale_x)), max(0, int((x + width) * scale_x)) + 1)
        samples = self._latest[rows, columns]
        if not samples.size:
            return math.inf
        return cv2.norm(samples, self._reference[rows, columns], cv2.NORM_L1) / samples.size
