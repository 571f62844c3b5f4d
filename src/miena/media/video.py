"""Decodes a video file, with its true timestamps, as far as it can be read."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from datetime import UTC, datetime, timedelta
from itertools import groupby
from pathlib import Path
from typing import Self

import av
from av.video.reformatter import VideoReformatter

from miena.errors import MediaError
from miena.media.decoded import Turn, picture_of, turn_of
from miena.media.files import open_media
from miena.media.frames import Frame
from miena.media.picture import Picture
from miena.media.truncation import is_truncated

MAX_PIXELS = 40_000_000  # 8K is 33 million.

# Only containers that hold their own pictures. A playlist would open other files or addresses.
_OPTIONS = {
    "format_whitelist": "mov,matroska,avi,flv,gif,apng,asf,mpeg,mpegts,mpegvideo,m4v,mxf,ogg,dv,"
    "h264,hevc,ivf,nut,yuv4mpegpipe,mjpeg,mpjpeg",
    "protocol_whitelist": "none",
    "max_pixels": str(MAX_PIXELS),
}
_UNTIMED = ("mjpeg", "mpjpeg")  # JPEG files in a row. FFmpeg takes 25 a second.
_SMALL_PIXELS = 500_000  # One thread outruns the tracker here, and more only get in its way.
_SLACK_S = 0.5  # Containers state their length loosely.
_MAX_FAILURES = 2000  # In a row. Each gets up to 64 kB further into a damaged stretch.
_SEEK_FROM_S = 1.0
_JUMP_BACK_S = 1.0  # Further back than this, the clock has started again.
_MIN_TIME_LAPSE_SCALE = 2  # Android's encoder retimes frames only beyond this ratio of rates.


class Video:
    """An open video file. `warnings` says which parts could not be read."""

    def __init__(self, path: Path, threads: int = 1) -> None:
        self.path = path
        with ExitStack() as opened:
            file = opened.enter_context(open_media(path))
            head = file.read(64)
            file.seek(0)
            kind = "mjpeg" if head.startswith(b"\xff\xd8") else None  # Whatever its name says.
            try:
                self.container = av.open(file, "r", kind, options=_OPTIONS)
            except (av.FFmpegError, OSError) as error:
                raise self._refusal(_diagnosis(head)) from error
            opened.enter_context(self.container)
            self.stream = self._main_stream()
            self._file = file
            self._opened = opened.pop_all()
        decoder = self.stream.codec_context
        decoder.thread_count = threads if decoder.width * decoder.height > _SMALL_PIXELS else 1
        decoder.thread_type = "AUTO"
        if decoder.name == "h264":  # Frames that no other is built on need no smoothing of blocks.
            decoder.options |= {"skip_loop_filter": "noref"}
        self._tags = self.stream.metadata | self.container.metadata
        frame_rate = float(self.stream.guessed_rate or self.stream.average_rate or 25)
        # Every time in this class is real time: the container's, multiplied by this.
        self.time_scale = _compute_time_scale(self._tags, frame_rate)
        self._tick_s = float(self.stream.time_base or 0) * self.time_scale
        self.step_s = self.time_scale / frame_rate
        self._is_transport_stream = self.container.format.name == "mpegts"
        self.rate_is_assumed = self.container.format.name in _UNTIMED
        self.expected_s = self._stated_length_s()
        self.first_s: float | None = None  # The recording's start on the container's clock.
        self.end_s = 0.0  # Where the last decoded frame ends, or the sound if that goes on.
        self._audio_end_s = 0.0  # On the container's clock.
        self._turn: Turn | None = None
        self._converter = VideoReformatter()
        self.damaged: list[list[float]] = []  # [start_s, end_s] of each stretch.
        self.cut_off = False
        self._steady_clock = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()
        del self.stream  # Its decoder holds several frames, 100 MB at 4K.

    def __iter__(self) -> Iterator[Frame]:
        number, last_s, shift_s = -1, 0.0, 0.0
        for number, decoded in enumerate(self._decode()):
            stamp_s = self._stamp_s(decoded)
            if self.first_s is None:
                self.first_s = self._find_start_s(stamp_s or 0.0)
            time_s = last_s if stamp_s is None else stamp_s - self.first_s + shift_s
            if number and time_s <= last_s:
                self._steady_clock = False
                if stamp_s is None or last_s - time_s > _JUMP_BACK_S:
                    shift_s += last_s + self.step_s - time_s
                    time_s = last_s + self.step_s
                else:
                    time_s = last_s + 1e-3
            shown_s = decoded.duration * self._tick_s
            last_s, self.end_s = time_s, time_s + (shown_s or time_s - last_s or self.step_s)
            yield Frame(number, round(time_s, 6), self._picture(decoded))
        if number < 0:
            raise self._refusal("none of its frames can be decoded. Copy or export it again.")
        if not self.expected_s or self._is_transport_stream:  # Its duration is an estimate.
            self.cut_off |= is_truncated(self._file, self.container.format.name)
        audio_end_s = self._audio_end_s - (self.first_s or 0) + shift_s
        if audio_end_s - self.end_s > _SLACK_S:
            self.end_s = audio_end_s

    def _find_start_s(self, first_frame_s: float) -> float:
        """Return the start of the sound if that precedes `first_frame_s`, as a player does."""
        audio_start_s = min(
            (
                float(stream.start_time * stream.time_base) * self.time_scale
                for stream in self.container.streams.audio
                if stream.start_time is not None and stream.time_base
            ),
            default=first_frame_s,
        )
        return audio_start_s if first_frame_s - audio_start_s > _SLACK_S else first_frame_s

    @property
    def warnings(self) -> list[str]:
        notes = [
            f"The video is damaged from {start:.1f} s to {end:.1f} s, so that part is unreliable."
            for start, end in self.damaged[:5]
        ]
        if len(self.damaged) > 5:
            notes.append(f"The video is damaged in {len(self.damaged) - 5} later places too.")
        if self.cut_off:
            notes.append(f"The video is cut off: nothing can be read after {self.end_s:.1f} s.")
        if self.rate_is_assumed:
            notes.append("The video holds no times, so 25 frames a second are assumed.")
        return notes

    @property
    def started_at(self) -> tuple[datetime, str]:
        """The wall-clock start, and where it comes from."""
        length = timedelta(seconds=round(self.expected_s or self.end_s))
        for key in ("com.apple.quicktime.creationdate", "creation_time"):
            with suppress(KeyError, ValueError):
                first = self._tags[key].partition(";")[0]  # A file may hold the tag twice.
                stated = datetime.fromisoformat(first)
                if stated.year > 1970:  # Cameras without a clock write the epoch.
                    if key == "creation_time" and _is_from_android(self._tags):
                        stated -= length  # Android dates a file as it closes it.
                    return stated.replace(tzinfo=stated.tzinfo or UTC), "recording"
        return datetime.fromtimestamp(round(self.path.stat().st_mtime), UTC) - length, "file time"

    def pictures_at(self, times_s: Sequence[float]) -> Iterator[Picture]:
        """Open a video that has been read again, for its frames at these rising times.

        One decoder is open at a time, as each holds several frames.
        """
        done = bisect_left(times_s, _SEEK_FROM_S) if self._steady_clock else len(times_s)
        yield from self._played(times_s[:done])
        if done < len(times_s):
            with Video(self.path) as video:
                for time_s, wanted in groupby(times_s[done:]):  # Faces may share a frame.
                    if not (picture := video._seek(time_s + (self.first_s or 0))):
                        break
                    for _ in wanted:
                        done += 1
                        yield picture
        yield from self._played(times_s[done:])

    def _played(self, times_s: Sequence[float]) -> Iterator[Picture]:
        if not times_s:
            return
        with Video(self.path) as video:
            frames, frame = iter(video), None
            for time_s in times_s:
                while not frame or frame.time_s < time_s - 1e-4:
                    if not (frame := next(frames, None)):
                        return
                yield frame.picture

    def _seek(self, stamp_s: float) -> Picture | None:
        for lead_s in (0, 12):  # Without an index, a seek may land past the key frame.
            with suppress(av.FFmpegError):
                self.container.seek(
                    max(0, int((stamp_s / self.time_scale - lead_s) * av.time_base))
                )
                for decoded in self._decode():
                    if (late_s := (self._stamp_s(decoded) or 0) - stamp_s) > -1e-3:
                        if late_s < 1e-3:
                            return self._picture(decoded)
                        break
        return None

    def _stamp_s(self, decoded: av.VideoFrame) -> float | None:
        stamp = decoded.best_effort_timestamp
        return None if stamp is None or not self._tick_s else stamp * self._tick_s

    def _picture(self, decoded: av.VideoFrame) -> Picture:
        self._turn = self._turn or turn_of(decoded)
        pixel_aspect = float(self.stream.sample_aspect_ratio or 1)
        return picture_of(decoded, self._turn, pixel_aspect, self._converter)

    def _decode(self) -> Iterator[av.VideoFrame]:
        read_to_s = 0.0  # Over all streams: the sound may outlast the pictures.
        audio_indices = {stream.index for stream in self.container.streams.audio}
        for packet in self._packets():
            if packet.pts is not None and packet.time_base:
                end = packet.pts + (packet.duration or 0)
                packet_end_s = end * float(packet.time_base) * self.time_scale
                read_to_s = max(read_to_s, packet_end_s)
                if packet.stream_index in audio_indices:
                    self._audio_end_s = packet_end_s
            if packet.stream_index == self.stream.index and packet.size:
                if packet.is_corrupt and not self._is_transport_stream:  # There, a splice too.
                    self._note_damage()
                yield from self._frames_of(packet)
        yield from self._frames_of(None)
        if read_to_s and self.expected_s - read_to_s > _SLACK_S + self.step_s:
            self.cut_off = True

    def _packets(self) -> Iterator[av.Packet]:  # type: ignore[type-arg]
        """After an error, a demuxer may find its place again further on."""
        failures = 0
        while failures < _MAX_FAILURES:
            try:
                for packet in self.container.demux():
                    failures = 0
                    yield packet
                return
            except av.FFmpegError:
                if not failures:
                    self._note_damage()
                failures += 1
        self.cut_off = True

    def _frames_of(self, packet: av.Packet | None) -> list[av.VideoFrame]:  # type: ignore[type-arg]
        try:
            frames = self.stream.decode(packet)
        except av.FFmpegError:
            self._note_damage()
            return []
        if any(frame.is_corrupt for frame in frames):
            self._note_damage()
        return frames

    def _note_damage(self) -> None:
        if not self.damaged or self.end_s - self.damaged[-1][1] > _SLACK_S:
            self.damaged.append([self.end_s, self.end_s])
        self.damaged[-1][1] = max(self.damaged[-1][1], self.end_s) + self.step_s

    def _main_stream(self) -> av.VideoStream:
        cover = av.stream.Disposition.attached_pic
        streams = [s for s in self.container.streams.video if not s.disposition & cover]
        if not streams:
            raise self._refusal("it has no video track. Export it again with video included.")
        stream = streams[0]
        if stream.codec_context is None:
            raise self._refusal("its video codec is unknown. Export it again as H.264.")
        if stream.codec_context.width * stream.codec_context.height > MAX_PIXELS:
            raise self._refusal(
                f"its frames have over {MAX_PIXELS // 10**6} million pixels. Export it smaller."
            )
        stream.codec_context.options = {"max_pixels": str(MAX_PIXELS)}
        return stream

    def _stated_length_s(self) -> float:
        if self.container.format.name == "avi":  # Its duration is guessed from the file's size.
            return self.stream.frames * self._tick_s
        return (self.container.duration or 0) / av.time_base * self.time_scale

    def _refusal(self, cause_and_remedy: str) -> MediaError:
        return MediaError(f"Cannot read {self.path}: {cause_and_remedy}")


def _compute_time_scale(tags: dict[str, str], frame_rate: float) -> float:
    """Return the real seconds for each second of a file that plays at `frame_rate`."""
    with suppress(KeyError, ValueError):
        capture_rate = float(tags["com.android.capture.fps"].partition(";")[0])
        if 0 < capture_rate < frame_rate / _MIN_TIME_LAPSE_SCALE:
            return frame_rate / capture_rate
    return 1.0


def _is_from_android(tags: dict[str, str]) -> bool:
    """Before version 6, only the name of the track's handler tells."""
    tagged = any(key.startswith("com.android.") for key in tags)
    return tagged or tags.get("handler_name") == "VideoHandle"


def _diagnosis(head: bytes) -> str:
    if head.lstrip(b"\xef\xbb\xbf").startswith((b"#EXTM3U", b"ffconcat", b"[playlist]", b"v=0")):
        return "it is a playlist, which points at other files. Name the video file itself."
    if head[4:8] == b"ftyp":
        return (
            "its index is missing, as when a recording or a copy is interrupted. "
            "Copy it again, or repair it with the camera maker's tool."
        )
    return "it is not a video or a photo in a known format. Export it as MP4 or JPEG."
