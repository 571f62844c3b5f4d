"""The layouts of RAF-DB, AffectNet, SFEW and CK+. Each function gives None for another layout."""

import csv
from pathlib import Path

import numpy as np

from miena.errors import DataError
from miena.expression.labels import plain_label
from miena.lab.datasets.listing import Item, Listing, find, label_at, subfolders
from miena.media.files import media_in

AFFECTNET = "AffectNet-8"

# No two data sets number their labels alike.
_RAF = dict(enumerate("surprise fear disgust happiness sadness anger neutral".split(), 1))
_AFFECTNET = dict(
    enumerate("neutral happiness sadness surprise fear disgust anger contempt".split())
)
_CK = dict(enumerate("neutral anger contempt disgust fear happiness sadness surprise".split()))
_AFFECTNET_OTHERS = ("8", "9", "10")  # None, uncertain, not a face.
_PEAK_FRAMES = 3


def raf_db(root: Path) -> Listing | None:
    if table := find(root, "EmoLabel/list_patition_label.txt"):
        images, items = table.parents[1] / "Image", []
        aligned = (images / "aligned").is_dir()
        for number, line in enumerate(table.read_text("utf-8-sig", "replace").splitlines(), 1):
            if line.strip():
                name, _, label = line.strip().partition(" ")
                file = f"aligned/{Path(name).stem}_aligned.jpg" if aligned else f"original/{name}"
                split = "test" if name.startswith("test") else "train"
                items.append(
                    Item(images / file, label_at(_RAF, label, f"line {number} of {table}"), split)
                )
        return Listing("RAF-DB (basic)", items, aligned)
    numbered = [root / split / str(number) for split in ("train", "test") for number in _RAF]
    if all(map(Path.is_dir, numbered)) and any(numbered[0].glob("train_*_aligned.jpg")):
        items = [Item(p, _RAF[int(f.name)], f.parent.name) for f in numbered for p in media_in(f)]
        return Listing("RAF-DB (basic)", items)
    return None


def affectnet(root: Path) -> Listing | None:
    """Its test set is unpublished, so its validation set serves as the test set."""
    items = []
    if lists := find(root, "Manually_Annotated_file_lists"):
        for name, split in (("training.csv", "train"), ("validation.csv", "test")):
            with (lists / name).open(encoding="utf-8-sig", errors="replace", newline="") as file:
                for number, row in enumerate(csv.reader(file), 1):
                    if len(row) < 7 or row[6].strip() in ("expression", "NULL", *_AFFECTNET_OTHERS):
                        continue
                    label = label_at(_AFFECTNET, row[6], f"line {number} of {lists / name}")
                    x, y, width, height = (float(v) if v.isdecimal() else 0 for v in row[1:5])
                    path = lists.with_name("Manually_Annotated_Images") / row[0]
                    items.append(
                        Item(
                            path,
                            label,
                            split,
                            box=(x, y, width, height) if width and height else None,
                        )
                    )
    elif notes := find(root, "train_set/annotations"):
        for name, split in (("train_set", "train"), ("val_set", "test")):
            for path in media_in(notes.parents[1] / name / "images"):
                note = path.parents[1] / f"annotations/{path.stem}_exp.npy"
                items.append(
                    Item(path, label_at(_AFFECTNET, np.load(note).item(), str(note)), split)
                )
    return Listing(AFFECTNET, items, skips_bad_images=True) if items else None


def sfew(root: Path) -> Listing | None:
    """Its test labels are unpublished, so its validation set serves as the test set."""
    folders = [find(root, f"{name}_Aligned_Faces*/") for name in ("Train", "Val")]
    cropped = any(folders)
    if not cropped:
        folders = [root / "Train", root / "Val"]
        sample = next((root / "Train").glob("Angry/*_*_*.png"), None)
        if not (sample and (root / "Val/Angry").is_dir()):
            return None
    items = []
    for folder, split in zip(folders, ("train", "test"), strict=True):
        if folder is None:
            raise DataError(
                f"Cannot read {root}: one of SFEW's Aligned_Faces folders is missing. Unpack both."
            )
        while len(inner := subfolders(folder)) == 1:
            folder = inner[0]
        items += [Item(p, plain_label(f.name), split) for f in inner for p in media_in(f)]
    return Listing("SFEW 2.0", items, cropped)


def ck_plus(root: Path) -> Listing | None:
    """A labelled sequence gives its first frame as neutral and its last three as its emotion."""
    images = find(root, "cohn-kanade-images")
    if not images:
        return None
    if not (emotions := find(root, "Emotion")):
        raise DataError(f"Cannot read {root}: CK+'s Emotion folder is missing. Unpack it there.")
    items = []
    for note in sorted(emotions.glob("*/*/S*_emotion.txt")):
        person, label = (
            note.parents[1].name,
            label_at(_CK, note.read_text("ascii", "replace"), str(note)),
        )
        frames = list(media_in(images / person / note.parent.name))
        items += [Item(path, "neutral", person=person) for path in frames[:1]]
        items += [Item(path, label, person=person) for path in frames[1:][-_PEAK_FRAMES:]]
    return Listing("CK+", items, cropped=False)
