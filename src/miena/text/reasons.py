"""The reasons for a verdict, and the warnings, in words."""

from collections.abc import Sequence

from miena.assess.summary import Reason, Summary
from miena.tables.times import clock, length
from miena.text.figures import counted
from miena.text.problems import PROBLEMS

_MOST_NAMED = 3  # Of one kind.

_REASONS = {
    "own_rating": "the patient rated pain {value:g} of 10 at {at}",
    "episode": "pain showed at {at}{doubt}",
    "added": "pain was marked at {at}",
    "winces": "the patient winced at {at}{doubt}",
    "wince": "there was a wince at {at}{doubt}",
    "unclear": "from {span} the face may have shown pain, or a laugh or effort",
    "discomfort": "from {span} the face showed discomfort, which may be pain, effort or "
    "thought{doubt}",
    "unreadable_pain": "at {at} the face looked painful while it could not be read well",
    "handover": "pain began at {at}, just as the next exercise did",
    "carried": "earlier pain went on from {span}",
    "other_person": "person {person} showed pain at {at}, and may be the patient",
    "other_discomfort": "person {person} showed discomfort at {at}, and may be the patient",
    "rival_unread": "person {person}, who may be the patient, could not be read{because}",
    "unsure": "the face from {span} may not be the patient's",
    "unread": "the face could not be read from {span} ({cause})",
    "unread_after": "the seconds after the exercise could not be read, from {span} ({cause})",
    "too_little": "only {end} could be read ({value:.0%} of the time{with_cause})",
    "damaged": "the video is damaged from {span}",
    "cut_off": "the video is cut off at {at}",
    "stopped": "the analysis stopped at {at}",
    "interrupted": "the session was interrupted at {at}",
}
BORROWED_PAIN = (
    "No class of this model means pain, so the built-in model decides pain and the alerts. "
    "If one does, name it with miena train --pain CLASS."
)
_NOTES = {
    "damaged": "The video is damaged from {start_s:.1f} s to {end_s:.1f} s, so that part is "
    "unreliable.",
    "cut_off": "The video is cut off: nothing can be read after {end_s:.1f} s.",
    "stopped": "Partial result: the analysis stopped at {end_s:.1f} s ({cause}).",
    "interrupted": "This session was interrupted after {end_s:.0f} s.",
    "close_choice": "It is not certain who the patient is: person {value:g} was taken, but person "
    "{person} was about as present. If that is the patient, run: "
    "miena reassess FOLDER --person {person}",
    "unsure": "It is not certain that the face from {span} is the patient's. Its pain counts, but "
    "its calm does not. If it is theirs, run: "
    "miena reassess FOLDER --person {value:g} --person {person}",
    "mirrored": "Pain showed at {at} on the {cause} side alone, which is given as the affected "
    "side. Is the video a mirror image, as from a front camera? If so, give the other side.",
    "time_lapse": "This is a time-lapse, which plays {value:g} times as fast as it was recorded. "
    "All times are real times, not the player's.",
    "no_pictures": "There are no pictures from {start_s:.1f} s to {end_s:.1f} s.",
    "no_face": f"No face was found. {PROBLEMS['no_face'].advice}",
    "rest_unused": "The rest from {start_s:g} to {end_s:g} s was not used as the baseline: there "
    "the patient was unreadable or grimacing. Name a calm span.",
    "no_baseline": "There is no baseline: the patient's face was never seen at rest, so it was "
    "compared with a typical face. Record a few calm seconds, or use --rest-photo.",
    "unreadable": "The patient was unreadable for {seconds}: {cause}. {advice}",
    "outside": "Of the exercise table's rows, {value:g} reach outside the recording, from {span}. "
    "{advice}",
    "table": "{cause}",
    "assumed_rate": "The video holds no times, so 25 frames a second are assumed. If the camera "
    "took another rate, every time is off: convert the file to MP4 at that rate.",
    "borrowed_pain": BORROWED_PAIN,
    "photo_error": "{cause}",
    "photos_stopped": "Partial result: the analysis stopped after {value:g} photos.",
    "empty_photos": "No face was found in {value:g} of {photos} photos.",
}
_OUTSIDE_ADVICE = {
    "too_early": "They start before it does. Check --offset.",
    "read_as_hours": "They would fit if 1:30:00 meant 1:30, as a spreadsheet makes of it. "
    "Write seconds, or 0:01:30. If the times are right, line them up with --offset.",
    "other_clock": "All start after its end, as times of day or a device's own clock would. "
    "Line them up with --offset, which is added to each.",
    "too_long": "The recording ends before the exercises do. If it goes on in other files, give "
    "them all with --join. Otherwise check the times, or line them up with --offset.",
}


def reasons_in_words(reasons: Sequence[Reason]) -> str:
    """One sentence, or nothing."""
    parts: list[str] = []
    for code in dict.fromkeys(reason.code for reason in reasons):
        alike = [reason for reason in reasons if reason.code == code]
        parts += dict.fromkeys(_REASONS[code].format_map(_words(r)) for r in alike[:_MOST_NAMED])
        if len(alike) > _MOST_NAMED:
            parts[-1] += f" and {counted(len(alike) - _MOST_NAMED, 'more time')}"
    text = "; ".join(parts)
    return text and f"{text[0].upper()}{text[1:]}."


def warnings(summary: Summary) -> list[str]:
    photos = {"photos": summary.photos} if summary.kind == "photos" else {}
    texts: list[str] = []
    for code in dict.fromkeys(note.code for note in summary.notes):
        alike = [note for note in summary.notes if note.code == code]
        named = alike[:_MOST_NAMED] if code in ("damaged", "no_pictures", "unsure") else alike
        texts += (_NOTES[code].format_map(_words(note) | photos) for note in named)
        if len(alike) > len(named):
            texts[-1] += f" The same holds in {counted(len(alike) - len(named), 'later place')}."
    return texts


def _words(reason: Reason) -> dict[str, object]:
    start_s, end_s = max(0, reason.start_s), max(0, reason.end_s)
    problem = PROBLEMS.get(reason.cause or "")
    return {
        **dict(reason),
        "advice": _OUTSIDE_ADVICE.get(reason.cause or ""),
        **(problem._asdict() if problem else {}),
        "doubt": ", on a face that may not be the patient's" if reason.cause == "unsure" else "",
        "because": f" ({problem.cause})" if problem else "",
        "with_cause": f"; {problem.cause}" if problem else "",
        "at": clock(start_s),
        "span": f"{clock(start_s, 1)} to {clock(end_s, 1)}",
        "end": length(end_s),
        "seconds": length(reason.value),
    }
