"""Writes a video again with the readings drawn in. Its sound and timing stay as they were."""

from collections.abc import Generator, Iterator, Mapping
from contextlib import closing, suppress
from fractions import Fraction
from itertools import groupby
from pathlib import Path

import av
import cv2

from miena.media.joined import JoinedVideo
from miena.media.picture import Pixels, YuvPicture
from miena.media.video import Video
from miena.report.frames import Frames, Row
from miena.report.palette import COLOURS, DARK
from miena.text.problems import PROBLEMS

_TICK = Fraction(1, 90_000)
_SAMPLE_RATE = 48_000
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def write_annotated(
    files: Mapping[Path, float], target: Path, patient: int | None, frames: Frames
) -> None:
    """H.264 in MP4. Frames that `--fps` passed over show the reading before them.

    `files` are the recording's, with the second at which each starts.
    """
    readings = groupby(frames, key=lambda row: row["frame"])
    upcoming = next(readings, None)
    with (
        JoinedVideo(list(files)) as video,
        Video(video.paths[0]) as first,
        closing(_samples(files)) as samples,
        target.open("wb") as file,
        av.open(file, "w", "mp4") as out,
    ):
        pictures = out.add_stream("libx264", Fraction(1 / video.step_s).limit_denominator(1001))
        encoder, decoder = pictures.codec_context, first.stream.codec_context
        encoder.options = {"preset": "superfast", "crf": "23"}
        encoder.time_base = pictures.time_base = _TICK
        sound = out.add_stream("aac", _SAMPLE_RATE) if first.container.streams.audio else None
        faces: list[Row] = []
        for number, time_s, picture in video:
            if number == 0:
                encoder.width, encoder.height = (n + n % 2 for n in (picture.width, picture.height))
                if isinstance(picture, YuvPicture):  # Its colours pass unchanged; HDR's do not.
                    for tag in ("colorspace", "color_primaries", "color_trc"):
                        setattr(encoder, tag, getattr(decoder, tag))
            if upcoming and upcoming[0] == number:
                faces = [row for row in upcoming[1] if row["person"]]
                upcoming = next(readings, None)
            rgb = picture.redrawn(encoder.width, encoder.height)
            zoom = (encoder.width / picture.width, encoder.height / picture.height)
            _draw(rgb, faces, patient, zoom)
            planes = cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420)
            frame = av.VideoFrame.from_numpy_buffer(planes, "yuv420p")  # type: ignore[arg-type]
            frame.pts, frame.time_base = round(time_s / _TICK), _TICK
            for packet in pictures.encode(frame):
                out.mux(_lasting(packet, video.step_s))
            for chunk in samples if sound else ():
                out.mux(sound.encode(chunk))  # type: ignore[union-attr]
                if (chunk.time or 0) > time_s:
                    break
        for packet in pictures.encode(None):
            out.mux(_lasting(packet, video.step_s))
        if sound:
            for last in (*samples, None):
                out.mux(sound.encode(last))


def _lasting(packet: av.Packet, seconds: float) -> av.Packet:  # type: ignore[type-arg]
    """Without a duration, MP4 drops the last frame."""
    packet.duration = round(seconds / _TICK)
    return packet


def _samples(files: Mapping[Path, float]) -> Generator[av.AudioFrame]:
    """Each file's first sound track, on the clock of the pictures."""
    due = 0
    for path, start_s in files.items():
        with Video(path) as pictures:
            next(iter(pictures))
        shift_s = start_s - (pictures.first_s or 0)
        for chunk in _sound_of(path):
            start = round(((chunk.time or 0) + shift_s) * _SAMPLE_RATE)
            if start + chunk.samples // 2 >= max(0, start_s * _SAMPLE_RATE):
                chunk.pts = start if start > due + chunk.samples else due
                chunk.time_base = Fraction(1, _SAMPLE_RATE)
                due = chunk.pts + chunk.samples
                yield chunk


def _sound_of(path: Path) -> Iterator[av.AudioFrame]:
    resampler = av.AudioResampler("fltp", "stereo", _SAMPLE_RATE)
    with Video(path) as video, suppress(av.FFmpegError):
        for track in video.container.streams.audio[:1]:
            for packet in video.container.demux(track):
                with suppress(av.FFmpegError, ValueError):
                    for decoded in packet.decode():
                        yield from resampler.resample(decoded)


def _draw(rgb: Pixels, faces: list[Row], patient: int | None, zoom: tuple[float, float]) -> None:
    scale = max(0.45, min(rgb.shape[:2]) / 750)
    if all(face["person"] != patient for face in faces):
        _tag(rgb, "Patient not in view", (0, 0), None, scale)
    for face in faces:
        box = (face[f"box_{part}"] for part in "xywh")
        x, y, width, height = (round(v * z) for v, z in zip(box, zoom * 2, strict=True))
        stroke = max(1, round(scale * (4 if face["person"] == patient else 2)))
        cv2.rectangle(rgb, (x, y), (x + width, y + height), _colour(face["state"]), stroke)
        words = face["state"] or f"unreadable: {PROBLEMS[face['problem']].cause}"
        if face["state"] == "painful":
            words += f" {face['pain_index']:.0f}/16"
        who = "Patient" if face["person"] == patient else str(face["person"])
        _tag(rgb, f"{who}: {words}", (x, y + height), face["state"], scale)


def _tag(rgb: Pixels, text: str, corner: tuple[int, int], state: str | None, scale: float) -> None:
    stroke, pad = max(1, round(scale * 1.5)), round(scale * 10)
    (width, height), _ = cv2.getTextSize(text, _FONT, scale, stroke)
    x = max(0, min(corner[0], rgb.shape[1] - width - 2 * pad))
    y = max(0, min(corner[1], rgb.shape[0] - height - 2 * pad))
    cv2.rectangle(rgb, (x, y), (x + width + 2 * pad, y + height + 2 * pad), _colour(state), -1)
    ink = (255, 255, 255) if state in DARK else (0, 0, 0)
    cv2.putText(rgb, text, (x + pad, y + pad + height), _FONT, scale, ink, stroke, cv2.LINE_AA)


def _colour(state: str | None) -> tuple[int, ...]:
    return tuple(bytes.fromhex(COLOURS.get(state or "", "#ffffff")[1:]))
