"""Who is who, from the pictures to the summary and to a stream's alerts."""

from functools import cache

import numpy as np
import pytest

from benchmarks.data import DATA, coded_faces, london
from benchmarks.people import Still, lone, swaying
from benchmarks.scenarios import summary_of
from benchmarks.scenes import write_clip
from benchmarks.sitters import SIDE, moved, room, wearing

pytestmark = pytest.mark.data

HER, LOOKALIKE, HIM = "009", "010", "004"
BLOCKED = np.full((SIDE, SIDE, 3), 70, np.uint8)


def severe():
    return next(face["pixels"] for face in coded_faces() if face["row"] == "29728")


@cache
def hurt(sitter):
    return wearing(london(sitter), severe())


def shown(*parts):
    """Each picture for its seconds, swaying."""
    ends_s = np.cumsum([seconds for _, seconds in parts])
    return swaying(lambda time_s: parts[ends_s.searchsorted(time_s + 1e-6)][0])


def beside(left, right):
    return lambda time_s: np.hstack([left(time_s)[:, 20:-20], right(time_s)[:, 20:-20]])


@pytest.fixture
def watch(analyzer, tmp_path):
    """Gives the summary, and from a stream the patients and the alerts of pain."""

    def watched(*parts):
        clip = write_clip(tmp_path / "clip.mp4", parts)
        readings = list(analyzer.stream(clip))
        patients = {reading.patient.person for reading in readings if reading.patient}
        alerts = [(a.person, a.unsure) for r in readings for a in r.alerts if a.kind == "pain"]
        return summary_of(clip), patients, alerts

    return watched


def episodes(summary):
    return [person["pain_episodes"] for person in summary["people"]]


def smaller_patient():
    scene = shown((london(HER), 3), (hurt(HER), 1), (london(HER), 1))
    return lambda time_s: moved(scene(time_s), scale=0.75)


def test_a_larger_poster_is_not_the_patient(watch):
    summary, _, alerts = watch((beside(lambda _: london(HIM), smaller_patient()), 5, 10))

    assert (summary["patient"], summary["verdict"], summary["warnings"]) == (2, "pain", [])
    assert alerts == [(2, False)]


def test_pain_beside_a_larger_bystander_is_stated_with_the_doubt(watch):
    summary, _, alerts = watch((beside(shown((london(HIM), 5)), smaller_patient()), 5, 10))

    assert (episodes(summary), summary["verdict"]) == ([0, 1], "cannot_tell")
    assert "erson 2 showed pain at 0:03" in summary["findings"][0]["text"]
    assert summary["warnings"][0].endswith("miena reassess FOLDER --person 2")
    assert alerts == [(2, True)]


def test_a_lone_patient_outlasts_a_block(watch):
    back = [(london("025", smiling=True), 1.5), (hurt("025"), 1)] * 2

    summary, patients, alerts = watch((shown((london("025"), 3), (BLOCKED, 1), *back), 9, 10))

    assert (episodes(summary), patients, len(alerts)) == ([2], {1}, 2)


def test_a_lone_patient_outlasts_a_change_of_lamp(watch):
    calm, pain = (
        (face * [1.1, 0.85, 0.6]).clip(0, 255).astype(np.uint8) for face in (london(HER), hurt(HER))
    )

    summary, patients, alerts = watch(
        (shown((london(HER), 3), *[(calm, 1.5), (pain, 1)] * 2), 8, 10)
    )

    assert (episodes(summary), patients, len(alerts)) == ([2], {1}, 2)


def test_a_lone_patient_may_lean_at_five_frames_a_second(watch):
    scene = shown((london("037"), 3), *[(hurt("037"), 1), (london("037"), 1.6)] * 3)

    def leaning(time_s):
        lean = np.sin(np.pi * time_s)
        return moved(scene(time_s), 90 * lean, deg=-20 * lean)

    summary, patients, alerts = watch((leaning, 10.8, 5))

    assert (episodes(summary), patients, len(alerts)) == ([3], {1}, 3)


@pytest.mark.parametrize("fps", [10, 5])
def test_a_lone_patient_comes_back_to_another_place_and_light(watch, fps):
    rng = np.random.default_rng(0)
    parts = lone(Still("025", room(rng)), severe(), rng)

    summary, patients, alerts = watch(*((swaying(scene), s, fps) for scene, s in parts))

    assert (episodes(summary), patients, len(alerts)) == ([3], {1}, 3)


def test_a_lookalike_who_takes_the_seat_keeps_their_own_pain(watch):
    scene = shown((london(HER), 4), (london(LOOKALIKE), 1), (hurt(LOOKALIKE), 1.5))

    summary, patients, alerts = watch((scene, 6.5, 10))

    assert (summary["patient"], episodes(summary)) == (1, [0, 1])
    assert patients == {1}
    assert (1, False) not in alerts


def test_tiles_that_swap_keep_their_people_and_their_pain(watch, analyzer):
    left = shown((london(HER), 1.5), (london(HIM), 3))
    right = shown((london(HIM), 1.5), (hurt(HER), 1.5), (london(HER), 1.5))

    summary, *_ = watch((beside(left, right), 4.5, 10))

    assert [person["seen_s"] for person in summary["people"]] == pytest.approx([4.5] * 2, abs=0.2)
    hers = next(person for person in summary["people"] if person["pain_episodes"])
    first = analyzer.stream([beside(left, right)(0)])
    assert min(next(first).faces, key=lambda face: face.box).person == hers["person"]
    assert sorted(episodes(summary)) == [0, 1]


def test_cuts_in_speaker_view_leave_his_pain_his(watch):
    her = london(HER), 2
    scene = shown(her, (london(HIM), 1.5), her, (hurt(HIM), 1.5), her)

    summary, patients, alerts = watch((scene, 9, 10))

    assert [person["seen_s"] for person in summary["people"]] == pytest.approx([6, 3], abs=0.2)
    assert (episodes(summary), patients, alerts) == ([0, 1], {1}, [])


@pytest.mark.parametrize("name", ["WDA_AlexandriaOcasioCortez_000", "WDA_DebbieDingell1_000"])
def test_a_real_speaker_is_one_person_and_in_no_doubt(name):
    summary = summary_of(DATA / f"video/hdtf/{name}.mp4")

    assert (len(summary["people"]), summary["verdict"], summary["warnings"]) == (1, "no_pain", [])
