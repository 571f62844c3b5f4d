import pytest

from tests.scripts import kinds, patient, play, spans


def test_a_face_that_is_lined_at_rest_is_neutral_from_the_first_frame():
    assert spans(patient(("lined", 5), ("sad", 3))) == [("neutral", 0, 5), ("sad", 5, 8)]


def test_a_held_grimace_never_fades():
    person = patient(("neutral", 3), ("painful", 120), fps=5)

    assert spans(person)[-1] == ("painful", 3, 123)
    assert person["baseline"] == {
        "source": "calm seconds",
        "span_s": [0, pytest.approx(2, abs=0.25)],
    }


def test_the_baseline_is_frozen_once_it_is_full():
    assert spans(patient(("neutral", 3), ("lined", 60), fps=5))[-1] == ("sad", 3, 63)


@pytest.mark.parametrize("rest", [None, (0, 3)])
def test_a_grimace_from_the_first_frame_is_never_taken_for_rest(rest):
    summary = play(("painful", 10), rest=rest)

    assert kinds(summary["people"][0]) == ["pain"]
    assert spans(summary["people"][0]) == [("painful", 0, 10)]
    assert any("no baseline" in warning for warning in summary["warnings"])


def test_a_stated_rest_takes_the_place_of_the_first_seconds():
    person = patient(("neutral", 3), ("lined", 6), rest=(3, 5))

    assert person["baseline"]["source"] == "rest"
    assert spans(person) == [("neutral", 0, 9)]


@pytest.mark.parametrize("fps", [1, 10, 30])
def test_single_calm_frames_are_no_baseline(fps):
    assert patient(*[("happy", 2), ("neutral", 1 / fps)] * 20, fps=fps)["baseline"] is None
