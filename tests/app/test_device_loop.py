"""`Analyzer.live()` as a device uses it, and the example robot on top of it."""

import importlib.util
import itertools
import subprocess
import sys
import threading
import time
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
import pytest

import miena
from benchmarks.scenes import framed, write_clip
from miena.app.events import events_of

EXAMPLE = Path(__file__).parents[2] / "examples/robot.py"
spec = importlib.util.spec_from_file_location("robot", EXAMPLE)
spec.loader.exec_module(example := importlib.util.module_from_spec(spec))


def timed(*parts, start_s=1000):
    """(picture, seconds) pairs at 10 frames a second, none quite like the last."""
    pictures = [rgb for rgb, seconds in parts for _ in range(round(seconds * 10))]
    return [(np.roll(rgb, n % 2, 1), start_s + n / 10) for n, rgb in enumerate(pictures)]


@pytest.mark.data
def test_the_probability_rises_before_the_alert_and_the_result_has_what_was_said(
    analyzer, rest, grimace
):
    with analyzer.live() as live:
        live.rest(1000.5, 1001.5)
        live.mark("Reach", 3)
        frames = timed((rest, 2), (grimace, 1.5), (framed(), 0.5))
        readings = [live.push(*frame) for frame in frames]
        live.mark(None, time_s=1003.5)
        live.rate(np.int64(6))

    calm, first, last, blind = (readings[n] for n in (19, 20, 34, 39))
    assert calm.pain_probability < 0.05 < 0.5 < first.pain_probability
    assert (first.in_pain, first.pain_s, first.alerts) == (False, 0, [])
    assert (last.in_pain, last.pain_s, last.captured_s) == (True, pytest.approx(1.4), 1003.4)
    assert (blind.pain_probability, blind.in_pain, blind.pain_s) == (None, None, 0)
    summary = live.session.summary
    [raised] = [alert for reading in readings for alert in reading.alerts]
    [stored] = summary["people"][0]["alerts"]
    assert (stored["time_s"], stored["exercise"]) == (raised.time_s, "Reach")
    assert summary["people"][0]["baseline"] == {"source": "rest", "span_s": [0.5, 1.4]}
    assert (summary["exercises"][0]["bouts"], summary["duration_s"]) == ([[0, 3.5]], 4)
    assert summary["ratings"] == [{"time_s": 3.9, "rating": 6}]


def test_a_reused_buffer_and_numpy_times_read_as_a_stream_does(analyzer, rest, smile, tmp_path):
    frames, buffer = timed((rest, 1), (smile, 1), (framed(), 1), (rest, 1)), np.empty_like(rest)
    live, readings = analyzer.live(), []
    for rgb, time_s in frames:
        buffer[:] = rgb
        readings.append(live.push(buffer, np.float64(time_s)))
        buffer[:] = 0
    live.rest(np.float32(1000), np.int64(1001))

    assert readings == list(analyzer.stream((time_s, rgb) for rgb, time_s in frames))
    assert type(readings[-1].captured_s) is float
    assert live.close().summary["people"][0]["baseline"]["source"] == "rest"
    assert live.close().save(tmp_path).exists()


@pytest.mark.parametrize("how", ["small", "sideways"])
def test_a_face_that_the_first_frame_passes_over_is_read_within_a_second(analyzer, rest, how):
    picture = np.rot90(rest) if how == "sideways" else np.pad(rest, ((0, 720), (0, 1280), (0, 0)))
    live = analyzer.live()

    readings = [live.push(np.roll(picture, n % 2, 1), n / 30) for n in range(30)]

    assert readings[-1].pain_probability < 0.05


def test_a_long_session_keeps_every_frame_and_takes_a_rest_from_long_ago(analyzer, rest):
    live = analyzer.live()
    frames = timed((rest, 1), (framed(), 26), (rest, 1), start_s=0)
    readings = [live.push(*frame) for frame in frames]
    live.rest(0.2, 0.8)

    seen = live.close().observations
    assert seen.frames["time_s"].tolist() == [reading.time_s for reading in readings]
    assert seen.faces["frame"].tolist() == [each.frame for each in readings if each.faces]
    assert live.session.summary["people"][0]["baseline"] == {"source": "rest", "span_s": [0.2, 0.7]}


def test_a_camera_gives_times_that_tell_a_stale_reading(analyzer, rest, monkeypatch):
    class Camera:
        isOpened = release = staticmethod(lambda: True)
        read = staticmethod(lambda: time.sleep(0.03) or (True, rest[..., ::-1]))

    monkeypatch.setattr(cv2, "VideoCapture", lambda _: Camera())
    before_s, before_unix_s = time.monotonic(), time.time()
    reading = next(analyzer.stream(0))
    [event] = events_of(reading, from_camera=True)

    assert reading.time_s == 0
    assert before_s < reading.captured_s < time.monotonic()
    assert before_unix_s < event["captured_s"] < time.time()


def test_a_fault_is_explained_and_the_session_goes_on(analyzer, rest):
    live = analyzer.live()
    live.mark("Reach", time_s=4)
    live.push(rest, 5)
    faults = {
        "not after the last": [lambda t=t: live.push(rest, t) for t in (5, np.nan, None, "6")],
        "uint8": [lambda: live.push(rest / 255, 6)],
        "end after": [lambda: live.rest(7, 6)],
        "rating": [lambda: live.rate(11)],
        "Cannot use the time": [lambda: live.rate(1, np.nan)],
        "before the last mark": [lambda: live.mark("Lift", time_s=3)],
    }

    for words, calls in faults.items():
        for call in calls:
            with pytest.raises(miena.MienaError, match=words):
                call()
    assert live.push(rest, 6).frame == 1
    assert live.close().summary["exercises"][0]["bouts"] == [[0, 2]]
    with pytest.raises(miena.MienaError, match="closed"):
        live.rate(1)
    assert analyzer.live().close() is None


def resistances(analyzer, *parts):
    """After each frame, of a robot that starts at its target."""
    controller, live = example.Controller(), analyzer.live()
    controller.resistance = example.TARGET
    return [controller.step(live.push(rgb, at_s), at_s, 0.1)[0] for rgb, at_s in timed(*parts)]


@pytest.mark.data
def test_the_robot_eases_off_while_pain_lasts_and_returns_slowly(analyzer, rest, grimace):
    levels = resistances(analyzer, (rest, 1), (grimace, 2.5), (rest, 6))

    assert levels[9:30] == pytest.approx(np.linspace(8, 0, 21))
    assert max(levels[30:65]) == 0
    assert 0 < levels[-1] < 0.6


def test_robot_holds_resistance_during_discomfort(analyzer, portrait, rest):
    controller, live = example.Controller(), analyzer.live()
    frames = timed((rest, 4), (portrait.frame("frown"), 3))

    steps = [controller.step(live.push(rgb, time_s), time_s, 0.1) for rgb, time_s in frames]

    assert steps[39][0] > 0
    assert set(steps[55:]) == {(steps[55][0], "discomfort: ask the patient")}


def test_the_robot_lets_go_when_the_face_is_lost(analyzer, rest):
    levels = resistances(analyzer, (rest, 1), (framed(), 1), (rest, 1))

    assert (min(levels[:14]), max(levels[15:])) == (8, 0)


def test_the_robot_lets_go_of_a_camera_that_repeats_its_last_picture(analyzer, rest):
    controller, live = example.Controller(), analyzer.live()
    controller.resistance = example.TARGET

    levels = [controller.step(live.push(rest, n / 10), n / 10, 0.1)[0] for n in range(50)]

    assert (levels[39], levels[47]) == (8, 0)


def test_the_robot_lets_go_of_a_time_from_another_clock(analyzer, rest):
    controller = example.Controller()
    controller.resistance = example.TARGET

    assert controller.step(analyzer.live().push(rest, 1.8e9), 1000, 0.1)[0] == 0


class Robot:
    def __init__(self):
        self.pulls, self.let_go, self.resistance = threading.Event(), threading.Event(), 0

    def set_resistance(self, resistance, _):
        self.resistance = resistance
        if resistance:
            self.pulls.set()
        elif self.pulls.is_set():
            self.let_go.set()


@pytest.mark.parametrize("fault", ["hangs", "lags", "raises", "bad frame", "robot raises"])
def test_the_robot_lets_go_on_any_fault(rest, monkeypatch, fault):
    def camera():
        for number in itertools.count():
            if robot.pulls.is_set():
                break
            yield np.roll(rest, number % 2, 1), (last_s := time.monotonic())
        if fault == "raises":
            raise OSError("unplugged")
        if fault == "bad frame":
            yield None, last_s + 1
        for number in range(3000 * (fault == "lags")):
            if not robot.let_go.wait(0.01):
                yield rest, last_s + (number + 1) / 1e5
        in_time.append(robot.let_go.wait(30))

    def failing(resistance, why):
        Robot.set_resistance(robot, resistance, why)
        if resistance:
            raise OSError("no bus")

    robot, in_time = Robot(), []
    monkeypatch.setattr(example, "CALM_S", 0)
    if fault == "robot raises":
        robot.set_resistance = failing

    if fault in ("hangs", "lags"):
        example.drive(robot, camera())
        assert in_time == [True]
    else:
        with pytest.raises((OSError, miena.MienaError)):
            example.drive(robot, camera())
    assert (robot.pulls.is_set(), robot.resistance) == (True, 0)


@pytest.mark.skipif(sys.platform == "win32", reason="sends a signal")
def test_the_example_lets_go_when_it_is_told_to_end(tmp_path, rest, smile):
    clip = write_clip(tmp_path / "long.mp4", [(rest, 1, 2), (smile, 1, 2)] * 30)
    with subprocess.Popen([sys.executable, EXAMPLE, clip], stdout=subprocess.PIPE) as robot:
        assert robot.stdout.readline() == b"resistance 0.0: cannot see the patient\n"
        robot.terminate()

        assert b"resistance 0.0: stopped\n" in robot.stdout.readlines()
    assert robot.returncode == 0


@pytest.mark.data
def test_the_example_runs_on_a_video(pain_clip):
    done = subprocess.run(
        [sys.executable, EXAMPLE, pain_clip], capture_output=True, text=True, check=True
    )

    assert "resistance 0.0: pain\n" in done.stdout
    assert "1 episode of pain" in done.stdout.splitlines()[-1]


def test_an_interrupted_close_can_be_repeated(analyzer, rest):
    with analyzer.live() as live:
        for number in range(5):
            live.push(rest, number / 10)
        interrupted = patch("miena.report.result.assess", side_effect=KeyboardInterrupt)
        with interrupted, pytest.raises(KeyboardInterrupt):
            live.close()

    assert len(live.session.frames) == 5
