"""Real people talking: they stay green, unless the camera dies."""

import pytest

import miena
from benchmarks.data import DATA, frames_of, talking_clips
from benchmarks.scenes import write_clip

pytestmark = pytest.mark.data


@pytest.mark.parametrize("clip", talking_clips(), ids=lambda clip: clip.stem)
def test_an_ordinary_talk_is_free_of_pain(clip):
    summary = miena.analyze(clip, pictures=False).summary

    [person] = summary["people"]
    assert (summary["verdict"], person["pain_free"], person["alerts"]) == ("no_pain", True, [])


@pytest.mark.parametrize("key_frames", [12, 250])
def test_a_frozen_picture_is_noticed_though_key_frames_touch_it_up(tmp_path, key_frames):
    frames = frames_of(DATA / "video/hdtf/KristiNoem.mp4")
    parts = [(lambda time_s: frames[round(time_s * 30)], 3, 30), (frames[90], 8, 30)]

    def coarsely(stream):
        stream.codec_context.options = {"crf": "30", "g": str(key_frames), "preset": "veryfast"}

    summary = miena.analyze(write_clip(tmp_path / "a.mp4", parts, prepare=coarsely)).summary

    assert summary["verdict"] == "cannot_tell"
    assert summary["people"][0]["seconds_by_problem"]["frozen"] == pytest.approx(8, abs=0.5)


def test_someone_who_comes_into_a_long_empty_room_is_seen_at_once(tmp_path):
    face = frames_of(DATA / "video/hdtf/KristiNoem.mp4")[0]
    parts = [(face * 0 + 120, 8, 10), (face, 2, 10)]

    session = miena.analyze(write_clip(tmp_path / "a.mp4", parts))

    assert next(row["time_s"] for row in session.frames if row["state"]) <= 8.6
