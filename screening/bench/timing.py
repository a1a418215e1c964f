"""Timing a function in this process, and a real command with all its workers."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from screening.errors import ScreeningError

Item = TypeVar("Item")

# A new process starts with its parent's peak memory on record. One that it starts in turn does not, so this small
# one stands between the bench and the command.
_MEASURED = """
import resource, subprocess, sys, time
started = time.perf_counter()
command = [sys.executable, "-P", "-c", "from screening.cli.main import main; main()", *sys.argv[2:]]
code = subprocess.call(command, stdout=subprocess.DEVNULL, timeout=float(sys.argv[1]))
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - started, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
sys.exit(code)
"""


@dataclass(frozen=True)
class Usage:
    """What a command took."""

    wall_s: float
    cpu_s: float
    """Of the command and all its workers."""
    peak_mb: float
    """The resident memory of the largest of them."""


def cpu_ms(function: Callable[[Item], object], items: Sequence[Item]) -> float:
    """The mean CPU time of a call."""
    started = time.process_time()
    for item in items:
        function(item)
    return 1000 * (time.process_time() - started) / len(items)


def time_command(folder: Path, arguments: Sequence[object], timeout_s: float) -> tuple[Usage, str]:
    """Run `screening` in a folder. Also returns its log."""
    # The environment may name a real site's database or archive.
    environment = {name: value for name, value in os.environ.items() if not name.upper().startswith("SCREENING_")}
    command = [sys.executable, "-I", "-c", _MEASURED, str(timeout_s), *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
    if done.returncode:
        last = done.stderr.strip().rpartition("\n")[2]
        raise ScreeningError(f"`screening {arguments[0]}` failed, so its time means nothing. {last}")
    return Usage(*map(float, done.stdout.split())), done.stderr


@contextmanager
def on_cores(count: int) -> Iterator[None]:
    """Keep this thread, and the threads and processes that it starts, to so many cores."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, _physical_first(allowed)[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def _physical_first(cpus: set[int]) -> list[int]:
    """The CPUs with each core's first thread in front, since two threads of one core are not two cores."""

    def is_second_thread(cpu: int) -> bool:
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        return siblings.exists() and siblings.read_text().replace("-", ",").split(",")[0].strip() != str(cpu)

    return sorted(cpus, key=lambda cpu: (is_second_thread(cpu), cpu))
