"""Divides a listing into splits, always keeping each person within one."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from miena.errors import DataError, UsageError
from miena.lab.datasets.listing import Item

_VALIDATION_PARTS = 6
MAX_FOLDS = 5


def deal(items: Sequence[Item], count: int) -> list[int]:
    """Each item's part, from 0: whole people go wherever their labels are scarcest."""
    groups: defaultdict[object, list[int]] = defaultdict(list)
    for place, item in enumerate(items):
        groups[place if item.person is None else item.person].append(place)
    order = list(groups.values())
    np.random.default_rng(0).shuffle(order)
    totals = Counter(item.label for item in items)
    held: list[Counter[str]] = [Counter() for _ in range(count)]
    sizes, parts = [0] * count, [0] * len(items)
    for places in sorted(order, key=len, reverse=True):
        own = Counter(items[place].label for place in places)
        crowding = [
            sum(n * part[label] / totals[label] ** 2 for label, n in own.items()) for part in held
        ]
        chosen = min(range(count), key=lambda part: (crowding[part], sizes[part]))
        held[chosen] += own
        sizes[chosen] += len(places)
        for place in places:
            parts[place] = chosen
    return parts


def by_fold(items: Sequence[Item], fold: int) -> list[Item]:
    """One fold tests, the next validates, and the others train."""
    folds = fold_numbers(items)
    if fold not in folds:
        raise UsageError(f"There is no fold {fold}. Choose from {folds[0]} to {folds[-1]}.")
    splits = {fold: "test", folds[(folds.index(fold) + 1) % len(folds)]: "validation"}
    return [item._replace(split=splits.get(item.fold or 0, "train")) for item in items]


def with_folds(items: Sequence[Item]) -> list[Item]:
    if all(item.fold is not None for item in items):
        return list(items)
    people = len({item.person or item.path for item in items})
    parts = deal(items, min(MAX_FOLDS, people))
    return [item._replace(fold=part + 1) for item, part in zip(items, parts, strict=True)]


def fold_numbers(items: Sequence[Item]) -> list[int]:
    folds = sorted({item.fold or 0 for item in items})
    if len(folds) < 3:
        raise DataError(
            "Folds need at least 3 people: one each to train, validate and test. Add people."
        )
    return folds


def with_validation(items: Sequence[Item]) -> list[Item]:
    """Set a sixth of the training people aside, if nothing else is."""
    items = [item._replace(split=item.split or "train") for item in items]
    if any(item.split == "validation" for item in items):
        return items
    training = [item for item in items if item.split == "train"]
    parts = deal(training, _VALIDATION_PARTS)
    last = max(parts, default=0)
    if not last:
        raise DataError(
            "There are too few people or faces to set some aside for validation. Add more."
        )
    return [
        *(
            i._replace(split="validation") if p == last else i
            for i, p in zip(training, parts, strict=True)
        ),
        *(item for item in items if item.split == "test"),
    ]


def check(items: Sequence[Item], name: object) -> None:
    homes: dict[object, str | None] = {}
    for item in items:
        for who in filter(None, (item.person and f"person {item.person}", item.path)):
            if homes.setdefault(who, item.split) != item.split:
                raise DataError(
                    f"Cannot use {name}: {who} is in both {homes[who]} and {item.split}, which "
                    "would flatter the scores. Keep each person in one split."
                )
    labels, trained = {i.label for i in items}, {i.label for i in items if i.split == "train"}
    if untrained := sorted(labels - trained):
        raise DataError(
            f"Cannot use {name}: the class {untrained[0]} has no training face. "
            "Add some, from more people."
        )
    if len(labels) < 2:
        raise DataError(
            f"Cannot use {name}: it has fewer than two classes. Name the folder above the classes."
        )
