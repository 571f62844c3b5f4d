"""Pain on real faces and in synthetic video: python -m benchmarks.posed_pain

Each Stirling photo is shown for 1.5 s after the sitter's first neutral photo. The two index
thresholds are then chosen again for each sitter, from the other sitters alone.
"""

import csv
import itertools
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import miena
from benchmarks.data import DATA, frames_of, talking_clips
from benchmarks.scenes import write_clip
from benchmarks.sitters import moved
from miena.assess.session import assess
from miena.evidence.annotations import Annotations
from miena.lab.evaluation import intervals
from miena.media.video import Video

STIRLING = DATA / "stills/stirling"
BASELINE_S, POSE_S, FRAME_RATE = 3, 1.5, 15
CALM_LABELS = ("neutral", "happiness")
VERDICTS = ("pain", "cannot_tell", "no_pain")
GRID = [
    miena.Settings(pain_index=pain_index, discomfort_index=discomfort_index)
    for pain_index, discomfort_index in itertools.product(
        (2.0, 2.5, 3.0, 3.5, 4.0), (0.7, 0.9, 1.1, 1.3, 1.6, 2.0)
    )
]


def list_poses(labels=None):
    """Return the rows of the frontal photos, without each sitter's baseline photo."""
    with (STIRLING / "labels.csv").open(encoding="utf-8") as file:
        return [
            row
            for row in csv.DictReader(file)
            if row["yaw_deg"] == "0"
            and row["file"] != f"{row['subject']}n1.jpg"
            and (labels is None or row["label"] in labels)
        ]


def write_pose_clip(path, pose):
    baseline, posed = (
        np.asarray(Image.open(STIRLING / name).convert("RGB"))
        for name in (f"{pose['subject']}n1.jpg", pose["file"])
    )

    def render_frame(time_s):
        image = baseline if time_s < BASELINE_S else posed
        return moved(image, 3 * np.sin(2.7 * time_s), 2 * np.sin(4.3 * time_s))

    return write_clip(path, [(render_frame, BASELINE_S + POSE_S, FRAME_RATE)])


def analyze_poses(poses):
    with tempfile.TemporaryDirectory() as directory:
        for pose in poses:
            yield miena.analyze(write_pose_clip(Path(directory, "pose.mp4"), pose), pictures=False)


def analyze_synpain(label):
    """`label` is `Pain` or `NoPain`."""
    clips = sorted(DATA.glob(f"video/synpain/*_{label}_*.mp4"))
    return [miena.analyze(clip, pictures=False) for clip in clips]


def analyze_talking_variants():
    """Yield each talking clip reversed, mirrored and shrunk, which varies its baseline."""
    with tempfile.TemporaryDirectory() as directory:
        for clip in talking_clips():
            with Video(clip) as video:
                frame_rate = round(1 / video.step_s)
            frames = [cv2.resize(frame, (360, 360)) for frame in frames_of(clip)[:750]]
            mirrored = [frame[:, ::-1] for frame in frames]
            small = [moved(frame, scale=0.45) for frame in frames]
            for variant in frames[::-1], mirrored, small:
                images = iter(variant)
                part = lambda _, images=images: next(images), len(variant) / frame_rate, frame_rate
                yield miena.analyze(write_clip(Path(directory, "talk.mp4"), [part]), pictures=False)


def count_verdicts(sessions, settings):
    return Counter(
        assess(session.observations, Annotations(), settings).summary.verdict
        for session in sessions
    )


def format_counts(title, counts_by_sitter):
    totals = np.array([counts.total() for counts in counts_by_sitter])
    cells = []
    for verdict in VERDICTS:
        hits = np.array([counts[verdict] for counts in counts_by_sitter])
        low, high = intervals.of_share(hits, totals)
        cells.append(f"{hits.sum()}, {hits.sum() / totals.sum():.0%} ({low:.0%} to {high:.0%})")
    return f"| {title} | {totals.sum()} | {' | '.join(cells)} |"


def choose_settings(pain_counts, calm_counts, sitters):
    """Return the settings that find most pain in `sitters` with 95% of their calm clips green."""

    def compute_score(settings):
        pain, calm = (
            sum((counts[settings][sitter] for sitter in sitters), Counter())
            for counts in (pain_counts, calm_counts)
        )
        is_calm_enough = calm["no_pain"] >= 0.95 * calm.total()
        # Ties go to the stricter thresholds.
        strictness = settings.pain_index, settings.discomfort_index
        return is_calm_enough, pain["pain"], -pain["no_pain"], strictness

    return max(pain_counts, key=compute_score)


def main():
    defaults, poses = miena.Settings(), list_poses()
    sessions = defaultdict(lambda: defaultdict(list))
    for pose, session in zip(poses, analyze_poses(poses), strict=True):
        label = "calm" if pose["label"] in CALM_LABELS else pose["label"]
        sessions[label][pose["subject"]].append(session)
    for label, by_sitter in sessions.items():
        counts = [count_verdicts(clips, defaults) for clips in by_sitter.values()]
        print(format_counts(f"Stirling, {label}", counts), flush=True)

    painless = analyze_synpain("NoPain")
    talking = [miena.analyze(clip, pictures=False) for clip in talking_clips()]
    variants = list(analyze_talking_variants())
    for title, clips in (
        ("SynPAIN, pain", analyze_synpain("Pain")),
        ("SynPAIN, no pain", painless),
        ("Talking clips", talking),
    ):
        print(format_counts(title, [count_verdicts([clip], defaults) for clip in clips]))
    by_speaker = itertools.batched(variants, 3, strict=True)
    print(format_counts("Their variants", [count_verdicts(v, defaults) for v in by_speaker]))

    allowed = [
        settings
        for settings in GRID
        if count_verdicts(painless, settings)["pain"] <= 1
        and count_verdicts(talking + variants, settings).keys() == {"no_pain"}
    ]
    pain_counts, calm_counts = (
        {
            settings: {sitter: count_verdicts(clips, settings) for sitter, clips in group.items()}
            for settings in allowed
        }
        for group in (sessions["pain"], sessions["calm"])
    )
    sitters = sessions["pain"].keys()
    chosen = {
        sitter: choose_settings(pain_counts, calm_counts, sitters - {sitter}) for sitter in sitters
    }
    for title, counts in ("pain", pain_counts), ("calm", calm_counts):
        left_out = [counts[settings][sitter] for sitter, settings in chosen.items()]
        print(format_counts(f"Stirling, {title}, each sitter left out", left_out))
    print("Chosen:", Counter((s.pain_index, s.discomfort_index) for s in chosen.values()))


if __name__ == "__main__":
    cv2.setNumThreads(1)
    main()
