"""Reading a TOML file that a user has written: settings, a recipe, a theme or a wording."""

import tomllib
from pathlib import Path
from typing import Any

from screening.errors import UsageError

MAX_BYTES = 1_000_000
MAX_LINE = 5000
"""In characters. The parser's memory grows with the square of a dotted key's length."""
MAX_DEPTH = 16


def read_toml(path: Path) -> dict[str, Any]:
    """Return the file's values. Whatever is wrong with it raises a short UsageError."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES or any(len(line) > MAX_LINE for line in data.split(b"\n")):
            raise UsageError(f"{path} is too large: the limits are 1 MB, and {MAX_LINE:,} characters a line.")
        values = tomllib.loads(data.decode("utf-8-sig"))
        _limit_depth(values, MAX_DEPTH)
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}.") from None
    except RecursionError:
        raise UsageError(f"{path} has tables or lists nested more than {MAX_DEPTH} deep.") from None
    except ValueError as error:
        raise UsageError(f"{path} is not valid TOML in UTF-8: {error}.") from None
    return values


def _limit_depth(value: object, levels: int) -> None:
    if isinstance(value, dict | list):
        if not levels:
            raise RecursionError
        for inner in value.values() if isinstance(value, dict) else value:
            _limit_depth(inner, levels - 1)
