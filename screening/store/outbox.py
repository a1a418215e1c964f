"""Result objects on their way to the archive: planned with the report, then built once, then sent until confirmed."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, delete, insert, select, update

from screening.store import audit
from screening.store.tables import ObjectState, now, outbox, studies

Slot = tuple[str, str]
"""An object's kind and subject. A slot's newer object replaces its older one."""
Uids = tuple[str, str, str]
"""Of an object's class, its series and itself."""

_THIS, _THEIRS = outbox.c.id == bindparam("object"), outbox.c.study_id == bindparam("study")
_PLANNED = select(*outbox.c["id", "kind", "subject", "digest", "state"]).where(_THEIRS).order_by(outbox.c.id)
_UNSENT = (
    select(*outbox.c["id", "study_id", "kind", "subject", "data"])
    .join_from(outbox, studies)
    .where(_THEIRS, outbox.c.state == ObjectState.UNSENT, outbox.c.kind.in_(bindparam("kinds")), ~studies.c.due)
    .order_by(outbox.c.id)
)
_BUILT = (
    select(*outbox.c["sop_class_uid", "series_uid", "instance_uid"])
    .where(_THEIRS, outbox.c.kind == bindparam("kind"), outbox.c.subject == bindparam("subject"))
    .where(outbox.c.instance_uid.is_not(None))
    .order_by(outbox.c.sent_at.is_(None), outbox.c.id.desc())
)
_BUILD = update(outbox).where(_THIS, outbox.c.instance_uid.is_(None))
_CONFIRM = (
    update(outbox)
    .where(_THIS, outbox.c.state != ObjectState.SENT)
    .values(state=ObjectState.SENT, tries=outbox.c.tries + 1, failure=None, sent_at=bindparam("moment"), data=None)
    .returning(outbox.c.instance_uid)
)


@dataclass(frozen=True)
class Unsent:
    id: int
    study_id: int
    kind: str
    subject: str
    data: bytes | None


def plan_objects(connection: Connection, study_id: int, digests: Mapping[Slot, str]) -> None:
    """Queue each object that says something new, and give up the unsent ones that no longer hold."""
    latest = {(row.kind, row.subject): row for row in connection.execute(_PLANNED, {"study": study_id})}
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
    return [Unsent(*row) for row in connection.execute(_UNSENT, {"study": study_id, "kinds": [*kinds]})]


def last_built(connection: Connection, study_id: int, slot: Slot) -> Uids | None:
    """The object that the archive holds in a slot; or, if it has confirmed none, the one that it may hold."""
    row = connection.execute(_BUILT, {"study": study_id, "kind": slot[0], "subject": slot[1]}).first()
    return (row.sop_class_uid, row.series_uid, row.instance_uid) if row else None


def save_built(connection: Connection, unsent: Unsent, uids: Uids, data: bytes) -> bytes | None:
    """Returns the bytes to send, which are another process's if it got there first."""
    values = dict(zip(("sop_class_uid", "series_uid", "instance_uid"), uids, strict=True), data=data)
    if connection.execute(_BUILD, {"object": unsent.id, **values}).rowcount:
        return data
    return connection.scalar(select(outbox.c.data).where(outbox.c.id == unsent.id))


def note_sent(connection: Connection, unsent: Unsent) -> None:
    if uid := connection.scalar(_CONFIRM, {"object": unsent.id, "moment": now()}):
        audit.record(connection, "object_sent", unsent.study_id, kind=unsent.kind, instance_uid=uid)


def note_undelivered(connection: Connection, unsent: Unsent, failure: str) -> None:
    connection.execute(update(outbox).where(outbox.c.id == unsent.id).values(tries=outbox.c.tries + 1, failure=failure))
