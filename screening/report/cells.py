"""Values as they go into a CSV file."""

from datetime import datetime

_FORMULA_STARTS = ("=", "+", "-", "@")


def cell(value: object) -> object:
    """Return a value for a CSV file, with an apostrophe before text that a spreadsheet would run as a formula."""
    if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS):
        return f"'{value}"
    if isinstance(value, datetime):
        return value.isoformat(timespec="seconds")
    return value
