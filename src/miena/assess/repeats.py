"""Finds the faces that only repeat an earlier image, with hindsight over a whole recording."""

import numpy as np
from numpy.typing import NDArray

from miena.assess import rules
from miena.evidence.observations import Rows


def find_repeats(
    faces: Rows, times_s: NDArray[np.float64], steps_s: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Return how long each face's image is shown, and whether it pads out a low frame rate.

    Both are 0 for a face that is a new image. `steps_s` is the time to the next frame.
    """
    order = faces["track"].argsort(stable=True)
    is_new = faces["changed"][order] | (np.diff(faces["track"][order], prepend=-1) != 0)
    starts_s = times_s[order][is_new]
    durations_s = (times_s + steps_s)[order][np.roll(is_new, -1)] - starts_s
    image_indices = is_new.cumsum() - 1
    repeat_s, is_low_rate = np.empty(len(faces)), np.empty(len(faces), np.bool_)
    repeat_s[order] = np.where(is_new, 0, durations_s[image_indices])
    is_low_rate[order] = ~is_new & _find_slow_cadence(starts_s, durations_s)[image_indices]
    return repeat_s, is_low_rate


def _find_slow_cadence(
    starts_s: NDArray[np.float64], durations_s: NDArray[np.float64]
) -> NDArray[np.bool_]:
    """Return which images belong to a series that is shown for long, equal times.

    An encoder also repeats the image of a motionless face, but for irregular times.
    """
    indices = np.flatnonzero(durations_s > rules.MAX_SAMPLE_INTERVAL_S + 1e-3)
    long_s, tolerance_s = durations_s[indices], rules.CADENCE_TOLERANCE_S
    continues = abs(np.diff(long_s, prepend=np.inf)) <= tolerance_s
    continues[1:] &= abs(np.diff(starts_s[indices]) - long_s[:-1]) <= tolerance_s
    series_indices = (~continues).cumsum()
    is_in_series = np.zeros(len(durations_s), np.bool_)
    is_in_series[indices] = np.bincount(series_indices)[series_indices] >= rules.MIN_CADENCE_COUNT
    return is_in_series
