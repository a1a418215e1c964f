"""What is on its way to other systems."""

from enum import StrEnum

from sqlalchemy import (
    JSON,
    Column,
    Index,
    Integer,
    LargeBinary,
    Text,
)

from screening.store.tables.base import HeaderText, Moment, now, owner, table


class ObjectState(StrEnum):
    HELD = "held"
    """It waits for a reader's signature."""
    UNSENT = "unsent"
    SENT = "sent"
    OVERTAKEN = "overtaken"
    """Its study changed before its destination confirmed it."""


outbox = table(
    "outbox",
    owner("study_id", "studies"),
    Column("kind", Text, nullable=False),
    Column("subject", Text, nullable=False),  # A segmentation's instance and frame, or a message's order number.
    Column("digest", Text, nullable=False),
    Column("sop_class_uid", Text),  # The UIDs are null until the object has been built.
    Column("series_uid", Text),
    Column("instance_uid", Text, unique=True),  # Or a message's control ID.
    Column("state", Text, nullable=False, default=ObjectState.UNSENT, index=True),
    Column("tries", Integer, nullable=False, default=0),
    Column("failure", HeaderText),
    Column("created_at", Moment, nullable=False, default=now),
    Column("sent_at", Moment, index=True),
    Column("data", LargeBinary),  # Kept until the archive has confirmed it.
    Column("outcome", Text),  # Of the study when this was planned. Null in older rows.
    Column("held_at", Moment),
    Column("tried_at", Moment),
    Column("filed", JSON(none_as_null=True)),  # Of a message that the receiver may hold: `hl7.message.Filed`.
    Index(None, "study_id"),
)
