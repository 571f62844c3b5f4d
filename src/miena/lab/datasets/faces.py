"""A data set in memory."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

SPLITS = ("train", "validation", "test")


@dataclass(frozen=True, slots=True, eq=False)
class Split:
    """Face crops and what is known of each. A row of NaN in a target means unlabelled."""

    pixels: NDArray[np.uint8]  # (N, S, S) grey or (N, S, S, 3) RGB
    classes: NDArray[np.int64]  # (N,) the agreed expression; -1 without agreement
    targets: dict[str, NDArray[np.float32]]  # output name -> (N, its labels)
    people: NDArray[np.str_] | None = None  # (N,) where the data set says who is who

    @classmethod
    def of_classes(
        cls,
        pixels: NDArray[np.uint8],
        classes: NDArray[np.int64],
        count: int,
        people: NDArray[np.str_] | None = None,
    ) -> Self:
        return cls(
            pixels, classes, {"expression": np.eye(count, dtype=np.float32)[classes]}, people
        )


@dataclass(frozen=True, slots=True, eq=False)
class DataSet:
    description: str
    licence: str
    labels: dict[str, tuple[str, ...]]  # output name -> labels, in order
    splits: dict[str, Split] = field(repr=False)  # train and validation, and test if there is one
    notes: tuple[str, ...] = ()  # What was left out or set aside.
