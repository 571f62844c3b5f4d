"""A local page for checking a built data set. Every key press is saved to its manifest at once."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import HTMLResponse, JSONResponse, Response
from pydantic import BaseModel

from miena.errors import DataError, NotFoundError, OutputError, UsageError
from miena.expression.labels import STATE_UNITS, STATES, UNIT_MEANINGS, plain_label
from miena.lab.datasets import own
from miena.lab.datasets.clips import COLUMNS, MANIFEST_COLUMNS
from miena.media.photo import read_photo
from miena.report.pictures import thumbnail
from miena.tables.read import read_table
from miena.tables.write import write_table
from miena.web.base import new_app, page

type Face = dict[str, str]

_KEYS, _TURN = "review-keys.json", ".review.lock"


class Seen(BaseModel):
    label: str
    reviewed: str


class Decision(BaseModel, extra="forbid"):
    label: str | None  # None drops the face.
    was: Seen  # As the page showed it.


def review_app(folder: Path) -> FastAPI:
    path = folder / "manifest.csv"
    paths = [face["path"] for face in _read(path)]  # A face keeps its number if rows move.
    numbers = {name: number for number, name in enumerate(paths)}
    app = new_app(openapi_url=None)

    def path_at(number: int) -> str:
        if not 0 <= number < len(paths):
            raise NotFoundError(f"There is no face {number}.")
        return paths[number]

    @app.get("/")
    def index() -> HTMLResponse:
        with _turn(folder):
            labels = _keys(folder, faces := _read(path))
        queue = [
            face | {"number": number, "shows": [UNIT_MEANINGS[u] for u in face["units"].split()]}
            for face in sorted(faces, key=_doubt)
            if (number := numbers.get(face["path"])) is not None
        ]
        expected = {
            label: [UNIT_MEANINGS[u] for u in STATE_UNITS.get(plain_label(label), ())]
            for label in labels
        }
        return page(
            "review.html",
            labels=labels,
            data={"queue": queue, "labels": labels, "expected": expected},
        )

    @app.get("/faces/{number}")
    def picture(number: int) -> Response:
        face = read_photo(folder / path_at(number))
        return Response(
            thumbnail(face, (0, 0, face.width, face.height), True), media_type="image/jpeg"
        )

    @app.put("/api/faces/{number}")
    def decide(number: int, decision: Decision) -> Response:
        """The face as it is now. One that was changed elsewhere is left so."""
        with _turn(folder):
            faces, name = _read(path), path_at(number)
            if decision.label not in (None, *_keys(folder, faces)):
                raise UsageError(f"There is no label {decision.label}.")
            if not (face := next((each for each in faces if each["path"] == name), None)):
                raise NotFoundError(f"{name} is no longer in the manifest. Reload the page.")
            if saved := Seen(**face) == decision.was:
                face["label"] = decision.label or face["label"]
                face["reviewed"] = "kept" if decision.label else own.DROPPED
                draft = path.with_suffix(".new")
                write_table(draft, COLUMNS, ([each[c] for c in COLUMNS] for each in faces))
                draft.replace(path)
        return JSONResponse({"saved": saved, "face": Seen(**face).model_dump()})

    return app


def _read(path: Path) -> list[Face]:
    table = read_table(path, MANIFEST_COLUMNS, COLUMNS, own.MAX_ROWS)
    if table.others:
        raise DataError(
            f"Cannot review {path}: saving would lose its column {table.others[0]}. "
            "Move that elsewhere."
        )
    return [record.cells for record in table.records]


def _doubt(face: Face) -> tuple[bool, float]:
    return bool(face["reviewed"]), -float(face["conflict"].replace(",", ".") or 0)


def _keys(folder: Path, faces: list[Face]) -> list[str]:
    """The labels by their number keys. They are stored and only added to, so none ever moves."""
    used, known = sorted({face["label"] for face in faces}), []
    with suppress(FileNotFoundError, ValueError):
        known = json.loads((folder / _KEYS).read_bytes())
    labels, spellings = known, {plain_label(label): label for label in used}
    if not known and spellings.keys() <= set(STATES):
        labels = [spellings.get(state, state) for state in STATES]
    if (labels := list(dict.fromkeys([*labels, *used]))) != known:
        (folder / _KEYS).write_text(json.dumps(labels), "utf-8")
    return labels


@contextmanager
def _turn(folder: Path) -> Iterator[None]:
    """One at a time, whichever tab or server it is. SQLite's lock works on every system."""
    try:
        with closing(sqlite3.connect(folder / _TURN, timeout=60)) as lock:
            lock.execute("BEGIN EXCLUSIVE")
            yield
    except (OSError, sqlite3.OperationalError) as error:
        cause = getattr(error, "strerror", None) or error
        raise OutputError(f"Cannot save in {folder}: {cause}. Check the disk.") from error
