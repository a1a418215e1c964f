"""What the archive holds, and what the runs have made of it."""

from enum import StrEnum

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Date,
    Integer,
    LargeBinary,
    Text,
    UniqueConstraint,
)

from screening.store.tables.base import HeaderText, Moment, owner, table


class InstanceState(StrEnum):
    """What has become of an instance that the archive listed."""

    PENDING = "pending"
    STALE = "stale"
    """Analysed, but its identity is to be read from the archive again."""
    DONE = "done"
    UNREADABLE = "unreadable"
    SET_ASIDE = "set_aside"
    """It killed its worker too often."""
    LOST = "lost"
    """The archive listed it, and has not handed it over for months."""
    WITHDRAWN = "withdrawn"
    """The archive has taken it out of its study."""


IDENTITY_FIELDS = ("patient_id", "issuer", "patient_name", "birth_date", "sex", "accession_number", "study_date")
WAITING = (InstanceState.PENDING, InstanceState.STALE)
FAILED = (InstanceState.UNREADABLE, InstanceState.SET_ASIDE, InstanceState.LOST)


# Its one row holds the site's key and the fields of `SearchWatermark`.
site = table(
    "site",
    Column("salt", LargeBinary, nullable=False),
    Column("start", Date),
    Column("mark", Date),
    Column("swept", Date),
    Column("listed_whole", Date),
    Column("slice_end", Date),
    Column("undated_gap", Text),
    Column("older_gap", Text),
    Column("longest", Integer, nullable=False, server_default="0"),
)

runs = table(
    "runs",
    Column("started_at", Moment, nullable=False),
    Column("finished_at", Moment),
    Column("state", Text, nullable=False, index=True),
    Column("since", Date, nullable=False),
    Column("until", Date, nullable=False),
    Column("good", Boolean, nullable=False, default=False),
    Column("counts", JSON, nullable=False, default=dict),
    Column("problems", JSON, nullable=False, default=list),
    Column("warnings", JSON, nullable=False, default=list),
)

instances = table(
    "instances",
    owner("study_id", "studies"),
    Column("instance_uid", HeaderText, nullable=False),
    Column("series_uid", HeaderText, nullable=False),
    Column("sop_class_uid", HeaderText, nullable=False),
    Column("state", Text, nullable=False, default=InstanceState.PENDING, index=True),
    Column("tries", Integer, nullable=False, default=0),
    Column("failure", HeaderText),
    Column("failing_since", Moment),
    Column("read_at", Moment),
    # From the retrieved object; null until one has been parsed.
    Column("patient_id", HeaderText, index=True),
    Column("issuer", HeaderText),
    Column("patient_name", HeaderText),
    Column("birth_date", Date),
    Column("sex", HeaderText),
    Column("accession_number", HeaderText, index=True),
    Column("study_date", Date),
    Column("eye", Text),
    Column("camera", HeaderText),
    Column("photographer", HeaderText),
    Column("referrer", HeaderText),
    Column("pixel_digest", Text),
    Column("edition", Integer, nullable=False, server_default="0"),  # Counts the changes of `pixel_digest`.
    Column("prior_state", Text),  # While it waits to be read again: the state that holds meanwhile.
    UniqueConstraint("study_id", "instance_uid"),
)

# Large values have tables of their own, so that scans of the ledger and the results stay small.
headers = table(
    "headers",
    owner("instance_id", "instances"),
    Column("data", LargeBinary, nullable=False),  # What result objects need of the DICOM header.
    UniqueConstraint("instance_id"),
)
