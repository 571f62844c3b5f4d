"""Time is unobserved until it is shown to be calm."""

import numpy as np
import pytest

from miena.evidence.observations import PROBLEM
from tests.assess.test_people import CALM, PAIN, alerts, pushed, scene, track
from tests.scripts import assessed, codes, observed, play


@pytest.mark.parametrize(
    ("fps", "verdict"), [(1, "cannot_tell"), (2, "cannot_tell"), (2.5, "no_pain")]
)
def test_samples_must_follow_sooner_than_pain_hold(analyzer, fps, verdict):
    observations = observed((CALM, 20), fps=fps)

    summary, (readings, _) = assessed(observations).summary, pushed(analyzer, observations)

    assert summary["verdict"] == verdict
    assert ("too few frames" in summary["findings"][0]["text"]) == (verdict == "cannot_tell")
    assert readings[-1].pain_level == ("calm" if verdict == "no_pain" else None)


@pytest.mark.parametrize(
    ("repeats_s", "verdict"), [([0.9] * 12, "cannot_tell"), ([0.5, 1.3, 0.2, 0.9] * 3, "no_pain")]
)
def test_regular_repeats_are_low_frame_rate(repeats_s, verdict):
    script = [part for repeat_s in repeats_s for part in ((CALM, 0.1), ("stuck", repeat_s))]

    assert play(*script, fps=10)["verdict"] == verdict


def test_frozen_face_in_changing_frame_is_unobserved(analyzer):
    observations = observed((CALM, 3), ("stuck", 3), fps=10)
    observations.frames["changed"] = True

    assert assessed(observations).summary["reasons"][0]["cause"] == "frozen"
    assert pushed(analyzer, observations)[0][-1].pain_level is None


@pytest.mark.parametrize(("visible_s", "expected_codes"), [(60, ["unread_after"]), (61.5, [])])
def test_seconds_after_bout_must_be_observed(visible_s, expected_codes):
    summary = play((CALM, visible_s), ("away", 10), bouts=[(0, 60, "Squat", 3)], fps=10)

    assert codes(summary) == codes(summary["exercises"][0]) == expected_codes


@pytest.mark.parametrize("problem", ["blur", "too_small", "mask", "dark"])
@pytest.mark.parametrize(
    ("look", "duration_s", "code"),
    [
        (PAIN, 2, "unreadable_pain"),
        (PAIN, 0.3, "unreadable_pain"),
        ("knitted brows", 2, "discomfort"),
    ],
)
def test_sign_on_unreadable_frames_rules_out_no_pain(problem, look, duration_s, code):
    observations = observed((CALM, 15), (look, duration_s), (CALM, 15), fps=10)
    observations.faces["problem"][150:170] = PROBLEM[problem]

    summary = assessed(observations).summary

    assert (summary["verdict"], codes(summary)) == ("cannot_tell", [code])
    assert assessed(observations, dismissed=[(15, 17)]).summary["verdict"] == "no_pain"


def make_motionless(rows):
    """Return `rows` with live pixels, as a camera gives for a person who lies still."""
    rows["box"][:, 0], rows["changed"] = 300, True
    return rows


@pytest.mark.parametrize(
    ("other", "expected_codes"),
    [
        (track(0, (CALM, 20), x=300), []),
        (track(8, (CALM, 12), x=300), []),
        (track(3, ("mask", 4), x=300), []),
        (track(0, ("mask", 20), x=300), ["rival_unread"]),
        (track(0, (CALM, 20), x=300, side=25), ["rival_unread"]),
        (track(8, ("mask", 12), x=300), ["rival_unread"]),
        (track(0, (CALM, 10), x=300), ["rival_unread"]),
        (track(0, (CALM, 5), ("stuck", 15), x=300), ["rival_unread"]),
        (track(0, (CALM, 9), ("knitted brows", 2), (CALM, 9), x=300), ["other_discomfort"]),
        (make_motionless(track(0, (PAIN, 20))), ["other_person"]),
        (make_motionless(track(0, ("mask", 20))), ["rival_unread"]),
        (make_motionless(track(0, (CALM, 20))), []),
    ],
)
def test_every_face_that_could_be_patient_must_be_calm(other, expected_codes):
    main = track(0, (CALM, 10), ("happy", 2), (CALM, 8), side=400)
    observations = scene(main, other.copy())

    summary = assessed(observations).summary

    assert (summary["patient"], codes(summary)) == (1, expected_codes)
    assert assessed(observations, people=(1,)).summary["verdict"] == "no_pain"


def test_stream_alerts_on_much_smaller_face_that_came_with_patient(analyzer):
    small = track(0, (CALM, 5), (PAIN, 2), (CALM, 3), x=500, side=42)

    readings, _ = pushed(analyzer, scene(track(0, (CALM, 10), side=200), small))

    assert alerts(readings) == [(2, True)]
    assert np.all([reading.pain_level is None for reading in readings[56:70]])
