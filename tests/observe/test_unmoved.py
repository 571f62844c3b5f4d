"""When a face is spared the network."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from benchmarks.data import adults
from miena.expression.labels import PAINFUL
from miena.expression.logits import softmax
from miena.expression.runtime import built_in_model
from miena.observe.unmoved import Unmoved
from miena.observe.video import _UNMOVED_S

FACE = cv2.blur(np.random.default_rng(0).integers(60, 200, (48, 48), np.uint8), (3, 3))


def held(crops, batch=1, numbers=None):
    """For each crop, at ten a second, the one whose reading it gets."""
    unmoved, holding = Unmoved(_UNMOVED_S, 1), []
    tracks = [
        SimpleNamespace(number=number, crop=crop, contrast=crop[7:32, 7:40].std() + 2)
        for number, crop in zip(numbers or [1] * len(crops), crops, strict=True)
    ]
    for start in range(0, len(crops), batch):
        steps = np.arange(len(crops))[start : start + batch]
        logits = unmoved(tracks[start:][:batch], steps / 10, lambda due, at=steps: at[due, None])
        holding += logits[:, 0].tolist()
    return holding


def darkened(spot, levels):
    face = FACE.copy()
    face[spot] -= levels
    return face


@pytest.mark.parametrize("batch", [1, 4])
def test_speech_waits_and_one_eye_does_not(batch):
    speech, wink = darkened(np.s_[33:42, 15:33], 50), darkened(np.s_[17:21, 12:18], 20)

    assert held([FACE, speech, FACE, speech, wink, FACE, FACE], batch) == [0, 0, 0, 3, 4, 5, 5]


def test_a_reading_is_not_passed_on_to_another_track():
    assert held([FACE] * 3, numbers=[1, 2, 2]) == [0, 1, 1]


def test_a_drift_adds_up():
    assert held([darkened(np.s_[:], levels) for levels in (0, 4, 8)]) == [0, 0, 2]


@pytest.mark.data
def test_the_faintest_grimace_that_could_be_a_wince_is_read_at_once(analyzer):
    checked = 0
    for calm, grimace in zip(adults("neutral"), adults("painful"), strict=False):
        blends = [cv2.addWeighted(calm, 1 - s, grimace, s, 0) for s in np.linspace(0, 1, 11)]
        pains = softmax(built_in_model()(blends)["state"])[:, PAINFUL]
        if first := (pains >= analyzer.model.points.calm_pain).argmax():
            assert held([calm, blends[first]]) == [0, 1]
            checked += 1
    assert checked > 40
