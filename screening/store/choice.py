"""Which recorded studies a command is about."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from sqlalchemy import ColumnElement, Connection, and_, select, true

from screening.store.patients import naming
from screening.store.tables import studies


@dataclass(frozen=True)
class Choice:
    """A choice of studies. Every part that is given must hold. Dates are study dates, ends included."""

    since: date | None = None
    until: date | None = None
    study_uids: tuple[str, ...] = ()
    patient_id: str | None = None
    issuer: str | None = None
    outcomes: tuple[str, ...] = ()

    def condition(self) -> ColumnElement[bool]:
        """The choice as a condition on `studies`."""
        parts: list[ColumnElement[bool]] = []
        if self.since:
            parts.append(studies.c.study_date >= self.since)
        if self.until:
            parts.append(studies.c.study_date <= self.until)
        if self.study_uids:
            parts.append(studies.c.study_uid.in_(self.study_uids))
        if self.outcomes:
            parts.append(studies.c.outcome.in_(self.outcomes))
        if self.patient_id is not None:
            parts.append(naming(self.patient_id, self.issuer))
        return and_(true(), *parts)

    def study_ids(self, connection: Connection) -> Sequence[int]:
        return connection.scalars(select(studies.c.id).where(self.condition()).order_by(studies.c.id)).all()
