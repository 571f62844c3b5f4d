"""`miena watch`"""

import json
from contextlib import suppress
from typing import Annotated

from typer import Argument, Option

from miena.cli.analyze import AffectedSide, Fps, Model, Rest, RestPhoto, SettingsFile
from miena.cli.serve import Lsl
from miena.errors import MediaError


def watch(
    source: Annotated[
        str, Argument(help="A camera's number, device or RTSP address, or a video file.")
    ],
    rest: Rest = None,
    rest_photo: RestPhoto = None,
    person: Annotated[
        int | None,
        Option(metavar="N", min=1, help="The patient's number. Default: whoever is read first."),
    ] = None,
    fps: Fps = None,
    affected_side: AffectedSide = None,
    model: Model = None,
    settings: SettingsFile = None,
    lsl: Lsl = False,
) -> None:
    """Print readings and alerts as they come, one JSON object a line."""
    import cv2

    from miena.app.analyzer import Analyzer
    from miena.app.events import Event, blind_event, events_of
    from miena.app.lsl import Outlet, check_lsl
    from miena.media.camera import is_camera

    if lsl:
        check_lsl()
    cv2.setNumThreads(1)
    outlet = Outlet("miena") if lsl else None

    def emit(event: Event) -> None:
        print(json.dumps(event), flush=True)
        if outlet:
            outlet.send(event)

    analyzer = Analyzer(
        model, settings=settings, rest_photo=rest_photo, affected_side=affected_side
    )
    readings = analyzer.stream(
        int(source) if source.isdecimal() else source, fps=fps, rest=rest, person=person
    )
    last_s = None
    with suppress(KeyboardInterrupt):
        try:
            for reading in readings:
                last_s = reading.time_s
                for event in events_of(reading, source.isdecimal() or is_camera(source)):
                    emit(event)
        except MediaError:
            if last_s is not None:
                emit(blind_event(last_s))
            raise
