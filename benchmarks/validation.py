"""How long `evaluate --fit` takes on twenty ten-minute sessions, and how its intervals hold.

python -m benchmarks.validation
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import miena
from miena.evidence import stored
from miena.evidence.annotations import Annotations
from miena.evidence.observations import Observations
from miena.lab.evaluation import intervals
from miena.lab.validation.sample import write_study

SESSIONS, SECONDS, RATE, TRIALS = 20, 600, 30, 400


def write_sessions(folder):
    """The sample's evidence, repeated at 30 frames a second with noise: a pain every 6 s."""
    write_study(folder / "study", lambda _: None)
    videos = sorted((folder / "study/recordings").iterdir())
    seen = [miena.analyze(video, pictures=False).observations for video in videos]
    random, rows, numbers = np.random.default_rng(0), [], np.arange(SECONDS * RATE)
    for session in range(SESSIONS):
        short = seen[session % len(seen)]
        faces = short.faces[numbers // 6 % len(short.faces)]
        frames = short.frames[numbers // 6 % len(short.frames)]
        faces["frame"] = frames["number"] = numbers
        frames["time_s"] = numbers / RATE
        faces["logits"] += random.normal(0, 0.5, faces["logits"].shape).astype(np.float16)
        about = {"source": f"{session}.mp4", "sha256": None, "duration_s": SECONDS}
        whole = Observations(short.recording.model_copy(update=about), frames, faces, short.pairs)
        (results := folder / f"results/{session}").mkdir(parents=True)
        stored.save(results, whole, Annotations())
        starts_s = (s for s in range(SECONDS - 2) if s % 18 in (3, 8, 13))
        rows += (f"{session}.mp4,P{session // 2},{s},{s + 2}" for s in starts_s)
    (folder / "ratings.csv").write_text("\n".join(["recording,person,start,end", *rows]))


def time_fit():
    with tempfile.TemporaryDirectory() as name:
        write_sessions(Path(name))
        command = ("evaluate", "results", "--pain", "ratings.csv", "--fit", "2")
        started = time.perf_counter()
        subprocess.run([sys.executable, "-m", "miena", *command], cwd=name, check=True)
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        cpu_s, wall_s = used.ru_utime + used.ru_stime, time.perf_counter() - started
        print(f"Fit: {cpu_s:.0f} s of CPU, {wall_s:.0f} s in all, {used.ru_maxrss / 1024:.0f} MB")


def coverage(people):
    """People's sensitivities are Beta(1.8, 0.2), and their rates Gamma(2, 3) an hour."""
    random, held = np.random.default_rng(0), []
    for _ in range(TRIALS):
        counts, hours = random.integers(1, 30, people), random.uniform(0.2, 2, people)
        share = intervals.of_share(random.binomial(counts, random.beta(1.8, 0.2, people)), counts)
        rate = intervals.of_rate(random.poisson(hours * random.gamma(2, 3, people)), hours)
        held.append((share[0] <= 0.9 <= share[1], rate[0] <= 6 <= rate[1]))
    print("{} people: shares {:.1%}, rates {:.1%}".format(people, *np.mean(held, axis=0)))


if __name__ == "__main__":
    time_fit()
    for count in (3, 5, 20):
        coverage(count)
