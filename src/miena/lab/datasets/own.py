"""A user's own layouts: class folders, and a manifest table."""

from pathlib import Path

from miena.errors import DataError
from miena.expression.labels import plain_label
from miena.lab.datasets.listing import SPLIT_NAMES, Item, Listing, subfolders
from miena.media.files import PHOTO_SUFFIXES, media_in
from miena.tables.read import Record, read_table

MAX_ROWS = 1_000_000
DROPPED = "dropped"  # In the `reviewed` column.
MANIFEST_COLUMNS = {
    "path": ("path", "file", "image", "clip", "video", "recording", "filename", "file name"),
    "label": ("label", "class", "state", "expression", "emotion"),
    "person": ("person", "patient", "subject", "participant"),
    "split": ("split",),
    "fold": ("fold",),
    "reviewed": ("reviewed",),
}


class Spellings(dict[str, str]):
    """Gives `Happy` and `happy` the spelling that came first."""

    def of(self, text: str) -> str:
        return self.setdefault(plain_label(text), text)


def manifest_in(path: Path) -> Path | None:
    tables = (path, path / "manifest.csv", path / "manifest.xlsx")
    return next((table for table in tables if table.is_file()), None)


def item_of(table: Path, record: Record, labels: Spellings, people: Spellings) -> Item:
    cells = record.cells
    split, fold = cells.get("split", "").lower(), cells.get("fold", "")
    faults = [f"has no {name}" for name in ("path", "label", "person") if cells.get(name) == ""]
    faults += [f"has the split {split!r}, not train, validation or test"] * (
        split not in ("", *SPLIT_NAMES)
    )
    faults += [f"has the fold {fold!r}, not a whole number"] * (fold != "" and not fold.isdecimal())
    if faults:
        raise DataError(f"Cannot read {table}: row {record.row} {faults[0]}. Correct it.")
    return Item(
        table.parent / cells["path"].replace("\\", "/"),
        labels.of(cells["label"]),
        SPLIT_NAMES.get(split),
        people.of(cells["person"]) if "person" in cells else None,
        fold=int(fold) if fold else None,
    )


def manifest(root: Path) -> Listing | None:
    if not (table := manifest_in(root)):
        return None
    records = read_table(table, MANIFEST_COLUMNS, ("path", "label"), MAX_ROWS).records
    labels, people = Spellings(), Spellings()
    kept = (record for record in records if record.cells.get("reviewed", "").lower() != DROPPED)
    items = [item_of(table, record, labels, people) for record in kept]
    return Listing("The user's own faces, listed in a manifest", items, cropped=None)


def class_folders(root: Path, suffixes: frozenset[str] = PHOTO_SUFFIXES) -> Listing | None:
    """`class/file` or `split/class/file`. A folder inside a class names a person."""
    folders = subfolders(root)
    named = {folder: SPLIT_NAMES.get(folder.name.lower()) for folder in folders}
    splits = named if any(named.values()) else {root: None}
    if strays := [folder for folder, split in splits.items() if not split and folder != root]:
        raise DataError(
            f"Cannot read {root}: {strays[0].name} lies beside the splits. Move it into one."
        )
    labels, items = Spellings(), []
    for parent, split in splits.items():
        for folder in subfolders(parent):
            files = [path for path in media_in(folder) if path.suffix.lower() in suffixes]
            if not files and split in (None, "train"):
                raise DataError(
                    f"Cannot read {root}: the class {folder} is empty. Fill or remove it."
                )
            for path in files:
                inner = path.relative_to(folder).parts
                items.append(
                    Item(path, labels.of(folder.name), split, inner[0] if inner[1:] else None)
                )
    return Listing("The user's own faces, in class folders", items, cropped=None) if items else None
