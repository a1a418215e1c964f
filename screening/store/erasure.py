"""Deleting studies, on request or by age, and keeping erased ones from coming back."""

from collections.abc import Collection, Sequence
from datetime import date, timedelta

from sqlalchemy import ColumnElement, Connection, delete, func, insert, select

from screening.results import Identity
from screening.store import audit
from screening.store.choice import Choice
from screening.store.reports import retire_reports
from screening.store.tables import WAITING, erasures, instances, now, studies, worklist
from screening.store.visits import doubt_later_trends
from screening.store.watermark import site_digests
from screening.store.worklist import OPEN

_ANY_ISSUER = "\0"


def erase(connection: Connection, choice: Choice) -> int:
    """Delete the chosen studies and return how many there were.

    Only keyed hashes remain: of each study, and of the patient, whose older studies may not have been found yet.
    """
    uids = [*connection.scalars(select(studies.c.study_uid).where(choice.condition()))]
    keys = [_study_key(uid) for uid in uids]
    if choice.patient_id is not None and not choice.study_uids:
        keys.append(_patient_key(choice.patient_id, _ANY_ISSUER if choice.issuer is None else choice.issuer))
    _remember(connection, keys)
    for study_id in connection.scalars(select(studies.c.id).where(choice.condition())).all():
        doubt_later_trends(connection, study_id)
    return _delete(connection, choice.condition(), "study_erased")


def expire(connection: Connection, days: int, limit: int) -> int:
    """Delete up to `limit` finished studies that were last judged more than `days` ago, and are off the list."""
    waiting = select(instances.c.study_id).where(instances.c.state.in_(WAITING))
    old = select(studies.c.id).where(studies.c.judged_at < now() - timedelta(days=days), ~studies.c.due)
    listed = select(worklist.c.id).where(worklist.c.study_id == studies.c.id, OPEN)
    ids = [*connection.scalars(old.where(studies.c.id.not_in(waiting), ~listed.exists()).limit(limit))]
    # A study without a date is found by every search.
    undated = select(studies.c.study_uid).where(studies.c.id.in_(ids), studies.c.study_date.is_(None))
    _remember(connection, [_study_key(uid) for uid in connection.scalars(undated)])
    return _delete(connection, studies.c.id.in_(ids), "study_expired")


def erased_studies(connection: Connection, study_uids: Collection[str]) -> set[str]:
    by_digest = dict(zip(site_digests(connection, *map(_study_key, study_uids)), study_uids, strict=True))
    found = connection.scalars(select(erasures.c.digest).where(erasures.c.digest.in_(by_digest)))
    return {by_digest[digest] for digest in found}


def patient_was_erased(connection: Connection, identity: Identity) -> bool:
    """Whether the patient was erased after this visit. Someone who comes again is screened again."""
    keys = [_patient_key(identity.patient_id, issuer) for issuer in (identity.issuer, _ANY_ISSUER)]
    query = select(erasures.c.erased_on).where(erasures.c.digest.in_(site_digests(connection, *keys)))
    return any((identity.study_date or day) <= day for day in connection.scalars(query).all())


def issuers_of(connection: Connection, patient_id: str) -> Sequence[str]:
    return connection.scalars(select(instances.c.issuer).where(instances.c.patient_id == patient_id).distinct()).all()


def count_mixed(connection: Connection, choice: Choice) -> int:
    return connection.execute(select(func.count()).where(studies.c.mixed, choice.condition())).scalar_one()


def _remember(connection: Connection, keys: Sequence[str]) -> None:
    for digest in site_digests(connection, *keys):
        connection.execute(delete(erasures).where(erasures.c.digest == digest))
        connection.execute(insert(erasures), {"digest": digest, "erased_on": date.today()})


def _delete(connection: Connection, chosen: ColumnElement[bool], action: str) -> int:
    ids = connection.scalars(select(studies.c.id).where(chosen)).all()
    retire_reports(connection, select(studies.c.id).where(studies.c.id.in_(ids)))
    connection.execute(delete(studies).where(studies.c.id.in_(ids)))
    for study_id in ids:
        audit.record(connection, action, study_id)
    return len(ids)


def _study_key(study_uid: str) -> str:
    return f"study\n{study_uid}"


def _patient_key(patient_id: str, issuer: str) -> str:
    return f"patient\n{patient_id}\n{issuer}"
