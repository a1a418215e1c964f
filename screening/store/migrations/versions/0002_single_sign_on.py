"""Readers whom the hospital's directory knows."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("readers", sa.Column("directory_id", sa.Text))
    op.create_index("ix_readers_directory_id", "readers", ["directory_id"], unique=True)
