import pytest
from hypothesis import given
from hypothesis import strategies as st

from miena.assess.suggestion import Attempt, Visit, suggest
from miena.text.suggestions import advice_in_words, grounds_in_words

DAY = "2027-01-05T12:00:00+00:00"


def did(intensity=2, verdict="no_pain", exercise="Reach", **more):
    return Attempt(exercise=exercise, intensity=intensity, verdict=verdict, **more)


def visit(*attempts, **more):
    hurt = any(each.verdict == "pain" for each in attempts)
    return Visit(0, DAY, attempts, **{"verdict": "pain" if hurt else "no_pain"} | more)


def suggested(*visits):
    return suggest("reach", [each._replace(session=n) for n, each in enumerate(visits)])


CALM = visit(did())


@pytest.mark.parametrize(
    ("visits", "words", "code"),
    [
        ([CALM, CALM], "Progress from 2", "twice"),
        ([visit(did(verdict="pain")), CALM, CALM], "Progress from 2", "twice"),
        ([CALM, visit(did(exercise="Grip")), CALM], "Progress from 2", "twice"),
        ([visit(did("2 kg")), visit(did("1500 g"))], "Progress from 1500 g", "twice"),
        ([visit(did(None)), visit(did(None))], "Progress", "twice"),
        ([visit(did("red")), visit(did("red"))], "Progress from red", "twice"),
        ([CALM], "Hold at 2", "only_once"),
        ([CALM, visit(did(2), did(3))], "Hold at 3", "only_once"),
        ([visit(did("40 W")), visit(did("2 kg"))], "Hold at 2 kg", "only_once"),
        ([visit(did(verdict="cannot_tell")), CALM], "Hold at 2", "only_once"),
        ([visit(did(), has_evidence=False), CALM], "Hold at 2", "only_once"),
        ([CALM, visit(did(), own_rating=1)], "Hold at 2", "own_rating"),
        ([CALM, CALM, visit(own_rating=3)], "Hold at 2", "own_rating"),
        ([CALM, visit(did(), did(1, "pain", "Grip"))], "Hold at 2", "recent_pain"),
        ([visit(did(), hinted=True), CALM], "Hold at 2", "recent_hint"),
        ([CALM, visit(did(), fatigued=True)], "Hold at 2", "fatigue"),
        ([CALM, visit(did(strain=0.5))], "Hold at 2", "strain"),
        ([CALM, visit(did(4, "pain"), did(2), did(3, "pain"))], "Reduce below 3", "pain"),
        ([CALM, visit(did(2, "cannot_tell"), did(3))], "Not enough seen at 2", "cannot_tell"),
        ([CALM, visit(did(), has_evidence=False)], "Not enough seen at 2", "no_evidence"),
    ],
)
def test_each_step_of_the_rule(visits, words, code):
    suggestion = suggested(*visits)

    assert (advice_in_words(suggestion), suggestion.code) == (words, code)
    assert "Jan 2027" in grounds_in_words(suggestion)


VERDICTS = st.sampled_from(["no_pain", "no_pain", "no_pain", "pain", "cannot_tell"])
RATINGS = st.sampled_from([None, None, 0, 4])
VISITS = st.builds(
    lambda attempts, rating, evidence: visit(*attempts, own_rating=rating, has_evidence=evidence),
    st.lists(st.builds(did, st.integers(1, 3), VERDICTS, own_rating=RATINGS), min_size=1),
    RATINGS,
    st.booleans(),
)


@given(VISITS, st.booleans())
def test_progress_is_never_against_a_rating_or_an_unearned_no_pain(other, last):
    earned = all(each.verdict == "no_pain" and not each.own_rating for each in other.attempts)
    visits = [visit(did(3)), other] if last else [other, visit(did(1))]

    progress = suggested(*visits).advice == "progress"

    assert progress == (earned and other.has_evidence and not other.own_rating)
