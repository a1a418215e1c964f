import numpy as np
import pytest

from screening.analysis.analyzer import Analyzer
from screening.analysis.measure import vertical_ratio
from screening.analysis.redraw import pass_through, redraw
from screening.errors import UsageError
from screening.imaging.outlines import area, extent
from tests.support.cups import DISC_SIZE, DISC_X, DISC_Y, with_cup

PIXELS = with_cup(0.5, 0.5)[0]
LEFT_ALONE = np.full((4, 2), np.nan)


@pytest.fixture(scope="module")
def analyzer():
    return Analyzer()


def ellipse(width, height, points=4, shift=0):
    angles = 2 * np.pi * np.arange(points) / points
    return np.c_[width * np.cos(angles) + shift, height * np.sin(angles)] * DISC_SIZE / 2 + (DISC_X, DISC_Y)


OUTLINES = np.stack([ellipse(1, 1, 96), ellipse(0.5, 0.5, 96)])


@pytest.mark.parametrize("height", [0.2, 0.5, 0.72, 0.9, 1.1])
def test_the_cup_follows_the_reader_and_the_disc_stays(analyzer, height):
    new = redraw(analyzer.networks, PIXELS, OUTLINES, np.stack([LEFT_ALONE, ellipse(0.5, height)[::-1]]))
    assert vertical_ratio(new) == pytest.approx(min(height, 1), abs=0.002)
    assert vertical_ratio(new) <= 1 + 1e-9
    assert (new[0] == OUTLINES[0]).all()


@pytest.mark.parametrize("seed", range(20))
def test_an_outline_passes_through_the_points_in_whatever_order_they_came(seed):
    random = np.random.default_rng(seed)
    width, height = random.uniform(0.2, 1, 2)
    clicks = random.permutation(
        ellipse(width, height) + random.normal(0, 0.05 * min(width, height) * DISC_SIZE, (4, 2))
    )
    new = pass_through(ellipse(*random.uniform(0.2, 1, 2), 96), clicks)
    assert np.linalg.norm(new[:, None] - clicks, axis=2).min(axis=0).max() < 1e-6
    assert extent(new) == pytest.approx(extent(clicks))
    assert area(new) == pytest.approx(np.pi / 4 * extent(clicks).prod(), rel=0.08)


def test_an_eye_without_outlines_can_be_drawn(analyzer):
    new = redraw(analyzer.networks, PIXELS, None, np.stack([ellipse(1, 1), ellipse(0.5, 0.5)]))
    assert extent(new[0]) == pytest.approx((DISC_SIZE, DISC_SIZE), rel=0.001)
    assert vertical_ratio(new) == pytest.approx(0.5, abs=0.001)


@pytest.mark.parametrize(
    ("disc", "cup", "message"),
    [
        (ellipse(0, 0), LEFT_ALONE, "too close"),
        (LEFT_ALONE, ellipse(0.5, 0), "too close"),
        (LEFT_ALONE, ellipse(0.5, 0.5, shift=1.5), "outside the disc"),
        (ellipse(1, 1, shift=3), LEFT_ALONE, "outside the disc"),
        (ellipse(9, 9), LEFT_ALONE, "outside the picture"),
        (LEFT_ALONE, np.r_[ellipse(0.5, 0.5)[:3], LEFT_ALONE[:1]], "all four"),
    ],
)
def test_impossible_points_are_refused(analyzer, disc, cup, message):
    with pytest.raises(UsageError, match=message):
        redraw(analyzer.networks, PIXELS, OUTLINES, np.stack([disc, cup]))
