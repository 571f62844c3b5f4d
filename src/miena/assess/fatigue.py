"""Signs of fatigue: PERCLOS, long closures, yawns and a dropping head."""

import math

from miena.assess.rules import BLINK_S, HEAD_DROP_S, SIGN_BREAK_S, YAWN_WINDOW_S
from miena.assess.settings import Settings
from miena.assess.summary import Alert
from miena.assess.window import Window

SIGNS = ("long_closures", "yawns", "head_drops")


class Fatigue:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._closure = Window(settings.perclos_window_s)
        self._needed_s = dict(
            zip(SIGNS, (settings.long_closure_s, settings.yawn_s, HEAD_DROP_S), strict=True)
        )
        self._runs: dict[str, list[float]] = {}  # sign -> [began, last shown]
        self._shut_from_s = self._shut_until_s = self._shut_s = 0.0
        self.closures: dict[float, float] = {}  # Other than blinks: first frame's time -> last's.
        self._alerted_s = -math.inf
        self.signs: dict[str, list[float]] = {sign: [] for sign in SIGNS}  # When each began.

    @property
    def perclos(self) -> float:
        """Over the recent window."""
        return self._closure.share

    def update(
        self, time_s: float, step_s: float, closed: bool, yawning: bool, bowed: bool
    ) -> Alert | None:
        """Take a readable face. A bowed head with open eyes is only a look at the task."""
        self._closure.add(time_s, step_s, self._beyond_a_blink(time_s, step_s, closed))
        showing = zip(SIGNS, (closed and not yawning, yawning, closed and bowed), strict=True)
        fresh = [sign for sign, shows in showing if shows and self._lasted(sign, time_s, step_s)]
        if time_s - self._alerted_s < self._settings.fatigue_quiet_s:
            return None
        if alert := self._alert(fresh, time_s):
            self._alerted_s = time_s
        return alert

    def _beyond_a_blink(self, time_s: float, step_s: float, closed: bool) -> float:
        """The seconds of closure that this frame adds: all so far, once they outlast a blink."""
        if not closed or time_s - step_s > self._shut_until_s + SIGN_BREAK_S:
            self._shut_s = 0
        if not closed:
            return 0
        self._shut_from_s = self._shut_from_s if self._shut_s else time_s
        was_long, self._shut_until_s = self._shut_s >= BLINK_S - 1e-3, time_s
        self._shut_s += max(step_s, 1e-6)
        if self._shut_s < BLINK_S - 1e-3:
            return 0
        self.closures[self._shut_from_s] = time_s
        return step_s if was_long else self._shut_s

    def _lasted(self, sign: str, time_s: float, step_s: float) -> bool:
        """True once for each run of a sign, when it has lasted long enough."""
        run = self._runs.get(sign)
        if run is None or time_s - step_s - run[1] > SIGN_BREAK_S:
            run = self._runs[sign] = [time_s, time_s]
        run[1] = time_s
        if time_s - run[0] < self._needed_s[sign] - 1e-6 or run[0] in self.signs[sign][-1:]:
            return False
        self.signs[sign].append(run[0])
        return True

    def _alert(self, fresh: list[str], time_s: float) -> Alert | None:
        settings, closure = self._settings, self._closure
        if "head_drops" in fresh:
            return Alert.of("head_drop", time_s, self.signs["head_drops"][-1])
        if "long_closures" in fresh:
            began_s = self.signs["long_closures"][-1]
            return Alert.of("long_closure", time_s, began_s, seconds=settings.long_closure_s)
        if "yawns" in fresh:
            yawns = [at_s for at_s in self.signs["yawns"] if time_s - at_s <= YAWN_WINDOW_S]
            if len(yawns) >= settings.yawns:
                return Alert.of("yawns", time_s, yawns[-1], count=len(yawns))
        seconds = closure.readable_s
        if seconds >= settings.perclos_window_s / 2 and closure.share >= settings.perclos_share:
            onset_s = max(0, time_s - seconds)
            return Alert.of("perclos", time_s, onset_s, share=closure.share, seconds=seconds)
        return None
