"""The audit trail: who did what, and when. It names studies by row number alone, so it outlives an erasure."""

import getpass
import os
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime
from functools import cache
from itertools import groupby
from typing import Any

from sqlalchemy import ColumnElement, Connection, Text, cast, insert, or_, select

from screening.store.tables import audit, studies

_MOST_LISTED = 1000
"""More studies than this are stored as ranges, so that an export of a whole site makes a short entry."""
_MOST_SEARCHED = 100
_RANGES = "study_ranges"
_INSERT = insert(audit)


@dataclass(frozen=True)
class Event:
    """An entry of the trail, for one of the studies that it touches."""

    at: datetime
    actor: str
    action: str
    study_uid: str
    study_date: date | None
    detail: dict[str, Any]


def record(
    connection: Connection, action: str, study_id: int | None = None, login: str | None = None, /, **detail: Any
) -> None:
    """Add an entry: in the transaction that makes a change, or before something is shown.

    The actor is a reader's `login`, or else the system's user. Many studies are given as `studies=` their ids.
    """
    if isinstance(detail.get("studies"), Iterable):
        detail["studies"] = [*detail["studies"]]
        if len(detail["studies"]) > _MOST_LISTED:
            detail[_RANGES] = [*_ranges(detail.pop("studies"))]
    connection.execute(_INSERT, {"actor": actor(login), "action": action, "study_id": study_id, "detail": detail})


def events_of(connection: Connection, study_ids: Collection[int]) -> list[Event]:
    """All that the trail holds of these studies, alone or among others, oldest first."""
    named = select(*studies.c["id", "study_uid", "study_date"]).where(studies.c.id.in_(study_ids))
    chosen = {study_id: names for study_id, *names in connection.execute(named.order_by(studies.c.id))}
    among_others: ColumnElement[bool] = audit.c.study_id.is_(None)
    if len(chosen) <= _MOST_SEARCHED:  # Only to spare parsing the entries that cannot match.
        among_others &= or_(*(cast(audit.c.detail, Text).contains(str(each)) for each in (_RANGES, *chosen)))
    query = select(audit).where(audit.c.study_id.in_(study_ids) | among_others).order_by(audit.c.id)
    events = []
    for row in connection.execute(query.execution_options(yield_per=100)):
        detail = dict(row.detail)
        listed, ranges = detail.pop("studies", None), detail.pop(_RANGES, ())
        touched = {row.study_id, *(listed if isinstance(listed, list) else ())}  # Some old entries have a count.
        for study_id, (uid, day) in chosen.items():
            if study_id in touched or any(first <= study_id <= last for first, last in ranges):
                events.append(Event(row.at, row.actor, row.action, uid, day, detail))
    return events


def actor(login: str | None) -> str:
    return f"reader {login}" if login else user()


@cache
def user() -> str:
    """The person at the command line, even under sudo."""
    try:
        return os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError):  # A container may run under a number that has no name.
        return f"uid {os.getuid()}"


def _ranges(numbers: Iterable[int]) -> Iterator[tuple[int, int]]:
    for _, consecutive in groupby(enumerate(sorted(set(numbers))), lambda pair: pair[1] - pair[0]):
        run = [number for _, number in consecutive]
        yield run[0], run[-1]
