"""Says how alike the tracks are."""

from collections.abc import Sequence

import numpy as np

from miena.evidence.observations import PAIR, Rows
from miena.expression.labels import AU04, STATES
from miena.expression.logits import OBSTACLE, STATE, UNIT, softmax
from miena.faces.likeness import Likeness
from miena.faces.track import Track

_CONTORTED = [STATES.index("painful"), STATES.index("strained")]
_CONTORTED_SHARE = 0.25
_CONTORTED_BROW_LOGIT = 1.0  # A grimace with open eyes is often classified as angry or sad.
_TELLING_PX = 32  # A smaller face has no appearance to speak of.


def pairs_of(
    likeness: Likeness, frames: Sequence[tuple[float, Sequence[Track]]], faces: Rows
) -> Rows:
    """What the next frames add. Each is its time and tracks, and `faces` are those tracks' rows."""
    pairs, end = [], 0
    for time_s, tracks in frames:
        end += len(tracks)
        if any(track.glimpses[-1].time_s == time_s for track in tracks):
            pairs += likeness.update(tracks, _is_plain(faces[end - len(tracks) : end]))
    return np.array(pairs, PAIR)


def _is_plain(faces: Rows) -> list[bool]:
    logits = faces["logits"].astype(np.float32)
    plain = softmax(logits[:, STATE])[:, _CONTORTED].sum(axis=1) < _CONTORTED_SHARE
    plain &= logits[:, UNIT.start + AU04] < _CONTORTED_BROW_LOGIT
    plain &= (faces["problem"] == 0) & (faces["side_px"] >= _TELLING_PX)
    return (plain & (logits[:, OBSTACLE].max(axis=1) < 0)).tolist()
