"""Joins tracks into people: surely where they look alike, and with doubt where they may."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from miena.assess import rules
from miena.assess.census import Track


@dataclass(slots=True, eq=False)
class Run:
    """Tracks that are surely one person's."""

    tracks: list[Track]
    beside: set[int]  # The tracks that were in view with them.
    glimpsed: set[int]  # Those that were only for a moment.
    distances: dict[int, tuple[float, float]] = field(default_factory=dict)  # Sum and weight.

    @property
    def numbers(self) -> set[int]:
        return {track.number for track in self.tracks}

    @property
    def seen_s(self) -> float:
        return sum(track.seen_s for track in self.tracks)

    @property
    def plain_s(self) -> float:
        return sum(track.plain_s for track in self.tracks)

    def distance(self, other: Run) -> float | None:
        """The mean over their pairs of tracks, in which long tracks count most."""
        fewer, more = sorted((self, other), key=lambda run: len(run.tracks))
        known = [more.distances[n] for n in fewer.numbers if n in more.distances]
        return sum(s for s, _ in known) / sum(w for _, w in known) if known else None

    def note(self, track: int, total: float, weight: float) -> None:
        old_total, old_weight = self.distances.get(track, (0, 0))
        self.distances[track] = old_total + total, old_weight + weight

    def joined(self, others: Iterable[Run]) -> Run:
        for other in others:
            self.tracks += other.tracks
            self.beside |= other.beside
            self.glimpsed |= other.glimpsed
            for track, sums in other.distances.items():
                self.note(track, *sums)
        return self


def runs_of(tracks: Mapping[int, Track], distances: Mapping[tuple[int, int], float]) -> list[Run]:
    """The closest pairs are joined first, unless the rest of their runs speak against it."""
    runs = {number: Run([track], set(), set()) for number, track in tracks.items()}
    in_view: list[Track] = []
    for track in sorted(tracks.values(), key=lambda track: track.first_s):
        in_view = [other for other in in_view if other.last_s >= track.first_s >= 0]
        for other in in_view:
            brief = min(track.last_s, other.last_s) - track.first_s < rules.OVERLAP_S
            for one, two in (track, other), (other, track):
                run = runs[one.number]
                (run.glimpsed if brief else run.beside).add(two.number)
        in_view.append(track)

    pairs = sorted((d, a, b) for (a, b), d in distances.items() if a in runs and b in runs)
    for distance, a, b in pairs:
        weight = min(tracks[a].seen_s, tracks[b].seen_s)
        runs[a].note(b, distance * weight, weight)
        runs[b].note(a, distance * weight, weight)
    for distance, a, b in pairs:
        if distance > rules.SAME_LOOK:
            break
        if runs[a] is runs[b]:
            continue
        fewer, more = sorted((runs[a], runs[b]), key=lambda run: len(run.tracks))
        alike = (more.distance(fewer) or 0) <= rules.OTHER_LOOK
        if alike and more.beside.isdisjoint(fewer.numbers):
            runs |= dict.fromkeys(fewer.numbers, more.joined([fewer]))
    return list(dict.fromkeys(runs.values()))


def people_of(runs: Sequence[Run], live: bool, known: Run | None = None) -> list[list[Run]]:
    """Each person's own run, and then the runs that may be theirs. `known` is a person for sure."""
    people = [[known]] if known else []
    taken = {known: known.beside | known.glimpsed} if known else {}
    follows = _continuations([t for run in (*runs, *taken) for t in run.tracks])
    longest_s = max((run.plain_s for run in runs), default=0)
    enough_s = rules.GLIMPSE_S if live else min(rules.KNOWN_S, rules.KNOWN_SHARE * longest_s)

    def order(run: Run) -> tuple[bool, float]:
        if run.plain_s >= enough_s:
            return False, min(run.numbers)
        return True, -run.seen_s

    for run in sorted(runs, key=order):
        numbers = run.numbers
        before = {follows[number] for number in numbers if number in follows}
        after = {later for later, earlier in follows.items() if earlier in numbers}
        claims = []
        for place, person in enumerate(people):
            if taken[person[0]].isdisjoint(numbers):
                theirs = {track.number for each in person for track in each.tracks}
                came, went = bool(before & theirs), bool(after & theirs)
                excess = _excess(run, person[0], came or went, live)
                if excess < 0:
                    claims.append((round(excess, 2), not came, place))
        if not claims:
            people.append([])
        own = people[min(claims)[-1] if claims else -1]
        own.append(run)
        taken.setdefault(own[0], set()).update(run.beside, run.glimpsed)
    return people


def _excess(run: Run, person: Run, continues: bool, live: bool) -> float:
    """Under 0 while the run may be this person's, and the lower the likelier."""
    distance = run.distance(person)
    if distance is not None and continues and not live and run.plain_s < rules.GLIMPSE_S:
        distance = min(distance, rules.UNKNOWN_LOOK)  # A glimpse, perhaps of half a face.
    if distance is None:
        sides = [each.tracks[0].last_spot.side for each in (run, person)]
        if not continues and max(sides) > rules.OTHER_SIZE * min(sides):
            return math.inf
        distance = rules.UNKNOWN_LOOK
    return distance - (rules.OTHER_LOOK_IN_PLACE if continues else rules.OTHER_LOOK)


def _continuations(tracks: Sequence[Track]) -> dict[int, int]:
    """For each track, the one that left where it came, if nobody came there in between."""
    events = [(track.first_s, False, track) for track in tracks]
    events += ((track.last_s, True, track) for track in tracks)
    follows: dict[int, int] = {}
    left: list[Track] = []
    for _, leaves, track in sorted(events, key=lambda event: (*event[:2], event[2].number)):
        if leaves:
            left = [*left[-rules.PLACES_KEPT :], track]
        elif near := [t for t in left if t.last_spot.sides_from(track.first_spot) < rules.IN_PLACE]:
            left = [other for other in left if other not in near]
            follows[track.number] = near[-1].number
    return follows
