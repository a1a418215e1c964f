"""The rules by which the ledger follows the archive."""

from dataclasses import replace
from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from screening.nightly.search.rules import Horizon, Step, are_deletions, has_aged_out, is_flood, next_step
from screening.store.listings import KnownStudy
from screening.store.tables.archive import Standing

TODAY = date(2026, 6, 30)
HORIZON = Horizon(old_before=TODAY - timedelta(90), recent_from=TODAY - timedelta(8))
EXAMINED = (Step.EXAMINE, Step.EXAMINE_LATE)

days = st.integers(-400, 10_000).map(lambda ago: TODAY - timedelta(ago))
studies = st.builds(
    KnownStudy,
    key=st.just("key"),
    study_date=st.none() | days,
    standing=st.sampled_from(Standing),
    patient=st.sampled_from("AB"),
    extent=st.sampled_from("XY"),
    instance_count=st.integers(1, 3),
    selection=st.just("S"),
    arrived_on=days,
    study_id=st.none() | st.just(1),
)
in_ledger = studies.map(lambda study: replace(study, standing=Standing.RECORDED, study_id=1))


@given(studies)
def test_a_new_study_is_examined_whatever_its_date(now):
    assert next_step(now, None, HORIZON) in EXAMINED


@given(studies)
def test_the_first_listing_takes_no_old_study_unless_asked(now):
    first = replace(HORIZON, has_baseline=False)
    is_old = now.study_date is not None and now.study_date < HORIZON.old_before
    assert next_step(now, None, first) == (Step.NOTE if is_old else Step.EXAMINE)
    if now.study_date:
        asked = replace(first, asked=(now.study_date, now.study_date))
        assert next_step(now, replace(now, standing=Standing.HELD), asked) == Step.EXAMINE


@given(in_ledger, in_ledger)
def test_a_recorded_study_is_examined_exactly_when_its_listing_changes(now, before):
    is_changed = (now.patient, now.extent) != (before.patient, before.extent)
    assert next_step(now, before, HORIZON) == (Step.EXAMINE if is_changed else Step.NOTHING)


@given(in_ledger)
def test_without_counts_a_study_is_examined_while_it_is_recent(study):
    study = replace(study, extent="", instance_count=None)
    is_recent = study.study_date is None or max(study.study_date, study.arrived_on) >= HORIZON.recent_from
    assert (next_step(study, study, HORIZON) == Step.EXAMINE) == is_recent


@given(in_ledger, in_ledger, st.booleans())
def test_an_erased_study_is_left_alone_until_it_is_another_patients(now, before, is_asked_for):
    horizon = replace(HORIZON, asked=(date.min, date.max) if is_asked_for else None)
    now, before = replace(now, study_date=before.study_date), replace(before, study_id=None)
    assert next_step(now, before, horizon, is_erased=True) not in EXAMINED
    assert next_step(now, before, horizon, is_erased=False) == Step.EXAMINE


@given(in_ledger, st.sampled_from([Standing.MISSING, Standing.WITHDRAWN]))
def test_a_study_that_returns_is_examined(study, standing):
    assert next_step(study, replace(study, standing=standing), HORIZON) == Step.EXAMINE


@given(studies, studies)
def test_an_old_study_is_taken_only_when_it_gains_instances(now, before):
    now, before = replace(now, study_date=date(2020, 1, 1)), replace(before, standing=Standing.OLD)
    assert (next_step(now, before, HORIZON) in EXAMINED) == (now.instance_count > before.instance_count)


@pytest.mark.parametrize(("count", "spread", "flood"), [(1, 1, False), (100, 3, False), (101, 1, True), (30, 30, True)])
def test_a_wrong_clock_is_told_from_a_migration(count, spread, flood):
    assert is_flood([date(2000, 1, 1) + timedelta(number % spread) for number in range(count)], 100) == flood


@given(st.integers(1, 10_000), st.integers(0, 10_000))
def test_an_empty_or_short_list_is_no_deletion(absent, listed):
    assert not (are_deletions(absent, listed) and (listed < absent or absent > 20))


def test_the_oldest_study_has_aged_out_but_not_a_recent_one_or_one_among_others():
    listed = [date(2024, 1, 1) + timedelta(day) for day in range(200)]
    assert has_aged_out(date(2023, 12, 31), listed, HORIZON)
    assert not has_aged_out(date(2024, 3, 1), listed, HORIZON)
    assert not has_aged_out(TODAY - timedelta(1), [TODAY], HORIZON)
