import pytest
from hypothesis import given
from hypothesis import strategies as st

from miena.tables.times import clock, length, parse_seconds, parse_span


@pytest.mark.parametrize(
    "text", ["90", " 90.0 ", "90,0", "90 s", "1:30", "01:30", "00:01:30", "0:01:30,000", "1.5 min"]
)
def test_ninety_seconds(text):
    assert parse_seconds(text) == 90


@pytest.mark.parametrize("text", ["", "nan", "inf", "-5", "1:75", "1:2:3:4", "soon", "1,200"])
def test_what_is_no_time_or_two_times_is_refused(text):
    with pytest.raises(ValueError, match="Write"):
        parse_seconds(text)


@given(st.integers(0, 10**6))
def test_a_shown_time_reads_back(tenths):
    assert parse_seconds(clock(tenths / 10, 1)) == pytest.approx(tenths / 10)


@given(st.text("0123456789:.,' smin-", max_size=12))
def test_any_text_is_a_time_or_a_plain_refusal(text):
    try:
        assert parse_seconds(text) >= 0
    except ValueError as error:
        assert "Write" in str(error)


def test_spans_and_lengths():
    assert (parse_span("2:5.5"), parse_span("1:30-1:35")) == ((2, 5.5), (90, 95))
    assert [length(s) for s in (0, 4.54, 59.7, 125, 4200)] == [
        "0 s",
        "4.5 s",
        "1 min",
        "2 min 5 s",
        "1 h 10 min",
    ]
