"""The morning list's entries, and what became of them. Each is written with its study's assessment."""

import secrets
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Update, bindparam, delete, func, insert, select, update

from screening.outcome.assessment import StudyAssessment
from screening.outcome.follow_up import FollowUp
from screening.outcome.worklist import Heading, Listing, Occasion, Section, is_retaken, listing_of
from screening.store import audit
from screening.store.patients import doubt_histories, other_assessments
from screening.store.tables import follow_ups, now, studies, worklist

OPEN = worklist.c.acknowledged_at.is_(None)
LATEST_FOLLOW_UP = (
    select(follow_ups.c.action)
    .where(follow_ups.c.study_id == studies.c.id, follow_ups.c.action.is_not(None))
    .order_by(follow_ups.c.id.desc())
    .limit(1)
    .correlate(studies)
    .scalar_subquery()
)
"""What last became of a study, in a query on `studies`."""
BY_A_RETAKE = "a later study"
"""Stands where a person's name would, on an entry that a retake has closed."""

_NUMBERS = range(10_000_000, 100_000_000)
_OF_STUDY = select(worklist).where(worklist.c.study_id == bindparam("study"))
_TAKEN = select(worklist.c.id).where(worklist.c.id == bindparam("number"))


@dataclass(frozen=True)
class FollowUpNote:
    """What someone recorded of an entry."""

    action: FollowUp | None
    note: str
    noted_by: str
    noted_at: datetime


def save_listing(
    connection: Connection, study_id: int, assessment: StudyAssessment, occasion: Occasion, identity_changed: bool
) -> None:
    """Give a study its place. Anything new gets a new number, so that an old sheet cannot acknowledge it unseen."""
    old = connection.execute(_OF_STUDY, {"study": study_id}).first()
    waiting = old if old and old.acknowledged_at is None else None
    listing = listing_of(assessment, _listing(waiting) if waiting else None, occasion)
    if old and listing and listing.concerns <= set(old.concerns) and not identity_changed:
        values = _columns(listing) | ({} if waiting else {"concerns": old.concerns})
        connection.execute(update(worklist).where(worklist.c.id == old.id).values(values))
        return
    # An acknowledgement outlasts a study's absence from the archive.
    if old and (waiting or not assessment.withdrawn):
        connection.execute(delete(worklist).where(worklist.c.id == old.id))
    if listing:
        entry = {
            "id": _new_number(connection),
            "study_id": study_id,
            "listed_at": waiting.listed_at if waiting else now(),
        }
        connection.execute(insert(worklist), entry | _columns(listing))


def settle_retake(connection: Connection, study_id: int, assessment: StudyAssessment) -> None:
    """Close a retake that another of the patient's studies has supplied, or open it again if none does any more."""
    entry = connection.execute(_OF_STUDY, {"study": study_id}).first()
    if entry is None or entry.acknowledged_by not in (None, BY_A_RETAKE):
        return
    if entry.heading == Heading.RETAKE and is_retaken(assessment, other_assessments(connection, study_id)):
        closed = update(worklist).where(OPEN, of_study(study_id))
        rows = _audited(connection, closed.values(acknowledged_at=now(), acknowledged_by=BY_A_RETAKE), "retaken", None)
        _note(connection, rows, FollowUp.RETAKEN, "", BY_A_RETAKE)
    elif entry.acknowledged_by:
        put_back(connection, of_study(study_id))


def numbered(numbers: Collection[int]) -> ColumnElement[bool]:
    return worklist.c.id.in_(numbers)


def of_study(study_id: int) -> ColumnElement[bool]:
    return worklist.c.study_id == study_id


def of_studies(chosen: ColumnElement[bool]) -> ColumnElement[bool]:
    return worklist.c.study_id.in_(select(studies.c.id).where(chosen))


def under_heading(heading: Heading) -> ColumnElement[bool]:
    return worklist.c.heading == heading


def listed_studies(connection: Connection) -> Sequence[int]:
    return connection.scalars(select(worklist.c.study_id).where(OPEN)).all()


def numbers_of(connection: Connection, entries: ColumnElement[bool], acknowledged: bool) -> list[int]:
    return [*connection.scalars(select(worklist.c.id).where(~OPEN if acknowledged else OPEN, entries))]


def acknowledge(
    connection: Connection,
    entries: ColumnElement[bool],
    login: str | None = None,
    follow_up: FollowUp | None = None,
    note: str = "",
) -> list[int]:
    """Take entries off the list, as a reader or else as the system's user. Returns those that were still on it."""
    who = login or audit.user()
    closed = update(worklist).where(OPEN, entries).values(acknowledged_at=now(), acknowledged_by=who)
    rows = _audited(connection, closed, "acknowledged", login)
    _note(connection, rows, follow_up, note, who)
    return [row.id for row in rows]


def record_follow_up(
    connection: Connection, entries: ColumnElement[bool], login: str | None, follow_up: FollowUp | None, note: str = ""
) -> list[int]:
    """Record what became of entries that are acknowledged already, and return their numbers. A repeat adds nothing."""
    rows = connection.execute(select(*worklist.c["id", "study_id"]).where(~OPEN, entries)).all()
    for row in rows:
        last = follow_ups_of(connection, row.study_id)[-1:]
        if [(each.action, each.note) for each in last] != [(follow_up, note)]:
            _note(connection, [row], follow_up, note, login or audit.user())
            audit.record(connection, "follow_up_recorded", row.study_id, login, number=row.id)
    return [row.id for row in rows]


def put_back(connection: Connection, entries: ColumnElement[bool], login: str | None = None) -> list[int]:
    """Undo an acknowledgement, with what was recorded since. The entries keep their age."""
    opened = update(worklist).where(~OPEN, entries).values(acknowledged_at=None, acknowledged_by=None)
    rows = _audited(connection, opened, "put_back", login)
    for row in rows:
        theirs = delete(follow_ups).where(follow_ups.c.study_id == row.study_id, follow_ups.c.number == row.id)
        if FollowUp.UNDER_CARE in connection.scalars(theirs.returning(follow_ups.c.action)).all():
            _doubt_later_visits(connection, row.study_id)
    return [row.id for row in rows]


def forget_follow_ups(connection: Connection, study_id: int) -> None:
    """Delete what was recorded of a study's patient, since the study has turned out to be someone else's."""
    connection.execute(delete(follow_ups).where(follow_ups.c.study_id == study_id))


def follow_ups_of(connection: Connection, study_id: int) -> list[FollowUpNote]:
    """All that has been recorded of a study's entries, oldest first."""
    query = select(*follow_ups.c["action", "note", "noted_by", "noted_at"]).where(follow_ups.c.study_id == study_id)
    rows = connection.execute(query.order_by(follow_ups.c.id))
    return [FollowUpNote(action and FollowUp(action), *rest) for action, *rest in rows]


def count_headings(connection: Connection) -> dict[Heading, int]:
    query = select(worklist.c.heading, func.count()).where(OPEN).group_by(worklist.c.heading)
    found = dict(connection.execute(query).all())
    return {heading: found.get(heading, 0) for heading in Heading}


def count_open(connection: Connection) -> dict[str, int]:
    """The entries by section. The section of cleared referrals is there only while it has any."""
    query = select(worklist.c.section, func.count()).where(OPEN).group_by(worklist.c.section)
    found = dict(connection.execute(query).all())
    return {each.value: found.get(each, 0) for each in Section if each in found or each != Section.CLEARED}


def _new_number(connection: Connection) -> int:
    """Draw a number at random. A counter would give the same numbers out again after a backup is restored."""
    while connection.scalar(_TAKEN, {"number": (number := secrets.choice(_NUMBERS))}):
        pass
    return number


def _listing(row: Row[Any]) -> Listing:
    return Listing(Heading(row.heading), row.urgency, row.notice, tuple(row.causes), frozenset(row.concerns))


def _columns(listing: Listing) -> dict[str, Any]:
    return asdict(listing) | {"section": listing.heading.section, "concerns": sorted(listing.concerns)}


def _audited(connection: Connection, change: Update, action: str, login: str | None) -> Sequence[Row[Any]]:
    rows = connection.execute(change.returning(*worklist.c["id", "study_id", "section"])).all()
    for number, study_id, section in rows:
        audit.record(connection, action, study_id, login, number=number, section=section)
    return rows


def _note(connection: Connection, entries: Sequence[Row[Any]], action: FollowUp | None, note: str, who: str) -> None:
    for entry in entries if action or note else ():
        values = {"study_id": entry.study_id, "number": entry.id, "action": action, "note": note, "noted_by": who}
        connection.execute(insert(follow_ups), values)
        if action == FollowUp.UNDER_CARE:
            _doubt_later_visits(connection, entry.study_id)


def _doubt_later_visits(connection: Connection, study_id: int) -> None:
    visit = select(*studies.c["patient_key", "study_date"]).where(studies.c.id == study_id)
    doubt_histories(connection, *connection.execute(visit).one())
