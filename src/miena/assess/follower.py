"""Follows one person through time: held state, winces, fatigue, mood and their alerts."""

import numpy as np
from numpy.typing import NDArray

from miena.assess.fatigue import Fatigue
from miena.assess.pain_events import DiscomfortDetector, PainDetector
from miena.assess.pain_level import CALM, DISCOMFORT, PAIN, UNOBSERVED
from miena.assess.rest import CalmRest
from miena.assess.rules import MAX_SAMPLE_INTERVAL_S
from miena.assess.settings import Settings
from miena.assess.states import LOW_MOOD, SCALE, UNREAD, among
from miena.assess.summary import Alert
from miena.assess.window import Window
from miena.evidence.observations import PROBLEM, Model, Rows
from miena.expression.labels import AU26, PAINFUL, TIRED
from miena.intervals import Interval

_LOW_MOOD = LOW_MOOD.tolist()
_LOW_WITHOUT_REST = among("sad", "tired").tolist()  # Lines alone can look angry.


class Follower:
    def __init__(self, settings: Settings, model: Model, longest_step_s: float) -> None:
        self._settings, self._points = settings, model.points
        self._mood = Window(settings.low_mood_window_s)
        self._mood_alerted = False
        self._low_since_s = 0.0
        self.calm = CalmRest(settings.rest_s, model.points)
        self.pain = PainDetector(settings, model, longest_step_s)
        self.discomfort = DiscomfortDetector(settings.discomfort_hold_s)
        self.fatigue = Fatigue(settings)
        self.alerts = self.pain.alerts  # Of every kind, in time order.
        self.unreadable_pain: list[Interval] = []  # Known only once the recording has ended.

    def follow(self, rows: Rows, bowed_deg: NDArray[np.float32], rested: NDArray[np.bool_]) -> None:
        """Set the held state and pain level of `rows`, the person's next faces.

        `rested` says which were compared with a baseline.
        """
        gaping = rows["units"][:, AU26] >= self._points.slight * SCALE
        bowed = bowed_deg >= self._settings.head_drop_deg
        names = ("time_s", "frame_state", "frame_level", "eyes_closed", "step_s")
        columns = (*(rows[name] for name in names), gaping, bowed, rested)
        states, levels = [], []
        for state, time_s, shown, frame_level, closed, step_s, gapes, bows, has_rest in zip(
            self.pain.process_frames(rows, rows["frame_state"]),
            *(column.tolist() for column in columns),
            strict=True,
        ):
            if shown != UNREAD:
                yawning = gapes and shown == TIRED
                if tiring := self.fatigue.update(time_s, step_s, closed, yawning, bows):
                    self.alerts.append(tiring)
                low_moods = _LOW_MOOD if has_rest else _LOW_WITHOUT_REST
                if self._mood_has_sunk(low_moods[state], time_s, step_s):
                    mood = {"share": self._mood.share, "seconds": self._mood.readable_s}
                    self.alerts.append(Alert.of("low_mood", time_s, self._low_since_s, **mood))
            level = DISCOMFORT if self.discomfort.add_frame(time_s, frame_level > CALM) else CALM
            if state == PAINFUL:
                level = PAIN
            elif state == UNREAD or (level == CALM and step_s > MAX_SAMPLE_INTERVAL_S + 1e-3):
                level = UNOBSERVED
            states.append(state)
            levels.append(level)
        hold(rows, np.array(states))
        rows["pain_level"] = levels
        is_invalid = rows["repeated"] | rows["unsure"]
        rows["pain_level"][is_invalid & (rows["pain_level"] == CALM)] = UNOBSERVED

    def _mood_has_sunk(self, low: bool, time_s: float, step_s: float) -> bool:
        settings, mood = self._settings, self._mood
        if low and mood.marked_s < 1e-6:
            self._low_since_s = self.pain.debouncer.since_s
        mood.add(time_s, step_s, step_s * low)
        if self._mood_alerted:  # No second alert until the mood has clearly lifted.
            self._mood_alerted = mood.share >= settings.low_mood_share / 2
            return False
        self._mood_alerted = (
            low and mood.marked_s >= settings.low_mood_s and mood.share >= settings.low_mood_share
        )
        return self._mood_alerted


def hold(rows: Rows, states: NDArray[np.integer]) -> None:
    """Give the readable faces these held states. One without any was seen too briefly."""
    readable = rows["frame_state"] != UNREAD
    rows["state"] = np.where(readable, states, UNREAD)
    rows["problem"] = np.where(readable, (states == UNREAD) * PROBLEM["brief"], rows["problem"])
