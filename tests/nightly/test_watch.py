"""`run --watch`."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from hypothesis import given
from hypothesis import strategies as st

from screening.admin.erase import erase_studies
from screening.nightly import job
from screening.nightly.search.settling import Settling
from screening.nightly.watch import watch
from screening.results import Eye
from screening.store import tables
from screening.store.choice import Choice
from tests.support.scripted_pacs import abort
from tests.support.site import days_ago, on_sqlite, photograph


@contextmanager
def watching(site, monkeypatch, **rules):
    monkeypatch.setattr(job, "WorkerPool", lambda *_: ThreadPoolExecutor(1))
    site.configure(run={"poll_s": 0.05, "settle_s": 0, **rules})
    runs, stop = [], threading.Event()
    with ThreadPoolExecutor(1) as background:
        ended = background.submit(watch, site.settings, runs.append, stop)
        try:
            until(lambda: runs or ended.done())
            yield runs
        finally:
            stop.set()
            ended.result()


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@given(st.lists(st.sampled_from(["one image", "two images", None]), max_size=12))
def test_a_study_has_settled_once_it_has_looked_the_same_for_long_enough(polls):
    settling = Settling(quiet_s=2)
    for second, appearance in enumerate(polls):
        settling.observe({"uid": appearance} if appearance else {}, second)
        is_steady = appearance and polls[: second + 1][-3:] == [appearance] * 3
        assert settling.settled(second) == ({appearance} if is_steady else set())


@on_sqlite
def test_a_half_sent_study_gets_no_report_even_from_an_ordinary_run(site, monkeypatch):
    moment = [0.0]
    monkeypatch.setattr("screening.nightly.watch.monotonic", lambda: moment[0])
    monkeypatch.setattr(job, "monotonic", lambda: moment[0])

    def pass_time(seconds):
        moment[0] += seconds
        polled = len(site.pacs.queries)
        until(lambda: len(site.pacs.queries) > polled + 15)

    study = site.add(left=None)
    with watching(site, monkeypatch, settle_s=15) as runs:
        pass_time(10)
        site.pacs.add(photograph(study, Eye.LEFT))
        pass_time(0)
        pass_time(10)
        assert (len(runs), site.files) == (1, [])
        moment[0] += 6
        until(lambda: len(runs) == 2)
    assert site.filed_outcomes == ["no_referral"] and len(site.table(tables.reports)) == 1


def test_a_watch_outlives_an_outage_and_lets_others_erase(site, monkeypatch, caplog):
    with watching(site, monkeypatch, retry_wait_s=0.05) as runs:
        site.pacs.on_find = abort
        until(lambda: "The watch goes on" in caplog.text)
        study = site.add(left="cupped")
        site.pacs.on_find = None
        until(lambda: len(runs) > 1 and site.filed_outcomes == ["refer"])
        assert erase_studies(site.settings, Choice(study_uids=(study.study_uid,)), lambda _: None) == 1
        site.add(patient_id="NEXT")
        until(lambda: site.filed_outcomes == ["no_referral"])
    assert caplog.text.count("The watch goes on") == 1


@on_sqlite
def test_a_study_that_cannot_be_listed_holds_up_no_other(site, monkeypatch):
    choking = site.add()
    site.pacs.on_find = lambda _, event: (
        0xC000
        if event.identifier.QueryRetrieveLevel != "STUDY" and choking.study_uid in event.identifier.StudyInstanceUID
        else None
    )
    with watching(site, monkeypatch, retry_wait_s=60):
        site.add(left="cupped")
        until(lambda: site.filed_outcomes == ["refer"])


@on_sqlite
def test_a_watch_finds_a_misdated_study_by_its_ordinary_runs(site, monkeypatch):
    with watching(site, monkeypatch, compare_minutes=0.01):
        site.add(day=days_ago(400))
        until(lambda: site.files)


@on_sqlite
def test_a_watch_takes_no_other_choice(site, command):
    code, _, error = command("run", "--config", site.config, "--watch", "--since", "yesterday")
    assert code == 2 and "--watch" in error
