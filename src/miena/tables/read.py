"""Reads a table as a spreadsheet saves it: CSV with any separator, or xlsx."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from miena.errors import DataError
from miena.tables.cells import as_shown
from miena.tables.headers import Heading, headings
from miena.tables.times import has_minutes_as_hours

MAX_BYTES = 100_000_000
_HEADER_ROWS = 30  # Titles and notes may stand above the header.
_MAX_COLUMNS = 200
_DECIMAL_COMMA = re.compile(r"(\d+,\d\d?|(0|\d{4,}),\d+) ?[a-zA-Z%]{0,3}")

type _Rows = Iterator[list[str]]


class Record(NamedTuple):
    row: int  # As a spreadsheet numbers it.
    cells: dict[str, str]


class Table(NamedTuple):
    records: list[Record]
    titles: dict[str, str]  # column -> its header as it is written
    units: dict[str, str]  # column -> what its header adds, such as "min" for "Start (min)"
    others: list[str]  # The headers that were not asked for.
    unread: list[str]  # The columns that were not asked for and hold something.
    sheets: list[str]  # A workbook's visible sheets with these headers. The first was read.
    decimal_comma: bool  # Some number can only be read with one.
    minutes_as_hours: bool  # 25:30:00 was typed as 25:30.


class _Found(NamedTuple):
    sheet: str | None
    header_row: int
    header: list[str]
    headings: list[Heading]
    rows: _Rows


def read_table(
    path: Path, columns: Mapping[str, Collection[str]], required: Sequence[str], max_rows: int
) -> Table:
    """`columns` gives each column's accepted headers, in lower case."""
    finds = _find(path, columns, required)
    if not (found := next(finds, None)):
        raise DataError(
            f"Cannot read {path}: no row has the headers {', '.join(required)}. "
            "Put them above the columns, on a sheet that is not hidden."
        )
    names = [heading.column for heading in found.headings]
    if twice := [name for name in columns if names.count(name) > 1]:
        raise DataError(f"Cannot read {path}: two columns mean {twice[0]}. Rename one.")
    records, filled = [], set[int]()
    for number, row in _body(path, found, max_rows):
        cells = {name: cell for name, cell in zip(names, row, strict=True) if name}
        records.append(Record(number, cells))
        filled.update(place for place, cell in enumerate(row) if cell)
    titles = [title.strip() for title in found.header]
    units = {name: unit for name, unit in found.headings if name}
    texts = [cell for record in records for cell in record.cells.values()]
    return Table(
        records,
        titles={name: title for name, title in zip(names, titles, strict=True) if name},
        units=units,
        others=[title for name, title in zip(names, titles, strict=True) if title and not name],
        unread=[titles[n] or f"column {n + 1}" for n in sorted(filled) if not names[n]],
        sheets=[each.sheet for each in (found, *finds) if each.sheet] if found.sheet else [],
        decimal_comma=any(map(_DECIMAL_COMMA.fullmatch, texts)),
        minutes_as_hours=has_minutes_as_hours(texts, units.get("start", "")),
    )


def _find(
    path: Path, columns: Mapping[str, Collection[str]], required: Sequence[str]
) -> Iterator[_Found]:
    meanings = {header: name for name, headers in columns.items() for header in headers}
    for sheet, rows in _readings(path):
        for number, header in enumerate(islice(rows, _HEADER_ROWS), 1):
            found = headings(header, meanings)
            if set(required) <= {heading.column for heading in found}:
                yield _Found(sheet, number, header, found, rows)
                break


def _body(path: Path, found: _Found, max_rows: int) -> Iterator[tuple[int, list[str]]]:
    """The rows below the header that hold something, each as wide as the header."""
    count, width = 0, len(found.header)
    wanted = [place for place, heading in enumerate(found.headings) if heading.column]
    for number, row in enumerate(found.rows, found.header_row + 1):
        if not any(row) or row == found.header:
            continue
        row = [cell.replace("\0", "").strip() for cell in row] + [""] * (width - len(row))
        cells = [row[place] for place in wanted]
        if not any(cells):
            continue
        if any("\n" in cell and cell.count(",") + cell.count(";") >= width - 1 for cell in cells):
            raise DataError(f"Cannot read {path}: row {number} is not CSV. Close its quotes.")
        if any(row[width:]):
            raise DataError(
                f"Cannot read {path}: row {number} has more cells than the header. "
                "Put quotes around a value that holds the separator."
            )
        if (count := count + 1) > max_rows:
            raise DataError(f"Cannot read {path}: it has over {max_rows:,} rows. Split it.")
        yield number, row[:width]


def _readings(path: Path) -> Iterator[tuple[str | None, _Rows]]:
    """The file's rows, once for each visible sheet or each separator that it might use."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if len(content) > MAX_BYTES:
        raise _too_large(path)
    if content.startswith(b"PK\x03\x04"):
        yield from _sheets(path, content)
        return
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise DataError(
            f'Cannot read {path}: it is not UTF-8 text. Save it as "CSV UTF-8" or as xlsx.'
        ) from error
    for separator in ",;\t|":
        yield None, _separated(path, text, separator)


def _separated(path: Path, text: str, separator: str) -> _Rows:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        yield from reader
    except csv.Error as error:
        raise DataError(
            f"Cannot read {path}: line {reader.line_num} is not CSV ({error}). Save it again."
        ) from error


def _sheets(path: Path, content: bytes) -> Iterator[tuple[str, _Rows]]:
    import openpyxl

    def rows_of(sheet: Any) -> _Rows:
        sheet.reset_dimensions()  # Some programs state a wrong size.
        try:
            for row in sheet.iter_rows(max_col=_MAX_COLUMNS):
                yield [as_shown(cell.value, cell.number_format or "") for cell in row]
        except Exception as error:
            raise damaged from error

    damaged = DataError(f"Cannot read {path}: it is not a sound xlsx file. Save it as xlsx or CSV.")
    try:
        unpacked = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist())
        if unpacked <= MAX_BYTES:
            with warnings.catch_warnings(action="ignore"):
                book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    except Exception as error:  # openpyxl passes on whatever its parsers raise.
        raise damaged from error
    if unpacked > MAX_BYTES:
        raise _too_large(path)
    for sheet in book.worksheets:
        if sheet.sheet_state == "visible":
            yield sheet.title, rows_of(sheet)


def _too_large(path: Path) -> DataError:
    return DataError(f"Cannot read {path}: it holds over {MAX_BYTES // 10**6} MB. Split it.")
