from contextlib import suppress
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from screening.dates import DateOrder, date_order, dicom_date, parse_date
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


@pytest.mark.parametrize("text", ["2026-03-31 14:05:00", "2026-03-31T14:05:00Z", "3/31/2026 2:05 PM", "31-Mar-26"])
def test_dates_as_spreadsheets_export_them(text):
    assert parse(text) == date(2026, 3, 31)


def test_a_column_settles_the_order_only_where_it_proves_one():
    assert date_order(["03/04/2026", "31/03/2026", "2026-12-01", "soon"]) == DateOrder.DAY_FIRST
    assert date_order(["03/04/2026", "05/05/2026"]) is None
    assert date_order(["03/31/2026", "31/03/2026"]) is None
    assert parse_date("03/04/2026", "Date", TODAY, DateOrder.MONTH_FIRST) == date(2026, 3, 4)


@given(DATES, st.sampled_from(["%Y%m%d", "%Y.%m.%d", "%Y-%m-%d"]))
def test_dicom_dates(day, layout):
    assert dicom_date(day.strftime(layout)) == day


@pytest.mark.parametrize("text", [None, "", "00000000", "20260230", "2026W101", "31.03.2026"])
def test_a_malformed_dicom_date_is_unknown(text):
    assert dicom_date(text) is None
