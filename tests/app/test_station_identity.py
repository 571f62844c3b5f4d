"""Whom a station watches. The patient is on the left, and a larger therapist on the right."""

import itertools
import json
import time
from contextlib import closing, contextmanager

import numpy as np
import pytest

from benchmarks.data import london
from benchmarks.sitters import SIDE, moved
from miena.app.marks import Mark
from miena.app.station import Saved, Timing
from miena.media.picture import Picture
from miena.record.database import Database
from miena.record.patients import Patient, Patients
from miena.record.sessions import Sessions
from tests.app.test_ward import new_ward
from tests.test_who import HER, HIM, hurt

EMPTY = np.full((SIDE, SIDE, 3), 220, np.uint8)
frame_indices = itertools.count()


@pytest.fixture
def database(tmp_path):
    with closing(Database(tmp_path / "data")) as opened:
        Patients(opened).add(Patient(id="p1"))
        yield opened


@contextmanager
def open_station(database):
    """Yield a new station, or the one that was left running."""
    with new_ward(database) as ward:
        ward.recover()
        with ward.feed(ward.open(Patient(id="p1"), "", None)).turn() as station:
            yield station


def play_frames(station, duration_s, render_frame):
    for _ in range(round(10 * duration_s)):
        image = Picture(render_frame(next(frame_indices) / 10))
        timing = Timing(max(station._last_s, station._start_s) + 0.1, 0)
        station.tell(station.read(image, timing), image, timing)
    return station.status()


def play_scene(station, duration_s, patient=None, therapist=None):
    def render_frame(time_s):
        shift = 4 * np.sin(3 * time_s)
        left = EMPTY if patient is None else moved(patient, shift, scale=0.7)
        return np.hstack([left, EMPTY if therapist is None else moved(therapist, -shift)])

    return play_frames(station, duration_s, render_frame)


def is_patient_framed(status):
    return status["reading"]["box"][0] < SIDE


def stop_session(station, database):
    station.stop()
    return json.loads(Sessions(database).result(1, "summary"))


@pytest.mark.data
def test_framed_face_stays_patient_when_therapist_leans_in(database):
    with open_station(database) as station:
        play_scene(station, 1, london(HER))
        play_scene(station, 1, london(HER), london(HIM))
        station.rest()
        assert play_scene(station, 3.2, london(HER), london(HIM))["phase"] == "ready"
        station.start()
        together = play_scene(station, 1, london(HER), london(HIM))
        alone = play_scene(station, 8, london(HER))
        in_pain = play_scene(station, 1, hurt(HER))
        summary = stop_session(station, database)

    assert is_patient_framed(together)
    assert (together["reading"]["unsure"], alone["reading"]["unsure"]) == (True, False)
    assert [(alert["kind"], alert["unsure"]) for alert in in_pain["alerts"]] == [("pain", False)]
    assert summary["verdict"] == "pain"
    assert Sessions(database).annotations(1).tracks == ()


@pytest.mark.data
def test_guessed_patient_alerts_on_any_face_and_is_never_pain_free(database):
    with open_station(database) as station:
        play_scene(station, 1, london(HER), london(HIM))
        station.start()
        play_scene(station, 3, london(HER), london(HIM))
        status = play_scene(station, 1.5, hurt(HER), london(HIM))
        summary = stop_session(station, database)

    assert not is_patient_framed(status)
    assert [(alert["kind"], alert["unsure"]) for alert in status["alerts"]] == [("pain", True)]
    assert (status["reading"]["pain_level"], summary["verdict"]) == (None, "cannot_tell")


@pytest.mark.data
@pytest.mark.parametrize(
    ("replace", "seen_s", "source"), [(True, 4, "calm seconds"), (False, 7, "rest")]
)
def test_chosen_face_replaces_or_joins_earlier_one_with_its_baseline(
    database, replace, seen_s, source
):
    with open_station(database) as station:
        play_scene(station, 1, therapist=london(HIM))
        station.rest()
        play_scene(station, 3.2, therapist=london(HIM))
        station.start()
        play_scene(station, 3, therapist=london(HIM))
        play_scene(station, 1, london(HER))
        station.adopt(None, replace)
        assert is_patient_framed(play_scene(station, 3, london(HER)))
        summary = stop_session(station, database)

    [person] = [person for person in summary["people"] if person["person"] == summary["patient"]]
    assert person["seen_s"] == pytest.approx(seen_s, abs=0.5)
    assert person["baseline"]["source"] == source


@pytest.mark.data
def test_chosen_face_replaces_one_that_was_in_view_beside_it(database):
    with open_station(database) as station:
        play_scene(station, 1, therapist=london(HIM))
        station.start()
        play_scene(station, 2, london(HER), london(HIM))
        play_scene(station, 2, london(HER))
        station.adopt(None)

    assert Sessions(database).annotations(1).tracks == (2,)


@pytest.mark.data
def test_any_face_alerts_after_restart_until_one_is_chosen(database):
    with open_station(database) as station:
        play_scene(station, 1, london(HER))
        station.start()
        play_scene(station, 2, london(HER))
    with open_station(database) as station:
        calm = play_scene(station, 2, london(HER), london(HIM))
        status = play_scene(station, 1, hurt(HER), london(HIM))
        reading = play_scene(station, 2, london(HER), london(HIM))["reading"]
        station.adopt(min([reading, *reading["others"]], key=lambda face: face["box"][0])["person"])
        chosen = play_scene(station, 1, london(HER), hurt(HIM))
        summary = stop_session(station, database)

    assert calm["reading"]["unsure"]
    assert [(alert["kind"], alert["unsure"]) for alert in status["alerts"]] == [("pain", True)]
    assert is_patient_framed(chosen)
    assert (chosen["reading"]["unsure"], len(chosen["alerts"])) == (False, 1)
    assert summary["verdict"] == "pain"


def test_discomfort_prompts_until_rated_and_new_rest_hides_nothing_earlier(database, portrait):
    def play_pose(pose, duration_s):
        return play_frames(station, duration_s, lambda time_s: portrait.frame(pose, time_s))

    with open_station(database) as station:
        play_pose("rest", 1)
        station.start()
        last_calm_s = play_pose("rest", 3)["reading"]["time_s"]
        prompted = play_pose("frown", 2)
        station.rest()
        assert play_pose("frown", 1)["recording_rest"]
        rested = play_pose("frown", 4)
        station.mark(Mark(prompted["discomfort_s"], None, None, 0))
        rated = station.status()
        [person] = stop_session(station, database)["people"]

    assert (prompted["reading"]["pain_level"], prompted["alerts"]) == ("discomfort", [])
    assert (rested["reading"]["pain_level"], rested["recording_rest"]) == ("calm", False)
    assert (rested["discomfort_s"], rated["discomfort_s"]) == (prompted["discomfort_s"], None)
    assert person["discomfort_spans"][0][0] == pytest.approx(last_calm_s, abs=0.3)
    assert (person["baseline"]["source"], person["verdict"]) == ("rest", "no_pain")


@pytest.mark.parametrize(
    ("wall_s", "seen_monotonic_s", "expected_s"),
    [(20, 480, 20), (-3580, 480, 20), (-3000, 9000, 500), (20, None, 20), (-3580, None, None)],
)
def test_outage_survives_clock_that_was_set_back(monkeypatch, wall_s, seen_monotonic_s, expected_s):
    saved = Saved(key="", camera=None, seen_at=10_000, seen_monotonic_s=seen_monotonic_s)
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: 10_000 + wall_s)
        patch.setattr(time, "monotonic", lambda: 500)

        assert saved.compute_outage_s() == expected_s
