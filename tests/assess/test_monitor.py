"""A camera's frames, of which repeats are judged once, against a file's long chunks."""

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from miena.assess.monitor import Monitor
from miena.assess.replay import replay
from miena.assess.rules import FROZEN_S
from miena.assess.settings import Settings
from miena.evidence.annotations import Annotations
from tests.scripts import LOOKS, MODEL, observed

_LOOKS = st.sampled_from([*LOOKS, "neutral", "neutral", "stuck", "away", "dark"])
_SCRIPTS = st.lists(st.tuples(_LOOKS, st.sampled_from([0.2, 0.4, 1.4, 6])), max_size=5)


@example([("neutral", 5), ("stuck", FROZEN_S + 1)], None)
@given(_SCRIPTS, st.sampled_from([None, "left"]))
def test_frame_by_frame_gives_the_same_rows_and_alerts(script, side):
    seen, said = observed(("lined", 0.4), *script, fps=5), Annotations(affected_side=side)
    cast = replay(seen, said, Settings()).cast
    live, file = (Monitor(MODEL, said, Settings()) for _ in range(2))

    singly = [live.step(seen.between(at, at + 1), cast) for at in range(len(seen.frames))]
    together = file.step(seen.between(0, len(seen.frames)), cast)

    assert np.concatenate(singly).tobytes() == together.tobytes()
    assert live.followers[1].alerts == file.followers[1].alerts
