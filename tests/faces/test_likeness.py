import numpy as np
import pytest

from benchmarks import sitters
from benchmarks.data import london
from benchmarks.scenes import finder, framed
from miena.faces.appearance import apart
from miena.faces.likeness import Likeness
from miena.faces.track import Tracker
from miena.media.picture import Picture

HER, LOOKALIKE, HIM = "009", "010", "004"


def followed(frames, rate=10):
    tracker = Tracker(finder())
    return [tracker.update(Picture(frame), n / rate) for n, frame in enumerate(frames)]


def numbers(frames, rate=10):
    return [[track.number for track in tracks] for tracks in followed(frames, rate)]


def distance(first, second, plain=True):
    likeness = Likeness()
    [[one]], [[other]] = followed([first]), followed([second])
    likeness.update([one], [True])
    pairs = likeness.update([other._replace(number=2)], [plain])
    return pairs[0].distance if pairs else None


@pytest.mark.parametrize("gains", [(0.5, 0.5, 0.5), (1.1, 0.85, 0.6), (0.6, 0.85, 1.1)])
def test_light_does_not_change_a_look(rest, gains):
    assert distance(rest, (rest * gains).clip(0, 255).astype(np.uint8)) < 0.1


@pytest.mark.data
def test_a_smile_or_a_grimace_is_the_same_person_and_a_lookalike_is_not():
    grimacing = sitters.wearing(london(HER), sitters.grimaces(tuning=True)[1])

    assert distance(london(HER), london(HER, smiling=True)) < 0.3
    assert distance(london(HER), grimacing, plain=False) < 0.35
    assert distance(london(HER), london(LOOKALIKE)) > 0.55


@pytest.mark.data
def test_a_hidden_face_is_no_evidence_of_a_stranger():
    assert distance(london(HER), london(HIM), plain=False) is None


@pytest.mark.data
def test_a_cut_to_a_lookalike_begins_a_new_track_at_once():
    assert numbers([london(HER)] * 2 + [london(LOOKALIKE)] * 2) == [[1], [1], [2], [2]]


@pytest.mark.data
def test_a_dissolve_to_another_person_begins_a_new_track():
    shares = np.linspace(-0.2, 1.3, 45).clip(0, 1)
    frames = [(london(HER) * (1 - s) + london(HIM) * s).astype(np.uint8) for s in shares]

    assert numbers(frames, rate=30)[-1] != [1]


@pytest.mark.data
def test_the_mesh_keeps_up_with_a_leap_of_half_a_face():
    frames = [sitters.moved(london("037"), right, deg=-right / 5) for right in (0, 65, 0, -65)]

    tracks = [track for [track] in followed(frames, rate=5)]

    assert [track.number for track in tracks] == [1] * 4
    looks = [track.glimpses[-1].look.face for track in tracks]
    assert max(apart(looks[0], look) for look in looks) < 0.1


@pytest.mark.data
def test_hundreds_of_tracks_get_few_rows_and_a_rare_visitor_is_remembered():
    [[patient]], [[visitor]] = followed([framed(london(HER))]), followed([framed(london(HIM))])
    likeness = Likeness()

    for number, track in enumerate([visitor, *[patient] * 300, visitor], 1):
        pairs = likeness.update([track._replace(number=number)], [True])
        assert len(pairs) <= 24

    assert min(pairs, key=lambda pair: pair.distance) == (302, 1, 0)
