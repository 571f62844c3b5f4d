import socket
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from PIL import Image

import miena
from benchmarks.scenes import write_clip
from miena.errors import MediaError
from miena.media.kind import is_photo
from miena.media.picture import Picture
from miena.media.video import Video


@pytest.fixture
def parts(rest, smile):
    return [(rest, 1.2, 10), (smile, 1.2, 10)]


def assert_like_the_plain_clip(path, box):
    session = miena.analyze(path)
    [person] = session.summary["people"]

    assert session.summary["warnings"] == []
    assert [e["state"] for e in person["episodes"]] == ["neutral", "happy"]
    assert person["episodes"][1]["start_s"] == pytest.approx(1.2, abs=0.02)
    assert session.summary["duration_s"] == pytest.approx(2.4, abs=0.02)
    assert [row["time_s"] for row in session.frames] == pytest.approx(np.arange(24) / 10, abs=0.002)
    assert [session.frames[0][f"box_{key}"] for key in "xywh"] == pytest.approx(box, abs=5)
    assert session.shots[0].jpeg.startswith(b"\xff\xd8")


@pytest.fixture(scope="module")
def box(analyzer, rest):
    return analyzer.photo(rest)[0].box


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", {}),
        ("late.mkv", {"start_s": 100}),
        ("late.ts", {"start_s": 7}),
        ("deep.mp4", {"codec": "libx265", "pixels": "yuv420p10le"}),
        ("a.avi", {"codec": "mpeg4"}),
        ("webcam.avi", {"codec": "mjpeg", "pixels": "yuvj422p"}),
        ("a.flv", {"codec": "flv"}),
        ("a.mov", {"codec": "png", "pixels": "rgb24"}),
        ("a.h264", {}),
    ],
)
def test_every_container_and_codec(tmp_path, parts, box, name, options):
    assert_like_the_plain_clip(write_clip(tmp_path / name, parts, **options), box)


def test_a_title_in_an_old_encoding_does_no_harm(tmp_path, parts, box):
    path = write_clip(
        tmp_path / "a.mkv", parts, prepare=lambda s: s.container.metadata.update(title="Muller")
    )
    path.write_bytes(path.read_bytes().replace(b"Muller", "Müller".encode("latin-1")))

    assert_like_the_plain_clip(path, box)


def test_a_gif(tmp_path, rest, smile, box):
    frames = [
        Image.fromarray(np.roll(rgb, n % 2, axis=1)) for rgb in (rest, smile) for n in range(12)
    ]
    frames[0].save(tmp_path / "a.gif", save_all=True, append_images=frames[1:], duration=100)

    assert_like_the_plain_clip(tmp_path / "a.gif", box)


def remux(source, target, options=None, tags=(), handler="VideoHandler"):
    with av.open(str(source)) as old, av.open(str(target), "w", options=options) as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        new.metadata.update(tags)
        stream.metadata["handler_name"] = handler
        for packet in old.demux():
            if packet.size:
                packet.stream = stream
                new.mux(packet)
    return target


def test_a_browsers_webm_without_a_duration(tmp_path, parts, box):
    path = remux(
        write_clip(tmp_path / "a.webm", parts, "libvpx"), tmp_path / "b.webm", {"live": "1"}
    )

    with Video(path) as video:
        assert not video.expected_s
    assert_like_the_plain_clip(path, box)


@pytest.mark.parametrize(
    ("degrees", "mirrored"), [(90, False), (180, False), (270, False), (0, True), (90, True)]
)
def test_a_phones_rotation_tag(tmp_path, parts, box, degrees, mirrored):
    stored = [
        (np.rot90(rgb[:, ::-1] if mirrored else rgb, -degrees // 90), *rest) for rgb, *rest in parts
    ]
    path = write_clip(
        tmp_path / "a.mp4",
        stored,
        prepare=lambda s: s.set_display_rotation(degrees, hflip=mirrored),
    )

    assert_like_the_plain_clip(path, box)


def test_interlaced_video_with_wide_pixels(tmp_path, parts, box):
    def prepare(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)
        stream.codec_context.options = {"flags": "+ildct+ilme", "crf": "18"}

    narrow = [(cv2.resize(rgb, (480, 360)), *rest) for rgb, *rest in parts]

    assert_like_the_plain_clip(write_clip(tmp_path / "a.ts", narrow, prepare=prepare), box)


@pytest.mark.parametrize("second_start_s", [1.2, 0])
def test_a_change_of_size_or_a_restarted_clock_midway(tmp_path, rest, smile, box, second_start_s):
    first = write_clip(tmp_path / "1.ts", [(rest, 1.2, 10)])
    second = write_clip(
        tmp_path / "2.ts", [(cv2.resize(smile, (1280, 720)), 1.2, 10)], start_s=second_start_s
    )
    (tmp_path / "a.ts").write_bytes(first.read_bytes() + second.read_bytes())

    assert_like_the_plain_clip(tmp_path / "a.ts", box)


def test_a_smile_after_the_rate_falls_starts_on_time(tmp_path, rest, smile):
    path = write_clip(tmp_path / "a.mp4", [(rest, 2, 30), (rest, 1, 10), (smile, 2, 10)])

    episode = miena.analyze(path).summary["people"][0]["episodes"][-1]

    assert (episode["state"], episode["start_s"]) == ("happy", pytest.approx(3, abs=0.01))


@pytest.fixture(scope="module")
def moving(tmp_path_factory, portrait):
    def prepare(stream):
        stream.codec_context.gop_size = 10

    scene = [(lambda time_s: portrait.frame("rest", 4 * time_s), 6, 10)]
    return write_clip(tmp_path_factory.mktemp("moving") / "a.mp4", scene, prepare=prepare)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.flv"])
def test_a_cut_video_is_read_to_the_cut(tmp_path, moving, name):
    path = remux(moving, tmp_path / name, {"movflags": "faststart"} if name == "a.mp4" else None)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])

    summary = miena.analyze(path).summary

    assert 2 < summary["duration_s"] < 4
    assert summary["partial"]
    assert f"nothing can be read after {summary['duration_s']:.1f} s" in " ".join(
        summary["warnings"]
    )


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_a_video_damaged_in_the_middle_is_read_on_both_sides(tmp_path, moving, name):
    content = bytearray(remux(moving, tmp_path / name).read_bytes())
    tenth = len(content) // 10
    content[4 * tenth : 5 * tenth] = bytes(tenth)
    (tmp_path / name).write_bytes(content)

    session = miena.analyze(tmp_path / name)

    assert (session.frames[0]["state"], session.frames[-1]["state"]) == ("neutral", "neutral")
    assert session.frames[-1]["time_s"] == pytest.approx(5.9)
    assert any("damaged from 2." in warning for warning in session.summary["warnings"])


def test_a_video_without_its_index_names_the_cause(tmp_path, moving):
    (tmp_path / "a.mp4").write_bytes(moving.read_bytes()[:-3000])

    with pytest.raises(MediaError, match="index is missing"):
        miena.analyze(tmp_path / "a.mp4")


def test_sound_alone_names_the_cause(tmp_path):
    with av.open(str(tmp_path / "a.mp4"), "w") as container:
        stream = container.add_stream("aac", 48000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 4096), np.float32), "fltp", "mono")
        frame.sample_rate = 48000
        container.mux([*stream.encode(frame), *stream.encode(None)])

    with pytest.raises(MediaError, match="no video track"):
        miena.analyze(tmp_path / "a.mp4")


@pytest.mark.parametrize("name", ["list.m3u8", "list.mp4"])
def test_a_playlist_opens_nothing_else(tmp_path, clip, name):
    (tmp_path / "clip.mp4").write_bytes(clip.read_bytes())
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        address = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        for text in (
            "ffconcat version 1.0\nfile clip.mp4\n",
            f"#EXTM3U\n#EXT-X-TARGETDURATION:5\n#EXTINF:5,\n{address}\n#EXT-X-ENDLIST\n",
        ):
            (tmp_path / name).write_text(text)
            with pytest.raises(MediaError, match="playlist"):
                miena.analyze(tmp_path / name)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize(
    ("name", "between"),
    [
        ("a.mjpeg", b""),
        ("upload", b""),
        ("a.jpg", b""),
        ("a.mjpg", b"\r\n--frame\r\nContent-Type: image/jpeg\r\n\r\n"),
    ],
)
def test_jpegs_in_a_row_are_a_video(tmp_path, rest, smile, name, between):
    jpegs = [
        cv2.imencode(".jpg", rgb[..., ::-1])[1].tobytes() for rgb in [rest] * 20 + [smile] * 20
    ]
    (tmp_path / name).write_bytes(b"".join(between + jpeg for jpeg in jpegs).lstrip())

    assert not is_photo(tmp_path / name)
    with Video(tmp_path / name) as video:
        assert (len(list(video)), video.end_s, video.rate_is_assumed) == (40, 1.6, True)


def test_a_photo_with_a_second_picture_inside_is_a_photo(tmp_path, rest):
    (tmp_path / "a.jpg").write_bytes(cv2.imencode(".jpg", rest)[1].tobytes() * 2)

    assert is_photo(tmp_path / "a.jpg")


@pytest.mark.parametrize(
    ("tags", "handler", "start"),
    [
        ({"com.android.version": "15"}, "VideoHandler", "10:00:04"),
        ({}, "VideoHandle", "10:00:04"),
        ({}, "VideoHandler", "10:00:10"),
    ],
)
def test_android_dates_a_recording_by_its_end(tmp_path, moving, tags, handler, start):
    tags |= {"creation_time": "2026-03-01T10:00:10Z"}
    path = remux(moving, tmp_path / "a.mp4", {"movflags": "use_metadata_tags"}, tags, handler)

    with Video(path) as video:
        assert video.started_at[0].isoformat() == f"2026-03-01T{start}+00:00"


def test_frames_without_smoothed_blocks_stay_near_a_players(tmp_path, smile):
    with av.open(str(path := tmp_path / "rough.mp4"), "w") as container:
        stream = container.add_stream("libx264", 30, {"crf": "35"})
        stream.codec_context.height, stream.codec_context.width = smile.shape[:2]
        for step in range(60):
            rgb = np.roll(smile, round(20 * np.sin(step / 5)), axis=1)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, "rgb24")))
        container.mux(stream.encode(None))

    with Video(path) as video, av.open(str(path)) as player:
        for frame, played in zip(video, player.decode(video=0), strict=True):
            square, shown = frame.picture.as_crop, Picture(played.to_ndarray(format="gray"))
            crops = frame.picture.grey(square, 48), shown.grey(square, 48)

            assert cv2.absdiff(*crops).mean() < 0.5
