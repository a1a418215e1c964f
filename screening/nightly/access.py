"""What a worker opens once and keeps: the archive and the database."""

import itertools
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from pathlib import Path

from filelock import FileLock, Timeout

from screening.nightly.workers import heartbeat
from screening.pacs.archive import Archive
from screening.pacs.connect import open_archive
from screening.settings.site import Settings
from screening.store.database import Database
from screening.store.photographs import Judge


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


@lru_cache(maxsize=1)
def database_of(shift: Shift) -> Database:
    """A `with` block closes its connections. Its compiled statements serve the next block."""
    return Database(shift.settings)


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
