"""The steps of one run, in order."""

from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from datetime import date, datetime, timedelta
from time import monotonic
from typing import Any, TypeVar

from screening.delivery.mail import MorningMail
from screening.delivery.messages import send_messages
from screening.delivery.publishing import update_folder
from screening.errors import UsageError
from screening.networks.metadata import read_metadata
from screening.nightly.access import RunContext
from screening.nightly.batch import report_referrals
from screening.nightly.cluster.address import check_cluster
from screening.nightly.dispatch import RETRIES, Dispatcher
from screening.nightly.recording import RunRecorder
from screening.nightly.request import Again, Request
from screening.nightly.search.plan import ROUND_DAYS, SearchPlan, narrow_to_poll, plan_days, plan_rest
from screening.nightly.search.reconcile import preview, reconcile
from screening.nightly.stopping import stop_moment
from screening.outcome.record import ModelProvenance
from screening.pacs.archive import FoundStudy
from screening.pacs.connect import open_archive
from screening.runtime.timing import log_times
from screening.runtime.workers import WorkerPool
from screening.settings.site import Settings
from screening.store import audit, holds, ledger, listings
from screening.store.choice import Choice
from screening.store.database import Database
from screening.store.erasure import expire
from screening.store.runs import Run
from screening.store.watermark import SearchWatermark, load_watermark

Result = TypeVar("Result")

MESSAGE_PAUSE = timedelta(minutes=5)
"""How long a watch lets a message rest that has failed."""


def run_night(settings: Settings, request: Request | None = None, executor: Executor | None = None) -> Run:
    """Compare the archive with the ledger; retrieve, analyse and store what is new; write PDFs; send.

    An executor that is given is shut down afterwards. By default the work is done in local processes.
    """
    with MorningMail(settings).after_run():
        return run_once(settings, request or Request(), executor or start_workers(settings))


def run_once(settings: Settings, request: Request, executor: Executor) -> Run:
    """Do one run, for a night or for a watch, and put it on record."""
    if request.cluster is not None:
        check_cluster(request.cluster, settings)
    provenance = active_provenance(settings)
    with Database(settings) as database, database.exclusively():
        _prepare(database, settings)
        plan = plan_search(database, settings, request)
        is_named = bool(request.choice.study_uids or request.choice.patient_id)
        plan = replace(plan, refreshed=_queue_again(database, request), is_named=is_named)
        recorder = RunRecorder(database, settings, plan)
        context = RunContext(settings, provenance, recorder.started, stop_moment(settings.run.stop_at, datetime.now()))

        with recorder.interruptible():
            with recorder.step(), _batch_executor(database, context, request, executor) as (batch_executor, workers):
                with recorder.step():
                    _search(context, plan, request, executor)
                # An archive that has just failed a search is not waited for again.
                with recorder.step():
                    retries = 0 if recorder.faults else RETRIES
                    Dispatcher(database, context, batch_executor, workers, retries).work_off()
                if recorder.faults:
                    executor.submit(report_referrals, context).result()
            with recorder.step():
                update_folder(database, settings.reports_dir)
            with recorder.step():
                send_messages(database, settings, MESSAGE_PAUSE if request.watching else timedelta(0))
            if not recorder.faults:
                with recorder.step():
                    _apply_retention(database, settings)
        return recorder.finish()


def preview_night(settings: Settings, request: Request) -> Iterator[FoundStudy]:
    """The studies and instances that a run would add to the ledger. Nothing is retrieved and nothing is written."""
    with Database(settings) as database:
        plan = plan_search(database, settings, request)
        archive = open_archive(settings.pacs, settings.select)
        for each in preview(database if database.is_current() else None, archive, settings, plan):
            if each.new:
                yield replace(each.found, instances=each.new)


def active_provenance(settings: Settings) -> ModelProvenance:
    """The model and thresholds in force. This also checks the model's folder, without torch."""
    model = read_metadata(settings.model.dir)
    return ModelProvenance(model.name, model.hash, model.thresholds(settings.referral))


def worker_count(settings: Settings) -> int:
    if settings.run.workers:
        return settings.run.workers
    from joblib import cpu_count

    return cpu_count()


def start_workers(settings: Settings) -> Executor:
    return WorkerPool(worker_count(settings), settings.run.stall_timeout_s, settings.monitoring.log_format)


def plan_search(database: Database, settings: Settings, request: Request) -> SearchPlan:
    # The days of a redo choose among recorded studies, and are not days to search.
    days, today = Choice() if request.again else request.choice, date.today()
    if database.revision() is None:
        return plan_rest(
            plan_days(SearchWatermark(), settings.run, today, days.since, days.until), {}, settings.pacs, today
        )
    database.require_current()
    with database.reading() as connection:
        plan = plan_days(load_watermark(connection), settings.run, today, days.since, days.until)
        watching = request.watching
        if watching and not watching.is_full:
            plan = narrow_to_poll(plan, today)
        else:
            week_ago = today - timedelta(days=ROUND_DAYS)
            is_misdating = listings.has_misdated(connection, week_ago, week_ago - timedelta(settings.run.overlap_days))
            plan = plan_rest(plan, listings.count_by_day(connection), settings.pacs, today, is_misdating)
    if watching:
        return replace(plan, settling=watching.settling.study_uids, settled=watching.settling.settled(monotonic()))
    return plan


def call_searcher(executor: Executor, search: Callable[..., Result], context: RunContext, *arguments: Any) -> Result:
    """Search in this process, which spares starting a worker. A folder has no timeouts, so a worker searches that."""
    if context.settings.pacs.is_folder:
        return executor.submit(search, context, *arguments).result()
    return search(context, *arguments)


def _prepare(database: Database, settings: Settings) -> None:
    """Follow an upgrade, and a change of `[send] hold`."""
    with database.writing() as connection:
        if not load_watermark(connection).listed_whole:
            listings.adopt_ledger(connection)
        holds.apply_hold(connection, settings.send.hold)


@contextmanager
def _batch_executor(
    database: Database, context: RunContext, request: Request, executor: Executor
) -> Iterator[tuple[Executor, int]]:
    """The batches' executor, and how many it does at once. A watch's workers outlive the run."""
    with nullcontext() if request.watching else executor:
        if request.cluster:
            from screening.nightly.cluster.client import join_cluster

            with join_cluster(request.cluster, database, context) as cluster:
                yield cluster
        else:
            yield executor, worker_count(context.settings)


def _search(context: RunContext, plan: SearchPlan, request: Request, executor: Executor) -> None:
    searched = call_searcher(executor, reconcile, context, plan)
    log_times("Searched.", searched.times)
    if request.watching:
        request.watching.settling.observe(searched.unsettled, monotonic())
    if searched.failure:
        raise searched.failure


def _queue_again(database: Database, request: Request) -> tuple[str, ...]:
    """Queue the chosen studies. Returns the UIDs of those that are to be compared with the archive."""
    if request.again is None:
        return ()
    chosen = request.choice.condition()
    with database.writing() as connection:
        studies = ledger.chosen_studies(connection, chosen)
        if not studies or not set(request.choice.study_uids) <= set(studies):
            raise UsageError(f"--{request.again} names a study, a patient or days of which nothing is on record.")
        if request.again == Again.REFRESH:
            ledger.doubt_identities(connection, chosen)
        else:
            ledger.requeue(connection, chosen, failed_only=request.again == Again.RETRY)
        audit.record(connection, f"{request.again}_requested", studies=request.choice.study_ids(connection))
    return tuple(studies) if request.again == Again.REFRESH else ()


def _apply_retention(database: Database, settings: Settings) -> None:
    while settings.retention.days:
        with database.writing() as connection:
            if not expire(connection, settings.retention.days, limit=500):
                return
