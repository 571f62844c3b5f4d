"""A recipe's optimisers and their schedule."""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn

from miena.lab.muon import Muon
from miena.lab.recipe import Recipe


class Optimizers:
    def __init__(self, model: nn.Module, recipe: Recipe, epochs: int, per_epoch: int) -> None:
        self._recipe, self._steps, self._per_epoch = recipe, epochs * per_epoch, per_epoch
        matrices: list[Tensor] = []
        others: list[Tensor] = []
        for name, weight in model.named_parameters():
            inner = (
                weight.ndim in (2, 4)  # Tokens and positions have three axes.
                and weight.shape[1] > 3
                and not name.startswith(("classifier", "head"))
            )
            (matrices if inner and recipe.muon_rate else others).append(weight)
        kind = torch.optim.Adam if recipe.optimizer == "adam" else torch.optim.AdamW
        by_rate = defaultdict(list)  # A group's step is fused, so equal rates share one.
        depths = torch.linspace(1, 0, len(others)).round(decimals=1).tolist()
        for other, depth in zip(others, depths, strict=True):
            by_rate[recipe.rate * recipe.first_rate_share**depth].append(other)
        groups = [{"params": weights, "lr": rate} for rate, weights in by_rate.items()]
        self.each: dict[str, torch.optim.Optimizer] = {
            "adam": kind(groups, weight_decay=recipe.weight_decay, fused=True)
        }
        if recipe.muon_rate and matrices:
            self.each["muon"] = Muon(matrices, recipe.muon_rate, recipe.weight_decay)
        self._peaks = [group["lr"] for group in self._groups()]

    def step(self, number: int) -> None:
        factor, warm_up = self._recipe.rate_per_epoch, self._recipe.warm_up_steps
        share = (
            1 - number / self._steps if factor is None else factor ** (number // self._per_epoch)
        )
        share *= min(1, (number + 1) / min(warm_up, 1 + self._steps // 4))
        for group, peak in zip(self._groups(), self._peaks, strict=True):
            group["lr"] = peak * share
        for optimizer in self.each.values():
            optimizer.step()
            optimizer.zero_grad()

    def _groups(self) -> list[dict[str, Any]]:
        return [group for optimizer in self.each.values() for group in optimizer.param_groups]
