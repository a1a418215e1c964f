"""How the archive listed each of its studies when it was last compared with the ledger."""

from enum import StrEnum

from sqlalchemy import Column, Date, ForeignKey, Index, Integer, Text

from screening.store.tables.base import Moment, table


class Standing(StrEnum):
    """What has been done about a study that the archive lists."""

    OLD = "old"
    """It was there before the first run, and is older than that run's range."""
    HELD = "held"
    """It came in a flood of old studies."""
    UNSELECTED = "unselected"
    """It has no photograph that this site screens."""
    RECORDED = "recorded"
    """It is in the ledger, or was until it expired or was erased."""
    MISSING = "missing"
    """It is in the ledger and the archive no longer lists it, but that may be no deletion. Its results stand."""
    WITHDRAWN = "withdrawn"
    """The archive has deleted it."""


# The UID and the patient are keyed hashes, so a row can outlast an erased study and keep it from coming back.
listings = table(
    "listings",
    Column("key", Text, nullable=False, unique=True),
    Column("study_id", Integer, ForeignKey("studies.id", ondelete="SET NULL"), index=True),
    Column("study_date", Date, index=True),
    Column("standing", Text, nullable=False),
    Column("patient", Text, nullable=False),
    Column("extent", Text, nullable=False),
    Column("instance_count", Integer),
    Column("selection", Text, nullable=False),  # A hash of the [select] table by which it was examined.
    Column("left_out", Text),  # The key in [select] that leaves its photographs out.
    Column("arrived_on", Date, nullable=False),
    Column("examined_at", Moment),
    Column("compared_on", Date),
    Index(None, "standing", "arrived_on"),
)
