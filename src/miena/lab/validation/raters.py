"""Gives each session its marks: from the raters' files, or from the therapists' answers."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import NamedTuple

from miena.assess.session import assess
from miena.assess.summary import VideoSummary
from miena.errors import DataError
from miena.lab.validation import elan, tables
from miena.lab.validation.ratings import Gaps, Mark, Marked, Meaning
from miena.lab.validation.scoring import alerts_of
from miena.lab.validation.sources import Evidence, Source
from miena.tables.exercises import is_named

OWN_RATING_S = 30.0  # A patient's own rating is of so long before it.
_MOST_LISTED = 8


class Marks(NamedTuple):
    by_source: dict[Source, list[Mark]]
    files: list[Path]
    warnings: list[str]


def listed(names: Collection[str]) -> str:
    more = f" and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
    return ", ".join(list(names)[:_MOST_LISTED]) + more


def from_files(path: Path, sources: Sequence[Source], pain_labels: Collection[str]) -> Marks:
    """`path` is a table, an ELAN file, or a folder of either."""
    files = _files_in(path)
    eafs = [file for file in files if file.suffix.lower() == ".eaf"]
    every, warnings = elan.read_ratings(eafs, pain_labels), list[str]()
    for file in sorted(set(files) - set(eafs)):
        more, passed_over = tables.read_ratings(file, pain_labels)
        every, warnings = every + more, warnings + passed_over
    marks = [mark for each in every for mark in each.marks]
    others = Counter(mark.label or '""' for mark in marks if mark.meaning.kind == "other")
    counted = listed([f"{label} ({count})" for label, count in others.most_common()])
    if not any(mark.meaning.kind in ("pain", "no pain") for mark in marks):
        remedy = f"Say with --label which of these means pain: {counted}" if others else "Rate some"
        raise DataError(f"Cannot use {path}: nothing in it is rated for pain. {remedy}.")
    if others:
        warnings.append(f"Not taken for pain: {counted}. If one means pain, give it with --label.")

    by_source: dict[Source, list[Mark]] = defaultdict(list)
    strays, borrowed = [], dict[Source, str]()
    for marked in every:
        source, exact = _named(marked, sources)
        if not source:
            strays.append(marked.recording or marked.file.name)
            continue
        first = marked.recording if exact else borrowed.setdefault(source, marked.recording)
        if first != marked.recording:
            raise DataError(
                f"Cannot use {path}: both {first} and {marked.recording} may mean "
                f"{source.name}. Give the recordings in their folders, or one rater's files."
            )
        shift_s = _start_of(marked, source)
        by_source[source] += (
            m._replace(start_s=m.start_s + shift_s, end_s=m.end_s + shift_s) for m in marked.marks
        )
    if not by_source:
        raise DataError(
            f"Cannot use {path}: it rates {listed(strays)}, and the recordings are "
            f"{listed([source.name for source in sources])}. Use the recordings' names."
        )
    if strays:
        warnings.append(f"Rated, but not among the recordings: {listed(strays)}. Check the names.")
    return Marks({source: own for source, own in by_source.items() if own}, files, warnings)


def _files_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    every = sorted(file for file in path.rglob("*") if not file.name.startswith((".", "~$")))
    for suffixes in ((".eaf",), (".csv", ".tsv", ".xlsx")):
        if files := [file for file in every if file.suffix.lower() in suffixes]:
            return files
    raise DataError(f"Cannot use {path}: it holds no ELAN file and no table. Check the folder.")


def _parts(name: str) -> tuple[str, ...]:
    return PurePosixPath(name.replace("\\", "/")).parts


def _named(marked: Marked, sources: Sequence[Source]) -> tuple[Source | None, bool]:
    """The session, and whether by its whole name. A path on another computer counts by its end."""
    name = marked.recording
    if not name and len(sources) == 1:
        return sources[0], True
    names = [name or marked.file.stem]
    if PureWindowsPath(name).root:
        names += ("/".join(_parts(name)[cut:]) for cut in range(1, len(_parts(name))))
    for each in names:
        named = [s for s in sources if any(is_named(each, p, marked.file) for p in s.paths)]
        if len(named) > 1:
            raise DataError(
                f"Cannot use {marked.file}: {name} may mean {named[0].name} or {named[1].name}. "
                "Write the file's name, with its folder if that is needed."
            )
        if named:
            return named[0], each == names[0]
    return None, False


def _start_of(marked: Marked, source: Source) -> float:
    """Times count from the start of the file that is named, which may be a later chapter."""
    name = _parts(marked.recording or ".") or ("",)
    chapters = source.paths[1 : -1 if source.kept else None]
    if not (later := [path for path in chapters if is_named(name[-1], path, marked.file)]):
        return 0
    if not source.kept:
        raise DataError(
            f"Cannot use {marked.file}: {later[0].name} is a later chapter of {source.name}. "
            "Analyse the recording first, and name its results."
        )
    return source.kept.observations.recording.files(later[0])[later[0]]


def from_answers(evidence: Evidence, gaps: Gaps | None) -> list[Mark]:
    """Confirmed and added episodes are pain, and unjudged alerts are unrated.

    The rest is painless, rejected alerts included, once somebody has judged or added anything.
    """
    said, (summary, _) = evidence.said, assess(*evidence)
    assert isinstance(summary, VideoSummary)
    marks = [Mark(*span, Meaning("pain")) for span in said.added]
    judged = {"confirmed": Meaning("pain"), "rejected": Meaning("no pain")}
    if summary.own:
        unanswered, _ = assess(evidence.observations, said.changed(answers=()), evidence.settings)
        assert isinstance(unanswered, VideoSummary)
        responses = [each.response for each in summary.own.alerts if each.kind == "pain"]
        for raised, response in zip(alerts_of(unanswered.own), responses, strict=True):
            meaning = judged.get(response or "", Meaning("unrated"))
            marks.append(Mark(raised.spans[0][0], raised.spans[-1][1], meaning))
    if gaps != "painless" and all(mark.meaning.kind == "unrated" for mark in marks):
        return []
    for rating in said.ratings:  # It is pain at no known moment.
        meaning = Meaning("unrated" if rating.rating else "other", rating.rating)
        marks.append(Mark(max(0, rating.time_s - OWN_RATING_S), rating.time_s, meaning))
    return marks or [Mark(0, 0, Meaning("other"))]
