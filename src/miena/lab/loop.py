"""The training loop. It saves after every epoch, and goes on exactly from there when run again."""

import copy
import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

from miena.errors import UsageError
from miena.lab.optimizers import Optimizers
from miena.lab.recipe import Recipe

_AVERAGE_RATE = 0.005  # The averaged weights look back about 200 steps.
_WORKERS = 4  # They alter faces fast enough to keep a GPU busy.

Figures = dict[str, float]
Progress = Callable[[float, Figures | None], None]  # The share done; an epoch's figures at its end.


@dataclass(frozen=True, slots=True, eq=False)
class Lesson:
    """What one stage of training learns from."""

    draws: Tensor  # (N,) how often each face is due, relative to the others.
    loss: Callable[[nn.Module, Any], Tensor]  # Of the model on some rows, or on their views.
    validate: Callable[[nn.Module], Figures]  # Each figure is better when higher.
    identity: dict[str, Any]  # A checkpoint is resumed only if this is unchanged.
    views: Callable[[Tensor], Any] | None = None


@dataclass(frozen=True, slots=True, eq=False)
class _Batches(Dataset[Any]):
    """Each batch has its own seed, so it is the same whichever process makes it."""

    views: Callable[[Tensor], Any] | None

    def __getitem__(self, order: tuple[int, list[int]]) -> Any:
        seed, rows = order[0], torch.tensor(order[1])
        torch.default_generator.manual_seed(seed)
        return self.views(rows) if self.views else rows


def accelerator() -> Accelerator:
    """CUDA or the CPU, in bfloat16 only where the hardware has it; emulating it is slower.

    Never float16, whatever `accelerate launch` asks: its small gradients vanish without a scaler.
    """
    native = (
        torch.cuda.is_bf16_supported(including_emulation=False)
        if torch.cuda.is_available()
        else torch.cpu._is_avx512_bf16_supported()
    )
    asked = os.environ.get("ACCELERATE_MIXED_PRECISION")
    return Accelerator(
        cpu=not torch.cuda.is_available(),
        mixed_precision=asked if asked in ("no", "bf16") else "bf16" if native else "no",
        kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True)],
    )


def fit(
    model: nn.Module, lesson: Lesson, recipe: Recipe, epochs: int, run: Path, progress: Progress
) -> None:
    """Leave the model with the weights of the epoch that validated best, or of the last."""
    devices = accelerator()
    model.to(devices.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    judged = copy.deepcopy(model)
    start = copy.deepcopy(model) if recipe.back_to_start else None
    usable = int((lesson.draws > 0).sum())
    batch = min(recipe.batch, usable)
    per_epoch = usable // batch
    optimizers = Optimizers(model, recipe, epochs, per_epoch)
    parts: dict[str, Any] = {"model": model, "average": judged, **optimizers.each}
    saved = _resume(run, lesson.identity | {"epochs": epochs}, parts)
    history, learner = saved["history"], devices.prepare(model).train()
    orders: list[Any] = []
    workers = _WORKERS if lesson.views and devices.device.type == "cuda" else 0
    loader = DataLoader(
        _Batches(lesson.views),
        None,
        sampler=orders,
        num_workers=workers,
        persistent_workers=workers > 0,
    )

    for epoch in range(len(history), epochs):
        torch.manual_seed(recipe.seed * 100_003 + epoch)
        own = slice(devices.process_index, None, devices.num_processes)  # This process's part.
        rows = _batches(lesson.draws, per_epoch, batch)[:, own].tolist()
        seeds = torch.randint(2**31, (per_epoch,)) + devices.process_index
        orders[:] = zip(seeds.tolist(), rows, strict=True)
        total = torch.zeros((), device=devices.device)
        for step, taken in enumerate(loader, epoch * per_epoch):
            loss = lesson.loss(learner, taken)
            devices.backward(loss)
            with devices.autocast():  # For Muon's matrix products.
                optimizers.step(step)
            if recipe.average:
                _follow(judged, model, max(_AVERAGE_RATE, 1 / (1 + step / 10)))
            total += loss.detach()
            progress((step + 1) / (epochs * per_epoch), None)
        if not recipe.average:
            judged.load_state_dict(model.state_dict())
        if not total.isfinite():
            raise UsageError(f"Training diverged in epoch {epoch + 1}. Lower the recipe's rate.")
        with devices.autocast():
            figures = lesson.validate(judged.eval())
        if (merit := sum(figures.values())) >= saved["merit"] or recipe.keep_last:
            saved |= {"merit": merit, "best": copy.deepcopy(judged.state_dict())}
        history.append({"epoch": epoch + 1, "loss": round(total.item() / per_epoch, 4), **figures})
        if devices.is_main_process:
            _save(run, saved | {name: part.state_dict() for name, part in parts.items()})
            progress((epoch + 1) / epochs, history[-1])
    devices.unwrap_model(learner, keep_fp32_wrapper=False).load_state_dict(saved["best"])
    if start is not None:
        _follow(model, start, recipe.back_to_start)
    model.eval()


def _batches(draws: Tensor, count: int, size: int) -> Tensor:
    """(count, size) rows, in which each face comes up as near its due as it can."""
    order = torch.randperm(len(draws))
    due = draws[order].double().cumsum(dim=0) / draws.sum() * count * size
    places = torch.searchsorted(due, torch.arange(count * size) + 0.5).clamp(max=len(draws) - 1)
    return order[places][torch.randperm(count * size)].view(count, size)


@torch.no_grad()
def _follow(average: nn.Module, model: nn.Module, rate: float) -> None:
    for slow, fast in zip(average.state_dict().values(), model.state_dict().values(), strict=True):
        if slow.is_floating_point():
            slow.lerp_(fast, rate)


def _resume(run: Path, identity: dict[str, Any], parts: dict[str, Any]) -> dict[str, Any]:
    run.mkdir(parents=True, exist_ok=True)
    if not (run / "checkpoint.pt").exists():
        return {"identity": identity, "history": [], "merit": 0.0}
    saved: dict[str, Any] = torch.load(run / "checkpoint.pt", "cpu", weights_only=True)
    if saved["identity"] != identity:
        raise UsageError(
            f"Cannot train in {run}: it holds a run with another recipe or other data. "
            "Name a new folder, or repeat that run's command to go on with it."
        )
    for name, part in parts.items():
        part.load_state_dict(saved[name])
    return saved


def _save(run: Path, saved: dict[str, Any]) -> None:
    torch.save(saved, run / "checkpoint.new")
    (run / "checkpoint.new").replace(run / "checkpoint.pt")
    (run / "history.json").write_text(json.dumps(saved["history"], indent=1), encoding="utf-8")
