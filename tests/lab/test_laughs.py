import numpy as np
import pytest

from miena.errors import UsageError
from miena.expression.labels import STATES, UNITS
from miena.lab.augment.laughs import with_laughs
from miena.lab.datasets.faces import Split

POINTS = np.tile(np.float32([[0.315, 0.39], [0.685, 0.39], [0.35, 0.77], [0.65, 0.77]]), (3, 1, 1))


def labelled(*faces):
    stripes = np.tile(np.uint8([60, 180]), (48, 24))
    targets = {
        "state": np.float32([[state == name for name in STATES] for state, _ in faces]),
        "units": np.float32([[units.get(name, 0) for name in UNITS] for _, units in faces]),
    }
    return Split(np.array([stripes, stripes.T, stripes]), np.arange(3), targets)


def test_a_made_laugh_has_a_smiles_mouth_and_the_eyes_of_a_face_that_does_not_frown_hard():
    squeezed = {"au06_07": 1, "au43": 1}
    split = labelled(
        ("happy", {"au12": 1}), ("painful", squeezed), ("painful", squeezed | {"au04": 1})
    )

    more, points = with_laughs(split, POINTS, 4)

    assert (more.classes.tolist(), len(points)) == ([0, 1, 2, 0, 0, 0, 0], 7)
    assert np.array_equal(more.pixels[:3], split.pixels)
    for pixels, units in zip(more.pixels[3:], more.targets["units"][3:], strict=True):
        assert {UNITS[place] for place in np.flatnonzero(units)} == {"au06_07", "au12", "au43"}
        assert np.array_equal(pixels[34:], split.pixels[0, 34:])
        assert pixels[10:20, 12:36] == pytest.approx(
            split.pixels[1, 10:20, 12:36].astype(int), abs=5
        )


def test_data_without_such_faces_is_refused():
    split = labelled(*[("neutral", {})] * 3)

    for data in (split, Split.of_classes(split.pixels, split.classes, 3)):
        with pytest.raises(UsageError, match="Set laughs to 0"):
            with_laughs(data, POINTS, 4)
