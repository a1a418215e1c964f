"""Which morning mails have gone out."""

from dataclasses import dataclass
from datetime import date, datetime

from sqlalchemy import Connection, delete, insert, select

from screening.store.tables import mails


@dataclass(frozen=True, order=True)
class SentMail:
    """A morning mail that has gone out."""

    sent_at: datetime
    day: date
    warned: bool
    """Whether it said that the night had failed."""


def last_mail(connection: Connection) -> SentMail | None:
    sent = select(*mails.c["sent_at", "day", "warned"]).where(mails.c.sent_at.is_not(None))
    row = connection.execute(sent.order_by(mails.c.sent_at.desc()).limit(1)).first()
    return SentMail(*row) if row else None


def note_mail(connection: Connection, day: date, sent_at: datetime | None, warned: bool, failure: str | None) -> None:
    """Record a day's try. A mail that only some recipients got has both a time and a failure."""
    connection.execute(delete(mails).where(mails.c.day == day))
    connection.execute(insert(mails), {"day": day, "sent_at": sent_at, "warned": warned, "failure": failure})


def mail_failure(connection: Connection) -> str | None:
    """What went wrong with the newest mail, if anything did."""
    return connection.scalar(select(mails.c.failure).order_by(mails.c.day.desc()).limit(1))
