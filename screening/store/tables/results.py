"""Studies, their assessments, their photographs' results, and readers' signatures."""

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
    false,
)

from screening.store.tables.base import HeaderText, Moment, now, owner, table

# A study's outcome, patient and measurements are copies from its assessment, for queries.
studies = table(
    "studies",
    Column("study_uid", HeaderText, nullable=False, unique=True),
    Column("study_date", Date),
    Column("outcome", Text, nullable=False),
    Column("reasons", JSON, nullable=False),
    Column("mixed", Boolean, nullable=False, default=False, index=True),  # Its instances name different patients.
    Column("due", Boolean, nullable=False, default=True, index=True),  # Its ledger changed since it was assessed.
    Column("version", Integer, nullable=False, default=0),  # Counts those changes.
    Column("found_at", Moment, nullable=False, default=now),
    Column("troubled_at", Moment),  # When a run last had to leave it unfinished.
    Column("judged_at", Moment, index=True),
    Column("automatic_outcome", Text),  # What `outcome` would be without a reader.
    Column("review_id", Integer),  # The review that holds, if one does.
    Column("right_vcdr", Float),
    Column("left_vcdr", Float),
    Column("trend_doubted", Boolean, nullable=False, default=False, index=True),  # Another visit has changed.
    Column("patient_key", Text, index=True),  # Equal for one patient's studies. Null where nobody is named.
    Column("patient_id", HeaderText, index=True),
    Column("issuer", HeaderText),
    Column("patient_name", HeaderText),
    Column("birth_date", Date),
    Column("sex", HeaderText),
    Column("accession_number", HeaderText),
    Column("age", Integer),
    Column("camera", HeaderText),
    Column("photographer", HeaderText),
    Column("referrer", HeaderText),
    Column("grade", Text),
    Column("automatic_grade", Text),
    Column("right_outcome", Text),  # These four are automatic too.
    Column("right_grade", Text),
    Column("left_outcome", Text),
    Column("left_grade", Text),
    Column("model_hash", Text),  # Null unless one model has analysed all of its photographs.
    Column("withdrawn", Boolean, nullable=False, server_default=false()),
    Column("trial", Boolean, nullable=False, server_default=false()),  # It is not listed, published or sent.
    Column("undrawn", Boolean, nullable=False, server_default=false(), index=True),  # Its PDF is still to be drawn.
    Index(None, "study_date", "outcome"),
)

assessments = table(
    "assessments",
    owner("study_id", "studies"),
    Column("version", Integer, nullable=False),
    Column("content", Text, nullable=False),  # JSON, without the measures and pictures that other tables hold.
    UniqueConstraint("study_id"),
)

photographs = table(
    "photographs",
    owner("instance_id", "instances"),
    Column("frame", Integer),
    Column("analysed_at", Moment, nullable=False, default=now, index=True),
    Column("replaced_at", Moment),  # Null for the result that counts.
    Column("outcome", Text, nullable=False),
    Column("reasons", JSON, nullable=False),
    Column("grade", Text),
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
    Column("sides", JSON, nullable=False, server_default="{}"),
    Column("reader_id", Text, nullable=False, server_default=""),
    Column("token", HeaderText, nullable=False, server_default=""),
    Column("blind", Boolean, nullable=False, server_default=false()),
    Index(None, "study_id"),
)
