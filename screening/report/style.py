"""A site's wording, colours, logo and fonts, checked once and kept for the process."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime
from functools import cache
from pathlib import Path

from PIL import Image, ImageOps
from reportlab.lib.colors import Color, HexColor
from reportlab.lib.pagesizes import A4, LETTER

from screening.assets import asset_folder
from screening.errors import UsageError
from screening.imaging.pictures import small_jpeg
from screening.report.fonts import Typeface, load_typeface
from screening.report.layout import Colour
from screening.settings.report import ReportSettings
from screening.settings.toml_file import read_toml

MAX_WORDING = 300
_PLACEHOLDER = re.compile(r"\{(\w+)\}")


@dataclass(frozen=True)
class Style:
    """How a site's reports look and what they say."""

    site_name: str
    paper: tuple[float, float]
    """Width and height in points."""
    wording: Mapping[str, str]
    colours: Mapping[Colour, Color]
    regular: Typeface
    bold: Typeface
    logo: bytes | None
    """A JPEG."""

    def say(self, key: str, **values: object) -> str:
        return _PLACEHOLDER.sub(lambda found: str(values[found[1]]), self.wording[key])

    def day(self, value: date | None) -> str:
        return value.strftime(self.say("date_format")) if value else ""

    def moment(self, value: datetime) -> str:
        """Return a date and time, in its own time zone."""
        return f"{self.day(value)} {value:%H:%M %Z}".strip()

    def unprintable(self, text: str) -> str:
        """Return the characters of a text that a PDF would show as their numbers, each once."""
        return self.regular.unprintable(text)


@cache
def load_style(settings: ReportSettings) -> Style:
    """Read a site's style. A file that is missing or wrong raises UsageError, and is read again the next time."""
    return Style(
        site_name=settings.site_name,
        paper=A4 if settings.paper == "A4" else LETTER,
        wording=_wording(settings.wording),
        colours=_colours(settings.theme),
        regular=load_typeface("Regular", settings.fallback_font),
        bold=load_typeface("Bold", settings.fallback_font),
        logo=_logo(settings.logo) if settings.logo else None,
    )


def _tables(name: str, path: Path | None) -> tuple[dict[str, str], dict[str, str]]:
    """The shipped table, and a site's changes to it."""
    shipped, changes = read_toml(asset_folder("reports") / name), read_toml(path) if path else {}
    for key, value in changes.items():
        if key not in shipped:
            raise UsageError(f"{path}: unknown key {key}. The keys are those of reports/{name}.")
        if not isinstance(value, str) or not 0 < len(value.strip()) <= MAX_WORDING:
            raise UsageError(f"{path}: {key} must be a text of 1 to {MAX_WORDING} characters.")
    return shipped, changes


def _wording(path: Path | None) -> dict[str, str]:
    shipped, changes = _tables("wording.toml", path)
    for key, value in changes.items():
        needed = set(_PLACEHOLDER.findall(shipped[key]))
        if set(_PLACEHOLDER.findall(value)) != needed:
            listed = ", ".join(f"{{{name}}}" for name in sorted(needed)) or "none"
            raise UsageError(f"{path}: {key} must have exactly these placeholders: {listed}.")
    return shipped | changes


def _colours(path: Path | None) -> dict[Colour, Color]:
    shipped, changes = _tables("theme.toml", path)
    for key, value in changes.items():
        if not re.fullmatch(r"#[0-9a-fA-F]{6}", value):
            raise UsageError(f"{path}: {key} must be a colour written as #RRGGBB.")
    colours = {"paper": "#ffffff", "black": "#000000", **shipped, **changes}
    return {colour: HexColor(colours[colour]) for colour in Colour}


def _logo(path: Path) -> bytes:
    try:
        with Image.open(path, formats=["PNG", "JPEG"]) as image:
            logo = ImageOps.exif_transpose(image).convert("RGBA")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        cause = getattr(error, "strerror", None) or "it is no sound PNG or JPEG file"
        raise UsageError(f"The logo {path} cannot be read: {cause}. Check `[report] logo`.") from None
    logo.thumbnail((600, 150))
    return small_jpeg(Image.alpha_composite(Image.new("RGBA", logo.size, "white"), logo).convert("RGB"), 30_000)
