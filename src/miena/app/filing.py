"""Files the command line's sessions in the patient record."""

import re
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from miena.app.tasks import Plan
from miena.errors import NotFoundError, UsageError
from miena.record.corrections import Corrections
from miena.record.database import Database
from miena.record.patients import ID_PATTERN, ID_RULE, KnownPatient, Patient, Patients
from miena.record.sessions import Sessions
from miena.report.result import Session


@dataclass(frozen=True, slots=True)
class Filing:
    folder: Path
    patient: KnownPatient  # As they were when the run began.

    def __repr__(self) -> str:
        """Part of a plan's fingerprint, which a new name or note must not change."""
        return f"Filing({self.folder!r}, {self.patient.key})"

    def file(self, session: Session) -> None:
        name = Path(session.observations.recording.source or "").name
        with closing(Database(self.folder)) as database:
            number = Corrections(database).file(self.patient, session, name)
            session.patient_id = Sessions(database).get(number)["patient"]
            session.summary["warnings"] += (
                f"This recording is also filed under another patient, as session {copy['id']}. "
                "Unless both are in it, erase one of the two."
                for copy in Sessions(database).copies(number)
            )

    def allows_pictures(self) -> bool:
        """Now, which may be hours after the run began."""
        with closing(Database(self.folder)) as database, suppress(NotFoundError):
            return Patients(database).get(self.patient.key).keep_pictures
        return False


def for_patient(
    plan: Plan, patient_id: str, folder: Path | None, say: Callable[[str], None]
) -> Plan:
    """The plan with filing added, obeying the patient's choice on pictures.

    It takes the patient's affected side, unless it names one.
    """
    if not re.fullmatch(ID_PATTERN, patient_id):
        raise UsageError(f"Cannot use {patient_id!r} as a patient's ID. {ID_RULE}")
    with closing(Database(folder)) as database:
        alike = (patients := Patients(database)).alike(patient_id)
        if patient_id in alike:
            patient = patients.get(patient_id)
        elif alike:
            raise UsageError(
                f"The record has no patient {patient_id}, but it has {' and '.join(alike)}. Write "
                "the ID as it is there, or add the new patient in miena serve first."
            )
        else:
            patient = patients.add(Patient(id=patient_id))
            say(f"Added the new patient {patient_id} to the record in {database.folder}.")
    if not patient.keep_pictures and (plan.options.pictures or plan.annotate):
        also = ", and annotated.mp4 is not written" if plan.annotate else ""
        say(
            f"Pictures are off for {patient.id}, so the report shows no face{also}. "
            "The patient's page in miena serve turns them on."
        )
        plan = replace(plan, options=replace(plan.options, pictures=False), annotate=False)
    side = plan.affected_side or patient.affected_side
    return replace(plan, affected_side=side, filing=Filing(database.folder.absolute(), patient))
