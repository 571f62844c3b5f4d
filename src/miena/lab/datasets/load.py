"""Recognises a data set from its path, checks it and reads it."""

from pathlib import Path

import numpy as np

from miena.errors import DataError, UsageError
from miena.lab.datasets import ferplus, own, published, splitting
from miena.lab.datasets.faces import SPLITS, DataSet, Split
from miena.lab.datasets.images import are_crops, read_crops
from miena.lab.datasets.listing import Listing

_LAYOUTS = (published.raf_db, published.affectnet, published.sfew, published.ck_plus)


def load(
    path: Path, size_px: int, channels: int, fold: int | None = None, affectnet_classes: int = 8
) -> DataSet:
    """FER2013's faces stay at their own 48 grey pixels; others come at this size."""
    try:
        if found := ferplus.load(path):
            if fold is not None:
                raise UsageError("FER2013 has fixed splits, not folds. Leave the fold out.")
            return found
        listing = list_files(path)
    except OSError as error:
        raise DataError(
            f"Cannot read {error.filename}: {error.strerror}. Check the data set."
        ) from error
    items = listing.items
    items = (
        splitting.with_validation(items)
        if fold is None
        else splitting.by_fold(splitting.with_folds(items), fold)
    )
    if listing.description == published.AFFECTNET and affectnet_classes == 7:
        # After the split, so that the other faces lie in the same splits with either count.
        items = [item for item in items if item.label != "contempt"]
        listing = listing._replace(description="AffectNet-7")
    splitting.check(items, path)

    labels, cropped = tuple(sorted({item.label for item in items})), are_crops(listing)
    splits, usable = {}, []
    for name in SPLITS:
        pixels, kept = read_crops(
            listing, [i for i in items if i.split == name], size_px, channels, cropped
        )
        if kept:
            classes = np.array([labels.index(item.label) for item in kept])
            people = (
                np.array([item.person for item in kept]) if all(i.person for i in kept) else None
            )
            splits[name] = Split.of_classes(pixels, classes, len(labels), people)
            usable += kept
    splitting.check(usable, path)
    if "validation" not in splits:
        raise DataError(f"Cannot use {path}: no validation image shows a face. Add some.")

    notes = [] if cropped else ["The images are whole photos, so the largest face in each is used."]
    if lost := sorted({item.path for item in items} - {item.path for item in usable}):
        notes.append(f"Left out, as unreadable or without a face: {len(lost)}, such as {lost[0]}.")
    if not all(item.person for item in items):
        notes.append("The data does not say who is who, so one person may be in several splits.")
    licence = "As the licence of the training data allows."
    return DataSet(listing.description, licence, {"expression": labels}, splits, tuple(notes))


def list_files(path: Path) -> Listing:
    if not path.exists():
        raise DataError(f"Cannot read {path}: there is no such file or folder. Check the path.")
    for layout in (own.manifest, *_LAYOUTS, own.class_folders):
        if listing := layout(path):
            if not listing.items:
                raise DataError(f"Cannot use {path}: it lists no face. Check that it is complete.")
            return listing
    raise DataError(
        f"Cannot use {path}: its layout is not known. Give one folder of images for each class, a "
        "manifest.csv, or FER2013, FER+, RAF-DB, AffectNet, SFEW or CK+ as published."
    )
