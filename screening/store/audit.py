"""Who did what, and when. Entries hold row numbers and counts, never an identity, so they outlive an erasure."""

import getpass
import os
from functools import cache
from typing import Any

from sqlalchemy import Connection, insert

from screening.store.tables import audit


def record(
    connection: Connection, action: str, study_id: int | None = None, login: str | None = None, /, **detail: Any
) -> None:
    """Call this inside the transaction that makes the change. The actor is a reader's `login`, or the system's user."""
    actor = f"reader {login}" if login else user()
    connection.execute(insert(audit), {"actor": actor, "action": action, "study_id": study_id, "detail": detail})


@cache
def user() -> str:
    try:
        return os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError):  # A container may run under a number that has no name.
        return f"uid {os.getuid()}"
