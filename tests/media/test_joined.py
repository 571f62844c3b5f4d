from pathlib import Path

import numpy as np
import pytest

from benchmarks.scenes import write_clip
from miena.media.chapters import recordings_among, skips_a_chapter
from miena.media.joined import JoinedVideo
from miena.media.video import Video
from tests.media.test_video import remux


def test_chapters_are_found_by_name_within_a_folder():
    expected = [
        ("GX010007.MP4", "GX020007.MP4", "gx030007.mp4"),
        ("GX010008.MP4",),
        ("other/GX020008.MP4",),
        ("GOPR0009.MP4", "GP010009.MP4"),
        ("GHAA0001.MP4", "GHAA0002.MP4"),
        ("anna1.mp4",),
        ("anna2.mp4",),
    ]
    videos = sorted((Path(name) for names in expected for name in names), reverse=True)

    found = recordings_among(videos)

    assert {tuple(path.as_posix() for path in files) for files in found} == set(expected)
    assert not any(map(skips_a_chapter, found))
    assert skips_a_chapter((Path("GX010007.MP4"), Path("GX030007.MP4")))


@pytest.fixture
def files(tmp_path):
    """Three of 4 s. A frame's brightness is 20 times its second in the whole."""

    def part(number):
        def scene(time_s):
            return np.full((48, 64, 3), round(20 * (4 * number + time_s)), np.uint8)

        return write_clip(tmp_path / f"{number}.avi", [(scene, 4, 5)], "mjpeg", "yuvj420p")

    return [remux(part(number), tmp_path / f"{number}.mkv") for number in range(3)]


def second_of(picture):
    return picture.grey(picture.as_crop, 8).mean() / 20


def test_files_share_one_clock(files):
    with JoinedVideo(files) as video:
        numbers, times_s, _ = zip(*video, strict=True)
    pictures = video.pictures_at([0, 3.8, 4, 11])

    assert numbers == tuple(range(60))
    assert times_s == pytest.approx(np.arange(60) / 5)
    assert (video.expected_s, video.end_s, video.damaged) == (12, 12, [])
    assert list(map(second_of, pictures)) == pytest.approx([0, 3.8, 4, 11], abs=0.09)


def test_a_frame_that_several_faces_share_is_sought_once(files, monkeypatch):
    sought, seek = [], Video._seek
    monkeypatch.setattr(Video, "_seek", lambda *call: sought.append(call) or seek(*call))
    with JoinedVideo(files) as video:
        list(video)

    pictures = list(video.pictures_at([2, 2, 2, 3]))

    assert list(map(second_of, pictures)) == pytest.approx([2, 2, 2, 3], abs=0.09)
    assert len(sought) == 2


def test_a_cut_file_leaves_a_gap_and_the_next_starts_on_time(files):
    files[1].write_bytes(files[1].read_bytes()[: files[1].stat().st_size // 2])

    with JoinedVideo(files) as video:
        frames = list(video)

    assert [second_of(f.picture) for f in frames] == pytest.approx(
        [f.time_s for f in frames], abs=0.09
    )
    assert video.damaged[-1] == pytest.approx([5.6, 8], abs=0.5)
    assert not video.cut_off


def test_nothing_is_placed_after_a_file_of_unknown_length(files):
    files[1].write_bytes(b"lost")

    with JoinedVideo(files) as video:
        assert len(list(video)) == 20

    assert video.end_s == 4
    assert f"Cannot read {files[1]}" in video.failure
