from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from screening.networks.metadata import Calibration, ScoreThresholds
from screening.training.calibration import Finding, calibrate, carry_over
from screening.training.manifest import Row
from screening.training.recipe import Draw, ThresholdRecipe
from screening.training.sampling import draw_weights


def fit(found, screened=()):
    return calibrate(found, screened, ThresholdRecipe())


def findings(count, seed):
    random = np.random.default_rng(seed)
    return [
        Finding("set", vcdr, random.normal(2 * ill, 1.5), 0.04, ill, vcdr + random.normal(0, 0.04))
        for ill in (random.random(count) < 0.2).tolist()
        for vcdr in [random.normal(0.45 + 0.15 * ill, 0.08)]
    ]


def test_a_calibration_holds_on_new_cases():
    fitted, new = fit(findings(2000, 0)), findings(2000, 1)
    scores = np.array([fitted.score.score(finding.vcdr, finding.appearance) for finding in new])
    ill = np.array([finding.glaucoma for finding in new])
    for low in (0.1, 0.3, 0.5, 0.7):
        own = (low <= scores) & (scores < low + 0.2)
        share = own[ill].mean() / (own[ill].mean() + own[~ill].mean())
        assert share == pytest.approx(low + 0.1, abs=0.1)
    assert (scores[ill] >= fitted.score.threshold).mean() > 0.9
    assert roc_auc_score(ill, scores) > roc_auc_score(ill, [finding.vcdr for finding in new])
    assert fitted.interval == pytest.approx(1.645, abs=0.1)


def test_a_larger_cup_raises_the_score_even_where_the_cases_do_not_show_it():
    fitted = fit([replace(finding, vcdr=1 - finding.vcdr) for finding in findings(500, 0)]).score
    assert fitted.score(0.8, 0) > fitted.score(0.4, 0)


def test_too_few_cases_change_nothing_and_say_so(caplog):
    assert fit(findings(15, 0)) == Calibration()
    assert "not fitted" in caplog.text


@pytest.mark.parametrize("shift", [-0.1, 0.1])
def test_a_model_that_draws_other_cups_keeps_the_same_flag(shift):
    before, old = findings(200, 0), fit(findings(200, 1))
    after = [replace(finding, vcdr=finding.vcdr + shift, spread=finding.spread / 2) for finding in before]
    new = carry_over(old, list(zip(before, after, strict=True)), [])
    assert (new.score.threshold, new.interval) == pytest.approx((old.score.threshold, 2 * old.interval))
    for a, b in zip(before, after, strict=True):
        assert new.score.score(b.vcdr, b.appearance) == pytest.approx(old.score.score(a.vcdr, a.appearance), abs=1e-3)


@pytest.mark.parametrize("factor", [0.7, 1.4])
def test_a_model_that_is_more_or_less_sure_keeps_the_same_flag(factor):
    before, old = findings(200, 0), fit(findings(200, 1))
    after = [replace(each, vcdr=factor * each.vcdr, appearance=factor * each.appearance) for each in before]
    new = carry_over(old, list(zip(before, after, strict=True)), [])
    for a, b in zip(before, after, strict=True):
        assert new.score.score(b.vcdr, b.appearance) == pytest.approx(old.score.score(a.vcdr, a.appearance), abs=2e-3)


def test_a_camera_tells_nothing_about_the_diagnosis():
    rows = [
        Row.model_construct(manifest=Path(name), glaucoma=number < ill)
        for name, ill in (("rare.csv", 10), ("common.csv", 70))
        for number in range(100)
    ]
    chances, weights = draw_weights(rows, Draw())
    for own in (slice(100), slice(100, 200)):
        share = np.average([row.glaucoma for row in rows[own]], weights=(chances * weights)[own])
        assert share == pytest.approx(0.5)


def test_the_thresholds_flag_their_share_of_new_screening_like_eyes():
    def older(seed):
        return [replace(finding, appearance=finding.appearance + 1) for finding in findings(20000, seed)]

    score = fit(findings(500, 0), older(1)).score
    scores = np.array([score.score(each.vcdr, each.appearance) for each in older(2) if not each.glaucoma])
    assert (scores >= score.threshold).mean() == pytest.approx(0.2, abs=0.015)
    assert (scores >= score.likely).mean() == pytest.approx(0.07, abs=0.01)


def test_fine_tuning_keeps_every_threshold():
    found = findings(500, 0)
    old = fit(found, found).model_copy(update={"cameras": {"CR-2": ScoreThresholds(threshold=0.4, likely=0.6)}})
    new = carry_over(old, [(each, replace(each, appearance=2 * each.appearance)) for each in found], [])
    assert (new.score.threshold, new.score.likely, new.cameras) == (old.score.threshold, old.score.likely, old.cameras)
