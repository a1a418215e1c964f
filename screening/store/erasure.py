"""Deleting studies, on request or by age, and keeping them from coming back.

Only keyed hashes remain. An erased study is remembered with its patient's ID, so it is screened again if the archive
gives it to someone else. An erased patient is remembered with what tells them from others who have their ID.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import date, timedelta

from sqlalchemy import Connection, delete, insert, select, union, update

from screening.outcome.patient import traits_of
from screening.results import Identity
from screening.store import audit
from screening.store.choice import Choice
from screening.store.patients import PERSON_FIELDS, regroup
from screening.store.reports import retire_reports
from screening.store.tables import WAITING, InstanceState, erasures, instances, now, studies, worklist
from screening.store.watermark import site_digests
from screening.store.worklist import OPEN

_ANY_ISSUER = "\0"


def erase(connection: Connection, choice: Choice) -> int:
    """Delete the chosen studies and return how many there were. Call `refresh_histories` afterwards."""
    chosen = connection.execute(select(studies.c.id, studies.c.study_uid).where(choice.condition())).all()
    whole_patient = choice.patient_id is not None and not choice.study_uids
    for study_id, uid in chosen:
        people = _people_in(connection, study_id)
        keys = (
            [_owned_key(uid), *(_owned_key(uid, each.patient_id) for each in people)] if people else [_study_key(uid)]
        )
        if whole_patient:
            keys += [key for person in people for key in _person_keys(person, choice.issuer)]
        _erase_study(connection, study_id, people, keys)
    if whole_patient:
        connection.execute(delete(instances).where(instances.c.id.in_(stray_images(connection, choice))))
    return len(chosen)


def stray_images(connection: Connection, choice: Choice) -> Sequence[int]:
    """The chosen patient's images that once lay in someone else's study, and that the archive has taken out of it."""
    theirs = instances.c.patient_id == choice.patient_id, instances.c.state == InstanceState.WITHDRAWN
    query = select(instances.c.id).join(studies).where(*theirs, ~studies.c.due, ~choice.condition())
    return connection.scalars(
        query if choice.issuer is None else query.where(instances.c.issuer == choice.issuer)
    ).all()


def drop_study(connection: Connection, study_id: int, study_uid: str) -> None:
    """Delete a study whose images have all turned out to be an erased patient's."""
    _erase_study(connection, study_id, _people_in(connection, study_id), [_study_key(study_uid)])


def expire(connection: Connection, days: int, limit: int) -> int:
    """Delete up to `limit` finished studies that were last assessed more than `days` ago, and are off the list."""
    waiting = select(instances.c.study_id).where(instances.c.state.in_(WAITING))
    old = select(studies.c.id, studies.c.study_uid).where(studies.c.judged_at < now() - timedelta(days=days))
    listed = select(worklist.c.id).where(worklist.c.study_id == studies.c.id, OPEN)
    rows = connection.execute(
        old.where(~studies.c.due, studies.c.id.not_in(waiting), ~listed.exists()).limit(limit)
    ).all()
    _remember(connection, [_study_key(row.study_uid) for row in rows])
    _delete(connection, [row.id for row in rows], "study_expired")
    return len(rows)


def erased_studies(connection: Connection, listed: Mapping[str, str | None]) -> set[str]:
    """Those of the listed studies that must not come back. Each UID has the patient's ID, if the archive tells it."""
    keys = {uid: (_study_key(uid), _owned_key(uid, patient_id or None)) for uid, patient_id in listed.items()}
    found = _remembered(connection, [key for pair in keys.values() for key in pair])
    return {uid for uid, pair in keys.items() if not found.keys().isdisjoint(pair)}


def was_erased(connection: Connection, identity: Identity) -> bool:
    """Whether an image is of an erased study, or of a visit from before the day on which its patient was erased."""
    study = _owned_key(identity.study_uid, identity.patient_id)
    issuers = (identity.issuer, None)
    patient = [key for issuer in issuers for key in (_patient_key(identity, issuer), *_person_keys(identity, issuer))]
    found, day = _remembered(connection, [study, *patient]), identity.study_date
    return study in found or any(day and day < erased_on for erased_on in found.values())


def _erase_study(connection: Connection, study_id: int, people: Sequence[Identity], keys: Iterable[str]) -> None:
    _remember(connection, keys)
    _delete(connection, [study_id], "study_erased")
    for person in people:
        _doubt_other_visits(connection, person)


def _people_in(connection: Connection, study_id: int) -> list[Identity]:
    counted = instances.c.study_id == study_id, instances.c.state != InstanceState.WITHDRAWN
    named = select(*instances.c[PERSON_FIELDS]).where(*counted, instances.c.patient_id.is_not(None))
    assessed = select(*studies.c[PERSON_FIELDS]).where(studies.c.id == study_id, studies.c.patient_id != "")
    return [Identity(*row) for row in connection.execute(union(named, assessed))]


def _doubt_other_visits(connection: Connection, person: Identity) -> None:
    """Have the person's other studies looked at again, since their reports may have printed the one that is gone."""
    if person.patient_id:
        regroup(connection, person)
        connection.execute(update(studies).where(studies.c.patient_id == person.patient_id).values(trend_doubted=True))


def _remember(connection: Connection, keys: Iterable[str]) -> None:
    for digest in site_digests(connection, *keys):
        connection.execute(delete(erasures).where(erasures.c.digest == digest))
        connection.execute(insert(erasures), {"digest": digest, "erased_on": date.today()})


def _remembered(connection: Connection, keys: Sequence[str]) -> dict[str, date]:
    """Those of the keys that are on record, with the day of their erasure."""
    by_digest = dict(zip(site_digests(connection, *keys), keys, strict=True))
    found = select(erasures.c.digest, erasures.c.erased_on).where(erasures.c.digest.in_(by_digest))
    return {by_digest[digest]: day for digest, day in connection.execute(found)}


def _delete(connection: Connection, study_ids: Collection[int], action: str) -> None:
    retire_reports(connection, study_ids)
    connection.execute(delete(studies).where(studies.c.id.in_(study_ids)))
    for study_id in study_ids:
        audit.record(connection, action, study_id)


def _study_key(study_uid: str) -> str:
    """Keeps a study away whoever's it is."""
    return f"study\n{study_uid}"


def _owned_key(study_uid: str, patient_id: str | None = None) -> str:
    """Keeps a study away while it is this patient's; without one, while the archive does not say whose it is."""
    return f"owned\n{study_uid}" if patient_id is None else f"owned\n{study_uid}\n{patient_id}"


def _patient_key(identity: Identity, issuer: str | None) -> str:
    """Stands for everyone with an ID. Erasures from before revision 0004 left only this."""
    return f"patient\n{identity.patient_id}\n{_ANY_ISSUER if issuer is None else issuer}"


def _person_keys(identity: Identity, issuer: str | None) -> list[str]:
    return [f"{_patient_key(identity, issuer)}\n{trait}" for trait in traits_of(identity)]
