"""`miena serve`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from miena.cli.analyze import DataFolder, Model, SettingsFile
from miena.cli.terminal import say
from miena.errors import UsageError

Lsl = Annotated[
    bool,
    Option(
        "--lsl", help="Also send Lab Streaming Layer streams, which the local network can read."
    ),
]


def serve(
    port: Annotated[
        int, Option(metavar="N", min=0, max=65535, help="0 takes any free port.")
    ] = 8642,
    data: DataFolder = None,
    camera: Annotated[
        list[str] | None,
        Option(
            metavar="SOURCE", help="A camera's number, device or RTSP address. Repeat it for more."
        ),
    ] = None,
    model: Model = None,
    settings: SettingsFile = None,
    lsl: Lsl = False,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Any but loopback needs --cert.")
    ] = "127.0.0.1",
    name: Annotated[
        list[str] | None,
        Option(metavar="HOST", help="A name by which other machines reach this one."),
    ] = None,
    cert: Annotated[Path | None, Option(metavar="FILE", help="A TLS certificate, as PEM.")] = None,
    key: Annotated[Path | None, Option(metavar="FILE", help="Its key.")] = None,
    new_token: Annotated[
        bool, Option("--new-token", help="Make a new link. Earlier ones stop working.")
    ] = False,
) -> None:
    """Start the live monitor and the patient record, and print their link."""
    import cv2

    from miena.app.analyzer import Analyzer
    from miena.app.lsl import check_lsl
    from miena.app.options import to_settings
    from miena.expression.labels import Side
    from miena.media.camera import ask_permission, is_camera
    from miena.record.database import Database
    from miena.web.app import clinic_app
    from miena.web.clinic import Clinic
    from miena.web.server import Address, kept_token, listen

    address, chosen = Address(host, port, cert, key, name or ()), to_settings(settings)
    if not all(source.isdecimal() or is_camera(source) for source in camera or ()):
        raise UsageError(
            "--camera takes a number, a path such as /dev/video0, or an rtsp:// address."
        )
    if lsl:
        check_lsl()
    cv2.setNumThreads(1)

    def make_analyzer(side: Side | None) -> Analyzer:
        return Analyzer(model, settings=chosen, affected_side=side)

    make_analyzer(None)
    cameras = [int(source) if source.isdecimal() else source for source in camera or ()]
    ask_permission(cameras)
    clinic = Clinic(Database(data), make_analyzer, cameras, lsl)
    token = kept_token(clinic.database.folder, new_token)
    for note in (f"The record is in {clinic.database.folder}", *clinic.ward.recover()):
        say(note)
    listen(clinic_app(clinic), address, say, token)
