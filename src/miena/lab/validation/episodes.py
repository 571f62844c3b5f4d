"""The patient's episodes as one tidy table, and as an ELAN file for each recording."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from miena.assess.session import assess
from miena.assess.summary import Episode, VideoSummary
from miena.lab.validation.elan import write_tiers
from miena.lab.validation.sources import Evidence
from miena.tables.write import write_table
from miena.text.figures import exercise_in_words

_FIELDS = (
    *("state", "start_s", "end_s", "peak_s", "peak_pain_index", "grade"),
    *("exercise", "intensity", "added", "unsure"),
)
_ABOUT = ("recording", "person", "video_sha256", "model", "miena_version")


class Listed(NamedTuple):
    name: str
    person: str
    evidence: Evidence


def write_episodes(folder: Path, sessions: Iterable[Listed]) -> int:
    """Write `episodes.csv` and `elan/`, and return how many episodes there are."""
    rows = []
    for name, person, evidence in sessions:
        summary, recording = assess(*evidence).summary, evidence.observations.recording
        assert isinstance(summary, VideoSummary)
        episodes = summary.own.episodes if summary.own else []
        winces = [
            Episode(state="wince", start_s=r.start_s, end_s=r.end_s, peak_s=r.start_s, units=[])
            for r in summary.reasons
            if r.code in ("wince", "winces")
        ]
        discomforts = [
            Episode(state="discomfort", start_s=start_s, end_s=end_s, peak_s=start_s, units=[])
            for start_s, end_s in (summary.own.discomfort_spans if summary.own else ())
        ]
        about = name, person, recording.sha256, recording.model.version, summary.miena_version
        for each in sorted(episodes + winces + discomforts, key=lambda each: each.start_s):
            values = [getattr(each, field) for field in _FIELDS]
            rows.append(
                [*about[:2], *(int(v) if isinstance(v, bool) else v for v in values), *about[2:]]
            )

        tiers = {  # Annotations of one tier may not overlap.
            "state": [(e.start_s, e.end_s, e.state) for e in episodes if not e.added],
            "added": [(e.start_s, e.end_s, e.state) for e in episodes if e.added],
            "wince": [(e.start_s, e.end_s, e.state) for e in winces],
            "discomfort": [(e.start_s, e.end_s, e.state) for e in discomforts],
            "exercise": [
                (*bout, exercise_in_words(level))
                for level in summary.exercises
                for bout in level.bouts
            ],
        }
        (path := folder / "elan" / f"{name}.eaf").parent.mkdir(parents=True, exist_ok=True)
        write_tiers(
            path, Path(recording.source) if recording.sha256 and recording.source else None, tiers
        )
    write_table(folder / "episodes.csv", (*_ABOUT[:2], *_FIELDS, *_ABOUT[2:]), rows)
    return len(rows)
