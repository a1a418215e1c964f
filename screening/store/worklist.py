"""The morning list's entries. Each is written with its study's outcome, so no kill can separate the two."""

from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum

from sqlalchemy import ColumnElement, Connection, Update, bindparam, delete, func, insert, select, update

from screening.store import audit
from screening.store.tables import now, studies, worklist

OPEN = worklist.c.acknowledged_at.is_(None)
_OF_STUDY = select(worklist).where(worklist.c.study_id == bindparam("study"))


class Section(StrEnum):
    """In the list's order."""

    REFERRAL = "referral"
    RETAKE = "retake"
    FAILURE = "failure"


@dataclass(frozen=True)
class Listing:
    """What a study's outcome asks of staff."""

    section: Section | None
    """None if nothing."""
    urgency: float
    causes: list[str]
    """Why its photographs are ungradable or have failed."""
    concerns: frozenset[str]
    """An acknowledgement covers these and no others."""
    signed: bool


def save_listing(connection: Connection, study_id: int, listing: Listing, identity_changed: bool) -> None:
    """Anything new gets a new number, so that the number on yesterday's sheet cannot acknowledge it unseen."""
    old = connection.execute(_OF_STUDY, {"study": study_id}).first()
    waiting = old if old and old.acknowledged_at is None else None
    section, concerns = listing.section, listing.concerns
    # Only a person takes a referral off the list, and no new model does.
    if waiting and waiting.section == Section.REFERRAL and not listing.signed:
        section, concerns = Section.REFERRAL, concerns | set(waiting.concerns)
    values = {"section": section, "urgency": listing.urgency, "causes": listing.causes, "concerns": sorted(concerns)}
    if old and section and concerns <= set(old.concerns) and not identity_changed:
        connection.execute(update(worklist).where(worklist.c.id == old.id, OPEN).values(values))
        return
    if old:
        connection.execute(delete(worklist).where(worklist.c.id == old.id))
    if section:
        since = waiting.listed_at if waiting else now()
        connection.execute(insert(worklist), {"study_id": study_id, "listed_at": since, **values})


def numbered(numbers: Collection[int]) -> ColumnElement[bool]:
    return worklist.c.id.in_(numbers)


def of_study(study_id: int) -> ColumnElement[bool]:
    return worklist.c.study_id == study_id


def of_studies(chosen: ColumnElement[bool]) -> ColumnElement[bool]:
    return worklist.c.study_id.in_(select(studies.c.id).where(chosen))


def numbers_of(connection: Connection, entries: ColumnElement[bool], acknowledged: bool) -> list[int]:
    return [*connection.scalars(select(worklist.c.id).where(~OPEN if acknowledged else OPEN, entries))]


def acknowledge(connection: Connection, entries: ColumnElement[bool], login: str | None = None) -> list[int]:
    """Take entries off the list, as a reader or else as the system's user. Returns their numbers."""
    closed = update(worklist).where(OPEN, entries).values(acknowledged_at=now(), acknowledged_by=login or audit.user())
    return _audited(connection, closed, "acknowledged", login)


def put_back(connection: Connection, entries: ColumnElement[bool], login: str | None = None) -> list[int]:
    """Undo an acknowledgement. The entries keep their age."""
    opened = update(worklist).where(~OPEN, entries).values(acknowledged_at=None, acknowledged_by=None)
    return _audited(connection, opened, "put_back", login)


def _audited(connection: Connection, change: Update, action: str, login: str | None) -> list[int]:
    rows = connection.execute(change.returning(*worklist.c["id", "study_id", "section"])).all()
    for number, study_id, section in rows:
        audit.record(connection, action, study_id, login, number=number, section=section)
    return [row.id for row in rows]


def count_open(connection: Connection) -> dict[str, int]:
    query = select(worklist.c.section, func.count()).where(OPEN).group_by(worklist.c.section)
    found = dict(connection.execute(query).all())
    return {section.value: found.get(section, 0) for section in Section}
