"""Opening a site's database, and the lock that keeps two runs apart."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import URL, Connection, Engine, create_engine, event, func, inspect, make_url, select, text
from sqlalchemy.exc import ArgumentError, DBAPIError, InterfaceError, OperationalError

from screening.errors import ScreeningError, UsageError
from screening.settings.site import Settings
from screening.store.tables import REVISION

SQLITE_FILE = "screening.sqlite"
_ADVISORY_LOCK = int.from_bytes(b"screen")
_RELEASE_S = 2
_OLDEST_SQLITE = (3, 35)
"""The first with RETURNING."""


class DatabaseError(ScreeningError):
    """The database refused a statement."""


class DatabaseOutageError(DatabaseError):
    """The database is unreachable, locked or full."""


class BusyError(ScreeningError):
    """Another run, erasure or reassessment holds the site."""


class Database:
    """A site's database. It gives short transactions, whose errors name their cause and none of their values."""

    def __init__(self, settings: Settings) -> None:
        self.folder = settings.data_dir
        self.is_sqlite = settings.database.url is None
        seconds = settings.database.timeout_s
        if settings.database.url is None:
            self.engine = _sqlite_engine(self.folder / SQLITE_FILE, seconds)
        else:
            self.engine = _postgresql_engine(settings.database.url.get_secret_value(), seconds)
        self._writer = self.engine.execution_options(writes=True)

    def __enter__(self) -> "Database":
        return self

    def __exit__(self, *exception: object) -> None:
        self.engine.dispose()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """Open a transaction that reads one consistent view."""
        options = {} if self.is_sqlite else {"isolation_level": "REPEATABLE READ"}
        with _plain_errors(), self.engine.connect() as connection:
            yield connection.execution_options(**options)

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """Open a transaction that writes all or nothing."""
        with _plain_errors(), self._writer.begin() as connection:
            yield connection

    def revision(self) -> str | None:
        """The schema's revision; None before the first run."""
        if self.is_sqlite and not self._file_exists():
            return None
        with self.reading() as connection:
            if not inspect(connection).has_table("alembic_version"):
                return None
            return connection.scalar(text("SELECT version_num FROM alembic_version"))

    def is_current(self) -> bool:
        """Whether the schema is this version's. A newer one raises."""
        revision = self.revision()
        if revision is not None and revision > REVISION:
            raise UsageError("The database was written by a newer version of screening. Install that version.")
        return revision == REVISION

    def may_create_tables(self) -> bool:
        if self.is_sqlite:
            return True
        with self.reading() as connection:
            return bool(connection.scalar(select(func.has_schema_privilege(func.current_schema(), "CREATE"))))

    def require_current(self) -> None:
        """Raise unless the schema is this version's. It is for commands that only read."""
        if self.revision() is None:
            raise ScreeningError("There has been no run yet: the database is empty. Start one with `screening run`.")
        if not self.is_current():
            raise ScreeningError("The database is from an older version. The next `screening run` upgrades it.")

    def require_writable(self) -> None:
        """Raise unless a command may write, even while a run may be going on."""
        self.require_current()
        _claim(self.folder)

    @contextmanager
    def exclusively(self, wait_s: float = 0) -> Iterator[None]:
        """Be the only run, erasure or reassessment, on an up-to-date schema. The locks die with the process."""
        with ExitStack() as stack:
            try:
                _claim(self.folder)
                stack.enter_context(FileLock(self.folder / "run.lock", timeout=wait_s))
                if not self.is_sqlite:
                    self._lock_server(stack, wait_s)
            except Timeout:
                raise BusyError("Another run is in progress on this site. Let it finish first.") from None
            except OSError as error:
                raise ScreeningError(f"data_dir {self.folder} cannot be used: {error.strerror}.") from None
            if not self.is_current():
                from screening.store.migrations import upgrade

                with self.writing() as connection:
                    upgrade(connection)
            yield

    def _lock_server(self, stack: ExitStack, wait_s: float) -> None:
        """Take the server's lock too: a second machine has its own data_dir, so the file lock does not see it."""
        with _plain_errors():
            connection = self.engine.execution_options(isolation_level="AUTOCOMMIT").connect()
            # Dropping the connection frees the lock, and works when the server has gone away.
            stack.callback(connection.close)
            stack.callback(connection.invalidate)
            # The server frees the last holder's lock a moment after its connection has dropped.
            deadline = time.monotonic() + _RELEASE_S + wait_s
            while not connection.scalar(select(func.pg_try_advisory_lock(_ADVISORY_LOCK))):
                if time.monotonic() > deadline:
                    raise Timeout("database")
                time.sleep(0.05)

    def _file_exists(self) -> bool:
        try:
            return (self.folder / SQLITE_FILE).exists()
        except PermissionError:
            raise ScreeningError(f"data_dir {self.folder} is private. Run this as the user who owns it.") from None


def _claim(folder: Path) -> None:
    """Create data_dir, or take other users' access to it away."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    # One run as root would leave locks and report folders that the nightly user cannot write to.
    if os.geteuid() == 0 and folder.stat().st_uid != 0:
        raise UsageError(f"data_dir {folder} belongs to another user. Run this as that user, not as root.")
    if folder.stat().st_mode & 0o077:
        folder.chmod(0o700)


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except DBAPIError as error:
        # PostgreSQL quotes the offending row on the lines after the first.
        cause = " ".join(str(error.orig).partition("\n")[0].split()).rstrip(".")
        if isinstance(error, OperationalError | InterfaceError) or error.connection_invalidated:
            raise DatabaseOutageError(f"The database cannot be used: {cause}.") from None
        raise DatabaseError(f"The database refused a statement: {cause}.") from None


def _sqlite_engine(path: Path, seconds: int) -> Engine:
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        raise UsageError(
            f"This Python has SQLite {sqlite3.sqlite_version}, and screening needs 3.35 or newer. "
            "Set database.url to use PostgreSQL, or install screening in its container or in a Python from conda-forge."
        )
    url = URL.create("sqlite", database=str(path))
    engine = create_engine(url, hide_parameters=True, connect_args={"timeout": seconds, "isolation_level": None})

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
            connection.execute(f"PRAGMA {pragma}")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        # A reader that turns writer fails at once when another has written, so writers queue from the start.
        connection.exec_driver_sql("BEGIN IMMEDIATE" if connection.get_execution_options().get("writes") else "BEGIN")

    return engine


def _postgresql_engine(address: str, seconds: int) -> Engine:
    try:
        url = make_url(address)
        if url.get_backend_name() not in ("postgresql", "postgres"):
            raise ValueError
    except (ArgumentError, ValueError):
        raise UsageError(
            "database.url must look like postgresql://USER:PASSWORD@HOST/NAME. Leave it out to use SQLite."
        ) from None
    timeouts = {
        "connect_timeout": seconds,
        "tcp_user_timeout": seconds * 1000,
        "keepalives_idle": 30,
        "options": f"-c statement_timeout={seconds}s {url.query.get('options', '')}",
    }
    try:
        url = url.set(drivername="postgresql+psycopg")
        return create_engine(url, hide_parameters=True, pool_pre_ping=True, connect_args=timeouts)
    except ImportError:
        raise UsageError("database.url needs the PostgreSQL driver: install the `postgresql` extra.") from None
