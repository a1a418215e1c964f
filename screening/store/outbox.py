"""Result objects on their way to the archive: planned with the report, then built once, then sent until confirmed."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from sqlalchemy import Connection, delete, insert, select, update

from screening.store import audit
from screening.store.tables import ObjectState, now, outbox, studies

Slot = tuple[str, str]
"""An object's kind and subject. A slot's newer object replaces its older one."""
Uids = tuple[str, str, str]
"""Of an object's class, its series and itself."""


@dataclass(frozen=True)
class Unsent:
    id: int
    study_id: int
    kind: str
    subject: str
    data: bytes | None


def plan_objects(connection: Connection, study_id: int, digests: Mapping[Slot, str]) -> None:
    """Queue each object that says something new, and give up the unsent ones that no longer hold."""
    theirs = select(*outbox.c["id", "kind", "subject", "digest", "state"]).where(outbox.c.study_id == study_id)
    latest = {(row.kind, row.subject): row for row in connection.execute(theirs.order_by(outbox.c.id))}
    for slot, row in latest.items():
        if row.state == ObjectState.UNSENT and digests.get(slot) != row.digest:
            # One that was never built cannot have reached the archive.
            connection.execute(delete(outbox).where(outbox.c.id == row.id, outbox.c.instance_uid.is_(None)))
            overtaken = update(outbox).where(outbox.c.id == row.id)
            connection.execute(overtaken.values(state=ObjectState.OVERTAKEN, data=None))
    standing = {slot: row.digest for slot, row in latest.items() if row.state != ObjectState.OVERTAKEN}
    for (kind, subject), digest in digests.items():
        if standing.get((kind, subject)) != digest:
            values = {"study_id": study_id, "kind": kind, "subject": subject, "digest": digest}
            connection.execute(insert(outbox), values)


def unsent_objects(connection: Connection, study_id: int, kinds: Collection[str]) -> list[Unsent]:
    """None while the study waits to be judged again: they may be out of date."""
    query = select(*outbox.c["id", "study_id", "kind", "subject", "data"]).join_from(outbox, studies)
    wanted = (outbox.c.state == ObjectState.UNSENT, outbox.c.kind.in_(kinds), ~studies.c.due)
    query = query.where(outbox.c.study_id == study_id, *wanted).order_by(outbox.c.id)
    return [Unsent(*row) for row in connection.execute(query)]


def last_built(connection: Connection, study_id: int, slot: Slot) -> Uids | None:
    """The object that the archive holds in a slot; or, if it has confirmed none, the one that it may hold."""
    query = select(*outbox.c["sop_class_uid", "series_uid", "instance_uid"]).where(
        outbox.c.study_id == study_id,
        outbox.c.kind == slot[0],
        outbox.c.subject == slot[1],
        outbox.c.instance_uid.is_not(None),
    )
    row = connection.execute(query.order_by(outbox.c.sent_at.is_(None), outbox.c.id.desc())).first()
    return (row.sop_class_uid, row.series_uid, row.instance_uid) if row else None


def save_built(connection: Connection, unsent: Unsent, uids: Uids, data: bytes) -> bytes | None:
    """Returns the bytes to send, which are another process's if it got there first."""
    values = dict(zip(("sop_class_uid", "series_uid", "instance_uid"), uids, strict=True), data=data)
    connection.execute(update(outbox).where(outbox.c.id == unsent.id, outbox.c.instance_uid.is_(None)).values(values))
    return connection.scalar(select(outbox.c.data).where(outbox.c.id == unsent.id))


def note_sent(connection: Connection, unsent: Unsent) -> None:
    this = update(outbox).where(outbox.c.id == unsent.id, outbox.c.state != ObjectState.SENT)
    values = {"state": ObjectState.SENT, "tries": outbox.c.tries + 1, "failure": None, "sent_at": now(), "data": None}
    if uid := connection.scalar(this.values(values).returning(outbox.c.instance_uid)):
        audit.record(connection, "object_sent", unsent.study_id, kind=unsent.kind, instance_uid=uid)


def note_undelivered(connection: Connection, unsent: Unsent, failure: str) -> None:
    connection.execute(update(outbox).where(outbox.c.id == unsent.id).values(tries=outbox.c.tries + 1, failure=failure))
