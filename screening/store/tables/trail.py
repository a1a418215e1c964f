"""What outlives a study: the audit trail, and the record of erasures."""

from sqlalchemy import (
    JSON,
    Column,
    Date,
    Integer,
    Text,
)

from screening.store.tables.base import Moment, now, table

erasures = table(
    "erasures",
    Column("digest", Text, nullable=False, unique=True),  # Keyed hash of a study's UID or a patient's ID.
    Column("erased_on", Date, nullable=False),
)

audit = table(
    "audit",
    Column("at", Moment, nullable=False, default=now),
    Column("actor", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("study_id", Integer, index=True),  # No foreign key: the entry outlives the study.
    Column("detail", JSON, nullable=False),
)
