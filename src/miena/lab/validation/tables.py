"""Ratings as a table: a clinician's own, or the aggregated or tabular events of BORIS."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

from miena.errors import DataError
from miena.lab.validation.ratings import Mark, Marked, Meaning, label_in, rating_in
from miena.tables.exercises import RECORDING_COLUMN, SPAN_COLUMNS
from miena.tables.read import Record, Table, read_table
from miena.tables.times import parse_cell

_MAX_ROWS = 200_000
_RATINGS = ("rating", "score", "intensity", "level", "grade", "severity")
_COLUMNS = {
    "start": (*SPAN_COLUMNS["start"], "begin time", "onset"),
    "end": (*SPAN_COLUMNS["end"], "offset"),
    **RECORDING_COLUMN,
    "person": ("person", "patient", "participant", "patient id", "participant id"),
    "subject": ("subject", "subject id"),
    "label": ("label", "behavior", "behaviour", "event", "code", "class", "state", "annotation"),
    "rating": (*_RATINGS, *(f"pain {w}" for w in _RATINGS), "pain", "nrs", "vas", "pspi", "opi"),
    # BORIS
    "time": ("time",),
    "status": ("behavior type", "status"),
    "modifier": ("modifier #1", "modifier 1", "modifiers"),
    "observation": ("observation id",),
    "source": ("source", "media file", "media file path"),
    "shift": ("time offset",),
}
_NOBODY = ("patient", "participant", "subject", "no focal subject")
_NEVER_RATINGS = ("note", "comment", "remark", "date", "rater", "therapist", "duration", "exercise")


def read_ratings(path: Path, pain_labels: Collection[str]) -> tuple[list[Marked], list[str]]:
    """The marks by recording, and warnings of what was passed over."""
    table = _table(path)
    boris = bool({"observation", "modifier"} & table.titles.keys()) or "start" not in table.titles
    marks, subjects = defaultdict(list), defaultdict(set)
    for record, start_s, end_s in _spans(path, table):
        cells, name = record.cells, _recording(record, boris)
        if not name and "recording" in cells:
            raise DataError(f"Cannot use {path}: row {record.row} names no recording. Fill it in.")
        subject, meaning = cells.get("subject", ""), _meaning(path, record, pain_labels)
        if boris and meaning.kind == "pain":
            subjects[name].add(subject)
        if len(subjects[name]) > 1:
            raise DataError(
                f"Cannot use {path}: {name} has the pain of several subjects. "
                "Export only the patient's events."
            )
        person = cells.get("person") or ("" if subject.casefold() in _NOBODY else subject)
        place = f"row {record.row} of {path}"
        marks[name].append(Mark(start_s, end_s, meaning, place, cells.get("label", ""), person))
    warnings = []
    unread = [title for title in table.unread if not title.lower().startswith(_NEVER_RATINGS)]
    if unread and not {"label", "rating"} & table.titles.keys():
        raise DataError(
            f'Cannot use {path}: every row would count as pain, whatever "{unread[0]}" says. '
            'Head that column "rating" or "label", or "note" if all rows are pain.'
        )
    if len(table.sheets) > 1:
        warnings.append(f'Of the sheets of {path.name}, only "{table.sheets[0]}" was read.')
    return [Marked(path, name, own) for name, own in marks.items()], warnings


def _table(path: Path) -> Table:
    try:
        return read_table(path, _COLUMNS, ("start", "end"), _MAX_ROWS)
    except DataError as error:
        try:
            return read_table(path, _COLUMNS, ("time", "label", "status"), _MAX_ROWS)
        except DataError:
            raise error from None


def _recording(record: Record, boris: bool) -> str:
    """BORIS lists "player #1:a.mp4;b.mp4|player #2:c.mp4", and counts time from the first."""
    cells = record.cells
    if not boris or cells.get("recording"):
        return cells.get("recording", "")
    first = cells.get("source", "").removeprefix("player #1:").split("|")[0].split(";")[0].strip()
    return cells.get("observation", "") if first in ("", "NA") else first


def _spans(path: Path, table: Table) -> Iterator[tuple[Record, float, float]]:
    def seconds(record: Record, column: str) -> float:
        shift = record.cells.get("shift", "")
        written = (table.units[column], table.decimal_comma, table.minutes_as_hours)
        text = record.cells[column]
        try:
            # A BORIS time always has three decimals, and includes the observation's offset.
            return float(text) - float(shift) if shift else parse_cell(text, *written)
        except ValueError as error:
            raise DataError(f"Cannot use {path}: in row {record.row}, {error}.") from error

    begun: dict[tuple[str | None, ...], Record] = {}
    for record in table.records:
        if "start" in table.titles:
            first, times_s = record, (seconds(record, "start"), seconds(record, "end"))
        else:
            key = tuple(
                map(record.cells.get, ("observation", "source", "subject", "label", "modifier"))
            )
            status = record.cells["status"].upper()
            if status not in ("START", "STOP", "POINT") or (
                status != "POINT" and (status == "START") == (key in begun)
            ):
                raise _unpaired(path, record)
            if status == "START":
                begun[key] = record
                continue
            first = begun.pop(key) if status == "STOP" else record
            times_s = seconds(first, "time"), seconds(record, "time")
        if not 0 <= times_s[0] <= times_s[1]:
            raise DataError(
                f"Cannot use {path}: row {record.row} ends before it starts. Correct its times."
            )
        yield first, *times_s
    for record in begun.values():
        raise _unpaired(path, record)


def _unpaired(path: Path, record: Record) -> DataError:
    return DataError(
        f"Cannot use {path}: row {record.row} is not one of a START and its STOP. "
        "Fix the unpaired events in BORIS, and export again."
    )


def _meaning(path: Path, record: Record, pain_labels: Collection[str]) -> Meaning:
    cells = record.cells
    rating = rating_in(cells.get("rating", ""))
    if not rating:
        raise DataError(
            f"Cannot use {path}: row {record.row} is rated {cells['rating']!r}. Write a number "
            "from 0, or none, mild, moderate or severe, or leave it empty if it is unrated."
        )
    if not cells.get("label"):
        return rating if cells.keys() & {"label", "rating"} else Meaning("pain")
    named = label_in(cells["label"], pain_labels)
    if named.kind == "other":
        return named
    if (named.kind, rating.kind) == ("no pain", "pain"):
        raise DataError(
            f"Cannot use {path}: row {record.row} says no pain, but is rated above 0. Correct it."
        )
    # BORIS writes None for a modifier that was not chosen, and a modifier need not be a grade.
    if named.kind == "pain" and rating.kind == "unrated" and cells.get("modifier") != "None":
        rating = rating_in(cells.get("modifier", "")) or rating
    return named if rating.kind == "unrated" else rating
