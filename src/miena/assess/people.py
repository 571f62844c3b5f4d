"""Numbers the people, and chooses the patient."""

import itertools
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from miena.assess import rules
from miena.assess.census import Census, Track
from miena.assess.joining import Run, people_of, runs_of
from miena.errors import UsageError
from miena.evidence.annotations import Annotations


@dataclass(frozen=True, slots=True)
class Cast:
    people: dict[int, int] = field(default_factory=dict)  # track -> person, from 1
    patient: int | None = None
    stated: bool = False  # Whether somebody said who the patient is.
    # The tracks that only may be their person's, each with a number by which to say that it is.
    unsure: dict[int, int] = field(default_factory=dict)
    rivals: tuple[int, ...] = ()  # Those who are nearly as likely to be the patient.
    pictures: frozenset[int] = frozenset()  # Those who never changed, while another did.
    static: frozenset[int] = frozenset()  # The pictures whose pixels rule out a motionless person.
    # Unless the patient is stated, the others who could be the patient, including the rivals.
    candidates: tuple[int, ...] = ()
    visitors: tuple[int, ...] = ()  # The candidates who came after the patient, and are no rivals.

    def get_certain_tracks(self, person: int | None) -> set[int]:
        tracks = {track for track, owner in self.people.items() if owner == person}
        return tracks - self.unsure.keys()


def cast_of(
    census: Census,
    said: Annotations,
    before: Cast | None = None,
    guessed_tracks: Sequence[int] = (),
) -> Cast:
    """Unless it was stated, the patient is whoever was most present.

    A session that is still running gives the cast from `before`. People then keep their numbers,
    and the patient is whoever came first. The person of `guessed_tracks` is preferred, but is not
    thereby stated.
    """
    live = before is not None
    every = {
        number: Track.unseen(number) for number in said.tracks or guessed_tracks
    } | census.tracks
    runs = runs_of(every, census.distances)
    people = people_of(runs, live)
    numbers = _numbers(people, before or Cast())
    numbered = [own[0] for own in people] if live else runs
    named = [run for run in numbered if numbers[run] in said.people]
    if runs and not live:
        _check_known(said.people, len(runs), len(people))
        _check_apart(named, every)
    named += (run for run in runs if run not in named and not run.numbers.isdisjoint(said.tracks))
    known = None
    if named:
        for own in people:
            # Someone who is named by a track keeps their number, whichever run that track is in.
            if not said.people and (first := next((run for run in own if run in named), None)):
                numbers[first], numbers[own[0]] = numbers[own[0]], numbers[first]
        known = Run([], set(), set()).joined(named)
        numbers[known] = min(numbers[run] for run in named)
        people = people_of([run for run in runs if run not in named], live, known)

    tracks = {numbers[own[0]]: [track for run in own for track in run.tracks] for own in people}
    moving = any(_changes(own) for own in tracks.values())
    pictures = frozenset(n for n, own in tracks.items() if moving and _is_picture(own))
    static = frozenset(person for person in pictures if _is_static(tracks[person]))
    real = {person: own for person, own in tracks.items() if person not in pictures}
    owners = {track.number: person for person, own in tracks.items() for track in own}
    stated = bool(said.people or said.tracks)
    if stated or not real:
        ranked = [numbers[known]] if known else []
    else:
        guesses = (
            owners[track] for track in guessed_tracks if owners.get(track, 0) not in (0, *static)
        )
        if guess := next(guesses, None):
            real[guess] = tracks[guess]
        ranked = _first(real, guess) if live else _most_present(real, guess)
    candidates, visitors = ranked[1:], list[int]()
    if ranked and not stated:
        others = {n: own for n, own in tracks.items() if n not in (*ranked, *static)}
        early, late = _find_other_candidates(others, tracks[ranked[0]])
        visitors = [] if live else late
        candidates += early + visitors
    return Cast(
        people=owners,
        patient=ranked[0] if ranked else None,
        stated=stated,
        unsure={n: numbers[run] for _, *unsure in people for run in unsure for n in run.numbers},
        rivals=tuple(ranked[1:]),
        pictures=pictures,
        static=static,
        candidates=tuple(candidates),
        visitors=tuple(visitors),
    )


def _find_other_candidates(
    others: Mapping[int, Sequence[Track]], patient_tracks: Sequence[Track]
) -> tuple[list[int], list[int]]:
    """Return the `others` who are long in view: those who came with the patient, and later ones.

    Size, motion and readability play no part, as a patient may be distant, motionless or masked.
    """
    min_seen_s = rules.CANDIDATE_TIME_FRACTION * sum(track.seen_s for track in patient_tracks)
    latest_s = max(0, min(track.first_s for track in patient_tracks)) + rules.TOGETHER_S
    early, late = list[int](), list[int]()
    for person, tracks in others.items():
        if sum(track.seen_s for track in tracks) >= min_seen_s:
            is_early = min(track.first_s for track in tracks) <= latest_s
            (early if is_early else late).append(person)
    return early, late


def _numbers(people: Sequence[Sequence[Run]], before: Cast) -> dict[Run, int]:
    """People in the order in which they could first be read, and after them the unsure runs."""

    def order(*runs: Run) -> tuple[float, int]:
        return min((track.readable_from_s, track.number) for run in runs for track in run.tracks)

    numbers: dict[Run, int] = {}
    for own in sorted(people, key=lambda own: -own[0].seen_s):
        sure = {n for run in own for n in run.numbers} & before.people.keys() - before.unsure.keys()
        had = {before.people[n] for n in sure}
        if had := had - set(numbers.values()):
            numbers[own[0]] = min(had)
    unused = itertools.count(max(before.people.values(), default=0) + 1)
    first = [own[0] for own in sorted(people, key=lambda own: order(*own))]
    unsure = sorted((run for own in people for run in own[1:]), key=order)
    return {run: numbers.get(run) or next(unused) for run in (*first, *unsure)}


def _most_present(people: dict[int, list[Track]], guess: int | None) -> list[int]:
    """Return that person, or `guess` unless far outstayed, and then any who come close."""
    presence = _presence(people)
    read = {n for n, own in people.items() if any(t.readable_from_s < math.inf for t in own)}

    def claim(person: int) -> float:
        alive = person in read and not _is_rigid(people[person])
        return presence[person] * (1 if alive else rules.HIDDEN_PRESENCE)

    ranked = sorted(people, key=lambda person: (-claim(person), person))
    if guess and rules.OUTSTAYS * presence[guess] >= presence[ranked[0]]:
        ranked.insert(0, ranked.pop(ranked.index(guess)))
    close = [n for n in ranked if presence[n] >= rules.CLOSE_PRESENCE * presence[ranked[0]]]
    return close if read.intersection(close) else close[:1]


def _first(people: dict[int, list[Track]], guess: int | None) -> list[int]:
    """Return `guess`, or the largest of those who were readable first, and then the rivals."""
    arrivals = {
        person: min(own, key=lambda track: (track.readable_from_s, track.number))
        for person, own in people.items()
    }
    latest_s = min(track.readable_from_s for track in arrivals.values()) + rules.TOGETHER_S
    early = [person for person, track in arrivals.items() if track.readable_from_s <= latest_s]
    patient = guess or max(early, key=lambda person: (arrivals[person].first_spot.side, -person))
    presence, others = _presence(people), sorted(people.keys() - {patient})
    if not _changes(people[patient]):  # It may yet prove to be a picture.
        return [patient, *others]
    rivals = [
        person
        for person in others
        if presence[person]
        >= presence[patient] * (rules.CLOSE_PRESENCE if person in early else rules.OUTSTAYS)
    ]
    return [patient, *rivals]


def _presence(people: dict[int, list[Track]]) -> dict[int, float]:
    return {person: sum(track.presence for track in own) for person, own in people.items()}


def _changes(tracks: Sequence[Track]) -> bool:
    states = sum((track.states for track in tracks), Counter[int]())
    moves, samples = sum(t.moves for t in tracks), sum(t.samples for t in tracks)
    if sum(count > 1 for count in states.values()) > 1:
        return True
    return moves >= max(rules.LEAST_MOVES, rules.MOVING_SHARE * samples)


def _is_picture(tracks: Sequence[Track]) -> bool:
    """Every move, such as a knock on the camera, puts the decision off for a while."""
    seen_s, moves = sum(t.seen_s for t in tracks), sum(t.moves for t in tracks)
    return not _changes(tracks) and seen_s >= rules.STILL_S * (1 + moves)


def _is_static(tracks: Sequence[Track]) -> bool:
    """Return whether a picture's pixels hardly ever change, and it has only one expression."""
    units = [track.first_units for track in tracks if track.first_units]
    if any(math.dist(units[0], other) > rules.MOVE_UNITS for other in units):
        return False
    change_count = sum(track.changed_samples - 1 for track in tracks)  # A first sample is new.
    is_live = change_count > rules.STATIC_CHANGE_FRACTION * sum(track.samples for track in tracks)
    return not is_live and not any(track.expressive for track in tracks)


def _is_rigid(tracks: Sequence[Track]) -> bool:
    return any(t.seen_s >= rules.RIGID_S for t in tracks) and not any(t.expressive for t in tracks)


def _check_apart(named: Sequence[Run], tracks: Mapping[int, Track]) -> None:
    for one, other in itertools.combinations(named, 2):
        if together := one.beside & other.numbers:
            theirs = other.beside & one.numbers
            at_s = max(min(tracks[n].first_s for n in each) for each in (together, theirs))
            raise UsageError(
                f"The people named as the patient are in view together at {at_s:.1f} s, "
                "so they are not one person. Name only one."
            )


def _check_known(named: Sequence[int], numbers: int, count: int) -> None:
    if missing := [person for person in named if person > numbers]:
        raise UsageError(
            f"There is no person {missing[0]}: the recording shows people 1 to {count}. "
            "Take the number from the report."
        )
