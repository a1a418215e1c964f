from contextlib import suppress
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from screening.admin.dates import parse_date
from screening.errors import UsageError

TODAY = date(2026, 4, 14)
DATES = st.dates(date(1900, 1, 1), date(2100, 1, 1))


def parse(text):
    return parse_date(text, "--since", TODAY)


@pytest.mark.parametrize(
    "text",
    ["2026-3-31", " 20260331 ", "31/03/2026", "3/31/2026", "31st March 2026", "Mar 31, 2026", "14d", "2 weeks ago"],
)
def test_the_ways_to_write_a_date(text):
    assert parse(text) == date(2026, 3, 31)


@given(DATES, st.sampled_from(["%Y-%m-%d", "%Y%m%d", "%Y/%m/%d", "%d.%m.%Y", "%d-%b-%Y", "%B %d, %Y"]))
def test_an_unambiguous_layout_always_works(day, layout):
    assert parse(day.strftime(layout)) == day


@given(DATES, st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%d%m%Y", "%d/%m/%y"]))
def test_any_other_is_right_or_refused(day, layout):
    with suppress(UsageError):
        assert parse(day.strftime(layout)) == day


def test_an_ambiguous_date_offers_both_readings():
    with pytest.raises(UsageError, match="2026-03-04 or 2026-04-03"):
        parse("03/04/2026")


@pytest.mark.parametrize("text", ["", "2026-02-30", "2026", "soon", "0026-01-01", "1.2.26"])
def test_what_is_no_date_is_refused(text):
    with pytest.raises(UsageError, match="is not a date"):
        parse(text)
