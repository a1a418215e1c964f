"""Studies, their photographs' results, and readers' signatures."""

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Date,
    Float,
    Index,
    Integer,
    LargeBinary,
    Text,
    UniqueConstraint,
)

from screening.store.tables.base import HeaderText, Moment, now, owner, table

studies = table(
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

photographs = table(
    "photographs",
    owner("instance_id", "instances"),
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

drawings = table(
    "drawings",
    owner("photograph_id", "photographs"),
    Column("shapes", JSON(none_as_null=True)),  # The rim profile and the outlines.
    Column("pictures", LargeBinary),
    UniqueConstraint("photograph_id"),
)

reviews = table(
    "reviews",
    owner("study_id", "studies"),
    Column("reader", Text, nullable=False),
    Column("signed_at", Moment, nullable=False),
    Column("outcome", Text, nullable=False),
    Column("overridden", Boolean, nullable=False),
    Column("note", HeaderText, nullable=False),
    Column("concerns", JSON, nullable=False),
    Column("corrections", JSON, nullable=False),
    Index(None, "study_id"),
)
