"""The review page's lists of studies: which belong in each, and in what order."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from enum import StrEnum
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, case, func, select

from screening.outcome.worklist import Heading, Section
from screening.results import Grade, StudyOutcome
from screening.store.holds import IS_HELD
from screening.store.overview import BY_URGENCY, Line, lines
from screening.store.sample import BlindSample
from screening.store.tables import now, studies, worklist
from screening.store.worklist import OPEN

RECENT_DAYS = 14
"""How long an acknowledged entry stays among the recent ones."""
_CAMERAS_AMONG = 5000


class Queue(StrEnum):
    READ = "read"
    """Unsigned entries, the borderline ones first."""
    BOOK = "book"
    """Referrals that need no reader: the signed, the likely, and last those whose clinic is to be told."""
    RETAKE = "retake"
    """Retakes and failures."""
    LIST = "list"
    """The whole morning list."""
    BLIND = "blind"
    ACKNOWLEDGED = "acknowledged"
    EVERY = "every"
    """Every study, on the list or not."""


class Sort(StrEnum):
    URGENCY = "urgency"
    """The queue's own order."""
    PATIENT = "patient"
    DATE = "date"
    WAITING = "waiting"
    VCDR = "vcdr"


class GradedOutcome(StrEnum):
    """A study's outcome, with a referral's grade."""

    LIKELY = "likely"
    BORDERLINE = "borderline"
    INCOMPLETE = "incomplete"
    NO_REFERRAL = "no_referral"


@dataclass(frozen=True)
class Selection:
    """A queue, with the filters and the order that someone has chosen."""

    queue: Queue
    sort: Sort = Sort.URGENCY
    descending: bool = False
    outcome: GradedOutcome | None = None
    signed: bool | None = None
    camera: str | None = None
    since: date | None = None
    until: date | None = None

    @property
    def filtered(self) -> bool:
        return any(each is not None for each in (self.outcome, self.signed, self.camera, self.since, self.until))


_UNSIGNED = studies.c.review_id.is_(None)
_IS_BORDERLINE = func.coalesce(studies.c.grade, "") == Grade.BORDERLINE
_LARGER_VCDR = case(
    (studies.c.right_vcdr >= studies.c.left_vcdr, studies.c.right_vcdr),
    else_=func.coalesce(studies.c.left_vcdr, studies.c.right_vcdr),
)
# Only a signature releases a held result, so acknowledging it does not take it from the readers.
_UNSETTLED = OPEN | IS_HELD
_SIGNABLE = ~studies.c.mixed & ~studies.c.due & ~studies.c.withdrawn
_LISTED = {
    Queue.READ: _UNSETTLED & _UNSIGNED & _SIGNABLE & (worklist.c.heading != Heading.CLEARED),
    Queue.BOOK: OPEN & (worklist.c.section == Section.REFERRAL) & (worklist.c.heading != Heading.BORDERLINE),
    Queue.RETAKE: OPEN & worklist.c.section.in_([Section.RETAKE, Section.FAILURE]),
    Queue.LIST: OPEN,
}
_OWN_ORDER: dict[Queue, Sequence[Any]] = {
    Queue.READ: (worklist.c.heading != Heading.BORDERLINE, *BY_URGENCY),
    Queue.BOOK: (_UNSIGNED, *BY_URGENCY),
    Queue.RETAKE: BY_URGENCY,
    Queue.LIST: BY_URGENCY,
    Queue.BLIND: (studies.c.found_at, studies.c.id),
    Queue.ACKNOWLEDGED: (worklist.c.acknowledged_at.desc(), studies.c.id),
    Queue.EVERY: (studies.c.id.desc(),),
}


def queued_studies(
    connection: Connection, selection: Selection, sample: BlindSample, limit: int, offset: int = 0
) -> list[int]:
    query = _queue(selection.queue, sample).where(*_filters(selection, sample)).order_by(*_order(selection, sample))
    return [*connection.scalars(query.limit(limit).offset(offset))]


def lines_in_order(connection: Connection, study_ids: Sequence[int]) -> list[Line]:
    found = {line.study_id: line for line in lines(connection, studies.c.id.in_(study_ids), ())}
    return [found[study_id] for study_id in study_ids if study_id in found]


def count_queues(connection: Connection, sample: BlindSample) -> dict[Queue, int]:
    """How many studies wait in each queue that has work in it."""
    counts = (func.count().filter(condition) for condition in _LISTED.values())
    listed = connection.execute(select(*counts).select_from(studies.join(worklist)).where(_UNSETTLED)).one()
    blind = connection.execute(select(func.count()).select_from(_queue(Queue.BLIND, sample).subquery())).scalar_one()
    return {**dict(zip(_LISTED, listed, strict=True)), Queue.BLIND: blind}


def count_new(connection: Connection, since: datetime) -> int:
    """The studies that a run has assessed since a moment."""
    return connection.execute(select(func.count()).where(studies.c.judged_at > since, _UNSIGNED)).scalar_one()


def cameras(connection: Connection) -> list[str]:
    """The cameras of the newest studies."""
    newest = select(studies.c.camera).order_by(studies.c.id.desc()).limit(_CAMERAS_AMONG).subquery()
    return sorted(filter(None, connection.scalars(select(newest.c.camera).distinct())))


def _queue(queue: Queue, sample: BlindSample) -> Select[Any]:
    every = select(studies.c.id)
    match queue:
        case Queue.EVERY:
            return every
        case Queue.BLIND:
            return every.where(sample.condition, ~studies.c.due)
        case Queue.ACKNOWLEDGED:
            return every.join(worklist).where(worklist.c.acknowledged_at > now() - timedelta(days=RECENT_DAYS))
        case _:
            return every.join(worklist).where(_LISTED[queue])


def _filters(selection: Selection, sample: BlindSample) -> list[ColumnElement[bool]]:
    filters: list[ColumnElement[bool]] = []
    if selection.outcome in (GradedOutcome.LIKELY, GradedOutcome.BORDERLINE):
        grade = _IS_BORDERLINE if selection.outcome == GradedOutcome.BORDERLINE else ~_IS_BORDERLINE
        filters += [studies.c.outcome == StudyOutcome.REFER, grade]
    elif selection.outcome:
        filters += [studies.c.outcome == selection.outcome, ~sample.condition]
    if selection.signed is not None:
        filters.append(~_UNSIGNED if selection.signed else _UNSIGNED)
    if selection.camera:
        filters.append(studies.c.camera == selection.camera)
    if selection.since:
        filters.append(studies.c.study_date >= selection.since)
    if selection.until:
        filters.append(studies.c.study_date <= selection.until)
    return filters


def _order(selection: Selection, sample: BlindSample) -> Sequence[Any]:
    if selection.sort == Sort.URGENCY:
        return _OWN_ORDER[selection.queue]
    listed = selection.queue not in (Queue.BLIND, Queue.EVERY)
    key = {
        Sort.PATIENT: func.lower(studies.c.patient_name),
        Sort.DATE: studies.c.study_date,
        Sort.WAITING: worklist.c.listed_at if listed else studies.c.found_at,
        # A blind study's place among the others would give its vCDR away.
        Sort.VCDR: case((sample.condition, None), else_=_LARGER_VCDR),
    }[selection.sort]
    descending = selection.descending != (selection.sort == Sort.WAITING)
    return (key.desc() if descending else key.asc()).nulls_last(), studies.c.id.desc()
