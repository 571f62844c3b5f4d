"""The table of exercises: what was done when, and how hard."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from miena.errors import DataError
from miena.tables.intensity import Intensity, check_intensity, parse_intensity, rank_of, ranked
from miena.tables.read import Record, Table, read_table
from miena.tables.times import parse_cell
from miena.tables.units import is_unit

__all__ = [
    "MAX_ROWS",
    "RECORDING_COLUMN",
    "SPAN_COLUMNS",
    "Bout",
    "ExerciseTable",
    "Intensity",
    "is_named",
    "parse_intensity",
    "rank_of",
    "ranked",
    "read_exercise_table",
    "read_span",
]

MAX_ROWS = 10_000
SPAN_COLUMNS = {
    "start": ("start", "start time", "begin", "from"),
    "end": ("end", "end time", "stop", "stop time", "to", "finish"),
}
RECORDING_COLUMN = {
    "recording": ("recording", "video", "file", "clip", "path", "file name", "filename")
}
# An exercise takes its intensity from the first of these that is filled in for it.
_INTENSITY_COLUMNS = {
    "intensity": ("intensity", "intensity level"),
    "level": ("level",),
    "load": ("load", "workload"),
    "resistance": ("resistance", "resistance level"),
    "weight": ("weight",),
    "difficulty": ("difficulty", "difficulty level"),
    "power": ("power", "watts"),
}
_COLUMNS = (
    SPAN_COLUMNS
    | RECORDING_COLUMN
    | _INTENSITY_COLUMNS
    | {"exercise": ("exercise", "exercise name", "activity", "task")}
)
_NEVER_INTENSITY = ("note", "comment", "remark", "date", "patient", "therapist", "duration")
_DAY_LONG_OFFSET_S = -12 * 3600  # With less, 25:30:00 would lie far beyond any recording.


class Bout(NamedTuple):
    start_s: float
    end_s: float
    exercise: str
    intensity: Intensity


class _Row(NamedTuple):
    bout: Bout
    number: int


@dataclass(frozen=True, slots=True)
class ExerciseTable:
    path: Path
    rows: dict[str | None, list[_Row]]  # By the recording that they name; None means any.
    warnings: list[str]  # What was passed over, but may matter.

    def bouts(self, files: Mapping[Path, float]) -> list[Bout]:
        """A recording's bouts in time order. `files` says when each of its files starts."""
        rows = list(self.rows.get(None, []))
        for name in filter(None, self.rows):
            for file, shift_s in files.items():
                if is_named(name, file, self.path):
                    rows += [_Row(_shifted(bout, shift_s), row) for bout, row in self.rows[name]]
        rows.sort(key=lambda row: row.bout.start_s)
        for earlier, later in pairwise(rows):
            if later.bout.start_s < earlier.bout.end_s - 1e-6:
                raise DataError(
                    f"Cannot use {self.path}: row {later.number} starts before row "
                    f"{earlier.number} ends. Correct the times so that they do not overlap."
                )
        return [row.bout for row in rows]

    def warnings_for(self, files: Iterable[Path]) -> list[str]:
        """For one recording's report, so they name no other recording."""
        if None in self.rows or any(self.bouts({file: 0}) for file in files):
            return self.warnings
        return [f"{self.path.name} has no row for this recording. Check its recording column."]

    def unmatched(self, files: Sequence[Path]) -> list[str]:
        """A warning if rows name none of these files. A row that names two is refused."""
        strays = []
        by_name = defaultdict(list)
        for file in files:
            for key in {_folded(file.name), _folded(file.stem)}:
                by_name[key].append(file)
        for name in filter(None, self.rows):
            number = self.rows[name][0].number
            alike = by_name[_folded(name).rpartition("/")[2]]
            named = [file for file in alike if is_named(name, file, self.path)]
            if len(named) > 1:
                raise DataError(
                    f"Cannot use {self.path}: row {number} may mean {named[0]} or {named[1]}. "
                    "Write the file's name, with its folder if that is needed."
                )
            if not named:
                strays.append(f"{name} (row {number})")
        if not strays:
            return []
        listed = ", ".join(strays[:5])
        if len(strays) > 5:
            listed += f" and {len(strays) - 5} more"
        return [
            f"{self.path.name} has exercises for recordings that were not given, so those were "
            f"left out: {listed}. Check the names."
        ]


def read_exercise_table(path: Path, offset_s: float = 0) -> ExerciseTable:
    table = read_table(path, _COLUMNS, ("start", "end", "exercise"), MAX_ROWS)
    if not table.records:
        raise DataError(f"Cannot use {path}: it lists no exercise. Add a row below the header.")
    if offset_s < _DAY_LONG_OFFSET_S:
        table = table._replace(minutes_as_hours=False)
    by_exercise = defaultdict(list)
    for record in table.records:
        spelling = unicodedata.normalize("NFKC", _exercise(path, record))
        by_exercise[spelling.casefold().rstrip(".")].append(record)
    by_recording = any(record.cells.get("recording") for record in table.records)
    rows: dict[str | None, list[_Row]] = defaultdict(list)
    unread: dict[str, None] = {}
    for records in by_exercise.values():
        filled = [c for c in _INTENSITY_COLUMNS if any(r.cells.get(c) for r in records)]
        if filled:
            intensities = _intensities(path, table, records, filled[0])
            unread |= dict.fromkeys(table.titles[column] for column in filled[1:])
        else:
            intensities = [None] * len(records)
            unread |= {t: None for t in table.unread if not t.lower().startswith(_NEVER_INTENSITY)}
        for record, intensity in zip(records, intensities, strict=True):
            recording = record.cells.get("recording") or None
            if by_recording and not recording:
                raise DataError(
                    f"Cannot use {path}: row {record.row} names no recording. Fill it in."
                )
            bout = Bout(*read_span(path, table, record), _exercise(path, records[0]), intensity)
            rows[recording].append(_Row(_shifted(bout, offset_s), record.row))
    exercises = ExerciseTable(path, dict(rows), _warnings(path, table, unread))
    exercises.bouts({})  # Refuses rows that overlap.
    return exercises


def read_span(path: Path, table: Table, record: Record) -> tuple[float, float]:
    try:
        start_s, end_s = (
            parse_cell(
                record.cells[name], table.units[name], table.decimal_comma, table.minutes_as_hours
            )
            for name in SPAN_COLUMNS
        )
    except ValueError as error:
        raise DataError(f"Cannot use {path}: in row {record.row}, {error}.") from error
    if end_s <= start_s:
        raise DataError(
            f"Cannot use {path}: row {record.row} does not end after it starts. Correct its times."
        )
    return start_s, end_s


def is_named(name: str, file: Path, table: Path) -> bool:
    """By the end of its path, or by the path from the table. The suffix is optional."""
    name = _folded(name)
    whole = Path(os.path.abspath(file))
    from_table = _folded(os.path.abspath(table.parent / name))
    return any(
        path == from_table or f"/{path}".endswith(f"/{name.removeprefix('./')}")
        for path in (_folded(str(whole)), _folded(str(whole.with_suffix(""))))
    )


def _folded(path: str) -> str:
    return unicodedata.normalize("NFC", path).replace("\\", "/").casefold()


def _shifted(bout: Bout, shift_s: float) -> Bout:
    return bout._replace(start_s=bout.start_s + shift_s, end_s=bout.end_s + shift_s)


def _exercise(path: Path, record: Record) -> str:
    if not (name := " ".join(record.cells["exercise"].split())):
        raise DataError(f"Cannot use {path}: row {record.row} names no exercise. Fill it in.")
    return name


def _intensities(path: Path, table: Table, records: list[Record], column: str) -> list[Intensity]:
    unit = table.units[column]
    for record in records:
        try:
            check_intensity(record.cells[column], unit, table.decimal_comma)
        except ValueError as error:
            raise DataError(f"Cannot use {path}: in row {record.row}, {error}.") from error
    intensities = [parse_intensity(record.cells[column], unit) for record in records]
    if is_unit(unit) and any(isinstance(each, str) for each in intensities):
        # Under "Load (kg)", 2 can be ranked beside "500 g" only as "2 kg".
        return [f"{i:g} {unit}" if isinstance(i, int | float) else i for i in intensities]
    return intensities


def _warnings(path: Path, table: Table, unread: Iterable[str]) -> list[str]:
    warnings = []
    if titles := ", ".join(f'"{title}"' for title in unread):
        warnings.append(
            f'{path.name} has columns that were not read: {titles}. Head one "Intensity" '
            "if it is the intensity."
        )
    if len(table.sheets) > 1:
        warnings.append(
            f'{path.name} has exercises on {len(table.sheets)} sheets; only "{table.sheets[0]}" '
            "was read. Move the right one to the front, or hide the others."
        )
    return warnings
