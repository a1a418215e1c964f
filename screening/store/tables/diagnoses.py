"""What a clinic or a reader has diagnosed. A diagnosis names nobody, and is deleted with its study."""

from sqlalchemy import Boolean, Column, Date, Text, UniqueConstraint

from screening.store.tables.base import Moment, now, owner, table

diagnoses = table(
    "diagnoses",
    owner("study_id", "studies"),
    Column("eye", Text, nullable=False),  # Empty where it is the patient's, and no eye was named.
    Column("diagnosis", Text, nullable=False),
    Column("diagnosed_on", Date),
    Column("imported", Boolean, nullable=False),  # From a sheet, by the patient's ID; otherwise from a reader.
    Column("recorded_at", Moment, nullable=False, default=now),
    UniqueConstraint("study_id", "eye"),
)
