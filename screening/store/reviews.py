"""What readers have signed. A study's newest review counts, and the older ones stay."""

from collections.abc import Sequence

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, Connection, insert, select, update

from screening.outcome.record import Review
from screening.store import audit
from screening.store.tables import reviews, studies

_ROW = TypeAdapter(Review)


def latest_review(connection: Connection, study_id: int) -> Review | None:
    query = select(reviews).where(reviews.c.study_id == study_id).order_by(reviews.c.id.desc()).limit(1)
    row = connection.execute(query).first()
    return _ROW.validate_python(row._asdict()) if row else None


def was_signed(connection: Connection, study_id: int, token: str) -> bool:
    """Whether the form with this token has been submitted before."""
    query = select(reviews.c.id).where(reviews.c.study_id == study_id, reviews.c.token == token)
    return bool(token) and connection.scalar(query) is not None


def save_review(connection: Connection, study_id: int, version: int, review: Review, login: str) -> bool:
    """Store a review. Returns False if a run or another reader has changed the study since `version`."""
    unchanged = update(studies).where(studies.c.id == study_id, studies.c.version == version, ~studies.c.due)
    if not connection.execute(unchanged.values(version=version + 1)).rowcount:
        return False
    connection.execute(insert(reviews), {"study_id": study_id, **_ROW.dump_python(review)})
    detail = {"outcome": review.outcome, "overridden": review.overridden, "corrections": len(review.corrections)}
    audit.record(connection, "study_signed", study_id, login, **detail)
    return True


def reviewed_studies(connection: Connection, chosen: ColumnElement[bool]) -> Sequence[int]:
    signed = studies.c.id.in_(select(reviews.c.study_id))
    return connection.scalars(select(studies.c.id).where(signed, chosen).order_by(studies.c.id)).all()
