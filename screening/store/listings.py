"""The archive's list of studies, as it was when last compared with the ledger."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, fields
from datetime import date, datetime
from typing import TypeVar

from sqlalchemy import Connection, delete, func, insert, or_, select, true, update

from screening.store.tables import studies
from screening.store.tables.archive import Standing, listings
from screening.store.watermark import site_digests

Item = TypeVar("Item")

_AT_ONCE = 500


@dataclass(frozen=True)
class KnownStudy:
    """A row of the `listings` table."""

    key: str
    study_date: date | None
    standing: Standing
    patient: str
    """Empty for a study from before the table was kept."""
    extent: str
    """Empty if the archive gives no counts."""
    instance_count: int | None
    selection: str
    arrived_on: date
    """The day on which it was first listed, or its own date if it was there before."""
    study_id: int | None = None
    left_out: str | None = None
    examined_at: datetime | None = None


@dataclass(frozen=True)
class Coverage:
    """How much of the archive has been compared with the ledger, and what was not screened."""

    studies: int
    compared: int
    """In the last week."""
    compared_since: date | None
    """The day since which every study has been compared."""
    old: int
    held: int
    missing: int


_COLUMNS = [listings.c[field.name] for field in fields(KnownStudy)]
_LISTED = listings.c.standing.not_in((Standing.MISSING, Standing.WITHDRAWN))


def keys_of(connection: Connection, study_uids: Collection[str]) -> list[str]:
    return site_digests(connection, *(f"listing\n{uid}" for uid in study_uids))


def load_known(connection: Connection, keys: Sequence[str]) -> dict[str, KnownStudy]:
    queries = (select(*_COLUMNS).where(listings.c.key.in_(some)) for some in chunks(keys))
    return {row.key: KnownStudy(*row) for query in queries for row in connection.execute(query)}


def save_known(connection: Connection, known: Sequence[KnownStudy], today: date | None) -> None:
    for some in chunks([each.key for each in known]):
        connection.execute(delete(listings).where(listings.c.key.in_(some)))
    if known:
        connection.execute(insert(listings), [{**vars(each), "compared_on": today} for each in known])


def note_compared(connection: Connection, keys: Sequence[str], today: date) -> None:
    for some in chunks(keys):
        due = (listings.c.key.in_(some), listings.c.compared_on.is_distinct_from(today))
        connection.execute(update(listings).where(*due).values(compared_on=today))


def set_standing(connection: Connection, keys: Sequence[str], standing: Standing) -> None:
    for some in chunks(keys):
        connection.execute(update(listings).where(listings.c.key.in_(some)).values(standing=standing))


def adopt_ledger(connection: Connection) -> None:
    """Give a row to each study that was recorded before this table was kept."""
    has_row = select(listings.c.id).where(listings.c.study_id == studies.c.id).exists()
    rows = connection.execute(select(*studies.c["id", "study_uid", "study_date", "found_at"]).where(~has_row)).all()
    known = [
        KnownStudy(key, row.study_date, Standing.RECORDED, "", "", None, "", row.found_at.date(), row.id)
        for key, row in zip(keys_of(connection, [row.study_uid for row in rows]), rows, strict=True)
    ]
    save_known(connection, known, None)


def expected_in(
    connection: Connection, ranges: Sequence[tuple[date, date] | None]
) -> Iterator[tuple[KnownStudy, str | None]]:
    """The studies dated in these ranges, of which None is everything, each with its UID if it is in the ledger."""
    dated = or_(*(listings.c.study_date.between(*days) if days else true() for days in ranges))
    query = select(*_COLUMNS, studies.c.study_uid).outerjoin_from(listings, studies)
    for *known, study_uid in connection.execute(query.where(dated, listings.c.standing != Standing.WITHDRAWN)):
        yield KnownStudy(*known), study_uid


def count_by_day(connection: Connection) -> Counter[date | None]:
    query = select(listings.c.study_date, func.count()).where(_LISTED).group_by(listings.c.study_date)
    return Counter(dict(connection.execute(query).all()))


def has_misdated(connection: Connection, since: date, dated_before: date) -> bool:
    """Whether a study that has arrived and been recorded since that day has no date, or one before the other."""
    arrived = (listings.c.standing == Standing.RECORDED, listings.c.arrived_on >= since)
    is_misdated = listings.c.study_date.is_(None) | (listings.c.study_date < dated_before)
    return bool(connection.scalar(select(listings.c.id).where(*arrived, is_misdated).limit(1)))


def count_left_out(connection: Connection, since: date) -> Counter[str]:
    """The studies that arrived from that day on and that queries ruled out, by the key in `[select]`."""
    recent = (listings.c.standing == Standing.UNSELECTED, listings.c.arrived_on >= since)
    query = select(listings.c.left_out, func.count()).where(*recent, listings.c.left_out.is_not(None))
    return Counter(dict(connection.execute(query.group_by(listings.c.left_out)).all()))


def count_held(connection: Connection) -> int:
    return connection.execute(select(func.count()).where(listings.c.standing == Standing.HELD)).scalar_one()


def flood_warnings(connection: Connection) -> list[str]:
    query = select(func.count(), func.min(listings.c.study_date), func.max(listings.c.study_date))
    count, first, last = connection.execute(query.where(listings.c.standing == Standing.HELD)).one()
    text = (
        f"{count} studies with old dates arrived at once, and are not screened. To screen them, use "
        f"`screening run --since {first} --until {last}`."
    )
    return [text] if count else []


def read_coverage(connection: Connection, since: date) -> Coverage:
    """Count the listed studies by standing, and those that were compared from `since` on."""
    standing, count = listings.c.standing, func.count()
    # Studies without photographs are listed only while they are recent.
    is_followed = _LISTED & (standing != Standing.UNSELECTED)
    query = select(
        count.filter(is_followed),
        count.filter(is_followed, listings.c.compared_on >= since),
        func.min(listings.c.compared_on).filter(is_followed),
        count.filter(standing == Standing.OLD),
        count.filter(standing == Standing.HELD),
        count.filter(standing == Standing.MISSING, listings.c.study_id.is_not(None)),
    )
    return Coverage(*connection.execute(query).one())


def chunks(keys: Sequence[Item]) -> Iterator[Sequence[Item]]:
    """Split keys into groups that are small enough for one statement."""
    return (keys[first : first + _AT_ONCE] for first in range(0, len(keys), _AT_ONCE))
