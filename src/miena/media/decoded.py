"""Wraps a decoded video frame as an upright picture, without touching its pixels."""

from functools import lru_cache

import av
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter

from miena.media.hdr import HLG, PQ, HdrPicture
from miena.media.picture import Affine, Picture, Pixels, YuvPicture

Turn = tuple[int, int, int, int]  # Stored (x, y) shows at (a x + c y, b x + d y).


def turn_of(frame: av.VideoFrame) -> Turn:
    """The quarter turns and mirroring with which players show the frame."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return 1, 0, 0, 1
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    if abs(a) >= abs(b):
        return (-1 if a < 0 else 1), 0, 0, (-1 if d < 0 else 1)
    return 0, (-1 if b < 0 else 1), (-1 if c < 0 else 1), 0


def picture_of(
    frame: av.VideoFrame, turn: Turn, pixel_aspect: float, converter: VideoReformatter
) -> Picture:
    """`converter` keeps its tables between frames; a frame's own would make them anew."""
    size, to_stored = _geometry(frame.width, frame.height, turn, pixel_aspect)
    if frame.format.is_rgb or frame.format.has_palette:
        rgb = converter.reformat(frame, format="rgb24", threads=1).to_ndarray()
        return Picture(np.asarray(rgb, np.uint8), size, to_stored)
    if frame.color_trc in (PQ, HLG):
        planes = _planes(frame, "yuv420p10le", "<u2", converter)
        return HdrPicture(planes, frame.color_trc, size, to_stored)
    return YuvPicture(_planes(frame, "yuv420p", "u1", converter), size, to_stored)


def _planes(
    frame: av.VideoFrame, layout: str, sample: str, converter: VideoReformatter
) -> list[Pixels]:
    """In limited range. They are the decoder's own if it already has this layout."""
    full = frame.color_range == ColorRange.JPEG or frame.format.name.startswith("yuvj")
    if full or frame.format.name != layout:
        frame = converter.reformat(
            frame,
            format=layout,
            src_color_range=ColorRange.JPEG if full else ColorRange.MPEG,
            dst_color_range=ColorRange.MPEG,
            threads=1,
        )
    return [
        np.frombuffer(plane, sample).reshape(plane.height, -1)[:, : plane.width]
        for plane in frame.planes
    ]


@lru_cache
def _geometry(
    width: int, height: int, turn: Turn, pixel_aspect: float
) -> tuple[tuple[int, int], Affine]:
    a, b, c, d = turn
    shown_width = max(1, round(width * pixel_aspect))
    across = width / shown_width
    to_stored = (a * across, b * across, width * (a + b < 0), c, d, height * (c + d < 0))
    return (shown_width, height) if a else (height, shown_width), to_stored
