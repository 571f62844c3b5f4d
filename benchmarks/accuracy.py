"""The shipped model's accuracy through the command line: python -m benchmarks.accuracy"""

import csv
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.stats import binomtest
from sklearn.metrics import f1_score, recall_score, roc_auc_score

import miena
from benchmarks.data import DATA, agreed_faces, coded_faces, ferplus, london, london_path, sitters
from benchmarks.scenes import key_points
from miena.expression.labels import EXPRESSIONS, STATES, UNITS


def analyze_crops(crops):
    """The rows of frames.csv from `miena analyze --cropped`, one for each crop."""
    with tempfile.TemporaryDirectory() as folder:
        for number, crop in enumerate(crops):
            Image.fromarray(crop).save(Path(folder, f"{number}.png"))
        out = Path(folder, "out")
        command = [sys.executable, "-m", "miena", "analyze", folder, "--cropped", "--out", out]
        subprocess.run(command, check=True, capture_output=True)
        with (out / "frames.csv").open(encoding="utf-8") as file:
            return list(csv.DictReader(file))


def expressions(split):
    crops, truth = agreed_faces(split)
    rows = analyze_crops(crops)
    guess = np.array([row["expression"] for row in rows])
    right = guess == truth
    known = {crop.tobytes() for part in (0, 1) for crop in ferplus(f"train-{part}")["pixels"]}
    unseen = np.array([crop.tobytes() not in known for crop in crops])
    sureness = np.array([float(row.get(f"p_{row['expression']}", 0)) for row in rows])
    bins = np.minimum(14, (sureness * 15).astype(int))
    interval = binomtest(int(right.sum()), len(right)).proportion_ci(method="wilson")
    recalls = recall_score(truth, guess, labels=EXPRESSIONS, average=None)
    return {
        "faces": len(right),
        "accuracy": right.mean(),
        "95% from": interval.low,
        "95% to": interval.high,
        "accuracy without copies of training faces": right[unseen].mean(),
        "mean recall": recalls.mean(),
        **{f"recall of {name}": recall for name, recall in zip(EXPRESSIONS, recalls, strict=True)},
        "calibration error": abs(np.bincount(bins, right - sureness)).sum() / len(right),
    }


def actions(adults_only=False):
    faces = [face for face in coded_faces() if not adults_only or face["child"] == "0"]
    rows = analyze_crops([face["pixels"] for face in faces])
    present = [[face[unit] != "0" for unit in UNITS] for face in faces]
    strengths = [[float(row[unit]) for unit in UNITS] for row in rows]
    truth, guess = ([each["state"] for each in table] for table in (faces, rows))
    scores = f1_score(truth, guess, labels=STATES, average=None)
    return {
        "faces": len(faces),
        "mean AUC of the units": roc_auc_score(present, strengths),
        "macro F1 of the states": scores.mean(),
        **{f"F1 of {state}": score for state, score in zip(STATES, scores, strict=True)},
    }


def shut_eyes():
    """Adults who are neither smiling nor squeezing their eyes: (found shut, faces) of each kind."""
    states = ("tired", "neutral", "sad")
    faces = [face for face in coded_faces() if face["child"] == "0" and face["state"] in states]
    rows = analyze_crops([face["pixels"] for face in faces])
    found = np.array([row["eyes_closed"] == "1" for row in rows])
    shut = np.array([face["au43"] != "0" for face in faces])
    return {
        title: (int(found[kind].sum()), int(kind.sum()))
        for title, kind in (("shut", shut), ("open", ~shut))
    }


def mouth_width(photo):
    points = key_points(photo) @ [1, 1j]
    return abs(points[3] - points[2]) / abs(points[1] - points[0])


def london_by_group():
    """For each group: sitters, neutral photos read as neutral, and smiles read as happy.

    A clear smile widens the mouth by a tenth. The mesh measures that, not the expression model.
    """
    with (DATA / "stills/london/london_info.csv").open(encoding="utf-8-sig") as file:
        info = {row["face_id"].zfill(3): row for row in csv.DictReader(file)}
    analyzer, groups = miena.Analyzer(), {}
    for sitter in sitters():
        calm, smile = (analyzer.photo(london_path(sitter, s))[0].state for s in (False, True))
        clear = mouth_width(london(sitter, True)) >= 1.1 * mouth_width(london(sitter))
        counts = Counter(sitters=1, neutral=calm == "neutral", happy=smile == "happy")
        counts.update(clear=clear, clear_and_happy=clear and smile == "happy")
        for group in ("all", info[sitter]["face_gender"], info[sitter]["face_eth"]):
            groups.setdefault(group, Counter()).update(counts)
    return {group: {name: int(n) for name, n in counts.items()} for group, counts in groups.items()}


if __name__ == "__main__":
    for title, figures in (
        ("FER+ test", expressions("test")),
        ("Model-labelled validation faces", actions()),
        ("The adults among them", actions(adults_only=True)),
        ("Eyes found shut", shut_eyes()),
        ("London Set", london_by_group()),
    ):
        print(f"\n{title}")
        for name, value in figures.items():
            print(f"| {name} | {round(value, 4) if isinstance(value, float) else value} |")
