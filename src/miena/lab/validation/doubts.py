"""What a reader must know before trusting a validation's figures."""

from typing import Any

from miena.lab.validation.fitting import Fit
from miena.lab.validation.raters import listed

OF_ANSWERS = (
    "Therapists judged what miena showed them, so pain that nobody noticed is not counted as "
    "missed, and delays run from miena's own onset. Independent ratings are the stronger test."
)


def of_models(figures: dict[str, Any]) -> list[str]:
    doubts = [
        f"No class of {model['name']} {model['version']} means pain, so these figures are the "
        "built-in model's."
        for model in figures["models"]
        if model["borrows_pain"]
    ]
    if len(figures["models"]) > 1:
        doubts.append("Different models read these sessions. Name one, to score it alone.")
    return doubts


def of_coverage(figures: dict[str, Any]) -> list[str]:
    doubts = []
    partly = [r["recording"] for r in figures["recordings"] if r["rated_s"] < 0.9 * r["duration_s"]]
    if partly:
        doubts.append(
            f"Only partly rated: {listed(partly)}. Alerts in unrated time count as neither right "
            "nor false. If all pain is listed, add --gaps painless."
        )
    return doubts


def of_fit(unseen: dict[str, Any], fit: Fit) -> list[str]:
    per_hour = fit.false_alerts_per_hour
    if not fit.meets_target:
        return [f"No setting keeps to {per_hour:g} false alerts an hour. The quietest was chosen."]
    if (most := unseen["false_alerts_interval"][1]) > per_hour:
        return [
            f"On people who were left out, false alerts may be as many as {most:.1f} an hour. "
            f"It takes more rated time to show that they keep to {per_hour:g}."
        ]
    return []
