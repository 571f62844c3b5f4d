"""A face's raw outputs as one row of numbers, and where each output lies in it."""

import numpy as np
from numpy.typing import NDArray

type Logits = NDArray[np.float32]  # (..., outputs)

STATE, UNIT, OBSTACLE = slice(0, 8), slice(8, 20), slice(20, 24)
EXPRESSION = slice(24, None)  # Last, because a user's model sets their number.
PLACES = {"state": STATE, "units": UNIT, "obstacles": OBSTACLE, "expression": EXPRESSION}


def softmax(logits: Logits) -> NDArray[np.float32]:
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def sigmoid(logits: Logits) -> NDArray[np.float32]:
    return 0.5 + 0.5 * np.tanh(logits / 2)
