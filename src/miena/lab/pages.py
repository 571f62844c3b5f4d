"""The lab's pages: training curves and evaluations."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from miena.report.html import render


def write_curves(path: Path, history: Sequence[dict[str, float]]) -> None:
    path.write_text(render("lab/curves.html", history=history), encoding="utf-8")


def write_evaluation(folder: Path, template: str, figures: dict[str, Any]) -> None:
    (folder / "evaluation.json").write_text(json.dumps(figures, allow_nan=False), "utf-8")
    page = render(template, **figures, figures=figures)
    (folder / "evaluation.html").write_text(page, "utf-8", "backslashreplace")
