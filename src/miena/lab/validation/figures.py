"""Pools the scores of sessions, by person and overall."""

import statistics
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.stats import spearmanr
from sklearn import metrics

from miena.assess.pain_level import PAIN_LEVELS
from miena.evidence.observations import Rows
from miena.lab.evaluation import intervals
from miena.lab.validation.scoring import Score

_CURVE_POINTS = 150


def figures_of(name: str, scores: Sequence[Score]) -> dict[str, Any]:
    by_person = defaultdict(list)
    for each in scores:
        by_person[each.case.person].append(each)
    people = [{"person": person, **_pooled(own)} for person, own in by_person.items()]
    overall = _pooled(scores)
    found, missed, false, hours = (
        np.array([person[key] for person in people])
        for key in ("pain_found", "pain_missed", "false_alerts", "rated_hours")
    )
    if overall["sensitivity"] is not None:
        overall["sensitivity_interval"] = intervals.of_share(found, found + missed)
    if overall["false_alerts_per_hour"] is not None:
        overall["false_alerts_interval"] = intervals.of_rate(false, hours)
    models = dict.fromkeys(each.case.observations.recording.model for each in scores)
    return {
        "name": name,
        "models": [model.model_dump(exclude={"expressions"}) for model in models],
        **overall,
        **_curves(np.concatenate([each.frames for each in scores])),
        "people": people,
        "recordings": [
            {
                "recording": each.case.name,
                "person": each.case.person,
                "duration_s": round(each.case.observations.recording.duration_s, 3),
                "rated_s": round(each.case.rated_s, 3),
                "readable_s": round(each.readable_s, 3),
                "gaps": each.case.rated.gaps,
                **each.matched._asdict(),
                "misses": [miss._asdict() for miss in each.misses],
            }
            for each in scores
        ],
    }


def _pooled(scores: Sequence[Score]) -> dict[str, Any]:
    """Its intervals are for one person. A figure that these ratings cannot give is None."""
    delays_s = [delay for each in scores for delay in each.matched.delays_s]
    found, missed = len(delays_s), sum(len(each.misses) for each in scores)
    false = sum(len(each.matched.false_alerts_s) for each in scores)
    hours = sum(each.case.rated_s for each in scores) / 3600
    can_be_false = any(each.case.rated.painless for each in scores)
    prompt_count = sum(score.painless_prompt_count for score in scores)
    hits = np.arange(found + missed) < found
    return {
        "pain_found": found,
        "pain_missed": missed,
        "sensitivity": round(found / len(hits), 3) if len(hits) else None,
        "sensitivity_interval": intervals.of_share(hits, np.ones(len(hits))) if len(hits) else None,
        "median_delay_s": round(statistics.median(delays_s), 2) if found else None,
        "missed_by_pain_level": {
            level or "unobserved": sum(
                miss.pain_level == level for score in scores for miss in score.misses
            )
            for level in (*PAIN_LEVELS, None)
        },
        "painless_prompts_per_hour": round(prompt_count / hours, 2) if can_be_false else None,
        "false_alerts": false,
        "false_alerts_per_hour": round(false / hours, 2) if can_be_false else None,
        "false_alerts_interval": intervals.of_rate([false], [hours]) if can_be_false else None,
        "unrated_alerts": sum(len(each.matched.unrated_alerts_s) for each in scores),
        "rated_hours": hours,
        "readable_share": round(min(1, sum(s.readable_s for s in scores) / 3600 / hours), 3),
        **_agreement(np.concatenate([each.frames for each in scores])),
        **_correlations(np.array([row for each in scores for row in each.graded]).reshape(-1, 3)),
    }


def _has_both(frames: Rows) -> bool:
    return all(frames["shown_s"] @ side > 0 for side in (frames["pain"], ~frames["pain"]))


def _agreement(frames: Rows) -> dict[str, float | None]:
    figures = {
        "kappa": (metrics.cohen_kappa_score, "called"),
        "roc_auc": (metrics.roc_auc_score, "probability"),
        "average_precision": (metrics.average_precision_score, "probability"),
    }
    if not _has_both(frames):
        return dict.fromkeys(figures)
    weights = frames["shown_s"].astype(float)
    return {
        name: round(float(figure(frames["pain"], frames[column], sample_weight=weights)), 3)
        for name, (figure, column) in figures.items()
    }


def _correlations(graded: np.typing.NDArray[np.float64]) -> dict[str, float | None]:
    def with_grades(values: np.typing.NDArray[np.float64]) -> float | None:
        if len(values) < 3 or not (np.ptp(values) and np.ptp(graded[:, 0])):
            return None
        return round(float(spearmanr(graded[:, 0], values).statistic), 3)

    return {
        "graded": len(graded),
        "spearman_pain_index": with_grades(graded[:, 1]),
        "spearman_probability": with_grades(graded[:, 2]),
    }


def _curves(frames: Rows) -> dict[str, list[list[float]]]:
    """Each as (x, y) points."""
    if not _has_both(frames):
        return {"roc": [], "precision_recall": []}
    columns, weights = (frames["pain"], frames["probability"]), frames["shown_s"].astype(float)
    precision, recall, _ = metrics.precision_recall_curve(*columns, sample_weight=weights)
    curves = {
        "roc": np.column_stack(metrics.roc_curve(*columns, sample_weight=weights)[:2]),
        "precision_recall": np.column_stack((recall, precision))[::-1],
    }
    thinned = {}
    for name, points in curves.items():
        along = np.append(0, abs(np.diff(points, axis=0)).sum(axis=1).cumsum())
        places = along.searchsorted(np.linspace(0, along[-1], _CURVE_POINTS))
        thinned[name] = points[np.unique(places)].round(4).tolist()
    return thinned
