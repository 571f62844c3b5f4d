"""A face's two sides, and its own rest, on real faces."""

import cv2
import numpy as np
import pytest

import miena
from benchmarks.data import london
from benchmarks.scenes import framed, key_points, one_sided, write_clip

pytestmark = pytest.mark.data


def test_left_and_right_swap_in_a_mirror(tmp_path):
    calm = london("009")
    half = one_sided(london("009", smiling=True), calm, still_side="left")

    def smile(flip, weak):
        parts = [(framed(face[:, ::flip]), 2, 10) for face in (calm, half)]
        session = miena.analyze(write_clip(tmp_path / f"{flip}.mp4", parts), affected_side=weak)
        return session.summary["people"][0]["symmetry"], session.frames[-1]

    (seen, last), (mirrored, last_mirrored) = smile(1, "left"), smile(-1, "right")

    left, right = seen["movements"]["smile"]["moving"]
    assert right - left > 0.5
    assert mirrored["movements"]["smile"]["moving"] == pytest.approx([right, left], abs=0.15)
    assert seen["asymmetry_moving"] == pytest.approx(-mirrored["asymmetry_moving"], abs=0.15)
    assert abs(seen["asymmetry_at_rest"]) < 0.2
    assert (last["read_from"], last_mirrored["read_from"]) == ("right", "left")


@pytest.mark.parametrize("sitter", ["004", "009", "038", "042"])
def test_beside_an_eye_pad_the_other_side_is_read(analyzer, sitter):
    right_eye, left_eye = key_points(london(sitter))[:2].tolist()
    apart = left_eye[0] - right_eye[0]
    pad = (right_eye, (0.8 * apart, 0.7 * apart), 0)

    [face] = analyzer.photo(cv2.ellipse(london(sitter).copy(), pad, (245, 245, 240), -1))

    assert (face.state, face.problem) in {("neutral", None), (None, "covered")}


@pytest.mark.parametrize("sitter", ["115", "025", "004"])
def test_a_face_scores_nothing_against_its_own_rest(sitter):
    [face] = miena.Analyzer(rest_photo=london(sitter)).photo(london(sitter))

    assert face.state == "neutral"
    assert np.max([face.pain_index, *face.units.values()]) < 0.05


def test_a_grimace_is_refused_as_the_rest(grimace):
    with pytest.raises(miena.MienaError, match="rest"):
        miena.Analyzer(rest_photo=grimace)
