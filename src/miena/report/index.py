"""One page and one table over many recordings."""

from pathlib import Path
from typing import Any

from miena.assess.summary import Summary
from miena.expression.labels import STATES
from miena.report.folder import publishing
from miena.tables.write import write_table
from miena.text.findings import worded
from miena.text.reasons import reasons_in_words, warnings

_KINDS = ("pain", "fatigue", "low_mood")
_OF_PATIENT = (
    *("readable_share", "pain_episodes", "peak_pain_index", "pain_grade", "pain_free"),
    *("perclos", "motivation", "concentration", "low_mood"),
)
COLUMNS = (
    *("recording", "folder", "started_at", "duration_s", "people", "patient", *_OF_PATIENT),
    *(f"{kind}_alerts" for kind in _KINDS),
    *(f"{state}_s" for state in STATES),
    *(
        "partial",
        "warnings",
        "error",
        "verdict",
        "why",
        "winces",
        "asymmetry_at_rest",
        "asymmetry_moving",
    ),
)


def overview(summary: Summary) -> dict[str, Any]:
    """A summary as one row. Where the patient was never read, their figures are missing, not 0."""
    row = summary.model_dump(include={"started_at", "duration_s", "patient", "partial", "verdict"})
    row |= {
        "people": len(summary.people),
        "warnings": " ".join(warnings(summary)),
        "finding": worded(summary.findings[0], summary),
    }
    if summary.kind == "photos":
        return row
    row |= {
        "why": reasons_in_words(summary.reasons),
        "own_rating": max((each.rating for each in summary.ratings), default=None),
        "tolerated": summary.highest_pain_free_intensity,
        "not_tolerated": summary.not_tolerated,
    }
    if summary.verdict == "pain":
        row["pain_free"] = False
    if (patient := summary.own) and patient.readable_s:
        row |= patient.model_dump(include={*_OF_PATIENT, "winces"})
        row |= {f"{kind}_alerts": len(patient.standing(kind)) for kind in _KINDS}  # type: ignore[arg-type]
        row |= {f"{state}_s": seconds for state, seconds in patient.seconds_by_state.items()}
        if patient.symmetry:
            row |= patient.symmetry.model_dump(exclude={"movements"})
        row["strain"] = patient.share_by_state["strained"]
    return row


def write_index(folder: Path, rows: list[dict[str, Any]]) -> None:
    from miena.report.html import render

    with publishing(folder) as draft:
        write_table(
            draft / "recordings.csv", COLUMNS, ([row.get(c) for c in COLUMNS] for row in rows)
        )
        page = render("index.html", rows=rows)
        (draft / "index.html").write_text(page, encoding="utf-8", errors="backslashreplace")
