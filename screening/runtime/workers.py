"""Worker processes that can be killed one by one, and that say what they were doing when they died.

ProcessPoolExecutor cannot do this: one death fails every task in it, and a task that hangs cannot be stopped.
"""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Collection
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, ParamSpec, TypeVar

from screening.errors import ScreeningError
from screening.runtime.logs import configure_logs, describe_unexpected

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")
# Otherwise glibc hands each photograph's memory back to the kernel, and takes page faults to get it again.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(32 * 2**20), "MALLOC_TRIM_THRESHOLD_": str(512 * 2**20)}
_START_SECONDS = 120
_parent: Connection | None = None


class WorkerLostError(ScreeningError):
    """A task ended without an answer. `suspects` are the instances whose pixels it was working on."""

    def __init__(self, message: str, suspects: tuple[int, ...] = ()) -> None:
        super().__init__(message)
        self.suspects = suspects


def heartbeat(working_on: Collection[int] = ()) -> None:
    """Tell the pool that the task is making progress. Under any other executor this does nothing."""
    if _parent is not None:
        _parent.send(("beat", tuple(working_on)))


def fair_share(left: int, most: int, workers: int) -> int:
    """How much of the work that is left goes into the next task. Tasks shrink, so that the workers finish together."""
    return min(most, -(-left // workers))


def in_pool() -> bool:
    """Whether this process is a pool's worker."""
    return _parent is not None


def on_device(function: Callable[..., Result], *args: Any) -> Result:
    """From a worker, call a function in the one process that the pool's workers share. Its death counts as theirs."""
    assert _parent is not None
    _parent.send(("asked", partial(function, *args)))
    kind, value = _parent.recv()
    if kind == "raised":
        raise value
    return value


class WorkerPool(Executor):
    """A pool whose processes start when first needed, and are killed after `stall_seconds` without a heartbeat."""

    def __init__(self, size: int, stall_seconds: float, log_format: str = "text") -> None:
        self._threads = ThreadPoolExecutor(size)
        self._stall_seconds = stall_seconds
        self._log_format = log_format
        self._lock = threading.Lock()
        self._closed = False
        self._alive: set[_Worker] = set()
        self._idle: list[_Worker] = []
        self._device: WorkerPool | None = None

    def submit(
        self, fn: Callable[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Future[Result]:
        return self._threads.submit(self._call, partial(fn, *args, **kwargs))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Kill the workers, busy or not: whatever they have not committed is done again by the next run."""
        with self._lock:
            self._closed = True
            for worker in self._alive:
                worker.process.kill()
        if self._device:
            self._device.shutdown()
        self._threads.shutdown(cancel_futures=True)
        for worker in self._idle:
            worker.end()

    def _call(self, task: Callable[[], Any]) -> Any:
        with self._lock:
            if self._closed:
                raise WorkerLostError("The run was stopped.")
            worker = self._idle.pop() if self._idle else _Worker(self._log_format)
            self._alive.add(worker)
        try:
            kind, value = worker.call(task, self._stall_seconds, self._ask_device)
        except WorkerLostError:
            with self._lock:
                self._alive.remove(worker)
            raise
        with self._lock:
            self._idle.append(worker)
        if kind == "raised":
            raise value
        return value

    def _ask_device(self, task: Callable[[], Any], suspects: tuple[int, ...]) -> tuple[str, Any]:
        with self._lock:
            if self._closed:
                return "raised", WorkerLostError("The run was stopped.")
            self._device = self._device or WorkerPool(1, self._stall_seconds, self._log_format)
            future = self._device.submit(task)
        try:
            return "returned", future.result()
        except WorkerLostError as error:
            return "raised", WorkerLostError(str(error), suspects)
        except (ScreeningError, CancelledError) as error:
            return "raised", error


class _Worker:
    """One worker process, and the pool's end of its pipe."""

    def __init__(self, log_format: str) -> None:
        for name, value in _KEEP_MEMORY.items():
            os.environ.setdefault(name, value)  # Read only when a process starts.
        # A forked child would share the parent's locks and database connections.
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(theirs, log_format), daemon=True)
        try:
            self.process.start()
        except OSError as error:
            raise WorkerLostError(f"A worker could not be started: {error.strerror}.") from None
        finally:
            theirs.close()

    def call(self, task: Callable[[], Any], stall_seconds: float, ask_device: Callable[..., Any]) -> tuple[str, Any]:
        suspects: tuple[int, ...] = ()
        patience = max(stall_seconds, _START_SECONDS)
        try:
            self.pipe.send(task)
            while self.pipe.poll(patience):
                kind, value = self.pipe.recv()
                if kind in ("returned", "raised"):
                    return kind, value
                if kind == "broke":
                    cause = value
                    break
                if kind == "asked":
                    self.pipe.send(ask_device(value, suspects))
                else:
                    suspects, patience = value, stall_seconds
            else:
                cause = f"The worker made no progress for {patience:g} seconds."
        except (EOFError, OSError):
            self.process.join(5)
            code = self.process.exitcode or 0
            cause = f"The worker died ({signal.strsignal(-code) if code < 0 else f'exit status {code}'})."
            if code == -signal.SIGTERM:
                suspects = ()
        self.end()
        raise WorkerLostError(cause, suspects)

    def end(self) -> None:
        self.process.kill()
        self.process.join(30)
        self.pipe.close()


def _serve(pipe: Connection, log_format: str) -> None:
    global _parent
    _parent = pipe
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, "1"))
    configure_logs(log_format)
    while True:
        try:
            task = pipe.recv()
            heartbeat()
            answer = ("returned", task())
        except ScreeningError as error:
            answer = ("raised", error)
        except Exception as error:  # noqa: BLE001 - the parent decides what it costs
            answer = ("broke", describe_unexpected(error))
        try:
            pipe.send(answer)
        except OSError:
            os._exit(1)


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
