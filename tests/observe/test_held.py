"""When the second opinion is asked for."""

import numpy as np
import pytest

from miena.observe.held import SECOND_PACE, Held
from tests.scripts import LOOKS


def asked(looks, fps=10, batch=16):
    """The times of the readings, and for each frame the time of the one that it holds."""
    logits = np.array([LOOKS[look] for look in looks], np.float32)
    times_s, held = np.arange(len(looks)) / fps, Held(SECOND_PACE)
    readings, holding = [], []
    for start in range(0, len(looks), batch):
        part, when = logits[start : start + batch], times_s[start : start + batch]

        def read(due, when=when):
            readings.extend(when[due])
            return when[due, None]

        gains, has = held([1] * len(part), when.tolist(), part, np.zeros((len(part), 1)), read)
        holding += np.where(has, gains[:, 0], None).tolist()
    return readings, holding


@pytest.mark.parametrize("batch", [1, 16])
def test_an_expression_is_paid_for_once_and_a_calm_stretch_now_and_then(batch):
    readings, holding = asked(["neutral"] * 90 + ["painful"] * 20 + ["happy"] * 5, batch=batch)

    assert readings == [0, 8, 9, 11]
    assert holding == [0] * 80 + [8] * 10 + [9] * 20 + [11] * 5


def test_an_opinion_on_one_expression_is_never_applied_to_another():
    readings, holding = asked(["neutral", *["painful"] * 7], fps=30)

    assert readings == [0, 0.2]
    assert holding == [0, *[None] * 5, 0.2, 0.2]


def test_a_blink_is_paid_for_once():
    readings, holding = asked((["neutral"] * 5 + ["tired"]) * 3)

    assert readings == [0, 0.5]
    assert holding == ([0] * 5 + [0.5]) * 3


def test_each_hint_of_pain_gets_its_own_opinion():
    readings, _ = asked((["neutral"] * 5 + ["painful"] * 2) * 3)

    assert readings == [0, 0.5, 1.2, 1.9]


def test_an_opinion_outlasts_a_frame_in_which_the_face_can_have_none():
    held, logits, readings = Held(SECOND_PACE), np.array([LOOKS["neutral"]], np.float32), []

    for step, track in enumerate([1, None, 1]):
        held([track], [step], logits, np.zeros((1, 1)), lambda due: readings.append(due) or 1)

    assert len(readings) == 1
