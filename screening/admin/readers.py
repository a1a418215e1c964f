"""Looking after the review page's accounts."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from screening.errors import UsageError
from screening.review.accounts import hash_password, new_reader
from screening.settings.site import Settings
from screening.store import readers
from screening.store.database import Database


def list_accounts(settings: Settings) -> list[readers.Reader]:
    with Database(settings) as database:
        if database.revision() is None:
            return []
        database.require_current()
        with database.reading() as connection:
            return readers.list_readers(connection)


def add_account(settings: Settings, login: str, name: str | None, may_sign: bool, ask: Callable[[], str]) -> None:
    """Make a local account, with the password that `ask` gives."""
    reader = new_reader(login, name, may_sign)
    with _accounts(settings, reader.login, exists=False) as database:
        password_hash = hash_password(ask())
        with database.writing() as connection:
            readers.add_reader(connection, reader, password_hash)


def change_password(settings: Settings, login: str, ask: Callable[[], str]) -> None:
    if any(reader.login == login.lower() and reader.directory_id for reader in list_accounts(settings)):
        raise UsageError("That person uses single sign-on. Their password is the directory's.")
    with _accounts(settings, login.lower(), exists=True) as database:
        password_hash = hash_password(ask())
        with database.writing() as connection:
            readers.set_password(connection, login.lower(), password_hash)


def remove_account(settings: Settings, login: str) -> None:
    with _accounts(settings, login.lower(), exists=True) as database, database.writing() as connection:
        readers.remove_reader(connection, login.lower())


@contextmanager
def _accounts(settings: Settings, login: str, exists: bool) -> Iterator[Database]:
    if any(reader.login == login for reader in list_accounts(settings)) != exists:
        raise UsageError(f"There is {'no' if exists else 'already an'} account of that name. See `screening readers`.")
    with Database(settings) as database:
        if database.revision() is None:
            with database.exclusively():  # Makes the tables, so that accounts can be set up before the first run.
                pass
        database.require_writable()
        yield database
