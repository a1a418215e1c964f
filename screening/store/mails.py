"""Which morning mails have gone out."""

from datetime import date, datetime

from sqlalchemy import Connection, delete, func, insert, select

from screening.store.tables import mails


def is_owed(connection: Connection, day: date, failed: bool) -> bool:
    """Whether a day's mail is still to be sent. One that told of a failed night is made good if a later run is."""
    warned = connection.scalar(select(mails.c.warned).where(mails.c.day == day, mails.c.sent_at.is_not(None)))
    return warned is None or (warned and not failed)


def last_mailed(connection: Connection) -> datetime | None:
    return connection.scalar(select(func.max(mails.c.sent_at)))


def note_mail(connection: Connection, day: date, sent_at: datetime | None, warned: bool, failure: str | None) -> None:
    """Record a day's try. A mail that only some recipients got has both a time and a failure."""
    connection.execute(delete(mails).where(mails.c.day == day))
    connection.execute(insert(mails), {"day": day, "sent_at": sent_at, "warned": warned, "failure": failure})


def mail_failure(connection: Connection) -> str | None:
    """What went wrong with the newest mail, if anything did."""
    return connection.scalar(select(mails.c.failure).order_by(mails.c.day.desc()).limit(1))
