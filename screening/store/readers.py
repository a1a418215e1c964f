"""The review page's accounts, and who is logged in."""

from dataclasses import asdict, dataclass, replace
from datetime import timedelta
from itertools import chain, count

from sqlalchemy import ColumnElement, Connection, Update, case, delete, insert, select, update

from screening.store import audit
from screening.store.tables import logins, now, readers

_READER = readers.c["login", "name", "may_sign", "directory_id"]


@dataclass(frozen=True)
class Reader:
    """A person who may use the review page."""

    login: str
    name: str
    """As it is printed on reports."""
    may_sign: bool
    """Without it, they can look and acknowledge."""
    directory_id: str | None = None
    """The issuer and subject by which single sign-on knows them. None for a local account."""

    @property
    def stable_id(self) -> str:
        """What a signature keeps of them. It stays the same when their name changes."""
        return self.directory_id or self.login


def list_readers(connection: Connection) -> list[Reader]:
    return [Reader(*row) for row in connection.execute(select(*_READER).order_by(readers.c.login))]


def add_reader(connection: Connection, reader: Reader, password_hash: str) -> None:
    connection.execute(insert(readers), {**asdict(reader), "password_hash": password_hash})
    audit.record(connection, "reader_added", reader=reader.login, may_sign=reader.may_sign, id=reader.stable_id)


def set_password(connection: Connection, login: str, password_hash: str) -> None:
    """Change a password, unlock the account and end its logins."""
    connection.execute(update(readers).where(readers.c.login == login).values(password_hash=password_hash, attempts=0))
    _end_logins(connection, readers.c.login == login)
    audit.record(connection, "password_set", reader=login)


def remove_reader(connection: Connection, login: str) -> None:
    connection.execute(delete(readers).where(readers.c.login == login))
    audit.record(connection, "reader_removed", reader=login)


def use_attempt(connection: Connection, login: str, most: int, pause: timedelta) -> str | None:
    """Count an attempt and return the password's hash, unless there is no such account or no attempt is left.

    The attempt is counted before it is checked, so that many at once cannot all be the first.
    """
    rested = readers.c.attempted_at < now() - pause
    counted = update(readers).where(readers.c.login == login, (readers.c.attempts < most) | rested)
    counted = counted.values(attempts=case((rested, 1), else_=readers.c.attempts + 1), attempted_at=now())
    return connection.scalar(counted.returning(readers.c.password_hash))


def begin_login(connection: Connection, login: str, password_hash: str, digest: str) -> bool:
    """Log a local account in. False if it has gone, or has another password, since it was checked."""
    same = update(readers).where(readers.c.login == login, readers.c.password_hash == password_hash)
    return _begin(connection, same.values(attempts=0), digest)


def begin_directory_login(connection: Connection, reader: Reader, digest: str) -> None:
    """Log in a person from the directory, with the name and role that it gives them now.

    Their login is settled on their first visit, and numbered if someone else has it.
    """
    known = readers.c.directory_id == reader.directory_id
    if not connection.scalar(select(readers.c.id).where(known)):
        taken = set(connection.scalars(select(readers.c.login)))
        choices = chain([reader.login], (f"{reader.login}-{number}" for number in count(2)))
        add_reader(connection, replace(reader, login=next(each for each in choices if each not in taken)), "")
    _begin(connection, update(readers).where(known).values(name=reader.name, may_sign=reader.may_sign), digest)


def refuse_directory_login(connection: Connection, directory_id: str) -> None:
    """Record that a person is in none of the groups, and end any login that they have from before."""
    _end_logins(connection, readers.c.directory_id == directory_id)
    audit.record(connection, "login_refused", id=directory_id)


def resume_login(
    connection: Connection, digest: str, idle: timedelta, longest: timedelta, attended: bool
) -> Reader | None:
    """Find whose login this is, after ending all that have expired. Only an `attended` request prolongs it."""
    connection.execute(
        delete(logins).where((logins.c.seen_at < now() - idle) | (logins.c.started_at < now() - longest))
    )
    if attended:
        connection.execute(update(logins).where(logins.c.digest == digest).values(seen_at=now()))
    row = connection.execute(select(*_READER).join(logins).where(logins.c.digest == digest)).first()
    return Reader(*row) if row else None


def end_login(connection: Connection, digest: str, login: str) -> None:
    connection.execute(delete(logins).where(logins.c.digest == digest))
    audit.record(connection, "logged_out", None, login)


def _begin(connection: Connection, change: Update, digest: str) -> bool:
    if row := connection.execute(change.returning(readers.c.id, readers.c.login)).first():
        connection.execute(insert(logins), {"reader_id": row.id, "digest": digest})
        audit.record(connection, "logged_in", None, row.login)
    return row is not None


def _end_logins(connection: Connection, whose: ColumnElement[bool]) -> None:
    connection.execute(delete(logins).where(logins.c.reader_id.in_(select(readers.c.id).where(whose))))
