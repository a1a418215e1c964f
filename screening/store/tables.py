"""The schema. A change here needs a migration in `migrations/versions`."""

from datetime import UTC, datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Date,
    DateTime,
    Dialect,
    Float,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
)

REVISION = "0001"
"""The newest migration."""


class InstanceState(StrEnum):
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


WAITING = (InstanceState.PENDING, InstanceState.STALE)
FAILED = (InstanceState.UNREADABLE, InstanceState.SET_ASIDE, InstanceState.LOST)


class ObjectState(StrEnum):
    UNSENT = "unsent"
    SENT = "sent"
    OVERTAKEN = "overtaken"
    """Its study changed before the archive confirmed it."""


def now() -> datetime:
    return datetime.now(UTC)


class Moment(TypeDecorator[datetime]):
    """An aware time, kept in UTC without a zone, since SQLite has none."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class HeaderText(TypeDecorator[str]):
    """Text from a DICOM header, which may hold what PostgreSQL refuses: NUL and lone surrogates."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.replace("\0", "").encode(errors="replace").decode()


metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)


def _table(name: str, *parts: Any) -> Table:
    # Without AUTOINCREMENT, SQLite would give an erased row's id to the next one.
    return Table(name, metadata, Column("id", Integer, primary_key=True), *parts, sqlite_autoincrement=True)


def _owner(name: str, table: str) -> Column[int]:
    return Column(name, Integer, ForeignKey(f"{table}.id", ondelete="CASCADE"), nullable=False)


site = _table(
    "site",
    Column("salt", LargeBinary, nullable=False),
    Column("start", Date),  # No run looks further back unless asked to.
    Column("mark", Date),  # Discovery is complete up to this day.
    Column("swept", Date),
)

runs = _table(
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

studies = _table(
    "studies",
    Column("study_uid", HeaderText, nullable=False, unique=True),
    Column("study_date", Date),
    Column("outcome", Text, nullable=False),
    Column("reasons", JSON, nullable=False),
    Column("mixed", Boolean, nullable=False, default=False, index=True),  # Its instances name different patients.
    Column("due", Boolean, nullable=False, default=True, index=True),  # Its ledger changed since it was judged.
    Column("version", Integer, nullable=False, default=0),  # Counts those changes.
    Column("found_at", Moment, nullable=False, default=now),
    Column("troubled_at", Moment),  # When a run last had to leave it unfinished.
    Column("judged_at", Moment, index=True),
    Column("automatic_outcome", Text),  # What `outcome` would be without a reader.
    Column("review_id", Integer),  # The review that holds, if one does.
    Column("right_vcdr", Float),
    Column("left_vcdr", Float),
    Column("changes", Text),  # Those beyond the noise that its report's trends show.
    Column("trend_doubted", Boolean, nullable=False, default=False, index=True),  # An earlier visit has changed.
    Index(None, "study_date", "outcome"),
)

instances = _table(
    "instances",
    _owner("study_id", "studies"),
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
    UniqueConstraint("study_id", "instance_uid"),
)

# Large values have tables of their own, so that scans of the ledger and the results stay small.
headers = _table(
    "headers",
    _owner("instance_id", "instances"),
    Column("data", LargeBinary, nullable=False),  # What result objects need of the DICOM header.
    UniqueConstraint("instance_id"),
)

photographs = _table(
    "photographs",
    _owner("instance_id", "instances"),
    Column("frame", Integer),
    Column("analysed_at", Moment, nullable=False, default=now, index=True),
    Column("replaced_at", Moment),  # Null for the result that counts.
    Column("outcome", Text, nullable=False),
    Column("reasons", JSON, nullable=False),
    Column("eye", Text),
    Column("eye_inferred", Text),
    Column("disc_x", Float),
    Column("disc_y", Float),
    Column("disc_diameter", Float),
    Column("quality", Float),
    Column("vcdr", Float),
    Column("vcdr_low", Float),
    Column("vcdr_high", Float),
    Column("hcdr", Float),
    Column("area_ratio", Float),
    Column("glaucoma_score", Float),
    Column("model_name", Text),
    Column("model_hash", Text),
    Column("thresholds", JSON(none_as_null=True)),
    Index(None, "instance_id"),
)

drawings = _table(
    "drawings",
    _owner("photograph_id", "photographs"),
    Column("shapes", JSON(none_as_null=True)),  # The rim profile and the outlines.
    Column("pictures", LargeBinary),
    UniqueConstraint("photograph_id"),
)

reports = _table(
    "reports",
    _owner("study_id", "studies"),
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

stale_files = _table("stale_files", Column("file_name", Text, nullable=False))

outbox = _table(
    "outbox",
    _owner("study_id", "studies"),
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

reviews = _table(
    "reviews",
    _owner("study_id", "studies"),
    Column("reader", Text, nullable=False),
    Column("signed_at", Moment, nullable=False),
    Column("outcome", Text, nullable=False),
    Column("overridden", Boolean, nullable=False),
    Column("note", HeaderText, nullable=False),
    Column("concerns", JSON, nullable=False),
    Column("corrections", JSON, nullable=False),
    Index(None, "study_id"),
)

worklist = _table(
    "worklist",
    _owner("study_id", "studies"),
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

readers = _table(
    "readers",
    Column("login", HeaderText, nullable=False, unique=True),
    Column("name", Text, nullable=False),
    Column("may_sign", Boolean, nullable=False),
    Column("password_hash", Text, nullable=False),
    Column("attempts", Integer, nullable=False, default=0),  # Since the last good one.
    Column("attempted_at", Moment),
)

logins = _table(
    "logins",
    _owner("reader_id", "readers"),
    Column("digest", Text, nullable=False, unique=True),  # Of the token in the reader's cookie.
    Column("started_at", Moment, nullable=False, default=now),
    Column("seen_at", Moment, nullable=False, default=now),
)

erasures = _table(
    "erasures",
    Column("digest", Text, nullable=False, unique=True),  # Keyed hash of a study's UID or a patient's ID.
    Column("erased_on", Date, nullable=False),
)

audit = _table(
    "audit",
    Column("at", Moment, nullable=False, default=now),
    Column("actor", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("study_id", Integer, index=True),  # No foreign key: the entry outlives the study.
    Column("detail", JSON, nullable=False),
)
