"""Names the patient and the date on every printed page of a report."""

from miena.report.html import render


def headed(report: bytes, patient: str, started_at: str, review: str | None = None) -> bytes:
    """It is added last, since a patient's name and ID can change after the report was made.

    `review` is the address of the session's page, to link back to.
    """
    head = render("running_head.html", patient=patient, date=started_at, review=review)
    return report.replace(b"<body>", b"<body>" + head.encode(errors="backslashreplace"), 1)
