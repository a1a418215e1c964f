"""The record of each run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from enum import StrEnum

from sqlalchemy import Connection, func, insert, select, update

from screening.store import audit
from screening.store.tables import now, runs


class RunState(StrEnum):
    """How a run ended, if it has."""

    RUNNING = "running"
    COMPLETE = "complete"
    FAILED = "failed"
    STOPPED = "stopped"
    KILLED = "killed"
    """It never finished; the next run says so."""


@dataclass(frozen=True)
class Run:
    """One run's record."""

    id: int
    started_at: datetime
    finished_at: datetime | None
    state: str
    since: date
    until: date
    good: bool
    """It searched up to its own day and left nothing undone. An image that cannot be read does not spoil that."""
    counts: dict[str, int]
    problems: list[str]
    warnings: list[str]


def begin_run(connection: Connection, since: date, until: date) -> int:
    """Record a run's start. The caller holds the lock, so any other run that still looks alive was killed."""
    connection.execute(update(runs).where(runs.c.state == RunState.RUNNING).values(state=RunState.KILLED))
    values = {"started_at": now(), "state": RunState.RUNNING, "since": since, "until": until}
    run_id: int = connection.execute(insert(runs).returning(runs.c.id), values).scalar_one()
    audit.record(connection, "run_started", run=run_id)
    return run_id


def finish_run(
    connection: Connection,
    run_id: int,
    state: RunState,
    good: bool,
    counts: Mapping[str, int],
    problems: Sequence[str],
    warnings: Sequence[str],
) -> None:
    values = {"state": state, "good": good, "counts": dict(counts), "problems": problems, "warnings": warnings}
    connection.execute(update(runs).where(runs.c.id == run_id).values(finished_at=now(), **values))


def recent_runs(connection: Connection, count: int) -> list[Run]:
    """The last runs, the newest first."""
    return [Run(**row) for row in connection.execute(select(runs).order_by(runs.c.id.desc()).limit(count)).mappings()]


def is_stale(success: datetime | None, hours: float) -> bool:
    return success is None or now() - success > timedelta(hours=hours)


def last_success(connection: Connection) -> datetime | None:
    return connection.scalar(select(func.max(runs.c.finished_at)).where(runs.c.good))
