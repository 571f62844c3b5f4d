"""What the routes work on."""

from collections.abc import Callable, Sequence
from typing import Annotated

from fastapi import Depends, Path
from starlette.requests import HTTPConnection

from miena.app.analyzer import Analyzer
from miena.app.ward import Ward
from miena.expression.labels import Side
from miena.record.corrections import Corrections
from miena.record.database import Database
from miena.record.patients import Patient, Patients
from miena.record.sessions import Row, Sessions
from miena.web.uploads import Uploads


class Clinic:
    def __init__(
        self,
        database: Database,
        make_analyzer: Callable[[Side | None], Analyzer],
        cameras: Sequence[int | str] = (),
        lsl: bool = False,
    ) -> None:
        database.claim()
        self.database, self.patients, self.sessions = (
            database,
            Patients(database),
            Sessions(database),
        )
        self.ward = Ward(database, make_analyzer, cameras, lsl)
        self.uploads = Uploads(database, make_analyzer)
        self.corrections = Corrections(database)

    def history(self, patient: Patient) -> list[Row]:
        """The patient's sessions, the oldest first, even if their side changed while one ran."""
        self.corrections.follow_side(patient.id)
        return self.sessions.of(patient.id)

    def close(self) -> None:
        self.ward.close()
        self.uploads.close()
        self.database.close()


async def _clinic(connection: HTTPConnection) -> Clinic:
    return connection.app.state.clinic


Here = Annotated[Clinic, Depends(_clinic)]
Number = Annotated[int, Path(ge=1, lt=2**62)]
