"""What is on its way to other systems."""

from enum import StrEnum

from sqlalchemy import (
    Column,
    Index,
    Integer,
    LargeBinary,
    Text,
)

from screening.store.tables.base import HeaderText, Moment, now, owner, table


class ObjectState(StrEnum):
    UNSENT = "unsent"
    SENT = "sent"
    OVERTAKEN = "overtaken"
    """Its study changed before the archive confirmed it."""


outbox = table(
    "outbox",
    owner("study_id", "studies"),
    Column("kind", Text, nullable=False),
    Column("subject", Text, nullable=False),  # Empty for the study; else an instance's UID and frame.
    Column("digest", Text, nullable=False),
    Column("sop_class_uid", Text),  # The UIDs are null until the object has been built.
    Column("series_uid", Text),
    Column("instance_uid", Text, unique=True),
    Column("state", Text, nullable=False, default=ObjectState.UNSENT, index=True),
    Column("tries", Integer, nullable=False, default=0),
    Column("failure", HeaderText),
    Column("created_at", Moment, nullable=False, default=now),
    Column("sent_at", Moment, index=True),
    Column("data", LargeBinary),  # Kept until the archive has confirmed it.
    Index(None, "study_id"),
)
