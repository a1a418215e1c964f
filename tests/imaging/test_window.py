import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from screening.imaging.window import Window, cut, field_of_view, whole_picture


@given(st.floats(-0.4, 0.4), st.floats(-0.4, 0.4), st.floats(40, 700))
def test_a_spot_lands_where_the_window_says(across, down, side):
    window = Window(401.3, 298.6, side)
    x, y = window.to_picture(np.array([across, down]))
    rows, columns = np.indices((601, 803))
    spot = 255 * np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / (side / 12) ** 2)
    weights = cut(np.dstack([spot.round().astype(np.uint8)] * 3), window, 64)[..., 0].astype(float)
    found = (np.indices((64, 64))[::-1] * weights).sum((1, 2)) / weights.sum()
    assert found == pytest.approx((np.array([across, down]) + 1) * 32 - 0.5, abs=0.06)


def test_fine_stripes_do_not_alias():
    stripes = np.zeros((900, 900, 3), np.uint8)
    stripes[:, ::2] = 200
    assert np.ptp(cut(stripes, Window(450, 450, 700), 64)) <= 4


@given(st.floats(-300, 300), st.floats(-300, 300), st.floats(0.1, 900), st.integers(1, 40), st.integers(1, 40))
def test_any_window_of_any_picture_can_be_cut(x, y, side, width, height):
    assert (cut(np.full((height, width, 3), 9, np.uint8), Window(x, y, side), 16) == 9).all()


def test_the_field_is_found_beside_a_label_and_a_black_picture_is_all_field():
    rows, columns = np.indices((600, 1000))
    picture = np.zeros((600, 1000, 3), np.uint8)
    assert field_of_view(picture) == whole_picture(picture)
    picture[np.hypot(columns - 560, rows - 300) < 280] = (60, 25, 5)
    picture[10:25, 10:60] = 255
    field = field_of_view(picture)
    assert (field.x, field.y, field.side) == pytest.approx((560, 300, 560), abs=12)
