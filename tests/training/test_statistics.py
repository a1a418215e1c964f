import numpy as np
import pytest

from screening.programme.visits import Visit
from screening.results import Outcome, PhotographResult
from screening.training.comparison import judge
from screening.training.scores import PATIENT_FIGURES, Figure, changes_of, columns_of, figures_of, patient_record
from tests.support.shapes import THRESHOLDS, measured


def test_a_patient_is_judged_as_a_study():
    def record(glaucoma, right, left):
        return patient_record(Visit(0, "", [right, left], glaucoma), THRESHOLDS)

    ungradable = PhotographResult(Outcome.UNGRADABLE, (), eye="L")
    records = [
        record(False, measured("R", 0.3), measured("L", 0.55)),
        record(False, measured("R"), measured("L", score=0.9)),
        record(False, measured("R"), measured("L")),
        record(False, measured("R"), ungradable),
        record(True, measured("R"), ungradable),
        record(True, measured("R", score=0.6), ungradable),
    ]
    figures = figures_of(columns_of(records), range(6), PATIENT_FIGURES)
    assert [figure.value for figure in figures.values()] == [0.5, 0.5, 0, 0, 0.5, 0.25, 0.25, 0.25]
    assert figures["glaucoma_patients_referred"].ungradable == 1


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
