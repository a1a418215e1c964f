"""Handing batches to an executor, and what follows when one fails.

A failed batch is queued again as single studies, whose instances are then read one by one. An instance loses a try
only when a worker dies on its pixels alone, and not for the first time: one death may be a kill from outside.
"""

import logging
import time
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime

from screening.delivery.publishing import update_folder
from screening.delivery.sending import UndeliveredError
from screening.errors import ScreeningError, UsageError
from screening.nightly.access import RunContext
from screening.nightly.batch import handle_batch
from screening.nightly.stopping import StoppedError
from screening.progress import progress_bar
from screening.runtime.timing import log_times
from screening.runtime.workers import WorkerLostError, fair_share
from screening.store import ledger
from screening.store.database import Database, DatabaseError

logger = logging.getLogger(__name__)

RETRIES = 4
"""How often an outage is waited out before the run leaves the rest to the next one."""
_MOST_SET_ASIDE = 10
"""So many, in a run in which no study got through unharmed, point to the machine and not to the images."""


@dataclass(frozen=True)
class Batch:
    """Whole studies that one worker handles together."""

    study_ids: tuple[int, ...]
    one_by_one: bool = False
    outages: int = 0
    """How many there had been in a row when it was handed out: batches that fail together count as one outage."""


def make_batches(due: Sequence[tuple[int, int]], size: int, workers: int) -> Iterator[Batch]:
    """Group whole studies, which are given with their numbers of instances."""
    left = sum(max(count, 1) for _, count in due)
    study_ids: list[int] = []
    instances = 0
    for study_id, count in due:
        study_ids.append(study_id)
        instances += max(count, 1)
        if instances >= fair_share(left, size, workers):
            yield Batch(tuple(study_ids))
            study_ids, instances, left = [], 0, left - instances


class Dispatcher:
    """Hands out the studies that have work waiting, until none is left."""

    def __init__(self, database: Database, context: RunContext, executor: Executor, workers: int, retries: int) -> None:
        self._database, self._context, self._executor = database, context, executor
        self._workers, self._retries = workers, retries
        self._queue: deque[Batch] = deque()
        self._outages = self._set_aside = 0
        self._suspects: set[int] = set()
        self._harmed: set[int] = set()
        self._machine_works = self._sending_deferred = False

    def work_off(self) -> None:
        """Handle every study that has work waiting. Raises if the stop time or a lasting fault leaves some undone."""
        kinds = self._context.settings.send.kinds
        self._go_through("Screening", kinds, insist=False)
        # Trouble with sending holds up no screening, and trouble with the other kinds no PDF.
        for kind in kinds if self._sending_deferred else ():
            self._go_through("Sending", (kind,), insist=True)

    def _go_through(self, activity: str, kinds: tuple[str, ...], insist: bool) -> None:
        """Hand out each due study. Without `insist`, the first breakdown in sending ends all sending for this pass."""
        settings = self._context.settings
        with self._database.reading() as connection:
            due = ledger.due_studies(connection, kinds)
        if not due:
            return
        logger.info("%s.", activity, extra={"fields": {"studies": len(due), "instances": sum(n for _, n in due)}})
        self._queue.extend(make_batches(due, settings.run.batch_size, self._workers))
        running: dict[Future[dict[str, float]], Batch] = {}
        fault: ScreeningError | None = None
        times: Counter[str] = Counter()
        with progress_bar(activity, len(due)) as advance:
            while True:
                while self._queue and len(running) < self._workers and not (fault or self._is_time_to_stop()):
                    batch = replace(self._queue.popleft(), outages=self._outages)
                    future = self._executor.submit(
                        handle_batch, self._context, batch.study_ids, kinds, batch.one_by_one
                    )
                    running[future] = batch
                if not running:
                    break
                # A folder that cannot be written to stops no screening; the run's last step reports it.
                with suppress(ScreeningError):
                    update_folder(self._database, settings.reports_dir)
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    batch, error = running.pop(future), future.exception()
                    times.update({} if error else future.result())
                    if isinstance(error, UndeliveredError) and not insist:
                        logger.warning("%s Sending waits until all studies are screened.", error)
                        kinds, error, self._sending_deferred = (), None, True
                    if error is None:
                        self._outages = 0
                        self._machine_works |= self._harmed.isdisjoint(batch.study_ids)
                        advance(len(batch.study_ids))
                    elif isinstance(error, ScreeningError) and not isinstance(error, UsageError):
                        fault = fault or self._recover(batch, error)
                    else:
                        raise error
        log_times("Time of all workers.", times)
        if fault:
            raise fault
        if self._queue:
            raise StoppedError("The stop time has come. The next run takes up the rest.")

    def _recover(self, batch: Batch, error: ScreeningError) -> ScreeningError | None:
        """Queue the batch again. Returns an error if it is time to give up."""
        singles = [Batch((study_id,), one_by_one=True) for study_id in batch.study_ids]
        with suppress(DatabaseError), self._database.writing() as connection:
            ledger.note_trouble(connection, batch.study_ids)
        if isinstance(error, WorkerLostError) and error.suspects:
            self._queue.extendleft(reversed(singles))
            return self._after_crash(batch, error)
        # At the back, so that one study on which the archive chokes holds up no other.
        self._queue.extend(singles)
        return self._after_outage(batch, error)

    def _after_crash(self, batch: Batch, error: WorkerLostError) -> ScreeningError | None:
        logger.warning("%s Its images are tried one by one.", error)
        suspect, *others = error.suspects
        if others:
            return None
        if suspect in self._suspects:
            with self._database.writing() as connection:
                if ledger.charge_try(connection, suspect, str(error), self._context.settings.run.max_tries):
                    logger.error("An image keeps killing its worker and is set aside. `screening status` names it.")
                    self._set_aside += 1
                    self._harmed.update(batch.study_ids)
        self._suspects.add(suspect)
        if self._set_aside >= _MOST_SET_ASIDE and not self._machine_works:
            return ScreeningError(f"Every image kills its worker. {error} Try `screening doctor`.")
        return None

    def _after_outage(self, batch: Batch, error: ScreeningError) -> ScreeningError | None:
        if batch.outages < self._outages:
            return None
        if self._outages >= self._retries:
            return error
        seconds = self._context.settings.run.retry_wait_s * 2**self._outages
        self._outages += 1
        logger.warning("%s Trying again in %g seconds.", error, seconds)
        time.sleep(seconds)
        return None

    def _is_time_to_stop(self) -> bool:
        return datetime.now() >= self._context.stop
