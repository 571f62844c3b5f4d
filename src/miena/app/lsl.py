"""Sends events as Lab Streaming Layer streams, to line them up with EMG or a robot's log."""

import json
import math
import socket
import uuid

from miena.app.events import Event
from miena.assess.pain_level import PAIN_LEVELS
from miena.errors import UsageError
from miena.expression.labels import STATES

# Fields of a reading. One without a value is NaN, and a category is its index.
CHANNELS = (
    *("pain_index", "eyes_closed", "state"),
    *("pain_probability", "in_pain", "pain_s", "captured_s", "pain_level"),
)


def check_lsl() -> None:
    try:
        import pylsl  # noqa: F401
    except (ImportError, RuntimeError) as error:
        raise UsageError(
            '--lsl needs the lsl extra. In miena\'s folder, run: pip install ".[lsl]"'
        ) from error


class Outlet:
    """Two streams: `NAME` with a sample for each frame, and `NAME-alerts` with JSON markers."""

    def __init__(self, name: str) -> None:
        import pylsl

        self._clock = pylsl.local_clock
        # A recorder takes any stream with the same ID for this one come back.
        source = uuid.uuid5(uuid.NAMESPACE_DNS, f"{name}.{uuid.getnode()}.{socket.gethostname()}")
        about = pylsl.StreamInfo(
            name, "Face", len(CHANNELS), pylsl.IRREGULAR_RATE, "double64", str(source)
        )
        about.set_channel_labels(list(CHANNELS))
        markers = pylsl.StreamInfo(
            f"{name}-alerts", "Markers", 1, pylsl.IRREGULAR_RATE, "string", f"{source}-alerts"
        )
        self._readings, self._alerts = pylsl.StreamOutlet(about), pylsl.StreamOutlet(markers)

    def send(self, event: Event) -> None:
        stamp = self._clock() - event.get("latency_ms", 0) / 1000
        if event["type"] == "alert":
            self._alerts.push_sample([json.dumps(event)], stamp)
        elif event["type"] == "reading":
            fields = event | {
                "state": event["state"] and STATES.index(event["state"]),
                "pain_level": event["pain_level"] and PAIN_LEVELS.index(event["pain_level"]),
            }
            sample = [math.nan if fields[name] is None else fields[name] for name in CHANNELS]
            self._readings.push_sample([float(value) for value in sample], stamp)
