"""Which second opinion each side's mirror image gets."""

from types import SimpleNamespace

import numpy as np
from numpy.testing import assert_allclose

from miena.observe.sides import beyond, read_sides
from tests.scripts import LOOKS

CALM, HURT = LOOKS["neutral"], LOOKS["painful"]


def test_only_a_side_that_alone_hints_at_pain_gets_its_own():
    def second_opinion(cuts, logits, weak_sides):
        asked.extend(zip(cuts, weak_sides, strict=True))
        return np.full_like(logits, 3)

    halves, asked = np.float32([[CALM, CALM], [HURT, HURT], [CALM, HURT], [HURT, CALM]]), []
    reader = SimpleNamespace(mirrored=lambda _: halves.copy(), second_opinion=second_opinion)
    whole = np.float32([CALM] * 4)
    gains = np.ones_like(whole)

    stored = beyond(read_sides(reader, ["calm", "both", "a", "b"], whole), gains)

    assert asked == [("a", "right"), ("b", "left")]
    opinions = np.array([[1, 1], [1, 1], [1, 3], [3, 1]])[..., None]
    assert_allclose((whole + gains)[:, None] + stored, halves + opinions, atol=1e-5)
