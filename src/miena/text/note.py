"""A session as plain text, for the patient's notes."""

import re
from collections.abc import Mapping, Sequence

from miena.assess.suggestion import Suggestion, Visit
from miena.tables.times import length
from miena.text.dates import moment
from miena.text.figures import exercise_in_words
from miena.text.suggestions import advice_in_words, attempt_in_words, grounds_in_words

_SOURCE = "Estimated from the face by miena, which is not clinically validated."


def without_commands(warning: str) -> str:
    """Without its sentences of advice for the terminal: the review page has its own controls."""
    return " ".join(each for each in re.split(r"(?<=\.) (?=[A-Z])", warning) if " --" not in each)


def progress_note(
    patient: str,
    visit: Visit,
    duration_s: float,
    findings: Sequence[Mapping[str, str]],
    warnings: Sequence[str],
    remark: str,
    suggestions: Sequence[Suggestion],
) -> str:
    done = [f"- {exercise_in_words(each)}: {attempt_in_words(each)}." for each in visit.attempts]
    advice = [
        f"- {each.attempt.exercise}: {advice_in_words(each)}. {grounds_in_words(each)}"
        for each in suggestions
    ]
    paragraphs = [
        [patient, f"Session of {moment(visit.started_at)}, {length(duration_s)}"],
        [f"{finding['topic']}: {finding['text']}" for finding in findings],
        [f"Warning: {warning}" for warning in warnings],
        ["Exercises", *done] if done else [],
        [f"Therapist's note: {remark}"] if remark else [],
        ["Suggested for the next session, for the therapist to judge", *advice] if advice else [],
        [_SOURCE],
    ]
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines) + "\n"
