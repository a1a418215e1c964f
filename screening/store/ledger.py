"""Every instance that the archive listed, and what became of it."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import date, datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, bindparam, delete, func, insert, select, true, union, update

from screening.outcome.assess import UNFINISHED
from screening.results import Eye, Identity
from screening.store import audit
from screening.store.assessments import suspend_study
from screening.store.photographs import save_findings
from screening.store.tables import (
    FAILED,
    IDENTITY_FIELDS,
    WAITING,
    InstanceState,
    ObjectState,
    headers,
    instances,
    now,
    outbox,
    studies,
)

_TO_READ_HEADER = {"state": InstanceState.STALE, "prior_state": InstanceState.DONE}
_UNCHANGED = update(instances).where(instances.c.id == bindparam("instance"), instances.c.state == bindparam("was"))
_MOVE = update(instances).where(
    instances.c.study_id == bindparam("study"), instances.c.instance_uid == bindparam("uid")
)
_TOUCH = update(studies).where(studies.c.id == bindparam("study")).values(due=True, version=studies.c.version + 1)


@dataclass(frozen=True)
class WaitingInstance:
    """An instance that is to be retrieved."""

    id: int
    study_id: int
    study_uid: str
    series_uid: str
    instance_uid: str
    sop_class_uid: str
    state: str
    failing_since: datetime | None
    eye: str | None
    patient_id: str | None
    pixel_digest: str | None
    prior_state: str | None
    """Its state before it was asked for again, which holds until it has come."""

    def has_results_for(self, header: "Header") -> bool:
        """Whether only its identity was to be read, and its stored results are still true of what has come."""
        if self.state != InstanceState.STALE or self.eye != header.eye:
            return False
        if self.pixel_digest is None:
            return self.patient_id == header.identity.patient_id
        return self.pixel_digest == header.pixel_digest


@dataclass(frozen=True)
class Header:
    """What is kept of a retrieved object."""

    identity: Identity
    eye: Eye | None
    camera: str
    data: bytes
    """What result objects need of the DICOM header."""
    photographer: str = ""
    referrer: str = ""
    pixel_digest: str | None = None


def known_instances(connection: Connection, study_uids: Collection[str]) -> dict[str, list[tuple[str, str]]]:
    """The series and instance UIDs of each study's instances, apart from the withdrawn ones."""
    query = select(studies.c.study_uid, *instances.c["series_uid", "instance_uid"]).join_from(studies, instances)
    query = query.where(studies.c.study_uid.in_([*study_uids]), instances.c.state != InstanceState.WITHDRAWN)
    known = defaultdict(list)
    for study_uid, series_uid, instance_uid in connection.execute(query):
        known[study_uid].append((series_uid, instance_uid))
    return known


def add_instances(
    connection: Connection, study_uid: str, study_date: date | None, found: Sequence[Mapping[str, str]]
) -> int:
    """Record new instances, and return the study's id. Each has an instance_uid, series_uid and sop_class_uid."""
    rows = {row["instance_uid"]: row for row in found}
    study_id = connection.scalar(select(studies.c.id).where(studies.c.study_uid == study_uid))
    if study_id is None:
        new = {"study_uid": study_uid, "study_date": study_date, "outcome": UNFINISHED.outcome}
        reasons = [asdict(reason) for reason in UNFINISHED.reasons]
        study_id = connection.execute(insert(studies).returning(studies.c.id), {**new, "reasons": reasons}).scalar_one()
    else:
        returned = update(instances).where(instances.c.study_id == study_id, instances.c.instance_uid.in_(rows))
        returned = returned.values(state=InstanceState.PENDING, prior_state=None)
        for uid in connection.scalars(returned.returning(instances.c.instance_uid)).all():
            connection.execute(_MOVE, {"study": study_id, "uid": uid, "series_uid": rows.pop(uid)["series_uid"]})
        _reopen(connection, study_id)
    if rows:
        columns = ("instance_uid", "series_uid", "sop_class_uid")
        values = [{"study_id": study_id, **{name: row[name] for name in columns}} for row in rows.values()]
        connection.execute(insert(instances), values)
    return study_id


def due_studies(connection: Connection, kinds: Collection[str]) -> list[tuple[int, int]]:
    """Each study with work to do, and how many of its instances wait.

    The newest come first, so that a backfill does not hold up yesterday's patients; those that gave trouble come last.
    """
    due = union(
        select(studies.c.id).where(studies.c.due.is_(True)),
        select(studies.c.id).where(studies.c.undrawn.is_(True)),
        select(instances.c.study_id).where(instances.c.state.in_(WAITING)),
        select(outbox.c.study_id).where(outbox.c.state == ObjectState.UNSENT, outbox.c.kind.in_(kinds)),
    )
    waiting = select(func.count()).where(instances.c.study_id == studies.c.id, instances.c.state.in_(WAITING))
    query = select(studies.c.id, waiting.scalar_subquery()).where(studies.c.id.in_(due))
    order = (studies.c.troubled_at.nulls_first(), studies.c.study_date.desc().nulls_first(), studies.c.id)
    return [(study_id, count) for study_id, count in connection.execute(query.order_by(*order))]


def waiting_instances(connection: Connection, study_ids: Collection[int]) -> list[WaitingInstance]:
    own = instances.c["series_uid", "instance_uid", "sop_class_uid", "state", "failing_since", "eye"]
    known = instances.c["patient_id", "pixel_digest", "prior_state"]
    query = select(instances.c.id, instances.c.study_id, studies.c.study_uid, *own, *known).join(studies)
    query = query.where(instances.c.study_id.in_(study_ids), instances.c.state.in_(WAITING))
    return [WaitingInstance(*row) for row in connection.execute(query.order_by(instances.c.study_id, instances.c.id))]


def settle(
    connection: Connection,
    instance: WaitingInstance,
    state: InstanceState,
    header: Header | None,
    failure: str | None = None,
) -> bool:
    """Record what a retrieved instance turned out to be. False if another process got there first."""
    values: dict[str, Any] = {"state": state, "failure": failure, "failing_since": None, "tries": 0, "read_at": now()}
    if header:
        values |= {name: getattr(header.identity, name) for name in IDENTITY_FIELDS}
        values |= {
            name: getattr(header, name) for name in ("eye", "camera", "photographer", "referrer", "pixel_digest")
        }
    if not _change(connection, instance, prior_state=None, **values):
        return False
    if header:
        connection.execute(delete(headers).where(headers.c.instance_id == instance.id))
        connection.execute(insert(headers), {"instance_id": instance.id, "data": header.data})
    # Results, outlines and signatures are true of pixels, and not of a UID.
    other_pixels = header and instance.pixel_digest not in (None, header.pixel_digest)
    if other_pixels:
        connection.execute(
            update(instances).where(instances.c.id == instance.id).values(edition=instances.c.edition + 1)
        )
        save_findings(connection, instance.id, [])
    if failure or other_pixels:
        suspend_study(connection, instance.study_id)
    return True


def note_unretrieved(connection: Connection, instance: WaitingInstance, failure: str, give_up: bool) -> None:
    """Record that the archive did not hand an instance over.

    One that was to be analysed again goes back to what it was. Any other is asked for until it is given up.
    """
    if instance.prior_state and (give_up or instance.state == InstanceState.PENDING):
        restored = {"state": instance.prior_state, "prior_state": None, "failing_since": None}
        connection.execute(_UNCHANGED, {"instance": instance.id, "was": instance.state, **restored})
    elif give_up:
        _change(connection, instance, state=InstanceState.LOST, failure=failure, failing_since=None, read_at=now())
    elif instance.failing_since is None:
        _change(connection, instance, failure=failure, failing_since=now())


def charge_try(connection: Connection, instance_id: int, cause: str, max_tries: int) -> bool:
    """Count a worker's death against an instance. True if that sets it aside."""
    this = update(instances).where(instances.c.id == instance_id, instances.c.state.in_(WAITING))
    row = connection.execute(this.values(tries=instances.c.tries + 1).returning(*instances.c["tries", "study_id"]))
    tries, study_id = row.first() or (0, 0)
    if tries < max_tries:
        return False
    failure = f"Set aside after {tries} tries. {cause}"
    aside = {"state": InstanceState.SET_ASIDE, "prior_state": None, "failure": failure, "failing_since": None}
    connection.execute(this.values(read_at=now(), **aside))
    _reopen(connection, study_id)
    audit.record(connection, "instance_set_aside", study_id, instance_id=instance_id)
    return True


def note_trouble(connection: Connection, study_ids: Collection[int]) -> None:
    connection.execute(update(studies).where(studies.c.id.in_(study_ids)).values(troubled_at=now()))


def doubt_older_identities(
    connection: Connection, study_ids: Collection[int], read_since: datetime
) -> list[WaitingInstance]:
    """Have the headers read again that disagree with a late image: the archive has most likely corrected them."""
    new = instances.alias()
    differs = new.c.patient_id != instances.c.patient_id
    for name in ("issuer", "patient_name", "birth_date"):
        differs |= new.c[name].is_distinct_from(instances.c[name])
    disagreeing = select(new.c.id).where(
        new.c.study_id == instances.c.study_id, new.c.read_at >= read_since, new.c.patient_id.is_not(None), differs
    )
    older = (instances.c.study_id.in_(study_ids), instances.c.read_at < read_since, disagreeing.exists())
    doubted = update(instances).where(*older, instances.c.state == InstanceState.DONE)
    ids = connection.scalars(doubted.values(_TO_READ_HEADER).returning(instances.c.id)).all()
    return [instance for instance in waiting_instances(connection, study_ids) if instance.id in ids] if ids else []


def requeue(connection: Connection, chosen: ColumnElement[bool], failed_only: bool) -> int:
    """Have the chosen studies' instances analysed again. Their results count until new ones replace them."""
    states = FAILED if failed_only else (*FAILED, InstanceState.DONE, InstanceState.STALE)
    concerned = instances.c.state.in_(states) & instances.c.study_id.in_(_ids(chosen))
    prior = func.coalesce(instances.c.prior_state, instances.c.state)
    afresh = {"state": InstanceState.PENDING, "prior_state": prior, "tries": 0}
    return connection.execute(update(instances).where(concerned).values(afresh)).rowcount


def doubt_identities(connection: Connection, chosen: ColumnElement[bool]) -> None:
    """Have the chosen studies' headers read again. Unreadable instances have a header too, so they are retried."""
    theirs = update(instances).where(instances.c.study_id.in_(_ids(chosen)))
    connection.execute(theirs.where(instances.c.state == InstanceState.DONE).values(_TO_READ_HEADER))
    requeue(connection, chosen, failed_only=True)


def withdraw(connection: Connection, study_uid: str, instance_uids: Collection[str] | None = None) -> None:
    """Stop counting the instances that the archive has taken out of a study. Their results stay in the tables.

    Without `instance_uids`, the whole study is withdrawn. `add_instances` brings any of them back.
    """
    this = studies.c.study_uid == study_uid
    gone = update(instances).where(
        instances.c.study_id.in_(_ids(this)),
        true() if instance_uids is None else instances.c.instance_uid.in_(instance_uids),
        instances.c.state != InstanceState.WITHDRAWN,
    )
    withdrawn = gone.values(state=InstanceState.WITHDRAWN, prior_state=None, failure=None, failing_since=None)
    for instance_id, study_id in connection.execute(withdrawn.returning(*instances.c["id", "study_id"])).all():
        _reopen(connection, study_id)
        audit.record(connection, "instance_withdrawn", study_id, instance_id=instance_id)


def chosen_studies(connection: Connection, chosen: ColumnElement[bool]) -> dict[str, date | None]:
    """The dates of the chosen studies, by UID."""
    return dict(connection.execute(select(studies.c.study_uid, studies.c.study_date).where(chosen)).all())


def _ids(chosen: ColumnElement[bool]) -> Select[Any]:
    return select(studies.c.id).where(chosen).correlate(None)


def _change(connection: Connection, instance: WaitingInstance, **values: Any) -> bool:
    if not connection.execute(_UNCHANGED, {"instance": instance.id, "was": instance.state, **values}).rowcount:
        return False
    connection.execute(_TOUCH, {"study": instance.study_id})
    return True


def _reopen(connection: Connection, study_id: int) -> None:
    """Have a study assessed again whose images have changed. Until then it is not clear."""
    connection.execute(_TOUCH, {"study": study_id})
    suspend_study(connection, study_id)
