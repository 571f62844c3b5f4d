"""The demo's session: a public-domain portrait, which sways and is warped into expressions."""

import math
from collections.abc import Iterable, Iterator, Sequence
from importlib.resources import as_file, files
from pathlib import Path

import av
import cv2
import numpy as np
from PIL import Image

from miena.faces.find import Finder
from miena.faces.mesh import MOUTH_CORNERS
from miena.media.picture import Picture, Pixels

RATE = 15
WIDTH, HEIGHT = 640, 360
SCRIPT = (
    ("rest", 4),
    ("smile", 3),
    ("rest", 4),
    ("frown", 3),
    ("rest", 5),
    ("pain", 3),
    ("rest", 5),
    ("away", 3),
    ("rest", 2),
    ("smile", 2),
    ("rest", 2),
)
_EXERCISES = """start,end,exercise,intensity
0:02,0:09,Arm raise,1
0:09,0:16,Arm raise,2
0:16,0:24,Arm raise,3
0:30,0:36,Grip,1
"""

# Mesh points on the image's left and right, their shift outwards and down, and its radius.
type Move = tuple[Sequence[int], complex, float]
_SMILE: list[Move] = [(MOUTH_CORNERS, 0.1 - 0.15j, 0.23)]
_GRIMACE: list[Move] = [
    ((107, 336), -0.08 + 0.16j, 0.2),  # Brows
    ((145, 374), -0.04j, 0.15),  # Lower lids
    ((129, 358), -0.1j, 0.16),  # Nose
    ((61, 291), 0.08 + 0.03j, 0.18),  # Lips
    ((0, 0), -0.035j, 0.15),
]
_EYES, _FURROWS = ((33, 133), (263, 362)), ((107, 193), (336, 417))
_FROWN_STRENGTH = 0.95  # Of the grimace's moves.


class Portrait:
    def __init__(self) -> None:
        with (
            as_file(files("miena") / "bundled/grace_hopper.jpg") as path,
            Image.open(path) as image,
        ):
            self.rgb = np.asarray(image.resize((384, 450), Image.Resampling.LANCZOS))
        points = Finder().in_photo(Picture(self.rgb))[0].points
        self.points = points[:, 0] + 1j * points[:, 1]
        self.unit = float(abs(self.points[263] - self.points[133]))
        self._faces: dict[tuple[str, float], Pixels] = {}

    def frame(self, pose: str, time_s: float = 0, strength: float = 1) -> Pixels:
        """A camera's view of the portrait, which sways a little. `away` is an empty seat."""
        if pose == "away":
            return np.full((HEIGHT, WIDTH, 3), 90, np.uint8)
        if (pose, strength) not in self._faces:
            self._faces[pose, strength] = self.render_face(pose, strength)
        return self.swaying(self._faces[pose, strength], time_s)

    def render_face(self, pose: str, strength: float, extra_moves: Sequence[Move] = ()) -> Pixels:
        """Return the portrait with `pose`: `rest`, `smile`, `frown` or `pain`."""
        moves = {"rest": [], "smile": _SMILE, "frown": _GRIMACE, "pain": _GRIMACE}[pose]
        if pose == "frown":
            strength *= _FROWN_STRENGTH
        rgb = self._paint_shut_eyes() if pose == "pain" else self.rgb
        scaled = [(points, strength * shift, radius) for points, shift, radius in moves]
        return self.warped([*extra_moves, *scaled], rgb)

    def _paint_shut_eyes(self) -> Pixels:
        """Return the portrait with the eyes painted shut, and furrows between the brows."""
        points = np.c_[self.points.real, self.points.imag].round().astype(int)
        mask = np.zeros(self.rgb.shape[:2], np.uint8)
        axes = round(0.25 * self.unit), round(0.13 * self.unit)
        for corners in _EYES:
            centre = (points[[*corners]].sum(axis=0) // 2).tolist()
            cv2.ellipse(mask, centre, axes, 0, 0, 360, 1, -1)
        face = cv2.inpaint(self.rgb, mask, 3, cv2.INPAINT_TELEA)
        for start, end in (*_EYES, *_FURROWS):
            cv2.line(
                face, points[start].tolist(), points[end].tolist(), (70, 35, 30), 2, cv2.LINE_AA
            )
        return np.asarray(face)

    def swaying(self, face: Pixels, time_s: float) -> Pixels:
        sway = cv2.getRotationMatrix2D((192, 300), 2 * math.sin(time_s * 0.9), 1)
        sway = sway + np.array([[0, 0, 128 + 10 * math.sin(time_s * 0.6)], [0, 0, -8]])
        return np.asarray(cv2.warpAffine(face, sway, (WIDTH, HEIGHT), borderValue=(90, 90, 90)))

    def warped(self, moves: Iterable[Move], rgb: Pixels) -> Pixels:
        """Each move is a pair of mesh points, their shift outwards and down, and its reach."""
        rows, columns = np.indices(rgb.shape[:2])
        source = grid = columns + 1j * rows
        for pair, to, reach in moves:
            for point, outwards in zip(pair, (-1, 1), strict=True):
                shift = self.unit * complex(to.real * outwards, to.imag)
                away = abs(grid - self.points[point] - shift) / (reach * self.unit)
                source = source - shift * np.exp(-(away**2) / 2)
        xs, ys = (np.asarray(axis, np.float32) for axis in (source.real, source.imag))
        return np.asarray(cv2.remap(rgb, xs, ys, cv2.INTER_LINEAR))


def write_sample(folder: Path) -> tuple[Path, Path]:
    """Write the video and its table of exercises."""
    video, table = folder / "demo-session.mp4", folder / "exercises.csv"
    table.write_text(_EXERCISES, encoding="utf-8")
    write_video(video, _frames(), RATE)
    return video, table


def write_video(path: Path, frames: Iterable[Pixels], rate: int) -> None:
    with path.open("wb") as file, av.open(file, "w", "mp4") as container:
        stream = container.add_stream("libx264", rate, {"preset": "ultrafast", "crf": "20"})
        stream.codec_context.width, stream.codec_context.height = WIDTH, HEIGHT
        for rgb in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, "rgb24")))
        container.mux(stream.encode(None))


def _frames() -> Iterator[Pixels]:
    portrait, number = Portrait(), 0
    for pose, seconds in SCRIPT:
        for step in range(seconds * RATE):
            strength = min(step + 1, seconds * RATE - step, 4) / 4
            yield portrait.frame(pose, number / RATE, strength)
            number += 1
