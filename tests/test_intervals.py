from hypothesis import given
from hypothesis import strategies as st

from miena.intervals import merge_intervals, subtract_intervals

INTERVALS = st.lists(
    st.builds(lambda start, length: (start, start + length), st.integers(0, 20), st.integers(1, 6))
)


def list_seconds(intervals):
    return [second for start, end in intervals for second in range(start, end)]


@given(INTERVALS, INTERVALS)
def test_interval_arithmetic_matches_set_arithmetic(intervals, removed):
    seconds = set(list_seconds(intervals))

    assert list_seconds(merge_intervals(intervals)) == sorted(seconds)
    assert list_seconds(subtract_intervals(intervals, removed)) == sorted(
        seconds - set(list_seconds(removed))
    )
