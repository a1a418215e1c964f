"""Where a worker's time goes."""

import logging
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

logger = logging.getLogger(__name__)

STAGES = ("search", "retrieve", "decode", "analyse", "pictures", "store", "report", "send")

_spent: Counter[str] = Counter()


@contextmanager
def stage(name: str) -> Iterator[None]:
    """Count a block's time, in all the process's threads, towards a stage. Stages do not nest."""
    cpu, wall = time.process_time(), time.perf_counter()
    try:
        yield
    finally:
        _spent.update({f"{name}_cpu_s": time.process_time() - cpu, f"{name}_s": time.perf_counter() - wall})


def take_times() -> dict[str, float]:
    """The seconds of each stage since the last call: by the clock, and of CPU time."""
    times: dict[str, float] = dict(_spent)
    _spent.clear()
    return times


def log_times(message: str, times: Mapping[str, float]) -> None:
    """Log the stages' seconds, if there are any."""
    if times:
        logger.info("%s", message, extra={"fields": {name: round(seconds, 2) for name, seconds in times.items()}})
