"""Turning the options that several commands share into a choice of studies."""

from collections.abc import Sequence
from datetime import date

from screening.dates import parse_date
from screening.errors import UsageError
from screening.store.choice import Choice


def choose(
    since: str | None = None,
    until: str | None = None,
    studies: Sequence[str] | None = None,
    patient: str | None = None,
    issuer: str | None = None,
    outcomes: Sequence[str] | None = None,
) -> Choice:
    first = None if since is None else parse_date(since, "--since", date.today())
    last = None if until is None else parse_date(until, "--until", date.today())
    if first and last and first > last:
        raise UsageError(f"--since {first} is after --until {last}.")
    if patient is not None and not patient.strip():
        raise UsageError("--patient is empty. It would choose every study that lacks an ID.")
    if issuer is not None and patient is None:
        raise UsageError("--issuer needs --patient.")
    uids = tuple(uid.strip() for uid in studies or ())
    return Choice(first, last, uids, patient and patient.strip(), issuer, tuple(outcomes or ()))
