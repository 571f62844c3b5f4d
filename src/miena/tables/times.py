"""Times as people type them: 90, 90 s, 1:30, 00:01:30, 1:30,5."""

import re
import unicodedata
from collections.abc import Iterable

from miena.tables.units import base_unit

_NUMBER = r"(?:\d{1,15}(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?[01]?\d)?"
_CLOCK = re.compile(r"(?:(\d{1,4}):(?=[0-5]?\d:))?(\d{1,4}):([0-5]\d(?:[.,]\d+)?)")
_AMOUNT = re.compile(rf"({_NUMBER})\s*(s|secs?|seconds?|mins?|minutes?)?", re.IGNORECASE)
_THOUSANDS = re.compile(r"\d{1,3}(?:[ \u00a0\u202f']\d{3})+(?:[.,]\d+)?|\d{1,3}(?:,\d{3})+\.\d+")

_CLOCK_UNIT = re.compile(
    r"(?:(h+|hrs?|hours?)[:.])?(?:m+|mins?|minutes?)(?:[:.](s+|secs?|seconds?)\S*)?"
)
_WHOLE_MINUTES = re.compile(r"(\d{1,4}):([0-5]\d):00(?:[.,]0+)?")


def parse_seconds(text: str, unit_s: float = 1, decimal_comma: bool = False) -> float:
    """A bare number counts `unit_s` seconds. Raises ValueError, whose text says what is wrong.

    `decimal_comma` says that the table around this text writes 1,5 for one and a half.
    """
    text = text.strip()
    if clock := _CLOCK.fullmatch(text):
        hours, minutes, seconds = (_number(part or "0") for part in clock.groups())
        return hours * 3600 + minutes * 60 + seconds
    if _THOUSANDS.fullmatch(text):
        text = re.sub(r"[^\d.,]|,(?=.*\.)", "", text)
    if parts := re.fullmatch(rf"([1-9]\d{{0,2}})[{'.' if decimal_comma else ','}](\d{{3}})", text):
        whole, rest = parts.groups()
        raise ValueError(
            f"{text!r} may mean {whole}{rest} or about {whole}. Write it without a thousands "
            "separator, or with the table's own decimal mark"
        )
    if amount := _AMOUNT.fullmatch(text):
        if amount[2]:
            unit_s = 60 if amount[2].lower().startswith("m") else 1
        return _number(amount[1]) * unit_s
    raise ValueError(f"{text!r} is not a time. Write seconds, as in 90, or 1:30, or 00:01:30")


def is_time_unit(unit: str) -> bool:
    """As a header gives it: "min", or "mm:ss"."""
    return base_unit(unit)[0] == "s" or bool(_CLOCK_UNIT.fullmatch(unit) and len(unit) > 2)


def parse_cell(text: str, unit: str, decimal_comma: bool, minutes_as_hours: bool) -> float:
    """A time in a table, under a header that gives `unit`, if any."""
    if unit and not is_time_unit(unit):
        raise ValueError(f"the header counts times in {unit!r}. Write s, ms, min or mm:ss there")
    text = unicodedata.normalize("NFKC", text)
    base, unit_s = base_unit(unit)
    in_hours = unit_s == 3600
    if base != "s" and (form := _CLOCK_UNIT.fullmatch(unit)):
        in_hours = bool(form[1] and not form[2])
        if re.fullmatch(r"\w+\.\w+", unit) and re.fullmatch(r"\d+\.\d\d", text):
            text = text.replace(".", ":")
        if re.fullmatch(_NUMBER, text) and _number(text):
            raise ValueError(f"{text!r} is not written as {unit}. Write it with a colon")
    if in_hours and text.count(":") == 1:
        return parse_seconds(text) * 60
    if minutes_as_hours and _WHOLE_MINUTES.fullmatch(text):
        return parse_seconds(text) / 60
    return parse_seconds(text, unit_s, decimal_comma)


def has_minutes_as_hours(cells: Iterable[str], unit: str) -> bool:
    """A spreadsheet takes a typed 25:30 for hours, and shows and saves it as 25:30:00."""
    form = _CLOCK_UNIT.fullmatch(unit)
    if form and form[1]:
        return False
    long_times = [
        _WHOLE_MINUTES.fullmatch(cell)
        for cell in cells
        if cell.count(":") == 2 and _CLOCK.fullmatch(cell)
    ]
    unlikely_hours = 1 if form and form[2] else 24
    return all(long_times) and any(time and int(time[1]) >= unlikely_hours for time in long_times)


def parse_span(text: str) -> tuple[float, float]:
    """START:END in seconds, or two times of any form joined by a hyphen."""
    parts = text.split("-" if "-" in text else ":")
    if len(parts) != 2:
        raise ValueError(f"{text!r} is not a span. Write seconds, as in 0:5, or 1:30-1:35")
    return parse_seconds(parts[0]), parse_seconds(parts[1])


def clock(seconds: float, digits: int = 0) -> str:
    """1:05, or 1:01:05 past an hour."""
    minutes, rest = divmod(round(seconds, digits) if digits else int(seconds), 60)
    hours, minutes = divmod(int(minutes), 60)
    tail = f"{rest:0{digits + 3 if digits else 2}.{digits}f}"
    return f"{hours}:{minutes:02}:{tail}" if hours else f"{minutes}:{tail}"


def length(seconds: float) -> str:
    """4.5 s, 45 s, 2 min 5 s or 1 h 10 min."""
    if seconds < 9.95:
        return f"{round(seconds, 1):g} s"
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return " ".join(f"{count} {unit}" for count, unit in ((minutes, "min"), (rest, "s")) if count)


def _number(text: str) -> float:
    return float(text.replace(",", "."))
