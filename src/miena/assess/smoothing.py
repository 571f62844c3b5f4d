"""Turns flickering frame states into held ones, in seconds, whatever the frame rate.

A state takes over once it has shown for its hold time. The change is then dated back to the frame
in which it first showed, so the wait delays an alert but never an episode.
"""

import numpy as np
from numpy.typing import NDArray

from miena.assess.rules import HOLD_S, RELEASE_S
from miena.assess.states import UNREAD
from miena.expression.labels import NEUTRAL, PAINFUL, STATES, SURPRISED, TIRED

_NEEDS_TIME = (PAINFUL, TIRED, SURPRISED)  # What a glimpse cannot tell from a blink or a word.


class Smoother:
    def __init__(self, pain_hold_s: float, longest_step_s: float) -> None:
        self._holds = [HOLD_S.get(state, pain_hold_s) for state in STATES]
        self._longest_gap_s = longest_step_s
        self._starts: list[float] = []
        self._states: list[int] = []
        self._settled = False  # Until a state has been held, the last of `_states` is a guess.
        self._rivals: dict[int, list[float]] = {}  # state -> [first shown at, seconds shown]
        self._last: tuple[float, int] | None = None

    @property
    def state(self) -> int:
        return self._states[-1]

    @property
    def since_s(self) -> float:
        return self._starts[-1]

    def at(self, times_s: NDArray[np.float64]) -> NDArray[np.int64]:
        """The states of readable frames, as far as they are known by now."""
        return np.array([UNREAD, *self._states])[np.searchsorted(self._starts, times_s, "right")]

    def push(self, time_s: float, state: int, step_s: float) -> bool:
        """Take a readable frame, `step_s` after the frame before it. True if a state begins."""
        if self._last is None or time_s - self._last[0] > self._longest_gap_s + 1e-3:
            self._change(time_s, UNREAD)
            self._settled, self._last = False, (time_s, UNREAD)
        # Time counts between frames that agree, so that one frame is never enough.
        shown_s = (
            step_s if state == self._last[1] else min(step_s, 0.04) * (self._last[1] != UNREAD)
        )
        self._last = (time_s, state)
        if self._settled and state == self.state:
            if self._rivals:
                for rival in self._rivals.values():
                    rival[1] -= step_s
                self._rivals = {name: rival for name, rival in self._rivals.items() if rival[1] > 0}
            return False

        rival = self._rivals.setdefault(state, [time_s, 0.0])
        rival[1] += shown_s
        easing = self._settled and self.state == PAINFUL
        if rival[1] < self._holds[state] - 1e-6 or (easing and self._eased_s < RELEASE_S - 1e-6):
            if not self._settled:
                guesses = (name for name in self._rivals if name not in _NEEDS_TIME)
                self._states[-1] = max(
                    guesses, key=lambda name: self._rivals[name][1], default=UNREAD
                )
            return False
        if not self._settled and self._rivals.get(NEUTRAL, rival)[0] < rival[0]:
            self._states[-1] = NEUTRAL  # A calm opening stays calm, though too short to be held.
        if self._settled or (self.state not in (UNREAD, state) and rival[0] - self.since_s > 0.2):
            self._change(rival[0], state)
        else:
            self._states[-1], self._rivals = state, {}
        self._settled = True
        return True

    @property
    def _eased_s(self) -> float:
        """Other states end pain together: a face that talks keeps to none of them."""
        return sum(shown_s for _, shown_s in self._rivals.values())

    def _change(self, time_s: float, state: int) -> None:
        self._starts.append(time_s)
        self._states.append(state)
        self._rivals = {}
