import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from screening.errors import ArchiveError
from screening.runtime.workers import WorkerLostError, WorkerPool
from tests.runtime import tasks


@pytest.fixture
def pool():
    with WorkerPool(2, stall_seconds=2) as pool:
        yield pool


def test_a_worker_is_kept_between_tasks_and_has_one_thread(pool):
    first = pool.submit(os.getpid).result()
    with pytest.raises(ArchiveError, match="is down"):
        pool.submit(tasks.refuse).result()
    assert pool.submit(os.getpid).result() == first != os.getpid()
    assert pool.submit(os.getenv, "OMP_NUM_THREADS").result() == "1"


def test_a_task_that_hangs_is_killed_and_one_that_is_only_slow_is_not(pool):
    hanging, slow = pool.submit(tasks.hang), pool.submit(tasks.plod, 3)
    assert "no progress for 2 seconds" in str(hanging.exception())
    assert (hanging.exception().suspects, slow.result()) == ((7, 8), "done")


@pytest.mark.parametrize(("number", "suspects"), [(signal.SIGKILL, (7,)), (signal.SIGTERM, ())])
def test_a_death_names_its_suspects_and_the_pool_goes_on(pool, number, suspects):
    error = pool.submit(tasks.die, number).exception()
    assert isinstance(error, WorkerLostError) and error.suspects == suspects
    assert pool.submit(abs, -1).result() == 1


def test_an_unexpected_error_is_told_by_its_place_and_not_by_its_message(pool):
    error = pool.submit(tasks.break_down).exception()
    assert "ValueError" in str(error) and "tasks.py" in str(error) and "Testperson" not in str(error)
    assert error.suspects == (7,)


def test_workers_share_one_device_process_whose_death_counts_as_theirs(pool):
    answers = [pool.submit(tasks.ask_device, os.getpid) for _ in range(2)]
    workers, devices = map(set, zip(*(answer.result() for answer in answers), strict=True))
    assert (len(workers), len(devices), workers & devices) == (2, 1, set())
    assert pool.submit(tasks.ask_device, tasks.die, signal.SIGKILL).exception().suspects == (9,)
    assert isinstance(pool.submit(tasks.ask_device, tasks.refuse).exception(), ArchiveError)


def test_workers_die_with_their_parent():
    script = (
        "from screening.runtime.workers import WorkerPool; from tests.runtime.tasks import hang; "
        "WorkerPool(1, 600).submit(hang).result()"
    )
    root = Path(__file__).parents[2]
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, cwd=root) as parent:
        assert int(parent.stdout.readline()) != parent.pid
        parent.kill()
        # The pipe closes only when the worker, which shares it, has gone too.
        assert parent.communicate(timeout=120) == (b"", None)
