"""The figures that are followed from session to session, and that exports carry."""

from collections.abc import Callable
from typing import NamedTuple

from miena.record.sessions import Row


class Measure(NamedTuple):
    title: str
    unit: str  # As UCUM writes it.
    top: float | None
    of: Callable[[Row], float | None]


def _percent(key: str) -> Callable[[Row], float | None]:
    return lambda row: None if row.get(key) is None else round(100 * row[key], 1)


def _peak_pain(row: Row) -> float | None:
    """0 only where enough was readable to say so."""
    return 0 if row.get("pain_free") else row.get("peak_pain_index")


def _count(key: str) -> Callable[[Row], float | None]:
    """0 would claim an absence, which needs the evidence."""
    return lambda row: row.get(key) or (None if row.get("pain_free") is None else row.get(key))


def _strain(row: Row) -> float | None:
    if "strain" in row or not row.get("readable_share"):
        return _percent("strain")(row)
    # A session from before the evidence was kept has only the seconds.
    return round(100 * row["strained_s"] / (row["readable_share"] * row["duration_s"]), 1)


MEASURES = {
    "peak-pain-index": Measure("Camera's peak pain index, 0 to 16", "{score}", 16, _peak_pain),
    "pain-episodes": Measure("Pain episodes", "{count}", None, _count("pain_episodes")),
    "strain": Measure("Strain, % of readable time", "%", None, _strain),
    "perclos": Measure("Eyes closed, % of readable time", "%", None, _percent("perclos")),
    "low-mood": Measure("Low mood, % of readable time", "%", 100, _percent("low_mood")),
    "readable": Measure("Face readable, % of the session", "%", 100, _percent("readable_share")),
    "winces": Measure("Winces", "{count}", None, _count("winces")),
    "asymmetry-at-rest": Measure(
        "Asymmetry at rest, left less right", "1", 1, lambda row: row.get("asymmetry_at_rest")
    ),
    "asymmetry-moving": Measure(
        "Asymmetry in movement, left less right", "1", 1, lambda row: row.get("asymmetry_moving")
    ),
}
NOT_TOLERATED = "none"


def tolerated(row: Row) -> Row:
    """By exercise, the highest intensity without pain, where that is known."""
    known = {name: level for name, level in row.get("tolerated", {}).items() if level is not None}
    return known | dict.fromkeys(row.get("not_tolerated", ()), NOT_TOLERATED)


def share_confirmed(sessions: list[Row]) -> tuple[int, int]:
    """Alerts confirmed, and alerts that were either confirmed or rejected."""
    confirmed = sum(row["confirmed"] for row in sessions)
    return confirmed, confirmed + sum(row["rejected"] for row in sessions)
