"""What runs on a Dask worker.

Each task is handed on to a WorkerPool there, so that a crash or a stall is found and charged as on one machine.
"""

import hashlib
import multiprocessing
import pickle
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

from distributed import Worker, WorkerPlugin, get_worker

import screening
from screening.errors import ScreeningError, UsageError
from screening.runtime.logs import describe_unexpected
from screening.runtime.workers import WorkerLostError, WorkerPool

if TYPE_CHECKING:
    from screening.nightly.access import RunContext

_OWN_TABLES = ("model", "database", "pacs", "report")
"""Those that a worker's environment may change, as they hold paths and secrets. The rules are the site's alone."""


def code_version() -> str:
    """The version, and a digest of the code, which tells two checkouts of one version apart."""
    digest = hashlib.sha256()
    for file in sorted(Path(screening.__file__).parent.rglob("*.py")):
        digest.update(file.read_bytes())
    return f"{metadata.version('screening')} ({digest.hexdigest()[:8]})"


class RunWorkers(WorkerPlugin):
    """One run's processes on a worker. The site's next run replaces them, should this one be killed."""

    def __init__(self, stall_seconds: float, log_format: str) -> None:
        self._options = stall_seconds, log_format

    def setup(self, worker: Worker) -> None:
        # Python lets a daemon, which a nanny's worker is, start no processes, lest they outlive it. Ours do not.
        multiprocessing.current_process().daemon = False
        self.code_version = code_version()
        self.pool = WorkerPool(worker.state.nthreads, *self._options)

    def teardown(self, worker: Worker) -> None:
        self.pool.shutdown()


@dataclass(frozen=True, repr=False)
class Task:
    """One call. Dask logs the arguments of tasks, and the settings in this one hold secrets, so it shows nothing."""

    plugin: str
    code_version: str
    call: bytes
    """A pickle, which another version may be unable to open."""


def run_task(task: Task) -> tuple[Any, ScreeningError | None]:
    """The result or the error. None is raised, since Dask would log a message that may quote a header."""
    worker = get_worker()
    try:
        plugin: Any = worker.plugins[task.plugin]
        if plugin.code_version != task.code_version:
            raise UsageError(
                f"It has screening {plugin.code_version}, not {task.code_version}. Install the same everywhere."
            )
        return plugin.pool.submit(_open, task.call).result(), None
    except UsageError as error:
        return None, UsageError(f"The worker at {worker.address} is refused. {error}")
    except ScreeningError as error:
        return None, error
    except Exception as error:  # noqa: BLE001 - the run decides what it costs
        return None, WorkerLostError(f"The worker at {worker.address} failed. {describe_unexpected(error)}")


def _open(call: bytes) -> Any:
    function: Callable[..., Any]
    function, context, run_started, arguments = pickle.loads(call)
    return function(_admit(context, run_started), *arguments)


@lru_cache(maxsize=1)
def _admit(context: "RunContext", run_started: datetime) -> "RunContext":
    """The context with this machine's paths and secrets, if they lead to the run's own model and database."""
    # Only here, so that the scheduler and Dask's own processes stay small.
    from screening.networks.metadata import read_metadata
    from screening.report.style import load_style
    from screening.settings.site import parse_settings
    from screening.store.database import Database
    from screening.store.runs import recent_runs

    own = parse_settings(context.settings.model_dump(exclude_defaults=True), Path("Its environment"))
    settings = context.settings.model_copy(update={table: getattr(own, table) for table in _OWN_TABLES})
    model = read_metadata(settings.model.dir)
    if model.hash != context.provenance.model_hash:
        raise UsageError(
            f"It has another model: {model.name} ({model.hash[:12]}), not {context.provenance.model_name} "
            f"({context.provenance.model_hash[:12]}). Copy the model there, "
            "and name its folder in SCREENING_MODEL__DIR."
        )
    load_style(settings.report)
    with Database(settings) as database, database.reading() as connection:
        runs = recent_runs(connection, 1) if database.is_current() else []
    if [run.started_at for run in runs] != [run_started]:
        raise UsageError("It reaches another database than this run's. Check SCREENING_DATABASE__URL there.")
    return replace(context, settings=settings)


def check_admission(context: "RunContext") -> None:
    """Do nothing: like any task, it fails if its worker is not admitted."""
