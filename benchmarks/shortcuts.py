"""What the shortcuts change: python -m benchmarks.shortcuts

The unshortened pipeline runs every network, the second opinion too, on every frame. None of these
clips chose a shortcut's setting.
"""

import tempfile
from collections import Counter
from pathlib import Path
from unittest.mock import patch

import cv2

import miena
from benchmarks.data import new_faces, talking_clips
from benchmarks.scenes import enlarged, framed, write_clip
from benchmarks.timing import SEATED
from benchmarks.unseen import grimaces_of
from miena.faces.litert import INPUT_PX
from miena.observe.held import SIDES_PACE


def read(clip):
    session = miena.analyze(clip, pictures=False)
    rows = {(row["frame"], row["person"]): row for row in session.frames if row["state"]}
    people = session.summary["people"]
    alerts = sum(alert["kind"] == "pain" for each in people for alert in each["alerts"])
    winces = sum(len(each["wince_times_s"]) for each in people)
    return rows, Counter(alerts=alerts, winces=winces), session.summary["verdict"]


def read_all(clip):
    always = SIDES_PACE._replace(most_s=0)
    with (
        patch.multiple("miena.faces.track", _FIRST_WAIT_S=0, _RETRY_S=0),
        patch.multiple("miena.faces.scan", _WHOLE_EVERY_S=0, _TRUSTED_S=0),
        patch("miena.observe.video._UNMOVED_S", 0),
        patch("miena.faces.detect._span", lambda *_: range(INPUT_PX)),
        patch.multiple(
            "miena.observe.video", _LOOK_EVERY_S=0, SIDES_PACE=always, SECOND_PACE=always
        ),
    ):
        return read(clip)


def scripted(folder):
    """A calm face, a test grimace for as long as a wince or an episode, and the calm face again."""
    pairs = zip(new_faces("test", "neutral"), grimaces_of("test"), strict=False)
    for number, pair in enumerate(pairs):
        calm, grimace = (framed(enlarged(face)) for face in pair)
        parts = [(calm, 1, 15), (grimace, 1 if number % 2 else 0.27, 15), (calm, 0.8, 15)]
        yield write_clip(Path(folder, f"{number}.mp4"), parts)


def compare(clips):
    counts = Counter()
    for clip in clips:
        (quick, found, verdict), (full, due, full_verdict) = read(clip), read_all(clip)
        both = quick.keys() & full.keys()
        counts.update(clips=1, faces=len(quick.keys() | full.keys()))
        counts["same state"] += sum(quick[key]["state"] == full[key]["state"] for key in both)
        counts["same verdict"] += verdict == full_verdict
        counts["no pain, but only with shortcuts"] += verdict == "no_pain" != full_verdict
        for title, pains in (("due", due), ("lost", due - found), ("gained", found - due)):
            counts.update({f"{kind} {title}": pains[kind] for kind in ("alerts", "winces")})
        counts["pains lost altogether"] += max(0, due.total() - found.total())
    return dict(counts)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    print("Talking:", compare(clip for clip in talking_clips() if clip.stem not in SEATED))
    with tempfile.TemporaryDirectory() as scratch:
        print("Grimaces:", compare(scripted(scratch)))
