"""Keeps corrections to one recording's results when its whole folder is analysed again."""

import json
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from miena.assess.replay import pin_responses
from miena.errors import DataError
from miena.evidence import stored
from miena.evidence.annotations import Annotations
from miena.evidence.corrections import Digests, differing, restated, stated, taking
from miena.report.result import Session

_RUN = "run"  # In summary.json: what the run stated, and what the results were assessed with.


class Earlier(NamedTuple):
    sha256: str
    stated: Digests  # By the run that made the folder.
    said: Annotations  # As they are now.


def earlier_in(folder: Path) -> Earlier | None:
    """Annotations that were edited into something unreadable are an error, and are left alone."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        run = json.loads((folder / "summary.json").read_bytes())[_RUN]
        if (folder / stored.ANNOTATIONS).exists():
            return Earlier(run["sha256"], run["stated"], stored.load_annotations(folder))
    return None


def left_behind(out: Path, names: Collection[str]) -> tuple[Earlier, ...]:
    """Corrections in folders that no recording has any more, as after a video was moved."""
    found = []
    for folder in sorted(path.parent for path in out.rglob(stored.ANNOTATIONS)):
        name = folder.relative_to(out)
        if name.as_posix() not in names and not name.match("earlier-*"):
            with suppress(DataError):
                if (each := earlier_in(folder)) and differing(each.said, each.stated):
                    found.append(each)
    return tuple(found)


def with_corrections(session: Session, candidates: Iterable[Earlier | None]) -> Session:
    """What was corrected holds, unless this run says something new about it."""
    fresh, sha256 = session.annotations, session.observations.recording.sha256
    earlier = next((each for each in candidates if each and each.sha256 == sha256), None)
    if earlier:
        topics = differing(earlier.said, earlier.stated) - restated(fresh, earlier.stated)
        corrections = earlier.said
        if "people" in restated(fresh, earlier.stated):
            corrections = pin_responses(session.observations, corrections, session.figures.settings)
        session = session.saying(taking(fresh, corrections, topics))
    assessed = stated(session.annotations)
    session.summary[_RUN] = {"sha256": sha256, "stated": stated(fresh), "assessed": assessed}
    return session


def stay_done(session: Session, summary: dict[str, Any]) -> None:
    """Mark a reassessed session so that the next run skips it, as it would have this summary."""
    if _RUN in summary and "stamp" in summary:
        run = summary[_RUN] | {"assessed": stated(session.annotations)}
        session.summary |= {"stamp": summary["stamp"], _RUN: run}


def was_edited(folder: Path, summary: dict[str, Any]) -> bool:
    """Whether the annotations say something that the results do not yet show."""
    try:
        return bool(differing(stored.load_annotations(folder), summary[_RUN]["assessed"]))
    except DataError:
        return True
