"""Arithmetic on time intervals, each a (start_s, end_s) pair."""

from collections.abc import Iterable

type Interval = tuple[float, float]


def merge_intervals(intervals: Iterable[Interval], max_gap_s: float = 0) -> list[Interval]:
    """Return the union of `intervals` in time order, without gaps of up to `max_gap_s`."""
    merged: list[Interval] = []
    for start_s, end_s in sorted(intervals):
        if merged and start_s <= merged[-1][1] + max_gap_s:
            merged[-1] = merged[-1][0], max(merged[-1][1], end_s)
        else:
            merged.append((start_s, end_s))
    return merged


def subtract_intervals(
    intervals: Iterable[Interval], removed: Iterable[Interval]
) -> list[Interval]:
    """Return the parts of the union of `intervals` that lie outside every one of `removed`."""
    remaining: list[Interval] = []
    cuts, first_index = merge_intervals(removed), 0
    for start_s, end_s in merge_intervals(intervals):
        while first_index < len(cuts) and cuts[first_index][1] <= start_s:
            first_index += 1
        index = first_index
        while index < len(cuts) and cuts[index][0] < end_s:
            if start_s < cuts[index][0]:
                remaining.append((start_s, cuts[index][0]))
            start_s = cuts[index][1]
            index += 1
        if start_s < end_s:
            remaining.append((start_s, end_s))
    return remaining
