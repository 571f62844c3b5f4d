"""Accuracy through a camera: python -m benchmarks.conditions [validation|test]

Each face is set in a frame and has to be found. One that is not found counts as an error.
"""

import sys

import cv2
import numpy as np

from benchmarks import scenes
from benchmarks.data import adults, agreed_faces, calm_crops, coded_faces
from benchmarks.scenarios import analyzer
from benchmarks.scenes import enlarged, framed

# Rows of the adult validation faces with clear glasses, model-labelled. None shows pain.
WEARERS = """
    28804 28869 29012 29028 29210 29227 29255 29270 29275 29366 29391 29398 29407 29566 29599
    29624 29629 29631 29651 29663 29746 29754 29866 29917 29989 30026 30032 30126 30347 30350
    30404 30674 30678 30682 30704 30710 30736 30757 30917 30936 30972 30988 31002 31057 31069
    31160 31266 31284 31314 31352 31486 31569 31644 31706 31749 31780 31799 31811 31941 32037
    32051 32184 32185 32210
""".split()

CONDITIONS = {
    "Clean": lambda face, _: face,
    "Thick glasses": lambda face, _: scenes.bespectacled(face),
    "Thin glasses": lambda face, _: scenes.bespectacled(face, 0.04),
    "Side light": lambda face, _: scenes.side_lit(face),
    "Motion blur": lambda face, _: scenes.shaken(face),
    "Heavy compression": lambda face, _: scenes.compressed(face),
    "A 48-pixel face": lambda face, _: cv2.resize(face, (48, 48), interpolation=cv2.INTER_AREA),
    "One weak side": lambda face, n: scenes.one_sided(
        face, calm_crops()[n % len(calm_crops())], ("left", "right")[n % 2]
    ),
}


def camera(split, every=4):
    """FER+ accuracy on the same faces as crops, in a frame, and in a dim and noisy frame."""
    crops, truth = (each[::every] for each in agreed_faces(split))
    views = {
        "Crops": lambda crop: analyzer().photo(crop, cropped=True),
        "In a frame": lambda crop: analyzer().photo(framed(enlarged(crop))),
        "At 30% brightness, with noise": lambda crop: analyzer().photo(
            scenes.dimmed(framed(enlarged(crop)))
        ),
    }
    for title, read in views.items():
        guesses = [found[0].expression if found else None for found in map(read, crops)]
        right = np.mean([g == t for g, t in zip(guesses, truth, strict=True)])
        yield title, right, guesses.count(None), len(crops)


def painless_adults():
    return [f for f in coded_faces() if f["child"] == "0" and f["state"] != "painful"]


def pain_score(frame):
    """The probability of pain. A face that is not found, or called unreadable, has none."""
    faces = analyzer().photo(frame)
    return (faces[0].pain_probability or 0) if faces else 0


def pain_recall(false_alarms=0.05, every=3):
    """Adult grimaces found in each condition, at the threshold that gives it these false alarms."""
    others = [face["pixels"] for face in painless_adults()]
    for title, alter in CONDITIONS.items():
        grimaces, rest = (
            np.array([pain_score(framed(alter(enlarged(crop), n))) for n, crop in enumerate(group)])
            for group in (adults("painful"), others[::every])
        )
        threshold = np.quantile(rest, 1 - false_alarms)
        yield title, int((grimaces > threshold).sum()), int((grimaces == 0).sum()), len(grimaces)


def real_glasses():
    """How the crops of adults without pain are read, with and without their own glasses."""
    for title, wearing in (("With glasses", True), ("Without", False)):
        group = [face for face in painless_adults() if (face["row"] in WEARERS) == wearing]
        states = [analyzer().photo(face["pixels"], cropped=True)[0].state for face in group]
        right = sum(state == face["state"] for state, face in zip(states, group, strict=True))
        yield title, right, states.count("painful"), states.count(None), len(group)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    for title, right, missed, count in camera(sys.argv[1] if sys.argv[1:] else "test"):
        print(f"| {title} | {right:.1%} of {count} | {missed} not found |", flush=True)
    for title, found, unread, count in pain_recall():
        print(f"| {title} | {found} of {count} | {unread} not read |", flush=True)
    for title, right, painful, unread, count in real_glasses():
        print(f"| {title} | {right} of {count} right | {painful} painful | {unread} not read |")
