from unittest.mock import patch

import numpy as np
import pytest

from miena.assess import rules
from miena.errors import UsageError
from miena.evidence.annotations import Annotations
from miena.evidence.observations import PAIR, Chunk, Observations
from miena.media.frames import Frame
from tests.scripts import assessed, codes, face, observed

FPS = 10
ALIKE, UNSURE, UNLIKE = 0.1, 0.45, 0.9
CALM, PAIN = "neutral", "painful"


def track(start_s, *script, x=0, side=100, sways=True):
    looks = [look for look, seconds in script for _ in range(round(seconds * FPS))]
    rows = np.concatenate([face(look) for look in looks])
    rows["frame"] = round(start_s * FPS) + np.arange(len(rows))
    rows["box"], rows["side_px"] = (x, 0, side, side), side
    rows["changed"] &= sways
    rows["box"][:, 0] += rows["frame"] // 5 % 2 * 4 * sways
    return rows


def scene(*tracks, pairs=()):
    """Tracks are numbered from 1, and `pairs` are (track, earlier track, distance)."""
    for number, rows in enumerate(tracks, 1):
        rows["track"] = number
    faces = np.concatenate(tracks)
    faces = faces[faces["frame"].argsort(stable=True)]
    empty = observed(("away", (faces["frame"][-1] + 1) / FPS), fps=FPS)
    return Observations(empty.recording, empty.frames, faces, np.array(list(pairs), PAIR))


def returning(distance, *script, x=0):
    """Calm for 6 s, away for 1 s, and then a face."""
    pairs = [] if distance is None else [(2, 1, distance)]
    return scene(track(0, (CALM, 6)), track(7, *script, x=x), pairs=pairs)


def tracks(summary):
    return [person["tracks"] for person in summary["people"]]


def pushed(analyzer, seen, said=lambda time_s: None):
    """The readings, and the session. A pair arrives with its later track's first face."""
    readings = []
    with patch("miena.app.live.Observer") as observer, analyzer.live() as live:
        for number, time_s, _ in seen.frames.tolist():
            frames, faces, _ = seen.between(number, number + 1)
            new = [n for n in faces["track"] if n not in live.cast.people]
            pairs = seen.pairs[np.isin(seen.pairs["track"], new)]
            observer().read.return_value = Chunk(frames.copy(), faces, pairs)
            if annotations := said(time_s):
                live.annotate(annotations)
            readings.append(live.read(Frame(number, time_s, None)))
    return readings, live


def alerts(readings):
    return [(alert.person, alert.unsure) for reading in readings for alert in reading.alerts]


def test_45_exits_leave_one_person_with_every_episode():
    parts = [track(3 * n, (CALM, 1), (PAIN if n % 3 == 0 else CALM, 1)) for n in range(45)]

    summary = assessed(scene(*parts, pairs=[(n + 1, n, ALIKE) for n in range(1, 45)])).summary

    [person] = summary["people"]
    assert person["pain_episodes"] == 15
    assert not any(episode["unsure"] for episode in person["episodes"])


@pytest.mark.parametrize(
    ("distance", "x", "people"),
    [(0.53, 0, [[1, 2]]), (0.53, 400, [[1], [2]]), (UNLIKE, 0, [[1], [2]]), (None, 400, [[1, 2]])],
)
def test_it_takes_more_to_be_a_stranger_where_the_patient_left(distance, x, people):
    assert tracks(assessed(returning(distance, (CALM, 3), x=x)).summary) == people


@pytest.mark.parametrize("distance", [UNSURE, None])
def test_pain_on_an_unsure_face_alerts_with_the_doubt(analyzer, distance):
    seen = returning(distance, (PAIN, 2))

    session, (readings, _) = assessed(seen), pushed(analyzer, seen)

    [alert] = session.summary["people"][0]["alerts"]
    assert (session.summary["verdict"], alert["unsure"]) == ("pain", True)
    assert "not certain" in alert["message"]
    assert "may not be the patient's" in session.summary["findings"][0]["text"]
    assert alert["message"] in [each.message for r in readings for each in r.alerts]
    assert b"not certain that this face" in session.report([])


def test_calm_on_an_unsure_face_counts_only_once_it_is_vouched_for():
    seen, bouts = returning(UNSURE, (CALM, 6)), [(0, 6, "Reach", 1), (7, 13, "Reach", 2)]

    summary = assessed(seen, bouts).summary

    assert [level["verdict"] for level in summary["exercises"]] == ["no_pain", "cannot_tell"]
    assert "unsure" in codes(summary)
    assert summary["warnings"][0].endswith("miena reassess FOLDER --person 1 --person 2")
    assert assessed(seen, bouts, people=(1,)).summary["verdict"] == "cannot_tell"
    assert assessed(seen, bouts, people=(1, 2)).summary["verdict"] == "no_pain"


@pytest.mark.parametrize("rest", [None, (7, 10)])
def test_an_unsure_face_is_never_the_baseline(rest):
    seen = scene(track(0, ("happy", 6)), track(7, (CALM, 3)), pairs=[(2, 1, UNSURE)])

    assert assessed(seen, rest=rest).summary["people"][0]["baseline"] is None


def test_a_grimace_at_the_start_does_not_put_the_rest_in_doubt():
    summary = assessed(scene(track(0, (PAIN, 1)), track(1, (CALM, 9)))).summary

    assert [each["unsure"] for each in summary["people"][0]["episodes"]] == [True, False]


def test_a_blend_of_two_faces_does_not_join_them():
    parts = track(0, (CALM, 6)), track(6, (CALM, 0.3)), track(6.3, (CALM, 3))
    pairs = [(2, 1, 0.2), (3, 2, 0.25), (3, 1, UNLIKE)]

    assert tracks(assessed(scene(*parts, pairs=pairs)).summary) == [[1, 2], [3]]


def test_twins_in_view_together_are_two_people():
    seen = scene(track(0, (CALM, 4)), track(1, (CALM, 5), x=300), pairs=[(2, 1, 0)])

    assert tracks(assessed(seen).summary) == [[1], [2]]
    with pytest.raises(UsageError, match=r"together at 1\.0 s"):
        assessed(seen, people=(1, 2))


@pytest.mark.parametrize("shows", [CALM, PAIN])
def test_a_poster_is_neither_the_patient_nor_in_pain(analyzer, shows):
    seen = scene(track(0, (shows, 8), side=200, sways=False), track(0, (CALM, 8), x=300))

    summary = assessed(seen).summary

    assert (summary["patient"], summary["verdict"], summary["warnings"]) == (2, "no_pain", [])
    assert pushed(analyzer, seen)[0][-1].patient.person == 2


def test_pain_alerts_live_before_a_poster_is_known_for_one(analyzer):
    seen = scene(track(0, (CALM, 8), side=200, sways=False), track(5, (PAIN, 1), (CALM, 2), x=300))

    assert alerts(pushed(analyzer, seen)[0]) == [(2, True)]


def test_a_poster_before_a_shaking_camera_is_only_a_candidate():
    patient = track(0, (CALM, 20), ("happy", 2), (CALM, 8), x=300)

    summary = assessed(scene(track(0, (CALM, 30), side=200), patient)).summary

    assert summary["patient"] == 2
    assert [(note["code"], note["person"]) for note in summary["notes"]] == [("close_choice", 1)]


def test_one_who_lies_still_but_grimaces_is_no_poster():
    lying = track(0, (CALM, 60), (PAIN, 1), side=200, sways=False)

    assert assessed(scene(lying, track(0, (CALM, 61), x=300))).summary["patient"] == 1


def test_presence_counts_for_more_than_size():
    seen = scene(track(0, (CALM, 20)), track(5, (CALM, 6), x=300, side=350))

    summary = assessed(seen).summary

    assert (summary["patient"], summary["warnings"]) == (1, [])


def test_a_close_choice_opens_the_report_until_it_is_settled(analyzer):
    seen = scene(track(0, (CALM, 6), side=130), track(0, (CALM, 3), (PAIN, 3), x=300))

    page = assessed(seen).report([]).decode()

    top = page[: page.index('<ul class="findings">')]
    assert "not certain who the patient is" in top
    assert "miena reassess FOLDER --person 2" in top
    assert b"not certain" not in assessed(seen, people=(2,)).report([])
    assert alerts(pushed(analyzer, seen)[0]) == [(2, True)]


def test_a_face_that_is_never_read_is_no_person_unless_it_may_be_the_patient():
    def beside(seconds):
        seen = scene(track(0, (CALM, 9)), track(0, ("dark", seconds), x=300))
        summary = assessed(seen).summary
        return tracks(summary), summary["patient"], codes(summary)

    assert beside(3) == ([[1]], 1, [])
    assert beside(9) == ([[1], [2]], 1, ["rival_unread"])


def test_a_stream_holds_its_patient_against_a_larger_face(analyzer):
    visitor = track(2, (CALM, 5), (PAIN, 2), (CALM, 6), x=300, side=250)
    seen = scene(track(0, (CALM, 6)), visitor, track(10, (PAIN, 2)), pairs=[(3, 1, ALIKE)])

    readings, _ = pushed(analyzer, seen)

    assert {reading.patient.person for reading in readings if reading.patient} == {1}
    assert alerts(readings) == [(1, False)]


def test_live_pain_is_not_lost_when_the_first_face_only_set_the_camera_up(analyzer):
    seen = scene(track(0, (CALM, 2)), track(3, (CALM, 10), (PAIN, 2)), pairs=[(2, 1, UNLIKE)])

    readings, live = pushed(analyzer, seen)

    assert alerts(readings) == [(2, True)]
    assert live.session.summary["patient"] == 2


def test_a_live_choice_of_face_takes_effect_and_can_be_taken_back(analyzer):
    seen = scene(track(0, (CALM, 6)), track(0, (CALM, 6), x=300))
    choices = {
        0: Annotations(tracks=(1,)),
        2: Annotations(tracks=(2,)),
        4: Annotations(tracks=(1,)),
    }

    readings, _ = pushed(analyzer, seen, choices.get)

    assert [reading.patient.person for reading in readings] == [1] * 20 + [2] * 20 + [1] * 20


def test_vouching_for_an_unsure_face_live_keeps_its_number(analyzer):
    choices = {9: Annotations(tracks=(2,))}

    readings, _ = pushed(analyzer, returning(UNSURE, (CALM, 4)), choices.get)

    assert [(r.patient.person, r.patient.unsure) for r in readings[70:]] == (
        [(1, True)] * 20 + [(1, False)] * 20
    )


def test_a_patient_who_was_named_before_the_recording_began_is_known_by_their_look():
    seen = scene(track(0, (CALM, 5), x=300), track(1, (CALM, 4)), pairs=[(2, 9, ALIKE)])

    summary = assessed(seen, tracks=(9,)).summary

    assert summary["people"][summary["patient"] - 1]["tracks"] == [2, 9]


def test_an_endless_stream_keeps_few_tracks_and_its_patient(analyzer, monkeypatch):
    monkeypatch.setattr(rules, "LIVE_TRACKS", 5)
    parts = [track(0, (CALM, 2)), *(track(n, (CALM, 0.5)) for n in range(2, 22))]

    readings, live = pushed(analyzer, scene(*parts, pairs=[(n, 1, ALIKE) for n in range(2, 22)]))

    assert len(live.cast.people) <= 6
    assert (readings[-1].patient.person, readings[-1].patient.unsure) == (1, False)
