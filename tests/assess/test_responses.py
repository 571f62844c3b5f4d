"""A correction never hides pain."""

import pytest

import miena
from tests.scripts import assessed, codes, observed, play

BOUTS = [(0, 6, "Reach", 1), (6, 12, "Reach", 2)]
GRIMACE = [("neutral", 3), ("painful", 1.5), ("neutral", 7.5)]
WINCE = [("neutral", 3), ("painful", 0.3), ("neutral", 8.7)]


def make_answer(alert, response):
    return {"kind": alert["kind"], "time_s": alert["time_s"], "response": response}


@pytest.mark.parametrize(
    ("script", "added", "expected"),
    [
        (GRIMACE, [(4.2, 11)], [(3, 4.5, False), (4.5, 11, True)]),
        ([("neutral", 12)], [(2, 5), (4.5, 11)], [(2, 11, True)]),
        (GRIMACE, [(1, 11)], [(1, 3, True), (3, 4.5, False), (4.5, 11, True)]),
    ],
)
def test_marked_pain_is_kept_where_it_overlaps_other_pain(script, added, expected):
    summary = play(*script, bouts=BOUTS, added=added)

    episodes = [entry for entry in summary["people"][0]["episodes"] if entry["state"] == "painful"]
    assert [(e["start_s"], e["end_s"], e.get("added", False)) for e in episodes] == expected
    assert [level["verdict"] for level in summary["exercises"]] == ["pain", "pain"]
    assert summary["highest_pain_free_intensity"] == {"Reach": None}


def test_marked_pain_has_no_grade_and_is_drawn_as_therapists():
    session = assessed(observed(("neutral", 12)), BOUTS, added=[(2, 5)])

    person, report = session.summary["people"][0], session.report([]).decode()
    assert (person["peak_pain_index"], person["pain_grade"]) == (None, None)
    assert [entry["grade"] for entry in person["episodes"] if entry.get("added")] == [None]
    assert "The therapist marked 1 episode of pain" in session.summary["findings"][0]["text"]
    assert "<title>Therapist&#39;s mark, 0:02" in report
    assert "of 16" not in report


@pytest.mark.parametrize("gap_s", [0.2, 0.25])
def test_rejecting_winces_leaves_confirmed_episode(gap_s):
    winces = [("neutral", 3), ("painful", 0.27)] * 2 + [("neutral", 3), ("painful", 0.21)]
    observations = observed(*winces, ("neutral", gap_s), ("painful", 3), ("neutral", 3))
    series, episode = assessed(observations).summary["people"][0]["alerts"]
    answers = [make_answer(episode, "confirmed"), make_answer(series, "rejected")]

    summary = assessed(observations, answers=answers).summary

    responses = [alert["response"] for alert in summary["people"][0]["alerts"]]
    assert (responses, summary["verdict"]) == (["rejected", "confirmed"], "pain")


def test_confirmation_outranks_rejection_within_merged_episode():
    answers = [
        {"kind": "pain", "time_s": time_s, "response": response}
        for time_s, response in ((3.8, "confirmed"), (4.3, "rejected"))
    ]

    assert play(*GRIMACE, answers=answers)["verdict"] == "pain"


@pytest.mark.parametrize(
    ("script", "response", "code"),
    [
        (
            GRIMACE,
            {"answers": [{"kind": "pain", "time_s": 3.4, "response": "rejected"}]},
            "episode",
        ),
        (WINCE, {"dismissed": [(3, 3.3)]}, "wince"),
    ],
)
@pytest.mark.parametrize("has_tracks", [True, False])
def test_response_stays_with_its_person(tmp_path, script, response, code, has_tracks):
    session = assessed(observed(*script, beside=script), **response)
    if not has_tracks:  # As release 0.1.0 or a text editor writes it.
        session.annotations = session.annotations.model_validate(response)
    session.save(tmp_path)

    other = miena.reassess(tmp_path, person=2)
    other.save(tmp_path)

    assert codes(other.summary) == [code]
    assert miena.reassess(tmp_path, person=1).summary["verdict"] == "no_pain"
