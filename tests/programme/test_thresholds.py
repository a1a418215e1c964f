from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from screening.errors import UsageError
from screening.programme.thresholds import Aim, Measure, fit_likely, fit_threshold, performance
from screening.programme.visits import DiagnosedEye, Visit, judged, referred_up_to, with_score
from tests.support.shapes import THRESHOLDS, measured

SHAPES = {vcdr: measured(None, vcdr) for vcdr in (0.4, 0.55, 0.75)}
SCORES = st.integers(1, 9990).map(lambda steps: steps / 10_000)


def photograph(score, eye="R", vcdr=0.4):
    return replace(SHAPES[vcdr], eye=eye, measures=replace(SHAPES[vcdr].measures, glaucoma_score=score))


def patients(scores, glaucoma, vcdr=0.4):
    eyes = [[photograph(float(score), vcdr=vcdr)] for score in scores]
    return [Visit(object(), "", eye, glaucoma, [DiagnosedEye(eye, glaucoma)]) for eye in eyes]


@settings(max_examples=30, deadline=None)
@given(st.lists(SCORES, min_size=30, max_size=40), st.floats(0.5, 0.9), st.booleans())
def test_the_threshold_just_reaches_its_aim(scores, share, glaucoma):
    aim = Aim(Measure.SENSITIVITY if glaucoma else Measure.SPECIFICITY, share)
    fitted, scores = fit_threshold(patients(scores, glaucoma), THRESHOLDS, aim), np.array(scores)
    further = round(fitted.score + (0.0001 if glaucoma else -0.0001), 4)
    assert ((scores >= fitted.score) == glaucoma).mean() >= share - 1e-6
    assert ((scores >= further) == glaucoma).mean() < share
    assert fitted.likely >= fitted.score


@given(st.lists(st.builds(photograph, SCORES, st.sampled_from(["R", "L", None]), st.sampled_from([*SHAPES]))), SCORES)
def test_one_number_tells_at_which_thresholds_a_study_is_referred(results, score):
    referred = judged(results, with_score(THRESHOLDS, score)).outcome == "refer"
    assert referred == (score <= referred_up_to(results, THRESHOLDS))


def test_a_specificity_that_the_other_rules_forbid_is_refused():
    visits = patients([0.1] * 30, False) + patients([0.1] * 10, False, vcdr=0.75)
    with pytest.raises(UsageError, match="alone refer 10 of the 40"):
        fit_threshold(visits, THRESHOLDS, Aim(Measure.SPECIFICITY, 0.9))


def test_a_referral_rate_allows_for_the_other_rules_and_has_a_cost():
    visits = patients(np.linspace(0.01, 0.5, 170), False) + patients(np.linspace(0.41, 0.9, 20), True)
    visits += patients([0.1] * 10, False, vcdr=0.75)
    fitted = fit_threshold(visits, THRESHOLDS, Aim(Measure.REFERRAL_RATE, 0.1))
    shares = performance(visits, lambda camera: fitted)
    assert (shares["All studies: referred"].value, shares["Patients with glaucoma: referred"].value) == (0.1, 0.5)


def test_likely_lies_just_above_its_share_of_the_healthy():
    assert fit_likely(patients(np.arange(100) / 200, False), THRESHOLDS, 0.93).likely == 0.4601
    with pytest.raises(UsageError, match="43 patients without glaucoma, and there are 42"):
        fit_likely(patients([0.1] * 42, False), THRESHOLDS, 0.93)
