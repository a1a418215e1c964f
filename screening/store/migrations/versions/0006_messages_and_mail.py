"""The outbox takes HL7 messages and holds results back, and the morning mail is put on record."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    for name, kind in (("outcome", sa.Text), ("held_at", sa.DateTime), ("tried_at", sa.DateTime), ("filed", sa.JSON)):
        op.add_column("outbox", sa.Column(name, kind))
    op.create_table(
        "mails",
        sa.Column("id", sa.Integer, nullable=False),
        sa.Column("day", sa.Date, nullable=False),
        sa.Column("sent_at", sa.DateTime),
        sa.Column("warned", sa.Boolean, nullable=False),
        sa.Column("failure", sa.Text),
        sa.PrimaryKeyConstraint("id", name="pk_mails"),
        sa.UniqueConstraint("day", name="uq_mails_day"),
        sqlite_autoincrement=True,
    )
