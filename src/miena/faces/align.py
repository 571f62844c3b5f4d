"""From the mesh's points to a face's box, pose and upright crop."""

import math
from typing import NamedTuple

from miena.faces.mesh import Points, eye_centres
from miena.media.picture import Square

# FER2013's framing, as shares of the crop's side.
EYE_LINE = 0.39
EYE_DISTANCE = 0.37

_FOREHEAD, _CHIN = 10, 152
_OUTERMOST = (-0.26 - 0.21j, 0.26 - 0.21j, -0.15 + 0.3j, 0.15 + 0.3j)  # From the crop's centre.

Box = tuple[float, float, float, float]  # x, y, width, height


class Placement(NamedTuple):
    """Where a face is and how it is held."""

    crop: Square  # Eyes level, framed like FER2013.
    box: Box
    yaw_deg: float  # Above 0: turned towards the right of the picture.
    pitch_deg: float  # Above 0: bowed.

    def moved(self, dx: float, dy: float) -> Placement:
        (x, y, side, angle), (left, top, width, height) = self.crop, self.box
        crop, box = Square(x + dx, y + dy, side, angle), (left + dx, top + dy, width, height)
        return Placement(crop, box, self.yaw_deg, self.pitch_deg)


def place(points: Points) -> Placement:
    """The paper's rule: turn about the eyes' midpoint until they are level."""
    (x0, y0, z0), (x1, y1, z1) = eye_centres(points).tolist()
    angle = math.atan2(y1 - y0, x1 - x0)
    cos, sin = math.cos(angle), math.sin(angle)
    apart = math.hypot(x1 - x0, y1 - y0)
    side = math.hypot(apart, z1 - z0) / EYE_DISTANCE  # In depth too, so turning does not zoom.
    drop = (0.5 - EYE_LINE) * side
    crop = Square((x0 + x1) / 2 - drop * sin, (y0 + y1) / 2 + drop * cos, side, angle)

    xs, ys = points[:, 0], points[:, 1]
    left, top = float(xs.min()), float(ys.min())
    dx, dy, dz = (points[_CHIN] - points[_FOREHEAD]).tolist()
    yaw = math.atan2(z1 - z0, apart)
    forward = dz * math.cos(yaw) - (dx * cos + dy * sin) * math.sin(yaw)
    return Placement(
        crop,
        (left, top, float(xs.max()) - left, float(ys.max()) - top),
        math.degrees(yaw),
        math.degrees(math.atan2(forward, dy * cos - dx * sin)),
    )


def same_spot(a: Square, b: Square) -> bool:
    """Whether two crops are so close that they show one face."""
    return math.hypot(a.x - b.x, a.y - b.y) < 0.42 * max(a.side, b.side)


def is_cut_off(crop: Square, width: int, height: int) -> bool:
    """Whether an eye, a brow or the mouth lies outside the picture."""
    step = crop.side * complex(math.cos(crop.angle), math.sin(crop.angle))
    features = (complex(crop.x, crop.y) + step * place for place in _OUTERMOST)
    return not all(0 <= spot.real <= width and 0 <= spot.imag <= height for spot in features)
