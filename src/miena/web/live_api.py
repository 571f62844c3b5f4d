"""The stations' routes and WebSockets under `/api`."""

import asyncio
import json
from contextlib import suppress
from typing import Annotated, Literal, Self

import cv2
from fastapi import APIRouter, WebSocket, WebSocketDisconnect
from fastapi.responses import Response
from pydantic import BaseModel, Field, StringConstraints, ValidationError, model_validator

from miena.app.events import Event
from miena.app.marks import Mark
from miena.app.sender import DEVICE, Sender
from miena.app.station import Station
from miena.app.ward import Ward
from miena.errors import MediaError, NotFoundError, faults_of
from miena.evidence import annotations
from miena.web.clinic import Here, Number

router = APIRouter(prefix="/api")

_BACKLOG = 64  # A listener that is further behind than this misses readings, but nothing else.
_PREVIEW_PX = 640

Words = Annotated[str, StringConstraints(strip_whitespace=True, max_length=100)]


class Opening(BaseModel, extra="forbid"):
    patient: Words
    name: Words = ""
    camera: Annotated[int | None, Field(description="One of the server's cameras, from 1.")] = None


class Marking(BaseModel, extra="forbid", coerce_numbers_to_str=True):
    exercise: Annotated[Words | None, Field(description="Starts now. Empty text is a pause.")] = (
        None
    )
    intensity: Words | None = None
    rating: Annotated[
        int | None, Field(ge=0, le=10, description="The patient's own pain rating.")
    ] = None
    time_s: Annotated[
        float | None,
        Field(ge=0, allow_inf_nan=False, description="Since the session's start, if not now."),
    ] = None

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if self.exercise is None and (self.rating is None or self.intensity):
            raise ValueError("give an exercise, with or without its intensity, or a rating")
        return self


class Choice(BaseModel, extra="forbid"):
    person: Annotated[
        int | None, Field(description="One of a reading's `others`, or its `person`.")
    ] = None
    replace: Annotated[
        bool, Field(description="The faces followed until now were not the patient's.")
    ] = False


class Claim(BaseModel, extra="forbid"):
    sender: Annotated[str, Field(min_length=1, max_length=100)]
    take_over: bool = False


class Answer(BaseModel, extra="forbid"):
    response: annotations.Response


class Capture(BaseModel, extra="forbid", allow_inf_nan=False):
    captured_s: float


_LARGEST = Choice()


@router.get("/stations")
async def list_stations(clinic: Here) -> list[Event]:
    """Every open station's status, the most urgent first."""
    return clinic.ward.statuses()


@router.post("/stations", status_code=201)
def open_station(clinic: Here, opening: Opening) -> Event:
    """Open a station for a patient, or return the one that they are at."""
    patient = clinic.patients.get(opening.patient)
    return clinic.ward.status(clinic.ward.open(patient, opening.name, opening.camera))


@router.get("/stations/{station}")
async def get_station(clinic: Here, station: str) -> Event:
    """A station's phase, newest reading and unanswered alerts."""
    return clinic.ward.status(station)


@router.post("/stations/{station}/marks", status_code=204)
def mark(clinic: Here, station: str, marking: Marking) -> None:
    """Mark an exercise and its intensity, or the patient's own rating.

    One with a `time_s` may come late, and counts once however often it is sent.
    """
    with clinic.ward.feed(station).turn() as own:
        time_s = own.elapsed_s if marking.time_s is None else marking.time_s
        own.mark(Mark(time_s, marking.exercise, marking.intensity or None, marking.rating))


@router.put("/stations/{station}/alerts/{alert}", status_code=204)
def answer_alert(clinic: Here, station: str, alert: Number, answer: Answer) -> None:
    """Acknowledge, confirm or reject an alert by the number that the station gave it."""
    with clinic.ward.feed(station).turn() as own:
        own.respond(alert, answer.response)


@router.post("/stations/{station}/adopt")
def adopt(clinic: Here, station: str, choice: Choice = _LARGEST) -> Event:
    """Say which face is the patient's: by default the largest."""
    with clinic.ward.feed(station).turn() as own:
        own.adopt(choice.person, choice.replace)
        return own.status() | {"station": station}


@router.post("/stations/{station}/camera", status_code=204)
def claim_camera(clinic: Here, station: str, claim: Claim) -> None:
    """Become the station's `sender`, if it has none yet or you take over."""
    with clinic.ward.feed(station).turn() as own:
        own.claim(claim.sender, claim.take_over)


@router.post("/stations/{station}/{step}")
def take_step(clinic: Here, station: str, step: Literal["rest", "start", "undo", "stop"]) -> Event:
    """Record the rest (also during a session), start, undo the last choice of a face, or stop."""
    steps = {
        "rest": Station.rest,
        "start": Station.start,
        "undo": Station.undo,
        "stop": Station.stop,
    }
    with clinic.ward.feed(station).turn() as own:
        steps[step](own)
        return own.status() | {"station": station}


@router.get("/stations/{station}/picture")
def get_picture(clinic: Here, station: str) -> Response:
    """The newest frame as JPEG. It is never stored."""
    if not (picture := clinic.ward.feed(station).picture):
        raise NotFoundError("The camera sends no picture.")
    rgb = picture.redrawn(
        _PREVIEW_PX, max(2, 2 * round(_PREVIEW_PX / 2 * picture.height / picture.width))
    )
    return Response(cv2.imencode(".jpg", rgb[..., ::-1])[1].tobytes(), media_type="image/jpeg")


@router.websocket("/events")
async def all_events(clinic: Here, socket: WebSocket) -> None:
    await _converse(socket, clinic.ward, None, None)


@router.websocket("/stations/{station}/events")
async def station_events(
    clinic: Here, station: str, socket: WebSocket, sender: str = DEVICE
) -> None:
    if feed := clinic.ward.feeds.get(station):
        await _converse(
            socket, clinic.ward, station, Sender(feed, sender) if feed.camera is None else None
        )
    else:
        await socket.accept()
        await socket.close(4404, "This station has stopped.")


async def _converse(
    socket: WebSocket, ward: Ward, station: str | None, sender: Sender | None
) -> None:
    """Send events as JSON text, beginning with each station's status, and take JPEG frames."""
    await socket.accept()
    loop, outbox = asyncio.get_running_loop(), asyncio.Queue[str]()

    def hear(event: Event) -> None:
        if event["type"] not in ("reading", "error") or outbox.qsize() < _BACKLOG:
            with suppress(RuntimeError):  # The server is closing.
                loop.call_soon_threadsafe(outbox.put_nowait, json.dumps(event))

    async def speak() -> None:
        with suppress(WebSocketDisconnect, RuntimeError):
            while True:
                await socket.send_text(await outbox.get())

    ward.listeners[hear] = station
    for status in ward.statuses():
        if station in (None, status["station"]):
            outbox.put_nowait(json.dumps(status))
    speaker = asyncio.create_task(speak())
    try:
        while (message := await socket.receive())["type"] == "websocket.receive":
            try:
                if sender and message.get("bytes"):
                    sender.send(message["bytes"])
                elif sender and message.get("text"):
                    sender.captured_s = Capture.model_validate_json(message["text"]).captured_s
            except ValidationError as error:
                fault = f'Cannot use that text: {faults_of(error)}. Send {{"captured_s": SECONDS}}.'
                hear({"type": "error", "station": station, "message": fault})
            except MediaError as error:
                hear({"type": "error", "station": station, "message": str(error)})
    finally:
        del ward.listeners[hear]
        speaker.cancel()
