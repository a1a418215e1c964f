from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from screening.analysis.study import judge_study
from screening.results import Eye, Grade, Outcome, PhotographResult, Reason, StudyOutcome
from screening.settings.analysis import ReferralSettings
from tests.support.shapes import measured

R, L = Eye.RIGHT, Eye.LEFT
RULES, ONE_EYE = ReferralSettings(), ReferralSettings(accept_one_eye=True)


def unmeasured(eye, outcome=Outcome.UNGRADABLE, eye_inferred=None, code="why"):
    return PhotographResult(outcome, (Reason(code, "Why."),), eye=eye, eye_inferred=eye_inferred)


def looks(eye, vcdr=0.4, score=0.1):
    return measured(None, vcdr, score, eye_inferred=eye)


eyes = st.sampled_from([R, L, None])
photographs = st.one_of(
    st.builds(measured, eyes, st.floats(0.1, 0.9), st.floats(0, 1), quality=st.floats(0, 1), eye_inferred=eyes),
    st.builds(unmeasured, eyes, st.sampled_from([Outcome.UNGRADABLE, Outcome.SKIPPED, Outcome.ERROR]), eyes),
)


@given(st.lists(photographs, max_size=5), st.integers(0, 1))
def test_no_referral_needs_both_eyes_and_nothing_in_doubt(results, unfinished):
    study = judge_study(results, RULES, unfinished)
    outcomes = {result.outcome for result in results}
    assert study.reasons
    assert (study.grade is not None) == (study.outcome == StudyOutcome.REFER)
    assert (study.grade == Grade.LIKELY) == any(result.grade == Grade.LIKELY for result in results)
    for eye, place in ((R, study.right), (L, study.left), (None, study.unknown)):
        if {result.outcome for result in results if result.side == eye and result.measures} == {Outcome.REFER}:
            assert results[place].outcome == study.outcome == "refer"
    if study.outcome == StudyOutcome.NO_REFERRAL:
        assert {R, L} <= {result.side for result in results if result.measures}
        assert round(abs(results[study.right].measures.vcdr - results[study.left].measures.vcdr), 6) < 0.2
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
        ([measured(None), unmeasured(None)], ONE_EYE, "incomplete", ["eye_missing", "eye_missing"]),
        ([looks(R), unmeasured(None, eye_inferred=R)], ONE_EYE, "incomplete", ["eye_missing", "sides_inferred"]),
        ([measured(R), unmeasured(R, eye_inferred=L)], ONE_EYE, "incomplete", ["eye_missing"]),
        ([measured(R), unmeasured(R)], ONE_EYE, "no_referral", ["one_eye_accepted"]),
        ([measured(None, 0.6), measured(None, 0.3)], ONE_EYE, "refer", ["asymmetry"]),
        ([measured(R), unmeasured(L, Outcome.ERROR)], RULES, "incomplete", ["eye_failed", "unfinished"]),
        ([looks(R), looks(L)], RULES, "no_referral", ["below_thresholds", "sides_inferred"]),
        ([looks(R), looks(R)], RULES, "incomplete", ["eye_missing", "sides_inferred"]),
        ([measured(R), *[unmeasured(L, code="hazy")] * 2], RULES, "incomplete", ["eye_ungradable", "repeated_haze"]),
        ([], ONE_EYE, "incomplete", ["eye_missing", "eye_missing"]),
    ],
)
def test_outcomes(results, rules, outcome, codes):
    study = judge_study(results, rules)
    assert (study.outcome, [reason.code for reason in study.reasons]) == (outcome, codes)


def test_swapped_labels_still_refer_on_asymmetry():
    study = judge_study([measured(R, 0.6, eye_inferred=L), measured(L, 0.31, eye_inferred=R)], RULES)
    assert (study.outcome, study.grade, study.asymmetry) == ("refer", "borderline", 0.29)
    assert [reason.code for reason in study.reasons] == ["asymmetry", "eye_conflict", "eye_conflict"]


@pytest.mark.parametrize(
    ("right", "outcome", "place"),
    [
        ([measured(R, score=0.55), measured(R, score=0.3)], "no_referral", 1),
        ([measured(R, score=0.7), measured(R, score=0.4)], "refer", 0),
        ([measured(R, score=0.8), *[measured(R, score=0.0)] * 5], "refer", 0),
        ([measured(R, score=0.55, eye_inferred=L), measured(R, score=0.3)], "refer", 0),
        ([measured(R, 0.55, score=0.55), measured(R, 0.3)], "refer", 0),
        ([replace(measured(R, score=0.55), thresholds=None), measured(R)], "refer", 0),
        ([measured(R, score=0.7), measured(R, score=0.45, corrected=True)], "no_referral", 1),
        ([measured(R, score=0.55, corrected=True), measured(R, score=0.1)], "refer", 0),
        ([measured(R, score=0.9), measured(R, corrected=True)], "refer", 1),
    ],
)
def test_photographs_of_one_eye_are_judged_together(right, outcome, place):
    study = judge_study([*right, measured(L, 0.45)], RULES)
    assert (study.outcome, study.right) == (outcome, place)


def test_a_referral_stands_for_its_eye_and_otherwise_the_clearest_does():
    results = [unmeasured(R), measured(R, quality=0.5), measured(R, quality=0.9)]
    assert judge_study(results, RULES).right == 2
    assert judge_study([*results, measured(R, 0.8, quality=0.1)], RULES).right == 3


@pytest.mark.parametrize(
    ("code", "before", "repeated"), [("hazy", [L], True), ("hazy", [R], False), ("blur", [L], False)]
)
def test_haze_at_two_visits_asks_for_an_examination(code, before, repeated):
    study = judge_study([measured(R), unmeasured(L, code=code)], RULES, hazy_before=before)
    assert ("repeated_haze" in [reason.code for reason in study.reasons]) == repeated
