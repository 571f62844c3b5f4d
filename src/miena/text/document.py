"""The content of `summary.json`: a summary with its codes put into words."""

import json
from typing import Any

from miena.assess.summary import Summary
from miena.text.alerts import message
from miena.text.findings import worded
from miena.text.reasons import reasons_in_words, warnings


def document(summary: Summary) -> dict[str, Any]:
    # Through text, so that it equals what is read back from the file.
    content = json.loads(json.dumps(summary.model_dump(exclude_unset=True), allow_nan=False))
    content["settings"] = summary.settings.model_dump()
    content["warnings"] = warnings(summary)
    for finding, entry in zip(summary.findings, content["findings"], strict=True):
        entry |= worded(finding, summary)
    if summary.kind == "video":
        if summary.started_at_from == "clock":
            content["live"] = True
        for person, entry in zip(summary.people, content["people"], strict=True):
            entry["why"] = reasons_in_words(person.reasons)
            for alert, stored in zip(person.alerts, entry["alerts"], strict=True):
                stored["message"] = message(alert)
        for level, entry in zip(summary.exercises, content["exercises"], strict=True):
            entry["why"] = reasons_in_words(level.reasons)
    return content
