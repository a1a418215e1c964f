import tomllib
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from screening.errors import UsageError
from screening.settings.analysis import ReferralSettings
from screening.training.percentiles import MeasuredEye, fit_percentiles
from screening.training.thresholds import Aim, fit_threshold
from tests.support.shapes import THRESHOLDS, measured

SMALL, LARGE = (measured(None, vcdr).measures for vcdr in (0.4, 0.75))


@given(st.lists(st.integers(1, 9990), min_size=5, max_size=60), st.floats(0.5, 0.99), st.booleans())
def test_the_threshold_just_reaches_its_aim(scores, share, glaucoma):
    scores = np.array(scores) / 10_000
    threshold = fit_threshold([replace(SMALL, glaucoma_score=s) for s in scores], THRESHOLDS, Aim(glaucoma, share))
    further = round(threshold + (0.0001 if glaucoma else -0.0001), 4)
    assert ((scores >= threshold) == glaucoma).mean() >= share - 1e-6
    assert ((scores >= further) == glaucoma).mean() < share


def test_a_specificity_that_the_other_rules_forbid_is_refused():
    with pytest.raises(UsageError, match="alone refer 5 of the 20"):
        fit_threshold([SMALL] * 15 + [LARGE] * 5, THRESHOLDS, Aim(False, 0.9))


def population(patients, mean=0.42):
    random = np.random.default_rng(0)
    centres = random.normal(mean, 0.1, patients)
    return [MeasuredEye(n, 1, eye, c + random.normal(0, 0.05)) for n, c in enumerate(centres) for eye in "RL"]


def test_percentiles_are_settings_and_recalls_do_not_move_them():
    eyes = population(4000)
    recalls = [eye._replace(visit=2, vcdr=0.9) for eye in eyes[:2000]]
    rules = ReferralSettings(**tomllib.loads(fit_percentiles(eyes + recalls, 97.5))["referral"])
    assert (rules.vcdr, rules.asymmetry) == pytest.approx((0.42 + 1.96 * 0.112, 2.24 * 0.071), abs=0.012)


def test_percentiles_need_enough_mostly_healthy_patients():
    with pytest.raises(UsageError, match="needs 200 patients"):
        fit_percentiles(population(199), 97.5)
    with pytest.raises(UsageError, match="mostly healthy"):
        fit_percentiles(population(500, mean=0.7), 97.5)
    assert "# asymmetry: too few" in fit_percentiles(population(300)[::2], 97.5)
