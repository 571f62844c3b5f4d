"""How hard an exercise was: a number, a number with a unit, or a word."""

import re

from miena.tables.units import base_unit

_WORDS = {"low": 1, "light": 1, "easy": 1, "medium": 2, "moderate": 2} | dict.fromkeys(
    ("high", "hard", "heavy"), 3
)
_BLANKS = ("", "-", "\u2013", "\u2014", "n/a", "na")
_NUMBER = re.compile(r"(?:(?<!\w)-)?(?:\d+(?:[.,]\d+)?|(?<!\w)[.,]\d+)(?:e[-+]\d\d?)?", re.I)
_SPACED = re.compile(r"(?<![\d.,])[1-9]\d{0,2}(?:[ '\u2019]\d{3})+(?!\d)")
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,])\d{3}(?:(?!\1)[.,]\d+)?(?!\d)")
_DATE = re.compile(r"\d{4}-\d\d-\d\d 00:00:00")

Intensity = float | str | None


def parse_intensity(text: str, unit: str = "") -> Intensity:
    """`unit` is what a bare number counts."""
    text = _SPACED.sub(lambda match: re.sub(r"\D", "", match[0]), " ".join(text.split()))
    if (grouped := _GROUPED.match(text)) and _has_thousands(grouped, unit):
        text = text.replace(grouped[1], "", 1)
    if _NUMBER.fullmatch(text):
        number = float(text.replace(",", "."))
        return int(number) if number.is_integer() else number
    if text.lower() in _WORDS:
        return text.lower()
    return None if text.lower() in _BLANKS else re.sub(r"(?<=\d),(?=\d)", ".", text)


def check_intensity(text: str, unit: str, decimal_comma: bool) -> None:
    """Raises ValueError, whose text says what is wrong, for a cell that can be read two ways."""
    if _DATE.fullmatch(text):
        raise ValueError(
            f"the intensity is the date {text[:10]}, which Excel makes of 3/10 or 2-3. "
            "Type one number"
        )
    grouped = _GROUPED.match(text)
    if grouped and not _has_thousands(grouped, unit) and (grouped[1] == ",") != decimal_comma:
        whole, rest = grouped[0].split(grouped[1])
        raise ValueError(
            f"{text!r} may mean {whole}{rest} or about {whole}. Write it without a thousands "
            "separator, or with fewer decimals"
        )


def rank_of(intensity: object) -> float:
    """Its size on its scale: the same for 1000 g and 1 kg."""
    return _measured(intensity)[1]


def ranked(intensities: set[Intensity]) -> list[Intensity] | None:
    """From the lowest up, or None when they are not on one scale, as with 2 kg and 40 W."""
    known = sorted(intensities - {None}, key=lambda each: (rank_of(each), str(each)))
    return known if len({_measured(each)[0] for each in known}) == 1 else None


def _has_thousands(grouped: re.Match[str], unit: str) -> bool:
    """1,000.5 has both marks, and nobody weighs a load to the milligram."""
    own_unit = grouped.string[grouped.end() :].strip()
    return {",", "."} <= set(grouped[0]) or base_unit(own_unit or unit) == base_unit("g")


def _measured(intensity: object) -> tuple[str, float]:
    """The scale, and the size on it."""
    text = str(intensity).lower().replace(" ", "")
    if text in _WORDS:
        return "word", _WORDS[text]
    if not (number := _NUMBER.search(text)):
        return text, 0
    unit, factor = base_unit(text[number.end() :])
    size = float(number[0].replace(",", ".")) * factor
    return f"{text[: number.start()]}#{unit}", round(size, 9)
