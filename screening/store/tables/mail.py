"""The days on which the morning mail was due."""

from sqlalchemy import Column, Date

from screening.store.tables.base import HeaderText, Moment, table

mails = table(
    "mails",
    Column("day", Date, nullable=False, unique=True),
    Column("sent_at", Moment),  # Null until the server has taken it.
    Column("failure", HeaderText),
)
