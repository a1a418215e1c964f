"""The review page's search terms, filled in for the studies that are already stored."""

import sqlalchemy as sa
from alembic import op

from screening.store.search import terms_of

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    terms = op.create_table(
        "search_terms",
        sa.Column("id", sa.Integer, nullable=False),
        sa.Column("study_id", sa.Integer, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("patient_id", sa.Text, nullable=False),
        sa.Column("accession_number", sa.Text, nullable=False),
        sa.Column("birth_date", sa.Date),
        sa.ForeignKeyConstraint(["study_id"], ["studies.id"], name="fk_search_terms_study_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name="pk_search_terms"),
        sqlite_autoincrement=True,
    )
    identities = sa.text(
        "SELECT DISTINCT study_id, patient_name, patient_id, accession_number, birth_date FROM instances "
        "WHERE patient_id IS NOT NULL AND state != 'withdrawn' ORDER BY study_id"
    ).columns(birth_date=sa.Date)
    connection = op.get_bind()
    for rows in connection.execute(identities.execution_options(yield_per=10_000)).partitions():
        connection.execute(terms.insert(), [terms_of(row) for row in rows])
    op.create_index("ix_search_terms_study_id", "search_terms", ["study_id"])
