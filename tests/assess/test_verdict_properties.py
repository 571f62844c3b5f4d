"""Three properties of the verdict, over scripted observations and edits.

A result is reassuring where it says "no pain", tolerates an intensity or suggests progress.
"""

from dataclasses import replace

import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st

from miena.assess.suggestion import Attempt, Visit, suggest
from miena.evidence.observations import PROBLEM
from tests.scripts import LOOKS, assessed, observed

FPS, DURATION_S = 10, 24
BOUTS = [(0, 7, "Reach", 1), (7, 14, "Reach", 2), (18, 24, "Reach", 3)]
SIGNS = ["painful", "frowning", "knitted brows"]
CALM_LOOKS = ["happy", "talking"]
LOSSES = ["away", "blur", "stuck"]
VERDICT_RANKS = {"pain": 0, "cannot_tell": 1, "no_pain": 2}
ADVICE_RANKS = {"reduce": 0, "not_enough_seen": 1, "hold": 2, "progress": 3}

# A first frame's index, and a number of frames.
frame_ranges = st.tuples(st.integers(0, FPS * DURATION_S - 1), st.sampled_from([1, 3, 8, 15, 40]))
scripts = st.lists(
    st.tuples(st.sampled_from(SIGNS + CALM_LOOKS + LOSSES), frame_ranges), max_size=4
)
more_examples = settings(max_examples=150)


def make_script(changes):
    looks = np.full(FPS * DURATION_S, "neutral", object)
    for look, (start, count) in changes:
        looks[start : start + count] = look
    return [(look, 1 / FPS) for look in looks]


def make_observations(changes, other_changes=None):
    other = () if other_changes is None else make_script(other_changes)
    return observed(*make_script(changes), fps=FPS, beside=other)


def rank_results(observations, **annotations):
    """Return the ranks of the verdicts, the tolerated intensity and the suggestion."""
    summary = assessed(observations, BOUTS, **annotations).figures
    attempts = [
        Attempt(exercise=level.exercise, intensity=level.intensity, verdict=level.verdict)
        for level in summary.exercises
    ]
    calm_attempts = [attempt.model_copy(update={"verdict": "no_pain"}) for attempt in attempts]
    visits = [Visit(1, "", calm_attempts), Visit(2, "", attempts, summary.verdict)]
    return np.array(
        [
            *(VERDICT_RANKS[entry.verdict] for entry in (summary, *summary.exercises)),
            summary.highest_pain_free_intensity["Reach"] or 0,
            ADVICE_RANKS[suggest("Reach", visits).advice],
        ]
    )


def assert_not_more_reassuring(after, before):
    """With less evidence, or another patient, "pain" may become "cannot tell", but no more."""
    assert (after <= np.maximum(before, [1, 1, 1, 1, 0, 1])).all()


def test_calm_script_is_fully_reassuring():
    assert rank_results(make_observations([])).tolist() == [2, 2, 2, 2, 3, 3]


@more_examples
@given(scripts, st.sampled_from(["painful", "frowning"]), frame_ranges)
def test_added_sign_of_pain_never_reassures(changes, look, frame_range):
    observations = make_observations(changes)
    before = rank_results(observations)
    start, count = frame_range
    is_selected = np.isin(observations.faces["frame"], range(start, start + count))
    observations.faces["logits"][is_selected] = LOOKS[look]

    assert_not_more_reassuring(rank_results(observations), before)


@more_examples
@example([("painful", (30, 15))], [(42, 68)])
@example([("painful", (37, 40))], [(37, 40)])
@given(scripts, st.lists(frame_ranges, min_size=1, max_size=3))
def test_marked_pain_never_reassures(changes, frame_ranges):
    observations = make_observations(changes)
    added = [(start / FPS, (start + count) / FPS) for start, count in frame_ranges]

    after = rank_results(observations, added=added)

    assert (after <= rank_results(observations, added=added[:-1])).all()
    for rank, (start_s, end_s, *_) in zip(after[1:], BOUTS, strict=False):
        overlap_s = max(min(end_s, mark[1]) - max(start_s, mark[0]) for mark in added)
        assert overlap_s < 0.6 or rank == VERDICT_RANKS["pain"]


@more_examples
@example([("painful", (70, 3))], [], True)
@given(scripts, scripts, st.booleans())
def test_another_face_never_reassures(changes, other_changes, is_larger):
    both = make_observations(changes, other_changes)
    if is_larger:
        both.faces["box"][both.faces["track"] == 2, 2:] = 290

    assert_not_more_reassuring(rank_results(both), rank_results(make_observations(changes)))


@more_examples
@given(scripts, st.lists(frame_ranges, min_size=1, max_size=3))
def test_removing_frames_without_signs_never_reassures(changes, frame_ranges):
    observations = make_observations(changes)
    looks = [look for look, _ in make_script(changes)]
    indices = {index for start, count in frame_ranges for index in range(start, start + count)}
    removed = [index for index, look in enumerate(looks) if index in indices and look not in SIGNS]
    frames, faces = observations.frames, observations.faces
    fewer = replace(
        observations,
        frames=frames[~np.isin(frames["number"], removed)],
        faces=faces[~np.isin(faces["frame"], removed)],
    )

    assert_not_more_reassuring(rank_results(fewer), rank_results(observations))


@more_examples
@given(scripts, frame_ranges, st.sampled_from(["blur", "too_small", "covered", "turned"]))
def test_unreadable_frames_never_reassure(changes, frame_range, problem):
    observations = make_observations(changes)
    before = rank_results(observations)
    start, count = frame_range
    is_selected = np.isin(observations.faces["frame"], range(start, start + count))
    observations.faces["problem"][is_selected & (observations.faces["problem"] == 0)] = PROBLEM[
        problem
    ]

    assert_not_more_reassuring(rank_results(observations), before)


@given(
    st.lists(st.tuples(st.just("painful"), frame_ranges), min_size=2, max_size=8),
    st.sampled_from(["confirmed", "rejected"]),
    st.integers(0, 7),
)
def test_response_changes_one_alert_of_one_person(changes, response, index):
    changes = [("painful", (100, 10)), *changes]
    observations = make_observations(changes, changes)
    patient, other = assessed(observations, people=(1,)).figures.people
    alert = patient.alerts[index % len(patient.alerts)]
    answer = {"kind": alert.kind, "time_s": alert.time_s, "response": response}

    answered = assessed(observations, people=(1,), answers=[answer])
    swapped = answered.saying(answered.annotations.changed(people=(2,)))

    for session in answered, swapped:
        new_patient, new_other = session.figures.people
        assert new_patient.alerts == [
            entry.model_copy(update={"response": response}) if entry is alert else entry
            for entry in patient.alerts
        ]
        assert (new_other.alerts, new_other.episodes) == (other.alerts, other.episodes)
    assert [
        reason for reason in patient.reasons if not alert.onset_s <= reason.start_s <= alert.end_s
    ] == [
        reason
        for reason in answered.figures.reasons
        if not alert.onset_s <= reason.start_s <= alert.end_s
    ]
