"""Sessions with known answers, analysed as video files: python -m benchmarks.scenarios [NAME...]

Each scenario gives counts as (hits, cases). The tests call the same functions.
"""

import sys
import tempfile
from functools import cache
from pathlib import Path

import cv2

import miena
from benchmarks import scenes
from benchmarks.data import (
    adults,
    calm_crops,
    crema,
    frames_of,
    intel_clips,
    laughing,
    london,
    sitters,
)
from benchmarks.scenes import enlarged, framed, write_clip
from miena.app.analysis import analyze_video
from miena.app.options import Options

CREMA_BLINK = 8  # A frame of the neutral clip in which the actor's eyes are shut.

analyzer = cache(miena.Analyzer)


def patient_of(summary):
    return next((p for p in summary["people"] if p["person"] == summary["patient"]), None)


def summary_of(clip, reader=None):
    return analyze_video(
        clip, reader or analyzer(), Options(pictures=False), lambda _: None
    ).summary


def played(*parts, reader=None):
    """The summary of a clip made of (frame, seconds, frames a second) parts."""
    with tempfile.TemporaryDirectory() as folder:
        return summary_of(write_clip(Path(folder, "scene.mp4"), parts), reader)


def held(frame, reader=None):
    return played((frame, 1.2, 10), reader=reader)


def alerted(summary):
    return any(
        alert["kind"] == "pain" for person in summary["people"] for alert in person["alerts"]
    )


def main_state(summary):
    patient = patient_of(summary)
    if not patient or patient["readable_share"] < 0.5:
        return None
    return max(patient["seconds_by_state"], key=patient["seconds_by_state"].get)


def count(verdicts):
    verdicts = list(verdicts)
    return sum(verdicts), len(verdicts)


def grimaces():
    return [enlarged(face) for face in adults("painful")]


@cache
def pain():
    return {"alert on an adult grimace": count(alerted(held(framed(f))) for f in grimaces())}


def false_alerts():
    clips = [summary_of(clip) for clip in (*intel_clips(), crema("NEU"), crema("HAP"))]
    # Nobody in the classroom and walking clips is 40 pixels across, so they are not clean clips.
    people = [
        person
        for clip in clips
        if not clip["source"].endswith(("classroom.gif", "walking.gif"))
        for person in clip["people"]
    ]
    laughs = (alerted(held(framed(enlarged(face)))) for face in laughing())
    return {
        "alert on a clip without pain": count(map(alerted, clips)),
        "alert on a laughing face": count(laughs),
        "unreadable seconds of clean clips": tuple(
            round(sum(person[name] for person in people), 1) for name in ("unread_s", "seen_s")
        ),
    }


def other_false_alerts():
    return {
        f"alert on an adult who is {state}": count(
            alerted(held(framed(enlarged(face)))) for face in adults(state)[:60]
        )
        for state in ("neutral", "strained", "tired", "sad", "angry")
    }


HIDDEN = {
    "mask": lambda face: framed(scenes.masked(face)),
    "glare": lambda face: framed(scenes.bespectacled(face, 0.05, glare=True)),
    "backlight": scenes.backlit,
    "blur": lambda face: framed(scenes.defocused(face)),
}


def hidden(every=1):
    def safe(summary):
        return alerted(summary) or main_state(summary) is None

    return {
        f"grimace under {name} alerts or is unreadable": count(
            safe(held(hide(face))) for face in grimaces()[::every]
        )
        for name, hide in HIDDEN.items()
    }


def blinking():
    """Eyes shut for 3 seconds of 8."""
    frames = frames_of(crema("NEU"))
    return played((frames[0], 3, 15), (frames[CREMA_BLINK], 3, 15), (frames[0], 2, 15))


def palsy(every=1):
    people = sitters()[::every]
    droops = (
        main_state(held(framed(scenes.drooping(london(sitter), n % 2)))) == "neutral"
        for n, sitter in enumerate(people)
    )
    counts = {"drooping face is neutral": count(droops)}
    # FER2013 has no calm picture of the same person, so a sitter lends the grimace's still side.
    calm = calm_crops() * 2
    cases = {
        "smile": (
            [(london(s, True), london(s)) for s in people],
            lambda s: main_state(s) == "happy",
        ),
        "grimace": (list(zip(grimaces(), calm, strict=False))[::every], alerted),
    }
    for name, (pairs, recognised) in cases.items():
        counts[f"whole {name}"] = count(recognised(held(framed(face))) for face, _ in pairs)
        sides = [("left", "right")[n % 2] for n in range(len(pairs))]
        halves = [framed(scenes.one_sided(*pair, s)) for pair, s in zip(pairs, sides, strict=True)]
        counts[f"one-sided {name}"] = count(recognised(held(half)) for half in halves)
        counts[f"one-sided {name}, with the affected side given"] = count(
            recognised(held(half, analyzer(affected_side=side)))
            for half, side in zip(halves, sides, strict=True)
        )
    return counts


def rest_photo(every=1):
    def states(sitter):
        reader = miena.Analyzer(rest_photo=london(sitter))
        moved = scenes.noisy(london(sitter)[10:-20, 25:], 3)
        return [reader.photo(photo)[0].state for photo in (london(sitter, True), moved)]

    smiles, rests = zip(*map(states, sitters()[::every]), strict=True)
    return {
        "smile is happy beside the rest photo": count(state == "happy" for state in smiles),
        "the same rest, shifted and noisy, is neutral": count(s == "neutral" for s in rests),
    }


def seat(every=1):
    """The patient leaves, another sitter takes the seat, and the patient comes back smiling."""

    def kept_apart(patient, other):
        faces = (london(patient), london(other), london(patient, True))
        first, second, third = ((framed(face), 1, 10) for face in faces)
        empty = (framed(), 1, 10)
        summary = played(first, empty, second, empty, third)
        seen = [round(person["seen_s"]) for person in summary["people"]]
        return summary["patient"] == 1 and seen == [2, 1]

    # Neighbours in the order of skin tone make the hardest pairs.
    people = sorted(sitters(), key=lambda sitter: london(sitter)[150:220, 150:210].mean())
    pairs = list(zip(people, [*people[1:], people[-2]], strict=True))[::every]
    return {"patient and other sitter kept apart": count(kept_apart(*pair) for pair in pairs)}


def perclos():
    return {"PERCLOS, eyes shut 3 s of 8": (patient_of(blinking())["perclos"], 1)}


SCENARIOS = (pain, false_alerts, other_false_alerts, hidden, perclos, palsy, rest_photo, seat)

if __name__ == "__main__":
    cv2.setNumThreads(1)
    for scenario in SCENARIOS:
        if scenario.__name__ in (sys.argv[1:] or [scenario.__name__]):
            for title, (hits, cases) in scenario().items():
                print(f"| {title} | {hits} of {cases} | {hits / cases:.0%} |", flush=True)
