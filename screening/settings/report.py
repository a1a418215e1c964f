"""The `[report]` table."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from screening.settings.section import Section


class ReportSettings(Section):
    site_name: str = Field("", max_length=200)
    logo: Path | None = None
    """A PNG or JPEG file."""
    paper: Literal["A4", "Letter"] = "A4"
    wording: Path | None = None
    """A TOML file with any of the keys of reports/wording.toml."""
    theme: Path | None = None
    """A TOML file with any of the keys of reports/theme.toml."""
    fallback_font: Path | None = None
    """A TrueType font for the characters that the shipped one lacks, such as Chinese, Japanese and Korean."""
