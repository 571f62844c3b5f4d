"""Video files that must not give a false "no pain", or a false pain."""

from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

import miena
from benchmarks import posed_pain
from benchmarks.data import ferplus, london, sitters, talking_clips
from benchmarks.scenes import enlarged, framed, key_points, write_clip
from benchmarks.sitters import moved
from tests.test_who import hurt, shown

needs_data = pytest.mark.data


def analyze_scene(tmp_path, render_frame, duration_s, frame_rate=10, **options):
    clip = write_clip(tmp_path / "clip.mp4", [(render_frame, duration_s, frame_rate)])
    return miena.analyze(clip, **options)


def list_causes(summary):
    return {(reason["code"], reason.get("cause")) for reason in summary["reasons"]}


def write_calm_file(path, portrait, *, options=None, tags=None, video_s=(0, 4), audio_s=0):
    with av.open(path, "w", options=options) as container:
        container.metadata.update(tags or {})
        video = container.add_stream("libx264", 10, {"preset": "ultrafast", "g": "10"})
        video.codec_context.width, video.codec_context.height = 640, 360
        audio = container.add_stream("aac", 8000, layout="mono") if audio_s else None
        for index in range(10 * video_s[0], 10 * video_s[1]):
            frame = av.VideoFrame.from_ndarray(portrait.frame("rest", index / 5), "rgb24")
            frame.pts, frame.time_base = index, Fraction(1, 10)
            container.mux(video.encode(frame))
        container.mux(video.encode())
        if audio:
            silence = np.zeros((1, 8000 * audio_s), np.float32)
            samples = av.AudioFrame.from_ndarray(silence, "fltp", "mono")
            samples.sample_rate, samples.pts = 8000, 0
            container.mux([*audio.encode(samples), *audio.encode()])
    return path


def test_frozen_face_under_running_clock_is_unobserved(tmp_path, portrait):
    def render_frame(time_s):
        frame = portrait.frame("rest", min(time_s, 3))
        return cv2.putText(frame, f"{time_s:.1f}", (5, 50), 0, 1.5, (255, 255, 255), 4)

    assert ("unread", "frozen") in list_causes(analyze_scene(tmp_path, render_frame, 9).summary)


def test_repeated_frames_of_slow_source_are_unobserved(tmp_path, portrait):
    summary = analyze_scene(tmp_path, lambda time_s: portrait.frame("rest", int(time_s)), 8).summary

    assert summary["verdict"] == "cannot_tell"


@pytest.mark.parametrize(("capture_rate", "duration_s"), [("1.0", 40), ("10.0", 4), ("junk", 4)])
def test_time_lapse_has_real_times(tmp_path, portrait, capture_rate, duration_s):
    tags, options = {"com.android.capture.fps": capture_rate}, {"movflags": "use_metadata_tags"}

    session = miena.analyze(
        write_calm_file(tmp_path / "a.mp4", portrait, options=options, tags=tags)
    )

    assert session.summary["duration_s"] == pytest.approx(duration_s)
    assert session.summary["verdict"] == ("no_pain" if duration_s == 4 else "cannot_tell")
    assert session.shots


@pytest.mark.parametrize("video_s", [(0, 4), (16, 20)])
@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_sound_without_pictures_is_unobserved(tmp_path, portrait, name, video_s):
    path = write_calm_file(tmp_path / name, portrait, video_s=video_s, audio_s=20)

    session = miena.analyze(path)

    assert session.summary["duration_s"] == pytest.approx(20, abs=0.3)
    assert session.frames[0]["time_s"] == pytest.approx(video_s[0], abs=0.2)
    assert session.summary["verdict"] == "cannot_tell"


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mkv", {"live": "1"}),
        ("a.mp4", {"movflags": "frag_keyframe+empty_moov"}),
        ("a.flv", {"flvflags": "no_duration_filesize"}),
        ("a.ts", None),
    ],
)
def test_truncated_file_without_duration_is_not_pain_free(tmp_path, portrait, name, options):
    path = write_calm_file(tmp_path / name, portrait, options=options, video_s=(0, 7))
    assert miena.analyze(path).summary["verdict"] == "no_pain"
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2 + 77])

    assert miena.analyze(path).summary["verdict"] == "cannot_tell"


@needs_data
@pytest.mark.parametrize(("sitter", "angle_deg"), [("001", 135), ("017", 210), ("135", 225)])
def test_inverted_calm_face_is_calm(tmp_path, sitter, angle_deg):
    scene = shown((london(sitter), 4))

    summary = analyze_scene(tmp_path, lambda time_s: moved(scene(time_s), deg=angle_deg), 4).summary

    assert summary["verdict"] == "no_pain"


@needs_data
@pytest.mark.parametrize(("sitter", "grey_level"), [("004", 230), ("025", 120), ("038", 30)])
def test_face_under_headset_is_covered(tmp_path, sitter, grey_level):
    (left, y), (right, _) = key_points(london(sitter))[:2]
    distance = right - left
    corners = np.int32(
        [[left - 0.8 * distance, y - 0.7 * distance], [right + 0.8 * distance, y + 0.5 * distance]]
    )
    calm, grimace = (
        cv2.rectangle(image.copy(), *corners.tolist(), (grey_level,) * 3, -1)
        for image in (london(sitter), hurt(sitter))
    )

    session = analyze_scene(tmp_path, shown((calm, 2), (grimace, 2)), 4)

    readings = {row["state"] or row["problem"] for row in session.frames if row["person"]}
    assert "covered" in readings
    assert readings <= {"covered", "painful"}


@needs_data
def test_lower_half_of_grimace_is_rarely_pain_free(tmp_path):
    """The model reads most of these as smiles, so only the width of the mouth shows them."""
    verdicts = []
    for sitter in ["004", "025", "038", *sitters()[1::5]]:
        grimace, nose_y = hurt(sitter).copy(), round(key_points(london(sitter))[:, 1].mean())
        grimace[:nose_y] = london(sitter)[:nose_y]
        scene = shown((london(sitter), 3), (grimace, 3))
        verdicts.append(analyze_scene(tmp_path, scene, 6).summary["verdict"])

    assert len(verdicts) == 14
    assert verdicts.count("no_pain") <= 1


@needs_data
@pytest.mark.parametrize("row", [17101, 22572, 29144, 7432])
def test_real_yawn_is_counted_and_raises_no_pain_alert(tmp_path, row):
    splits = map(ferplus, ("train-0", "train-1", "validation"))
    [crop] = [crop for split in splits for crop in split["pixels"][split["row"] == row]]

    [person] = analyze_scene(tmp_path, shown((framed(enlarged(crop)), 3.5)), 3.5).summary["people"]

    assert (person["yawns"], person["pain_episodes"]) == (1, 0)


@needs_data
def test_posed_pain_of_real_sitters_is_found():
    """A regression test: these sitters chose the thresholds."""
    sessions = posed_pain.analyze_poses(posed_pain.list_poses(["pain"]))

    counts = posed_pain.count_verdicts(sessions, miena.Settings())

    assert counts.total() == 119
    assert counts["pain"] >= 82
    assert counts["no_pain"] <= 14


@needs_data
def test_calm_poses_and_talking_clips_stay_pain_free():
    sessions = posed_pain.analyze_poses(posed_pain.list_poses(posed_pain.CALM_LABELS))

    assert posed_pain.count_verdicts(sessions, miena.Settings())["no_pain"] >= 36
    assert {miena.analyze(clip).summary["verdict"] for clip in talking_clips()} == {"no_pain"}


@needs_data
def test_synthetic_pain_videos_alert_and_painless_ones_rarely_do():
    pain, painless = (
        posed_pain.count_verdicts(posed_pain.analyze_synpain(label), miena.Settings())
        for label in ("Pain", "NoPain")
    )

    assert pain["pain"] == 10
    assert painless["pain"] <= 1
