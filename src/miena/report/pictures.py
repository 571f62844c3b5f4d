"""The small pictures of faces that a report shows. They are stored nowhere but in it."""

import base64
import re
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from miena.assess.summary import Alert, Person, VideoSummary
from miena.expression.labels import HAPPY, NEUTRAL
from miena.media.picture import Picture, Square
from miena.report.frames import Frames

MAX_FACES_SHOWN = 300
MAX_ALERTS_SHOWN = 100
MAX_PEOPLE_SHOWN = 40
_SIDE_PX = 160
_IN_REPORT = re.compile(rb'<img [^>]*data-shot="(\d+) ([\d.]+)" src="[^,"]*,([^"]*)"')

type Box = tuple[float, float, float, float]


class Shot(NamedTuple):
    track: int
    moment: float  # Seconds, or a photo's number.
    jpeg: bytes


def thumbnail(picture: Picture, box: Box, tight: bool = False) -> bytes:
    x, y, width, height = box
    side = max(width, height)
    side = min(side if tight else 1.5 * side, max(side, min(picture.width, picture.height)))
    centre_x = min(max(x + width / 2, side / 2), picture.width - side / 2)
    centre_y = min(max(y + height / 2, side / 2), picture.height - side / 2)
    rgb = picture.rgb(Square(centre_x, centre_y, side), min(_SIDE_PX, 2 * round(side / 2) + 2))
    return cv2.imencode(".jpg", rgb[..., ::-1], (cv2.IMWRITE_JPEG_QUALITY, 80))[1].tobytes()


def shots_in(report: bytes) -> list[Shot]:
    found = dict.fromkeys(_IN_REPORT.findall(report))
    return [Shot(int(track), float(at), base64.b64decode(jpeg)) for track, at, jpeg in found]


def without_pictures(report: bytes) -> bytes:
    return re.sub(rb"<img [^>]*>", b"", report)


def portrait_of(person: Person, shots: list[Shot]) -> Shot | None:
    alarming = [shot_of(alert, person, shots) for alert in person.alerts[:MAX_ALERTS_SHOWN]]
    return next((s for s in shots if s.track in person.tracks and s not in alarming), None)


def shot_of(alert: Alert, person: Person, shots: list[Shot]) -> Shot | None:
    start_s, end_s = min(alert.onset_s, alert.peak_s), max(alert.time_s, alert.end_s or 0)
    own = (s for s in shots if s.track in person.tracks and start_s <= s.moment <= end_s)
    return min(own, key=lambda shot: abs(shot.moment - alert.peak_s), default=None)


def people_shown(summary: VideoSummary) -> list[Person]:
    """The patient, then those seen longest."""
    ranked = sorted(summary.people, key=lambda p: (p.person != summary.patient, -p.seen_s))
    return ranked[:MAX_PEOPLE_SHOWN]


def worth_showing(summary: VideoSummary, frames: Frames) -> Iterator[int]:
    """Places among the faces: each person's first good view, and each alert's peak."""
    judged = frames.judged
    for person in people_shown(summary):
        own = np.flatnonzero(judged["person"] == person.person)
        yield int(own[np.isin(judged["state"][own], (NEUTRAL, HAPPY)).argmax()])
        for alert in person.alerts[:MAX_ALERTS_SHOWN] if person is summary.own else ():
            yield int(own[abs(judged["time_s"][own] - alert.peak_s).argmin()])
