import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from screening.analysis.measure import measure
from screening.analysis.referral import CUPPED_IN_HAZE, grade_referral, judge_eye, judge_photograph
from screening.results import Outcome
from tests.support.shapes import BLANK, THRESHOLDS, ellipse, measured, measures_of


@given(st.floats(0.1, 1), st.floats(0.1, 1), st.floats(20, 900))
def test_ratios_of_ellipses(across, down, size):
    outlines = np.stack([ellipse(7, 9, 0.9 * size, size), ellipse(7, 9, 0.9 * size * across, size * down)])
    measures = measure(BLANK, outlines, 0.08, 0.5)
    assert (measures.vcdr, measures.hcdr, measures.area_ratio) == pytest.approx((down, across, down * across), abs=1e-3)
    assert measures.rim[0] == measures.rim[12] == pytest.approx((1 - down) / 2, abs=1e-3)
    assert 0 <= measures.vcdr_interval[0] < measures.vcdr <= measures.vcdr_interval[1] <= 1


def test_the_rim_runs_clockwise_from_twelve():
    outlines = np.stack([ellipse(0, 0, 100, 100), ellipse(20, 0, 50, 50)])
    rim = measure(BLANK, outlines, 0.05, 0.5).rim
    assert (rim[6], rim[18]) == pytest.approx((0.05, 0.45), abs=1e-3)


def test_a_picture_stored_on_its_side_is_measured_upright():
    sideways = replace(BLANK, to_stored=np.array([[0.0, 2, 0], [2, 0, 0]]))
    measures = measure(sideways, np.stack([ellipse(0, 0, 100, 100), ellipse(0, 0, 30, 80)]), 0.05, 0.5)
    assert measures.vcdr == pytest.approx(0.8)
    assert np.ptp(measures.cup, axis=0) == pytest.approx([160, 60])


@pytest.mark.parametrize(
    ("measures", "codes"),
    [
        (measures_of(0.69, 0.49), ["below_thresholds"]),
        (measures_of(0.7), ["vcdr"]),
        (measures_of(0.4, score=0.5), ["score"]),
        (measures_of(0.5, cup_shift=0.16), ["thin_rim"]),
        (measures_of(0.5, cup_shift=-0.16), ["thin_rim"]),
        (measures_of(1.0, score=0.9), ["score", "vcdr", "thin_rim"]),
        (measures_of(0.4, score=math.nan), ["score"]),
    ],
)
def test_each_rule_names_itself(measures, codes):
    outcome, reasons = judge_eye(measures, THRESHOLDS)
    assert [reason.code for reason in reasons] == codes
    assert (outcome == Outcome.NO_REFERRAL) == (codes == ["below_thresholds"])


@given(st.floats(0.05, 1), st.floats(0, 1), st.floats(0, 1), st.floats(0, 1))
def test_a_worse_eye_never_loses_its_referral(vcdr, score, larger, higher):
    before, _ = judge_eye(measures_of(vcdr, score), THRESHOLDS)
    after, _ = judge_eye(measures_of(max(vcdr, larger), max(score, higher)), THRESHOLDS)
    assert (before, after) != (Outcome.REFER, Outcome.NO_REFERRAL)


@pytest.mark.parametrize(("shift", "words"), [(0.16, "inferior pole"), (-0.16, "superior pole")])
def test_the_thin_pole_is_named(shift, words):
    assert words in judge_eye(measures_of(0.5, cup_shift=shift), THRESHOLDS)[1][0].text


@pytest.mark.parametrize(
    ("vcdr", "score", "with_two", "with_one"),
    [
        (0.4, 0.1, None, None),
        (0.4, 0.5, "borderline", "borderline"),
        (0.75, 0.1, "borderline", "borderline"),
        (0.75, 0.5, "borderline", "likely"),
        (0.4, 0.8, "likely", "borderline"),
        (0.4, math.nan, "borderline", "borderline"),
    ],
)
def test_grades_with_two_thresholds_and_with_one(vcdr, score, with_two, with_one):
    assert grade_referral(measures_of(vcdr, score), THRESHOLDS) == with_two
    assert grade_referral(measures_of(vcdr, score), replace(THRESHOLDS, likely=None)) == with_one


def test_a_cup_in_haze_stays_referred_when_it_is_judged_again():
    result = replace(measured(None), reasons=(CUPPED_IN_HAZE,))
    for limit, codes in ((0.7, ["vcdr", "cupped_in_haze"]), (0.8, ["cupped_in_haze"])):
        result = judge_photograph(result, measures_of(0.75), replace(THRESHOLDS, vcdr=limit))
        assert (result.outcome, result.grade) == ("refer", "borderline")
        assert [reason.code for reason in result.reasons] == codes
