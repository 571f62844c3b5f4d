import csv
import os
import re
import threading
import time
from pathlib import Path
from urllib.parse import unquote

import distributed
import pytest
from PIL import Image

from miena.app.archive import folder_names
from miena.app.workers import run_tasks


@pytest.fixture
def archive(tmp_path, clip):
    for name in ("ann/day 1#.mp4", "bob/day 1#.mp4", "bob/day 2.mp4"):
        (tmp_path / "archive" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "archive" / name).write_bytes(clip.read_bytes())
    return tmp_path / "archive"


def test_an_archive_goes_past_a_bad_file_and_resumes(cli, tmp_path, archive, rest):
    (archive / "bob/bad.mp4").write_text("no video")
    Image.fromarray(rest).save(archive / "still.png")

    first = cli("analyze", "archive", "--out", "archive/out", "--jobs", 2)

    out = archive / "out"
    assert (first.returncode, len(first.stderr.splitlines())) == (1, 1)
    with (out / "recordings.csv").open() as file:
        rows = {row["folder"]: (row["happy_s"], bool(row["error"])) for row in csv.DictReader(file)}
    good = ("2.0", False)
    assert rows == {
        "ann/day 1#": good,
        "bob/bad": ("", True),
        "bob/day 1#": good,
        "bob/day 2": good,
        "photos": ("", False),
    }
    links = re.findall(r'href="([^"]*report.html)"', (out / "index.html").read_text())
    assert [(out / unquote(link)).is_file() for link in links] == [True] * 4

    os.utime(archive / "bob/day 2.mp4", (0, 1e9))
    assert "(2 already done)" in cli("analyze", "archive", "--out", "archive/out").stdout
    assert (
        "already done" not in cli("analyze", "archive", "--out", "archive/out", "--fps", 2).stdout
    )


def test_every_video_gets_a_folder_of_its_own():
    names = ["x/a.mp4", "x/a.MOV", "x/A.mp4", "x/photos.mp4", "x/b.mp4", "x/b/c.mp4"]

    assert folder_names([Path(name) for name in names]) == [
        "a",
        "a.MOV",
        "A.mp4",
        "photos.mp4",
        "b.mp4",
        "b/c",
    ]


def test_only_the_task_that_kills_its_worker_is_lost():
    tasks = ["1", "2", "__import__('os')._exit(1)", "4", "5"]

    assert dict(run_tasks(eval, tasks, jobs=2)) == {0: 1, 1: 2, 2: None, 3: 4, 4: 5}


def test_a_cluster_that_loses_a_worker_gives_the_results_of_a_plain_run(cli, tmp_path, archive):
    assert cli("analyze", archive, "--out", "plain").returncode == 0
    killed = []
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        pids = client.run(os.getpid)

        def kill_a_busy_worker():
            for _ in range(3000):
                if busy := [worker for worker, tasks in client.processing().items() if tasks]:
                    os.kill(pids[busy[0]], 9)
                    return killed.append(busy[0])
                time.sleep(0.01)
            return None

        killer = threading.Thread(target=kill_a_busy_worker)
        killer.start()
        done = cli("analyze", archive, "--out", "spread", "--cluster", cluster.scheduler_address)
        killer.join()

    assert (done.returncode, len(killed)) == (0, 1)
    files = [path.relative_to(tmp_path / "plain") for path in (tmp_path / "plain").rglob("*.*")]
    assert len(files) == 17
    for file in files:
        assert (tmp_path / "spread" / file).read_bytes() == (tmp_path / "plain" / file).read_bytes()
