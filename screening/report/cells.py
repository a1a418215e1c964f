"""Values as they go into a CSV file."""

from datetime import datetime

_FORMULA_STARTS = ("=", "+", "-", "@")


def cell(value: object) -> object:
    """Headers come from outside, and a spreadsheet runs text that looks like a formula."""
    if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS):
        return f"'{value}"
    if isinstance(value, datetime):
        return value.isoformat(timespec="seconds")
    return value
