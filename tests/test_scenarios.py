"""The product's promises, on the benchmarks' cases."""

import pytest

from benchmarks import accuracy, scenarios
from benchmarks.data import adults, crema
from benchmarks.scenes import enlarged, framed

pytestmark = pytest.mark.data


def shares(counts):
    return {title: hits / cases for title, (hits, cases) in counts.items()}


def test_ferplus_accuracy():
    figures = accuracy.expressions("test")

    assert figures["faces"] == 3153
    assert figures["accuracy"] >= 0.87


def test_action_units_and_states():
    figures = accuracy.actions()

    assert figures["mean AUC of the units"] >= 0.97
    assert figures["macro F1 of the states"] >= 0.75


def test_the_london_set():
    counts = accuracy.london_by_group()["all"]

    assert counts["neutral"] >= 0.9 * counts["sitters"]
    assert counts["happy"] >= 0.55 * counts["sitters"]


def test_adult_grimaces_alert():
    assert shares(scenarios.pain())["alert on an adult grimace"] >= 0.8


def test_calm_and_laughing_people_do_not():
    found = shares(scenarios.false_alerts())

    assert found["alert on a clip without pain"] == 0
    assert found["alert on a laughing face"] <= 0.11
    assert found["unreadable seconds of clean clips"] < 0.05


def test_neutral_speech_is_one_neutral_episode():
    [person] = scenarios.summary_of(crema("NEU"))["people"]

    assert [episode["state"] for episode in person["episodes"]] == ["neutral"]


def test_what_cannot_be_seen_is_not_called_painless():
    assert min(shares(scenarios.hidden()).values()) >= 0.85


def test_thirty_seconds_of_grimace_stay_painful():
    rest, grimace = (
        framed(enlarged(adults(state)[n])) for state, n in (("neutral", 0), ("painful", 52))
    )

    summary = scenarios.played((rest, 3, 10), (grimace, 30, 10))

    [person] = summary["people"]
    last = person["episodes"][-1]
    assert (last["state"], last["start_s"], last["end_s"]) == (
        "painful",
        pytest.approx(3, abs=0.2),
        33,
    )
    assert [alert["time_s"] <= 4 for alert in person["alerts"]] == [True]


def test_perclos():
    assert shares(scenarios.perclos())["PERCLOS, eyes shut 3 s of 8"] == pytest.approx(
        3 / 8, abs=0.03
    )


def test_one_weak_side():
    found = shares(scenarios.palsy())

    assert found["drooping face is neutral"] >= 0.95
    for name in ("smile", "grimace"):
        assert found[f"one-sided {name}"] >= 0.8 * found[f"whole {name}"]
        assert (
            found[f"one-sided {name}, with the affected side given"] >= 0.8 * found[f"whole {name}"]
        )


def test_a_rest_photo_brings_out_faint_smiles():
    found = shares(scenarios.rest_photo())

    assert found["smile is happy beside the rest photo"] >= 0.8
    assert found["the same rest, shifted and noisy, is neutral"] >= 0.95


def test_another_sitter_never_enters_the_patients_figures():
    assert shares(scenarios.seat())["patient and other sitter kept apart"] >= 0.9
