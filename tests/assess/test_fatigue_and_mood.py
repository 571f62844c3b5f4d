import pytest

from tests.scripts import kinds, patient, play


def test_eyes_shut_for_three_seconds_of_eight():
    person = patient(("neutral", 3), ("tired", 3), ("neutral", 2))

    assert person["perclos"] == pytest.approx(3 / 8)
    assert person["long_closures"] == 1
    assert [(a["kind"], a["onset_s"], a["time_s"]) for a in person["alerts"]] == [("fatigue", 3, 5)]


def test_many_slow_blinks_raise_one_alert_and_ordinary_ones_none():
    slow = patient(*[("neutral", 2), ("tired", 0.7)] * 30, fps=10)
    ordinary = patient(*[("neutral", 2.8), ("tired", 0.2)] * 30, fps=10)

    assert kinds(slow) == ["fatigue"]
    assert "closed for 2" in slow["alerts"][0]["message"]
    assert kinds(ordinary) == []


def test_the_second_yawn_alerts():
    person = patient(("neutral", 3), ("yawning", 3), ("neutral", 60), ("yawning", 3), fps=10)

    assert (person["yawns"], person["long_closures"]) == (2, 0)
    assert [alert["onset_s"] for alert in person["alerts"]] == [66]


def test_a_head_that_drops_with_shut_eyes_alerts():
    person = patient(("neutral", 3), ("nodding", 1.5), ("neutral", 2))

    assert person["head_drops"] == 1
    assert "head dropped" in person["alerts"][0]["message"]


def test_frequent_low_mood_alerts_once():
    summary = play(*[("neutral", 5), ("sad", 3), ("angry", 2)] * 8, fps=10)

    assert kinds(summary["people"][0]) == ["low_mood"]
    assert summary["people"][0]["low_mood"] == pytest.approx(0.5)
    assert any("mental health" in finding["text"] for finding in summary["findings"])


def test_a_sad_moment_in_a_long_session_is_no_alert():
    assert kinds(patient(("neutral", 200), ("sad", 20), ("neutral", 10), fps=5)) == []


def test_motivation_and_concentration_follow_the_states():
    person = patient(("neutral", 4), ("happy", 2), ("strained", 2), ("angry", 2))

    assert (person["motivation"], person["concentration"]) == pytest.approx((0.4, 0.8))
