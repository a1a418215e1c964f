"""What a worker opens once and keeps: the archive and the model."""

import itertools
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from screening.nightly.workers import heartbeat
from screening.pacs.archive import Archive
from screening.pacs.connect import open_archive
from screening.settings.analysis import ModelSettings, ReferralSettings
from screening.settings.site import Settings
from screening.store.photographs import Judge

if TYPE_CHECKING:
    from screening.analysis.analyzer import Analyzer


@dataclass(frozen=True)
class Shift:
    """What every task of one run is given. It holds no pixels and no patients."""

    settings: Settings
    judge: Judge
    started: datetime
    stop: datetime
    """By the local clock."""


@lru_cache(maxsize=1)
def archive_of(shift: Shift) -> Archive:
    """It holds no connection between calls, but remembers whether this archive has been delivering."""
    return open_archive(shift.settings.pacs, shift.settings.select)


@cache
def load_analyzer(model: ModelSettings, rules: ReferralSettings) -> "Analyzer":
    """The only place where the job loads torch."""
    from screening.analysis.analyzer import Analyzer

    return Analyzer(model.dir, model.device, rules, threads=1)


@contextmanager
def association(folder: Path, limit: int) -> Iterator[None]:
    """Wait until fewer than `limit` workers are talking to the archive. File locks are freed if their holder dies."""
    locks = [FileLock(folder / f"association-{number}.lock", timeout=0) for number in range(limit)]
    for lock in itertools.cycle(locks):
        try:
            lock.acquire()
            break
        except Timeout:
            heartbeat()
            time.sleep(0.05 / limit)
    try:
        yield
    finally:
        lock.release()
