"""Every instance that the archive listed, and what became of it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, bindparam, delete, func, insert, select, union, update

from screening.results import Eye, Identity, StudyOutcome
from screening.store import audit
from screening.store.reports import retire_reports
from screening.store.tables import (
    FAILED,
    WAITING,
    InstanceState,
    ObjectState,
    headers,
    instances,
    now,
    outbox,
    studies,
)

IDENTITY_FIELDS = ("patient_id", "issuer", "patient_name", "birth_date", "sex", "accession_number", "study_date")
_UNFINISHED = [{"code": "unfinished", "text": "Some of the study's images have not been analysed yet."}]
_UNCHANGED = update(instances).where(instances.c.id == bindparam("instance"), instances.c.state == bindparam("was"))
_TOUCH = update(studies).values(due=True, version=studies.c.version + 1)
_TOUCH_ONE = _TOUCH.where(studies.c.id == bindparam("study"))


@dataclass(frozen=True)
class Entry:
    """A waiting instance."""

    id: int
    study_id: int
    study_uid: str
    series_uid: str
    instance_uid: str
    sop_class_uid: str
    state: str
    failing_since: datetime | None
    eye: str | None


@dataclass(frozen=True)
class Header:
    """What is kept of a retrieved object."""

    identity: Identity
    eye: Eye | None
    camera: str
    data: bytes
    """What result objects need of the DICOM header."""


def known_instances(connection: Connection, study_uids: Collection[str]) -> set[tuple[str, str]]:
    """Pairs of study and instance UID."""
    query = select(studies.c.study_uid, instances.c.instance_uid).join_from(studies, instances)
    query = query.where(studies.c.study_uid.in_(study_uids), instances.c.state != InstanceState.WITHDRAWN)
    return {(row.study_uid, row.instance_uid) for row in connection.execute(query)}


def add_instances(
    connection: Connection, study_uid: str, study_date: date | None, found: Sequence[Mapping[str, str]]
) -> None:
    """Record instances that `known_instances` lacks. Each has an instance_uid, series_uid and sop_class_uid."""
    rows = {row["instance_uid"]: row for row in found}
    study_id = connection.scalar(select(studies.c.id).where(studies.c.study_uid == study_uid))
    if study_id is None:
        new = {"study_uid": study_uid, "study_date": study_date, "outcome": StudyOutcome.INCOMPLETE}
        study_id = connection.scalar(insert(studies).returning(studies.c.id), {**new, "reasons": _UNFINISHED})
    else:
        returned = update(instances).where(instances.c.study_id == study_id, instances.c.instance_uid.in_(rows))
        for uid in connection.scalars(returned.values(state=InstanceState.PENDING).returning(instances.c.instance_uid)):
            del rows[uid]
        _reopen(connection, studies.c.id == study_id)
    if rows:
        columns = ("instance_uid", "series_uid", "sop_class_uid")
        values = [{"study_id": study_id, **{name: row[name] for name in columns}} for row in rows.values()]
        connection.execute(insert(instances), values)


def due_studies(connection: Connection, kinds: Collection[str]) -> list[tuple[int, int]]:
    """Each study with work to do, and how many of its instances wait.

    The newest come first, so that a backfill does not hold up yesterday's patients; those that gave trouble come last.
    """
    due = union(
        select(studies.c.id).where(studies.c.due.is_(True)),
        select(instances.c.study_id).where(instances.c.state.in_(WAITING)),
        select(outbox.c.study_id).where(outbox.c.state == ObjectState.UNSENT, outbox.c.kind.in_(kinds)),
    )
    waiting = select(func.count()).where(instances.c.study_id == studies.c.id, instances.c.state.in_(WAITING))
    query = select(studies.c.id, waiting.scalar_subquery()).where(studies.c.id.in_(due))
    order = (studies.c.troubled_at.nulls_first(), studies.c.study_date.desc().nulls_first(), studies.c.id)
    return [(study_id, count) for study_id, count in connection.execute(query.order_by(*order))]


def newest_instance(connection: Connection) -> int:
    """An id that grows with each instance that is added."""
    return connection.scalar(select(func.max(instances.c.id))) or 0


def waiting_entries(connection: Connection, study_ids: Collection[int]) -> list[Entry]:
    own = instances.c["series_uid", "instance_uid", "sop_class_uid", "state", "failing_since", "eye"]
    query = select(instances.c.id, instances.c.study_id, studies.c.study_uid, *own).join_from(instances, studies)
    query = query.where(instances.c.study_id.in_(study_ids), instances.c.state.in_(WAITING))
    return [Entry(*row) for row in connection.execute(query.order_by(instances.c.study_id, instances.c.id))]


def settle(
    connection: Connection, entry: Entry, state: InstanceState, header: Header | None, failure: str | None = None
) -> bool:
    """Record what a retrieved instance turned out to be. False if another process got there first."""
    values: dict[str, Any] = {"state": state, "failure": failure, "failing_since": None, "tries": 0, "read_at": now()}
    if header:
        identity = vars(header.identity)
        values |= {"eye": header.eye, "camera": header.camera, **{name: identity[name] for name in IDENTITY_FIELDS}}
    if not _change(connection, entry, **values):
        return False
    if header:
        connection.execute(delete(headers).where(headers.c.instance_id == entry.id))
        connection.execute(insert(headers), {"instance_id": entry.id, "data": header.data})
    return True


def note_unretrieved(connection: Connection, entry: Entry, failure: str, give_up: bool) -> None:
    """The instance keeps waiting, and is asked for on every run, unless it is given up."""
    if give_up:
        state = InstanceState.DONE if entry.state == InstanceState.STALE else InstanceState.LOST
        _change(connection, entry, state=state, failure=failure, failing_since=None, read_at=now())
    elif entry.failing_since is None:
        _change(connection, entry, failure=failure, failing_since=now())


def charge_try(connection: Connection, instance_id: int, cause: str, max_tries: int) -> bool:
    """Count a worker's death against an instance. True if that sets it aside."""
    this = update(instances).where(instances.c.id == instance_id, instances.c.state.in_(WAITING))
    row = connection.execute(this.values(tries=instances.c.tries + 1).returning(*instances.c["tries", "study_id"]))
    tries, study_id = row.first() or (0, None)
    if tries < max_tries:
        return False
    failure = f"Set aside after {tries} tries. {cause}"
    connection.execute(this.values(state=InstanceState.SET_ASIDE, failure=failure, failing_since=None, read_at=now()))
    _touch(connection, studies.c.id == study_id)
    audit.record(connection, "instance_set_aside", study_id, instance_id=instance_id)
    return True


def note_trouble(connection: Connection, study_ids: Collection[int]) -> None:
    connection.execute(update(studies).where(studies.c.id.in_(study_ids)).values(troubled_at=now()))


def doubt_older_identities(connection: Connection, study_ids: Collection[int], read_since: datetime) -> list[Entry]:
    """Where a late image disagrees with its study, the archive has most likely corrected the study since."""
    new = instances.alias()
    differs = new.c.patient_id != instances.c.patient_id
    for name in ("issuer", "patient_name", "birth_date"):
        differs |= new.c[name].is_distinct_from(instances.c[name])
    disagreeing = select(new.c.id).where(
        new.c.study_id == instances.c.study_id, new.c.read_at >= read_since, new.c.patient_id.is_not(None), differs
    )
    older = (instances.c.study_id.in_(study_ids), instances.c.read_at < read_since, disagreeing.exists())
    doubted = update(instances).where(*older, instances.c.state == InstanceState.DONE)
    ids = connection.scalars(doubted.values(state=InstanceState.STALE).returning(instances.c.id)).all()
    return [entry for entry in waiting_entries(connection, study_ids) if entry.id in ids] if ids else []


def requeue(connection: Connection, chosen: ColumnElement[bool], failed_only: bool) -> int:
    """Have the chosen studies' instances analysed again. Their results count until new ones replace them."""
    states = FAILED if failed_only else (*FAILED, InstanceState.DONE, InstanceState.STALE)
    concerned = instances.c.state.in_(states) & instances.c.study_id.in_(_ids(chosen))
    _reopen(connection, studies.c.id.in_(select(instances.c.study_id).where(concerned)))
    afresh = {"state": InstanceState.PENDING, "tries": 0, "failure": None, "failing_since": None}
    return connection.execute(update(instances).where(concerned).values(afresh)).rowcount


def doubt_identities(connection: Connection, chosen: ColumnElement[bool]) -> None:
    """Have the chosen studies' headers read again. Unreadable instances have a header too, so they are retried."""
    theirs = update(instances).where(instances.c.study_id.in_(_ids(chosen)))
    connection.execute(theirs.where(instances.c.state == InstanceState.DONE).values(state=InstanceState.STALE))
    requeue(connection, chosen, failed_only=True)


def withdraw_unlisted(connection: Connection, study_uid: str, listed: Collection[str]) -> None:
    """Stop counting the instances that the archive has taken out of a study. Their results stay in the tables."""
    this = studies.c.study_uid == study_uid
    gone = update(instances).where(
        instances.c.study_id.in_(_ids(this)),
        instances.c.instance_uid.not_in(listed),
        instances.c.state != InstanceState.WITHDRAWN,
    )
    withdrawn = gone.values(state=InstanceState.WITHDRAWN, failure=None, failing_since=None)
    for instance_id, study_id in connection.execute(withdrawn.returning(*instances.c["id", "study_id"])).all():
        _reopen(connection, this)
        audit.record(connection, "instance_withdrawn", study_id, instance_id=instance_id)


def chosen_studies(connection: Connection, chosen: ColumnElement[bool]) -> dict[str, date | None]:
    """UIDs and dates."""
    return dict(connection.execute(select(studies.c.study_uid, studies.c.study_date).where(chosen)).all())


def _ids(chosen: ColumnElement[bool]) -> Select[Any]:
    return select(studies.c.id).where(chosen).correlate(None)


def _change(connection: Connection, entry: Entry, **values: Any) -> bool:
    if not connection.execute(_UNCHANGED, {"instance": entry.id, "was": entry.state, **values}).rowcount:
        return False
    connection.execute(_TOUCH_ONE, {"study": entry.study_id})
    return True


def _touch(connection: Connection, chosen: ColumnElement[bool]) -> None:
    connection.execute(_TOUCH.where(chosen))


def _reopen(connection: Connection, chosen: ColumnElement[bool]) -> None:
    """A study with an instance still to be seen is not clear, not even until it is judged again."""
    _touch(connection, chosen)
    clear = chosen & (studies.c.outcome == StudyOutcome.NO_REFERRAL)
    retire_reports(connection, _ids(clear))
    connection.execute(
        update(studies).where(clear).values(outcome=StudyOutcome.INCOMPLETE, reasons=_UNFINISHED, review_id=None)
    )
