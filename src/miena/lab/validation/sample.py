"""A study to practise on: one public-domain portrait, warped into six people who grimace."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from miena.app.options import Progress
from miena.app.sample import Portrait, write_video
from miena.errors import OutputError
from miena.media.picture import Pixels
from miena.report.folder import publishing
from miena.tables.write import write_table

_RATE = 5
# Each has a gamma, and a width of the jaw in eye distances. Every other one is mirrored.
_PEOPLE = {
    "ada": (1.0, 0.0),
    "bea": (1.2, 0.05),
    "cleo": (0.85, -0.05),
    "dora": (1.1, -0.1),
    "edie": (1.3, 0.1),
    "faye": (0.9, 0.03),
}
_GRADES = (3, 6, 9)
_CALM_S, _PAIN_S = 3, 2
_JAW = (172, 397)


def write_study(out: Path, progress: Progress) -> None:
    """Write `recordings/` and `ratings.csv`."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise OutputError(f"Cannot write to {out}: it is not an empty folder. Name a new one.")
    portrait, rows = Portrait(), []
    with publishing(out, adding=True) as draft:
        (draft / "recordings").mkdir()
        for number, (person, (gamma, jaw)) in enumerate(_PEOPLE.items()):
            grades = np.roll(_GRADES, number).tolist()
            script = [part for grade in grades for part in ((0, _CALM_S), (grade, _PAIN_S))]
            script, name, start_s = [*script, (0, _CALM_S)], f"recordings/{person}.mp4", 0
            for grade, seconds in script:
                label = "pain" if grade else "no pain"
                rows.append((name, person, start_s, start_s := start_s + seconds, label, grade))
            frames = _frames(portrait, script, gamma, jaw, mirrored=number % 2 == 1)
            write_video(draft / name, frames, _RATE)
            progress((number + 1) / len(_PEOPLE))
        header = ("recording", "person", "start", "end", "label", "rating")
        write_table(draft / "ratings.csv", header, rows)


def _frames(
    portrait: Portrait, script: list[tuple[int, int]], gamma: float, jaw: float, mirrored: bool
) -> Iterator[Pixels]:
    tones, number = (255 * np.linspace(0, 1, 256) ** gamma).astype(np.uint8), 0
    for grade, seconds in script:
        strength = 0.2 + grade / 10 if grade else 0
        pose = "pain" if grade else "rest"
        face = tones[portrait.render_face(pose, strength, [(_JAW, complex(jaw), 0.4)])]
        for _ in range(seconds * _RATE):
            # The light wanders, so that no two frames are duplicates.
            light = 1 + 0.25 * np.sin(number / 3) * np.linspace(-1, 1, face.shape[1])[:, None]
            frame = portrait.swaying((face * light).clip(0, 255).astype(np.uint8), number / _RATE)
            yield np.ascontiguousarray(frame[:, ::-1] if mirrored else frame)
            number += 1
