"""The three pain levels, on scripted outputs."""

from dataclasses import replace

import numpy as np
import pytest

from miena.assess.settings import Settings
from miena.evidence.observations import SIDE_STEP
from miena.expression.labels import SIDES
from miena.expression.logits import EXPRESSION
from tests.assess.test_people import pushed
from tests.scripts import LOOKS, MODEL, assessed, codes, kinds, observed, patient, play

CALM = ("neutral", 3)


def list_levels(rows):
    return list(dict.fromkeys(row["pain_level"] for row in rows))


@pytest.mark.parametrize("fps", [5, 30])
@pytest.mark.parametrize(
    ("look", "duration_s", "verdict", "reason_codes"),
    [
        ("frowning", 0.8, "pain", ["episode"]),
        ("frowning", 0.25, "cannot_tell", ["wince"]),
        ("faint frown", 1.6, "pain", ["episode"]),
        ("faint frown", 0.6, "no_pain", []),
        ("knitted brows", 1.6, "cannot_tell", ["discomfort"]),
        ("knitted brows", 0.6, "no_pain", []),
        ("stretched lips", 1.6, "cannot_tell", ["discomfort"]),
        ("happy", 3, "no_pain", []),
        ("screaming", 3, "pain", ["episode"]),
    ],
)
def test_level_follows_index_and_duration(fps, look, duration_s, verdict, reason_codes):
    summary = play(CALM, (look, duration_s), CALM, fps=fps)

    assert (summary["verdict"], codes(summary)) == (verdict, reason_codes)


def test_frown_is_pain_before_and_after_baseline():
    assert (
        play(("frowning", 3), CALM)["verdict"] == play(CALM, ("frowning", 3))["verdict"] == "pain"
    )


def test_frown_without_any_baseline_is_discomfort():
    assert codes(play(("frowning", 5))) == ["discomfort"]


def test_brows_knitted_at_rest_are_calm():
    assert play(("knitted brows", 10))["verdict"] == "no_pain"


def test_discomfort_raises_no_alert_and_is_drawn(analyzer):
    observations = observed(CALM, ("knitted brows", 2), CALM, ("away", 1), fps=10)

    session, (readings, _) = assessed(observations), pushed(analyzer, observations)

    person = session.summary["people"][0]
    assert (person["alerts"], person["discomfort_spans"]) == (
        [],
        [[3, pytest.approx(4.9, abs=0.01)]],
    )
    assert person["seconds_by_pain_level"] == {"calm": 6, "discomfort": 2, "pain": 0}
    assert list_levels(session.frames) == ["calm", "discomfort", None]
    assert [readings[index].pain_level for index in (35, 45, 70, 85)] == [
        "calm",
        "discomfort",
        "calm",
        None,
    ]
    assert not any(reading.alerts for reading in readings)
    assert b"<title>Discomfort, 0:03" in session.report([])


@pytest.mark.parametrize(
    ("rating_s", "verdict"),
    [(2, "cannot_tell"), (6, "no_pain"), (9, "no_pain"), (11, "cannot_tell")],
)
def test_zero_rating_settles_only_earlier_discomfort_of_its_bout(rating_s, verdict):
    bouts = [(0, 8, "Reach", 1), (10, 15, "Reach", 2)]
    ratings = [{"time_s": rating_s, "rating": 0}]

    summary = play(CALM, ("knitted brows", 2), ("neutral", 10), bouts=bouts, ratings=ratings)

    assert [level["verdict"] for level in summary["exercises"]] == [verdict, "no_pain"]
    assert summary["verdict"] == verdict


def test_discomfort_across_bouts_needs_rating_for_each():
    bouts = [(0, 6, "Reach", 1), (6, 12, "Reach", 2)]
    ratings = [{"time_s": 5.5, "rating": 0}]

    summary = play(CALM, ("knitted brows", 6), CALM, bouts=bouts, ratings=ratings)

    assert [level["verdict"] for level in summary["exercises"]] == ["no_pain", "cannot_tell"]


@pytest.mark.parametrize(("duration_s", "verdict"), [(2, "pain"), (0.3, "cannot_tell")])
def test_zero_rating_never_overrules_pain_level(duration_s, verdict):
    ratings = [{"time_s": 6, "rating": 0}]

    assert play(CALM, ("frowning", duration_s), CALM, ratings=ratings)["verdict"] == verdict


def test_therapist_settles_discomfort_either_way():
    script = CALM, ("knitted brows", 2), CALM

    assert play(*script, dismissed=[(3, 5)])["verdict"] == "no_pain"
    assert play(*script, added=[(3, 5)])["verdict"] == "pain"


def test_short_dismissal_does_not_settle_long_discomfort():
    assert codes(play(CALM, ("knitted brows", 20), CALM, dismissed=[(12, 14)])) == ["discomfort"]


def test_rejected_episode_includes_its_rise_and_fall():
    script = CALM, ("knitted brows", 0.5), ("painful", 2), ("knitted brows", 0.5), CALM
    answers = [{"kind": "pain", "time_s": 4, "response": "rejected"}]

    assert play(*script, answers=answers)["verdict"] == "no_pain"


@pytest.mark.parametrize(
    ("look", "verdict"), [("yawning", "no_pain"), ("strong yawn", "cannot_tell")]
)
def test_yawn_is_counted_and_raises_no_pain_alert(look, verdict):
    person = patient(CALM, (look, 3), CALM)

    assert (person["yawns"], kinds(person), person["verdict"]) == (1, [], verdict)


@pytest.mark.parametrize("look", ["frowning", "knitted brows"])
def test_own_pain_model_overrules_pain_index(look):
    observations = observed(CALM, (look, 3), CALM)
    observations.faces["logits"][:, EXPRESSION.start + 5] = -8
    model = MODEL.model_copy(update={"pain": ("disgust",)})
    recording = observations.recording.model_copy(update={"model": model})

    assert assessed(replace(observations, recording=recording)).summary["verdict"] == "no_pain"


def test_stricter_pain_index_leaves_discomfort():
    assert codes(play(CALM, ("frowning", 2), CALM, settings=Settings(pain_index=8))) == [
        "discomfort"
    ]


def observe_one_sided(look, moving_side):
    observations = observed(CALM, ("neutral", 2), CALM, fps=10)
    observations.faces["logits"][30:50, 0] = -4  # The trace that half an expression leaves.
    offsets = (np.array(LOOKS[look]) - observations.faces["logits"][30]) / SIDE_STEP
    observations.faces["sides"][30:50, 1 - SIDES.index(moving_side)] = offsets.round()
    return observations


@pytest.mark.parametrize("affected_side", [None, "left", "right"])
def test_one_sided_grimace_is_pain_whichever_side_is_affected(affected_side):
    summary = assessed(observe_one_sided("painful", "left"), affected_side=affected_side).summary

    assert summary["verdict"] == "pain"
    assert ("mirror image" in str(summary["warnings"])) == (affected_side == "left")


@pytest.mark.parametrize("affected_side", [None, "left"])
def test_one_sided_frown_is_discomfort(affected_side):
    summary = assessed(observe_one_sided("frowning", "left"), affected_side=affected_side).summary

    assert codes(summary) == ["discomfort"]
