from datetime import date, datetime, time, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from screening.errors import UsageError
from screening.nightly.dispatch import make_batches
from screening.nightly.search.plan import plan_days, plan_rest
from screening.nightly.stopping import stop_moment
from screening.settings.job import RunSettings
from screening.settings.pacs import PacsSettings
from screening.store.watermark import SearchWatermark

TODAY = date(2026, 6, 30)


def ago(days):
    return None if days is None else TODAY - timedelta(days=days)


def plan(marks, since=None, until=None, today=TODAY):
    return plan_days(marks, RunSettings(), today, ago(since), ago(until))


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
        window = plan_days(marks, RunSettings(), today, (since and today - timedelta(days=since)) or None, None)
        marks = window.after if succeeds else window.before
        if succeeds:
            searched |= set(range(window.since.toordinal(), window.until.toordinal() + 1))
    assert searched >= set(range(marks.start.toordinal(), today.toordinal() + 1))


@given(st.dictionaries(st.integers(0, 400), st.integers(1, 40), min_size=1), st.integers(1, 100), st.integers(9, 500))
def test_slices_reach_every_day_within_a_week(counts, limit, wanted):
    known = {ago(day): count for day, count in counts.items()}
    pacs = PacsSettings(host="a", called_ae="B", nightly_list_limit=limit, undated_search_limit=0)
    marks, reached = SearchWatermark(ago(500), TODAY, TODAY, listed_whole=TODAY), []
    for _ in range(7):
        night = plan_rest(plan(marks), known, pacs, TODAY)
        marks = night.after
        reached.append(night.whole or night.older[0] <= ago(wanted) <= night.older[1])
    assert any(reached)


@pytest.mark.parametrize(
    ("studies", "listed_whole", "whole"),
    [(1000, 0, True), (1001, 6, False), (1001, 7, True), (10**6, 7, False), (10**6, None, True)],
)
def test_when_the_archive_is_listed_whole(studies, listed_whole, whole):
    marks = SearchWatermark(ago(500), TODAY, TODAY, ago(listed_whole))
    night = plan_rest(plan(marks), {ago(30): studies}, PacsSettings(host="a", called_ae="B"), TODAY)
    assert (night.whole, bool(night.after.undated_gap)) == (whole, studies > 10**5 and not whole)


def test_the_stop_time_is_the_next_one():
    assert stop_moment(time(6), datetime(2026, 1, 1, 1)) == datetime(2026, 1, 1, 6)
    assert stop_moment(time(6), datetime(2026, 1, 1, 22)) == datetime(2026, 1, 2, 6)
    assert stop_moment(None, datetime(2026, 1, 1)).year == 9999


@given(st.lists(st.integers(0, 30), min_size=1, max_size=40), st.integers(1, 20), st.integers(1, 8))
def test_batches_hold_each_study_once_and_in_order(counts, size, workers):
    batches = list(make_batches(list(enumerate(counts)), size, workers))
    assert [study for batch in batches for study in batch.study_ids] == list(range(len(counts)))
    assert all(sum(counts[study] for study in batch.study_ids[:-1]) < size for batch in batches)
