import json
import shutil
import socket
import subprocess
import sys
from unittest.mock import Mock

import av
import pytest

import miena
from benchmarks.scenes import write_clip
from miena.app.lsl import Outlet
from miena.errors import MediaError, UsageError


@pytest.fixture(scope="module")
def chapters(tmp_path_factory, portrait):
    """Of 2 s each. The smile is from 2.5 to 4 s of the whole."""

    def scene(pose):
        return lambda time_s: portrait.frame(pose, time_s)

    folder = tmp_path_factory.mktemp("camera")
    return [
        write_clip(folder / "GX010007.MP4", [(scene("rest"), 2, 10)]),
        write_clip(folder / "GX020007.MP4", [(scene("rest"), 0.5, 10), (scene("smile"), 1.5, 10)]),
    ]


def table(tmp_path, rows, header="start,end,exercise"):
    (tmp_path / "t.csv").write_text(f"{header}\n{rows}")
    return tmp_path / "t.csv"


def smile_in(summary):
    [episode] = [e for e in summary["people"][0]["episodes"] if e["state"] == "happy"]
    return episode["start_s"], episode["exercise"]


def test_chapters_are_one_recording(tmp_path, chapters):
    exercises = table(tmp_path, "0,2,Reach\n2,4,Squat")

    session = miena.analyze(chapters[::-1], exercises=exercises)
    session.save(tmp_path / "out", annotate=True)

    assert (session.summary["duration_s"], session.summary["warnings"]) == (4, [])
    assert smile_in(session.summary) == (2.5, "Squat")
    assert session.shots
    with av.open(str(tmp_path / "out/annotated.mp4")) as video:
        times_s = [frame.time for frame in video.decode(video=0)]
    assert times_s == pytest.approx([n / 10 for n in range(40)])


def test_any_files_are_joined_on_request_and_keep_their_own_rows(tmp_path, chapters, cli):
    for file, name in zip(chapters, ("z.mp4", "a.mp4"), strict=True):
        shutil.copy(file, tmp_path / name)
    table(tmp_path, "z,0,2,Reach\na,0,2,Squat", "recording,start,end,exercise")

    cli("analyze", "z.mp4", "a.mp4", "--join", "--out", "out")
    done = cli("reassess", "out", "--exercises", "t.csv", "--annotate")

    assert done.returncode == 0, done.stderr
    assert smile_in(json.loads((tmp_path / "out/summary.json").read_text())) == (2.5, "Squat")
    with pytest.raises(UsageError, match="join=True"):
        miena.analyze([tmp_path / "z.mp4", tmp_path / "a.mp4"])


def test_a_missing_or_broken_chapter_is_never_passed_over(tmp_path, chapters):
    shutil.copy(chapters[0], tmp_path)
    shutil.copy(chapters[1], tmp_path / "GX030007.MP4")
    with pytest.raises(MediaError, match=r"chapter before GX030007\.MP4 is missing"):
        miena.analyze(tmp_path)
    with pytest.raises(MediaError, match="no such file"):
        miena.analyze([chapters[0], tmp_path / "lost.mp4", chapters[1]], join=True)

    (tmp_path / "GX020007.MP4").touch()
    summary = miena.analyze(tmp_path).summary

    assert (summary["duration_s"], summary["verdict"]) == (2, "cannot_tell")
    assert "GX020007.MP4: the file is empty" in summary["warnings"][0]


def test_each_recording_gets_its_own_rows(tmp_path, chapters, cli):
    for name in ("anna.mp4", "ben.mp4"):
        shutil.copy(chapters[0], tmp_path / name)
    table(tmp_path, "anna.mp4,0,2,Reach,red\nbem.mp4,0,2,Squat,", "video,start,end,exercise,Band")

    done = cli("analyze", "anna.mp4", "ben.mp4", "--exercises", "t.csv", "--out", "out")
    anna, ben = ((tmp_path / "out" / n / "summary.json").read_text() for n in ("anna", "ben"))

    assert "left out: bem.mp4 (row 3)" in done.stdout
    assert [row["exercise"] for row in json.loads(anna)["exercises"]] == ["Reach"]
    assert 'not read: "Band"' in json.loads(anna)["warnings"][0]
    assert json.loads(ben)["exercises"] == []
    assert "no row for this recording" in ben
    assert "bem.mp4" not in anna + ben
    with pytest.warns(UserWarning, match="bem.mp4"):
        miena.analyze(tmp_path / "anna.mp4", exercises=tmp_path / "t.csv")


@pytest.mark.parametrize(
    ("times", "offset_s", "cause"),
    [
        ("14:05:00,14:05:02", 0, "times of day"),
        ("0:00:00,0:02:00", 0, "if 1:30:00 meant 1:30"),
        ("0,9", 0, "--join"),
        ("0,2", -5, "start before it does"),
    ],
)
def test_exercises_outside_the_recording_name_the_cause(tmp_path, chapters, times, offset_s, cause):
    exercises = table(tmp_path, f"{times},Reach")

    summary = miena.analyze(chapters[0], exercises=exercises, offset_s=offset_s, fps=5).summary

    assert cause in " ".join(summary["warnings"])


def test_workers_end_with_a_killed_run(tmp_path):
    (tmp_path / "job.py").write_text(
        "import time\nfrom miena.app.workers import run_tasks\n"
        "def work(seconds):\n    print('working', flush=True)\n    time.sleep(seconds)\n"
        "if __name__ == '__main__':\n    list(run_tasks(work, [60, 60], 2))\n"
    )
    with subprocess.Popen([sys.executable, tmp_path / "job.py"], stdout=subprocess.PIPE) as run:
        started = [run.stdout.readline(), run.stdout.readline()]
        run.kill()
        run.communicate(timeout=30)  # The pipe closes when the last worker has gone.

    assert b"".join(started).count(b"working") == 2


def test_each_machine_has_its_own_lsl_source(monkeypatch):
    monkeypatch.setitem(sys.modules, "pylsl", pylsl := Mock())
    for host in ("ward-1", "ward-2", "ward-1"):
        monkeypatch.setattr(socket, "gethostname", lambda host=host: host)
        Outlet("miena")

    sources = [call.args[5] for call in pylsl.StreamInfo.call_args_list]

    assert len(set(sources[:4])) == 4
    assert sources[4:] == sources[:2]
