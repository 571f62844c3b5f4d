"""What the speed benchmarks share: clips, and commands run on chosen cores. Linux only."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import av
import cv2

from benchmarks.data import DATA, crema, frames_of, talking_clips

CACHE = Path(__file__).with_name(".cache")
SEATED = {"pose_source2": 600, "KristiNoem": 540, "reagan_clip1": 600}
MIENA = [sys.executable, "-m", "miena"]

# One analysis with its report, timed after loading, as the peers are.
_JOB = """
import json, sys, tempfile, time, cv2
cv2.setNumThreads(1)
import miena.app.analysis, miena.media.video, miena.report.html
miena.Analyzer().live()
for name in ("video", "page", "parts", "charts"):
    miena.report.html.templates().get_template(f"{name}.html")
started = time.perf_counter()
session = miena.analyze(sys.argv[1], threads=int(sys.argv[2]))
with tempfile.TemporaryDirectory() as folder:
    session.save(folder)
seconds = time.perf_counter() - started
seen = set(session.observations.faces["frame"].tolist())
frames = session.frames[-1]["frame"] + 1
print(json.dumps({"frames": frames, "with_face": len(seen), "seconds": seconds}))
"""


class Run(NamedTuple):
    seconds: float
    megabytes: float
    output: str


def run(command, cores=1):
    """Wall time from start to exit, peak memory, and the last line printed."""
    chosen = ",".join(map(str, sorted(os.sched_getaffinity(0))[-cores:]))
    with tempfile.NamedTemporaryFile("r") as peak:
        # GNU time forks from a small process, so this one's memory is not counted as the child's.
        measured = ["time", "-f%M", f"-o{peak.name}", "taskset", "-c", chosen, *map(str, command)]
        started = time.perf_counter()
        done = subprocess.run(measured, capture_output=True, text=True, check=False)
        seconds = time.perf_counter() - started
        if done.returncode:
            raise RuntimeError(done.stderr)
        return Run(seconds, int(peak.read()) / 1024, done.stdout.strip().rpartition("\n")[2])


def job(clip, cores=1):
    return [sys.executable, "-c", _JOB, clip, cores]


def rate(command, cores=1):
    """Frames a second, the share of frames with a face, and megabytes."""
    done = run(command, cores)
    counts = json.loads(done.output)
    return (
        counts["frames"] / counts["seconds"],
        counts["with_face"] / counts["frames"],
        done.megabytes,
    )


def encoded(name, make_frames, fps=30, preset="medium"):
    """An H.264 clip in the cache."""
    path = CACHE / f"{name}.mp4"
    if not path.exists():
        CACHE.mkdir(exist_ok=True)
        with av.open(str(path.with_suffix(".part")), "w", "mp4") as container:
            stream = container.add_stream("libx264", fps, {"preset": preset, "crf": "23"})
            for rgb in make_frames():
                if not stream.codec_context.is_open:
                    stream.codec_context.height, stream.codec_context.width = rgb.shape[:2]
                container.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, "rgb24")))
            container.mux(stream.encode(None))
        path.with_suffix(".part").replace(path)
    return path


def repeated(clip, times):
    """The clip's packets over and over, without encoding them again."""
    path = clip.with_stem(f"{clip.stem}-x{times}")
    if not path.exists():
        with av.open(str(path), "w") as target:
            for turn in range(times):
                with av.open(str(clip)) as source:
                    original = source.streams.video[0]
                    if turn == 0:
                        stream = target.add_stream_from_template(original)
                    for packet in source.demux(original):
                        if packet.size:
                            packet.pts += turn * original.duration
                            packet.dts += turn * original.duration
                            packet.stream = stream
                            target.mux(packet)
    return path


def signers(height=360):
    """Intel's six sign-language clips in a row: 365 frames of one face, moving and talking."""

    def frames():
        for path in sorted((DATA / "video/intel/asl_gestures").glob("*.mkv")):
            for rgb in frames_of(path):
                yield cv2.resize(
                    rgb[:360], (height * 16 // 9, height), interpolation=cv2.INTER_CUBIC
                )

    return encoded(f"signers-{height}p", frames, preset="medium" if height == 360 else "veryfast")


def _widened(rgb, height):
    """A square talking clip in the middle of a 16:9 frame."""
    square, spare = cv2.resize(rgb, (height, height), interpolation=cv2.INTER_AREA), height * 7 // 9
    return cv2.copyMakeBorder(square, 0, 0, spare // 2, spare - spare // 2, cv2.BORDER_REPLICATE)


def lively():
    """The other four talking clips, which chose no shortcut's setting: 631 frames."""

    def frames():
        for clip in talking_clips():
            if clip.stem not in SEATED:
                yield from (_widened(rgb, 360) for rgb in frames_of(clip))

    return encoded("lively-360p", frames, preset="veryfast")


def seated(height):
    """Three of the talking clips, 58 s, and then 6 s of CREMA-D's anger, disgust and joy."""
    width = height * 16 // 9

    def frames():
        for name, count in SEATED.items():
            for rgb in frames_of(DATA / f"video/hdtf/{name}.mp4")[:count]:
                yield _widened(rgb, height)
        for emotion in ("ANG", "DIS", "HAP"):
            for rgb in frames_of(crema(emotion)):
                yield cv2.resize(rgb[:270], (width, height))

    return encoded(f"seated-{height}p", frames, preset="veryfast")


def talker(height):
    """CREMA-D's six clips in a row: one seated actor, talking."""

    def frames():
        for emotion in ("ANG", "DIS", "FEA", "HAP", "NEU", "SAD")[: 2 if height > 1080 else 6]:
            for rgb in frames_of(crema(emotion)):
                yield cv2.resize(rgb[:270], (height * 16 // 9, height))

    return encoded(f"talker-{height}p", frames, preset="veryfast")
