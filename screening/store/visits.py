"""A patient's other studies: those with the same ID and issuer, and no other birth date."""

from collections.abc import Collection, Sequence

from sqlalchemy import Connection, bindparam, select, update

from screening.store.tables import InstanceState, instances, studies

MAX_EARLIER = 8

_own, _other, _dated = instances.alias(), instances.alias(), studies.alias()
_same_patient = (
    (_other.c.patient_id == _own.c.patient_id)
    & (_other.c.issuer == _own.c.issuer)
    & (_other.c.birth_date.is_(None) | _own.c.birth_date.is_(None) | (_other.c.birth_date == _own.c.birth_date))
)
_THEIRS = (
    select(_other.c.study_id)
    .join_from(_own, _other, _same_patient)
    .where(_own.c.study_id == bindparam("study"), _own.c.patient_id != "")
    .where(_own.c.state != InstanceState.WITHDRAWN, _other.c.state != InstanceState.WITHDRAWN)
)
_DAY = select(_dated.c.study_date).where(_dated.c.id == bindparam("study")).scalar_subquery()
_EARLIER = (
    select(studies.c.id)
    .where(studies.c.id.in_(_THEIRS), studies.c.study_date < _DAY)
    .order_by(studies.c.study_date.desc(), studies.c.id.desc())
    .limit(MAX_EARLIER)
)
_LATER = select(studies.c.id).where(studies.c.id.in_(_THEIRS), studies.c.study_date > _DAY)
_DOUBT = update(studies).where(studies.c.id.in_(_LATER.correlate(None))).values(trend_doubted=True)


def earlier_visits(connection: Connection, study_id: int) -> Sequence[int]:
    """The newest few, oldest first."""
    return connection.scalars(_EARLIER, {"study": study_id}).all()[::-1]


def doubt_later_trends(connection: Connection, study_id: int) -> None:
    """The newest studies are screened first, so a later visit's report may have been made without this one."""
    connection.execute(_DOUBT, {"study": study_id})


def doubted_trends(connection: Connection) -> list[tuple[int, str]]:
    """Studies, with the changes that their reports show."""
    query = select(studies.c.id, studies.c.changes).where(studies.c.trend_doubted.is_(True))
    return [(study_id, changes) for study_id, changes in connection.execute(query)]


def settle_trends(connection: Connection, checked: Collection[int], outdated: Collection[int]) -> None:
    connection.execute(update(studies).where(studies.c.id.in_(checked)).values(trend_doubted=False))
    connection.execute(
        update(studies).where(studies.c.id.in_(outdated)).values(due=True, version=studies.c.version + 1)
    )
