"""Gives each sign of pain to its exercise, and finds the highest intensity that was tolerated."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from miena.assess.rules import AFTERMATH_S, HANDOVER_S, SPILL_S
from miena.assess.summary import Intensity, Level, Reason
from miena.assess.verdict import HINTS, PAIN, SETTLED_BY_RATING, Bout, remove_zero_ratings
from miena.evidence.annotations import Exercise, Rating
from miena.intervals import Interval
from miena.tables.intensity import rank_of, ranked

type Key = tuple[str, Intensity]


class Timetable:
    """The bouts of a session. Names differ by more than case, and intensities by size."""

    def __init__(self, exercises: Sequence[Exercise], duration_s: float) -> None:
        exercises = [
            each for each in exercises if each.end_s is not None or each.start_s < duration_s
        ]
        self._spans = [(e.start_s, duration_s if e.end_s is None else e.end_s) for e in exercises]
        self._starts_s = [each.start_s for each in exercises]
        names: dict[str, str] = {}
        sizes: dict[tuple[str, float], Intensity] = {}
        self._keys: list[Key] = []
        self.levels: defaultdict[Key, list[Bout]] = defaultdict(list)
        next_starts_s = [*self._starts_s[1:], duration_s]
        for each, (start_s, end_s), next_start_s in zip(
            exercises, self._spans, next_starts_s, strict=False
        ):
            name, intensity = (
                names.setdefault(each.exercise.casefold(), each.exercise),
                each.intensity,
            )
            known = sizes.setdefault((name, rank_of(intensity)), intensity)
            if None not in (known, intensity) and ranked({known, intensity}):
                intensity = known
            self._keys.append((name, intensity))
            window_end_s = max(end_s, min(end_s + AFTERMATH_S, next_start_s, duration_s))
            self.levels[name, intensity].append(Bout(start_s, end_s, window_end_s))

    def remove_settled_discomfort(
        self, reasons: Iterable[Reason], ratings: Iterable[Rating]
    ) -> list[Reason]:
        """Return `reasons` without the discomfort that a later rating of 0 in its bout settles.

        A bout's ratings are those until the next bout starts. Discomfort is split at bout starts.
        """
        last_zero_s: dict[int, float] = {}
        for rating in ratings:
            if not rating.rating:
                index = bisect_right(self._starts_s, rating.time_s)
                last_zero_s[index] = max(rating.time_s, last_zero_s.get(index, 0))
        remaining = []
        for reason in reasons:
            if reason.code not in SETTLED_BY_RATING:
                remaining.append(reason)
                continue
            first_index = bisect_right(self._starts_s, reason.start_s)
            last_index = max(first_index, bisect_left(self._starts_s, reason.end_s - SPILL_S))
            edges_s = [reason.start_s, *self._starts_s[first_index:last_index], reason.end_s]
            for index, (start_s, end_s) in enumerate(pairwise(edges_s), first_index):
                if last_zero_s.get(index, -math.inf) < start_s:
                    remaining.append(reason.model_copy(update={"start_s": start_s, "end_s": end_s}))
        return remaining

    def label(self, time_s: float, lingers: bool = False) -> dict[str, object]:
        """The exercise at a time. What `lingers` also belongs to a bout that has just ended."""
        place = self._owner(time_s, AFTERMATH_S if lingers else 0)
        return (
            {}
            if place is None
            else dict(zip(("exercise", "intensity"), self._keys[place], strict=True))
        )

    def share_out(
        self, reasons: Iterable[Reason], marked: Sequence[Interval]
    ) -> dict[Key, list[Reason]]:
        shares = defaultdict(list)
        for reason in reasons:
            for index, share in self._shares(reason, marked):
                shares[self._keys[index]].append(share)
        return shares

    def _shares(self, reason: Reason, marked: Sequence[Interval]) -> Iterator[tuple[int, Reason]]:
        start_s, end_s = reason.start_s, reason.end_s
        own_pain = reason.code in (*PAIN, "wince", "unreadable_pain")
        # A patient is asked when the exercise is over, however long that takes.
        lingers_s = float("inf") if reason.code == "own_rating" else AFTERMATH_S
        if (index := self._owner(start_s, lingers_s * (reason.code != "damaged"))) is not None:
            yield index, reason
            began_s = self._starts_s[index]
            follows = index > 0 and began_s - self._spans[index - 1][1] <= AFTERMATH_S
            if (
                follows
                and start_s - began_s < HANDOVER_S
                and (own_pain or reason.code == "other_person")
                and remove_zero_ratings([reason])
            ):
                yield index - 1, Reason(code="handover", start_s=start_s, end_s=start_s)
        for later in range(bisect_right(self._starts_s, start_s), len(self._spans)):
            began_s, ended_s = self._spans[later]
            if end_s - began_s <= SPILL_S * (own_pain or reason.code in SETTLED_BY_RATING):
                break
            end_in_bout_s = min(end_s, ended_s)
            is_marked = reason.code in ("added", "episode") and any(
                mark_start_s < end_in_bout_s and mark_end_s - began_s > SPILL_S
                for mark_start_s, mark_end_s in marked
            )  # The therapist's mark is pain in each bout that it covers.
            code = "added" if is_marked else "carried"
            carried = Reason(code=code, start_s=began_s, end_s=end_in_bout_s)
            yield later, carried if own_pain else reason

    def _owner(self, time_s: float, lingers_s: float) -> int | None:
        index = bisect_right(self._starts_s, time_s) - 1
        return index if index >= 0 and time_s < self._spans[index][1] + lingers_s else None


def tolerated(levels: Sequence[Level]) -> tuple[dict[str, Intensity], list[str]]:
    """By exercise, the highest pain-free intensity with no sign of pain at or below it.

    Also the exercises that hurt and have none. Intensities that cannot be ranked give none.
    """
    highest: dict[str, Intensity] = {}
    for name in dict.fromkeys(level.exercise for level in levels):
        own = {level.intensity: level for level in levels if level.exercise == name}
        hurt = {at for at, of in own.items() if any(r.code in PAIN + HINTS for r in of.reasons)}
        order = ranked(hurt | {at for at, of in own.items() if of.pain_free})
        highest[name] = None
        for intensity in order if order and None not in hurt else ():  # Unstated, it may be any.
            if intensity in hurt:
                break
            highest[name] = intensity
    hurting = dict.fromkeys(level.exercise for level in levels if level.verdict == "pain")
    return highest, [name for name in hurting if highest[name] is None]
