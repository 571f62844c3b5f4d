"""All the stations of one server, and whoever listens to them."""

import hashlib
import secrets
import threading
from collections.abc import Callable, Sequence

from miena.app.analyzer import Analyzer
from miena.app.events import Event
from miena.app.feed import ABANDONED_AFTER_S, Feed
from miena.app.journal import conclude
from miena.app.lsl import Outlet
from miena.app.station import Saved, Station
from miena.errors import MienaError, NotFoundError, UsageError
from miena.expression.labels import Side
from miena.record.database import Database
from miena.record.patients import Patient, Patients
from miena.record.sessions import Sessions

MAX_STATIONS = 32

Listener = Callable[[Event], None]


class Ward:
    def __init__(
        self,
        database: Database,
        make_analyzer: Callable[[Side | None], Analyzer],
        cameras: Sequence[int | str] = (),
        lsl: bool = False,
    ) -> None:
        self._database, self._make_analyzer, self._lsl = database, make_analyzer, lsl
        self.cameras = cameras
        self._feeds: dict[str, Feed] = {}
        self._opening = threading.Lock()
        self.listeners: dict[Listener, str | None] = {}  # Each hears one station, or all.

    def recover(self) -> list[str]:
        """Take up or close the sessions that were left running. Say what became of each."""
        notes, sessions = [], Sessions(self._database)
        for number, saved in sessions.running().items():
            try:
                if saved and self._resume(number, Saved.model_validate(saved)):
                    notes.append(f"Session {number} goes on when its camera is back.")
                else:
                    conclude(sessions, number, end_s=None)
                    notes.append(f"Session {number} was interrupted; its report is in the record.")
            except MienaError as error:
                notes.append(f"Session {number} was interrupted, and stays as it is. {error}")
        return notes

    def open(self, patient: Patient, name: str, camera: int | None) -> str:
        """`camera` counts from 1 among the server's; None means that frames are sent to it."""
        if camera is not None and not 0 < camera <= len(self.cameras):
            raise UsageError(f"There is no camera {camera}. Give it to miena serve with --camera.")
        source = None if camera is None else self.cameras[camera - 1]
        with self._opening:
            feeds = self.feeds
            if key := self.station_of(patient.id):
                return key
            if len(feeds) >= MAX_STATIONS:
                raise UsageError(f"{MAX_STATIONS} stations are open, which is the limit. Stop one.")
            if source is not None and any(feed.camera == source for feed in feeds.values()):
                raise UsageError(f"Camera {camera} is in use. Stop its station first.")
            key = secrets.token_hex(4)
            publish = self._publisher(key)
            station = self._station(patient, name or "Live session", key, source, publish)
            self._feeds = feeds | {key: Feed(station, source, publish)}
        return key

    @property
    def feeds(self) -> dict[str, Feed]:
        return {key: feed for key, feed in self._feeds.items() if feed.open}

    def feed(self, key: str) -> Feed:
        if (feed := self._feeds.get(key)) and feed.open:
            return feed
        raise NotFoundError("This station has stopped. Its session is on the patient's page.")

    def station_of(self, patient_id: str) -> str | None:
        return next((k for k, f in self.feeds.items() if f.station.patient.id == patient_id), None)

    def status(self, key: str) -> Event:
        return _status(self.feed(key))

    def statuses(self) -> list[Event]:
        """Unanswered pain first, then other alerts, then stations that cannot see or save."""
        feeds = self.feeds

        def urgency(status: Event) -> tuple[bool, ...]:
            kinds = [alert["kind"] for alert in status["alerts"]]
            return "pain" in kinds, bool(kinds), feeds[status["station"]].station.is_failing

        return sorted(map(_status, feeds.values()), key=urgency, reverse=True)

    def close(self) -> None:
        """Running sessions stay in the record, for the next start to take up."""
        for feed in self.feeds.values():
            feed.close()

    def _resume(self, number: int, saved: Saved) -> bool:
        """Not after a long or unknown time, nor with another camera or model."""
        sources = {_digest(source): source for source in (None, *self.cameras)}
        outage_s = saved.compute_outage_s()
        if outage_s is None or outage_s > ABANDONED_AFTER_S or saved.camera not in sources:
            return False
        about, source = Sessions(self._database).get(number), sources[saved.camera]
        patient = Patients(self._database).get(about["patient"])
        publish = self._publisher(saved.key)
        station = self._station(patient, about["source"], saved.key, source, publish)
        if resumed := station.resume(number, saved, outage_s):
            self._feeds[saved.key] = Feed(station, source, publish)
        return resumed

    def _station(
        self, patient: Patient, name: str, key: str, source: int | str | None, publish: Listener
    ) -> Station:
        analyzer = self._make_analyzer(patient.affected_side)
        saved = Saved(key=key, camera=_digest(source))
        return Station(name, patient, analyzer, self._database, saved, publish)

    def _publisher(self, key: str) -> Listener:
        outlet = Outlet(f"miena-{key}") if self._lsl else None

        def publish(event: Event) -> None:
            event = event | {"station": key}
            for listener, wanted in self.listeners.copy().items():
                if wanted in (None, key):
                    listener(event)
            if outlet:
                outlet.send(event)

        return publish


def _status(feed: Feed) -> Event:
    more = {"station": feed.station.saved.key, "own_camera": feed.camera is not None}
    return feed.station.status() | more


def _digest(source: int | str | None) -> str | None:
    """Tells a camera again, though its address may hold a password."""
    return None if source is None else hashlib.sha256(str(source).encode()).hexdigest()[:6]
