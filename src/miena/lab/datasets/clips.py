"""Builds a data set from labelled clips, in the FER-PCVT paper's five steps."""

import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import dropwhile, takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from miena.assess.census import Census
from miena.assess.people import cast_of
from miena.assess.settings import Settings
from miena.errors import DataError, OutputError
from miena.evidence.annotations import Annotations
from miena.evidence.observations import Span
from miena.expression.labels import STATE_UNITS, STATES, UNITS, plain_label
from miena.expression.logits import UNIT, sigmoid
from miena.expression.reader import Reader
from miena.faces.align import Box, is_cut_off
from miena.faces.find import Finder
from miena.faces.track import Track, Tracker
from miena.lab.datasets import own, splitting
from miena.lab.datasets.listing import Item
from miena.media.files import VIDEO_SUFFIXES
from miena.media.frames import at_most
from miena.media.picture import Pixels
from miena.media.video import Video
from miena.observe.video import observe
from miena.tables.exercises import SPAN_COLUMNS, read_span
from miena.tables.read import read_table
from miena.tables.write import write_table

COLUMNS = (
    "path",
    "label",
    "person",
    "split",
    "fold",
    "source",
    "seconds",
    "conflict",
    "units",
    "reviewed",
)
MANIFEST_COLUMNS = {name: (name,) for name in COLUMNS}
_SIDE_PX = 224
_CONFIDENT = 5.0  # The mesh's logit.
_SAME_PICTURE = 0.99  # The correlation from which two crops are duplicates.
_WHOLE = (0, np.inf)


class Clip(NamedTuple):
    item: Item
    span_s: Span = _WHOLE


class Built(NamedTuple):
    counts: Counter[str]  # Of the faces that were kept, and dropped for each reason.
    doubtful: list[Path]  # The clips in which another was about as present as the patient.


class _Patient(NamedTuple):
    boxes: dict[int, Box]  # By frame, where they surely are.
    has_rivals: bool


def build(source: Path, out: Path, fps: float, progress: Callable[[float], None]) -> Built:
    """Write `faces/` and `manifest.csv`."""
    clips = _clips(source)
    splitting.fold_numbers(splitting.with_folds([clip.item for clip in clips]))
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise OutputError(f"Cannot build in {out}: it is not an empty folder. Name a new one.")
    out.parent.mkdir(parents=True, exist_ok=True)
    finder, reader, counts = Finder(), Reader(), Counter[str]()
    known: defaultdict[str | None, list[np.typing.NDArray[np.float32]]] = defaultdict(list)
    patient_in = cache(partial(_patient, fps=fps, reader=reader))
    items: list[Item] = []
    notes, doubtful = [], set[Path]()
    with tempfile.TemporaryDirectory(dir=out.parent) as name:
        draft = Path(name, "data")
        (draft / "faces").mkdir(parents=True)
        for done, clip in enumerate(clips):
            boxes, has_rivals = patient_in(clip.item.path, _turns(clip.item, clips))
            if has_rivals:
                doubtful.add(clip.item.path)
            for time_s, rgb, crop, units in _faces(clip, boxes, fps, finder, reader, counts):
                vector = (crop - crop.mean()).astype(np.float32).ravel()
                vector /= np.linalg.norm(vector) + 1e-6
                if any(vector @ other >= _SAME_PICTURE for other in known[clip.item.person]):
                    counts["duplicate"] += 1
                    continue
                known[clip.item.person].append(vector)
                items.append(clip.item._replace(path=Path(f"faces/{len(items) + 1:06}.png")))
                Image.fromarray(rgb).save(draft / items[-1].path, compress_level=1)
                shown = " ".join(unit for unit, strength in units.items() if strength >= 0.4)
                notes.append(
                    (clip.item.path.name, round(time_s, 2), conflict(clip.item.label, units), shown)
                )
            progress((done + 1) / len(clips))
        if lost := {clip.item.label for clip in clips} - {item.label for item in items}:
            raise DataError(
                f"Cannot build from {source}: no clip of {min(lost)} shows a readable face. "
                "Check them."
            )
        items = splitting.with_folds(items)
        items = items if all(item.split for item in items) else splitting.by_fold(items, 1)
        splitting.check(items, source)
        rows = (
            (i.path.as_posix(), i.label, i.person, i.split, i.fold, *note)
            for i, note in zip(items, notes, strict=True)
        )
        write_table(draft / "manifest.csv", COLUMNS, rows)
        draft.replace(out)
    counts["kept"] = len(items)
    return Built(counts, sorted(doubtful))


def conflict(label: str, units: dict[str, float]) -> float | None:
    """From 0 to 1: how far the action units are from the paper's table for this label."""
    if (state := plain_label(label)) not in STATES:
        return None
    if not STATE_UNITS[state]:
        return round(max(units.values()), 2)
    # Real faces often show only some of a state's units, so the two strongest stand for it.
    strongest = sorted((units[unit] for unit in STATE_UNITS[state]), reverse=True)[:2]
    return round(1 - sum(strongest) / 2, 2)


def _clips(source: Path) -> list[Clip]:
    if table_path := own.manifest_in(source):
        columns = own.MANIFEST_COLUMNS | SPAN_COLUMNS
        table = read_table(table_path, columns, ("path", "label", "person"), own.MAX_ROWS)
        labels, people, clips = own.Spellings(), own.Spellings(), []
        for record in table.records:
            clips.append(Clip(own.item_of(table_path, record, labels, people)))
            if record.cells.get("start") or record.cells.get("end"):
                clips[-1] = clips[-1]._replace(span_s=read_span(table_path, table, record))
    else:
        listing = own.class_folders(source, VIDEO_SUFFIXES) if source.is_dir() else None
        clips = [Clip(item) for item in listing.items] if listing else []
    if not clips or not all(clip.item.person for clip in clips):
        raise DataError(
            f"Cannot build from {source}: it does not give every clip a label and a person. Use "
            "folders as in label/person/clip.mp4, or a table of path, label and person."
        )
    for path in dict.fromkeys(clip.item.path for clip in clips):
        with Video(path):
            pass
    return clips


def _turns(item: Item, clips: list[Clip]) -> tuple[Span, ...]:
    """When a recording is this person's: throughout, unless the table names others in it too."""
    rows = [clip for clip in clips if clip.item.path == item.path]
    theirs = tuple(clip.span_s for clip in rows if clip.item.person == item.person)
    return theirs if len(theirs) < len(rows) else (_WHOLE,)


def _patient(path: Path, spans_s: tuple[Span, ...], fps: float, reader: Reader) -> _Patient:
    """The person whom an analysis of these spans would take for the patient."""
    census = Census(Settings())
    rows: list[tuple[int, int, Box]] = []
    with Video(path) as video:
        frames = (f for f in at_most(fps, video) if any(a <= f.time_s < b for a, b in spans_s))
        for chunk in observe(frames, reader):
            census.add(chunk)
            rows += chunk.faces[["frame", "track", "box"]].tolist()
    cast = cast_of(census, Annotations())
    own = {track for track, person in cast.people.items() if person == cast.patient}
    boxes = {frame: box for frame, track, box in rows if track in own and track not in cast.unsure}
    return _Patient(boxes, bool(cast.rivals))


def _is_at(track: Track, box: Box) -> bool:
    x, y, width, height = box
    return x < track.placement.crop.x < x + width and y < track.placement.crop.y < y + height


def _faces(
    clip: Clip,
    boxes: dict[int, Box],
    fps: float,
    finder: Finder,
    reader: Reader,
    counts: Counter[str],
) -> Iterator[tuple[float, Pixels, Pixels, dict[str, float]]]:
    """The patient's face in each sampled frame: its time, RGB and grey crops, and action units."""
    tracker, (start_s, end_s) = Tracker(finder), clip.span_s
    with Video(clip.item.path) as video:
        within = takewhile(
            lambda f: f.time_s < end_s, dropwhile(lambda f: f.time_s < start_s, at_most(fps, video))
        )
        for number, time_s, picture in within:
            tracks = tracker.update(picture, time_s)
            track = next((t for t in tracks if number in boxes and _is_at(t, boxes[number])), None)
            if not track:
                counts["without the patient" if tracks else "without a face"] += 1
                continue
            square = track.placement.crop
            if is_cut_off(square, picture.width, picture.height):
                counts["cut off"] += 1
            elif track.found.presence < _CONFIDENT or square.side < Settings().smallest_face_px:
                counts["unclear"] += 1
            else:
                logits = reader([reader.cut(picture, square, track.crop)])[0, UNIT]
                units = dict(zip(UNITS, sigmoid(logits).tolist(), strict=True))
                yield time_s, picture.rgb(square, _SIDE_PX), track.crop, units
