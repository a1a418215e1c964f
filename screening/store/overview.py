"""Studies as the morning list and the review page list them, a line each."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Select, case, select

from screening.outcome.worklist import Heading, Section
from screening.results import Grade, Identity, Reason
from screening.store.tables import IDENTITY_FIELDS, reports, reviews, studies, worklist
from screening.store.worklist import LATEST_FOLLOW_UP, OPEN

_HEADING = case({heading.value: place for place, heading in enumerate(Heading)}, value=worklist.c.heading)
BY_URGENCY = (_HEADING, worklist.c.urgency.desc(), worklist.c.listed_at, worklist.c.study_id)


@dataclass(frozen=True)
class Line:
    """A study, with its entry on the morning list if it has one."""

    study_id: int
    identity: Identity
    """Without the patient, if the study names several."""
    outcome: str
    grade: Grade | None
    why: tuple[Reason, ...]
    """The entry's notice, the study's reasons, and why its photographs are ungradable or have failed."""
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
    heading: Heading | None
    notice: str | None
    """Why a referral is still listed although its study is no longer referred."""
    follow_up: str | None

    @property
    def reasons(self) -> tuple[str, ...]:
        return tuple(reason.text for reason in self.why)

    @property
    def is_open(self) -> bool:
        return self.number is not None and self.acknowledged_at is None

    def age(self, today: date) -> int:
        """Days on the list."""
        return (today - self.listed_at.astimezone().date()).days if self.listed_at else 0


def open_lines(
    connection: Connection, limit: int | None = None, offset: int = 0, part: Section | Heading | None = None
) -> Iterator[Line]:
    """The morning list or a part of it: referrals by grade and urgency, and the rest by age."""
    chosen = select(worklist.c.study_id).where(OPEN).order_by(*BY_URGENCY).limit(limit).offset(offset)
    if part:
        chosen = chosen.where(worklist.c["heading" if isinstance(part, Heading) else "section"] == part)
    return lines(connection, studies.c.id.in_(chosen.correlate(None)), BY_URGENCY)


def line_of(connection: Connection, study_id: int) -> Line | None:
    return next(iter([*lines(connection, studies.c.id == study_id, ())]), None)


def lines(
    connection: Connection, chosen: ColumnElement[bool], order: tuple[Any, ...], limit: int | None = None
) -> Iterator[Line]:
    query = _query().where(chosen).order_by(*order).limit(limit)
    return map(_line, connection.execute(query.execution_options(yield_per=500)))


def _query() -> Select[Any]:
    file_name = select(reports.c.file_name).where(reports.c.study_id == studies.c.id, reports.c.current)
    return select(
        *studies.c["id", "study_uid", "outcome", "grade", "reasons", "right_vcdr", "left_vcdr"],
        *studies.c[IDENTITY_FIELDS],
        reviews.c.reader,
        file_name.scalar_subquery().label("file_name"),
        worklist.c.id.label("number"),
        *worklist.c["section", "heading", "notice", "causes", "listed_at", "acknowledged_at", "acknowledged_by"],
        LATEST_FOLLOW_UP.label("follow_up"),
    ).select_from(studies.outerjoin(worklist).outerjoin(reviews, reviews.c.id == studies.c.review_id))


def _line(row: Row[Any]) -> Line:
    known = {name: value for name in IDENTITY_FIELDS if (value := getattr(row, name))}
    notice = [Reason("notice", row.notice)] if row.notice else []
    why = (*notice, *(Reason(**each) for each in row.reasons), *(Reason("cause", text) for text in row.causes or ()))
    entry = ("number", "section", "listed_at", "acknowledged_at", "acknowledged_by", "notice", "follow_up")
    return Line(
        study_id=row.id,
        identity=Identity(study_uid=row.study_uid, **known),
        grade=row.grade and Grade(row.grade),
        why=why,
        heading=row.heading and Heading(row.heading),
        **{name: getattr(row, name) for name in ("outcome", "right_vcdr", "left_vcdr", "reader", "file_name", *entry)},
    )
