"""What staff are given: the reports and the morning list."""

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Float,
    Index,
    Integer,
    LargeBinary,
    Text,
    UniqueConstraint,
)

from screening.store.tables.base import HeaderText, Moment, now, owner, table

reports = table(
    "reports",
    owner("study_id", "studies"),
    Column("created_at", Moment, nullable=False, default=now),
    Column("outcome", Text, nullable=False),
    Column("reasons", JSON, nullable=False),
    Column("file_name", Text, nullable=False),  # Below reports_dir.
    Column("current", Boolean, nullable=False, default=True),
    Column("unwritten", Boolean, nullable=False, default=True, index=True),
    Column("pdf", LargeBinary),  # Null once it shows what has been erased, or is someone else's.
    Index(None, "study_id"),
)

stale_files = table("stale_files", Column("file_name", Text, nullable=False))

# An entry's id is its number on the list.
worklist = table(
    "worklist",
    owner("study_id", "studies"),
    Column("section", Text, nullable=False),
    Column("urgency", Float, nullable=False),
    Column("listed_at", Moment, nullable=False),
    Column("acknowledged_at", Moment),
    Column("acknowledged_by", Text),
    Column("heading", Text, nullable=False, server_default=""),
    Column("notice", Text, nullable=False, server_default=""),
    Column("causes", JSON, nullable=False),
    Column("concerns", JSON, nullable=False),
    UniqueConstraint("study_id"),
    Index("ix_worklist_order", "acknowledged_at", "section", "urgency", "listed_at", "study_id"),
)

follow_ups = table(
    "follow_ups",
    owner("study_id", "studies"),
    Column("number", Integer, nullable=False),  # Of the entry on the list.
    Column("action", Text),  # Null for a note alone.
    Column("note", HeaderText, nullable=False),
    Column("noted_by", Text, nullable=False),
    Column("noted_at", Moment, nullable=False, default=now),
    Index(None, "study_id"),
)
