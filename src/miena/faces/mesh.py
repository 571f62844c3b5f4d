"""Google's face mesh: 468 points on a face whose place is roughly known."""

import math

import numpy as np
from numpy.typing import NDArray

from miena.faces.litert import INPUT_PX, Network
from miena.media.picture import Picture, Pixels, Square

Points = NDArray[np.float32]  # (468, 3) x, y and depth away from the camera, all in pixels.

# The person's right comes first: it is on the left of the picture.
EYE_CORNERS = [[33, 133], [263, 362]]
MOUTH_CORNERS = [61, 291]
MARGIN = 1.5  # The network takes a square this many times the face's size.


class Mesh:
    def __init__(self) -> None:
        self._network = Network("face_landmark", darkest=0)

    def __call__(self, picture: Picture, square: Square) -> tuple[Points, float]:
        """The points, and a logit that is above 0 when the square holds a face."""
        local, presence = self._network(picture.rgb(square, INPUT_PX))
        step = square.side / INPUT_PX
        cos, sin = step * math.cos(square.angle), step * math.sin(square.angle)
        turn = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, step]], np.float32)
        centred = local.reshape(-1, 3) - np.array([INPUT_PX / 2, INPUT_PX / 2, 0], np.float32)
        return centred @ turn + np.array([square.x, square.y, 0], np.float32), presence.item()

    def key_points_of_crop(self, crop: Pixels) -> NDArray[np.float32]:
        """(4, 2) eye centres and mouth corners of a FER2013-like crop, from 0 to 1, or NaN."""
        picture, side = Picture(crop), len(crop)
        points, _ = self(picture, Square(0.5 * side, 0.55 * side, 1.4 * side))
        points, presence = self(picture, next_square(points))
        found = np.vstack([eye_centres(points), points[MOUTH_CORNERS]])[:, :2] / side
        return np.where(presence > 0, found, np.nan).astype(np.float32)


def eye_centres(points: Points) -> NDArray[np.float32]:
    corners = points[EYE_CORNERS]
    return (corners[:, 0] + corners[:, 1]) / 2


def compute_mouth_width(points: Points) -> float:
    """Return the distance between the mouth corners over that between the outer eye corners."""
    right_eye, left_eye, *mouth_corners = points[[33, 263, *MOUTH_CORNERS]].tolist()
    return math.dist(*mouth_corners) / math.dist(right_eye, left_eye)


def next_square(points: Points) -> Square:
    """The square in which the mesh sees this face best."""
    (x0, y0, _), (x1, y1, _) = eye_centres(points).tolist()
    angle = math.atan2(y1 - y0, x1 - x0)
    cos, sin = math.cos(angle), math.sin(angle)
    level = np.array([[cos, sin, 0], [-sin, cos, 0]], np.float32) @ points.T
    (left, top), (right, bottom) = level.min(axis=1).tolist(), level.max(axis=1).tolist()
    u, v = (left + right) / 2, (top + bottom) / 2
    side = MARGIN * max(right - left, bottom - top)
    return Square(u * cos - v * sin, u * sin + v * cos, side, angle)
