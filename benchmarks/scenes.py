"""Camera frames and clips whose right answer is known.

Everything here is drawn in other ways than training draws it, so that a score is not a memory.
"""

from fractions import Fraction
from functools import cache

import av
import cv2
import numpy as np

from miena.faces.find import Finder
from miena.faces.mesh import MOUTH_CORNERS, Mesh, eye_centres
from miena.media.picture import Picture

WIDTH, HEIGHT = 640, 360
ENCODER_OPTIONS = {
    "libx264": {"preset": "ultrafast", "crf": "18"},
    "libx265": {"preset": "ultrafast", "crf": "18", "x265-params": "log-level=0"},
    "libvpx": {"crf": "18"},
}
WALL = 128
_FER_POINTS = np.array([[0.315, 0.39], [0.685, 0.39], [0.35, 0.77], [0.65, 0.77]])

finder, mesh = cache(Finder), cache(Mesh)


def enlarged(crop, side=192):
    """A 48-pixel grey face as RGB, at a size that a camera would give it."""
    return cv2.cvtColor(
        cv2.resize(crop, (side, side), interpolation=cv2.INTER_CUBIC), cv2.COLOR_GRAY2RGB
    )


def framed(*faces, wall=WALL, xs=None):
    """A camera frame with these RGB patches in it, centred on `xs`. With none, an empty room."""
    frame = np.full((HEIGHT, WIDTH, 3), wall, np.uint8)
    for face, x in zip(faces, xs or [WIDTH // 2] * len(faces), strict=True):
        height, width = face.shape[:2]
        left, top = x - width // 2, (HEIGHT - height) // 2
        shown = face[:, max(0, -left) : max(0, WIDTH - left)]
        frame[top : top + height, max(0, left) : max(0, left) + shown.shape[1]] = shown
    return frame


def write_clip(path, parts, codec="libx264", pixels="yuv420p", start_s=0, prepare=None):
    """`parts` are (RGB frame or a function of the part's seconds, seconds, frames a second)."""
    tick = Fraction(1, 3000)
    with open(path, "wb") as file, av.open(file, "w") as container:  # noqa: PTH123
        stream, time_s = None, start_s
        for scene, seconds, rate in parts:
            for step in range(round(seconds * rate)):
                rgb = scene(step / rate) if callable(scene) else scene
                if stream is None:
                    options = ENCODER_OPTIONS.get(codec, {})
                    stream = container.add_stream(codec, rate, options, bit_rate=4_000_000)
                    encoder = stream.codec_context
                    encoder.height, encoder.width = rgb.shape[:2]
                    encoder.pix_fmt, encoder.thread_count = pixels, 1
                    if len({rate for *_, rate in parts}) > 1:
                        encoder.time_base = tick
                    if prepare:
                        prepare(stream)
                frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb), "rgb24")
                frame.pts, frame.time_base = round((time_s + step / rate) / tick), tick
                container.mux(stream.encode(frame))
            time_s += seconds
        container.mux(stream.encode(None))
    return path


def key_points(face):
    """Eye centres and mouth corners, in pixels, of a tight crop or of a portrait."""
    if len(face) > 200:
        points = finder().everywhere(Picture(face), 1)[0].points
        return np.vstack([eye_centres(points), points[MOUTH_CORNERS]])[:, :2]
    points = mesh().key_points_of_crop(face)
    return (points if np.isfinite(points).all() else _FER_POINTS) * len(face)


def _axes(face):
    """A function from eye distances about the eyes' midpoint to pixels, and that distance."""
    eyes = key_points(face)[:2] @ [1, 1j]

    def to_pixels(*places):
        spots = eyes.mean() + np.array(places) * (eyes[1] - eyes[0])
        return np.c_[spots.real, spots.imag].round().astype(np.int32)

    return to_pixels, abs(eyes[1] - eyes[0])


def masked(face, colour=(150, 200, 225)):
    at, unit = _axes(face)
    outline = at(
        -1.05 + 0.42j, 0.28j, 1.05 + 0.42j, 0.95 + 1.25j, 0.4 + 1.75j, -0.4 + 1.75j, -0.95 + 1.25j
    )
    drawn = cv2.fillPoly(face.copy(), [outline], colour, cv2.LINE_AA)
    straps = [at(-1.05 + 0.45j, -1.4 + 0.1j), at(1.05 + 0.45j, 1.4 + 0.1j)]
    return cv2.polylines(drawn, straps, False, (240, 240, 240), round(unit / 25) + 1)


def bespectacled(face, thickness=0.11, glare=False):
    """Straight-sided frames that narrow downwards."""
    at, unit = _axes(face)
    lens = np.array([0.13 - 0.24j, 0.97 - 0.29j, 0.88 + 0.3j, 0.22 + 0.3j])
    lenses, drawn = [at(*lens), at(*-lens.conj())], face.copy()
    if glare:
        drawn = cv2.addWeighted(cv2.fillPoly(drawn, lenses, (255, 255, 255)), 0.85, face, 0.15, 0)
    lines = [*lenses, at(-0.13 - 0.12j, 0.13 - 0.12j)]
    return cv2.polylines(
        drawn, lines, True, (15, 15, 15), max(1, round(thickness * unit)), cv2.LINE_AA
    )


def noisy(rgb, sigma):
    noise = np.random.default_rng(0).normal(0, sigma, rgb.shape)
    return (rgb + noise).clip(0, 255).round().astype(np.uint8)


def dimmed(frame):
    return noisy(frame * 0.3, 4)


def backlit(face):
    """A bright window takes the exposure, and its flare veils the face."""
    frame = framed(noisy(face * 0.22 + 12, 2), wall=250)
    return cv2.addWeighted(frame, 0.85, cv2.GaussianBlur(frame, (0, 0), 12), 0.15, 0)


def defocused(face):
    return cv2.blur(face, (len(face) // 8, len(face) // 8))


def shaken(face):
    return cv2.blur(face, (len(face) // 12, 1))


def side_lit(face):
    return (face * np.linspace(0.25, 1.1, len(face))[:, None]).clip(0, 255).astype(np.uint8)


def compressed(face):
    small = cv2.resize(face, (80, 80), interpolation=cv2.INTER_AREA)
    packed = cv2.imencode(".jpg", small, (cv2.IMWRITE_JPEG_QUALITY, 12))[1]
    return cv2.resize(cv2.imdecode(packed, cv2.IMREAD_COLOR), face.shape[:2])


def drooping(face, corner):
    """Pull one mouth corner (0 or 1, from the picture's left) down by 0.16 eye distances."""
    points = key_points(face)
    unit, (x, y) = np.linalg.norm(points[1] - points[0]), points[2 + corner]
    rows, columns = np.indices(face.shape[:2], np.float32)
    near = (1 - np.hypot(columns - x, rows - y - 0.1 * unit) / (0.75 * unit)).clip(0, 1)
    sag = 0.16 * unit * near * near * (3 - 2 * near)
    return cv2.remap(face, columns, (rows - sag).astype(np.float32), cv2.INTER_LINEAR)


def one_sided(moving, resting, still_side):
    """`moving`, but with the person's own left or right side taken from `resting`."""
    own, other = key_points(moving), key_points(resting)
    turn = cv2.estimateAffinePartial2D(other[:2].astype(np.float32), own[:2].astype(np.float32))[0]
    still = cv2.warpAffine(resting, turn, moving.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
    middle, mouth = own[:2].mean(axis=0), own[2:].mean(axis=0)
    rows, columns = np.indices(moving.shape[:2])
    across = (
        columns - middle[0] - (rows - middle[1]) * (mouth[0] - middle[0]) / (mouth[1] - middle[1])
    )
    across *= (1 if still_side == "left" else -1) / np.linalg.norm(own[1] - own[0])
    seam = (abs(across) < 0.3) & (rows > middle[1] - 10) & (rows < mouth[1])
    still = still * moving[seam].mean() / still[seam].mean()
    share = (0.5 + across / 0.25).clip(0, 1)[..., None]
    return (moving * (1 - share) + still * share).clip(0, 255).astype(np.uint8)
