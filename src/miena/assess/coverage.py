"""Finds when one person was observed well enough for pain to have shown."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from miena.assess import rules
from miena.assess.episodes import frames_in
from miena.assess.states import UNREAD
from miena.evidence.observations import PROBLEM, PROBLEMS, Rows
from miena.intervals import Interval, merge_intervals, subtract_intervals


class Coverage(NamedTuple):
    """Time is unobserved unless it lies in one of `intervals`."""

    rows: Rows
    intervals: NDArray[np.float64]  # (count, 2), in time order.
    duration_s: float  # Of the recording.
    person: int | None = None  # Set for a person who is not the patient, but could be.

    def find_gaps(self, interval: Interval) -> list[Interval]:
        """Return the unobserved parts of `interval`."""
        first_index = self.intervals[:, 1].searchsorted(interval[0])
        end_index = self.intervals[:, 0].searchsorted(interval[1])
        observed = map(tuple, self.intervals[first_index:end_index].tolist())
        return subtract_intervals([interval], observed)

    def find_cause(self, interval: Interval) -> str:
        """Return the commonest reason why time within `interval` was unobserved."""
        start_s, end_s = interval
        if not 0 <= (start_s + end_s) / 2 <= self.duration_s:
            return "unrecorded"
        rows = self.rows[frames_in(self.rows, interval)]
        durations_s = np.minimum(rows["shown_s"], end_s - rows["time_s"])
        problems = np.where(rows["repeated"], PROBLEM["frozen"], rows["problem"])
        by_problem = np.bincount(problems, durations_s, len(PROBLEMS)).tolist()
        seconds = {str(name): by_problem[code] for name, code in PROBLEM.items() if name}
        seconds["unsure"] = float(durations_s[rows["unsure"] & (problems == 0)].sum())
        is_sparse = (rows["shown_s"] > rules.MAX_SAMPLE_INTERVAL_S + 1e-3) & (problems == 0)
        seconds["low_frame_rate"] = float(durations_s[is_sparse].sum())
        # Time without a row lies between frames, or in frames that lack this face.
        missing_cause = "low_frame_rate" if len(rows) > 1 and is_sparse.all() else "no_face"
        missing_s = end_s - start_s - sum(by_problem)
        seconds[missing_cause] = seconds.get(missing_cause, 0) + missing_s
        return max(seconds, key=seconds.__getitem__)


def find_valid_samples(rows: Rows) -> NDArray[np.bool_]:
    """Return which `rows` show a readable, live face that is certainly this person's."""
    return (rows["state"] != UNREAD) & ~rows["repeated"] & ~rows["unsure"]


def compute_coverage(rows: Rows, duration_s: float) -> Coverage:
    """Return the time between those valid samples of one person's `rows` that follow closely."""
    times_s = rows["time_s"][find_valid_samples(rows)]
    return Coverage(rows, _join_samples(times_s, duration_s), duration_s)


def compute_candidate_coverage(
    rows: Rows, duration_s: float, person: int, *, is_picture: bool, may_be_absent: bool
) -> Coverage:
    """Return the coverage of `person`, who could be the patient.

    A picture need not be live. With `may_be_absent`, time out of view counts as observed.
    """
    is_valid = (rows["state"] != UNREAD) & ~rows["repeated"]
    if is_picture:
        is_valid = (rows["state"] != UNREAD) | (rows["problem"] == PROBLEM["frozen"])
    intervals = _join_samples(rows["time_s"][is_valid], duration_s)
    if may_be_absent:
        in_view = map(tuple, _join_samples(rows["time_s"], duration_s).tolist())
        absent = subtract_intervals([(0, duration_s)], in_view)
        merged = merge_intervals([*map(tuple, intervals.tolist()), *absent])
        intervals = np.array(merged).reshape(-1, 2)
    return Coverage(rows, intervals, duration_s, person)


def _join_samples(times_s: NDArray[np.float64], duration_s: float) -> NDArray[np.float64]:
    if not len(times_s):
        return np.empty((0, 2))
    is_last = np.diff(times_s, append=duration_s) > rules.MAX_SAMPLE_INTERVAL_S + 1e-3
    ends_s = times_s[is_last] + rules.SAMPLE_COVERAGE_S
    if not is_last[-1]:
        ends_s = np.append(ends_s, duration_s)
    return np.column_stack([times_s[np.append(True, is_last[:-1])], ends_s])
