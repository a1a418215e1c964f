"""Dates from text: as DICOM writes them, and as people type them in options and spreadsheets."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, timedelta
from enum import StrEnum
from functools import lru_cache

from screening.errors import UsageError

_DAYS_AGO = {"today": 0, "yesterday": 1}
_NAMED_MONTHS = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%Y %b %d", "%Y %B %d")
_TIME_OF_DAY = re.compile(r"[ t,]+\d{1,2}:\d\d(:\d\d([.,]\d+)?)? ?([ap]m)? ?(z|utc|[+-]\d\d:?\d\d)?$")
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,]? ")
_LONGEST = 60


class DateOrder(StrEnum):
    """Which comes first in a date such as 03/04/2026."""

    DAY_FIRST = "day-first"
    MONTH_FIRST = "month-first"


class AmbiguousDateError(UsageError):
    """A date whose day and month could be either way round."""


def dicom_date(text: str | None) -> date | None:
    """Read a DA value, also in the dotted and dashed forms of old devices. Anything else is unknown."""
    if match := re.fullmatch(r"(\d{4})[.-]?(\d\d)[.-]?(\d\d)", text or "", re.ASCII):
        with suppress(ValueError):
            return date(*map(int, match.groups()))
    return None


def parse_date(text: str, name: str, today: date, order: DateOrder | None = None) -> date:
    """Read a typed date, and refuse one whose day and month could be either way round. `name` begins the error."""
    typed = text.strip().lower()
    if typed in _DAYS_AGO:
        return today - timedelta(days=_DAYS_AGO[typed])
    if ago := re.fullmatch(r"(\d{1,4}) ?(d|days?|w|weeks?)( ago)?", typed):
        return today - timedelta(days=int(ago[1]) * (7 if ago[2].startswith("w") else 1))

    readings = _readings(typed)
    days = {readings[order]} if order in readings else set(readings.values())
    if len(days) > 1:
        raise AmbiguousDateError(f"{name} {text} could be {min(days)} or {max(days)}. Write it as one of those.")
    if not days or min(days).year < 1900:
        raise UsageError(f"{name} {text!r} is not a date. Write it like {today}, or as yesterday or '10 days ago'.")
    return days.pop()


def date_order(texts: Iterable[str]) -> DateOrder | None:
    """Find the order that a column's dates prove, as 31/03/2026 does. None if they prove neither, or both."""
    proven = {next(iter(readings)) for text in texts if len(readings := _readings(text.strip().lower())) == 1} - {None}
    return proven.pop() if len(proven) == 1 else None


@lru_cache(maxsize=20_000)
def _readings(typed: str) -> dict[DateOrder | None, date]:
    """Every date that the text can mean, by the order that it takes. The key is None where no order is assumed."""
    if len(typed) > _LONGEST:
        return {}
    typed = _WEEKDAY.sub("", _TIME_OF_DAY.sub("", typed))
    if day := dicom_date(typed):
        return {None: day}
    words = re.sub(r"[-/.,\s]+", " ", re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", typed)).strip().replace("sept ", "sep ")
    layouts: list[tuple[DateOrder | None, str]] = [(None, layout) for layout in ("%Y %m %d", *_NAMED_MONTHS)]
    # Excel shows dates as 31-Mar-26. Only day-first countries write dates with dots.
    if re.fullmatch(r"\d\d?-[a-z]{3}-\d\d", typed):
        layouts.append((None, "%d %b %y"))
    if "." in typed:
        layouts.append((None, "%d %m %Y"))
    else:
        layouts += [(DateOrder.DAY_FIRST, "%d %m %Y"), (DateOrder.MONTH_FIRST, "%m %d %Y")]
    readings = {}
    for order, layout in layouts:
        with suppress(ValueError):
            readings[order] = datetime.strptime(words, layout).date()
    return readings
