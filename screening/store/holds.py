"""Results that stay out of the archive and the record system until a reader has signed them."""

from datetime import datetime
from functools import cache

from sqlalchemy import Connection, Update, bindparam, false, func, select, update

from screening.results import Grade, StudyOutcome
from screening.settings.job import Hold
from screening.store.outbox import WITHDRAWAL
from screening.store.tables import ObjectState, now, outbox, studies

IS_HELD = studies.c.id.in_(select(outbox.c.study_id).where(outbox.c.state == ObjectState.HELD))
"""A condition on `studies`."""


def apply_hold(connection: Connection, hold: Hold, study_id: int | None = None) -> None:
    """Hold what the site's setting covers and release the rest: of one study, or of all after the setting changed."""
    for change in _changes(hold, study_id is not None):
        connection.execute(change, {"study": study_id, "moment": now()} if study_id else {"moment": now()})


def held_studies(connection: Connection) -> dict[int, datetime]:
    """The studies that wait for a signature, and since when; the longest wait first."""
    since = func.min(outbox.c.held_at)
    query = select(outbox.c.study_id, since).where(outbox.c.state == ObjectState.HELD).group_by(outbox.c.study_id)
    return dict(connection.execute(query.order_by(since)).all())


@cache
def _changes(hold: Hold, one_study: bool) -> tuple[Update, Update]:
    covered = {
        Hold.NONE: false(),
        Hold.BORDERLINE: studies.c.grade == Grade.BORDERLINE,
        Hold.REFERRALS: studies.c.outcome == StudyOutcome.REFER,
    }[hold]
    unsigned = select(studies.c.id).where(studies.c.id == outbox.c.study_id, covered, studies.c.review_id.is_(None))
    # Holding the referral of a study that has gone out as clear would leave the all-clear standing.
    other = outbox.alias()
    cleared = select(other.c.id).where(
        other.c.study_id == outbox.c.study_id,
        other.c.instance_uid.is_not(None),
        other.c.outcome.is_(None) | (other.c.outcome == StudyOutcome.NO_REFERRAL),
    )
    waits = unsigned.exists() & ~cleared.exists() & (outbox.c.digest != WITHDRAWAL)
    change, moment = update(outbox), bindparam("moment", type_=outbox.c.held_at.type)
    if one_study:
        change = change.where(outbox.c.study_id == bindparam("study"))
    return (
        change.where(outbox.c.state == ObjectState.UNSENT, waits).values(
            state=ObjectState.HELD, held_at=func.coalesce(outbox.c.held_at, moment)
        ),
        change.where(outbox.c.state == ObjectState.HELD, ~waits).values(
            state=ObjectState.UNSENT, held_at=None, created_at=moment
        ),
    )
