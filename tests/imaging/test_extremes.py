import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from screening.imaging.extremes import confidence_map, ellipse_through, extremes_of, point_map
from screening.imaging.outlines import fill_outline
from screening.training.cases import dice
from tests.support.shapes import ellipse

CROSS = np.array([[0.0, 0], [10, -20], [20, 0], [10, 20]])


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.floats(100, 280), st.floats(100, 280), st.floats(0, math.pi))
def test_extreme_points_give_back_a_turned_ellipse(width, height, turn):
    rotation = np.array([[math.cos(turn), math.sin(turn)], [-math.sin(turn), math.cos(turn)]])
    mask = fill_outline(ellipse(0, 0, width, height, 360) @ rotation + (160.3, 150.6), (320, 300))
    points = extremes_of(mask)
    assert points[3, 1] - points[1, 1] == mask.any(1).sum()
    assert points[2, 0] - points[0, 0] == mask.any(0).sum()
    assert dice(fill_outline(ellipse_through(points, tilted=True), (320, 300)), mask) > 0.985
    upright = ellipse_through(points, tilted=False)
    assert np.allclose([upright.min(0), upright.max(0)], [points.min(0), points.max(0)])


def test_confidence_is_one_at_the_crossing_and_falls_faster_off_the_lines():
    places = np.array([[10, 0], [10, 20 / math.sqrt(12)], [10 + 40 / math.sqrt(12), 20 / math.sqrt(12)]])
    assert confidence_map(CROSS, places) == pytest.approx([1, 1 / 2, 1 / (2 + math.sqrt(2))])


def test_a_points_gaussian_has_half_its_height_at_half_its_width():
    assert point_map(CROSS, np.array([[0, 0], [23, 4]]), width=10) == pytest.approx([1, 0.5])
