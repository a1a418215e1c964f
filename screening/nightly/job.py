"""The nightly job."""

from collections.abc import Iterator
from concurrent.futures import Executor, wait
from contextlib import AbstractContextManager, nullcontext, suppress
from datetime import date, datetime

from joblib import cpu_count

from screening.delivery.publishing import update_folder
from screening.errors import UsageError
from screening.networks.metadata import read_metadata
from screening.nightly.access import RunContext
from screening.nightly.batch import report_referrals
from screening.nightly.cluster.address import check_cluster
from screening.nightly.discovery import compare_listings, discover, in_groups, new_parts
from screening.nightly.dispatch import RETRIES, Dispatcher
from screening.nightly.recording import RunRecorder
from screening.nightly.request import Request
from screening.nightly.window import SearchPlan, plan_window, stop_moment
from screening.outcome.record import ModelProvenance
from screening.pacs.archive import FoundStudy
from screening.pacs.connect import open_archive
from screening.runtime.model import warm_up
from screening.runtime.timing import log_times
from screening.runtime.workers import WorkerPool
from screening.settings.site import Settings
from screening.store import audit, ledger
from screening.store.choice import Choice
from screening.store.database import Database, DatabaseError
from screening.store.erasure import expire
from screening.store.runs import Run
from screening.store.watermark import SearchWatermark, load_marks


def run_night(settings: Settings, request: Request | None = None, executor: Executor | None = None) -> Run:
    """Find instances, record them in the ledger, retrieve, analyse, store, write PDFs, send.

    An executor that is given is shut down afterwards. By default the work is done in local processes.
    """
    request = request or Request()
    if request.cluster is not None:
        check_cluster(request.cluster, settings)
    provenance = active_provenance(settings)
    workers = settings.run.workers or cpu_count()
    with Database(settings) as database, database.exclusively():
        window = _window(database, settings, request)
        relisted = _queue_again(database, request)
        night = RunRecorder(database, settings, window)
        context = RunContext(settings, provenance, night.started, stop_moment(settings.run.stop_at, datetime.now()))
        executor = executor or WorkerPool(workers, settings.run.stall_timeout_s, settings.monitoring.log_format)
        screening = (
            _cluster(request.cluster, database, context) if request.cluster else nullcontext((executor, workers))
        )

        with night.interruptible(), night.step(), executor, screening as (screeners, at_once):
            with night.step():
                _search(database, context, window, executor, spare=0 if request.cluster else workers - 1)
                if relisted:
                    executor.submit(compare_listings, context, relisted).result()
            # An archive that has just failed a search is not waited for again.
            with night.step():
                Dispatcher(database, context, screeners, at_once, 0 if night.faults else RETRIES).work_off()
            if night.faults:
                with night.step():
                    executor.submit(report_referrals, context).result()
            else:
                with night.step():
                    _apply_retention(database, settings)
        with night.step():
            update_folder(database, settings.reports_dir)
        return night.finish()


def preview_night(settings: Settings, request: Request) -> Iterator[FoundStudy]:
    """The studies and instances that a run would add to the ledger. Nothing is retrieved and nothing is written."""
    with Database(settings) as database:
        window = _window(database, settings, request)
        has_ledger = database.is_current()
        for found in in_groups(open_archive(settings.pacs, settings.select).find(window.since, window.until)):
            if has_ledger:
                with database.reading() as connection:
                    found = new_parts(connection, found)
            yield from found


def active_provenance(settings: Settings) -> ModelProvenance:
    """The model and thresholds in force. This also checks the model's folder, without torch."""
    model = read_metadata(settings.model.dir)
    return ModelProvenance(model.name, model.hash, model.thresholds(settings.referral))


def _window(database: Database, settings: Settings, request: Request) -> SearchPlan:
    marks = SearchWatermark()
    if database.revision() is not None:
        database.require_current()
        with database.reading() as connection:
            marks = load_marks(connection)
    # The days of a redo choose among recorded studies. Searching them would bring expired ones back.
    days = Choice() if request.again else request.choice
    return plan_window(marks, settings.run, date.today(), days.since, days.until)


def _cluster(address: str, database: Database, context: RunContext) -> AbstractContextManager[tuple[Executor, int]]:
    from screening.nightly.cluster.client import join_cluster

    return join_cluster(address, database, context)


def _search(database: Database, context: RunContext, window: SearchPlan, executor: Executor, spare: int) -> None:
    """One worker searches. Once it has found something new, the spare ones load the model meanwhile."""
    with database.reading() as connection:
        known = ledger.newest_instance(connection)
    search = executor.submit(discover, context, window)
    # A database that is away is for the search to report.
    with suppress(DatabaseError):
        while spare and wait([search], timeout=0.1).not_done:
            with database.reading() as connection:
                new = ledger.newest_instance(connection) - known
            if new > 0:
                for _ in range(min(spare, new)):
                    executor.submit(warm_up, context.settings.model, context.settings.referral)
                break
    log_times("Searched.", search.result())


def _queue_again(database: Database, request: Request) -> dict[str, date | None]:
    """Returns the studies whose lists of instances are to be compared with the archive's."""
    if request.again is None:
        return {}
    chosen = request.choice.condition()
    with database.writing() as connection:
        studies = ledger.chosen_studies(connection, chosen)
        if not studies or not set(request.choice.study_uids) <= set(studies):
            raise UsageError(f"--{request.again} names a study, a patient or days of which nothing is on record.")
        if request.again == "refresh":
            ledger.doubt_identities(connection, chosen)
        else:
            ledger.requeue(connection, chosen, failed_only=request.again == "retry")
        audit.record(connection, f"{request.again}_requested", studies=len(studies))
    return studies if request.again == "refresh" else {}


def _apply_retention(database: Database, settings: Settings) -> None:
    while settings.retention.days:
        with database.writing() as connection:
            if not expire(connection, settings.retention.days, limit=500):
                return
