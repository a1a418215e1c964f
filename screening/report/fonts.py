"""Which font prints each character, and what stands in for one that none can."""

import re
import unicodedata
from dataclasses import dataclass, field
from functools import cache
from itertools import groupby
from pathlib import Path

from reportlab.pdfbase.pdfmetrics import registerFont
from reportlab.pdfbase.ttfonts import TTFont

from screening.assets import asset_folder
from screening.errors import UsageError

MARK = "[U+"
"""What begins the number that stands in for a character."""
_HINTS = re.compile("[\u00ad\u200b-\u200f\u2060\ufe00-\ufe0f\ufeff]")
"""Soft hyphens, joiners and the like. They come with pasted text, have no shape, and do not change what it says."""


@dataclass(frozen=True)
class Typeface:
    """One weight, and the fonts to try for it in order."""

    fonts: tuple[TTFont, ...]
    _advances: dict[str, float] = field(default_factory=dict, compare=False)

    def printable(self, text: str) -> str:
        """Return the text as one line, with the number of each character that would be lost or misprinted."""
        line = _plain(text)
        if line.isascii() and line.isprintable():
            return line
        return "".join(char if self._font(char) else f"{MARK}{ord(char):04X}]" for char in line)

    def unprintable(self, text: str) -> str:
        """Return the characters that would be printed as their numbers, each once."""
        return "".join(char for char in dict.fromkeys(_plain(text)) if not self._font(char))

    def runs(self, line: str) -> list[tuple[TTFont, str]]:
        """Split a printable line by font."""
        if line.isascii():
            return [(self.fonts[0], line)]
        return [(font or self.fonts[0], "".join(chars)) for font, chars in groupby(line, self._font)]

    def width(self, line: str) -> float:
        """Return the width of a printable line at size 1."""
        return sum(self.advances(line))

    def advances(self, line: str) -> list[float]:
        for char in set(line).difference(self._advances):
            self._advances[char] = (self._font(char) or self.fonts[0]).stringWidth(char, 1)
        return [*map(self._advances.__getitem__, line)]

    def _font(self, char: str) -> TTFont | None:
        if " " <= char <= "~":
            return self.fonts[0]
        if _needs_shaping(char):
            return None
        return next((font for font in self.fonts if font.face.charToGlyph.get(ord(char))), None)


def _plain(text: str) -> str:
    return " ".join((text if text.isascii() else unicodedata.normalize("NFC", _HINTS.sub("", text))).split())


def _needs_shaping(char: str) -> bool:
    """Whether a character cannot be set glyph by glyph.

    Right-to-left scripts would come out backwards, Indic vowel signs out of place, and controls not at all.
    """
    is_accent = "\u0300" <= char <= "\u036f"
    category = unicodedata.category(char)[0]
    return (
        unicodedata.bidirectional(char) in ("R", "AL", "AN") or category == "C" or (category == "M" and not is_accent)
    )


def load_typeface(weight: str, fallback: Path | None) -> Typeface:
    own = asset_folder("reports") / "fonts" / f"ScreeningSans-{weight}.ttf"
    return Typeface(tuple(_register(path) for path in (own, fallback) if path))


@cache
def _register(path: Path) -> TTFont:
    try:
        with path.open("rb") as file:
            font = TTFont(str(path), file, asciiReadable=False)
    except Exception as error:  # noqa: BLE001 (ReportLab raises whatever its parser trips over)
        raise UsageError(
            f"The font {path} cannot be used ({error}). `[report] fallback_font` takes a .ttf or .ttc file with "
            "TrueType outlines."
        ) from None
    registerFont(font)
    return font
