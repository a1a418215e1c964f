"""Which morning mails have gone out."""

from datetime import date, datetime

from sqlalchemy import Connection, delete, func, insert, select

from screening.store.tables import mails


def was_mailed(connection: Connection, day: date) -> bool:
    return connection.scalar(select(mails.c.sent_at).where(mails.c.day == day)) is not None


def last_mailed(connection: Connection) -> datetime | None:
    return connection.scalar(select(func.max(mails.c.sent_at)))


def note_mail(connection: Connection, day: date, sent_at: datetime | None, failure: str | None) -> None:
    """Record a day's try. A mail that only some recipients got has both a time and a failure."""
    connection.execute(delete(mails).where(mails.c.day == day))
    connection.execute(insert(mails), {"day": day, "sent_at": sent_at, "failure": failure})


def mail_failure(connection: Connection) -> str | None:
    """What went wrong with the newest mail, if anything did."""
    return connection.scalar(select(mails.c.failure).order_by(mails.c.day.desc()).limit(1))
