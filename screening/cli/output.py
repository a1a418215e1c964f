"""Standard output for CSV."""

import io
import sys
from typing import TextIO


def csv_output() -> TextIO:
    """Standard output in UTF-8 whatever the locale, and with line ends left to the csv module."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    return sys.stdout
