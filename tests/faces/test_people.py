import cv2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import miena
from benchmarks.data import DATA, london, sitters
from benchmarks.scenarios import played
from benchmarks.scenes import framed, write_clip


def head(sitter, smiling=False, scale=1.0):
    return cv2.resize(london(sitters()[sitter], smiling)[:, 80:280], None, fx=scale, fy=scale)


def seconds_seen(summary):
    return [person["seen_s"] for person in summary["people"]]


@settings(max_examples=10)
@given(st.lists(st.integers(-12, 12), min_size=5, max_size=15))
def test_a_moving_face_keeps_its_number_and_its_box_follows(analyzer, rest, steps):
    places = [320 + sum(steps[:n]) for n in range(len(steps))]

    readings = list(analyzer.stream(framed(rest[:, 150:490], xs=[x]) for x in places))

    assert [[face.person for face in reading.faces] for reading in readings] == [[1]] * len(steps)
    offsets = [reading.faces[0].box[0] - x for reading, x in zip(readings, places, strict=True)]
    assert max(offsets) - min(offsets) < 6


@pytest.mark.parametrize(("scale", "within_s"), [(0.45, 0.5), (0.17, 3)])
def test_a_newcomer_is_found_soon(analyzer, rest, scale, within_s):
    first, small = (
        rest[:, 180:460],
        cv2.resize(rest[:, 150:490], None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA),
    )
    frames = [framed(first, xs=[150])] * 13 + [framed(first, small, xs=[150, 500])] * 100

    found_s = next(reading.time_s for reading in analyzer.stream(frames) if len(reading.faces) == 2)

    assert found_s - 13 / 30 <= within_s


@pytest.mark.data
@pytest.mark.parametrize(
    ("one", "other", "rate"), [(0, 3, 15), (0, 3, 30), (5, 8, 15), (20, 11, 25)]
)
def test_two_people_who_cross_keep_their_numbers(analyzer, one, other, rate):
    frames = [framed(head(one), head(other), xs=[120 + 8 * n, 520 - 8 * n]) for n in range(51)]

    readings = list(analyzer.stream(frames + frames[-1:] * 10, rate=rate))

    first, last = (
        [f.person for f in sorted(r.faces, key=lambda f: f.box)]
        for r in (readings[0], readings[-1])
    )
    assert sorted(first) == [1, 2]
    assert last == first[::-1]


@pytest.mark.data
def test_a_covered_face_keeps_its_number():
    covered = cv2.circle(head(0), (100, 185), 85, (200, 160, 140), -1)

    summary = played(
        (framed(head(0)), 1, 10), (framed(covered), 2, 10), (framed(head(0, True)), 1, 10)
    )

    assert len(summary["people"]) == 1
    assert summary["people"][0]["readable_s"] == pytest.approx(2, abs=0.2)


@pytest.mark.data
def test_a_cut_to_another_sitter_is_another_person():
    summary = played(*((framed(face), 1.5, 10) for face in (head(0), head(3), head(0, True))))

    assert seconds_seen(summary) == pytest.approx([3, 1.5], abs=0.2)


@pytest.mark.data
@pytest.mark.parametrize(("name", "people"), [("female", 1), ("male", 1), ("female-and-male", 2)])
def test_tracks_survive_head_turns(name, people):
    summary = miena.analyze(DATA / f"video/intel/head-pose-face-detection-{name}.gif").summary

    assert seconds_seen(summary) == [summary["duration_s"]] * people


@pytest.mark.data
def test_the_patient_is_the_most_present_unless_another_is_chosen(tmp_path):
    therapist, patient = head(3, True, 0.6), head(0)
    parts = [
        (framed(therapist, xs=[500]), 0.5, 10),
        (framed(therapist, patient, xs=[500, 200]), 3, 10),
    ]
    path = write_clip(tmp_path / "a.mp4", parts)

    assert miena.analyze(path).summary["patient"] == 2
    assert miena.analyze(path, person=1).summary["patient"] == 1
    with pytest.raises(miena.MienaError, match="no person 3"):
        miena.analyze(path, person=3)
    with pytest.raises(miena.MienaError, match="in view together"):
        miena.analyze(path, person=[1, 2])


@pytest.mark.data
def test_two_numbers_can_be_joined(tmp_path):
    path = write_clip(
        tmp_path / "a.mp4", [(framed(head(0)), 1, 10), (framed(), 1, 10), (framed(head(3)), 1, 10)]
    )

    assert seconds_seen(miena.analyze(path, person=[1, 2]).summary) == pytest.approx([2], abs=0.2)
