"""What staff are given: the reports and the morning list."""

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Float,
    Index,
    LargeBinary,
    Text,
    UniqueConstraint,
)

from screening.store.tables.base import Moment, now, owner, table

reports = table(
    "reports",
    owner("study_id", "studies"),
    Column("created_at", Moment, nullable=False, default=now),
    Column("outcome", Text, nullable=False),
    Column("reasons", JSON, nullable=False),
    Column("digest", Text, nullable=False),  # Of what it says.
    Column("identity_digest", Text, nullable=False),
    Column("file_name", Text, nullable=False),  # Below reports_dir.
    Column("current", Boolean, nullable=False, default=True),
    Column("unwritten", Boolean, nullable=False, default=True, index=True),
    Column("pdf", LargeBinary),  # Null once the identity on it has been corrected.
    Index(None, "study_id"),
)

stale_files = table("stale_files", Column("file_name", Text, nullable=False))

worklist = table(
    "worklist",
    owner("study_id", "studies"),
    Column("section", Text, nullable=False),
    Column("urgency", Float, nullable=False),
    Column("listed_at", Moment, nullable=False),
    Column("acknowledged_at", Moment),
    Column("acknowledged_by", Text),
    Column("causes", JSON, nullable=False),
    Column("concerns", JSON, nullable=False),
    UniqueConstraint("study_id"),
    Index("ix_worklist_order", "acknowledged_at", "section", "urgency", "listed_at", "study_id"),
)
