"""Detects pain over time: episodes, winces and held discomfort."""

from collections import deque
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from miena.assess import rules
from miena.assess.pain_level import PAIN, get_min_class_score
from miena.assess.settings import Settings
from miena.assess.smoothing import Smoother
from miena.assess.states import UNREAD
from miena.assess.summary import Alert
from miena.evidence.observations import Model, Rows
from miena.expression.labels import PAINFUL
from miena.intervals import Interval

_CONTEXT_S = 3.0  # Longer than a state's hold time and the release of pain together.


class WinceDetector:
    """Detects pain that is too short for an episode. A series of winces raises an alert."""

    def __init__(self) -> None:
        self._ended: list[Interval] = []
        self._series_onsets_s: list[float] = []  # Since the last alert of the series.
        self._alert_time_s: float | None = None
        self._first_s = self._last_s = self._duration_s = 0.0
        self._is_distinct = False

    @property
    def intervals(self) -> list[Interval]:
        """The first and last frame time of each wince, including one that has not ended."""
        return [*self._ended, (self._first_s, self._last_s)] if self._is_wince() else self._ended

    def add_frame(
        self, time_s: float, step_s: float, is_painful: bool, is_distinct: bool, in_episode: bool
    ) -> float | None:
        """Return the onset of the series if an alert is due. A wince needs one distinct frame."""
        onset_s = None
        if self._duration_s and time_s - step_s * is_painful > self._last_s + rules.WINCE_BREAK_S:
            onset_s = self._end_wince() if self._is_wince() else None
            self._duration_s, self._is_distinct = 0.0, False
        if in_episode:
            self._duration_s, self._is_distinct = 0.0, False
        elif is_painful:
            self._first_s = self._first_s if self._duration_s else time_s
            self._last_s = time_s
            self._is_distinct |= is_distinct
            self._duration_s += max(step_s, 1e-3)
        return onset_s

    def _is_wince(self) -> bool:
        return self._duration_s >= rules.WINCE_S and self._is_distinct

    def _end_wince(self) -> float | None:
        if self._ended and self._first_s - self._ended[-1][1] > rules.WINCE_SERIES_S:
            self._series_onsets_s, self._alert_time_s = [], None
        self._ended.append((self._first_s, self._last_s))
        is_new_series = self._alert_time_s is None
        if self._alert_time_s is None or self._first_s - self._alert_time_s >= rules.WINCE_QUIET_S:
            self._series_onsets_s.append(self._first_s)
        if len(self._series_onsets_s) < (rules.WINCES if is_new_series else 1):
            return None
        onset_s = self._series_onsets_s[0]
        self._series_onsets_s, self._alert_time_s = [], self._first_s
        return onset_s


class PainDetector:
    """Debounces one person's states, and appends the pain alerts to `alerts`."""

    def __init__(self, settings: Settings, model: Model, max_step_s: float) -> None:
        self._settings, self._points = settings, model.points
        self._min_class_score = get_min_class_score(model, settings)
        self.debouncer = Smoother(settings.pain_hold_s, max_step_s)
        self.winces = WinceDetector()
        self.alerts: list[Alert] = []

    def process_frames(self, rows: Rows, states: NDArray[np.integer]) -> Iterator[int]:
        """Yield the debounced state for each of `rows`, whose per-frame states are `states`."""
        debouncer, winces, steps_s = self.debouncer, self.winces, rows["step_s"]
        has_high_index = rows["index_score"] >= self._settings.pain_index
        has_class = rows["class_score"] >= self._min_class_score
        is_distinct = has_high_index | (has_class & (rows["class_score"] >= self._points.wince))
        is_faint = (states == PAINFUL) & ~has_high_index & ~has_class
        hold_steps_s = np.where(is_faint, rules.SUSTAINED_TIME_WEIGHT * steps_s, steps_s)
        columns = rows["time_s"], states, steps_s, hold_steps_s, is_distinct
        for time_s, frame_state, step_s, hold_step_s, distinct in zip(
            *(column.tolist() for column in columns), strict=True
        ):
            state = UNREAD
            if frame_state != UNREAD:
                has_begun = debouncer.push(time_s, frame_state, hold_step_s)
                state = debouncer.state
                if has_begun and state == PAINFUL:
                    self.alerts.append(Alert.of("episode", time_s, debouncer.since_s))
            is_painful, in_episode = frame_state == PAINFUL, state == PAINFUL
            onset_s = winces.add_frame(time_s, step_s, is_painful, distinct, in_episode)
            if onset_s is not None:
                self.alerts.append(Alert.of("winces", time_s, onset_s))
            yield state

    def debounce_states(self, rows: Rows, states: NDArray[np.integer]) -> NDArray[np.int64]:
        """Process all of `rows`, and return their states, each dated back to its onset."""
        deque(self.process_frames(rows, states), maxlen=0)
        return self.debouncer.at(rows["time_s"])


class DiscomfortDetector:
    """Detects runs of frames at or above the discomfort level that last for `hold_s`."""

    def __init__(self, hold_s: float) -> None:
        self.hold_s = hold_s
        self._first_s = self._last_s = self._last_calm_s = -np.inf
        self.intervals: dict[float, float] = {}  # First frame time -> last frame time.

    def add_frame(self, time_s: float, is_raised: bool) -> bool:
        """Return whether discomfort is in progress at `time_s`."""
        is_held = self._first_s in self.intervals
        max_break_s = rules.DISCOMFORT_RELEASE_S if is_held else rules.WINCE_BREAK_S
        if not is_raised:
            self._last_calm_s = time_s
            return is_held and time_s - self._last_s <= max_break_s
        has_relaxed = self._last_calm_s - self._last_s > max_break_s
        if has_relaxed or time_s - self._last_s > rules.DISCOMFORT_MAX_GAP_S:
            self._first_s = time_s
        self._last_s = time_s
        if time_s - self._first_s < self.hold_s - 1e-3:
            return False
        self.intervals[self._first_s] = time_s
        return True


def find_nearby_frames(
    times_s: NDArray[np.float64], is_painful: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """Return which frames lie near enough to a painful one to affect its episode."""
    painful_s = times_s[is_painful]
    return painful_s.searchsorted(times_s - _CONTEXT_S) < painful_s.searchsorted(
        times_s + _CONTEXT_S
    )


def find_pain_ignoring_quality(rows: Rows, detector: PainDetector) -> list[Interval]:
    """Return the episodes and winces around the unreadable painful frames of one person's `rows`.

    `detector` is unused so far. It reads these frames as if they were readable.
    """
    is_hidden = (rows["frame_level"] == PAIN) & (rows["frame_state"] == UNREAD)
    rows = rows[find_nearby_frames(rows["time_s"], is_hidden)]
    states = detector.debounce_states(rows, rows["unmasked_state"])
    painful_s = rows["time_s"][(states == PAINFUL) & (rows["frame_level"] == PAIN)]
    runs = np.split(painful_s, np.flatnonzero(np.diff(painful_s) > rules.RELEASE_S) + 1)
    return [(float(run[0]), float(run[-1])) for run in runs if len(run)] + detector.winces.intervals
