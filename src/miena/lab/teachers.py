"""What trained models make of a student's views."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from miena.errors import UsageError
from miena.expression.labels import match_labels
from miena.lab.loop import accelerator
from miena.lab.weights import Trained

Labels = Mapping[str, tuple[str, ...]]


class Teachers:
    def __init__(self, teachers: Sequence[Trained], labels: Labels) -> None:
        self._devices = accelerator()
        self._each = [(teacher.model, _places(labels, teacher.labels)) for teacher in teachers]
        for model, _ in self._each:
            model.to(self._devices.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    @torch.no_grad()
    def __call__(self, faces: Tensor) -> dict[str, Tensor]:
        """The mean logits of the teachers that know each output, in the student's order.

        They see half of the faces mirrored. Over many steps they so teach their mean over both
        views, which is more often right than either.
        """
        half, opinions = len(faces) // 2, defaultdict(list)
        for model, places in self._each:
            with self._devices.autocast():
                logits = model(torch.cat([faces[:half].flip(-1), faces[half:]]))
            for name, columns in places.items():
                opinions[name].append(logits[name][:, columns].float())
        return {name: torch.stack(each).mean(dim=0) for name, each in opinions.items()}


def _places(labels: Labels, known: Labels) -> dict[str, list[int]]:
    """For each output that a teacher can teach, the places of our labels among its own."""
    matches = {name: match_labels(of, known.get(name, ())) for name, of in labels.items()}
    places = {
        name: list(found.values())
        for name, found in matches.items()
        if len(found) == len(labels[name])
    }
    if not places:
        raise UsageError(
            "The teacher does not know all of this data's classes. Train it on them first."
        )
    return places
