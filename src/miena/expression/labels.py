"""The vocabulary shared by models, sessions and reports."""

import re
from collections.abc import Sequence
from typing import Literal

EXPRESSIONS = (
    "neutral",
    "happiness",
    "surprise",
    "sadness",
    "anger",
    "disgust",
    "fear",
    "contempt",
)

STATES = ("painful", "strained", "tired", "neutral", "happy", "sad", "surprised", "angry")
PAINFUL, STRAINED, TIRED, NEUTRAL, HAPPY, SAD, SURPRISED, ANGRY = range(len(STATES))

UNIT_MEANINGS = {
    "au01": "inner brows raised",
    "au02": "outer brows raised",
    "au04": "brows lowered",
    "au05": "upper lids raised",
    "au06_07": "cheeks raised or lids tightened",
    "au09_10": "nose wrinkled or upper lip raised",
    "au12": "lip corners raised",
    "au15": "lip corners lowered",
    "au23_24_28": "lips pressed",
    "au26": "jaw dropped",
    "au43": "eyes closed",
    "au54": "head down",
}
UNITS = tuple(UNIT_MEANINGS)
AU01, AU02, AU04, AU05, AU06_07, AU09_10, AU12, AU15, AU23_24_28, AU26, AU43, AU54 = range(12)

# FER-PCVT's table of states.
STATE_UNITS = {
    "painful": ("au04", "au06_07", "au09_10", "au43"),
    "strained": ("au04", "au06_07", "au23_24_28"),
    "tired": ("au43", "au54"),
    "neutral": (),
    "happy": ("au06_07", "au12"),
    "sad": ("au01", "au04", "au15"),
    "surprised": ("au01", "au02", "au05", "au26"),
    "angry": ("au04", "au05", "au06_07", "au23_24_28"),
}

# What hides an expression from the network. `covered` is a real hand or dark glasses.
OBSTACLES = ("mask", "glare", "blur", "covered")

Side = Literal["left", "right"]  # The person's own.
SIDES: tuple[Side, Side] = ("left", "right")

_SYNONYMS = {
    "happiness": "happy",
    "sadness": "sad",
    "surprise": "surprised",
    "anger": "angry",
    "disgusted": "disgust",
    "fearful": "fear",
    "pain": "painful",
    "strain": "strained",
    "tiredness": "tired",
}

_PAIN = "(?:pain|painful|hurts|hurting)"
_DEGREE = "(?:in|some|low|mild|slight|medium|moderate|high|strong|severe)"
_SAYS_PAIN = re.compile(rf"(?:{_DEGREE} ?)?{_PAIN}(?: ?(?:{_DEGREE}|yes|(?:level ?)?0?[1-9]\d*))?")
_SAYS_NO_PAIN = re.compile(
    rf"(?:no|non|not|not in|without) ?{_PAIN}|pain ?(?:free|less|no|none|(?:level ?)?0+)"
)


def means_pain(label: str) -> bool | None:
    """True for `Pain` and `mild_pain`, False for `no pain`, and None if it says neither plainly."""
    words = " ".join(re.findall(r"[^\W_]+", label.casefold()))
    if _SAYS_NO_PAIN.fullmatch(words):
        return False
    return True if _SAYS_PAIN.fullmatch(words) else None


def plain_label(label: str) -> str:
    """One spelling for `Happy`, `happy` and `happiness`."""
    label = label.strip().casefold()
    return _SYNONYMS.get(label, label)


def match_labels(wanted: Sequence[str], offered: Sequence[str]) -> dict[int, int]:
    """For each place in `wanted` that has a namesake in `offered`, that one's place."""
    places = {plain_label(label): place for place, label in enumerate(offered)}
    places |= {label: place for place, label in enumerate(offered)}
    found = {n: places.get(label, places.get(plain_label(label))) for n, label in enumerate(wanted)}
    return {n: place for n, place in found.items() if place is not None}
