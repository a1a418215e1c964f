"""What readers have signed. A study's newest review counts, and the older ones stay."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, Connection, insert, select, update

from screening.results import Measures, Outline, StudyOutcome
from screening.store import audit
from screening.store.tables import reviews, studies


@dataclass(frozen=True)
class Correction:
    """One photograph's outlines as a reader had them redrawn. Points are in the stored photograph's pixels."""

    clicks: tuple[Outline | None, Outline | None]
    """The four extreme points of the disc and of the cup; None for one that was left alone."""
    measures: Measures


@dataclass(frozen=True)
class Review:
    reader: str
    """The name on the report."""
    signed_at: datetime
    outcome: StudyOutcome
    overridden: bool
    """The rules gave another outcome, with the corrections applied."""
    note: str
    concerns: tuple[str, ...]
    """All that the reader had before them."""
    corrections: dict[str, Correction]
    """By `subject_of` the photograph."""


_ROW = TypeAdapter(Review)


def subject_of(instance_uid: str, frame: int | None) -> str:
    """Names a photograph, whichever model has analysed it."""
    return f"{instance_uid}/{frame}"


def latest_review(connection: Connection, study_id: int) -> Review | None:
    query = select(reviews).where(reviews.c.study_id == study_id).order_by(reviews.c.id.desc()).limit(1)
    row = connection.execute(query).first()
    return _ROW.validate_python(row._asdict()) if row else None


def save_review(connection: Connection, study_id: int, version: int, review: Review, login: str) -> bool:
    """Leaves the study due, one version on. False if a run or another reader has changed it since `version`."""
    unchanged = update(studies).where(studies.c.id == study_id, studies.c.version == version, ~studies.c.due)
    if not connection.execute(unchanged.values(due=True, version=version + 1)).rowcount:
        return False
    connection.execute(insert(reviews), {"study_id": study_id, **_ROW.dump_python(review)})
    detail = {"outcome": review.outcome, "overridden": review.overridden, "corrections": len(review.corrections)}
    audit.record(connection, "study_signed", study_id, login, **detail)
    return True


def reviewed_studies(connection: Connection, chosen: ColumnElement[bool]) -> Sequence[int]:
    signed = studies.c.id.in_(select(reviews.c.study_id))
    return connection.scalars(select(studies.c.id).where(signed, chosen).order_by(studies.c.id)).all()
