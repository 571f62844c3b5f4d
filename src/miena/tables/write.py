"""Writes CSV in which a user's text stays text."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def as_cell(value: object) -> str:
    """As it stands between the commas. Text that would run as a formula gets a quote."""
    if not isinstance(value, str) or not value:
        return "" if value is None else str(value)
    csv.writer(line := io.StringIO()).writerow(
        [f"'{value}" if value.lstrip(" ").startswith(_FORMULA_STARTS) else value]
    )
    return line.getvalue().removesuffix("\r\n")


def as_text(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "".join(_lines(header, _cells(header, rows)))


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    write_lines(path, header, _cells(header, rows))


def write_lines(path: Path, header: Sequence[str], rows: Iterable[Iterable[str]]) -> None:
    """`rows` hold what `as_cell` gave."""
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        file.writelines(_lines(header, rows))


def _cells(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[list[str]]:
    """Short rows are filled with empty cells."""
    return ([*map(as_cell, row), *[""] * (len(header) - len(row))] for row in rows)


def _lines(header: Sequence[str], rows: Iterable[Iterable[str]]) -> Iterator[str]:
    return (",".join(row) + "\r\n" for row in chain([map(as_cell, header)], rows))
