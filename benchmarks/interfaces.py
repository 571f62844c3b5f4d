"""Every interface, small and large, beside its floor: python -m benchmarks.interfaces [NAME...]

Times are whole commands, from start to exit, on one core unless a line says otherwise.
"""

import shutil
import statistics
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import miena
from benchmarks.data import DATA, ferplus, frames_of, london, london_path, sitters
from benchmarks.timing import MIENA, encoded, job, rate, repeated, run, seated, signers, talker
from miena.assess.settings import Settings
from miena.evidence.annotations import Annotations
from miena.evidence.observations import Observations
from miena.report.result import Session, View

_DECODE = """
import av, json, sys, time
started = time.perf_counter()
with av.open(sys.argv[1]) as container:
    container.streams.video[0].thread_count = 1
    frames = sum(1 for _ in container.decode(video=0))
print(json.dumps({"frames": frames, "with_face": 0, "seconds": time.perf_counter() - started}))
"""
_STREAM = """
import json, sys, time, cv2, miena
cv2.setNumThreads(1)
readings = miena.Analyzer().stream(sys.argv[1])
next(readings)
started = time.perf_counter()
frames = sum(1 for _ in readings)
print(json.dumps({"frames": frames, "with_face": 0, "seconds": time.perf_counter() - started}))
"""
_NETWORK = """
import json, time, numpy
from miena.expression.runtime import Model
model, crop = Model(), numpy.random.default_rng(0).integers(0, 255, (48, 48), "uint8")
started = time.perf_counter()
model([crop] * 2000)
print(json.dumps({"frames": 2000, "with_face": 0, "seconds": time.perf_counter() - started}))
"""


def analyze(*arguments, cores=1):
    """The run, and the report's size in MB."""
    with tempfile.TemporaryDirectory() as out:
        done = run([*MIENA, "analyze", *arguments, "--out", out], cores)
        return done, sum(path.stat().st_size for path in Path(out).glob("*.html")) / 1e6


def row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def start():
    def timed(title, once):
        runs = [once() for _ in range(5)]
        row(
            title,
            f"{statistics.median(r.seconds for r in runs):.2f} s",
            f"{runs[0].megabytes:.0f} MB",
        )

    first = "import miena, sys; next(miena.Analyzer().stream(sys.argv[1]))"
    timed("Python alone", lambda: run([sys.executable, "-c", ""]))
    timed("miena --help", lambda: run([*MIENA, "--help"]))
    timed("First reading of a stream", lambda: run([sys.executable, "-c", first, signers()]))
    timed("One 512-pixel photo", lambda: analyze(DATA / "stills/cc0/astronaut.png")[0])
    timed("One 1350-pixel photo", lambda: analyze(london_path(sitters()[0]))[0])
    with tempfile.TemporaryDirectory() as folder:
        Image.open(DATA / "stills/cc0/lisa1.jpg").resize((8000, 6000)).save(Path(folder, "a.jpg"))
        timed("One 8000×6000 photo", lambda: analyze(folder)[0])


def photos():
    with tempfile.TemporaryDirectory() as folder:
        for number, crop in enumerate(ferplus("train-0")["pixels"][:10_000]):
            Image.fromarray(crop).save(Path(folder, f"{number}.png"))
        floor = rate([sys.executable, "-c", _NETWORK])[0]
        speed = 10_000 / analyze(folder, "--cropped")[0].seconds
        row("10,000 crops", f"{speed:.0f} a second", f"network alone {floor:.0f}")
    seconds = statistics.median(analyze(DATA / "stills/london")[0].seconds for _ in range(5))
    row("108 portraits of 1350 pixels", f"{108 / seconds:.1f} a second")


def crowd(count):
    """London sitters in a grid, each swaying by itself."""

    def frames():
        heads = [cv2.resize(london(s), (180, 180), interpolation=cv2.INTER_AREA) for s in sitters()]
        for step in range(150):
            frame = np.full((1080, 1920, 3), 200, np.uint8)
            for n, head in enumerate(heads[:count]):
                x, y = 40 + 230 * (n % 8) + round(15 * np.sin(step / 9 + n)), 40 + 250 * (n // 8)
                frame[y : y + 180, x : x + 180] = head
            yield frame

    return encoded(f"crowd-{count}", frames, preset="veryfast")


def empty_room():
    """A minute of one picture without a face, with a sensor's noise."""

    def frames():
        room, noise = (
            frames_of(DATA / "video/intel/bottle-detection.mp4")[0],
            np.random.default_rng(0),
        )
        for _ in range(300):
            yield (room + noise.normal(0, 3, (*room.shape[:2], 1))).clip(0, 255).astype(np.uint8)

    return repeated(encoded("empty-room", frames, preset="veryfast"), 6)


def video():
    clips = {f"{height}p, one face": talker(height) for height in (360, 1080, 2160)}
    clips |= {f"1080p, {count} faces": crowd(count) for count in (5, 30)}
    clips["360p, no face, things moving"] = DATA / "video/intel/bottle-detection.mp4"
    clips["360p, an empty room"] = empty_room()
    for title, clip in clips.items():
        turns = [(rate(job(clip)), rate([sys.executable, "-c", _DECODE, clip])) for _ in range(5)]
        (speed, _, memory), (floor, _, _) = np.median(turns, axis=0)
        row(
            title, f"{speed:.0f} frames a second", f"decoding alone {floor:.0f}", f"{memory:.0f} MB"
        )
    row(
        "Analyzer.stream at 360p",
        f"{rate([sys.executable, '-c', _STREAM, talker(360)])[0]:.0f} frames a second",
    )
    clip = repeated(signers(), 3)
    plain, drawn = (analyze(clip, *more)[0].seconds for more in ((), ("--annotate",)))
    row("--annotate at 360p", f"{1095 / (drawn - plain):.0f} frames a second, after the analysis")


def cores():
    for title, clip in ("Seated", repeated(seated(360), 3)), ("Signers", repeated(signers(), 15)):
        rounds = [[rate(job(clip, count), count)[0] for count in (1, 2)] for _ in range(5)]
        low, _, middle, _, high = sorted(two / one for one, two in rounds)
        row(f"{title}, on two cores", f"{middle:.2f} times one core", f"{low:.2f} to {high:.2f}")
    with tempfile.TemporaryDirectory() as folder:
        for number in range(4):
            shutil.copy(repeated(signers(), 8), Path(folder, f"{number}.mp4"))
        one, two = (analyze(folder, "--jobs", count, cores=count)[0].seconds for count in (1, 2))
    row("Four videos, --jobs 2", f"{one / two:.2f} times one core")


def length():
    for times in (3, 30):
        done, _ = analyze(repeated(signers(), times))
        row(f"{times * 365:,} frames", f"{done.seconds:.1f} s", f"{done.megabytes:.0f} MB")
    slow = encoded("signers-3fps", lambda: frames_of(signers()), fps=3)
    done, report = analyze(repeated(slow, 60))
    row(
        "Two hours at 3 frames a second",
        f"{done.seconds:.0f} s",
        f"{done.megabytes:.0f} MB",
        f"report {report:.2f} MB",
    )


def reassess():
    """An hour at 30 frames a second: a minute's evidence over and over, on one track."""
    minute = miena.analyze(seated(360), pictures=False).observations
    hour = 108_000
    frames, faces = np.resize(minute.frames, hour), np.resize(minute.faces, hour)
    frames["number"] = faces["frame"] = np.arange(hour)
    frames["time_s"], faces["track"] = frames["number"] / 30, 1
    recording = minute.recording.model_copy(update={"duration_s": 3600.0})
    evidence = Observations(recording, frames, faces, minute.pairs[:0])
    with tempfile.TemporaryDirectory() as folder:
        Session.assessed(evidence, Annotations(), Settings(), View()).save(Path(folder, "a"))
        size = Path(folder, "a/observations.npz").stat().st_size / 1e6
        done = run([*MIENA, "reassess", Path(folder, "a"), "--out", Path(folder, "b")])
    row(
        "Reassessing an hour", f"{done.seconds:.1f} s", f"{done.megabytes:.0f} MB", f"{size:.1f} MB"
    )


def lab():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for number, crop in enumerate(ferplus("validation")["pixels"][:200]):
            (folder / f"faces/{number % 4}").mkdir(parents=True, exist_ok=True)
            Image.fromarray(crop).save(folder / f"faces/{number % 4}/{number}.png")
        for number, clip in enumerate(
            sorted((DATA / "video/intel/asl_gestures").glob("*.mkv")) * 2
        ):
            (place := folder / f"clips/{number // 6}/{number % 6}").mkdir(parents=True)
            shutil.copy(clip if number < 6 else signers(), place)
        commands = {
            "dataset build, 85 s of clips": ["dataset", "build", folder / "clips"],
            "Fine-tuning on 200 faces": ["train", folder / "faces", "--init", "default"],
            "evaluate, 3,199 faces": ["evaluate", DATA / "ferplus", "--split", "validation"],
        }
        for number, (title, command) in enumerate(commands.items()):
            done = run([*MIENA, *command, "--out", folder / str(number)], cores=2)
            row(title, f"{done.seconds:.1f} s on two cores")


if __name__ == "__main__":
    for part in (start, photos, video, cores, length, reassess, lab):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
