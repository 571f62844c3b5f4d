"""What each alert tells the therapist."""

from miena.assess.summary import Alert

_MESSAGES = {
    "episode": "Signs of pain. Lower the intensity now.",
    "winces": "Signs of pain: repeated winces. Lower the intensity now.",
    "head_drop": "Signs of fatigue: the head dropped with the eyes closed. Offer a rest.",
    "long_closure": "Signs of fatigue: the eyes stayed closed for {seconds:g} s or more. "
    "Offer a rest.",
    "yawns": "Signs of fatigue: yawns in the last five minutes: {count:g}. Offer a rest.",
    "perclos": "Signs of fatigue: the eyes were closed for {share:.0%} of the last "
    "{seconds:.0f} s. Offer a rest.",
    "low_mood": "Low mood: sad, tired or angry for {share:.0%} of the last {seconds:.0f} s. "
    "Ask how the patient is feeling.",
}
DOUBT = "It is not certain that this face is the patient's."


def message(alert: Alert) -> str:
    text = _MESSAGES[alert.code].format_map(alert.values)
    return f"{text} {DOUBT}" if alert.unsure else text
