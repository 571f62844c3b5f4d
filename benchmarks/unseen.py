"""Pain on faces that chose nothing: python -m benchmarks.unseen [validation] [NAME...]

Each FER+ face is enlarged, set in a frame and analysed as a clip, with the defaults. One that is
not found counts as a miss. `validation` runs the same on the faces that chose the thresholds.
"""

import csv
import sys
import tempfile
import zipfile
from collections import Counter, defaultdict
from importlib.resources import files
from pathlib import Path

import cv2
import numpy as np
from scipy.stats import binomtest

from benchmarks import scenes
from benchmarks.data import DATA, adults, ferplus, new_faces, talking_clips
from benchmarks.scenarios import alerted, analyzer, main_state, patient_of, played, summary_of
from benchmarks.scenes import enlarged, framed

CONDITIONS = {
    "behind thick glasses": scenes.bespectacled,
    "behind thin glasses": lambda face: scenes.bespectacled(face, 0.04),
    "in side light": scenes.side_lit,
    "in motion blur": scenes.shaken,
    "compressed": scenes.compressed,
}
CALM_FACES = 200
RAISED_DEG = 10


def share(verdicts):
    verdicts = list(verdicts)
    hits, cases = sum(verdicts), len(verdicts)
    low, high = binomtest(hits, cases).proportion_ci(method="wilson")
    return f"{hits} of {cases}, {hits / cases:.1%} ({100 * low:.1f} to {100 * high:.1f})"


def grimaces_of(split):
    if split == "validation":
        return adults("painful")
    table = files("miena.lab.datasets").joinpath("actions/test-grimaces.csv").read_text("utf-8")
    faces = ferplus(split)
    pixels = dict(zip(faces["row"].tolist(), faces["pixels"], strict=True))
    return [pixels[int(row)] for row in table.split()[1:]]


def is_pain_free(summary):
    return bool(patient_of(summary)) and summary["verdict"] == "no_pain"


def filmed(face):
    """Long enough, and alive enough, to be called pain-free."""
    frame = framed(face)
    return played((lambda time_s: np.roll(frame, round(6 * np.sin(3 * time_s)), 1), 2.5, 10))


def grimaces(split):
    summaries = [filmed(enlarged(face)) for face in grimaces_of(split)]
    yield "Adult grimaces that alert", map(alerted, summaries)
    yield "... are read as happy", (main_state(each) == "happy" for each in summaries)
    yield "... are called pain-free", map(is_pain_free, summaries)


def conditions(split):
    for title, alter in CONDITIONS.items():
        faces = (alter(enlarged(face)) for face in grimaces_of(split))
        yield f"Adult grimaces that alert {title}", (alerted(filmed(face)) for face in faces)


def calm(split):
    for expression in ("happiness", "neutral"):
        summaries = [filmed(enlarged(face)) for face in new_faces(split, expression)[:CALM_FACES]]
        yield f"Faces of {expression} that alert", map(alerted, summaries)
        yield "... are called pain-free", map(is_pain_free, summaries)
    yield "Talking clips not pain-free", (not is_pain_free(summary_of(c)) for c in talking_clips())


def below(split):
    """Neutral faces whose chin the mesh finds raised, as a camera on a table sees it."""
    photos = (analyzer().photo(framed(enlarged(face))) for face in new_faces(split, "neutral"))
    read = [faces[0] for faces in photos if faces and faces[0].state]
    for title, raised in (("from below", True), ("from elsewhere", False)):
        seen = [face for face in read if (face.pitch_deg <= -RAISED_DEG) == raised]
        yield f"Neutral faces seen {title} read as happy", (face.state == "happy" for face in seen)


def older(split):
    """FairFace's photos, by their largest face. Training had those that are not set aside."""
    used = files("miena.lab.datasets").joinpath("actions/fairface.csv").read_text("utf-8")
    trained_on = {row["file"] for row in csv.DictReader(used.splitlines())}
    with (DATA / "fairface/labels.csv").open(encoding="utf-8") as file:
        people = list(csv.DictReader(file))
    if split == "validation":
        people = [person for person in people if person["file"] in trained_on][::3]
    else:
        people = [person for person in people if int(Path(person["file"]).stem) % 3 == 1]
    groups = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        for path in (DATA / "fairface").glob("*.zip"):
            zipfile.ZipFile(path).extractall(folder)
        for person in people:
            faces = analyzer().photo(Path(folder, person["file"]))
            reading = (faces[0].state or faces[0].problem) if faces else "no face"
            for group in ("all", person["age"], person["race"]):
                groups[group].append((bool(faces and faces[0].state), reading))
    for group, readings in sorted(groups.items()):
        yield f"FairFace, {group}: painful", (state == "painful" for _, state in readings)
        yield f"FairFace, {group}: not read", (not read for read, _ in readings)
        print(f"| FairFace, {group} | {dict(Counter(s for _, s in readings).most_common())} |")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    split = "validation" if "validation" in sys.argv else "test"
    parts = (grimaces, conditions, calm, below, older)
    for part in [part for part in parts if part.__name__ in sys.argv] or parts:
        for title, verdicts in part(split):
            print(f"| {title} | {share(verdicts)} |", flush=True)
