from datetime import date, datetime, time, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from screening.errors import UsageError
from screening.nightly.dispatch import make_batches
from screening.nightly.window import plan_window, stop_moment
from screening.settings.job import RunSettings
from screening.store.watermark import SearchWatermark

TODAY = date(2026, 6, 30)


def ago(days):
    return None if days is None else TODAY - timedelta(days=days)


def plan(marks, since=None, until=None, today=TODAY):
    return plan_window(marks, RunSettings(), today, ago(since), ago(until))


@pytest.mark.parametrize(
    ("start", "mark", "swept", "since"),
    [
        (None, None, None, 7),
        (8, 1, 1, 8),
        (200, 1, 3, 8),
        (200, 1, 7, 90),
        (30, 1, 7, 30),
        (200, 120, 120, 127),
        (21, None, None, 21),
        (200, -300, -300, 90),
    ],
    ids=["first", "second", "overlap", "sweep", "young sweep", "long pause", "never succeeded", "wrong clock"],
)
def test_how_far_a_night_looks_back(start, mark, swept, since):
    window = plan(SearchWatermark(ago(start), ago(mark), ago(swept)))
    assert (window.since, window.until, window.after.mark, window.routine) == (ago(since), TODAY, TODAY, True)


@pytest.mark.parametrize(("since", "until"), [(400, 300), (None, 300), (2, None), (400, 1)])
def test_a_window_that_leaves_a_gap_moves_no_mark(since, until):
    marks = SearchWatermark(ago(100), ago(5), ago(5))
    window = plan(marks, since, until)
    assert (window.after, window.routine) == (marks, False)
    assert window.since <= window.until


def test_a_range_that_runs_backwards_is_refused():
    with pytest.raises(UsageError, match="after today"):
        plan(SearchWatermark(), since=-1)


@given(st.lists(st.tuples(st.integers(0, 40), st.booleans(), st.none() | st.integers(0, 60)), max_size=12))
def test_no_day_since_the_start_is_ever_left_out(nights):
    marks, today, searched = SearchWatermark(), TODAY, set()
    for pause, succeeds, since in [*nights, (1, True, None)]:
        today += timedelta(days=pause)
        window = plan_window(marks, RunSettings(), today, (since and today - timedelta(days=since)) or None, None)
        marks = window.after if succeeds else window.before
        if succeeds:
            searched |= set(range(window.since.toordinal(), window.until.toordinal() + 1))
    assert searched >= set(range(marks.start.toordinal(), today.toordinal() + 1))


def test_the_stop_time_is_the_next_one():
    assert stop_moment(time(6), datetime(2026, 1, 1, 1)) == datetime(2026, 1, 1, 6)
    assert stop_moment(time(6), datetime(2026, 1, 1, 22)) == datetime(2026, 1, 2, 6)
    assert stop_moment(None, datetime(2026, 1, 1)).year == 9999


@given(st.lists(st.integers(0, 30), min_size=1, max_size=40), st.integers(1, 20), st.integers(1, 8))
def test_batches_hold_each_study_once_and_in_order(counts, size, workers):
    batches = list(make_batches(list(enumerate(counts)), size, workers))
    assert [study for batch in batches for study in batch.study_ids] == list(range(len(counts)))
    assert all(sum(counts[study] for study in batch.study_ids[:-1]) < size for batch in batches)
