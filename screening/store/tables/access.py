"""Who may use the review page."""

from sqlalchemy import (
    Boolean,
    Column,
    Integer,
    Text,
)

from screening.store.tables.base import HeaderText, Moment, now, owner, table

readers = table(
    "readers",
    Column("login", HeaderText, nullable=False, unique=True),
    Column("name", Text, nullable=False),
    Column("may_sign", Boolean, nullable=False),
    Column("password_hash", Text, nullable=False),  # Empty for someone who uses single sign-on.
    Column("attempts", Integer, nullable=False, default=0),  # Since the last good one.
    Column("attempted_at", Moment),
    Column("directory_id", HeaderText, unique=True, index=True),  # Null for a local account.
)

logins = table(
    "logins",
    owner("reader_id", "readers"),
    Column("digest", Text, nullable=False, unique=True),  # Of the token in the reader's cookie.
    Column("started_at", Moment, nullable=False, default=now),
    Column("seen_at", Moment, nullable=False, default=now),
)
