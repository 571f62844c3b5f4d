"""A suggestion for the next session, in words."""

from miena.assess.suggestion import HARD_WORK, Advice, Attempt, Suggestion
from miena.text.dates import day

_ADVICE: dict[Advice, tuple[str, str]] = {  # Without an intensity, and with one.
    "progress": ("Progress", "Progress from {}"),
    "hold": ("Hold", "Hold at {}"),
    "reduce": ("Reduce", "Reduce below {}"),
    "not_enough_seen": ("Not enough seen", "Not enough seen at {}"),
}
_GROUNDS = {
    "pain": "Pain on {day}. {why}",
    "cannot_tell": "Pain cannot be ruled out on {day}. {why}",
    "no_evidence": "The session of {day} was stored without its evidence.",
    "own_rating": "The patient rated pain {rating} of 10 on {day}.",
    "recent_pain": "There was pain in the session of {day}.",
    "recent_hint": "There may have been pain in the session of {day}. Review it.",
    "fatigue": "No pain was seen on {day}, but there were signs of fatigue.",
    "strain": f"No pain was seen on {{day}}, but strain for {HARD_WORK:.0%} of the time or more.",
    "only_once": "No pain was seen on {day}. Progress needs that in two sessions running.",
    "twice": "No pain was seen at this intensity in two sessions running, from {day}.",
}


def advice_in_words(suggestion: Suggestion) -> str:
    plain, with_intensity = _ADVICE[suggestion.advice]
    intensity = suggestion.attempt.intensity
    return plain if intensity is None else with_intensity.format(intensity)


def grounds_in_words(suggestion: Suggestion) -> str:
    visit, grounds = suggestion.visit, _GROUNDS[suggestion.code]
    why = suggestion.attempt.why
    return grounds.format(day=day(visit.started_at), rating=visit.own_rating, why=why).strip()


def attempt_in_words(attempt: Attempt) -> str:
    parts = [{"pain": "pain", "no_pain": "no pain seen"}.get(attempt.verdict, "cannot tell")]
    if attempt.verdict == "pain" and attempt.peak_pain_index:
        parts.append(f"peak {attempt.peak_pain_index:g} of 16")
    if attempt.own_rating is not None:
        parts.append(f"rated {attempt.own_rating} of 10")
    if attempt.strain and attempt.strain >= 0.005:
        parts.append(f"strain {attempt.strain:.0%}")
    return ", ".join(parts)
