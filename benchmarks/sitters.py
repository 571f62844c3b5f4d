"""People for the scenes that test who is who, split into those that tune and those that report."""

from functools import cache

import cv2
import numpy as np

from benchmarks.data import DATA, adults, london, sitters
from benchmarks.scenes import WALL, enlarged, finder, key_points
from miena.faces.detect import Window, whole
from miena.faces.mesh import eye_centres
from miena.media.picture import Picture

SIDE = 360
TUNING_SITTERS = (
    "001 003 004 006 008 009 010 012 014 017 019 021 024 025 027 030 036 037 042 044 061 064 067 "
    "082 096 114 119"
).split()
TUNING_CLIPS = [
    DATA / "video" / name
    for name in (
        "hdtf/KristiNoem.mp4",
        "hdtf/WDA_AndyKim_000_6642_6722.mp4",
        "hdtf/WDA_DebbieDingell1_000.mp4",
        "intel/head-pose-face-detection-female.gif",
        "intel/head-pose-face-detection-male.gif",
        "crema-d/1001_DFA_DIS_XX.flv",
    )
]


def reporting_sitters():
    return [sitter for sitter in sitters() if sitter not in TUNING_SITTERS]


def reporting_clips():
    return [clip for clip in sorted(DATA.glob("video/hdtf/*.mp4")) if clip not in TUNING_CLIPS]


@cache
def grimaces(tuning, states=("painful",)):
    """Those seen from the front, as the sitters' heads are."""
    faces = [face for state in states for face in adults(state)[0 if tuning else 1 :: 2]]
    return [face for face in faces if _is_frontal(face)]


def _is_frontal(crop):
    picture = Picture(np.pad(enlarged(crop), ((48, 48), (48, 48), (0, 0)), constant_values=WALL))
    for points, (square, _, yaw_deg, pitch_deg), *_ in finder().search(
        picture, [Window(whole(picture))]
    ):
        agreed = abs((eye_centres(points)[:, :2] - 48) / 4 - key_points(crop)[:2]).max() < 2
        return agreed and abs(yaw_deg) < 12 and abs(pitch_deg) < 20 and abs(square.angle) < 0.2
    return False


def wearing(portrait, grimace):
    """The person's own hair, skin colour and clothes, around a FER2013 face."""
    own, borrowed = (
        np.float32([*points[:2], points[2:].mean(axis=0)])
        for points in (key_points(portrait), key_points(grimace))
    )
    size = portrait.shape[1::-1]
    fit = cv2.getAffineTransform(borrowed, own)
    grey = cv2.warpAffine(grimace, fit, size, None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)
    centre, span = [0.31, 0.31, 0.38] @ own, own[1, 0] - own[0, 0]
    oval = cv2.ellipse(np.zeros(grey.shape), (centre, (1.9 * span, 2.3 * span), 0), 1, -1)
    face = grey[..., None] / grey[oval > 0].mean() * portrait[oval > 0].mean(axis=0)
    share = cv2.GaussianBlur(oval, (0, 0), 3)[..., None]
    return (portrait * (1 - share) + face * share).clip(0, 255).astype(np.uint8)


def moved(frame, right=0, down=0, scale=1, deg=0):
    height, width = frame.shape[:2]
    motion = cv2.getRotationMatrix2D((width / 2, height / 2), deg, scale)
    motion[:, 2] += right, down
    return cv2.warpAffine(frame, motion, (width, height), borderMode=cv2.BORDER_REPLICATE)


def lamp(rng):
    """A function that gives frames another exposure, white balance, gamma and side of light."""
    gains = np.exp(rng.uniform(-0.3, 0.3, 3)) * rng.uniform(0.6, 1.15)
    levels = (np.arange(256)[:, None] / 255 * gains).clip(0, 1) ** rng.uniform(0.85, 1.15)
    table = (255 * levels).astype(np.uint8)[None]
    ends = rng.permutation([rng.uniform(0.6, 1), 1])

    def lit(frame):
        shade = np.linspace(*ends, frame.shape[1], dtype=np.float32).repeat(3).reshape(-1, 3)
        return (cv2.LUT(frame, table) * shade).astype(np.uint8)

    return lit


def room(rng):
    """A wall with cupboards, frames and bars on it."""
    wall = np.full((SIDE, SIDE, 3), rng.integers(90, 220, 3), np.uint8)
    for _ in range(14):
        corner, size = rng.integers(-40, SIDE, 2), rng.integers(6, 150, 2)
        cv2.rectangle(wall, corner, corner + size, rng.integers(30, 240, 3).tolist(), -1)
    return cv2.GaussianBlur(wall, (0, 0), 1)


@cache
def _wall_share(sitter, smiling):
    wall = np.zeros((SIDE + 2, SIDE + 2), np.uint8)
    cv2.floodFill(london(sitter, smiling).copy(), wall, (2, 2), 0, (2, 2, 2), (2, 2, 2))
    wall = cv2.dilate(wall[1:-1, 1:-1], np.ones((3, 3))).astype(np.float32)
    return cv2.GaussianBlur(wall, (0, 0), 1)[..., None]


def seated(sitter, wall, smiling=False):
    share = _wall_share(sitter, smiling)
    return (london(sitter, smiling) * (1 - share) + wall * share).astype(np.uint8)
