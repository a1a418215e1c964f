from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from screening.networks.metadata import Calibration
from screening.training.calibration import Finding, calibrate, carry_over
from screening.training.comparison import judge
from screening.training.manifest import Row
from screening.training.recipe import Draw
from screening.training.sampling import draw_weights
from screening.training.scores import Figure, auc, changes_of, columns_of, figures_of


@given(st.lists(st.integers(0, 5), min_size=4, max_size=30))
def test_auc_agrees_with_scikit_learn(scores):
    labels = np.arange(len(scores)) % 2
    assert auc(np.array(scores), labels) == pytest.approx(roc_auc_score(labels, scores))


def test_ungradable_eyes_are_counted_beside_a_figure():
    records = [{"ungradable": 0, "glaucoma": 1, "referred_ill": n % 4 > 0, "cleared": n % 4 == 0} for n in range(40)]
    records += [{"ungradable": 1, "glaucoma": 1, "cleared": 0}] * 10
    figures = figures_of(columns_of(records), range(50))
    sensitivity = figures["sensitivity"]
    assert (sensitivity.value, sensitivity.cases, sensitivity.ungradable) == (0.75, 40, 10)
    assert 0.55 < sensitivity.low < 0.7 < 0.8 < sensitivity.high < 0.95
    assert (figures["ungradable"].value, figures["glaucoma_cleared"].value) == (0.2, 0.2)
    assert "auc" not in figures


def test_one_patients_many_pictures_do_not_narrow_the_interval():
    columns = columns_of([{"ungradable": n // 20 % 2} for n in range(200)])
    apart, together = (figures_of(columns, np.arange(200) // size)["ungradable"] for size in (1, 20))
    assert together.high - together.low > 3 * (apart.high - apart.low)


def findings(count, seed):
    random = np.random.default_rng(seed)
    return [
        Finding("set", vcdr, random.normal(2 * ill, 1.5), 0.04, ill, vcdr + random.normal(0, 0.04))
        for ill in (random.random(count) < 0.2).tolist()
        for vcdr in [random.normal(0.45 + 0.15 * ill, 0.08)]
    ]


def test_a_calibration_holds_on_new_cases():
    fitted, new = calibrate(findings(2000, 0), Calibration()), findings(2000, 1)
    scores = np.array([fitted.score.score(finding.vcdr, finding.appearance) for finding in new])
    ill = np.array([finding.glaucoma for finding in new])
    for low in (0.1, 0.3, 0.5, 0.7):
        own = (low <= scores) & (scores < low + 0.2)
        share = own[ill].mean() / (own[ill].mean() + own[~ill].mean())
        assert share == pytest.approx(low + 0.1, abs=0.1)
    assert (scores[ill] >= fitted.score.threshold).mean() > 0.9
    assert auc(scores, ill) > auc(np.array([finding.vcdr for finding in new]), ill)
    assert fitted.interval == pytest.approx(1.645, abs=0.1)


def test_a_larger_cup_raises_the_score_even_where_the_cases_do_not_show_it():
    fitted = calibrate([replace(finding, vcdr=1 - finding.vcdr) for finding in findings(500, 0)], Calibration()).score
    assert fitted.score(0.8, 0) > fitted.score(0.4, 0)


def test_too_few_cases_change_nothing_and_say_so(caplog):
    assert calibrate(findings(15, 0), Calibration(interval=3)) == Calibration(interval=3)
    assert "not fitted" in caplog.text


@pytest.mark.parametrize("shift", [-0.1, 0.1])
def test_a_model_that_draws_other_cups_keeps_the_same_flag(shift):
    before, old = findings(200, 0), calibrate(findings(200, 1), Calibration())
    after = [replace(finding, vcdr=finding.vcdr + shift, spread=finding.spread / 2) for finding in before]
    new = carry_over(old, list(zip(before, after, strict=True)), [])
    assert (new.score.threshold, new.interval) == pytest.approx((old.score.threshold, 2 * old.interval))
    for a, b in zip(before, after, strict=True):
        assert new.score.score(b.vcdr, b.appearance) == pytest.approx(old.score.score(a.vcdr, a.appearance), abs=1e-3)


@pytest.mark.parametrize("factor", [0.7, 1.4])
def test_a_model_that_is_more_or_less_sure_keeps_the_same_flag(factor):
    before, old = findings(200, 0), calibrate(findings(200, 1), Calibration())
    after = [replace(each, vcdr=factor * each.vcdr, appearance=factor * each.appearance) for each in before]
    new = carry_over(old, list(zip(before, after, strict=True)), [])
    for a, b in zip(before, after, strict=True):
        assert new.score.score(b.vcdr, b.appearance) == pytest.approx(old.score.score(a.vcdr, a.appearance), abs=2e-3)


def test_a_change_is_paired_by_eye():
    dice = np.linspace(0.6, 0.9, 10)
    old, new = (columns_of([{"ungradable": 0, "has_cup": 1, "cup_dice": d + gain} for d in dice]) for gain in (0, 0.02))
    assert changes_of(old, new, range(10), ["cup_dice", "auc"]) == {"cup_dice": Figure(0.02, 0.02, 0.02, 10, 0)}


@pytest.mark.parametrize(
    ("other", "patients", "verdict"),
    [
        ({}, 10, "better"),
        ({}, 4, "unclear"),
        ({"disc_dice": (-0.002, -0.003, -0.001)}, 10, "better"),
        ({"vcdr_error": (0.02, 0.01, 0.03)}, 10, "worse"),
        ({"ungradable": (0.5, 0.2, 0.8)}, 4, "worse"),
        ({"glaucoma_cleared": (0.1, 0, 0.3)}, 10, "unclear"),
        ({"cup_dice": (0.05, -0.01, 0.1)}, 10, "unclear"),
    ],
)
def test_a_gain_in_cup_dice_excuses_no_loss(other, patients, verdict):
    change = {name: Figure(*ends, patients, 0) for name, ends in ({"cup_dice": (0.05, 0.03, 0.07)} | other).items()}
    assert judge(change, patients)[0] == verdict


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
