"""A patient's sessions as CSV, and as a FHIR R4 bundle."""

import uuid
from datetime import datetime, timedelta

from miena import __version__
from miena.record.measures import MEASURES, tolerated
from miena.record.patients import KnownPatient, Patient
from miena.record.sessions import Row
from miena.tables.write import as_text

# LOINC's pain codes are for the patient's own report, so the camera's figures have local codes.
CODE_SYSTEM = "urn:miena:measure"
_URI = "urn:ietf:rfc:3986"
_OWN_RATING = {"system": "http://loinc.org", "code": "72514-3"}
_UNKNOWN = {"system": "http://terminology.hl7.org/CodeSystem/data-absent-reason", "code": "unknown"}
_VERDICTS = {"pain": "Pain", "no_pain": "No pain was seen", "cannot_tell": "Cannot tell"}
_PLAIN = (
    "id",
    "started_at",
    "duration_s",
    "status",
    "source",
    "own_rating",
    "alerts",
    "confirmed",
    "rejected",
)


def as_csv(patient: Patient, sessions: list[Row]) -> str:
    header = (
        "patient",
        "name",
        "session",
        *_PLAIN[1:],
        *(code.replace("-", "_") for code in MEASURES),
        *("tolerated", "verdict", "why"),
    )
    rows = (
        (
            patient.id,
            patient.name,
            *map(row.get, _PLAIN),
            *(measure.of(row) for measure in MEASURES.values()),
            "; ".join(f"{name}: {level}" for name, level in tolerated(row).items()),
            row.get("verdict", "cannot_tell"),
            row.get("why"),
        )
        for row in sessions
    )
    return as_text(header, rows)


def as_fhir(patient: KnownPatient, sessions: list[Row], transaction: bool = False) -> Row:
    """Each resource has the same id in every export. A `transaction` puts each under that id."""
    subject, device = _address(patient.key), _address(f"miena {__version__}")
    resources: dict[str, Row] = {
        subject: {"resourceType": "Patient", "identifier": [{"value": patient.id}]}
        | ({"name": [{"text": patient.name}]} if patient.name else {}),
        device: {
            "resourceType": "Device",
            "deviceName": [{"name": "miena", "type": "model-name"}],
            "version": [{"value": __version__}],
        },
    }
    for row in sessions:
        if row["status"] == "running":
            continue
        end = datetime.fromisoformat(row["started_at"]) + timedelta(
            seconds=round(row["duration_s"])
        )
        common = {
            "resourceType": "Observation",
            "subject": {"reference": subject},
            "effectivePeriod": {"start": row["started_at"], "end": end.isoformat()},
        }
        resources[_address(row["key"])] = common | {
            "status": "preliminary",
            "code": _code("session", "Estimates from the face during rehabilitation"),
            "device": {"reference": device},
            "valueCodeableConcept": _code(row["verdict"], _VERDICTS[row["verdict"]]),
            "note": [
                {"text": text}
                for text in ("Estimated by a camera. Not clinically validated.", row.get("why"))
                if text
            ],
            "component": [
                *(_component(code, row) for code in MEASURES),
                *(
                    {
                        "code": _code("tolerated", f"Highest intensity without pain: {name}"),
                        "valueString": str(level),
                    }
                    for name, level in tolerated(row).items()
                ),
            ],
        }
        if row["own_rating"] is not None:
            resources[_address(f"{row['key']} own rating")] = common | {
                "status": "final",
                "code": {"coding": [_OWN_RATING], "text": "Highest own pain rating, 0 to 10"},
                "valueInteger": row["own_rating"],
            }
    entries = [_entry(address, resource, transaction) for address, resource in resources.items()]
    kind = "transaction" if transaction else "collection"
    return {"resourceType": "Bundle", "type": kind, "entry": entries}


def _address(name: str) -> str:
    return uuid.uuid5(uuid.NAMESPACE_URL, f"urn:miena:{name}").urn


def _entry(address: str, resource: Row, transaction: bool) -> Row:
    name = address.removeprefix("urn:uuid:")
    identifiers = [*resource.get("identifier", ()), {"system": _URI, "value": address}]
    entry: Row = {
        "fullUrl": address,
        "resource": resource | {"id": name, "identifier": identifiers},
    }
    if transaction:
        entry["request"] = {"method": "PUT", "url": f"{resource['resourceType']}/{name}"}
    return entry


def _code(code: str, text: str) -> Row:
    return {"coding": [{"system": CODE_SYSTEM, "code": code}], "text": text}


def _component(code: str, row: Row) -> Row:
    measure = MEASURES[code]
    if (value := measure.of(row)) is None:
        return {"code": _code(code, measure.title), "dataAbsentReason": {"coding": [_UNKNOWN]}}
    quantity = {"value": value, "system": "http://unitsofmeasure.org", "code": measure.unit}
    return {"code": _code(code, measure.title), "valueQuantity": quantity}
