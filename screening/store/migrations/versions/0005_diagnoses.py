"""Diagnoses from clinics' sheets and from readers."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "diagnoses",
        sa.Column("id", sa.Integer, nullable=False),
        sa.Column("study_id", sa.Integer, nullable=False),
        sa.Column("eye", sa.Text, nullable=False),
        sa.Column("diagnosis", sa.Text, nullable=False),
        sa.Column("diagnosed_on", sa.Date),
        sa.Column("imported", sa.Boolean, nullable=False),
        sa.Column("recorded_at", sa.DateTime, nullable=False),
        sa.ForeignKeyConstraint(["study_id"], ["studies.id"], name="fk_diagnoses_study_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name="pk_diagnoses"),
        sa.UniqueConstraint("study_id", "eye", name="uq_diagnoses_study_id_eye"),
        sqlite_autoincrement=True,
    )
