"""Passwords and logins. The database holds only hashes, of the passwords and of the tokens in the cookies."""

import hashlib
import re
import secrets
import unicodedata
from contextlib import suppress
from datetime import timedelta
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from screening.errors import UsageError
from screening.settings.review import ReviewSettings
from screening.store import audit, readers
from screening.store.database import Database
from screening.store.readers import Reader

MAX_ATTEMPTS = 5
MAX_NAME = 60
PAUSE_MINUTES = 15
_PASSWORD_LENGTHS = range(12, 1025)
_LOGIN = re.compile(r"[a-z0-9][a-z0-9._@-]{0,63}")
_HASHER = PasswordHasher()


def new_reader(login: str, name: str | None, may_sign: bool) -> Reader:
    if not _LOGIN.fullmatch(login := login.lower()):
        raise UsageError(
            "A login has up to 64 letters from a to z, digits and . _ @ -, and starts with one of the first."
        )
    name = " ".join((name or "").split()) or login
    if len(name) > MAX_NAME or not name.isprintable():
        raise UsageError(f"--name takes up to {MAX_NAME} printable characters.")
    return Reader(login, name, may_sign)


def hash_password(password: str) -> str:
    if len(password) not in _PASSWORD_LENGTHS:
        raise UsageError(f"A password needs {_PASSWORD_LENGTHS[0]} to {_PASSWORD_LENGTHS[-1]} characters.")
    return _HASHER.hash(_as_bytes(password))


def log_in(database: Database, login: str, password: str) -> str | None:
    """Check a password, and return the new login's token or None. Every kind of refusal takes equally long."""
    typed = _LOGIN.fullmatch(login.strip().lower())
    login, token = typed[0] if typed else "", secrets.token_urlsafe(32)
    with database.writing() as connection:
        stored = readers.use_attempt(connection, login, MAX_ATTEMPTS, timedelta(minutes=PAUSE_MINUTES))
    right = False
    with suppress(VerificationError):
        right = _HASHER.verify(stored or _decoy(), _as_bytes(password))
    with database.writing() as connection:
        if right and stored and readers.begin_login(connection, login, stored, _digest(token)):
            return token
        # What was typed as an unknown login may be a password.
        known = any(reader.login == login for reader in readers.list_readers(connection))
        audit.record(connection, "login_refused", reader=login if known else None)
    return None


def log_in_from_directory(database: Database, reader: Reader) -> str:
    """Return the token of a new login for someone whom single sign-on has vouched for."""
    token = secrets.token_urlsafe(32)
    with database.writing() as connection:
        readers.begin_directory_login(connection, reader, _digest(token))
    return token


def resume(database: Database, settings: ReviewSettings, token: str, attended: bool) -> Reader | None:
    idle, longest = timedelta(minutes=settings.idle_minutes), timedelta(hours=settings.login_hours)
    with database.writing() as connection:
        return readers.resume_login(connection, _digest(token), idle, longest, attended)


def log_out(database: Database, reader: Reader, token: str) -> None:
    with database.writing() as connection:
        readers.end_login(connection, _digest(token), reader.login)


def has_local_accounts(database: Database) -> bool:
    with database.reading() as connection:
        return any(reader.directory_id is None for reader in readers.list_readers(connection))


def require_a_way_in(database: Database, settings: ReviewSettings) -> None:
    if settings.sso is None and not has_local_accounts(database):
        raise UsageError(
            "Nobody could log in: there is no account. Make one with `screening readers add LOGIN`, "
            "or set up [review.sso]."
        )


def _as_bytes(password: str) -> bytes:
    """Encode a password in one form, since a terminal and a browser may compose the same accents differently."""
    return unicodedata.normalize("NFKC", password).encode(errors="replace")


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


@cache
def _decoy() -> str:
    return _HASHER.hash(secrets.token_bytes(32))
