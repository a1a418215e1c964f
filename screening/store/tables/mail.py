"""The days on which the morning mail was due."""

from sqlalchemy import Boolean, Column, Date

from screening.store.tables.base import HeaderText, Moment, table

mails = table(
    "mails",
    Column("day", Date, nullable=False, unique=True),
    Column("sent_at", Moment),  # Null until the server has taken it.
    Column("warned", Boolean, nullable=False),  # It said that the night had failed.
    Column("failure", HeaderText),
)
