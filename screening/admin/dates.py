"""Dates as people type them."""

import re
from contextlib import suppress
from datetime import date, datetime, timedelta

from screening.errors import UsageError

_DAYS_AGO = {"today": 0, "yesterday": 1}
_NAMED_MONTHS = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%Y %b %d", "%Y %B %d")


def parse_date(text: str, option: str, today: date) -> date:
    """Refuse rather than guess when day and month could be either way round."""
    typed = text.strip().lower()
    if typed in _DAYS_AGO:
        return today - timedelta(days=_DAYS_AGO[typed])
    if ago := re.fullmatch(r"(\d{1,4}) ?(d|days?|w|weeks?)( ago)?", typed):
        return today - timedelta(days=int(ago[1]) * (7 if ago[2].startswith("w") else 1))

    words = re.sub(r"[-/.,\s]+", " ", re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", typed)).strip()
    if re.fullmatch(r"\d{8}", words):
        words = f"{words[:4]} {words[4:6]} {words[6:]}"
    # Only day-first countries write dates with dots.
    numeric = ("%Y %m %d", "%d %m %Y") if "." in typed else ("%Y %m %d", "%d %m %Y", "%m %d %Y")
    readings = set()
    for layout in numeric + _NAMED_MONTHS:
        with suppress(ValueError):
            readings.add(datetime.strptime(words, layout).date())
    if len(readings) > 1:
        raise UsageError(f"{option} {text} could be {min(readings)} or {max(readings)}. Write it as one of those.")
    if not readings or min(readings).year < 1900:
        raise UsageError(f"{option} {text!r} is not a date. Write it like {today}, or as yesterday or '10 days ago'.")
    return readings.pop()
