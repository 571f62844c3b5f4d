"""Keeps the slow half of an assessment, for the session that is being corrected."""

from typing import NamedTuple

from miena.assess.replay import Replay, heeded, replay
from miena.assess.settings import Settings
from miena.evidence.annotations import Annotations
from miena.evidence.observations import Observations
from miena.record.sessions import Row, Sessions


class Replayed(NamedTuple):
    observations: Observations
    settings: Settings
    replay: Replay


class LastReplay:
    """It holds for one version of a session, since another process may renew the evidence."""

    def __init__(self, sessions: Sessions) -> None:
        self._sessions = sessions
        self._of: tuple[str, int, Annotations] | None = None
        self._kept: Replayed | None = None

    def of(self, row: Row, said: Annotations) -> Replayed:
        wanted = row["key"], row["version"], heeded(said)
        if not self._kept or wanted != self._of:
            self._kept = None  # So that two are never in memory.
            observations, _, settings = self._sessions.evidence(row["id"])
            self._kept = Replayed(observations, settings, replay(observations, said, settings))
            self._of = wanted
        return self._kept

    def carry_over(self, row: Row, said: Annotations) -> None:
        """The version after this one has the same evidence."""
        self._of = row["key"], row["version"] + 1, heeded(said)
