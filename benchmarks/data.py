"""The public data that benchmarks and tests use. It is not part of the repository."""

import csv
import os
from functools import cache
from importlib.resources import files
from pathlib import Path

import av
import numpy as np
from PIL import Image

from miena.expression.labels import EXPRESSIONS
from miena.lab.datasets.ferplus import majority

DATA = Path(os.environ.get("MIENA_DATA", Path(__file__).resolve().parents[2] / "shared/data"))


@cache
def ferplus(split):
    return dict(np.load(DATA / f"ferplus/{split}.npz"))


def agreed_faces(split):
    """The crops on whose expression the FER+ taggers agree, and its name."""
    faces = ferplus(split)
    classes = majority(faces["votes"])
    return faces["pixels"][classes >= 0], np.array(EXPRESSIONS)[classes[classes >= 0]]


def new_faces(split, expression):
    """The agreed faces of one expression, without copies of training faces."""
    known = {crop.tobytes() for part in (0, 1) for crop in ferplus(f"train-{part}")["pixels"]}
    crops, truth = agreed_faces(split)
    return [crop for crop in crops[truth == expression] if crop.tobytes() not in known]


@cache
def coded_faces():
    """The model-labelled validation faces: each row of the table, with its `pixels`."""
    faces = ferplus("validation")
    pixels = dict(zip(faces["row"].tolist(), faces["pixels"], strict=True))
    table = files("miena.lab.datasets").joinpath("actions/validation.csv").read_text("utf-8")
    return [row | {"pixels": pixels[int(row["row"])]} for row in csv.DictReader(table.splitlines())]


def adults(state):
    return [f["pixels"] for f in coded_faces() if f["state"] == state and f["child"] == "0"]


def laughing():
    """Happy faces with narrowed or shut eyes and an open mouth, or with shut eyes alone."""
    return [
        face["pixels"]
        for face in coded_faces()
        if face["state"] == "happy"
        and (face["au43"] != "0" or (face["au06_07"] != "0" and face["au26"] != "0"))
    ]


def sitters():
    return sorted(path.name[:3] for path in (DATA / "stills/london/neutral_front").glob("*.jpg"))


def london_path(sitter, smiling=False):
    name = f"smiling_front/{sitter}_08.jpg" if smiling else f"neutral_front/{sitter}_03.jpg"
    return DATA / "stills/london" / name


@cache
def london(sitter, smiling=False):
    """360 pixels square, in which the face is about 150."""
    with Image.open(london_path(sitter, smiling)) as image:
        image.draft(None, (360, 360))
        return np.asarray(image.resize((360, 360), Image.Resampling.LANCZOS))


@cache
def calm_crops():
    """The sitters' neutral faces in grey, framed about as FER2013's are."""
    crops = (Image.fromarray(london(sitter)[75:275, 80:280]) for sitter in sitters())
    return [np.asarray(crop.convert("L").convert("RGB")) for crop in crops]


def intel_clips():
    folder = DATA / "video/intel"
    return sorted([*folder.glob("*.gif"), *folder.glob("*.mp4"), *folder.glob("*/*.mkv")])


def talking_clips():
    return sorted((DATA / "video/hdtf").glob("*.mp4"))


def crema(emotion):
    return DATA / f"video/crema-d/1001_DFA_{emotion}_XX.flv"


def frames_of(path):
    with av.open(str(path)) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
