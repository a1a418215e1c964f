"""The archive's list of studies, and how far it has been compared. The first run afterwards fills the table."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "listings",
        sa.Column("id", sa.Integer, nullable=False),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("study_id", sa.Integer),
        sa.Column("study_date", sa.Date),
        sa.Column("standing", sa.Text, nullable=False),
        sa.Column("patient", sa.Text, nullable=False),
        sa.Column("extent", sa.Text, nullable=False),
        sa.Column("instance_count", sa.Integer),
        sa.Column("selection", sa.Text, nullable=False),
        sa.Column("left_out", sa.Text),
        sa.Column("arrived_on", sa.Date, nullable=False),
        sa.Column("examined_at", sa.DateTime),
        sa.Column("compared_on", sa.Date),
        sa.ForeignKeyConstraint(["study_id"], ["studies.id"], name="fk_listings_study_id", ondelete="SET NULL"),
        sa.PrimaryKeyConstraint("id", name="pk_listings"),
        sa.UniqueConstraint("key", name="uq_listings_key"),
        sqlite_autoincrement=True,
    )
    for columns in (["study_id"], ["study_date"], ["standing", "arrived_on"]):
        op.create_index(f"ix_listings_{'_'.join(columns)}", "listings", columns)
    for name, kind in (
        ("listed_whole", sa.Date),
        ("slice_end", sa.Date),
        ("undated_gap", sa.Text),
        ("older_gap", sa.Text),
    ):
        op.add_column("site", sa.Column(name, kind))
    op.add_column("site", sa.Column("longest", sa.Integer, nullable=False, server_default="0"))
