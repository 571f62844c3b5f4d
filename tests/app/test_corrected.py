"""In a folder of recordings, a correction outlives the next run."""

import csv
import json
import re
import shutil
from dataclasses import replace

import pytest

import miena
from miena.app.archive import run
from miena.app.inputs import gather_inputs
from miena.app.options import Options
from miena.app.reassessment import renew_index
from miena.app.tasks import Plan

PLAN = Plan(Options(fps=3), miena.Settings())


@pytest.fixture
def again(tmp_path, clip):
    def analyse(plan=PLAN):
        return run(
            gather_inputs([tmp_path / "in"]), tmp_path / "out", plan, 1, None, lambda _: None
        )

    (tmp_path / "in/week1").mkdir(parents=True)
    for name in ("a.mp4", "b.mp4"):
        shutil.copy(clip, tmp_path / "in/week1" / name)
    analyse()
    return analyse


def rate(folder, rating):
    said = json.loads((folder / "annotations.json").read_text())
    said["ratings"] = [{"time_s": 1, "rating": rating}]
    (folder / "annotations.json").write_text(json.dumps(said))


def hurting(out):
    with (out / "recordings.csv").open(encoding="utf-8") as file:
        return [row["folder"] for row in csv.DictReader(file) if row["verdict"] == "pain"]


def test_a_reassessed_recording_is_in_the_index_at_once_and_stays_done(again, tmp_path):
    out = tmp_path / "out"
    rate(out / "a", 5)

    miena.reassess(out / "a", rest="0:1").save(out / "a")
    renew_index(out / "a")

    assert hurting(out) == ["a"]
    assert (again().skipped, hurting(out)) == (2, ["a"])
    indexes = list(out.rglob("index.html"))
    assert len(indexes) == 2
    for index in indexes:
        links = re.findall(r'href="([^"]+)"', index.read_text("utf-8"))
        assert [(index.parent / link).is_file() for link in links] == [True] * 3


def test_edited_annotations_outlive_new_options_and_a_move(again, tmp_path):
    out = tmp_path / "out"
    rate(out / "a", 5)
    assert (again().skipped, hurting(out)) == (1, ["a"])

    again(replace(PLAN, affected_side="left"))
    summary = json.loads((out / "a/summary.json").read_text())
    assert (hurting(out), summary["options"]["affected_side"]) == (["a"], "left")

    (out / "b/annotations.json").write_text("{")
    assert "Save it as JSON" in again().errors[0]
    assert (out / "b/annotations.json").read_text() == "{"

    (tmp_path / "in/week1/b.mp4").unlink()
    (tmp_path / "in/other.mp4").write_text("not a video")
    again()
    assert hurting(out) == ["week1/a"]
