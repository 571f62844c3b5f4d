"""The training loss over a model's outputs. NaN targets are unlabelled and add nothing."""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional

from miena.expression.labels import OBSTACLES

_EXCLUSIVE = ("expression", "state")  # Softmax outputs; the others are sigmoids.
_OBSCURED_WEIGHT = 0.3  # The label of a half-hidden face can only be guessed.


class Loss:
    def __init__(
        self, targets: Mapping[str, Tensor], weights: Mapping[str, float], teacher_weight: float = 0
    ) -> None:
        self._targets, self._weights, self._teacher_weight = targets, weights, teacher_weight
        self._balance = {}
        if "state" in targets:  # For labels only: a teacher has this lean already.
            counts = targets["state"].nansum(dim=0).clamp(min=1)
            rarity = counts**-0.5
            self._balance["state"] = rarity * counts.sum() / (rarity @ counts)

    def __call__(
        self,
        logits: Mapping[str, Tensor],
        rows: Tensor,
        obstacles: Mapping[str, Tensor],
        taught: Mapping[str, Tensor],
    ) -> Tensor:
        """`obstacles` marks the faces that got each. `taught` is a teacher's logits, or empty.

        A row of -1 is a view that no label fits.
        """
        obscured = torch.stack([torch.zeros_like(rows).bool(), *obstacles.values()]).any(dim=0)
        terms = []
        for name, scores in logits.items():
            target = self._targets[name][rows] * self._balance.get(name, 1)
            target[rows < 0] = torch.nan
            trust = torch.where(obscured, _OBSCURED_WEIGHT, 1.0)[:, None]
            if name == "obstacles":
                target[obscured] = torch.nan
                for obstacle, drawn in obstacles.items():
                    target[:, OBSTACLES.index(obstacle)] = drawn.float()
                trust = torch.ones_like(trust)
            elif name in taught:  # The teacher also labels the faces that have no label.
                lesson = taught[name].float().cpu()
                lesson = lesson.softmax(dim=1) if name in _EXCLUSIVE else lesson.sigmoid()
                target = torch.where(
                    target.isnan(), lesson, target.lerp(lesson, self._teacher_weight)
                )
            trust = (trust * target.isfinite()).to(scores.device)
            target = target.nan_to_num().to(scores.device)
            if name in _EXCLUSIVE:
                each = -target * scores.float().log_softmax(dim=1) * target.shape[1]
            else:
                each = functional.binary_cross_entropy_with_logits(
                    scores.float(), target, reduction="none"
                )
            terms.append(self._weights[name] * (each * trust).sum() / trust.sum().clamp(min=1))
        return torch.stack(terms).sum()
