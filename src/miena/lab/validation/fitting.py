"""Chooses the pain thresholds and the hold time that keep to a rate of false alerts."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from miena import __version__
from miena.app.options import Progress
from miena.assess.course import build_course
from miena.assess.follower import Follower, hold
from miena.assess.pain_events import find_nearby_frames
from miena.assess.pain_level import exceeds_pain_thresholds
from miena.assess.replay import replay
from miena.assess.responses import Responses
from miena.assess.settings import Settings
from miena.assess.states import UNREAD
from miena.errors import DataError
from miena.evidence.observations import Model
from miena.expression.labels import NEUTRAL, PAINFUL
from miena.lab.validation.scoring import Case, Raised, match, pain_alerts

# Pairs of a class probability and a pain index: both from sensitive to strict, and then each alone.
THRESHOLDS = (
    *((0.01, 2.0), (0.02, 2.5), (0.05, 3.0), (0.1, 3.5), (0.2, 4.0)),
    *((0.35, 5.0), (0.5, 6.0), (0.7, 8.0), (0.9, 11.0), (0.97, 16.0)),
    *((0.05, 16.0), (0.2, 16.0), (0.5, 16.0), (0.97, 3.0), (0.97, 5.0)),
)
HOLDS_S = (0.25, 0.4, 0.7, 1.2)
GRID = tuple((*thresholds, hold_s) for thresholds, hold_s in itertools.product(THRESHOLDS, HOLDS_S))


class Fit(NamedTuple):
    chosen: dict[str, float]  # From everyone.
    without: dict[str, dict[str, float]]  # For each person, from all the others.
    false_alerts_per_hour: float
    meets_target: bool


def get_grid_settings(model: Model, point: tuple[float, float, float]) -> dict[str, float]:
    """Return the settings at a `point` of `GRID`. A user's own pain model uses no pain index."""
    probability, pain_index, hold_s = point
    if model.pain:
        return {"own_model_pain_probability": probability, "pain_hold_s": hold_s}
    return {"pain_probability": probability, "pain_index": pain_index, "pain_hold_s": hold_s}


def fit(cases: Sequence[Case], settings: Settings, per_hour: float, progress: Progress) -> Fit:
    """The point that finds the most pain within the rate; if none is within, the quietest."""
    people = list(dict.fromkeys(case.person for case in cases))
    model, *others = (case.observations.recording.model for case in cases)
    if any(bool(other.pain) != bool(model.pain) for other in others):
        raise DataError("Cannot fit: different models read these sessions. Name one to use.")
    if len(people) < 2:
        raise DataError(
            "Cannot fit: leaving one person out takes at least two. Rate more people, and name "
            "them in a person column."
        )
    if not (any(c.rated.pain for c in cases) and any(c.rated.painless for c in cases)):
        raise DataError(
            "Cannot fit: it takes both pain and painless time. Rate some of each, or add "
            "--gaps painless if all pain is listed."
        )
    found, false = np.zeros((2, len(people), len(GRID)))
    hours = np.zeros(len(people))
    for done, case in enumerate(cases, 1):
        own = people.index(case.person)
        hours[own] += case.rated_s / 3600
        for index, alerts in enumerate(alerts_on_grid(case, settings)):
            matched = match(case.rated, alerts)
            found[own, index] += len(matched.delays_s)
            false[own, index] += len(matched.false_alerts_s)
        progress(done / len(cases))
    grid = [get_grid_settings(model, point) for point in GRID]
    defaults = [Settings.model_fields[key].default for key in grid[0]]
    from_defaults = abs(np.log(np.array([[*point.values()] for point in grid]) / defaults)).sum(
        axis=1
    )

    def best(among: NDArray[np.bool_]) -> tuple[dict[str, float], bool]:
        alerts = false[among].sum(axis=0)
        excess = np.maximum(0, alerts - per_hour * hours[among].sum() - 1e-9)
        index = np.lexsort((from_defaults, alerts, -found[among].sum(axis=0), excess))[0]
        return grid[index], not excess[index]

    chosen, meets_target = best(np.ones(len(people), np.bool_))
    without = {person: best(np.array(people) != person)[0] for person in people}
    return Fit(chosen, without, per_hour, meets_target)


def alerts_on_grid(case: Case, settings: Settings) -> Iterator[list[Raised]]:
    """What `assess` would raise at each point of `GRID`, at a fraction of its cost.

    A frame is painful if it is so at the most sensitive point and reaches the point's thresholds.
    Otherwise it has the state that it has when nothing is pain.
    """
    observations, model = case.observations, case.observations.recording.model
    never = dict.fromkeys(
        ("pain_probability", "own_model_pain_probability", "pain_index"), math.inf
    )
    (eager, monitor, cast), (painless, *_) = (
        replay(observations, case.said, settings.model_copy(update=changes))
        for changes in (get_grid_settings(model, GRID[0]), never)
    )
    is_patient, max_step_s = painless["person"] == cast.patient, monitor.longest_step_s
    rows, is_credible = painless[is_patient], eager["frame_state"][is_patient] == PAINFUL
    other_states = rows["frame_state"].copy()
    for point in GRID:
        trial = settings.model_copy(update=get_grid_settings(model, point))
        is_painful = is_credible & exceeds_pain_thresholds(
            rows["class_score"], rows["index_score"], model, trial
        )
        rows["frame_state"] = np.where(is_painful, PAINFUL, other_states)
        near_pain = rows[find_nearby_frames(rows["time_s"], is_painful)]
        follower = Follower(trial, model, max_step_s)
        states = follower.pain.debounce_states(near_pain, near_pain["frame_state"])
        hold(near_pain, np.where((states == UNREAD) | (states == PAINFUL), states, NEUTRAL))
        course = build_course(near_pain, follower, Responses(), max_step_s, model.points, trial)
        yield pain_alerts(course.alerts, course.pains)


def as_toml(settings: Settings, fit: Fit, model: Model) -> str:
    """The fitted keys, and any other that differs from its default."""
    values = settings.model_dump(exclude_defaults=True) | fit.chosen
    lines = [
        f"# Fitted by miena {__version__} to {fit.false_alerts_per_hour:g} false alerts an hour.",
        f"# For the model {model.version!r} only. evaluation.json records the inputs.",
        *(f"{key} = {value!r}" for key, value in values.items()),
    ]
    return "\n".join(lines) + "\n"
