import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.measure import points_in_poly

from screening.imaging.outlines import area, draw_mask, fill_outline, reach
from tests.support.shapes import ellipse, measures_of


@given(st.integers(0, 2**31))
def test_filling_takes_the_pixels_whose_centres_are_inside(seed):
    random = np.random.default_rng(seed)
    outline = ellipse(0, 0, 2, 2, 17) * random.uniform(3, 25, (17, 1)) + random.uniform(-10, 50, 2)
    centres = np.indices((31, 47))[::-1].reshape(2, -1).T
    assert np.array_equal(fill_outline(outline, (47, 31)), points_in_poly(centres, outline).reshape(31, 47))


def test_a_mask_has_the_three_levels_and_the_given_size():
    mask = draw_mask(measures_of(0.4), (70, 60))
    assert mask.shape == (60, 70)
    assert (mask[0, 0], mask[30, 0], mask[59, 69]) == (0, 128, 255)


def test_area_and_reach_of_an_ellipse():
    outline = ellipse(5, 7, 40, 20)
    assert area(outline) == pytest.approx(np.pi * 200, rel=0.001)
    directions = np.array([[1.0, 0], [0, 1], [-1, 0]])
    assert reach(outline, np.array([5, 7]), directions) == pytest.approx([20, 10, 20])
    assert reach(outline, np.array([45, 7]), directions) == pytest.approx([0, 0, 60])
