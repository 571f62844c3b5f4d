"""An assessed session, and the files of its result folder."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Self

from miena.assess.replay import Replay
from miena.assess.responses import bind_responses
from miena.assess.session import assess
from miena.assess.settings import Settings
from miena.assess.summary import Summary
from miena.errors import OutputError, UsageError
from miena.evidence import stored
from miena.evidence.annotations import Annotations
from miena.evidence.observations import Observations
from miena.report.folder import publishing
from miena.report.frames import Frames
from miena.report.pictures import Shot
from miena.text.document import document


class View(NamedTuple):
    """What a report shows, which changes no figure."""

    everyone: bool = False
    pictures: bool = True


@dataclass(slots=True, eq=False)
class Session:
    """One analysed video or set of photos."""

    summary: dict[str, Any]  # The content of summary.json.
    frames: Frames  # The rows of frames.csv. `pandas.DataFrame(session.frames)` takes them.
    figures: Summary = field(repr=False)
    annotations: Annotations = field(repr=False)
    view: View = field(repr=False)
    shots: list[Shot] = field(default_factory=list, repr=False)
    video: Path | None = None
    patient_id: str | None = None  # Under which it is filed.

    @classmethod
    def assessed(
        cls,
        observations: Observations,
        annotations: Annotations,
        settings: Settings,
        view: View,
        replayed: Replay | None = None,
    ) -> Self:
        figures, judged = assess(observations, annotations, settings, replayed)
        if figures.kind == "video":
            annotations = bind_responses(annotations, judged, figures.patient)
        summary, recording, rest = (
            document(figures),
            observations.recording,
            annotations.resting_face,
        )
        if not view.everyone:
            summary.pop("group", None)
        summary["options"] = view._asdict() | {
            "rest": annotations.rest and list(annotations.rest),
            "rest_photo": rest is not None and rest.source == "photo",
            "people": list(annotations.people),
            "affected_side": annotations.affected_side,
            "exercises": annotations.exercise_table,
            "offset_s": annotations.offset_s,
            "fps": recording.fps,
            "cropped": recording.cropped,
        }
        return cls(summary, Frames(observations, judged), figures, annotations, view)

    @property
    def observations(self) -> Observations:
        return self.frames.observations

    def saying(self, annotations: Annotations) -> Self:
        """This session, assessed with other annotations."""
        if annotations == self.annotations:
            return self
        other = self.assessed(self.observations, annotations, self.figures.settings, self.view)
        other.shots, other.video = self.shots, self.video
        return other

    def report(self, shots: list[Shot]) -> bytes:
        from miena.report.html import render_report

        page = render_report(self.figures, self.frames, self.annotations, self.view.everyone, shots)
        return page.encode(errors="backslashreplace")

    def save(self, folder: str | PathLike[str], *, annotate: bool = False) -> Path:
        """Write the result files, and with `annotate` the video. Return the report's path.

        Results that are already in the folder move to a subfolder named `earlier-N`.
        """
        if annotate and not self.video:
            raise UsageError("Only a video can be annotated, and only while its file is there.")
        try:
            with publishing(Path(folder)) as draft:
                _write_summary(draft, self.summary)
                stored.save(draft, self.observations, self.annotations)
                self.frames.write(draft / "frames.csv")
                (draft / "report.html").write_bytes(self._printable())
        except OutputError, KeyboardInterrupt:  # The summary is small, and holds the findings.
            warnings = ["Partial result: only this summary was written.", *self.summary["warnings"]]
            with suppress(OutputError), publishing(Path(folder)) as draft:
                _write_summary(draft, self.summary | {"partial": True, "warnings": warnings})
            raise
        if annotate and self.video:  # By itself, so that its failure cannot cost the results.
            from miena.report.annotate import write_annotated

            with publishing(Path(folder), adding=True) as draft:
                target = draft / "annotated.mp4"
                files = self.observations.recording.files(self.video)
                write_annotated(files, target, self.figures.patient, self.frames)
        return Path(folder, "report.html")

    def _printable(self) -> bytes:
        from miena.report.printing import headed

        report, figures = self.report(self.shots), self.figures
        if figures.kind == "photos":
            return report
        named = f"ID {self.patient_id}" if self.patient_id else Path(figures.source or "").name
        return headed(report, named, figures.started_at)


def _write_summary(folder: Path, summary: dict[str, Any]) -> None:
    (folder / "summary.json").write_text(json.dumps(summary, indent=1) + "\n", encoding="utf-8")


class Interrupted(KeyboardInterrupt):
    """Ctrl-C came during an analysis. `session` holds what was analysed until then."""

    def __init__(self, session: Session) -> None:
        self.session = session
