"""A Dask cluster as the executor of a run's batches."""

import hashlib
import logging
import pickle
import socket
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Any

from distributed import Client, KilledWorker, Security

from screening.errors import ScreeningError
from screening.nightly.access import RunContext
from screening.nightly.cluster.address import check_scheduler
from screening.nightly.cluster.worker import RunWorkers, Task, check_admission, code_version, run_task
from screening.runtime.logs import describe_unexpected
from screening.runtime.workers import WorkerLostError
from screening.store.database import Database
from screening.store.runs import recent_runs

logger = logging.getLogger(__name__)

_POLL_SECONDS = 2


class ClusterError(ScreeningError):
    """The scheduler is unreachable, or has no workers."""


@contextmanager
def join_cluster(address: str, database: Database, context: RunContext) -> Iterator[tuple[Executor, int]]:
    """An executor whose workers have all been admitted, and how many tasks they can do at once."""
    settings, rules = context.settings, context.settings.cluster
    with database.reading() as connection:
        (run,) = recent_runs(connection, 1)
    # Dask's own handler would break JSON logs. What matters is raised in this package's words.
    logging.getLogger("distributed").handlers = [logging.NullHandler()]
    files = {"tls_ca_file": rules.ca_file, "tls_client_cert": rules.cert_file, "tls_client_key": rules.key_file}
    security = Security(address.startswith("tls:"), **{key: path and str(path) for key, path in files.items()})
    with _plain_errors(address):
        client = Client(address, security=security, timeout=rules.timeout_s, set_as_default=False)
    plugin = "screening-" + hashlib.sha256(f"{socket.gethostname()}:{settings.data_dir}".encode()).hexdigest()[:12]

    def ask(request: Callable[..., Any], *arguments: Any) -> Any:
        with _plain_errors(address):
            return client.sync(request, *arguments, callback_timeout=rules.timeout_s)

    try:
        check_scheduler(ask(client.scheduler.identity)["address"])
        threads = _wait_for_workers(client, address, rules.timeout_s)
        ask(client.register_plugin, RunWorkers(settings.run.stall_timeout_s, settings.monitoring.log_format), plugin)
        with _Cluster(client, address, plugin, run.started_at, sum(threads.values())) as cluster:
            for admission in [cluster.submit_to(worker, check_admission, context) for worker in threads]:
                admission.result()
            fields = {"workers": len(threads), "threads": sum(threads.values())}
            logger.info("The cluster is ready.", extra={"fields": fields})
            yield cluster, sum(threads.values())
    finally:
        with suppress(ClusterError):
            ask(client.unregister_worker_plugin, plugin)
        with suppress(OSError):
            client.close(rules.timeout_s)


class _Cluster(Executor):
    """Takes functions whose first argument is the context. Dask hands a lost worker's task to another."""

    def __init__(self, client: Client, address: str, plugin: str, run_started: datetime, size: int) -> None:
        self._client, self._address, self._plugin, self._run_started = client, address, plugin, run_started
        self._code_version = code_version()
        self._threads = ThreadPoolExecutor(size)
        self._closed = threading.Event()

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return self.submit_to(None, fn, *args, **kwargs)

    def submit_to(
        self, worker: str | None, function: Callable[..., Any], context: RunContext, *arguments: Any
    ) -> Future[Any]:
        task = Task(self._plugin, self._code_version, pickle.dumps((function, context, self._run_started, arguments)))
        key = f"{function.__name__}-{uuid.uuid4().hex}"
        return self._threads.submit(self._call, task, key, worker, context.settings.cluster.timeout_s)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._closed.set()
        self._threads.shutdown(cancel_futures=True)

    def _call(self, task: Task, key: str, worker: str | None, timeout: float) -> Any:
        with _plain_errors(self._address):
            future = self._client.submit(run_task, task, key=key, workers=worker, allow_other_workers=bool(worker))
            while not self._closed.is_set():
                try:
                    result, error = future.result(_POLL_SECONDS)
                except TimeoutError:
                    # Dask would wait for ever.
                    _wait_for_workers(self._client, self._address, timeout)
                except KilledWorker:
                    raise WorkerLostError("Several of the cluster's workers died on one batch.") from None
                else:
                    if error:
                        raise error
                    return result
        raise WorkerLostError("The run was stopped.")


def _wait_for_workers(client: Client, address: str, timeout: float) -> dict[str, int]:
    """Each worker's number of threads."""
    deadline = time.monotonic() + timeout
    with _plain_errors(address):
        while not (threads := client.nthreads(callback_timeout=timeout)):
            if time.monotonic() > deadline:
                raise ClusterError(f"The cluster at {address} has had no worker for {timeout:g} seconds. Start one.")
            time.sleep(0.5)
    return threads


@contextmanager
def _plain_errors(address: str) -> Iterator[None]:
    try:
        yield
    except ScreeningError:
        raise
    except (OSError, CancelledError) as error:
        cause = str(error.__cause__ or error).rstrip(".") or "no answer in time"
        raise ClusterError(
            f"The scheduler at {address} cannot be reached: {cause}. Check that it runs, and the files in [cluster]."
        ) from None
    except Exception as error:  # noqa: BLE001 - Dask raises whatever the scheduler or a worker did
        raise ClusterError(
            f"The cluster at {address} cannot take the work. {describe_unexpected(error)} Check that the scheduler "
            "runs, and that it and every worker have the same screening, with the `cluster` extra, and the same Dask."
        ) from None
