"""Renders pages that need nothing but themselves."""

import base64
import os
from functools import cache
from pathlib import PurePath
from urllib.parse import quote

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from miena.assess.summary import Summary
from miena.evidence.annotations import Annotations
from miena.expression.labels import UNIT_MEANINGS
from miena.report import pictures, timeline
from miena.report.frames import Frames
from miena.report.palette import COLOURS, DARK, DISCOMFORT_COLOUR
from miena.tables.times import clock, length
from miena.text.alerts import DOUBT, message
from miena.text.dates import day, moment
from miena.text.figures import counted, exercise_in_words
from miena.text.findings import worded
from miena.text.problems import PROBLEMS
from miena.text.reasons import reasons_in_words, warnings

_MAX_PAIN_INDEX = 16


def render_report(
    summary: Summary, frames: Frames, said: Annotations, everyone: bool, shots: list[pictures.Shot]
) -> str:
    close = [note for note in summary.notes if note.code == "close_choice"]
    others = [note for note in summary.notes if note not in close]
    common = {
        "summary": summary,
        "findings": [worded(finding, summary) for finding in summary.findings],
        "warnings": warnings(summary.model_copy(update={"notes": others})),
    }
    if summary.kind == "photos":
        return render("photos.html", **common, rows=len(frames), cards=_cards(frames, shots))
    return render(
        "video.html",
        **common,
        said=said,
        has_guess=bool(frames.observations.recording.guessed_tracks),
        rivals=[note.person for note in close],
        everyone=everyone,
        patient=summary.own,
        people=pictures.people_shown(summary),
        shots=shots,
        timeline=timeline.Timeline(frames.judged, summary.duration_s),
    )


def _cards(frames: Frames, shots: list[pictures.Shot]) -> list[tuple[object, object]]:
    """Rows of photos with their pictures, the most painful first."""
    judged, faces = frames.judged, frames.observations.faces
    pain = np.zeros(len(judged) + 1)  # The last is for the rows without a face.
    pain[:-1] = judged["pain_level"].clip(min=0) * (_MAX_PAIN_INDEX + judged["pain_index"])
    places = np.argsort(-pain[frames.faces], kind="stable")[: pictures.MAX_FACES_SHOWN].tolist()
    by_face = {(shot.track, shot.moment): shot for shot in shots}
    keys = [*faces[["track", "frame"]].tolist(), None]
    return [(frames[place], by_face.get(keys[frames.faces[place]])) for place in places]


def render(template: str, **values: object) -> str:
    return templates().get_template(template).render(values)


@cache
def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("miena.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        COLOURS=COLOURS,
        DARK=DARK,
        DISCOMFORT_COLOUR=DISCOMFORT_COLOUR,
        DOUBT=DOUBT,
        PROBLEMS=PROBLEMS,
        UNIT_MEANINGS=UNIT_MEANINGS,
        WIDTH=timeline.WIDTH,
        MAX_ALERTS_SHOWN=pictures.MAX_ALERTS_SHOWN,
        portrait_of=pictures.portrait_of,
        shot_of=pictures.shot_of,
        area=timeline.area,
    )
    environment.filters.update(
        clock=clock,
        message=message,
        reasons=reasons_in_words,
        duration=length,
        counted=counted,
        day=day,
        link=lambda path: quote(os.fsencode(path)),
        exercise=exercise_in_words,
        percent=lambda share: "–" if share is None else f"{share:.0%}",
        file_name=lambda path: PurePath(path).name,
        jpeg=lambda content: "data:image/jpeg;base64," + base64.b64encode(content).decode(),
        moment=moment,
    )
    return environment
