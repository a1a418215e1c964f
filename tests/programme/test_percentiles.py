import tomllib

import numpy as np
import pytest

from screening.errors import UsageError
from screening.programme.percentiles import MeasuredEye, fit_percentiles
from screening.settings.analysis import ReferralSettings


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
