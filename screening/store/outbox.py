"""The outbox: result objects and messages, each planned with its assessment and then sent until it is confirmed."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, delete, insert, select, update

from screening.store import audit
from screening.store.tables import ObjectState, now, outbox, studies

Slot = tuple[str, str]
"""An object's kind and subject. A slot's newer object replaces its older one."""
Uids = tuple[str, str, str]
"""Of an object's class, its series and itself."""

MESSAGE = "hl7"
"""The kind of a message for the record system. The other kinds are for the archive."""
WITHDRAWAL = "withdrawal"
"""The digest of a message that takes a result back."""

_PENDING = (ObjectState.HELD, ObjectState.UNSENT)
_THIS, _THEIRS = outbox.c.id == bindparam("object"), outbox.c.study_id == bindparam("study")
_PLANNED = select(*outbox.c["id", "kind", "subject", "digest", "state", "held_at"]).where(_THEIRS).order_by(outbox.c.id)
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
    .returning(*outbox.c["study_id", "kind", "instance_uid"])
)
_FAIL = update(outbox).where(_THIS).values(tries=outbox.c.tries + bindparam("more"))


@dataclass(frozen=True)
class Unsent:
    """A result object that is due, with its bytes once it has been built."""

    id: int
    study_id: int
    kind: str
    subject: str
    data: bytes | None


def plan_objects(connection: Connection, study_id: int, digests: Mapping[Slot, str], outcome: str) -> None:
    """Queue each object that says something new, and give up the unsent ones that no longer hold."""
    latest = {(row.kind, row.subject): row for row in connection.execute(_PLANNED, {"study": study_id})}
    for slot, row in latest.items():
        if row.state in _PENDING and digests.get(slot) != row.digest:
            # One that was never built cannot have reached its destination.
            connection.execute(delete(outbox).where(outbox.c.id == row.id, outbox.c.instance_uid.is_(None)))
            overtaken = update(outbox).where(outbox.c.id == row.id)
            connection.execute(overtaken.values(state=ObjectState.OVERTAKEN, data=None))
    standing = {slot: row.digest for slot, row in latest.items() if row.state != ObjectState.OVERTAKEN}
    # A result that changes while it is held has still waited since the first version.
    held_at = min((row.held_at for row in latest.values() if row.state == ObjectState.HELD), default=None)
    for (kind, subject), digest in digests.items():
        if standing.get((kind, subject)) != digest:
            values = {"study_id": study_id, "kind": kind, "subject": subject, "digest": digest}
            connection.execute(insert(outbox), {**values, "outcome": outcome, "held_at": held_at})


def unsent_objects(connection: Connection, study_id: int, kinds: Collection[str]) -> list[Unsent]:
    """List what is to be sent of a study: nothing while it waits to be assessed again."""
    return [Unsent(*row) for row in connection.execute(_UNSENT, {"study": study_id, "kinds": [*kinds]})]


def last_built(connection: Connection, study_id: int, slot: Slot) -> Uids | None:
    """The object that the archive holds in a slot; or, if it has confirmed none, the one that it may hold."""
    row = connection.execute(_BUILT, {"study": study_id, "kind": slot[0], "subject": slot[1]}).first()
    return (row.sop_class_uid, row.series_uid, row.instance_uid) if row else None


def save_built(connection: Connection, unsent: Unsent, uids: Uids, data: bytes) -> bytes | None:
    """Store a built object. Returns the bytes to send, which are another process's if it got there first."""
    values = dict(zip(("sop_class_uid", "series_uid", "instance_uid"), uids, strict=True), data=data)
    if connection.execute(_BUILD, {"object": unsent.id, **values}).rowcount:
        return data
    return connection.scalar(select(outbox.c.data).where(outbox.c.id == unsent.id))


def note_sent(connection: Connection, row_id: int) -> None:
    if row := connection.execute(_CONFIRM, {"object": row_id, "moment": now()}).first():
        if row.kind == MESSAGE:
            audit.record(connection, "message_sent", row.study_id, control_id=row.instance_uid)
        else:
            audit.record(connection, "object_sent", row.study_id, kind=row.kind, instance_uid=row.instance_uid)


def note_undelivered(connection: Connection, row_id: int, failure: str, tried: bool = True) -> None:
    """Record why a row is still unsent. It was not `tried` if its destination was away before its turn."""
    connection.execute(_FAIL, {"object": row_id, "failure": failure, "tried_at": now(), "more": int(tried)})
