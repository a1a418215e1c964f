"""What the review page's search looks through."""

from sqlalchemy import Column, Date, Index, Text

from screening.store.tables.base import owner, table

# A row for each identity in a study, in lower case and without accents, spaces or punctuation.
search_terms = table(
    "search_terms",
    owner("study_id", "studies"),
    Column("name", Text, nullable=False),
    Column("patient_id", Text, nullable=False),
    Column("accession_number", Text, nullable=False),
    Column("birth_date", Date),
    Index(None, "study_id"),
)
