"""A user's model whose classes mean pain."""

from dataclasses import replace

import pytest

from miena.assess.session import assess
from miena.assess.settings import Settings
from miena.evidence.annotations import Annotations
from miena.expression.card import ModelCard
from miena.expression.logits import EXPRESSION
from tests.scripts import MODEL, assessed, observed


def pain_of(*classes, **recipe):
    about = {"name": "", "version": "", "parameters": 1, "precision": "int8", "size_px": 48}
    return ModelCard(
        **about, labels={"expression": classes}, data="", licence="", recipe=recipe
    ).pain


@pytest.mark.parametrize(
    "calm", ["no pain", "No_Pain", "nopain", "pain-free", "painless", "not painful", "pain 0"]
)
def test_the_card_infers_pain_from_plain_names(calm):
    assert pain_of(calm, "Pain", "severe_pain", "fake pain") == ("Pain", "severe_pain")


def test_the_card_takes_what_training_was_told_and_guesses_nothing():
    assert pain_of("calm", "ouch") == pain_of("mild pain", "severe pain") == ()
    assert pain_of("pain", "ouch", pain=["ouch"]) == ("ouch",)


def with_model(observations, **changes):
    recording = observations.recording.model_copy(
        update={"model": MODEL.model_copy(update=changes)}
    )
    return replace(observations, recording=recording)


@pytest.mark.parametrize(("threshold", "onsets"), [(0.5, [5]), (0.8, [])])
def test_its_classes_alone_decide_the_alerts(threshold, onsets):
    seen = observed(("neutral", 3), ("agony", 2), ("laughing", 2), ("neutral", 2), fps=10)
    seen.faces["logits"][50:70, EXPRESSION.start + 5 : EXPRESSION.start + 7] = 2  # 71% together
    settings = Settings(own_model_pain_probability=threshold)

    summary, _ = assess(with_model(seen, pain=("disgust", "fear")), Annotations(), settings)

    assert [alert.onset_s for alert in summary.own.alerts] == onsets


def test_a_model_without_one_says_what_decides():
    summary = assessed(with_model(observed(("neutral", 3)), borrows_pain=True)).summary

    assert "the built-in model decides pain" in summary["warnings"][0]


def test_a_stricter_probability_holds_for_every_face():
    seen = observed(("neutral", 3), ("neutral", 2), fps=10)
    seen.faces["logits"][30:, 0] = 0.5  # 62%, without the brows and eyes.

    assert [
        assess(seen, Annotations(), Settings(pain_probability=each)).summary.verdict
        for each in (0.5, 0.7)
    ] == ["pain", "cannot_tell"]
