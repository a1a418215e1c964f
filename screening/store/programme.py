"""What the audit and calibration read: a few plain columns of very many studies."""

from collections import defaultdict
from collections.abc import Collection
from datetime import date
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, Text, cast, func, select

from screening.outcome.assessment import StudyCode
from screening.results import Eye, Grade, Measures, Outcome, PhotographResult, Reason
from screening.store.photographs import CURRENT
from screening.store.tables import (
    FAILED,
    InstanceState,
    drawings,
    instances,
    photographs,
    reviews,
    studies,
    worklist,
)
from screening.store.worklist import LATEST_FOLLOW_UP, OPEN

_COUNTED = instances.c.state != InstanceState.WITHDRAWN
_ASSESSED = studies.c.automatic_outcome.is_not(None)
_SCREENED = ~studies.c.withdrawn & ~cast(studies.c.reasons, Text).contains(f'"{StudyCode.NOT_SELECTED}"')
_AT_ONCE = 5000
"""Row numbers in one statement, well below what either database allows."""


class ScreenedStudy(NamedTuple):
    """A study's stored assessment, in brief. Outcomes and grades are the values of their enums."""

    id: int
    study_uid: str
    patient_key: str | None
    patient_id: str | None
    study_date: date | None
    age: int | None
    camera: str | None
    photographer: str | None
    automatic_outcome: str
    automatic_grade: str | None
    outcome: str
    grade: str | None
    review_id: int | None
    model_hash: str | None
    right_outcome: str | None
    right_grade: str | None
    left_outcome: str | None
    left_grade: str | None

    @property
    def patient(self) -> str | int:
        """What a patient is counted by. A study that names nobody is its own patient's."""
        return self.patient_key or self.id


class StoredPhotograph(NamedTuple):
    """A photograph's automatic result, without its outlines, and where the archive has it."""

    result: PhotographResult
    instance_id: int


class ListEntry(NamedTuple):
    """Where a study stands on the morning list."""

    waiting: bool
    follow_up: str | None
    """The last thing that was noted of it."""


def screened_studies(connection: Connection, chosen: ColumnElement[bool]) -> list[ScreenedStudy]:
    """The assessed studies that the archive still has and the site screens, oldest first."""
    query = select(*studies.c[ScreenedStudy._fields]).where(chosen, _ASSESSED, _SCREENED)
    found = map(ScreenedStudy._make, connection.execute(query).all())
    return sorted(found, key=lambda study: (study.study_date or date.min, study.id))


def count_models(connection: Connection, chosen: ColumnElement[bool]) -> list[tuple[str, str, int]]:
    """Each model's name and hash, and how many of the studies' photographs it has analysed."""
    names = photographs.c["model_name", "model_hash"]
    query = select(*names, func.count()).select_from(studies.join(instances).join(photographs, CURRENT))
    query = query.where(chosen, _COUNTED, photographs.c.model_hash.is_not(None)).group_by(*names)
    return sorted(map(tuple, connection.execute(query)), key=lambda model: -model[2])


def stored_photographs(connection: Connection, study_ids: Collection[int]) -> dict[int, list[StoredPhotograph]]:
    """These studies' results, with all that the referral rules read. A failed instance is an error."""
    columns = photographs.c[
        "outcome", "reasons", "grade", "eye", "eye_inferred", "frame", "quality", "vcdr", "glaucoma_score"
    ]
    rim = drawings.c.shapes["rim"].label("rim")
    state = func.coalesce(instances.c.prior_state, instances.c.state).label("state")
    query = select(*instances.c["id", "study_id"], state, *columns, rim).where(_COUNTED)
    query = query.select_from(instances.outerjoin(photographs, CURRENT).outerjoin(drawings)).order_by(instances.c.id)
    found = defaultdict(list)
    for first in range(0, len(ids := sorted(study_ids)), _AT_ONCE):
        for row in connection.execute(query.where(instances.c.study_id.in_(ids[first : first + _AT_ONCE]))):
            if row.state in (InstanceState.PENDING, *FAILED):
                found[row.study_id].append(StoredPhotograph(PhotographResult(Outcome.ERROR, ()), row.id))
            if row.outcome:
                found[row.study_id].append(StoredPhotograph(_result(row), row.id))
    return dict(found)


def instance_uids(connection: Connection, instance_id: int) -> tuple[str, str, str, str]:
    """The study, series, instance and class UIDs by which the archive knows an instance."""
    query = select(studies.c.study_uid, *instances.c["series_uid", "instance_uid", "sop_class_uid"]).join(instances)
    return tuple(connection.execute(query.where(instances.c.id == instance_id)).one())


def blind_readings(connection: Connection, chosen: ColumnElement[bool]) -> dict[int, str]:
    """The outcome of each study's first blind reading, whatever was signed after it."""
    query = select(reviews.c.study_id, reviews.c.outcome).join(studies, studies.c.id == reviews.c.study_id)
    return dict(connection.execute(query.where(chosen, reviews.c.blind).order_by(reviews.c.id.desc())).all())


def list_entries(connection: Connection, chosen: ColumnElement[bool]) -> dict[int, ListEntry]:
    """The studies that are or were on the morning list."""
    query = select(worklist.c.study_id, OPEN, LATEST_FOLLOW_UP).join(studies).where(chosen)
    return {study_id: ListEntry(waiting, follow_up) for study_id, waiting, follow_up in connection.execute(query)}


def _result(row: Row) -> PhotographResult:
    measures = None
    if row.vcdr is not None:
        measures = Measures(row.vcdr, (0, 1), 0, 0, tuple(row.rim), row.glaucoma_score, disc=(), cup=())
    return PhotographResult(
        Outcome(row.outcome),
        tuple(Reason(**reason) for reason in row.reasons),
        eye=row.eye and Eye(row.eye),
        eye_inferred=row.eye_inferred and Eye(row.eye_inferred),
        frame=row.frame,
        quality=row.quality,
        measures=measures,
        grade=row.grade and Grade(row.grade),
    )
