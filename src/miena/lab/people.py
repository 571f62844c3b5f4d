"""Whose faces a run learned from. It stays in the run's folder, as a model's file may travel."""

import json
from contextlib import suppress
from pathlib import Path

from miena.lab.datasets.faces import DataSet

_FILE = "people.json"


def write_people(run: Path, data: DataSet) -> None:
    """The validation people count too: they chose the epoch."""
    known = (data.splits[name].people for name in ("train", "validation"))
    if people := {str(person) for each in known if each is not None for person in each}:
        (run / _FILE).write_text(json.dumps(sorted(people)), "utf-8")


def people_known_to(model: Path) -> set[str]:
    with suppress(OSError, ValueError):
        return {person.casefold() for person in json.loads(model.with_name(_FILE).read_bytes())}
    return set()
