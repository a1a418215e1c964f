"""Studies as the morning list and the review page list them, a line each."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Select, case, select, union

from screening.results import Identity
from screening.store.ledger import IDENTITY_FIELDS
from screening.store.tables import InstanceState, instances, reports, reviews, studies, worklist
from screening.store.worklist import OPEN, Section

_SECTION = case({section.value: place for place, section in enumerate(Section)}, value=worklist.c.section)
_BY_URGENCY = (_SECTION, worklist.c.urgency.desc(), worklist.c.listed_at, worklist.c.id)
_FURTHEST = 5000
_NEWEST = (studies.c.study_date.desc().nulls_last(), studies.c.id.desc())


@dataclass(frozen=True)
class Line:
    study_id: int
    identity: Identity
    """Without the patient, if the study names several."""
    outcome: str
    reasons: tuple[str, ...]
    right_vcdr: float | None
    left_vcdr: float | None
    reader: str | None
    file_name: str | None
    number: int | None
    """This and the rest are its entry's, if it has one."""
    section: str | None
    listed_at: datetime | None
    acknowledged_at: datetime | None
    acknowledged_by: str | None

    @property
    def is_open(self) -> bool:
        return self.number is not None and self.acknowledged_at is None

    def age(self, today: date) -> int:
        """Days on the list."""
        return (today - self.listed_at.astimezone().date()).days if self.listed_at else 0


def open_lines(
    connection: Connection, limit: int | None = None, offset: int = 0, section: Section | None = None
) -> Iterator[Line]:
    """The list: referrals by urgency, then retakes and failures by age."""
    chosen = select(worklist.c.study_id).where(OPEN).order_by(*_BY_URGENCY).limit(limit).offset(offset)
    if section:
        chosen = chosen.where(worklist.c.section == section)
    return _lines(connection, studies.c.id.in_(chosen.correlate(None)), _BY_URGENCY)


def newest_lines(connection: Connection, limit: int, offset: int) -> Iterator[Line]:
    """Every study, on the list or not, in the reverse order of their finding."""
    chosen = select(studies.c.id).order_by(studies.c.id.desc()).limit(limit).offset(offset)
    return _lines(connection, studies.c.id.in_(chosen.correlate(None)), (studies.c.id.desc(),))


def matching_lines(connection: Connection, text: str, limit: int) -> Iterator[Line]:
    """By a whole patient ID, accession number or study UID."""
    chosen = union(
        select(instances.c.study_id).where(instances.c.patient_id == text),
        select(instances.c.study_id).where(instances.c.accession_number == text),
        select(studies.c.id).where(studies.c.study_uid == text),
    )
    return _lines(connection, studies.c.id.in_(chosen), _NEWEST, limit)


def line_of(connection: Connection, study_id: int) -> Line | None:
    return next(iter([*_lines(connection, studies.c.id == study_id, ())]), None)


def next_unsigned(connection: Connection, study_id: int) -> int | None:
    """The study after this one on the list that can be signed and is not; at the end, the first."""
    unsigned = studies.c.review_id.is_(None) & ~studies.c.mixed & ~studies.c.due
    query = select(studies.c.id).join(worklist).where(OPEN, unsigned | (studies.c.id == study_id))
    found = [*connection.scalars(query.order_by(*_BY_URGENCY).limit(_FURTHEST))]
    place = found.index(study_id) if study_id in found else len(found)
    return next(iter(found[place + 1 :] + found[:place]), None)


def _lines(
    connection: Connection, chosen: ColumnElement[bool], order: tuple[Any, ...], limit: int | None = None
) -> Iterator[Line]:
    query = _query().where(chosen).order_by(*order).limit(limit)
    return map(_line, connection.execute(query.execution_options(yield_per=500)))


def _query() -> Select[Any]:
    each = instances.alias()
    read = (each.c.study_id == studies.c.id, each.c.patient_id.is_not(None), each.c.state != InstanceState.WITHDRAWN)
    first = select(each.c.id).where(*read).order_by(each.c.instance_uid).limit(1).correlate(studies)
    file_name = select(reports.c.file_name).where(reports.c.study_id == studies.c.id, reports.c.current)
    joined = studies.outerjoin(worklist).outerjoin(instances, instances.c.id == first.scalar_subquery())
    return select(
        *studies.c["id", "study_uid", "outcome", "reasons", "mixed", "right_vcdr", "left_vcdr"],
        studies.c.study_date.label("listed_date"),
        *instances.c[IDENTITY_FIELDS],
        reviews.c.reader,
        file_name.scalar_subquery().label("file_name"),
        worklist.c.id.label("number"),
        *worklist.c["section", "causes", "listed_at", "acknowledged_at", "acknowledged_by"],
    ).select_from(joined.outerjoin(reviews, reviews.c.id == studies.c.review_id))


def _line(row: Row[Any]) -> Line:
    named = ("accession_number",) if row.mixed else IDENTITY_FIELDS
    known = {name: value for name in named if (value := getattr(row, name))}
    identity = Identity(**{"study_uid": row.study_uid, "study_date": row.listed_date, **known})
    reasons = [reason["text"] for reason in row.reasons] + (row.causes or [])
    if row.section == Section.REFERRAL and row.outcome != "refer" and not row.mixed:
        reasons.insert(0, "Referred earlier; the result has changed since.")
    entry = (row.number, row.section, row.listed_at, row.acknowledged_at, row.acknowledged_by)
    vcdrs = (row.right_vcdr, row.left_vcdr)
    return Line(row.id, identity, row.outcome, tuple(reasons), *vcdrs, row.reader, row.file_name, *entry)
