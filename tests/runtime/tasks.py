"""Tasks for worker processes, in a module that is quick to import."""

import os
import time

from screening.errors import ArchiveError
from screening.runtime.workers import heartbeat, on_device


def die(number):
    heartbeat([7])
    os.kill(os.getpid(), number)
    time.sleep(600)


def hang():
    heartbeat([7, 8])
    print(os.getpid(), flush=True)
    time.sleep(600)


def plod(seconds):
    for _ in range(int(seconds * 10)):
        heartbeat()
        time.sleep(0.1)
    return "done"


def ask_device(function, *arguments):
    heartbeat([9])
    return os.getpid(), on_device(function, *arguments)


def as_with_a_gpu(function, *arguments):
    """The device process then loads the model on the CPU, and this one must not."""
    from screening.analysis import analyzer
    from screening.runtime import model

    model.on_gpu = lambda _: True
    analyzer.build_networks = None
    return function(*arguments)


def refuse():
    raise ArchiveError("The archive is down.")


def break_down():
    heartbeat([7])
    raise ValueError("Testperson")
