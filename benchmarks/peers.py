"""miena beside its peers, on one core and in one run: python -m benchmarks.peers"""

import statistics
import subprocess
import sys
from pathlib import Path

from benchmarks.timing import CACHE, job, lively, rate, repeated, seated, signers

# Each environment's pip commands. fer also asks for PyTorch, for a slower detector that is off.
ENVIRONMENTS = {
    "mediapipe": [["mediapipe==0.10.21", "av", "onnxruntime", "onnx<1.18"]],
    "fer": [
        ["tensorflow-cpu", "opencv-python-headless<5", "av", "pillow", "requests", "setuptools<81"],
        ["numpy<2.3"],  # TensorFlow cannot be imported with the latest.
        ["--no-deps", "fer==25.10.3"],
    ],
}
PEERS = {
    "face_mesh": ("mediapipe", "MediaPipe 0.10.21 face mesh alone"),
    "emotiefflib": ("mediapipe", "BlazeFace and EfficientNet-B0 (EmotiEffLib's; random weights)"),
    "fer": ("fer", "fer 25.10.3"),
}
ROUNDS = 5
_PEERS_PYTHON = "3.12"  # The last that MediaPipe 0.10.21 was built for.


def python_of(environment):
    folder = CACHE / environment
    if not (folder / "ready").exists():
        uv = [sys.executable, "-m", "uv", "venv", "--quiet", "--clear", "--seed"]
        subprocess.run([*uv, "--python", _PEERS_PYTHON, folder], check=True)
        for arguments in ENVIRONMENTS[environment]:
            subprocess.run([folder / "bin/pip", "install", "--quiet", *arguments], check=True)
        (folder / "ready").touch()
    return folder / "bin/python"


def compare(clip, peers):
    """The programs take turns, so that a slow moment of the machine falls on all of them."""
    loops = Path(__file__).with_name("peer_loops.py")
    commands = {"miena, report included": job(clip)}
    for name, own_clip in peers.items():
        environment, title = PEERS[name]
        commands[title] = [python_of(environment), loops, name, own_clip]
    rounds = [{title: rate(command) for title, command in commands.items()} for _ in range(ROUNDS)]
    print(f"\n{clip.name}\n\n| | Frames a second | Range | Lead | At best | With a face | MB |")
    print("|---|---|---|---|---|---|---|")
    own = own_best = None
    for title in commands:
        speeds, found, memory = zip(*(each[title] for each in rounds), strict=True)
        speed = statistics.median(speeds)
        own, own_best = own or speed, own_best or max(speeds)
        print(
            f"| {title} | {speed:.0f} | {min(speeds):.0f} to {max(speeds):.0f} "
            f"| {own / speed:.1f}x | {own_best / max(speeds):.1f}x "
            f"| {found[0]:.0%} | {max(memory):.0f} |"
        )


def main():
    """`--mesh` leaves the expression peers out."""
    short = signers(360)
    long = repeated(short, 5)
    others = {} if "--mesh" in sys.argv else {"emotiefflib": short, "fer": short}
    compare(long, {"face_mesh": long} | others)
    for clip in (seated(360), repeated(lively(), 3), seated(1080)):
        compare(clip, {"face_mesh": clip})


if __name__ == "__main__":
    main()
