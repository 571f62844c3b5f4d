"""Live, file and reassessed results are one assessment of the same evidence."""

import io
import json
import shutil
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from PIL import Image

import miena
from miena.evidence import stored
from miena.expression.labels import STATES
from miena.media.frames import Frame
from tests.scripts import assessed, observed

FILES = ("summary.json", "frames.csv", "observations.npz", "annotations.json")
looks = st.sampled_from([*STATES, "away", "blur", "stuck", "lined", "nodding", "laughing"])


@settings(max_examples=25)
@example(script=[("away", 1.0), ("stuck", 4.0)], fps=5)
@given(
    st.lists(st.tuples(looks, st.floats(0.1, 5)), min_size=1, max_size=8), st.sampled_from([5, 12])
)
def test_live_file_and_stored_results_agree(analyzer, script, fps):
    # Before its baseline is found, a stream lacks the hindsight that a file has.
    seen = observed(("neutral", 1), *script, fps=fps)
    from_file = assessed(seen)
    again = assessed(stored.unpack(io.BytesIO(stored.pack(seen)), "it"))
    with patch("miena.app.live.Observer") as observer, analyzer.live() as live:
        observer().read.side_effect = (seen.between(n, n + 1) for n in range(len(seen.frames)))
        readings = [live.read(Frame(n, time_s, None)) for n, time_s, _ in seen.frames.tolist()]

    assert (again.summary, list(again.frames)) == (from_file.summary, list(from_file.frames))
    assert [r.patient and r.patient.frame_state for r in readings] == [
        row["frame_state"] for row in from_file.frames
    ]
    assert [(a.kind, a.time_s, a.message) for r in readings for a in r.alerts] == [
        (a["kind"], a["time_s"], a["message"])
        for person in from_file.summary["people"]
        for a in person["alerts"]
    ]
    assert live.session.summary["verdict"] == from_file.summary["verdict"]


@pytest.fixture(scope="module")
def analysed(clip, tmp_path_factory):
    """A result folder whose video is gone."""
    folder = tmp_path_factory.mktemp("analysed")
    video = shutil.copy2(clip, folder / "clip.mp4")
    miena.analyze(video).save(folder / "results")
    video.unlink()
    return folder


@pytest.mark.parametrize(
    "options",
    [
        ["--rest", "2:4", "--affected-side", "left", "--person", "1", "--everyone"],
        [
            "--rest-photo",
            "rest.png",
            "--exercises",
            "t.csv",
            "--offset",
            "1",
            "--settings",
            "s.toml",
        ],
    ],
)
def test_it_gives_exactly_what_a_fresh_analysis_would(analysed, clip, rest, cli, tmp_path, options):
    Image.fromarray(rest).save(tmp_path / "rest.png")
    (tmp_path / "t.csv").write_text("start,end,exercise,intensity\n0,2.5,Reach,2\n")
    (tmp_path / "s.toml").write_text("obstacle_probability = 0.9\nsmallest_face_px = 50\n")

    assert cli("reassess", analysed / "results", *options, "--out", "again").returncode == 0
    video = shutil.copy2(clip, analysed / "clip.mp4")
    assert cli("analyze", video, *options, "--out", "fresh").returncode == 0
    video.unlink()

    for name in (*FILES, "report.html"):
        assert (tmp_path / "again" / name).read_bytes() == (tmp_path / "fresh" / name).read_bytes()


def test_what_was_said_before_holds_until_it_is_forgotten(analysed, tmp_path):
    strict = miena.Settings(smallest_face_px=500)
    miena.reassess(analysed / "results", affected_side="left", settings=strict).save(tmp_path)
    said = json.loads((tmp_path / "annotations.json").read_text())
    said["ratings"] = [{"time_s": 1, "rating": 4}]
    (tmp_path / "annotations.json").write_text(json.dumps(said), "utf-8-sig")

    kept, fresh = (
        miena.reassess(tmp_path, rest="0:1").summary,
        miena.reassess(tmp_path, forget=True).summary,
    )

    assert (kept["verdict"], kept["options"]["affected_side"]) == ("pain", "left")
    assert kept["people"][0]["seconds_by_problem"]["too_small"] == 4
    assert fresh == json.loads((analysed / "results/summary.json").read_text())


def test_photos_can_be_reassessed(tmp_path, rest, smile):
    Image.fromarray(smile).save(tmp_path / "smile.png")
    miena.analyze(tmp_path / "smile.png").save(tmp_path / "results")

    again = miena.reassess(tmp_path / "results", rest_photo=rest)

    assert list(again.frames) == list(miena.analyze(tmp_path / "smile.png", rest_photo=rest).frames)
    assert b"<img" in again.report(again.shots)


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("observations.npz", None, "cannot be reassessed"),
        ("observations.npz", "PK", "damaged"),
        ("summary.json", None, "no summary.json"),
        ("annotations.json", '{"rest": [3, 1]}', "rest: it must end after it starts"),
        ("annotations.json", '{"format": 99}', "newer miena"),
    ],
)
def test_missing_or_damaged_evidence_is_named(analysed, tmp_path, name, content, words):
    folder = shutil.copytree(analysed / "results", tmp_path / "copy")
    (folder / name).write_text(content) if content else (folder / name).unlink()

    with pytest.raises(miena.MienaError, match=words):
        miena.reassess(folder)


def test_what_needs_the_video_is_refused(analysed, cli):
    for option in (["--fps", 5], ["--annotate"]):
        assert cli("reassess", analysed / "results", *option, "--out", "x").returncode == 2


def test_the_evidence_is_only_outputs_boxes_and_poses(analysed):
    with np.load(analysed / "results/observations.npz") as archive:
        assert archive["faces"].nbytes / len(archive["faces"]) < 170
        assert sorted(archive) == ["faces", "frames", "pairs", "recording"]
