import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from screening.programme.shares import Share


@given(st.integers(0, 300), st.integers(1, 300))
def test_the_interval_is_wilsons(count, others):
    for part in (count, count + others):
        expected = binomtest(part, count + others).proportion_ci(method="wilson")
        assert Share(part, count + others).interval == pytest.approx(expected, abs=1e-9)


def test_no_cases_give_no_figure():
    assert (Share(0, 0).with_interval, Share(0, 0).as_json()["low"]) == ("-", None)
