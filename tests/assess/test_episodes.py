import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from miena.assess.pain_level import FaceInputs, compute_pain_index
from miena.assess.settings import Settings
from miena.assess.states import UNREAD, judge
from miena.evidence.observations import PROBLEM
from miena.expression.labels import PAINFUL, STATE_UNITS, STATES, UNITS
from tests.scripts import FACE, MODEL, kinds, logits, patient, play, spans


@pytest.mark.parametrize("fps", [5, 10, 30, 60])
def test_an_episode_starts_when_it_first_showed_at_any_frame_rate(fps):
    person = patient(("neutral", 3), ("painful", 2), ("neutral", 3), fps=fps)

    assert spans(person) == [("neutral", 0, 3), ("painful", 3, 5), ("neutral", 5, 8)]
    assert person["seconds_by_state"]["painful"] == pytest.approx(2)
    [alert] = person["alerts"]
    assert alert["onset_s"] == 3
    assert 3 < alert["time_s"] <= 4
    assert "Lower the intensity" in alert["message"]


@pytest.mark.parametrize("state", ["angry", "painful"])
def test_an_episode_is_not_dated_back_over_a_short_calm_opening(state):
    person = patient(("neutral", 0.4), (state, 2))

    assert spans(person) == [("neutral", 0, 0.4), (state, 0.4, 2.4)]


def test_a_painful_episode_has_its_grade_and_its_evidence():
    [episode] = patient(("painful", 2))["episodes"]

    assert episode["peak_pain_index"] == pytest.approx(3 * 2.5 + 0.8, abs=0.05)
    assert episode["grade"] == "moderate"
    assert episode["units"] == ["au04", "au06_07", "au09_10", "au43"]


def test_the_pain_index_spans_the_pspi_scale():
    def index(units, smiling=0):
        strengths = np.array([[unit in units for unit in UNITS]], np.float32)
        return compute_pain_index(strengths, smiling, MODEL.points)[0]

    assert index([]) == 0
    assert index(UNITS) == pytest.approx(16)
    assert index(["au43"]) == 0
    assert index(["au06_07"], smiling=1) == 0
    assert [Settings().grade(index) for index in (2, 6, 10)] == ["slight", "moderate", "severe"]


def test_pain_that_eases_for_a_moment_alerts_once_and_pain_that_returns_alerts_again():
    once = patient(("painful", 2), ("neutral", 0.7), ("painful", 2), ("blur", 0.5), ("painful", 1))
    twice = patient(("painful", 2), ("neutral", 3), ("painful", 2))

    assert kinds(once) == ["pain"]
    assert kinds(twice) == ["pain", "pain"]


def test_pain_that_returns_alerts_again_though_the_face_between_was_lively():
    lively = [("neutral", 0.4), ("happy", 0.4)] * 2

    assert kinds(patient(("painful", 2), *lively, ("painful", 2))) == ["pain", "pain"]


def test_pain_that_shows_in_most_frames_alerts_within_a_second():
    person = patient(("neutral", 2), *[("painful", 0.2), ("angry", 0.1)] * 10)

    assert person["alerts"][0]["time_s"] <= 3


def test_pain_ends_even_when_no_other_state_holds_steady():
    person = patient(("painful", 2), *[("sad", 0.2), ("angry", 0.2), ("neutral", 0.2)] * 10)

    assert person["seconds_by_state"]["painful"] < 2.5


@pytest.mark.parametrize(
    ("look", "seconds"),
    [("tired", 0.3), ("painful", 0.15), ("surprised", 0.4), ("talking", 5), ("looking down", 5)],
)
def test_blinks_speech_and_looking_down_are_no_episodes(look, seconds):
    person = patient(*[(look, seconds), ("neutral", 3)] * 3)

    assert [state for state, *_ in spans(person)] == ["neutral"]
    assert kinds(person) == []


def test_laughter_with_shut_eyes_is_neither_pain_nor_fatigue():
    person = patient(("neutral", 2), ("laughing", 5))

    assert spans(person)[-1] == ("happy", 2, 7)
    assert (kinds(person), person["perclos"]) == ([], 0)


def test_a_glimpse_of_a_grimace_is_unread_and_not_neutral():
    person = patient(("painful", 0.2), ("away", 3))

    assert person["readable_s"] == 0
    assert person["seconds_by_problem"]["brief"] == pytest.approx(0.2)


def test_absence_and_masks_are_never_a_state():
    summary = play(("neutral", 2), ("away", 3), ("mask", 3), ("neutral", 2))
    person = summary["people"][0]

    assert spans(person) == [("neutral", 0, 2), ("neutral", 8, 10)]
    assert person["seconds_by_problem"] == pytest.approx({"no_face": 3, "mask": 3})
    assert person["pain_free"] is None
    assert "cannot be ruled out" in summary["findings"][0]["text"]
    assert any("Take the mask off" in warning for warning in summary["warnings"])
    assert {(row["state"], row["pain_index"]) for row in summary["frames"][60:240]} == {
        (None, None)
    }


looks = st.sampled_from([*STATES, "away", "blur", "talking", "laughing"])


@given(st.lists(st.tuples(looks, st.floats(0.03, 3)), max_size=10), st.sampled_from([2, 10, 25]))
def test_time_adds_up_and_every_pain_episode_has_one_alert(script, fps):
    summary = play(("neutral", 0.1), *script, fps=fps)
    person, episodes = summary["people"][0], summary["people"][0]["episodes"]

    assert sum(person["seconds_by_state"].values()) + person["unread_s"] == pytest.approx(
        person["seen_s"], abs=0.01
    )
    assert person["readable_s"] + sum(person["seconds_by_problem"].values()) == pytest.approx(
        summary["duration_s"], abs=0.01
    )
    times = [episode[key] for episode in episodes for key in ("start_s", "peak_s", "end_s")]
    assert times == sorted(times)
    assert [a["code"] for a in person["alerts"]].count("episode") == sum(
        e["state"] == "painful" for e in episodes
    )


@given(st.lists(st.tuples(looks, st.floats(1.4, 4)), min_size=1, max_size=6))
def test_halving_the_frame_rate_moves_no_episode_by_more_than_a_frame(script):
    full, half = (patient(("neutral", 2), *script, fps=fps)["episodes"] for fps in (20, 10))

    assert [e["state"] for e in full] == [e["state"] for e in half]
    for a, b in zip(full, half, strict=True):
        assert (a["start_s"], a["end_s"]) == pytest.approx((b["start_s"], b["end_s"]), abs=0.101)


@pytest.mark.parametrize(
    ("problem", "pain_logit", "state"),
    [("turned", 1, "painful"), ("turned", -1, None), ("covered", -1, "painful"), ("blur", 1, None)],
)
def test_pain_counts_past_a_hand_and_when_plain_in_profile(problem, pain_logit, state):
    wince = logits({"sad": 0.0, "painful": pain_logit}, STATE_UNITS["painful"])

    inputs = FaceInputs.from_logits(np.zeros(1, FACE), np.float32([wince]))

    [face] = judge(inputs, np.uint8([PROBLEM[problem]]), MODEL, Settings(), False)

    assert face[["state", "problem"]].item() == (
        (PAINFUL, 0) if state else (UNREAD, PROBLEM[problem])
    )
