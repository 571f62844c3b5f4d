"""Fits the metric that miena.faces.appearance loads: python -m benchmarks.appearance

It is within-class covariance normalisation, kept to the strongest directions.
"""

import cv2
import numpy as np

from benchmarks import sitters
from benchmarks.data import frames_of, london
from benchmarks.scenes import finder
from miena.faces.appearance import METRIC, Look, edges_of
from miena.faces.detect import Window, whole
from miena.media.picture import Picture

DIRECTIONS = 32
VIEWS = 20
BETWEEN = 0.4  # So that what whole groups share, such as short hair, is damped a little too.


def filmed(frame, rng):
    """As some camera in some light might show it."""
    frame = sitters.moved(frame, *rng.uniform(-10, 10, 2), rng.uniform(0.8, 1), rng.uniform(-8, 8))
    frame = cv2.GaussianBlur(sitters.lamp(rng)(frame), (0, 0), rng.uniform(0.2, 1.8))
    side = rng.integers(130, sitters.SIDE)
    frame = cv2.resize(
        frame, (side, side * len(frame) // frame.shape[1]), None, 0, 0, cv2.INTER_AREA
    )
    return (frame + rng.normal(0, rng.uniform(0, 4), frame.shape)).clip(0, 255).astype(np.uint8)


def views_of_each_person(rng):
    grimaces = sitters.grimaces(tuning=True, states=("painful", "strained", "sad", "angry"))
    for sitter in sitters.TUNING_SITTERS:
        views = [london(sitter, bool(n % 2)) for n in range(VIEWS // 4)]
        views += [sitters.seated(sitter, sitters.room(rng), n % 2) for n in range(VIEWS * 3 // 4)]
        views[::4] = [sitters.wearing(view, rng.choice(grimaces)) for view in views[::4]]
        yield views
    for clip in sitters.TUNING_CLIPS:
        frames = frames_of(clip)
        yield [frames[n] for n in np.linspace(0, len(frames) - 1, VIEWS).astype(int)]


def edges(views, rng):
    """Of each view and, as of another person, of its mirror image."""
    both = [], []
    for view in views:
        for rows, frame in zip(both, (view, view[:, ::-1].copy()), strict=True):
            picture = Picture(filmed(frame, rng))
            found = finder().search(picture, [Window(whole(picture))])
            rows += [edges_of(picture, face) for face in found[:1]]
    return both


def fitted(people):
    """`people` has an array of views for each. Gives the mean, and the directions to damp."""
    mean = np.nanmean(np.vstack(people), axis=0)
    people = [np.nan_to_num(views - mean) for views in people]
    within = np.vstack([views - (1 - BETWEEN) * views.mean(axis=0) for views in people])
    _, spreads, directions = np.linalg.svd(within, full_matrices=False)
    excess = 1 - spreads[DIRECTIONS] / spreads[:DIRECTIONS]
    return mean, directions[:DIRECTIONS] * np.sqrt(excess)[:, None]


if __name__ == "__main__":
    cv2.setNumThreads(1)
    rng = np.random.default_rng(0)
    people = [rows for views in views_of_each_person(rng) for rows in edges(views, rng)]
    metric = {}
    for part, name in enumerate(Look._fields):
        mean, nuisance = fitted([np.array([view[part] for view in views]) for views in people])
        metric |= {f"{name}_mean": mean, f"{name}_nuisance": nuisance}
    np.savez(METRIC, **{name: values.astype(np.float16) for name, values in metric.items()})
