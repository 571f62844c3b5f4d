"""A person's resting face, and the correction that makes it read as neutral."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from miena.assess.pain_level import FaceInputs, compute_absolute_index, subtract_resting_units
from miena.assess.rules import LEAST_REST_S
from miena.assess.sides import decode_half_face_logits, logits_of
from miena.evidence.annotations import RestingFace
from miena.evidence.observations import Rows, Span
from miena.expression.card import OperatingPoints
from miena.expression.labels import AU43, HAPPY, NEUTRAL, PAINFUL, SIDES, Side
from miena.expression.logits import STATE, UNIT, Logits, sigmoid, softmax

_CORRECTED = slice(STATE.start, UNIT.stop)
# A baseline's vector: the corrected logits, both sides' unit logits, mouth width, yaw and pitch.
_SIDE_UNITS, _MOUTH_WIDTH = slice(UNIT.stop, -3), -3


def is_calm(logits: Logits, points: OperatingPoints) -> NDArray[np.bool_]:
    """Which faces may be taken for rest though nobody vouched for them. Lines and droops may."""
    states = softmax(logits[:, STATE])
    return (
        (sigmoid(logits[:, UNIT.start + AU43]) < points.present)
        & (states[:, NEUTRAL] >= points.calm_neutral)
        & (states[:, PAINFUL] < points.calm_pain)
        & (states[:, HAPPY] < points.calm_smile)
        & (compute_absolute_index(logits, points) < points.resting_index)
    )


def is_grimace(logits: Logits, points: OperatingPoints) -> NDArray[np.bool_]:
    states = softmax(logits[:, STATE])
    index = compute_absolute_index(logits, points)
    return (states[:, PAINFUL] >= points.grimace) | (index >= points.grimace_index)


def resting_face(
    faces: Rows, source: Literal["photo", "rest"], points: OperatingPoints
) -> RestingFace:
    """The mean of readable faces, in each way in which they may be read."""
    readable = np.ones(len(faces), np.bool_)
    means = (logits_of(faces, readable, side, points).mean(axis=0) for side in (None, *SIDES))
    mouth_width = round(faces["mouth_width"].mean(dtype=float), 3)
    return RestingFace(
        mouth_width=None if np.isnan(mouth_width) else mouth_width,
        source=source,
        logits=tuple(tuple(mean[_CORRECTED].astype(float).round(3).tolist()) for mean in means),
        yaw_deg=round(faces["yaw_deg"].mean(dtype=float), 1),
        pitch_deg=round(faces["pitch_deg"].mean(dtype=float), 1),
    )


@dataclass(frozen=True, slots=True, eq=False)
class Baseline:
    """The mean of some resting faces."""

    source: str  # "calm seconds", "rest" or "photo"
    points: OperatingPoints
    total: NDArray[np.float64]  # The sum of the faces' vectors.
    count: int = 1
    seconds: float = 0.0
    span_s: Span | None = None
    _shifts: list[Logits] = field(default_factory=list, init=False)

    @classmethod
    def given(cls, face: RestingFace, affected: Side | None, points: OperatingPoints) -> Self:
        logits = face.logits[(None, *SIDES).index(affected)]
        side_units = np.array(face.logits[1:])[:, UNIT].ravel()
        geometry = face.mouth_width or np.nan, face.yaw_deg, face.pitch_deg
        return cls(face.source, points, np.array([*logits, *side_units, *geometry]))

    @property
    def yaw_deg(self) -> float:
        return float(self.total[-2]) / self.count

    @property
    def pitch_deg(self) -> float:
        return float(self.total[-1]) / self.count

    def apply_to(self, inputs: FaceInputs, selection: slice | NDArray[np.bool_]) -> None:
        """Make this the baseline of the rows of `inputs` that `selection` selects."""
        mean = (self.total / self.count).astype(np.float32)
        inputs.corrected_logits[selection] = self.correct(inputs.logits[selection])
        inputs.resting_side_units[selection] = sigmoid(mean[_SIDE_UNITS]).reshape(2, -1)
        inputs.resting_mouth_width[selection] = mean[_MOUTH_WIDTH]

    def correct(self, logits: Logits) -> Logits:
        if not self._shifts:
            mean = self.total[_CORRECTED] / self.count
            self._shifts.append(_shifts(mean[STATE], self.points))
            self._shifts.append(sigmoid(mean[UNIT].astype(np.float32)))
        shifts, resting = self._shifts
        corrected = logits.copy()
        corrected[:, STATE] += shifts
        beyond = subtract_resting_units(sigmoid(logits[:, UNIT]), resting)
        corrected[:, UNIT] = np.log(beyond / (1 - beyond))
        # A smile's gain comes from neutral alone, never from pain or sadness.
        before, after = (np.logaddexp(of[:, NEUTRAL], of[:, HAPPY]) for of in (logits, corrected))
        gain = np.maximum(after - before, 0)
        corrected[:, NEUTRAL] -= gain
        corrected[:, HAPPY] -= gain
        return corrected


def _shifts(states: NDArray[np.float64], points: OperatingPoints) -> Logits:
    lowest, highest = np.full(len(states), -points.rest_state_shift), np.zeros(len(states))
    lowest[PAINFUL], lowest[NEUTRAL] = -points.rest_pain_shift, 0
    highest[HAPPY] = points.rest_smile_gain
    return (states[NEUTRAL] - points.rest_margin - states).clip(lowest, highest).astype(np.float32)


class Gathering:
    """Resting faces as they come. Too few, and then no more, are forgotten."""

    def __init__(self, source: str, points: OperatingPoints, least_s: float) -> None:
        self._source, self._points, self._least_s = source, points, least_s
        self.so_far: Baseline | None = None

    @property
    def baseline(self) -> Baseline | None:
        enough = self.so_far and self.so_far.seconds >= self._least_s - 1e-3
        return self.so_far if enough else None

    def until_s(self) -> float:
        """How long `so_far` holds without another resting face."""
        if self.baseline or not (self.so_far and self.so_far.span_s):
            return np.inf
        return self.so_far.span_s[1] + LEAST_REST_S + 1e-3

    def add(self, face: np.void, logits: Logits, time_s: float, step_s: float) -> None:
        side_units = decode_half_face_logits(np.array([face]))[0, :, UNIT].ravel()
        geometry = [float(face[name]) for name in ("mouth_width", "yaw_deg", "pitch_deg")]
        total = np.concatenate([logits[_CORRECTED], side_units, geometry])
        count, first_s = 1, time_s
        if (old := self.so_far) and old.span_s and time_s - step_s / 2 <= self.until_s():
            total, count, first_s = total + old.total, old.count + 1, old.span_s[0]
            step_s += old.seconds
        else:
            step_s = min(step_s, self._least_s / 2)  # One frame is never enough.
        self.so_far = Baseline(
            self._source, self._points, total, count, step_s, (round(first_s, 3), round(time_s, 3))
        )


class CalmRest(Gathering):
    """A person's first calm seconds. They apply from the first of them, and are then frozen."""

    def __init__(self, rest_s: float, points: OperatingPoints) -> None:
        super().__init__("calm seconds", points, min(rest_s, LEAST_REST_S))
        self._rest_s = rest_s

    def follow(
        self,
        faces: Rows,
        logits: Logits,
        readable: NDArray[np.bool_],
        times_s: NDArray[np.float64],
        steps_s: NDArray[np.float64],
    ) -> Iterator[tuple[slice, Baseline]]:
        """Take the next faces. Yield the runs of them that have a baseline, each with its own."""
        calm: list[int] = []
        if not self.is_full():
            calm = np.flatnonzero(readable & is_calm(logits, self._points)).tolist()
        start = 0
        for place in (*calm, len(faces)):
            if place < len(faces) and self.is_full():
                continue
            end = min(place, int(times_s.searchsorted(self.until_s())))
            if self.so_far and start < end:
                yield slice(start, end), self.so_far
            if place < len(faces):
                self.add(faces[place], logits[place], float(times_s[place]), float(steps_s[place]))
                start = place

    def is_full(self) -> bool:
        return self.so_far is not None and self.so_far.seconds >= self._rest_s
