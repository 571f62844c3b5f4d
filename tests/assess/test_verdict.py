"""A green "No pain was seen" must be earned."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from miena.report.index import overview
from tests.scripts import assessed, codes, kinds, observed, patient, play, spans


def wincing(count, seconds=0.3, every_s=2):
    return [("neutral", 2), *[("painful", seconds), ("neutral", every_s - seconds)] * count]


@pytest.mark.parametrize("fps", [10, 30, 60])
@pytest.mark.parametrize("every_s", [2, 20])
def test_winces_are_counted_by_exercise_and_alert_when_they_repeat(fps, every_s):
    bouts = [(0, 2 + 3.9 * every_s, "Reach", 1), (2 + 3.9 * every_s, 2 + 6 * every_s, "Reach", 2)]
    summary = play(*wincing(6, every_s=every_s), fps=fps, bouts=bouts)
    person = summary["people"][0]

    assert (person["winces"], person["pain_episodes"], person["pain_free"]) == (6, 0, False)
    assert [(row["winces"], row["verdict"]) for row in summary["exercises"]] == [
        (4, "pain"),
        (2, "pain"),
    ]
    assert (person["alerts"][0]["kind"], person["alerts"][0]["onset_s"]) == ("pain", 2)
    assert person["alerts"][0]["time_s"] < 2 + 2 * every_s + 0.6


def test_one_wince_is_no_alert_but_rules_out_no_pain():
    person = patient(*wincing(1), ("neutral", 20))

    assert (kinds(person), person["pain_free"], codes(person)) == ([], None, ["wince"])


def test_the_start_of_an_episode_is_no_wince():
    person = patient(("neutral", 2), *[("painful", 0.3), ("neutral", 0.2)] * 6, ("neutral", 3))

    assert (person["pain_episodes"], person["winces"]) == (1, 0)


@pytest.mark.parametrize(
    ("people", "verdict"), [((), "cannot_tell"), ((1,), "no_pain"), ((2,), "pain")]
)
def test_anyones_pain_counts_until_somebody_says_who_the_patient_is(people, verdict):
    seen = observed(("neutral", 6), beside=[("neutral", 3), ("painful", 2), ("neutral", 1)])

    summary = assessed(seen, [(0, 6, "Reach", 1)], people=people).summary

    assert (summary["verdict"], summary["exercises"][0]["verdict"]) == (verdict, verdict)
    assert ("erson 2 showed pain at 0:03" in str(summary["findings"])) == (not people)


def test_a_frozen_picture_is_unreadable_from_its_start():
    person = patient(("neutral", 3), ("stuck", 30))

    assert (person["seconds_by_problem"], person["pain_free"]) == ({"frozen": 30}, None)


@pytest.mark.parametrize("look", ["away", "blur", "stuck"])
@pytest.mark.parametrize(
    ("bout_s", "gap_s", "verdict"),
    [
        (12, 1.9, "no_pain"),
        (20, 2.2, "cannot_tell"),
        (60, 5.8, "no_pain"),
        (60, 6.2, "cannot_tell"),
        (600, 9.8, "no_pain"),
        (600, 10.2, "cannot_tell"),
    ],
)
def test_the_longest_unread_stretch(look, bout_s, gap_s, verdict):
    summary = play(("neutral", 5), (look, gap_s), ("neutral", bout_s - 5 - gap_s), fps=10)

    assert summary["verdict"] == verdict
    assert [(r["start_s"], r["cause"]) for r in summary["reasons"]] == (
        []
        if verdict == "no_pain"
        else [(5, {"away": "no_face", "stuck": "frozen"}.get(look, look))]
    )


def test_pauses_between_exercises_need_not_be_seen():
    script = ("neutral", 8), ("away", 57), ("neutral", 5)

    assert play(*script, bouts=[(0, 5, "Grip", 1), (65, 70, "Grip", 2)])["verdict"] == "no_pain"
    assert play(*script, bouts=[(0, 5, "Grip", 1), (60, 70, "Grip", 2)])["verdict"] == "cannot_tell"


@pytest.mark.parametrize(
    "loss", [{"cut_off": True}, {"stopped": "a full disk"}, {"damaged": [(6, 6.1)]}]
)
def test_a_recording_that_was_not_read_whole(loss):
    session = assessed(observed(("neutral", 10), **loss), [(0, 5, "Grip", 1), (5, 10, "Grip", 2)])

    assert [row["pain_free"] for row in session.summary["exercises"]] == [True, None]
    assert (
        overview(session.figures).items() >= {"pain_free": None, "verdict": "cannot_tell"}.items()
    )


@pytest.mark.parametrize("look", ["neutral", "mask", "away"])
def test_the_patients_own_rating_comes_first_and_outranks_the_face(look):
    session = assessed(observed((look, 10)), ratings=[{"time_s": 4, "rating": 2}])

    assert [(f["topic"], f["tone"]) for f in session.summary["findings"][:2]] == [
        ("Own rating", "alert"),
        ("Pain", "alert"),
    ]
    assert overview(session.figures)["pain_free"] is False
    assert b"rated pain, out of 10: 2 at 0:04" in session.report([])


def test_a_rating_of_nought_does_not_vouch_for_a_hidden_face():
    ratings = [{"time_s": 4, "rating": 0}]

    assert play(("neutral", 10), ratings=ratings)["verdict"] == "no_pain"
    assert play(("mask", 10), ratings=ratings)["verdict"] == "cannot_tell"


@pytest.mark.parametrize("script", [[("neutral", 2), ("painful", 2), ("neutral", 4)], wincing(3)])
def test_a_rejected_alert_leaves_every_count_and_stays_visible(script):
    seen, bouts = observed(*script), [(0, 8, "Grip", 3)]
    [alert] = assessed(seen).summary["people"][0]["alerts"]

    session = assessed(
        seen, bouts, answers=[{"kind": "pain", "time_s": alert["time_s"], "response": "rejected"}]
    )

    person, row = session.summary["people"][0], overview(session.figures)
    assert (row["pain_episodes"], row["winces"], row["pain_alerts"], row["painful_s"]) == (
        0,
        0,
        0,
        0,
    )
    assert (row["peak_pain_index"], row["tolerated"]) == (None, {"Grip": 3})
    assert (spans(person), person["alerts"][0]["response"]) == ([("neutral", 0, 8)], "rejected")
    assert b"Rejected by the therapist" in session.report([])


@pytest.mark.parametrize("look", ["neutral", "mask", "away"])
def test_pain_that_a_therapist_adds_counts(look):
    session = assessed(observed((look, 10)), [(0, 10, "Grip", 1)], added=[(3, 5)])

    assert (session.summary["verdict"], session.summary["exercises"][0]["pain_episodes"]) == (
        "pain",
        1,
    )
    assert b"Lower the intensity" in session.report([])


def test_a_grimace_is_not_concentration():
    assert patient(("neutral", 3), ("painful", 1))["concentration"] == 0.75


@given(
    st.floats(3, 100),
    st.floats(0.5, 15),
    st.lists(
        st.tuples(st.sampled_from(["away", "glare", "stuck"]), st.floats(-3, 15), st.floats(0, 20)),
        max_size=3,
    ),
)
def test_hiding_pain_gives_no_pain_only_within_the_limit(before_s, pain_s, hidings):
    looks = (
        ["neutral"] * round(10 * before_s) + ["painful"] * round(10 * pain_s) + ["neutral"] * 250
    )
    for look, after_s, seconds in hidings:
        start = round(10 * (before_s + after_s))
        looks[start : start + round(10 * seconds)] = [look] * len(
            looks[start:][: round(10 * seconds)]
        )
    limit_s = min(10, max(2, len(looks) / 100))
    marks = "".join("-" if look in ("neutral", "painful") else "x" for look in looks)

    summary = play(*[(look, 0.1) for look in looks], fps=10)

    if summary["verdict"] == "no_pain":
        assert max(map(len, marks.split("-"))) / 10 <= limit_s + 0.1
        assert "painful" * 2 not in "".join(looks)
