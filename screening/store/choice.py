"""Which recorded studies a command is about."""

from dataclasses import dataclass
from datetime import date

from sqlalchemy import ColumnElement, and_, true

from screening.store.patients import naming
from screening.store.tables import studies


@dataclass(frozen=True)
class Choice:
    """Every part that is given must hold. Dates are study dates, ends included."""

    since: date | None = None
    until: date | None = None
    study_uids: tuple[str, ...] = ()
    patient_id: str | None = None
    issuer: str | None = None
    outcomes: tuple[str, ...] = ()

    def condition(self) -> ColumnElement[bool]:
        """On the `studies` table."""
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
