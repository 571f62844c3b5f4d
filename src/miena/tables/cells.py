"""A spreadsheet's cell as the text that its author typed or sees."""

import re
from datetime import datetime, time, timedelta

_DAY_ZERO = datetime(1899, 12, 31)
_LITERAL = re.compile(r'"([^"]*)"|\\(.)')
_UNSEEN = re.compile(r"\[[^\]]*\]|[_*].")  # Colours, locales and padding.
_SUFFIXED = re.compile(r"(?:general|[#,0]*[#0](?:\.[#0]*)?) ?([^\d#?;,.]*)", re.IGNORECASE)


def as_shown(value: object, number_format: str) -> str:
    """Excel stores a typed 1:30 as an hour and a half, but shows it as it was typed."""
    if isinstance(value, time):
        value = datetime.combine(_DAY_ZERO, value)
    if isinstance(value, datetime) and value.year <= 1900:
        value -= _DAY_ZERO
    if isinstance(value, timedelta):
        minutes, seconds = divmod(value.total_seconds(), 60)
        shown = f"{minutes // 60:.0f}:{minutes % 60:02.0f}"
        has_seconds = "s" in _UNSEEN.sub("", _LITERAL.sub("", number_format)).lower()
        return f"{shown}:{seconds:06.3f}" if has_seconds else shown
    if isinstance(value, int | float) and not isinstance(value, bool):
        return _number(value, number_format.partition(";")[0])
    return "" if value is None else str(value)


def _number(value: float, number_format: str) -> str:
    if "%" in _UNSEEN.sub("", _LITERAL.sub("", number_format)):  # In quotes, it is only a sign.
        return f"{value * 100:g}%"
    digits = f"{value:.12g}" if isinstance(value, float) else str(value)
    pattern = _LITERAL.sub(r"\1\2", _UNSEEN.sub("", number_format))
    if re.fullmatch(r"[#0]+(:00)+", pattern) and digits.isdecimal():  # 130 shows as 1:30.
        places = 2 * pattern.count(":")
        digits = digits.zfill(places + 1)
        return ":".join([digits[:-places], *re.findall("..", digits[-places:])])
    suffixed = _SUFFIXED.fullmatch(pattern)
    unit = suffixed[1].strip() if suffixed else ""
    return f"{digits}{unit}" if unit in ("", "%", "°") else f"{digits} {unit}"
