"""A summary's findings in plain sentences."""

from miena.assess.summary import (
    Alert,
    Episode,
    Finding,
    Person,
    PhotoSummary,
    Summary,
    VideoSummary,
)
from miena.tables.times import clock, length
from miena.text.figures import counted, exercise_in_words
from miena.text.problems import PROBLEMS
from miena.text.reasons import reasons_in_words


def worded(finding: Finding, summary: Summary) -> dict[str, str]:
    """Its `topic`, `tone`, `text` and `code`."""
    if summary.kind == "photos":
        topic, text = "Faces", _faces(summary)
    elif finding.code == "own_rating":
        listed = ", ".join(f"{each.rating} at {clock(each.time_s)}" for each in summary.ratings)
        topic, text = "Own rating", f"The patient rated pain, out of 10: {listed}."
    elif finding.exercise:
        topic, text = finding.exercise, _exercise(finding.exercise, summary)
    elif finding.code == summary.verdict or not summary.own:
        topic, text = "Pain", _pain(summary)
    else:
        topic, text = _besides_pain(finding.code, summary.own)
    return {"topic": topic, "tone": finding.tone, "text": text, "code": finding.code}


def _pain(summary: VideoSummary) -> str:
    patient = summary.own
    if summary.verdict == "pain":
        return f"{_signs_of_pain(summary)} Lower the intensity."
    if not patient or not patient.readable_s:
        problem = next(iter(patient.seconds_by_problem), "brief") if patient else "no_face"
        cause, advice = PROBLEMS[problem]
        others = [each for each in summary.reasons if each.code not in ("unread", "too_little")]
        text = f"Cannot tell: the face could never be read ({cause}). {advice}"
        return f"{text} {reasons_in_words(others)}".strip()
    if summary.verdict == "cannot_tell":
        text = f"Cannot tell, so pain cannot be ruled out. {reasons_in_words(summary.reasons)}"
        if any(reason.code == "discomfort" for reason in summary.reasons):
            text += " Ask the patient whether it hurt."
        if any(reason.person for reason in summary.reasons):
            text += " Say who the patient is."
        return text
    share = f"{patient.readable_share:.0%} of the recording"
    return f"No pain was seen. The face was readable for {share}."


def _signs_of_pain(summary: VideoSummary) -> str:
    patient, parts = summary.own, []
    episodes = [entry for entry in patient.episodes if entry.state == "painful"] if patient else []
    if detected := [entry for entry in episodes if not entry.added]:
        worst = max(detected, key=lambda episode: episode.peak_pain_index or 0)
        seconds = sum(episode.end_s - episode.start_s for episode in detected)
        parts.append(
            f"{counted(len(detected), 'episode')} of pain, {length(seconds)} in all. "
            f"{'It' if len(detected) == 1 else 'The worst'} was {worst.grade} "
            f"({worst.peak_pain_index:g} of 16), from {_when(worst.start_s, worst)}."
        )
    if marked := [entry for entry in episodes if entry.added]:
        seconds = sum(episode.end_s - episode.start_s for episode in marked)
        onset = _when(marked[0].start_s, marked[0])
        parts.append(
            f"The therapist marked {counted(len(marked), 'episode')} of pain, "
            f"{length(seconds)} in all, from {onset}."
        )
    if patient and patient.winces:
        parts.append(f"{counted(patient.winces, 'wince')}, from {clock(patient.wince_times_s[0])}.")
    if doubted := [reason for reason in summary.reasons if reason.cause == "unsure"]:
        parts.append(reasons_in_words(doubted))
    return " ".join(parts) or reasons_in_words(
        [r for r in summary.reasons if r.code in ("own_rating", "added")]
    )


def _exercise(name: str, summary: VideoSummary) -> str:
    levels = [level for level in summary.exercises if level.exercise == name]
    parts = []
    if (highest := summary.highest_pain_free_intensity[name]) is not None:
        parts.append(f"Highest intensity without pain: {highest}.")
    for verdict, words in (("pain", "Pain"), ("cannot_tell", "Cannot tell")):
        if judged := [level for level in levels if level.verdict == verdict]:
            named = ", ".join(str(each.intensity) for each in judged if each.intensity is not None)
            parts.append(f"{words} at intensity {named}." if named else f"{words}.")
    if name in summary.not_tolerated and any(level.pain_free for level in levels):
        parts.append("No intensity counts as tolerated.")
    return " ".join(parts) or "No pain was seen."


def _besides_pain(code: str, patient: Person) -> tuple[str, str]:
    signs = {
        "long closure": patient.long_closures,
        "yawn": patient.yawns,
        "head drop": patient.head_drops,
    }
    eyes = f"The eyes were closed {patient.perclos:.0%} of the time"
    eyes = ", ".join([eyes, *(counted(count, sign) for sign, count in signs.items() if count)])
    mood = f"sad, tired or angry {patient.low_mood:.0%} of the time"
    match code:
        case "fatigue":
            first = patient.standing("fatigue")[0]
            began = _when(first.onset_s, first)
            return "Fatigue", f"Signs of fatigue from {began}. {eyes}. Plan more rest."
        case "no_fatigue":
            return "Fatigue", f"No fatigue alert. {eyes}."
        case "low_mood":
            return "Mood", f"Often low: {mood}. Look at the patient's mental health."
        case "no_low_mood":
            return "Mood", f"No low-mood alert. {mood.capitalize()}."
    return "Effort", (
        f"Looked motivated (happy, surprised or straining) {patient.motivation:.0%} of the "
        f"time, and concentrated {patient.concentration:.0%}."
    )


def _faces(summary: PhotoSummary) -> str:
    where = counted(summary.photos, "photo")
    if not summary.faces:
        return f"No face was found in {where}."
    counts = sorted(summary.faces_by_state.items(), key=lambda s: (s[0] != "painful", -s[1]))
    counts.append(("unreadable", summary.faces - sum(summary.faces_by_state.values())))
    listed = ", ".join(f"{count:,} {state}" for state, count in counts if count)
    text = f"{counted(summary.faces, 'face')} in {where}: {listed}."
    if discomfort_count := summary.faces_by_pain_level.get("discomfort"):
        text += f" Discomfort shows on {counted(discomfort_count, 'face')}."
    return text


def _when(time_s: float, placed: Alert | Episode) -> str:
    return clock(time_s) + (f", during {exercise_in_words(placed)}" if placed.exercise else "")
