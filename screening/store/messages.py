"""The outbox's messages for the record system, and what the receiver may hold of each result."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, bindparam, func, select, update

from screening.store.assessments import lock_study
from screening.store.outbox import MESSAGE, WITHDRAWAL, note_sent
from screening.store.tables import ObjectState, outbox, studies

_MESSAGES = outbox.c.kind == MESSAGE
_THEIRS = _MESSAGES, outbox.c.study_id == bindparam("study")
_EARLIER = *_THEIRS, outbox.c.subject == bindparam("order"), outbox.c.id < bindparam("before")
_THIS = outbox.c.id == bindparam("message")
_DUE = _MESSAGES, outbox.c.state == ObjectState.UNSENT, ~studies.c.due | (outbox.c.digest == WITHDRAWAL)
_LOAD = select(*outbox.c["id", "study_id", "subject", "digest", "instance_uid", "created_at", "filed"]).join(studies)
_LOAD = _LOAD.where(_THIS, *_DUE)
_FILED = select(outbox.c.filed).where(*_EARLIER, outbox.c.filed.is_not(None)).order_by(outbox.c.id)
_STANDING = select(outbox.c.subject).where(*_THEIRS, outbox.c.filed.is_not(None)).distinct()
_CHANGE = update(outbox).where(_THIS, outbox.c.state == ObjectState.UNSENT)
_FORGET = update(outbox).where(*_EARLIER).values(filed=None)


@dataclass(frozen=True)
class Message:
    """A message that is due."""

    id: int
    study_id: int
    order_number: str
    withdraws: bool
    control_id: str
    created_at: datetime
    filed: Any
    """What it says, if an earlier try may have arrived."""
    earlier: Sequence[Any]
    """What the result's earlier messages said, as far as the receiver may still hold it."""


def standing_orders(connection: Connection, study_id: int) -> Sequence[str]:
    """The order numbers under which the receiver may hold a result of this study."""
    return connection.scalars(_STANDING, {"study": study_id}).all()


def due_messages(connection: Connection, tried_before: datetime) -> Sequence[int]:
    """The messages to send: new ones before those that have failed, and withdrawals before results."""
    rested = func.coalesce(outbox.c.tried_at < tried_before, True)
    query = select(outbox.c.id).join(studies).where(*_DUE, rested)
    return connection.scalars(query.order_by(outbox.c.tries, outbox.c.digest != WITHDRAWAL, outbox.c.id)).all()


def load_message(connection: Connection, message_id: int) -> Message | None:
    """Read a message, and give it a control ID if it has none. None if it is no longer due."""
    if not (row := connection.execute(_LOAD, {"message": message_id}).first()):
        return None
    earlier = connection.scalars(_FILED, {"study": row.study_id, "order": row.subject, "before": row.id}).all()
    # Random, since a counter would repeat itself after a backup is restored. HL7 allows 20 characters.
    control_id = row.instance_uid or secrets.token_hex(10).upper()
    withdraws = row.digest == WITHDRAWAL
    return Message(row.id, row.study_id, row.subject, withdraws, control_id, row.created_at, row.filed, earlier)


def begin_sending(connection: Connection, message: Message, filed: Any) -> bool:
    """Record that the receiver may hold a message from now on. False if a newer one has overtaken it."""
    lock_study(connection, message.study_id)  # Or an assessment under way would not know to withdraw it.
    values = {"message": message.id, "instance_uid": message.control_id, "filed": filed}
    return bool(connection.execute(_CHANGE, values).rowcount)


def note_rejected(connection: Connection, message: Message) -> None:
    """Record that this try has left nothing with the receiver."""
    connection.execute(_CHANGE, {"message": message.id, "filed": message.filed})


def note_accepted(connection: Connection, message: Message) -> None:
    """Record that the receiver holds this version alone. After a withdrawal, the patient's identity is forgotten."""
    note_sent(connection, message.id)
    before = message.id + message.withdraws
    connection.execute(_FORGET, {"study": message.study_id, "order": message.order_number, "before": before})
