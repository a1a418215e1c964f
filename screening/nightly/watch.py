"""`screening run --watch`: polling the archive, and a short run whenever a study has settled.

Polls only read. The site's lock is held for the length of a run, so erasing and signing go on between them.
"""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Executor
from datetime import datetime
from time import monotonic

from screening.delivery.mail import MorningMail
from screening.delivery.messages import send_messages
from screening.errors import ArchiveError, ScreeningError, UsageError
from screening.nightly import job
from screening.nightly.access import RunContext, archive_of, database_of
from screening.nightly.request import Request, Watching
from screening.nightly.search.reconcile import preview
from screening.nightly.search.settling import Settling
from screening.runtime.model import warm_up
from screening.settings.site import Settings
from screening.store.database import BusyError
from screening.store.runs import Run, RunState
from screening.store.tables import now

logger = logging.getLogger(__name__)

_WORKERS = 2
"""The default number of workers. Each keeps a model in memory, and studies arrive one at a time."""
_LONGEST_PAUSE_S = 15


def watch(settings: Settings, tell: Callable[[Run], object], stop: threading.Event | None = None) -> None:
    """Screen studies as they arrive, until interrupted or until `stop` is set. `tell` is given each finished run."""
    workers = settings.run.workers or min(_WORKERS, job.worker_count(settings))
    settings = settings.model_copy(
        update={"run": settings.run.model_copy(update={"workers": workers, "stop_at": None})}
    )
    stop = stop or threading.Event()
    # The workers are replaced when the model is.
    while not stop.is_set():
        with job.start_workers(settings) as executor:
            Watch(settings, executor, tell, stop).keep()


class Watch:
    """The loop, for as long as the model stays the same."""

    def __init__(
        self, settings: Settings, executor: Executor, tell: Callable[[Run], object], stop: threading.Event
    ) -> None:
        self._settings, self._executor, self._tell, self._stop = settings, executor, tell, stop
        self._context = RunContext(settings, job.active_provenance(settings), now(), datetime.max)
        self._mail = MorningMail(settings)
        self._settling = Settling(settings.run.settle_s)
        self._full_run_at = monotonic()
        self._retry_s = 0.0
        self._has_run = False

    def keep(self) -> None:
        last_error, pause = None, 0.0
        while not self._stop.wait(pause):
            started, is_broken = monotonic(), False
            try:
                if not self._turn():
                    return
                last_error, pause = None, self._settings.run.poll_s
            except ScreeningError as error:
                if isinstance(error, UsageError) and not self._has_run:
                    raise
                is_broken = not isinstance(error, BusyError)
                if is_broken and str(error) != last_error:
                    logger.error("%s The watch goes on.", error)
                last_error = str(error)
                pause = max(min(2 * pause, _LONGEST_PAUSE_S), self._settings.run.poll_s)
            self._mail.when_due(datetime.now(), broke_down=is_broken)
            # A slow archive is left in peace for part of the time.
            pause = max(pause, min(monotonic() - started, _LONGEST_PAUSE_S) / 2)

    def _turn(self) -> bool:
        """Poll, and run if there is cause. False if the model has changed."""
        is_full = monotonic() >= self._full_run_at
        failure = None
        if not is_full:
            news, failure = job.call_searcher(self._executor, _poll, self._context, self._settling)
            self._settling.observe(news, monotonic())
        if is_full or self._settling.settled(monotonic()):
            if job.active_provenance(self._settings) != self._context.provenance:
                return False
            self._run(is_full)
        elif self._settings.hl7:
            # What a reader has signed meanwhile.
            with database_of(self._context) as database:
                send_messages(database, self._settings, job.MESSAGE_PAUSE)
        # Only now, so that one study which the archive cannot list holds up no other.
        if failure:
            raise failure
        return True

    def _run(self, is_full: bool) -> None:
        for _ in range(job.worker_count(self._settings)):
            self._executor.submit(warm_up, self._settings.model, self._settings.referral)
        try:
            run = job.run_once(self._settings, Request(watching=Watching(self._settling, is_full)), self._executor)
        except UsageError:
            self._plan_full_run(is_full, is_done=False)
            raise
        self._plan_full_run(is_full, is_done=run.good if is_full else run.state == RunState.COMPLETE)
        self._has_run = True
        self._tell(run)
        if run.state == RunState.STOPPED:
            self._stop.set()

    def _plan_full_run(self, was_full: bool, is_done: bool) -> None:
        """What a run has left undone is tried again soon, and then less and less often."""
        rules = self._settings.run
        period = 60 * rules.compare_minutes
        self._retry_s = 0 if is_done else min(max(2 * self._retry_s, rules.retry_wait_s, rules.poll_s), period)
        due = monotonic() + (self._retry_s or period)
        self._full_run_at = due if was_full else min(due, self._full_run_at)


def _poll(context: RunContext, settling: Settling) -> tuple[dict[str, str], ArchiveError | None]:
    """The appearance of each study with news, by UID, and the failure that ended the search early, if one did."""
    news = {}
    with database_of(context) as database:
        plan = job.plan_search(database, context.settings, Request(watching=Watching(settling, is_full=False)))
        try:
            for each in preview(database, archive_of(context), context.settings, plan):
                news[each.found.study_uid] = each.appearance
        except ArchiveError as error:
            return news, error
    return news, None
