import pytest

from miena.tables.exercises import Bout, ranked
from tests.scripts import codes, play


def test_the_highest_intensity_without_pain_needs_enough_readable_time():
    bouts = [Bout(5 * n, 5 * n + 5, "Reach", level) for n, level in enumerate((2, 10, 20, 30))]
    summary = play(
        ("neutral", 10), ("glare", 4), ("neutral", 3), ("painful", 2), ("neutral", 1), bouts=bouts
    )

    assert [row["pain_free"] for row in summary["exercises"]] == [True, True, None, False]
    assert [row["readable_s"] for row in summary["exercises"]] == pytest.approx([5, 5, 1, 5])
    assert summary["highest_pain_free_intensity"] == {"Reach": 10}
    [alert] = summary["people"][0]["alerts"]
    assert (alert["exercise"], alert["intensity"]) == ("Reach", 30)


def test_one_painful_bout_taints_its_intensity():
    bouts = [Bout(0, 4, "Grip", 1), Bout(4, 8, "Grip", 1)]
    summary = play(("neutral", 5), ("painful", 3), bouts=bouts)

    [row] = summary["exercises"]
    assert (row["duration_s"], row["pain_free"], row["pain_episodes"]) == (8, False, 1)
    assert summary["highest_pain_free_intensity"] == {"Grip": None}


def test_an_exercise_beyond_the_recording_is_not_pain_free():
    summary = play(("neutral", 5), bouts=[Bout(2, 60, "Walk", 1), Bout(60, 90, "Walk", 2)])

    assert [row["pain_free"] for row in summary["exercises"]] == [None, None]
    assert any("--offset" in warning for warning in summary["warnings"])


@pytest.mark.parametrize(
    ("levels", "expected"),
    [
        ({10, 9, 2.5}, [2.5, 9, 10]),
        ({"10 kg", "9kg"}, ["9kg", "10 kg"]),
        ({"high", "low", "medium"}, ["low", "medium", "high"]),
        ({"500 g", "2 kg", "3 lbs"}, ["500 g", "3 lbs", "2 kg"]),
        ({"2 kg", "40 W"}, None),
        ({"red band", "blue band"}, None),
    ],
)
def test_intensities_are_ranked_only_on_one_scale(levels, expected):
    assert ranked(levels) == expected


HEAVY_THEN_LIGHT = [(0, 4, "Arm raise", 5), (4, 9, "Wrist turn", 1)]


def verdicts(summary):
    return [level["verdict"] for level in summary["exercises"]]


@pytest.mark.parametrize(
    ("levels", "highest"),
    [((1, 2, 3), 1), ((3, 2, 4), None), (("500 g", "1 kg", "2 kg"), "500 g"), ((2, None, 3), None)],
)
def test_no_intensity_is_tolerated_above_one_that_hurt(levels, highest):
    bouts = [
        (5 * n, 5 * n + 5, name, at) for n, (name, at) in enumerate(zip("PpP", levels, strict=True))
    ]
    summary = play(("neutral", 7), ("painful", 1), ("neutral", 7), bouts=bouts)

    assert summary["highest_pain_free_intensity"] == {"P": highest}
    assert summary["not_tolerated"] == ([] if highest else ["P"])


def test_one_load_in_two_units_is_one_level():
    summary = play(("neutral", 8), bouts=[(0, 4, "Press", "1 kg"), (4, 8, "press", "1000 g")])

    assert [level["bouts"] for level in summary["exercises"]] == [[[0, 4], [4, 8]]]


@pytest.mark.parametrize(
    ("onset_s", "second_starts_s", "expected"),
    [
        (4.2, 4, ["cannot_tell", "pain"]),
        (5.2, 4, ["no_pain", "pain"]),
        (6.5, 9, ["pain", "no_pain"]),
        (7.5, 9, ["no_pain", "no_pain"]),
        (9.2, 9, ["no_pain", "pain"]),
    ],
)
def test_pain_near_the_end_of_a_bout(onset_s, second_starts_s, expected):
    bouts = [(0, 4, "Arm raise", 5), (second_starts_s, 14, "Wrist turn", 1)]
    summary = play(("neutral", onset_s), ("painful", 1), ("neutral", 13 - onset_s), bouts=bouts)

    assert (verdicts(summary), summary["verdict"]) == (expected, "pain")


def test_pain_that_fades_in_the_next_bout_leaves_it_its_own_peak():
    script = ("neutral", 2.5), ("agony", 1.2), ("painful", 2.3), ("neutral", 3)
    summary = play(*script, bouts=HEAVY_THEN_LIGHT)
    heavy, light = summary["exercises"]

    assert (heavy["pain_episodes"], light["pain_episodes"], codes(light)) == (1, 0, ["carried"])
    assert [heavy["peak_pain_index"], light["peak_pain_index"]] == [
        max(row["pain_index"] for row in summary["frames"][start:end])
        for start, end in ((0, 120), (120, 270))
    ]
    assert heavy["peak_pain_index"] > 15 > 9 > light["peak_pain_index"]


def test_a_rating_after_a_bout_is_that_bouts():
    bouts = [(0, 4, "Grip", 1), (20, 24, "Grip", 2)]
    summary = play(("neutral", 24), bouts=bouts, ratings=[{"time_s": 12, "rating": 3}])

    assert verdicts(summary) == ["pain", "no_pain"]
    assert summary["highest_pain_free_intensity"] == {"Grip": None}
