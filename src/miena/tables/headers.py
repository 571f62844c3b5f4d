"""Finds what each header means, and the unit or scale that it adds, as in "Load (kg)"."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from miena.tables.times import is_time_unit
from miena.tables.units import is_unit

_BRACKETED = re.compile(r"(.+?) ?[(\[] ?(?:in )?(.*?) ?[)\]]")
_TRAILING = re.compile(r"(.+?)(?: in |[ ,/]+)(\S+)")
_SCALE = re.compile(r"\d+[-\u2013]\d+")
_MAX_LENGTH = 100


class Heading(NamedTuple):
    column: str | None  # None when it was not asked for.
    unit: str = ""


def headings(header: Sequence[str], meanings: Mapping[str, str]) -> list[Heading]:
    """Beside "Start" or "Start (s)", a "Start (frame)" is some other column."""
    found = [_heading(title, meanings) for title in header]
    plain = {each for each in found if not each.unit or is_time_unit(each.unit)}
    taken = {each.column for each in plain}
    return [each if each in plain or each.column not in taken else Heading(None) for each in found]


def _heading(title: str, meanings: Mapping[str, str]) -> Heading:
    title = unicodedata.normalize("NFKC", title[:_MAX_LENGTH])  # Full-width brackets, for one.
    title = " ".join(title.lower().replace("_", " ").split()).rstrip(":* ")
    if title in meanings:
        return Heading(meanings[title])
    parts = _BRACKETED.fullmatch(title)
    if not parts and (parts := _TRAILING.fullmatch(title)):
        unit = parts[2]
        if not (is_unit(unit) or is_time_unit(unit) or _SCALE.fullmatch(unit)):
            return Heading(None)
    return Heading(meanings.get(parts[1].rstrip(":")), parts[2]) if parts else Heading(None)
