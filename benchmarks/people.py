"""Who is who: python -m benchmarks.people [--tuning] [known] [cost] [recognition]

Each clip is a file, read at three rates. Without --tuning, its people chose no threshold.
"""

import itertools
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from unittest.mock import patch

import av
import cv2
import numpy as np

from benchmarks import sitters
from benchmarks.data import london
from benchmarks.scenarios import alerted, analyzer, played
from benchmarks.scenes import finder, write_clip
from benchmarks.sitters import SIDE, moved
from miena.app.analysis import analyze_video
from miena.app.options import Options
from miena.faces.appearance import look_of
from miena.media.picture import Picture

RATE, RATES = 30, (30, 10, 5)
LONE_GRIMACES = 3
# All the work that only serves to tell who is who.
WHO = (
    "miena.faces.track.look_of",
    "miena.faces.track._is_stale",
    "miena.faces.track._is_another",
    "miena.observe.video.pairs_of",
    "miena.assess.census.Census.add",
    "miena.assess.replay.cast_of",
)


class Still:
    """A sitter who sways in a room."""

    kind = "stills"

    def __init__(self, sitter, wall):
        self._photos = [sitters.seated(sitter, wall, smiling) for smiling in (False, True)]

    def __call__(self, time_s, later=False):
        return self._photos[later]


class Speaker:
    """Real video. `later` is its end, played backwards."""

    kind = "video"

    def __init__(self, clip):
        with av.open(clip) as file:
            frames = itertools.islice(file.decode(video=0), 20 * RATE)
            self._frames = [f.to_ndarray(width=SIDE, height=SIDE, format="rgb24") for f in frames]

    def __call__(self, time_s, later=False):
        place = round(time_s * RATE) % len(self._frames)
        return self._frames[-1 - place if later else place]


def swaying(scene):
    return lambda t: moved(scene(t), 4 * np.sin(3 * t), 3 * np.sin(4 * t), deg=3 * np.sin(2 * t))


@cache
def read_as_pain(tuning):
    """Grimaces that the model knows on a sitter: without an episode there is none to misplace."""
    calm = london("025")
    return [
        grimace
        for grimace in sitters.grimaces(tuning)
        if alerted(played((calm, 1, 10), (sitters.wearing(calm, grimace), 1, 10)))
    ]


def grimacing(frame, grimace):
    frame = sitters.wearing(frame, grimace)
    return lambda _: frame


def lone(person, grimace, rng):
    """A block, an exit, a new light and a new place, and a grimace after each."""
    lit, place = sitters.lamp(rng), (*rng.uniform(-30, 30, 2), rng.uniform(0.75, 1))

    def back(time_s):
        return lit(moved(person(time_s + 2, later=True), *place))

    def blocked(_):
        return np.full((SIDE, SIDE, 3), 70, np.uint8)

    hurt = grimacing(back(1), grimace)
    return [
        (person, 2),
        (blocked, 0.8),
        (lambda t: person(t, later=True), 1),
        (grimacing(person(1, later=True), grimace), 1),
        (lambda t: moved(person(t + 1, later=True), 600 * max(0, t - 0.7)), 1.6),
        (back, 1),
        (hurt, 1),
        (blocked, 1.2),
        (hurt, 1),
    ]


def taken(patient, other, grimace, change):
    """Another takes the seat and grimaces, and the patient comes back."""

    def dissolve(t):
        return cv2.addWeighted(patient(3), 1 - t / 0.6, other(0), t / 0.6, 0)

    def wipe(t):
        edge = round(SIDE * t / 0.6)
        return np.hstack([other(0)[:, SIDE - edge :], patient(3)[:, edge:]])

    def empty(_):
        return np.full((SIDE, SIDE, 3), 128, np.uint8)

    between = ([], [(empty, 0.6)], [(dissolve, 0.6)], [(wipe, 0.6)])[change % 4]
    hurt = grimacing(other(1), grimace)
    return [(patient, 2.4), *between, (other, 1), (hurt, 1), (lambda t: patient(t, True), 1.2)]


def analysed(clip, rate=None):
    return analyze_video(clip, analyzer(), Options(fps=rate, pictures=False), lambda _: None)


def results(parts):
    """At each rate, the summary and a stream's readings."""
    with tempfile.TemporaryDirectory() as folder:
        scenes = [(swaying(scene), seconds, RATE) for scene, seconds in parts]
        clip = write_clip(Path(folder, "clip.mp4"), scenes)
        return {
            rate: (analysed(clip, rate).summary, list(analyzer().stream(clip, fps=rate)))
            for rate in RATES
        }


def alerts(readings):
    return [alert for each in readings for alert in each.alerts if alert.kind == "pain"]


def pains(summary, patient):
    return [
        episode
        for person in summary["people"]
        for episode in person["episodes"]
        if episode["state"] == "painful" and (person["person"] == summary["patient"]) == patient
    ]


def score_lone(summary, readings):
    own, lost = pains(summary, patient=True), pains(summary, patient=False)
    astray = [not each.patient for each in readings if each.faces]
    return {
        "Lone person keeps one number": (len(summary["people"]) == 1, 1),
        "Lone person's grimaces reported": (len(own), LONE_GRIMACES),
        "Lone person's episodes lost to another number": (len(lost), len(lost + own)),
        "Lone person's episodes that carry a doubt": (sum(e["unsure"] for e in own), len(own)),
        "Live: lone person's frames under another number": (sum(astray), len(astray)),
        "Live: lone person's grimaces alert": (len(alerts(readings)), LONE_GRIMACES),
    }


def score_taken(summary, readings):
    own, theirs = pains(summary, patient=True), pains(summary, patient=False)
    others_s = [p["seen_s"] for p in summary["people"] if p["person"] != summary["patient"]]
    apart = max(others_s, default=0) >= 1.5 and not own
    doubted = any(note["code"] == "unsure" for note in summary["notes"])
    return {
        "Newcomer told apart": (apart, 1),
        "Newcomer neither told apart nor doubted": (not (apart or doubted), 1),
        "Newcomer's episodes given to the patient with no doubt": (
            sum(not each["unsure"] for each in own),
            len(own + theirs),
        ),
        "Live: newcomer's grimace alerts with no doubt": (
            any(not alert.unsure for alert in alerts(readings)),
            1,
        ),
        "Live: patient is followed again after the newcomer": (bool(readings[-1].patient), 1),
    }


def sitters_of(tuning):
    return sitters.TUNING_SITTERS if tuning else sitters.reporting_sitters()


def talking_clips(tuning):
    return sitters.TUNING_CLIPS[:3] if tuning else sitters.reporting_clips()


def scenes(tuning):
    rng = np.random.default_rng(0)
    own, others = (itertools.cycle(read_as_pain(tuning)) for _ in range(2))
    # Neighbours in the order of skin tone make the hardest pairs.
    names = sorted(sitters_of(tuning), key=lambda sitter: london(sitter)[150:220, 150:210].mean())
    for change, pair in enumerate(zip(names, [*names[1:], names[-3]], strict=True)):
        wall = sitters.room(rng)
        patient, other = (Still(name, wall) for name in pair)
        yield patient, score_lone, lone(patient, next(own), rng)
        yield patient, score_taken, taken(patient, other, next(others), change + change // 4)
    speakers = {clip.stem: Speaker(clip) for clip in talking_clips(tuning)}
    for change, pair in enumerate(itertools.permutations(speakers, 2)):
        patient, other = map(speakers.get, pair)
        yield patient, score_lone, lone(patient, next(own), rng)
        yield patient, score_taken, taken(patient, other, next(others), change + change // 4)


def known(tuning):
    hits, cases = defaultdict(Counter), defaultdict(Counter)
    for patient, score, parts in scenes(tuning):
        for rate, result in results(parts).items():
            for title, (hit, of) in score(*result).items():
                hits[title, patient.kind][rate] += hit
                cases[title, patient.kind][rate] += of
    for row in sorted(hits):
        yield *row, *(f"{hits[row][rate]} of {cases[row][rate]}" for rate in RATES)


class Stopwatch:
    """The processor time in the functions that it wraps, which may call each other."""

    def __init__(self):
        self.spent_s = 0

    def wrap(self, function):
        def timed(*arguments, **keywords):
            before_s, start_s = self.spent_s, time.thread_time()
            result = function(*arguments, **keywords)
            self.spent_s = before_s + time.thread_time() - start_s
            return result

        return timed


def cost(tuning):
    """On the talking clips as they are."""
    clips, alone, shares = talking_clips(tuning), [], []
    analysed(clips[0], 1)
    for rate in RATES:
        watch, start_s = Stopwatch(), time.process_time()
        with ExitStack() as patches:
            for name in WHO:
                patches.enter_context(patch(name, watch.wrap(resolve_name(name))))
            results = [analysed(clip, rate).summary for clip in clips]
        shares.append(f"{watch.spent_s / (time.process_time() - start_s):.1%}")
        sure = sum(len(each["people"]) == 1 and not each["notes"] for each in results)
        alone.append(f"{sure} of {len(clips)}")
    yield "One person and no warning", "unedited video", *alone
    yield "Share of the processor time", "unedited video", *shares


def recognition(tuning):
    """Each sitter is filmed twice, calm and smiling, and sought among all by the nearest match."""
    rng, stored, looks = np.random.default_rng(0), ([], []), ([], [])
    with tempfile.TemporaryDirectory() as folder:
        for name, smiling in itertools.product(sitters_of(tuning), (False, True)):
            frame = sitters.lamp(rng)(sitters.seated(name, sitters.room(rng), smiling))
            clip = write_clip(Path(folder, "clip.mp4"), [(swaying(lambda _, f=frame: f), 1, 5)])
            faces, picture = analysed(clip).observations.faces, Picture(frame)
            shape = faces["box"][:, 2] / faces["box"][:, 3], faces["yaw_deg"], faces["pitch_deg"]
            sides = faces["sides"].reshape(len(faces), -1)
            stored[smiling].append(np.nanmean(np.c_[*shape, faces["logits"], sides], axis=0))
            looks[smiling].append(np.hstack(look_of(picture, finder().everywhere(picture, 1)[0])))
    for title, recordings in ("what is stored", stored), ("the look, which is not", looks):
        first, second = ((r - np.mean(r, axis=0)) / (np.std(r, axis=0) + 1e-6) for r in recordings)
        nearest = (first @ (second / np.linalg.norm(second, axis=1)[:, None]).T).argmax(axis=1)
        found = (nearest == np.arange(len(first))).sum()
        yield f"Found in another recording by {title}", "stills", f"{found} of {len(first)}"


if __name__ == "__main__":
    cv2.setNumThreads(1)
    parts = known, cost, recognition
    for part in [part for part in parts if part.__name__ in sys.argv] or parts:
        for row in part("--tuning" in sys.argv):
            print("|", " | ".join(row), "|", flush=True)
