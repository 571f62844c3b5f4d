import csv
import json
import os
import shutil
import subprocess
import sys
import threading
from unittest.mock import DEFAULT, patch

import cv2
import pytest
from PIL import Image

import miena
from miena.assess.session import assess
from miena.report.result import Interrupted


@pytest.fixture(scope="module")
def session(clip):
    return miena.analyze(clip)


def test_a_session_has_the_known_timeline(session):
    [person] = session.summary["people"]

    assert (session.summary["duration_s"], session.summary["patient"], person["seen_s"]) == (
        5,
        1,
        4,
    )
    assert [(e["state"], e["start_s"], e["end_s"]) for e in person["episodes"]] == [
        ("neutral", 0, 2),
        ("happy", 2, 4),
    ]
    assert session.summary["model"]["version"] == miena.Analyzer().reader.card.version


def test_a_frame_without_a_face_has_one_empty_row(session):
    assert len(session.frames) == 50
    assert [name for name, cell in session.frames[-1].items() if cell is not None] == [
        "source",
        "frame",
        "time_s",
    ]


def test_the_files_hold_what_the_session_holds(session, tmp_path):
    session.save(tmp_path)

    assert json.loads((tmp_path / "summary.json").read_text()) == session.summary
    with (tmp_path / "frames.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert rows == [
        {k: "" if v is None else str(v) for k, v in row.items()} for row in session.frames
    ]


def test_the_command_line_gives_the_same_on_any_number_of_threads(session, clip, cli, tmp_path):
    session.save(tmp_path / "api")

    assert cli("analyze", clip, "--out", "cli", "--threads", 2).returncode == 0
    for name in ("frames.csv", "summary.json", "report.html", "observations.npz"):
        assert (tmp_path / "cli" / name).read_bytes() == (tmp_path / "api" / name).read_bytes()


def test_a_stream_gives_the_same_readings_as_an_analysis(session, clip, analyzer):
    readings = list(analyzer.stream(clip))

    assert [r.patient and r.patient.frame_state for r in readings] == [
        row["frame_state"] for row in session.frames
    ]
    assert [(r.state, r.problem) for r in readings[9::20]] == [
        ("neutral", None),
        ("happy", None),
        (None, "no_face"),
    ]


def test_a_stream_takes_timed_images_and_is_lazy(analyzer, rest):
    def endless():
        time_s = 100
        while True:
            yield (time_s := time_s + 0.25), rest

    stream = analyzer.stream(endless(), fps=2)

    assert [(next(stream).time_s) for _ in range(3)] == [0, 0.5, 1]


def test_a_camera_gives_readings_until_it_is_lost(analyzer, rest, monkeypatch):
    turns = threading.Semaphore(1)

    class Camera:
        left = 3
        isOpened = release = staticmethod(lambda: True)

        def read(self):
            turns.acquire()
            self.left -= 1
            return self.left >= 0, rest[..., ::-1]

    monkeypatch.setattr(cv2, "VideoCapture", lambda _: Camera())
    states = []

    with pytest.raises(miena.MienaError, match="Lost camera 0"):
        for reading in analyzer.stream(0):
            states.append(reading.state)
            turns.release()
    assert states == ["neutral"] * 3


def test_fewer_frames_a_second_keep_their_numbers_and_the_times(clip):
    session = miena.analyze(clip, fps=5)

    assert [row["frame"] for row in session.frames] == list(range(0, 50, 2))
    assert session.summary["people"][0]["seconds_by_state"]["happy"] == pytest.approx(2)


def test_a_stated_rest_applies_to_the_frames_before_it(clip, session):
    later = miena.analyze(clip, rest="2:4")

    assert later.summary["people"][0]["baseline"] == {"source": "rest", "span_s": [2, 3.9]}
    assert later.frames[0]["au12"] < session.frames[0]["au12"] + 1e-9
    assert later.summary["people"][0]["seconds_by_state"]["happy"] == 0


def test_a_rest_without_the_patient_is_warned_of(clip):
    assert "was not used" in " ".join(miena.analyze(clip, rest=(4, 5)).summary["warnings"])


def test_a_photo_reads_the_same_among_others(tmp_path, rest, smile):
    for name, rgb in (("a", rest), ("b", smile), ("c", rest)):
        Image.fromarray(rgb).save(tmp_path / f"{name}.png")

    assert miena.analyze(tmp_path).frames[1] == miena.analyze(tmp_path / "b.png").frames[0]


def test_large_and_broken_photos_keep_their_places_among_others(tmp_path, rest):
    small, large = Image.fromarray(rest), Image.fromarray(rest).resize((3200, 1920))
    for name, image in zip("abde", (small, large, small, small), strict=True):
        image.save(tmp_path / f"{name}.jpg")
    (tmp_path / "c.jpg").write_bytes((tmp_path / "a.jpg").read_bytes()[:2000])

    session = miena.analyze(tmp_path)

    assert session.observations.faces["frame"].tolist() == [0, 1, 3, 4]
    assert ["c.jpg" in error for error in session.summary["errors"]] == [True]


@pytest.mark.parametrize("threads", [1, 2])
def test_an_interruption_keeps_what_was_analysed(clip, threads):
    def interrupt(share):
        if share >= 0.5:
            raise KeyboardInterrupt

    with pytest.raises(Interrupted) as caught:
        miena.analyze(clip, progress=interrupt, threads=threads)

    summary = caught.value.session.summary
    assert (summary["partial"], summary["duration_s"]) == (True, 3.2)
    assert summary["warnings"][0].startswith("Partial result")


def test_an_interruption_after_the_last_frame_keeps_the_whole_result(clip, session):
    replies = [KeyboardInterrupt, DEFAULT]

    with (
        patch("miena.report.result.assess", wraps=assess, side_effect=replies),
        pytest.raises(Interrupted) as caught,
    ):
        miena.analyze(clip)

    assert caught.value.session.summary == session.summary


def test_analysis_needs_no_torch_and_leaves_nothing_at_home(tmp_path):
    script = "import sys; sys.modules['torch'] = None; from miena.cli.main import main; main()"

    assert run_bare([sys.executable, "-c", script, "demo"], tmp_path) == []
    summary = json.loads((tmp_path / "miena-demo/summary.json").read_text())
    assert [e["state"] for e in summary["people"][0]["episodes"]].count("happy") == 2


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace to watch native libraries")
def test_a_full_run_opens_no_network_socket(tmp_path, clip):
    traced = [shutil.which("strace"), "-f", "-o", "calls", "-e", "trace=%network,execve"]

    run_bare([*traced, sys.executable, "-m", "miena", "analyze", clip, "--annotate"], tmp_path)

    calls = (tmp_path / "calls").read_text()
    assert "execve" in calls
    assert "AF_INET" not in calls


def run_bare(command, folder):
    """With an empty home and without CI's variables, which hide telemetry. Returns its files."""
    (home := folder / "home").mkdir()
    bare = {"HOME": str(home), "TMPDIR": str(home), "PATH": os.defpath}
    done = subprocess.run(
        command, cwd=folder, env=bare, capture_output=True, text=True, check=False
    )
    assert (done.returncode, done.stderr) == (0, "")
    return list(home.iterdir())
