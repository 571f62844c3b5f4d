import csv
import json
import resource
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from PIL import Image

from benchmarks.timing import repeated


def rows_of(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("gone.mp4", None, "no such file"),
        ("empty.mp4", b"", "the file is empty"),
        ("notes.mp4", b"Dear colleague,\n" * 99, "not a video or a photo"),
        ("notes.txt", b"Dear colleague,\n" * 99, "not a video or a photo"),
        ("notes.jpg", b"Dear colleague,\n" * 99, "not a photo"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gets_one_line(cli, tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)

    done = cli("analyze", name)

    [line] = done.stderr.splitlines()
    assert done.returncode == 1
    assert line.startswith(f"Cannot read {name}: ")
    assert cause in line
    assert not (tmp_path / "miena-results").exists()


@pytest.mark.parametrize(
    "options",
    [
        "--rest 5:2",
        "--rest soon",
        "--fps 0",
        "--person 0",
        "--cropped",
        "--offset 3",
        "--affected-side up",
        "--jobs 0",
    ],
)
def test_wrong_usage_exits_with_2(cli, clip, options):
    assert cli("analyze", clip, *options.split()).returncode == 2


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_real_folder_of_photos(cli, tmp_path, rest, smile, jobs):
    photos = {
        "one/a.png": rest,
        "two/a.png": smile,
        "X.JPG": rest,
        "blank.png": rest * 0,
        "=cmd.png": rest,
    }
    for name, rgb in photos.items():
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(rgb).save(tmp_path / "in" / name)
    for name in (".DS_Store", "._x.jpg", "Thumbs.db", "broken.jpg"):
        (tmp_path / "in" / name).write_bytes(b"\0\5\x16\7")

    done = cli("analyze", "in", "--out", "out", "--jobs", jobs)

    assert done.returncode == 1
    assert [line.split(":")[0] for line in done.stderr.splitlines()] == [
        "Cannot read in/broken.jpg"
    ]
    assert {row["source"]: row["state"] for row in rows_of(tmp_path / "out/frames.csv")} == {
        "in/=cmd.png": "neutral",
        "in/X.JPG": "neutral",
        "in/blank.png": "",
        "in/one/a.png": "neutral",
        "in/two/a.png": "happy",
    }


def test_no_face_is_a_result_not_an_error(cli, tmp_path, rest):
    Image.fromarray(rest * 0).save(tmp_path / "a.png")

    done = cli("analyze", "a.png")

    assert done.returncode == 0
    assert "No face was found" in done.stdout


def test_an_unusual_path_is_read_written_and_shown(cli, tmp_path, clip):
    (tmp_path / "séance 患者 1").mkdir()
    (tmp_path / "séance 患者 1/a&b:<i>.mp4").write_bytes(clip.read_bytes())

    assert (
        cli(
            "analyze", "séance 患者 1/a&b:<i>.mp4", "--out", "résultats:患者", "--annotate"
        ).returncode
        == 0
    )
    assert (
        rows_of(tmp_path / "résultats:患者/frames.csv")[0]["source"] == "séance 患者 1/a&b:<i>.mp4"
    )
    assert "a&amp;b:&lt;i&gt;.mp4" in (tmp_path / "résultats:患者/report.html").read_text("utf-8")


def test_earlier_results_are_moved_aside_and_the_user_is_told(cli, tmp_path, clip):
    cli("analyze", clip, "--out", "out", "--annotate")
    first = {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()}

    done = cli("analyze", clip, "--out", "out", "--fps", 2)

    assert "Earlier results moved to out/earlier-1" in done.stdout
    assert {
        path.name: path.read_bytes() for path in (tmp_path / "out/earlier-1").iterdir()
    } == first
    assert len(rows_of(tmp_path / "out/frames.csv")) == 10


def test_a_full_disk_spares_earlier_results_and_keeps_the_summary(cli, tmp_path, clip):
    cli("analyze", clip, "--out", "out", "--fps", 2)
    first = {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()}

    done = cli(
        "analyze",
        clip,
        "--out",
        "out",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (6000, 6000)),
    )

    assert done.returncode == 1
    assert "Cannot write to out" in done.stderr
    assert {
        path.name: path.read_bytes() for path in (tmp_path / "out/earlier-1").iterdir()
    } == first
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert (summary["partial"], summary["people"][0]["seen_s"]) == (True, 4)
    assert not (tmp_path / "out/frames.csv").exists()


def test_ctrl_c_keeps_what_was_analysed(tmp_path, clip):
    long = repeated(Path(shutil.copy(clip, tmp_path / "a.mp4")), 20)
    script = """
import os, signal
from miena.evidence.observations import Log
append = Log.append
def interrupting(log, chunk):
    if len(log) == 320:
        os.kill(os.getpid(), signal.SIGINT)
    append(log, chunk)
Log.append = interrupting
signal.signal(signal.SIGINT, signal.default_int_handler)
from miena.cli.main import main
main()
"""

    done = subprocess.run(
        [sys.executable, "-c", script, "analyze", long],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=False,
    )

    assert (done.returncode, "marked as partial" in done.stderr) == (130, True)
    assert len(rows_of(tmp_path / "miena-results/frames.csv")) == 320
    assert "Partial result" in (tmp_path / "miena-results/report.html").read_text()


def test_input_past_the_limits_is_refused_under_a_memory_cap(cli, tmp_path, clip):
    Image.new("1", (13_000, 13_000)).save(tmp_path / "huge.png")
    (tmp_path / "huge.y4m").write_bytes(
        b"YUV4MPEG2 W16000 H9000 F25:1 Ip A1:1 C420\nFRAME\n" + bytes(999)
    )
    with zipfile.ZipFile(
        tmp_path / "huge.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as book:
        book.writestr("xl/sharedStrings.xml", bytes(101_000_000))
    cases = {
        "120 million pixels": ["huge.png"],
        "40 million pixels": ["huge.y4m"],
        "over 100 MB": [clip, "--exercises", "huge.xlsx"],
    }

    for limit, arguments in cases.items():
        done = cli(
            "analyze",
            *arguments,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (600 * 2**20,) * 2),
        )
        assert (done.returncode, limit in done.stderr) == (1, True), done.stderr
