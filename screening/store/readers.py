"""The review page's accounts, and who is logged in."""

from dataclasses import asdict, dataclass
from datetime import timedelta

from sqlalchemy import Connection, case, delete, insert, select, update

from screening.store import audit
from screening.store.tables import logins, now, readers

_READER = readers.c["login", "name", "may_sign"]


@dataclass(frozen=True)
class Reader:
    login: str
    name: str
    """As it is printed on reports."""
    may_sign: bool
    """Without it, they can look and acknowledge."""


def list_readers(connection: Connection) -> list[Reader]:
    return [Reader(*row) for row in connection.execute(select(*_READER).order_by(readers.c.login))]


def add_reader(connection: Connection, reader: Reader, password_hash: str) -> None:
    connection.execute(insert(readers), {**asdict(reader), "password_hash": password_hash})
    audit.record(connection, "reader_added", reader=reader.login, may_sign=reader.may_sign)


def set_password(connection: Connection, login: str, password_hash: str) -> None:
    """This also unlocks the account and ends its logins."""
    connection.execute(update(readers).where(readers.c.login == login).values(password_hash=password_hash, attempts=0))
    connection.execute(
        delete(logins).where(logins.c.reader_id.in_(select(readers.c.id).where(readers.c.login == login)))
    )
    audit.record(connection, "password_set", reader=login)


def remove_reader(connection: Connection, login: str) -> None:
    connection.execute(delete(readers).where(readers.c.login == login))
    audit.record(connection, "reader_removed", reader=login)


def use_attempt(connection: Connection, login: str, most: int, pause: timedelta) -> str | None:
    """The password's hash, unless there is no such account or it has no attempt left.

    The attempt is counted before it is judged, so that many at once cannot all be the first.
    """
    rested = readers.c.attempted_at < now() - pause
    counted = update(readers).where(readers.c.login == login, (readers.c.attempts < most) | rested)
    counted = counted.values(attempts=case((rested, 1), else_=readers.c.attempts + 1), attempted_at=now())
    return connection.scalar(counted.returning(readers.c.password_hash))


def begin_login(connection: Connection, login: str, password_hash: str, digest: str) -> bool:
    """False if the account has gone, or has another password, since it was checked."""
    same = update(readers).where(readers.c.login == login, readers.c.password_hash == password_hash)
    if reader_id := connection.scalar(same.values(attempts=0).returning(readers.c.id)):
        connection.execute(insert(logins), {"reader_id": reader_id, "digest": digest})
        audit.record(connection, "logged_in", None, login)
    return bool(reader_id)


def resume_login(connection: Connection, digest: str, idle: timedelta, longest: timedelta) -> Reader | None:
    """Ends every login that has expired, and notes that this one is in use."""
    connection.execute(
        delete(logins).where((logins.c.seen_at < now() - idle) | (logins.c.started_at < now() - longest))
    )
    connection.execute(update(logins).where(logins.c.digest == digest).values(seen_at=now()))
    row = connection.execute(select(*_READER).join(logins).where(logins.c.digest == digest)).first()
    return Reader(*row) if row else None


def end_login(connection: Connection, digest: str, login: str) -> None:
    connection.execute(delete(logins).where(logins.c.digest == digest))
    audit.record(connection, "logged_out", None, login)
