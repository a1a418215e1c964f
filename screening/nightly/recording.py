"""One run's own record: what went wrong, and what it comes to."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import date

from screening.delivery.assessing import refresh_histories
from screening.delivery.drawing import draw_waiting_reports
from screening.delivery.messages import outbox_kinds
from screening.delivery.publishing import update_folder
from screening.delivery.worklist import write_worklist
from screening.errors import ScreeningError, UsageError
from screening.nightly.drift import drift_warnings
from screening.nightly.metrics import write_metrics
from screening.nightly.search.plan import SearchPlan
from screening.nightly.stopping import StoppedError
from screening.settings.site import Settings
from screening.store import runs
from screening.store.database import Database
from screening.store.holds import held_studies
from screening.store.listings import flood_warnings
from screening.store.runs import Run, RunState
from screening.store.summary import Backlog, count_backlog, count_undelivered, count_work
from screening.store.tables import now
from screening.store.watermark import load_watermark, save_watermark
from screening.store.worklist import count_open

logger = logging.getLogger(__name__)


class RunRecorder:
    """Notes a run's faults as it goes, and puts it on record at its end."""

    def __init__(self, database: Database, settings: Settings, plan: SearchPlan) -> None:
        self._database, self._settings, self._plan = database, settings, plan
        self.started = now()
        self.faults: list[ScreeningError] = []
        with database.writing() as connection:
            save_watermark(connection, plan.before)
            self._id = runs.begin_run(connection, plan.since, plan.until)
        logger.info("Searching.", extra={"fields": {"run": self._id, "since": plan.since, "until": plan.until}})

    @contextmanager
    def step(self) -> Iterator[None]:
        """Run one step. A fault is noted, and the run goes on with the next. Wrong settings end it."""
        try:
            yield
        except UsageError:
            raise
        except ScreeningError as error:
            self._note(error)

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        """Put the run on record even if an interruption or wrong settings end the steps inside."""
        try:
            yield
        except KeyboardInterrupt:
            self._note(StoppedError("The run was told to stop. The next one takes up the rest."))
        except UsageError as error:
            self.faults.append(error)
            self.finish()
            raise

    def finish(self) -> Run:
        """Write the morning list and put the run on record, whatever became of it. Wrong settings then raise."""
        with self._database.reading() as connection:
            counts = count_work(connection, self.started)
            backlog = count_backlog(connection, outbox_kinds(self._settings))
            undelivered = count_undelivered(connection, outbox_kinds(self._settings), self.started)
            warnings = drift_warnings(connection, date.today())
            (run,) = runs.recent_runs(connection, 1)
        failures = _counted(
            ("Images that could not be read, or were set aside", counts["photographs_error"]),
            ("Studies whose images name different patients", counts["mixed"]),
        )
        # After the count of the backlog: like a signed report, one that is issued here is the next run's to send.
        for step in (refresh_histories, draw_waiting_reports):
            with self._noting():
                step(self._database, self._settings)
        with self._noting():
            update_folder(self._database, self._settings.reports_dir)
        with self._noting():
            ending = replace(run, finished_at=now(), problems=self._undone(backlog, undelivered) + failures)
            write_worklist(self._database, self._settings, ending)
        undone = self._undone(backlog, undelivered)
        problems = undone + failures
        stopped = any(isinstance(fault, StoppedError) for fault in self.faults)
        state = RunState.STOPPED if stopped else RunState.FAILED if problems else RunState.COMPLETE
        with self._database.writing() as connection:
            runs.finish_run(connection, self._id, state, self._plan.routine and not undone, counts, problems, warnings)
            (run,), last_success = runs.recent_runs(connection, 1), runs.last_success(connection)
            listed, held = count_open(connection), len(held_studies(connection))
            unsearched = load_watermark(connection).warnings + flood_warnings(connection) if self._plan.routine else []
        for warning in warnings + unsearched:
            logger.warning("%s", warning)
        try:
            write_metrics(self._settings.metrics_file, run, last_success, backlog, listed, held)
        except ScreeningError as error:
            logger.warning("%s", error)
        fields = {"run": run.id, "state": run.state, **{name: count for name, count in counts.items() if count}}
        logger.info("Finished.", extra={"fields": fields})
        if wrong := next((fault for fault in self.faults if isinstance(fault, UsageError)), None):
            raise wrong
        return run

    @contextmanager
    def _noting(self) -> Iterator[None]:
        try:
            yield
        except ScreeningError as error:
            self._note(error)

    def _note(self, fault: ScreeningError) -> None:
        logger.error("%s", fault)
        self.faults.append(fault)

    def _undone(self, backlog: Backlog, undelivered: int) -> list[str]:
        faults = [*dict.fromkeys(map(str, self.faults))]
        return faults + _counted(
            ("Images still to be retrieved or analysed", backlog.waiting),
            ("Studies still to be judged", backlog.unjudged),
            ("Result objects still to be sent", undelivered),
        )


def _counted(*lines: tuple[str, int]) -> list[str]:
    return [f"{words}: {count}." for words, count in lines if count]
