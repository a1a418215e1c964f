"""What a worker opens once and keeps: the archive and the database."""

import itertools
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import func, select

from screening.outcome.record import ModelProvenance
from screening.pacs.archive import Archive
from screening.pacs.connect import open_archive
from screening.runtime.workers import heartbeat
from screening.settings.site import Settings
from screening.store.database import Database

_LOCK_CLASS = int.from_bytes(b"pacs")


@dataclass(frozen=True)
class RunContext:
    """What every task of one run is given. It holds no pixels and no patients."""

    settings: Settings
    provenance: ModelProvenance
    started: datetime
    stop: datetime
    """When to stop, by the local clock."""


@lru_cache(maxsize=1)
def archive_of(context: RunContext) -> Archive:
    """The run's archive. It holds no connection between calls, but remembers whether it has been delivering."""
    return open_archive(context.settings.pacs, context.settings.select)


@lru_cache(maxsize=1)
def database_of(context: RunContext) -> Database:
    """The run's database. A `with` block closes its connections, and its compiled statements serve the next."""
    return Database(context.settings)


@contextmanager
def association(database: Database, limit: int) -> Iterator[None]:
    """Wait until fewer than `limit` workers are talking to the archive. A place is freed if its holder dies."""
    with _file_places(database.folder) if database.is_sqlite else _server_places(database) as take:
        for place in itertools.cycle(range(limit)):
            if take(place):
                break
            heartbeat()
            time.sleep(0.02 / limit)
        yield


@contextmanager
def _file_places(folder: Path) -> Iterator[Callable[[int], bool]]:
    with ExitStack() as held:

        def take(place: int) -> bool:
            try:
                held.enter_context(FileLock(folder / f"association-{place}.lock", timeout=0))
            except Timeout:
                return False
            return True

        yield take


@contextmanager
def _server_places(database: Database) -> Iterator[Callable[[int], bool]]:
    """Take places as PostgreSQL's locks, which hold across the machines of a cluster."""
    with database.reading() as connection:
        connection.execution_options(isolation_level="AUTOCOMMIT")
        try:
            yield lambda place: bool(connection.scalar(select(func.pg_try_advisory_lock(_LOCK_CLASS, place))))
        finally:
            if not connection.invalidated:
                connection.execute(select(func.pg_advisory_unlock_all()))
