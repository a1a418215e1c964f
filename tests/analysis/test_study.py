import pytest
from hypothesis import given
from hypothesis import strategies as st

from screening.analysis.study import judge_study
from screening.results import Eye, Outcome, PhotographResult, Reason, StudyOutcome
from screening.settings.analysis import ReferralSettings
from tests.support.shapes import measured

R, L = Eye.RIGHT, Eye.LEFT
RULES, ONE_EYE = ReferralSettings(), ReferralSettings(accept_one_eye=True)


def unmeasured(eye, outcome=Outcome.UNGRADABLE):
    return PhotographResult(outcome, (Reason("why", "Why."),), eye=eye)


eyes = st.sampled_from([R, L, None])
photographs = st.one_of(
    st.builds(measured, eyes, st.floats(0.1, 0.9), st.floats(0, 0.6), quality=st.floats(0, 1), eye_inferred=eyes),
    st.builds(unmeasured, eyes, st.sampled_from([Outcome.UNGRADABLE, Outcome.SKIPPED, Outcome.ERROR])),
)


@given(st.lists(photographs, max_size=5), st.integers(0, 1))
def test_no_referral_needs_both_eyes_and_nothing_in_doubt(results, unfinished):
    study = judge_study(results, RULES, unfinished)
    outcomes = {result.outcome for result in results}
    assert study.reasons
    if Outcome.REFER in outcomes:
        assert study.outcome == StudyOutcome.REFER
    if study.outcome == StudyOutcome.NO_REFERRAL:
        assert {R, L} <= {result.eye for result in results if result.measures}
        assert not unfinished
        assert Outcome.ERROR not in outcomes


@given(st.lists(photographs, max_size=5), st.randoms())
def test_the_order_of_arrival_does_not_matter(results, random):
    assert judge_study(results, RULES).outcome == judge_study(random.sample(results, len(results)), RULES).outcome


@pytest.mark.parametrize(
    ("results", "rules", "outcome", "codes"),
    [
        ([measured(R), measured(L)], RULES, "no_referral", ["below_thresholds"]),
        ([measured(R, 0.6), measured(L, 0.4)], RULES, "refer", ["asymmetry"]),
        ([measured(R, 0.75)], RULES, "refer", ["vcdr", "eye_missing"]),
        ([measured(R), measured(None)], RULES, "incomplete", ["eye_missing"]),
        ([measured(R), unmeasured(L)], RULES, "incomplete", ["eye_ungradable"]),
        ([measured(R, eye_inferred=R), measured(L, eye_inferred=R)], RULES, "incomplete", ["same_eye", "eye_conflict"]),
        ([measured(R)], ONE_EYE, "no_referral", ["one_eye_accepted"]),
        ([measured(R), unmeasured(L)], ONE_EYE, "incomplete", ["eye_ungradable"]),
        ([], ONE_EYE, "incomplete", ["eye_missing", "eye_missing"]),
    ],
)
def test_outcomes(results, rules, outcome, codes):
    study = judge_study(results, rules)
    assert (study.outcome, [reason.code for reason in study.reasons]) == (outcome, codes)


def test_a_conflict_is_shown_and_gives_no_asymmetry():
    study = judge_study([measured(R, 0.4), measured(L, 0.45, eye_inferred=R)], RULES)
    assert (study.left, study.asymmetry) == (1, None)
    assert "eye_conflict" in [reason.code for reason in study.reasons]


def test_a_referral_stands_for_its_eye_and_otherwise_the_clearest_does():
    results = [unmeasured(R), measured(R, quality=0.5), measured(R, quality=0.9)]
    assert judge_study(results, RULES).right == 2
    assert judge_study([*results, measured(R, 0.8, quality=0.1)], RULES).right == 3
