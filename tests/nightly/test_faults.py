import itertools
import os
import signal
import threading
import time
from functools import partial

import pytest
from sqlalchemy import event
from sqlalchemy.engine import Engine

from screening.admin.status import read_status
from screening.nightly import dispatch
from screening.nightly.access import association
from screening.results import Eye
from screening.runtime.workers import WorkerLostError
from screening.store import tables
from screening.store.database import Database
from tests.support.scripted_pacs import abort, answer, stall
from tests.support.site import ColourPool, days_ago, on_postgresql, on_sqlite, photograph


def once(script):
    calls = itertools.count()
    return lambda pacs, event: script(pacs, event) if next(calls) == 0 else None


def assert_done_once(site, studies):
    assert {(row.state, row.tries) for row in site.table(tables.instances)} == {("done", 0)}
    assert len(site.table(tables.photographs)) == 2 * studies
    assert len(site.table(tables.reports)) == len(site.sent()) == len(site.files) == studies


class Killed(BaseException):
    """Unlike an error, nothing in the job catches it."""


def test_a_run_may_die_before_any_of_its_commits(site):
    site.configure(send={"pdf": True})
    site.run()
    left = [0]

    def die(connection):
        left[0] -= 1
        if left[0] <= 0:
            left[0] = float("inf")
            raise Killed

    for count in itertools.count(1):
        study = site.add(day=days_ago(count))
        night = {"since": study.study_date, "until": study.study_date}
        left[0] = count
        event.listen(Engine, "commit", die)
        try:
            site.run(**night)
            break
        except Killed:
            pass
        finally:
            event.remove(Engine, "commit", die)
        assert site.run(**night).state == "complete"
        assert site.outcomes()[study.study_uid] == "no_referral"
    assert count > 8
    assert_done_once(site, count)
    assert "killed" in {run.state for run in site.table(tables.runs)}


@on_sqlite
def test_images_that_kill_their_worker_are_set_aside_and_take_nothing_with_them(site):
    site.configure(run={"max_tries": 1})
    before, crashing, after = site.add(), site.add(right="crashes", left="cupped"), site.add()
    run = site.run(executor=ColourPool(1, 120))

    assert (run.state, run.good, run.counts["photographs_error"]) == ("failed", True, 1)
    clear = dict.fromkeys([before.study_uid, after.study_uid], "no_referral")
    assert site.outcomes() == {**clear, crashing.study_uid: "refer"}
    (trouble,) = read_status(site.settings, 5).troubles
    assert (trouble.state, trouble.study_uid) == ("set_aside", crashing.study_uid)
    assert signal.strsignal(signal.SIGSEGV) in trouble.cause
    assert site.run().state == "complete"


def die_on(site, monkeypatch, suspects_of):
    """Have batches end as a worker's death does, with the suspects that the function gives, until it gives None."""
    handle = dispatch.handle_batch

    def handle_or_die(shift, study_ids, *options):
        pending = [
            row.id for row in site.table(tables.instances) if row.state == "pending" and row.study_id in study_ids
        ]
        if pending and (suspects := suspects_of(pending)) is not None:
            raise WorkerLostError("The worker died (Killed).", tuple(suspects))
        handle(shift, study_ids, *options)

    monkeypatch.setattr(dispatch, "handle_batch", handle_or_die)


def test_kills_from_outside_use_up_no_tries(site, monkeypatch):
    site.configure(run={"max_tries": 1}, send={"pdf": True})
    site.add()
    deaths = iter([(1, 2), (), (1,), (), (2,), ()])
    die_on(site, monkeypatch, lambda pending: next(deaths, None))
    assert site.run().state == "complete"
    assert_done_once(site, 1)


@on_sqlite
def test_a_machine_on_which_everything_crashes_does_not_set_the_whole_night_aside(site, monkeypatch):
    for _ in range(14):
        site.add(left=None)
    die_on(site, monkeypatch, lambda pending: pending)
    run = site.run()
    assert "Every image kills its worker" in run.problems[0]
    assert sorted((row.state, row.tries) for row in site.table(tables.instances)) == (
        [("pending", 0)] * 4 + [("set_aside", 3)] * 10
    )


@on_sqlite
@pytest.mark.parametrize("script", [abort, stall, answer(0xA701)], ids=["aborts", "stalls", "is busy"])
@pytest.mark.parametrize("request_kind", ["on_retrieve", "on_store"])
def test_a_passing_fault_of_the_archive_loses_and_doubles_nothing(site, request_kind, script):
    site.configure(send={"pdf": True}, pacs={"timeout_s": 2})
    site.add(), site.add()
    setattr(site.pacs, request_kind, once(script))
    assert site.run().good or site.run().good
    assert_done_once(site, 2)


def test_a_lasting_outage_fails_each_run_and_uses_up_no_tries(site):
    site.configure(send={"pdf": True}, run={"max_tries": 1})
    site.add(), site.add()
    site.pacs.on_retrieve = answer(0xA701)
    for _ in range(2):
        assert (site.run().state, site.files) == ("failed", [])
    site.pacs.on_retrieve = None
    assert site.run().good
    assert_done_once(site, 2)


@on_sqlite
def test_a_study_on_which_the_archive_chokes_holds_up_no_other(site):
    choking = site.add(left=None, right=None)
    instance = photograph(choking, Eye.RIGHT)
    site.pacs.add(instance)
    site.pacs.on_instance[instance.SOPInstanceUID] = abort
    others = [site.add().study_uid for _ in range(2)]
    site.configure(run={"batch_size": 1})
    assert not site.run().good
    assert [site.outcomes()[uid] for uid in others] == ["no_referral"] * 2


@on_postgresql
def test_the_database_server_may_restart_in_the_middle(site, postgres):
    site.configure(send={"pdf": True})
    site.add(), site.add()

    def restart(pacs, event):
        postgres.restart()

    site.pacs.on_retrieve, site.pacs.on_store = once(restart), once(restart)
    assert site.run().good
    assert_done_once(site, 2)


@on_postgresql
def test_a_database_that_stays_away_fails_the_run_and_the_next_one_finishes(site, postgres, command):
    site.configure(send={"pdf": True})
    site.add(), site.add()
    site.pacs.on_store = once(lambda pacs, event: postgres.stop())
    try:
        code, _, log = command("run", "--config", site.config)
    finally:
        postgres.restart()
    assert code == 1 and "The database cannot be used" in log
    assert site.run().good
    assert_done_once(site, 2)


@on_sqlite
def test_a_reports_folder_that_cannot_be_written_stops_no_screening(site):
    site.configure(send={"pdf": True}, reports_dir="share/reports")
    (site.folder / "share").write_text("a file where the share should be")
    site.add()
    run = site.run()
    assert (run.good, len(site.sent())) == (False, 1)
    assert "Reports cannot be written" in run.problems[0]
    (site.folder / "share").unlink()
    assert site.run().good
    assert_done_once(site, 1)


@on_sqlite
def test_a_run_that_is_told_to_stop_is_on_record_as_stopped(site, request):
    # A shell's background jobs ignore SIGINT.
    request.addfinalizer(
        partial(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler))
    )
    site.add()

    def interrupt(pacs, event):
        os.kill(os.getpid(), signal.SIGINT)
        return stall(pacs, event)

    site.pacs.on_retrieve = interrupt
    assert site.run(executor=ColourPool(1, 120)).state == "stopped"
    site.pacs.on_retrieve = None
    assert site.run().good


def test_two_workers_share_a_night(site):
    site.configure(send={"pdf": True}, run={"workers": 2, "batch_size": 2}, pacs={"max_associations": 1})
    for _ in range(6):
        site.add()
    assert site.run(executor=ColourPool(2, 120)).good
    assert_done_once(site, 6)


def test_no_more_workers_talk_to_the_archive_than_the_cap(site):
    inside, counts = [], []
    site.settings.data_dir.mkdir()

    def talk():
        with Database(site.settings) as database, association(database, 2):
            inside.append(1)
            time.sleep(0.05)
            counts.append(len(inside))
            inside.pop()

    threads = [threading.Thread(target=talk) for _ in range(6)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(counts) == 6 and max(counts) <= 2
