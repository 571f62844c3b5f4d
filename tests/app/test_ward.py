"""Stations without a server. Frames go straight to the station, so their times are exact."""

import time
from contextlib import closing

import pytest

import miena
from miena.app import feed, journal, ward
from miena.app.marks import Mark, marked
from miena.app.station import Timing
from miena.errors import UsageError
from miena.evidence.annotations import Annotations
from miena.media.picture import Picture
from miena.record.database import Database
from miena.record.patients import Patient, Patients
from miena.record.sessions import Sessions


@pytest.fixture
def database(tmp_path):
    with closing(Database(tmp_path / "data")) as opened:
        yield opened


def new_ward(database):
    return closing(ward.Ward(database, lambda _: miena.Analyzer()))


def play(station, rgb, count, step_s=0.1):
    for _ in range(count):
        timing = Timing(max(station._last_s, station._start_s) + step_s, 0)
        station.tell(station.read(Picture(rgb), timing), Picture(rgb), timing)
    return station.status()


def begin(opened, database, rgb, patient="p1"):
    Patients(database).add(Patient(id=patient))
    key = opened.open(Patient(id=patient), "", None)
    with opened.feed(key).turn() as station:
        play(station, rgb, 2)
        station.start()
        play(station, rgb, 10)
    return key


def bouts(*marks):
    said = marked(Annotations(), [Mark(*mark, None) for mark in marks])
    return [(each.start_s, each.end_s, each.exercise, each.intensity) for each in said.exercises]


def test_an_exercise_and_then_its_intensity_are_one_bout():
    assert bouts((1, "Reach", None), (5, "Reach", "3"), (9, "Reach", "4")) == [
        (1, 9, "Reach", 3),
        (9, None, "Reach", 4),
    ]
    assert bouts((1, "Reach", None), (90, "Reach", "3"))[0] == (1, 90, "Reach", None)


def test_an_intensity_and_then_its_exercise_are_one_bout():
    assert bouts((1, "Exercise", "3"), (5, "Reach", None)) == [(1, None, "Reach", 3)]
    assert bouts((1, "Exercise", "3"), (5, "", None)) == [(1, 5, "Exercise", 3)]


def test_a_mark_that_comes_late_takes_its_place():
    assert bouts((1, "Reach", "2"), (20, "", None), (10, "Lift", None)) == [
        (1, 10, "Reach", 2),
        (10, 20, "Lift", None),
    ]


def test_a_repeated_mark_counts_once_and_one_from_the_future_is_refused(database, rest):
    with new_ward(database) as opened, opened.feed(begin(opened, database, rest)).turn() as station:
        for _ in range(2):
            station.mark(Mark(0.5, None, None, 4))
        with pytest.raises(UsageError, match="the session is at"):
            station.mark(Mark(1e6, None, None, 4))

    assert [mark["rating"] for mark in Sessions(database).marks(1)] == [4]


@pytest.mark.parametrize("limit", [(feed, "UNCLAIMED_AFTER_S"), (ward, "ABANDONED_AFTER_S")])
def test_a_session_that_nobody_resumes_ends_as_interrupted(database, rest, monkeypatch, limit):
    with new_ward(database) as opened:
        begin(opened, database, rest)
    assert Sessions(database).get(1)["status"] == "running"
    monkeypatch.setattr(*limit, 0)

    with new_ward(database) as opened:
        opened.recover()
        assert any(time.sleep(0.05) or not opened.feeds for _ in range(600))

    session = Sessions(database).get(1)
    last_s = Sessions(database).evidence(1)[0].frames["time_s"][-1]
    assert session["status"] == "interrupted"
    assert session["duration_s"] == pytest.approx(last_s, abs=0.1)
    assert b"interrupted" in Sessions(database).result(1, "report")


def test_tracks_and_frames_go_on_from_the_stored_ones(database, rest):
    with new_ward(database) as opened:
        key = begin(opened, database, rest)
    for _ in range(2):
        with new_ward(database) as opened:
            opened.recover()
            with opened.feed(key).turn() as station:
                assert play(station, rest, 10, step_s=0.11)["reading"]["state"] == "neutral"
                station.saved.started_at -= 100

    observations, _, _ = Sessions(database).evidence(1)
    assert observations.frames["number"].tolist() == list(range(30))
    assert observations.faces["track"].tolist() == [1] * 10 + [2] * 10 + [3] * 10


def test_a_long_session_is_judged_apart_and_holds_no_other_station_up(database, rest, monkeypatch):
    def hear(event):
        if event.get("phase") == "stopping":
            time.sleep(0.3)  # The stopping station's own thread is waiting by now.
            other.offer(Picture(rest), Timing(other.station._last_s + 0.1, 7))
            read.append(any(time.sleep(0.05) or 7 in captured for _ in range(200)))
        captured.append(event.get("captured_s"))

    read, captured = [], []
    monkeypatch.setattr(journal, "_LONG_FRAMES", 10)
    monkeypatch.setattr(journal, "conclude", None)  # Another process has its own.
    monkeypatch.setattr(feed, "_cores", feed.Cores(1))
    with new_ward(database) as opened:
        own, other = (opened.feed(begin(opened, database, rest, name)) for name in ("p1", "p2"))
        opened.listeners[hear] = None
        with own.turn() as station:
            station.stop()

    assert (read, Sessions(database).get(1)["status"]) == ([True], "finished")


@pytest.mark.data
def test_pain_comes_first_and_then_a_station_with_too_few_frames(database, rest, grimace):
    with new_ward(database) as opened:
        calm, slow, hurt = (begin(opened, database, rest, name) for name in ("p1", "p2", "p3"))
        with opened.feed(hurt).turn() as station:
            station.saved.alerts.append({"kind": "fatigue", "response": None})
            alerts = play(station, grimace, 10)["alerts"]
        with opened.feed(slow).turn() as station, opened.feed(calm).turn() as other:
            lagging = play(station, rest, 3, step_s=0.9)["reading"]["lagging"]
            play(other, rest, 1)
            order = [status["station"] for status in opened.statuses()]

    assert [alert["kind"] for alert in alerts] == ["pain", "fatigue"]
    assert (lagging, order) == (True, [hurt, slow, calm])
