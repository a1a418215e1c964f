"""Tasks for worker processes, in a module that is quick to import."""

import os
import time

from screening.errors import ArchiveError
from screening.nightly.workers import heartbeat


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


def refuse():
    raise ArchiveError("The archive is down.")


def break_down():
    heartbeat([7])
    raise ValueError("Testperson")
