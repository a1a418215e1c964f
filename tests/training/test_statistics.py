from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from screening.networks.metadata import Calibration
from screening.training.calibration import Finding, calibrate
from screening.training.manifest import Row
from screening.training.recipe import Draw
from screening.training.sampling import draw_weights
from screening.training.scores import auc, columns_of, figures_of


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
    assert (scores[ill] >= fitted.score.threshold).mean() == pytest.approx(0.9, abs=0.04)
    assert auc(scores, ill) > auc(np.array([finding.vcdr for finding in new]), ill)
    assert fitted.interval == pytest.approx(1.645, abs=0.1)


def test_too_few_cases_change_nothing_and_say_so(caplog):
    assert calibrate(findings(15, 0), Calibration(interval=3)) == Calibration(interval=3)
    assert "not fitted" in caplog.text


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
