"""A validation from start to finish: sessions and ratings in, one page of figures out."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from miena.app.analysis import digest_of
from miena.app.analyzer import Analyzer
from miena.app.options import Progress
from miena.assess.settings import Settings
from miena.errors import DataError
from miena.expression.runtime import exported_model
from miena.lab.evaluation.provenance import versions
from miena.lab.pages import write_evaluation
from miena.lab.people import people_known_to
from miena.lab.validation import doubts, raters
from miena.lab.validation.episodes import Listed, write_episodes
from miena.lab.validation.figures import figures_of
from miena.lab.validation.fitting import Fit, as_toml, fit
from miena.lab.validation.raters import listed
from miena.lab.validation.ratings import TOLERANCE_S, Gaps, Mark, Rated
from miena.lab.validation.scoring import Case, blind, score
from miena.lab.validation.sources import Source, sources_in, sources_in_record
from miena.report.folder import check_writable, publishing
from miena.tables.times import clock

SETTINGS_FILE = "settings.toml"


@dataclass(frozen=True, slots=True)
class Study:
    data: Path | None
    in_record: bool = False  # `data` is then the record's folder.
    ratings: Path | None = None  # Without any, the therapists' answers.
    pain_labels: tuple[str, ...] = ()
    gaps: Gaps | None = None
    runs: tuple[str, ...] = ()  # Without any, what is stored or else the built-in model.
    settings: Settings | None = None
    false_alerts_per_hour: float | None = None  # Fit to this.

    def sources(self) -> tuple[list[Source], list[str]]:
        if self.in_record or not self.data:
            return sources_in_record(self.data)
        return sources_in(self.data)


def validate(study: Study, out: Path, progress: Progress) -> dict[str, Any]:
    """Write the page and what goes with it, and return the content of `evaluation.json`."""
    check_writable(out)
    analyzers = {run: Analyzer(exported_model(run)) if run else None for run in study.runs or [""]}
    sources, warnings = study.sources()
    marks, files = _marks(study, sources, warnings)
    people = _held_out(_people(marks, warnings), study.runs, warnings)
    settings = study.settings or _stored_settings(list(people), warnings)
    target = study.false_alerts_per_hour
    reading = 1 if target is None else 1 / 2  # Its share of the progress.

    columns, read = [], []
    for run, analyzer in analyzers.items():
        read.append(sessions := list[Listed]())

        def advance(share: float) -> None:
            progress(reading * (sum(map(len, read)) + share) / len(analyzers) / len(people))

        cases = []
        for source, person in people.items():
            evidence = source.evidence(analyzer, advance)._replace(settings=settings)
            sessions.append(Listed(source.name, person, evidence))
            cases.append(_case(sessions[-1], marks[source], study))
        columns.append(figures_of(run or "As set", [score(case, settings) for case in cases]))
        warnings += doubts.of_models(columns[-1])
    warnings += doubts.of_coverage(columns[0])

    fitted = None
    if target is not None:
        fitted = fit(cases, settings, target, lambda share: progress((1 + share) / 2))
        columns = _beside_defaults(columns[0], cases, settings, fitted)
        warnings += doubts.of_fit(columns[-1], fitted)
    result = columns[0] | {
        "others": columns[1:],
        "fit": fitted and fitted._asdict(),
        "warnings": warnings,
        "not_scored": [source.name for source in sources if source not in people],
        "tolerance_s": TOLERANCE_S,
        "provenance": {
            "versions": versions(),
            "settings": settings.model_dump(),
            "options": {"labels": study.pain_labels, "gaps": study.gaps},
            "files_sha256": {
                str(path): digest_of(path) for path in (*files, *map(exported_model, study.runs))
            },
            "sessions": {name: evidence.digests() for name, _, evidence in read[0]},
        },
    }
    with publishing(out, adding=True) as draft:
        write_evaluation(draft, "lab/alerts.html", result)
        write_episodes(draft, read[0])
        if fitted:
            model = cases[0].observations.recording.model
            (draft / SETTINGS_FILE).write_text(as_toml(settings, fitted, model), "utf-8")
    return result


def _beside_defaults(
    as_set: dict[str, Any], cases: Sequence[Case], settings: Settings, fitted: Fit
) -> list[dict[str, Any]]:
    defaults = settings.model_copy(update=Settings().model_dump(include=set(fitted.chosen)))
    columns = [as_set | {"name": "Defaults" if defaults == settings else "As set"}]
    if defaults != settings:
        columns.append(figures_of("Defaults", [score(case, defaults) for case in cases]))
    unseen = [score(c, settings.model_copy(update=fitted.without[c.person])) for c in cases]
    return [*columns, figures_of("Fitted, each person left out", unseen)]


def _marks(
    study: Study, sources: Sequence[Source], warnings: list[str]
) -> tuple[dict[Source, list[Mark]], list[Path]]:
    """Of the sessions that are rated. Then the files that say so."""
    if study.ratings:
        marks, files, passed_over = raters.from_files(study.ratings, sources, study.pain_labels)
        marks = {s: own for s, own in marks.items() if {m.meaning.kind for m in own} != {"unrated"}}
        warnings += passed_over
    else:
        answers = {s: raters.from_answers(s.kept, study.gaps) for s in sources if s.kept}
        marks, files = {source: own for source, own in answers.items() if own}, []
        warnings.append(doubts.OF_ANSWERS)
    if not marks:
        raise DataError(
            "No session is rated. Give ratings with --pain, or confirm, reject or add some "
            "episodes in the record."
        )
    if unrated := [source.name for source in sources if source not in marks]:
        warnings.append(f"Not rated, and so not scored: {listed(unrated)}.")
    return {source: marks[source] for source in sources if source in marks}, files


def _people(marks: dict[Source, list[Mark]], warnings: list[str]) -> dict[Source, str]:
    people, unnamed, spellings = {}, [], dict[str, str]()
    for source, own in marks.items():
        rated = [mark for mark in own if mark.meaning.kind != "other"] or own
        names = {spellings.setdefault(m.person.casefold(), m.person) for m in rated} - {""}
        if len(names) > 1 and rated is not own:
            raise DataError(
                f"The ratings give {source.name} to {listed(sorted(names))}. Rate only its patient."
            )
        if not (person := source.person or (names.pop() if len(names) == 1 else "")):
            unnamed.append(source.name)
        people[source] = person or source.name
    if unnamed and len(people) > 1:
        warnings.append(
            f"Each of these counts as a person of its own: {listed(unnamed)}. If anyone has "
            "several recordings, name the people in the ratings, or the figures will flatter."
        )
    return people


def _held_out(
    people: dict[Source, str], runs: Sequence[str], warnings: list[str]
) -> dict[Source, str]:
    """Without those whom any of the models learned from, so that all are scored alike."""
    known = {person for run in runs for person in people_known_to(exported_model(run))}
    new = {source: person for source, person in people.items() if person.casefold() not in known}
    if not new:
        warnings.append("A model learned from every one of these people, so its figures flatter.")
    elif seen := sorted(set(people.values()) - set(new.values())):
        warnings.append(f"Left out, because a model learned from them: {listed(seen)}.")
    return new or people


def _stored_settings(sources: Sequence[Source], warnings: list[str]) -> Settings:
    settings, *others = {source.kept.settings if source.kept else Settings() for source in sources}
    if others:
        warnings.append("The sessions had different settings, so all are scored with the defaults.")
    return Settings() if others else settings


def _case(session: Listed, marks: list[Mark], study: Study) -> Case:
    name, person, evidence = session
    duration_s = evidence.observations.recording.duration_s
    if late := [mark for mark in marks if mark.start_s >= duration_s and mark.place]:
        raise DataError(
            f"Cannot use {late[0].place}: {name} ends before it, at {clock(duration_s, 1)}. "
            "Check its times."
        )
    rated = Rated.of(marks, duration_s, study.gaps or (None if study.ratings else "painless"))
    if not rated.seconds(duration_s):
        raise DataError(f"The ratings cover no time of {name}. Rate a stretch, or leave it out.")
    return Case(name, person, evidence.observations, blind(evidence.said), rated)
