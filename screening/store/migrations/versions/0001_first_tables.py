"""The first tables."""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _create(name: str, *parts: sa.schema.SchemaItem) -> None:
    key = sa.PrimaryKeyConstraint("id", name=f"pk_{name}")
    op.create_table(name, sa.Column("id", sa.Integer, nullable=False), *parts, key, sqlite_autoincrement=True)


def upgrade() -> None:
    _create(
        "audit",
        sa.Column("at", sa.DateTime, nullable=False),
        sa.Column("actor", sa.Text, nullable=False),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("study_id", sa.Integer),
        sa.Column("detail", sa.JSON, nullable=False),
    )
    op.create_index("ix_audit_study_id", "audit", ["study_id"])
    _create(
        "erasures",
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("erased_on", sa.Date, nullable=False),
        sa.UniqueConstraint("digest", name="uq_erasures_digest"),
    )
    _create(
        "runs",
        sa.Column("started_at", sa.DateTime, nullable=False),
        sa.Column("finished_at", sa.DateTime),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("since", sa.Date, nullable=False),
        sa.Column("until", sa.Date, nullable=False),
        sa.Column("good", sa.Boolean, nullable=False),
        sa.Column("counts", sa.JSON, nullable=False),
        sa.Column("problems", sa.JSON, nullable=False),
        sa.Column("warnings", sa.JSON, nullable=False),
    )
    op.create_index("ix_runs_state", "runs", ["state"])
    _create(
        "site",
        sa.Column("salt", sa.LargeBinary, nullable=False),
        sa.Column("start", sa.Date),
        sa.Column("mark", sa.Date),
        sa.Column("swept", sa.Date),
    )
    _create("stale_files", sa.Column("file_name", sa.Text, nullable=False))
    _create(
        "studies",
        sa.Column("study_uid", sa.Text, nullable=False),
        sa.Column("study_date", sa.Date),
        sa.Column("outcome", sa.Text, nullable=False),
        sa.Column("reasons", sa.JSON, nullable=False),
        sa.Column("mixed", sa.Boolean, nullable=False),
        sa.Column("due", sa.Boolean, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("found_at", sa.DateTime, nullable=False),
        sa.Column("troubled_at", sa.DateTime),
        sa.Column("judged_at", sa.DateTime),
        sa.Column("automatic_outcome", sa.Text),
        sa.Column("review_id", sa.Integer),
        sa.Column("right_vcdr", sa.Float),
        sa.Column("left_vcdr", sa.Float),
        sa.Column("changes", sa.Text),
        sa.Column("trend_doubted", sa.Boolean, nullable=False),
        sa.UniqueConstraint("study_uid", name="uq_studies_study_uid"),
    )
    op.create_index("ix_studies_trend_doubted", "studies", ["trend_doubted"])
    op.create_index("ix_studies_due", "studies", ["due"])
    op.create_index("ix_studies_judged_at", "studies", ["judged_at"])
    op.create_index("ix_studies_mixed", "studies", ["mixed"])
    op.create_index("ix_studies_study_date_outcome", "studies", ["study_date", "outcome"])
    _create(
        "instances",
        sa.Column("study_id", sa.Integer, nullable=False),
        sa.Column("instance_uid", sa.Text, nullable=False),
        sa.Column("series_uid", sa.Text, nullable=False),
        sa.Column("sop_class_uid", sa.Text, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("tries", sa.Integer, nullable=False),
        sa.Column("failure", sa.Text),
        sa.Column("failing_since", sa.DateTime),
        sa.Column("read_at", sa.DateTime),
        sa.Column("patient_id", sa.Text),
        sa.Column("issuer", sa.Text),
        sa.Column("patient_name", sa.Text),
        sa.Column("birth_date", sa.Date),
        sa.Column("sex", sa.Text),
        sa.Column("accession_number", sa.Text),
        sa.Column("study_date", sa.Date),
        sa.Column("eye", sa.Text),
        sa.Column("camera", sa.Text),
        sa.ForeignKeyConstraint(["study_id"], ["studies.id"], name="fk_instances_study_id", ondelete="CASCADE"),
        sa.UniqueConstraint("study_id", "instance_uid", name="uq_instances_study_id_instance_uid"),
    )
    op.create_index("ix_instances_accession_number", "instances", ["accession_number"])
    op.create_index("ix_instances_patient_id", "instances", ["patient_id"])
    op.create_index("ix_instances_state", "instances", ["state"])
    _create(
        "outbox",
        sa.Column("study_id", sa.Integer, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("subject", sa.Text, nullable=False),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("sop_class_uid", sa.Text),
        sa.Column("series_uid", sa.Text),
        sa.Column("instance_uid", sa.Text),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("tries", sa.Integer, nullable=False),
        sa.Column("failure", sa.Text),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("sent_at", sa.DateTime),
        sa.Column("data", sa.LargeBinary),
        sa.ForeignKeyConstraint(["study_id"], ["studies.id"], name="fk_outbox_study_id", ondelete="CASCADE"),
        sa.UniqueConstraint("instance_uid", name="uq_outbox_instance_uid"),
    )
    op.create_index("ix_outbox_sent_at", "outbox", ["sent_at"])
    op.create_index("ix_outbox_state", "outbox", ["state"])
    op.create_index("ix_outbox_study_id", "outbox", ["study_id"])
    _create(
        "reports",
        sa.Column("study_id", sa.Integer, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("outcome", sa.Text, nullable=False),
        sa.Column("reasons", sa.JSON, nullable=False),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("identity_digest", sa.Text, nullable=False),
        sa.Column("file_name", sa.Text, nullable=False),
        sa.Column("current", sa.Boolean, nullable=False),
        sa.Column("unwritten", sa.Boolean, nullable=False),
        sa.Column("pdf", sa.LargeBinary),
        sa.ForeignKeyConstraint(["study_id"], ["studies.id"], name="fk_reports_study_id", ondelete="CASCADE"),
    )
    op.create_index("ix_reports_study_id", "reports", ["study_id"])
    op.create_index("ix_reports_unwritten", "reports", ["unwritten"])
    _create(
        "headers",
        sa.Column("instance_id", sa.Integer, nullable=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
        sa.ForeignKeyConstraint(["instance_id"], ["instances.id"], name="fk_headers_instance_id", ondelete="CASCADE"),
        sa.UniqueConstraint("instance_id", name="uq_headers_instance_id"),
    )
    _create(
        "photographs",
        sa.Column("instance_id", sa.Integer, nullable=False),
        sa.Column("frame", sa.Integer),
        sa.Column("analysed_at", sa.DateTime, nullable=False),
        sa.Column("replaced_at", sa.DateTime),
        sa.Column("outcome", sa.Text, nullable=False),
        sa.Column("reasons", sa.JSON, nullable=False),
        sa.Column("eye", sa.Text),
        sa.Column("eye_inferred", sa.Text),
        sa.Column("disc_x", sa.Float),
        sa.Column("disc_y", sa.Float),
        sa.Column("disc_diameter", sa.Float),
        sa.Column("quality", sa.Float),
        sa.Column("vcdr", sa.Float),
        sa.Column("vcdr_low", sa.Float),
        sa.Column("vcdr_high", sa.Float),
        sa.Column("hcdr", sa.Float),
        sa.Column("area_ratio", sa.Float),
        sa.Column("glaucoma_score", sa.Float),
        sa.Column("model_name", sa.Text),
        sa.Column("model_hash", sa.Text),
        sa.Column("thresholds", sa.JSON),
        sa.ForeignKeyConstraint(
            ["instance_id"], ["instances.id"], name="fk_photographs_instance_id", ondelete="CASCADE"
        ),
    )
    op.create_index("ix_photographs_analysed_at", "photographs", ["analysed_at"])
    op.create_index("ix_photographs_instance_id", "photographs", ["instance_id"])
    _create(
        "drawings",
        sa.Column("photograph_id", sa.Integer, nullable=False),
        sa.Column("shapes", sa.JSON),
        sa.Column("pictures", sa.LargeBinary),
        sa.ForeignKeyConstraint(
            ["photograph_id"], ["photographs.id"], name="fk_drawings_photograph_id", ondelete="CASCADE"
        ),
        sa.UniqueConstraint("photograph_id", name="uq_drawings_photograph_id"),
    )
    _create(
        "reviews",
        sa.Column("study_id", sa.Integer, nullable=False),
        sa.Column("reader", sa.Text, nullable=False),
        sa.Column("signed_at", sa.DateTime, nullable=False),
        sa.Column("outcome", sa.Text, nullable=False),
        sa.Column("overridden", sa.Boolean, nullable=False),
        sa.Column("note", sa.Text, nullable=False),
        sa.Column("concerns", sa.JSON, nullable=False),
        sa.Column("corrections", sa.JSON, nullable=False),
        sa.ForeignKeyConstraint(["study_id"], ["studies.id"], name="fk_reviews_study_id", ondelete="CASCADE"),
    )
    op.create_index("ix_reviews_study_id", "reviews", ["study_id"])
    _create(
        "worklist",
        sa.Column("study_id", sa.Integer, nullable=False),
        sa.Column("section", sa.Text, nullable=False),
        sa.Column("urgency", sa.Float, nullable=False),
        sa.Column("listed_at", sa.DateTime, nullable=False),
        sa.Column("acknowledged_at", sa.DateTime),
        sa.Column("acknowledged_by", sa.Text),
        sa.Column("causes", sa.JSON, nullable=False),
        sa.Column("concerns", sa.JSON, nullable=False),
        sa.ForeignKeyConstraint(["study_id"], ["studies.id"], name="fk_worklist_study_id", ondelete="CASCADE"),
        sa.UniqueConstraint("study_id", name="uq_worklist_study_id"),
    )
    op.create_index("ix_worklist_order", "worklist", ["acknowledged_at", "section", "urgency", "listed_at", "study_id"])
    _create(
        "readers",
        sa.Column("login", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("may_sign", sa.Boolean, nullable=False),
        sa.Column("password_hash", sa.Text, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("attempted_at", sa.DateTime),
        sa.UniqueConstraint("login", name="uq_readers_login"),
    )
    _create(
        "logins",
        sa.Column("reader_id", sa.Integer, nullable=False),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("started_at", sa.DateTime, nullable=False),
        sa.Column("seen_at", sa.DateTime, nullable=False),
        sa.ForeignKeyConstraint(["reader_id"], ["readers.id"], name="fk_logins_reader_id", ondelete="CASCADE"),
        sa.UniqueConstraint("digest", name="uq_logins_digest"),
    )
    op.bulk_insert(sa.table("site", sa.column("salt", sa.LargeBinary)), [{"salt": secrets.token_bytes(32)}])
